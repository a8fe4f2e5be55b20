"""A `Regressor` of local lines: each prototype has a value and slopes, and the nearest count most.

    f(z) = Σ_k g_k (value_k + slopes_k · (z − w_k)),    g = softmax(bias − sharpness · d(z, w))

z is the scaled and warped row. Its gaps are first filled from its other cells.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from lpq._arrays import ON_HOST, Array, array_namespace, indices_like, to_host
from lpq._metrics.whitening import Whitening
from lpq._model.calibration import probabilities
from lpq._model.limits import HeldOutScores
from lpq._model.prototypes import Distances, Forward
from lpq._model.quantities import COVERAGE, Quantities
from lpq._model.tables import titled
from lpq._printing import Table


@dataclass(frozen=True, kw_only=True, eq=False)
class LocalLinear(Quantities):
    """Values and slopes are in the unit of y."""

    slopes: Array
    biases: Array
    sharpness: float
    centre: Array  # of the scaled training rows
    whitening: Whitening  # of the same
    noise: float  # the standard deviation of a complete row's error
    errors: HeldOutScores = field(metadata=ON_HOST)  # in standard deviations

    def gap_weights(self) -> Array:
        return self.space.column_weights()

    def completed(self, block: Array) -> Array:
        return self.space.scaling.within_warp(self.whitening.completed(block, self.centre))

    def slopes_by_column(self) -> Array:
        space = self.space
        half = self.space.moments.deviation / 2
        steps = space.scaling(self.prototypes + half) - space.scaling(self.prototypes - half)
        if space.encoding.is_numeric:
            return self.slopes * steps
        of_levels = self.slopes * space.scaling.kept / space.scaling.scale
        return space.encoding.ranges(of_levels, otherwise=self.slopes * steps)

    def weights(self, D: Distances) -> Array:
        return probabilities(self.biases - self.sharpness * D.for_ranking, 1.0)

    def predictions(self, block: Array, D: Distances) -> Array:
        return array_namespace(block).sum(self.weights(D) * self._own_predictions(block), axis=1)

    def interval(self, block: Array, D: Distances, coverage: float) -> Array:
        xp = array_namespace(block)
        half = xp.full_like(D.least, self.errors.limit(1 - coverage) * self.noise)
        if D.is_gap is not None:
            slopes = self.weights(D) @ self.slopes / (self.noise or 1.0)
            half = half * xp.sqrt(1 + self.whitening.gap_variances(D.is_gap, slopes))
        return self.predictions(block, D)[:, None] + xp.stack([-half, half], axis=1)

    def usual_error(self) -> float:
        return self.errors.limit(1 - COVERAGE) * self.noise

    def distance_function(
        self, rows: int, has_gaps: bool = False, forward: Forward | None = None
    ) -> Callable[[Array], Distances]:
        measure = super().distance_function(rows, has_gaps, forward)

        def with_outputs(block: Array) -> Distances:
            D = measure(block)
            return D._replace(raw=self.predictions(D.completed if has_gaps else block, D)[:, None])

        return with_outputs

    def raw(self, D: Distances) -> Array:
        return D.raw

    def baseline(self) -> Array:
        return self.distance_function(1)(self.centre[None, :]).raw[0, :]

    def tables(self) -> dict[str, Table]:
        found = super().tables()
        count = self.prototypes.shape[0]
        found["centres"] |= titled("slope", range(count), self.slopes.T)
        found["metrics"] |= {"value": to_host(self.values), "bias": to_host(self.biases)}
        found["metrics"]["sharpness"] = np.full(count, self.sharpness)
        return found

    def _small_changes(self, block: Array, D: Distances, is_gap: Array, others: Array) -> Array:
        steps = array_namespace(block).mean(others, axis=0) - block
        return self.space.encoding.by_column(steps * self._gradients(block))[:, :, None]

    def _own_predictions(self, block: Array) -> Array:
        """What each prototype alone would say of each complete row."""
        xp = array_namespace(block)
        W = self.scaled - self.centre
        return (block - self.centre) @ self.slopes.T + self.values - xp.sum(self.slopes * W, axis=1)

    def _gradients(self, block: Array) -> Array:
        """Of the predictions by the complete, scaled rows: through the slopes and the weights."""
        D = self.distance_function(block.shape[0])(block)
        W = self.scaled
        G = self.weights(D)
        excess = self._own_predictions(block) - self.predictions(block, D)[:, None]
        found = G @ self.slopes
        for k in range(W.shape[0]) if W.shape[0] > 1 else ():
            away = self.space.slopes(block, W, indices_like(np.full(block.shape[0], k), W))
            found = found - self.sharpness * (G * excess)[:, k : k + 1] * away
        return found
