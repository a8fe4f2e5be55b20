"""The outcome of a classifier. Classes are given by their positions, and have a score each."""

import warnings
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

from lpq._arguments import check_share, listed
from lpq._arrays import to_host
from lpq._inspection.rejection import curve_of
from lpq._inspection.validation.held_out import HeldOut
from lpq._inspection.validation.intervals import area_of, auc_interval, mean_and_spread
from lpq._inspection.validation.outcomes import class_curves
from lpq._inspection.validation.outcomes.outcome import NOTABLE, Outcome, Score
from lpq._inspection.validation.recalibration import of_class
from lpq._model.tables import titled
from lpq._printing import Table, as_objects, as_text, stacked, table_of, with_intervals
from lpq._table.classes import encode

_RATES = {"sensitivity": "sensitivity", "specificity": "specificity", "ppv": "PPV", "npv": "NPV"}
_MANY = 10  # classes: of more, the worst are printed first


class ClassOutcome(Outcome):
    SCORES: ClassVar = {
        "accuracy": Score("accuracy", "the share of right answers"),
        "balanced_accuracy": Score("balanced accuracy", "the same if all classes count alike"),
        "auc": Score("AUC", "how often a member outranks another row"),
        "log_loss": Score("log loss", "the error of the probabilities; 0 is best"),
        "brier": Score("Brier score", "their squared error; 0 is best"),
    }
    RANKINGS = "accuracy", "balanced_accuracy", "auc"
    CONSTANT = "the shares of the classes"
    PICTURES: ClassVar = {
        "confusion_matrix": "What the rows of each class were taken for. Off the diagonal are "
        "mistakes.",
        "roc": "The ROC curve: members found against false alarms, for every threshold.",
        "calibration": "Calibration. On the diagonal, a probability of 0.8 comes true 8 times in "
        "10.",
    }
    CAUTIONS = (
        "Probabilities and predictive values hold where the classes are as common as in these "
        "rows. Where one is rarer, more of the rows that are taken for it will be false alarms.",
    )

    @classmethod
    def read(cls, y: Any, rows: int, model: Any = None) -> Self:
        known = None if model is None else to_host(model.classes_)
        classes, codes, *_ = encode(y, rows, None, classes=known)
        return cls(codes, classes, codes)

    @property
    def y(self) -> NDArray[Any]:
        return self.classes[self.codes]

    def answers(self, model: Any, rows: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        predicted = to_host(model.predict(rows))
        own = to_host(model.classes_)
        if hasattr(model, "predict_proba"):
            found = to_host(model.predict_proba(rows))
        elif hasattr(model, "decision_function"):
            found = to_host(model.decision_function(rows))
            found = np.c_[-found, found] if found.ndim == 1 else found
        else:
            found = predicted[:, None] == own
        scores = np.full((len(found), len(self.classes)), min(found.min(), 0), dtype=float)
        scores[:, np.searchsorted(self.classes, own)] = found
        return np.searchsorted(self.classes, predicted), scores

    def constant(self, held: HeldOut) -> HeldOut:
        totals = np.bincount(held.truth, held.cases.weights, len(self.classes))
        scores = np.tile(totals / totals.sum(), (len(held.truth), 1))
        return replace(held, predicted=scores.argmax(axis=1), scores=scores)

    def losses(self, held: HeldOut) -> NDArray[Any]:
        """The Brier score, or without probabilities 1 for a mistake."""
        if not held.has_probabilities:
            return 1.0 * (held.truth != held.predicted)
        return np.sum((held.scores - np.eye(len(self.classes))[held.truth]) ** 2, axis=1)

    def scores(self, held: HeldOut) -> dict[str, float]:
        """The balanced accuracy and the AUC are means over the classes that the rows have."""
        truth = held.truth
        P = held.scores
        present = np.unique(held.truth)
        weighted = {"sample_weight": held.cases.weights}
        areas = [
            area_of(truth == c, P[:, c], held.cases).value for c in present if len(present) > 1
        ]
        scores = {
            "accuracy": metrics.accuracy_score(truth, held.predicted, **weighted),
            "balanced_accuracy": metrics.recall_score(
                truth, held.predicted, labels=present, average="macro", **weighted
            ),
            "auc": np.mean(areas or np.nan),
        }
        if held.has_probabilities:  # those of float32 miss the sum 1 by more than is allowed
            P, labels = P / P.sum(axis=1, keepdims=True), np.arange(P.shape[1])
            with warnings.catch_warnings():  # scikit-learn 1.7 takes many labels for measurements
                warnings.filterwarnings("ignore", "The number of unique classes")
                scores["log_loss"] = metrics.log_loss(truth, P, labels=labels, **weighted)
                scores["brier"] = metrics.brier_score_loss(truth, P, labels=labels, **weighted)
        return scores

    def recalibration(self, held: HeldOut) -> Table | None:
        """Of each class against the rest; of two classes, the second alone."""
        if not held.has_probabilities:
            return None
        codes = range(len(self.classes) == 2, len(self.classes))
        lines = [of_class(held.truth == code, held.scores[:, code], held.cases) for code in codes]
        return Table({"class": self.classes[codes], **table_of(lines)})

    def figures(self, held: HeldOut) -> dict[str, Any]:
        labels = self.classes.tolist()
        weights = held.cases.weights
        confusion = self._confusion(held)
        certainty = held.scores[np.arange(len(held.truth)), held.predicted]
        curves = {
            label: class_curves.calibration(held, code)
            for code, label in enumerate(labels)
            if held.has_probabilities
        }
        return self._areas(held) | {
            "classes": self.classes,
            "confusion_matrix": confusion,
            "class_errors": 1 - self.rates(held, None)["sensitivity"],
            "roc": {labels[code]: class_curves.roc(held, code) for code in self._tested(held)},
            "calibration": curves or None,
            "rejection_curve": curve_of(certainty, held.truth == held.predicted, weights),
        }

    def tables(self, held: HeldOut, threshold: float | None) -> dict[str, Table | None]:
        found = self.figures(held)
        by_class = self.rates(held, threshold)
        low, high = found["class_auc_intervals"].T
        by_class.update(auc=found["class_auc"], auc_low=low, auc_high=high)
        confusion = titled("predicted", self.classes.tolist(), found["confusion_matrix"])
        return {
            "classes": by_class,
            "confusion_matrix": Table(true=self.classes, **confusion),
            "roc": stacked("class", found["roc"]),
            "rejection_curve": found["rejection_curve"],
            "calibration": stacked("class", found["calibration"] or {}),
        }

    def lines(self, held: HeldOut) -> list[str]:
        areas = self._areas(held)
        rates = self.rates(held, None)
        others = self._confusion(held) * ~np.eye(len(self.classes), dtype=bool)
        mistaken = np.where(others.any(axis=1), self.classes[others.argmax(axis=1)].astype(str), "")
        table = Table({"class": self.classes, "error": 1 - rates["sensitivity"]})
        table |= {name: rates[name] for name in ("sensitivity", "specificity")}
        table |= {"pooled AUC": areas["class_auc"], "most often taken for": mistaken}
        if len(self.classes) > _MANY:
            table = table.rows(np.argsort(-table["error"]))
        area = "AUC of all rows, pooled: {:.3f}, 95 % interval {:.3f} to {:.3f}"
        return [area.format(areas["auc"], *areas["auc_interval"]), repr(table)]

    def rates(self, held: HeldOut, threshold: float | None) -> Table:
        count = len(self.classes)
        if threshold is None:
            is_called = held.predicted[:, None] == np.arange(count)
        elif held.has_probabilities:
            is_called = held.scores >= check_share("threshold", threshold)
        else:
            raise ValueError("threshold needs a model with predict_proba. Leave it out.")
        lines = [class_curves.rates(held, code, is_called[:, code]) for code in range(count)]
        return Table({"class": self.classes, **table_of(lines)})

    def predictions(self, held: HeldOut) -> Table:
        votes = held.by_row(held.predicted[:, None] == np.arange(len(self.classes)))
        scores = held.by_row(held.scores)
        truth = self.codes[np.unique(held.rows)]
        is_commonest = votes == votes.max(axis=1, keepdims=True)
        table = Table(true=self.classes[truth])
        table["predicted"] = self.classes[np.where(is_commonest, scores, -np.inf).argmax(axis=1)]
        table["wrong"] = 1 - votes[np.arange(len(truth)), truth]
        kind = "probability" if held.has_probabilities else "score"
        return Table(table, **titled(kind, self.classes.tolist(), scores))

    def mistakes(self, held: HeldOut) -> tuple[NDArray[Any], Table]:
        table = self.predictions(held)
        own = held.by_row(held.scores)[
            np.arange(len(table["true"])), self.codes[np.unique(held.rows)]
        ]
        wrong = np.flatnonzero(table["true"] != table["predicted"])
        shown = Table(true=table["true"], predicted=table["predicted"])
        shown["probability of the true class"] = own
        return wrong[np.argsort(own[wrong], stable=True)], shown

    @property
    def sides(self) -> list[str]:
        return [f" {label}" for label in self.classes.tolist()]

    def leanings(self, positions: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        return np.ones(len(positions))

    def headline(self, held: HeldOut) -> str:
        constant = self.constant(held)
        areas = self._areas(held)
        ours, theirs = (self.scores(each)["accuracy"] for each in (held, constant))
        commonest = as_text(self.classes.tolist()[constant.predicted[0]])
        text = (
            f"the model was right in {ours:.1%} of the cases. Always answering “{commonest}” "
            f"would be right in {theirs:.1%}."
        )
        if len(never := np.setdiff1d(held.truth, held.predicted)):
            text += f" It never answered {listed(self.classes[never].tolist())}."
        area = " Its AUC is {:.3f} (95% interval {:.3f} to {:.3f}): 0.5 is chance, and 1 perfect."
        return text + area.format(areas["auc"], *areas["auc_interval"]) * bool(self._tested(held))

    def overview(self) -> Table:
        sizes = np.bincount(self.codes, minlength=len(self.classes))
        shares = as_objects(f"{share:.1%}" for share in sizes / sizes.sum())
        return Table({"class": self.classes, "rows": sizes, "share": shares})

    def passages(self, held: HeldOut, threshold: float | None) -> list[str | Table]:
        areas = self._areas(held)
        rates = self.rates(held, threshold)
        table = Table({"class": self.classes})
        table["AUC"] = with_intervals(areas["class_auc"], *areas["class_auc_intervals"].T)
        for name, title in _RATES.items():
            table[title] = with_intervals(*(rates[name + end] for end in ("", "_low", "_high")))
        taken = "that the model predicts"
        if threshold is not None:
            taken = f"whose probability is at least {threshold:g}"
        text = (
            "Next is each class against the rest, with 95% intervals. A row is taken for a class "
            f"{taken}. Sensitivity is the share of the class that is found, and specificity the "
            "share of the rest that is cleared. The positive and negative predictive values, PPV "
            "and NPV, say how often a yes and a no are right."
        )
        return [text, table]

    def ways(self, directions: NDArray[Any], uses: NDArray[Any]) -> Table:
        labels = as_objects(self.classes.tolist())
        table = Table()
        for title, values in ("highest in", directions), ("more speaks for", uses):
            is_notable = values.max(axis=0) > NOTABLE * values.max()
            table[title] = np.where(is_notable, labels[values.argmax(axis=0)], "no clear class")
        return table

    def _confusion(self, held: HeldOut) -> NDArray[Any]:
        labels = np.arange(len(self.classes))
        weights = held.cases.weights
        return metrics.confusion_matrix(
            held.truth, held.predicted, labels=labels, sample_weight=weights
        )

    def _tested(self, held: HeldOut) -> list[int]:
        """The classes that have an AUC."""
        present = np.unique(held.truth).tolist()
        return present if len(present) > 1 else []

    def _areas(self, held: HeldOut) -> dict[str, Any]:
        tested = self._tested(held)
        found = np.full((len(self.classes), 3), np.nan)
        areas = [area_of(held.truth == code, held.scores[:, code], held.cases) for code in tested]
        for code, area in zip(tested, areas, strict=True):
            found[code] = area.value, *auc_interval([area])
        return {
            "auc": float(mean_and_spread(found[:, 0])[0]),
            "auc_interval": auc_interval(areas),
            "class_auc": found[:, 0],
            "class_auc_intervals": found[:, 1:],
        }
