"""Dropping the prototypes that do not pay for themselves."""

from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import floats_like, to_host
from lpq._rows.source import Block
from lpq._training.likelihood.scores import Scores, offset_penalties

_PRICE = 2.0  # of a subtype, in summed log loss, beside the penalty on its offset
_LEAST_ROWS = 2  # of its class that it must win


def pruned(scores: Scores, sample: Block, strength: float, rows: int) -> Scores:
    """Without each subtype that another of its class can stand in for, cheapest first.

    The sample holds `Features`, and stands for that many rows.
    """
    S, labels = to_host(scores.of(sample.X)).astype(float), to_host(sample.labels)
    weights = to_host(sample.weights).astype(float) * rows / len(labels)
    offsets, biases = (to_host(each).astype(float) for each in (scores.offsets, scores.biases))
    savings, kept = offset_penalties(offsets, strength) + _PRICE, np.ones(len(biases), bool)
    odds = np.exp(np.maximum(S - S.max(axis=0), -600))
    for code in np.unique(scores.codes):
        is_own = labels == code
        while len(own := np.flatnonzero(kept & (scores.codes == code))) > 1:
            others = odds[kept & (scores.codes != code)].sum(axis=0)
            gone, heir, factor = _best_merger(odds[own], others, is_own, weights, savings[own])
            if gone is None:
                break
            kept[own[gone]] = False
            odds[own[heir]] *= factor
            biases[own[heir]] += np.log(factor)
    # The offset of a class's last prototype belongs to the class.
    is_last = kept & (np.bincount(scores.codes, kept)[scores.codes] == 1)
    by_class = np.array(to_host(scores.by_class))
    by_class[scores.codes[is_last], : offsets.shape[1]] += offsets[is_last]
    offsets[is_last] = 0
    parts = (floats_like(part, scores.biases) for part in (by_class, offsets, biases))
    return Scores(scores.codes, *parts).subset(np.flatnonzero(kept))


def _best_merger(
    odds: NDArray[Any],
    others: NDArray[Any],
    is_own: NDArray[Any],
    weights: NDArray[Any],
    savings: NDArray[Any],
) -> tuple[int | None, int, float]:
    """Within one class: the subtype to drop, the one that takes over, and a factor on its odds."""

    def log_loss(of_class: NDArray[Any]) -> float:
        return float(
            weights @ np.log(of_class + others) - weights[is_own] @ np.log(of_class[is_own])
        )

    total = odds.sum(axis=0)
    before, masses = log_loss(total), (odds / total)[:, is_own] @ weights[is_own]
    is_idle = np.bincount(odds[:, is_own].argmax(axis=0), minlength=len(odds)) < _LEAST_ROWS
    best: tuple[int | None, int, float] = None, 0, 1.0
    least = np.inf if is_idle.any() else 0.0
    for gone, heir in permutations(range(len(odds)), 2):
        if is_idle[gone] or not is_idle.any():
            factor = 1 + masses[gone] / max(masses[heir], 1e-3)
            after = np.delete(odds, gone, axis=0).sum(axis=0) + (factor - 1) * odds[heir]
            if (change := log_loss(after) - before - savings[gone]) < least:
                best, least = (gone, heir, factor), change
    return best
