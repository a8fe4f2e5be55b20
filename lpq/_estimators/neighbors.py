"""The k-nearest-neighbour classifier."""

import copy
import math
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import array_api_extra as xpx
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from lpq._arguments import check_count, check_option
from lpq._arrays import (
    Array,
    array_namespace,
    as_dtype_of,
    in_row_order,
    indices_like,
    nonzero_or_one,
)
from lpq._dissimilarities.lp import Lp
from lpq._dissimilarities.plain import ranking
from lpq._estimators import labels as labelling
from lpq._estimators import settings
from lpq._estimators.classifier import Classifier
from lpq._estimators.lazy import lazy_on_dask
from lpq._estimators.lgmlvq import LGMLVQ
from lpq._estimators.prototype_classifier import PrototypeClassifier
from lpq._inputs import first_cell
from lpq._metrics.dispatch import choose_route
from lpq._metrics.gaps import between_incomplete_rows
from lpq._metrics.metrics import Metric
from lpq._metrics.search import PREPARED

_BORROWED = ("_dissimilarity", "_demands", "_metric", "_scaling", "_columns")


@dataclass(kw_only=True, eq=False, repr=False)
class KNeighborsClassifier(Classifier):
    """The commonest label among the k nearest training rows, under any dissimilarity.

    Parameters
    ----------
    n_neighbors : int, default=5
    weights : {"uniform", "distance"}, default="uniform"
        Whether each neighbour has one vote, or the inverse of its distance. Ties between classes
        go to the first in `classes_`, and ties between rows to the earlier one.
    metric : lpq classifier, optional
        A model, such as a `GMLVQ`, whose scaling, dissimilarity and learned metric to measure
        with. A fitted one is used as it is. An unfitted one is cloned and fitted on the same rows,
        which is what happens in each fold of a cross-validation.
    dissimilarity, p, smoothing, alpha, standardize
        As in `GLVQ`, but `smoothing` is "exact" by default, and an exact l_p works in the units of
        X unless ``standardize=True``. Distances under `p` or a model's l_p are rooted.

    Attributes
    ----------
    metric_ : lpq classifier or None
        The fitted model behind `metric`.
    n_samples_fit_ : int
    classes_, dissimilarity_, mean_, scale_, n_features_in_, feature_names_in_
        As in `GLVQ`.

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> learned = lpq.GMLVQ(p=1).fit(X[::2], y[::2])
    >>> model = lpq.KNeighborsClassifier(metric=learned).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    n_neighbors: int = field(default=5, kw_only=False)
    smoothing: str = "exact"
    weights: str = "uniform"
    metric: Any = None

    _keeps_units = True
    _cannot_learn = "it trains nothing. Learn it with GLVQ, and pass that model as metric"

    def fit(self, X: Any, y: Any) -> Self:
        """Keep a scaled copy of the rows. See `GLVQ.fit`."""
        check_count("n_neighbors", self.n_neighbors)
        check_option("weights", self.weights, ("uniform", "distance"))
        with self._draft() as draft:
            draft._fit(X, y)
        return self

    def kneighbors(
        self, X: Any, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances to the nearest training rows and their positions, the nearest first."""
        distances, indices = self._neighbors("kneighbors", X, n_neighbors)
        return (distances, indices) if return_distance else indices

    @lazy_on_dask
    def predict_proba(self, X: Any) -> Array:
        """Each class's share of the votes. Columns follow `classes_`."""
        return self._votes("predict_proba", X)

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        """The class with the most votes, in the kind of array that `y` was."""
        votes = self._votes("predict", X)
        return labelling.pick(self._classes_as_given, array_namespace(votes).argmax(votes, axis=1))

    def _fit(self, X: Any, y: Any) -> None:
        labelling.warn_if_misaligned(X, y=y)
        self._forget()
        self.metric_ = None if self.metric is None else self._lender(X, y)
        if self.metric_ is None:
            matrix, has_gaps = self._recorded(X)
        else:
            matrix, has_gaps = self.metric_._checked("fit", X)
            public = [name for name in vars(self.metric_) if name.endswith("_in_")]
            self.__dict__.update({name: vars(self.metric_)[name] for name in (*_BORROWED, *public)})
        labels = labelling.encode(y, matrix.shape[0], None, None)
        if self.metric_ is None:
            self._fit_scaling(table := self._table(matrix, has_gaps, labels, 1.0))
            self._metric = Metric()
            self._dissimilarity = self._adapted(table.scaled(self._scaling), 1.0, self._metric)
        is_shorthand = self.metric_ is not None or settings.is_shorthand(self)
        if is_shorthand and isinstance(self._dissimilarity, Lp):
            self._dissimilarity = self._dissimilarity.with_params(root=True)
        self.dissimilarity_ = self._dissimilarity._as_given()
        self.classes_, self.n_samples_fit_ = labels.classes, matrix.shape[0]
        self._classes_as_given = labelling.like(y, labels.classes, matrix)
        self._row_codes, self._has_gaps = indices_like(labels.codes, matrix), has_gaps
        self._rows = in_row_order(as_dtype_of(self._scaling(matrix), self._scaling.mean))
        self._projected = self._metric.project(self._rows)

    def _lender(self, X: Any, y: Any) -> PrototypeClassifier:
        """The fitted model behind `metric`."""
        model = self.metric.estimator if isinstance(self.metric, FrozenEstimator) else self.metric
        if not isinstance(model, PrototypeClassifier):
            raise TypeError(
                f"metric must be an lpq classifier such as lpq.GMLVQ(), got {model!r}. "
                "A name such as 'manhattan' goes to dissimilarity."
            )
        if isinstance(model, LGMLVQ):
            raise ValueError(
                "metric does not take an LGMLVQ: its metrics belong to prototypes, and there is "
                "none between two rows. Use GMLVQ."
            )
        names = ["dissimilarity", "p", "smoothing", "alpha", "standardize"]
        settings.refuse(self, names, "beside metric", "give it to that model")
        return copy.copy(model) if hasattr(model, "prototypes_") else clone(model).fit(X, y)

    def _neighbors(self, method: str, X: Any, k: int | None) -> tuple[Array, Array]:
        X, has_gaps = self._checked(method, X)
        k = check_count("n_neighbors", self.n_neighbors if k is None else k)
        if k > self.n_samples_fit_:
            raise ValueError(
                f"n_neighbors={k} is more than the {self.n_samples_fit_} training rows. Lower it."
            )
        xp, others = array_namespace(X), self.n_samples_fit_
        surrogate, link = ranking(self._dissimilarity)
        route = choose_route(surrogate, X, X.shape[0] * math.prod(self._projected.shape))

        def of_incomplete(block: Array, part: slice) -> Array:
            return between_incomplete_rows(surrogate, self._metric, block, self._rows[part, :])

        def of_block(block: Array, first_row: int) -> tuple[Array, Array]:
            if self._has_gaps or (has_gaps and xp.any(xp.isnan(block))):
                distances, indices = route.search(partial(of_incomplete, block), others, k)
            else:
                projected, relevances = self._metric.project(block), self._metric.relevances()
                distances, indices = route.nearest(projected, self._projected, relevances, k)
            if not xp.all(is_finite := xp.isfinite(distances[:, :1])):
                raise ValueError(
                    f"Row {first_row + first_cell(~is_finite)[0]} of X is at no finite distance "
                    f"from any training row under {self._demands}. It must share an observed cell "
                    "with one, in like units. A divergence needs a small constant added to zeros."
                )
            return link(distances), indices

        distances, indices = self._by_blocks(X, min(others, PREPARED), of_block)
        return distances, indices

    def _votes(self, method: str, X: Any) -> Array:
        distances, indices = self._neighbors(method, X, None)
        xp = array_namespace(distances)
        if self.weights == "uniform":
            shares = xp.astype(distances < math.inf, distances.dtype)
        else:  # relative to the nearest, so that neighbours at distance 0 share all the votes
            nearest = distances[:, :1]
            shares = xp.where(distances == nearest, 1.0, nearest / nonzero_or_one(distances))
        votes = sum(
            xpx.one_hot(xp.take(self._row_codes, rows), len(self.classes_), dtype=shares.dtype)
            * share[:, None]
            for rows, share in zip(
                xp.unstack(indices, axis=1), xp.unstack(shares, axis=1), strict=True
            )
        )
        return votes / xp.sum(votes, axis=1, keepdims=True)
