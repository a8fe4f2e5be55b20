"""Cutting rows into blocks of bounded size, and working through them on threads."""

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

import numpy as np
from array_api_compat import device, is_numpy_array, is_writeable_array
from joblib import cpu_count
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from lpq._arrays import Array, array_namespace, is_on_accelerator, on_device
from lpq._rows.memory import check_memory

BLOCK_CELLS = 2**18
"""Cells in a block: few enough for a core's cache, enough to hide the cost of calling NumPy."""

DEVICE_BLOCK_CELLS = 2**24
"""The same on a GPU, where a block must keep the card busy for longer than it takes to launch."""

SAMPLE = 4096
"""The most rows that a start or a default is computed from."""

_Result = TypeVar("_Result")


def block_cells(like: Array) -> int:
    """The cells in a block of such arrays."""
    return DEVICE_BLOCK_CELLS if is_on_accelerator(like) else BLOCK_CELLS


def blocks_of(X: Array, width: int = 1) -> list[slice]:
    """The blocks of a matrix, if each row needs `width` cells of scratch space."""
    return row_slices(X.shape[0], max(width, X.shape[1]), block_cells(X))


def column_blocks(X: Array) -> list[slice]:
    """For work on whole columns that takes many copies of them."""
    return row_slices(X.shape[1], X.shape[0], block_cells(X))


def row_slices(rows: int, width: int, cells: int = BLOCK_CELLS, least: int = 64) -> list[slice]:
    """Slices that cover `rows` rows in order. They do not depend on the number of threads."""
    step = max(cells // max(width, 1) // least, 1) * least
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def sample_positions(rows: int, size: int) -> NDArray[Any]:
    """All positions, or always the same `size` random ones. Even spacing could miss a class."""
    if rows <= size:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, size, replace=False))


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def _threads_without_blas() -> int:
    """For a BLAS that threadpoolctl cannot ask, such as Apple's. joblib sets both variables."""
    names = "VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"
    settings = (os.environ.get(name, "").partition(",")[0].strip() for name in names)
    return min([cpu_count(), *(int(each) for each in settings if each.isdigit() and int(each))])


def _releasing_threadpoolctl() -> Any:
    """A context that limits nothing, to put around each change of the limit.

    threadpoolctl ignores other threads' limits until the thread that set one leaves a `with` block.
    lpq sets and restores the limit in different calls, perhaps on different threads, so it has no
    such block of its own.
    """
    return _blas().select(user_api=[]).limit()


class _BlasLoan:
    """Borrows BLAS's threads. Its limit is process-wide, so concurrent callers share one loan."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._borrowers = 0
        self._threads = 1
        self._limit: Any = None

    @contextmanager
    def __call__(self) -> Iterator[int]:
        """Hold BLAS to one thread, and give the number that it was allowed."""
        with self._lock:
            if not self._borrowers:
                allowed = (library["num_threads"] for library in _blas().info())
                self._threads = min(allowed, default=None) or _threads_without_blas()
                with _releasing_threadpoolctl():
                    self._limit = _blas().limit(limits=1)
            self._borrowers += 1
        try:
            yield self._threads
        finally:
            with self._lock:
                self._borrowers -= 1
                if not self._borrowers:
                    with _releasing_threadpoolctl():
                        self._limit.restore_original_limits()

    def unlock(self) -> None:
        """Drop a lock that a thread of the parent process may have held during a fork."""
        self._lock = threading.Lock()


borrowed_threads = _BlasLoan()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=borrowed_threads.unlock)


_is_alone = ContextVar("is_alone", default=False)


@contextmanager
def on_one_thread() -> Iterator[None]:
    """For a task of a scheduler that has a thread for each core already."""
    token = _is_alone.set(True)
    try:
        with borrowed_threads():
            yield
    finally:
        _is_alone.reset(token)


def _is_threaded(slices: Sequence[slice], like: Array) -> bool:
    # Other libraries have threads of their own.
    return len(slices) > 1 and is_numpy_array(like) and not _is_alone.get()


def map_blocks(
    function: Callable[[slice], _Result], slices: Sequence[slice], like: Array
) -> Iterator[_Result]:
    """The result for each slice, in order: their sum is the same on any number of threads."""
    if not _is_threaded(slices, like):
        yield from map(function, slices)
        return
    caller = copy_context()  # holds NumPy's error state
    # A pool that outlives the call would hang after a fork.
    with borrowed_threads() as threads, ThreadPoolExecutor(threads) as pool:
        each = pool.map if threads > 1 else map
        yield from each(lambda rows: caller.copy().run(function, rows), slices)


def check_result_fits(shape: tuple[int, ...], like: Array) -> None:
    """Refuse a result of that shape, and of the dtype of `like`, if it is too large."""
    if math.prod(shape) > BLOCK_CELLS:
        xp = array_namespace(like)
        info = xp.finfo if xp.isdtype(like.dtype, "real floating") else xp.iinfo
        what = f"A result of {' × '.join(map(str, shape))} numbers"
        mend = "Pass fewer rows at a time. lpq.nearest needs no table of all distances."
        check_memory(math.prod(shape) * info(like.dtype).bits / 8, like, what, mend)


def stack_blocks(
    function: Callable[[slice], tuple[Array, ...]], slices: Sequence[slice], like: Array
) -> tuple[Array, ...]:
    """Join each of the function's results along the rows, without holding them twice."""
    xp = array_namespace(like)
    pending = list(reversed(slices))
    lock = threading.Lock()
    wholes: list[Array] = []
    if on_device(like) and not is_writeable_array(like):  # each assignment would copy the whole
        return tuple(map(xp.concat, zip(*map(function, slices), strict=True)))
    if len(slices) == 1 and type(like) is np.ndarray:
        return tuple(np.array(part, order="C") for part in function(slices[0]))

    def next_block() -> slice | None:
        with lock:
            return pending.pop() if pending else None

    def work() -> None:
        try:
            while (block := next_block()) is not None:
                parts = function(block)
                with lock:
                    for part in parts[len(wholes) :]:
                        shape = (slices[-1].stop, *part.shape[1:])
                        check_result_fits(shape, part)
                        wholes.append(xp.empty(shape, dtype=part.dtype, device=device(part)))
                for i, part in enumerate(parts):
                    wholes[i][block, ...] = part
        finally:
            with lock:
                pending.clear()  # an error or an interrupt ends the other threads too

    if not _is_threaded(slices, like):
        work()
        return tuple(wholes)
    # Order is free here, so the caller works too. Waking it for each block costs a tenth more.
    with borrowed_threads() as threads, ThreadPoolExecutor(threads) as pool:
        helpers = [pool.submit(copy_context().run, work) for _ in slices[1:threads]]
        work()
        for helper in helpers:
            helper.result()
    return tuple(wholes)
