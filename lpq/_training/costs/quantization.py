"""Costs that only draw prototypes toward rows: k-means, neural gas, class centres and the SOM.

Their coefficients are each row's weight in each prototype's centroid, which Lloyd's steps use.
"""

import math
from dataclasses import dataclass

from lpq._arrays import Array, array_namespace, read
from lpq._kernels.cost_spec import GRID, RANK, CostSpec
from lpq._model.space import FeatureSpace
from lpq._training.coordinates import Coordinates, without_zeros
from lpq._training.costs import Cost, CostOutput, NeighborhoodCost, nearest


@dataclass(frozen=True)
class Quantization(NeighborhoodCost):
    """step_scale · Σ d to the nearest prototype. With a radius, neural gas: to all, by rank."""

    step_scale: float

    moves_idle_prototypes = True

    def __call__(self, D: Array, labels: Array, weights: Array) -> CostOutput:
        xp = array_namespace(D)
        weights = self.step_scale * weights
        if self._ranks_count:
            coefficient = weights[:, None] * self._by_rank(D)
            return CostOutput(xp.sum(coefficient * D), None, coefficient)
        index, distance = nearest(D)
        return CostOutput(weights @ distance, index, weights[:, None])

    def spec(self) -> CostSpec:
        return CostSpec.of(RANK, None, None, self.step_scale, self.radius)


@dataclass(frozen=True)
class ClassCentres(Cost):
    """step_scale · Σ d to the one prototype of the row's class."""

    step_scale: float

    def __call__(self, D: Array, labels: Array, weights: Array) -> CostOutput:
        distance = array_namespace(D).take_along_axis(D, labels[:, None], axis=1)[:, 0]
        return CostOutput(
            self.step_scale * weights @ distance,
            labels[:, None],
            self.step_scale * weights[:, None],
        )


@dataclass(frozen=True)
class MapRule(NeighborhoodCost):
    """Kohonen's map: a prototype at distance r on the grid from the winner counts e^{−r²/2radius²}.

    The total is the quantization error.
    """

    step_scale: float
    grid: Array  # each prototype's place

    noticeable = math.inf  # the map trades that error for order

    def __call__(self, D: Array, labels: Array, weights: Array) -> CostOutput:
        index, distance = nearest(D)
        weights = self.step_scale * weights
        xp = array_namespace(D)
        places = xp.take(self.grid, index[:, 0], axis=0)
        down, across = (places[:, i : i + 1] - self.grid[:, i] for i in (0, 1))
        nearness = xp.exp((down * down + across * across) / (-2 * self.radius**2))
        return CostOutput(weights @ distance, None, weights[:, None] * nearness)

    def spec(self) -> CostSpec:
        return CostSpec.of(GRID, None, self.grid, self.step_scale, self.radius)


def step_scale(space: FeatureSpace, coordinates: Coordinates, X: Array) -> float:
    """The factor on ∂d/∂w with which a step is, on average, as long as the way to the row.

    For the squared Euclidean distance that is 1/2. It frees rates and `tol` from the size of d.
    It is measured between pairs of the scaled rows X.
    """
    X = without_zeros(X, space.typical_sizes())
    xp = array_namespace(X)
    x = X[:, None, :]
    w = xp.roll(X, X.shape[0] // 2, axis=0)[:, None, :]
    V = coordinates.of(w)
    slopes = coordinates.backward(V, space.dissimilarity.gradient(x, w)[1])
    # Sums of sizes, since squares could overflow.
    way, slope = (read(xp.sum(xp.abs(each))) for each in (coordinates.of(x) - V, slopes))
    return way / slope if way > 0 and 0 < slope < math.inf else 1.0
