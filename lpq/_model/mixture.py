"""A model of `Classifier`: class scores give the probabilities, and those give the label.

A class's score is −d of its nearest prototype. The probabilities are the softmax of the scores, at
a sharpness and with an offset for each class that were fitted on held-out rows. Scores are
differences, so they never fade with distance.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import (
    ON_HOST,
    Array,
    array_namespace,
    floats_like,
    indices_like,
    to_host,
)
from lpq._model.calibration import logarithms, probabilities
from lpq._model.cards import Card
from lpq._model.labelled import LabelledPrototypes
from lpq._model.prototypes import Distances
from lpq._model.scores import rival_distances
from lpq._model.tables import titled
from lpq._model.typical import TypicalCases
from lpq._printing import Table
from lpq._table.matrices import InputTable


@dataclass(frozen=True, kw_only=True, eq=False)
class Mixture(LabelledPrototypes):
    """The prototypes are sorted by class."""

    prices: NDArray[Any] | None = field(default=None, metadata=ON_HOST)  # of mistakes
    # The rest is None while it is being trained.
    class_shares: Array = None  # for each prototype, the share of its class that it wins
    row_means: Array = None  # of those rows, in the units of X, unless those are its own cells
    importances: Array = None  # each feature's mean contribution by size; the sum is 1 or 0
    typical: TypicalCases | None = field(default=None, metadata=ON_HOST)  # of the classes

    @property
    def ends_at_range(self) -> bool:
        return True

    def column_importances(self) -> Array:
        return self.space.encoding.by_column(self.importances)

    def gap_weights(self) -> Array:
        xp = array_namespace(self.space.like)
        if self.importances is None or not xp.any(self.importances > 0):
            return super().gap_weights()
        return self.importances

    def distances(self, table: InputTable) -> Array:
        return self.from_distances(table, self.reported)

    def reported(self, D: Distances) -> Array:
        """With a handicap for each prototype, of 0 or more, that holds its class's offset."""
        fit = self._calibrated.fit
        xp = array_namespace(D.values)
        advantages = floats_like(fit.offsets[self.codes()] / fit.sharpness, D.values) + self._biases
        return D.for_ranking + (xp.max(advantages) - advantages)

    def scores(self, D: Distances) -> Array:
        """Each class's score less the best one, before calibration."""
        least = self.by_class(D.for_ranking)
        return array_namespace(least).min(least, axis=1, keepdims=True) - least

    def logits(self, D: Distances) -> Array:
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
        xp = array_namespace(D.values)
        codes = indices_like(self.codes(), D.values)
        chosen = xp.argmin(self._losses(D), axis=1, keepdims=True)
        return xp.argmin(xp.where(codes == chosen, self.misfits(D), math.inf), axis=1)

    def ranking(self, D: Distances) -> Array:
        return self._within_classes(self.misfits(D)) - self._of_classes(self.logits(D))

    def standings(self, D: Distances) -> Array:
        # At the sharpness of the logits, the lead over a class is that over its best prototype.
        within = self._calibrated.fit.sharpness * self._within_classes(self.misfits(D))
        return within + self._of_classes(self._losses(D))

    def _margin(self, D: Distances, index: Array) -> Array:
        """(P − P_rival)/(P + P_rival) of the two prototypes' classes."""
        xp = array_namespace(index)
        logits = xp.take_along_axis(self._of_classes(self.logits(D)), index, axis=1)
        return xp.tanh((logits[:, 0] - logits[:, 1]) / 2)

    def _sharing(self, contributions: Array, D: Distances) -> Array:
        return contributions

    def without_calibration(self) -> Self:
        return replace(self, gap_calibration=None)

    def cards(self) -> list[Card]:
        if self.typical is None:
            return super().cards()
        shares = to_host(self.class_shares) * self.typical.shares[self.codes()]
        return [card._replace(share=float(shares[card.position])) for card in super().cards()]

    def _tables_of_answers(self) -> dict[str, Table]:
        found = super()._tables_of_answers()
        if self.prices is not None:
            found["classes"] |= titled("price of", self.classes.tolist(), self.prices)
        return found

    def misfits(self, D: Distances) -> Array:
        """By which the prototypes of one class compete."""
        return D.for_ranking - self._biases

    @property
    def _biases(self) -> Array:
        return 0.0

    def _stands(self, D: Distances, leads: NDArray[Any], farthest: Any, code: int) -> Array:
        """The class must stay the cheapest, even if some rival were impossible."""
        trust = 1.0 if D.known is None else self.gap_fit.trust_at(D.known)
        sharpness = trust * self._calibrated.fit.sharpness
        offsets = self.logits(D) - sharpness * self.scores(D)
        rivals = np.delete(np.arange(len(self.classes)), code)
        log_odds = sharpness * leads + offsets[:, [code]] - offsets[:, rivals]
        prices = 1 - np.eye(len(self.classes)) if self.prices is None else self.prices
        savings = prices[:, rivals] - prices[:, [code]]  # of answering with it, by true class
        at_worst = np.exp(np.minimum(-log_odds, 700)) @ np.minimum(savings[rivals], 0)
        return (savings[code] + at_worst > 0).all(axis=1)

    def _losses(self, D: Distances) -> Array:
        """For each class, −log of its probability, or the log of the mean price of choosing it."""
        if self.prices is None:
            return -self.logits(D)
        P = self.probabilities(D)
        return logarithms(P @ floats_like(self.prices, P))
