"""The fused route on NumPy: which kernel serves which form, and what each needs prepared."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from lpq._arrays import Array
from lpq._kernels import pairs, quasi, selection, smooth_tiles, tiles
from lpq._kernels.lp_spec import EXACT, QUASI, LpSpec
from lpq._kernels.tiled_route import (
    Best,
    Found,
    TiledRoute,
    gradient_arrays,
    groups_of,
    lanes,
    read_only,
    weights_of,
)
from lpq._rows.blocks import BLOCK_CELLS, row_slices

# The tiled quasi l_1 is a difference of two sums. Below this mean of α·term too much of them
# cancels, and the pair is computed again.
_CANCELLED = 0.2
_GROUP = 256  # prototypes to a table of exponentials: the fewer, the narrower their range
_ROOTED = 0.5, 8  # below these p a root magnifies rounding, and above them sums leave the range
_FEW = 4  # rows, for which transposing W takes longer than their distances
_SPARE = 4  # candidates beyond k that a screening keeps


class NumbaRoute(TiledRoute):
    """An l_p form on NumPy arrays."""

    is_lp_kernel = True

    def __init__(self, form: LpSpec) -> None:
        self.form = self.single_rows = form
        self._has_tiles = not form.root or _ROOTED[0] <= form.p <= _ROOTED[1]
        self._is_quasi_l1 = form.smoothing == QUASI and form.p == 1 and form.centered

    def pairwise(self, X: Array, W: Array, relevances: Array | None) -> Array:
        X = read_only(X)
        W = read_only(W)
        form = self.form
        if form.is_exact_sum and len(X) <= _FEW and X.shape[1] >= _FEW * lanes(X):
            D = np.empty((len(X), len(W)), X.dtype)
            tiles.exact_for_few(form.p, X, W, weights_of(relevances, X), D)
            wanted = self._finish(D, X, relevances)
        elif len(X) < lanes(X) <= len(W):
            return self.pairwise(W, X, relevances).T  # l_p is symmetric, and this fills the lanes
        elif self._has_tiles:
            D = self._all_sums(X, W, relevances)
            wanted = self._finish(D, X, relevances)
        else:
            D = np.empty((len(X), len(W)), X.dtype)
            wanted = np.ones((len(X), len(W)), bool)
        if wanted is not None and wanted.any():
            pairs.fill_distances(self.form, X, W, weights_of(relevances, X), wanted, _row(X), D)
        return D

    def backward(
        self, X: Array, W: Array, relevances: Array | None, index: Array | None, coefficient: Array
    ) -> tuple[Array, Array, Array]:
        form = self.form
        arrays = gradient_arrays(X, W, relevances, index, coefficient)
        if form.p in (1, 2) and not form.root:
            pairs.add_plain_gradients(form, relevances is not None, *arrays)
        else:
            pairs.add_gradients(form, _row(X), *arrays)
        return arrays[-3], arrays[-2], arrays[-1][0]

    def _can_select(self, X: Array, W: Array) -> bool:
        return self._has_tiles and super()._can_select(X, W)

    def _tiled(self, X: Array, W: Array, relevances: Array | None) -> Iterator[tuple[int, Array]]:
        """The sums are without the root."""
        form = self.form
        n = X.shape[1]
        weights = weights_of(relevances, X)
        may_share = self._is_quasi_l1 and relevances is None and n <= quasi.MOST_FEATURES
        groups = groups_of(X, W, _GROUP if may_share else BLOCK_CELLS)
        tile = tiles.empty(n + lanes(X), 1, X)
        scratch = tiles.empty(groups[0].stop, len(X), X)
        table = quasi.empty_scratch(W[groups[0]]) if may_share else None
        for group in groups:
            w = W[group]
            results = scratch[: group.stop - group.start]
            if self._is_quasi_l1:
                if not (may_share and quasi.l1(form.alpha, X, w, tile, table, results)):
                    smooth_tiles.quasi_l1(form.alpha, X, w, weights, tile, results)
            elif form.smoothing == EXACT and form.p in (1, 2, math.inf):
                tiles.exact(form.p, X, w, weights, relevances is not None, tile, results)
            elif form.p == math.inf:
                smooth_tiles.smooth_maximum(form, X, w, weights, tile, results)
            else:
                tiles.any_sum(form, X, w, weights, tile, results)
            yield group.start, results

    def _smallest_sums(self, X: Array, W: Array, relevances: Array | None, k: int) -> Found:
        directly = super()._smallest_sums
        is_large = X.shape[1] >= 32 and len(W) >= 16 * (k + _SPARE)
        if self.form.p == 2 and relevances is None and is_large:
            return _screened(X, W, k, lambda rows: directly(X[rows], W, None, k))
        return directly(X, W, relevances, k)

    def _finish(self, D: Array, X: Array, relevances: Array | None) -> Array | None:
        """Turn sums into distances. Return which have cancelled or left the range, if any can."""
        if self._is_quasi_l1:
            mass = X.shape[1] if relevances is None else float(relevances.sum())
            return np.less(D, _CANCELLED * mass / self.form.alpha)
        if not self.form.root:
            return None
        info = np.finfo(X.dtype)
        is_doubtful = np.less(D, info.tiny / info.eps) | np.isinf(D)
        with np.errstate(over="ignore", under="ignore"):
            D **= 1 / self.form.p
        return is_doubtful

    def _finish_chosen(self, found: Found, X: Array, W: Array, relevances: Array | None) -> Array:
        D, index = found
        is_unfilled = np.isinf(found[0])
        is_doubtful = self._finish(D, X, relevances)
        if is_doubtful is not None and self.form.root and is_doubtful.any():
            rows, places = np.nonzero(is_doubtful)
            for part in row_slices(len(rows), X.shape[1]):  # in a table's own search, every row
                cells = rows[part], places[part]
                is_equal = (X[cells[0]] == W[index[cells]]).all(axis=1)
                D[cells] = 0
                is_doubtful[cells] = ~is_equal
        return is_unfilled if is_doubtful is None else is_doubtful | is_unfilled


def _row(X: Array) -> Array:
    """The scratch space `sizes` of `pairs`."""
    return np.empty((1, X.shape[1]), X.dtype)


def _screened(X: Array, W: Array, k: int, directly: Callable[[Array], Found]) -> Found:
    """The k smallest sums of squares, from candidates that ‖w‖² − 2x·w picks quickly.

    That is taken in float32 and about the rows' mean, and it can cancel. A row is searched
    `directly` unless the error bound shows that no prototype beyond its candidates is among the k.
    """
    n = X.shape[1]
    info = np.finfo(np.float32)
    groups = groups_of(X, W, 2 * BLOCK_CELLS // n)
    with np.errstate(all="ignore"):
        origin = X.mean(axis=0)
        longest = 0.0
        x = (X - origin).astype(np.float32)
        w = np.empty((groups[0].stop, n), np.float32)
        kept = Best(k + _SPARE, x)
        scratch = tiles.empty(len(w), len(x), x)
        doubled = -2 * x[np.minimum(np.arange(scratch.shape[1]), len(x) - 1)]
        for group in groups:
            centred = np.subtract(W[group], origin, out=w[: group.stop - group.start])
            results = np.matmul(centred, doubled.T, out=scratch[: len(centred)])
            squares = np.vecdot(centred, centred)
            longest = np.maximum(longest, squares.max() ** 0.5)
            selection.keep_smallest(results, group.start, len(x), squares, *kept.arrays)
        rough, index = kept.by_rows()
        error = (n + 4) * info.eps * (np.vecdot(x, x) ** 0.5 + longest) ** 2
        is_sure = rough[:, -1] - rough[:, k - 1] > error + info.tiny / info.eps
    index, exact = np.sort(index.copy(), axis=1), np.empty(index.shape, X.dtype)
    pairs.fill_squares(X, W, index, exact)
    order = np.argsort(exact, axis=1, stable=True)[:, :k]
    D, index = (np.take_along_axis(array, order, axis=1) for array in (exact, index))
    if len(rows := np.flatnonzero(~is_sure)):
        D[rows], index[rows] = directly(rows)
    return D, index
