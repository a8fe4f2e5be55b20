"""How far to trust the class scores of a row, given how much of it is known.

The probabilities of an incomplete row are P^t · shares^(1 − t), normalised. P holds those of the
scores, the shares are those of the classes, and the trust t rises from 0 to 1 with the known part.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from lpq._arrays import Array, array_namespace, floats_like

KNOTS = np.array([0, 1 / 64, 1 / 16, 1 / 4, 9 / 16, 1])
"""The known parts at which the trust is fitted. Between them it is linear."""


class GapFit(NamedTuple):
    """What is learned from training rows with cells hidden at random."""

    shares: NDArray[Any]  # of the classes
    trust: NDArray[Any]  # at the KNOTS
    fills: bool = False  # whether a gap takes its column's mean, instead of dropping out

    @staticmethod
    def default(classes: int) -> "GapFit":
        """For a model that has none: equal shares, and a trust that equals the known part."""
        return GapFit(np.full(classes, 1 / classes), KNOTS)

    def trust_at(self, known: Array) -> Array:
        """For each row, as a column. It is exactly 1 where all is known."""
        return 1 - _weights_of_knots(known) @ floats_like(1 - self.trust[:, None], known)


def fit_trust(
    logits: NDArray[Any],
    known: NDArray[Any],
    targets: NDArray[Any],
    weights: NDArray[Any],
    shares: NDArray[Any],
) -> tuple[NDArray[Any], float]:
    """The best trust, under a unit normal prior around the default, and its log loss."""
    prior = np.log(shares)
    knots = _weights_of_knots(known)
    evidence = log_softmax(logits, axis=1) - prior

    def loss(inner: NDArray[Any]) -> tuple[float, NDArray[Any]]:
        trust = knots @ np.r_[0, inner, 1]
        offset = inner - KNOTS[1:-1]
        logs = log_softmax(prior + trust[:, None] * evidence, axis=1)
        by_trust = weights * np.sum((np.exp(logs) - targets) * evidence, axis=1)
        value = offset @ offset / 2 - weights @ np.sum(targets * logs, axis=1)
        return value, (by_trust @ knots)[1:-1] + offset

    start = KNOTS[1:-1]
    options = {"ftol": 0, "gtol": 1e-7}
    best = minimize(loss, start, jac=True, bounds=[(0, 1)] * len(start), options=options)
    # Less of a row must never earn more trust.
    return np.minimum.accumulate(np.r_[0, best.x, 1][::-1])[::-1].copy(), best.fun


def _weights_of_knots(known: Array) -> Array:
    """Those of linear interpolation, a row for each value."""
    xp = array_namespace(known)
    knots = floats_like(KNOTS, known)
    passed = xp.clip((known[:, None] - knots[:-1]) / (knots[1:] - knots[:-1]), 0.0, 1.0)
    ones = xp.ones_like(known[:, None])
    return -xp.diff(xp.concat([ones, passed, 0 * ones], axis=1), axis=1)
