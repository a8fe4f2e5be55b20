"""Results that have rows and columns."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

SHOWN = 20  # rows of a table that are printed
_LEAST_DIGITS = 10  # a spread of at most a tenth of a number gives it four digits


class Table(dict[Any, NDArray[Any]]):
    """Columns by title. It prints as a table, and ``pandas.DataFrame(table)`` takes it."""

    def __repr__(self) -> str:
        rows = len(next(iter(self.values()), ()))
        more = f"\n... and {rows - SHOWN} more rows" * (rows > SHOWN)
        return whole_text(self.rows(slice(SHOWN))) + more

    __str__ = __repr__

    def rows(self, index: Any) -> "Table":
        """The rows that a slice, a mask or a list of positions picks."""
        return Table({title: column[index] for title, column in self.items()})


def whole_text(table: Table) -> str:
    """With all of its rows."""
    columns = [_aligned(title, column) for title, column in table.items()]
    return "\n".join("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))


def table_of(rows: Sequence[Mapping[str, Any]]) -> Table:
    """From rows that have the same keys."""
    return Table({key: np.array([row[key] for row in rows]) for key in next(iter(rows), ())})


def stacked(title: str, tables: Mapping[Any, Table]) -> Table:
    """Tables with the same columns, one below the other. A new column holds their keys."""
    sizes = [len(next(iter(table.values()))) for table in tables.values()]
    joined = {
        name: np.concatenate([table[name] for table in tables.values()])
        for name in next(iter(tables.values()), ())
    }
    return Table({title: np.repeat(as_objects(tables), sizes), **joined} if tables else {})


def as_frames(tables: Mapping[str, Table | None]) -> dict[str, Any]:
    """Those that have columns, in pandas."""
    return {name: pd.DataFrame(table).infer_objects() for name, table in tables.items() if table}


def as_objects(values: Iterable[Any]) -> NDArray[Any]:
    """A vector of these very objects, even if they are tuples."""
    return np.fromiter(values, dtype=object)


def as_text(name: Any) -> str:
    """A wavelength needs no more than seven digits. None is a blank."""
    if name is None:
        return ""
    return f"{name:.7g}" if isinstance(name, float) else str(name)


def cell_text(cell: Any, spread: float = 0.0) -> str:
    """A number to about a hundredth of its column's spread, or else as a user would have typed it.

    A gap is a blank.
    """
    if not isinstance(cell, float | np.floating):
        return as_text(cell)
    number = float(cell)
    if not math.isfinite(number):
        return "" if math.isnan(number) else str(number)
    if 0 < spread < math.inf:
        places = 2 - math.floor(math.log10(spread))
        if -9 < places < 9 and abs(number) < 1e15:
            return f"{round(number, max(places, 0)) + 0.0:.{max(places, 0)}f}"
        return f"{round(number, places):.12g}"
    if abs(number) < 1e7 and float(np.float32(number)) == number:  # float32's 0.1 is 0.1
        number = float(str(np.float32(number)))
    return f"{number:.12g}"


def short_text(cell: Any) -> str:
    """A figure to four digits, and at least to its last whole one. A gap is a blank."""
    if not isinstance(cell, float | np.floating):
        return as_text(cell)
    return (
        "" if np.isnan(cell) else format(cell, ".0f" if 1e4 <= abs(float(cell)) < 1e15 else ".4g")
    )


def rough_text(figure: float) -> str:
    """To three digits."""
    return short_text(float(f"{figure:.3g}"))


def side_by_side(rows: NDArray[Any]) -> NDArray[Any]:
    """Rows of a user's table as text, with the digits that tell them apart in each column."""

    def spread(cells: NDArray[Any]) -> float:
        numbers = [
            float(cell) for cell in cells if isinstance(cell, float | np.floating) and cell == cell
        ]
        size = max(map(abs, numbers), default=0.0) / _LEAST_DIGITS
        return float(min(np.ptp(numbers) or size, size) if numbers else 0.0)

    return np.frompyfunc(plain_text, 2, 1)(rows, [spread(column) for column in rows.T])


def plain_text(cell: Any, spread: float = 0.0) -> str:
    """`cell_text`, without the zeros that end a number's fraction."""
    text = cell_text(cell, spread)
    is_number = isinstance(cell, float | np.floating)
    return re.sub(r"\.0*$|(\.\d*[1-9])0+$", r"\1", text) if is_number else text


def cell_texts(column: NDArray[Any]) -> list[str]:
    """A column as it is printed."""
    if column.dtype.kind != "f":
        return [as_text(value) for value in column.tolist()]
    largest = np.abs(column[np.isfinite(column)]).max(initial=0) or 1
    # Shares keep their points in line. Measurements may differ in size from row to row.
    if not 1e-5 < largest < 10:
        return [short_text(value) for value in column]
    style = f".{max(1 - int(np.log10(largest) // 1), 3)}f"
    return ["" if np.isnan(value) else format(value, style) for value in column]


def _aligned(title: Any, column: NDArray[Any]) -> list[str]:
    cells = cell_texts(column)
    width = max(map(len, [str(title), *cells]))
    pad = str.rjust if column.dtype.kind in "fiu" else str.ljust
    return [pad(cell, width) for cell in [str(title), *cells]]


def with_intervals(*figures: NDArray[Any], text: Callable[[float], str] = "{:.2f}".format) -> Any:
    """From values, low ends and high ends to a text for each. NaN is a blank."""
    return as_objects(
        "" if np.isnan(value) else f"{text(value)} ({text(low)} to {text(high)})"
        for value, low, high in zip(*figures, strict=True)
    )
