"""What every model with an outcome can say: its raw outputs, and each cell's contribution to those.

A contribution is a cell's share in the change from the average training row to its own row. Each
distance is first split among the columns, from the mean of their parts in training. The columns are
then moved to the row's cells one by one, in several orders, and each keeps its mean change: its
Shapley value. So the baseline and the contributions add up to the outputs, whatever lies between.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from lpq._arrays import (
    Array,
    array_namespace,
    floats_like,
    indices_like,
    nonzero_or_one,
)
from lpq._dissimilarities.adapter import ranking
from lpq._model.prototypes import Distances, Prototypes
from lpq._model.space import FeatureSpace
from lpq._rows.blocks import block_cells, row_slices

_ORDERS = 4  # each is also walked backwards, which makes the effects of pairs exact
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)


@dataclass(frozen=True, kw_only=True, eq=False)
class Supervised(Prototypes):
    """Raw outputs have a row for each row. They are log-odds, or in the unit of the target."""

    def raw(self, D: Distances) -> Array:
        raise NotImplementedError

    def baseline(self) -> Array:
        """The raw outputs for the average training row."""
        return self._of_sums(self._average()[None, :], has_gaps=False)[0, :]

    def contributions(self, block: Array, D: Distances) -> Array:
        """For each row of a completed block, each of the user's columns, and each raw output."""
        xp, start = array_namespace(block), self._average()
        width = start.shape[0] * block.shape[1]
        found = []
        for rows in row_slices(block.shape[0], width, block_cells(block), least=1):
            moves = self._moves(block[rows, :], D.for_ranking[rows, :] - start[:-1])
            lost = 0 * moves[:, :1, :]
            if D.is_gap is not None:
                lost = -xp.astype(D.is_gap[rows, None, :], block.dtype) * self.gap_weights()
            moves = self.space.encoding.by_column(xp.concat([moves, lost], axis=1)).mT
            found.append(
                _walked(lambda sums: self._of_sums(sums, D.known is not None), start, moves)
            )
        return xp.concat(found)

    def _of_sums(self, sums: Array, has_gaps: bool) -> Array:
        """From the distances, beside which stands the known part of each row."""
        xp = array_namespace(sums)
        D, known = xp.maximum(sums[:, :-1], 0.0), xp.clip(sums[:, -1], 0.0, 1.0)
        link = ranking(self.space.dissimilarity)[1]
        return self.raw(Distances(link(D), D, known if has_gaps else None))

    def _average(self) -> Array:
        """The sums of the average training row."""
        xp, mean = array_namespace(self.prototypes), mean_row(self.space)
        D = self.distance_function(1)(mean).for_ranking[0, :]
        if self._is_a_sum():
            D = D + xp.sum(self._mean_parts() - self._parts(mean), axis=2)[0, :]
        return xp.concat([D, xp.ones_like(D[:1])])

    def _moves(self, block: Array, changes: Array) -> Array:
        """For each row, prototype and feature. They add up to these changes of the distances."""
        if self._is_a_sum():
            return adding_up(self._parts(block) - self._mean_parts(), changes)
        xp, W, mean = array_namespace(block), self.scaled, mean_row(self.space)
        moves = []
        for k in range(W.shape[0]):
            index = indices_like(np.full(block.shape[0], k), W)
            ends = xp.where(xp.isnan(block), W[k, :], block)
            moves.append(along_the_way(partial(self.space.slopes, W=W, index=index), mean, ends))
        return adding_up(xp.stack(moves, axis=1), changes)

    def _is_a_sum(self) -> bool:
        return ranking(self.space.dissimilarity)[0].separable and not self.space.has_matrix

    def _parts(self, block: Array) -> Array:
        """For each row, prototype and feature: the term of a dissimilarity that is their sum."""
        xp, W = array_namespace(block), self.scaled
        d, profile = ranking(self.space.dissimilarity)[0], self.space.relevances_by_prototype()
        X, W = xp.broadcast_arrays(xp.where(xp.isnan(block)[:, None, :], W, block[:, None, :]), W)
        return profile * d(X[..., None], W[..., None])

    def _mean_parts(self) -> Array:
        points, weights = usual_cells(self.space)
        parts = weights[:, None, :] * self._parts(points)
        return array_namespace(parts).sum(parts, axis=0, keepdims=True)


def mean_row(space: FeatureSpace) -> Array:
    """That of the training rows, scaled, as a block of one."""
    points, weights = usual_cells(space)
    return array_namespace(points).sum(weights * points, axis=0, keepdims=True)


def usual_cells(space: FeatureSpace) -> tuple[Array, Array]:
    """Three scaled values of each feature, and weights that give its mean and its variance.

    They stay within its range, and so are exact for a feature of two values.
    """
    xp, (mean, deviation, _, _, low, high) = array_namespace(space.like), space.moments
    unit = nonzero_or_one(deviation)
    room_below, room_above = (mean - low) / unit, (high - mean) / unit
    below = xp.minimum(xp.maximum(3 / nonzero_or_one(room_above), 3**0.5), room_below)
    above = xp.minimum(3 / nonzero_or_one(below), room_above)
    points = mean + deviation * xp.stack([-below, 0 * below, above])
    outer = [xp.sign(deviation) / nonzero_or_one(side * (below + above)) for side in (below, above)]
    weights = xp.stack([outer[0], xp.maximum(1 - outer[0] - outer[1], 0.0), outer[1]])
    return space.scaling(xp.maximum(points, low)), weights / xp.sum(weights, axis=0)


def along_the_way(slopes_at: Callable[[Array], Array], start: Array, ends: Array) -> Array:
    """Each feature's step times its mean slope on the straight way: the integrated gradient."""
    xp, steps = array_namespace(ends), ends - start
    way = zip(((1 + _NODES) / 2).tolist(), (_WEIGHTS / 2).tolist(), strict=True)
    moves = steps * sum(weight * slopes_at(start + t * steps) for t, weight in way)
    return xp.where(xp.isfinite(moves), moves, 0.0)


def adding_up(parts: Array, totals: Array) -> Array:
    """With what they lack of those totals shared out by their sizes, along the last axis."""
    xp, sizes = array_namespace(parts), abs(parts)
    lack = totals[..., None] - xp.sum(parts, axis=-1, keepdims=True)
    return parts + lack * sizes / nonzero_or_one(xp.sum(sizes, axis=-1, keepdims=True))


def _walked(outputs_of: Callable[[Array], Array], start: Array, moves: Array) -> Array:
    """Each column's mean change of the outputs. `moves` runs over rows, columns and sums."""
    xp, (rows, columns, sums) = array_namespace(moves), moves.shape
    random = np.random.default_rng(0)
    orders = [random.permutation(columns) for _ in range(_ORDERS)]
    total = floats_like(0.0, moves)
    for order in [*orders, *(order[::-1].copy() for order in orders)]:
        steps = xp.take(moves, indices_like(order, moves), axis=1)
        reached = start + xp.cumulative_sum(steps, axis=1, include_initial=True)
        outputs = xp.reshape(outputs_of(xp.reshape(reached, (-1, sums))), (rows, columns + 1, -1))
        changes = xp.diff(outputs, axis=1)
        total = total + xp.take(changes, indices_like(np.argsort(order), moves), axis=1)
    return total / (2 * _ORDERS)
