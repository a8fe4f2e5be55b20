"""A model's answers on arrays that only record what is done to them."""

import unicodedata
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, floats_like, take_rows
from lpq._dissimilarities.adapter import ranking
from lpq._dissimilarities.declarations import columns_where, skips_gaps
from lpq._estimators.base import Estimator, prototypes_of, without_wild_cells
from lpq._estimators.conversion import moved
from lpq._inspection.pipelines import FittedPipeline
from lpq._metrics.attribution import paired_distances
from lpq._model.prototypes import Distances, Prototypes
from lpq._model.space import FeatureSpace
from lpq._table.column import Column
from lpq._table.spelling import text_of, tidy

SECOND = 1e9
"""In nanoseconds. Exports take times in seconds."""


def exportable(model: Any, caller: str) -> Estimator:
    """The estimator within any search."""
    pipeline = FittedPipeline.with_prototypes(model, caller)
    if pipeline.steps:
        raise TypeError(
            f"{caller} cannot export the step {pipeline.steps[0][0]!r}. Fit the model without it, "
            "since lpq scales, encodes and skips gaps by itself. An export of model[-1] alone "
            "would need rows that have gone through the earlier steps."
        )
    return pipeline.final


class Trace(NamedTuple):
    """A model on recording arrays, and what its `answers` take."""

    model: Prototypes
    block: Array
    distances: Distances
    is_valid: Array  # for each row, whether lpq would answer


def traced(
    estimator: Estimator,
    cells: Array,
    stand_ins: Mapping[type, type] | None = None,
    takes_gaps: bool = True,
) -> Trace:
    """Of a model in NumPy. Parts of the types in `stand_ins` are replaced by those subclasses."""
    xp = array_namespace(cells)
    on_host = prototypes_of(estimator)
    space = on_host.space
    X = space.encoding.features(cells)
    model = moved(on_host, xp.asarray(space.like), stand_ins)
    may_lack = columns_where(space.dissimilarity, skips_gaps, space.like) & takes_gaps
    X = without_wild_cells(estimator, model.space, X)
    block = model.space.scaling(X)
    if not may_lack.any():
        block = xp.where(xp.isnan(block), model.scaled[0, :], block)
    D = model.distance_function(1, bool(may_lack.any()), partial(_forward, model))(block)
    is_valid = _is_valid(space, X, may_lack) & xp.all(xp.isfinite(D.values), axis=1)
    if not space.encoding.has_blanks:
        is_valid &= ~xp.all(xp.isnan(cells), axis=1)
    return Trace(model, block if D.known is None else D.completed, D, is_valid)


def _forward(model: Prototypes, X: Array, W: Array) -> Array:
    """The distances to rank by, without a branch on the gaps or on the number of rows."""
    xp = array_namespace(X)
    d = ranking(model.space.dissimilarity)[0]
    found = []
    groups = np.split(np.arange(W.shape[0]), np.cumsum(model.space.metric_sizes(W))[:-1])
    for part, own in zip(model.space.metric.parts, groups, strict=True):
        found.append(paired_distances(d, part, X[:, None, :], take_rows(W, own)[None, :, :]))
    return xp.reshape(xp.concat(found, axis=1), (-1, W.shape[0]))  # ndonnx forgets widths


def _is_valid(space: FeatureSpace, X: Array, may_lack: NDArray[Any]) -> Array:
    """For each row, whether `FeatureSpace.check` would let it pass."""
    xp = array_namespace(X)
    d = space.dissimilarity
    like = space.like
    lowest = np.where(columns_where(d, lambda part: part.domain != "real", like), 0, -np.inf)
    may_equal = ~columns_where(d, lambda part: part.domain == "positive", like)
    is_inside = (floats_like(lowest, X) < X) | ((X == 0) & may_equal)
    is_fine = (is_inside & xp.isfinite(X)) | (xp.isnan(X) & may_lack)
    return xp.all(is_fine, axis=1)


def refusal(error: Exception, space: FeatureSpace) -> ValueError:
    """For a model whose export has failed. Only a dissimilarity from elsewhere can be to blame."""
    text = f"This model cannot be exported ({type(error).__name__}: {error})."
    if space.requirements.name == "lp":
        return ValueError(f"{text} Use lpq.save.")
    return ValueError(
        f"{text} The code of {space.requirements} may use only such array API functions as the "
        "export has, and no `if` on values. Choose another dissimilarity, or use lpq.save."
    )


def takes_text(column: Column) -> bool:
    return any(isinstance(level, str) for level in column.levels)


def usual_spellings(column: Column) -> list[str]:
    """An export can only look text up. So it lists each level in the ways that people type it."""
    texts = {"", *map(text_of, column.levels)}
    texts |= {case(tidy(text)) for text in texts for case in (str, str.lower, str.upper, str.title)}
    texts |= {unicodedata.normalize("NFD", text) for text in texts}
    return sorted({form.format(text) for text in texts for form in ("{}", " {}", "{} ")})
