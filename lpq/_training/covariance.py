"""How rows vary, and the whitening that follows. Small variances are raised by a shrinkage."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import (
    Array,
    array_namespace,
    floats_like,
    most_precise,
    read,
    to_host,
)
from lpq._metrics.whitening import Whitening
from lpq._rows.centroids import group_means
from lpq._rows.source import Block

_SHRINKAGES = np.geomspace(1e-6, 3, 14)  # shares of the mean variance that are added to each


@dataclass(frozen=True)
class Covariance:
    """Of rows times `factors`, along its leading directions. All others have the first variance."""

    mean: Array
    factors: Array
    basis: Array
    variances: NDArray[Any]
    unit: float  # the mean variance of a column

    @classmethod
    def of(cls, rows: Block, factors: Array, most: int) -> Self:
        """With at most so many directions. A gap counts as its column's mean."""
        xp = array_namespace(rows.X)
        X, _, weights = rows.filled()
        mean = group_means(X, weights[:, None])[0, :]
        centred = (X - mean) * factors * xp.sqrt(weights / xp.sum(weights))[:, None]
        _, sizes, directions = xp.linalg.svd(most_precise(centred), full_matrices=False)
        variances = to_host(sizes).astype(float) ** 2
        width = X.shape[1]
        rank = min(most, width, max(X.shape[0] - 1, 1))
        rest = variances[rank:].sum() / max(width - rank, 1)
        unit = variances.sum() / width
        basis = xp.astype(directions[:rank, :].T, X.dtype)  # a copy, which frees the others
        return cls(mean, factors, basis, np.r_[rest, variances[:rank]], unit or 1.0)

    @property
    def counts(self) -> NDArray[Any]:
        """How many directions have each variance."""
        width, rank = self.basis.shape
        return np.r_[width - rank, np.ones(rank)]

    def of_new_rows(self, shrinkage: float) -> NDArray[Any]:
        """The variances. New rows also vary in the directions in which these did not."""
        return np.r_[self.variances[0] + shrinkage * self.unit, self.variances[1:]]

    def precisions(self, shrinkage: Any) -> NDArray[Any]:
        """The inverses of the variances under that shrinkage."""
        return 1 / (self.variances + shrinkage * self.unit)

    def whitening(self, precisions: NDArray[Any]) -> Whitening:
        # Where V is square no direction is left, and a large first stretch would only cost digits.
        stretches = np.sqrt(np.r_[precisions[0] * (self.counts[0] > 0), precisions[1:]])
        return Whitening(floats_like(stretches, self.mean), self.basis, self.factors)

    def misfits(self, rows: Block) -> NDArray[Any]:
        """−2 log of these other rows' Gaussian likelihood, under each of the shrinkages."""
        xp = array_namespace(rows.X)
        X, _, weights = rows
        Z = xp.where(xp.isnan(X), 0.0, X - self.mean) * self.factors
        along = Z @ self.basis
        outside = read(weights @ xp.sum((Z - along @ self.basis.T) ** 2, axis=1))
        squares = np.r_[outside, to_host(weights @ along**2)]
        precisions = self.precisions(_SHRINKAGES[:, None])
        return precisions @ squares - read(xp.sum(weights)) * np.log(precisions) @ self.counts


def likeliest_shrinkage(trials: Sequence[tuple[Covariance, Block]]) -> float:
    """From covariances with the rows that each has not seen. Without any it is the largest."""
    if not trials:
        return float(_SHRINKAGES[-1])
    return float(_SHRINKAGES[np.argmin(sum(fit.misfits(rows) for fit, rows in trials))])


def deviations(rows: Block) -> Array:
    """Of each column's observed cells."""
    weights = rows.weights[:, None]
    variances = group_means((rows.X - group_means(rows.X, weights)) ** 2, weights)
    return array_namespace(variances).sqrt(variances[0, :])
