"""All estimators, and ways to treat them alike."""

from pathlib import Path

import numpy as np

import lpq

TRAINED = [lpq.LVQ1, lpq.GLVQ, lpq.GRLVQ, lpq.GMLVQ, lpq.LGMLVQ, lpq.RSLVQ, lpq.SupervisedNeuralGas]
CLASSIFIERS = [*TRAINED, lpq.NearestPrototypeClassifier, lpq.KNeighborsClassifier]
CLUSTERERS = [lpq.KMeans, lpq.NeuralGas, lpq.SelfOrganizingMap]
ESTIMATORS = CLASSIFIERS + CLUSTERERS
WITH_METRIC = [kind for kind in TRAINED if kind is not lpq.GLVQ]
WITH_MATRIX = [kind for kind in WITH_METRIC if hasattr(kind, "n_components")]
WITH_WEIGHTS = [kind for kind in ESTIMATORS if kind is not lpq.KNeighborsClassifier]


def make(kind, **arguments):
    """Seeded, and with those of the arguments that the estimator has."""
    known = kind().get_params()
    return kind(**{k: v for k, v in ({"random_state": 0} | arguments).items() if k in known})


def quick(kind, **arguments):
    """`make`, for a short fit on a small table."""
    return make(kind, **{"max_iter": 8, "n_clusters": 3, "n_neighbors": 1} | arguments)


def with_metric(kind, **arguments):
    """`quick`, learning a matrix if it can and relevances if not."""
    is_optional = kind in TRAINED and kind().get_params().get("metric", "fixed") is None
    metric = {"metric": "relevances" if kind is lpq.LVQ1 else "matrix"} if is_optional else {}
    return quick(kind, **metric | arguments)


def solvers_of(kind):
    """Those that take any dissimilarity, or [None] if it has no such argument."""
    if not hasattr(kind, "solver"):
        return [None]
    rules = {lpq.LVQ1: ["sgd"], lpq.SelfOrganizingMap: ["adam", "sgd"]}
    return rules.get(kind, ["lbfgs", "waypoint", "adam", "sgd"]) + ["auto"] * (kind in CLUSTERERS)


def assert_works(model, X):
    """All that the model says of these rows is finite, and agrees."""
    for method in "distances", "transform", "decision_function", "predict_proba":
        assert not hasattr(model, method) or np.isfinite(getattr(model, method)(X)).all(), method
    for name in "prototypes_", "cost_history_", "relevances_":
        values = np.asarray(getattr(model, name, 0))
        assert values.dtype == object or np.isfinite(values).all(), name
    predicted = model.predict(X)
    if hasattr(model, "classes_"):
        P = model.predict_proba(X)
        assert np.allclose(P.sum(axis=1), 1, atol=1e-5)
        assert (P[np.arange(len(P)), model.classes_.searchsorted(predicted)] == P.max(1)).all()
    else:
        assert set(predicted.tolist()) <= set(range(len(model.cluster_centers_)))


def assert_is_lpqs_own(error):
    """Raised by a statement of lpq or a plugin, and not by what that called."""
    trace = error.__traceback__
    while trace.tb_next:
        trace = trace.tb_next
    code = trace.tb_frame.f_code
    line = Path(code.co_filename).read_text("utf-8").splitlines()[trace.tb_lineno - 1]
    if not (trace.tb_frame.f_globals["__name__"].startswith("lpq") and "raise" in line):
        raise error


def outputs(model, X):
    """Numbers that show any change in a fitted model."""
    return model.kneighbors(X)[0] if hasattr(model, "kneighbors") else model.distances(X)
