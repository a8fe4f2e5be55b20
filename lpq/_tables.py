"""Results that have rows and columns."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SHOWN = 20


class Table(dict[Any, NDArray[Any]]):
    """Columns by title. It prints as a table, and ``pandas.DataFrame(table)`` takes it."""

    def __repr__(self) -> str:
        rows = len(next(iter(self.values()), ()))
        columns = [_aligned(title, column[:_SHOWN]) for title, column in self.items()]
        lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
        return "\n".join(lines + [f"... and {rows - _SHOWN} more rows"] * (rows > _SHOWN))

    __str__ = __repr__

    def rows(self, index: Any) -> "Table":
        """The rows that a slice, a mask or a list of positions picks."""
        return Table({title: column[index] for title, column in self.items()})


def as_objects(values: Iterable[Any]) -> NDArray[Any]:
    """A vector of these very objects, even if they are tuples."""
    return np.fromiter(values, dtype=object)


def as_text(name: Any) -> str:
    """A wavelength needs no more than seven digits. None is a blank."""
    if name is None:
        return ""
    return f"{name:.7g}" if isinstance(name, float) else str(name)


def cell_texts(column: NDArray[Any]) -> list[str]:
    """A column as it is printed."""
    if column.dtype.kind != "f":
        return [as_text(value) for value in column.tolist()]
    largest = np.abs(column[np.isfinite(column)]).max(initial=0) or 1
    # Shares keep their points in line. Measurements may differ in size from row to row.
    style = f".{max(1 - int(np.log10(largest) // 1), 3)}f" if 1e-5 < largest < 10 else ".4g"
    return ["" if np.isnan(value) else format(value, style) for value in column]


def _aligned(title: Any, column: NDArray[Any]) -> list[str]:
    cells = cell_texts(column)
    width = max(map(len, [str(title), *cells]))
    pad = str.rjust if column.dtype.kind in "fiu" else str.ljust
    return [pad(cell, width) for cell in [str(title), *cells]]
