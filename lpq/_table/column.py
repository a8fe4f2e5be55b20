"""One of the user's columns: from its cells to one number each, and back."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lpq._arguments import listed, warn
from lpq._forks import cached_property
from lpq._table.spelling import Spellings, folded, numbers_in, text_of
from lpq._table.times import TICKS, Times, time_at, times_in, typed_times

NO_VALUE = frozenset({"", "nan", "nat", "<na>"})
"""What Python writes for a missing number or time, in lower case."""


class Distinct(NamedTuple):
    """A column as its different cells, so that each is read only once."""

    cells: list[Any]
    places: NDArray[Any]  # of each row's cell among those, or −1 for a missing one

    @classmethod
    def of(cls, column: pd.Series, name: Any) -> "Distinct":
        try:
            places, cells = pd.factorize(column)
        except TypeError as error:
            raise TypeError(
                f"Column {name!r} of X has cells that are no single values ({error}). Give each "
                "value a column, or drop it."
            ) from None
        values = np.asarray(cells)
        return cls(list(values) if values.dtype.kind == "f" else cells.tolist(), places)

    def texts(self) -> pd.Series:
        return pd.Series([text_of(cell) for cell in self.cells], dtype=object)

    def values(self) -> pd.Series:
        """The texts of those that stand for a number or a time, if they are not missing."""
        texts = self.texts().str.strip()
        return texts[~texts.str.lower().isin(NO_VALUE)]

    def by_row(self, numbers: Any, missing: float = math.nan) -> NDArray[Any]:
        """From a number for each different cell to one for each row."""
        return np.append(np.asarray(numbers, float), missing)[self.places]


def is_filled(column: pd.Series) -> NDArray[Any]:
    """For each cell, whether it is neither missing nor blank."""
    distinct = Distinct.of(column, column.name)
    return distinct.by_row(distinct.texts() != "", 0) > 0


@dataclass(frozen=True)
class Column:
    """How it is read. A level's number is its rank, and a time's number its nanoseconds."""

    kind: str = "number"  # or "unordered", "ordered", "empty", "left out", or a kind of time
    levels: tuple[Any, ...] = ()
    blank: float | None = None  # the number of a blank cell, unless that is missing
    codes: tuple[float, ...] = ()  # numbers that stand for a missing cell
    has_zone: bool | None = None  # of times; None takes both
    is_day_first: bool | None = None  # of dates as text, if training showed it
    unseen: float | None = None  # the number of a cell unlike all of training, unless it is missing

    @property
    def is_valid(self) -> bool:
        if self.kind not in ("unordered", "ordered"):
            return self.kind in ("number", "empty", "left out", *TICKS) and not self.levels
        return 0 < len(self.levels) == len(set(map(text_of, self.levels)))

    @property
    def tick(self) -> float:
        """For a time, the least step that `cell` shows, in nanoseconds. Else 0."""
        return TICKS.get(self.kind, 0.0)

    def numbers(self, column: pd.Series, name: Any, warns: bool = True) -> NDArray[Any]:
        """One for each cell, with NaN for a missing one or an unknown level."""
        if self.kind in ("empty", "left out"):
            return np.where(is_filled(column) if self.unseen else column.notna(), 0.0, np.nan)
        is_its_kind = (column.dtype.kind == "m") == (self.kind in ("duration", "time of day"))
        if self.tick and is_its_kind and (times := typed_times(column)) is not None:
            return self._checked(times, name)
        distinct = Distinct.of(column, name)
        if self.levels:
            return self._ranks(distinct, name, warns)
        texts = distinct.values()
        if self.tick:
            found = self._checked(times_in(texts, self.kind, self.is_day_first, name), name)
        else:
            found = numbers_in(texts).to_numpy()
        if unread := texts[np.isnan(found)].tolist():
            wanted = {"time": "dates", "time of day": "times of day"}.get(
                self.kind, f"{self.kind}s"
            )
            raise ValueError(
                f"Column {name!r} {'' if self.tick else 'of X '}does not hold {wanted}, as in "
                f"training: it has {listed(unread)}. Convert it, and leave missing cells empty."
            )
        return distinct.by_row(pd.Series(found, texts.index).reindex(range(len(distinct.cells))))

    def cell(self, number: float) -> Any:
        """The nearest level or time, or the number itself. None stands for no value."""
        if self.kind == "left out" or (number != number and (self.tick or self.levels)):
            return None
        if self.tick:
            return time_at(number, self.kind, self.has_zone)
        if self.levels:
            return self.levels[min(max(round(number), 0), len(self.levels) - 1)]
        return number

    def rank(self, cell: Any, name: Any) -> float:
        """That of a cell's level, or NaN."""
        if not text_of(cell):
            return math.nan if self.blank is None else self.blank
        place = self._spellings.place(cell, f"Column {name!r} of X")
        return place if place == place else self.unseen or math.nan

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings(self.levels, folded if self.levels[0] == "" else None)

    def _ranks(self, distinct: Distinct, name: Any, warns: bool) -> NDArray[Any]:
        ranks = [self.rank(cell, name) for cell in distinct.cells]
        unknown = {
            text_of(c) for c, rank in zip(distinct.cells, ranks, strict=True) if rank != rank
        }
        if warns and (unknown := unknown - {""}):
            warn(
                f"Column {name!r} has levels that training saw once or never: "
                f"{listed(sorted(unknown))}. They count as missing."
            )
        blank = self.rank(None, name)
        if warns and blank == blank and (level := self.cell(blank)) and (distinct.places < 0).any():
            warn(
                f"Column {name!r} has empty cells. Training had none, but had the level {level!r}, "
                "which read_csv takes for an empty cell. So they count as that level."
            )
        return distinct.by_row(ranks, blank)

    def _checked(self, times: Times, name: Any) -> NDArray[Any]:
        if {self.has_zone, times.has_zone} == {True, False}:
            now, then = ("a", "none") if times.has_zone else ("no", "one")
            raise ValueError(
                f"Column {name!r} of X has {now} time zone, and had {then} in training, so its "
                "times could be off by hours. Make it the same, as Series.dt.tz_localize does."
            )
        return times.values
