"""The functions that a traced term may call, on SIMD vectors, as NumPy defines them.

A term may pass anything, so unlike those of `elementary` they take zeros, infinities and NaN.
"""

import math

from lpq._kernels import elementary, simd
from lpq._kernels.compilation import inlined
from lpq._kernels.elementary import exp_limit, exp_parts, log_from_parts, scaled
from lpq._kernels.simd import (
    Lanes,
    all_normal,
    any_lane,
    multiply_add,
    reduced,
    rint,
    two_to,
    where,
)

_VANISHED = 60.0  # from this power of 2 on, 1 vanishes beside it


@inlined
def minimum(a: Lanes, b: Lanes) -> Lanes:
    return where(b == b, simd.minimum(b, a), b)  # that one passes on a NaN in its second


@inlined
def maximum(a: Lanes, b: Lanes) -> Lanes:
    return where(b == b, simd.maximum(b, a), b)


@inlined
def _within(x: Lanes, limit: float) -> Lanes:
    return where(x > limit, limit, where(x < -limit, -limit, x))


@inlined
def exp(x: Lanes) -> Lanes:
    k, q = exp_parts(_within(x, exp_limit(x)))
    return scaled(q + 1.0, where(k == k, k, 0.0))


@inlined
def expm1(x: Lanes) -> Lanes:
    k, q = exp_parts(_within(x, exp_limit(x)))
    k = where(k == k, k, 0.0)
    scale = two_to(_within(k, _VANISHED))
    found = multiply_add(scale, q, scale - 1.0)
    return where(k > _VANISHED, scaled(q + 1.0, k), found) if any_lane(k > _VANISHED) else found


@inlined
def tanh(x: Lanes) -> Lanes:
    return where(x == x, elementary.tanh(where(x == x, _within(x, 40.0), 0.0)), x)


@inlined
def _with_limits(logarithm: Lanes, x: Lanes) -> Lanes:
    """Mend it where x is not positive and finite."""
    limit = where(x == 0.0, -math.inf, where(x > 0.0, x, math.nan))
    return where((x > 0.0) & (x < math.inf), logarithm, limit)


@inlined
def log(x: Lanes) -> Lanes:
    if all_normal(x):
        k, m = reduced(x)
        return log_from_parts(k, m - 1.0)
    is_small = x < 1.0  # and perhaps subnormal
    k, m = reduced(where(is_small, x * 2.0**64, x))
    return _with_limits(log_from_parts(where(is_small, k - 64.0, k), m - 1.0), x)


@inlined
def log1p(x: Lanes) -> Lanes:
    k, m = reduced(x + 1.0)
    found = log_from_parts(k, where(k == 0.0, x, m - 1.0))
    return found if all_normal(x + 1.0) else _with_limits(found, x + 1.0)


@inlined
def pow(base: Lanes, power: Lanes) -> Lanes:
    size = exp(where((power == 0.0) | (abs(base) == 1.0), 0.0, power * log(abs(base))))
    size = where(power == 1.0, abs(base), size)  # rounding could take the largest float to ∞
    is_even = rint(power * 0.5) * 2.0 == power
    is_whole = rint(power) == power
    return where((base < 0.0) & ~is_even, where(is_whole, -size, math.nan), size)
