"""What the fused routes on NumPy share: from sums in tiles to distances, neighbours and winners."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator

import numpy as np

from lpq._arrays import Array
from lpq._kernels import selection, tiles
from lpq._kernels.route import ClassCodes, Route
from lpq._kernels.simd import BYTES
from lpq._rows.blocks import BLOCK_CELLS, row_slices

_MOST_KEPT = 64  # the kernels insert in O(k)
_MOST_NUMBERED = 2**24  # float32 holds these numbers exactly

Found = tuple[Array, Array]
"""Distances, and the rows of W that they are to."""


class TiledRoute(Route):
    """A subclass gives the sums. A row whose chosen sums are doubtful is done from `pairwise`."""

    @abstractmethod
    def _tiled(self, X: Array, W: Array, relevances: Array | None) -> Iterator[tuple[int, Array]]:
        """For each group of prototypes in turn: its first, and its sums as `tiles` has them."""

    def nearest(self, X: Array, W: Array, relevances: Array | None, k: int) -> Found:
        def from_all_distances(rows: Array) -> Found:
            return Route.nearest(self, X[rows], W, relevances, k)

        if k > _MOST_KEPT or not self._can_select(X, W):
            return from_all_distances(slice(None))
        X = read_only(X)
        W = read_only(W)
        found = self._smallest_sums(X, W, relevances, k)
        return self._finished(found, X, W, relevances, from_all_distances)

    def winners(self, X: Array, W: Array, relevances: Array | None, classes: ClassCodes) -> Found:
        def from_all_distances(rows: Array) -> Found:
            own = classes._replace(of_rows=classes.of_rows[rows])
            return Route.winners(self, X[rows], W, relevances, own)

        if not self._can_select(X, W):
            return from_all_distances(slice(None))
        X, W, kept = read_only(X), read_only(W), Best(2, X)
        of_rows, of_prototypes = (labels.astype(X.dtype) for labels in classes)
        for offset, results in self._tiled(X, W, relevances):
            selection.keep_winners(results, offset, of_rows[None], of_prototypes, *kept.arrays)
        return self._finished(kept.by_rows(), X, W, relevances, from_all_distances)

    def smallest(self, D: Array, k: int) -> Array:
        if not 1 < k <= _MOST_KEPT or not self.is_lp_kernel:
            return super().smallest(D, k)
        index = np.empty((len(D), k), np.intp)
        selection.fill_smallest(read_only(D), index)
        return index

    def _all_sums(self, X: Array, W: Array, relevances: Array | None) -> Array:
        D = np.empty((len(X), len(W)), X.dtype)
        square = tiles.empty(lanes(X), 1, X)
        for offset, results in self._tiled(X, W, relevances):
            selection.unpack(results, offset, square, D)
        return D

    def _can_select(self, X: Array, W: Array) -> bool:
        return len(X) >= lanes(X) and len(W) <= _MOST_NUMBERED

    def _smallest_sums(self, X: Array, W: Array, relevances: Array | None, k: int) -> Found:
        kept = Best(k, X)
        shifts = np.zeros(len(W), X.dtype)
        for offset, results in self._tiled(read_only(X), W, relevances):
            selection.keep_smallest(results, offset, len(X), shifts, *kept.arrays)
        return kept.by_rows()

    def _finish_chosen(self, found: Found, X: Array, W: Array, relevances: Array | None) -> Array:
        """Turn the chosen sums into distances, in place. Return which are doubtful."""
        return np.isinf(found[0])

    def _finished(
        self,
        found: Found,
        X: Array,
        W: Array,
        relevances: Array | None,
        from_all_distances: Callable[[Array], Found],
    ) -> Found:
        D, index = found
        is_doubtful = self._finish_chosen(found, X, W, relevances)
        if is_doubtful.any():
            rows = np.flatnonzero(is_doubtful.any(axis=1))
            D[rows], index[rows] = from_all_distances(rows)
        return D, index


class Best:
    """The `best` and the `places` of `selection`, with nothing found yet."""

    def __init__(self, k: int, X: Array) -> None:
        both = tiles.empty(2 * k, len(X), X)
        self.rows = len(X)
        both[:k] = math.inf
        both[k:] = 0
        self.arrays = both[:k], both[k:]

    def by_rows(self) -> Found:
        best, places = (array[:, : self.rows].T for array in self.arrays)
        return best, places.astype(np.intp)


def groups_of(X: Array, W: Array, most: int = BLOCK_CELLS) -> list[slice]:
    """Of prototypes, whose results stay in the cache."""
    return row_slices(len(W), 1, min(BLOCK_CELLS // 2 // len(X), most))


def gradient_arrays(
    X: Array,
    W: Array,
    relevances: Array | None,
    index: Array | None,
    coefficient: Array,
    parameters: int = 0,
) -> tuple[Array, ...]:
    """The arguments of `backward` as the kernels take them, and then zeros for three results.

    Those are by X, by W, and a row for each parameter before that of the relevances.
    """
    if index is None:
        index = np.broadcast_to(np.arange(len(W)), coefficient.shape)
    inputs = map(read_only, (X, W, weights_of(relevances, X), index, coefficient))
    shapes = X.shape, W.shape, (parameters + 1, X.shape[1])
    return *inputs, *(np.zeros(shape, X.dtype) for shape in shapes)


def lanes(X: Array) -> int:
    return BYTES // X.itemsize


def read_only(array: Array) -> Array:
    """A read-only C-ordered view or copy: Numba compiles anew for each layout and flag."""
    view = np.asarray(array, order="C")
    view = view.view() if view.flags.aligned else view.copy()
    view.setflags(write=False)
    return view


def weights_of(relevances: Array | None, X: Array) -> Array:
    return read_only(np.ones((1, X.shape[1]), X.dtype) if relevances is None else relevances[None])
