"""Steps of proximal Adam on the additive model, with no Python between them.

It restates `_training/additive/objective.py` and `steps.py`, and is tested step for step against
them. The dissimilarity's term comes as a table of its values, so one kernel serves every plugin.
"""

import math
from typing import Any, NamedTuple

from numpy.typing import NDArray

from lpq._kernels.compilation import inlined, kernel
from lpq._kernels.likelihood_spec import CLASSES, GAUSSIAN, LARGEST_EXPONENT
from lpq._kernels.lookup import add_row, look_up_row
from lpq._kernels.simd import (
    Lanes,
    get,
    lane_count,
    maximum,
    minimum,
    put,
    splat,
    sqrt,
    total,
    where,
)

Matrix = NDArray[Any]

# The rows of a block of Adam's state.
VALUE, MEAN, SQUARE, GRADIENT, RATE, L1, L2, LOW, HIGH = range(9)


class Named(NamedTuple):
    """Views into one row of the flat state, as in `Parameters`. The last three fill vectors."""

    stretches: Matrix
    relevances: Matrix
    centres: Matrix
    steps: NDArray[Any]
    slopes: Matrix
    bias: Matrix
    reaches: Matrix
    effects: Matrix  # a row for each output


class Columns(NamedTuple):
    """The numeric ones, as in `Layout`."""

    sizes: NDArray[Any]
    shares: Matrix
    warp: Matrix
    rises: Matrix
    origins: NDArray[Any]
    terms: Matrix  # on a grid: of position − centre in one row, or of −centre in a row a knot
    grid: Matrix  # for each column: its first point, its points a unit, and the term's unit


class Rows(NamedTuple):
    """And the order in which the batches take them."""

    lines: Matrix
    fractions: Matrix
    targets: Matrix
    weights: NDArray[Any]
    order: NDArray[Any]
    masks: Matrix  # of the dropout
    mean_gates: Matrix


class Tables(NamedTuple):
    """The free lines are their own parameters, and have Adam's state beside them."""

    values: Matrix
    gradient: Matrix
    mean: Matrix
    square: Matrix
    rates: Matrix  # a row for each column
    penalties: Matrix  # two rows: on the size and on the square
    owners: NDArray[Any]
    visits: NDArray[Any]  # that a batch pays to each line, on average


class Scratch(NamedTuple):
    """For one row, and for one batch."""

    lanes: Matrix  # three rows: the sums, the gates, and their slopes
    by_sums: Matrix
    outputs: NDArray[Any]
    positions: Matrix  # of the knots, under the stretches
    by_positions: NDArray[Any]
    hits: NDArray[Any]
    touched: NDArray[Any]


@kernel
def take_steps(
    state: Matrix,
    x: Named,
    by_x: Named,
    rates: Named,
    tables: Tables,
    columns: Columns,
    rows: Rows,
    scratch: Scratch,
    schedule: NDArray[Any],
    batch: int,
    likelihood: int,
    argument: float,
    constants: tuple[float, float, float],
) -> None:
    """One for each rate in `schedule`. `constants` are Adam's two decays and its floor."""
    numbers, first_free = columns.shares.shape[0], columns.shares.size
    for step in range(len(schedule)):
        _fill_table(x, tables.values, columns, scratch.positions)
        touched = 0
        for turn in range(step * batch, (step + 1) * batch):
            i = rows.order[turn]
            look_up_row(tables.values, rows.lines, rows.fractions, i, numbers, scratch.lanes, 0)
            _to_outputs(x, rows, turn % len(rows.masks), scratch)
            _to_slopes(scratch.outputs, rows.targets, i, likelihood, argument)
            _from_outputs(x, by_x, rows.weights[i], scratch)
            add_row(tables.gradient, rows.lines, rows.fractions, i, numbers, scratch.by_sums, 0)
            for j in range(rows.lines.shape[1]):
                line = rows.lines[i, j]
                if line >= first_free:
                    if scratch.hits[line] == 0:
                        scratch.touched[touched] = line
                        touched += 1
                    scratch.hits[line] += 1
        _from_table(x, by_x, rates, tables.gradient, columns, scratch)
        _move_flat(state, schedule[step], constants)
        for turn in range(touched):
            _move_line(tables, scratch.touched[turn], scratch.hits, schedule[step], constants)


@inlined
def _term(columns: Columns, j: int, m: int, position: float, centre: float) -> tuple[float, float]:
    """Its value, and its slope by position − centre."""
    terms, is_shared = columns.terms, len(columns.terms) == 1
    row = 0 if is_shared else j * columns.shares.shape[1] + m
    place = ((position if is_shared else 0.0) - centre - columns.grid[j, 0]) * columns.grid[j, 1]
    place = min(max(place, 0.0), terms.shape[1] - 1.001)
    below = int(place)
    rise = terms[row, below + 1] - terms[row, below]
    value = terms[row, below] + (place - below) * rise
    return value / columns.grid[j, 2], rise * columns.grid[j, 1] / columns.grid[j, 2]


@inlined
def _fill_table(x: Named, table: Matrix, columns: Columns, positions: Matrix) -> None:
    count, most = x.relevances.shape[1], columns.shares.shape[1]
    for j in range(len(columns.sizes)):
        size, first = columns.sizes[j], j * most
        reached, mean = 0.0, 0.0
        for m in range(size):
            reached += columns.rises[j, m] * math.exp(x.stretches[j, m])
            positions[j, m] = reached
            mean += columns.shares[j, m] * reached
        for m in range(size):
            positions[j, m] += columns.origins[j] - mean
            for k in range(0, table.shape[1], lane_count(table)):
                put(table, first + m, k, splat(table, 0.0))
        for k in range(count):
            if x.relevances[j, k] > 0:
                for m in range(size):
                    value = _term(columns, j, m, positions[j, m], x.centres[j, k])[0]
                    table[first + m, k] = x.relevances[j, k] * value
        for c in range(x.slopes.shape[1]):
            reached = 0.0
            for m in range(size):
                reached += x.steps[j, m, c]
                table[first + m, count + c] = reached + x.slopes[j, c] * columns.warp[j, m]
        for k in range(0, table.shape[1], lane_count(table)):
            means = splat(table, 0.0)
            for m in range(size):
                means = means + get(table, first + m, k) * splat(table, columns.shares[j, m])
            for m in range(size):
                put(table, first + m, k, get(table, first + m, k) - means)


@inlined
def _from_table(
    x: Named, by_x: Named, rates: Named, by_table: Matrix, columns: Columns, scratch: Scratch
) -> None:
    """The way back through `_fill_table`. It leaves the knots' lines of `by_table` at 0."""
    count, most = x.relevances.shape[1], columns.shares.shape[1]
    by_positions = scratch.by_positions
    for j in range(len(columns.sizes)):
        size, first = columns.sizes[j], j * most
        for k in range(0, by_table.shape[1], lane_count(by_table)):
            whole = splat(by_table, 0.0)
            for m in range(size):
                whole = whole + get(by_table, first + m, k)
            for m in range(size):
                share = splat(by_table, columns.shares[j, m])
                put(by_table, first + m, k, get(by_table, first + m, k) - share * whole)
        for c in range(x.slopes.shape[1]):
            beyond, by_slope = 0.0, 0.0
            for m in range(size - 1, -1, -1):
                beyond += by_table[first + m, count + c]
                by_x.steps[j, m, c] = beyond
                by_slope += by_table[first + m, count + c] * columns.warp[j, m]
            by_x.slopes[j, c] = by_slope
        for m in range(size):
            by_positions[m] = 0
        for k in range(count):
            if rates.relevances[j, k] > 0:
                by_relevance, by_centre = 0.0, 0.0
                for m in range(size):
                    value, slope = _term(columns, j, m, scratch.positions[j, m], x.centres[j, k])
                    by_relevance += by_table[first + m, k] * value
                    by_difference = by_table[first + m, k] * x.relevances[j, k] * slope
                    by_centre -= by_difference
                    by_positions[m] += by_difference
                by_x.relevances[j, k] = by_relevance
                by_x.centres[j, k] = by_centre
        by_origin, beyond = 0.0, 0.0
        for m in range(size):
            by_origin += by_positions[m]
        for m in range(size - 1, -1, -1):
            beyond += by_positions[m] - columns.shares[j, m] * by_origin
            by_x.stretches[j, m] = beyond * columns.rises[j, m] * math.exp(x.stretches[j, m])
            for k in range(0, by_table.shape[1], lane_count(by_table)):
                put(by_table, first + m, k, splat(by_table, 0.0))


@inlined
def _to_outputs(x: Named, rows: Rows, mask: int, scratch: Scratch) -> None:
    lanes, count = scratch.lanes, x.relevances.shape[1]
    for k in range(0, count, lane_count(lanes)):
        h = get(x.reaches, 0, k) - get(lanes, 0, k)
        inverse = 1.0 / sqrt(1.0 + h * h)
        kept = get(rows.masks, mask, k)
        put(lanes, 1, k, (0.5 + 0.5 * h * inverse - get(rows.mean_gates, 0, k)) * kept)
        put(lanes, 2, k, 0.5 * inverse * inverse * inverse * kept)
    for c in range(len(scratch.outputs)):
        added = splat(lanes, 0.0)
        for k in range(0, count, lane_count(lanes)):
            added = added + get(lanes, 1, k) * get(x.effects, c, k)
        scratch.outputs[c] = x.bias[0, c] + lanes[0, count + c] + total(added)


@inlined
def _to_slopes(
    raw: NDArray[Any], targets: Matrix, i: int, likelihood: int, argument: float
) -> None:
    """From a row's outputs to the slopes of its loss, in their place."""
    target = targets[i, 0]
    if likelihood == GAUSSIAN:
        raw[0] -= target
    elif likelihood == CLASSES and len(raw) == 1:
        raw[0] = 1 / (1 + math.exp(-raw[0])) - target
    elif likelihood == CLASSES:
        top, whole = raw[0], 0.0
        for c in range(len(raw)):
            top = max(top, raw[c])
        for c in range(len(raw)):
            raw[c] = math.exp(raw[c] - top)
            whole += raw[c]
        for c in range(len(raw)):
            raw[c] = raw[c] / whole - (c == target)
    else:
        raw[0] = _exp((2 - argument) * raw[0]) - target * _exp((1 - argument) * raw[0])


@inlined
def _exp(x: float) -> float:
    return math.exp(min(x, LARGEST_EXPONENT))


@inlined
def _from_outputs(x: Named, by_x: Named, weight: float, scratch: Scratch) -> None:
    lanes, count, by_sums = scratch.lanes, x.relevances.shape[1], scratch.by_sums
    for k in range(0, count, lane_count(lanes)):
        by_gates = splat(lanes, 0.0)
        for c in range(len(scratch.outputs)):
            slope = splat(lanes, weight * scratch.outputs[c])
            by_gates = by_gates + slope * get(x.effects, c, k)
            put(by_x.effects, c, k, get(by_x.effects, c, k) + slope * get(lanes, 1, k))
        by_h = by_gates * get(lanes, 2, k)
        put(by_x.reaches, 0, k, get(by_x.reaches, 0, k) + by_h)
        put(by_sums, 0, k, 0.0 - by_h)
    for c in range(len(scratch.outputs)):
        by_sums[0, count + c] = weight * scratch.outputs[c]
        by_x.bias[0, c] += weight * scratch.outputs[c]


@inlined
def _adam(
    x: Lanes, mean: Lanes, square: Lanes, slope: Lanes, rate: Lanes, l1: Lanes, constants: Any
) -> tuple[Lanes, Lanes, Lanes]:
    decay, slow_decay, floor = constants
    mean = decay * mean + (1 - decay) * slope
    square = slow_decay * square + (1 - slow_decay) * slope * slope
    step = rate / (sqrt(square) + floor)
    moved = x - step * mean
    # Numbers that only decay would end as subnormal ones, which are slow.
    is_faint = square < 1e-20
    zero = 0.0 * rate
    shrunk = moved - minimum(maximum(moved, 0.0 - step * l1), step * l1)
    shrunk = where(shrunk * shrunk < 1e-20, zero, shrunk)
    return shrunk, where(mean * mean < 1e-24, zero, mean), where(is_faint, zero, square)


@inlined
def _move_flat(state: Matrix, rate: float, constants: Any) -> None:
    for k in range(0, state.shape[1], lane_count(state)):
        x = get(state, VALUE, k)
        slope = get(state, GRADIENT, k) + 2.0 * get(state, L2, k) * x
        moments = get(state, MEAN, k), get(state, SQUARE, k)
        own_rate = splat(state, rate) * get(state, RATE, k)
        x, mean, square = _adam(
            x, moments[0], moments[1], slope, own_rate, get(state, L1, k), constants
        )
        put(state, VALUE, k, minimum(maximum(x, get(state, LOW, k)), get(state, HIGH, k)))
        put(state, MEAN, k, mean)
        put(state, SQUARE, k, square)
        put(state, GRADIENT, k, splat(state, 0.0))


@inlined
def _move_line(tables: Tables, line: int, hits: NDArray[Any], rate: float, constants: Any) -> None:
    values = tables.values
    exposure = splat(values, hits[line] / tables.visits[line])
    hits[line] = 0
    for k in range(0, values.shape[1], lane_count(values)):
        x = get(values, line, k)
        slope = get(tables.gradient, line, k) + 2.0 * exposure * get(tables.penalties, 1, k) * x
        moments = get(tables.mean, line, k), get(tables.square, line, k)
        own_rate = splat(values, rate) * get(tables.rates, tables.owners[line], k)
        l1 = exposure * get(tables.penalties, 0, k)
        x, mean, square = _adam(x, moments[0], moments[1], slope, own_rate, l1, constants)
        put(values, line, k, x)
        put(tables.mean, line, k, mean)
        put(tables.square, line, k, square)
        put(tables.gradient, line, k, splat(values, 0.0))
