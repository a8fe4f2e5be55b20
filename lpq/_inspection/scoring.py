"""The scores of one run: lpq's own, or that of any scorer of scikit-learn."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, metrics

from lpq._inspection.folds import LabelledTable
from lpq._inspection.held_out import HeldOut
from lpq._inspection.intervals import area_of
from lpq._inspection.runs import Run
from lpq._inspection.stability import mean_and_spread
from lpq._printing import Table

# These need no scorer, and so work on any device and with labels of any type.
_OWN = "accuracy", "balanced_accuracy", "auc"

_TITLES = {"auc": "AUC", "brier": "Brier score", "r2": "R²", "rmse": "RMSE", "mae": "MAE"}
_TITLES["coverage"] = "in 90 % intervals"


class Scoring(NamedTuple):
    """The argument `scoring`."""

    title: str
    scorer: Any  # None for one of lpq's own

    @classmethod
    def of(cls, given: Any, data: LabelledTable) -> Self:
        if callable(given):
            return cls("score", given)
        if not isinstance(given, str) or given not in ("auto", *_OWN, *metrics.get_scorer_names()):
            raise ValueError(
                "scoring must be a scorer, or one of sklearn.metrics.get_scorer_names() such as "
                f"'balanced_accuracy', 'roc_auc' or 'neg_log_loss', got {given!r}."
            )
        if data.is_regression and given in _OWN:
            raise ValueError(f"scoring={given!r} is for classifiers. Leave it out, for R².")
        title = given if given != "auto" else "r2" if data.is_regression else "accuracy"
        is_own = title == "r2" if data.is_regression else title in _OWN
        return cls(title, None if is_own else metrics.get_scorer(title))

    def scores(self, data: LabelledTable, runs: Sequence[Run]) -> NDArray[Any]:
        """Of runs that were given `scorer`."""
        scores: list[Any] = [run.score for run in runs]
        if self.scorer is None:
            of_run = regression_scores if data.is_regression else own_scores
            with config_context(array_api_dispatch=False):
                scores = [of_run(HeldOut.of(data, [run]))[self.title] for run in runs]
        if np.isnan(scores).any():
            raise ValueError(
                f"The {self.title} is not defined in run {np.isnan(scores).argmax()}, which may "
                "test too few rows or classes. Give cv larger folds, or choose another scoring."
            )
        return np.array(scores)


def own_scores(run: HeldOut, has_probabilities: bool = False) -> dict[str, float]:
    """The balanced accuracy and the AUC are means over the classes that the run tests."""
    truth, P, present = run.truth, run.scores, np.unique(run.truth)
    weighted = {"sample_weight": run.cases.weights}
    areas = [area_of(truth == c, P[:, c], run.cases).value for c in present if len(present) > 1]
    scores = {
        "accuracy": metrics.accuracy_score(truth, run.predicted, **weighted),
        "balanced_accuracy": metrics.recall_score(
            truth, run.predicted, labels=present, average="macro", **weighted
        ),
        "auc": np.mean(areas or np.nan),
    }
    if has_probabilities:  # those of float32 miss the sum 1 by more than scikit-learn allows
        P, labels = P / P.sum(axis=1, keepdims=True), np.arange(P.shape[1])
        with warnings.catch_warnings():  # scikit-learn 1.7 takes many labels for measurements
            warnings.filterwarnings("ignore", "The number of unique classes")
            scores["log_loss"] = metrics.log_loss(truth, P, labels=labels, **weighted)
            scores["brier"] = metrics.brier_score_loss(truth, P, labels=labels, **weighted)
    return scores


def regression_scores(run: HeldOut) -> dict[str, float]:
    """R² is NaN if the rows' values do not vary. The run's `scores` are its intervals, if any."""
    pair, weighted = (run.truth, run.predicted), {"sample_weight": run.cases.weights}
    with config_context(array_api_dispatch=False):
        scores = {
            "r2": metrics.r2_score(*pair, **weighted) if np.ptp(run.truth) else np.nan,
            "rmse": metrics.root_mean_squared_error(*pair, **weighted),
            "mae": metrics.mean_absolute_error(*pair, **weighted),
        }
    if run.scores.size:
        is_held = (run.scores[:, 0] <= run.truth) & (run.truth <= run.scores[:, 1])
        scores["coverage"] = np.average(is_held, weights=run.cases.weights)
    return {name: float(score) for name, score in scores.items()}


def score_summary(scores: Table) -> Table:
    """From each run's scores to their means and standard deviations."""
    mean, spread = mean_and_spread(np.column_stack(list(scores.values())))
    return Table(score=np.array([*scores]), mean=mean, spread=spread)


def score_lines(scores: Table) -> str:
    lines = [f"{len(next(iter(scores.values())))} runs; mean ± standard deviation"]
    for name, mean, spread in zip(*score_summary(scores).values(), strict=True):
        style = ".3g" if name in ("rmse", "mae") else ".3f"  # those two have the unit of y
        title = _TITLES.get(name, name.replace("_", " "))
        lines += [] if np.isnan(mean) else [f"{title:18} {mean:{style}} ± {spread:{style}}"]
    return "\n".join(lines)
