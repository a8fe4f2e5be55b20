"""Cutting rows into shuffled folds, for any model that holds some of its training rows out."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold


def held_out_rows(
    labels: NDArray[Any], groups: NDArray[Any], most: int, seed: int
) -> list[NDArray[Any]]:
    """The positions that each of at most so many folds holds out. There may be no fold.

    Classes are spread evenly, and a group stays together. A class that lies in one group is held
    out row by row. Rows that training cannot spare, as the last of their class, stay in it.
    """
    if labels.any():
        groups = np.where(
            cases_by_class(labels, groups)[labels] > 1, groups, -1 - np.arange(len(labels))
        )
    if (count := min(most, cases_by_class(labels, groups).max())) < 2:
        return []
    kind = StratifiedGroupKFold if labels.any() else GroupKFold
    is_grouped = len(np.unique(groups)) < len(groups) or not labels.any()
    splitter = (kind if is_grouped else StratifiedKFold)(count, shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        folds = list(splitter.split(labels, labels, groups if is_grouped else None))
    held_out = (test[np.isin(labels[test], labels[train])] for train, test in folds)
    return [test for test in held_out if len(test)]


def cases_by_class(labels: NDArray[Any], groups: NDArray[Any]) -> NDArray[Any]:
    """In how many groups each class has rows."""
    return np.bincount(np.unique(np.c_[labels, groups], axis=0)[:, 0])
