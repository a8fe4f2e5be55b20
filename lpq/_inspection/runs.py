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
from lpq._estimators.prototype_model import PrototypeModel
from lpq._estimators.trained_classifier import TrainedClassifier
from lpq._inspection.description import TOLERANCE, Description, described
from lpq._inspection.pipelines import Chain, Columns
from lpq._inspection.study import Fold, Study, last_step
from lpq._training.centroids import group_means

_WATCHED = 1024  # the most rows on either side of a learning curve


class Reading(NamedTuple):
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
    reading: Reading | None
    best_params: dict[str, Any] | None


def run(model: Any, study: Study, fold: Fold, in_depth: bool) -> Run:
    """Without `in_depth`, there are neither curves nor a reading."""
    (train, test), model = fold, clone(model)
    rows, held_out = map(study.rows, fold)
    watcher = _Watcher(study, fold, lambda: Chain.of(model)) if in_depth else None
    if watcher is not None:
        watcher.attach(last_step(model))
    chain = Chain.of(study.fitted(model, rows, train))
    curves = reading = None
    if watcher is not None and isinstance(chain.final, PrototypeModel):
        seen = chain.transform(rows)
        reading = _reading(chain, chain.columns(study.X), seen, study, train)
        if isinstance(chain.final, TrainedClassifier):
            watched = chain.final
            if not watcher.is_attached:  # a search fitted it, so its fit is repeated to be watched
                watched = study.fitted(watcher.attach(clone(watched)), seen, train)
            curves = watcher.curves(watched)
    searches = (each for each in (model, last_step(model)) if hasattr(each, "best_params_"))
    return Run(
        study.codes[test],
        np.searchsorted(study.classes, to_host(model.predict(held_out))),
        _scores(model, held_out, study.classes),
        curves,
        reading,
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


def _reading(
    chain: Chain, columns: Columns, rows: Any, study: Study, train: NDArray[Any]
) -> Reading:
    final, codes = chain.final, study.codes[train]
    matrix = final._checked("predict", rows)[0]
    description = described(chain, columns.kept_names, matrix, TOLERANCE)
    positions = sample_positions(len(train), 16 * SAMPLE)
    X = take_rows(matrix, positions)
    members = floats_like(1.0 * (codes[positions, None] == np.arange(len(study.classes))), X)
    offsets = to_host(group_means(X - final._moments.mean, members, np.nan))
    deviation = to_host(final._moments.deviation)
    directions = offsets * (deviation > 0) / nonzero_or_one(deviation)
    return Reading(columns, replace(description, eigenvectors=None), directions)


class _Watcher:
    """A callback that notes the errors on both sides of a fold after each iteration."""

    def __init__(self, study: Study, fold: Fold, chain: Callable[[], Chain]) -> None:
        parts = [side[sample_positions(len(side), _WATCHED)] for side in fold]
        self.labels = [study.classes[study.codes[part]] for part in parts]
        # The earlier steps are fitted by the time that the last one calls back.
        self.rows = cache(lambda: [chain().transform(study.rows(part)) for part in parts])
        self.starts: list[list[list[float]]] = []
        self.is_attached = False

    def attach(self, model: Any) -> Any:
        if isinstance(model, TrainedClassifier):
            self.is_attached, self.callback = True, model.callback
            model.callback = self._note
        return model

    def curves(self, model: TrainedClassifier) -> NDArray[Any] | None:
        """Those of the start that the model kept."""
        kept = [each for each in self.starts if [row[0] for row in each] == model._history[1:]]
        return np.array(kept[0]) if kept else None

    def _note(self, model: Any) -> object:
        if model.n_iter_ == 1:
            self.starts.append([])
        sides = zip(self.rows(), self.labels, strict=True)
        errors = [np.mean(to_host(model.predict(rows)) != labels) for rows, labels in sides]
        self.starts[-1].append([model._history[-1], *errors])
        return None if self.callback is None else self.callback(model)
