"""Smooth stand-ins for |x|, max, min and max(x, 0), with derivatives and error bounds.

Each function ``f`` comes with ``f_derivative`` and ``f_bound``, the most that it differs from the
function it stands in for. A larger steepness `alpha` gives a closer fit. Equation numbers are those
of Lange, Zühlke, Holz and Villmann, *Applications of l_p-Norms and their Smooth Approximations for
Gradient Based Learning Vector Quantization* (ESANN 2014).

Results keep the namespace, device and float dtype of `x`. They are finite for all finite `x`, and
keep their relative accuracy near zero.

>>> from lpq import smooth
>>> smooth.soft_abs([-1.0, 0.0, 0.05], 20).round(4)
array([1.    , 0.    , 0.0231])
>>> round(smooth.soft_abs_bound(20), 4)
0.0278
"""

import math
from typing import TypeAlias

from scipy.special import lambertw

from lpq._arguments import check_count, check_positive
from lpq._arrays import Array, array_namespace, as_float

__all__ = [
    "plus",
    "plus_bound",
    "plus_derivative",
    "quasi_abs",
    "quasi_abs_bound",
    "quasi_abs_derivative",
    "quasi_max",
    "quasi_max_bound",
    "quasi_max_derivative",
    "quasi_min",
    "quasi_min_bound",
    "quasi_min_derivative",
    "soft_abs",
    "soft_abs_bound",
    "soft_abs_derivative",
    "soft_max",
    "soft_max_bound",
    "soft_max_derivative",
    "soft_min",
    "soft_min_bound",
    "soft_min_derivative",
]

_Axis: TypeAlias = int | tuple[int, ...] | None

# Arguments are clipped before they meet α, so that no product overflows.
_SATURATED = 40.0  # from αx = 40 on, e^{−αx} vanishes beside 1; e^{αx} still fits float32
_UNDERFLOWN = 800.0  # from αx = 800 on, e^{−αx} is 0


def quasi_abs(x: Array, alpha: float, *, centered: bool = False) -> Array:
    """Smooth |x| from above: log(2 + e^{−αx} + e^{αx})/α (eq. 11).

    With `centered`, its value at zero is subtracted. That leaves (2/α) log cosh(αx/2), which
    approaches |x| from below.
    """
    x = as_float(x)
    alpha = check_positive("alpha", alpha)
    xp = array_namespace(x)
    size = xp.abs(x)
    curved = xp.minimum(size, _SATURATED / alpha)
    # cosh(u) − 1 = g²/(2 + 2g) with g = e^u − 1, and nothing in that cancels.
    g = xp.expm1(alpha / 2 * curved)
    value = 2 / alpha * xp.log1p(g * g / (2 + 2 * g)) + (size - curved)
    return value if centered else value + quasi_abs_bound(alpha)


def quasi_abs_derivative(x: Array, alpha: float) -> Array:
    """Derivative of `quasi_abs`, centred or not: tanh(αx/2)."""
    half = _half_steep(x, alpha)
    return array_namespace(half).tanh(half)


def quasi_abs_bound(alpha: float) -> float:
    """Largest error of `quasi_abs`, centred or not: 2 log(2)/α."""
    return 2 * plus_bound(alpha)


def soft_abs(x: Array, alpha: float) -> Array:
    """Smooth |x| from below: x tanh(αx/2) (eq. 12). It is not convex."""
    x = as_float(x)
    return x * quasi_abs_derivative(x, alpha)


def soft_abs_derivative(x: Array, alpha: float) -> Array:
    """Derivative of `soft_abs`: tanh(αx/2) + αx/(2 cosh²(αx/2)) (eq. 13)."""
    half = _half_steep(x, alpha)
    xp = array_namespace(half)
    return xp.tanh(half) + half / xp.cosh(half) ** 2


def soft_abs_bound(alpha: float) -> float:
    """Largest error of `soft_abs`: 2 W(1/e)/α, with Lambert's W. It is reached."""
    return 2 * soft_max_bound(2, alpha)


def plus(x: Array, alpha: float) -> Array:
    """Smooth max(x, 0) from above: log(1 + e^{αx})/α, the quasi-max of x and 0 (eq. 9, 10)."""
    x = as_float(x)
    alpha = check_positive("alpha", alpha)
    xp = array_namespace(x)
    return xp.maximum(x, 0.0) + xp.log1p(_decay(x, alpha)) / alpha


def plus_derivative(x: Array, alpha: float) -> Array:
    """Derivative of `plus`: the logistic function 1/(1 + e^{−αx})."""
    x = as_float(x)
    alpha = check_positive("alpha", alpha)
    decay = _decay(x, alpha)
    return array_namespace(x).where(x >= 0, 1.0, decay) / (1 + decay)


def plus_bound(alpha: float) -> float:
    """Largest error of `plus`: log(2)/α, reached at zero."""
    return quasi_max_bound(2, alpha)


def quasi_max(x: Array, alpha: float, *, axis: _Axis = None, centered: bool = False) -> Array:
    """Smooth maximum from above: log(Σ e^{αx_i})/α (eq. 8).

    It reduces over `axis`, by default over all entries. With `centered`, log(n)/α is subtracted,
    so that n equal values give that value. A negative `alpha` gives the smooth minimum.
    """
    if alpha < 0:
        return quasi_min(x, -alpha, axis=axis, centered=centered)
    top, gaps, alpha = _below_top(x, alpha, axis)
    xp = array_namespace(top)
    if centered:
        base, rest = _about_zero(top, gaps, alpha)
        # A mean would go through float64 in an ONNX graph, and WebGPU lacks that.
        excess = xp.sum(xp.expm1(alpha * rest), axis=axis) / xp.sum(xp.ones_like(rest), axis=axis)
    else:
        # The top's own term, 1, stays out of the sum, where it would swallow the small ones.
        base = top
        is_top = gaps == 0
        excess = xp.sum(xp.where(is_top, 0.0, xp.exp(alpha * gaps)), axis=axis)
        excess = excess + (xp.sum(xp.astype(is_top, top.dtype), axis=axis) - 1)
    return _squeezed(base, axis) + xp.log1p(excess) / alpha


def quasi_max_derivative(x: Array, alpha: float, *, axis: _Axis = None) -> Array:
    """Derivative of `quasi_max` by each entry: σ_k = e^{αx_k} / Σ e^{αx_i} (eq. 15)."""
    if alpha < 0:
        return quasi_min_derivative(x, -alpha, axis=axis)
    _, gaps, alpha = _below_top(x, alpha, axis)
    return _shares(gaps, alpha, axis)


def quasi_max_bound(n: int, alpha: float) -> float:
    """Largest error of `quasi_max` over `n` values, centred or not: log(n)/α."""
    return math.log(check_count("n", n)) / check_positive("alpha", alpha)


def soft_max(x: Array, alpha: float, *, axis: _Axis = None) -> Array:
    """Smooth maximum from below: S = Σ x_i e^{αx_i} / Σ e^{αx_i} (eq. 7).

    It reduces over `axis`, by default over all entries. It tends to the mean as `alpha` nears 0,
    and a negative `alpha` gives the smooth minimum.
    """
    if alpha < 0:
        return soft_min(x, -alpha, axis=axis)
    top, gaps, alpha = _below_top(x, alpha, axis)
    xp = array_namespace(top)
    base, rest = _about_zero(top, gaps, alpha)
    mean = xp.sum(_shares(gaps, alpha, axis) * rest, axis=axis)
    return _squeezed(base, axis) + mean


def soft_max_derivative(x: Array, alpha: float, *, axis: _Axis = None) -> Array:
    """Derivative of `soft_max` by each entry: σ_k (1 + α(x_k − S)) (eq. 14)."""
    if alpha < 0:
        return soft_min_derivative(x, -alpha, axis=axis)
    _, gaps, alpha = _below_top(x, alpha, axis)
    shares = _shares(gaps, alpha, axis)
    mean = array_namespace(gaps).sum(shares * gaps, axis=axis, keepdims=True)
    return shares * (1 + alpha * (gaps - mean))


def soft_max_bound(n: int, alpha: float) -> float:
    """Largest error of `soft_max` over `n` values: W((n − 1)/e)/α, with Lambert's W."""
    return float(lambertw((check_count("n", n) - 1) / math.e).real) / check_positive("alpha", alpha)


def quasi_min(x: Array, alpha: float, *, axis: _Axis = None, centered: bool = False) -> Array:
    """Smooth minimum from below: −quasi_max(−x). With `centered`, from above."""
    return -quasi_max(-as_float(x), alpha, axis=axis, centered=centered)


def quasi_min_derivative(x: Array, alpha: float, *, axis: _Axis = None) -> Array:
    """Derivative of `quasi_min` by each entry."""
    return quasi_max_derivative(-as_float(x), alpha, axis=axis)


def quasi_min_bound(n: int, alpha: float) -> float:
    """Largest error of `quasi_min` over `n` values, the same as that of `quasi_max`."""
    return quasi_max_bound(n, alpha)


def soft_min(x: Array, alpha: float, *, axis: _Axis = None) -> Array:
    """Smooth minimum from above: −soft_max(−x)."""
    return -soft_max(-as_float(x), alpha, axis=axis)


def soft_min_derivative(x: Array, alpha: float, *, axis: _Axis = None) -> Array:
    """Derivative of `soft_min` by each entry."""
    return soft_max_derivative(-as_float(x), alpha, axis=axis)


def soft_min_bound(n: int, alpha: float) -> float:
    """Largest error of `soft_min` over `n` values, the same as that of `soft_max`."""
    return soft_max_bound(n, alpha)


def _clipped(x: Array, limit: float) -> Array:
    xp = array_namespace(x)
    return xp.minimum(xp.maximum(x, -limit), limit)


def _half_steep(x: Array, alpha: float) -> Array:
    """αx/2, held where its tanh has reached ±1."""
    alpha = check_positive("alpha", alpha)
    return alpha / 2 * _clipped(as_float(x), _SATURATED / alpha)


def _decay(x: Array, alpha: float) -> Array:
    """e^{−α|x|}."""
    xp = array_namespace(x)
    return xp.exp(-alpha * xp.minimum(xp.abs(x), _UNDERFLOWN / alpha))


def _below_top(x: Array, alpha: float, axis: _Axis) -> tuple[Array, Array, float]:
    """The maximum, x minus it (held where an entry stops counting), and the checked α."""
    x = as_float(x)
    alpha = check_positive("alpha", alpha)
    xp = array_namespace(x)
    top = xp.max(x, axis=axis, keepdims=True)
    # The difference of two halves cannot overflow.
    return top, 2 * xp.maximum(x / 2 - top / 2, -_UNDERFLOWN / 2 / alpha), alpha


def _about_zero(top: Array, gaps: Array, alpha: float) -> tuple[Array, Array]:
    """Split x into base + rest with α·rest ≤ 40. For small x the base is 0, so nothing cancels."""
    lift = array_namespace(top).maximum(_clipped(top, _SATURATED / alpha), 0.0)
    return top - lift, gaps + lift


def _squeezed(reduced: Array, axis: _Axis) -> Array:
    xp = array_namespace(reduced)
    return xp.reshape(reduced, ()) if axis is None else xp.squeeze(reduced, axis=axis)


def _shares(gaps: Array, alpha: float, axis: _Axis) -> Array:
    xp = array_namespace(gaps)
    weights = xp.exp(alpha * gaps)
    return weights / xp.sum(weights, axis=axis, keepdims=True)
