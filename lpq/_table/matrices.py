"""From a table as users hold it to a checked matrix of floats."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from array_api_compat import device, is_dask_array, is_jax_array, is_numpy_array
from narwhals.dependencies import is_dask_dataframe
from sklearn import config_context
from sklearn.utils import check_array

from lpq._arguments import warn
from lpq._arrays import (
    Array,
    array_namespace,
    as_float,
    detached,
    floats_like,
    on_device,
    read,
    to_host,
    unmasked,
)
from lpq._rows.blocks import blocks_of
from lpq._table.frames import (
    column_names,
    has_index,
    is_all_float32,
    non_numeric_columns,
    select_columns,
    series_at,
)
from lpq._table.times import nanoseconds, typed_times

_FLOATS = np.float64, np.float32
_ONE_FLOAT = [{np.dtype(each)} for each in _FLOATS]
_ABSENT = object()


class InputTable(NamedTuple):
    """The X of an estimator."""

    values: Array  # as floats; of a Dask array, one made-up row that stands for its chunks
    columns: list[Any] | None
    chunks: Any = None  # the Dask array, if X is one
    steps: tuple[Callable[[Array], Array], ...] = ()  # that each of its chunks has yet to take

    def mapped(self, step: Callable[[Array], Array]) -> "InputTable":
        """With the step applied to its rows."""
        steps = () if self.chunks is None else (*self.steps, step)
        return self._replace(values=step(self.values), steps=steps)

    def apply(self, function: Callable[["InputTable"], Array]) -> Array:
        """A function's result for all rows. That of a Dask array is a Dask array, and lazy."""
        result = function(self)
        steps = self.steps
        if self.chunks is None:
            return result
        from lpq._rows.workers import map_chunks

        def of_chunk(chunk: Any) -> Array:
            return function(reduce(InputTable.mapped, steps, as_table(chunk)))

        return map_chunks(of_chunk, self.chunks, result[:0, ...])


def as_table(X: Any) -> InputTable:
    """X as a float matrix with its column names. The chunks of a Dask array are not computed."""
    if not is_dask_array(X):
        return InputTable(detached(as_matrix(X, "X")), column_names(X))
    if X.ndim != 2 or 0 in X.shape or np.isnan(X.shape[1]):
        raise ValueError(
            f"X must have rows and a known number of columns, got shape {X.shape}. Reshape it, or "
            "call X.compute_chunk_sizes()."
        )
    # Ones lie in the domain of every dissimilarity.
    ones = array_namespace(X._meta).ones((1, X.shape[1]), dtype=X.dtype)
    return InputTable(as_matrix(ones, "X"), None, X.astype(float) if X.dtype == object else X)


def as_matrix(table: Any, name: str) -> Array:
    """`table` as a float matrix. An array stays where it is; all else becomes NumPy."""
    if isinstance(table, str) or callable(table):
        raise TypeError(f"{name} must be a table, got {table!r}. Check the order of the arguments.")
    if not on_device(table):
        return _host_matrix(unmasked(table), name)
    matrix = as_float(table)
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise ValueError(
            f"{name} must have rows and columns, got shape {matrix.shape}. "
            "Reshape a single row to (1, -1)."
        )
    return matrix


def refuse_dask(table: Any, who: str) -> None:
    if is_dask_array(table):
        raise TypeError(
            f"{who} does not take a Dask array. Give it rows that fit in memory, such as "
            "X[:100_000].compute()."
        )


def refuse_any_dask(table: Any, who: str) -> None:
    """A Dask data frame too, which others gather."""
    refuse_dask(table, who)
    if is_dask_dataframe(table):
        raise TypeError(
            f"{who} does not take a Dask data frame. Give it rows that fit in memory, such as "
            "frame.sample(frac=0.01).compute()."
        )


def refuse_empty_rows(X: Array, first_row: int) -> None:
    xp = array_namespace(X)
    if not xp.any(xp.isnan(X[:, 0])):
        return
    for rows in blocks_of(X):
        if xp.any(is_empty := xp.all(xp.isnan(X[rows, :]), axis=1, keepdims=True)):
            row = first_row + rows.start + first_cell(is_empty)[0]
            raise ValueError(f"Row {row} of X is NaN in every column. Drop that row.")


def finite_rows(matrix: Array, rows: slice, name: str, columns: list[Any] | None) -> Array:
    """Those rows of the matrix, if they hold no NaN or infinity."""
    block = matrix[rows, :]
    if not all_finite(block):
        xp = array_namespace(block)
        mend = "such values, or drop their rows."
        refuse_cells(xp.isnan(block), "NaN", name, columns, rows.start, f"Impute {mend}")
        refuse_cells(xp.isinf(block), "infinity", name, columns, rows.start, f"Clip {mend}")
    return block


def all_finite(block: Array) -> bool:
    xp = array_namespace(block)
    # NaN and infinity show in the extremes, which are quicker to find than a mask.
    return bool(xp.isfinite(xp.min(block)) and xp.isfinite(xp.max(block)))


def refuse_cells(
    is_bad: Array, what: str, name: str, columns: list[Any] | None, first_row: int, mend: str
) -> None:
    """Name the first such cell of a block, if there is one."""
    if array_namespace(is_bad).any(is_bad):
        row, column = first_cell(is_bad)
        raise ValueError(
            f"{name} contains {what} in column {column_label(columns, column)}, "
            f"row {first_row + row}. {mend}"
        )


def column_label(columns: list[Any] | None, position: int) -> str:
    """How a message names a column: by its name if the table has names, or else its position."""
    return repr(columns[position] if columns else position)


def first_cell(mask: Array) -> tuple[int, int]:
    """The row and column of a matrix's first true entry."""
    row, column = (int(read(found[0])) for found in array_namespace(mask).nonzero(mask))
    return row, column


def check_names_usable(columns: list[Any]) -> None:
    """Name the column for which scikit-learn would refuse a frame's names."""
    is_text = [isinstance(name, str) for name in columns]
    if len(set(columns)) < len(columns):
        twice = Counter(columns).most_common(1)[0][0]
        raise ValueError(f"X has the column {twice!r} more than once. Rename or drop one of them.")
    if any(is_text) and not all(is_text):
        position = is_text.index(False)
        raise TypeError(
            f"Column {position} of X is named {columns[position]!r}, and others by text. Give all "
            "of them text names, as X.columns = X.columns.map(str) does."
        )


def check_columns(given: Any, name: str, expected: list[Any] | None, other: str) -> None:
    """Refuse a frame, or a series over the columns, whose labels are not the expected ones."""
    labels = column_names(given) or (list(given.index) if has_index(given) else None)
    if not (labels and expected and (mismatch := first_mismatch(labels, name, expected, other))):
        return
    if set(labels) & set(expected):
        raise ValueError(f"{mismatch} Pass the same columns in the same order.")
    if list(range(len(labels))) not in (labels, expected):  # pandas' default names mean nothing
        warn(f"{mismatch} They share no name, so columns are paired by position. Name them alike.")


def first_mismatch(labels: list[Any], name: str, expected: list[Any], other: str) -> str:
    """A sentence on where two lists of columns part, or none."""
    for found, wanted in zip_longest(labels, expected, fillvalue=_ABSENT):
        if found != wanted and not (found != found and wanted != wanted):  # a name may be NaN
            has = "no column" if found is _ABSENT else f"column {found!r}"
            had = "none" if wanted is _ABSENT else repr(wanted)
            return f"{name} has {has} where {other} has {had}."
    return ""


def as_parameter(
    values: Any, name: str, shape: Sequence[int | None], like: Array, columns: list[Any] | None
) -> Array:
    """A finite array that accompanies the data, moved to it. None in `shape` is any length."""
    check_columns(values, name, columns, "X")
    try:
        array = as_float(values) if on_device(values) else np.asarray(unmasked(values), np.float64)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be an array of numbers, got {values!r}.") from error
    lengths = zip(array.shape, shape, strict=False)
    if array.ndim != len(shape) or any(not n or wanted not in (n, None) for n, wanted in lengths):
        wanted = str(tuple(shape)).replace("None", "any")
        raise ValueError(f"{name} must have shape {wanted} to fit the data, got {array.shape}.")
    xp = array_namespace(array)
    if not xp.all(xp.isfinite(array)):
        raise ValueError(f"{name} contains NaN or infinity. Give finite numbers.")
    if xp is array_namespace(like) and device(array) == device(like):
        return xp.astype(array, like.dtype)
    return floats_like(np.array(to_host(array)), like)


def as_relevances(values: Any, name: str, like: Array, columns: list[Any] | None) -> Array:
    """One non-negative weight for each column of `like`."""
    relevances = as_parameter(values, name, (like.shape[-1],), like, columns)
    lowest = read(array_namespace(like).min(relevances))
    if lowest < 0:
        raise ValueError(f"{name} must not be negative, got {lowest}. Use 0 to ignore a column.")
    return relevances


def check_same_place(
    array: Array, name: str, other: Array, other_name: str, mend: str = "move one of them"
) -> None:
    """Refuse two arrays of different libraries or devices."""
    if type(array) is type(other) is np.ndarray:
        return
    here, there = device(array), device(other)  # None while JAX differentiates
    is_apart = here is not None and there is not None and here != there
    if is_apart or array_namespace(array) is not array_namespace(other):
        raise ValueError(
            f"{name} is in {_place(array)}, but {other_name} is in {_place(other)}. They must use "
            f"the same namespace and device: {mend}."
        )


def _place(array: Array) -> str:
    library = "jax" if is_jax_array(array) else type(array).__module__.partition(".")[0]
    return library if is_numpy_array(array) else f"{library} on {device(array)}"


def _is_float_matrix(table: Any) -> bool:
    """It needs no check by scikit-learn, which takes as long as predicting a row does."""
    return (
        type(table) is np.ndarray and table.dtype in _FLOATS and table.ndim == 2 and table.size > 0
    )


def _host_matrix(table: Any, name: str) -> Array:
    if _is_float_matrix(table):
        return table
    columns = column_names(table)
    try:
        with config_context(array_api_dispatch=False):
            return _host_floats(table, name)
    except (TypeError, ValueError) as error:
        for position, column in enumerate(columns or ()):
            try:
                _host_floats(select_columns(table, [position]), name)
            except (TypeError, ValueError) as cause:
                if len(table):
                    raise ValueError(
                        f"Column {column!r} of {name} does not hold numbers ({cause}). "
                        "Convert, encode or drop it."
                    ) from error
        raise


def _host_floats(table: Any, name: str) -> Array:
    if isinstance(table, pd.DataFrame) and set(table.dtypes) in _ONE_FLOAT and table.size:
        return table.to_numpy()
    table = _with_times_as_numbers(table)
    dtypes = [np.float32] if is_all_float32(table) else list(_FLOATS)
    try:
        return check_array(table, dtype=dtypes, ensure_all_finite=False, input_name=name)
    except TypeError:
        # scikit-learn reads pd.NA in nullable columns, but not among plain objects.
        cells = np.array(table, dtype=object)
        if not np.any(missing := pd.isna(cells)):
            raise
    cells[missing] = np.nan
    return check_array(cells, dtype=list(_FLOATS), ensure_all_finite=False, input_name=name)


def _with_times_as_numbers(table: Any) -> Any:
    """Each library counts in a unit of the column's own, and gives a missing time as −9.2e18."""
    if isinstance(table, np.ndarray):
        return nanoseconds(table) if table.dtype.kind in "mM" else table
    times = {j: typed_times(series_at(table, j)) for j in non_numeric_columns(table)}
    if not any(times.values()):
        return table
    columns = (times.get(j) or (series_at(table, j),) for j in range(table.shape[1]))
    return pd.DataFrame({j: pd.Series(own[0]).array for j, own in enumerate(columns)})
