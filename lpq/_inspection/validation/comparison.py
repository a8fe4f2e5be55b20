"""`compare`: several models on the same folds."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from lpq._inspection.validation.folds import Fold, LabelledTable, in_parallel
from lpq._inspection.validation.outcomes import outcome_for
from lpq._inspection.validation.results import Validation
from lpq._inspection.validation.runs import run
from lpq._inspection.validation.scoring import Scoring
from lpq._printing import Table, as_objects


class Difference(NamedTuple):
    """The mean of the paired differences, its 95 % interval, and the p-value of none."""

    mean: float
    low: float
    high: float
    p_value: float


def mean_with_interval(gaps: NDArray[Any], test_ratio: float) -> Difference:
    """From the difference in each run. See `Comparison.difference`."""
    mean = float(gaps.mean())
    freedom = len(gaps) - 1
    error = math.sqrt((1 / len(gaps) + test_ratio) * gaps.var(ddof=1))
    reach = float(stdtrit(freedom, 0.975)) * error
    p_value = 2 * float(stdtr(freedom, -abs(mean) / error)) if error else float(mean == 0)
    return Difference(mean, mean - reach, mean + reach, p_value)


def ratio_of_rows(folds: list[Fold]) -> float:
    """That of the test rows to the training rows, if the folds suffice for an interval."""
    if len(folds) < 2:
        raise ValueError("One fold says nothing of a difference's uncertainty. Give cv more.")
    return float(np.mean([len(test) / len(train) for train, test in folds]))


class Comparison:
    """What `compare` returns. It prints as its table.

    Attributes
    ----------
    table : dict of arrays
        A row a model, the best first: its score, the "spread" of that over the runs, and its
        `difference` from the best. ``pandas.DataFrame`` takes it.
    best : key of `models`
    scores : dict
        Each model's score in each run.
    results : dict
        Each model's `Validation`, without learning curves, relevances and prototypes.
    """

    def __init__(
        self,
        results: dict[Any, Any],
        scores: dict[Any, NDArray[Any]],
        scoring: str,
        test_ratio: float,
    ) -> None:
        self.results = results
        self.scores = scores
        self._test_ratio = test_ratio
        names = sorted(results, key=lambda name: -self.scores[name].mean())
        self.best = names[0]
        in_order = np.array([scores[name] for name in names])
        gaps = np.array([[np.nan] * 4, *(self.difference(name, self.best) for name in names[1:])])
        self.table = Table(model=as_objects(names), **{scoring: in_order.mean(axis=1)})
        self.table["spread"] = in_order.std(axis=1)
        self.table.update(zip(("difference", "low", "high", "p_value"), gaps.T, strict=True))

    def difference(self, first: Any, second: Any) -> Difference:
        """The first model's score less the second's, run by run.

        Runs share most of their training rows, so the plain t-test would be far too sure. This is
        Nadeau and Bengio's corrected one, which takes the variance of the mean to be
        (1/runs + test rows/training rows) times that of the differences.
        """
        if unknown := [name for name in (first, second) if name not in self.scores]:
            raise ValueError(f"No model is named {unknown[0]!r}. They are {list(self.scores)}.")
        return mean_with_interval(self.scores[first] - self.scores[second], self._test_ratio)

    def __repr__(self) -> str:
        runs = len(self.scores[self.best])
        return f"{runs} runs; differences from the best, with 95 % intervals\n{self.table!r}"


def compare(
    models: Mapping[Any, Any],
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    scoring: Any = "auto",
    n_jobs: int | None = None,
    random_state: Any = 0,
    verbose: bool = True,
) -> Comparison:
    """Validate several models on the same folds, and say how sure their differences are.

    Parameters
    ----------
    models : dict
        Two or more classifiers, or regressors, by any name. Pipelines and searches will do.
    X, y, cv, groups, sample_weight, n_jobs, random_state, verbose
        As in `validate`.
    scoring : str or callable, default="auto"
        Any scorer of scikit-learn, such as "roc_auc" or "neg_log_loss", or a function of a model,
        X and y. Larger is better. "auto" is the accuracy, or R².

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_wine
    >>> models = {"raw": lpq.GLVQ(), "z-scores": lpq.GLVQ(standardize=True)}
    >>> result = lpq.compare(models, *load_wine(return_X_y=True), verbose=False)
    >>> result.best, result.difference("raw", "z-scores").high < 0
    ('z-scores', True)
    """
    if not isinstance(models, Mapping) or len(models) < 2:
        raise TypeError(
            "models must be a dict of two or more models by name, such as "
            f"{{p: lpq.GMLVQ(p=p) for p in (1, 2)}}, got {models!r}."
        )
    kinds = {outcome_for(model, f"models[{name!r}]") for name, model in models.items()}
    if len(kinds) > 1:
        raise TypeError("models has classifiers and regressors. Compare those of one kind.")
    data = LabelledTable.of(X, y, groups, sample_weight, kinds.pop())
    data = data.asked_of(next(iter(models.values())), None).with_cases(cv)
    judge = Scoring.of(scoring, data.outcome)
    ratio = ratio_of_rows(folds := data.folds(cv, random_state))
    # Fold by fold, so that a model that cannot be fitted shows at once.
    jobs = [(model, data, fold, False, judge.scorer) for fold in folds for model in models.values()]
    every = list(in_parallel(run, jobs, "Comparing", n_jobs, verbose))
    runs = {name: every[i :: len(models)] for i, name in enumerate(models)}
    results = {name: Validation(data, runs[name]) for name in models}
    scores = {name: judge.scores(data.outcome, runs[name]) for name in models}
    return Comparison(results, scores, judge.title, ratio)
