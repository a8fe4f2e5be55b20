"""What a fitted prototype classifier does with new rows, however it was trained."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from array_api_compat import device
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from lpq._arguments import warn
from lpq._arrays import Array, array_namespace, indices_like, read, to_host
from lpq._blocks import SAMPLE
from lpq._dissimilarities.plain import ranking
from lpq._estimators.classifier import Classifier
from lpq._estimators.data import Data
from lpq._estimators.labels import pick
from lpq._estimators.lazy import lazy_on_dask
from lpq._estimators.prototype_model import SCALE_IT, PrototypeModel
from lpq._inputs import column_label
from lpq._training.calibration import Calibration, Sample
from lpq._training.costs.glvq import relative_difference


class PrototypeClassifier(OneToOneFeatureMixin, TransformerMixin, Classifier, PrototypeModel):
    """A `PrototypeModel` whose prototypes have labels."""

    prototype_labels_: Array
    _grouping: list[int] | None = None  # the order that puts each class's side by side
    _calibration: Calibration

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        """The label of each row's nearest prototype, in the kind of array that `y` was."""
        winners = self._from_distances(
            "predict", X, lambda _, R: array_namespace(R).argmin(R, axis=1)
        )
        return pick(self.prototype_labels_, winners)

    @lazy_on_dask
    def decision_function(self, X: Any) -> Array:
        """How clearly each row belongs to each class, from −1 to 1.

        The score of a class is (d⁻ − d⁺)/(d⁻ + d⁺), with d⁺ the distance to its nearest prototype
        and d⁻ to the nearest of any other. Columns follow `classes_`. For two classes the result
        is the score of the second, of shape (n_rows,).
        """
        scores = self._from_distances("decision_function", X, self._decisions)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    @lazy_on_dask
    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, from the class scores. The largest is that of `predict`.

        They are calibrated on the training rows. Columns follow `classes_`.
        """
        return self._from_distances("predict_proba", X, self._probabilities)

    @lazy_on_dask
    def transform(self, X: Any) -> Array:
        """The rows as the dissimilarity sees them: scaled, then through the learned metric.

        A missing cell takes the value of the row's nearest prototype.
        """
        X, has_gaps = self._checked("transform", X)
        xp, W = array_namespace(X), self._scaling(self.prototypes_)
        if not has_gaps:
            return self._by_blocks(X, 1, lambda block, _: (self._embed(block),))[0]

        def filled(block: Array, D: Array, R: Array) -> Array:
            nearest = xp.take(W, xp.argmin(R, axis=1), axis=0)
            return self._embed(xp.where(xp.isnan(block), nearest, block))

        return self._from_rows(X, has_gaps, filled)

    def _decisions(self, D: Array, R: Array) -> Array:
        return self._scores(D, R)

    def _probabilities(self, D: Array, R: Array) -> Array:
        xp = array_namespace(D)
        winners = xp.take(indices_like(self._codes(), D), xp.argmin(R, axis=1))
        return self._calibration.probabilities(self._scores(D, R), winners)

    def _codes(self) -> NDArray[Any]:
        """The position of each prototype's label in `classes_`."""
        codes = super()._codes()
        return codes if self._grouping is None else codes[np.argsort(self._grouping)]

    def _sample(self, data: Data, D: Array, R: Array) -> Sample:
        """What calibration needs to know, from the result of `_measure_sample`."""
        X, labels, weights = data.table.sample(SAMPLE)
        parts = self._scores(D, R), labels, weights * data.mean_weight, self._remoteness(X, R)
        return Sample(*(np.array(to_host(part)) for part in parts))

    def _remoteness(self, scaled: Array, R: Array) -> Array:
        """The distance to the nearest prototype, as it would be if the row had all its cells."""
        xp = array_namespace(R)
        observed = xp.sum(xp.astype(~xp.isnan(scaled), R.dtype), axis=1)
        to_all = ranking(self._dissimilarity)[0]._for_more_features
        return to_all(xp.min(R, axis=1), scaled.shape[1] / observed)

    def _embed(self, scaled: Array) -> Array:
        return self._metric.project(scaled)

    def _scores(self, D: Array, R: Array) -> Array:
        """From the distances D. Where those saturate and tie, faint ones from the surrogate's R."""
        xp, scores = array_namespace(D), self._relative_scores(D)
        if R is D:
            return scores
        eps = float(xp.finfo(D.dtype).eps)
        is_tied = xp.max(scores, axis=1, keepdims=True) < 100 * eps
        return xp.where(is_tied, eps**0.5 * self._relative_scores(R), scores)

    def _by_class(self, D: Array) -> Array:
        """The distance to each class's nearest prototype."""
        xp, ends = array_namespace(D), np.cumsum([0, *self._counts]).tolist()
        if self._grouping is not None:
            D = xp.take(D, indices_like(self._grouping, D), axis=1)
        return xp.stack([xp.min(D[:, a:b], axis=1) for a, b in pairwise(ends)], axis=1)

    def _relative_scores(self, D: Array) -> Array:
        own = self._by_class(D)
        return relative_difference(self._rivals(own), own)[0]

    def _rivals(self, own: Array) -> Array:
        """From each class's distance to the least of the other classes."""
        xp = array_namespace(own)
        is_winner = xp.arange(own.shape[1], device=device(own)) == xp.argmin(own, axis=1)[:, None]
        second = xp.min(xp.where(is_winner, math.inf, own), axis=1, keepdims=True)
        return xp.where(is_winner, second, xp.min(own, axis=1, keepdims=True))

    def _warn_of_unseen_cells(self, data: Data) -> None:
        seen = data.observed(len(self.classes_))
        if len(unseen := np.argwhere(~seen & seen.any(axis=0))):
            code, column = unseen[0].tolist()
            more = f", and so for {len(unseen) - 1} more such pairs" if len(unseen) > 1 else ""
            warn(
                f"Class {self.classes_.tolist()[code]!r} has no observed cell in column "
                f"{column_label(self._columns, column)}{more}. Its prototypes keep their start "
                "there, by default the column's mean, and may misjudge rows that have the cell. "
                "Drop the column, or fill in what you know."
            )

    def _check_usable(self, D: Array, R: Array) -> None:
        super()._check_usable(D, R)
        xp = array_namespace(D)
        is_tied = xp.max(self._scores(D, R), axis=1) <= 0
        if 2 * read(xp.count_nonzero(is_tied)) > D.shape[0]:
            warn(
                "Most training rows are equally far from two classes, so their labels are guesses. "
                f"The columns may not vary, or {self._demands} may saturate. {SCALE_IT}"
            )
