"""95 % intervals for means, shares and AUCs of held-out rows.

A row that is held out several times, or a group of rows, counts as one case. The interval of a
share or an AUC is a score interval: it holds the true values under which the estimate would be no
surprise. So it does not shrink to a point at 0 or 1.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import ndtri, stdtrit

_Z = float(ndtri(0.975))
_INSIDE = 1e-9  # of 0 and 1, where the variance vanishes


class Cases(NamedTuple):
    """For each held-out row, its weight and the number of its case."""

    weights: NDArray[Any]
    numbers: NDArray[Any]

    def among(self, is_counted: NDArray[Any]) -> "Cases":
        return Cases(self.weights[is_counted], self.numbers[is_counted])

    def effective_count(self) -> float:
        """As many cases of equal weight would tell as much (Kish's effective size)."""
        totals = np.bincount(self.numbers, self.weights / self.weights.max())
        return float(totals.sum() ** 2 / (totals @ totals))


class Area(NamedTuple):
    """The AUC of one class against the rest."""

    value: float
    influence: NDArray[Any]  # each case's part in its error
    inside: float  # the effective number of cases in the class
    outside: float

    def model_variance(self, true: float) -> float:
        """If that were the true AUC (Hanley and McNeil 1982, as Newcombe 2006 has it)."""
        others = (self.inside + self.outside) / 2 - 1
        spread = 1 + others * ((1 - true) / (2 - true) + true / (1 + true))
        return true * (1 - true) * spread / (self.inside * self.outside)


def mean_and_spread(
    runs: Sequence[NDArray[Any]] | NDArray[Any],
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The mean and the standard deviation over the runs that have a number, or NaN."""
    known = np.ma.masked_invalid(np.array(runs, dtype=float))
    return np.ma.filled(known.mean(axis=0), np.nan), np.ma.filled(known.std(axis=0), np.nan)


def padded(runs: Sequence[NDArray[Any]], mode: Any) -> list[NDArray[Any]]:
    """As long as the longest along the first axis, by that mode of `numpy.pad`."""
    longest = max(map(len, runs))
    return [
        np.pad(run, [(0, longest - len(run))] + [(0, 0)] * (run.ndim - 1), mode) for run in runs
    ]


def reach_of(influences: NDArray[Any], cases: Cases) -> float:
    """Half the interval of an estimate, from each row's part in its error."""
    totals = np.bincount(cases.numbers, influences)
    count = cases.effective_count()
    if count < 2:
        return np.inf
    return float(stdtrit(count - 1, 0.975) * np.sqrt(totals @ totals * count / (count - 1)))


def mean_interval(values: NDArray[Any], cases: Cases) -> tuple[float, float, float]:
    """The weighted mean, and the ends of its interval."""
    shares = cases.weights / cases.weights.sum()
    mean = float(shares @ values)
    reach = reach_of(shares * (values - mean), cases)
    return mean, mean - reach, mean + reach


def share_interval(is_hit: NDArray[Any], cases: Cases) -> tuple[float, float, float]:
    """The weighted share and Wilson's interval. All are NaN without a case."""
    if not cases.weights.any():
        return np.nan, np.nan, np.nan
    share = float(np.average(is_hit, weights=cases.weights))
    count = cases.effective_count()
    return share, *_score_interval(share, lambda true: true * (1 - true) / count)


def area_of(is_member: NDArray[Any], scores: NDArray[Any], cases: Cases) -> Area:
    """From each row's placement among the rows of the other side (DeLong et al. 1988)."""
    ranks = np.unique(scores, return_inverse=True)[1]
    inside, outside = (w / w.sum() for w in (cases.weights * is_member, cases.weights * ~is_member))

    def below(shares: NDArray[Any]) -> NDArray[Any]:
        by_rank = np.bincount(ranks, shares)
        return (np.cumsum(by_rank) - by_rank / 2)[ranks]

    value = float(np.clip(inside @ (beaten := below(outside)), 0, 1))
    errors = inside * (beaten - value) + outside * (1 - below(inside) - value)
    counts = (cases.among(side).effective_count() for side in (is_member, ~is_member))
    return Area(value, np.bincount(cases.numbers, errors), *counts)


def auc_interval(areas: list[Area]) -> tuple[float, float]:
    """Of their mean. The model's variance is scaled up to the observed one, if that is larger."""
    if not areas:
        return np.nan, np.nan
    value = float(np.mean([area.value for area in areas]))
    observed = np.sum(np.mean([area.influence for area in areas], axis=0) ** 2)
    pairs = max(len(areas) / 2, 1)  # the areas of two classes are one and the same

    def variance(true: float) -> float:
        return float(np.mean([area.model_variance(true) for area in areas])) / pairs

    factor = max(observed / max(variance(value), _INSIDE**2), 1.0)
    return _score_interval(value, lambda true: factor * variance(true))


def _score_interval(estimate: float, variance: Callable[[float], float]) -> tuple[float, float]:
    def surprise(true: float) -> float:
        return (estimate - true) ** 2 - _Z**2 * variance(true)

    middle = min(max(estimate, _INSIDE), 1 - _INSIDE)
    low, high = (brentq(surprise, middle, e) if surprise(e) > 1e-15 else e for e in (0.0, 1.0))
    return float(low), float(high)
