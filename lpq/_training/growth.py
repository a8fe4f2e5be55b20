"""`prototypes_per_class="auto"`: more prototypes where errors remain, while validation gains."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from lpq._arrays import Array, to_host
from lpq._rows.blocks import SAMPLE, sample_positions
from lpq._rows.source import in_memory
from lpq._training.data import TrainingData

Trial: TypeAlias = Callable[[list[int], TrainingData, TrainingData], Array]
"""From counts, rows to train on and held-out rows to the held-out class scores."""

TRIAL_ITERATIONS = 30
"""Enough to tell counts apart."""

_ROWS_A_PROTOTYPE = 2
_MOST_A_CLASS = 96
_FEW_ROWS = 500  # below this, six folds in place of three
_GAIN = 0.03  # the share of the errors that a larger model must save


def grown_counts(
    data: TrainingData, trial: Trial, prices: NDArray[Any] | None, random: RandomState
) -> list[int]:
    """The counts with the fewest validation errors, along 1, 3, 6, 12 and so on.

    Only classes that are still confused grow. A round without gain may be chance, so growth
    ends after two, or after one that is worse by a standard error. Each starts anew from k-means.
    """
    rows = data.rows.class_sizes(len(data.classes))
    limits = np.clip(rows // _ROWS_A_PROTOTYPE, 1, _MOST_A_CLASS)
    folds = _folds(data, random)
    prices = 1 - np.eye(len(rows)) if prices is None else prices

    def errors_of(counts: NDArray[Any]) -> NDArray[Any]:
        """By true and predicted class."""
        errors = np.zeros_like(prices)
        for kept, held in folds:
            predicted = to_host(trial(counts.tolist(), kept, held)).argmax(axis=1)
            _, truth, weights = held.rows.sample(SAMPLE)
            np.add.at(errors, (to_host(truth), predicted), to_host(weights))
        return errors * prices

    best = counts = np.ones_like(rows)
    errors = errors_of(counts) if limits.max() > 1 else 0 * prices
    fewest, rounds_without_gain = errors.sum(), 0
    while rounds_without_gain < 2 and errors.sum() <= fewest + fewest**0.5:
        is_confused = (errors + errors.T).any(axis=1)
        more = np.where(is_confused, np.minimum(np.maximum(2 * counts, 3), limits), counts)
        if (more == counts).all():
            break
        counts, errors = more, errors_of(more)
        rounds_without_gain += 1
        if errors.sum() < (1 - _GAIN) * fewest:
            best, fewest, rounds_without_gain = counts, errors.sum(), 0
    return best.tolist()


def _folds(data: TrainingData, random: RandomState) -> list[tuple[TrainingData, TrainingData]]:
    """Rows to train on and rows to hold out, by class. The more rows, the fewer folds it takes."""
    rows, found = len(data.rows), []
    parts = 6 if rows < _FEW_ROWS else 3
    fold = np.full(rows, -1)  # the row of a class of one is never held out
    for members in in_memory(data.rows).shuffled_classes(len(data.classes), random):
        if len(members) > 1:
            fold[members] = np.arange(len(members)) % parts
    for number in range(1 if rows > 2 * SAMPLE else min(parts, fold.max() + 1)):
        held = np.flatnonzero(fold == number)
        held = held[sample_positions(len(held), SAMPLE)]
        found.append(data.split(held, np.flatnonzero(fold != number)))
    return found
