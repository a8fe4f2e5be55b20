"""Each array library, device, float type and route that the tests can run on."""

import importlib
import math
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec

import numpy as np
from array_api_compat import array_namespace, device

from lpq._arrays import to_host
from lpq._metrics.self_check import CheckedRoute
from tests.kernels import host

BOTH = ("float64", "float32")


@dataclass(frozen=True)
class Place:
    library: str
    dtypes: tuple = BOTH
    device: str | None = None
    kernels: str | None = None  # however small the problem; else the array API code does it all


PLACES = {
    "numpy": Place("numpy"),
    "strict.device1": Place("array_api_strict", ("float64",), "device1"),
    "strict.no_float64": Place("array_api_strict", ("float32",), "no_float64"),
    "torch": Place("torch"),
    "jax": Place("jax"),
    "cupy": Place("cupy"),
    "numba": Place("numpy", kernels="numba"),
    "cuda_on_host": Place("numpy", kernels="host"),
    "cuda": Place("cupy", kernels="cuda"),
}


@cache
def why_not(name):
    """The reason why that place cannot be used here, if there is one."""
    place = PLACES[name]
    if find_spec(place.library) is None:
        return f"{place.library} is not installed"
    if place.library == "cupy" and not importlib.import_module("cupy").is_available():
        return "there is no GPU"
    return host.MISSING if place.kernels == "host" else None


@dataclass(frozen=True)
class Backend:
    """Call it to move host numbers there. `back` checks that a result stayed, and returns it."""

    xp: object
    device: object
    dtype: str

    def __call__(self, values):
        return self.exactly(np.asarray(values, dtype=self.dtype))

    def exactly(self, values):
        return self.xp.asarray(np.array(values), device=self.device)

    def holds(self, array):
        return array_namespace(array) is self.xp and device(array) == self.device

    def back(self, array, floats=True):
        assert self.holds(array)
        found = to_host(array)
        assert found.dtype == self.dtype if floats else found.dtype.kind == "i"
        return found.astype(float) if floats else found

    def rounded(self, values):
        """The float64 numbers that the backend really gets."""
        return np.asarray(values, dtype=self.dtype).astype(float)

    @property
    def info(self):
        return np.finfo(self.dtype)

    @property
    def eps(self):
        return float(self.info.eps)

    @property
    def rtol(self):
        return 1e-4 if self.dtype == "float32" else 1e-11


def activate(name, dtype, request, monkeypatch):
    """The backend, with lpq held to its route for the length of a test."""
    place = PLACES[name]
    library = importlib.import_module(place.library)
    if place.library == "jax":  # float32 is tried as most users have it, with no wider type
        switch = partial(library.config.update, "jax_enable_x64")
        request.addfinalizer(partial(switch, library.config.jax_enable_x64))
        switch(dtype == "float64")
        library = library.numpy
    where = {"device": library.Device(place.device)} if place.device else {}
    example = library.asarray([0], **where)

    monkeypatch.setattr("lpq._metrics.dispatch.FUSED_FROM", 0 if place.kernels else math.inf)
    if place.kernels is None:
        monkeypatch.setattr("lpq._metrics.dispatch.fused_route", lambda *_: None)
    elif place.kernels == "host":
        route = lambda form, *_: CheckedRoute(host.HostRoute(form))  # noqa: E731
        monkeypatch.setattr("lpq._metrics.dispatch.fused_route", route)
    return Backend(array_namespace(example), device(example), dtype)
