"""From a row's cells to their places in a lookup table.

The table has a line for each knot of a numeric column, for each level, and for "missing" in each
column. A number lies between two neighbouring lines, and any other cell on one:

>>> X = np.array([[0.0], [10.0], [20.0]])
>>> knots = fit_knots(X, np.array([0]), np.array([0]), X[:2], most=8)
>>> lines, fractions = knots.places(np.array([[15.0], [np.nan]]))
>>> lines.tolist(), fractions.tolist()
([[1], [3]], [[0.5], [0.0]])

The knots' lines come first, as many for each column. The other lines are called free.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import ON_HOST, Array, array_namespace, floats_like, indices_like, nonzero_or_one
from lpq._forks import cached_property

MOST_KNOTS = 32
_BY_KERNELS = 8
_BY_ROWS = 0.75  # of a column's knots are quantiles of its rows, and the rest of its values


class Places(NamedTuple):
    """For each row and each of `Knots.columns`."""

    lines: Array
    fractions: Array  # of the way to the next line


@dataclass(frozen=True, eq=False)
class Knots:
    """For scaled rows that have one number for each cell."""

    numbers: NDArray[Any] = field(metadata=ON_HOST)  # the positions of the numeric columns
    points: Array  # a row for each of those: its knots, ascending, with the last one repeated
    sizes: NDArray[Any] = field(metadata=ON_HOST)  # how many of them count; at least 2
    levels: NDArray[Any] = field(metadata=ON_HOST)  # the positions of the other columns
    counts: NDArray[Any] = field(metadata=ON_HOST)  # of their levels
    ranks: Array  # for each of those, the scaled values of the ranks 0 and 1

    @cached_property
    def columns(self) -> NDArray[Any]:
        return np.r_[self.numbers, self.levels]

    @property
    def first_free(self) -> int:
        return len(self.numbers) * self.points.shape[1]

    @cached_property
    def missing(self) -> NDArray[Any]:
        """The line of "missing" for each of `columns`. A column's levels follow it."""
        lengths = np.r_[np.ones(len(self.numbers), int), self.counts + 1]
        return self.first_free + np.cumsum(lengths) - lengths

    @cached_property
    def owners(self) -> NDArray[Any]:
        """For each line, the position of its column among `columns`."""
        positions = np.arange(len(self.columns))
        free = np.repeat(positions, np.r_[np.ones(len(self.numbers), int), self.counts + 1])
        return np.r_[np.repeat(positions[: len(self.numbers)], self.points.shape[1]), free]

    def width(self, lanes: int = 1) -> int:
        """The scratch cells that a row takes, for a table of so many lanes.

        In NumPy a large job goes to kernels, which need far fewer than the array code.
        """
        cells = len(self.columns) * max(lanes, self.points.shape[1])
        return max(cells // _BY_KERNELS, lanes) if type(self.points) is np.ndarray else cells

    def of_column(self, place: int) -> "Knots":
        """Those of one of `columns`, for rows of that one cell."""
        own = np.arange(len(self.columns)) == place
        numbers, levels = np.split(own, [len(self.numbers)])
        return Knots(
            numbers=0 * self.numbers[numbers],
            points=self.points[numbers],
            sizes=self.sizes[numbers],
            levels=0 * self.levels[levels],
            counts=self.counts[levels],
            ranks=self.ranks[:, levels],
        )

    def with_arrays(self, convert: Callable[[Array], Array]) -> Self:
        """With those that lie on a device converted."""
        return replace(self, points=convert(self.points), ranks=convert(self.ranks))

    def places(self, X: Array) -> Places:
        """A number beyond the outer knots is at the nearer one."""
        xp = array_namespace(X)
        parts = [self._of_numbers(X)] if len(self.numbers) else []
        parts += [self._of_levels(X)] if len(self.levels) else []
        return Places(*(xp.concat(each, axis=1) for each in zip(*parts, strict=True)))

    def _of_numbers(self, X: Array) -> Places:
        xp = array_namespace(X)
        points = self.points
        count = len(self.numbers)
        cells = xp.take(X, indices_like(self.numbers, X), axis=1)
        is_missing = xp.isnan(cells)
        cells = xp.maximum(xp.where(is_missing, points[:, 0], cells), points[:, 0])
        cells = xp.minimum(cells, points[:, -1])
        first = indices_like(np.arange(count) * points.shape[1], X)
        passed = xp.sum(xp.astype(cells[:, :, None] >= points[:, 1:], first.dtype), axis=2)
        lines = first + xp.minimum(passed, indices_like(self.sizes - 2, X))
        low, high = (looked_up(xp.reshape(points, (-1,)), lines + step) for step in (0, 1))
        fractions = (cells - low) / nonzero_or_one(high - low)
        return Places(xp.where(is_missing, indices_like(self.missing[:count], X), lines), fractions)

    def _of_levels(self, X: Array) -> Places:
        xp = array_namespace(X)
        cells = xp.take(X, indices_like(self.levels, X), axis=1)
        ranks = xp.round(
            (cells - self.ranks[0, :]) / nonzero_or_one(self.ranks[1, :] - self.ranks[0, :])
        )
        ranks = xp.minimum(xp.maximum(ranks, 0.0), floats_like(self.counts - 1.0, X))
        missing = indices_like(self.missing[len(self.numbers) :], X)
        offsets = xp.where(xp.isnan(cells), 0.0, ranks + 1)
        return Places(missing + xp.astype(offsets, missing.dtype), 0 * offsets)


def looked_up(table: Array, lines: Array) -> Array:
    """The entries of a vector, or the rows of a matrix, at a matrix of positions."""
    xp = array_namespace(table)
    found = xp.take(table, xp.reshape(lines, (-1,)), axis=0)
    return xp.reshape(found, (-1, lines.shape[1], *table.shape[1:]))


def fit_knots(
    X: NDArray[Any],
    columns: NDArray[Any],
    counts: NDArray[Any],
    ranks: NDArray[Any],
    most: int,
    evenly: bool = False,
) -> Knots:
    """For these columns of scaled rows, in NumPy. `counts` and `ranks` cover all columns."""
    numbers = columns[counts[columns] == 0]
    levels = columns[counts[columns] > 0]
    if evenly:
        low, high = np.nan_to_num([np.fmin.reduce(X[:, numbers]), np.fmax.reduce(X[:, numbers])])
        points = np.linspace(low, high, most).T
        sizes = np.full(len(numbers), most)
    else:
        own = [_points(X[:, j], most) for j in numbers]
        sizes = np.array([max(len(each), 2) for each in own], int)
        width = sizes.max(initial=2)
        points = np.array([np.pad(each, (0, width - len(each)), "edge") for each in own], X.dtype)
        points = points.reshape(len(numbers), width)
    return Knots(numbers, points, sizes, levels, counts[levels], ranks[:, levels])


def _points(column: NDArray[Any], most: int) -> NDArray[Any]:
    """Quantiles of the rows follow their bulk, and those of the different values their tails."""
    cells = np.sort(column[~np.isnan(column)])
    if len(values := np.unique(cells)) <= most:
        return values if len(values) else np.zeros(1)
    by_rows = round(_BY_ROWS * most)
    of_rows = cells[np.linspace(0, len(cells) - 1, by_rows).round().astype(int)]
    of_values = values[np.linspace(0, len(values) - 1, most - by_rows + 2).round().astype(int)]
    return np.union1d(of_rows, of_values)
