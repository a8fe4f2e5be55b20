"""The model of `Classifier`: distances give the probabilities, and those give the label.

A class's score is log Σ exp(b_k − d(x, w_k)) over its prototypes. Without biases b it is −d of the
nearest. The probabilities are the softmax of the scores, at a sharpness and with an offset for each
class that were fitted on held-out rows. Scores are differences, so they never fade with distance.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq import smooth
from lpq._arrays import ON_HOST, Array, array_namespace, floats_like, indices_like, nonzero_or_one
from lpq._model.calibration import probabilities
from lpq._model.labelled import LabelledPrototypes
from lpq._model.prototypes import Distances, Forward
from lpq._model.scores import rival_distances
from lpq._table.matrices import InputTable


@dataclass(frozen=True, kw_only=True, eq=False)
class Mixture(LabelledPrototypes):
    """The prototypes are sorted by class. With biases, each has relevances of its own, at p = 2."""

    biases: Array | None = None
    gap_terms: Array | None = None  # with biases: what each missing cell adds to each distance
    prices: NDArray[Any] | None = field(default=None, metadata=ON_HOST)  # of mistakes
    # These three are None only while it is being trained.
    class_shares: Array = None  # for each prototype, the share of its class that it wins
    row_means: Array = None  # of those rows, in the units of X
    effects: Array = None  # how much each encoded column moves the decisions; the sum is 1 or 0

    def relevances(self) -> Array:
        return self.space.encoding.by_column(self.effects)

    def gap_weights(self) -> Array:
        xp = array_namespace(self.space.like)
        if self.effects is None or not xp.any(self.effects > 0):
            return super().gap_weights()
        return self.effects

    def distance_function(
        self, rows: int, has_gaps: bool = False, forward: Forward | None = None
    ) -> Callable[[Array], Distances]:
        measure, gap_terms = super().distance_function(rows, has_gaps, forward), self.gap_terms
        if gap_terms is None or not has_gaps:
            return measure

        def with_gap_terms(block: Array) -> Distances:
            xp, skipping = array_namespace(block), measure(block)
            D = skipping.values + xp.astype(xp.isnan(block), block.dtype) @ gap_terms.T
            return skipping._replace(values=D, for_ranking=D)

        return with_gap_terms

    def distances(self, table: InputTable) -> Array:
        return self.from_distances(table, self.reported)

    def reported(self, D: Distances) -> Array:
        """With a handicap for each prototype, of 0 or more, that holds its bias and its offset."""
        fit = self._calibrated.fit
        favours = floats_like(fit.correction[-1, self.codes()] / fit.sharpness, D.values)
        favours = favours if self.biases is None else favours + self.biases
        return D.for_ranking + (array_namespace(favours).max(favours) - favours)

    def completed(self, block: Array) -> Array:
        return super().completed(block) if self.biases is None else block

    def remoteness(self, D: Distances) -> Array:
        return super().remoteness(D) if self.biases is None else D.least

    def scores(self, D: Distances) -> Array:
        """Each class's score less the best one, before calibration."""
        xp, fits = array_namespace(D.values), -self.misfits(D)
        ends = pairwise(np.cumsum([0, *self.counts]).tolist())
        if self.biases is None:
            found = [xp.max(fits[:, a:b], axis=1) for a, b in ends]
        else:
            found = [smooth.quasi_max(fits[:, a:b], 1.0, axis=1) for a, b in ends]
        scores = xp.stack(found, axis=1)
        return scores - xp.max(scores, axis=1, keepdims=True)

    def logits(self, D: Distances) -> Array:
        """The logarithms of the probabilities, but for a constant in each row."""
        logits = self._calibrated.logits(self.scores(D))
        return logits if D.known is None else self._toward_shares(logits, D.known)

    def probabilities(self, D: Distances) -> Array:
        return probabilities(self.logits(D), 1.0)

    def decision_function(self, table: InputTable) -> Array:
        def leads(D: Distances) -> Array:
            losses = self._losses(D)
            return rival_distances(losses) - losses

        return self._as_decisions(self.from_distances(table, leads))

    def winners(self, D: Distances) -> Array:
        """The best prototype of the most probable class, or of the cheapest."""
        xp, codes = array_namespace(D.values), indices_like(self.codes(), D.values)
        chosen = xp.argmin(self._losses(D), axis=1, keepdims=True)
        return xp.argmin(xp.where(codes == chosen, self.misfits(D), math.inf), axis=1)

    def ranking(self, D: Distances) -> Array:
        return self._within_classes(self.misfits(D)) - self._of_classes(self.logits(D))

    def standings(self, D: Distances) -> Array:
        # At the sharpness of the logits, the lead over a class is that over its best prototype.
        within = self._calibrated.fit.sharpness * self._within_classes(self.misfits(D))
        return within + self._of_classes(self._losses(D))

    def margins(self, block: Array, D: Distances, index: Array) -> tuple[Array, Array]:
        """(P − P_rival)/(P + P_rival) of the two prototypes' classes, and its shares.

        Biases move the boundary along the line between two prototypes. A cell's share is measured
        from where the boundary crosses that line, and not from its middle.
        """
        xp, W, parts = array_namespace(block), self.scaled, self.space.parts
        own, rival = index[:, 0], index[:, 1]
        logits = xp.take_along_axis(self._of_classes(self.logits(D)), index, axis=1)
        lead = logits[:, :1] - logits[:, 1:]
        shares = self._calibrated.fit.sharpness * self.differences(block, index)
        apart = parts(xp.take(W, own, axis=0), W, rival) + parts(xp.take(W, rival, axis=0), W, own)
        apart = xp.where(xp.isnan(block), 0.0, xp.abs(apart))
        # Prototypes that differ only in their relevances have no line between them.
        apart = xp.where(xp.any(apart > 0, axis=1, keepdims=True), apart, xp.abs(shares))
        rest = lead - xp.sum(shares, axis=1, keepdims=True)
        shares = shares + rest * apart / nonzero_or_one(xp.sum(apart, axis=1, keepdims=True))
        margin = xp.tanh(lead / 2)
        return margin[:, 0], shares * xp.where(lead == 0, 0.5, margin / nonzero_or_one(lead))

    def misfits(self, D: Distances) -> Array:
        """d − b, by which the prototypes of one class compete."""
        return D.for_ranking if self.biases is None else D.for_ranking - self.biases

    def _losses(self, D: Distances) -> Array:
        """For each class, −log of its probability, or the log of the mean price of choosing it."""
        if self.prices is None:
            return -self.logits(D)
        xp, P = array_namespace(D.values), self.probabilities(D)
        return xp.log(P @ floats_like(self.prices, P) + float(xp.finfo(P.dtype).smallest_normal))
