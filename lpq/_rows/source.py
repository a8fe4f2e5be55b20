"""The training rows, as a source of blocks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple, Protocol, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import (
    Array,
    array_namespace,
    floats_like,
    indices_like,
    nonzero_or_one,
    take_rows,
    to_host,
)
from lpq._forks import cached_property
from lpq._rows.blocks import BLOCK_CELLS, block_cells, map_blocks, row_slices, sample_positions
from lpq._rows.centroids import group_means

_Result = TypeVar("_Result")

_GOLDEN_RATIO = (5**0.5 - 1) / 2
_SCALED_ONCE = 8  # a table of up to this many blocks is worth a scaled copy
_COPIED_CELLS = 2**25  # and one of this many cells, if the map is slow

Sums: TypeAlias = tuple[Array, ...]
Join: TypeAlias = Callable[[Sums, Sums], Sums]


def add(a: Sums, b: Sums) -> Sums:
    return tuple(x + y for x, y in zip(a, b, strict=True))


class Block(NamedTuple):
    """Some rows, the index of each one's class, and their weights."""

    X: Array
    labels: Array
    weights: Array

    @staticmethod
    def joined(blocks: Sequence["Block"]) -> "Block":
        concat = array_namespace(blocks[0].X).concat
        return Block(*map(concat, zip(*blocks, strict=True)))

    def taken(self, positions: Array) -> "Block":
        return Block(*(take_rows(array, positions) for array in self))

    def has_gaps(self) -> bool:
        xp = array_namespace(self.X)
        return bool(xp.any(xp.isnan(self.X)))

    def filled(self, otherwise: Array = 0.0) -> "Block":
        """For starts: each missing cell gets its column's mean, or else `otherwise`."""
        xp = array_namespace(self.X)
        if not xp.any(missing := xp.isnan(self.X)):
            return self
        means = group_means(self.X, self.weights[:, None], otherwise)
        return self._replace(X=xp.where(missing, means, self.X))

    def sorted(self) -> "Block":
        """Sorted by what the rows hold, so that no draw depends on the order they came in."""
        return self.taken(array_namespace(self.X).argsort(self.sort_keys()))

    def sort_keys(self) -> Array:
        """Each row's distance from one point.

        It ignores the order of the columns and their common unit, and a repeated row sorts like a
        weighted one. The point lies between the mean and the minimum at an irrational share of the
        way, so rows of integers do not tie.
        """
        xp = array_namespace(self.X)
        X = self.filled().X
        mean = self.weights @ X / xp.sum(self.weights)
        offsets = X - (mean + _GOLDEN_RATIO * (xp.min(X, axis=0) - mean))
        offsets /= nonzero_or_one(xp.max(xp.abs(offsets)))  # or the squares could leave the range
        return xp.vecdot(offsets, offsets)


class RowSource(Protocol):
    """What training with a batch solver asks of its rows, wherever they are."""

    @property
    def has_gaps(self) -> bool:
        """Whether any cell is NaN."""

    @property
    def like(self) -> Array:
        """A matrix of the same width, dtype, namespace and device."""

    @property
    def is_chunked(self) -> bool:
        """Whether the rows are the chunks of a Dask array, and may not fit in memory."""

    def __len__(self) -> int: ...

    def scaled(self, scale: Callable[[Array], Array], keeps_copy: bool = False) -> "RowSource":
        """The rows as `scale` maps them. `keeps_copy` asks to spend memory on a slow map."""

    def total(self, function: Callable[[Block], Sums], width: int = 1, join: Join = add) -> Sums:
        """The function's results for all blocks, joined. `width` is its scratch cells a row."""

    def sampled(self, size: int) -> "ArrayRows":
        """All rows, or always the same `size` random ones."""

    def sample(self, size: int) -> Block:
        """Those as one block."""

    def class_sizes(self, classes: int) -> NDArray[Any]:
        """How many rows each class has."""

    def class_samples(self, sizes: list[int]) -> Iterator[Block]:
        """A `sample` of each class in turn."""

    def with_targets(
        self, targets: NDArray[Any], is_kept: NDArray[Any], had_weight: NDArray[Any]
    ) -> "RowSource":
        """With numbers as labels, and only the kept rows. The vectors cover all rows of X."""


@dataclass(frozen=True)
class ArrayRows:
    """Rows that are selected and scaled a block at a time, so the data is never copied whole."""

    data: Block
    rows: NDArray[Any] | None = None  # those that count, if not all
    scale: Callable[[Array], Array] | None = None
    has_gaps: bool = False

    is_chunked = False

    @property
    def like(self) -> Array:
        return self.data.X

    @cached_property
    def codes(self) -> NDArray[Any]:
        """The class of each row, on the host."""
        codes = to_host(self.data.labels)
        return codes if self.rows is None else codes[self.rows]

    def __len__(self) -> int:
        return self.data.X.shape[0] if self.rows is None else len(self.rows)

    def subset(self, positions: NDArray[Any]) -> Self:
        """The rows at these positions."""
        return replace(self, rows=positions if self.rows is None else self.rows[positions])

    def with_targets(
        self, targets: NDArray[Any], is_kept: NDArray[Any], had_weight: NDArray[Any]
    ) -> Self:
        own = targets if self.data.X.shape[0] == len(targets) else targets[had_weight]
        rows = replace(self, data=self.data._replace(labels=floats_like(own, self.like)))
        return (
            rows if is_kept.sum() == len(rows) else rows.subset(np.flatnonzero(is_kept[had_weight]))
        )

    def split_heavy_rows(self, most: float) -> Self:
        """The same weighted means, with each row heavier than `most` listed as several."""
        weights = self.data.weights
        xp = array_namespace(weights)
        if not xp.any(weights > most):
            return self
        portions = nonzero_or_one(xp.ceil(weights / most))
        rows = np.arange(len(self)) if self.rows is None else self.rows
        rows = np.repeat(rows, to_host(portions).astype(int)[rows])
        weights = weights / portions * (len(rows) / len(self))
        return replace(self, data=self.data._replace(weights=weights), rows=rows)

    def members(self, code: int) -> NDArray[Any]:
        """The positions of a class's rows."""
        return np.flatnonzero(self.codes == code)

    def shuffled_classes(self, classes: int, random: np.random.RandomState) -> list[NDArray[Any]]:
        """`members` of each class in a random order, which does not depend on its number."""
        order = random.permutation(len(self))
        codes = self.codes[order]
        return [order[codes == code] for code in range(classes)]

    def class_sizes(self, classes: int) -> NDArray[Any]:
        return np.bincount(self.codes, minlength=classes)

    def class_samples(self, sizes: list[int]) -> Iterator[Block]:
        return (self.subset(self.members(code)).sample(size) for code, size in enumerate(sizes))

    def sampled(self, size: int) -> Self:
        return self if len(self) <= size else self.subset(sample_positions(len(self), size))

    def sample(self, size: int) -> Block:
        return self.sampled(size).whole()

    def whole(self) -> Block:
        return self.block(slice(0, len(self)))

    def scaled(self, scale: Callable[[Array], Array], keeps_copy: bool = False) -> "ArrayRows":
        """A small table is scaled once, here. A large one is scaled block by block, at each use."""
        table = replace(self, scale=chained(self.scale, scale))
        cells = len(self) * self.data.X.shape[1]
        if cells <= _SCALED_ONCE * BLOCK_CELLS:
            return ArrayRows(table.whole(), has_gaps=self.has_gaps)
        if keeps_copy and cells <= _COPIED_CELLS:
            return ArrayRows(Block.joined(list(table.map(lambda b: b))), has_gaps=self.has_gaps)
        return table

    def block(self, rows: slice) -> Block:
        if self.rows is None:
            X, labels, weights = (array[rows, ...] for array in self.data)
        else:
            positions = indices_like(self.rows[rows], self.data.X)  # one transfer for all three
            X, labels, weights = (take_rows(array, positions) for array in self.data)
        return Block(X if self.scale is None else self.scale(X), labels, weights)

    def total(self, function: Callable[[Block], Sums], width: int = 1, join: Join = add) -> Sums:
        return reduce(join, self.map(function, width))

    def map(self, function: Callable[[Block], _Result], width: int = 1) -> Iterator[_Result]:
        """The function's result for each block, in order."""
        X = self.data.X
        slices = row_slices(len(self), max(width, X.shape[1]), block_cells(X))
        return map_blocks(lambda rows: function(self.block(rows)), slices, X)


def chained(
    first: Callable[[Array], Array] | None, second: Callable[[Array], Array]
) -> Callable[[Array], Array]:
    return second if first is None else lambda X: second(first(X))


def in_memory(rows: RowSource) -> ArrayRows:
    """Narrows the type, for code that needs single rows. `Plan.for_chunks` keeps Dask from it."""
    assert isinstance(rows, ArrayRows)
    return rows
