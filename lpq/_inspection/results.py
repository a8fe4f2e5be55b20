"""`Validation`: from the runs of a classifier to figures, and to a short report."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, metrics

from lpq._arguments import check_share
from lpq._inspection.findings import Findings, Tested
from lpq._inspection.folds import LabelledTable
from lpq._inspection.held_out import HeldOut
from lpq._inspection.intervals import area_of, auc_interval
from lpq._inspection.rejection import curve_of
from lpq._inspection.runs import Run
from lpq._inspection.scoring import own_scores, score_lines, score_summary
from lpq._inspection.stability import mean_and_spread, padded
from lpq._printing import Table, as_frames, stacked, table_of


class Validation(Findings):
    """What `validate` returns. It prints as a short report. All arrays are NumPy's.

    Each ``_std`` is the standard deviation over the runs. Runs share rows, so it says how much a
    figure moves with the split, and is no standard error. What a model does not have is None.
    Intervals hold 95 %, and count a group, or a row that was held out several times, as one case.

    Attributes
    ----------
    classes : array of shape (n_classes,)
    accuracy, accuracy_std, balanced_accuracy, balanced_accuracy_std : float
    log_loss, brier : float
        Means over the runs, if the model gives probabilities. As in scikit-learn, the Brier score
        runs to 1 for two classes, and to 2 for more.
    scores : dict of arrays
        "accuracy", "balanced_accuracy", "auc", "log_loss" and "brier" of each run. A run that tests
        rows of one class only has NaN for its AUC.
    predictions : dict of arrays
        For each "row" that was held out, by its index in pandas or else its position: its "true"
        label, the one most often "predicted", the share of its runs that were "wrong", and each
        class's mean "probability <class>", or without probabilities "score <class>".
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
    relevances, relevances_std : arrays of shape (n_features,)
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
        self, data: LabelledTable, runs: Sequence[Run], tested: Tested | None = None
    ) -> None:
        self.classes, labels = data.classes, data.classes.tolist()
        super().__init__(
            [run.findings for run in runs if run.findings is not None],
            tested,
            [f" {label}" for label in labels],
        )
        self._held_out = HeldOut.of(data, runs)
        self._has_probabilities = all(run.has_probabilities for run in runs)
        self.best_params = [run.best_params for run in runs if run.best_params] or None
        self.learning_curves = _learning_curves([r.curves for r in runs if r.curves is not None])
        with config_context(array_api_dispatch=False):
            self._average([HeldOut.of(data, [run]) for run in runs])
            self._pool(self._held_out)
        self.predictions = self._predictions(data)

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
        held, count = self._held_out, len(self.classes)
        if threshold is None:
            is_called = held.predicted[:, None] == np.arange(count)
        elif self._has_probabilities:
            is_called = held.scores >= check_share("threshold", threshold)
        else:
            raise ValueError("threshold needs a model with predict_proba. Leave it out.")
        rates = table_of([held.rates(code, is_called[:, code]) for code in range(count)])
        return Table({"class": self.classes, **rates})

    def to_frames(self, threshold: float | None = None) -> dict[str, Any]:
        """All results as pandas frames, by name. `threshold` is that of `rates`.

        They are "summary", "scores", "classes", "predictions", "confusion_matrix", "roc" and
        "rejection_curve", and as far as the model has them "calibration", "learning_curves",
        "findings", "bands" and "prototypes".
        """
        by_class, (low, high) = self.rates(threshold), self.class_auc_intervals.T
        by_class.update(auc=self.class_auc, auc_low=low, auc_high=high)
        titles = (f"predicted {label}" for label in self.classes.tolist())
        confusion = dict(zip(titles, self.confusion_matrix.T, strict=True))
        summary, blank = score_summary(self.scores), np.full(len(self.scores), np.nan)
        pooled: dict[str, Any] = {"score": "pooled_auc", "mean": self.auc, "spread": np.nan}
        summary |= {title: np.append(summary[title], value) for title, value in pooled.items()}
        summary["low"], summary["high"] = (np.r_[blank, end] for end in self.auc_interval)
        tables = {
            "summary": summary,
            "scores": self.scores,
            "classes": by_class,
            "predictions": self.predictions,
            "confusion_matrix": Table(true=self.classes, **confusion),
            "roc": stacked("class", self.roc),
            "rejection_curve": self.rejection_curve,
            "calibration": stacked("class", self.calibration or {}),
            "learning_curves": self.learning_curves,
        }
        return as_frames(tables | self._frames())

    def __repr__(self) -> str:
        low, high = self.auc_interval
        pooled = f"AUC of all runs' rows, pooled: {self.auc:.3f}"
        pooled += f", 95 % interval {low:.3f} to {high:.3f}"
        parts = [score_lines(self.scores), pooled, repr(self._by_class())]
        return "\n\n".join(parts + self._paragraphs())

    def _by_class(self) -> Table:
        """Of many classes, the worst come first."""
        others = self.confusion_matrix * ~np.eye(len(self.classes), dtype=bool)
        mistaken = np.where(others.any(axis=1), self.classes[others.argmax(axis=1)].astype(str), "")
        table, rates = Table({"class": self.classes, "error": self.class_errors}), self.rates()
        table |= {name: rates[name] for name in ("sensitivity", "specificity")}
        table |= {"pooled AUC": self.class_auc, "most often taken for": mistaken}
        return table.rows(np.argsort(-self.class_errors)) if len(self.classes) > 10 else table

    def _average(self, runs: list[HeldOut]) -> None:
        self.scores = table_of([own_scores(run, self._has_probabilities) for run in runs])
        means = {name: float(scores.mean()) for name, scores in self.scores.items()}
        self.accuracy, self.balanced_accuracy = means["accuracy"], means["balanced_accuracy"]
        self.log_loss, self.brier = means.get("log_loss"), means.get("brier")
        self.accuracy_std = float(self.scores["accuracy"].std())
        self.balanced_accuracy_std = float(self.scores["balanced_accuracy"].std())

    def _pool(self, held: HeldOut) -> None:
        labels, weights = self.classes.tolist(), held.cases.weights
        self.confusion_matrix = metrics.confusion_matrix(
            held.truth, held.predicted, labels=np.arange(len(labels)), sample_weight=weights
        )
        totals = self.confusion_matrix.sum(axis=1)
        self.class_errors = 1 - np.diag(self.confusion_matrix) / np.where(totals, totals, np.nan)
        tested = np.flatnonzero(totals).tolist() if np.count_nonzero(totals) > 1 else []
        areas = [area_of(held.truth == code, held.scores[:, code], held.cases) for code in tested]
        self.class_auc = np.full(len(labels), np.nan)
        self.class_auc_intervals = np.full((len(labels), 2), np.nan)
        for code, area in zip(tested, areas, strict=True):
            self.class_auc[code], self.class_auc_intervals[code] = area.value, auc_interval([area])
        self.auc, self.auc_interval = float(mean_and_spread(self.class_auc)[0]), auc_interval(areas)
        self.roc = {labels[code]: held.roc(code) for code in tested}
        self.calibration = None
        if self._has_probabilities:
            self.calibration = {label: held.calibration(code) for code, label in enumerate(labels)}
        certainty = held.scores[np.arange(len(held.truth)), held.predicted]
        self.rejection_curve = curve_of(certainty, held.truth == held.predicted, weights)

    def _predictions(self, data: LabelledTable) -> Table:
        held, rows = self._held_out, np.unique(self._held_out.rows)
        votes = held.by_row(held.predicted[:, None] == np.arange(len(self.classes)))
        scores, truth = held.by_row(held.scores), data.codes[rows]
        is_commonest = votes == votes.max(axis=1, keepdims=True)
        table = Table(row=data.ids[rows], true=self.classes[truth])
        table["predicted"] = self.classes[np.where(is_commonest, scores, -np.inf).argmax(axis=1)]
        table["wrong"] = 1 - votes[np.arange(len(rows)), truth]
        kind = "probability" if self._has_probabilities else "score"
        table |= zip((f"{kind} {label}" for label in self.classes.tolist()), scores.T, strict=True)
        return table


def _learning_curves(runs: list[NDArray[Any]]) -> Table | None:
    if not runs:
        return None
    mean, spread = mean_and_spread(padded(runs, "edge"))
    table = Table(iteration=np.arange(1, len(mean) + 1))
    for i, name in enumerate(["cost", "training_error", "test_error"]):
        table[name], table[f"{name}_std"] = mean[:, i], spread[:, i]
    return table
