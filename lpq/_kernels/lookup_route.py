"""Whether the kernels of the lookup table serve. This module loads Numba only then."""

from itertools import count
from typing import Any

import numpy as np

from lpq._arrays import Array
from lpq._forks import loading

LOOKUP_FROM = 2**20
"""Cells of a table, that are looked up in one call, from which loading Numba is worth its time."""

_CALLS = 4096  # the same for so many small calls

_loaded: list[Any] = []
_calls = count(1)


def lookup_kernels(table: Array, cells: Array, work: float | None = None) -> Any:
    """The module `lookup`, for NumPy arrays and enough work, or else None."""
    if type(table) is not np.ndarray or type(cells) is not np.ndarray:
        return None
    if _loaded:
        return _loaded[0]
    work = cells.size * table.shape[1] if work is None else work
    if work < LOOKUP_FROM and next(_calls) < _CALLS:
        return None
    with loading:
        from numba import config

        if config.DISABLE_JIT:  # the kernels' SIMD type exists only in compiled code
            return None
        from lpq._kernels import lookup
    _loaded.append(lookup)
    return lookup
