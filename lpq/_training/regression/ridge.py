"""One linear model, whose penalty is the one with the least leave-one-out error."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import (
    Array,
    array_namespace,
    as_dtype_of,
    floats_like,
    most_precise,
    read,
    to_host,
)
from lpq._rows.centroids import group_means
from lpq._rows.source import Block
from lpq._training.covariance import deviations

_PENALTIES = np.geomspace(1e-7, 1e5, 37)  # in units of a column's mean variance
_ROUNDS, _FOCUS = 8, 0.75  # of `focused`, and the power of a slope that its column is scaled by
_LEAST_NOISE = 1e-8  # of the targets' variance, which is about 1


@dataclass(frozen=True)
class Ridge:
    """The singular values of complete rows, and what the targets have along each direction."""

    rows: float  # their weight
    mean: float  # of the targets
    centre: Array
    directions: Array  # one a column
    sizes: NDArray[Any]
    products: NDArray[Any]
    penalty: float
    noise: float  # the mean squared leave-one-out error

    @classmethod
    def of(cls, rows: Block) -> Self:
        xp, (X, y, weights) = array_namespace(rows.X), rows
        centre, total = group_means(X, weights[:, None])[0, :], read(xp.sum(weights))
        roots = xp.sqrt(most_precise(weights))
        U, S, Vt = xp.linalg.svd(most_precise(X - centre) * roots[:, None], full_matrices=False)
        mean = read(weights @ y) / total
        y = most_precise(y - mean) * roots
        sizes, products = (to_host(each).astype(float) for each in (S, y @ U))
        # Directions below the rounding of X hold nothing but that.
        rounding = (10 * float(xp.finfo(X.dtype).eps) * sizes[0]) ** 2
        penalties = (sizes @ sizes / total / X.shape[1] or 1.0) * _PENALTIES + rounding
        kept = floats_like(sizes[:, None] ** 2 / (sizes[:, None] ** 2 + penalties), U)
        free = 1 - (roots**2 / total)[:, None] - U**2 @ kept
        errors = (y[:, None] - U @ (kept * (y @ U)[:, None])) / xp.maximum(free, 1e-9)
        noises = to_host(xp.sum(errors**2, axis=0)).astype(float) / total
        best = np.flatnonzero(noises <= noises.min() * (1 + 1e-6))[-1]  # of equals, the firmest
        noise = max(float(noises[best]), _LEAST_NOISE)
        directions = as_dtype_of(Vt.T, X)
        return cls(total, mean, centre, directions, sizes, products, float(penalties[best]), noise)

    def focused(self, rows: Block) -> Self:
        """Fitted again and again, each time with a lighter penalty on the columns that counted.

        That drives the slopes of idle columns toward 0. Leaving out single rows no longer shows
        the noise then, so that of the first fit stays.
        """
        ridge, spreads = self, to_host(deviations(rows))
        for _ in range(_ROUNDS):
            sizes = (np.abs(ridge.slopes()) * spreads) ** _FOCUS
            factors = floats_like(sizes / (sizes.max() or 1), self.centre)
            own = self.of(rows._replace(X=rows.X * factors))
            ridge = replace(own, centre=self.centre, directions=factors[:, None] * own.directions)
        return replace(ridge, noise=self.noise)

    def along(self) -> NDArray[Any]:
        """The slope along each direction."""
        return self.sizes * self.products / (self.sizes**2 + self.penalty)

    def slopes(self) -> NDArray[Any]:
        return to_host(self.directions @ floats_like(self.along(), self.centre)).astype(float)
