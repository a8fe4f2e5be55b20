"""A `Classifier` of subtypes: each prototype has a bias b, and relevances of its own at p = 2.

A class's score is log Σ exp(b_k − d(x, w_k)) over its prototypes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from lpq import smooth
from lpq._arrays import Array, array_namespace, to_host
from lpq._model.mixture import Mixture
from lpq._model.prototypes import Distances, Forward
from lpq._model.tables import titled
from lpq._printing import Table


@dataclass(frozen=True, kw_only=True, eq=False)
class Subtypes(Mixture):
    """Its gaps are never filled."""

    biases: Array
    gap_terms: Array  # what each missing cell adds to each distance

    def distance_function(
        self, rows: int, has_gaps: bool = False, forward: Forward | None = None
    ) -> Callable[[Array], Distances]:
        measure = super().distance_function(rows, has_gaps, forward)

        def with_gap_terms(block: Array) -> Distances:
            skipping = measure(block)
            is_gap = array_namespace(block).astype(skipping.is_gap, block.dtype)
            D = skipping.values + is_gap @ self.gap_terms.T
            return skipping._replace(values=D, for_ranking=D)

        return with_gap_terms if has_gaps else measure

    def completed(self, block: Array) -> Array:
        return block

    def remoteness(self, D: Distances) -> Array:
        return D.least

    def scores(self, D: Distances) -> Array:
        xp = array_namespace(D.values)
        fits = -self.misfits(D)
        ends = pairwise(np.cumsum([0, *self.counts]).tolist())
        scores = xp.stack([smooth.quasi_max(fits[:, a:b], 1.0, axis=1) for a, b in ends], axis=1)
        return scores - xp.max(scores, axis=1, keepdims=True)

    def tables(self) -> dict[str, Table]:
        found = super().tables()
        found["centres"] |= titled("gap", range(self.prototypes.shape[0]), self.gap_terms.T)
        found["metrics"]["bias"] = to_host(self.biases)
        return found

    @property
    def _biases(self) -> Array:
        return self.biases

    def _least_leads(self, gaps: NDArray[Any], code: int) -> NDArray[Any]:
        codes = self.codes()
        ahead = gaps + self.biases[codes == code, None] - self.biases
        over = (-logsumexp(-ahead[..., codes == c], axis=2) for c in np.setdiff1d(codes, code))
        return np.column_stack([logsumexp(each, axis=1) for each in over])

    def _parts(self, block: Array) -> Array:
        xp = array_namespace(block)
        return xp.where(xp.isnan(block)[:, None, :], self.gap_terms, super()._parts(block))
