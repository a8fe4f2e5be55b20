"""How far the distances to two prototypes can draw together while a row stays within a radius.

Scaling maps that ball into {Δ : ‖Δ/S‖ ≤ radius}, where S holds each column's steepest secant. Each
coordinate of Ω(z − w) then stays in an interval. From those come two bounds, and the better counts:

- by values: l_p rises with the size of every coordinate, so it is extreme at a corner of that box;
- by slopes: for 1 ≤ p < ∞ the intervals bound the gradient of d_rival − d_own. What both prototypes
  share cancels in it. With one metric at p = 2 this is the distance to the boundary itself.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import nonzero_or_one
from lpq._dissimilarities.adapter import ranking
from lpq._dissimilarities.lp import Lp
from lpq._kernels.lp_spec import SMOOTHINGS
from lpq._metrics.dispatch import lp_form
from lpq._metrics.local import Local
from lpq._model.space import FeatureSpace
from lpq._table.warp import Warp

_STEEPEST = 2.399357280515468  # αx at which `soft_abs` is steepest: the root of x tanh(x/2) = 2
_ROUNDINGS = 100  # beside one for each column
DUALS = {1: math.inf, 2: 2, math.inf: 1}


class Moving(NamedTuple):
    """Rows of features, and how they may change."""

    X: NDArray[Any]
    factors: NDArray[Any]  # how far each cell moves after scaling when the user's moves by 1
    norm: float  # in which a change is measured

    @property
    def rounding(self) -> float:
        """The share of its terms that a lead must exceed."""
        return (_ROUNDINGS + self.X.shape[1]) * float(np.finfo(self.X.dtype).eps)


@dataclass(frozen=True)
class Geometry:
    """An l_p model in float64. Without a metric, relevances are 1."""

    d: Lp  # that the prototypes are ranked by
    W: NDArray[Any]
    relevances: NDArray[Any]  # a row for each prototype
    omegas: list[NDArray[Any]] | None  # one for each prototype
    is_shared: bool  # whether all prototypes have one metric

    @classmethod
    def of(cls, space: FeatureSpace, W: NDArray[Any]) -> Self:
        """With these scaled prototypes."""
        count = len(W)
        if (form := lp_form(ranking(space.dissimilarity)[0])) is None:
            raise ValueError(
                f"certify has no proof for {space.requirements}. It has one for every l_p, and for "
                "what ranks as one does, such as 'gaussian'. Use such a model, or counterfactual."
            )
        smoothing = next(name for name, code in SMOOTHINGS.items() if code == form.smoothing)
        d = Lp(form.p, smoothing, form.alpha, form.root, form.centered)
        sizes = space.metric.sizes if isinstance(space.metric, Local) else (count,)
        parts = space.metric.parts
        groups = np.repeat(np.arange(len(sizes)), sizes)
        omegas = None
        relevances = np.ones((count, 1))
        if (stacked := space.omega()) is not None:
            own = stacked.reshape(len(parts), *stacked.shape[-2:]).astype(float)
            omegas = [own[group] for group in groups]
        elif parts[0].relevances() is not None:
            relevances = np.array([parts[group].relevances() for group in groups], float)
        return cls(d, W.astype(float), relevances, omegas, len(parts) == 1)


class Bounds(NamedTuple):
    """For all points within each row's radius."""

    gaps: NDArray[Any]  # (rows, own prototypes, prototypes): the least that d − d_own can be
    farthest: NDArray[Any]  # (rows, own prototypes): the most that d_own can be


class Surroundings:
    """Of some scaled rows. Arrays run over the rows, the prototypes and the coordinates."""

    def __init__(
        self, geometry: Geometry, Z: NDArray[Any], steepest: NDArray[Any], norm: float
    ) -> None:
        """`steepest` is S at any radius. A missing cell takes each prototype's value."""
        self.geometry = geometry
        self.dual = DUALS[norm]
        self.Y = np.nan_to_num(Z[:, None, :] - geometry.W)
        if (omegas := geometry.omegas) is not None:
            self.Y = np.stack([self.Y[:, k] @ omega.T for k, omega in enumerate(omegas)], axis=1)
            distinct = omegas[:1] if geometry.is_shared else omegas
            self.reaches = np.array(
                [[self._dual_norm(omega * own) for omega in distinct] for own in steepest]
            )
        self.distances = self._values(geometry.d, self.Y)

    def bounds(self, S: NDArray[Any], radius: NDArray[Any], own: NDArray[Any]) -> Bounds:
        d = self.geometry.d
        sizes = np.abs(self.Y)
        reach = radius[:, None, None] * (self.reaches if self.geometry.omegas else S[:, None, :])
        nearest, farthest = self._extremes(np.maximum(sizes - reach, 0), sizes + reach)
        farthest = farthest[:, own, None]
        gaps = nearest[:, None, :] - farthest
        if 1 <= d.p < math.inf:
            sums = self._values(d.with_params(root=False), self.Y)
            slopes = self._dual_norm(self._steepest_falls(reach, own) * S[:, None, None, :])
            by_slopes = sums[:, None, :] - sums[:, own, None] - radius[:, None, None] * slopes
            if d.root:  # a root shrinks a positive gap most where the distances are largest
                rooted = (farthest**d.p + by_slopes) ** (1 / d.p) - farthest
                by_slopes = np.where((by_slopes > 0) & np.isfinite(rooted), rooted, -np.inf)
            gaps = np.fmax(gaps, by_slopes)
        return Bounds(gaps, farthest[..., 0])

    def _extremes(self, least: NDArray[Any], most: NDArray[Any]) -> tuple[Any, Any]:
        """The distances, from the least and the most size of each coordinate."""
        d = self.geometry.d
        if d.p < math.inf or d.smoothing != "soft":
            return self._values(d, least), self._values(d, most)
        # The soft maximum alone may fall as an entry rises. It lies below the exact one.
        exact = d.with_params(smoothing="exact")
        error = d.error_bound(self.geometry.relevances * least, 0.0)
        return self._values(exact, least) - error, self._values(exact, most)

    def _steepest_falls(self, reach: NDArray[Any], own: NDArray[Any]) -> NDArray[Any]:
        """For each pair and column, a bound on the mean slope of d − d_own along any way."""
        geometry = self.geometry
        d = self.geometry.d
        high = _top_slope(d, self.Y, reach)
        low = -_top_slope(d, -self.Y, reach)
        middle, spread = (geometry.relevances * (high + sign * low) / 2 for sign in (1, -1))
        if geometry.omegas is not None:
            middle = self._unprojected(middle, geometry.omegas)
        falls = np.abs(middle[:, None] - middle[:, own, None])
        if d.p == 2 and geometry.omegas is None:  # only a rival that is less curved gains more
            excess = np.maximum(geometry.relevances[own, None] - geometry.relevances, 0)
            return falls + excess * reach[:, None]
        if d.p == 2 and geometry.is_shared:
            return falls
        if geometry.omegas is not None:
            spread = self._unprojected(spread, map(np.abs, geometry.omegas))
        return falls + (spread[:, None] + spread[:, own, None]) / (2 if d.p == 2 else 1)

    def _unprojected(self, G: NDArray[Any], omegas: Any) -> NDArray[Any]:
        if self.geometry.is_shared:
            return G @ next(iter(omegas))
        return np.stack([G[:, k] @ omega for k, omega in enumerate(omegas)], axis=1)

    def _values(self, d: Lp, Y: NDArray[Any]) -> NDArray[Any]:
        return d.weighted(Y, 0.0, self.geometry.relevances)

    def _dual_norm(self, vectors: NDArray[Any]) -> NDArray[Any]:
        return np.linalg.norm(vectors, self.dual, axis=-1)


def bounds_around(
    space: FeatureSpace,
    W: NDArray[Any],
    rows: Moving,
    measured: NDArray[Any],
    distances: NDArray[Any],
    own: NDArray[Any],
) -> Callable[[NDArray[Any]], Bounds]:
    """From a radius for each row. `measured` are the rows as they gave those distances."""
    scaling = space.scaling
    X, factors, norm = rows
    unwarped = np.nan_to_num((X - scaling.mean.astype(float)) / scaling.scale)

    def stretches(reach: Any) -> NDArray[Any]:
        return factors * steepest_secants(scaling.warp, unwarped, reach)

    around = Surroundings(Geometry.of(space, W), measured, stretches(np.inf), norm)
    constants = distances - around.distances  # what a model adds for a gap
    rounding = rows.rounding * np.abs(distances)
    slack = (constants - rounding)[:, None, :] - (constants + rounding)[:, own, None]

    def bounds(radius: NDArray[Any]) -> Bounds:
        found = around.bounds(stretches(radius[:, None] * factors), radius, own)
        return found._replace(gaps=found.gaps + slack)

    return bounds


def steepest_secants(warp: Warp | None, Z: NDArray[Any], reach: Any) -> NDArray[Any]:
    """Of the warp, from each cell to any point within its reach."""
    if warp is None:
        return np.ones(Z.shape)
    knots = warp.knots.astype(float)[:, None]
    found = []
    slopes = np.diff(warp.values.astype(float), axis=0)[:, None]
    slopes = slopes / nonzero_or_one(np.diff(knots, axis=0))
    for offsets, own in (knots - Z, slopes), (Z - knots[::-1], slopes[::-1]):
        runs = np.clip(offsets, 0, reach)
        rises = np.cumsum(own * np.diff(runs, axis=0), axis=0)
        found.append(np.max(rises / nonzero_or_one(runs[1:]), axis=0))
    return np.maximum(*found)


def _top_slope(d: Lp, Y: NDArray[Any], reach: NDArray[Any]) -> NDArray[Any]:
    """The largest slope of one term, m(y)^p with the magnitude m, within that reach of Y."""
    magnitude = d.with_params(p=1, root=False)
    peak = _STEEPEST / d.alpha if d.smoothing == "soft" else math.inf

    def slope(y: NDArray[Any]) -> NDArray[Any]:
        return magnitude.gradient(y, 0.0)[0]

    low = Y - reach
    high = Y + reach
    # For y ≥ 0, m′ rises to its peak and falls after it.
    rising = slope(np.clip(peak, np.maximum(low, 0), np.abs(high)))
    inner = np.where(high > 0, rising, np.maximum(slope(low), slope(high)))
    return d.p * magnitude(high[..., None], 0.0) ** (d.p - 1) * inner
