"""Centred quasi l_1 in tiles, with exponentials per row and per prototype, not per pair.

With E_x = e^{α(x − m)}, for any m, a term is (2/α) log cosh(α(x − w)/2), and that is
(1/α) log((E_x + E_w)²/(2E_x · 2E_w)). So a pair takes a sum and a product for each feature, and one
logarithm in all. Products stay in range as a mantissa and a tally of the exponent.

m is the middle of the prototypes' column. A row that lies too far from it is drawn in, and the way
is added to its distances. In a wide column the prototypes lie too far apart themselves, and each
pair gets its own exponential.
"""

import math
from typing import TypeAlias

import numpy as np

from lpq._arrays import Array
from lpq._kernels.compilation import inlined, kernel
from lpq._kernels.elementary import decay, exp, log1p
from lpq._kernels.simd import (
    Lanes,
    get,
    is_single,
    lane_count,
    load,
    mantissa,
    maximum,
    minimum,
    multiply_add,
    put,
    splat,
    store,
    tallied,
    tally,
    total,
    where,
)
from lpq._kernels.tiles import four_from, pack

MOST_FEATURES = 2**16
"""Up to here float32 holds the tally exactly."""


_SINGLE_STEPS = 1  # the factors of a product between two normalisations, in float32
_DOUBLE_STEPS = 4  # in float64


_Product: TypeAlias = tuple[Lanes, Lanes, Lanes]
"""A factor, a `tally` of the powers of 2 taken out of it, and a sum to go with them."""


@inlined
def _steps(x: Lanes) -> int:
    return _SINGLE_STEPS if is_single(x) else _DOUBLE_STEPS


@inlined
def _normalised(product: _Product) -> _Product:
    return mantissa(product[0]), tally(product[1], product[0]), product[2]


@inlined
def _times(product: _Product, factor: Lanes, step: int) -> _Product:
    product = product[0] * factor, product[1], product[2]
    return _normalised(product) if step % _steps(factor) == 0 else product


@inlined
def _fill_table(alpha: float, W: Array, reach: float, table: Array, columns: Array) -> int:
    """E_w, or w itself in a wide column. Note each column's middle, and count the wide ones."""
    count = 0.0
    for i in range(0, W.shape[1], lane_count(W)):
        low = high = load(W, 0, i)
        for j in range(len(W)):
            low = minimum(low, load(W, j, i))
            high = maximum(high, load(W, j, i))
        middle = low * 0.5 + high * 0.5
        wide = where(high - middle > reach, splat(W, 1.0), 0.0)
        count += total(wide)
        store(columns, 0, i, middle)
        store(columns, 1, i, wide)
        for j in range(len(W)):
            w = load(W, j, i)
            store(
                table, j, i, where(wide > 0.0, w, exp(where(wide > 0.0, 0.0, w - middle) * alpha))
            )
    return int(count)


@inlined
def _own_products(table: Array, columns: Array, own: Array) -> None:
    """For each prototype, Π E_w over the narrow columns, as a tally and a logarithm."""
    features = table.shape[1]
    for j in range(len(table)):
        product = (splat(table, 1.0), splat(table, 0.0), splat(table, 0.0))
        count = 0
        for i in range(0, features, lane_count(table)):
            E = where(load(columns, 1, i) > 0.0, 0.0, load(table, j, i))
            product = _times(product, where(E > 0.0, E, 1.0), 0)
            count = count + 1
        own[0, j] = total(tallied(product[1], count))
        own[1, j] = total(log1p(product[0] - 1.0))


@inlined
def _raise_tile(alpha: float, limit: float, tile: Array, columns: Array) -> _Product:
    """Put E_x in the narrow columns. Return Π E_x, and how far the rows were drawn in."""
    product = (splat(tile, 1.0), splat(tile, 0.0), splat(tile, 0.0))
    drawn = splat(tile, 0.0)
    for i in range(columns.shape[1]):
        E = splat(tile, 1.0)
        if columns[1, i] == 0:
            offset = get(tile, i, 0) - columns[0, i]
            near = minimum(maximum(offset, -limit / alpha), limit / alpha)
            E = exp(near * alpha)
            drawn = drawn + abs(offset - near)
            put(tile, i, 0, E)
        product = _times(product, E, 0)
    return log1p(product[0] - 1.0), tallied(product[1], columns.shape[1]), drawn


@inlined
def _add(alpha: float, so_far: _Product, x: Lanes, w: float, i: int, is_wide: bool) -> _Product:
    if not is_wide:
        return _times(so_far, x + w, i)
    size = abs(x - w)
    so_far = so_far[0], so_far[1], so_far[2] + size
    return _times(so_far, decay(size, alpha) + 1.0, i)


@inlined
def _distance(alpha: float, n: int, pair: _Product, x: _Product, own: Array, j: int) -> Lanes:
    pair = _normalised(pair)
    powers = tallied(pair[1], (n - 1) // _steps(x[0]) + 2) - n
    logs = multiply_add(log1p(pair[0] - 1.0), 2.0, -x[0] - own[1, j])
    logs = multiply_add((powers - x[1]) + (powers - own[0, j]), math.log(2), logs)
    return multiply_add(logs, 1 / alpha, pair[2] + x[2])


@inlined
def _sweep(
    alpha: float,
    any_wide: bool,
    tile: Array,
    x: _Product,
    table: Array,
    columns: Array,
    own: Array,
    results: Array,
    first: int,
) -> None:
    features = table.shape[1]
    for start in range(0, len(table), 4):
        j, k, m, n = four_from(start, table)
        a = b = c = d = splat(tile, 1.0), splat(tile, 0.0), splat(tile, 0.0)
        for i in range(features):
            E = get(tile, i, 0)
            is_wide = any_wide and columns[1, i] > 0
            a = _add(alpha, a, E, table[j, i], i, is_wide)
            b = _add(alpha, b, E, table[k, i], i, is_wide)
            c = _add(alpha, c, E, table[m, i], i, is_wide)
            d = _add(alpha, d, E, table[n, i], i, is_wide)
        for place, pair in (j, a), (k, b), (m, c), (n, d):
            put(results, place, first, _distance(alpha, features, pair, x, own, place))


def empty_scratch(W: Array) -> tuple[Array, ...]:
    """The scratch space of `l1`, for that many prototypes or fewer."""
    return tuple(np.empty(shape, W.dtype) for shape in ((2, W.shape[1]), W.shape, (2, len(W))))


def l1(alpha: float, X: Array, W: Array, tile: Array, scratch: Array, results: Array) -> bool:
    """As the kernels of `tiles`. It does nothing, and says so, if most columns are wide."""
    info = np.finfo(W.dtype)
    limit = -math.log(info.tiny) / (_SINGLE_STEPS if W.itemsize == 4 else _DOUBLE_STEPS) - 1
    # Drawing a row in is harmless if every prototype is then still a factor eps away.
    reach = (limit + math.log(info.eps)) / alpha
    return _l1(
        alpha, limit, reach, X, W, tile, scratch[0], scratch[1][: len(W)], scratch[2], results
    )


@kernel
def _l1(
    alpha: float,
    limit: float,
    reach: float,
    X: Array,
    W: Array,
    tile: Array,
    columns: Array,
    table: Array,
    own: Array,
    results: Array,
) -> bool:
    wide = _fill_table(alpha, W, reach, table, columns)
    if 2 * wide > W.shape[1]:
        return False
    _own_products(table, columns, own)
    for first in range(0, len(X), lane_count(X)):
        pack(X, first, tile)
        x = _raise_tile(alpha, limit, tile, columns)
        if wide:
            _sweep(alpha, True, tile, x, table, columns, own, results, first)
        else:
            _sweep(alpha, False, tile, x, table, columns, own, results, first)
    return True
