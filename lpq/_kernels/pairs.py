"""Any l_p form, one pair of vectors at a time, with the features across the lanes.

These kernels follow `lpq.Lp` step by step, and are as accurate. The relevances, like the scratch
space `sizes`, are a matrix of one row.
"""

import math

import numpy as np

from lpq._arrays import Array
from lpq._kernels.compilation import inlined, kernel
from lpq._kernels.elementary import exp, expm1, log1p, power, tanh
from lpq._kernels.lp_spec import EXACT, QUASI, LpSpec
from lpq._kernels.simd import (
    Lanes,
    copysign,
    inside,
    lane_count,
    largest,
    load,
    maximum,
    minimum,
    multiply_add,
    splat,
    store,
    total,
    where,
)

SATURATED = 40.0  # from αx = 40 on, e^{−αx} vanishes beside 1


@inlined
def _difference(X: Array, row: int, W: Array, j: int, relevances: Array, i: int) -> Lanes:
    """X[row] − W[j] from feature i on, without the features of relevance 0, and the relevances."""
    weight = load(relevances, 0, i)
    return where(weight > 0.0, load(X, row, i) - load(W, j, i), 0.0), weight


@inlined
def magnitude(form: LpSpec, z: Lanes) -> Lanes:
    """|z|, or what stands in for it."""
    size = abs(z)
    if form.smoothing == EXACT:
        return size
    curved = minimum(size, SATURATED / form.alpha)
    half = curved * (form.alpha / 2)
    if form.smoothing != QUASI:
        return size * tanh(half)
    g = expm1(half)
    value = multiply_add(log1p(g * g / multiply_add(g, 2.0, 2.0)), 2 / form.alpha, size - curved)
    return value if form.centered else value + 2 * math.log(2) / form.alpha


@inlined
def magnitude_derivative(form: LpSpec, z: Lanes) -> Lanes:
    if form.smoothing == EXACT:
        return where(z == 0.0, 0.0, copysign(1.0, z))
    half = minimum(abs(z), SATURATED / form.alpha) * (form.alpha / 2)
    slope = tanh(half)
    if form.smoothing != QUASI:
        slope = multiply_add(half, 1.0 - slope * slope, slope)
    return copysign(slope, z)


@inlined
def _fill_sizes(
    form: LpSpec, X: Array, row: int, W: Array, j: int, relevances: Array, sizes: Array
) -> float:
    """Write the magnitudes of X[row] − W[j] to `sizes`, and return the largest."""
    top = splat(X, 0.0)
    for i in range(0, X.shape[1], lane_count(X)):
        z, weight = _difference(X, row, W, j, relevances, i)
        size = magnitude(form, weight * z if form.p == math.inf else z)
        store(sizes, 0, i, size)
        top = maximum(top, size)
    return largest(top)


@inlined
def _steep_gap(form: LpSpec, sizes: Array, i: int, top: float) -> Lanes:
    """α(size − top), held where an entry has stopped counting."""
    return maximum(load(sizes, 0, i) - top, -2 * SATURATED / form.alpha) * form.alpha


@inlined
def _share(form: LpSpec, sizes: Array, i: int, top: float) -> Lanes:
    """The weight of each entry in the maximum, before the weights are scaled to sum to 1."""
    if form.smoothing == EXACT:
        share = where(load(sizes, 0, i) == top, splat(sizes, 1.0), 0.0)
    else:
        share = exp(_steep_gap(form, sizes, i, top))
    return where(inside(sizes, 0, i), share, 0.0)


@inlined
def _weighted_gap(form: LpSpec, sizes: Array, top: float, lift: float) -> tuple[float, float]:
    """The sum of the shares, and the mean of α(size − top) + lift under them."""
    shares = gaps = splat(sizes, 0.0)
    for i in range(0, sizes.shape[1], lane_count(sizes)):
        share = _share(form, sizes, i, top)
        shares += share
        gaps = multiply_add(share, _steep_gap(form, sizes, i, top) + lift, gaps)
    return total(shares), total(gaps) / total(shares)


@inlined
def _maximum(form: LpSpec, sizes: Array, top: float) -> float:
    if form.smoothing == EXACT:
        return top
    n = sizes.shape[1]
    near = min(top, SATURATED / form.alpha)
    lift = largest(splat(sizes, near) * form.alpha)  # rounded as the gaps are, to cancel exactly
    if form.smoothing != QUASI:
        return top - near + _weighted_gap(form, sizes, top, lift)[1] / form.alpha
    excess = splat(sizes, 0.0)
    for i in range(0, n, lane_count(sizes)):
        excess += where(inside(sizes, 0, i), expm1(_steep_gap(form, sizes, i, top) + lift), 0.0)
    offset = 0.0 if form.centered else math.log(n)
    return top - near + (math.log1p(total(excess) / n) + offset) / form.alpha


@inlined
def _sum(form: LpSpec, sizes: Array, relevances: Array, top: float) -> float:
    if top == 0:
        return 0.0
    terms = splat(sizes, 0.0)
    for i in range(0, sizes.shape[1], lane_count(sizes)):
        size = load(sizes, 0, i) / top if form.root else load(sizes, 0, i)
        terms = multiply_add(load(relevances, 0, i), power(size, form.p), terms)
    return top * total(terms) ** (1 / form.p) if form.root else total(terms)


@inlined
def distance(
    form: LpSpec, X: Array, row: int, W: Array, j: int, relevances: Array, sizes: Array
) -> float:
    """d(X[row], W[j])."""
    top = _fill_sizes(form, X, row, W, j, relevances, sizes)
    return _maximum(form, sizes, top) if form.p == math.inf else _sum(form, sizes, relevances, top)


@inlined
def add_gradient(
    form: LpSpec,
    X: Array,
    row: int,
    W: Array,
    j: int,
    relevances: Array,
    sizes: Array,
    factor: float,
    by_X: Array,
    by_W: Array,
    by_relevances: Array,
) -> None:
    """Add the gradients of factor · d(X[row], W[j]) to the last three."""
    floor = np.finfo(X.dtype).tiny
    top = _fill_sizes(form, X, row, W, j, relevances, sizes)
    shares = 1.0
    mean_gap = 0.0
    unit = 1.0
    if form.p == math.inf:
        shares, mean_gap = _weighted_gap(form, sizes, top, 0.0)
    elif form.root and top > 0:
        unit = _sum(form, sizes, relevances, top)
    for i in range(0, X.shape[1], lane_count(X)):
        z, weight = _difference(X, row, W, j, relevances, i)
        if form.p == math.inf:
            outer = _share(form, sizes, i, top) * (1 / shares)
            if form.smoothing != EXACT and form.smoothing != QUASI:
                outer *= _steep_gap(form, sizes, i, top) + (1 - mean_gap)
            slope = outer * magnitude_derivative(form, weight * z)
            by_weight = z * slope
        else:
            size = load(sizes, 0, i) / unit if form.root else load(sizes, 0, i)
            outer = power(maximum(size, floor), form.p - 1)
            slope = outer * magnitude_derivative(form, z) * (1.0 if form.root else form.p)
            by_weight = outer * size * (unit / form.p if form.root else 1.0)
        by_z = weight * slope * factor
        store(by_X, row, i, load(by_X, row, i) + by_z)
        store(by_W, j, i, load(by_W, j, i) - by_z)
        store(by_relevances, 0, i, load(by_relevances, 0, i) + by_weight * factor)


@kernel
def fill_distances(
    form: LpSpec, X: Array, W: Array, relevances: Array, wanted: Array, sizes: Array, D: Array
) -> None:
    """Set D[row, j] to d(X[row], W[j]) wherever `wanted` is true."""
    for row in range(len(X)):
        for j in range(len(W)):
            if wanted[row, j]:
                D[row, j] = distance(form, X, row, W, j, relevances, sizes)


@kernel
def add_gradients(
    form: LpSpec,
    sizes: Array,
    X: Array,
    W: Array,
    relevances: Array,
    index: Array,
    coefficient: Array,
    by_X: Array,
    by_W: Array,
    by_relevances: Array,
) -> None:
    """Add the gradients of Σ coefficient[i, c] · d(X[i], W[index[i, c]]) to the last three."""
    for row in range(len(X)):
        for c in range(index.shape[1]):
            j = index[row, c]
            factor = coefficient[row, c]
            if factor != 0:
                add_gradient(
                    form, X, row, W, j, relevances, sizes, factor, by_X, by_W, by_relevances
                )


@kernel
def add_plain_gradients(
    form: LpSpec,
    is_weighted: bool,
    X: Array,
    W: Array,
    relevances: Array,
    index: Array,
    coefficient: Array,
    by_X: Array,
    by_W: Array,
    by_relevances: Array,
) -> None:
    """`add_gradients` in one pass, for p = 1 or 2 without a root. Only weights need the terms."""
    for row in range(len(X)):
        for c in range(index.shape[1]):
            j = index[row, c]
            factor = coefficient[row, c]
            for i in range(0, X.shape[1] if factor != 0 else 0, lane_count(X)):
                z, weight = _difference(X, row, W, j, relevances, i)
                by_z = weight * (z + z if form.p == 2 else magnitude_derivative(form, z)) * factor
                store(by_X, row, i, load(by_X, row, i) + by_z)
                store(by_W, j, i, load(by_W, j, i) - by_z)
                if is_weighted:
                    term = z * z if form.p == 2 else magnitude(form, z)
                    store(by_relevances, 0, i, load(by_relevances, 0, i) + term * factor)


@kernel
def fill_squares(X: Array, W: Array, index: Array, D: Array) -> None:
    """Set D[row, c] to ‖X[row] − W[index[row, c]]‖²."""
    for row in range(len(X)):
        for c in range(index.shape[1]):
            squares = splat(X, 0.0)
            for i in range(0, X.shape[1], lane_count(X)):
                z = load(X, row, i) - load(W, index[row, c], i)
                squares = multiply_add(z, z, squares)
            D[row, c] = total(squares)
