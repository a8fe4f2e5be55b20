"""`Validation`: from the runs to figures, and to a short report."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import (
    accuracy_score,
    auc,
    confusion_matrix,
    recall_score,
    roc_auc_score,
    roc_curve,
)

from lpq._arguments import check_count
from lpq._inspection.pipelines import Columns
from lpq._inspection.rejection import curve_of
from lpq._inspection.runs import Run, RunFindings
from lpq._inspection.stability import (
    Features,
    matched_prototypes,
    mean_and_spread,
    mean_directions,
    padded,
    typical_prototypes,
)
from lpq._tables import Table, as_objects

_TOP, LEVEL = 5, 0.05


class Validation:
    """What `validate` returns. It prints as a short report. All arrays are NumPy's.

    Each ``_std`` is the standard deviation over the runs. Runs share rows, so it says how much a
    figure moves with the split, and is no standard error. What a model does not have is None.

    Attributes
    ----------
    classes : array of shape (n_classes,)
    accuracy, accuracy_std, balanced_accuracy, balanced_accuracy_std : float
    scores : dict of arrays
        "accuracy", "balanced_accuracy" and "auc" of each run. A run that tests rows of one class
        only has NaN for its AUC.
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

    feature_names: Any = None
    relevances: Any = None
    relevances_std: Any = None
    eigenvalues: Any = None
    eigenvalues_std: Any = None
    prototypes: Any = None
    prototypes_std: Any = None
    prototype_z_scores: Any = None
    prototype_z_scores_std: Any = None
    prototype_labels: Any = None
    units_after: Any = None
    p_values: Any = None

    def __init__(
        self,
        classes: NDArray[Any],
        runs: Sequence[Run],
        tested: tuple[Columns, NDArray[Any]] | None = None,
    ) -> None:
        self.classes = classes
        self._score(runs)
        self.best_params = [run.best_params for run in runs if run.best_params] or None
        self.learning_curves = _learning_curves([r.curves for r in runs if r.curves is not None])
        if findings := [run.findings for run in runs if run.findings is not None]:
            self._read(findings, tested)

    def findings(self, top: int = _TOP) -> Table:
        """A table of all features, the most relevant first. ``pandas.DataFrame`` takes it.

        Its columns are "feature", "relevance", its "spread", "in_top": the share of runs in which
        the feature was among the `top` most relevant, and "p_value", with `permutations`. Then
        "direction <class>" says how many standard deviations each class's mean lies above the mean
        of all rows, as the model gets them. For a column of unordered levels, that is the share of
        the "level" in which the classes differ most.
        """
        if self.feature_names is None:
            raise ValueError("Only an lpq model with prototypes has findings. Validate a GMLVQ.")
        table, count = Table(feature=as_objects(self.feature_names)), check_count("top", top)
        order = [-np.nan_to_num(np.abs(self._directions)).max(axis=0)]
        if self.relevances is not None:
            ranks = np.argsort(np.argsort(-self._relevances, axis=1, stable=True), axis=1)
            in_top = np.mean((ranks < count) & (self._relevances > 0), axis=0)
            table.update(relevance=self.relevances, spread=self.relevances_std, in_top=in_top)
            order.append(-self.relevances)
        if self.p_values is not None:
            table["p_value"] = self.p_values
        if any(level is not None for level in self._levels):
            table["level"] = self._levels
        for label, direction in zip(self.classes.tolist(), self._directions, strict=True):
            table[f"direction {label}"] = direction
        return table.rows(np.lexsort(order))

    def __repr__(self) -> str:
        totals = self.confusion_matrix.sum(axis=1)
        others = self.confusion_matrix * ~np.eye(len(totals), dtype=bool)
        mistaken = np.where(others.any(axis=1), self.classes[others.argmax(axis=1)].astype(str), "")
        by_class = Table(
            {"class": self.classes, "error": self.class_errors, "pooled AUC": self.class_auc}
        )
        by_class["most often taken for"] = mistaken
        mean, spread = mean_and_spread(list(self.scores["auc"]))
        parts = [
            f"{len(self.scores['accuracy'])} runs; mean ± standard deviation\n"
            f"accuracy           {self.accuracy:.3f} ± {self.accuracy_std:.3f}\n"
            f"balanced accuracy  {self.balanced_accuracy:.3f} ± {self.balanced_accuracy_std:.3f}\n"
            + (f"AUC                {mean:.3f} ± {spread:.3f}\n" if not np.isnan(mean) else "")
            + f"\nAUC of all runs' rows, pooled: {self.auc:.3f}",
            repr(by_class.rows(np.argsort(-self.class_errors)) if len(totals) > 10 else by_class),
        ]
        if self.best_params:
            chosen, count = Counter(map(str, self.best_params)).most_common(1)[0]
            parts.append(f"The search chose {chosen} in {count} of the runs.")
        if self.relevances is not None:
            columns = list(self.findings().rows(slice(_TOP)).items())
            # With many classes, the directions would not fit a line.
            parts.append(repr(Table(columns if len(totals) <= 4 else columns[: -len(totals)])))
        if self.p_values is not None:
            found = np.count_nonzero(self.p_values <= LEVEL)
            parts.append(f"{found} of {len(self.p_values)} features have p ≤ {LEVEL}.")
        return "\n\n".join(parts)

    def _score(self, runs: Sequence[Run]) -> None:
        def balanced(run: Run) -> float:  # over the classes that the fold has
            return recall_score(*run[:2], labels=np.unique(run.truth), average="macro")

        self.scores = Table(
            accuracy=np.array([accuracy_score(*run[:2]) for run in runs]),
            balanced_accuracy=np.array([balanced(run) for run in runs]),
        )
        self.accuracy, self.balanced_accuracy = (float(s.mean()) for s in self.scores.values())
        self.accuracy_std, self.balanced_accuracy_std = (
            float(s.std()) for s in self.scores.values()
        )
        self.scores["auc"] = np.array([_mean_auc(run) for run in runs])
        truth, predicted, scores = (np.concatenate([run[i] for run in runs]) for i in range(3))
        self.confusion_matrix = confusion_matrix(
            truth, predicted, labels=np.arange(len(self.classes))
        )
        totals = self.confusion_matrix.sum(axis=1)
        self.class_errors = 1 - np.diag(self.confusion_matrix) / np.where(totals, totals, np.nan)
        self.roc, self.class_auc = {}, np.full(len(totals), np.nan)
        for code in np.flatnonzero((totals > 0) & (totals < len(truth))):
            false, true, threshold = roc_curve(truth == code, scores[:, code])
            curve = Table(false_positive_rate=false, true_positive_rate=true, threshold=threshold)
            self.roc[self.classes.tolist()[code]], self.class_auc[code] = curve, auc(false, true)
        self.auc = float(mean_and_spread(list(self.class_auc))[0])
        self.rejection_curve = curve_of(
            scores[np.arange(len(truth)), predicted], truth == predicted
        )

    def _read(
        self, findings: list[RunFindings], tested: tuple[Columns, NDArray[Any]] | None
    ) -> None:
        features = Features([each.columns for each in findings] + ([tested[0]] if tested else []))
        self.feature_names, self.units_after = features.names, findings[0].description.units_after
        self._directions, self._levels = mean_directions(findings, features)
        self.prototype_labels, matched = matched_prototypes(findings, features)
        typical = typical_prototypes(matched)
        self.prototypes, self.prototypes_std = typical[:2]
        self.prototype_z_scores, self.prototype_z_scores_std = typical[2:]
        relevances = [
            features.widened(columns, found.relevances, 0.0)
            for columns, found, *_ in findings
            if found.relevances is not None
        ]
        if relevances:
            self._relevances = np.array(relevances)
            self.relevances, self.relevances_std = mean_and_spread(relevances)
        spectra = [found.eigenvalues for _, found, *_ in findings if found.eigenvalues is not None]
        if spectra:
            self.eigenvalues, self.eigenvalues_std = mean_and_spread(padded(spectra, "constant"))
        if tested:
            self.p_values = features.widened(*tested, 1.0)


def _mean_auc(run: Run) -> float:
    """Of each class that the run tests, against the rest."""
    if len(present := np.unique(run.truth)) < 2:
        return np.nan
    return float(np.mean([roc_auc_score(run.truth == c, run.scores[:, c]) for c in present]))


def _learning_curves(runs: list[NDArray[Any]]) -> Table | None:
    if not runs:
        return None
    mean, spread = mean_and_spread(padded(runs, "edge"))
    table = Table(iteration=np.arange(1, len(mean) + 1))
    for i, name in enumerate(["cost", "training_error", "test_error"]):
        table[name], table[f"{name}_std"] = mean[:, i], spread[:, i]
    return table
