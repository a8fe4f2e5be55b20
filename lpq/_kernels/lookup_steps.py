"""Steps of proximal Adam on the additive model, with no Python between them.

It restates `_training/additive/objective.py` and `steps.py`, and is tested step for step against
them.
"""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from lpq._kernels.compilation import inlined, kernel
from lpq._kernels.elementary import exp, expm1
from lpq._kernels.likelihood_spec import GAUSSIAN, HAZARD, LARGEST_EXPONENT, QUANTILE, TWEEDIE
from lpq._kernels.lookup import add_row, look_up_row
from lpq._kernels.lookup_table import KernelColumns, Named, Terms, fill_table, from_table
from lpq._kernels.simd import (
    Lanes,
    get,
    lane_count,
    maximum,
    minimum,
    multiply_add,
    put,
    splat,
    sqrt,
    total,
    where,
)

Matrix = NDArray[Any]

# The rows of a block of Adam's state.
VALUE, MEAN, SQUARE, GRADIENT, RATE, L1, L2, LOW, HIGH = range(9)


class Rows(NamedTuple):
    """And the order in which the batches take them."""

    lines: Matrix
    fractions: Matrix
    targets: Matrix
    weights: NDArray[Any]
    order: NDArray[Any]
    free_columns: NDArray[Any]  # those in which some row lies on a free line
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
    """For one batch. A pass over all its rows lets the processor work on several at once."""

    sums: Matrix  # a row for each of its rows; later the gradient by those
    gates: Matrix
    gate_slopes: Matrix
    outputs: Matrix  # a row for each output; later the gradient by those
    labels: Matrix  # two rows: the targets and the weights
    hits: NDArray[Any]
    touched: NDArray[Any]


@kernel
def take_steps(
    state: Matrix,
    x: Named,
    by_x: Named,
    rates: Named,
    tables: Tables,
    columns: KernelColumns,
    terms: Terms,
    rows: Rows,
    scratch: Scratch,
    schedule: NDArray[Any],
    likelihood: int,
    argument: float,
    constants: tuple[float, float, float],
) -> None:
    """One for each rate in `schedule`. `constants` are Adam's two decays and its floor."""
    numbers = len(columns.sizes)
    batch = len(scratch.sums)
    for step in range(len(schedule)):
        first = step * batch
        fill_table(x, rates, tables.values, columns, terms)
        for turn in range(batch):
            i = rows.order[first + turn]
            look_up_row(tables.values, rows.lines, rows.fractions, i, numbers, scratch.sums, turn)
            scratch.labels[0, turn] = rows.targets[i, 0]
            scratch.labels[1, turn] = rows.weights[i]
        _to_outputs(x, columns.prototypes, rows, first, scratch)
        _to_slopes(scratch.outputs, scratch.labels, likelihood, argument)
        _from_outputs(x, by_x, columns.prototypes, scratch)
        for turn in range(batch):
            i = rows.order[first + turn]
            add_row(tables.gradient, rows.lines, rows.fractions, i, numbers, scratch.sums, turn)
        from_table(x, by_x, rates, tables.gradient, columns, terms)
        _move_flat(state, schedule[step], constants)
        for turn in range(_touched_lines(rows, first, columns, scratch)):
            _move_line(tables, scratch.touched[turn], scratch.hits, schedule[step], constants)


@inlined
def _touched_lines(rows: Rows, first: int, columns: KernelColumns, scratch: Scratch) -> int:
    """How many free lines the batch lies on. It lists those, and counts the rows on each."""
    count = 0
    first_free = columns.shares.size
    for turn in range(len(scratch.sums)):
        i = rows.order[first + turn]
        for j in rows.free_columns:
            line = rows.lines[i, j]
            if line >= first_free:
                if scratch.hits[line] == 0:
                    scratch.touched[count] = line
                    count += 1
                scratch.hits[line] += 1
    return count


@inlined
def _to_outputs(x: Named, count: int, rows: Rows, first: int, scratch: Scratch) -> None:
    sums = scratch.sums
    mask = first % len(rows.masks)
    for turn in range(len(sums)):
        for k in range(0, count, lane_count(sums)):
            h = get(x.reaches, 0, k) - get(sums, turn, k)
            inverse = 1.0 / sqrt(multiply_add(h, h, 1.0))
            kept = get(rows.masks, mask, k)
            gates = multiply_add(0.5 * h, inverse, 0.5 - get(rows.mean_gates, 0, k))
            put(scratch.gates, turn, k, gates * kept)
            put(scratch.gate_slopes, turn, k, 0.5 * inverse * inverse * inverse * kept)
        mask = 0 if mask + 1 == len(rows.masks) else mask + 1
    for c in range(len(scratch.outputs)):
        for turn in range(len(sums)):
            added = splat(sums, 0.0)
            for k in range(0, count, lane_count(sums)):
                added = multiply_add(get(scratch.gates, turn, k), get(x.effects, c, k), added)
            scratch.outputs[c, turn] = x.bias[0, c] + sums[turn, count + c] + total(added)


@inlined
def _to_slopes(raw: Matrix, labels: Matrix, likelihood: int, argument: float) -> None:
    """From the outputs to the slopes of the weighted losses, in place. Rows fill the lanes."""
    for turn in range(0, raw.shape[1], lane_count(raw)):
        target = get(labels, 0, turn)
        weight = get(labels, 1, turn)
        first = get(raw, 0, turn)
        if likelihood == GAUSSIAN:
            put(raw, 0, turn, weight * (first - target))
        elif likelihood == QUANTILE:
            put(raw, 0, turn, where(first > target, weight * (1 - argument), weight * -argument))
        elif likelihood == HAZARD:
            expected = (
                _exp(first) * expm1(minimum(abs(target) * argument, LARGEST_EXPONENT)) / argument
            )
            put(raw, 0, turn, weight * where(target > 0.0, expected - 1.0, expected))
        elif likelihood == TWEEDIE:
            slope = _exp((2 - argument) * first) - target * _exp((1 - argument) * first)
            put(raw, 0, turn, weight * slope)
        elif len(raw) == 1:
            put(raw, 0, turn, weight * (1.0 / (1.0 + _exp(0.0 - first)) - target))
        else:
            top = first
            whole = splat(raw, 0.0)
            for c in range(len(raw)):
                top = maximum(top, get(raw, c, turn))
            for c in range(len(raw)):
                put(raw, c, turn, _exp(get(raw, c, turn) - top))
                whole = whole + get(raw, c, turn)
            for c in range(len(raw)):
                share = get(raw, c, turn) / whole
                put(raw, c, turn, weight * where(target == c, share - 1.0, share))


@inlined
def _exp(x: Lanes) -> Lanes:
    return exp(maximum(minimum(x, LARGEST_EXPONENT), -LARGEST_EXPONENT))


@inlined
def _from_outputs(x: Named, by_x: Named, count: int, scratch: Scratch) -> None:
    by_sums = scratch.sums
    by_raw = scratch.outputs
    for k in range(0, count, lane_count(by_sums)):
        for c in range(len(by_raw)):
            by_effects = splat(by_sums, 0.0)
            for turn in range(len(by_sums)):
                by_effects = by_effects + get(scratch.gates, turn, k) * by_raw[c, turn]
            put(by_x.effects, c, k, by_effects)
        by_reaches = splat(by_sums, 0.0)
        for turn in range(len(by_sums)):
            by_gates = splat(by_sums, 0.0)
            for c in range(len(by_raw)):
                by_gates = multiply_add(get(x.effects, c, k), by_raw[c, turn], by_gates)
            by_h = by_gates * get(scratch.gate_slopes, turn, k)
            by_reaches = by_reaches + by_h
            put(by_sums, turn, k, 0.0 - by_h)
        put(by_x.reaches, 0, k, by_reaches)
    for c in range(len(by_raw)):
        by_bias = 0.0
        for turn in range(len(by_sums)):
            by_sums[turn, count + c] = by_raw[c, turn]
            by_bias += by_raw[c, turn]
        by_x.bias[0, c] = by_bias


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
