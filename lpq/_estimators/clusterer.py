"""What the learners without labels share: scikit-learn's conventions for clusterers."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import array_api_extra as xpx
import numpy as np
from array_api_compat import is_dask_array
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lpq._arguments import check_count
from lpq._arrays import Array, array_namespace, floats_like, read
from lpq._dissimilarities.lp import Lp
from lpq._estimators import settings
from lpq._estimators.data import Data
from lpq._estimators.labels import Labels, warn_if_misaligned
from lpq._estimators.lazy import lazy_on_dask, to_send
from lpq._estimators.trained_model import TrainedModel
from lpq._estimators.weights import row_weights
from lpq._training.initialisation import random_rows, spread_rows
from lpq._training.table import Block


@dataclass(kw_only=True, eq=False, repr=False)
class Clusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, TrainedModel):
    """The arguments that all clusterers share. `KMeans` documents them."""

    n_clusters: Any = field(default=8, kw_only=False)
    smoothing: str = "exact"
    init: Any = "k-means++"
    solver: str = "auto"

    _solvers: ClassVar[tuple[str, ...]] = ("auto", "lloyd", "lbfgs", "waypoint", "adam", "sgd")
    _starts: ClassVar[dict[str, Any]] = {"k-means++": spread_rows, "random": random_rows}
    _keeps_units = True
    _cannot_learn = "without labels it would run to whatever makes all distances small"

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train on a table, as `GLVQ.fit` does. `y` is there for pipelines, and is not used."""
        return self._fit(X, None, sample_weight, None)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Make one stochastic pass over a batch, as `GLVQ.partial_fit` does. "auto" is "sgd"."""
        return self._partial_fit(X, None, sample_weight, None)

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        """The index of each row's nearest centre."""
        return self._from_distances("predict", X, lambda _, R: array_namespace(R).argmin(R, axis=1))

    @lazy_on_dask
    def transform(self, X: Any) -> Array:
        """The `distances` to the centres. Under `p` they are rooted, as in scikit-learn."""
        check_is_fitted(self)
        d = self._dissimilarity
        power = 1 / d.growth if self._is_shorthand and isinstance(d, Lp) else 1.0
        return self._from_distances("transform", X, lambda D, _: D**power)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The negative of `inertia_` on these rows."""
        errors = self._errors(X)
        errors = errors.compute() if is_dask_array(errors) else errors
        weights = row_weights(sample_weight, errors.shape[0])
        return -read(floats_like(weights, errors) @ errors)

    @lazy_on_dask
    def _errors(self, X: Any) -> Array:
        return self._from_distances("score", X, lambda D, _: array_namespace(D).min(D, axis=1))

    @property
    def cluster_centers_(self) -> Array:
        """The centres in the units of X; the same as `prototypes_`."""
        check_is_fitted(self)
        return self.prototypes_

    @property
    def _n_features_out(self) -> int:
        return self.prototypes_.shape[0]

    def _labels(self, X: Any, y: Any, rows: int, sample_weight: Any, classes: Any) -> Labels:
        warn_if_misaligned(X, sample_weight=sample_weight)
        weights = row_weights(sample_weight, rows)
        return Labels(np.zeros(1), np.zeros(rows, int), weights, np.flatnonzero(weights))

    def _settle_counts(self, data: Data, labels: Labels, y: Any) -> None:
        self._counts, self._is_shorthand = [self._count()], settings.is_shorthand(self)
        draws_rows = isinstance(self.init, str) and self.init in Clusterer._starts
        if draws_rows and self._counts[0] > len(data.table):
            raise ValueError(
                f"n_clusters={self.n_clusters} is more than X has rows: n_samples="
                f"{len(data.table)}. Lower it."
            )

    def _count(self) -> int:
        return check_count("n_clusters", self.n_clusters)

    def _auto_rates(self, solver: str) -> tuple[float, float]:
        return (0.1, 0.1) if solver in ("adam", "sgd") else super()._auto_rates(solver)

    def _finish(self, data: Data, *, is_batch: bool, is_last: bool) -> Self:
        self._assign(data)
        return self

    def _assign(self, data: Data) -> int:
        """Set `labels_` and `inertia_`. Return how many centres have rows."""
        table, has_gaps = data.table, data.table.has_gaps
        model, count = to_send(self), self.prototypes_.shape[0]
        xp, width = array_namespace(table.like), self._metric.width(self.prototypes_, has_gaps)
        measure = model._measure(table.like, len(table), has_gaps)

        def of_rows(scaled: Array, first_row: int) -> tuple[Array, Array]:
            D, R = measure(scaled)
            model._check_usable(D, R)
            return xp.argmin(R, axis=1), xp.min(D, axis=1)

        def sums(block: Block) -> tuple[Array, Array]:
            labels, errors = of_rows(block.X, 0)
            members = xpx.one_hot(labels, count, dtype=errors.dtype)
            return block.weights @ errors, xp.sum(members, axis=0)

        if is_dask_array(data.X):  # its labels stay lazy
            error, sizes = table.total(sums, width)
            self.labels_, self.inertia_ = self.predict(data.X), read(error) * self._weight_unit
            return int(read(xp.count_nonzero(sizes)))
        self.labels_, errors = self._by_blocks(data.X, width, of_rows)
        self.inertia_ = read(floats_like(data.weights, errors) @ errors)
        return xp.unique_values(self.labels_).shape[0]
