"""Costs that only draw prototypes toward rows: k-means, neural gas, class centres and the SOM.

Their coefficients are each row's weight in each prototype's centroid, which Lloyd's steps use.
"""

import math
from dataclasses import dataclass
from functools import cached_property

from lpq._arrays import Array, array_namespace, read
from lpq._dissimilarities.contract import Dissimilarity
from lpq._kernels.recipe import GRID, RANK, Recipe
from lpq._training.coordinates import Coordinates
from lpq._training.costs import Cooperative, Cost, Verdict, nearest


@dataclass(frozen=True)
class Quantization(Cooperative):
    """gain · Σ d to the nearest prototype. With a reach, neural gas: to all, weighted by rank."""

    gain: float

    def __call__(self, D: Array, labels: Array, weights: Array) -> Verdict:
        xp, weights = array_namespace(D), self.gain * weights
        if self._ranks_count:
            coefficient = weights[:, None] * self._by_rank(D)
            return Verdict(xp.sum(coefficient * D), None, coefficient)
        index, distance = nearest(D)
        return Verdict(weights @ distance, index, weights[:, None])

    def recipe(self) -> Recipe:
        return Recipe.of(RANK, None, None, self.gain, self.reach)


@dataclass(frozen=True)
class ClassCentres(Cost):
    """gain · Σ d to the one prototype of the row's class."""

    gain: float

    def __call__(self, D: Array, labels: Array, weights: Array) -> Verdict:
        distance = array_namespace(D).take_along_axis(D, labels[:, None], axis=1)[:, 0]
        return Verdict(
            self.gain * weights @ distance, labels[:, None], self.gain * weights[:, None]
        )


@dataclass(frozen=True)
class MapRule(Cooperative):
    """Kohonen's map: a prototype at distance r on the grid from the winner counts e^{−r²/2reach²}.

    The total is the quantization error.
    """

    gain: float
    grid: Array  # each prototype's place

    noticeable = math.inf  # the map trades that error for order

    @cached_property
    def _neighbourhood(self) -> Array:
        xp = array_namespace(self.grid)
        squares = xp.sum((self.grid[:, None, :] - self.grid) ** 2, axis=-1)
        return xp.exp(squares / (-2 * self.reach**2))

    def __call__(self, D: Array, labels: Array, weights: Array) -> Verdict:
        (index, distance), weights = nearest(D), self.gain * weights
        nearness = array_namespace(D).take(self._neighbourhood, index[:, 0], axis=0)
        return Verdict(weights @ distance, None, weights[:, None] * nearness)

    def recipe(self) -> Recipe:
        return Recipe.of(GRID, None, self._neighbourhood, self.gain)


def full_step(dissimilarity: Dissimilarity, coordinates: Coordinates, X: Array) -> float:
    """The factor on ∂d/∂w with which a step is, on average, as long as the way to the row.

    For the squared Euclidean distance that is 1/2. It frees rates and `tol` from the size of d.
    X holds rows that can be prototypes.
    """
    xp = array_namespace(X)
    x, w = X[:, None, :], xp.roll(X, X.shape[0] // 2, axis=0)[:, None, :]
    V = coordinates.of(w)
    slopes = coordinates.backward(V, dissimilarity.gradient(x, w)[1])
    # Sums of sizes, since squares could overflow.
    way, slope = (read(xp.sum(xp.abs(each))) for each in (coordinates.of(x) - V, slopes))
    return way / slope if way > 0 and 0 < slope < math.inf else 1.0
