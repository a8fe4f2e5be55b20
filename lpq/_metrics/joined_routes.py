"""Routes that join those of several parts, so that each part keeps its kernels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from lpq._arrays import Array, array_namespace
from lpq._kernels.route import Route
from lpq._metrics.combined import Combined
from lpq._rows.source import add
from lpq._terms.sums import CellFunction


@dataclass(frozen=True)
class SumsRoute(Route):
    """A function of several sums over all features."""

    parts: Sequence[Route]
    outer: CellFunction

    def pairwise(self, X: Array, W: Array, relevances: Array | None) -> Array:
        D = self.outer.value(*(part.pairwise(X, W, relevances) for part in self.parts))
        return array_namespace(D).asarray(D, copy=True)  # not a broadcast view

    def backward(
        self, X: Array, W: Array, relevances: Array | None, index: Array | None, coefficient: Array
    ) -> tuple[Array, ...]:
        xp = array_namespace(X)
        sums = [_chosen(part.pairwise(X, W, relevances), index) for part in self.parts]
        found = [
            part.backward(X, W, relevances, index, coefficient * slope)
            for part, slope in zip(self.parts, self.outer.slopes(*sums), strict=True)
        ]
        if relevances is None:  # an array route has None there
            found = [(*each[:2], 0.0, *each[3:]) for each in found]
        total = reduce(add, found)
        if len(total) == 3:
            return total
        own = [xp.sum(coefficient * slope) for slope in self.outer.parameter_slopes(*sums)]
        return *total[:3], total[3] + xp.stack(own)


@dataclass(frozen=True)
class CombinedRoute(Route):
    """A weighted sum over groups of columns."""

    dissimilarity: Combined
    parts: Sequence[Route]

    def pairwise(self, X: Array, W: Array, relevances: Array | None) -> Array:
        parts = zip(self.parts, self._split(X, W, relevances), strict=True)
        return sum(factor * route.pairwise(*own) for route, (_, factor, *own) in parts if factor)

    def backward(
        self, X: Array, W: Array, relevances: Array | None, index: Array | None, coefficient: Array
    ) -> tuple[Array, ...]:
        xp = array_namespace(X)
        d = self.dissimilarity
        by_cells = []
        by_parameters = []
        for route, (part, _, x, w, own) in zip(
            self.parts, self._split(X, W, relevances), strict=True
        ):
            found = route.backward(x, w, own, index, coefficient)
            by_cells.append(found[: 2 if relevances is None else 3])
            if d.learned:
                with np.errstate(invalid="ignore"):
                    values = coefficient * _chosen(route.pairwise(x, w, own), index)
                total = xp.sum(xp.where(coefficient == 0, 0.0, values))
                by_parameters.append((total, {n: found[3][k] for k, n in enumerate(part.learned)}))
        gradients = (*d._joined(by_cells), None)[:3]
        if not d.learned:
            return gradients
        return *gradients, xp.stack(list(d._parameter_gradient_of_sum(by_parameters).values()))

    def _split(self, X: Array, W: Array, relevances: Array | None) -> list[tuple[Array, ...]]:
        """Each part, its factor, and its columns of the three."""
        if relevances is not None:
            return list(self.dissimilarity._split(X, W, relevances))
        return [(*part, None) for part in self.dissimilarity._split(X, W)]


def _chosen(D: Array, index: Array | None) -> Array:
    return D if index is None else array_namespace(D).take_along_axis(D, index, axis=1)
