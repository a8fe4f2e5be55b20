"""Reading and changing single cells of a table, which stays of the kind that the user gave."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lpq._arrays import as_float, floats_like, on_device, to_host
from lpq._table.frames import (
    as_frame,
    column_names,
    non_numeric_columns,
    select_columns,
    series_at,
    with_series,
)
from lpq._table.matrices import as_matrix
from lpq._table.spelling import numbers_in, text_of

Changes = Mapping[int, Mapping[int, Any]]
"""New cells, by the position of their column and then by that of their row."""


def cells_in(table: Any, positions: list[int]) -> NDArray[Any]:
    """Those columns as floats, or if some hold no numbers as objects, with None for a gap."""
    table = as_frame(table)
    table = select_columns(table if column_names(table) else to_host(table), positions)
    if not non_numeric_columns(table):
        return as_matrix(table, "X")
    found = np.empty(table.shape, object)
    for j in range(len(positions)):
        column = series_at(table, j)
        if column.dtype.kind == "M" and column.dropna().dt.normalize().equals(column.dropna()):
            column = column.dt.date
        found[:, j] = column.astype(object).where(column.notna(), None)
    return found


def with_cells(table: Any, changes: Changes) -> Any:
    """A copy with these cells. A column keeps its dtype if that can hold them."""
    frame = as_frame(table)
    if not column_names(frame):
        copy = np.array(as_float(to_host(table)))
        for position, new in changes.items():
            copy[list(new), position] = list(new.values())
        return floats_like(copy, as_float(table)) if on_device(table) else copy
    for position, new in changes.items():
        old = series_at(frame, position)
        column = _changed(old, new)
        is_wider = old.dtype.kind in "biuf" and column.dtype != old.dtype
        frame = with_series(frame, position, column, keeps_dtype=not is_wider)
    return frame if column_names(table) else frame.to_numpy(object)


def with_constant(table: Any, position: int) -> Any:
    """A copy in which that column is 0."""
    if column_names(table):
        return with_series(table, position, pd.Series(np.zeros(table.shape[0])), keeps_dtype=False)
    return with_cells(table, {position: dict.fromkeys(range(table.shape[0]), 0.0)})


def _changed(column: pd.Series, new: Mapping[int, Any]) -> pd.Series:
    cells = column.astype(object).tolist()
    dtype = column.dtype
    example = next(iter(column.dropna().astype(object)), None)
    for row, cell in new.items():
        cells[row] = _like(example if pd.isna(cells[row]) else cells[row], cell)
    changed = [cells[row] for row in new]
    is_nullable = hasattr(dtype, "na_value")
    if isinstance(dtype, pd.CategoricalDtype):
        levels = pd.Series([*dtype.categories, *changed]).dropna().unique()
        dtype = pd.CategoricalDtype(levels, dtype.ordered)
    elif dtype.kind in "biuf" and not all(isinstance(cell, Real | None) for cell in changed):
        dtype = object  # a column that had only gaps, or only the levels that look like numbers
    elif dtype.kind in "biu" and not all(isinstance(cell, Integral) for cell in changed):
        dtype = "Float64" if is_nullable else float
    elif dtype.kind in "iu" and dtype.itemsize < 8:  # the training range may need more bits
        dtype = "Int64" if is_nullable else int
    return pd.Series(cells, dtype=dtype)


def _like(old: Any, new: Any) -> Any:
    """A number, level or time in the type of the cell that it replaces, as far as that holds it."""
    if not text_of(new):
        return None
    if isinstance(old, str):
        return text_of(new)
    if isinstance(old, pd.Period):
        return pd.Period(new, old.freq)
    if isinstance(old, datetime) and isinstance(new, date):
        moment = new if isinstance(new, datetime) else datetime.combine(new, time())
        return moment if old.tzinfo is None else moment.replace(tzinfo=UTC).astimezone(old.tzinfo)
    if not isinstance(old, Real | np.bool_):
        return new
    number = float(new) if isinstance(new, Real) else numbers_in(pd.Series([text_of(new)]))[0]
    if number != number:
        return new
    if isinstance(old, bool | np.bool_) and number in (0, 1):
        return bool(number)
    return int(number) if isinstance(old, Integral) and number.is_integer() else float(number)
