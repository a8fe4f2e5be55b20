"""Costs, activations and penalties of the user's own."""

import io
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV

import lpq
from lpq._estimators.objective import objective_of
from lpq._registry import names
from tests.own_parts import LogDeterminant, Neighbourhood, Quartic

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, y = load_wine(return_X_y=True)
X, y = X[::2, :5], y[::2]
WITH_A_CONSTANT = np.c_[X[:, :2], np.ones(len(X)), X[:, 2:]]
BAND = np.abs(np.subtract.outer(range(6), range(6))) < 2


@pytest.mark.parametrize("solver", ["lbfgs", "waypoint", "adam"])
def test_a_cost_of_ones_own_trains_as_the_same_one_of_lpq(solver, backend):
    common = {"p": 1, "solver": solver, "max_iter": 5, "tol": 0, "random_state": 0}
    own = lpq.GMLVQ(cost=Neighbourhood(0.5), **common).fit(backend(X), y)
    built_in = lpq.RSLVQ(metric="matrix", sigma=1, **common).fit(backend(X), y)
    assert_allclose(backend.back(own.omega_), backend.back(built_in.omega_), atol=2e-3)


@pytest.mark.parametrize(
    "function", [lambda mu: expit(5 * mu), lambda mu: (f := expit(5 * mu), 5 * f * (1 - f))]
)
@pytest.mark.parametrize("solver", ["lbfgs", "sgd"])
def test_an_activation_may_be_a_function_with_or_without_its_slope(function, solver):
    common = {"solver": solver, "max_iter": 3, "random_state": 0}
    own = lpq.GRLVQ(activation=function, **common).fit(X, y)
    assert_allclose(own.prototypes_, lpq.GRLVQ(beta=5, **common).fit(X, y).prototypes_, 1e-6)


@pytest.mark.parametrize(
    "model",
    [
        lpq.GRLVQ(penalty=Quartic(), cost=Neighbourhood(), dissimilarity="gaussian"),
        lpq.GMLVQ(penalty=LogDeterminant(), activation=np.tanh),
        lpq.GMLVQ(penalty=Quartic(), omega_mask=BAND),
        lpq.GMLVQ(penalty=Quartic(), blind_to=[[1, 2, 0, 0, 1, 30]], p=1),
        lpq.LGMLVQ(penalty=LogDeterminant(), n_components=2, blind_to=[[1, 2, 0, 0, 1, 30]]),
        lpq.LGMLVQ(penalty=Quartic(), metric="relevances", cost=Neighbourhood()),
    ],
    ids=repr,
)
def test_the_whole_gradient_is_that_of_finite_differences(model):
    objective, start = objective_of(model, WITH_A_CONSTANT, y)
    random = np.random.default_rng(0)
    # What starts at 0 stays there.
    steps = [[random.normal(size=a.shape) * (a != 0) for a in start] for _ in range(2)]
    if getattr(model, "omega_mask", None) is not None:
        steps[1][1] = random.normal(size=BAND.shape) * BAND * np.outer(*[np.diag(start[1])] * 2)

    def at(t):
        return tuple(a + 0.1 * b + t * c for a, b, c in zip(start, *steps, strict=True))

    gradient = objective.value_and_gradient(at(0))[1]
    slope = sum(np.sum(g * step) for g, step in zip(gradient, steps[1], strict=True))
    assert_allclose(slope, (objective.value(at(1e-6)) - objective.value(at(-1e-6))) / 2e-6, 1e-5)


@pytest.mark.parametrize("solver", ["lbfgs", "sgd"])
def test_a_penalty_counts_and_spares_the_mask_and_constant_columns(solver, backend):
    model = lpq.GMLVQ(penalty=LogDeterminant(0.05), omega_mask=BAND, solver=solver, max_iter=1)
    model.set_params(regularization=0, random_state=0).fit(backend(WITH_A_CONSTANT[::3]), y[::3])
    omega = backend.back(model.omega_)
    assert not omega[~BAND].any()
    assert not omega[:, 2].any()
    plain = model.set_params(penalty=None).fit(backend(WITH_A_CONSTANT[::3]), y[::3])
    assert np.abs(omega - backend.back(plain.omega_)).max() > 1e-5


def test_on_a_wide_table_a_penalty_gets_a_plain_omega():
    wide = np.random.default_rng(0).normal(size=(12, 40))
    model = lpq.GMLVQ(penalty=LogDeterminant(), max_iter=3).fit(wide, np.arange(12) % 2)
    assert model.omega_.shape == (11, 40)


def test_named_ones_are_saved_with_their_arguments():
    model = lpq.GMLVQ(cost=Neighbourhood(2.0), penalty=LogDeterminant(0.1), max_iter=3).fit(X, y)
    with pytest.raises(ValueError, match=r"cost Neighbourhood has no name.*lpq.register"):
        lpq.save(model, io.BytesIO())
    lpq.register("soft", Neighbourhood)
    lpq.register("logdet", LogDeterminant())
    lpq.save(model, file := io.BytesIO())
    loaded = lpq.load(io.BytesIO(file.getvalue()))
    assert (loaded.cost.rate, loaded.penalty.weight) == (2.0, 0.1)
    assert_allclose(loaded.fit(X, y).omega_, model.omega_)
    assert "soft" not in lpq.available_dissimilarities()
    names.PENALTIES.registered.clear()
    with pytest.raises(ValueError, match=r"needs the penalty 'logdet'.*lpq.register"):
        lpq.load(io.BytesIO(file.getvalue()))


def test_a_search_varies_a_named_one_and_its_name_travels_to_workers():
    lpq.register("soft", Neighbourhood)
    sent = pickle.dumps(lpq.GLVQ(cost="soft", max_iter=3))
    names.COSTS.registered.clear()
    search = GridSearchCV(pickle.loads(sent), {"cost__rate": [0.5]}, cv=2).fit(X, y)
    assert search.best_estimator_.cost.rate == 0.5


class NoSlopes(lpq.Cost):
    def __call__(self, distances, labels, prototype_labels, weights):
        return distances.sum()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lpq.GLVQ(cost=NoSlopes()), "must return a pair.*check_cost"),
        (lpq.GLVQ(cost=Neighbourhood), "instance of a subclass of lpq.Cost"),
        (lpq.GLVQ(cost="hinge"), "Unknown cost 'hinge'"),
        (lpq.GLVQ(cost=Neighbourhood(), beta=3), "beta=3 has no effect"),
        (lpq.GLVQ(activation=np.tanh, beta=3), "beta=3 has no effect"),
        (lpq.GLVQ(activation=np.sum), "in the same shape"),
        (lpq.GRLVQ(penalty=LogDeterminant()), "is for 'matrix'"),
        (lpq.RSLVQ(penalty=Quartic()), "no effect with metric=None"),
    ],
)
def test_a_slip_is_named(model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(X, y)
