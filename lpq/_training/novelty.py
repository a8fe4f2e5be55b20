"""From genuine rows alone to a `Novelty`, whose limit comes from rows that it has not seen."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arguments import warn
from lpq._arrays import Array, array_namespace, floats_like, nonzero_or_one, read, to_host
from lpq._dissimilarities.declarations import Requirements, allowed
from lpq._dissimilarities.lp import Lp
from lpq._metrics.dispatch import choose_route
from lpq._metrics.metrics import Metric
from lpq._model.limits import HeldOutScores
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
from lpq._training.initialisation import cluster_centres
from lpq._training.plan import SpacePlan
from lpq._training.reading import unlearned_space
from lpq._training.sample import Size, plain_sample, sides_of
from lpq._training.task import check_finite

MOST_PROTOTYPES, _ROWS_A_PROTOTYPE = 32, 3

# Two whitenings are added, each at a mean of 1 over the training rows. The coarse one has this
# shrinkage and watches the main directions. The fine one has the likeliest, and that weight.
_COARSE, _FINE_WEIGHT = 1.0, 0.3
_LEAST_DEVIATION = 0.5  # in a fold, as a share of that of all rows
_SAMPLE, _RANK = Size(rows=8000, folds=30, fitted_rows=8000), 256
_FEW_CASES = 10  # with fewer, the limit is a guess
_REJECT_FOLDS, _REJECT_RANK = 5, 64  # less, since every classifier's file holds one

_Z_SCORES = frozenset({"shift", "column_scale"})

Grouping = Callable[[Block, Array], Array]
"""From complete rows and their whitened coordinates to their weights in each prototype."""


def detector(
    plan: SpacePlan, data: TrainingData, groups: NDArray[Any] | None, most: int, seed: int
) -> Novelty:
    """The model of `NoveltyDetector`, with at most so many prototypes."""
    sample = plain_sample(data, groups, seed, _SAMPLE)
    if (cases := len(np.unique(sample.groups))) < _FEW_CASES:
        warn(
            f"With {cases} different {'rows' if groups is None else 'groups'} the limit is a rough "
            "guess, and false alarms may be far commoner than asked for. Add some."
        )
    space = _with_constants(unlearned_space(plan, data), cases)
    maker = _Maker(space, _by_clusters(most, seed), _RANK, deviations(sample.rows))
    return maker.with_limit(sample.rows, sample.held_out)


def outskirts(space: FeatureSpace, rows: Block) -> Novelty | None:
    """For `reject`, from some scaled rows of a classifier: a prototype a class, on z-scores.

    It owes nothing to the classifier's metric. Too few rows give none.
    """
    one_hot = space.with_one_hot(ArrayRows(rows, has_gaps=rows.has_gaps()))
    plain = Scaling.of(pooled(one_hot.moments, one_hot.encoding), _Z_SCORES, True, "real")
    X, squared = plain(space.recoder(one_hot.encoding)(rows.X)), Requirements(Lp(2), "lp")
    space = one_hot
    ones = np.ones(X.shape[0], int)
    rows, cases = as_cases(rows._replace(X=X), space.encoding, 0 * ones, ones)
    if len(cases) < _FEW_CASES:
        return None
    rows = rows._replace(weights=rows.weights / array_namespace(X).mean(rows.weights))
    space = replace(
        space, scaling=plain, requirements=squared, dissimilarity=Lp(2), metric=Metric()
    )
    maker = _Maker(_with_constants(space, len(cases)), _by_classes, _REJECT_RANK, deviations(rows))
    return maker.with_limit(rows, held_out_rows(cases, np.arange(len(cases)), _REJECT_FOLDS, 0))


def _by_clusters(most: int, seed: int) -> Grouping:
    def members(rows: Block, coordinates: Array) -> Array:
        xp, size = array_namespace(coordinates), coordinates.shape[0]
        count = min(most, max(size // _ROWS_A_PROTOTYPE, 1))
        route = choose_route(Lp(2), coordinates, count * math.prod(coordinates.shape))
        random = np.random.RandomState(seed)
        centres = cluster_centres(rows._replace(X=coordinates), count, route, 0.0, random, 1)
        return _members(xp.argmin(route.pairwise(coordinates, centres, None), axis=1), rows)

    return members


def _by_classes(rows: Block, coordinates: Array) -> Array:
    return _members(rows.labels, rows)


def _with_constants(space: FeatureSpace, rows: int) -> FeatureSpace:
    """A space in which a change in a column that never varied counts much, and not for nothing.

    Its unit is unknown. It gets the scale that it would have if one row had differed by a little.
    """
    xp, moments, scaling = array_namespace(space.like), space.moments, space.scaling
    is_constant = (scaling.kept == 0) & (moments.weight > 0)
    spreads = to_host(moments.deviation)
    little = min(float(np.median(spreads[spreads > 0])) if spreads.any() else 1.0, 1.0)
    units = xp.minimum(nonzero_or_one(xp.abs(moments.mean)), little) / math.sqrt(rows)
    units = xp.maximum(units, float(xp.finfo(units.dtype).eps) ** 0.5 * xp.abs(moments.mean))
    kept, scale = (
        xp.where(is_constant, 1.0, scaling.kept),
        xp.where(is_constant, units, scaling.scale),
    )
    return replace(space, scaling=replace(scaling, kept=kept, used=kept, scale=scale))


@dataclass(frozen=True)
class _Maker:
    """Of a model, from some of the rows."""

    space: FeatureSpace
    grouping: Grouping
    rank: int
    deviations: Array  # of all rows

    def with_limit(self, rows: Block, held_out: list[NDArray[Any]]) -> Novelty:
        """From scaled rows, and the positions of those that each fold holds out.

        Each fold fits its own scales, directions and prototypes. On a wide table a row that had a
        part in those would look far more ordinary than a new one.
        """
        sides = partial(map, partial(sides_of, rows), held_out)  # one fold's copy at a time
        trials = [(self.covariance(kept), held) for kept, held in sides()]
        shrinkage, scores = likeliest_shrinkage(trials), []
        for (fit, held), (kept, _) in zip(trials, sides(), strict=True):
            model = self.model(kept, fit, shrinkage)
            D = distances_of(ArrayRows(held, has_gaps=held.has_gaps()), model)
            check_finite(self.space, D)
            scores.append(to_host(model.scores(D)))
        model = self.model(rows, self.covariance(rows), shrinkage)
        return replace(model, held_out=HeldOutScores.of(np.concatenate(scores)))

    def covariance(self, rows: Block) -> Covariance:
        """Of z-scores. Levels keep their common scale, or a rare one would be blown up."""
        xp = array_namespace(rows.X)
        own = xp.maximum(deviations(rows), _LEAST_DEVIATION * self.deviations)
        is_rescaled = self.deviations > float(xp.finfo(own.dtype).eps) ** 0.5
        is_rescaled &= floats_like(1.0 * self.space.encoding.has_kind("unordered"), own) == 0
        return Covariance.of(rows, 1 / xp.where(is_rescaled, own, 1.0), self.rank)

    def model(self, rows: Block, fit: Covariance, shrinkage: float) -> Novelty:
        space, precisions = self.space, _precisions(fit, shrinkage)
        whitening = fit.whitening(precisions)
        X = whitening.completed(rows.X, fit.mean) if rows.has_gaps() else rows.X
        coordinates = (X - fit.mean) * fit.factors @ fit.basis * whitening.theta[1:]
        members = self.grouping(rows._replace(X=X), coordinates)
        W = without_zeros(group_means(X, members), space.typical_sizes())
        if "matrix" in allowed(space.dissimilarity):
            space, shares = (
                replace(space, metric=whitening),
                _gap_shares(fit, precisions, shrinkage),
            )
        else:
            shares = space.column_weights()
        return Novelty(space=space, prototypes=space.scaling.undo(W), gap_shares=shares)


def _gap_shares(fit: Covariance, precisions: NDArray[Any], shrinkage: float) -> Array:
    """With P = ΩᵀΩ and the covariance C, a gap in column j takes (PCP)_jj / P_jj off a distance."""
    variances = fit.of_new_rows(shrinkage)
    lost, own = (fit.whitening(each).profile() for each in (precisions**2 * variances, precisions))
    shares = lost / nonzero_or_one(own) / float(precisions @ (fit.counts * variances) or 1)
    return shares / max(read(array_namespace(shares).sum(shares)), 1.0)


def _precisions(fit: Covariance, shrinkage: float) -> NDArray[Any]:
    """Scaled so that a whitened coordinate is of about size 1, as `alpha` expects."""
    fine, coarse = fit.precisions(shrinkage), fit.precisions(max(shrinkage, _COARSE))
    of_fine = fine @ (fit.counts * fit.of_new_rows(shrinkage)) or 1.0
    of_coarse = coarse @ (fit.counts * fit.variances) or 1.0
    return (_FINE_WEIGHT * fine / of_fine + coarse / of_coarse) * fit.counts.sum()


def _members(codes: Array, rows: Block) -> Array:
    """Each row's weight, in a column for each of the codes that occur."""
    xp = array_namespace(codes)
    present = xp.sort(xp.unique_values(codes))
    return xp.astype(codes[:, None] == present, rows.X.dtype) * rows.weights[:, None]
