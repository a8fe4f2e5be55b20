"""The training rows as the chunks of a Dask array. A sum over them is one map-reduce.

Each chunk becomes `ArrayRows` where it lies, so the cost and the kernels are those of any other
fit. Only sums and samples come back. This module is imported once a Dask array has been given.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, Self

import dask
import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, as_dtype_of, as_float, floats_like, indices_like
from lpq._rows.blocks import sample_positions
from lpq._rows.source import ArrayRows, Block, Join, Sums, add, chained
from lpq._rows.workers import on_workers

_FAN_IN = 8  # results that one task joins
_GATHERED = 2**25  # cells of the classes' samples that one pass may bring back


@dataclass(frozen=True)
class ChunkLabels:
    """The classes and weights of a chunk's rows. They stay with the workers between the steps."""

    codes: NDArray[Any]
    weights: NDArray[Any]
    targets: NDArray[Any] | None = None  # of a regression, which are then the labels


@dataclass(frozen=True)
class DaskRows:
    """A `RowSource` for batch solvers only, since it cannot give batches of rows."""

    chunks: Sequence[tuple[Any, Any]]  # delayed: the rows of X, and their `ChunkLabels`
    spans: Sequence[slice]  # of each chunk, among the rows of X
    sizes: NDArray[Any]  # how many rows with weight each chunk has of each class
    like: Array
    has_gaps: bool
    scale: Callable[[Array], Array] | None = None
    _samples: dict[int, Block] = field(default_factory=dict)  # unscaled

    is_chunked = True

    def __len__(self) -> int:
        return int(self.sizes.sum())

    def scaled(self, scale: Callable[[Array], Array], keeps_copy: bool = False) -> Self:
        return replace(self, scale=chained(self.scale, scale))

    def total(self, function: Callable[[Block], Sums], width: int = 1, join: Join = add) -> Sums:
        """Joined along a fixed tree, so the result does not depend on which worker is first."""
        like = self.like
        scale = self.scale

        def of_chunk(chunk: Any, chunk_labels: ChunkLabels) -> Sums:
            return replace(_as_rows(like, chunk, chunk_labels), scale=scale).total(
                function, width, join
            )

        parts = on_workers(of_chunk, *zip(*self.chunks, strict=True))
        while len(parts) > 1:
            groups = [parts[i : i + _FAN_IN] for i in range(0, len(parts), _FAN_IN)]
            parts = on_workers(partial(reduce, join), groups)
        return parts[0].compute()

    def sampled(self, size: int) -> ArrayRows:
        """The rows that `ArrayRows.sampled` would pick, in memory."""
        if size not in self._samples:
            (self._samples[size],) = self._gathered({None: size})
        return ArrayRows(self._samples[size], None, self.scale, self.has_gaps)

    def sample(self, size: int) -> Block:
        return self.sampled(size).sample(size)

    def class_sizes(self, classes: int) -> NDArray[Any]:
        return self.sizes.sum(axis=0)

    def class_samples(self, sizes: list[int]) -> Iterator[Block]:
        step = max(_GATHERED // (max(sizes) * self.like.shape[1]), 1)
        for first in range(0, len(sizes), step):
            for rows in self._gathered(dict(enumerate(sizes[first : first + step], first))):
                yield ArrayRows(rows, None, self.scale).sample(rows.X.shape[0])

    def with_targets(
        self, targets: NDArray[Any], is_kept: NDArray[Any], had_weight: NDArray[Any]
    ) -> Self:
        def labelled(labels: ChunkLabels, own: NDArray[Any], kept: NDArray[Any]) -> ChunkLabels:
            return ChunkLabels(labels.codes, labels.weights * kept, own)

        pairs = zip(self.chunks, self.spans, strict=True)
        chunks, spans = zip(*(pair for pair in pairs if is_kept[pair[1]].any()), strict=True)
        parts, old = zip(*chunks, strict=True)
        own, kept = ([vector[span] for span in spans] for vector in (targets, is_kept))
        new = dask.persist(*on_workers(labelled, old, own, kept))
        sizes = np.array([[each.sum()] for each in kept])
        chunks = tuple(zip(parts, new, strict=True))
        return replace(self, chunks=chunks, spans=spans, sizes=sizes, _samples={})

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
        arguments = [(*chunk, request) for request, chunk in pairs if request]
        found = dask.compute(
            *on_workers(partial(_picked, self.like), *zip(*arguments, strict=True))
        )
        by_code = ([each[code] for each in found if code in each] for code in wanted)
        return [Block.joined(parts) for parts in by_code]


def _as_rows(like: Array, chunk: Any, chunk_labels: ChunkLabels) -> ArrayRows:
    X = as_dtype_of(as_float(chunk), like)
    kept = np.flatnonzero(chunk_labels.weights)
    codes = chunk_labels.codes
    targets = chunk_labels.targets
    labels = indices_like(codes, X) if targets is None else floats_like(targets, X)
    rows = Block(X, labels, floats_like(chunk_labels.weights, X))
    return ArrayRows(rows, None if len(kept) == X.shape[0] else kept)


def _picked(
    like: Array, chunk: Any, chunk_labels: ChunkLabels, request: dict[int | None, NDArray[Any]]
) -> dict[int | None, Block]:
    rows = _as_rows(like, chunk, chunk_labels).data
    found = {}
    for code, positions in request.items():
        members = np.flatnonzero(
            (chunk_labels.weights > 0) & (code is None or chunk_labels.codes == code)
        )
        found[code] = rows.taken(members[positions])
    return found
