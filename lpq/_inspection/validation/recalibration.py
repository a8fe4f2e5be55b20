"""The calibration's slope and intercept, with their 95 % intervals.

The slope is that of the outcome regressed on the model's output: below 1, the answers are too
extreme. The intercept is what must be added to every output to make their mean right: above 0, the
answers are too low. For a class, both are in log-odds.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from lpq._inspection.validation.intervals import Cases, mean_interval, reach_of

_SUREST = 1e-12  # of a probability, from 0 and from 1
_NONE = np.nan, np.nan, np.nan


def of_quantity(truth: NDArray[Any], predicted: NDArray[Any], cases: Cases) -> dict[str, float]:
    slope = _NONE
    if np.ptp(predicted):
        x, y = (each - np.average(each, weights=cases.weights) for each in (predicted, truth))
        value = (cases.weights * x) @ y / (cases.weights @ x**2)
        slope = _with_interval(value, x, y - value * x, np.ones(len(x)), cases)
    return _named(slope, mean_interval(truth - predicted, cases))


def of_class(is_member: NDArray[Any], P: NDArray[Any], cases: Cases) -> dict[str, float]:
    """The slope is NaN if the classes do not overlap, since it could then be any."""
    if is_member.all() or not is_member.any():
        return _named(_NONE, _NONE)
    x = logit(P.clip(_SUREST, 1 - _SUREST))
    weights = cases.weights
    slope = _NONE
    bound = -2 * logit(_SUREST)
    shift = brentq(lambda a: weights @ (is_member - expit(x + a)), -bound, bound)
    fitted = expit(x + shift)
    intercept = _with_interval(
        shift, np.ones(len(x)), is_member - fitted, fitted * (1 - fitted), cases
    )
    inside = x[is_member]
    outside = x[~is_member]
    if inside.min() < outside.max() and outside.min() < inside.max():
        z_scores = (x[:, None] - x.mean()) / x.std()
        line = LogisticRegression(C=1 / _SUREST, tol=1e-8, max_iter=1000)
        fitted = line.fit(z_scores, is_member, weights / weights.mean()).predict_proba(z_scores)[
            :, 1
        ]
        variances = fitted * (1 - fitted) + _SUREST
        centred = x - np.average(x, weights=weights * variances)
        slope = _with_interval(
            line.coef_.item() / x.std(), centred, is_member - fitted, variances, cases
        )
    return _named(slope, intercept)


def _with_interval(
    value: float, x: NDArray[Any], errors: NDArray[Any], variances: NDArray[Any], cases: Cases
) -> tuple[float, float, float]:
    """For the coefficient of x, by the sandwich estimate."""
    information = max(cases.weights @ (variances * x**2), np.finfo(float).tiny)
    reach = reach_of(cases.weights * errors * x / information, cases)
    return value, value - reach, value + reach


def _named(slope: tuple[float, ...], intercept: tuple[float, ...]) -> dict[str, float]:
    titles = (name + end for name in ("slope", "intercept") for end in ("", "_low", "_high"))
    return dict(zip(titles, map(float, (*slope, *intercept)), strict=True))
