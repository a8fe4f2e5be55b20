"""The columns that a function gets, and their knots. All of it is in NumPy."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, floats_like, nonzero_or_one, to_host
from lpq._model.additive import places_of
from lpq._model.likelihoods import Likelihood
from lpq._model.space import FeatureSpace
from lpq._rows.blocks import row_slices
from lpq._rows.source import Block
from lpq._table.knots import MOST_KNOTS, Knots, fit_knots
from lpq._training.additive.layout import Placed

_LEAST_KNOTS = 8
_ROWS_A_KNOT = 10

_KEPT = (100, 300)  # the fewest and the most numeric columns that a wide table keeps
_ROWS_A_COLUMN = 10

_FARTHEST = 3.0  # z-score, so that no single cell gets a column kept
_BY_CHANCE = 4.0  # times the noise: what a bend must exceed to count for a column


class KnotColumns(NamedTuple):
    """What `fit_knots` must know of a table."""

    counts: NDArray[Any]  # of each column's levels, or 0
    ranks: NDArray[Any]  # the scaled values of 0 and 1

    @staticmethod
    def of(space: FeatureSpace) -> "KnotColumns":
        ends = floats_like(np.outer([0.0, 1.0], np.ones(space.n_features)), space.like)
        return KnotColumns(space.encoding.level_counts, to_host(space.scaling(ends)).astype(float))

    def and_a_number(self) -> "KnotColumns":
        return KnotColumns(np.r_[self.counts, 0], np.c_[self.ranks, [0, 1]])

    def knots(self, rows: Block, likelihood: Likelihood, most: int = MOST_KNOTS) -> Knots:
        """At quantiles. Of a wide table only the numeric columns that promise most get any."""
        usable = _usable(rows.X)
        size = len(rows.X)
        numbers = usable[self.counts[usable] == 0]
        if len(numbers) > (kept := int(np.clip(size // _ROWS_A_COLUMN, *_KEPT))):
            blocks = (rows.X[:, numbers[own]] for own in row_slices(len(numbers), size))
            promises = np.concatenate([_promise(X, rows, likelihood) for X in blocks])
            order = np.argsort(-promises, stable=True)
            usable = np.setdiff1d(usable, numbers[order[kept:]])
        count = min(max(size // _ROWS_A_KNOT, _LEAST_KNOTS), most)
        return fit_knots(rows.X, usable, self.counts, self.ranks, count)

    def even_knots(self, X: NDArray[Any], count: int) -> Knots:
        return fit_knots(X, _usable(X), self.counts, self.ranks, count, evenly=True)


def on_host(rows: Block) -> Block:
    """With float64 for cells and weights."""
    X, labels, weights = map(to_host, rows)
    return Block(X.astype(float, copy=False), labels, weights.astype(float, copy=False))


def placed(knots: Knots, rows: Block) -> Placed:
    """Where the rows lie."""

    def like_rows(array: Array) -> Array:
        return floats_like(array, rows.X)

    return Placed(*places_of(knots.with_arrays(like_rows), rows.X), rows.labels, rows.weights)


def first_slopes(rows: Block, likelihood: Likelihood) -> tuple[NDArray[Any], NDArray[Any]]:
    """The best constant outputs, and the slopes of each row's loss there."""
    constant = likelihood.constant(rows.labels, rows.weights)
    return constant, likelihood.slopes(np.tile(constant, (len(rows.X), 1)), rows.labels)


def _usable(X: NDArray[Any]) -> NDArray[Any]:
    """The columns that vary, if only by their gaps. Where none does, the first stands in."""
    gaps = np.isnan(X).sum(axis=0)
    varies = (np.fmax.reduce(X) > np.fmin.reduce(X)) | ((gaps > 0) & (gaps < len(X)))
    return np.flatnonzero(varies) if varies.any() else np.zeros(1, int)


def _promise(X: NDArray[Any], rows: Block, likelihood: Likelihood) -> NDArray[Any]:
    """For each column alone, the score test of a straight line, a bend and the gaps."""
    slopes = rows.weights[:, None] * first_slopes(rows, likelihood)[1]
    slopes /= nonzero_or_one(np.sqrt(np.mean(np.sum(slopes**2, axis=1))))

    def test(F: NDArray[Any]) -> NDArray[Any]:
        F = F - F.mean(axis=0)
        return np.sum((slopes.T @ F) ** 2, axis=0) / nonzero_or_one(np.einsum("ij,ij->j", F, F))

    is_gap = np.isnan(X)
    Z = np.nan_to_num(X - np.nanmean(X, axis=0), copy=False)
    Z /= nonzero_or_one(Z.std(axis=0))
    Z.clip(-_FARTHEST, _FARTHEST, out=Z)
    others = (test(F) - _BY_CHANCE for F in (np.abs(Z), 1.0 * is_gap))
    return test(Z) + sum(each.clip(min=0) for each in others)
