"""`validate`: how well a model does on rows that it has not seen, and which findings hold."""

from typing import Any

from sklearn.utils import check_random_state

from lpq._arguments import check_count, warn
from lpq._inspection.folds import LabelledTable, in_parallel, is_regression
from lpq._inspection.regression_results import RegressionValidation
from lpq._inspection.results import Validation
from lpq._inspection.runs import Run, run
from lpq._inspection.significance import p_values


def validate(
    model: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    permutations: int = 0,
    n_jobs: int | None = None,
    random_state: Any = 0,
    verbose: bool = True,
) -> Any:
    """Cross-validate a classifier or a regressor, and average what its models say over the runs.

    Parameters
    ----------
    model : classifier or regressor
        Any of scikit-learn's kind, a Pipeline, or a search such as GridSearchCV. Each run fits a
        clone, so scaling, selection and tuning see that run's training rows only.
    X : array or data frame of shape (n_rows, n_features)
    y : array of shape (n_rows,)
    cv : int, splitter or list of (train, test), optional
        A number of shuffled, stratified folds, or a splitter of scikit-learn. By default five
        folds, drawn three times; fewer if a class has fewer rows.
    groups : array of shape (n_rows,), optional
        Rows of one group, such as the repeats of a specimen, stay on one side of each fold.
    sample_weight : array of shape (n_rows,), optional
        How much each row counts, in the fits of the last step and in all scores.
    permutations : int, default=0
        How often to fit on shuffled labels, for a p-value of each feature that allows for their
        number. The least p-value is 1/(permutations + 1), so take 99 or more.
    n_jobs : int, optional
        How many fits run at once; -1 for all cores.
    random_state : int or RandomState, default=0
        Seeds the folds and the shuffles. The model has its own.
    verbose : bool, default=True
        Show a progress bar.

    Returns
    -------
    Validation, or for a regressor RegressionValidation

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> result = lpq.validate(lpq.GRLVQ(), X, y, cv=3, verbose=False)
    >>> result.accuracy > 0.9, result.findings()["feature"][0]
    (True, 'petal length (cm)')
    """
    is_quantity = is_regression(model, "model")
    if 0 < check_count("permutations", permutations, least=0) < 19:
        warn(f"With permutations={permutations} no p-value can reach 0.05. Take 99 or more.")
    if permutations and is_quantity:
        raise ValueError("permutations is for classifiers. Leave it out, and read in_top.")
    data = LabelledTable.of(X, y, groups, sample_weight, is_quantity).with_cases(cv)
    random = check_random_state(random_state)
    jobs = [(model, data, fold, True) for fold in data.folds(cv, random)]
    runs = list(in_parallel(run, jobs, "Validating", n_jobs, verbose))
    if not permutations:
        return validation_of(data, runs)
    if any(each.findings is None for each in runs):
        raise ValueError("permutations needs an lpq model with prototypes. Leave it out.")
    tested = p_values(model, data, permutations, random, n_jobs, verbose)
    return Validation(data, runs, tested)


def validation_of(data: LabelledTable, runs: list[Run]) -> Validation | RegressionValidation:
    return RegressionValidation(data, runs) if data.is_regression else Validation(data, runs)
