"""Made-up rows of one cloud, whose columns go together as those of some real rows do.

Clusters gain on any correlated columns, by cutting the cloud into slices. They are real only if
they gain more on the real rows than on these: a Gaussian copula, with one mode in each column.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from lpq._training.latent.lines import Lines

_DEEP = 10.0  # `Lines.valleys`. Smoothing a shallower one would only blur the correlations


def one_cloud(lines: Lines, X: NDArray[Any], count: int, seed: int) -> NDArray[Any]:
    """So many rows like X, which are some of those of the `lines`."""
    random = np.random.default_rng(seed)
    variances, directions = np.linalg.eigh(_latent_correlations(X))
    factors = directions * np.sqrt(variances.clip(min=0))
    normal = random.standard_normal((count, X.shape[1])) @ factors.T
    levels = stats.norm.cdf(normal / np.linalg.norm(factors, axis=1))
    known = np.sum(~np.isnan(X), axis=0)
    places = np.minimum(levels * known, known - 1).astype(int)
    rows = np.take_along_axis(np.sort(X, axis=0), places, axis=0)
    for place in np.flatnonzero(lines.valleys > _DEEP):
        j = lines.knots.numbers[place]
        ends = np.cumsum(lines.first_base[place])
        rows[:, j] = lines.knots.points[place, np.searchsorted(ends, levels[:, j] * ends[-1])]
    return np.where(np.isnan(X[random.integers(len(X), size=count)]), np.nan, rows)


def _latent_correlations(X: NDArray[Any]) -> NDArray[Any]:
    """Those of the normal variables behind the cells. Ties would weaken them, which is undone."""
    is_known = 1.0 * ~np.isnan(X)
    known = np.maximum(is_known.sum(axis=0), 1)
    low = (stats.rankdata(X, "min", axis=0, nan_policy="omit") - 1) / known
    high = stats.rankdata(X, "max", axis=0, nan_policy="omit") / known
    below, above = stats.norm.pdf(stats.norm.ppf([low, high]))
    scores = np.nan_to_num((below - above) / (high - low))  # the mean normal behind each cell
    products = scores.T @ scores / np.maximum(is_known.T @ is_known, 1)
    kept = np.diag(products)
    found = np.clip(products / np.maximum(np.outer(kept, kept), 1e-12), -1, 1)
    np.fill_diagonal(found, 1)
    return found
