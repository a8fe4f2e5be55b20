"""What all explanations share: the rows as the user knows them, and one row as a table."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, on_its_device, to_host
from lpq._estimators.base import table_for
from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.spectra import is_spectrum
from lpq._printing import Table, as_objects, as_text, side_by_side
from lpq._table.cells import cells_in
from lpq._table.frames import row_ids
from lpq._table.matrices import InputTable


class Case(Table):
    """A line for each feature of one row, sorted by the size of the second column."""

    def __init__(self, table: Table, heading: str) -> None:
        _, parts, *_ = table.values()
        super().__init__(table.rows(np.argsort(-np.abs(parts), stable=True)))
        self._heading = heading

    def __repr__(self) -> str:
        shown = Table(self)
        titles = [title for title in list(self)[2:] if title != "missing"]
        cells = np.array([self[title] for title in titles], object)
        shown |= zip(titles, side_by_side(cells), strict=True)
        shown["value"][self["missing"]] = "missing"
        del shown["missing"]
        return f"{self._heading}\n{shown!r}"

    __str__ = __repr__


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Cases:
    """The rows that are explained, and the prototypes, in the same columns and units."""

    feature_names: list[Any]
    row_ids: NDArray[Any]
    values: Array
    missing: Array
    prototypes: NDArray[Any]
    units_after: str | None

    def _position(self, row: Any) -> int:
        return position_of(row, self.row_ids)

    def _is_spectrum(self) -> bool:
        return is_spectrum(self.feature_names, self.prototypes)

    def _columns(self, i: int, title: str, parts: Array, **prototypes: int) -> Table:
        """Those of a `Case`, with the cells of these prototypes under these titles."""
        table = Table({"feature": as_objects(self.feature_names), title: row_of(parts, i)})
        table["value"] = row_of(self.values, i)
        table |= {name: self.prototypes[k] for name, k in prototypes.items()}
        return Table(table, missing=row_of(self.missing, i))


def cases_of(pipeline: FittedPipeline, X: Any, table: InputTable) -> dict[str, Any]:
    """The fields of `Cases`. `table` is X as the model gets it."""
    values, missing = values_and_gaps(pipeline, X, table)
    prototypes, units_after = pipeline.prototypes()
    names, ids = pipeline.columns(X).kept_names, row_ids(X, values.shape[0])
    found = Cases(
        feature_names=names,
        row_ids=ids,
        values=values,
        missing=missing,
        prototypes=prototypes,
        units_after=units_after,
    )
    return vars(found)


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


def largest_of(parts: Array, names: list[Any], sign: str = "+") -> NDArray[Any]:
    """For each row, its two largest parts, with the names of their features."""
    parts = to_host(parts)
    style = f"{sign}.{np.clip(1 - int(np.log10(np.abs(parts).max() or 1) // 1), 2, 6)}f"
    largest = np.argsort(-np.abs(parts), axis=1, stable=True)[:, :2]
    return as_objects(
        ", ".join(f"{as_text(names[j])} {row[j]:{style}}" for j in best)
        for row, best in zip(parts, largest, strict=True)
    )
