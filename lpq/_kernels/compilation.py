"""How the CPU kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

from lpq._kernels.simd import BYTES, PROCESSOR

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Numba checks only the file that a kernel is in, so after an upgrade it would go on running old
# helpers from other files. A digest of the whole folder in each kernel's name prevents that. The
# processor is in it too: two machines that share a folder would otherwise number their files alike.
_FILES = sorted((f for f in files(__package__).iterdir() if f.name.endswith(".py")), key=str)
_SOURCES = b"".join(file.read_bytes() for file in _FILES)
_DIGEST = hashlib.sha256(_SOURCES + repr(PROCESSOR).encode()).hexdigest()[:12]


class _OptionalCache(FunctionCache):
    """A cache whose every failure only costs a compilation."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # a damaged file can raise anything
            with suppress(Exception):
                self.flush()  # an empty index, so that the new result can be saved
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            super().save_overload(*arguments)


def kernel(function: _Function) -> _Function:
    """Compile on the first call, keep the result on disk, and run without the GIL.

    A kernel cannot make arrays. Counting references to them would take long to compile.
    """
    function.__qualname__ += f"_{BYTES}_{_DIGEST}"
    compiled = njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)(function)
    with suppress(Exception):  # no folder is writable, so each process compiles for itself
        compiled._cache = _OptionalCache(function)  # as `enable_caching` does
    return cast(_Function, compiled)


def inlined(function: _Function) -> _Function:
    """Make a helper that kernels can call, and that is compiled into them."""
    register = register_jitable(forceinline=True, error_model="numpy", _nrt=False)
    return cast(_Function, register(function))
