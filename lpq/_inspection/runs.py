"""One run of a validation: a fit on a fold, and all that is kept of it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from lpq._arrays import floats_like, nonzero_or_one, take_rows, to_host
from lpq._blocks import SAMPLE, sample_positions
from lpq._estimators.base import fitted_of, table_for
from lpq._estimators.lvq import LVQClassifier
from lpq._inspection.description import TOLERANCE, Description, described
from lpq._inspection.folds import Fold, LabelledTable, last_step
from lpq._inspection.pipelines import Columns, FittedPipeline
from lpq._training.centroids import group_means

_CURVE_ROWS = 1024  # the most rows on either side of a learning curve
_AVERAGED = 16 * SAMPLE  # the most rows in the classes' means


class RunFindings(NamedTuple):
    """What a run's model says of its features."""

    columns: Columns
    description: Description  # without the eigenvectors, which are large
    directions: NDArray[Any]  # each class's mean, in z-scores


class Run(NamedTuple):
    """Classes are given by their positions in those of the study."""

    truth: NDArray[Any]
    predicted: NDArray[Any]
    scores: NDArray[Any]  # a column a class; probabilities if the model has them
    curves: NDArray[Any] | None  # a row an iteration: cost, training error and test error
    findings: RunFindings | None
    best_params: dict[str, Any] | None


def run(model: Any, data: LabelledTable, fold: Fold, in_depth: bool) -> Run:
    """Without `in_depth`, there are neither curves nor findings."""
    (train, test), model = fold, clone(model)
    rows, held_out = map(data.rows, fold)
    recorder = _CurveRecorder(data, fold, lambda: FittedPipeline.of(model)) if in_depth else None
    if recorder is not None:
        recorder.attach(last_step(model))
    pipeline = FittedPipeline.of(data.fitted(model, rows, train))
    curves = findings = None
    if recorder is not None and pipeline.has_prototypes:
        seen = pipeline.transform(rows)
        findings = _findings(pipeline, pipeline.columns(data.X), seen, data, train)
        if isinstance(pipeline.final, LVQClassifier):
            recorded = pipeline.final
            if not recorder.is_attached:  # a search fitted it, so the fit is repeated
                recorded = data.fitted(recorder.attach(clone(recorded)), seen, train)
            curves = recorder.curves(recorded)
    searches = (each for each in (model, last_step(model)) if hasattr(each, "best_params_"))
    return Run(
        data.codes[test],
        np.searchsorted(data.classes, to_host(model.predict(held_out))),
        _scores(model, held_out, data.classes),
        curves,
        findings,
        next((search.best_params_ for search in searches), None),
    )


def _scores(model: Any, rows: Any, classes: NDArray[Any]) -> NDArray[Any]:
    if hasattr(model, "predict_proba"):
        found = to_host(model.predict_proba(rows))
    elif hasattr(model, "decision_function"):
        found = to_host(model.decision_function(rows))
        found = np.c_[-found, found] if found.ndim == 1 else found
    else:
        found = to_host(model.predict(rows))[:, None] == to_host(model.classes_)
    scores = np.full((len(found), len(classes)), min(found.min(), 0), dtype=float)
    scores[:, np.searchsorted(classes, to_host(model.classes_))] = found
    return scores


def _findings(
    pipeline: FittedPipeline, columns: Columns, rows: Any, data: LabelledTable, train: NDArray[Any]
) -> RunFindings:
    moments, codes = pipeline.model.space.moments, data.codes[train]
    matrix = table_for(pipeline.final, rows).values
    description = described(pipeline, columns.kept_names, matrix, TOLERANCE)
    positions = sample_positions(len(train), _AVERAGED)
    X = take_rows(matrix, positions)
    members = floats_like(1.0 * (codes[positions, None] == np.arange(len(data.classes))), X)
    offsets = to_host(group_means(X - moments.mean, members, np.nan))
    deviation = to_host(moments.deviation)
    directions = offsets * (deviation > 0) / nonzero_or_one(deviation)
    return RunFindings(columns, replace(description, eigenvectors=None), directions)


class _CurveRecorder:
    """A callback that notes the errors on both sides of a fold after each iteration."""

    def __init__(
        self, data: LabelledTable, fold: Fold, pipeline: Callable[[], FittedPipeline]
    ) -> None:
        parts = [side[sample_positions(len(side), _CURVE_ROWS)] for side in fold]
        self.labels = [data.classes[data.codes[part]] for part in parts]
        # The earlier steps are fitted by the time that the last one calls back.
        self.rows = cache(lambda: [pipeline().transform(data.rows(part)) for part in parts])
        self.starts: list[list[list[float]]] = []
        self.is_attached = False

    def attach(self, model: Any) -> Any:
        if isinstance(model, LVQClassifier):
            self.is_attached, self.callback = True, model.callback
            model.callback = self._record
        return model

    def curves(self, model: LVQClassifier) -> NDArray[Any] | None:
        """Those of the start that the model kept."""
        kept = [each for each in self.starts if [row[0] for row in each] == _costs(model)[1:]]
        return np.array(kept[0]) if kept else None

    def _record(self, model: LVQClassifier) -> object:
        if model.n_iter_ == 1:
            self.starts.append([])
        sides = zip(self.rows(), self.labels, strict=True)
        errors = [np.mean(to_host(model.predict(rows)) != labels) for rows, labels in sides]
        self.starts[-1].append([_costs(model)[-1], *errors])
        return None if self.callback is None else self.callback(model)


def _costs(model: LVQClassifier) -> list[float]:
    """`cost_history_` on the host, and unrounded."""
    state = fitted_of(model).state
    assert state is not None
    return state.costs
