"""The typical case of some rows: their medians and their commonest levels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._rows.centroids import group_medians
from lpq._table.encoding import Encoding


class TypicalCases(NamedTuple):
    """A row for each group of training rows, in NumPy."""

    cells: NDArray[Any]  # as `Encoding.cells` has them
    level_shares: NDArray[Any]  # for each unordered level, its share of the group's rows; else NaN
    shares: NDArray[Any]  # of the groups

    @staticmethod
    def of(cells: NDArray[Any], members: NDArray[Any], encoding: Encoding) -> "TypicalCases":
        """`members` has each row's weight in each group. One without a cell gets that of all."""
        with_all = np.c_[members, members.sum(axis=1)]
        found = group_medians(cells, with_all)
        shares = np.full(found.shape, np.nan)
        for j, column in encoding.special.items():
            if column.kind == "unordered":
                is_known = ~np.isnan(cells[:, j])
                weights = np.zeros((len(column.levels), len(found)))
                np.add.at(weights, cells[is_known, j].round().astype(int), with_all[is_known])
                found[:, j] = weights.argmax(axis=0)
                shares[:, j] = weights.max(axis=0) / with_all.sum(axis=0).clip(min=1e-300)
        found = np.where(with_all.T @ ~np.isnan(cells) > 0, found, found[-1])
        return TypicalCases(found[:-1], shares[:-1], members.sum(axis=0) / members.sum())
