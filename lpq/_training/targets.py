"""From a regression's y to the labels of its training rows."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arguments import warn
from lpq._arrays import take_rows, to_host
from lpq._printing import cell_text
from lpq._table.labels import as_targets
from lpq._table.weights import row_weights
from lpq._table.wild_cells import wild_targets
from lpq._training.data import TrainingData


class Targets(NamedTuple):
    """What the z-scores that are trained on stand for."""

    mean: float
    unit: float
    floor: float  # 0 if none is negative, and else −∞


def with_targets(
    data: TrainingData, y: Any, sample_weight: Any
) -> tuple[TrainingData, Targets, NDArray[Any]]:
    """With the z-scores of y as its labels. Also, for each row of X, whether it is trained on."""
    if (weights := data.sample_weight) is None:
        weights = row_weights(_gathered(sample_weight), _chunks_of(data).shape[0])
    weights, y = weights / weights.max(), _gathered(y)
    y = as_targets(y, len(weights), data.space.like)
    size = np.abs(y[weights > 0]).max() or 1.0  # so that no square leaves the range
    is_kept = (weights > 0) & ~_are_slips(y, weights, data)
    own = y[is_kept] / size
    mean = np.average(own, weights=weights[is_kept]) if np.ptp(own) else own[0]
    unit = math.sqrt(np.average((own - mean) ** 2, weights=weights[is_kept]))

    scores = np.where(is_kept, (y / size - mean) / (unit or np.inf), 0)
    rows = data.rows.with_targets(scores, is_kept, weights > 0)
    targets = Targets(float(size * mean), float(size * unit), 0.0 if own.min() >= 0 else -math.inf)
    return replace(data, rows=rows), targets, is_kept


def _are_slips(y: NDArray[Any], weights: NDArray[Any], data: TrainingData) -> NDArray[Any]:
    """The `wild_targets`, with a warning. One is no slip if its row has wild cells as well."""
    is_wild, fences = wild_targets(y, weights), data.space.fences
    if fences is not None and len(rows := np.flatnonzero(is_wild)):
        if data.table.chunks is None:
            X = take_rows(data.table.values, rows)
        else:
            X = data.space.encoding.features(_chunks_of(data)[rows].compute())
        is_wild[rows] = ~to_host(fences.excludes(X)).any(axis=1)
    if is_wild.any():
        places = [f"{cell_text(y[row])} in row {row}" for row in np.flatnonzero(is_wild)[:3]]
        warn(
            f"y has values that are wildly unlike all others: {'; '.join(places)}"
            f"{'; and more' * int(is_wild.sum() > 3)}. Those rows are left out. Mend them if "
            "they are errors, or else take the logarithm of y."
        )
    return is_wild


def _gathered(vector: Any) -> Any:
    """A number a row fits in memory where the table does not."""
    return vector.compute() if hasattr(vector, "__dask_graph__") else vector


def _chunks_of(data: TrainingData) -> Any:
    from lpq._rows.workers import with_known_rows

    return with_known_rows(data.table.chunks)
