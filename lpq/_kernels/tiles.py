"""Sums over the features, and exact l_∞, at full speed.

A tile holds as many rows of X as a vector has lanes, transposed, so that each lane is a row. No sum
crosses lanes, so narrow tables are as fast as wide ones. Each kernel fills `results` with the
transpose of the distances, whose rows are whole vectors long. `selection` takes it from there.
"""

import math
from typing import Any

import numpy as np

from lpq._arrays import Array
from lpq._kernels.compilation import inlined, kernel
from lpq._kernels.elementary import power
from lpq._kernels.lp_spec import LpSpec
from lpq._kernels.pairs import magnitude
from lpq._kernels.simd import (
    BYTES,
    Lanes,
    get,
    lane_count,
    load,
    maximum,
    multiply_add,
    put,
    splat,
    total,
    transpose,
)


def empty(rows: int, columns: int, like: Array) -> Array:
    """A matrix for the kernels, with room for that many columns.

    It is aligned to cache lines, and an odd number of vectors wide so that a column is spread over
    the cache.
    """
    lanes = BYTES // like.itemsize
    return aligned(rows, (-(-columns // lanes) | 1) * lanes, like.dtype)


def aligned(rows: int, width: int, dtype: Any) -> Array:
    """An empty matrix that begins where a vector does."""
    scratch = np.empty(rows * width + BYTES // np.dtype(dtype).itemsize, dtype)
    start = -scratch.ctypes.data % BYTES // scratch.itemsize
    return scratch[start : start + rows * width].reshape(rows, width)


@inlined
def pack(X: Array, first: int, tile: Array) -> None:
    """Transpose the rows from `first` on into the tile. The last row fills any spare lanes."""
    for i in range(0, X.shape[1], lane_count(X)):
        for lane in range(lane_count(X)):
            put(tile, i + lane, 0, load(X, min(first + lane, len(X) - 1), i))
        transpose(tile, i)


@inlined
def four_from(j: int, W: Array) -> tuple[int, int, int, int]:
    """The prototypes that a tile meets at once. The last of all fills any spare places."""
    last = len(W) - 1
    return j, min(j + 1, last), min(j + 2, last), min(j + 3, last)


@inlined
def _add_exact(p: float, is_weighted: bool, so_far: Lanes, z: Lanes, weight: float) -> Lanes:
    if p == 1:
        return multiply_add(abs(z), weight, so_far)
    if p == 2:
        return multiply_add(z * weight if is_weighted else z, z, so_far)
    return maximum(abs(z) * weight, so_far)


@inlined
def _sweep_exact(
    p: float, is_weighted: bool, tile: Array, W: Array, weights: Array, results: Array, first: int
) -> None:
    for start in range(0, len(W), 4):
        j, k, m, n = four_from(start, W)
        a = b = c = d = splat(W, 0.0)
        for i in range(W.shape[1]):
            x = get(tile, i, 0)
            weight = weights[0, i]
            a = _add_exact(p, is_weighted, a, x - W[j, i], weight)
            b = _add_exact(p, is_weighted, b, x - W[k, i], weight)
            c = _add_exact(p, is_weighted, c, x - W[m, i], weight)
            d = _add_exact(p, is_weighted, d, x - W[n, i], weight)
        put(results, j, first, a)
        put(results, k, first, b)
        put(results, m, first, c)
        put(results, n, first, d)


@kernel
def exact(
    p: float, X: Array, W: Array, weights: Array, is_weighted: bool, tile: Array, results: Array
) -> None:
    """The unrooted exact l_p, for p = 1, 2 or ∞."""
    for first in range(0, len(X), lane_count(X)):
        pack(X, first, tile)
        # Constants in each call give inner loops without a branch.
        if p == 1:
            _sweep_exact(1.0, True, tile, W, weights, results, first)
        elif p != 2:
            _sweep_exact(math.inf, True, tile, W, weights, results, first)
        elif is_weighted:
            _sweep_exact(2.0, True, tile, W, weights, results, first)
        else:
            _sweep_exact(2.0, False, tile, W, weights, results, first)


@kernel
def exact_for_few(p: float, X: Array, W: Array, weights: Array, D: Array) -> None:
    """D, unrooted, for p = 1 or 2 and too few rows to fill a tile. The lanes are features here."""
    lanes = lane_count(W)
    whole = W.shape[1] // (2 * lanes) * (2 * lanes)
    for j in range(len(W)):  # W is read in order and without masks, as the prefetcher likes it
        for row in range(len(X)):
            a = b = splat(W, 0.0)
            for i in range(0, whole, 2 * lanes):
                k = i + lanes
                a = _add_exact(p, True, a, get(X, row, i) - get(W, j, i), get(weights, 0, i))
                b = _add_exact(p, True, b, get(X, row, k) - get(W, j, k), get(weights, 0, k))
            for i in range(whole, W.shape[1], lanes):
                a = _add_exact(p, True, a, load(X, row, i) - load(W, j, i), load(weights, 0, i))
            D[row, j] = total(a + b)


@kernel
def any_sum(form: LpSpec, X: Array, W: Array, weights: Array, tile: Array, results: Array) -> None:
    """Any form of finite p, without its root."""
    for first in range(0, len(X), lane_count(X)):
        pack(X, first, tile)
        for j in range(len(W)):
            so_far = splat(W, 0.0)
            for i in range(W.shape[1]):
                if weights[0, i] > 0:
                    term = power(magnitude(form, get(tile, i, 0) - W[j, i]), form.p)
                    so_far = multiply_add(term, weights[0, i], so_far)
            put(results, j, first, so_far)
