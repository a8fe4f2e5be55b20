"""`Validation`: from the runs to figures, and to a short report."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import config_context

from lpq._inspection.validation.cohort import Protocol, shift_in_words
from lpq._inspection.validation.findings import TOP, Findings, Tested
from lpq._inspection.validation.folds import LabelledTable
from lpq._inspection.validation.held_out import HeldOut
from lpq._inspection.validation.intervals import mean_and_spread, mean_interval
from lpq._inspection.validation.learning_curves import mean_curves
from lpq._inspection.validation.runs import Run
from lpq._printing import Table, as_frames, as_objects, rough_text, table_of, with_intervals

_CROSS_VALIDATION = Protocol("unfitted", refits=True)


class Validation(Findings):
    """What `validate` returns. It prints as a short report. All arrays are NumPy's.

    Each ``_std`` is the standard deviation over the runs. Runs share rows, so it says how much a
    figure moves with the split, and is no standard error. What a model does not have is None.
    Intervals hold 95 %, and count a group, or a row that was held out several times, as one case.

    Attributes
    ----------
    is_refitted : bool
        True after a cross-validation. False if the given model was tested as it is, in one run.
    protocol : str
        For a fitted model: which of the two was done, and why.
    pooled : dict of arrays
        Each "score" of the "model" on the held-out rows of all runs together, beside that of the
        "baseline", which always answers with their mean or with the shares of their classes.
    beats_baseline : bool
        Whether the interval of its gain in squared error over that lies above 0.
    calibration_slope, calibration_intercept : float
        Ideally 1 and 0. A slope below 1 means that the answers are too extreme, and an intercept
        above 0 that they are too low, in log-odds or in the unit of y. Of more than two classes,
        they are arrays with one for each class against the rest.
    recalibration : dict of arrays
        That "slope" and "intercept", with the ends of their intervals, as in "slope_low".
    shift : dict of arrays
        If an lpq model was not refitted, how these rows differ from its training rows. Each
        "feature" has its median in "training" and "here", and the "difference" of the means in
        standard deviations. For levels and flags it is the one that differs most, with its
        "share_in_training" and "share_here". Then come the shares "missing_in_training" and
        "missing_here", and that "outside" the training range.
    r2, r2_std, rmse, rmse_std, mae : float
        Of a regressor, means over the runs: R², and the root mean squared and mean absolute error.
    pooled_r2, coverage : float
        The pooled R², and the share of the rows that a `Regressor`'s 90 % intervals held.
    deviance, pinball, d2 : float
        Under another `loss`: the mean of that, and the share of a constant's that the model saves.
    concordance, integrated_brier, time : float
        Of a `Survival`: Harrell's concordance, and the Brier score from the 10th to the 90th
        percentile of the follow-up. At `time`, `calibration` has for groups of "rows" the
        "predicted" and the "observed" risk, with the "low" and the "high" end of its interval.
    classes : array of shape (n_classes,)
        Of a classifier, as is all down to `learning_curves`, but for `scores` and `predictions`.
    accuracy, accuracy_std, balanced_accuracy, balanced_accuracy_std : float
    log_loss, brier : float
        Means over the runs, if the model gives probabilities. As in scikit-learn, the Brier score
        runs to 1 for two classes, and to 2 for more.
    scores : dict of arrays
        "accuracy", "balanced_accuracy", "auc", "log_loss" and "brier" of each run. A run that tests
        rows of one class only has NaN for its AUC. A regressor has "r2", "rmse", "mae" and
        "coverage".
    predictions : dict of arrays
        For each "row" that was held out, by its index in pandas or else its position: its "true"
        label, the one most often "predicted", the share of its runs that were "wrong", and each
        class's mean "probability <class>", or without probabilities "score <class>". A regressor
        has the mean "predicted" value, the "residual", and its interval, "low" to "high".
    class_errors : array of shape (n_classes,)
        The share of each class's held-out rows that got another label.
    confusion_matrix : array of shape (n_classes, n_classes)
        Held-out rows by true class and by prediction, summed over the runs.
    roc : dict
        For each class against the rest, the "false_positive_rate", the "true_positive_rate" and the
        "threshold", from the held-out rows of all runs.
    class_auc : array of shape (n_classes,)
        The areas under those curves, so pooled over the runs.
    auc : float
        Their mean. It is pooled too, and is not the mean of ``scores["auc"]``.
    auc_interval : pair of floats
    class_auc_intervals : array of shape (n_classes, 2)
    calibration : dict
        For each class, and up to ten bins of rows: the mean "predicted" probability, and the
        "observed" share of the class with the "low" and the "high" end of its interval.
    rejection_curve : dict of arrays
        As from `rejection_curve`.
    learning_curves : dict of arrays
        For each "iteration", the "cost", the "training_error" and the "test_error", each with its
        "_std". A run that has stopped keeps its last values.
    best_params : list of dict
        What a search chose in each run.
    feature_names : list of n_features names
        With those that a Pipeline's selection dropped.
    importances, importances_std, relevances, relevances_std : arrays of shape (n_features,)
        As in `describe`. A feature has 0 in a run that dropped it.
    eigenvalues, eigenvalues_std : arrays of shape (rank,)
    prototypes, prototypes_std : arrays of shape (n_prototypes, n_features)
    prototype_z_scores, prototype_z_scores_std : arrays of shape (n_prototypes, n_features)
        Over the runs that kept the feature, and else NaN. A level or a date is the commonest.
    prototype_labels, units_after
        As in `describe`.
    p_values : array of shape (n_features,)
        With `permutations`.
    """

    def __init__(
        self,
        data: LabelledTable,
        runs: Sequence[Run],
        tested: Tested | None = None,
        protocol: Protocol = _CROSS_VALIDATION,
        shift: Table | None = None,
    ) -> None:
        outcome = self._outcome = data.outcome
        super().__init__(
            [run.findings for run in runs if run.findings is not None], tested, outcome.sides
        )
        if self.prototypes is not None and len(outcome.classes) == 1:
            self.prototype_labels = np.arange(len(self.prototypes))
        self._protocol = protocol
        self.shift = shift
        self.is_refitted = protocol.refits
        self.protocol = protocol.statement
        self.best_params = [run.best_params for run in runs if run.best_params] or None
        self.learning_curves = mean_curves([run.curves for run in runs if run.curves is not None])
        held = self._held_out = HeldOut.pooled([run.held_out for run in runs])
        self.predictions = Table(row=data.ids[np.unique(held.rows)], **outcome.predictions(held))
        with config_context(array_api_dispatch=False):
            self.scores = table_of([outcome.scores(run.held_out) for run in runs])
            self._average()
            self._pool(held)

    def rates(self, threshold: float | None = None) -> Table:
        """For each "class" against the rest: "sensitivity", "specificity", "ppv" and "npv".

        Each has the ends of its interval, as in "ppv_low" and "ppv_high". The positive and the
        negative predictive value hold only where the class is as common as here.

        Parameters
        ----------
        threshold : float, optional
            A row is taken for a class whose probability is at least this. By default it is taken
            for its prediction. A threshold that was picked for its rates makes them optimistic.
        """
        return self._outcome.rates(self._held_out, threshold)

    def to_frames(self, threshold: float | None = None) -> dict[str, Any]:
        """All results as pandas frames, by name. `threshold` is that of `rates`.

        They are "summary", "scores" and "predictions", and as far as the model has them
        "recalibration", "shift", "classes", "confusion_matrix", "roc", "rejection_curve",
        "calibration", "learning_curves", "findings", "bands", "prototypes" and "effects".
        """
        mean, spread = mean_and_spread(np.column_stack(list(self.scores.values())))
        summary = Table(score=self.pooled["score"], mean=mean, spread=spread)
        summary |= {"pooled": self.pooled["model"], "baseline": self.pooled["baseline"]}
        tables = {"summary": summary, "scores": self.scores, "predictions": self.predictions}
        others = {
            name: getattr(self, name) for name in ("recalibration", "shift", "learning_curves")
        }
        with config_context(array_api_dispatch=False):
            own = self._outcome.tables(self._held_out, threshold)
        return as_frames(tables | own | others | self._frames())

    def __repr__(self) -> str:
        runs = len(next(iter(self.scores.values())))
        head = [self.protocol] * bool(self.protocol)
        if self._protocol.refits and self._protocol.origin in ("unknown", "seen"):
            head.append("If it never saw them, pass cv='prefit' to test it as it is.")
        head += [f"{runs} runs; mean ± standard deviation, and all their rows pooled"] * (runs > 1)
        parts = ["\n".join([*head, repr(scores_in_words(self))])]
        with config_context(array_api_dispatch=False):
            parts += self._outcome.lines(self._held_out)
        if self.recalibration is not None and not np.isnan(self.recalibration["slope"]).all():
            parts.append(repr(recalibration_in_words(self.recalibration)))
        if self.shift is not None:
            table = shift_in_words(self.shift.rows(slice(TOP)))
            parts.append(f"These rows differ most from those of training in:\n{table!r}")
        return "\n\n".join(parts + self._paragraphs())

    def _average(self) -> None:
        for name in self._outcome.SCORES:
            figures = (
                map(float, mean_and_spread(self.scores[name]))
                if name in self.scores
                else (None, None)
            )
            vars(self).update(zip((name, f"{name}_std"), figures, strict=True))

    def _pool(self, held: HeldOut) -> None:
        outcome = self._outcome
        constant = outcome.constant(held)
        ours = outcome.scores(held)
        theirs = outcome.scores(constant)
        self.pooled = Table(score=np.array([*ours]), model=np.array([*ours.values()]))
        self.pooled["baseline"] = np.array([theirs.get(name, np.nan) for name in ours])
        gains = outcome.losses(constant) - outcome.losses(held)
        self.beats_baseline = mean_interval(gains, held.cases)[1] > 0
        self.recalibration = outcome.recalibration(held)
        self.calibration_slope, self.calibration_intercept = (
            None if self.recalibration is None else self.recalibration[name].squeeze()[()]
            for name in ("slope", "intercept")
        )
        vars(self).update(outcome.figures(held))


def scores_in_words(result: Validation) -> Table:
    """For printing. Of one run there is no mean and no spread."""
    known = result._outcome.SCORES
    lines = []
    for name, model, baseline in zip(*result.pooled.values(), strict=True):
        text = known[name].text
        runs = result.scores[name]
        line = {"score": known[name].title}
        if len(runs) > 1:
            mean, spread = map(float, mean_and_spread(runs))
            line["over the runs"] = f"{text(mean)} ± {text(spread)}" * (mean == mean)
        lines.append(
            line | {"pooled" if len(runs) > 1 else "model": text(model), "baseline": text(baseline)}
        )
    return table_of(lines)


def recalibration_in_words(table: Table) -> Table:
    """For printing."""
    found = Table({"class": as_objects(table["class"].tolist())} if "class" in table else {})
    for name in "slope", "intercept":
        figures = [table[name + end] for end in ("", "_low", "_high")]
        text: Any = "{:.2f}".format if name == "slope" or "class" in table else rough_text
        found[f"calibration {name}"] = with_intervals(*figures, text=text)
    return found
