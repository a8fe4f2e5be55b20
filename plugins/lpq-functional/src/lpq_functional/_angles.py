"""Dissimilarities that see only a row's direction."""

import math
from typing import NamedTuple

from array_api_compat import array_namespace

import lpq
from lpq_functional._neighbours import Array

_LARGE = 2**22  # terms, from which on the kernels of lpq.pairwise make up for its checks


class _Direction(NamedTuple):
    unit: Array  # the row at length 1, or zeros
    inverse_length: Array  # 0 for a row without direction
    exists: Array  # 1, or 0 for such a row


class Cosine(lpq.Dissimilarity):
    """1 − Σ λ x w / √(Σ λ x² Σ λ w²), which ignores a factor on a row. λ is 1 without relevances.

    A row of zeros is at distance 1 from all others.
    """

    tolerates = frozenset({"scale", "relevances", "matrix"})
    invariances = frozenset({"permutation", "scaling"})
    symmetric = True

    def __call__(self, x: Array, w: Array) -> Array:
        return self.weighted(x, w, _ones(x))

    def gradient(self, x: Array, w: Array) -> tuple[Array, Array]:
        by_x, by_w, _ = self.weighted_gradient(x, w, _ones(x))
        return by_x, by_w

    def weighted(self, x: Array, w: Array, relevances: Array) -> Array:
        return _distance(self._direction(x, relevances), self._direction(w, relevances), relevances)

    def weighted_gradient(self, x: Array, w: Array, relevances: Array) -> tuple[Array, ...]:
        u = self._direction(x, relevances)
        v = self._direction(w, relevances)
        d = _distance(u, v, relevances)[..., None]
        gap = u.unit - v.unit
        both = u.exists * v.exists
        by_x = (gap - d * u.unit) * (both * u.inverse_length * relevances)
        by_w = (-gap - d * v.unit) * (both * v.inverse_length * relevances)
        return by_x, by_w, both * (gap**2 - d * (u.unit**2 + v.unit**2)) / 2

    def pairwise(self, X: Array, W: Array) -> Array | None:
        return self.weighted_pairwise(X, W, _ones(X))

    def weighted_pairwise(self, X: Array, W: Array, relevances: Array) -> Array | None:
        if X.shape[0] * math.prod(W.shape) < _LARGE:
            return None
        xp = array_namespace(X)
        u = self._direction(X, relevances)
        v = self._direction(W, relevances)
        if not (xp.isfinite(xp.sum(u.unit) + xp.sum(v.unit)) and xp.any(relevances > 0)):
            return None
        chords = lpq.pairwise(u.unit, v.unit, "sqeuclidean", relevances=relevances)
        return (chords + xp.abs(u.exists - v.exists.T)) / 2

    def _direction(self, x: Array, relevances: Array) -> _Direction:
        xp = array_namespace(x)
        # In units of the largest entry that counts, no square overflows or underflows.
        top = xp.max(xp.where(relevances > 0, xp.abs(x), 0.0), axis=-1, keepdims=True)
        exists = xp.astype(top > 0, x.dtype)
        x = x * (exists / (top + (1 - exists)))
        length = xp.sqrt(xp.sum(relevances * x * x, axis=-1, keepdims=True)) + (1 - exists)
        return _Direction(x / length, exists / (length * top + (1 - exists)), exists)


class Correlation(Cosine):
    """1 − Pearson's r between two rows, which ignores a factor on a row and an offset.

    Relevances are the weights of a weighted correlation. A constant row is at distance 1 from all
    others.
    """

    tolerates = frozenset({"scale", "relevances"})
    invariances = frozenset({"permutation", "scaling", "offset"})

    def _direction(self, x: Array, relevances: Array) -> _Direction:
        xp = array_namespace(x)
        # Less one of its entries, a constant row is exactly 0. Less its mean, it might not be.
        x = x - xp.take(x, xp.argmax(relevances, keepdims=True), axis=-1)
        total = xp.sum(relevances)
        shares = relevances / xp.where(total > 0, total, 1.0)
        return super()._direction(x - xp.sum(shares * x, axis=-1, keepdims=True), relevances)


def _ones(x: Array) -> Array:
    return array_namespace(x).ones_like(x[(0,) * (x.ndim - 1) + (...,)])


def _distance(u: _Direction, v: _Direction, relevances: Array) -> Array:
    """Half the squared chord between the directions: unlike 1 − u·v, it does not cancel."""
    xp = array_namespace(u.unit, v.unit)
    return ((u.unit - v.unit) ** 2 @ relevances + xp.abs(u.exists - v.exists)[..., 0]) / 2
