"""The errors on both sides of a fold, iteration by iteration."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import to_host
from lpq._estimators.base import fitted_of, has_prototypes, prototypes_of, table_for
from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.validation.folds import Fold, LabelledTable
from lpq._inspection.validation.intervals import mean_and_spread, padded
from lpq._printing import Table
from lpq._rows.blocks import sample_positions

_CURVE_ROWS = 1024  # the most rows on either side


def calls_back(model: Any) -> bool:
    """Whether it is one of lpq's, and reports each iteration."""
    return has_prototypes(model) and hasattr(model, "callback")


def mean_curves(runs: list[NDArray[Any]]) -> Table | None:
    if not runs:
        return None
    mean, spread = mean_and_spread(padded(runs, "edge"))
    table = Table(iteration=np.arange(1, len(mean) + 1))
    for i, name in enumerate(["cost", "training_error", "test_error"]):
        table[name] = mean[:, i]
        table[f"{name}_std"] = spread[:, i]
    return table


class CurveRecorder:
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
        if calls_back(model):
            self.is_attached = True
            self.callback = model.callback
            model.callback = self._record
        return model

    def curves(self, model: Any) -> NDArray[Any] | None:
        """Those of the start that the model kept."""
        kept = [each for each in self.starts if [row[0] for row in each] == _costs(model)[1:]]
        return np.array(kept[0]) if kept else None

    def _record(self, model: Any) -> object:
        if model.n_iter_ == 1:
            self.starts.append([])
        sides = zip(self.rows(), self.labels, strict=True)
        errors = [np.mean(_nearest_labels(model, rows) != labels) for rows, labels in sides]
        self.starts[-1].append([_costs(model)[-1], *errors])
        return None if self.callback is None else self.callback(model)


def _nearest_labels(estimator: Any, X: Any) -> NDArray[Any]:
    """`predict`, but without the calibration that incomplete rows would need at each iteration."""
    model = prototypes_of(estimator)
    nearest = model.from_distances(table_for(estimator, X), lambda D: D.nearest)
    return model.host_labels()[to_host(nearest)]


def _costs(model: Any) -> list[float]:
    """`cost_history_` on the host, and unrounded."""
    state = fitted_of(model).state
    assert state is not None
    return state.costs
