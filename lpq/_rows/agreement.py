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
    return _overlaps(labels, others, count)[1].max(axis=1)


def counterparts(labels: NDArray[Any], others: NDArray[Any], count: int) -> NDArray[Any]:
    """For each of so many clusters, the label of the most alike of the others."""
    names, overlaps = _overlaps(labels, others, count)
    return names[overlaps.argmax(axis=1)]


def _overlaps(labels: NDArray[Any], others: NDArray[Any], count: int) -> tuple[NDArray[Any], ...]:
    names, others = np.unique(others, return_inverse=True)
    both = np.zeros((count, len(names)))
    np.add.at(both, (labels, others), 1)
    return names, both / (both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both)


def stability_in_words(stability: float) -> str:
    if stability >= STABLE:
        return "stable"
    return "uncertain" if stability >= DOUBTFUL else "unstable"
