"""The CUDA kernels as a route: their outputs, their grids and their arguments."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, as_dtype_of
from lpq._kernels.cuda import programs
from lpq._kernels.cuda.programs import CudaProgram
from lpq._kernels.lp_spec import LpSpec
from lpq._kernels.route import ClassCodes, Route
from lpq._kernels.term_spec import TermSpec
from lpq._rows.blocks import DEVICE_BLOCK_CELLS

THREADS = 256  # in a block, as in the CUDA sources
TILE = 64  # the rows and prototypes of a block, as there

_BUSY = 1024  # blocks that keep a large card busy
_TEAM = 8  # the fewest rows that are worth a copy of the prototypes' gradient

_VIEW = np.dtype([(name, np.int64) for name in ("data", "rows", "columns", "down", "across")])
_FORM_FIELDS = ["p", "alpha", "smoothing", "root", "centered"]


class CudaDevice:
    """Launches kernels on CuPy arrays of the current device, on the current stream."""

    def _packed(self, argument: Any) -> NDArray[Any]:
        """By value, as the C number or struct that a kernel declares. A tuple is one of views."""
        if isinstance(argument, int):
            return np.array(argument, np.int64)
        if isinstance(argument, tuple):
            views = np.array(list(map(self._packed, argument)))
            return np.array((views,), [("views", _VIEW, views.shape)])
        strides = (stride // argument.itemsize for stride in argument.strides)
        return np.array((self._address(argument), *argument.shape, *strides), _VIEW)

    def _address(self, array: Array) -> int:
        return array.data.ptr

    def _launch(
        self, program: CudaProgram, kernel: str, blocks: int, packed: tuple[Any, ...]
    ) -> None:
        _raw_kernel(program, kernel)((blocks,), (THREADS,), packed)


class CudaRoute(Route, CudaDevice):
    """An l_p form or a term."""

    def __init__(self, form: LpSpec | TermSpec, busy: int = _BUSY) -> None:
        """With fewer blocks for `busy`, a small input takes the branches of a large one."""
        self.form = form
        self.busy = busy
        self.is_lp_kernel = isinstance(form, LpSpec)

    def pairwise(self, X: Array, W: Array, relevances: Array | None) -> Array:
        D = array_namespace(X).empty((len(X), len(W)), dtype=X.dtype)
        self._on_tiles("pairwise", parts(len(W), TILE), X, W, relevances, D)
        return D

    def nearest(self, X: Array, W: Array, relevances: Array | None, k: int) -> tuple[Array, Array]:
        if k > TILE:  # the kernel inserts in O(k)
            return super().nearest(X, W, relevances, k)
        # Few rows would leave the card idle, so they search several spans of W at once.
        span = TILE * parts(parts(len(W), TILE), parts(self.busy, parts(len(X), TILE)))
        xp = array_namespace(X)
        spans = parts(len(W), span)
        best = xp.full((len(X), spans * k), math.inf, dtype=X.dtype)  # the last span may be short
        index = xp.zeros(best.shape, dtype=xp.int64)
        self._on_tiles("nearest", spans, X, W, relevances, span, best, index)
        if spans == 1:
            return best, index
        kept = self.smallest(best, k)
        return xp.take_along_axis(best, kept, axis=1), xp.take_along_axis(index, kept, axis=1)

    def winners(
        self, X: Array, W: Array, relevances: Array | None, classes: ClassCodes
    ) -> tuple[Array, Array]:
        xp = array_namespace(X)
        best, index = (xp.empty((len(X), 2), dtype=dtype) for dtype in (X.dtype, xp.int64))
        labels = (xp.astype(each, xp.int64, copy=False)[None, :] for each in classes)
        self._on_tiles("winners", 1, X, W, relevances, *labels, best, index)
        return best, index

    def backward(
        self, X: Array, W: Array, relevances: Array | None, index: Array | None, coefficient: Array
    ) -> tuple[Array, ...]:
        xp = array_namespace(X)
        rows, n = X.shape
        form = self.form
        index = xp.arange(len(W)) if index is None else index
        index = xp.broadcast_to(xp.astype(index, xp.int64, copy=False), coefficient.shape)
        inputs = [*_operands(X, W, relevances), index, as_dtype_of(coefficient, X)]
        program = programs.gradients(form, X.itemsize)
        parameters = 0
        if isinstance(form, TermSpec):
            parameters = len(form.formula.parameters)
        elif form.root or form.p == math.inf:
            inputs.append(xp.empty((rows, 3 * index.shape[1]), dtype=X.dtype))
            self._run(program, "summaries", parts(index.size, THREADS), *inputs)
        else:
            inputs.append(xp.empty((0, 0), dtype=X.dtype))
        teams = max(min(rows // _TEAM, self.busy * THREADS // n, DEVICE_BLOCK_CELLS // W.size), 1)
        by_X = xp.empty(X.shape, dtype=X.dtype)
        by_W = xp.zeros((teams * len(W), n), dtype=X.dtype)
        others = xp.empty((teams * (parameters + 1), n), dtype=X.dtype)  # the relevances come last
        self._run(program, "gradients", parts(teams * n, THREADS), *inputs, by_X, by_W, others)
        by_W, others = (xp.sum(xp.reshape(by, (teams, -1, n)), axis=0) for by in (by_W, others))
        return by_X, by_W, others[-1], *([xp.sum(others[:-1], axis=1)] if parameters else [])

    def _on_tiles(
        self, kernel: str, across: int, X: Array, W: Array, relevances: Array | None, *others: Any
    ) -> None:
        """Run `across` blocks for each tile of X's rows."""
        program = programs.tiles(self.form, X.itemsize, relevances is not None)
        blocks = across * parts(len(X), TILE)
        self._run(program, kernel, blocks, *_operands(X, W, relevances), *others)

    def _run(self, program: CudaProgram, kernel: str, blocks: int, *arguments: Any) -> None:
        packed = self._settings(program), *map(self._packed, arguments)
        self._launch(program, kernel, blocks, packed)

    def _settings(self, program: CudaProgram) -> NDArray[Any]:
        """The `Form` of the sources."""
        if isinstance(self.form, LpSpec):
            return _struct(self.form, program.itemsize)
        formula = self.form.formula
        is_tiled = program.file == "tiles.cu"
        own = *(formula.value_program if is_tiled else formula.gradient_program).constants, 0.0
        with np.errstate(over="ignore"):
            return np.array((own,), [("constants", f"f{program.itemsize}", (len(own),))])


@cache
def _raw_kernel(program: CudaProgram, name: str) -> Any:
    """CuPy compiles it for each device on the first launch there, and keeps the result on disk."""
    import cupy

    return cupy.RawKernel(program.source(), name, program.options)


@cache
def _struct(form: LpSpec, itemsize: int) -> NDArray[Any]:
    formats = [f"f{itemsize}" if name in ("p", "alpha") else "i4" for name in _FORM_FIELDS]
    dtype = np.dtype({"names": _FORM_FIELDS, "formats": formats}, align=True)
    return np.array(tuple(getattr(form, name) for name in _FORM_FIELDS), dtype)


def _operands(X: Array, W: Array, relevances: Array | None) -> tuple[Array, Array, Array]:
    """With the relevances as a row, and all in the one dtype that a kernel reads."""
    if relevances is None:
        relevances = array_namespace(X).ones(X.shape[1], dtype=X.dtype)
    return X, as_dtype_of(W, X), as_dtype_of(relevances, X)[None, :]


def parts(count: int, size: int) -> int:
    return -(-count // size)
