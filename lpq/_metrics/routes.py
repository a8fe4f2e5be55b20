"""The operations on a block of rows, in array API code."""

import math
from dataclasses import dataclass

import array_api_extra as xpx
from array_api_compat import device

from lpq._arrays import Array, array_namespace
from lpq._dissimilarities.contract import Dissimilarity, Link
from lpq._kernels.route import Route
from lpq._rows.blocks import block_cells, row_slices

_CHECK_IT = "lpq.testing.check_dissimilarity finds such faults."
_MANY = 32


def for_every_prototype(index: Array | None, coefficient: Array, prototypes: int) -> Array:
    """The coefficients of `Route.backward` in the form that needs no index."""
    if index is None:
        return coefficient
    chosen = xpx.one_hot(index, prototypes, dtype=coefficient.dtype)
    return array_namespace(coefficient).sum(chosen * coefficient[..., None], axis=1)


@dataclass(frozen=True)
class ArrayRoute(Route):
    """Any dissimilarity on any namespace. Every other route is tested against this one."""

    dissimilarity: Dissimilarity

    def pairwise(self, X: Array, W: Array, relevances: Array | None) -> Array:
        xp = array_namespace(X)
        d = self.dissimilarity
        cells = block_cells(X)
        D = d.pairwise(X, W) if relevances is None else d.weighted_pairwise(X, W, relevances)
        if D is not None:
            return self._shaped(D, (X.shape[0], W.shape[0]))

        def tile(x: Array, w: Array) -> Array:
            values = d(x, w) if relevances is None else d.weighted(x, w, relevances)
            return self._shaped(values, (x.shape[0], w.shape[1]))

        def strip(x: Array) -> Array:
            parts = row_slices(W.shape[0], W.shape[1], cells, least=1)
            return xp.concat([tile(x, W[None, part, :]) for part in parts], axis=1)

        if X.shape[0] * math.prod(W.shape) <= cells:
            return tile(X[:, None, :], W[None, :, :])
        strips = row_slices(X.shape[0], math.prod(W.shape), cells, least=1)
        return xp.concat([strip(X[rows, None, :]) for rows in strips])

    def backward(
        self, X: Array, W: Array, relevances: Array | None, index: Array | None, coefficient: Array
    ) -> tuple[Array, ...]:
        def of_rows(rows: slice) -> tuple[Array, ...]:
            winners = None if index is None else index[rows, :]
            return self._backward(X[rows, :], W, relevances, winners, coefficient[rows, :])

        strips = row_slices(X.shape[0], coefficient.shape[1] * X.shape[1], block_cells(X), least=1)
        if len(strips) == 1:
            return self._backward(X, W, relevances, index, coefficient)
        by_rows: list[Array] = []
        totals: list[Array] = []
        for by_X, *others in map(of_rows, strips):
            by_rows.append(by_X)
            sums = [a if a is None else a + b for a, b in zip(totals, others, strict=False)]
            totals = sums or others
        return array_namespace(X).concat(by_rows), *totals

    def _backward(
        self, X: Array, W: Array, relevances: Array | None, index: Array | None, coefficient: Array
    ) -> tuple[Array, ...]:
        xp = array_namespace(X)
        n = X.shape[1]
        d = self.dissimilarity
        # With the rows in the middle, each operation runs over long stretches of memory.
        coefficient = coefficient.T
        x = X[None, :, :]
        w = W[:, None, :]
        factor = coefficient[..., None]
        if index is not None:
            flat = xp.reshape(index.T, (-1,))
            w = xp.reshape(xp.take(W, flat, axis=0), (*coefficient.shape, n))
        if relevances is None:
            by_x, by_w = d.gradient(x, w)
            by_relevances = None
        else:
            by_x, by_w, by_each = d.weighted_gradient(x, w, relevances)
            by_relevances = xp.reshape(coefficient, (-1,)) @ xp.reshape(by_each, (-1, n))
        if index is None:
            by_W = (factor.mT @ by_w)[:, 0, :]
        else:  # the standard has no scatter-add; a product with one-hot rows does the same
            chosen = xp.arange(W.shape[0], device=device(X))[:, None] == flat
            by_W = xp.where(chosen, xp.reshape(factor, (1, -1)), 0.0) @ xp.reshape(by_w, (-1, n))
        gradients = xp.sum(factor * by_x, axis=0), by_W, by_relevances
        if not d.learned:
            return gradients
        if relevances is None:
            by_parameters = d.parameter_gradient(x, w)
        else:
            by_parameters = d.weighted_parameter_gradient(x, w, relevances)
        return *gradients, xp.stack(
            [xp.sum(coefficient * by_parameters[name]) for name in d.learned]
        )

    def _shaped(self, values: Array, shape: tuple[int, int]) -> Array:
        if (found := getattr(values, "shape", None)) != shape:
            raise ValueError(
                f"{self.dissimilarity!r} gave shape {found} for {shape[0]} × {shape[1]} pairs of "
                f"vectors. Reduce over axis=-1, and no other. {_CHECK_IT}"
            )
        return values

    def probe(self, X: Array, W: Array) -> None:
        """Try each method that training calls, so that a slip in one is named."""
        d = self.dissimilarity
        x = X[:, None, :]
        w = W[None, :, :]
        self._shaped(d(x, w), (X.shape[0], W.shape[0]))
        gradients = d.gradient(x, w)
        wanted = (X.shape[0], *W.shape)
        is_sequence = isinstance(gradients, tuple | list)
        if not is_sequence or [getattr(by, "shape", None) for by in gradients] != [wanted] * 2:
            raise TypeError(
                f"gradient(x, w) of {d!r} must return a pair, by x and by w, each in the shape "
                f"that x and w broadcast to. {_CHECK_IT}"
            )
        if missing := [name for name in d.learned if name not in d.parameter_gradient(x, w)]:
            raise TypeError(
                f"{d!r} lists {missing[0]!r} in learned, but its parameter_gradient(x, w) does "
                "not give the derivative by it. Add that, or take it out of learned."
            )


@dataclass(frozen=True)
class SurrogateRoute(ArrayRoute):
    """Distances from the kernels of a surrogate. Gradients, for two winners a row, need none."""

    fused: Route
    link: Link

    def pairwise(self, X: Array, W: Array, relevances: Array | None) -> Array:
        return self.link(self.fused.pairwise(X, W, relevances))


@dataclass(frozen=True)
class ShortcutRoute(Route):
    """The kernels of a term that also has a `pairwise` of its own, which gets the first try.

    That is as a rule a matrix product after much work on each row, so it needs many prototypes.
    """

    dissimilarity: Dissimilarity
    fused: Route

    def pairwise(self, X: Array, W: Array, relevances: Array | None) -> Array:
        d = self.dissimilarity
        D = None
        if min(X.shape[0], W.shape[0]) >= _MANY:
            D = d.pairwise(X, W) if relevances is None else d.weighted_pairwise(X, W, relevances)
        return self.fused.pairwise(X, W, relevances) if D is None else D

    def backward(
        self, X: Array, W: Array, relevances: Array | None, index: Array | None, coefficient: Array
    ) -> tuple[Array, ...]:
        return self.fused.backward(X, W, relevances, index, coefficient)
