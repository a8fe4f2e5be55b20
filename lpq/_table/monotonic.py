"""The argument `monotonic_cst`: the columns whose effect must go one way."""

from typing import Any

import numpy as np

from lpq._arguments import listed
from lpq._table.encoding import Encoding


def ways_of(given: Any, encoding: Encoding) -> dict[int, int]:
    """1 or −1, by the position of the column."""
    if given is None:
        return {}
    names = encoding.names or list(range(encoding.width))
    if not hasattr(given, "items"):
        if np.shape(given) != (encoding.width,):
            raise ValueError(
                "monotonic_cst must be a dict such as {'age': 1}, or have a number for each of the "
                f"{encoding.width} columns, got {given!r}."
            )
        given = dict(zip(names, given, strict=True))
    ways = dict[int, int]()
    for name, way in given.items():
        if name not in names:
            raise ValueError(f"monotonic_cst has {name!r}, but the columns are {listed(names)}.")
        if isinstance(way, bool | np.bool_) or way not in (-1, 0, 1):
            raise ValueError(
                f"monotonic_cst has {way!r} for {name!r}. Give 1 for an effect that must rise, -1 "
                "for one that must fall, or 0."
            )
        if way and encoding.column(j := names.index(name)).kind == "unordered":
            raise ValueError(
                f"monotonic_cst has {name!r}, whose levels have no order. Give them one, as "
                "pandas.Categorical(column, levels, ordered=True) does."
            )
        ways |= {j: int(way)} if way else {}
    return ways
