"""The prototypes' scores as coefficients on the columns and their squares, and their training."""

import math
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, floats_like, indices_like, nonzero_or_one, take_rows
from lpq._rows.source import Block, RowSource
from lpq._training.solvers.orthant import orthant_lbfgs, settled_minimum

# The weights of x² and of |x| at strength 1, beside the log loss summed over the rows.
_SLOPES, _CURVATURES, _OFFSETS = (2.0, 2.0), (15.0, 4.0), (0.5, 2.0)
_BIASES = 0.01  # of b², at any strength

_MOST_ITERATIONS = 200
_SETTLED, _SETTLED_A_ROW = 0.1, 1e-5  # the fall of the cost within a few of those
_FREE_ITERATIONS = 20  # in which subtypes find their rows, before l_1 may erase them


class Scores(NamedTuple):
    """Prototype k of class c scores biases[k] + by_class[c]·(z, ½z² − ½) + offsets[k]·z."""

    codes: NDArray[Any]  # each prototype's class, ascending
    by_class: Array
    offsets: Array
    biases: Array

    def coefficients(self) -> Array:
        """Those of each prototype on `Features`."""
        xp, rows = array_namespace(self.by_class), take_rows(self.by_class, self.codes)
        width = self.offsets.shape[1]
        return xp.concat([rows[:, :width] + self.offsets, rows[:, width:]], axis=1)

    def of(self, features: Array) -> Array:
        """A row for each prototype, and a column for each row of the table."""
        return self.coefficients() @ features.T + self.biases[:, None]

    def subset(self, kept: NDArray[Any]) -> "Scores":
        offsets, biases = (take_rows(each, kept) for each in (self.offsets, self.biases))
        return Scores(self.codes[kept], self.by_class, offsets, biases)


@dataclass(frozen=True)
class Features:
    """z, and then ½z² − ½ of some columns. A missing cell gets 0, which is the mean of both."""

    squared: NDArray[Any]  # the positions of those columns

    def __call__(self, Z: Array) -> Array:
        xp = array_namespace(Z)
        squares = xp.take(Z, indices_like(self.squared, Z), axis=1) ** 2
        both = xp.concat([Z, (squares - 1) / 2], axis=1)
        return xp.where(xp.isnan(both), 0.0, both)


def new_scores(centres: Array, codes: NDArray[Any], features: Features) -> Scores:
    """All classes alike. A subtype's offset has length 1, from its class's mean to its centre."""
    xp, members = array_namespace(centres), _members(codes, centres)
    offsets = centres - members.T @ (members @ centres / xp.sum(members, axis=1, keepdims=True))
    offsets = offsets / nonzero_or_one(xp.linalg.vector_norm(offsets, axis=1))[:, None]
    shape = members.shape[0], centres.shape[1] + len(features.squared)
    biases = floats_like(-np.log(np.bincount(codes)[codes]), centres)
    return Scores(codes, floats_like(np.zeros(shape), centres), offsets, biases)


def trained(start: Scores, rows: RowSource, strength: float, *, is_fresh: bool = False) -> Scores:
    """The nearest minimum of the penalised log loss, on rows of `Features`."""
    cost = Likelihood.of(start, rows, strength)
    x, xp = cost.vector(start), array_namespace(start.biases)
    if is_fresh and len(start.codes) > start.by_class.shape[0]:
        *_, (x, _) = islice(orthant_lbfgs(cost, xp.zeros_like(x), x), _FREE_ITERATIONS + 1)
    settled = max(_SETTLED, _SETTLED_A_ROW * len(rows))
    return cost.scores(settled_minimum(cost, cost.l1, x, _MOST_ITERATIONS, settled))


def offset_penalties(offsets: NDArray[Any], strength: float) -> NDArray[Any]:
    """What each subtype's offset costs."""
    return strength * np.sum(_OFFSETS[0] * offsets**2 + _OFFSETS[1] * np.abs(offsets), axis=1)


@dataclass(frozen=True)
class Likelihood:
    """The summed log loss and the squared penalties, of `Scores` that are laid out in a vector."""

    rows: RowSource
    like: Scores
    members: Array  # 1 where a class, the row, has a prototype, the column
    free: Array  # 0 for the offset of a class's only prototype, and else 1
    l2: Array
    l1: Array

    @classmethod
    def of(cls, like: Scores, rows: RowSource, strength: float) -> "Likelihood":
        (classes, features), (count, width) = like.by_class.shape, like.offsets.shape
        of_class = np.repeat([_SLOPES, _CURVATURES], [width, features - width], axis=0)
        weights = np.r_[np.tile(of_class, (classes, 1)), np.tile(_OFFSETS, (count * width, 1))]
        weights = np.r_[strength * weights, np.tile([_BIASES, 0], (count, 1))]
        free = 1.0 * (np.bincount(like.codes)[like.codes, None] > 1)
        arrays = (floats_like(each.copy(), like.biases) for each in (free, *weights.T))
        return cls(rows, like, _members(like.codes, like.biases), *arrays)

    def vector(self, scores: Scores) -> Array:
        xp = array_namespace(scores.biases)
        return xp.concat([xp.reshape(part, (-1,)) for part in scores[1:]])

    def scores(self, x: Array) -> Scores:
        xp, parts, start = array_namespace(x), [], 0
        for part in self.like[1:]:
            parts.append(xp.reshape(x[start : start + math.prod(part.shape)], part.shape))
            start += math.prod(part.shape)
        return Scores(self.like.codes, *parts)

    def __call__(self, x: Array) -> tuple[Array, Array]:
        """The value and the gradient."""
        xp, scores = array_namespace(x), self.scores(x)
        codes = indices_like(scores.codes[:, None], x)

        # Dask sends this function to its workers, so it must not refer to `self` and its rows.
        def of_block(block: Block) -> tuple[Array, ...]:
            S = scores.of(block.X)
            of_all, among_all = _log_sum_and_shares(S)
            of_own, among_own = _log_sum_and_shares(
                array_namespace(S).where(codes == block.labels, S, -math.inf)
            )
            slopes = among_all - among_own
            by_biases = slopes @ block.weights
            return block.weights @ (of_all - of_own), (slopes * block.weights) @ block.X, by_biases

        loss, by_coefficients, by_biases = self.rows.total(of_block, len(scores.codes))
        by_offsets = self.free * by_coefficients[:, : scores.offsets.shape[1]]
        gradient = Scores(scores.codes, self.members @ by_coefficients, by_offsets, by_biases)
        return loss + xp.sum(self.l2 * x * x), self.vector(gradient) + 2 * self.l2 * x


def _log_sum_and_shares(S: Array) -> tuple[Array, Array]:
    """`quasi_max` of each column and its derivative, from one pass of exponentials."""
    xp = array_namespace(S)
    top = xp.max(S, axis=0)
    powers = xp.exp(S - top)
    total = xp.sum(powers, axis=0)
    return top + xp.log(total), powers / total


def _members(codes: NDArray[Any], like: Array) -> Array:
    return floats_like(1.0 * (np.arange(codes[-1] + 1)[:, None] == codes), like)
