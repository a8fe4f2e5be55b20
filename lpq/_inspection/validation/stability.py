"""What the models of several runs say of each feature, laid side by side."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from lpq._inspection.pipelines import Columns
from lpq._inspection.validation.intervals import mean_and_spread
from lpq._inspection.validation.uses import RunFindings


class Features:
    """All the features that any run could have had, in their order."""

    def __init__(self, every: Sequence[Columns]) -> None:
        keys = dict.fromkeys(key for columns in every for key in _keys(columns.names))
        self._places = {key: place for place, key in enumerate(keys)}
        self.names = [name for name, _ in keys]

    def places(self, columns: Columns) -> NDArray[Any]:
        """Those of one run's kept columns among all features."""
        return np.array([self._places[key] for key in _keys(columns.names)])[columns.kept]

    def widened(self, columns: Columns, values: NDArray[Any], elsewhere: float) -> NDArray[Any]:
        """Values for one run's kept columns, as values for all features."""
        wide = np.full((*values.shape[:-1], len(self.names)), elsewhere, values.dtype)
        wide[..., self.places(columns)] = values
        return wide


def typical_prototypes(matched: Sequence[NDArray[Any]]) -> tuple[NDArray[Any], ...]:
    """The mean prototypes, their spread, and the same of their z-scores.

    A level or a date is the commonest among the runs, and has no spread.
    """
    values, z_scores = np.stack(matched, axis=1)
    if values.dtype != object:
        return *mean_and_spread(values), *mean_and_spread(z_scores)
    is_number = np.vectorize(lambda cell: type(cell) is float)(values)
    mean, spread = mean_and_spread(np.where(is_number, values, np.nan))
    mean = mean.astype(object)
    for j, column in np.argwhere(~is_number.all(axis=0)):
        cells = values[~is_number[:, j, column], j, column].tolist()
        mean[j, column] = Counter(cells).most_common(1)[0][0]
    return mean, spread, *mean_and_spread(z_scores)


def directions_and_uses(
    findings: Sequence[RunFindings], features: Features
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """For each class and feature: the mean direction, and each run's use. Also each one's level.

    That is the level whose share differs most between the classes, or None.
    """
    of_runs = []
    for found in findings:
        places = features.places(found.columns).tolist()
        of_runs.append([(places[column], level) for column, level in found.keys])
    keys = {key: i for i, key in enumerate(dict.fromkeys(chain(*of_runs)))}
    both = np.full((2, len(findings), len(findings[0].directions), len(keys) + 1), np.nan)
    for i, (found, own) in enumerate(zip(findings, of_runs, strict=True)):
        both[:, i][..., [keys[key] for key in own]] = found.directions, found.uses
    directions = mean_and_spread(both[0])[0]
    every_key = list(keys)
    # A feature that no run kept gets the last key, which is empty.
    chosen = np.full(len(features.names), -1)
    levels = np.full(len(features.names), None)
    differences = np.ptp(np.nan_to_num(np.r_[directions, 0 * directions[:1]]), axis=0)[:-1]
    for i in np.argsort(differences, stable=True):  # the largest comes last
        place, level = every_key[i]
        chosen[place] = i
        levels[place] = level
    return directions[:, chosen], np.nan_to_num(both[1][..., chosen]), levels


def matched_prototypes(
    findings: Sequence[RunFindings], features: Features
) -> tuple[NDArray[Any], list[NDArray[Any]]]:
    """The commonest list of labels, and each run's prototypes and z-scores in the order of that.

    Within a class the order is arbitrary, so they are paired off with those of one run.
    """
    lists = [tuple(each.labels.tolist()) for each in findings]
    reference = lists.index(Counter(lists).most_common(1)[0][0])
    labels = findings[reference].labels
    both = [features.widened(each.columns, each.prototypes, np.nan) for each in findings]
    matched = []
    for of_run, found in zip(findings, both, strict=True):
        ordered = np.full(both[reference].shape, np.nan, found.dtype)
        for label in np.unique(labels):
            places = np.flatnonzero(labels == label)
            own = found[:, of_run.labels == label]
            offsets = (both[reference][1, places, None] - own[1]).astype(float)
            gaps = np.nansum(offsets**2, axis=-1)
            theirs, ours = linear_sum_assignment(gaps)
            ordered[:, places[theirs]] = own[:, ours]
        matched.append(ordered)
    return labels, matched


def _keys(names: list[Any]) -> list[tuple[Any, int]]:
    """Two columns may have one name."""
    seen: Counter[Any] = Counter()
    keys = []
    for name in names:
        keys.append((name, seen[name]))
        seen[name] += 1
    return keys
