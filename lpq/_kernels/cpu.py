"""The fused route on NumPy: which kernel serves which form, and what each needs prepared."""

import math

import numpy as np

from lpq._arrays import Array
from lpq._kernels import pairs, selection, tiles
from lpq._kernels.form import EXACT, QUASI, Form
from lpq._kernels.route import Route
from lpq._kernels.simd import BYTES

# The tiled quasi l_1 is a difference of two sums. Below this mean of α·term too much of them
# cancels, and the pair is computed again.
_CANCELLED = 0.2
_GROUP = 256  # prototypes to a table of exponentials: the fewer, the narrower their range


class NumbaRoute(Route):
    """An l_p form on NumPy arrays."""

    def __init__(self, form: Form) -> None:
        self.form = self.single_rows = form

    def pairwise(self, X: Array, W: Array, relevances: Array | None) -> Array:
        if len(X) < BYTES // X.itemsize <= len(W):
            return self.pairwise(W, X, relevances).T  # l_p is symmetric, and this fills the lanes
        form, X, W, weights = self.form, _frozen(X), _frozen(W), _weights(relevances, X)
        if form.smoothing == QUASI and form.p == 1 and form.centered and relevances is None:
            groups = (W[first : first + _GROUP] for first in range(0, len(W), _GROUP))
            D = np.concatenate([_quasi_l1(form.alpha, X, group) for group in groups], axis=1)
            wanted = np.less(D, _CANCELLED * X.shape[1] / form.alpha)
        elif form.smoothing == EXACT and form.p in (1, 2, math.inf):
            D = np.empty((len(X), len(W)), X.dtype)
            tiles.exact(form.p, X, _frozen(_padded(W)), weights, D)
            if not form.root:
                return D
            info = np.finfo(X.dtype)
            wanted = np.less(D, info.tiny / info.eps) | np.isinf(D)  # squares out of range
            np.sqrt(D, out=D)
        else:
            D, wanted = np.empty((len(X), len(W)), X.dtype), np.ones((len(X), len(W)), bool)
        if wanted.any():
            pairs.fill_distances(form, X, W, weights, wanted, D)
        return D

    def backward(
        self, X: Array, W: Array, relevances: Array | None, index: Array | None, coefficient: Array
    ) -> tuple[Array, Array, Array]:
        if index is None:
            index = np.broadcast_to(np.arange(len(W)), coefficient.shape)
        by_X, by_W = np.zeros(X.shape, X.dtype), np.zeros(W.shape, X.dtype)
        by_relevances = np.zeros((1, X.shape[1]), X.dtype)
        inputs = _frozen(X), _frozen(W), _weights(relevances, X), _frozen(index)
        pairs.add_gradients(self.form, *inputs, _frozen(coefficient), by_X, by_W, by_relevances)
        return by_X, by_W, by_relevances[0]

    def smallest(self, D: Array, k: int) -> Array:
        if k > 64:  # the kernel inserts in O(k)
            return super().smallest(D, k)
        index = np.empty((len(D), k), np.intp)
        selection.fill_smallest(_frozen(D), index)
        return index


def _frozen(array: Array) -> Array:
    """A read-only C-ordered view or copy: Numba compiles anew for each layout and flag."""
    view = np.require(array, requirements=["C", "A"]).view()
    view.flags.writeable = False
    return view


def _weights(relevances: Array | None, X: Array) -> Array:
    return _frozen(np.ones((1, X.shape[1]), X.dtype) if relevances is None else relevances[None])


def _padded(W: Array) -> Array:
    spare = -len(W) % 4
    return np.concatenate([W, *[W[-1:]] * spare]) if spare else W


def _quasi_l1(alpha: float, X: Array, W: Array) -> Array:
    info, D = np.finfo(X.dtype), np.empty((len(X), len(W)), X.dtype)
    limit = -math.log(info.tiny) - 1
    W = _padded(W)
    low, high = W.min(axis=0), W.max(axis=0)
    middle = low / 2 + high / 2
    # Clipping a row's exponent is harmless if every prototype is then still a factor eps away.
    wide = high - middle > (limit + math.log(info.eps)) / alpha
    rising = np.exp(alpha * np.where(wide, 0, W - middle))
    table = np.stack([W, rising, 1 / rising], axis=-1)
    tiles.quasi_l1(alpha, X, table, middle, wide, limit, D)
    return D
