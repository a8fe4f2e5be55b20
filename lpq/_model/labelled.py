"""Prototypes with classes: the model of every classifier but the nearest neighbours."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import ON_HOST, Array, array_namespace, indices_like
from lpq._dissimilarities.adapter import ranking
from lpq._inputs import InputTable
from lpq._labels import take_labels
from lpq._model.calibration import Calibration, probabilities
from lpq._model.prototypes import Distances, Prototypes
from lpq._model.scores import relative_scores, rival_distances

_TIED = 100  # roundings: a best score below that many is no lead


@dataclass(frozen=True, kw_only=True, eq=False)
class LabelledPrototypes(Prototypes):
    """A row gets the label of its nearest prototype."""

    classes: NDArray[Any] = field(metadata=ON_HOST)  # sorted
    labels: Array  # of the prototypes, in the kind of array that y was
    counts: list[int]  # of each class's prototypes
    order: list[int] | None = None  # what sorts the prototypes by class, unless they are sorted
    calibration: Calibration | None = None  # None only while it is being trained
    sigma: float | None = None  # the width of RSLVQ's Gaussians

    @property
    def class_counts(self) -> list[int]:
        return self.counts

    def codes(self) -> NDArray[Any]:
        """The position of each prototype's label in `classes`."""
        codes = np.repeat(np.arange(len(self.counts)), self.counts)
        return codes if self.order is None else codes[np.argsort(self.order)]

    def host_labels(self) -> NDArray[Any]:
        return self.classes[self.codes()]

    def predict(self, table: InputTable) -> Array:
        """The label of each row's nearest prototype."""
        return take_labels(self.labels, super().predict(table))

    def decision_function(self, table: InputTable) -> Array:
        return self._as_decisions(self.from_distances(table, self.scores))

    def predict_proba(self, table: InputTable) -> Array:
        return self.from_distances(table, self.probabilities)

    def log_odds(self, table: InputTable) -> Array:
        """RSLVQ's `decision_function`."""
        return self._as_decisions(self.from_distances(table, self._log_odds))

    def posteriors(self, table: InputTable) -> Array:
        """RSLVQ's own probabilities, from the nearest Gaussian of each class."""

        def of_block(D: Distances) -> Array:
            return probabilities(array_namespace(D.values).minimum(self._log_odds(D), 0.0), 1.0)

        return self.from_distances(table, of_block)

    def transform(self, table: InputTable) -> Array:
        """The rows under the metric. A missing cell takes the value of the nearest prototype."""
        xp, W, embed = array_namespace(table.values), self.scaled, self.space.embed
        if not self.space.check(table):
            return self.space.map_blocks(lambda block, _: (embed(block),), table.values)[0]

        def filled(block: Array, D: Distances, _: int) -> tuple[Array]:
            nearest = xp.take(W, D.winners, axis=0)
            return (embed(xp.where(xp.isnan(block), nearest, block)),)

        return self.map_rows(table, filled)[0]

    def scores(self, D: Distances) -> Array:
        """(d⁻ − d⁺)/(d⁻ + d⁺) for each class.

        Where a saturated dissimilarity ties, the surrogate's scores stand in. They are made tiny,
        so that they order the classes and claim no certainty.
        """
        xp, scores = array_namespace(D.values), relative_scores(self.by_class(D.values))
        if D.for_ranking is D.values:
            return scores
        eps = float(xp.finfo(D.values.dtype).eps)
        is_tied = xp.max(scores, axis=1, keepdims=True) < _TIED * eps
        return xp.where(is_tied, eps**0.5 * relative_scores(self.by_class(D.for_ranking)), scores)

    def probabilities(self, D: Distances) -> Array:
        assert self.calibration is not None
        codes = indices_like(self.codes(), D.values)
        winners = array_namespace(codes).take(codes, D.winners)
        return self.calibration.probabilities(self.scores(D), winners)

    def remoteness(self, scaled: Array, D: Distances) -> Array:
        """The distance to the nearest prototype, as it would be if the row had all its cells."""
        xp = array_namespace(scaled)
        observed = xp.sum(xp.astype(~xp.isnan(scaled), D.for_ranking.dtype), axis=1)
        surrogate = ranking(self.space.dissimilarity)[0]
        least = xp.min(D.for_ranking, axis=1)
        return surrogate._for_more_features(least, scaled.shape[1] / observed)

    def by_class(self, D: Array) -> Array:
        """From the distances to all prototypes to that to each class's nearest."""
        xp, ends = array_namespace(D), np.cumsum([0, *self.counts]).tolist()
        if self.order is not None:
            D = xp.take(D, indices_like(self.order, D), axis=1)
        return xp.stack([xp.min(D[:, a:b], axis=1) for a, b in pairwise(ends)], axis=1)

    def _log_odds(self, D: Distances) -> Array:
        """(d⁻ − d⁺)/2σ². Where that ties, the tiny `scores` order the classes."""
        assert self.sigma is not None
        xp, by_class, scores = array_namespace(D.values), self.by_class(D.values), self.scores(D)
        is_tied = xp.max(scores, axis=1, keepdims=True) <= float(xp.finfo(scores.dtype).eps) ** 0.5
        log_odds = (rival_distances(by_class) - by_class) / (2 * self.sigma**2)
        return log_odds + xp.where(is_tied, scores, 0.0)

    def _as_decisions(self, scores: Array) -> Array:
        """For two classes scikit-learn expects the second one's column alone."""
        return scores[:, 1] if len(self.classes) == 2 else scores
