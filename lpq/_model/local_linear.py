"""The model of `Regressor`: each prototype has a value and slopes, and the nearest count most.

    f(z) = Σ_k g_k (value_k + slopes_k · (z − w_k)),    g = softmax(bias − sharpness · d(z, w))

z is the scaled and warped row. Its gaps are first filled from its other cells.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from lpq._arrays import ON_HOST, Array, array_namespace, indices_like
from lpq._metrics.whitening import Whitening
from lpq._model.calibration import probabilities
from lpq._model.limits import HeldOutScores
from lpq._model.prototypes import Distances, Prototypes
from lpq._table.matrices import InputTable


@dataclass(frozen=True, kw_only=True, eq=False)
class LocalLinear(Prototypes):
    """Values and slopes are in the unit of y."""

    values: Array
    slopes: Array
    biases: Array
    sharpness: float
    centre: Array  # of the scaled training rows
    whitening: Whitening | None  # of the same; None only in a trial on complete rows
    # The rest is None only while it is being trained.
    noise: float | None = None  # the standard deviation of a complete row's error
    errors: HeldOutScores | None = field(default=None, metadata=ON_HOST)  # in standard deviations
    shares: Array = None  # of the training rows, for each prototype
    effects: Array = None  # how much each encoded column moves the predictions; the sum is 1 or 0

    def relevances(self) -> Array:
        return self.space.encoding.by_column(self.effects)

    def gap_weights(self) -> Array:
        return self.space.column_weights()

    def completed(self, block: Array) -> Array:
        assert self.whitening is not None
        return self.space.scaling.within_warp(self.whitening.completed(block, self.centre))

    def for_targets(self, mean: float, unit: float) -> Self:
        """From a model of their z-scores."""
        assert self.noise is not None
        values, slopes = mean + unit * self.values, unit * self.slopes
        return replace(self, values=values, slopes=slopes, noise=unit * self.noise)

    def slopes_by_column(self) -> Array:
        """For a standard deviation of each of the user's columns, around each prototype."""
        space, half = self.space, self.space.moments.deviation / 2
        steps = space.scaling(self.prototypes + half) - space.scaling(self.prototypes - half)
        if space.encoding.is_numeric:
            return self.slopes * steps
        of_levels = self.slopes * space.scaling.kept / space.scaling.scale
        return space.encoding.ranges(of_levels, otherwise=self.slopes * steps)

    def gates(self, D: Distances) -> Array:
        """Each prototype's weight in each row's prediction."""
        return probabilities(self.biases - self.sharpness * D.for_ranking, 1.0)

    def winners(self, D: Distances) -> Array:
        return array_namespace(D.values).argmax(self.gates(D), axis=1)

    def own_predictions(self, block: Array) -> Array:
        """What each prototype alone would say of each complete row."""
        xp, W = array_namespace(block), self.scaled - self.centre
        return (block - self.centre) @ self.slopes.T + self.values - xp.sum(self.slopes * W, axis=1)

    def predictions(self, block: Array, D: Distances) -> Array:
        return array_namespace(block).sum(self.gates(D) * self.own_predictions(block), axis=1)

    def predict(self, table: InputTable) -> Array:
        return self.map_rows(table, lambda block, D, _: (self.predictions(block, D),))[0]

    def gap_variances(self, is_gap: Array, D: Distances, unit: float = 1.0) -> Array:
        """What each row's gaps add to the variance of its error, if that is in this unit."""
        if D.known is None or self.whitening is None:
            return 0 * D.values[:, 0]
        return self.whitening.gap_variances(is_gap, self.gates(D) @ self.slopes / unit)

    def interval(self, block: Array, is_gap: Array, D: Distances, coverage: float) -> Array:
        """The lower and the upper end for each completed row."""
        assert self.errors is not None
        assert self.noise is not None
        xp, reach = array_namespace(block), self.errors.limit(1 - coverage) * self.noise
        half = reach * xp.sqrt(1 + self.gap_variances(is_gap, D, self.noise or 1.0))
        return self.predictions(block, D)[:, None] + xp.stack([-half, half], axis=1)

    def intervals(self, table: InputTable, coverage: float) -> Array:
        def of_block(block: Array, D: Distances, first: int) -> tuple[Array]:
            cells = table.values[first : first + block.shape[0], :]
            return (self.interval(block, array_namespace(block).isnan(cells), D, coverage),)

        return self.map_rows(table, of_block)[0]

    def additions(self, block: Array, D: Distances) -> Array:
        """What each encoded column adds to the weighted value of the prototypes."""
        G, W = self.gates(D), self.scaled - self.centre
        return (G @ self.slopes) * (block - self.centre) - G @ (self.slopes * W)

    def gradients(self, block: Array) -> Array:
        """Of the predictions by the complete, scaled rows: through the slopes and the gates."""
        D, W = self.distance_function(block.shape[0])(block), self.scaled
        G, excess = self.gates(D), self.own_predictions(block) - self.predictions(block, D)[:, None]
        found = G @ self.slopes
        for k in range(W.shape[0]) if W.shape[0] > 1 else ():
            away = self.space.slopes(block, W, indices_like(np.full(block.shape[0], k), W))
            found = found - self.sharpness * (G * excess)[:, k : k + 1] * away
        return found
