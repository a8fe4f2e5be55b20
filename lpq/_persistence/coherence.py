"""Whether the parts of a loaded model fit each other. Checksums miss a file that was edited."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._dissimilarities.declarations import Demands
from lpq._estimators.neighbors import KNeighborsClassifier
from lpq._estimators.prototype_classifier import PrototypeClassifier
from lpq._metrics.routes import ArrayRoute


def _is_fitted(model: Any) -> bool:
    return any(name.endswith("_") for name in vars(model))


def probe(model: Any) -> NDArray[Any]:
    """A few distances that depend on the prototypes, scaling, metric and dissimilarity."""
    if not _is_fitted(model):
        return np.empty(0)
    W = model._rows[:4] if hasattr(model, "_rows") else model._scaling(model.prototypes_)
    with np.errstate(all="ignore"):
        X = (W[:2] + W[-1]) / 1.9
        return model._metric.forward(ArrayRoute(model._dissimilarity), X, W).distances


def check_coherent(model: Any) -> None:
    """Raise, with an error of any kind, unless the model has all that it takes to predict."""
    if not _is_fitted(model):
        return
    width, D = model.n_features_in_, probe(model)
    for name, part in vars(model._scaling).items():
        _check_floats(f"the scaling's {name}", part, width)
    _require("the scale", (model._scaling.scale > 0).all())
    _require("the columns", model._columns is None or len(model._columns) == width)
    _require("the metric", D.dtype.kind == "f")
    _require("the dissimilarity", isinstance(model._demands, Demands))
    if isinstance(model, KNeighborsClassifier):
        _check_rows(model, width)
        return
    count = sum(model._counts)
    _check_floats("the prototypes", model.prototypes_, count, width)
    _require("the metric", D.shape[1] == count)
    if isinstance(model, PrototypeClassifier):
        _require("the classes", model.classes_.shape == (len(model._counts),))
        _require(
            "the labels", np.array_equal(model.prototype_labels_, model.classes_[model._codes()])
        )
        apart = 1 - np.eye(count, dtype=D.dtype)[:2]
        _check_floats("the calibration", model._probabilities(apart, apart), 2, len(model._counts))


def _check_rows(model: KNeighborsClassifier, width: int) -> None:
    rows, codes = model.n_samples_fit_, model._row_codes
    _require("the rows", model._rows.shape == (rows, width) and model._rows.dtype.kind == "f")
    like = model._metric.project(model._rows[:1])
    _require("the projected rows", model._projected.shape == (rows, like.shape[1]))
    _require("the projected rows", model._projected.dtype == like.dtype)
    _require("the gaps", model._has_gaps or not np.isnan(model._projected).any())
    _require("the classes", np.array_equal(model._classes_as_given, model.classes_))
    _require("the rows' classes", codes.shape == (rows,) and codes.dtype.kind == "i")
    _require("the rows' classes", 0 <= codes.min() <= codes.max() < len(model.classes_))


def _check_floats(name: str, array: NDArray[Any], *shape: int) -> None:
    _require(name, array.shape == shape and array.dtype.kind == "f" and np.isfinite(array).all())


def _require(name: str, holds: Any) -> None:
    if not holds:
        raise ValueError(f"the rest of the model does not fit {name}")
