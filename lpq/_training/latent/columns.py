"""The columns that clusters are sought in, and the way from a model of those to a function."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from lpq._arrays import nonzero_or_one
from lpq._model.additive import Additive
from lpq._model.space import FeatureSpace
from lpq._table.knots import MOST_KNOTS, Knots, fit_knots
from lpq._training.additive.columns import KnotColumns
from lpq._training.latent.expectation import LatentClasses
from lpq._training.latent.lines import design_of, value_counts

_MOST_NUMBERS = 300  # a wide table keeps so many numeric columns
_DIRECTIONS = 5  # they are those that so many main directions hold most of


class ClusterColumns:
    """Dummies exclude each other, which is no structure. So a set of them becomes one of levels."""

    def __init__(self, space: FeatureSpace, X: NDArray[Any]) -> None:
        """From scaled rows."""
        self._own = KnotColumns.of(space)
        varies = value_counts(X) > 1
        dummies = ([j for j in group if varies[j]] for group in space.census.dummies)
        self._dummies = [group for group in dummies if len(group) > 1]
        varies[[j for group in self._dummies for j in group]] = False
        numbers = np.flatnonzero(varies & (self._own.counts == 0))
        varies[numbers[_least_shared(X[:, numbers])]] = False
        self._plain = np.flatnonzero(varies) if varies.any() or self._dummies else np.zeros(1, int)
        self._ends = np.nan_to_num([np.fmin.reduce(X), np.fmax.reduce(X)])

    def cells(self, X: NDArray[Any]) -> NDArray[Any]:
        """Of scaled rows. The level of a set of dummies is 0 if none is high."""
        middles = self._ends.mean(axis=0)
        levels = []
        for group in self._dummies:
            ranks = np.max((X[:, group] > middles[group]) * (1.0 + np.arange(len(group))), axis=1)
            levels.append(np.where(np.isnan(X[:, group]).all(axis=1), np.nan, ranks))
        return np.column_stack([X[:, self._plain], *levels])

    def knots(self, cells: NDArray[Any]) -> Knots:
        counts = np.r_[self._own.counts[self._plain], [len(g) + 1 for g in self._dummies]]
        ranks = np.c_[self._own.ranks[:, self._plain], np.outer([0, 1], [1] * len(self._dummies))]
        return fit_knots(cells, np.arange(len(counts)), counts.astype(int), ranks, MOST_KNOTS)

    def function(self, model: LatentClasses, knots: Knots, X: NDArray[Any]) -> Additive:
        """The model's scores for the table's own columns. X are its scaled training rows."""
        columns = np.array([*self._plain, *(j for group in self._dummies for j in group)])
        own = fit_knots(X, columns, *self._own, MOST_KNOTS)
        table = np.zeros((len(own.owners), model.table.shape[1]))

        def lines_of(of: Knots, column: Any) -> NDArray[Any]:
            return np.flatnonzero(of.columns[of.owners] == column)

        for place, j in enumerate(self._plain):
            table[lines_of(own, j)] = model.table[lines_of(knots, place)]
        bias = model.log_shares
        for place, group in enumerate(self._dummies, len(self._plain)):
            _, none, *others = model.table[lines_of(knots, place)]
            for j, high in zip(group, others, strict=True):
                table[lines_of(own, j)[:2]] = np.array([0 * none, high - none]) + none / len(group)
        shares = design_of(own, X).mean(axis=0)
        none = np.zeros((0, len(bias)))
        return Additive(
            knots=own, table=table, reaches=none[:, 0], effects=none, bias=bias, shares=shares
        )


def _least_shared(X: NDArray[Any]) -> NDArray[Any]:
    """The positions of the columns that are too many."""
    if X.shape[1] <= _MOST_NUMBERS:
        return np.empty(0, int)
    Z = np.nan_to_num(np.arcsinh(X) - np.nanmean(np.arcsinh(X), axis=0))
    Z /= nonzero_or_one(Z.std(axis=0))
    _, sizes, directions = randomized_svd(Z, _DIRECTIONS, random_state=0)
    return np.argsort(-(sizes**2 @ directions**2), stable=True)[_MOST_NUMBERS:]
