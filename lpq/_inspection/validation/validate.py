"""`validate`: how well a model does on rows that it has not seen, and which findings hold."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from lpq._arguments import check_count, warn
from lpq._arrays import on_its_device
from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.validation.cohort import Protocol, shift_of
from lpq._inspection.validation.folds import LabelledTable, in_parallel
from lpq._inspection.validation.outcomes import check_given, outcome_for
from lpq._inspection.validation.results import Validation
from lpq._inspection.validation.runs import run, run_of_fitted
from lpq._inspection.validation.significance import p_values
from lpq._inspection.validation.unlabelled import validator_for
from lpq._inspection.validation.unlabelled.rows import UnlabelledTable
from lpq._inspection.validation.uses import run_findings


def validate(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    cv: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    permutations: int = 0,
    time: float | None = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
    verbose: bool = True,
) -> Any:
    """Cross-validate a model, or test a fitted one on rows that it never saw.

    A fitted lpq model knows whether it was trained on these rows. If it was not, and `cv` is not
    given, it is tested as it is. Any other model is fitted anew on each fold, and what those models
    say is averaged. The result says which was done.

    A clusterer is fitted anew on halves of the rows, for the stability of its clusters. A detector
    gets its rate of false alarms.

    Parameters
    ----------
    model : classifier, regressor, Survival, clusterer or detector
        Any of scikit-learn's kind, a Pipeline, or a search such as GridSearchCV. Each run fits a
        clone, so scaling, selection and tuning see that run's training rows only.
    X : array or data frame of shape (n_rows, n_features)
    y : array of shape (n_rows,), or as for `Survival.fit`
        A clusterer needs none, and is only compared with it. Nor does a detector, for which 1 marks
        a genuine row and -1 an odd one. It is trained on the genuine ones.
    cv : int, splitter, list of (train, test) or "prefit", optional
        A number of shuffled, stratified folds, or a splitter of scikit-learn. By default five
        folds, drawn three times; fewer if a class has fewer rows. "prefit" tests any fitted model
        as it is.
    groups : array of shape (n_rows,), optional
        Rows of one group, such as the repeats of a specimen, stay on one side of each fold.
    sample_weight : array of shape (n_rows,), optional
        How much each row counts, in the fits of the last step and in all scores.
    permutations : int, default=0
        How often to fit on shuffled labels, for a p-value of each feature that allows for their
        number. The least p-value is 1/(permutations + 1), so take 99 or more.
    time : float, optional
        For a `Survival`, at which its calibration is judged. By default the median follow-up.
    n_jobs : int, optional
        How many fits run at once; -1 for all cores.
    random_state : int or RandomState, default=0
        Seeds the folds and the shuffles. The model has its own.
    verbose : bool, default=True
        Show a progress bar.

    Returns
    -------
    Validation, ClusterValidation or AlarmValidation

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> result = lpq.validate(lpq.GRLVQ(), X, y, cv=3, verbose=False)
    >>> result.accuracy > 0.9, result.findings()["feature"][0]
    (True, 'petal length (cm)')
    """
    if (validator := validator_for(model)) is not None:
        if sample_weight is not None or permutations or time is not None:
            raise ValueError(
                "sample_weight, permutations and time are for models of an outcome. Leave them out."
            )
        return validator(model, UnlabelledTable.of(X, y, groups, cv, n_jobs, random_state, verbose))
    kind = outcome_for(model, "model")
    check_given(y)
    if 0 < check_count("permutations", permutations, least=0) < 19:
        warn(f"With permutations={permutations} no p-value can reach 0.05. Take 99 or more.")
    if permutations and not is_classifier(model):
        raise ValueError("permutations is for classifiers. Leave it out, and read in_top.")
    protocol = Protocol.of(model, X, cv, permutations)
    fitted = None if protocol.refits else model
    data = LabelledTable.of(X, y, groups, sample_weight, kind, fitted)
    data = data.asked_of(model, time).with_cases(cv)
    if not protocol.refits:
        return _as_it_is(model, data, protocol)
    random = check_random_state(random_state)
    jobs = [(model, data, fold, True) for fold in data.folds(cv, random)]
    runs = list(in_parallel(run, jobs, "Validating", n_jobs, verbose))
    if permutations and any(each.findings is None for each in runs):
        raise ValueError("permutations needs an lpq model with prototypes. Leave it out.")
    found = p_values(model, data, permutations, random, n_jobs, verbose) if permutations else None
    return Validation(data, runs, found, protocol)


def _as_it_is(model: Any, data: LabelledTable, protocol: Protocol) -> Validation:
    positions = data.every_row if data.weights is None else np.flatnonzero(data.weights)
    pipeline = FittedPipeline.of(model)
    shift = None
    with on_its_device(data.X):
        only = run_of_fitted(model, data, rows := data.rows(positions), positions)
        if pipeline.has_prototypes:
            with warnings.catch_warnings(action="ignore"):  # those of these rows have been given
                findings = run_findings(pipeline, pipeline.transform(rows), data, positions)
                shift = shift_of(pipeline, data.X, data.weights)
            only = only._replace(findings=findings)
    return Validation(data, [only], None, protocol, shift)
