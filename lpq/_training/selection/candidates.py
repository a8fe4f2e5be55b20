"""The two kinds of model among which `Classifier` chooses."""

import warnings
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning

from lpq._arrays import Array, array_namespace, take_rows, to_host
from lpq._dissimilarities.declarations import Requirements
from lpq._dissimilarities.lp import Lp
from lpq._metrics.local import Local
from lpq._metrics.routes import ArrayRoute
from lpq._model.mixture import Mixture
from lpq._model.space import FeatureSpace
from lpq._rows.centroids import group_medians
from lpq._rows.source import in_memory
from lpq._table.extrapolation import within_range
from lpq._table.warp import Warp
from lpq._training.data import TrainingData, distances_of
from lpq._training.fit import quiet_model
from lpq._training.initialisation import cluster_centres, computed_prototypes
from lpq._training.likelihood.prototypes import parts_of
from lpq._training.likelihood.scores import Features, Scores, new_scores, trained
from lpq._training.likelihood.subtypes import pruned
from lpq._training.members import members_of, own_winners
from lpq._training.plan import Plan
from lpq._training.selection.sample import Sample
from lpq._training.warps import warped

_ROWS_A_PROTOTYPE = 5
_SQUARED = Requirements(Lp(2), "lp")


@dataclass(frozen=True, kw_only=True)
class LikelihoodCandidate:
    """Prototypes under a likelihood. Its penalties make it the one for noisy tables."""

    strength: float  # of the penalties
    per_class: int  # the most prototypes
    bends: bool  # whether its warp does more than end at the range
    warp: Warp = field(compare=False)
    features: Features = field(compare=False)
    seed: int

    def settings(self) -> dict[str, Any]:
        return {
            "cost": "likelihood",
            "dissimilarity": "p=2",
            "metric": "local relevances",
            "warps": self.bends,
            "penalty": self.strength,
            "per_class": self.per_class,
            "pull": None,
        }

    def trial_scores(self, sample: TrainingData, held: NDArray[Any]) -> NDArray[Any]:
        """The class scores of all rows, from training without those at these positions."""
        sample = warped(sample, self.warp)
        scores = self._trained(sample.split(held)[0])
        S = to_host(scores.of(self.features(in_memory(sample.rows).whole().X))).astype(float)
        by_class = (S[scores.codes == code] for code in range(len(sample.classes)))
        return np.column_stack([logsumexp(own, axis=0) for own in by_class])

    def model(self, data: TrainingData, sample: Sample) -> Mixture:
        """Trained on the sample and from there on all rows, without subtypes that do not pay."""
        of_sample = warped(sample.data, self.warp)
        rows, scores = in_memory(of_sample.rows).whole(), self._trained(of_sample)
        features = rows._replace(X=self.features(rows.X))
        every = warped(data, self.warp).rows.scaled(self.features, keeps_copy=True)
        if sample.share < 1:
            scores = trained(scores, every, self.strength)
        fewer = pruned(scores, features, self.strength, len(every))
        while len(fewer.codes) < len(scores.codes):
            scores = trained(fewer, every, self.strength)
            fewer = pruned(scores, features, self.strength, len(every))
        W, metric, biases, gap_terms = parts_of(scores, self.features, rows, of_sample.space)
        space = replace(of_sample.space, requirements=_SQUARED, dissimilarity=Lp(2), metric=metric)
        model = _mixture(space, W, np.bincount(scores.codes).tolist(), data)
        return replace(model, biases=biases, gap_terms=gap_terms)

    def _trained(self, data: TrainingData) -> Scores:
        counts, random = _counts(data, self.per_class), np.random.RandomState(self.seed)
        space = replace(data.space, dissimilarity=Lp(2))
        k_means = partial(cluster_centres, restarts=1)
        centres = computed_prototypes(space, data.rows, counts, k_means, ArrayRoute(Lp(2)), random)
        start = new_scores(centres, np.repeat(np.arange(len(counts)), counts), self.features)
        rows = data.rows.scaled(self.features, keeps_copy=True)
        return trained(start, rows, self.strength, is_fresh=True)


@dataclass(frozen=True, kw_only=True)
class MarginCandidate:
    """One of the GLVQ family. It is the one for clean tables, and for any dissimilarity."""

    metric: str
    per_class: int
    pull: float = 0.0  # the share of the way to the medians of their rows that the prototypes go
    plan: Plan = field(compare=False)
    warp: Warp = field(compare=False)
    seed: int

    def settings(self) -> dict[str, Any]:
        space, warps = self.plan.space, self.warp.knots.shape[0] > 2
        d = space.dissimilarity._as_given()
        name = f"p={d.p:g}" if space.name == "lp" else space.name or type(d).__name__
        kind = {"cost": "margin", "dissimilarity": name, "metric": self.metric, "warps": warps}
        return kind | {"penalty": None, "per_class": self.per_class, "pull": self.pull}

    def trial_scores(self, sample: TrainingData, held: NDArray[Any]) -> NDArray[Any]:
        sample = warped(sample, self.warp)
        model = self._trained(sample.split(held)[0])
        return to_host(model.scores(distances_of(in_memory(sample.rows), model))).astype(float)

    def model(self, data: TrainingData, sample: Sample) -> Mixture:
        """Without the prototypes that win no row of their class."""
        model = self._trained(warped(data, self.warp))
        rows = in_memory(warped(sample.data, self.warp).rows)
        kept, space = np.unique(own_winners(model, rows)), model.space
        counts = np.bincount(model.codes()[kept]).tolist()
        if isinstance(space.metric, Local):
            space = replace(space, metric=replace(space.metric, sizes=tuple(counts)))
        return _mixture(space, take_rows(model.scaled, kept), counts, data)

    def _trained(self, data: TrainingData) -> Mixture:
        counts = _counts(data, self.per_class)
        with warnings.catch_warnings():  # a descent that fails merely loses the contest
            warnings.simplefilter("ignore", ConvergenceWarning)
            model = quiet_model(self.plan, data, counts, np.random.RandomState(self.seed))
        model = _mixture(model.space, model.scaled, counts, data)
        if not self.pull:
            return model
        xp, W, rows = array_namespace(model.scaled), model.scaled, data.sample.whole()
        members = members_of(own_winners(model, data.sample), W.shape[0], rows)
        is_known = members.T @ xp.astype(~xp.isnan(rows.X), W.dtype) > 0
        typical = xp.where(is_known, group_medians(rows.X, members), W)
        return _mixture(model.space, W + self.pull * (typical - W), counts, data)


Candidate: TypeAlias = LikelihoodCandidate | MarginCandidate


def _counts(data: TrainingData, most: int) -> list[int]:
    sizes = data.rows.class_sizes(len(data.classes))
    return np.clip(sizes // _ROWS_A_PROTOTYPE, 1, most).tolist()


def _mixture(space: FeatureSpace, W: Array, counts: list[int], data: TrainingData) -> Mixture:
    """With these scaled prototypes, drawn into the range."""
    return Mixture(
        space=space,
        prototypes=within_range(space.moments, space.scaling.undo(W)),
        classes=data.classes,
        labels=data.like_y(np.repeat(data.classes, counts)),
        counts=counts,
    )
