"""From a classifier to the bare parts that give its distances, and back."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, to_host
from lpq._dissimilarities.contract import Dissimilarity
from lpq._estimators.base import Fitted, fitted_of, labelled_of, like_of, with_fitted
from lpq._estimators.conversion import convert
from lpq._estimators.glvq import GLVQ, GMLVQ, GRLVQ
from lpq._estimators.lvq import LVQClassifier
from lpq._estimators.nearest_prototype import NearestPrototypeClassifier
from lpq._metrics.metrics import Matrix, Metric, Relevances
from lpq._table.labels import as_labels
from lpq._table.scaling import Scaling
from lpq._training.coordinates import coordinates_around

_LEARNERS: dict[type, type[LVQClassifier]] = {Metric: GLVQ, Relevances: GRLVQ, Matrix: GMLVQ}


class Parts(NamedTuple):
    """All that lies between a row and its distances."""

    dissimilarity: Dissimilarity
    scaling: Scaling
    metric: Metric  # none, plain relevances or a plain matrix
    W: Array  # scaled
    codes: NDArray[Any]  # the position of each prototype's class


def parts_of(estimator: Any) -> Parts:
    """In NumPy."""
    is_known = isinstance(estimator, LVQClassifier | NearestPrototypeClassifier)
    if not is_known or labelled_of(estimator).space.metric.is_local:
        raise TypeError(
            "A layer takes a classifier with one metric for all prototypes, such as GMLVQ, got "
            f"{type(estimator).__name__}."
        )
    model = labelled_of(convert(estimator, like=to_host(like_of(estimator))))
    if (space := model.space).encoding.special:
        raise ValueError(
            "A layer takes plain numbers. Encode text and dates, drop IDs and codes, and fit again."
        )
    metric = Matrix(space.omega()) if space.has_matrix else space.metric
    return Parts(space.dissimilarity, space.scaling, metric, model.scaled, model.codes())


def estimator_of(parts: Parts, X: Any, y: Any) -> LVQClassifier:
    """One that holds these parts, and is calibrated on these rows."""
    d, scaling, metric, W, codes = parts
    counts = np.bincount(codes).tolist()
    W = W[np.argsort(codes, kind="stable")]
    if (found := len(np.unique(as_labels(y)))) != len(counts):
        raise ValueError(f"y has {found} classes, and the layer {len(counts)}. Give rows of each.")
    prototypes = scaling.undo(W)
    learner = _LEARNERS[type(metric)]
    arguments: dict[str, Any] = {"prototypes_per_class": counts, "standardize": False}
    if (scaling.scale != 1).any():
        arguments["standardize"] = "auto"
    if isinstance(metric, Matrix):
        arguments["n_components"] = metric.components
    arguments["dissimilarity"] = d._as_given()
    # A first fit of no iterations reads the columns. A second one calibrates the given parts.
    estimator = learner(**arguments, init=prototypes, max_iter=0, warm_start=True).fit(X, y)
    fitted = fitted_of(convert(estimator, like=W))
    assert fitted.state is not None
    space = replace(fitted.model.space, scaling=scaling, metric=metric, dissimilarity=d)
    model = replace(labelled_of(estimator), space=space, prototypes=prototypes)
    state = replace(fitted.state, initial_metric=metric, coordinates=coordinates_around(W, space))
    estimator = with_fitted(estimator, Fitted(model, state, fitted.structure)).fit(X, y)
    defaults = learner()
    return estimator.set_params(init=defaults.init, max_iter=defaults.max_iter, warm_start=False)
