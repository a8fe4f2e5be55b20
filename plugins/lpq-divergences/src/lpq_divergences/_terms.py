"""One feature's term of the alpha divergence, from which all the others are built.

With L = log(x/w) and E(t) = (e^{tL} − 1)/t, which is L at t = 0, the term is

    A = (x^α w^{1−α} − αx + (α − 1)w) / (α(α − 1)) = (x E(α − 1) − (x − w)) / α,

with ∂A/∂x = E(α − 1) and ∂A/∂w = −E(α). This form has no pole at α = 1, and loses fewer digits
near x = w. Swapping x and w turns α into 1 − α, which serves α < 1/2.
"""

import math
from numbers import Real
from typing import Any

from array_api_compat import array_namespace

Array = Any

_FAR = 2.0**-20
_HUGE = 40.0  # an exponent from which on 1 vanishes beside the exponential


def checked_order(name: str, value: Any, *, positive: bool = False) -> float:
    """The parameter of a family, as a Python float, which promotes no float32."""
    if not isinstance(value, Real) or not (0 if positive else -math.inf) < float(value) < math.inf:
        raise ValueError(f"{name} must be a {'positive ' * positive}number, got {value!r}.")
    return float(value)


def nonzero(x: Array) -> Array:
    """x with ones for zeros, where the result is then set by other means."""
    return array_namespace(x).where(x == 0, 1.0, x)


def alpha_terms(x: Array, w: Array, alpha: float) -> Array:
    """A, with its limits at x = 0 and w = 0, which may be infinite."""
    if alpha < 0.5:
        return alpha_terms(w, x, 1 - alpha)
    xp = array_namespace(x, w)
    gap = x - w
    log_ratio = _log_ratio(nonzero(x), nonzero(w))
    t = alpha - 1
    # Where e^{tL} is huge, it could overflow before a tiny x brings it back.
    is_huge = (t * log_ratio > _HUGE) & (x > 0)
    bent = x * _bent(xp.where(is_huge | (x == 0), 0.0, log_ratio), t)
    if t:
        exponent = xp.where(is_huge, xp.log(nonzero(x)) + t * log_ratio, 0.0)
        bent = xp.where(is_huge, xp.exp(exponent) / t, bent)
    terms = xp.maximum(bent - gap, 0.0) / alpha
    at_no_w = x / (1 - alpha) if alpha < 1 else xp.where(x > 0, math.inf, x)
    return xp.where(w == 0, at_no_w, terms)


def alpha_slope(x: Array, w: Array, t: float) -> Array:
    """E(t). At x = 0 that is −1/t for t > 0. Where it is infinite or undefined, 0 stands in."""
    xp = array_namespace(x, w)
    slope = xp.where(x > 0, _bent(_log_ratio(nonzero(x), nonzero(w)), t), -1 / t if t > 0 else 0.0)
    return xp.where(w > 0, slope, 0.0)


def far_apart(x: Array, w: Array) -> Array:
    """Where one is so much the larger that nothing cancels, and their quotient may overflow."""
    xp = array_namespace(x, w)
    return xp.minimum(x, w) < _FAR * xp.maximum(x, w)


def _log_ratio(x: Array, w: Array) -> Array:
    """log(x/w), with its relative accuracy both near x = w and far from it."""
    xp = array_namespace(x, w)
    gap = x - w
    is_far = far_apart(x, w)
    sign = xp.where(gap < 0, -1.0, xp.ones_like(gap))  # abs would give autodiff no slope at x = w
    near = sign * xp.log1p(sign * gap / xp.where(is_far, math.inf, xp.minimum(x, w)))
    return xp.where(is_far, xp.log(x) - xp.log(w), near)


def _bent(log_ratio: Array, t: float) -> Array:
    return array_namespace(log_ratio).expm1(t * log_ratio) / t if t else log_ratio
