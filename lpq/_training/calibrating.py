"""Calibrating a classifier with prototypes, for complete rows and for those with gaps.

A model that could overfit is fitted again on folds, and those models are tried on the rows that
they have not seen. For gaps, cells of these rows are hidden at random.
"""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import (
    Array,
    array_namespace,
    floats_like,
    most_precise,
    on_its_device,
    read,
    to_host,
)
from lpq._dissimilarities.declarations import columns_where, skips_gaps
from lpq._model.calibration import (
    Calibration,
    CalibrationFit,
    ScoredRows,
    fit_calibration,
    soft_labels,
)
from lpq._model.deferred import Deferred
from lpq._model.gaps import KNOTS, GapFit, fit_trust
from lpq._model.labelled import LabelledPrototypes
from lpq._model.prototypes import Distances
from lpq._model.scores import rival_distances
from lpq._rows.blocks import borrowed_threads, row_slices, sample_positions
from lpq._rows.folds import held_out_rows
from lpq._rows.source import ArrayRows, Block
from lpq._training.data import TrainingData, distances_of
from lpq._training.novelty import detector_for_reject

_Model = TypeVar("_Model", bound=LabelledPrototypes)

Refit: TypeAlias = Callable[[TrainingData], LabelledPrototypes]
"""Makes a model of the same kind and size from other rows."""

_FOLDS = 5
_ROWS_A_NUMBER = 10  # of the model: with more, it does as well on new rows as on its own
_MOST_COPIES = 10  # of each row, that are looked for in a table with more rows than that

_LEAST_SHARE = 0.25  # folds of a smaller share of the rows tell little of the model
_FOLD_CELLS = 2**23

_LEAST_LEAD = 1e-30
_TRIALS = 2048  # rows with hidden cells; a training row may serve for several
_ROUNDS = 8  # the most times that it does

_CELLS = 2**19  # the most cells that are kept, so a wide table keeps fewer rows
_LEAST_ROWS = 64

_CLEAR_GAIN = 0.97  # means fill the gaps only if the log loss then falls below this share


class Trial(NamedTuple):
    """A model, and scaled rows to try it on."""

    model: LabelledPrototypes
    rows: Block


def calibrated(
    model: LabelledPrototypes,
    data: TrainingData,
    scored: ScoredRows,
    refit: Refit | None,
    prices: NDArray[Any] | None = None,
) -> LabelledPrototypes:
    """With probabilities. `scored` are training rows under the model itself."""
    model = replace(model, calibration=None, gap_calibration=None, novelty=None)
    trials = _held_out_trials(model, data, refit)
    share = len(data.sample) / len(data.rows)

    def calibration() -> CalibrationFit:
        if not trials.fit:
            return fit_calibration(scored)
        with _computing(model):
            parts = [_weighted(scored_rows(*trial), share) for trial in trials.fit]
        if share < 1:  # the model had more rows than those of the folds, and overfits less
            parts.append(_weighted(scored, (1 - share) / scored.weights.mean()))
        return fit_calibration(ScoredRows.joined(parts), scored)

    model = replace(model, calibration=Calibration(calibration))
    return with_gap_calibration(model, data.sample, scored, prices, trials)


def with_lead_unit(model: LabelledPrototypes, D: Distances, weights: Array) -> LabelledPrototypes:
    """From the distances of its training rows."""
    xp = array_namespace(weights)
    by_class = model.by_class(D.for_ranking)
    leads = most_precise(xp.max(rival_distances(by_class) - by_class, axis=1))
    unit = read(leads @ most_precise(weights) / xp.sum(most_precise(weights)))
    return replace(model, lead_unit=unit if _LEAST_LEAD < unit < math.inf else 1.0)


def scored_rows(model: LabelledPrototypes, rows: Block, D: Distances | None = None) -> ScoredRows:
    """What calibration needs of these scaled rows, whose distances may be known."""
    D = distances_of(ArrayRows(rows, has_gaps=rows.has_gaps()), model) if D is None else D
    parts = model.scores(D), rows.labels, rows.weights, model.remoteness(D)
    return ScoredRows(*(np.array(to_host(part)) for part in parts))


def _weighted(scored: ScoredRows, factor: float) -> ScoredRows:
    return scored._replace(weights=scored.weights * factor)


def _held_out_trials(
    model: LabelledPrototypes, data: TrainingData, refit: Refit | None
) -> Deferred[list[Trial]]:
    """One for each fold. There is none if the rows are many for the size of the model."""
    space = model.space
    size = len(data.sample)
    numbers = math.prod(model.prototypes.shape)
    if space.has_matrix and space.metric.is_local:
        numbers *= space.metric.parts[0].components
    is_affordable = size >= _LEAST_SHARE * len(data.rows) and size * space.n_features <= _FOLD_CELLS
    if (
        refit is None
        or not is_affordable
        or len(data.rows) > _MOST_COPIES * _ROWS_A_NUMBER * numbers
    ):
        return Deferred([])
    # Taking rows copies them, so the user's array is neither kept alive nor read later.
    rows, groups = data.cases(data.sample.whole(), None)
    if len(groups) * len(data.rows) / size > _ROWS_A_NUMBER * numbers:
        return Deferred([])
    data = data.with_rows(rows)

    def trial(held: NDArray[Any]) -> Trial:
        kept = data.split(held)[0]
        fitted = refit(kept)
        D = kept.sample_distances(fitted)
        return Trial(with_lead_unit(fitted, D, kept.sample.whole().weights), rows.taken(held))

    def trials() -> list[Trial]:
        # A fold that cannot be fitted, as for want of a second site, leaves the training rows.
        with _computing(model), warnings.catch_warnings(action="ignore"), suppress(ValueError):
            return [trial(held) for held in held_out_rows(to_host(rows.labels), groups, _FOLDS, 0)]
        return []

    return Deferred(trials)


@contextmanager
def _computing(model: LabelledPrototypes) -> Iterator[None]:
    with on_its_device(model.space.like), borrowed_threads(), np.errstate(all="ignore"):
        yield


def with_gap_calibration(
    model: _Model,
    rows: ArrayRows,
    scored: ScoredRows,
    prices: NDArray[Any] | None = None,
    trials: Deferred[list[Trial]] | None = None,
) -> _Model:
    """A calibrated model that keeps some of these training rows, to learn of gaps when it must.

    Prices weigh the class shares.
    """
    # Half a row is added, so that no class is impossible.
    totals = 0.5 + np.bincount(scored.labels, scored.weights, minlength=len(model.classes))
    priced = totals
    if prices is not None:
        priced = totals * np.maximum(prices.sum(axis=1), 1e-3 * prices.max())
    kept = _some(rows, model)

    def of_gaps() -> GapFit:
        # The trust is fitted to the true shares, or it would rise to undo the prices.
        tried = trials.fit if trials and trials.fit else [Trial(model, kept)]
        tried = [Trial(replace(own, calibration=model.calibration), rows) for own, rows in tried]
        return _fitted(tried, totals / totals.sum())._replace(shares=priced / priced.sum())

    return replace(model, gap_calibration=Deferred(of_gaps))


def with_detector(model: _Model, rows: ArrayRows) -> _Model:
    """With what `reject` calls far from these training rows."""
    with _computing(model):
        return replace(model, novelty=detector_for_reject(model.space, _some(rows, model)))


def _some(rows: ArrayRows, model: LabelledPrototypes) -> Block:
    count = min(max(_CELLS // model.space.n_features, _LEAST_ROWS), _TRIALS)
    return rows.subset(sample_positions(len(rows), count)).sample(count)


def _fitted(trials: list[Trial], shares: NDArray[Any]) -> GapFit:
    space = trials[0].model.space
    if not any(skips_gaps(d) for d, _ in space.dissimilarity._groups(space.n_features)):
        return GapFit(shares, KNOTS)
    # Training may push prototypes far outside the data, where their columns balance each other.
    # Dropping a column then moves the boundary, and a cell at the column's mean does not.
    skipping, skipping_loss = _best_trust(trials, GapFit(shares, KNOTS))
    filling, filling_loss = _best_trust(trials, GapFit(shares, KNOTS, fills=True))
    return filling if filling_loss < _CLEAR_GAIN * skipping_loss else skipping


def _best_trust(trials: list[Trial], start: GapFit) -> tuple[GapFit, float]:
    """For that way of reading gaps, with its log loss."""
    shares = start.shares
    random = np.random.default_rng(0)
    tried = []
    rounds = min(math.ceil(_TRIALS / sum(rows.X.shape[0] for _, rows in trials)), _ROUNDS)
    with _computing(trials[0].model):
        sides = [rows.sorted() for _, rows in trials]
        for (model, _), rows in list(zip(trials, sides, strict=True)) * rounds:
            model = replace(model, gap_calibration=Deferred(start))
            blocks = row_slices(rows.X.shape[0], max(model.width(True), rows.X.shape[1]))
            tried += [_try(model, rows.X[block, :], random) for block in blocks]
        labels = np.concatenate([to_host(rows.labels) for rows in sides])
        weights = np.concatenate([to_host(rows.weights) for rows in sides]).astype(float)
    logits, known = (np.concatenate(parts).astype(float) for parts in zip(*tried, strict=True))
    weights = weights / weights.mean()
    targets = np.tile(soft_labels(len(shares), labels, weights), (rounds, 1))
    kept = np.isfinite(logits).all(axis=1)
    weights = np.tile(weights, rounds)
    trust, loss = fit_trust(logits[kept], known[kept], targets[kept], weights[kept], shares)
    return start._replace(trust=trust), loss


def _try(model: LabelledPrototypes, X: Any, random: np.random.Generator) -> tuple[Any, Any]:
    """The logits and the known parts of the scaled rows, each with a random share of it hidden."""
    xp = array_namespace(X)
    encoding = model.space.encoding
    draws = floats_like(encoding.by_feature(random.random((X.shape[0], encoding.width))), X)
    draws = xp.where(xp.isnan(X), 2.0, draws)
    kept_share = floats_like(random.random((X.shape[0], 1)) ** 2, X)  # as dense as the knots
    is_hidden = draws > xp.maximum(kept_share, xp.min(draws, axis=1, keepdims=True))
    is_hidden &= columns_where(model.space.dissimilarity, skips_gaps, X)
    is_hidden &= model.gap_weights() > 0
    D = model.distance_function(X.shape[0], True)(xp.where(is_hidden, math.nan, X))
    assert model.calibration is not None
    return to_host(model.calibration.logits(model.scores(D))), to_host(D.known)
