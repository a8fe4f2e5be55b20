"""l_p on a curve's values and on its derivatives."""

import math
from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from typing import Self

from array_api_compat import array_namespace

import lpq
from lpq_functional._neighbours import Array, zero_padded


class Sobolev(lpq.Dissimilarity):
    """Σ_k l_p(g_k Δ^k (x − w)) over k = 0 … order, with Δ the difference of neighbouring columns.

    The columns must be in order and evenly spaced. Under relevances, a difference counts with the
    mean relevance of its two columns.

    Parameters
    ----------
    order : int, default=1
        The highest derivative.
    gains : sequence of order + 1 floats, optional
        The factors g_k ≥ 0, from the values on. (0, 1) compares slopes alone. By default g_0 = 1,
        and each derivative is brought to the size of the values, times a factor from 1/4 if it is
        as rough as noise to 4 if it is smooth.
    p, smoothing, alpha
        As in `lpq.Lp`.
    """

    # A scale for each column would put its own bumps into every derivative.
    tolerates = frozenset({"shift", "scale", "relevances"})
    invariances = frozenset({"translation"})
    symmetric = True

    def __init__(
        self,
        order: int = 1,
        gains: Sequence[float] | None = None,
        p: float = 2,
        smoothing: str = "quasi",
        alpha: float = 20.0,
    ) -> None:
        if not isinstance(order, int | Integral) or order < 1:
            raise ValueError(f"order must be an integer of at least 1, got {order!r}.")
        if gains is not None and not _are_gains(gains, order + 1):
            raise ValueError(
                f"gains must be {order + 1} numbers, for the values and each derivative up to "
                f"order={order}, none negative and not all 0, got {gains!r}."
            )
        self.order = order
        self.gains = gains
        self.p = p
        self.smoothing = smoothing
        self.alpha = alpha
        self._lp = lpq.Lp(p, smoothing, alpha)
        self.growth = self._lp.growth

    def adapt(self, sample: Array) -> Self:
        if self.gains is not None:
            return self
        xp = array_namespace(sample)
        curves = list(_derivatives(sample - xp.mean(sample, axis=0), self.order + 1))
        sizes = [float(xp.mean(xp.abs(curve))) for curve in curves]
        rounding = 100 * float(xp.finfo(sample.dtype).eps) * float(xp.mean(xp.abs(sample)))
        gains = [1.0] * (self.order + 1)
        for k in range(1, len(sizes) - 1):
            if sizes[k] > rounding:
                # The derivative's correlation with its own neighbours: −1/2 or less for noise.
                smoothness = 1 - (sizes[k + 1] / sizes[k]) ** 2 / 2
                gains[k] = sizes[0] / sizes[k] * max(4 * smoothness, 0.25)
        return self.with_params(gains=gains)

    def __call__(self, x: Array, w: Array) -> Array:
        return sum(self._lp(curve, _zero(curve)) for _, curve in self._curves(x - w))

    def gradient(self, x: Array, w: Array) -> tuple[Array, Array]:
        parts = [g * self._lp.gradient(curve, _zero(curve))[0] for g, curve in self._curves(x - w)]
        by_x = _gathered(parts, -1.0, 1.0)
        return by_x, -by_x

    def weighted(self, x: Array, w: Array, relevances: Array) -> Array:
        curves = zip(self._curves(x - w), _midpoints(relevances), strict=False)
        return sum(self._lp.weighted(curve, _zero(curve), each) for (_, curve), each in curves)

    def weighted_gradient(self, x: Array, w: Array, relevances: Array) -> tuple[Array, ...]:
        by_curves = []
        by_weights = []
        for (gain, curve), each in zip(self._curves(x - w), _midpoints(relevances), strict=False):
            by_curve, _, by_each = self._lp.weighted_gradient(curve, _zero(curve), each)
            by_curves.append(gain * by_curve)
            by_weights.append(by_each)
        by_x = _gathered(by_curves, -1.0, 1.0)
        return by_x, -by_x, _gathered(by_weights, 0.5, 0.5)

    def exact(self) -> lpq.Dissimilarity | None:
        return None if self._lp.exact() is None else self.with_params(smoothing="exact")

    def error_bound(self, x: Array, w: Array) -> Array:
        return sum(self._lp.error_bound(curve, _zero(curve)) for _, curve in self._curves(x - w))

    def _curves(self, z: Array) -> list[tuple[float, Array]]:
        """Each g_k and g_k Δ^k z."""
        if self.gains is None:
            raise ValueError("gains is not set yet. Give it, or take it from data with .adapt(X).")
        pairs = zip(map(float, self.gains), _derivatives(z, self.order), strict=False)
        return [(gain, gain * curve) for gain, curve in pairs]


def _are_gains(gains: Sequence[float], count: int) -> bool:
    if not hasattr(gains, "__len__") or len(gains) != count:
        return False
    return all(isinstance(g, float | Real) and 0 <= g < math.inf for g in gains) and any(gains)


def _zero(z: Array) -> Array:
    return array_namespace(z).zeros_like(z[(0,) * z.ndim])


def _derivatives(z: Array, order: int) -> Iterator[Array]:
    """z, Δz, Δ²z and so on, as far as there are columns for them."""
    for _ in range(min(order + 1, z.shape[-1])):
        yield z
        z = z[..., 1:] - z[..., :-1]


def _midpoints(relevances: Array) -> Iterator[Array]:
    while True:
        yield relevances
        relevances = (relevances[..., 1:] + relevances[..., :-1]) / 2


def _gathered(parts: list[Array], left: float, right: float) -> Array:
    """The chain rule back through repeated steps left·z_i + right·z_{i+1}, with a part at each."""
    total = parts[-1]
    for part in reversed(parts[:-1]):
        padded = zero_padded(total)
        total = part + left * padded[..., 1:] + right * padded[..., :-1]
    return total
