"""The two kinds of model among which `Classifier` chooses."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeAlias

import array_api_extra as xpx
import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from lpq._arrays import array_namespace, floats_like, indices_like, take_rows, to_host
from lpq._dissimilarities.declarations import Requirements
from lpq._dissimilarities.lp import Lp
from lpq._metrics.local import Local
from lpq._metrics.metrics import Relevances
from lpq._metrics.routes import ArrayRoute
from lpq._model.extrapolation import within_range
from lpq._model.mixture import Mixture
from lpq._model.space import FeatureSpace
from lpq._model.warp import Warp
from lpq._training.centroids import group_means
from lpq._training.data import TrainingData, distances_of
from lpq._training.fit import quiet_model
from lpq._training.initialisation import cluster_centres, computed_prototypes
from lpq._training.likelihood.placement import Targets, placed
from lpq._training.likelihood.scores import Features, Scores, new_scores, trained
from lpq._training.likelihood.subtypes import pruned, winners_in_class
from lpq._training.plan import Plan
from lpq._training.rows import Block
from lpq._training.selection.sample import Sample
from lpq._training.warps import warped

_ROWS_A_PROTOTYPE = 5
_LEAN = 1.0  # the length of a subtype's first offset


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
        kind = {"cost": "likelihood", "dissimilarity": "p=2", "metric": "local relevances"}
        return kind | {"warps": self.bends, "penalty": self.strength, "per_class": self.per_class}

    def held_out_scores(self, data: TrainingData, held: NDArray[Any]) -> NDArray[Any]:
        """The class scores of the rows at these positions, from training on the others."""
        kept, held_out = warped(data, self.warp).split(held)
        scores = self._new(kept)
        S = to_host(scores.of(self.features(held_out.rows.sample(len(held)).X))).astype(float)
        return np.column_stack(
            [logsumexp(S[scores.codes == c], 0) for c in np.unique(scores.codes)]
        )

    def model(self, data: TrainingData, sample: Sample) -> Mixture:
        """Trained on the sample, and from there on all rows."""
        of_sample = warped(sample.data, self.warp)
        rows = of_sample.rows.sample(len(of_sample.rows))
        scores, features = self._new(of_sample), rows._replace(X=self.features(rows.X))
        every = warped(data, self.warp).rows.scaled(self.features, keeps_copy=True)
        if sample.share < 1:
            scores = trained(scores, every, self.strength)
        while len((fewer := pruned(scores, features, self.strength, len(every))).codes) < len(
            scores.codes
        ):
            scores = trained(fewer, every, self.strength)
        return self._as_prototypes(scores, rows, of_sample)

    def _new(self, data: TrainingData) -> Scores:
        counts, random = _counts(data, self.per_class), np.random.RandomState(self.seed)
        space = replace(data.space, dissimilarity=Lp(2))
        centres = computed_prototypes(
            space,
            data.rows,
            counts,
            partial(cluster_centres, restarts=1),
            ArrayRoute(Lp(2)),
            random,
        )
        start = new_scores(centres, np.repeat(np.arange(len(counts)), counts), self.features, _LEAN)
        rows = data.rows.scaled(self.features, keeps_copy=True)
        return trained(start, rows, self.strength, is_fresh=True)

    def _as_prototypes(self, scores: Scores, rows: Block, data: TrainingData) -> Mixture:
        codes, like, width = scores.codes, rows.X, data.space.n_features
        S = to_host(scores.of(self.features(rows.X)))
        winners = indices_like(winners_in_class(S, codes, to_host(rows.labels)), like)
        members = xpx.one_hot(winners, len(codes), dtype=like.dtype) * rows.weights[:, None]
        sizes = to_host(array_namespace(like).sum(members, axis=0)).astype(float)
        coefficients, means, ends = (
            to_host(each).astype(float)
            for each in (scores.coefficients(), group_means(rows.X, members), self.warp.values)
        )
        a, q = coefficients[:, :width], np.zeros((len(codes), width))
        q[:, self.features.squared] = coefficients[:, width:]
        is_squared = np.isin(np.arange(width), self.features.squared)
        shares = sizes / np.bincount(codes, sizes)[codes]
        W, relevances, biases = placed(Targets(a, q, means, ends[[0, -1]]), shares, is_squared)
        biases += to_host(scores.biases)
        counts, theta = np.bincount(codes).tolist(), floats_like(np.sqrt(relevances), like)
        metric = Local(theta, Relevances(theta[0, :]), (1,) * len(codes))
        space = replace(
            data.space, requirements=Requirements(Lp(2), "lp"), dissimilarity=Lp(2), metric=metric
        )
        model = _mixture(space, space.scaling.undo(floats_like(W, like)), counts, data)
        return replace(model, biases=floats_like(biases - biases.max(), like))


@dataclass(frozen=True, kw_only=True)
class MarginCandidate:
    """One of the GLVQ family. It is the one for clean tables, and for any dissimilarity."""

    metric: str
    per_class: int
    plan: Plan = field(compare=False)
    warp: Warp = field(compare=False)
    seed: int

    def settings(self) -> dict[str, Any]:
        space, warps = self.plan.space, self.warp.knots.shape[0] > 2
        d = space.dissimilarity._as_given()
        name = f"p={d.p:g}" if space.name == "lp" else space.name or type(d).__name__
        kind = {"cost": "margin", "dissimilarity": name, "metric": self.metric, "warps": warps}
        return kind | {"penalty": None, "per_class": self.per_class}

    def held_out_scores(self, data: TrainingData, held: NDArray[Any]) -> NDArray[Any]:
        kept, held_out = warped(data, self.warp).split(held)
        model, rows = self._trained(kept), held_out.rows.sampled(len(held))
        return to_host(model.scores(distances_of(rows, model))).astype(float)

    def model(self, data: TrainingData, sample: Sample) -> Mixture:
        """Without the prototypes that win no row of their class."""
        model = self._trained(warped(data, self.warp))
        rows = warped(sample.data, self.warp).rows.sampled(len(sample.data.rows))
        D = to_host(distances_of(rows, model).for_ranking)
        kept = np.unique(winners_in_class(-D.T, model.codes(), rows.codes))
        if isinstance(metric := model.space.metric, Local):
            sizes = tuple(np.bincount(model.codes()[kept]).tolist())
            model = replace(model, space=replace(model.space, metric=replace(metric, sizes=sizes)))
        counts = np.bincount(model.codes()[kept]).tolist()
        return _mixture(model.space, take_rows(model.prototypes, kept), counts, data)

    def _trained(self, data: TrainingData) -> Mixture:
        counts = _counts(data, self.per_class)
        model = quiet_model(self.plan, data, counts, np.random.RandomState(self.seed))
        return _mixture(model.space, model.prototypes, counts, data)


Candidate: TypeAlias = LikelihoodCandidate | MarginCandidate


def _counts(data: TrainingData, most: int) -> list[int]:
    sizes = data.rows.class_sizes(len(data.classes))
    return np.clip(sizes // _ROWS_A_PROTOTYPE, 1, most).tolist()


def _mixture(space: FeatureSpace, W: Any, counts: list[int], data: TrainingData) -> Mixture:
    return Mixture(
        space=space,
        prototypes=within_range(space, W),
        classes=data.classes,
        labels=data.like_y(np.repeat(data.classes, counts)),
        counts=counts,
    )
