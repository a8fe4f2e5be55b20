"""From the parameters to the knots' lines of the lookup table, and the gradient back.

It restates `table_of` in `_training/additive/objective.py`. The dissimilarity's term comes as a
grid of its values, so one kernel serves every plugin. A vector runs across the prototypes, and is
skipped if none of them may use the column.
"""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from lpq._kernels.compilation import inlined
from lpq._kernels.elementary import exp
from lpq._kernels.simd import (
    any_lane,
    floor,
    get,
    lane_count,
    load,
    maximum,
    minimum,
    multiply_add,
    pairs_at,
    put,
    splat,
    store,
    total,
)

Matrix = NDArray[Any]


class Named(NamedTuple):
    """Views into a row of Adam's flat state, as in `Parameters`. Prototypes fill whole vectors."""

    relevances: Matrix
    centres: Matrix
    reaches: Matrix
    effects: Matrix  # a row for each output
    stretches: Matrix
    steps: NDArray[Any]
    slopes: Matrix
    bias: Matrix


class KernelColumns(NamedTuple):
    """The numeric ones, as in `Layout`."""

    prototypes: int  # how many
    sizes: NDArray[Any]
    shares: Matrix
    warp: Matrix
    rises: Matrix
    origins: NDArray[Any]
    pairs: Matrix  # each value that is `tabulated`, and its rise to the next
    grid: Matrix


class Terms(NamedTuple):
    """What `fill_table` keeps for the way back."""

    values: Matrix  # for each knot and prototype
    rises: Matrix  # of those, to the next point of the grid
    stretched: Matrix  # the rises of the positions
    positions: Matrix  # of one column
    by_positions: Matrix  # a vector for each of its knots, which is yet to be summed


@inlined
def fill_table(x: Named, rates: Named, table: Matrix, columns: KernelColumns, terms: Terms) -> None:
    most = columns.shares.shape[1]
    for j in range(len(columns.sizes)):
        if columns.prototypes:
            _fill_positions(x, j, columns, terms)
        for k in range(0, columns.prototypes, lane_count(table)):
            if any_lane(get(rates.relevances, j, k) > 0.0):
                _fill_parts(x, j, k, table, columns, terms)
        for c in range(x.slopes.shape[1]):
            reached = 0.0
            mean = 0.0
            for m in range(columns.sizes[j]):
                reached += x.steps[j, m, c]
                mean += columns.shares[j, m] * reached
            reached = -mean  # the warp has the mean 0
            for m in range(columns.sizes[j]):
                reached += x.steps[j, m, c]
                table[j * most + m, columns.prototypes + c] = (
                    reached + x.slopes[j, c] * columns.warp[j, m]
                )


@inlined
def _fill_positions(x: Named, j: int, columns: KernelColumns, terms: Terms) -> None:
    """In points of the grid."""
    for m in range(0, columns.sizes[j], lane_count(terms.stretched)):
        store(terms.stretched, j, m, load(columns.rises, j, m) * exp(load(x.stretches, j, m)))
    reached = 0.0
    mean = 0.0
    for m in range(columns.sizes[j]):
        reached += terms.stretched[j, m]
        mean += columns.shares[j, m] * reached
    reached = columns.origins[j] - mean
    for m in range(columns.sizes[j]):
        reached += terms.stretched[j, m]
        terms.positions[0, m] = reached * columns.grid[j, 1]


@inlined
def _fill_parts(
    x: Named, j: int, k: int, table: Matrix, columns: KernelColumns, terms: Terms
) -> None:
    first = j * columns.shares.shape[1]
    is_shared = len(columns.pairs) == 1
    origins = (0.0 - get(x.centres, j, k) - columns.grid[j, 0]) * columns.grid[j, 1]
    last = columns.pairs.shape[1] // 2 - 0.001
    means = splat(table, 0.0)
    for m in range(columns.sizes[j]):
        places = origins + terms.positions[0, m] if is_shared else origins
        places = minimum(maximum(places, 0.0), last)
        below = floor(places)
        values, rises = pairs_at(columns.pairs, 0 if is_shared else first + m, below)
        values = multiply_add(places - below, rises, values)
        put(terms.values, first + m, k, values)
        put(terms.rises, first + m, k, rises)
        means = multiply_add(values, columns.shares[j, m], means)
    relevances = get(x.relevances, j, k) / columns.grid[j, 2]
    for m in range(columns.sizes[j]):
        put(table, first + m, k, relevances * (get(terms.values, first + m, k) - means))


@inlined
def from_table(
    x: Named, by_x: Named, rates: Named, by_table: Matrix, columns: KernelColumns, terms: Terms
) -> None:
    """The way back through `fill_table`. It leaves the knots' lines of `by_table` at 0."""
    most = columns.shares.shape[1]
    zero = splat(by_table, 0.0)
    for j in range(len(columns.sizes)):
        size = columns.sizes[j]
        first = j * most
        is_used = False
        for c in range(x.slopes.shape[1]):
            whole = 0.0
            beyond = 0.0
            by_slope = 0.0
            for m in range(size):
                whole += by_table[first + m, columns.prototypes + c]
            for m in range(size - 1, -1, -1):
                own = by_table[first + m, columns.prototypes + c] - columns.shares[j, m] * whole
                beyond += own
                by_x.steps[j, m, c] = beyond
                by_slope += own * columns.warp[j, m]
            by_x.slopes[j, c] = by_slope
        for k in range(0, columns.prototypes, lane_count(by_table)):
            if any_lane(get(rates.relevances, j, k) > 0.0):
                _from_parts(x, by_x, j, k, by_table, columns, terms)
                is_used = True
        if is_used:
            _from_positions(by_x, j, columns, terms)
        for line in range(first, first + size):
            for k in range(0, by_table.shape[1], lane_count(by_table)):
                put(by_table, line, k, zero)


@inlined
def _from_parts(
    x: Named, by_x: Named, j: int, k: int, by_table: Matrix, columns: KernelColumns, terms: Terms
) -> None:
    first = j * columns.shares.shape[1]
    whole = splat(by_table, 0.0)
    for m in range(columns.sizes[j]):
        whole = whole + get(by_table, first + m, k)
    factors = get(x.relevances, j, k) * (columns.grid[j, 1] / columns.grid[j, 2])
    by_relevances = splat(by_table, 0.0)
    by_centres = splat(by_table, 0.0)
    for m in range(columns.sizes[j]):
        own = get(by_table, first + m, k) - whole * columns.shares[j, m]
        by_relevances = multiply_add(own, get(terms.values, first + m, k), by_relevances)
        by_differences = own * factors * get(terms.rises, first + m, k)
        by_centres = by_centres - by_differences
        put(terms.by_positions, m, 0, get(terms.by_positions, m, 0) + by_differences)
    put(by_x.relevances, j, k, by_relevances / columns.grid[j, 2])
    put(by_x.centres, j, k, by_centres)


@inlined
def _from_positions(by_x: Named, j: int, columns: KernelColumns, terms: Terms) -> None:
    whole = splat(terms.by_positions, 0.0)
    for m in range(columns.sizes[j]):
        whole = whole + get(terms.by_positions, m, 0)
    by_origin = total(whole)
    beyond = 0.0
    for m in range(columns.sizes[j] - 1, -1, -1):
        beyond += total(get(terms.by_positions, m, 0)) - columns.shares[j, m] * by_origin
        by_x.stretches[j, m] = beyond * terms.stretched[j, m]
        put(terms.by_positions, m, 0, splat(terms.by_positions, 0.0))
