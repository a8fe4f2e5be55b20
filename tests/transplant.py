"""Running a test that is written for NumPy on another backend, without its knowing.

Each public method of an estimator moves the model and the table there, does its work, and brings
the model and the result back.
"""

import contextvars
import functools

import numpy as np
import pytest

import lpq
from lpq._arrays import on_device, to_host
from lpq._estimators.base import Estimator, is_fitted
from lpq._table.matrices import as_table
from lpq._training.solvers.stochastic import stochastic
from tests.learners import CLASSIFIERS, CLUSTERERS

METHODS = ["fit", "partial_fit", "predict", "predict_proba", "decision_function"]
METHODS += ["transform", "distances", "kneighbors", "score"]

__name__ = "lpq._transplant"  # lpq's warnings point past the frames of such modules
_is_inside = contextvars.ContextVar("is_inside", default=False)


def suits(test):
    return test.path.parent.name == "estimators" and not test.get_closest_marker("numpy_only")


def _unless_slow(objective, start, **options):
    steps = len(objective) // options["batch_size"] * options["epochs"]
    if steps > 2000 and not objective.route.single_rows:
        pytest.skip("too many steps to take one by one")
    return stochastic(objective, start, **options)


def onto(backend, monkeypatch):
    monkeypatch.setattr("lpq._training.solvers.plan.stochastic", _unless_slow)
    if isinstance(backend([0]), np.ndarray):  # only the route differs
        return

    def moved_table(X):
        table = as_table(X)
        values = table.values
        return table._replace(values=values if on_device(values) else backend.exactly(values))

    for module in "encoding", "reading":
        monkeypatch.setattr(f"lpq._table.{module}.as_table", moved_table)
    methods = [(kind, name) for kind in CLASSIFIERS + CLUSTERERS for name in METHODS]
    for kind, name, method in [(k, n, getattr(k, n)) for k, n in methods if hasattr(k, n)]:
        monkeypatch.setattr(kind, name, _elsewhere(method, backend))


def _moved(model, move):
    """The model, and the one that it borrows a metric from, where `move` puts arrays."""
    if isinstance(source := getattr(model, "metric", None), Estimator):
        model = model.__copy__()
        model.metric = _moved(source, move)
    if not is_fitted(model):
        return model.__copy__()
    return lpq.convert(model, like=move(to_host(model.mean_)))


def _elsewhere(method, backend):
    @functools.wraps(method)
    def wrapper(model, *args, **kwargs):
        if _is_inside.get():
            return method(model, *args, **kwargs)
        there, arguments = _moved(model, backend.exactly), model.get_params(deep=False)
        if callable(callback := arguments.get("callback")):
            there.callback = lambda copy: _as(False, callback, _moved(copy, np.asarray))
        result = _as(True, method, there, *args, **kwargs)
        if result is not there:
            return tuple(map(_back, result)) if isinstance(result, tuple) else _back(result)
        assert backend.holds(there.mean_)
        model.__dict__ = vars(_moved(there, np.asarray)) | arguments
        return model

    return wrapper


def _as(is_inside, function, *args, **kwargs):
    token = _is_inside.set(is_inside)
    try:
        return function(*args, **kwargs)
    finally:
        _is_inside.reset(token)


def _back(result):
    return np.array(to_host(result)) if on_device(result) else result
