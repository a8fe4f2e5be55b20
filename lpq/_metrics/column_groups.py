"""From the columns that a user gives each part of a `Combined` to their positions."""

from collections import Counter
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from lpq._arrays import Array, array_namespace, indices_like


def take_columns(array: Array, columns: list[int]) -> Array:
    if columns == list(range(columns[0], columns[0] + len(columns))):
        return array[..., columns[0] : columns[0] + len(columns)]
    return array_namespace(array).take(array, indices_like(columns, array), axis=array.ndim - 1)


def positions(
    parts: Sequence[tuple[Any, Any]], names: list[Any] | None, width: int
) -> list[list[int]]:
    """The columns of each part, if every column is in exactly one."""
    groups = [None if columns is None else _group(columns, names, width) for _, columns in parts]
    counts = Counter(position for group in groups for position in group or ())
    left = [i for i in range(width) if i not in counts]
    shown = names or range(width)
    if twice := [position for position, count in counts.items() if count > 1]:
        raise ValueError(f"Column {shown[twice[0]]!r} is in Combined twice. Put it in one part.")
    if left and None not in groups:
        raise ValueError(
            f"Column {shown[left[0]]!r} is in no part of Combined. Drop it, or add a part such as "
            "('lp', None) for the columns that are left."
        )
    found = []
    for k, group in enumerate(groups):
        if group is None:
            group = left
            left = []
        if not group:
            raise ValueError(f"Part {k} of Combined has none of the {width} columns. Leave it out.")
        found.append(group)
    return found


def _group(columns: Any, names: list[Any] | None, width: int) -> list[int]:
    if isinstance(columns, slice):
        if not all(isinstance(end, Integral | None) for end in (columns.start, columns.stop)):
            raise TypeError(f"A slice in Combined counts positions, got {columns}. List the names.")
        return list(range(width)[columns])
    listed: list[Any] = [columns] if np.isscalar(columns) else list(columns)
    if all(type(column) is int and 0 <= column < width for column in listed):
        return listed
    return [_position(column, names, width) for column in listed]


def _position(column: Any, names: list[Any] | None, width: int) -> int:
    if isinstance(column, bool | np.bool_):
        raise TypeError("Combined takes no mask of columns. Pass numpy.flatnonzero(mask).")
    if isinstance(column, Integral):
        if -width <= int(column) < width:
            return int(column) % width
        raise ValueError(
            f"Combined asks for column {column}, but there are {width}. Integers are positions: "
            "for columns that are named by numbers, pass X.columns.get_indexer(names)."
        )
    if names is None or names.count(column) != 1:
        cause = "no names" if names is None else f"{names.count(column)} columns of that name"
        raise ValueError(
            f"Combined asks for column {column!r}, but X has {cause}. Give positions, or a data "
            "frame with that column."
        )
    return names.index(column)
