"""From terms to a dissimilarity and its gradients, in array API code."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any, NamedTuple, Protocol

from lpq._arrays import Array, array_namespace


class CellFunction(Protocol):
    """A function of some arrays, cell by cell: a `Formula`, or one that could not be traced."""

    def value(self, *arrays: Array) -> Array: ...

    def slopes(self, *arrays: Array) -> list[Array]: ...

    def parameter_slopes(self, *arrays: Array) -> list[Array]: ...


class Sums(NamedTuple):
    """d = outer(Σ λ_i term_1(x_i, w_i), Σ λ_i term_2(x_i, w_i), …), or without it the one sum."""

    terms: Sequence[Any]  # each is a CellFunction
    outer: CellFunction | None

    def value(self, x: Array, w: Array, relevances: Array | None) -> Array:
        sums = self._sums(x, w, relevances)
        return sums[0] if self.outer is None else self.outer.value(*sums)

    def gradient(self, x: Array, w: Array, relevances: Array | None) -> tuple[Array, ...]:
        """By x, by w and by any relevances."""
        by_terms = [term.slopes(x, w) for term in self.terms]
        if relevances is not None:
            by_terms = [
                [relevances * by_x, relevances * by_w, term.value(x, w)]
                for term, (by_x, by_w) in zip(self.terms, by_terms, strict=True)
            ]
        if self.outer is None:
            return tuple(by_terms[0])
        by_sums = self.outer.slopes(*self._sums(x, w, relevances))
        return tuple(_chained([by[..., None] for by in by_sums], by_terms))

    def parameter_gradient(self, x: Array, w: Array, relevances: Array | None) -> list[Array]:
        by_terms = [
            [_summed(slope, relevances) for slope in term.parameter_slopes(x, w)]
            for term in self.terms
        ]
        if self.outer is None:
            return by_terms[0]
        sums = self._sums(x, w, relevances)
        through_sums = _chained(self.outer.slopes(*sums), by_terms)
        return list(map(add, through_sums, self.outer.parameter_slopes(*sums)))

    def _sums(self, x: Array, w: Array, relevances: Array | None) -> list[Array]:
        return [_summed(term.value(x, w), relevances) for term in self.terms]


def _summed(cells: Array, relevances: Array | None) -> Array:
    xp = array_namespace(cells)
    if relevances is None:
        return xp.sum(cells, axis=-1)
    return xp.where(relevances > 0, cells, 0.0) @ relevances


def _chained(by_sums: list[Array], by_terms: list[list[Array]]) -> list[Array]:
    """The chain rule through the sums, for each of the things that the terms have a slope by."""
    return [
        reduce(add, (outer * inner for outer, inner in zip(by_sums, of_each, strict=True)))
        for of_each in zip(*by_terms, strict=True)
    ]
