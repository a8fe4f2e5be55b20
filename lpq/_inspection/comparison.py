"""`compare`: several models on the same folds."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from lpq._arguments import check_option
from lpq._inspection.folds import LabelledTable, check_classifier, in_parallel
from lpq._inspection.report import Validation
from lpq._inspection.runs import run
from lpq._tables import Table, as_objects


class Difference(NamedTuple):
    """The mean of the paired differences, its 95 % interval, and the p-value of none."""

    mean: float
    low: float
    high: float
    p_value: float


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

    def __init__(self, results: dict[Any, Validation], scoring: str, test_ratio: float) -> None:
        self.results, self._test_ratio = results, test_ratio
        self.scores = {name: result.scores[scoring] for name, result in results.items()}
        names = sorted(results, key=lambda name: -self.scores[name].mean())
        self.best, scores = names[0], np.array([self.scores[name] for name in names])
        gaps = np.array([[np.nan] * 4, *(self.difference(name, self.best) for name in names[1:])])
        self.table = Table(model=as_objects(names), **{scoring: scores.mean(axis=1)})
        self.table["spread"] = scores.std(axis=1)
        self.table.update(zip(("difference", "low", "high", "p_value"), gaps.T, strict=True))

    def difference(self, first: Any, second: Any) -> Difference:
        """The first model's score less the second's, run by run.

        Runs share most of their training rows, so the plain t-test would be far too sure. This is
        Nadeau and Bengio's corrected one, which takes the variance of the mean to be
        (1/runs + test rows/training rows) times that of the differences.
        """
        if unknown := [name for name in (first, second) if name not in self.scores]:
            raise ValueError(f"No model is named {unknown[0]!r}. They are {list(self.scores)}.")
        gaps = self.scores[first] - self.scores[second]
        mean, freedom = float(gaps.mean()), len(gaps) - 1
        error = math.sqrt((1 / len(gaps) + self._test_ratio) * gaps.var(ddof=1))
        reach = float(stdtrit(freedom, 0.975)) * error
        p_value = 2 * float(stdtr(freedom, -abs(mean) / error)) if error else float(mean == 0)
        return Difference(mean, mean - reach, mean + reach, p_value)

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
    scoring: str = "accuracy",
    n_jobs: int | None = None,
    random_state: Any = 0,
    verbose: bool = True,
) -> Comparison:
    """Validate several classifiers on the same folds, and say how sure their differences are.

    Parameters
    ----------
    models : dict
        Two or more classifiers, Pipelines or searches, by any name.
    X, y, cv, groups, n_jobs, random_state, verbose
        As in `validate`.
    scoring : {"accuracy", "balanced_accuracy"}, default="accuracy"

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
            "models must be a dict of two or more classifiers by name, such as "
            f"{{p: lpq.GMLVQ(p=p) for p in (1, 2)}}, got {models!r}."
        )
    for name, model in models.items():
        check_classifier(model, f"models[{name!r}]")
    check_option("scoring", scoring, ("accuracy", "balanced_accuracy"))
    data = LabelledTable.of(X, y, groups)
    if len(folds := data.folds(cv, random_state)) < 2:
        raise ValueError("One fold says nothing of a difference's uncertainty. Give cv more.")
    # Fold by fold, so that a model that cannot be fitted shows at once.
    jobs = [(model, data, fold, False) for fold in folds for model in models.values()]
    runs = list(in_parallel(run, jobs, "Comparing", n_jobs, verbose))
    results = {
        name: Validation(data.classes, runs[i :: len(models)]) for i, name in enumerate(models)
    }
    return Comparison(results, scoring, float(np.mean([len(b) / len(a) for a, b in folds])))
