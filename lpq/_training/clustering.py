"""Training without labels: all rows are one class, and afterwards each is assigned to a centre."""

from dataclasses import dataclass
from typing import Any

import array_api_extra as xpx
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from lpq._arguments import warn
from lpq._arrays import Array, array_namespace, indices_like, most_precise, read, weighted_total
from lpq._model.prototypes import Prototypes
from lpq._model.space import FeatureSpace
from lpq._rows.source import Block
from lpq._table.classes import EncodedLabels, without_labels
from lpq._training.data import TrainingData
from lpq._training.state import Fit
from lpq._training.task import Stage, Task, check_finite


@dataclass(frozen=True, kw_only=True)
class Clustering(Task):
    """`count` centres, perhaps on a grid."""

    count: int
    grid: NDArray[Any] | None = None
    starts_at_rows: bool  # then there cannot be more centres than rows
    warns_of_idle: bool = False  # whether a centre without rows is worth a warning

    def encode(
        self, y: Any, rows: int, sample_weight: Any, classes: NDArray[Any] | None
    ) -> EncodedLabels:
        return without_labels(y, rows, sample_weight)

    def check(self, data: TrainingData, *, is_first: bool, is_batch: bool) -> None:
        if is_first and self.starts_at_rows and self.count > len(data.rows):
            raise ValueError(
                f"n_clusters={self.count} is more than X has rows: n_samples={len(data.rows)}. "
                "Lower it."
            )

    def counts(self, data: TrainingData) -> list[int]:
        return [self.count]

    def model(
        self, space: FeatureSpace, prototypes: Array, counts: list[int], data: TrainingData
    ) -> Prototypes:
        grid = None if self.grid is None else indices_like(self.grid, space.like)
        return Prototypes(space=space, prototypes=prototypes, grid=grid)

    def finish(self, fit: Fit, data: TrainingData, stage: Stage, refit: Any = None) -> Fit:
        assignments, inertia, occupied = _assign(fit.model, data)
        if self.warns_of_idle and stage == "trained" and occupied < self.count:
            warn(
                f"Only {occupied} of n_clusters={self.count} centres have rows. X may have too "
                "few different rows: lower it.",
                ConvergenceWarning,
            )
        return fit.with_state(assignments=assignments, inertia=inertia)


def _assign(model: Prototypes, data: TrainingData) -> tuple[Array, float, int]:
    """Each row's centre, the weighted sum of the distances to those, and how many have rows."""
    xp = array_namespace(model.space.like)
    rows = data.rows
    measure = model.distance_function(len(rows), rows.has_gaps)

    def nearest(scaled: Array, first_row: int = 0) -> tuple[Array, Array]:
        D = measure(scaled)
        check_finite(model.space, D)
        return D.nearest, D.least

    def sums(block: Block) -> tuple[Array, Array]:
        winners, errors = nearest(block.X)
        members = xpx.one_hot(winners, model.prototypes.shape[0], dtype=errors.dtype)
        return most_precise(block.weights) @ most_precise(errors), xp.sum(members, axis=0)

    width = model.width(rows.has_gaps)
    if rows.is_chunked:  # the assignments stay lazy
        error, sizes = rows.total(sums, width)
        occupied = int(read(xp.count_nonzero(sizes)))
        return data.table.apply(model.predict), read(error) * data.weight_unit, occupied
    winners, errors = model.space.map_blocks(nearest, data.table.values, width)
    assert data.sample_weight is not None
    return winners, weighted_total(data.sample_weight, errors), xp.unique_values(winners).shape[0]
