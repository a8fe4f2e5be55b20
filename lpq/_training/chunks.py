"""From Dask arrays to `DaskRows`: the checks and the labels of `fit`, chunk by chunk."""

from functools import partial
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, nonzero_or_one, to_host
from lpq._dissimilarities.declarations import Requirements
from lpq._rows.chunks import ChunkLabels, DaskRows
from lpq._rows.workers import on_workers, with_known_rows, without_index
from lpq._table.classes import EncodedLabels, Encoder, as_repeating, check_classes
from lpq._table.encoding import Encoding
from lpq._table.labels import as_labels
from lpq._table.matrices import as_matrix
from lpq._table.weights import checked_weights


class _Survey(NamedTuple):
    """What a chunk holds. Its labels are sorted."""

    has_gaps: bool
    labels: NDArray[Any]
    sizes: NDArray[Any]  # each label's rows that have weight
    weights: NDArray[Any]  # and their sum


def read_chunks(
    X: Any,
    y: Any,
    sample_weight: Any,
    requirements: Requirements,
    encoding: Encoding,
    like: Array,
    encode: Encoder,
) -> tuple[DaskRows, EncodedLabels, float]:
    """The rows with weights of mean 1, their classes, and the mean of the weights as given."""
    X = with_known_rows(X).rechunk({1: -1})
    columns = [list(X.to_delayed().ravel()), _in_chunks_of(X, y, "y")]
    columns.append(_in_chunks_of(X, sample_weight, "sample_weight"))
    starts = np.cumsum([0, *X.chunks[0]]).tolist()
    chunks = [
        (*chunk, start, end - start)
        for *chunk, start, end in zip(*columns, starts, starts[1:], strict=False)
        if end > start
    ]
    surveys = dask.compute(
        *on_workers(partial(_survey, requirements, encoding), *zip(*chunks, strict=True))
    )
    present = np.unique(np.concatenate([survey.labels for survey in surveys]))
    sizes = np.zeros((len(chunks), len(present)), int)
    totals = np.zeros(len(present))
    for row, survey in zip(sizes, surveys, strict=True):
        places = np.searchsorted(present, survey.labels)
        row[places] = survey.sizes
        totals[places] = totals[places] + survey.weights
    # A tiny table stands for the whole: two rows of each label, which share its total weight.
    labels = encode(
        None if y is None else as_repeating(present), 2 * len(present), as_repeating(totals / 2)
    )
    codes = labels.codes[: len(present)]
    weights = 2 * labels.weights[: len(present)]
    sizes = sizes @ ((codes[:, None] == np.arange(len(labels.classes))) & (weights > 0)[:, None])
    unit = float(weights.sum() / sizes.sum())
    factors = weights / nonzero_or_one(totals) / unit
    counted = [chunk for chunk, size in zip(chunks, sizes, strict=True) if size.any()]
    parts, *others = zip(*counted, strict=True)
    chunk_labels = dask.persist(
        *on_workers(partial(_encoded_chunk, present, codes, factors), *others)
    )
    has_gaps = any(survey.has_gaps for survey in surveys)
    pairs = list(zip(parts, chunk_labels, strict=True))
    features = encoding.features if encoding.special else None
    spans = [slice(first, first + rows) for *_, first, rows in counted]
    return DaskRows(pairs, spans, sizes[sizes.any(axis=1)], like, has_gaps, features), labels, unit


def _in_chunks_of(X: Any, values: Any, name: str) -> list[Any]:
    """One value a row, in the chunks of X."""
    if values is None:
        return [None] * X.numblocks[0]
    if not isinstance(values := without_index(values), da.Array):
        values = as_labels(values) if name == "y" else to_host(values)
        values = da.from_array(values, chunks=-1, name=False)
    values = with_known_rows(values)
    if values.shape != X.shape[:1]:
        raise ValueError(
            f"X has {X.shape[0]} rows and {name} has the shape {values.shape}. Give one a row."
        )
    return list(values.rechunk(X.chunks[:1]).to_delayed())


def _labels_and_weights(
    y: Any, weights: Any, first: int, rows: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    labels = np.zeros(rows, int) if y is None else as_labels(y, first_row=first)
    return labels, checked_weights(weights, rows, first)


def _survey(
    requirements: Requirements,
    encoding: Encoding,
    chunk: Any,
    y: Any,
    weights: Any,
    first: int,
    rows: int,
) -> _Survey:
    cells = as_matrix(chunk, "X")
    has_gaps = requirements.check_table(encoding.features(cells), None, first)
    encoding.check_rows(cells, first)
    labels, weights = _labels_and_weights(y, weights, first, rows)
    present, codes = np.unique(labels, return_inverse=True)
    check_classes(as_repeating(present))  # before all of them are sent
    sizes = np.bincount(codes[weights > 0], minlength=len(present))
    return _Survey(has_gaps, present, sizes, np.bincount(codes, weights))


def _encoded_chunk(
    present: NDArray[Any], codes: NDArray[Any], factors: NDArray[Any], *chunk: Any
) -> ChunkLabels:
    labels, weights = _labels_and_weights(*chunk)
    places = np.searchsorted(present, labels)
    return ChunkLabels(codes[places], weights * factors[places])
