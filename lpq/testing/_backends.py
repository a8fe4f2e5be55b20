"""The array libraries to check on."""

import importlib
import importlib.util
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arguments import check_option
from lpq._arrays import Array, on_device, to_host

_NAMESPACES = {
    "numpy": "numpy",
    "array_api_strict": "array_api_strict",
    "cupy": "array_api_compat.cupy",
    "torch": "array_api_compat.torch",
    "jax": "jax.numpy",
}


@dataclass(frozen=True)
class Backend:
    """A library, one of its devices, and a float type."""

    library: str
    xp: Any
    device: Any
    dtype: str

    def __call__(self, values: NDArray[Any]) -> Array:
        return self.xp.asarray(values.astype(self.dtype), device=self.device)

    def from_numpy(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The function for the checks, which speak NumPy. It gets this backend's arrays only."""
        if self.library == "numpy":
            return function

        def moved(*arguments: Any, **options: Any) -> Any:
            there = (
                self(np.asarray(a)) if isinstance(a, np.ndarray | np.floating) else a
                for a in arguments
            )
            return _in_numpy(function(*there, **options))

        return moved

    def __str__(self) -> str:
        return f"{self.library} {self.dtype}"


def _in_numpy(result: Any) -> Any:
    if isinstance(result, dict):
        return {name: _in_numpy(value) for name, value in result.items()}
    if isinstance(result, tuple | list):
        return tuple(map(_in_numpy, result))
    return np.array(to_host(result))[()] if on_device(result) else result


def reference_backend(backends: tuple[Backend, ...]) -> Backend:
    """Where values and gradients are checked. Finite differences need float64, and NumPy has it."""
    precise = [backend for backend in backends if backend.dtype == "float64"]
    return min(precise or _backends("numpy")[:1], key=lambda backend: backend.library != "numpy")


def chosen_backends(libraries: Collection[str] | None) -> tuple[Backend, ...]:
    """Each float type of those libraries, or of all that can be used here."""
    if libraries is None:
        return tuple(backend for library in _NAMESPACES for backend in _backends(library))
    if isinstance(libraries, str) or not libraries:
        raise TypeError(f"backends must be a list such as ['numpy'], got {libraries!r}.")
    for library in libraries:
        if not _backends(check_option("Each of backends", library, _NAMESPACES)):
            raise ValueError(f"{library} is not installed, or has no device. Leave it out.")
    return tuple(backend for library in libraries for backend in _backends(library))


@cache
def _backends(library: str) -> tuple[Backend, ...]:
    if importlib.util.find_spec(library) is None:
        return ()
    xp = importlib.import_module(_NAMESPACES[library])
    if library == "cupy" and not importlib.import_module("cupy").is_available():
        return ()
    # Strict's second device shows an array that is made without regard to the input's device.
    device = xp.Device("device1") if library == "array_api_strict" else None
    floats = xp.__array_namespace_info__().dtypes(device=device, kind="real floating")
    return tuple(
        Backend(library, xp, device, dtype) for dtype in ("float64", "float32") if dtype in floats
    )
