"""`pairwise` and `nearest`."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import array_api_extra as xpx
import numpy as np

from lpq._arguments import check_count
from lpq._arrays import (
    Array,
    array_namespace,
    as_dtype_of,
    in_row_order,
    on_its_device,
    read,
    take_rows,
)
from lpq._dissimilarities.adapter import adapted, ranking
from lpq._dissimilarities.contract import overrides
from lpq._dissimilarities.declarations import Requirements, warn_if_relevances_cancel
from lpq._kernels.route import Route
from lpq._metrics.dispatch import choose_route
from lpq._metrics.routes import ArrayRoute
from lpq._registry.names import resolve
from lpq._rows.blocks import (
    SAMPLE,
    block_cells,
    blocks_of,
    check_result_fits,
    map_blocks,
    row_slices,
    sample_positions,
    stack_blocks,
)
from lpq._rows.memory import check_memory
from lpq._table.frames import column_names
from lpq._table.matrices import (
    all_finite,
    as_matrix,
    as_parameter,
    as_relevances,
    check_columns,
    check_same_place,
    finite_rows,
    first_cell,
    refuse_dask,
)

# Up to this many rows of Y a job is short, so X is checked block by block. In a longer job a bad
# cell at the end of X would show late, so X is checked first.
_SHORT_JOB = 256

# A search for so few rows takes about as long as reading Y. So Y is cut into blocks, and each
# is checked and searched while it is in the cache.
_FEW_ROWS = 8
_BLOCKS_AT_ONCE = 16

WIDEST_BLOCK = 2048
"""More rows of Y than this do not shrink the blocks of X, since Y is prepared anew for each."""


def pairwise(
    X: Any,
    Y: Any = None,
    dissimilarity: Any = "lp",
    *,
    relevances: Any = None,
    omega: Any = None,
) -> Array:
    """The dissimilarity between each row of X and each row of Y.

    Parameters
    ----------
    X : array of shape (n_rows, n_features)
        Its namespace and device are those of the result. Lists and data frames become NumPy.
    Y : array of shape (n_others, n_features), default=X
    dissimilarity : str or object, default="lp"
        A name from `available_dissimilarities`, or an object with ``__call__`` and ``gradient``.
        "lp" is ``Lp()``, the squared Euclidean distance. Defaults that follow the data, such as a
        kernel's width, are set from the rows of X and Y together.
    relevances : array of shape (n_features,), optional
        Weights λ ≥ 0, used as given. For l_p that is Σ λ_i |z_i|^p, or max λ_i |z_i|.
    omega : array of shape (n_components, n_features), optional
        A matrix Ω, used as given: d(Ωx, Ωy).

    Returns
    -------
    array of shape (n_rows, n_others)

    Examples
    --------
    >>> import lpq
    >>> lpq.pairwise([[0, 0], [1, 1]], [[3, 4]], "manhattan")
    array([[7.],
           [5.]])
    """
    with on_its_device(X):
        search = _Search(X, Y, dissimilarity, relevances, omega, ranks=False)
        everything = slice(0, search.Y.shape[0])
        check_result_fits((search.X.shape[0], everything.stop), search.Y)
        return search.by_blocks(lambda x: (search.distances(x, everything),), everything.stop)[0]


def nearest(
    X: Any,
    Y: Any,
    dissimilarity: Any = "lp",
    *,
    k: int = 1,
    relevances: Any = None,
    omega: Any = None,
) -> tuple[Array, Array]:
    """The k rows of Y nearest to each row of X, without the whole matrix of `pairwise`.

    Parameters
    ----------
    X, Y, dissimilarity, relevances, omega
        As in `pairwise`.
    k : int, default=1

    Returns
    -------
    distances, indices : arrays of shape (n_rows, k)
        The nearest comes first. Of rows at the same distance, the earlier one does.

    Examples
    --------
    >>> import lpq
    >>> lpq.nearest([[0, 0]], [[3, 4], [0, 6], [9, 9]], "manhattan", k=2)
    (array([[6., 7.]]), array([[1, 0]]))
    """
    refuse_dask(X, "nearest")
    with on_its_device(X):
        search = _Search(X, Y, dissimilarity, relevances, omega, ranks=True)
        others = search.Y.shape[0]
        k = check_count("k", k)
        if k > others:
            raise ValueError(f"k={k} is more than the {others} rows of Y. Lower k.")
        check_search_fits(search.X, k, "k")
        with np.errstate(over="ignore"):
            distances, indices = search.by_blocks(lambda x: search.nearest(x, k), others)
            ranked = search.dissimilarity
            if search.has_left_the_range(distances) and ranked._rooted().growth < ranked.growth:
                roots, indices = nearest(
                    X, Y, ranked._rooted(), k=k, relevances=relevances, omega=omega
                )
                distances = roots**ranked.growth
            return search.link(distances), indices


def check_search_fits(X: Array, k: int, name: str) -> None:
    """Refuse to find k neighbours of each row, if their distances and positions would not fit."""
    size = X.shape[0] * k * (array_namespace(X).finfo(X.dtype).bits / 8 + 8)
    what = f"A result of {name}={k} for {X.shape[0]} rows"
    check_memory(size, X, what, f"Lower {name}, or pass fewer rows at a time.")


class _Search:
    """The checked arguments of both functions, and the distances from a block of X."""

    def __init__(
        self, X: Any, Y: Any, given: Any, relevances: Any, omega: Any, *, ranks: bool
    ) -> None:
        """With `ranks`, distances are those of the surrogate, and `link` leads to the true ones."""
        if relevances is not None and omega is not None:
            raise ValueError("Give relevances or omega, not both. To combine them, scale omega.")
        dissimilarity = resolve(given)
        self.columns = column_names(X)
        if overrides(dissimilarity, "_for_table"):
            dissimilarity = dissimilarity._for_table(self.columns, as_matrix(X, "X").shape[1])
        self.requirements = Requirements.of(dissimilarity, given)
        adapts = overrides(dissimilarity, "adapt")
        self.X = as_matrix(X, "X")
        self.columns_of_Y = column_names(Y)
        is_plain = ranks and not adapts and relevances is None and omega is None
        self.is_by_blocks_of_Y = is_plain and Y is not None and self.X.shape[0] <= _FEW_ROWS
        self.X, self.Y = self._tables(Y, check_all=adapts)
        rows, n = self.X.shape
        self.relevances = self.projection = None
        if relevances is not None:
            self.requirements.require("relevances", "relevances=", "Leave it out.")
            self.relevances = as_relevances(relevances, "relevances", self.Y, self.columns)
        if omega is not None:
            self.requirements.require(
                "matrix", "omega=", "Leave it out, or transform the rows first."
            )
            omega = as_parameter(omega, "omega", (None, n), self.Y, self.columns)
        if adapts:
            sample = sample_of(self.Y) if Y is None else sample_of(self.X, self.Y)
            dissimilarity = adapted(dissimilarity, sample if omega is None else sample @ omega.T)
        if relevances is not None and dissimilarity._lp_spec() is None:
            warn_if_relevances_cancel(ranking(dissimilarity)[0], self.requirements, self.Y)
        surrogate, self.link = ranking(dissimilarity)
        dissimilarity = surrogate if ranks else dissimilarity
        self.dissimilarity = dissimilarity
        self.route = choose_route(dissimilarity, self.X, rows * self.Y.shape[0] * n)
        if omega is not None:
            can_shift = "translation" in dissimilarity.invariances
            self.projection = _Projection(self.route, omega, self.Y, can_shift)

    def _tables(self, Y: Any, *, check_all: bool) -> tuple[Array, Array]:
        check_columns(Y, "Y", self.columns, "X")
        X = self.X
        is_X = Y is None
        Y = X if is_X else as_matrix(Y, "Y")
        if not is_X and not self.is_by_blocks_of_Y:
            self._check(Y, "Y")
        # A pass over X would be a quarter of a short job, and each block is checked anyway.
        if check_all or is_X or Y.shape[0] > _SHORT_JOB:
            self._check(X, "X")
        check_same_place(Y, "Y", X, "X")
        if Y.shape[1] != (n := X.shape[1]):
            raise ValueError(f"X has {n} columns and Y has {Y.shape[1]}. Give both the same ones.")
        xp = array_namespace(X)
        return X, in_row_order(xp.astype(Y, xp.result_type(X, Y), copy=False))

    def _check(self, table: Array, name: str) -> None:
        for rows in blocks_of(table):
            self._checked(table, name, rows)

    def _checked(self, table: Array, name: str, rows: slice) -> Array:
        columns = self.columns if name == "X" else self.columns_of_Y
        block = finite_rows(table, rows, name, columns)
        self.requirements.check_rows(block, name, columns, rows.start)
        return block

    def by_blocks(
        self, function: Callable[[Array], tuple[Array, ...]], columns: int
    ) -> tuple[Array, ...]:
        def of_rows(block: slice) -> tuple[Array, ...]:
            return function(as_dtype_of(self._checked(self.X, "X", block), self.Y))

        return stack_blocks(of_rows, blocks_of(self.X, min(columns, WIDEST_BLOCK)), self.X)

    def has_left_the_range(self, distances: Array) -> bool:
        """Whether powers may have overflown or underflown, so that rows tie which should not."""
        xp = array_namespace(distances)
        largest = read(xp.max(distances))
        info = xp.finfo(distances.dtype)
        faint = float(info.smallest_normal) / float(info.eps)
        if largest >= faint:
            return largest == math.inf
        # All are about 0. That is right if each row was found itself, unless Y is tiny.
        return read(xp.max(xp.abs(self.Y))) * float(info.eps) < faint ** (
            1 / self.dissimilarity.growth
        )

    def nearest(self, x: Array, k: int) -> tuple[Array, Array]:
        if self.is_by_blocks_of_Y:
            return self._nearest_by_blocks_of_Y(x, k)
        if self.projection is None and not isinstance(self.route, ArrayRoute):
            D, index = self.route.nearest(x, self.Y, self.relevances, k)
            # A NaN would come first. The search below names its row.
            if self.route.is_lp_kernel or not array_namespace(D).any(D != D):
                return D, index
        return self.route.search(partial(self.distances, x), self.Y.shape[0], k)

    def _nearest_by_blocks_of_Y(self, x: Array, k: int) -> tuple[Array, Array]:
        xp = array_namespace(x)
        others, n = self.Y.shape
        form = self.dissimilarity._lp_spec()
        shows_bad_cells = self.route.is_lp_kernel and form is not None and form.is_exact_sum

        def of_part(part: slice) -> tuple[Array, Array]:
            D = self.distances(x, part) if shows_bad_cells else None
            if D is None or not all_finite(D):
                self._checked(self.Y, "Y", part)
            D, columns = self.route.best(self.distances(x, part) if D is None else D, k)
            return D, columns + part.start

        parts = row_slices(others, max(n, x.shape[0]), _BLOCKS_AT_ONCE * block_cells(x))
        found = zip(*map_blocks(of_part, parts, x), strict=True)
        D, candidates = (xp.concat(each, axis=1) for each in found)
        D, kept = self.route.best(D, k)
        return D, xp.take_along_axis(candidates, kept, axis=1)

    def distances(self, x: Array, part: slice) -> Array:
        if self.projection is not None:
            D = self.projection.distances(x, part)
        else:
            D = self.route.pairwise(x, self.Y[part, :], self.relevances)
        xp = array_namespace(D)
        if self.relevances is not None and self.route.is_lp_kernel and xp.any(xp.isinf(D)):
            # A kernel takes the power before the relevance, which might have brought it back.
            with np.errstate(over="ignore"):
                D = ArrayRoute(self.dissimilarity).pairwise(x, self.Y[part, :], self.relevances)
        # For those of l_p, a pass over the result would cost a tenth.
        if not self.route.is_lp_kernel and xp.any(xp.isnan(D)):
            row = part.start + first_cell(xp.isnan(D))[1]
            raise ValueError(
                f"{self.requirements} gives NaN against row {row} of Y. "
                "Look for a 0/0 or an overflow in it, or declare its domain."
            )
        return D


def sample_of(*tables: Array) -> Array:
    """The rows that a dissimilarity's defaults are set from."""
    parts = [take_rows(table, sample_positions(table.shape[0], SAMPLE)) for table in tables]
    return array_namespace(*parts).concat(parts)


class _Projection:
    """Distances to the rows of Y under a fixed Ω, without cancellation where that can be helped."""

    def __init__(self, route: Route, omega: Array, Y: Array, can_shift: bool) -> None:
        self.route = route
        self.omega = omega
        self.Y = Y
        self.can_shift = can_shift
        self.origin = Y[0, :] if can_shift else 0.0  # an offset of all rows would only cost digits
        self.projected = (Y - self.origin) @ omega.T

    def distances(self, x: Array, part: slice) -> Array:
        projected = (x - self.origin) @ self.omega.T
        D = self.route.pairwise(projected, self.projected[part, :], None)
        return self._redo_close_pairs(D, x, self.Y[part, :], projected) if self.can_shift else D

    def _redo_close_pairs(self, D: Array, x: Array, y: Array, projected: Array) -> Array:
        """Ωx − Ωy cancels where x is close to y, and Ω(x − y) does not."""
        xp = array_namespace(D)
        zero = xp.zeros_like(projected[:1, :])
        # A difference this small has lost a quarter of its digits.
        noise = float(xp.finfo(D.dtype).eps) ** 0.25 * projected
        close = self.route.pairwise(noise, zero, None) >= D
        rows, columns = xp.nonzero(close)
        redone = []
        for pairs in row_slices(rows.shape[0], x.shape[1], block_cells(x)):
            z = xp.take(x, rows[pairs], axis=0) - xp.take(y, columns[pairs], axis=0)
            redone.append(self.route.pairwise(z @ self.omega.T, zero, None)[:, 0])
        return xpx.at(D)[close].set(xp.concat(redone)) if redone else D
