"""Running a function on the chunks of a Dask array. Imported only once such an array is given."""

from collections.abc import Callable, Sequence
from operator import methodcaller
from typing import Any

import dask
import dask.array as da
import numpy as np
from array_api_compat import is_dask_array

from lpq._arrays import Array, on_its_device, to_host
from lpq._rows.blocks import on_one_thread, sample_positions


def on_workers(function: Callable[..., Any], *columns: Sequence[Any]) -> list[Any]:
    """Like `map`, for delayed arguments and with delayed results."""
    task = _task(function)
    run = dask.delayed(_run)
    return [run(task, *arguments) for arguments in zip(*columns, strict=True)]


def map_chunks(function: Callable[[Array], Array], X: Any, empty: Array) -> Any:
    """A function of rows on each chunk, as a Dask array. `empty` is its result for no rows."""
    return X.rechunk({1: -1}).map_blocks(
        lambda chunk, task: _run(task, chunk) if chunk.shape[0] else empty,
        _task(function),
        chunks=(X.chunks[0], *empty.shape[1:]),
        drop_axis=1 if empty.ndim == 1 else None,
        meta=empty,
    )


def with_known_rows(array: Any) -> Any:
    """A copy with its chunk sizes computed, if it came from a frame or a mask and lacks them."""
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def sampled_rows(size: int, X: Any, *vectors: Any) -> tuple[int, tuple[Any, ...]]:
    """How many rows X has, and at most so many of them in memory, with theirs of the vectors."""
    X = with_known_rows(X)
    rows = sample_positions(X.shape[0], size)
    return X.shape[0], dask.compute(X[rows], *vectors_at(rows, X.shape[0], vectors))


def vectors_at(rows: Any, count: int, vectors: Sequence[Any]) -> list[Any]:
    """Lazily, where they are lazy. One that has not `count` rows is left for its own error."""

    def of_rows(vector: Any) -> Any:
        if (vector := without_index(vector)) is not None:
            vector = with_known_rows(vector) if is_dask_array(vector) else to_host(vector)
        return vector[rows] if vector is not None and vector.shape[:1] == (count,) else vector

    return list(map(of_rows, vectors))


def without_index(vector: Any) -> Any:
    """A Dask series as a Dask array, and anything else as it is."""
    if not hasattr(vector, "to_dask_array"):
        return vector
    # Its own method miscounts the partitions once Dask has merged small files.
    parts = on_workers(methodcaller("to_numpy"), vector.to_delayed())
    sizes = dask.compute(*on_workers(np.shape, parts))
    dtype = vector._meta.to_numpy().dtype
    return da.concatenate(
        [da.from_delayed(*each, dtype) for each in zip(parts, sizes, strict=True)]
    )


def _task(function: Callable[..., Any]) -> Any:
    """The function as an entry of its own in the graph, so a worker gets it once for all chunks."""
    return dask.delayed([function], traverse=False)  # in a list, so that Dask does not call it


def _run(task: list[Callable[..., Any]], *arguments: Any) -> Any:
    first = arguments[0]  # a chunk, or a list of results to join
    while isinstance(first, list | tuple):
        first = first[0]
    with on_its_device(first), on_one_thread(), np.errstate(all="ignore"):
        return task[0](*arguments)
