"""How far two partitions of the same rows agree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

STABLE, DOUBTFUL = 0.85, 0.6
"""A cluster's mean `recovery`: from the first on it is stable, and below the second no finding."""


def recovery(labels: NDArray[Any], others: NDArray[Any], count: int) -> NDArray[Any]:
    """For each of so many clusters, its Jaccard index with the most alike of the others.

    That is the rows that both have, over those that either has (Hennig's clusterwise stability).
    """
    others = np.unique(others, return_inverse=True)[1]
    both = np.zeros((count, others.max() + 1))
    np.add.at(both, (labels, others), 1)
    either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
    return np.max(both / either, axis=1)


def stability_in_words(stability: float) -> str:
    if stability >= STABLE:
        return "stable"
    return "uncertain" if stability >= DOUBTFUL else "unstable"
