"""How a detector reads a table: what is new in any case, and what is new and so odd."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, take_rows, to_host
from lpq._rows.blocks import SAMPLE, sample_positions
from lpq._table.column import Column, is_filled
from lpq._table.encoding import FAR, Encoding
from lpq._table.frames import series_at
from lpq._table.kinds import left_out

MOST_FAULTY = 0.05
"""The share of the training rows beyond which those that are alike are a genuine kind."""

_LEAST_STEPS = 8
_ONE_WAY = 0.95  # of the steps of a time, which may start anew for each machine
_STEADY = 0.99  # the correlation of a number with the row's position; a sorted bell has 0.98
_REGULAR = 0.3  # of the steps between sorted times are equal, if those come from a schedule
_RARELY_NEW = 0.01  # of the training rows may have a level that no other has


def clocks(encoding: Encoding, cells: Array) -> dict[int, Column]:
    """The columns that only tell when a row came, as left out. Every later row is beyond them."""
    rows = to_host(take_rows(cells, np.sort(sample_positions(cells.shape[0], SAMPLE))))
    columns = {j: encoding.column(j) for j in range(encoding.width)}
    times = [j for j, own in columns.items() if own.kind in ("date", "time")]
    numbers = [j for j, own in columns.items() if own.kind == "number"]
    steps = np.diff(rows[:, numbers], axis=0)
    is_one_way = ~((steps > 0).any(axis=0) & (steps < 0).any(axis=0))
    counters = [j for j in np.array(numbers)[is_one_way].tolist() if _is_steady(rows[:, j])]
    found = [j for j in times if _is_timestamp(rows[:, j])]
    if 2 * len(counters) <= encoding.is_read.sum():  # or else the rows are a series of dilutions
        found += counters
    why = "moves on with the rows, as a clock does"
    mend = "To watch its pace, give the steps from row to row"
    return {j: left_out(encoding.name(j), why, mend) for j in sorted(found)}


def watched(encoding: Encoding, frame: Any, cells: Array) -> dict[int, Column]:
    """The columns in which a new level is odd, and the empty ones, in which any cell is."""
    found = {}
    for j, column in encoding.special.items():
        if column.levels:
            is_single = is_filled(series_at(frame, j)) & np.isnan(cells[:, j])
            if is_single.mean() > _RARELY_NEW:
                continue
        if column.levels or column.kind == "empty":
            found[j] = replace(column, unseen=len(column.levels) + FAR)
    return found


def _is_steady(values: NDArray[Any]) -> bool:
    positions = np.flatnonzero(~np.isnan(values))
    steps = np.diff(own := values[positions].astype(float))
    if _steps_one_way(steps) < max(int(np.count_nonzero(steps)), _LEAST_STEPS):
        return False
    return bool(abs(np.corrcoef(positions, own / np.ptp(own))[0, 1]) > _STEADY)


def _is_timestamp(values: NDArray[Any]) -> bool:
    """Whether the times run one way, or are the shuffled ticks of a schedule."""
    values = values[~np.isnan(values)]
    steps = np.diff(values)
    if (changes := np.count_nonzero(steps)) < _LEAST_STEPS:
        return bool(1 < changes == _steps_one_way(steps))
    ticks = np.diff(np.sort(values)).round(-6)
    is_regular = ticks.all() and np.unique_counts(ticks).counts.max() > _REGULAR * len(ticks)
    return bool(is_regular or _steps_one_way(steps) > _ONE_WAY * changes)


def _steps_one_way(steps: NDArray[Any]) -> int:
    return max(int(np.sum(steps > 0)), int(np.sum(steps < 0)))
