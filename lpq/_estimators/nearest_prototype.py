"""A classifier from prototypes that are given, or are the centres of the classes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lpq._arrays import Array
from lpq._dissimilarities.plain import ranking
from lpq._estimators import labels as labelling
from lpq._estimators import settings
from lpq._estimators.data import Data
from lpq._estimators.prototype_classifier import PrototypeClassifier
from lpq._estimators.solver_arguments import centring
from lpq._metrics.dispatch import choose_route
from lpq._metrics.metrics import Metric
from lpq._training.calibration import Calibration
from lpq._training.coordinates import coordinates_around
from lpq._training.costs.quantization import ClassCentres
from lpq._training.descent import descend
from lpq._training.objective import Objective

_ITERATIONS, _TOLERANCE = 200, 1e-10  # for centres that have no closed form


@dataclass(kw_only=True, eq=False, repr=False)
class NearestPrototypeClassifier(PrototypeClassifier):
    """The label of the nearest of some given prototypes, or of the nearest class centre.

    A class's centre is the point with the least total dissimilarity to its rows: the mean for
    p = 2, the median of each column for p = 1, and otherwise what L-BFGS finds.

    Parameters
    ----------
    prototypes : array of shape (n_prototypes, n_features), optional
        In the units of X. They are used as they are, and `fit` learns only the scaling and the
        calibration of `predict_proba`.
    prototype_labels : array of shape (n_prototypes,), optional
        Their labels, in any order. By default there is one for each of the sorted labels of y.
    dissimilarity, p, smoothing, alpha, standardize
        As in `GLVQ`, but `smoothing` is "exact" by default, and an exact l_p works in the units of
        X unless ``standardize=True``.

    Attributes
    ----------
    prototypes_, prototype_labels_, classes_, dissimilarity_, mean_, scale_, n_features_in_
        As in `GLVQ`.

    Examples
    --------
    >>> import lpq
    >>> X, y = [[0], [1], [50], [7], [8], [9]], ["low"] * 3 + ["high"] * 3
    >>> lpq.NearestPrototypeClassifier(p=1).fit(X, y).prototypes_.tolist()
    [[8.0], [1.0]]
    """

    smoothing: str = "exact"
    prototypes: Any = None
    prototype_labels: Any = None

    _keeps_units = True
    _cannot_learn = "it learns nothing but centres"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the class centres, or take the given prototypes. See `GLVQ.fit`."""
        with self._draft() as draft:
            draft._fit(X, y, sample_weight)
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        given = None
        if self.prototypes is None:
            settings.refuse(self, ["prototype_labels"], "without prototypes", "give those too")
        elif self.prototype_labels is not None:
            given = labelling.as_labels(self.prototype_labels)
            if len(np.unique(given)) < 2:
                raise ValueError("prototype_labels has one class. A classifier needs at least two.")
        labelling.warn_if_misaligned(X, y=y, sample_weight=sample_weight)
        self._forget()
        X, has_gaps = self._recorded(X)
        classes = None if given is None else np.unique(given)
        labels = labelling.encode(y, X.shape[0], sample_weight, None, classes)
        unit = float(labels.weights[labels.kept].mean())
        table = self._table(X, has_gaps, labels, unit)
        self._fit_scaling(table)
        random = np.random.RandomState(0)
        data = Data(table.scaled(self._scaling), max(unit, 1.0), random, X, labels.weights)
        self._metric = Metric()
        self._dissimilarity = self._adapted(data.table, data.mean_weight, self._metric)
        self.dissimilarity_, self.classes_ = self._dissimilarity._as_given(), labels.classes

        given = self.classes_ if given is None else given
        self._counts = np.unique(given, return_counts=True)[1].tolist()
        self._grouping = np.argsort(given, stable=True).tolist()
        self.prototype_labels_ = labelling.like(y, given.copy(), X)
        if self.prototypes is None:
            self._warn_of_unseen_cells(data)
            self.prototypes_ = self._scaling.undo(self._centres(data))
        else:
            name = "prototypes, with one row for each label,"
            self.prototypes_ = 1 * self._given_prototypes(self.prototypes, name, len(given))
        D, R = self._measure_sample(data.table)
        self._check_usable(D, R)
        self._calibration = Calibration(self._sample(data, D, R))

    def _centres(self, data: Data) -> Array:
        d, like = self._dissimilarity, self._scaling.mean
        terms = len(data.table) * len(self._counts) * self.n_features_in_
        terms *= 2 if d.centroid else _ITERATIONS // 10
        W = self._computed_start(
            data, "k-means", choose_route(ranking(d)[0], like, 0), shaken=False
        )
        self._coordinates = coordinates = coordinates_around(W, self._typical(), self._scaling)
        cost, route = ClassCentres(self._full_step(data)), choose_route(d, like, terms)
        objective = Objective(data.table, route, self._metric, cost, (), coordinates, None)
        steps = centring(d, _ITERATIONS, refills=False)(objective, objective.start(W, self._metric))
        (V,), _ = descend(steps, cost, max_iter=_ITERATIONS, tol=lambda _: _TOLERANCE)
        return coordinates.prototypes(V)
