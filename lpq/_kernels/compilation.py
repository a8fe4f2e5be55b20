"""How the CPU kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Numba checks only the file that a kernel is in, so after an upgrade it would go on running old
# helpers from other files. A digest of the whole folder in each kernel's name prevents that.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:12]


def kernel(function: _Function) -> _Function:
    """Compile on the first call, keep the result on disk, and run without the GIL."""
    function.__qualname__ += f"_{_DIGEST}"
    compiled = njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled.enable_caching()
    return cast(_Function, compiled)


def inlined(function: _Function) -> _Function:
    """Make a helper that kernels can call, and that is compiled into them."""
    return cast(_Function, register_jitable(forceinline=True, error_model="numpy")(function))
