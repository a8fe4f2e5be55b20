"""One run of a validation: a fit on a fold, and all that is kept of it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import array_api_extra as xpx
import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from lpq._arrays import (
    Array,
    array_namespace,
    floats_like,
    nonzero_or_one,
    to_host,
)
from lpq._estimators.base import fitted_of, labelled_of, table_for
from lpq._estimators.lvq import LVQClassifier
from lpq._estimators.regressor import Regressor
from lpq._inspection.description import Description, described, unweighted
from lpq._inspection.folds import Fold, LabelledTable, last_step
from lpq._inspection.pipelines import Columns, FittedPipeline
from lpq._inspection.uses import uses_of
from lpq._model.supervised import Supervised
from lpq._rows.blocks import sample_positions
from lpq._rows.centroids import group_sums
from lpq._rows.source import Block
from lpq._table.moments import column_moments
from lpq._table.scaling import Fences
from lpq._training.spectrum import TOLERANCE

_CURVE_ROWS = 1024  # the most rows on either side of a learning curve


class RunFindings(NamedTuple):
    """What a run's model says of its features."""

    columns: Columns
    description: Description  # without the eigenvectors, which are large
    directions: NDArray[Any]  # each class's mean, in z-scores, for each encoded column
    uses: NDArray[Any]  # in the same shape, from `uses_of`
    keys: list[tuple[int, Any]]  # of those: the position among the kept columns, and the level


class Run(NamedTuple):
    """Classes are given by their positions in those of the study."""

    rows: NDArray[Any]  # the positions of those that it tested
    predicted: NDArray[Any]
    scores: NDArray[Any]  # a column a class; for a regressor its intervals, or no column
    has_probabilities: bool  # whether the scores are such
    score: float | None  # by the scorer that it was given
    best_params: dict[str, Any] | None
    curves: NDArray[Any] | None = None  # a row an iteration: cost, training error and test error
    findings: RunFindings | None = None


def run(model: Any, data: LabelledTable, fold: Fold, in_depth: bool, scorer: Any = None) -> Run:
    """Without `in_depth`, there are neither curves nor findings."""
    train, model = fold[0], clone(model)
    rows = data.given_to(model, train, train)
    recorder = _CurveRecorder(data, fold, lambda: FittedPipeline.of(model)) if in_depth else None
    if recorder is not None:
        recorder.attach(last_step(model))
    pipeline = FittedPipeline.of(data.fitted(model, rows, train))
    curves = findings = None
    if recorder is not None and pipeline.has_prototypes:
        seen = pipeline.transform(rows)
        findings = run_findings(pipeline, seen, data, train)
        if isinstance(pipeline.final, LVQClassifier):
            recorded = pipeline.final
            if not recorder.is_attached:  # a search fitted it, so the fit is repeated
                recorded = data.fitted(recorder.attach(clone(recorded)), seen, train)
            curves = recorder.curves(recorded)
    return tested(model, data, fold, scorer)._replace(curves=curves, findings=findings)


def tested(model: Any, data: LabelledTable, fold: Fold, scorer: Any) -> Run:
    """The run of a model that is fitted on that fold."""
    train, test = fold
    held_out = data.given_to(model, test, train)
    searches = (each for each in (model, last_step(model)) if hasattr(each, "best_params_"))
    predicted = to_host(model.predict(held_out))
    if data.is_regression:
        predicted, scores = (
            predicted.astype(float).reshape(len(test)),
            _intervals(model, held_out, len(test)),
        )
    else:
        predicted = np.searchsorted(data.classes, predicted)
        scores = _scores(model, held_out, data.classes)
    return Run(
        rows=test,
        predicted=predicted,
        scores=scores,
        has_probabilities=hasattr(model, "predict_proba"),
        score=None if scorer is None else data.scored(scorer, model, held_out, test),
        best_params=next((search.best_params_ for search in searches), None),
    )


def _intervals(model: Any, rows: Any, count: int) -> NDArray[Any]:
    pipeline = FittedPipeline.of(model)
    if not isinstance(pipeline.final, Regressor):
        return np.empty((count, 0))
    return to_host(pipeline.final.predict_interval(pipeline.transform(rows)))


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


def run_findings(
    pipeline: FittedPipeline, rows: Any, data: LabelledTable, train: NDArray[Any]
) -> RunFindings:
    """`rows` are those at the positions `train`, as the last step gets them."""
    matrix, columns = table_for(pipeline.final, rows).values, pipeline.columns(data.X)
    description = described(pipeline, columns.kept_names, matrix, TOLERANCE)
    model, space = pipeline.model, pipeline.model.space
    assert isinstance(model, Supervised)
    one_hot = space.with_one_hot(unweighted(space.scaling(matrix)))
    features = one_hot.encoding.features_from(space.encoding, matrix)
    directions = _directions(features, data, train, one_hot.fences)
    uses, known = np.full(directions.shape, np.nan), np.zeros(1, int)
    if data.is_regression:  # any of its prototypes may be paired with any other
        description = replace(description, prototype_labels=0 * description.prototype_labels)
    else:
        known = np.searchsorted(data.classes, to_host(pipeline.final.classes_))
    uses[known] = uses_of(model, matrix, np.bincount(data.codes[train])[known])
    description = replace(description, eigenvectors=None)
    return RunFindings(columns, description, directions, uses, one_hot.encoding.feature_keys)


def _directions(
    X: Array, data: LabelledTable, train: NDArray[Any], fences: Fences | None
) -> NDArray[Any]:
    """Each class's mean in z-scores, or the correlations with y. Every row counts the same."""
    rows, xp, classes = unweighted(X, data.codes[train]), array_namespace(X), len(data.classes)
    mean, deviation, *_ = column_moments(rows, fences)
    if data.targets is not None:
        y = data.targets[train]
        z_scores = floats_like((y - y.mean()) / (y.std() or 1), X)
        rows = replace(rows, data=rows.data._replace(weights=z_scores))

    def sums(block: Block) -> tuple[Array, Array]:
        cells = block.X if fences is None else xp.where(fences.excludes(block.X), np.nan, block.X)
        members = xpx.one_hot(block.labels, classes, dtype=X.dtype)
        return group_sums((cells - mean) * block.weights[:, None], members, True)

    offsets, counts = map(to_host, rows.total(sums, classes))
    spread = to_host(deviation)
    return offsets / np.where(counts > 0, counts, np.nan) * (spread > 0) / nonzero_or_one(spread)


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
        errors = [np.mean(_nearest_labels(model, rows) != labels) for rows, labels in sides]
        self.starts[-1].append([_costs(model)[-1], *errors])
        return None if self.callback is None else self.callback(model)


def _nearest_labels(estimator: LVQClassifier, X: Any) -> NDArray[Any]:
    """`predict`, but without the calibration that incomplete rows would need at each iteration."""
    model = labelled_of(estimator)
    nearest = model.from_distances(table_for(estimator, X), lambda D: D.nearest)
    return model.host_labels()[to_host(nearest)]


def _costs(model: LVQClassifier) -> list[float]:
    """`cost_history_` on the host, and unrounded."""
    state = fitted_of(model).state
    assert state is not None
    return state.costs
