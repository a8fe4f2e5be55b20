"""Cells of new rows that lie far outside all that training saw."""

import math

import numpy as np

from lpq._arguments import warn
from lpq._arrays import Array, array_namespace, as_dtype_of, read, take_rows, to_host
from lpq._rows.blocks import blocks_of, sample_positions
from lpq._table.encoding import Encoding
from lpq._table.matrices import InputTable, column_label
from lpq._table.scaling import Fences, Moments

# A cell is far out if it lies this many standard deviations from its column's mean. A rare value
# among the training rows lies at about √kurtosis, so a heavy tail widens the limit.
_DEVIATIONS = 10.0
_TIMES_THE_TAIL = 3.0

# Beyond the range by so many of its widths: a cell is wild; a usual code is; clipping loses much.
_WILD = 10.0
_WILD_IF_A_CODE = 0.1
_WELL_BEYOND = 0.5
USUAL_CODES = [-99.0, *(sign * (10.0**digits - 1) for digits in range(3, 8) for sign in (1, -1))]

ENOUGH_ROWS = 10
"""In training, to know a column's spread."""

_LOOKED_AT = 64  # rows, to tell whether most are far out
_NAMED = 3


def far_out(moments: Moments, X: Array) -> Array:
    """For each cell, whether it lies many standard deviations out."""
    xp = array_namespace(X)
    mean, deviation, kurtosis, rows, *_ = moments
    limit = deviation * xp.maximum(_TIMES_THE_TAIL * xp.sqrt(kurtosis), _DEVIATIONS)
    with np.errstate(over="ignore"):
        return (xp.abs(X - mean) > limit) & (deviation > 0) & (rows >= ENOUGH_ROWS)


def well_beyond_range(moments: Moments, X: Array) -> Array:
    """For each cell, whether a model that clips it to the training range loses much by that."""
    width = moments.high - moments.low
    is_beyond = array_namespace(X).abs(X - within_range(moments, X)) > _WELL_BEYOND * width
    return is_beyond & (width > 0) & (moments.weight >= ENOUGH_ROWS)


def within_range(moments: Moments, X: Array) -> Array:
    """The rows with each cell drawn into its column's training range."""
    clipped = as_dtype_of(Fences(moments.low, moments.high).clip(X), X)
    return array_namespace(X).where(moments.weight > 0, clipped, X)  # an empty column has no range


def seen_range(moments: Moments) -> Fences:
    """That of each column. It is endless where training saw too little to call any cell wild."""
    xp = array_namespace(moments.low)
    is_known = (moments.deviation > 0) & (moments.weight >= ENOUGH_ROWS)
    return Fences(
        xp.where(is_known, moments.low, -math.inf), xp.where(is_known, moments.high, math.inf)
    )


def are_wild(seen: Fences, X: Array) -> Array:
    """For each cell, whether it is an error or a code, rather than a value. Infinity is neither."""
    is_code = USUAL_CODES[0] == X
    for code in USUAL_CODES[1:]:
        is_code = is_code | (code == X)
    is_wild = seen.widened(_WILD).excludes(X) | (
        is_code & seen.widened(_WILD_IF_A_CODE).excludes(X)
    )
    return is_wild & array_namespace(X).isfinite(X)


def tame_cells(encoding: Encoding, seen: Fences, X: Array) -> Array:
    """From features to `Encoding.cells`, with a gap for each wild one."""
    X = array_namespace(X).where(are_wild(seen, X), math.nan, X)
    return X if encoding.n_features == encoding.width else encoding.nearest_cells(X)


def room_before_wild(seen: Fences, X: Array) -> Array:
    """How far each cell can move before `are_wild` says otherwise. It works in NumPy."""
    low, high = seen.widened(_WILD)
    room = np.minimum(np.abs(X - low), np.abs(high - X))
    for code in USUAL_CODES:
        is_outside = seen.widened(_WILD_IF_A_CODE).excludes(code)
        room = np.where(is_outside, np.minimum(room, np.abs(X - code)), room)
    return room


def wild_cells(seen: Fences, X: Array) -> list[tuple[int, int]]:
    """The row and the column of the first few."""
    xp = array_namespace(X)
    near = seen.widened(_WILD_IF_A_CODE)
    found: list[tuple[int, int]] = []
    for rows in blocks_of(X):
        if len(found) <= _NAMED and xp.any(near.excludes(X[rows, :])):
            row, column = (
                to_host(each[: min(each.shape[0], _NAMED + 1)])
                for each in xp.nonzero(are_wild(seen, X[rows, :]))
            )
            found += zip((row + rows.start).tolist(), column.tolist(), strict=True)
    return found


def mostly_far_cells(moments: Moments, X: Array) -> list[tuple[int, int]]:
    """A cell of a column that is far out in most rows. That is a slip in units, and no odd row."""
    xp = array_namespace(X)
    rows = sample_positions(X.shape[0], _LOOKED_AT)
    X = X if len(rows) == X.shape[0] else take_rows(X, rows)
    if not xp.any(is_far := far_out(moments, X)):
        return []
    is_far &= xp.isfinite(X)  # infinity has an error of its own
    is_mostly_far = 2 * xp.count_nonzero(is_far, axis=0) > xp.count_nonzero(~xp.isnan(X), axis=0)
    found = np.argwhere(to_host(is_far & is_mostly_far))[:1].tolist()
    return [(int(rows[row]), column) for row, column in found]


def warn_of_far_cells(
    cells: list[tuple[int, int]],
    table: InputTable,
    encoding: Encoding,
    moments: Moments,
    outcome: str,
) -> None:
    def text(row: int, j: int) -> str:
        value = encoding.text(j, read(table.values[row, j]))
        spread = read(moments.deviation[j])
        low, high = (encoding.text(j, read(end[j]), spread) for end in (moments.low, moments.high))
        column = column_label(table.columns, j)
        return f"column {column} has {value} in row {row}, and had {low} to {high}"

    named = "; ".join(text(*cell) for cell in cells[:_NAMED]) + "; and more" * (len(cells) > _NAMED)
    warn(
        f"X has cells far outside the training range: {named}. {outcome} Check the values, their "
        "units, and that X has gone through the same steps as the training rows."
    )
