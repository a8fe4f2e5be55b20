"""The limit that a new row's score exceeds at a given rate, from the scores of held-out rows."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

FEW_CASES = 10
"""With fewer, the tail of the scores cannot be told."""

_KEPT = 1024  # scores

_TAIL = 0.2  # the share of the scores that shows how their tail falls
_LEAST_TAIL = 3  # the fewest scores that do

_RAREST = 1e-4


class HeldOutScores(NamedTuple):
    """Ascending, and none is negative."""

    scores: NDArray[Any]
    rates: NDArray[Any]  # at which a new row exceeds each: for the k-th largest of n, k/(n + 1)

    @staticmethod
    def of(scores: NDArray[Any]) -> "HeldOutScores":
        count = len(scores)
        ranks = np.unique(np.geomspace(1, count, _KEPT).round())[::-1].astype(int)
        return HeldOutScores(np.sort(scores).astype(float)[count - ranks], ranks / (count + 1))

    def limit(self, rate: float) -> float:
        """Beyond the largest score, it takes the tail to fall as a power (Hill's estimate)."""
        if rate >= self.rates[-1]:
            return float(np.interp(-math.log(rate), -np.log(self.rates), self.scores))
        start = min(max(_TAIL, (_LEAST_TAIL + 1) * self.rates[-1]), self.rates[0])
        tail = self.scores[self.rates < start]
        base = self.limit(start)
        slope = np.mean(np.log(tail / base)) if base > 0 and len(tail) else 0.0
        return float(
            self.scores[-1]
            * math.exp(slope * max(math.log(self.rates[-1] / max(rate, _RAREST)), 0))
        )
