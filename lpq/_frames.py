"""The one place that knows the kinds of data frame: pandas, Polars, Arrow and their relatives."""

from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import (
    is_into_dataframe,
    is_pandas_like_dataframe,
    is_pandas_like_series,
    is_polars_lazyframe,
    is_pyarrow_table,
)

_TIMES = nw.Datetime, nw.Date, nw.Duration


def column_names(table: Any) -> list[Any] | None:
    """The names of a data frame's columns, of whatever type."""
    if is_polars_lazyframe(table):
        raise TypeError("A Polars LazyFrame holds no rows yet. Pass frame.collect().")
    if is_pyarrow_table(table) or hasattr(table, "column_names"):  # its `columns` are arrays
        return list(table.column_names)
    return list(table.columns) if hasattr(table, "columns") else None


def has_index(table: Any) -> bool:
    """Whether it is a frame or a series whose rows have labels, as in pandas."""
    return is_pandas_like_dataframe(table) or is_pandas_like_series(table)


def single_column(frame: Any, position: int) -> Any:
    """That column as a frame of its own."""
    if has_index(frame):  # narwhals refuses names that occur twice
        return frame.iloc[:, [position]]
    return nw.from_native(frame)[:, [position]].to_native()


def with_times_as_numbers(table: Any) -> Any:
    """Durations in nanoseconds, and dates in nanoseconds since 1970. A missing one is NaN.

    Each library counts in a unit of the column's own, and gives a missing time as −9.2e18.
    """
    if isinstance(table, np.ndarray):
        return _nanoseconds(table) if table.dtype.kind in "mM" else table
    if has_index(table):  # the schema of a wide frame would take longer than the prediction
        if table.ndim != 2 or not any(dtype.kind in "mM" for dtype in set(table.dtypes)):
            return table
        table = table.set_axis(range(table.shape[1]), axis=1)
    if not is_into_dataframe(table):
        return table
    frame = nw.from_native(table)
    times = [name for name, dtype in frame.schema.items() if dtype in _TIMES]
    if not times:
        return table
    columns = (_without_zone(c) if c.name in times else c for c in frame.iter_columns())
    return np.column_stack([with_times_as_numbers(column.to_numpy()) for column in columns])


def _without_zone(times: nw.Series[Any]) -> nw.Series[Any]:
    if times.dtype == nw.Date:
        return times.cast(nw.Datetime())
    if getattr(times.dtype, "time_zone", None) is None:
        return times
    return times.dt.convert_time_zone("UTC").dt.replace_time_zone(None)


def _nanoseconds(times: Any) -> Any:
    durations = times if times.dtype.kind == "m" else times - np.datetime64("1970-01-01")
    return durations / np.timedelta64(1, "s") * 1e9  # in integers, nanoseconds could overflow
