"""Smooth l_1 and l_∞ in tiles, where every term takes an exponential of its own.

As the kernels of `tiles`. Four prototypes go through each step together, as one `joined` vector.
"""

import math

from lpq._arrays import Array
from lpq._kernels.compilation import inlined, kernel
from lpq._kernels.elementary import decay, exp, expm1, log1p, log1p_of_fraction
from lpq._kernels.lp_spec import QUASI, LpSpec
from lpq._kernels.pairs import SATURATED, magnitude
from lpq._kernels.simd import (
    Lanes,
    get,
    halves,
    joined,
    lane_count,
    maximum,
    minimum,
    multiply_add,
    put,
    splat,
)
from lpq._kernels.tiles import four_from, pack


@inlined
def _zeros(W: Array) -> Lanes:
    two = joined(splat(W, 0.0), splat(W, 0.0))
    return joined(two, two)


@inlined
def _sizes(tile: Array, i: int, W: Array, four: tuple[int, int, int, int]) -> Lanes:
    x = get(tile, i, 0)
    j, k, m, n = four
    return abs(joined(joined(x - W[j, i], x - W[k, i]), joined(x - W[m, i], x - W[n, i])))


@inlined
def _put_all(results: Array, four: tuple[int, int, int, int], first: int, found: Lanes) -> None:
    parts = halves(halves(found)[0]) + halves(halves(found)[1])
    for place in range(4):
        put(results, four[place], first, parts[place])


@kernel
def quasi_l1(alpha: float, X: Array, W: Array, weights: Array, tile: Array, results: Array) -> None:
    """The centred form: Σ λ (|z| + (2/α) log((1 + e^{−α|z|})/2)). Near 0 its parts cancel."""
    zero = _zeros(W)
    mass = 0.0
    for i in range(W.shape[1]):
        mass += weights[0, i]
    for first in range(0, len(X), lane_count(X)):
        pack(X, first, tile)
        for start in range(0, len(W), 4):
            four = four_from(start, W)
            sizes = zero
            logs = zero
            for i in range(W.shape[1]):
                weight = weights[0, i]
                if weight > 0:
                    size = _sizes(tile, i, W, four)
                    sizes = multiply_add(size, weight, sizes)
                    logs = multiply_add(log1p_of_fraction(decay(size, alpha)), weight, logs)
            _put_all(results, four, first, sizes + (logs - mass * math.log(2)) * (2 / alpha))


@kernel
def smooth_maximum(
    form: LpSpec, X: Array, W: Array, weights: Array, tile: Array, results: Array
) -> None:
    """Smooth l_∞. As in `pairs`, it is taken about top − near, which is 0 for small sizes."""
    zero = _zeros(W)
    n = W.shape[1]
    alpha = form.alpha
    offset = 0.0 if form.centered else math.log(4 * n) / alpha
    for first in range(0, len(X), lane_count(X)):
        pack(X, first, tile)
        for start in range(0, len(W), 4):
            four = four_from(start, W)
            top = zero
            parts = zero
            shares = zero
            for i in range(n):
                top = maximum(_sizes(tile, i, W, four) * weights[0, i], top)
            top = top if form.smoothing == QUASI else magnitude(form, top)
            near = minimum(top, SATURATED / alpha)
            for i in range(n):
                size = maximum(_sizes(tile, i, W, four) * weights[0, i], 0.0)  # 0·∞ counts as 0
                if form.smoothing == QUASI:  # e^{α·quasi_abs(z)} − 1 = sinh²(αz/2)
                    g = expm1(maximum(size - top + near, 0.0) * alpha)
                    parts = multiply_add(g, g / (g + 1.0), parts)
                else:
                    gap = maximum(magnitude(form, size) - top, -2 * SATURATED / alpha)
                    share = exp(gap * alpha)
                    parts = multiply_add(share, gap + near, parts)
                    shares = shares + share
            if form.smoothing == QUASI:
                above = multiply_add(log1p(parts * (0.25 / n)), 1 / alpha, offset)
            else:
                above = parts / shares
            _put_all(results, four, first, top - near + above)
