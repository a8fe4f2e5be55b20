"""Data frames of any library. Only this module knows which kind it has.

Columns that hold no plain numbers are read as pandas series, whatever library they came from.
"""

import datetime
from collections import Counter
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from narwhals.dependencies import (
    is_into_dataframe,
    is_pandas_like_dataframe,
    is_pandas_like_series,
    is_polars_dataframe,
    is_polars_lazyframe,
    is_polars_series,
    is_pyarrow_chunked_array,
    is_pyarrow_table,
)
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing

from lpq._arguments import listed
from lpq._arrays import on_device, take_rows, to_host, unmasked

_NO_NUMBERS = str, datetime.date, datetime.time, datetime.timedelta, pd.Period


def column_names(table: Any) -> list[Any] | None:
    """The names of a data frame's columns, of whatever type."""
    if type(table) is np.ndarray:
        return None
    if isinstance(table, pd.DataFrame):
        return table.columns.tolist()
    if is_polars_lazyframe(table):
        raise TypeError("A Polars LazyFrame holds no rows yet. Pass frame.collect().")
    if is_pyarrow_table(table) or hasattr(table, "column_names"):  # its `columns` are arrays
        return list(table.column_names)
    return list(table.columns) if hasattr(table, "columns") else None


def has_index(table: Any) -> bool:
    """Whether it is a frame or a series whose rows have labels, as in pandas."""
    return is_pandas_like_dataframe(table) or is_pandas_like_series(table)


def row_ids(table: Any, rows: int) -> NDArray[Any]:
    """What users call its rows: the index of a pandas frame, or else their positions."""
    if not has_index(table):
        return np.arange(rows)
    is_plain = table.index.dtype.kind in "iu"
    return table.index.to_numpy() if is_plain else np.fromiter(table.index, object, rows)


def as_frame(table: Any) -> Any:
    """An array or a list of rows that holds text or times, as a frame. Anything else as it is."""
    if not isinstance(table, np.ndarray | list | tuple):
        return table
    if isinstance(table, np.ndarray) and table.dtype.kind not in "OUTmM":
        return table
    cells = unmasked(table)
    cells = cells if isinstance(cells, np.ndarray) else np.array(cells, object)
    if cells.ndim != 2:
        return table
    if cells.dtype.kind in "mM":
        return pd.DataFrame(cells)
    try:
        cells.astype(float)
    except (TypeError, ValueError):
        if any(isinstance(cell, _NO_NUMBERS) for cell in cells.flat):
            return pd.DataFrame(cells.astype(object))
    return table


def select_rows(table: Any, positions: NDArray[Any]) -> Any:
    """Those rows of a frame, a series, an array or a list, as one of the same kind."""
    return take_rows(table, positions) if on_device(table) else _safe_indexing(table, positions)


def select_columns(table: Any, positions: list[int]) -> Any:
    """Those columns of a frame or a NumPy matrix, as a table of the same kind."""
    if isinstance(table, np.ndarray):
        return table[:, positions]
    if has_index(table):  # narwhals refuses names that occur twice
        return table.iloc[:, positions]
    return nw.from_native(_whole(table))[:, positions].to_native()


def select_by_name(frame: Any, names: list[Any], optional: list[Any]) -> Any:
    """Those columns, in that order. If it has none of them, the frame as it is.

    Optional ones that it lacks are added, empty.
    """
    given = column_names(frame) or []
    if set(given).isdisjoint(names):
        return frame
    if lacking := [name for name in optional if isinstance(name, str) and name not in given]:
        filled = nw.from_native(_whole(frame)).with_columns(
            nw.lit(np.nan).alias(name) for name in lacking
        )
        frame = filled.to_native()
        given = given + lacking
    counts = Counter(given)
    if missing := [name for name in names if not counts[name]]:
        raise ValueError(
            f"X lacks columns that the model was trained with: {listed(missing)}. Add them, with "
            "NaN where a value is not known."
        )
    if twice := [name for name in names if counts[name] > 1]:
        raise ValueError(f"X has {listed(twice)} more than once. Rename or drop the others.")
    places = {name: position for position, name in enumerate(given)}
    return select_columns(frame, [places[name] for name in names])


def non_numeric_columns(frame: Any) -> list[int]:
    """The positions of the columns whose dtype is no kind of number. An array has none."""
    if type(frame) is np.ndarray:
        return []
    if has_index(frame):  # the schema of a wide frame would take longer than the prediction
        dtypes = frame.dtypes.tolist() if frame.ndim == 2 else []
        return [i for i, dtype in enumerate(dtypes) if dtype.kind not in "biufc"]
    dtypes = (
        nw.from_native(_whole(frame)).schema.dtypes() if is_into_dataframe(_whole(frame)) else []
    )
    return [i for i, dtype in enumerate(dtypes) if not (dtype.is_numeric() or dtype == nw.Boolean)]


def is_all_float32(table: Any) -> bool:
    """Whether it is a frame of Polars or Arrow whose every column has that type."""
    if has_index(table) or not is_into_dataframe(_whole(table)):
        return False
    return set(nw.from_native(_whole(table)).schema.dtypes()) == {nw.Float32()}


def _whole(table: Any) -> Any:
    """Arrow's RecordBatch as a Table, which narwhals knows."""
    arrow = nw.dependencies.get_pyarrow()
    is_batch = arrow is not None and isinstance(table, arrow.RecordBatch)
    return arrow.Table.from_batches([table]) if is_batch else table


def series_at(table: Any, position: int) -> pd.Series:
    """One column of a frame or a matrix."""
    if has_index(table):
        return as_series(table.iloc[:, position])
    if is_into_dataframe(_whole(table)):
        column = nw.from_native(_whole(table))[:, position]
        try:
            return as_series(column.to_native())
        except (TypeError, ValueError, NotImplementedError) as error:
            raise TypeError(
                f"Column {column.name!r} has a type that cannot be read ({error}). Convert it to "
                "numbers, text or dates."
            ) from error
    return pd.Series(to_host(table[:, position]))


def as_series(column: Any) -> pd.Series:
    """A column of any library in pandas' own dtypes, with its declared order and its time zone."""
    if is_polars_series(column):
        return _from_polars(nw.from_native(column, series_only=True))
    if isinstance(column, pd.Series) and isinstance(column.dtype, pd.ArrowDtype):
        column = column.array.__arrow_array__()
    return column if isinstance(column, pd.Series) else column.to_pandas()


def as_vector(values: Any) -> NDArray[Any]:
    """Labels, targets, groups or weights in NumPy. Arrow's own way there loses some nulls."""
    if is_pyarrow_table(values):
        return values.to_pandas().to_numpy()
    if isinstance(values, np.ndarray) and values.dtype.names and values.ndim == 1:
        return pd.DataFrame(values).to_numpy()
    is_arrow = is_pyarrow_chunked_array(values) or hasattr(values, "dictionary_decode")
    return to_host(as_series(values) if is_arrow else values)


def with_series(frame: Any, position: int, column: pd.Series, keeps_dtype: bool) -> Any:
    """A copy of the frame with that column, in the dtype of the one that it replaces if asked."""
    if has_index(frame):
        copy = frame.copy()
        dtype = frame.dtypes.iloc[position]
        if keeps_dtype and isinstance(dtype, pd.ArrowDtype):
            column = _in_arrow(column, dtype.pyarrow_dtype).to_pandas(types_mapper=pd.ArrowDtype)
        copy.isetitem(position, column.set_axis(copy.index))
        return copy
    name = frame.columns[position] if is_polars_dataframe(frame) else frame.column_names[position]
    if is_polars_dataframe(frame):
        dtype = frame.dtypes[position] if keeps_dtype else None
        cells = column.astype(object).where(column.notna(), None).tolist()
        return frame.with_columns(type(frame[name])(name, cells, dtype, strict=False))
    dtype = frame.field(position).type if keeps_dtype else None
    return frame.set_column(position, name, _in_arrow(column, dtype))


def _in_arrow(column: pd.Series, dtype: Any) -> Any:
    return nw.dependencies.get_pyarrow().array(column, dtype, from_pandas=True)


def _from_polars(column: nw.Series[Any]) -> pd.Series:
    """Polars' own conversion needs PyArrow."""
    dtype = column.dtype
    if dtype.is_nested() or dtype == nw.Time:
        return pd.Series(column.to_list(), dtype=object)
    values = column.to_native().to_numpy()
    if isinstance(dtype, nw.Enum):
        return pd.Series(pd.Categorical(values, dtype.categories, ordered=True))
    series = pd.Series(values, dtype="category" if dtype == nw.Categorical else None)
    zone = getattr(dtype, "time_zone", None)
    return series if zone is None else series.dt.tz_localize("UTC").dt.tz_convert(zone)
