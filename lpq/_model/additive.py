"""The function of the supervised front doors: a curve for each column, and a few prototypes.

    raw(x) = bias + Σ_j curve_j(x_j) + Σ_k effect_k · gate(reach_k − Σ_j part_kj(x_j))

A prototype's part in a column is its relevance times the dissimilarity's term, and is 0 in most
columns. Curves and parts are linear between a column's knots, so one table holds them all, and a
row only looks up and adds its lines. A part has the mean 0 over the training rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import ON_HOST, Array, array_namespace, floats_like, indices_like, to_host
from lpq._forks import cached_property
from lpq._kernels.lookup_route import lookup_kernels
from lpq._table.census import USUAL
from lpq._table.knots import Knots, Places, looked_up

_NEAR = 1e-3  # two arguments of a gate that lie nearer have the slope at their middle


def gate(h: Array) -> Array:
    """From 0 far from a prototype to 1 near it: ½ + ½h/√(1 + h²)."""
    return 0.5 + 0.5 * h / array_namespace(h).sqrt(1 + h * h)


def gate_slope(h: Array) -> Array:
    square = 1 + h * h
    return 0.5 / (square * array_namespace(h).sqrt(square))


def cell_values(table: Array, places: Places) -> Array:
    """What each cell adds: an array over the rows, the columns and the table's own columns."""
    xp = array_namespace(table)
    following = xp.minimum(places.lines + 1, indices_like([table.shape[0] - 1], table))
    low = looked_up(table, places.lines)
    high = looked_up(table, following)
    return low + places.fractions[:, :, None] * (high - low)


def places_of(knots: Knots, X: Array) -> Places:
    """`Knots.places`, by a kernel where one serves."""
    if (kernels := lookup_kernels(knots.points, X)) is not None:
        return Places(*kernels.places(knots, X))
    return knots.places(X)


def lookup(table: Array, places: Places) -> Array:
    """The sum of each row's `cell_values`."""
    if (kernels := lookup_kernels(table, places.lines)) is not None:
        return kernels.lookup(table, *places)
    return array_namespace(table).sum(cell_values(table, places), axis=1)


@dataclass(frozen=True, kw_only=True, eq=False)
class Additive:
    """It takes scaled rows. A column that `knots` lacks has no effect."""

    knots: Knots
    table: Array  # a line for each of those, with the prototypes' parts and then the curves
    reaches: Array
    effects: Array  # a row for each prototype, and a column for each output
    bias: Array
    shares: NDArray[Any] = field(metadata=ON_HOST)  # of the training rows, on each line

    @property
    def count(self) -> int:
        """Of the prototypes."""
        return self.effects.shape[0]

    @cached_property
    def width(self) -> int:
        """The scratch cells that a row takes."""
        return self.knots.width(self.table.shape[1])

    @property
    def baseline(self) -> Array:
        """The outputs for the average training row, at which all parts and curves are 0."""
        return self.outputs(0 * self.table[:1, :])[0, :]

    def sums(self, X: Array) -> Array:
        if (kernels := lookup_kernels(self.table, X)) is not None:
            return kernels.sums(self, X)
        return lookup(self.table, self.knots.places(X))

    def nearness(self, sums: Array) -> Array:
        """What the gates get: positive within a prototype's reach."""
        return self.reaches - sums[..., : self.count]

    def outputs(self, sums: Array) -> Array:
        curves = sums[..., self.count :] + self.bias
        return curves + gate(self.nearness(sums)) @ self.effects if self.count else curves

    def __call__(self, X: Array) -> Array:
        return self.outputs(self.sums(X))

    def contributions(self, X: Array) -> Array:
        """For each row, column and output. With `baseline` they add up to the outputs.

        A gate's change from the average row is shared among the columns as their parts are.
        """
        xp = array_namespace(X)
        values = cell_values(self.table, places_of(self.knots, X))
        found = values[:, :, self.count :]
        if self.count:
            parts = values[:, :, : self.count]
            total = xp.sum(parts, axis=1, keepdims=True)
            is_near = xp.abs(total) < _NEAR
            secant = (gate(self.reaches - total) - gate(self.reaches)) / xp.where(
                is_near, 1.0, total
            )
            secant = xp.where(is_near, -gate_slope(self.reaches - total / 2), secant)
            found = found + (parts * secant) @ self.effects
        return self._for_every_column(found, X.shape[1])

    def leads(self, X: Array) -> Array:
        """For each row, column and output: the output, less its mean under other rows' cells."""
        xp = array_namespace(X)
        values = cell_values(self.table, places_of(self.knots, X))
        places, prototypes, usual, mean_curves = self._usual_parts
        parts = values[:, :, : self.count]
        rows, columns, _ = values.shape
        nearness = xp.take(
            self.nearness(xp.sum(values, axis=1)), indices_like(prototypes, X), axis=1
        )
        pairs = indices_like(places * self.count + prototypes, X)
        without = nearness + xp.take(xp.reshape(parts, (rows, -1)), pairs, axis=1)
        gains = gate(nearness) - xp.mean(gate(without[:, :, None] - floats_like(usual, X)), axis=2)
        effects = xp.take(self.effects, indices_like(prototypes, X), axis=0)
        owners = floats_like(1.0 * (places == np.arange(columns)[:, None]), X)
        found = values[:, :, self.count :] - floats_like(mean_curves, X)
        return self._for_every_column(found + owners @ (gains[:, :, None] * effects), X.shape[1])

    @cached_property
    def _usual_parts(self) -> tuple[NDArray[Any], ...]:
        """The pairs of a column and a prototype that reads it, and quantiles of each one's part.

        Last come the means of the curves.
        """
        table = to_host(self.table).astype(float)
        owners = self.knots.owners
        lines, prototypes = np.nonzero(table[:, : self.count])
        pairs = np.unique(np.c_[owners[lines], prototypes], axis=0)
        levels = (np.arange(USUAL) + 0.5) / USUAL
        usual = np.empty((len(pairs), USUAL))
        for own, (place, k) in zip(usual, pairs, strict=True):
            parts = table[owners == place, k]
            shares = self.shares[owners == place]
            own[:] = np.quantile(parts, levels, weights=shares, method="inverted_cdf")
            own += np.average(parts, weights=shares) - own.mean()
        means = np.zeros((len(self.knots.columns), table.shape[1] - self.count))
        np.add.at(means, owners, self.shares[:, None] * table[:, self.count :])
        return *pairs.T, usual, means

    def changes(self, X: Array, others: Array) -> Array:
        """For each row, column and output: what that cell of `others` alone would change."""
        xp = array_namespace(X)
        old, new = (cell_values(self.table, places_of(self.knots, rows)) for rows in (X, others))
        sums = xp.sum(old, axis=1, keepdims=True)
        return self._for_every_column(
            self.outputs(sums + (new - old)) - self.outputs(sums), X.shape[1]
        )

    def of_column(self, place: int) -> Self:
        """With the lines of one of `knots.columns` alone. It takes rows of that one cell."""
        lines = self.knots.owners == place
        knots = self.knots.of_column(place)
        return replace(self, knots=knots, table=self.table[lines], shares=self.shares[lines])

    def rescaled(self, factor: float, offsets: NDArray[Any]) -> Self:
        """With factor · outputs + offsets as its outputs."""
        factors = np.r_[np.ones(self.count), np.full(len(offsets), factor)]
        return replace(
            self,
            table=self.table * floats_like(factors, self.table),
            effects=factor * self.effects,
            bias=factor * self.bias + floats_like(offsets, self.bias),
        )

    def with_arrays(self, convert: Callable[[Array], Array]) -> Self:
        """With those that lie on a device converted."""
        names = "table", "reaches", "effects", "bias"
        arrays = {name: convert(getattr(self, name)) for name in names}
        return replace(self, knots=self.knots.with_arrays(convert), **arrays)

    def on_host(self) -> Self:
        """In NumPy's float64."""
        return self.with_arrays(lambda array: to_host(array).astype(float))

    def _for_every_column(self, values: Array, width: int) -> Array:
        """From those of `knots.columns`."""
        xp = array_namespace(values)
        positions = np.full(width, len(self.knots.columns))
        positions[self.knots.columns] = np.arange(len(self.knots.columns))
        padded = xp.concat([values, 0 * values[:, :1, :]], axis=1)
        return xp.take(padded, indices_like(positions, values), axis=1)
