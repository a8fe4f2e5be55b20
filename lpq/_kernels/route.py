"""The operations on a block of rows that a fused kernel may take over, and their general forms.

A route computes one dissimilarity. `choose_route` picks one, and all give the same numbers:

>>> import numpy as np
>>> from lpq import Lp
>>> from lpq._metrics.dispatch import choose_route
>>> X, W = np.array([[0.0, 0.0]]), np.array([[3.0, 4.0], [1.0, -1.0]])
>>> route = choose_route(Lp(1, "exact"), like=X, terms=X.size * len(W))
>>> route.pairwise(X, W, relevances=None)
array([[7., 2.]])
>>> by_X, by_W, _ = route.backward(X, W, None, index=np.array([[1]]), coefficient=np.array([[0.5]]))
>>> by_W  # the gradient of 0.5 · d(X[0], W[1])
array([[ 0. ,  0. ],
       [ 0.5, -0.5]])
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from math import inf
from typing import NamedTuple

from lpq._arrays import Array, array_namespace
from lpq._kernels.lp_spec import LpSpec
from lpq._rows.blocks import row_slices

_CANDIDATES = 4096  # rows that a search looks at in one step


class ClassCodes(NamedTuple):
    """The index of each row's class, and of each prototype's."""

    of_rows: Array
    of_prototypes: Array


class Route(ABC):
    """A way to compute one dissimilarity between the rows of X and the rows of W."""

    is_lp_kernel = False
    """Those give no NaN. They take a power before its relevance, so it may overflow."""

    single_rows: LpSpec | None = None
    """The l_p form, if the compiled loop over single rows can stand in for this route."""

    @abstractmethod
    def pairwise(self, X: Array, W: Array, relevances: Array | None) -> Array:
        """The matrix of d(X[i], W[j])."""

    @abstractmethod
    def backward(
        self, X: Array, W: Array, relevances: Array | None, index: Array | None, coefficient: Array
    ) -> tuple[Array, ...]:
        """The gradients of Σ coefficient[i, c] · d(X[i], W[index[i, c]]) by X, W and relevances.

        Without an index, there is a coefficient for every row of W. If the dissimilarity has
        learned parameters, the gradient by those is a fourth.
        """

    def nearest(self, X: Array, W: Array, relevances: Array | None, k: int) -> tuple[Array, Array]:
        """Each row's k smallest distances, ascending, and the rows of W that they are to."""
        return self.search(lambda part: self.pairwise(X, W[part, :], relevances), W.shape[0], k)

    def winners(
        self, X: Array, W: Array, relevances: Array | None, classes: ClassCodes
    ) -> tuple[Array, Array]:
        """`two_winners` of the distances."""
        return two_winners(self.pairwise(X, W, relevances), classes)

    def smallest(self, D: Array, k: int) -> Array:
        """The columns of each row's k smallest entries, ascending. Of equals, the first wins.

        As in argmin, NaN comes first, so that it shows.
        """
        xp = array_namespace(D)
        if k == 1:
            return xp.argmin(D, axis=1, keepdims=True)
        return xp.argsort(xp.where(xp.isnan(D), -inf, D), axis=1)[:, :k]

    def best(self, D: Array, k: int) -> tuple[Array, Array]:
        """Up to k `smallest` entries, and their columns."""
        columns = self.smallest(D, min(k, D.shape[1]))
        return array_namespace(D).take_along_axis(D, columns, axis=1), columns

    def search(
        self, distances_to: Callable[[slice], Array], others: int, k: int
    ) -> tuple[Array, Array]:
        """`nearest`, from the distances to one part of that many rows at a time."""
        first, *parts = row_slices(others, 1, cells=max(_CANDIDATES, 4 * k))
        distances, indices = self.best(distances_to(first), k)
        xp = array_namespace(distances)
        for part in parts:
            more, columns = self.best(distances_to(part), k)
            candidates = xp.concat([indices, columns + part.start], axis=1)
            distances, kept = self.best(xp.concat([distances, more], axis=1), k)
            indices = xp.take_along_axis(candidates, kept, axis=1)
        return distances, indices


def winner(D: Array) -> tuple[Array, Array]:
    """Each row's least distance and its index, both as columns."""
    xp = array_namespace(D)
    index = xp.argmin(D, axis=1, keepdims=True)
    return xp.take_along_axis(D, index, axis=1), index


def two_winners(D: Array, classes: ClassCodes) -> tuple[Array, Array]:
    """`winner` among the prototypes of the row's class, and beside it among all the others."""
    xp = array_namespace(D)
    is_right = classes.of_rows[:, None] == classes.of_prototypes
    both = winner(xp.concat([xp.where(is_right, D, inf), xp.where(is_right, inf, D)]))
    distances, index = (xp.reshape(column, (2, -1)).T for column in both)
    return distances, index
