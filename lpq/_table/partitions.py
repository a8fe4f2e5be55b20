"""A Dask data frame, as the front doors take it: partition by partition, and never gathered."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from narwhals.dependencies import is_dask_dataframe
from numpy.typing import NDArray

from lpq._forks import cached_property
from lpq._rows.blocks import sample_positions


@dataclass(frozen=True)
class Partitions:
    """Its methods import Dask, which its maker has done already."""

    parts: list[Any]  # delayed pandas frames
    header: pd.DataFrame  # without rows

    @property
    def columns(self) -> pd.Index:
        return self.header.columns

    @property
    def shape(self) -> tuple[float, int]:
        return np.nan, self.header.shape[1]

    @cached_property
    def lengths(self) -> list[int]:
        import dask

        return list(dask.compute(*map(dask.delayed(len), self.parts)))

    def mapped(self, function: Callable[[pd.DataFrame], pd.DataFrame]) -> "Partitions":
        """Under a function that keeps the rows."""
        from lpq._rows.workers import on_workers

        return Partitions(on_workers(function, self.parts), function(self.header))

    def sampled(self, size: int, *vectors: Any) -> tuple[int, tuple[Any, ...]]:
        """As `sampled_rows` for an array."""
        import dask

        from lpq._rows.workers import on_workers, vectors_at

        starts = np.cumsum([0, *self.lengths])
        if not (count := int(starts[-1])):
            raise ValueError("X has no rows. If its files have some, check how those were read.")
        rows = sample_positions(count, size)
        pieces = np.split(rows, np.searchsorted(rows, starts[1:-1]))
        wanted = [
            (part, own - first)
            for part, own, first in zip(self.parts, pieces, starts, strict=False)
            if len(own)
        ]
        taken = on_workers(pd.DataFrame.take, *zip(*wanted, strict=True))
        taken, *vectors_taken = dask.compute(taken, *vectors_at(rows, count, vectors))
        return count, (pd.concat(taken, ignore_index=True), *vectors_taken)

    def as_array(self, cells: Callable[[pd.DataFrame], NDArray[Any]]) -> Any:
        """A lazy array of each partition's `cells`. It has the `lengths` if those are known."""
        import dask.array as da

        from lpq._rows.workers import on_workers

        empty = np.empty((0, self.shape[1]))
        parts = on_workers(lambda part: cells(part) if len(part) else empty, self.parts)
        lengths = vars(self).get("lengths", [np.nan] * len(parts))
        pairs = zip(parts, lengths, strict=True)
        return da.concatenate(
            [da.from_delayed(p, (n, self.shape[1]), meta=empty) for p, n in pairs]
        )


def in_partitions(X: Any) -> Any:
    """A Dask data frame as `Partitions`, and any other table as it is."""
    if type(X) is np.ndarray or not is_dask_dataframe(X):
        return X
    return Partitions(X.to_delayed(), X._meta)


def sampled(size: int, X: Any, *vectors: Any) -> tuple[int, tuple[Any, ...]]:
    """`sampled_rows`, for a Dask array or `Partitions`."""
    from lpq._rows.workers import sampled_rows

    return (
        X.sampled(size, *vectors) if isinstance(X, Partitions) else sampled_rows(size, X, *vectors)
    )
