"""The lookup table on the processor: a row adds up its lines, and its gradient goes back into them.

A vector holds neighbouring entries of a line, so it runs across the prototypes. Tables are padded
to whole vectors, and have one more line, which is the neighbour of the last.
"""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from lpq._kernels.compilation import inlined, kernel
from lpq._kernels.simd import (
    BYTES,
    get,
    inside,
    lane_count,
    load,
    multiply_add,
    put,
    splat,
    total,
    where,
)
from lpq._kernels.tiles import aligned

Matrix = NDArray[Any]

_KNOT_ARRAYS = "numbers", "points", "sizes", "levels", "counts", "ranks", "missing"

# Models as the kernels read them. They are kept here, since a pickle may go to another processor.
_KNOTS = WeakKeyDictionary[Any, tuple[NDArray[Any], ...]]()
_TABLES = WeakKeyDictionary[Any, Matrix]()


def zeros(rows: int, width: int, dtype: Any = np.float32) -> Matrix:
    """Widened to whole vectors, none of which straddles two cache lines."""
    lanes = BYTES // np.dtype(dtype).itemsize
    found = aligned(rows, -(-width // lanes) * lanes, dtype)
    found[:] = 0
    return found


def padded(table: Matrix, more_lines: int = 1) -> Matrix:
    found = zeros(len(table) + more_lines, table.shape[1], table.dtype)
    found[: len(table), : table.shape[1]] = table
    return found


def as_places(lines: Matrix, fractions: Matrix, dtype: Any) -> tuple[Matrix, Matrix]:
    """In the one layout that the kernels are compiled for."""
    return np.require(lines, np.int32, ["C", "W"]), np.require(fractions, dtype, ["C", "W"])


def places(knots: Any, X: Matrix) -> tuple[Matrix, Matrix]:
    """As `Knots.places`."""
    if (arrays := _KNOTS.get(knots)) is None:
        parts = (np.array(getattr(knots, name), order="C") for name in _KNOT_ARRAYS)
        arrays = _KNOTS[knots] = tuple(parts)
    shape = len(X), len(arrays[-1])
    lines = np.empty(shape, np.int32)
    fractions = np.empty(shape, X.dtype)
    _fill_places(np.array(X, order="C", copy=None), lines, fractions, *arrays)
    return lines, fractions


def lookup(table: Matrix, lines: Matrix, fractions: Matrix) -> Matrix:
    """As `lookup` in `_model/additive.py`."""
    whole = padded(table)
    return _sums(whole, *as_places(lines, fractions, table.dtype))[:, : table.shape[1]]


def sums(function: Any, X: Matrix) -> Matrix:
    """As `Additive.sums`."""
    if (whole := _TABLES.get(function)) is None:
        whole = _TABLES[function] = padded(function.table)
    lines, fractions = places(function.knots, X)
    found = _sums(whole, lines, fractions.astype(whole.dtype, copy=False))
    return found[:, : function.table.shape[1]]


def _sums(table: Matrix, lines: Matrix, fractions: Matrix) -> Matrix:
    found = np.empty((len(lines), table.shape[1]), table.dtype)
    _lookup(table, lines, fractions, found)
    return found


def added_into_lines(by_sums: Matrix, lines: Matrix, fractions: Matrix, count: int) -> Matrix:
    """As in `_training/additive/objective.py`, for a table with so many lines."""
    by_table = zeros(count + 1, by_sums.shape[1], by_sums.dtype)
    _add_rows(by_table, *as_places(lines, fractions, by_sums.dtype), padded(by_sums, 0))
    return by_table[:-1, : by_sums.shape[1]]


@kernel
def _fill_places(
    X: Matrix,
    lines: Matrix,
    fractions: Matrix,
    numbers: NDArray[Any],
    points: Matrix,
    sizes: NDArray[Any],
    levels: NDArray[Any],
    counts: NDArray[Any],
    ranks: Matrix,
    missing: NDArray[Any],
) -> None:
    for i in range(len(X)):
        for j in range(len(numbers)):
            cell = X[i, numbers[j]]
            if cell != cell:
                lines[i, j] = missing[j]
                fractions[i, j] = 0
                continue
            cell = min(max(cell, points[j, 0]), points[j, -1])
            passed = splat(points, 0.0)  # the knots are counted, since a bisection would branch
            for m in range(0, sizes[j], lane_count(points)):
                is_passed = inside(points, j, m) & (load(points, j, m) <= cell)
                passed = where(is_passed, passed + 1.0, passed)
            below = min(max(int(total(passed)) - 1, 0), sizes[j] - 2)
            width = points[j, below + 1] - points[j, below]
            lines[i, j] = j * points.shape[1] + below
            fractions[i, j] = (cell - points[j, below]) / width if width else 0
        for j in range(len(levels)):
            cell = X[i, levels[j]]
            place = len(numbers) + j
            rank = np.rint((cell - ranks[0, j]) / ((ranks[1, j] - ranks[0, j]) or 1))
            offset = 0 if cell != cell else 1 + int(min(max(rank, 0), counts[j] - 1))
            lines[i, place] = missing[place] + offset
            fractions[i, place] = 0


@kernel
def _add_rows(by_table: Matrix, lines: Matrix, fractions: Matrix, by_sums: Matrix) -> None:
    for i in range(len(lines)):
        add_row(by_table, lines, fractions, i, lines.shape[1], by_sums, i)


@kernel
def _lookup(table: Matrix, lines: Matrix, fractions: Matrix, sums: Matrix) -> None:
    for i in range(len(lines)):
        look_up_row(table, lines, fractions, i, lines.shape[1], sums, i)


@inlined
def look_up_row(
    table: Matrix, lines: Matrix, fractions: Matrix, i: int, numbers: int, sums: Matrix, row: int
) -> None:
    """Row i's sum, into that row of `sums`. Only the first so many columns have fractions."""
    for k in range(0, table.shape[1], lane_count(table)):
        on_lines = splat(table, 0.0)
        between = splat(table, 0.0)
        for j in range(numbers):
            low = get(table, lines[i, j], k)
            rise = get(table, lines[i, j] + 1, k) - low
            on_lines = on_lines + low
            between = multiply_add(rise, splat(table, fractions[i, j]), between)
        for j in range(numbers, lines.shape[1]):
            on_lines = on_lines + get(table, lines[i, j], k)
        put(sums, row, k, on_lines + between)


@inlined
def add_row(
    by_table: Matrix,
    lines: Matrix,
    fractions: Matrix,
    i: int,
    numbers: int,
    by_sums: Matrix,
    row: int,
) -> None:
    """From the gradient by row i's sum, in that row of `by_sums`, to that by the table."""
    for k in range(0, by_table.shape[1], lane_count(by_table)):
        whole = get(by_sums, row, k)
        for j in range(numbers):
            line = lines[i, j]
            upper = whole * splat(by_table, fractions[i, j])
            put(by_table, line, k, get(by_table, line, k) + (whole - upper))
            put(by_table, line + 1, k, get(by_table, line + 1, k) + upper)
        for j in range(numbers, lines.shape[1]):
            put(by_table, lines[i, j], k, get(by_table, lines[i, j], k) + whole)
