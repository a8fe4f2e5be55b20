"""The training rows at their places in the table, and what follows from those."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from lpq._arrays import ON_HOST, Array, array_namespace, nonzero_or_one, take_rows
from lpq._forks import cached_property
from lpq._rows.blocks import BLOCK_CELLS, row_slices
from lpq._table.knots import Knots, Places
from lpq._training.additive.term import Term

_STEEPEST_RISE = 3.0  # of the warp between two knots, however rare one of them is

_WIDEST_DIFFERENCE = 16.0  # a term of warped cells is tabulated up to this difference
_DIFFERENCES = 2049  # the points of that table

_CENTRES = 257  # and that of any other, for each knot


class Placed(NamedTuple):
    """Rows with weights of mean 1."""

    lines: Array
    fractions: Array
    targets: Array
    weights: Array

    @property
    def places(self) -> Places:
        return Places(self.lines, self.fractions)

    def taken(self, positions: Array) -> "Placed":
        return Placed(*(take_rows(each, positions) for each in self))


@dataclass(frozen=True, kw_only=True, eq=False)
class Layout:
    """Matrices have a row for each numeric column, and a column for each of its knots."""

    term: Term = field(metadata=ON_HOST)
    owners: Array  # as in `Knots`
    shares: Array  # of the rows that have the cell
    warp: Array  # evens out skew and tails, at mean 0 and variance 1
    positions: Array  # that the term gets, before any stretch
    units: Array  # the term's mean between two rows, so that penalties mean the same for any term

    @cached_property
    def rises(self) -> Array:
        """Of the positions, from the knot before."""
        return array_namespace(self.shares).diff(
            self.positions, axis=1, prepend=self.positions[:, :1]
        )

    @cached_property
    def origins(self) -> Array:
        """The mean of the positions, as a column."""
        return array_namespace(self.shares).sum(self.shares * self.positions, axis=1, keepdims=True)


def line_shares(knots: Knots, rows: Placed, weights: NDArray[Any]) -> NDArray[Any]:
    """The share of these rows on each line, in NumPy."""
    found = np.zeros(size := len(knots.owners) + 1)
    for own in row_slices(len(weights), len(knots.columns), max(BLOCK_CELLS, size)):
        lines = rows.lines[own].ravel()
        upper = weights[own, None] * rows.fractions[own]
        found += np.bincount(lines, (weights[own, None] - upper).ravel(), size)
        found += np.bincount(lines + 1, upper.ravel(), size)
    return found[:-1] / weights.sum()


def layout_of(knots: Knots, shares: NDArray[Any], rows: int, term: Term) -> Layout:
    """From `line_shares`."""
    points = knots.points.astype(float)
    shares = shares[: knots.first_free].reshape(points.shape)
    shares = shares / nonzero_or_one(shares.sum(axis=1, keepdims=True))
    warp = even_warp(points, shares, rows)
    positions = warp if term.takes_warps else points
    return Layout(
        term=term,
        owners=knots.owners,
        shares=shares,
        warp=warp,
        positions=positions,
        units=_units(term, positions, shares),
    )


def _units(term: Term, positions: NDArray[Any], shares: NDArray[Any]) -> NDArray[Any]:
    """Warped columns share that of a normal one, so that a rare value is not blown up."""
    if term.takes_warps:
        normal = ndtri(np.linspace(0.02, 0.98, 25))
        return np.full((len(shares), 1), term(normal[:, None], normal).mean())
    terms = term(positions[:, :, None], _inside(term, positions)[:, None, :])
    return nonzero_or_one(np.einsum("jm,jmn,jn->j", shares, terms, shares))[:, None]


def even_warp(points: NDArray[Any], shares: NDArray[Any], rows: int) -> NDArray[Any]:
    """Normal scores plus asinh of the z-scores.

    Ranks alone would forget how far apart the values lie, and asinh alone would leave the skew.
    """
    ranks = (np.cumsum(shares, axis=1) - shares / 2) * rows
    warp = _z_scores(
        ndtri((ranks + 0.5) / (rows + 1)) + np.arcsinh(_z_scores(points, shares)), shares
    )
    rises = np.diff(warp, axis=1, prepend=warp[:, :1]) * (
        np.diff(points, prepend=points[:, :1]) > 0
    )
    warp = np.cumsum(rises.clip(max=_STEEPEST_RISE), axis=1)
    return warp - np.sum(shares * warp, axis=1, keepdims=True)


def centre_bounds(layout: Layout) -> tuple[NDArray[Any], NDArray[Any]]:
    """For each column, as columns: the range of the unstretched positions, within the domain."""
    positions = _inside(layout.term, layout.positions)
    return positions[:, :1], positions[:, -1:]


def tabulated(layout: Layout) -> tuple[NDArray[Any], NDArray[Any]]:
    """For kernels: the term's values on a grid, and each column's place on that.

    There is one row of values, over position − centre, or a row for each knot, over −centre. A
    column has its first point, its points a unit, and the term's unit.
    """
    first: Any
    width: Any
    if layout.term.takes_warps:
        differences = np.linspace(-_WIDEST_DIFFERENCE, _WIDEST_DIFFERENCE, _DIFFERENCES)
        terms = layout.term(differences[None, :], np.zeros(1))
        first = -_WIDEST_DIFFERENCE
        width = 2 * _WIDEST_DIFFERENCE
    else:
        low, high = centre_bounds(layout)
        centres = high - (high - low) * np.linspace(0, 1, _CENTRES)
        terms = layout.term(layout.positions[:, :, None], centres[:, None, :]).reshape(-1, _CENTRES)
        first = -high
        width = np.where(high > low, high - low, 1.0)
    grid = np.broadcast_arrays(first, (terms.shape[1] - 1) / width, layout.units)
    return terms, np.concatenate(grid, axis=1)


def _inside(term: Term, positions: NDArray[Any]) -> NDArray[Any]:
    """As centres: where the data may not be negative, those stay above 0."""
    if term.d.domain == "real":
        return positions
    return np.maximum(positions, nonzero_or_one(positions[:, -1:]) / 100)


def _z_scores(values: NDArray[Any], shares: NDArray[Any]) -> NDArray[Any]:
    centred = values - np.sum(shares * values, axis=1, keepdims=True)
    return centred / nonzero_or_one(np.sqrt(np.sum(shares * centred**2, axis=1, keepdims=True)))
