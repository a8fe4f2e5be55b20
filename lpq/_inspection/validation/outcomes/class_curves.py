"""The rates and curves of one class against the rest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_curve

from lpq._inspection.validation.held_out import HeldOut
from lpq._inspection.validation.intervals import share_interval
from lpq._printing import Table, table_of

_BINS = 10  # the most bins of a calibration curve
_CASES_A_BIN = 10

_RESAMPLES = 200
_BAND_POINTS = 201


def rates(held: HeldOut, code: int, is_called: NDArray[Any]) -> dict[str, float]:
    """Of one class against the rest, if these rows are taken for it."""
    is_member = held.truth == code
    found = dict[str, float]()
    among = {
        "sensitivity": is_member,
        "specificity": ~is_member,
        "ppv": is_called,
        "npv": ~is_called,
    }
    for name, rows in among.items():
        figures = share_interval((is_called == is_member)[rows], held.cases.among(rows))
        found |= zip((name, f"{name}_low", f"{name}_high"), figures, strict=True)
    return found


def calibration(held: HeldOut, code: int) -> Table:
    """In bins with equally many rows. scikit-learn's curve takes no weights and no groups."""
    P = held.scores[:, code]
    weights, _ = held.cases
    count = int(np.clip(held.cases.effective_count() // _CASES_A_BIN, 2, _BINS))
    bins = np.searchsorted(np.quantile(P, np.arange(1, count) / count), P)
    lines = []
    for rows in (bins == each for each in np.unique(bins)):
        observed = share_interval(held.truth[rows] == code, held.cases.among(rows))
        line = {"predicted": np.average(P[rows], weights=weights[rows])}
        lines.append(line | dict(zip(("observed", "low", "high"), observed, strict=True)))
    return table_of(lines)


def roc(held: HeldOut, code: int, factors: Any = 1) -> Table:
    """With these factors on the weights."""
    weights = held.cases.weights * factors
    curve = roc_curve(held.truth == code, held.scores[:, code], sample_weight=weights)
    return Table(false_positive_rate=curve[0], true_positive_rate=curve[1], threshold=curve[2])


def roc_band(held: HeldOut, code: int) -> Table:
    """The middle 95 % of the curves under a Bayesian bootstrap of the cases."""
    random = np.random.default_rng(0)
    numbers = held.cases.numbers
    grid = np.linspace(0, 1, _BAND_POINTS)
    draws = (random.exponential(size=numbers.max() + 1)[numbers] for _ in range(_RESAMPLES))
    curves = (roc(held, code, factors) for factors in draws)
    heights = [
        np.interp(grid, curve["false_positive_rate"], curve["true_positive_rate"])
        for curve in curves
    ]
    low, high = np.quantile(heights, [0.025, 0.975], axis=0)
    return Table(false_positive_rate=grid, low=low, high=high)
