"""The rows that are explained, as the user knows them."""

from numbers import Integral
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, on_its_device, to_host
from lpq._estimators.base import table_for
from lpq._inspection.pipelines import FittedPipeline
from lpq._table.cells import cells_in
from lpq._table.matrices import InputTable


def values_and_gaps(pipeline: FittedPipeline, X: Any, table: InputTable) -> tuple[Array, Array]:
    """The cells in the units of the prototypes, and which of them are not known."""
    space = pipeline.model.space
    is_unknown = array_namespace(table.values).isnan(table.values)
    if not pipeline.steps and space.encoding.is_numeric:
        return table_for(pipeline.final, X).values, is_unknown
    cells = cells_in(*pipeline.origin(X))
    is_unknown = space.encoding.by_column(1.0 * to_host(is_unknown)) > 0
    return cells, is_unknown | (pd.isna(cells) & bool(pipeline.steps))  # a step may fill gaps


def position_of(row: Any, ids: NDArray[Any]) -> int:
    """Of a row that is given by its position, or by an ID that is no integer."""
    if isinstance(row, Integral):
        if -len(ids) <= int(row) < len(ids):
            return int(row) % len(ids)
        raise IndexError(
            f"There is no row at position {row}, among {len(ids)}. An integer is never an ID: for "
            f"that one, explain X.loc[[{row}]] and take its row 0."
        )
    if len(found := [i for i, each in enumerate(ids) if each == row]) != 1:
        raise KeyError(f"{len(found)} rows have the ID {row!r}. Give a position.")
    return found[0]


def row_of(array: Array, position: int) -> Any:
    """In NumPy."""
    with on_its_device(array):
        return to_host(array[position : position + 1, ...])[0]
