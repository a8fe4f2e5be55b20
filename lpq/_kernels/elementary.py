"""exp, log and their relatives on SIMD vectors, to a few units in the last place."""

import math
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from lpq._kernels.compilation import inlined
from lpq._kernels.simd import (
    Lanes,
    exponent,
    is_single,
    maximum,
    minimum,
    multiply_add,
    rint,
    sqrt,
    times_two_to,
    two_to,
    where,
)

# Taylor coefficients, highest first. float32 needs only the last few.
_EXPM1 = tuple(1 / math.factorial(n) for n in range(13, 0, -1))
_ATANH = tuple(2 / n for n in range(21, 0, -2))  # of 2 atanh(s)/s
_EXPM1_SINGLE = _EXPM1[-7:]

_LOG2 = math.log(2)
_LOG2_HEAD = 355 / 512  # so short that its whole multiples are exact
_LOG2_TAIL = -2.1219444005469058e-4
_ROOT2 = math.sqrt(2)


def _fitted(function: Any, degree: int, low: float, high: float) -> tuple[float, ...]:
    """The coefficients, highest first, of a polynomial that is about the best in that range."""
    series = Chebyshev.interpolate(function, degree, (low, high))
    return tuple(series.convert(kind=Polynomial).coef[::-1].tolist())


# For float32 alone. Their errors are below 2·10⁻⁹, 2·10⁻⁷ and 2·10⁻⁶.
_ATANH_SINGLE = _fitted(lambda square: np.polyval(_ATANH, square), 3, 0, 0.03)
_EXP2_SINGLE = _fitted(np.exp2, 5, -0.5, 0.5)
_LOG1P_SINGLE = _fitted(lambda x: np.log1p(x) / x, 6, 0, 1)


@inlined
def _polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    value = multiply_add(x, coefficients[0], coefficients[1])
    for i in range(2, len(coefficients)):
        value = multiply_add(value, x, coefficients[i])
    return value


@inlined
def scaled(x: Lanes, k: Lanes) -> Lanes:
    """x·2^k in two steps, which overflow and underflow as the product would."""
    half = rint(k * 0.5)
    return x * two_to(half) * two_to(k - half)


@inlined
def exp_limit(x: Lanes) -> float:
    """An exponent beyond all floats, and within the two steps of `scaled`."""
    return 170.0 if is_single(x) else 1400.0


@inlined
def exp_parts(x: Lanes) -> tuple[Lanes, Lanes]:
    """k and q with e^x = 2^k (1 + q)."""
    k = rint(x * (1 / _LOG2))
    r = multiply_add(k, -_LOG2_TAIL, multiply_add(k, -_LOG2_HEAD, x))
    return k, r * (_polynomial(r, _EXPM1_SINGLE) if is_single(x) else _polynomial(r, _EXPM1))


@inlined
def exp(x: Lanes) -> Lanes:
    """e^x, for x whose result is a normal float."""
    k, q = exp_parts(x)
    scale = two_to(k)
    return multiply_add(scale, q, scale)


@inlined
def expm1(x: Lanes) -> Lanes:
    """e^x − 1, over the range of `exp`."""
    k, q = exp_parts(x)
    scale = two_to(k)
    return multiply_add(scale, q, scale - 1.0)


@inlined
def tanh(x: Lanes) -> Lanes:
    """tanh x, for |x| ≤ 40."""
    g = expm1(x + x)
    return g / (g + 2.0)


@inlined
def log_from_parts(k: Lanes, f: Lanes) -> Lanes:
    """log(2^k (1 + f)), for 1 + f between 1/√2 and √2."""
    s = f / (f + 2.0)
    series = _polynomial(s * s, _ATANH_SINGLE) if is_single(s) else _polynomial(s * s, _ATANH)
    return multiply_add(k, _LOG2, s * series)


@inlined
def log1p(x: Lanes) -> Lanes:
    """log(1 + x), for 1 + x between 2^−120 and 2^120."""
    k = exponent((x + 1.0) * _ROOT2)
    return log_from_parts(k, where(k == 0.0, x, multiply_add(x + 1.0, two_to(-k), -1.0)))


@inlined
def decay(size: Lanes, rate: float) -> Lanes:
    """e^{−rate·size} for size ≥ 0, as a part of a sum with 1."""
    if not is_single(size):
        return exp(maximum(size * -rate, -40.0))
    power = maximum(size * (-rate / _LOG2), -40.0)
    whole = rint(power)
    return times_two_to(_polynomial(power - whole, _EXP2_SINGLE), whole)


@inlined
def log1p_of_fraction(x: Lanes) -> Lanes:
    """log(1 + x) for 0 ≤ x ≤ 1, with a small absolute error, and in float32 without a division."""
    return x * _polynomial(x, _LOG1P_SINGLE) if is_single(x) else log1p(x)


@inlined
def log(x: Lanes) -> Lanes:
    """log x, for any positive x."""
    subnormal = x < 2.0**-126
    k = exponent(where(subnormal, x * 2.0**64, x) * _ROOT2)
    k = where(subnormal, k - 64.0, k)
    return log_from_parts(k, scaled(x, -k) - 1.0)


@inlined
def power(x: Lanes, p: float) -> Lanes:
    """x^p for x ≥ 0, and 0 where x is 0."""
    if p == 1:
        return x
    if p == 2:
        return x * x
    if p == 1.5:
        return x * sqrt(x)
    if p == 0.5:
        return sqrt(x)
    if p == 0:
        return where(x > 0.0, 1.0, x)
    limit = exp_limit(x)
    k, q = exp_parts(minimum(maximum(log(x) * p, -limit), limit))
    return where(x > 0.0, scaled(q + 1.0, k), 0.0)
