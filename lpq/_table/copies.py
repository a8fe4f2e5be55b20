"""Equal rows: the copies of one case, or different cases that a coarse table cannot tell apart.

A model must not be tested on a copy of a row that it was trained on. But 900 women who smoke are
900 cases, whether they come as 900 rows or as one row of weight 900.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lpq._arrays import array_namespace, floats_like, take_rows, to_host
from lpq._rows.source import Block
from lpq._table.encoding import Encoding
from lpq._table.frames import series_at

_BY_CHANCE = 0.05  # of a row's copies: if independent columns would give so many, they are chance
_SEVERAL = 5  # quantities with the same cells, from which those cells are common
_MOST_CASES = 12_000  # that whole weights are spread into


def as_cases(
    rows: Block, encoding: Encoding, groups: NDArray[Any], counts: NDArray[Any]
) -> tuple[Block, NDArray[Any]]:
    """A row for each case, in an order of their own, and their groups.

    `counts` says how many rows of the table each of these stands for.
    """
    xp = array_namespace(rows.X)
    labels = to_host(rows.labels)
    order = np.lexsort((groups, labels, to_host(rows.sort_keys())))
    rows = rows.taken(order)
    groups = groups[order]
    labels = labels[order]
    X = rows.X[1:, :]
    Y = rows.X[:-1, :]
    is_equal = to_host(xp.all((X == Y) | (xp.isnan(X) & xp.isnan(Y)), axis=1))
    is_copy = is_equal & (np.diff(labels) == 0) & (np.diff(groups) == 0)
    firsts = np.flatnonzero(np.r_[True, ~is_copy])
    copies = np.add.reduceat(counts[order], firsts)
    if (copies == 1).all():
        return rows, groups
    X = to_host(take_rows(rows.X, firsts)).astype(float)
    cells = encoding.by_column(X * np.random.default_rng(0).uniform(1, 2, X.shape[1]))
    runs = np.cumsum(np.r_[True, ~is_equal])[firsts]
    outcomes = pd.Series(labels[firsts]).groupby(runs).transform("nunique").to_numpy()
    are_apart = outcomes >= (_SEVERAL if labels.dtype.kind == "f" else 2)
    most = max(_MOST_CASES, len(order))
    cases = case_counts(labels[firsts], cells.T, copies, most, are_apart)
    weights = np.add.reduceat(to_host(rows.weights), firsts) / cases
    found = rows.taken(positions := np.repeat(firsts, cases))
    return found._replace(weights=floats_like(np.repeat(weights, cases), rows.weights)), groups[
        positions
    ]


def case_counts(
    y: NDArray[Any], columns: Iterable[Any], copies: NDArray[Any], most: int, are_apart: Any = False
) -> NDArray[Any]:
    """How many cases each row is, if it has so many copies. In all they are at most about `most`.

    A row is several if its cells are so common that it would have been repeated anyway. So is
    one whose copies `are_apart`, as when the same cells occur in another class too.
    """
    values = pd.factorize(y)[0]
    needed = _BY_CHANCE * (copies - 1)
    sharing = np.bincount(values)[values]
    expected = copies.sum() * sharing / len(copies)
    if y.dtype.kind == "f":  # many rows may have a cost of 0, or be censored on the last day
        expected = np.where(
            sharing > 1, np.maximum(expected, np.bincount(values, copies)[values]), expected
        )
    for column in columns:
        values = pd.factorize(column, use_na_sentinel=False)[0]
        expected *= np.bincount(values)[values] / len(copies)
        if ((expected < needed) | (copies == 1)).all():
            break
    cases = np.where((expected >= needed) | are_apart, copies, 1)
    return np.ceil(cases * min(most / cases.sum(), 1)).astype(int)


def spread_counts(X: Any, y: Any, weights: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """For folds: the positions of a table's rows, repeated for their cases, and their weights.

    A fold that held out a whole cell of a table of counts would test on the opposite of training.
    """
    rows = np.flatnonzero(weights)
    if (weights != weights.round()).any() or weights.max() < 2:
        return np.arange(len(weights)), weights
    columns = (series_at(X, j).iloc[rows] for j in range(X.shape[1]))
    cases = np.ones(len(weights), int)
    cases[rows] = case_counts(y[rows], columns, weights[rows], max(_MOST_CASES, len(rows)))
    positions = np.repeat(np.arange(len(weights)), cases)
    turns = np.arange(len(positions)) - np.searchsorted(positions, positions)
    return positions, (weights[positions] + turns) // cases[positions]
