"""From a user's table to the features that a model gets, and back.

    table  --cells-->  a number for each cell  --features-->  what a dissimilarity compares

A column of three or more unordered levels becomes one-hot features, one for each level. For a model
that looks levels up, it stays one feature: their ranks. Any other column is one feature. No code
outside this package knows which features belong together.
"""

import math
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import (
    Array,
    array_namespace,
    floats_like,
    indices_like,
    nonzero_or_one,
    to_host,
    truths_like,
)
from lpq._forks import cached_property
from lpq._printing import as_objects, cell_text
from lpq._rows.blocks import row_slices
from lpq._table.column import Column
from lpq._table.frames import (
    as_frame,
    column_names,
    non_numeric_columns,
    select_columns,
    series_at,
)
from lpq._table.matrices import InputTable, as_matrix, as_table, refuse_dask, refuse_empty_rows
from lpq._table.partitions import Partitions

FAR = 10.0
"""How far beyond the last rank a detector puts what training never saw."""

_NUMBER = Column()
_MOST_RECODED = 50  # levels
_CELLS_AT_ONCE = 2**22  # that are copied out of a frame


@dataclass(frozen=True, eq=False)
class Encoding:
    """That of one table. It stays in NumPy when its model moves to a device."""

    names: list[Any] | None
    width: int  # the number of columns
    special: dict[int, Column] = field(default_factory=dict)  # those that are no plain numbers
    keeps_ranks: bool = False  # in place of one-hot features

    def column(self, position: int) -> Column:
        return self.special.get(position, _NUMBER)

    def name(self, position: int) -> Any:
        """What a message calls a column."""
        return self.names[position] if self.names else position

    @cached_property
    def is_numeric(self) -> bool:
        """Whether its rows come and go as matrices of floats, on any device."""
        kinds = {"number", "empty"} | (set() if self.names else {"left out"})
        return all(column.kind in kinds for column in self.special.values())

    @property
    def unread(self) -> list[Any]:
        """The names of the columns that no model reads."""
        return [self.name(j) for j, c in self.special.items() if c.kind in ("empty", "left out")]

    @cached_property
    def has_blanks(self) -> bool:
        """Whether a blank cell has a meaning in some column of numbers."""
        return not np.isnan(self._blanks).all()

    @cached_property
    def level_counts(self) -> NDArray[Any]:
        """For each column with three or more unordered levels their number, and else 0."""
        counts = np.zeros(self.width, int)
        for j, column in self.special.items():
            if column.kind == "unordered" and len(column.levels) > 2:  # two need only their ranks
                counts[j] = len(column.levels)
        return counts

    def with_one_hot(self) -> "Encoding":
        """For the same table. It leaves out a column that would take too many features."""
        if not self.keeps_ranks:
            return self
        too_many = np.flatnonzero(self.level_counts > _MOST_RECODED).tolist()
        special = self.special | dict.fromkeys(too_many, Column("left out"))
        return replace(self, special=special, keeps_ranks=False)

    def features_from(self, other: "Encoding", rows: Array) -> Array:
        """From the features of the encoding whose `with_one_hot` this is."""
        if self.keeps_ranks or not other.is_rank.any():
            return rows
        xp = array_namespace(rows)
        is_rank = truths_like(other.is_rank, rows)
        return self.features(xp.where(is_rank, xp.round(rows), rows))

    # From the table to the features.

    def encode(self, X: Any, name: str = "X", warns: bool = True) -> InputTable:
        """The features of a table's rows. Those of a Dask array are not computed."""
        if isinstance(X, Partitions):
            table = as_table(X.as_array(partial(self.cells, name=name, warns=warns)))
            return table._replace(columns=self.feature_columns).mapped(self.features)
        frame = as_frame(X)
        if not self.is_numeric or non_numeric_columns(frame):
            return InputTable(self.features(self.cells(frame, name, warns)), self.feature_columns)
        if (table := as_table(X)).values.shape[1] != self.width:
            return table  # for the caller's error
        return table._replace(columns=self.names).mapped(self._checked_features)

    def cells(self, X: Any, name: str = "X", warns: bool = True) -> NDArray[Any]:
        """A number for each cell of a frame or of rows of objects, in NumPy."""
        refuse_dask(X, "A model of a table with text, levels or dates")
        table = X if column_names(X) else np.array(X, dtype=object)
        if len(table.shape) != 2 or table.shape[1] != self.width or not table.shape[0]:
            raise ValueError(
                f"{name} must have rows, and the {self.width} columns of training, got the shape "
                f"{table.shape}. Pass a data frame with those columns."
            )
        is_text = np.zeros(self.width, bool)
        is_text[non_numeric_columns(table) if column_names(X) else slice(None)] = True
        is_text[[j for j, column in self.special.items() if column.levels or column.tick]] = True
        cells = np.empty(table.shape)
        is_empty = np.ones(len(cells), bool)
        for own in row_slices(int((~is_text).sum()), len(cells), _CELLS_AT_ONCE, least=1):
            columns = np.flatnonzero(~is_text)[own]
            cells[:, columns] = numbers = as_matrix(select_columns(table, columns.tolist()), name)
            is_empty &= np.isnan(numbers[:, self.is_read[columns]]).all(axis=1)
        for j in np.flatnonzero(is_text).tolist():
            column = series_at(table, j)
            cells[:, j] = self.column(j).numbers(column, self.name(j), warns)
            if self.is_read[j] and is_empty.any():
                is_empty &= np.isnan(cells[:, j]) & column.isna().to_numpy()
        self.check_rows(np.where(is_empty, np.nan, 0.0)[:, None])
        return cells

    def check_rows(self, cells: Array, first_row: int = 0) -> None:
        """Refuse a row without any cell. A blank tick box is one."""
        if not self.has_blanks:
            refuse_empty_rows(cells, first_row)

    def features(self, cells: Array) -> Array:
        """From `cells`, on any device."""
        if not self.special:
            return cells
        xp = array_namespace(cells)
        for codes in self._codes:
            cells = xp.where(cells == floats_like(codes, cells), math.nan, cells)
        if self.has_blanks:
            cells = xp.where(xp.isnan(cells), floats_like(self._blanks, cells), cells)
        cells = self._where_read(cells, 1.0)  # models ignore a constant
        if (is_empty := self.is_watched & self.has_kind("empty")[self._starts]).any():
            cells = xp.where(truths_like(is_empty, cells) & ~xp.isnan(cells), FAR, cells)
        if self.n_features == self.width:
            return cells
        repeated = self.by_feature(cells)
        ranks = floats_like(self._ranks, cells)
        is_level = xp.astype(repeated == ranks, cells.dtype)
        is_kept = xp.isnan(ranks) | xp.isnan(repeated)
        if self.is_watched.any():  # an unseen level keeps its number, which is far from 0 and 1
            is_kept = is_kept | (repeated >= floats_like(self.by_feature(self.level_counts), cells))
        return xp.where(is_kept, repeated, is_level)

    def room_before_codes(self, rows: NDArray[Any]) -> NDArray[Any]:
        """How far each feature can move before it is a code."""
        codes = self.by_feature(np.nan_to_num(self._codes, nan=np.inf))
        return np.abs(rows[:, None, :] - codes).min(axis=1, initial=np.inf)

    # From the features to the table.

    def nearest_cells(self, rows: Array) -> NDArray[Any]:
        """From features to `cells`, in NumPy. A row between unordered levels gets the nearest."""
        rows = to_host(rows).astype(float)
        cells = rows[:, self._starts]
        for j, own in self._one_hot.items():
            cells[:, j] = np.where(np.isnan(cells[:, j]), np.nan, rows[:, own].argmax(axis=1))
        return cells

    def decode(self, rows: Array) -> Array:
        """From features to the user's numbers, levels and times. Levels and times make objects."""
        if self.is_numeric:
            return self._where_read(rows, math.nan)
        cells = self.nearest_cells(rows)
        found = cells.astype(object)
        for j, column in self.special.items():
            found[:, j] = as_objects(map(column.cell, cells[:, j].tolist()))
        return found

    def text(self, feature: int, value: float, spread: float = 0.0) -> str:
        """A feature's value in the user's terms: whole, or with the digits that a spread needs."""
        column = self.column(int(self._owners[feature]))
        return cell_text(column.cell(value) if column.tick else value, spread)

    def with_changed_cells(self, rows: Array, changed: Any, name: str) -> Array:
        """Features for a table that was made from `decode(rows)`.

        A row may lie between levels. It stays there unless its level was changed.
        """
        given = self.encode(changed, name).values
        if self.is_numeric or given.shape != rows.shape:
            return given
        shown = self.encode(self.decode(rows)).values
        is_changed = self.by_feature(self.by_column(1.0 * (given != shown))) > 0
        return floats_like(np.where(is_changed, given, to_host(rows)), rows)

    # Between features and columns. Values lie along the last axis.

    @property
    def n_features(self) -> int:
        return len(self._owners)

    @cached_property
    def feature_columns(self) -> list[Any] | None:
        """For each feature the name of its column, if the columns have names."""
        if self.n_features == self.width:
            return self.names
        return [self.name(j) for j in self._owners.tolist()]

    @property
    def feature_keys(self) -> list[tuple[int, Any]]:
        """For each feature: its column's position, and any level that a high value means."""
        keys = []
        for j in range(self.width):
            levels = self.column(j).levels if self.column(j).kind == "unordered" else (None,)
            levels = (None,) if self.keeps_ranks and self.level_counts[j] else levels
            keys += [(j, level) for level in (levels if j in self._one_hot else levels[-1:])]
        return keys

    def feature_names(self, names: NDArray[Any]) -> NDArray[Any]:
        """From those of the columns, as scikit-learn makes them: "site=west"."""
        keys = self.feature_keys
        return as_objects(names[j] if level is None else f"{names[j]}={level}" for j, level in keys)

    def features_of(self, columns: list[int]) -> list[int]:
        """The positions of these columns' features, column after column."""
        if self.n_features == self.width:
            return columns
        return [i for j in columns for i in np.flatnonzero(self._owners == j).tolist()]

    def by_feature(self, values: Array) -> Array:
        """A value for each column, repeated for its features."""
        if self.n_features == self.width:
            return values
        return array_namespace(values).take(values, indices_like(self._owners, values), axis=-1)

    def by_column(self, values: Array) -> Array:
        """A value for each feature, summed over each column."""
        if self.n_features == self.width:
            return values
        return floats_like(np.add.reduceat(to_host(values), self._starts, axis=-1), values)

    def shared_out(self, values: NDArray[Any]) -> NDArray[Any]:
        """A value for each column, in equal parts for its features."""
        return self.by_feature(values / np.bincount(self._owners))

    def means(self, values: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        """`by_column`, as weighted means."""
        return self.by_column(values * weights) / nonzero_or_one(self.by_column(weights))

    def ranges(self, values: NDArray[Any], otherwise: NDArray[Any]) -> NDArray[Any]:
        """For each column: how far its levels' values lie apart, or its feature's `otherwise`."""
        found = otherwise[..., self._starts]
        for j, own in self._one_hot.items():
            found[..., j] = np.ptp(values[..., own], axis=-1)
        return found

    def at_own_levels(self, values: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
        """For each row and column: the value of its one feature, or of that row's level."""
        places = np.tile(self._starts, (len(rows), 1))
        for j, own in self._one_hot.items():
            places[:, j] += rows[:, own].argmax(axis=1)
        return np.take_along_axis(values, places, axis=1)

    def level_shares(self, rows: NDArray[Any], means: NDArray[Any]) -> NDArray[Any]:
        """For each cell of `rows`, its unordered level's share in `means`, or NaN."""
        shares = self.at_own_levels(means, rows)
        is_first_of_two = (self.nearest_cells(rows) < 0.5) & ~self.is_one_hot[self._starts]
        shares = np.where(is_first_of_two, 1 - shares, shares)
        return np.where(self.has_kind("unordered")[self._starts], shares, np.nan)

    def leading_contrasts(self, vectors: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        """Weighted vectors with one entry a column. Levels count by their strongest contrast."""
        found = vectors[:, self._starts]
        for j, own in self._one_hot.items():
            contrast = np.linalg.eigh(vectors[:, own].T * weights @ vectors[:, own])[1][:, -1]
            found[:, j] = vectors[:, own] @ contrast * np.sign(contrast[np.abs(contrast).argmax()])
        return found

    def has_kind(self, *kinds: str) -> NDArray[Any]:
        """For each feature, whether its column is of one of these kinds."""
        found = np.full(self.width, "number" in kinds)
        found[list(self.special)] = [column.kind in kinds for column in self.special.values()]
        return found[self._owners]

    @property
    def is_one_hot(self) -> NDArray[Any]:
        """For each feature, whether it is one of several of its column."""
        return ~np.isnan(self._ranks)

    @property
    def is_rank(self) -> NDArray[Any]:
        """For each feature, whether it numbers levels that have no order."""
        return self.keeps_ranks & (self.level_counts[self._owners] > 0)

    @cached_property
    def _owners(self) -> NDArray[Any]:
        """The position of each feature's column."""
        counts = 1 if self.keeps_ranks else np.maximum(self.level_counts, 1)
        return np.repeat(np.arange(self.width), counts)

    @cached_property
    def _starts(self) -> NDArray[Any]:
        """The position of each column's first feature."""
        return np.flatnonzero(np.diff(self._owners, prepend=-1))

    @cached_property
    def _one_hot(self) -> dict[int, slice]:
        """The features of each column that has several."""
        ends = np.r_[self._starts, self.n_features]
        return {j: slice(*ends[j : j + 2]) for j in np.flatnonzero(np.diff(ends) > 1).tolist()}

    @cached_property
    def _ranks(self) -> NDArray[Any]:
        """For each one-hot feature that of its level, and else NaN."""
        ranks = np.full(self.n_features, np.nan)
        for own in self._one_hot.values():
            ranks[own] = range(own.stop - own.start)
        return ranks

    @cached_property
    def is_read(self) -> NDArray[Any]:
        """For each column, whether it is not left out."""
        return ~self.has_kind("left out")[self._starts]

    @cached_property
    def is_watched(self) -> NDArray[Any]:
        """For each column, whether an unseen cell gets a far number."""
        return np.array([self.column(j).unseen is not None for j in range(self.width)])

    @cached_property
    def _blanks(self) -> NDArray[Any]:
        """For each column of numbers, what a blank cell stands for."""
        blanks = np.full(self.width, np.nan)
        for j, column in self.special.items():
            blanks[j] = np.nan if column.levels or column.blank is None else column.blank
        return blanks

    @cached_property
    def _codes(self) -> NDArray[Any]:
        """Rows with a code, or NaN, for each column. A fraction also stands as float32 has it."""
        found = {j: _with_roundings(column.codes) for j, column in self.special.items()}
        codes = np.full((max(map(len, found.values()), default=0), self.width), np.nan)
        for j, own in found.items():
            codes[: len(own), j] = own
        return codes

    def _where_read(self, cells: Array, otherwise: float) -> Array:
        if self.is_read.all():
            return cells
        is_read = truths_like(self.is_read, cells)
        return array_namespace(cells).where(is_read, cells, otherwise)

    def _checked_features(self, cells: Array) -> Array:
        self.check_rows(cells)
        return self.features(cells)


def _with_roundings(codes: tuple[float, ...]) -> list[float]:
    fractions = [np.float32(code) for code in codes if not code.is_integer()]
    return sorted({*codes, *map(float, fractions), *(float(str(code)) for code in fractions)})
