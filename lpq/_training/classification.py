"""Training with labels: the prototypes of each class, and the calibration afterwards."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from lpq._arguments import check_count, is_auto, warn
from lpq._arrays import Array, array_namespace, read
from lpq._model.calibration import ScoredRows
from lpq._model.labelled import LabelledPrototypes
from lpq._model.prototypes import Distances
from lpq._model.space import FeatureSpace
from lpq._rows.blocks import SAMPLE
from lpq._table.classes import EncodedLabels, encode
from lpq._table.matrices import column_label
from lpq._table.weights import cost_prices
from lpq._training.calibrating import calibrated, scored_rows, with_detector, with_lead_unit
from lpq._training.data import TrainingData
from lpq._training.spectrum import with_relevances_in_span
from lpq._training.state import Fit
from lpq._training.task import SCALE_IT, Stage, Task, check_finite

# After `fit`, batches renew the calibration only once they add up to this many rows.
_ROWS_TO_RECALIBRATE = 256


@dataclass(frozen=True, kw_only=True)
class Classification(Task):
    """The first three fields are the arguments of those names."""

    prototypes_per_class: Any
    class_weight: Any
    cost_matrix: Any
    starts_at_rows: bool  # then a class cannot have more prototypes than rows

    @property
    def grows(self) -> bool:
        return is_auto(self.prototypes_per_class)

    def encode(
        self, y: Any, rows: int, sample_weight: Any, classes: NDArray[Any] | None
    ) -> EncodedLabels:
        return encode(y, rows, sample_weight, self.class_weight, classes)

    def check(self, data: TrainingData, *, is_first: bool, is_batch: bool) -> None:
        if is_first:
            why = "prototypes start among the rows of their class. Shuffle the data."
            _require_every_class(data, "The first batch", why)
            warn_of_unseen_cells(data)
        elif not is_batch:
            why = "a warm start would drive their prototypes off. Add some, or use partial_fit."
            _require_every_class(data, "X", why)

    def counts(self, data: TrainingData) -> list[int]:
        if not self.starts_at_rows:
            return one_count_a_class(self.prototypes_per_class, data.classes.tolist())
        sizes = data.rows.class_sizes(len(data.classes))
        return prototype_counts(self.prototypes_per_class, data.classes, sizes)

    def model(
        self, space: FeatureSpace, prototypes: Array, counts: list[int], data: TrainingData
    ) -> LabelledPrototypes:
        labels = data.like_y(np.repeat(data.classes, counts))
        return LabelledPrototypes(
            space=space, prototypes=prototypes, classes=data.classes, labels=labels, counts=counts
        )

    def finish(self, fit: Fit, data: TrainingData, stage: Stage, refit: Any = None) -> Fit:
        model = fit.model
        state = fit.state
        assert isinstance(model, LabelledPrototypes)
        D = data.sample_distances(model)
        is_later_batch = stage == "batch" and len(state.costs) > 2  # it may be a single row
        if not is_later_batch:
            model = with_lead_unit(model, D, data.sample.whole().weights)
        scored = scored_sample(model, data, D)
        if is_later_batch:
            earlier = state.recent_rows or [part[:0] for part in scored]
            pairs = zip(earlier, scored, strict=True)
            scored = ScoredRows(*(np.concatenate(pair)[-SAMPLE:] for pair in pairs))
        elif stage != "interim":
            check_usable(model, D)
        if stage == "trained":
            _warn_of_collapse(model, scored.scores)
            model = replace(model, space=with_relevances_in_span(model.space, data.rows))
        fit = fit.with_state(recent_rows=scored if stage == "batch" else None)
        is_small_addition = not state.is_streamed and len(scored.labels) < _ROWS_TO_RECALIBRATE
        if stage == "batch" and is_small_addition:
            return fit
        prices = None if self.cost_matrix is None else cost_prices(self.cost_matrix, model.classes)
        model = calibrated(model, data, scored, refit, prices)
        # One batch does not show where all rows lie.
        return replace(
            fit, model=with_detector(model, data.sample) if stage == "trained" else model
        )


def scored_sample(model: LabelledPrototypes, data: TrainingData, D: Distances) -> ScoredRows:
    """What calibration needs, from the result of `data.sample_distances`."""
    scored = scored_rows(model, data.sample.whole(), D)
    return scored._replace(weights=scored.weights * data.mean_weight)


def check_usable(model: LabelledPrototypes, D: Distances) -> None:
    """Check a new model by the distances of some of its training rows."""
    check_finite(model.space, D)
    xp = array_namespace(D.values)
    is_tied = xp.max(model.scores(D), axis=1) <= 0
    if 2 * read(xp.count_nonzero(is_tied)) > D.values.shape[0]:
        warn(
            "Most training rows are equally far from two classes, so their labels are guesses. "
            f"The columns may not vary, or {model.space.requirements} may saturate. {SCALE_IT}"
        )


def warn_of_unseen_cells(data: TrainingData) -> None:
    """Warn if a class lacks a column that other classes have."""
    seen = data.observed()
    if len(unseen := np.argwhere(~seen & seen.any(axis=0))):
        code, column = unseen[0].tolist()
        more = f", and so for {len(unseen) - 1} more such pairs" if len(unseen) > 1 else ""
        warn(
            f"Class {data.classes.tolist()[code]!r} has no observed cell in column "
            f"{column_label(data.space.columns, column)}{more}. Its prototypes keep their start "
            "there, by default the column's mean, and may misjudge rows that have the cell. "
            "Drop the column, or fill in what you know."
        )


def _require_every_class(data: TrainingData, table: str, why: str) -> None:
    if absent := data.classes[data.rows.class_sizes(len(data.classes)) == 0].tolist():
        raise ValueError(f"{table} has no row of the classes {absent}, and {why}")


def prototype_counts(requested: Any, classes: NDArray[Any], sizes: NDArray[Any]) -> list[int]:
    """From `prototypes_per_class`, with no more than a class has rows."""
    counts = one_count_a_class(requested, classes.tolist())
    by_class = zip(classes.tolist(), sizes.tolist(), counts, strict=True)
    if short := {label: size for label, size, count in by_class if size < count}:
        warn(
            "prototypes_per_class is more than some classes have rows. "
            f"They get one prototype a row: {short}."
        )
    return list(map(min, counts, sizes.tolist()))


def one_count_a_class(requested: Any, classes: list[Any]) -> list[int]:
    name = "prototypes_per_class"
    if hasattr(requested, "items"):  # a dict, or a pandas series by label
        requested = dict(requested.items())
        if missing := [label for label in classes if label not in requested]:
            raise ValueError(f"{name} has no count for the classes {missing}. Give one for each.")
        requested = [requested[label] for label in classes]
    elif np.ndim(requested) == 0:
        requested = [requested] * len(classes)
    elif len(requested) != len(classes):
        raise ValueError(f"{name} has {len(requested)} counts. Give one for each of {classes}.")
    return [check_count(f"{name}, unless it is 'auto',", count) for count in requested]


def _warn_of_collapse(model: LabelledPrototypes, scores: NDArray[Any]) -> None:
    if (wins_all := (scores > 0).all(axis=0)).any():
        warn(
            f"The model gives every training row the class {model.classes[wins_all].item()!r}. "
            "Try a learned metric, or even out the classes' sizes, weights and prices.",
            ConvergenceWarning,
        )
