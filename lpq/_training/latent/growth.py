"""Models of one cluster, of two and so on, each from the best of several starts."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._rows.source import Block
from lpq._training.initialisation import k_means_labels
from lpq._training.latent.expectation import LatentClasses, trained
from lpq._training.latent.lines import Lines

_SPLITS, _RESTARTS = 6, 2  # starts that split a cluster, and starts by k-means
_TRIAL_STEPS, _STEPS, _FINALISTS = 5, 40, 2
_POWER_STEPS = 8


class Growth:
    """A model is trained when it is first asked for."""

    def __init__(self, lines: Lines, seed: int) -> None:
        self.lines = lines
        self._random = np.random.RandomState(seed)
        self._models = [trained(lines, np.ones((lines.design.shape[0], 1)), 1)]

    def model(self, count: int) -> LatentClasses:
        while len(self._models) < count:
            self._models.append(likeliest(self.lines, self._starts(self._models[-1].memberships)))
        return self._models[count - 1]

    def k_means(self, count: int) -> NDArray[Any]:
        """The memberships of one run."""
        points = self.lines.coordinates
        rows = Block(points, np.zeros(len(points), int), np.ones(len(points)))
        return np.eye(count)[k_means_labels(rows, count, self._random)]

    def _starts(self, memberships: NDArray[Any]) -> Iterator[NDArray[Any]]:
        """With one more cluster."""
        for k in np.argsort(-memberships.sum(axis=0), stable=True)[:_SPLITS]:
            yield _split(memberships, k, self._across_length(memberships[:, k]))
        if self.lines.has_one_mode.any():
            side = self._across_valley(memberships)
            k = np.argmax(np.minimum(side @ memberships, ~side @ memberships))
            yield _split(memberships, k, side)
        for _ in range(_RESTARTS):
            yield self.k_means(memberships.shape[1] + 1)

    def _across_length(self, weights: NDArray[Any]) -> NDArray[Any]:
        """Each row's side of a cluster's mean, along the direction in which that varies most."""
        points = self.lines.coordinates
        points = points - weights @ points / (weights.sum() or 1)
        direction = self._random.standard_normal(points.shape[1])
        for _ in range(_POWER_STEPS):
            direction = (weights * (points @ direction)) @ points
            direction /= np.linalg.norm(direction) or 1
        return points @ direction > 0

    def _across_valley(self, memberships: NDArray[Any]) -> NDArray[Any]:
        """Each row's side of the deepest valley of a column. The columns take turns."""
        lines, ratios = (
            self.lines,
            self.lines.first_base / (self.lines.shares + ~self.lines.is_knot),
        )
        misfits = -np.sum(lines.shares * np.log(ratios), axis=1)
        order = np.argsort(-misfits, stable=True)[: lines.has_one_mode.sum()]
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
