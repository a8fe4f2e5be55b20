"""Each column's whole effect in the user's units and levels, over the rows' distribution."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array
from lpq._inspection.pipelines import FittedPipeline
from lpq._model.tables import titled
from lpq._printing import Table, as_objects
from lpq._table.column import Column

_ONE_DEVIATION = [0.16, 0.84]  # the quantiles that lie so far on either side of a normal mean
_TURN = 0.3  # of the larger of a rise and a fall


class Curve(NamedTuple):
    """The effect of one column. It is empty if the model does not read that."""

    column: Column
    places: NDArray[Any]  # numbers, nanoseconds or ranks of levels, ascending; NaN is last, a gap
    shares: NDArray[Any]  # of the training rows, nearest to each place
    values: NDArray[Any]  # a row for each place, and a column for each output

    @property
    def cells(self) -> NDArray[Any]:
        """The places as the user knows them."""
        return as_objects(map(self.column.cell, self.places.tolist()))

    @property
    def size(self) -> float:
        return float(self.shares @ np.abs(self.values).sum(axis=1))

    @property
    def turns(self) -> bool:
        """Whether its largest output both rises and falls notably, where the rows lie."""
        values = self.values[~np.isnan(self.places) & (self.shares > 0)]
        if self.column.kind == "unordered" or not len(values):
            return False
        own = values[:, np.ptp(values, axis=0).argmax()]
        rise, fall = (np.max(way * own - np.minimum.accumulate(way * own)) for way in (1, -1))
        return bool(min(rise, fall) > _TURN * max(rise, fall))

    def at(self, other: "Curve") -> NDArray[Any]:
        """Its values at the places of another model's curve, and NaN where it has none."""
        if not len(self.places):
            return np.zeros(other.values.shape)
        is_known = ~np.isnan(self.places)
        found = np.full(other.values.shape, np.nan)
        if self.column.levels or other.column.levels:
            own = dict(zip(self.cells.tolist(), self.values, strict=True))
            found[:] = [own.get(cell, found[0]) for cell in other.cells.tolist()]
        elif is_known.any():
            found = _interpolated(other.places, self.places[is_known], self.values[is_known])
        found[np.isnan(other.places)] = np.nan if is_known.all() else self.values[-1]
        return found

    def table(self, outputs: Sequence[str]) -> Table:
        return Table(value=self.cells, share=self.shares, **titled("effect", outputs, self.values))


class Curves:
    """Those of one model, by the position of their column. It keeps neither model nor rows."""

    def __init__(self, pipeline: FittedPipeline, block: Array = None) -> None:
        """A model of distances is averaged over these scaled rows, if any."""
        model = pipeline.model
        census = model.space.census
        self._encoding = model.space.encoding
        self.verdicts = model.verdicts
        self._cells, self._values = model.column_effects(block)
        self._quantiles = census.quantiles
        self._missing = census.missing
        self._level_shares = census.level_shares
        if pipeline.steps and self._encoding.is_numeric:
            rows = range(max(1, *map(len, self._cells)))
            padded = [np.r_[cells, np.full(len(rows), np.nan)][rows] for cells in self._cells]
            columns = pipeline.in_users_terms(np.column_stack(padded)).T
            self._cells = [new[: len(old)] for old, new in zip(self._cells, columns, strict=True)]
            self._quantiles = pipeline.in_users_terms(self._quantiles)

    def __len__(self) -> int:
        return len(self._cells)

    def __getitem__(self, j: int) -> Curve:
        order = np.argsort(self._cells[j])
        places = self._cells[j][order]
        values = self._values[j][order]
        column = self._encoding.column(j)
        is_known = ~np.isnan(places)
        if not is_known.any():
            return Curve(column, places, self._missing[j] * np.ones(len(places)), values)
        if column.levels:
            grid = np.flatnonzero(
                self._level_shares[j] + np.isin(range(len(column.levels)), places.round())
            )
            shares = self._level_shares[j][grid]
        else:
            quantiles = self._quantiles[:, j]
            is_new = ~np.isclose(
                places[is_known, None], quantiles, 1e-9, 1e-9 * np.ptp(places[is_known])
            ).any(axis=1)
            grid = np.union1d(places[is_known][is_new], quantiles[~np.isnan(quantiles)])
            shares = np.mean(quantiles[:, None] == grid, axis=0)
        found = _interpolated(grid, places[is_known], values[is_known])
        shares = np.r_[shares * (1 - self._missing[j]), self._missing[j]][
            : len(grid) + (~is_known).sum()
        ]
        return Curve(
            column, np.r_[grid, places[~is_known]], shares, np.r_[found, values[~is_known]]
        )

    def slopes(self) -> NDArray[Any]:
        """For each column of numbers and each output: the rise over about a standard deviation."""
        found = np.zeros((len(self), len(self.verdicts.outputs)))
        ends = np.quantile(self._quantiles, _ONE_DEVIATION, axis=0)
        for j, (cells, values) in enumerate(zip(self._cells, self._values, strict=True)):
            order = np.argsort(cells)[: np.count_nonzero(~np.isnan(cells))]
            if len(order):
                found[j] = (
                    np.diff(_interpolated(ends[:, j], cells[order], values[order]), axis=0)[0] / 2
                )
        return found


def _interpolated(places: NDArray[Any], known: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    return np.column_stack([np.interp(places, known, each) for each in values.T])
