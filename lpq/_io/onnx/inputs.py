"""The inputs of a graph, and the way from them to a table's cells and back."""

from typing import Any, NamedTuple

import ndonnx as ndx
import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array
from lpq._io.tracing import SECOND, takes_text, usual_spellings
from lpq._model.space import FeatureSpace
from lpq._table.column import Column
from lpq._table.encoding import Encoding
from lpq._table.spelling import text_of


class Inputs(NamedTuple):
    """By name, and the cells that they make."""

    arguments: dict[str, Array]
    cells: Array


def inputs_of(space: FeatureSpace) -> Inputs:
    encoding = space.encoding
    if encoding.is_numeric:
        X = ndx.argument(
            shape=("rows", encoding.width), dtype=ndx.from_numpy_dtype(space.like.dtype)
        )
        return Inputs({"X": X}, X)
    arguments = {}
    numbers = {}
    for position, name in _read(encoding).items():
        column = encoding.column(position)
        dtype = ndx.utf8 if takes_text(column) else ndx.float64
        arguments[name] = ndx.argument(shape=("rows",), dtype=dtype)
        numbers[position] = _numbers(column, arguments[name])[:, None]
    missing = np.nan * next(iter(numbers.values()))
    every = [numbers.get(position, missing) for position in range(encoding.width)]
    return Inputs(arguments, ndx.concat(every, axis=1))


def feeds(encoding: Encoding, cells: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """The inputs that give these cells."""
    if encoding.is_numeric:
        return {"X": cells}
    found = {}
    for position, name in _read(encoding).items():
        column = encoding.column(position)
        numbers = cells[:, position]
        if takes_text(column):
            found[name] = np.array([text_of(column.cell(rank)) for rank in numbers])
        elif column.levels:
            found[name] = np.array([column.cell(rank) for rank in numbers], float)
        else:
            found[name] = numbers / SECOND if column.tick else numbers
    return found


def _read(encoding: Encoding) -> dict[int, str]:
    """The names of the inputs, by the position of their columns."""
    read = (j for j in range(encoding.width) if encoding.column(j).kind != "left out")
    return {j: str(encoding.name(j)) for j in read}


def _numbers(column: Column, cells: Array) -> Array:
    if not column.levels:
        return cells * SECOND if column.tick else cells
    if takes_text(column):
        by_text = {text: float(column.rank(text, None)) for text in usual_spellings(column)}
        return ndx.extensions.static_map(cells, by_text, column.unseen or np.nan)
    # onnxruntime's table of floats is not exact in float64.
    is_level = cells[:, None] == ndx.asarray(np.array(column.levels, float))
    ranks = ndx.astype(ndx.argmax(ndx.astype(is_level, ndx.int32), axis=1), ndx.float64)
    return ndx.where(ndx.any(is_level, axis=1), ranks, 0 * cells + (column.unseen or np.nan))
