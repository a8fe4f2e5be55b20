"""The training rows as the chunks of a Dask array. A sum over them is one map-reduce.

Each chunk becomes a `Table` where it lies, so the cost and the kernels are those of any other fit.
Only sums and samples come back. This module is imported once a Dask array has been given.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, Self

import dask
import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, as_dtype_of, floats_like, indices_like, take_rows
from lpq._blocks import SAMPLE, on_one_thread, sample_positions
from lpq._inputs import as_matrix
from lpq._metrics.passes import add
from lpq._training.table import Block, Join, Sums, Table

_FAN_IN = 8  # results that one task joins
_GATHERED = 2**25  # cells of the classes' samples that one pass may bring back


@dataclass(frozen=True)
class Marks:
    """What is known of a chunk's rows beside X. It stays with the workers between the steps."""

    codes: NDArray[Any]
    weights: NDArray[Any]


@dataclass(frozen=True)
class DaskTable:
    """A `Table` for batch solvers: it has sums and samples, but no batches."""

    chunks: Sequence[tuple[Any, Any]]  # delayed: the rows of X, and their `Marks`
    sizes: NDArray[Any]  # how many rows with weight each chunk has of each class
    like: Array
    has_gaps: bool
    scale: Callable[[Array], Array] | None = None
    _samples: dict[int, Block] = field(default_factory=dict)  # unscaled

    def __len__(self) -> int:
        return int(self.sizes.sum())

    @property
    def fits_memory(self) -> bool:
        return len(self) <= SAMPLE

    def scaled(self, scale: Callable[[Array], Array]) -> Self:
        return replace(self, scale=scale)

    def total(self, function: Callable[[Block], Sums], width: int = 1, join: Join = add) -> Sums:
        """Joined along a fixed tree, so the result does not depend on which worker is first."""
        like, scale = self.like, self.scale

        def of_chunk(chunk: Any, marks: Marks) -> Sums:
            return replace(_table(like, chunk, marks), scale=scale).total(function, width, join)

        parts = on_workers(of_chunk, *zip(*self.chunks, strict=True))
        joiner = _sent(lambda *results: reduce(join, results))
        while len(parts) > 1:
            parts = [_call(joiner, *parts[i : i + _FAN_IN]) for i in range(0, len(parts), _FAN_IN)]
        return parts[0].compute()

    def sampled(self, size: int) -> Table:
        """The rows that `Table.sampled` would pick, in memory."""
        if size not in self._samples:
            (self._samples[size],) = self._gathered({None: size})
        return Table(self._samples[size], None, self.scale, self.has_gaps)

    def sample(self, size: int) -> Block:
        return self.sampled(size).sample(size)

    def class_sizes(self, classes: int) -> NDArray[Any]:
        return self.sizes.sum(axis=0)

    def class_samples(self, sizes: list[int]) -> Iterator[Block]:
        step = max(_GATHERED // (max(sizes) * self.like.shape[1]), 1)
        for first in range(0, len(sizes), step):
            for rows in self._gathered(dict(enumerate(sizes[first : first + step], first))):
                yield Table(rows, None, self.scale).sample(rows.X.shape[0])

    def _gathered(self, wanted: dict[Any, int]) -> list[Block]:
        """In one pass: samples of these sizes, by class or, for None, of all classes."""
        requests: list[dict[int | None, NDArray[Any]]] = [{} for _ in self.chunks]
        for code, size in wanted.items():
            starts = np.r_[0, np.cumsum(self.sizes.sum(1) if code is None else self.sizes[:, code])]
            positions = sample_positions(starts[-1], size)
            for i, own in enumerate(np.split(positions, np.searchsorted(positions, starts[1:-1]))):
                if len(own):
                    requests[i][code] = own - starts[i]
        pairs = zip(requests, self.chunks, strict=True)
        jobs = (_call(_sent(partial(_picked, self.like, r)), *chunk) for r, chunk in pairs if r)
        found = dask.compute(*jobs)
        concat = array_namespace(self.like).concat
        by_code = ([each[code] for each in found if code in each] for code in wanted)
        return [Block(*map(concat, zip(*parts, strict=True))) for parts in by_code]


def on_workers(function: Callable[..., Any], *columns: Sequence[Any]) -> list[Any]:
    """Like `map`, for delayed arguments and with delayed results."""
    job = _sent(function)
    return [_call(job, *arguments) for arguments in zip(*columns, strict=True)]


def map_chunks(function: Callable[[Array], Array], X: Any, nothing: Array) -> Any:
    """A function of rows as a Dask array. `nothing` is its result for no rows."""
    job = _sent(lambda chunk: function(chunk) if chunk.shape[0] else nothing)
    return X.rechunk({1: -1}).map_blocks(
        lambda chunk, job: _run(job, chunk),
        job,
        chunks=(X.chunks[0], *nothing.shape[1:]),
        drop_axis=1 if nothing.ndim == 1 else None,
        meta=nothing,
    )


def _sent(function: Callable[..., Any]) -> Any:
    """A function as one entry of the graph, so that a worker gets it once for all its chunks."""
    return dask.delayed([function], traverse=False)


def _run(job: list[Callable[..., Any]], *arguments: Any) -> Any:
    with on_one_thread(), np.errstate(all="ignore"):
        return job[0](*arguments)


_call = dask.delayed(_run)


def _table(like: Array, chunk: Any, marks: Marks) -> Table:
    X, kept = as_dtype_of(as_matrix(chunk, "X"), like), np.flatnonzero(marks.weights)
    rows = Block(X, indices_like(marks.codes, X), floats_like(marks.weights, X))
    return Table(rows, None if len(kept) == X.shape[0] else kept)


def _picked(
    like: Array, request: dict[int | None, NDArray[Any]], chunk: Any, marks: Marks
) -> dict[int | None, tuple[Array, ...]]:
    rows, found = _table(like, chunk, marks).data, {}
    for code, positions in request.items():
        members = np.flatnonzero((marks.weights > 0) & (code is None or marks.codes == code))
        found[code] = tuple(take_rows(array, members[positions]) for array in rows)
    return found
