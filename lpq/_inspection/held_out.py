"""The held-out rows of all runs, pooled, and the tables that are made of a classifier's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_curve

from lpq._inspection.folds import LabelledTable
from lpq._inspection.intervals import Cases, share_interval
from lpq._inspection.runs import Run
from lpq._printing import Table, table_of

_BINS, _CASES_A_BIN = 10, 10  # of a calibration curve
_RESAMPLES, _BAND_POINTS = 200, 201


@dataclass(frozen=True)
class HeldOut:
    """A row comes once for each run that tested it. Classes are given by their positions."""

    rows: NDArray[Any]  # the positions in X
    truth: NDArray[Any]
    predicted: NDArray[Any]
    scores: NDArray[Any]
    cases: Cases

    @classmethod
    def of(cls, data: LabelledTable, runs: Sequence[Run]) -> Self:
        rows = np.concatenate([run.rows for run in runs])
        predicted = np.concatenate([run.predicted for run in runs])
        scores = np.concatenate([run.scores for run in runs])
        weights = np.ones(len(rows), int) if data.weights is None else data.weights[rows]
        cases = Cases(weights, rows if data.groups is None else data.groups[rows])
        return cls(rows, data.truth[rows], predicted, scores, cases)

    def by_row(self, values: NDArray[Any]) -> NDArray[Any]:
        """The mean of each column for each row of X that was held out, in their order."""
        places = np.unique(self.rows, return_inverse=True)[1]
        sums = np.column_stack([np.bincount(places, column) for column in values.T])
        return sums / np.bincount(places)[:, None]

    def rates(self, code: int, is_called: NDArray[Any]) -> dict[str, float]:
        """Of one class against the rest, if these rows are taken for it."""
        is_member, found = self.truth == code, dict[str, float]()
        among = {
            "sensitivity": is_member,
            "specificity": ~is_member,
            "ppv": is_called,
            "npv": ~is_called,
        }
        for name, rows in among.items():
            figures = share_interval((is_called == is_member)[rows], self.cases.among(rows))
            found |= zip((name, f"{name}_low", f"{name}_high"), figures, strict=True)
        return found

    def calibration(self, code: int) -> Table:
        """In bins with equally many rows. scikit-learn's curve takes no weights and no groups."""
        P, (weights, _) = self.scores[:, code], self.cases
        count = int(np.clip(self.cases.effective_count() // _CASES_A_BIN, 2, _BINS))
        bins = np.searchsorted(np.quantile(P, np.arange(1, count) / count), P)
        lines = []
        for rows in (bins == each for each in np.unique(bins)):
            observed = share_interval(self.truth[rows] == code, self.cases.among(rows))
            line = {"predicted": np.average(P[rows], weights=weights[rows])}
            lines.append(line | dict(zip(("observed", "low", "high"), observed, strict=True)))
        return table_of(lines)

    def roc(self, code: int, factors: Any = 1) -> Table:
        """With these factors on the weights."""
        weights = self.cases.weights * factors
        curve = roc_curve(self.truth == code, self.scores[:, code], sample_weight=weights)
        return Table(false_positive_rate=curve[0], true_positive_rate=curve[1], threshold=curve[2])

    def roc_band(self, code: int) -> Table:
        """The middle 95 % of the curves under a Bayesian bootstrap of the cases."""
        random, numbers = np.random.default_rng(0), self.cases.numbers
        grid = np.linspace(0, 1, _BAND_POINTS)
        draws = (random.exponential(size=numbers.max() + 1)[numbers] for _ in range(_RESAMPLES))
        curves = (self.roc(code, factors) for factors in draws)
        heights = [
            np.interp(grid, curve["false_positive_rate"], curve["true_positive_rate"])
            for curve in curves
        ]
        low, high = np.quantile(heights, [0.025, 0.975], axis=0)
        return Table(false_positive_rate=grid, low=low, high=high)
