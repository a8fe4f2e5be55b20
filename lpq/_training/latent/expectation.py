"""Expectation maximisation: from memberships to a table of log-likelihoods, and back.

A cluster's shape in a column is the mean of the `Lines.shapes` under their posterior. So a small
cluster gets a wide one, and any term serves, without a gradient.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, gammaln

from lpq._training.latent.lines import Lines

_NEGLIGIBLE = -40.0  # smaller logarithms would only bring slow subnormal numbers
_STEPS_A_BASE = 2
_SETTLED = 2e-4  # the change of the mean log-likelihood in a step


class LatentClasses(NamedTuple):
    """Log-likelihoods are counted from those of one cluster. A missing cell adds nothing."""

    table: NDArray[Any]  # for each line and cluster
    log_shares: NDArray[Any]
    base: NDArray[Any]  # for the next step
    memberships: NDArray[Any]  # for each training row and cluster
    gain: float  # the mean log-likelihood of those rows

    def scores(self, design: Any) -> NDArray[Any]:
        """For each row and cluster. Their softmax is the memberships."""
        return design @ self.table + self.log_shares


def trained(
    lines: Lines,
    memberships: NDArray[Any],
    steps: int,
    base: NDArray[Any] | None = None,
    is_hard: bool = False,
) -> LatentClasses:
    """From those memberships. If `is_hard`, each row counts for its likeliest cluster alone."""
    base = lines.first_base if base is None else base
    gain = -math.inf
    for step in range(steps):
        counts = lines.design.T @ memberships
        table = np.zeros_like(counts)
        if memberships.shape[1] > 1:
            lines.by_knot(table)[:], factors = _of_numbers(lines, lines.by_knot(counts), base)
            if step % _STEPS_A_BASE == 0:
                base = lines.base(factors @ memberships.mean(axis=0))
            for own in lines.of_levels:
                table[own] = _of_levels(counts[own], lines.level_shares(own))
        sizes = memberships.sum(axis=0) + 0.5
        log_shares = np.log(sizes / sizes.sum())
        scores = lines.design @ table + log_shares
        memberships, likelihoods = _normalised(scores)
        if is_hard:
            memberships = np.eye(len(sizes))[scores.argmax(axis=1)]
        before = gain
        gain = float(likelihoods.mean())
        if abs(gain - before) < _SETTLED:
            break
    return LatentClasses(table, log_shares, base, memberships, gain)


def _of_numbers(
    lines: Lines, counts: NDArray[Any], base: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The table's lines for these counts by column, knot and cluster, and the clusters' factors."""
    counts = counts.astype(lines.shapes.dtype)
    totals = (lines.shapes @ base.astype(counts.dtype)[:, :, None]).mT
    logs = counts.mT @ lines.log_shapes.mT - counts.sum(axis=1)[:, :, None] * np.log(totals)
    posterior, evidence = _normalised(logs)
    factors = ((posterior / totals) @ lines.shapes).mT.astype(float)
    shift = np.log(base / lines.first_base)[:, :, None]
    # The Bayes factor of a shape for each cluster, against the first base for all.
    evidence = np.sum(evidence - math.log(totals.shape[2]), axis=1)
    is_relevant = expit(evidence + np.sum(shift * counts, axis=(1, 2)))
    table = is_relevant[:, None, None] * (np.log(factors) + shift) * lines.is_knot[:, :, None]
    return table, factors


def _of_levels(counts: NDArray[Any], shares: NDArray[Any]) -> NDArray[Any]:
    """The table's lines for one column of levels, under a Dirichlet prior around their shares."""
    strength = len(shares)
    prior = len(shares) * shares[:, None]
    sizes = counts.sum(axis=0)
    evidence = np.sum(gammaln(prior + counts) - gammaln(prior) - counts * np.log(shares)[:, None])
    evidence -= np.sum(gammaln(strength + sizes) - gammaln(strength))
    return expit(evidence) * np.log((prior + counts) / (strength + sizes) / shares[:, None])


def _normalised(logs: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The softmax along the last axis, and the logarithm of the sum that it was divided by."""
    top = logs.max(axis=-1, keepdims=True)
    found = np.exp(np.maximum(logs - top, _NEGLIGIBLE))
    sums = found.sum(axis=-1, keepdims=True)
    return found / sums, (np.log(sums) + top)[..., 0]
