"""Whether the kernels of the lookup table serve. This module loads Numba only then."""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
from array_api_compat import is_cupy_array

from lpq._arrays import Array, floats_like, indices_like, to_host
from lpq._forks import loading
from lpq._kernels.cuda.lookup import CudaLookup
from lpq._kernels.first_use import has_passed

LOOKUP_FROM = 2**20
"""Cells of a table, that are looked up in one call, from which loading Numba is worth its time."""

_CALLS = 4096  # the same for so many small calls

_loaded: list[Any] = []
_calls = count(1)


def lookup_kernels(table: Array, cells: Array, work: float | None = None) -> Any:
    """A `CudaLookup` for CuPy, the module `lookup` for NumPy and enough work, or else None."""
    if type(table) is not np.ndarray and is_cupy_array(table):
        return checked(CudaLookup(), table)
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


def checked(kernels: CudaLookup, like: Array) -> CudaLookup | None:
    """The kernels, if they get a small sum and its gradient right on that card."""

    def agrees() -> bool:
        table = floats_like([[0, 1], [4, 9], [2, 3]], like)
        places = indices_like([[0, 2]], like), floats_like([[0.25, 0]], like)
        sums = kernels.lookup(table, *places)
        by_table = kernels.added_into_lines(sums, *places, 3)
        return np.allclose(to_host(by_table), np.outer([0.75, 0.25, 1], [3, 6]))

    return kernels if agrees_on_card("the lookup table", like, agrees) else None


def agrees_on_card(what: str, like: Array, agrees: Callable[[], bool]) -> bool:
    """`has_passed`, for CUDA kernels whose check only says yes or no."""

    def fault() -> str | None:
        try:
            return None if agrees() else "give wrong results"
        except Exception as error:  # a compiler or a driver may fail in any way
            return f"fail ({error})"

    return has_passed(what, like, fault, lambda: f"CUDA kernels for {what}")
