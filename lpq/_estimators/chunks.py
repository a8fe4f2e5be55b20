"""From Dask arrays to a `DaskTable`: the checks and the labels of `fit`, chunk by chunk."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets

from lpq._arguments import is_auto
from lpq._arrays import Array, nonzero_or_one, to_host
from lpq._dissimilarities.declarations import Demands
from lpq._estimators.labels import Labels, as_labels, as_repeating
from lpq._estimators.solver_arguments import solver_name
from lpq._estimators.weights import checked_weights
from lpq._inputs import as_matrix
from lpq._training.distributed import DaskTable, Marks, on_workers


class _Survey(NamedTuple):
    """What a chunk holds. Its labels are sorted."""

    has_gaps: bool
    labels: NDArray[Any]
    sizes: NDArray[Any]  # each label's rows that have weight
    weights: NDArray[Any]  # and their sum


def check_settings(model: Any) -> None:
    """Refuse what takes more of the rows than sums and samples."""
    solver, what = solver_name(model, False), None
    if solver in ("adam", "sgd"):
        what = f"{type(model).__name__} with the solver {solver!r}"
        mend = "Use a learner with 'lbfgs', such as GLVQ, or give partial_fit one chunk at a time"
    elif model.solver == "lloyd" and model._dissimilarity.centroid == "median":
        what, mend = "solver='lloyd' with medians", "Leave it at 'auto'"
    elif getattr(model, "early_stopping", False):
        what, mend = "early_stopping", "Stop by a callback that scores some held-out rows"
    elif is_auto(getattr(model, "prototypes_per_class", 1)):
        what, mend = "prototypes_per_class='auto'", "Find the counts on a sample, and give those"
    if what is not None:
        raise ValueError(f"{what} does not go with a Dask array. {mend}.")


def read_chunks(
    X: Any,
    y: Any,
    sample_weight: Any,
    demands: Demands,
    like: Array,
    encode: Callable[[NDArray[Any], NDArray[Any]], Labels],
) -> tuple[DaskTable, Labels, float]:
    """The table with weights of mean 1, its classes, and the mean of the weights as given.

    `encode` takes labels and weights. It gets each label with the weight of all its rows.
    """
    X = with_known_rows(X).rechunk({1: -1})
    columns = [list(X.to_delayed().ravel()), _beside(X, y, "y")]
    columns.append(_beside(X, sample_weight, "sample_weight"))
    starts = np.cumsum([0, *X.chunks[0]]).tolist()
    chunks = [
        (*chunk, start, end - start)
        for *chunk, start, end in zip(*columns, starts, starts[1:], strict=False)
        if end > start
    ]
    surveys = dask.compute(*on_workers(partial(_surveyed, demands), *zip(*chunks, strict=True)))
    present = np.unique(np.concatenate([survey.labels for survey in surveys]))
    sizes, totals = np.zeros((len(chunks), len(present)), int), np.zeros(len(present))
    for row, survey in zip(sizes, surveys, strict=True):
        places = np.searchsorted(present, survey.labels)
        row[places], totals[places] = survey.sizes, totals[places] + survey.weights
    labels = encode(as_repeating(present), as_repeating(totals / 2))
    codes, weights = labels.codes[: len(present)], 2 * labels.weights[: len(present)]
    sizes = sizes @ ((codes[:, None] == np.arange(len(labels.classes))) & (weights > 0)[:, None])
    unit = float(weights.sum() / sizes.sum())
    factors = weights / nonzero_or_one(totals) / unit
    counted = [chunk for chunk, size in zip(chunks, sizes, strict=True) if size.any()]
    parts, *others = zip(*counted, strict=True)
    marks = dask.persist(*on_workers(partial(_marked, present, codes, factors), *others))
    has_gaps = any(survey.has_gaps for survey in surveys)
    pairs = list(zip(parts, marks, strict=True))
    return DaskTable(pairs, sizes[sizes.any(axis=1)], like, has_gaps), labels, unit


def with_known_rows(array: Any) -> Any:
    """One from a data frame or a mask does not know its length. The user's is left as it is."""
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def _beside(X: Any, values: Any, name: str) -> list[Any]:
    """One value a row, in the chunks of X."""
    if values is None:
        return [None] * X.numblocks[0]
    if hasattr(values, "to_dask_array"):
        values = values.to_dask_array(lengths=True)
    if not isinstance(values, da.Array):
        values = as_labels(values) if name == "y" else to_host(values)
        values = da.from_array(values, chunks=-1, name=False)
    values = with_known_rows(values)
    if values.shape != X.shape[:1]:
        raise ValueError(
            f"X has {X.shape[0]} rows and {name} has the shape {values.shape}. Give one a row."
        )
    return list(values.rechunk(X.chunks[:1]).to_delayed())


def _of_rows(y: Any, weights: Any, first: int, rows: int) -> tuple[NDArray[Any], NDArray[Any]]:
    labels = np.zeros(rows, int) if y is None else as_labels(y, first_row=first)
    return labels, checked_weights(weights, rows, first)


def _surveyed(demands: Demands, chunk: Any, y: Any, weights: Any, first: int, rows: int) -> _Survey:
    has_gaps = demands.check_table(as_matrix(chunk, "X"), None, first)
    labels, weights = _of_rows(y, weights, first, rows)
    present, codes = np.unique(labels, return_inverse=True)
    check_classification_targets(as_repeating(present))  # before all of them are sent
    sizes = np.bincount(codes[weights > 0], minlength=len(present))
    return _Survey(has_gaps, present, sizes, np.bincount(codes, weights))


def _marked(
    present: NDArray[Any], codes: NDArray[Any], factors: NDArray[Any], *chunk: Any
) -> Marks:
    labels, weights = _of_rows(*chunk)
    places = np.searchsorted(present, labels)
    return Marks(codes[places], weights * factors[places])
