"""Models of one cluster, of two and so on, each from the best of several starts."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._rows.source import Block
from lpq._training.latent.expectation import LatentClasses, trained
from lpq._training.latent.lines import Lines
from lpq._training.starts.prototypes import k_means_labels

_SPLITS = 6  # the most clusters that are tried in two
_RELEVANT = 0.5  # the log-likelihood that some cell of a column must add
_TRIAL_STEPS = 5
_STEPS = 40
_FINALISTS = 2
_POWER_STEPS = 8


class Growth:
    """A model is trained when it is first asked for."""

    def __init__(self, lines: Lines, seed: int) -> None:
        self.lines = lines
        self._random = np.random.RandomState(seed)
        self._grown = [trained(lines, np.ones((lines.design.shape[0], 1)), 1)]
        self._models = {1: self._grown[0]}

    def model(self, count: int) -> LatentClasses:
        """A small cluster may only show among one more. So two of those are merged as well."""
        if count not in self._models:
            while len(self._grown) <= count:
                self._grown.append(likeliest(self.lines, self._starts(self._grown[-1])))
            merged = trained(self.lines, _merged(self._grown[count].memberships), _STEPS)
            self._models[count] = min(self._grown[count - 1], merged, key=_loss)
        return self._models[count]

    def with_sharp_borders(self, model: LatentClasses) -> LatentClasses:
        """As many clusters, of which each row has just one."""
        starts = (
            self._k_means(len(model.log_shares), self._views(model)[-1]) for _ in range(_SPLITS)
        )
        return min(
            (trained(self.lines, each, _TRIAL_STEPS, is_hard=True) for each in starts), key=_loss
        )

    def _views(self, model: LatentClasses) -> list[NDArray[Any]]:
        """The rows as points, and then without the columns of noise, which would hide a cluster."""
        every = self.lines.coordinates
        relevant = self.lines.coordinates_where(np.abs(model.table).max(axis=1) > _RELEVANT)
        return [every, relevant] if 0 < relevant.shape[1] < every.shape[1] else [every]

    def _k_means(self, count: int, points: NDArray[Any]) -> NDArray[Any]:
        """The memberships of one run."""
        rows = Block(points, np.zeros(len(points), int), np.ones(len(points)))
        return np.eye(count)[k_means_labels(rows, count, self._random)]

    def _starts(self, model: LatentClasses) -> Iterator[NDArray[Any]]:
        """With one more cluster."""
        memberships = model.memberships
        views = self._views(model)
        for k in np.argsort(-memberships.sum(axis=0), stable=True)[:_SPLITS]:
            for points in views:
                yield _split(memberships, k, self._across_length(points, memberships[:, k]))
        if self.lines.has_one_mode.any():
            side = self._across_valley(memberships)
            k = np.argmax(np.minimum(side @ memberships, ~side @ memberships))
            yield _split(memberships, k, side)
        for points in views[0], views[-1]:
            yield self._k_means(memberships.shape[1] + 1, points)

    def _across_length(self, points: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        """Each row's side of a cluster's mean, along the direction in which that varies most."""
        points = points - weights @ points / (weights.sum() or 1)
        direction = self._random.standard_normal(points.shape[1])
        for _ in range(_POWER_STEPS):
            direction = (weights * (points @ direction)) @ points
            direction /= np.linalg.norm(direction) or 1
        return points @ direction > 0

    def _across_valley(self, memberships: NDArray[Any]) -> NDArray[Any]:
        """Each row's side of the deepest valley of a column. The columns take turns."""
        lines = self.lines
        order = np.argsort(-lines.valleys, stable=True)[: lines.has_one_mode.sum()]
        j = order[(memberships.shape[1] - 1) % len(order)]
        valley = np.argmax(lines.first_base[j] - lines.shares[j])
        return lines.coordinates[:, j] > lines.positions[j, valley]


def likeliest(lines: Lines, starts: Iterable[NDArray[Any]]) -> LatentClasses:
    """Each start gets a few steps, and the best go on."""
    trials = sorted((trained(lines, start, _TRIAL_STEPS) for start in starts), key=_loss)
    finals = (trained(lines, each.memberships, _STEPS, each.base) for each in trials[:_FINALISTS])
    return min(finals, key=_loss)


def _loss(model: LatentClasses) -> float:
    return -model.gain


def _split(memberships: NDArray[Any], k: Any, side: NDArray[Any]) -> NDArray[Any]:
    found = np.c_[memberships, memberships[:, k] * side]
    found[:, k] *= ~side
    return found


def _merged(memberships: NDArray[Any]) -> NDArray[Any]:
    """With the two clusters that overlap most as one."""
    unit = memberships / np.linalg.norm(memberships, axis=0)
    overlaps = np.triu(1 + unit.T @ unit, 1)
    first, second = np.unravel_index(overlaps.argmax(), overlaps.shape)
    found = memberships.copy()
    found[:, first] += found[:, second]
    return np.delete(found, second, axis=1)
