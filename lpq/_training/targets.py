"""From a quantity, or from times to an event, to the labels of its training rows."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arguments import warn
from lpq._arrays import take_rows, to_host
from lpq._model.likelihoods import Likelihood, Tweedie
from lpq._printing import cell_text
from lpq._table.events import Events
from lpq._table.extrapolation import USUAL_CODES
from lpq._table.labels import as_targets, with_stand_ins
from lpq._table.weights import row_weights
from lpq._table.wild_cells import wild_targets
from lpq._training.data import TrainingData

_TIMES = 1000  # of events, at which the curves may step
_FEW_EVENTS = 10


class Targets(NamedTuple):
    """What the labels that are trained on stand for: y is mean + unit · label."""

    likelihood: Likelihood
    mean: float
    unit: float
    floor: float  # 0 if none is negative, and else −∞
    ceiling: float  # under a log link the largest, and else ∞

    @property
    def has_log_link(self) -> bool:
        return isinstance(self.likelihood, Tweedie)

    def capped(self, outputs: NDArray[Any]) -> NDArray[Any]:
        """Those of a function for the labels."""
        return np.minimum(outputs, math.log(self.ceiling / (self.unit or 1)))


def with_targets(
    data: TrainingData, y: Any, sample_weight: Any, likelihood: Likelihood
) -> tuple[TrainingData, Targets, NDArray[Any]]:
    """With y as its labels: in z-scores, or under a log link at the mean 1.

    Also, for each row of X, whether it is trained on.
    """
    weights = _weights(data, sample_weight)
    y = as_targets(with_stand_ins(_gathered(y), weights), len(weights), data.space.like)
    if has_log_link := isinstance(likelihood, Tweedie):
        check_domain(y, weights, likelihood.power)
    size = np.abs(y[weights > 0]).max() or 1.0  # so that no square leaves the range
    is_kept = (weights > 0) & ~_are_slips(y, weights, data, has_log_link)
    own = y[is_kept] / size
    mean = np.average(own, weights=weights[is_kept]) if np.ptp(own) else own[0]
    unit = math.sqrt(np.average((own - mean) ** 2, weights=weights[is_kept]))
    if has_log_link:
        mean, unit = 0.0, mean
        data = replace(data, row_units=None)  # a whole weight is an exposure, and no count of rows

    labels = np.where(is_kept, (y / size - mean) / (unit or np.inf), 0)
    rows = data.rows.with_targets(labels, is_kept, weights > 0)
    floor = 0.0 if own.min() >= 0 else -math.inf
    ceiling = float(size * own.max()) if has_log_link else math.inf
    targets = Targets(likelihood, float(size * mean), float(size * unit), floor, ceiling)
    return replace(data, rows=rows), targets, is_kept


class Clock(NamedTuple):
    """Some of the times of events, and last the longest follow-up."""

    times: NDArray[Any]
    hazards: NDArray[Any]  # the cumulative ones of all rows, which training takes for times


def with_events(
    data: TrainingData, y: Any, sample_weight: Any
) -> tuple[TrainingData, Clock, NDArray[Any]]:
    """`with_targets`, for the likelihood `Hazard`."""
    weights = _weights(data, sample_weight)
    events = Events.of(_gathered(y), len(weights))
    is_kept = weights > 0
    if not len(times := np.unique(events.times[events.is_event & is_kept])):
        raise ValueError(
            "y has no event: every row is censored. Check that True or 1 marks a row whose event "
            "was seen."
        )
    if (count := np.count_nonzero(events.is_event & is_kept)) < _FEW_EVENTS:
        warn(f"y has only {count} events, so the risks are rough guesses. Add rows.")
    some = times[np.linspace(0, len(times) - 1, min(len(times), _TIMES)).round().astype(int)]
    times = np.union1d(some, events.times[is_kept].max())
    labels = np.where(events.is_event, 1, -1) * events.cumulative_hazard(events.times, weights)
    rows = data.rows.with_targets(labels, is_kept, is_kept)
    return replace(data, rows=rows), Clock(times, events.cumulative_hazard(times, weights)), is_kept


def check_domain(y: NDArray[Any], weights: NDArray[Any], power: float) -> None:
    """That of Tweedie's distributions."""
    if (is_bad := ((y <= 0) if power >= 2 else (y < 0)) & (weights > 0)).any():
        need = "not be negative"
        mend = "Drop such rows, or use loss='squared_error'"
        if power >= 2:
            need = "be positive"
            mend = "For costs with zeros use loss='tweedie'"
        raise ValueError(
            f"y has {y[is_bad][0]:g} in row {is_bad.argmax()}, and must {need} here. {mend}."
        )
    if not y[weights > 0].any():
        raise ValueError("y is 0 in every row, so its mean has no logarithm. Check it.")


def _weights(data: TrainingData, sample_weight: Any) -> NDArray[Any]:
    """For each row of X, and at most 1."""
    if (weights := data.sample_weight) is None:
        weights = row_weights(_gathered(sample_weight), _chunks_of(data).shape[0])
    return weights / weights.max()


def _are_slips(
    y: NDArray[Any], weights: NDArray[Any], data: TrainingData, has_log_link: bool
) -> NDArray[Any]:
    """The `wild_targets`, with a warning. One is no slip if its row has wild cells as well."""
    is_wild = wild_targets(y, weights)
    fences = data.space.fences
    if has_log_link:  # a lone large claim is part of the mean
        is_wild &= np.isin(y, USUAL_CODES)
    if fences is not None and len(rows := np.flatnonzero(is_wild)):
        if data.table.chunks is None:
            X = take_rows(data.table.values, rows)
        else:
            X = data.space.encoding.features(_chunks_of(data)[rows].compute())
        is_wild[rows] = ~to_host(fences.excludes(X)).any(axis=1)
    if is_wild.any():
        places = [f"{cell_text(y[row])} in row {row}" for row in np.flatnonzero(is_wild)[:3]]
        warn(
            f"y has values that are wildly unlike all others: {'; '.join(places)}"
            f"{'; and more' * int(is_wild.sum() > 3)}. Those rows are left out. Mend them if "
            "they are errors, or else take the logarithm of y."
        )
    return is_wild


def _gathered(vector: Any) -> Any:
    """A number a row fits in memory where the table does not."""
    return vector.compute() if hasattr(vector, "__dask_graph__") else vector


def _chunks_of(data: TrainingData) -> Any:
    from lpq._rows.workers import with_known_rows

    return with_known_rows(data.table.chunks)
