"""From the coefficients of the scores to prototypes that are typical of their rows.

Adding one function of a column to every score changes no probability. That freedom is spent, column
by column, on putting the prototypes as near to the means of their rows as they can be.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import nonzero_or_one

# The least λ of a column, over the spread of its coefficients. The last one draws the prototypes
# within an eighth of each other, which fits any range.
_RELEVANCES = np.geomspace(1 / 32, 4, 43)
# On a column of two values, a prototype keeps this share of the range from their middle.
_OFF_MIDDLE = 0.1


class Targets(NamedTuple):
    """For some columns. All but `ends` have a row for each prototype."""

    a: NDArray[Any]
    q: NDArray[Any]
    means: NDArray[Any]  # of the prototype's rows
    ends: NDArray[Any]  # of the range


def placed(
    targets: Targets, weights: NDArray[Any], is_squared: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """w, λ and b, such that b − Σ λ(z − w)² gives the probabilities of a·z + q·(½z² − ½).

    Columns that are not squared have two values. One that tells nothing gets λ = 0, and the means.
    """
    W, relevances = targets.means.copy(), np.zeros_like(targets.a)
    is_used = (np.ptp(targets.a, axis=0) > 0) | (np.ptp(targets.q, axis=0) > 0)
    for columns, place in (is_used & is_squared, _on_a_line), (is_used & ~is_squared, _between_two):
        own = Targets(*(each[:, columns] for each in targets))
        least = np.full(columns.sum(), np.inf)
        for w, relevance in place(own, weights[:, None]):
            misses = weights @ (w - own.means) ** 2
            better = np.flatnonzero(columns)[is_better := misses < least]
            W[:, better], relevances[:, better] = w[:, is_better], relevance[:, is_better]
            least[is_better] = misses[is_better]
    constants = np.where(is_squared, 0.0, -targets.ends[0] * targets.ends[1])
    return W, relevances, np.sum(relevances * (W**2 + constants) - targets.q / 2, axis=1)


def _on_a_line(targets: Targets, weights: NDArray[Any]) -> Iterator[tuple[NDArray[Any], ...]]:
    """λ = L − q/2 and w = (a + M)/2λ, for a grid of L with their best M. Out of range, w is ∞."""
    a, q, means, (low, high) = targets
    spread = np.maximum(np.ptp(a, axis=0), np.ptp(q, axis=0))
    for factor in _RELEVANCES:
        twice = 2 * factor * spread + q.max(axis=0) - q
        lowest, highest = (twice * low - a).max(axis=0), (twice * high - a).min(axis=0)
        M = np.sum(weights * (means - a / twice) / twice, 0) / np.sum(weights / twice**2, 0)
        w = (a + np.clip(M, lowest, highest)) / twice
        yield np.where(lowest <= highest, w, np.inf), twice / 2


def _between_two(targets: Targets, weights: NDArray[Any]) -> Iterator[tuple[NDArray[Any], ...]]:
    """On two values z² is linear, so any 2λ(w − middle) = a + M will do. M makes one λ vanish."""
    a, _, means, (low, high) = targets
    middle, least = (low + high) / 2, _OFF_MIDDLE * (high - low)
    for slopes in (a - own for own in a):
        reach = np.maximum(np.sign(slopes) * (means - middle), least)
        w = np.where(slopes == 0, means, middle + np.sign(slopes) * reach)
        yield w, np.abs(slopes) / (2 * nonzero_or_one(reach))
