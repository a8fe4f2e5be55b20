"""What some rows were like, column by column. A model keeps that of its training rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import nonzero_or_one
from lpq._table.encoding import Encoding
from lpq._table.marks import Marks

USUAL = 16
"""So many values stand for a column where a cell is set against other rows' cells."""

_QUANTILES, _WIDE = 64, 256  # of a column; a table with more columns than that keeps only USUAL
_CELLS, _LEAST_ROWS, _MOST_ROWS = 2**20, 256, 2**14
_SMOOTH = 3.0  # by so many times, channels of a spectrum differ less from neighbours than others


class Census(NamedTuple):
    """Of `Encoding.cells`, in NumPy. A column without any cell has NaN."""

    rows: int
    quantiles: NDArray[Any]  # ascending; each row stands for an equal share of the known cells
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
    def of(cells: NDArray[Any], weights: NDArray[Any], encoding: Encoding, rows: int) -> "Census":
        """From a sample of that many rows."""
        drawn = cells if np.ptp(weights) == 0 else cells[_by_weight(weights)]
        is_known = ~np.isnan(drawn)
        known, count = is_known.sum(axis=0), _QUANTILES if encoding.width <= _WIDE else USUAL
        places = ((np.arange(count)[:, None] + 0.5) / count * known).astype(int)
        ascending = np.sort(drawn, axis=0)
        low, high = ascending[0], np.fmax.reduce(drawn)
        unit = nonzero_or_one(np.nan_to_num(high - low))  # in which no square overflows
        offsets = np.where(is_known, drawn - low, 0) / unit
        centre = offsets.sum(axis=0) / nonzero_or_one(known)
        offsets = np.where(is_known, offsets - centre, 0)
        spreads = np.sqrt(np.sum(offsets**2, axis=0) / nonzero_or_one(known))
        means, deviations = low + unit * centre, unit * spreads
        level_shares = {
            j: np.bincount(drawn[is_known[:, j], j].round().astype(int), minlength=len(levels))
            / max(known[j], 1)
            for j, column in encoding.special.items()
            if (levels := column.levels)
        }
        # Only what every candidate of a search reads can mark a row.
        marking, columns = deviations.copy(), encoding.with_one_hot().special
        marking[[j for j, column in columns.items() if column.kind == "left out"]] = 0
        return Census(
            rows=rows,
            quantiles=np.take_along_axis(ascending, places, axis=0),
            means=means,
            deviations=deviations,
            missing=1 - known / len(drawn),
            level_shares=level_shares,
            dummies=_dummies(cells, low, high, encoding),
            is_smooth=_is_smooth(offsets / nonzero_or_one(spreads)),
            marks=Marks.of(cells, means, marking),
        )

    def typical(self, encoding: Encoding) -> NDArray[Any]:
        """Each column's median, or its commonest unordered level."""
        found = self.quantiles[len(self.quantiles) // 2].copy()
        for j, shares in self.level_shares.items():
            if encoding.column(j).kind == "unordered":
                found[j] = shares.argmax()
        return found

    def usual(self) -> NDArray[Any]:
        """USUAL rows, down which each column runs through its distribution."""
        groups = self.quantiles.reshape(USUAL, -1, self.quantiles.shape[1])
        found, levels = groups.mean(axis=1), list(self.level_shares)
        found[:, levels] = groups[:, groups.shape[1] // 2, levels]
        return found


def _by_weight(weights: NDArray[Any]) -> NDArray[Any]:
    """Positions of rows, each about as often as its weight asks."""
    count = max(len(weights), _LEAST_ROWS)
    ends = np.cumsum(weights / weights.max())
    return np.searchsorted(ends, (np.arange(count) + 0.5) / count * ends[-1])


def _dummies(
    cells: NDArray[Any], low: NDArray[Any], high: NDArray[Any], encoding: Encoding
) -> list[list[int]]:
    """As `pandas.get_dummies` makes them, with all levels or without the first."""
    is_high = cells == high
    has_two = (is_high | (cells == low) | np.isnan(cells)).all(axis=0) & (low < high)
    has_two[[j for j, column in encoding.special.items() if column.kind != "number"]] = False
    groups, is_taken = list[list[int]](), np.ones(len(cells), bool)
    for j in np.flatnonzero(has_two).tolist():
        if not groups or groups[-1][-1] != j - 1 or (is_taken & is_high[:, j]).any():
            groups.append([])
            is_taken[:] = False
        groups[-1].append(j)
        is_taken |= is_high[:, j]
    return [group for group in groups if len(group) > 1]


def _is_smooth(z_scores: NDArray[Any]) -> bool:
    if z_scores.shape[1] < _SMOOTH**2:
        return False
    near, far = (
        np.median(
            np.mean((z_scores[:_QUANTILES, lag:] - z_scores[:_QUANTILES, :-lag]) ** 2, axis=0)
        )
        for lag in (1, z_scores.shape[1] // 3)
    )
    return bool(_SMOOTH * near < min(far, 2))
