"""From genuine rows alone to a `Novelty`, whose limit comes from rows that it has not seen."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import (
    Array,
    array_namespace,
    nonzero_or_one,
    read,
    to_host,
    truths_like,
)
from lpq._dissimilarities.declarations import Requirements, allowed
from lpq._dissimilarities.lp import Lp
from lpq._forks import cached_property
from lpq._metrics.metrics import Metric
from lpq._model.limits import FEW_CASES, HeldOutScores
from lpq._model.novelty import Novelty
from lpq._model.space import FeatureSpace
from lpq._rows.centroids import group_means
from lpq._rows.folds import held_out_rows
from lpq._rows.source import ArrayRows, Block
from lpq._table.copies import as_cases
from lpq._table.moments import pooled
from lpq._table.scaling import Scaling
from lpq._training.coordinates import without_zeros
from lpq._training.covariance import Covariance, deviations, likeliest_shrinkage
from lpq._training.data import TrainingData, distances_of
from lpq._training.faulty_rows import (
    isolated_rows,
    measurements,
    outlying,
    without_far_ones,
)
from lpq._training.plan import SpacePlan
from lpq._training.reading import unlearned_space
from lpq._training.sample import Size, plain_sample
from lpq._training.starts.prototypes import k_means_labels
from lpq._training.task import check_finite

MOST_PROTOTYPES = 32
_ROWS_A_PROTOTYPE = 2

# Two whitenings are added, each at a mean of 1 over the training rows. The coarse one has this
# shrinkage and watches the main directions. The fine one has the likeliest, and that weight.
_COARSE = 2.0
_FINE_WEIGHT = 0.7
_LEAST_DEVIATION = 0.5  # in a fold, as a share of that of all rows
_ROUNDING = 1e-3  # in scaled units: a row that lies so near a prototype is never odd
_SAMPLE = Size(rows=8000, folds=30, fitted_rows=8000)
_RANK = 256

_NEIGHBOURS = 8  # the nearest rows that give a prototype's radius
_REACH = 0.25  # the power of that radius by which its distances are scaled
_FURTHEST = 1.5  # the most that they are scaled by


_SCREENING_FOLDS = 5  # in which faulty training rows are sought
_SLIGHT = 0.01  # the shrinkage under which they are sought


_REJECT_FOLDS = 4  # a classifier's own detector is small, since every classifier has one
_REJECT_RANK = 64


_Z_SCORES = frozenset({"shift", "column_scale"})

Grouping = Callable[[Block, Array], Array]
"""From complete rows and their whitened coordinates to the number of each one's prototype."""


def detector(
    plan: SpacePlan, data: TrainingData, groups: NDArray[Any] | None, most: int, seed: int
) -> Novelty:
    """The model of `NoveltyDetector`, with at most so many prototypes."""
    sample = plain_sample(data, groups, seed, _SAMPLE)
    rows = sample.rows
    cases = len(np.unique(sample.groups))
    space = _with_constants(unlearned_space(plan, data), cases)

    def nearest_centres(own: Block, coordinates: Array) -> Array:
        count = min(most, max(coordinates.shape[0] // _ROWS_A_PROTOTYPE, 1))
        return k_means_labels(own._replace(X=coordinates), count, np.random.RandomState(seed))

    trainer = _DetectorTrainer(
        space, nearest_centres, _RANK, rows, np.zeros(len(sample.groups), bool)
    )
    if cases >= FEW_CASES:
        folds = held_out_rows(0 * sample.groups, sample.groups, _SCREENING_FOLDS, seed)
        trainer = replace(trainer, is_left_out=_faulty_rows(trainer, folds))
    return replace(trainer.with_limit(sample.held_out), faulty=float(trainer.is_left_out.mean()))


def _faulty_rows(trainer: "_DetectorTrainer", folds: list[NDArray[Any]]) -> NDArray[Any]:
    """Such rows would vouch for each other. So all are judged by models without the suspects."""
    rows = trainer.rows.filled()
    space = trainer.space
    is_measured = truths_like(measurements(rows, space.encoding), rows.X)
    X = array_namespace(rows.X).where(is_measured, trainer.rows.X, rows.X[:1, :])
    screening = replace(trainer, rows=rows._replace(X=X))
    Z = screening.rows.filled().X
    fit = Covariance.of(screening.rows, 0 * Z[0, :] + 1, trainer.rank)
    suspects = isolated_rows(to_host(Z), to_host(fit.whitening(fit.precisions(_SLIGHT)).project(Z)))
    scores = replace(screening, is_left_out=suspects).held_out_scores(folds)[0]
    return outlying(scores, space.dissimilarity)


def detector_for_reject(space: FeatureSpace, rows: Block) -> Novelty | None:
    """A small one, from some scaled rows of a classifier: a prototype a class, on z-scores.

    It owes nothing to the classifier's metric. Too few rows give none.
    """
    one_hot = space.with_one_hot(ArrayRows(rows, has_gaps=rows.has_gaps()))
    scaling = Scaling.of(pooled(one_hot.moments, one_hot.encoding), _Z_SCORES, True, "real")
    X = scaling(space.recoder(one_hot.encoding)(rows.X))
    ones = np.ones(X.shape[0], int)
    rows, cases = as_cases(rows._replace(X=X), one_hot.encoding, 0 * ones, ones)
    if len(cases) < FEW_CASES:
        return None
    rows = rows._replace(weights=rows.weights / array_namespace(X).mean(rows.weights))
    plain = replace(one_hot, scaling=scaling, dissimilarity=Lp(2), metric=Metric())
    plain = _with_constants(replace(plain, requirements=Requirements(Lp(2), "lp")), len(cases))
    trainer = _DetectorTrainer(plain, lambda own, _: own.labels, _REJECT_RANK, rows, cases < 0)
    return trainer.with_limit(held_out_rows(cases, np.arange(len(cases)), _REJECT_FOLDS, 0))


def _with_constants(space: FeatureSpace, rows: int) -> FeatureSpace:
    """A space in which a change in a column that never varied counts much, and not for nothing.

    Its unit is unknown. It gets the scale that it would have if one row had differed by a little.
    """
    xp = array_namespace(space.like)
    moments = space.moments
    scaling = space.scaling
    is_watched = truths_like(space.encoding.by_feature(space.encoding.is_watched), space.like)
    is_constant = (scaling.kept == 0) & ((moments.weight > 0) | is_watched)
    spreads = to_host(moments.deviation)
    little = min(float(np.median(spreads[spreads > 0])) if spreads.any() else 1.0, 1.0)
    units = xp.minimum(nonzero_or_one(xp.abs(moments.mean)), little) / math.sqrt(rows)
    units = xp.maximum(units, float(xp.finfo(units.dtype).eps) ** 0.5 * xp.abs(moments.mean))
    kept = xp.where(is_constant, 1.0, scaling.kept)
    scale = xp.where(is_constant, units, scaling.scale)
    return replace(space, scaling=replace(scaling, kept=kept, used=kept, scale=scale))


@dataclass(frozen=True)
class _DetectorTrainer:
    """Of models on all or some of these scaled rows."""

    space: FeatureSpace
    grouping: Grouping
    rank: int
    rows: Block
    is_left_out: NDArray[Any]  # for each row. It is scored all the same

    def with_limit(self, folds: list[NDArray[Any]]) -> Novelty:
        """From the positions that each fold holds out."""
        scores, shrinkage = self.held_out_scores(folds)
        kept = self._without(np.empty(0, int))
        model = self._model(kept, self._covariance(kept), shrinkage)
        nudged = model.distance_function(1)(model.scaled[:1, :] + _ROUNDING)
        scores = np.maximum(
            without_far_ones(scores, self.is_left_out), read(model.scores(nudged)[0])
        )
        return replace(model, held_out=HeldOutScores.of(scores))

    def held_out_scores(self, folds: list[NDArray[Any]]) -> tuple[NDArray[Any], float]:
        """That of each row, and the shrinkage under which those rows are likeliest.

        Each fold fits its own scales, directions and prototypes. On a wide table a row that had a
        part in those would look far more ordinary than a new one.
        """
        fits = [self._covariance(self._without(held)) for held in folds]
        ordinary = (self.rows.taken(held[~self.is_left_out[held]]) for held in folds)
        shrinkage = likeliest_shrinkage(list(zip(fits, ordinary, strict=True)))
        scores = np.zeros(len(self.is_left_out))
        for fit, held in zip(fits, folds, strict=True):
            model = self._model(self._without(held), fit, shrinkage)
            rows = self.rows.taken(held)
            D = distances_of(ArrayRows(rows, has_gaps=rows.has_gaps()), model)
            check_finite(self.space, D)
            scores[held] = to_host(model.scores(D))
        return scores, shrinkage

    def _without(self, held: NDArray[Any]) -> Block:
        return self.rows.taken(np.setdiff1d(np.flatnonzero(~self.is_left_out), held))

    @cached_property
    def _deviations(self) -> Array:
        return deviations(self._without(np.empty(0, int)))

    def _covariance(self, rows: Block) -> Covariance:
        """Of z-scores. Levels keep their common scale, or a rare one would be blown up."""
        xp = array_namespace(rows.X)
        own = xp.maximum(deviations(rows), _LEAST_DEVIATION * self._deviations)
        is_rescaled = self._deviations > float(xp.finfo(own.dtype).eps) ** 0.5
        is_rescaled &= truths_like(~self.space.encoding.has_kind("unordered"), own)
        return Covariance.of(rows, 1 / xp.where(is_rescaled, own, 1.0), self.rank)

    def _model(self, rows: Block, fit: Covariance, shrinkage: float) -> Novelty:
        space = self.space
        precisions = _precisions(fit, shrinkage)
        whitening = fit.whitening(precisions)
        X = whitening.completed(rows.X, fit.mean) if rows.has_gaps() else rows.X
        coordinates = (X - fit.mean) * fit.factors @ fit.basis * whitening.theta[1:]
        members = _members(self.grouping(rows._replace(X=X), coordinates), rows)
        # Each prototype also gets a row at the mean, so that one stray row vouches for little.
        xp = array_namespace(X)
        X = xp.concat([X, fit.mean[None, :]])
        members = xp.concat([members, xp.ones_like(members[:1, :])])
        W = without_zeros(group_means(X, members), space.typical_sizes())
        shares = space.column_weights()
        if "matrix" in allowed(space.dissimilarity):
            space = replace(space, metric=whitening)
            shares = _gap_shares(fit, precisions, shrinkage)
        model = Novelty(
            space=space,
            prototypes=space.scaling.undo(W),
            gap_shares=shares,
            reaches=xp.ones_like(W[:, 0]),
        )
        return replace(model, reaches=_reaches(model, rows))


def _reaches(model: Novelty, rows: Block) -> Array:
    """Where genuine rows lie sparsely, a prototype reaches somewhat further."""
    xp = array_namespace(rows.X)
    D = distances_of(ArrayRows(rows, has_gaps=rows.has_gaps()), model).for_ranking
    radii = xp.mean(xp.sort(D, axis=0)[: min(_NEIGHBOURS, D.shape[0]), :], axis=0)
    return xp.clip((radii / nonzero_or_one(xp.mean(radii))) ** _REACH, 1 / _FURTHEST, _FURTHEST)


def _gap_shares(fit: Covariance, precisions: NDArray[Any], shrinkage: float) -> Array:
    """With P = ΩᵀΩ and the covariance C, a gap in column j takes (PCP)_jj / P_jj off a distance."""
    variances = fit.of_new_rows(shrinkage)
    lost, own = (fit.whitening(each).profile() for each in (precisions**2 * variances, precisions))
    shares = lost / nonzero_or_one(own) / float(precisions @ (fit.counts * variances) or 1)
    return shares / max(read(array_namespace(shares).sum(shares)), 1.0)


def _precisions(fit: Covariance, shrinkage: float) -> NDArray[Any]:
    """Scaled so that a whitened coordinate is of about size 1, as `alpha` expects."""
    fine = fit.precisions(shrinkage)
    coarse = fit.precisions(max(shrinkage, _COARSE))
    of_fine = fine @ (fit.counts * fit.of_new_rows(shrinkage)) or 1.0
    of_coarse = coarse @ (fit.counts * fit.variances) or 1.0
    return (_FINE_WEIGHT * fine / of_fine + coarse / of_coarse) * fit.counts.sum()


def _members(codes: Array, rows: Block) -> Array:
    """Each row's weight, in a column for each of the codes that occur."""
    xp = array_namespace(codes)
    present = xp.sort(xp.unique_values(codes))
    return xp.astype(codes[:, None] == present, rows.X.dtype) * rows.weights[:, None]
