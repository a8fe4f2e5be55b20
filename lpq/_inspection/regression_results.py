"""`RegressionValidation`: from the runs of a regressor to figures, and to a short report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lpq._inspection.findings import Findings
from lpq._inspection.folds import LabelledTable
from lpq._inspection.held_out import HeldOut
from lpq._inspection.runs import Run
from lpq._inspection.scoring import regression_scores, score_lines, score_summary
from lpq._inspection.stability import mean_and_spread
from lpq._printing import Table, as_frames, table_of


class RegressionValidation(Findings):
    """What `validate` returns for a regressor. It prints as a short report.

    Its `findings` and `bands` have one "direction", the correlation with y, and one "use".

    Attributes
    ----------
    r2, rmse, mae : float
        Means over the runs: R², the root mean squared error and the mean absolute error.
    r2_std, rmse_std : float
        Their standard deviations over the runs, which are no standard errors.
    pooled_r2 : float
        That of the held-out rows of all runs together. It has a value for tiny folds too.
    coverage : float or None
        The share of the held-out rows that a `Regressor`'s 90 % intervals held.
    scores : dict of arrays
        "r2", "rmse", "mae" and "coverage" of each run.
    predictions : dict of arrays
        For each "row" that was held out: its "true" value, the mean "predicted" one, the "residual"
        of the first less the second, and the mean "low" and "high" end of its interval.
    best_params, feature_names, relevances, prototypes, units_after
        And their relatives, as for a classifier.
    """

    def __init__(self, data: LabelledTable, runs: Sequence[Run]) -> None:
        super().__init__([run.findings for run in runs if run.findings is not None], None, [""])
        if self.prototypes is not None:
            self.prototype_labels = np.arange(len(self.prototypes))
        self.best_params = [run.best_params for run in runs if run.best_params] or None
        self.scores = table_of([regression_scores(HeldOut.of(data, [run])) for run in runs])
        figures = {name: map(float, mean_and_spread(each)) for name, each in self.scores.items()}
        self.r2, self.r2_std = figures["r2"]
        self.rmse, self.rmse_std = figures["rmse"]
        self.mae = next(figures["mae"])
        pooled = regression_scores(held := HeldOut.of(data, runs))
        self.pooled_r2, self.coverage = pooled["r2"], pooled.get("coverage")
        rows, means = np.unique(held.rows), held.by_row(np.c_[held.predicted, held.scores]).T
        self.predictions = Table(row=data.ids[rows], true=data.truth[rows], predicted=means[0])
        self.predictions["residual"] = data.truth[rows] - means[0]
        self.predictions |= zip(("low", "high"), means[1:], strict=False)
        self._held_out = held

    def to_frames(self) -> dict[str, Any]:
        """All results as pandas frames: "summary", "scores", "predictions", and any findings."""
        own = {"summary": score_summary(self.scores), "scores": self.scores}
        return as_frames(own | {"predictions": self.predictions} | self._frames())

    def __repr__(self) -> str:
        pooled = f"R² of all runs' rows, pooled: {self.pooled_r2:.3f}"
        return "\n\n".join([score_lines(self.scores), pooled, *self._paragraphs()])
