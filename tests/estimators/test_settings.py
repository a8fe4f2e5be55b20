import math

import numpy as np
import pytest
from sklearn.datasets import load_iris

import lpq
from lpq import GLVQ, GMLVQ, GRLVQ, Lp
from tests.learners import CLUSTERERS, make
from tests.own_parts import Neighbourhood, Quartic

X, y = load_iris(return_X_y=True)

# For each argument, a value away from the default, and what else it needs to have a meaning.
CHANGES = {
    "dissimilarity": ("chebyshev", {}),
    "p": (1, {}),
    "smoothing": ("soft", {"p": 1}),
    "alpha": (5, {"p": 1}),
    "prototypes_per_class": (2, {}),
    "init": ("random", {}),
    "activation": ("swish", {}),
    "beta": (3, {}),
    "standardize": (None, {}),
    "class_weight": ({1: 5}, {}),
    "solver": ("waypoint", {}),
    "max_iter": (2, {}),
    "tol": (0.5, {"max_iter": 100, "n_clusters": 8, "init": "random"}),
    "learning_rate": (0.3, {"solver": "waypoint"}),
    "schedule": ("inverse", {"solver": "adam"}),
    "batch_size": (10, {"solver": "adam"}),
    "random_state": (1, {"solver": "adam"}),
    "callback": (lambda model: True, {}),
    "regularization": (50, {}),
    "sparsity": (0.1, {"regularization": 2}),
    "relevances_init": ([1, 2, 3, 4], {}),
    "n_components": (2, {}),
    "omega_init": (np.tri(4), {}),
    "omega_mask": (np.tri(4), {}),
    "blind_to": (2, {}),
    "penalty": (Quartic(), {}),
    "cost": (Neighbourhood(), {}),
    "n_init": (
        10,
        {"random_state": 2, "prototypes_per_class": 3, "n_clusters": 12, "init": "random"},
    ),
    "cost_matrix": ([[0, 1, 1], [1, 0, 9], [1, 1, 0]], {}),
    "early_stopping": (True, {}),
    "validation_fraction": (0.5, {"early_stopping": True}),
    "n_iter_no_change": (1, {"early_stopping": True, "max_iter": 100, "random_state": 3}),
    "metric": ("relevances", {}),
    "per": ("class", {"prototypes_per_class": 2}),
    "sigma": (3.0, {}),
    "calibrate": (False, {}),
    "neighborhood": (2.0, {}),
    "n_clusters": (4, {}),
    "n_neighbors": (2, {}),
    "weights": ("distance", {}),
    "prototypes": (X[::50], {}),
    "prototype_labels": ([2, 1, 0], {"prototypes": X[::50]}),
}
METRIC_ARGUMENTS = {"regularization", "sparsity", "relevances_init"}
METRIC_ARGUMENTS |= {"n_components", "omega_init", "omega_mask", "blind_to", "penalty"}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_every_argument_changes_the_model(estimator_class, monkeypatch):
    monkeypatch.setattr("lpq._metrics.dispatch.FUSED_FROM", 0)  # single steps are slow in Python
    defaults = estimator_class().get_params()
    for name in sorted(set(defaults) - {"verbose", "warm_start"}):  # those have their own tests
        value, context = CHANGES[name]
        context = {"max_iter": 8} | context
        if name in METRIC_ARGUMENTS:
            matrix = name != "relevances_init" and estimator_class is not lpq.LVQ1
            context["metric"] = "matrix" if matrix else "relevances"
        if name == "standardize":
            value = not hasattr(estimator_class, "regularization") or (
                defaults.get("metric", "learned") is None
            )
        if name == "metric" and estimator_class is lpq.KNeighborsClassifier:
            value = GMLVQ()
        if name in ("smoothing", "alpha"):
            context["smoothing"] = "quasi"
        if estimator_class is lpq.LVQ1:
            context["solver"] = "sgd"
            context["learning_rate"] = 0.05 if name == "n_iter_no_change" else "auto"
            if name == "solver":
                continue  # it has one
        if estimator_class in CLUSTERERS and (
            name == "solver" or context.get("solver") == "waypoint"
        ):
            context, value = (
                ({}, "sgd") if name == "solver" else (context | {"solver": "sgd"}, value)
            )
        if name == "tol" and "neighborhood" in defaults:
            context["neighborhood"] = 0.5
        if estimator_class is lpq.KMeans:
            context.setdefault("n_init", 1)

        def result(model):
            model.fit(X, y)
            found = model.predict_proba(X) if hasattr(model, "classes_") else model.distances(X)
            return found.ravel()[-300:].tolist(), getattr(model, "n_iter_", 0)

        model = make(estimator_class, **context)
        (before, iterations), (after, later) = (
            result(model),
            result(model.set_params(**{name: value})),
        )
        assert not np.allclose(before, after) or iterations != later, name


@pytest.mark.parametrize(
    "arguments",
    [
        {"p": 1, "dissimilarity": "manhattan"},
        {"smoothing": "soft", "dissimilarity": Lp(1)},
        {"alpha": 5, "dissimilarity": Lp(1)},
        {"alpha": 5, "smoothing": "exact", "p": 1},
        {"beta": 5, "activation": "identity"},
        {"learning_rate": 0.1},
        {"batch_size": 8},
        {"schedule": "linear", "solver": "waypoint"},
    ],
)
def test_an_argument_without_effect_is_refused(learner, arguments):
    with pytest.raises(ValueError, match=f"{next(iter(arguments))}=.* has no effect"):
        learner(**arguments).fit(X, y)


@pytest.mark.parametrize("arguments", [{"alpha": 5}, {"smoothing": "soft", "p": 3}])
def test_smoothing_what_is_smooth_gets_a_warning(arguments):
    with pytest.warns(UserWarning, match="has no effect at p=") as caught:
        GLVQ(**arguments).fit(X, y)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "model",
    [
        GLVQ(p=0),
        GLVQ(activation="relu"),
        GLVQ(beta=-1),
        GLVQ(standardize="yes"),
        GLVQ(solver="newton"),
        GLVQ(max_iter=1.5),
        GLVQ(tol=math.nan),
        GLVQ(callback="print"),
        GLVQ(class_weight="equal"),
        GLVQ(class_weight={0: -1}),
        GLVQ(class_weight={"0": 2}),
        GLVQ(init="means"),
        GLVQ(init=None),
        GMLVQ(omega_init="identity"),
        GLVQ(init=np.zeros((2, 4))),
        GLVQ(prototypes_per_class=0),
        GLVQ(prototypes_per_class=[1, 2]),
        GLVQ(prototypes_per_class={0: 1, 1: 1}),
        GLVQ(learning_rate=(0.1, 0.1), solver="sgd"),
        GLVQ(batch_size=0, solver="sgd"),
        GLVQ(schedule="step", solver="sgd"),
        GRLVQ(regularization=-1),
        GRLVQ(sparsity=-1),
        GRLVQ(relevances_init=[0, 0, 0, 0]),
        GRLVQ(relevances_init=[1, 1, 1, -1]),
        GMLVQ(n_components=5),
        GMLVQ(n_components=0),
        GMLVQ(omega_init=np.eye(3)),
        GMLVQ(omega_init=np.eye(4), n_components=2),
        GMLVQ(omega_mask=np.ones((2, 3))),
        GMLVQ(omega_mask=np.zeros((2, 4))),
        GMLVQ(omega_mask=np.full((2, 4), 0.5)),
        GMLVQ(omega_mask=np.eye(4), omega_init=1 - np.eye(4)),
        GLVQ(n_init=0),
        GLVQ(n_init=2, init=X[::50]),
        GLVQ(prototypes_per_class="many"),
        GLVQ(prototypes_per_class="auto", init=X[::50]),
        GLVQ(warm_start="yes"),
        GLVQ(early_stopping=True, validation_fraction=1),
        GLVQ(early_stopping=True, validation_fraction=1e-4),
        GLVQ(early_stopping=True, n_iter_no_change=0),
        GLVQ(cost_matrix=np.ones((3, 3))),
        GLVQ(cost_matrix=np.eye(3) - 1),
        GLVQ(cost_matrix=1 - np.eye(2)),
        GLVQ(cost_matrix=1 - np.eye(3), activation="identity"),
        lpq.LGMLVQ(per="row"),
        lpq.LGMLVQ(metric=None),
        lpq.LGMLVQ(relevances_init=[1, 2, 3, 4]),
        lpq.LVQ1(metric="matrix"),
        lpq.LVQ1(sparsity=0.1),
        lpq.RSLVQ(sigma=0),
        lpq.RSLVQ(omega_init=np.eye(4)),
        lpq.SupervisedNeuralGas(neighborhood=(1, 2, 3)),
        lpq.SupervisedNeuralGas(neighborhood=2, prototypes_per_class=1),
        lpq.NearestPrototypeClassifier(prototypes=X[:2]),
        lpq.NearestPrototypeClassifier(prototype_labels=[0, 1, 2]),
        lpq.KNeighborsClassifier(n_neighbors=0),
        lpq.KNeighborsClassifier(weights="gaussian"),
        lpq.KNeighborsClassifier(metric="manhattan"),
        lpq.KNeighborsClassifier(metric=lpq.LGMLVQ()),
        lpq.KNeighborsClassifier(metric=GMLVQ(), p=1),
        lpq.KMeans(n_clusters=151),
        lpq.KMeans(init="k-means"),
        lpq.NeuralGas(neighborhood=0),
        lpq.SelfOrganizingMap(n_clusters=(3, 0)),
        lpq.SelfOrganizingMap(n_clusters=(3, 3, 3)),
    ],
    ids=lambda model: " ".join(repr(model).split())[:60],
)
def test_a_bad_value_is_refused_by_name(model):
    with pytest.raises((ValueError, TypeError)) as caught:
        model.fit(X, y)
    named = [name for name in model.get_params() if f"{name}=" in repr(model)]
    assert any(name in str(caught.value) for name in named)


def test_negative_weights_are_refused():
    with pytest.raises(ValueError, match="sample_weight is negative in row 0"):
        GLVQ().fit(X, y, y - 1)
