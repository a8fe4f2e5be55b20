"""Running a function on the chunks of a Dask array. Imported only once such an array is given."""

from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np

from lpq._arrays import Array
from lpq._blocks import on_one_thread


def on_workers(function: Callable[..., Any], *columns: Sequence[Any]) -> list[Any]:
    """Like `map`, for delayed arguments and with delayed results."""
    # As an entry of its own in the graph, the function goes to a worker once for all its chunks.
    # The list keeps Dask from taking it for a task.
    shipped = dask.delayed([function], traverse=False)
    run = dask.delayed(_run)
    return [run(shipped, *arguments) for arguments in zip(*columns, strict=True)]


def map_chunks(function: Callable[[Array], Array], X: Any, empty: Array) -> Any:
    """A function of rows as a Dask array. `empty` is its result for no rows."""
    chunks = X.rechunk({1: -1}).to_delayed().ravel()
    results = on_workers(lambda chunk: function(chunk) if chunk.shape[0] else empty, chunks)
    parts = [
        da.from_delayed(result, (rows, *empty.shape[1:]), meta=empty)
        for result, rows in zip(results, X.chunks[0], strict=True)
    ]
    return da.concatenate(parts)


def _run(shipped: list[Callable[..., Any]], *arguments: Any) -> Any:
    with on_one_thread(), np.errstate(all="ignore"):
        return shipped[0](*arguments)
