"""What some rows were like, column by column. A model keeps that of its training rows."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import (
    Array,
    array_namespace,
    floats_like,
    holds,
    indices_like,
    nonzero_or_one,
    take_rows,
    to_host,
)
from lpq._table.encoding import Encoding
from lpq._table.marks import Marks

USUAL = 16
"""So many values stand for a column where a cell is set against other rows' cells."""


_QUANTILES = 64  # that are kept of a column
_WIDE = 256  # a table of more columns or fewer rows keeps only USUAL quantiles

_CELLS = 2**19
_LEAST_ROWS = 256
_MOST_ROWS = 4096
_SMOOTH = 3.0  # by so many times, channels of a spectrum differ less from neighbours than others


class Census(NamedTuple):
    """Of `Encoding.cells`, in NumPy. A column without any cell has NaN."""

    rows: int
    quantiles: NDArray[Any]  # ascending; each row stands for an equal share of the known cells
    medians: NDArray[Any]
    means: NDArray[Any]
    deviations: NDArray[Any]
    missing: NDArray[Any]  # the share of the rows
    level_shares: dict[int, NDArray[Any]]  # among the known cells, by column
    dummies: list[list[int]]  # neighbours of two values each, of which no row has two high
    is_smooth: bool  # whether each row runs smoothly along the columns
    marks: Marks

    @staticmethod
    def size(width: int) -> int:
        """So many rows are enough to take it."""
        return int(np.clip(_CELLS // width, _LEAST_ROWS, _MOST_ROWS))

    @staticmethod
    def of(cells: Array, weights: NDArray[Any], encoding: Encoding, rows: int) -> "Census":
        """From a sample of that many rows. Of cells on a device, only summaries leave it."""
        xp = array_namespace(cells)
        drawn = cells if np.ptp(weights) == 0 else take_rows(cells, _by_weight(weights))
        is_known = ~xp.isnan(drawn)
        known = to_host(xp.count_nonzero(is_known, axis=0))
        ascending = xp.sort(xp.where(is_known, drawn, math.inf), axis=0, stable=False)

        def at(levels: Any) -> NDArray[Any]:
            places = indices_like((np.c_[levels] * (known - 1e-6).clip(min=0)).astype(int), cells)
            found = to_host(xp.take_along_axis(ascending, places, axis=0)).astype(float)
            return np.where(known > 0, found, np.nan)

        count = _QUANTILES if encoding.width <= _WIDE <= len(weights) else USUAL
        low, medians, high = at([0, 0.5, 1])
        unit = nonzero_or_one(np.nan_to_num(high - low))  # in which no square overflows
        offsets = xp.where(is_known, drawn - floats_like(low, cells), 0.0) / floats_like(
            unit, cells
        )
        centre = to_host(xp.sum(offsets, axis=0)) / nonzero_or_one(known)
        offsets = xp.where(is_known, offsets - floats_like(centre, cells), 0.0)
        spreads = np.sqrt(to_host(xp.sum(offsets**2, axis=0)) / nonzero_or_one(known))
        means = low + unit * centre
        deviations = unit * spreads
        level_shares = {}
        for j in (j for j, column in encoding.special.items() if column.levels):
            ranks = to_host(ascending[: int(known[j]), j]).round().astype(int)
            counts = np.bincount(ranks, minlength=len(encoding.column(j).levels))
            level_shares[j] = counts / max(known[j], 1)
        # Only what every candidate of a search reads can mark a row.
        marking = deviations.copy()
        columns = encoding.with_one_hot().special
        marking[[j for j, column in columns.items() if column.kind == "left out"]] = 0
        return Census(
            rows=rows,
            quantiles=at((np.arange(count) + 0.5) / count),
            medians=medians,
            means=means,
            deviations=deviations,
            missing=1 - known / drawn.shape[0],
            level_shares=level_shares,
            dummies=_dummies(cells, low, high, encoding),
            is_smooth=_is_smooth(offsets / floats_like(nonzero_or_one(spreads), cells)),
            marks=Marks.of(cells, means, marking),
        )

    def typical(self, encoding: Encoding) -> NDArray[Any]:
        """Each column's median, or its commonest unordered level."""
        found = self.medians.copy()
        for j, shares in self.level_shares.items():
            if encoding.column(j).kind == "unordered":
                found[j] = shares.argmax()
        return found

    def usual(self) -> NDArray[Any]:
        """USUAL rows, down which each column runs through its distribution."""
        groups = self.quantiles.reshape(USUAL, -1, self.quantiles.shape[1])
        found = groups.mean(axis=1)
        levels = list(self.level_shares)
        found[:, levels] = groups[:, groups.shape[1] // 2, levels]
        return found


def _by_weight(weights: NDArray[Any]) -> NDArray[Any]:
    """Positions of rows, each about as often as its weight asks."""
    count = max(len(weights), _LEAST_ROWS)
    ends = np.cumsum(weights / weights.max())
    return np.searchsorted(ends, (np.arange(count) + 0.5) / count * ends[-1])


def _dummies(
    cells: Array, low: NDArray[Any], high: NDArray[Any], encoding: Encoding
) -> list[list[int]]:
    """As `pandas.get_dummies` makes them, with all levels or without the first."""
    xp = array_namespace(cells)
    is_high = cells == floats_like(high, cells)
    is_an_end = is_high | (cells == floats_like(low, cells)) | xp.isnan(cells)
    has_two = to_host(xp.all(is_an_end, axis=0)) & (low < high)
    has_two[[j for j, column in encoding.special.items() if column.kind != "number"]] = False
    groups = list[list[int]]()
    is_taken = is_high[:, 0]
    for j in np.flatnonzero(has_two).tolist():
        if groups and groups[-1][-1] == j - 1 and not holds(xp.any(is_taken & is_high[:, j])):
            groups[-1].append(j)
            is_taken = is_taken | is_high[:, j]
        else:
            groups.append([j])
            is_taken = is_high[:, j]
    return [group for group in groups if len(group) > 1]


def _is_smooth(z_scores: Array) -> bool:
    xp = array_namespace(z_scores)
    rows, width = z_scores.shape
    if width < _SMOOTH**2:
        return False
    some = z_scores[: min(rows, _QUANTILES), :]
    near, far = (
        np.median(to_host(xp.mean((some[:, lag:] - some[:, :-lag]) ** 2, axis=0)))
        for lag in (1, width // 3)
    )
    return bool(_SMOOTH * near < min(far, 2))
