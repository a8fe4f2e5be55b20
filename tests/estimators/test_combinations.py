"""Learner × dissimilarity × metric × solver: each learns, or is refused with its reason."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

import lpq
from tests.learners import CLASSIFIERS, CLUSTERERS, make, outputs
from tests.samples import Cauchy, Wide

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

# Positive rows whose classes differ in shape, so that every dissimilarity can tell them apart.
y = np.arange(18) % 3
SHAPES = np.array([[3, 2, 1, 1.0], [1, 3, 2, 1], [1, 1, 2, 3]])
X = SHAPES[y] * np.random.default_rng(0).lognormal(0, 0.06, (18, 4))

DISSIMILARITIES = {name: name for name in lpq.available_dissimilarities()} | {
    "smooth l_1": lpq.Lp(1),
    "smooth l_inf": lpq.Lp(math.inf),
    "mahalanobis": lpq.Mahalanobis(np.eye(4) + 0.2),  # the data's own would hide the classes
    "plain object": Cauchy(),
    "learned width": Wide(),
    "combined": lpq.Combined([("kl", [0, 2]), ("lp", None)]),
}
ALIASES = {"minkowski", "sqeuclidean"}
LEARNERS = [
    *((kind, None) for kind in CLASSIFIERS + CLUSTERERS if kind is not lpq.LGMLVQ),
    *itertools.product(
        [lpq.LVQ1, lpq.LGMLVQ, lpq.RSLVQ, lpq.SupervisedNeuralGas], ["relevances", "matrix"]
    ),
]
SOLVERS = ["lbfgs", "waypoint", "adam", "sgd", "lloyd"]

DIVERGENCES = {"kl", "jensen_shannon", "itakura_saito", "cauchy_schwarz"}
DIVERGENCES |= {"alpha", "beta", "gamma", "renyi"}
NO_MATRIX = DIVERGENCES | {"mahalanobis", "sobolev", "functional", "correlation", "combined"}
NO_MATRIX |= {"canberra", "chi_squared", "hellinger"}
CENTROIDS = {"lp", "manhattan", "kl", "itakura_saito", "beta"}


def reasons(kind, metric, name, solver):
    """What the manual says against a combination."""
    found = []
    if kind is lpq.LVQ1 and metric == "matrix":
        found.append("rows vary least")
    if (metric == "matrix" or kind is lpq.GMLVQ) and name in NO_MATRIX:
        found.append("would change what it compares|would make negative")
    has_cost_with_labels = hasattr(kind, "cost_matrix") and kind is not lpq.LVQ1
    if name == "learned width" and not has_cost_with_labels:
        found.append("cannot learn 'width'")
    if (kind is lpq.LVQ1 and solver != "sgd") or (
        kind is lpq.SelfOrganizingMap and solver in ("lbfgs", "waypoint")
    ):
        found.append("is an update rule")
    elif solver == "lloyd" and (kind not in CLUSTERERS or name not in CENTROIDS):
        found.append("no centroid")
    return found


@pytest.mark.parametrize("name", sorted(set(DISSIMILARITIES) - ALIASES))
@pytest.mark.parametrize(("kind", "metric"), LEARNERS)
def test_each_combination_learns_or_is_refused(kind, metric, name):
    for solver in SOLVERS if hasattr(kind, "solver") else [None]:
        model = make(
            kind, dissimilarity=DISSIMILARITIES[name], solver=solver, n_neighbors=1, beta=4
        )
        if metric:
            model.set_params(metric=metric)
        if solver:
            model.set_params(max_iter=4, **({"batch_size": 6} if solver == "sgd" else {}))
        if solver == "waypoint":  # it takes five steps to find out that they are too long
            model.set_params(learning_rate=0.02)
        if kind in CLUSTERERS:
            model.set_params(n_clusters=3, init=X[:3] ** 0.7, n_init=1)
            if kind is not lpq.KMeans:
                model.set_params(neighborhood=(0.4, 0.2))
        if expected := reasons(kind, metric, name, solver):
            with pytest.raises(ValueError, match="|".join(expected)):
                model.fit(X, y)
            continue
        if solver and kind not in CLUSTERERS:  # a start that leaves something to learn
            blend = 0.5 * SHAPES + 0.5 * SHAPES.mean(axis=0)
            model.set_params(
                prototypes_per_class=2, init=np.repeat(blend, 2, axis=0) * X[:6] ** 0.05
            )
        model.fit(X, y)
        assert np.isfinite(outputs(model, X)).all(), solver
        assert adjusted_rand_score(y, model.predict(X)) > 0.6, solver
        if kind is lpq.LVQ1:
            assert not np.allclose(model.prototypes_, model.init), solver
        elif solver:
            assert model.cost_history_[-1] < model.cost_history_[0], solver


VARIANTS = [
    *((kind, {}) for kind in CLASSIFIERS + CLUSTERERS),
    (lpq.LVQ1, {"metric": "relevances", "batch_size": 6}),
    (lpq.LGMLVQ, {"metric": "relevances", "per": "class", "prototypes_per_class": 2}),
    (lpq.GMLVQ, {"omega_mask": [[1, 1, 0, 0], [0, 0, 1, 1]], "early_stopping": True}),
    (lpq.GLVQ, {"prototypes_per_class": "auto", "n_init": 2, "cost_matrix": np.tri(3, k=-1) + 0}),
    (lpq.RSLVQ, {"metric": "matrix", "cost_matrix": [[0, 1, 2], [1, 0, 0], [3, 1, 0]]}),
    (lpq.GRLVQ, {"dissimilarity": lpq.Combined([("kl", [0, 2]), ("lp", None)])}),
    (lpq.NearestPrototypeClassifier, {"p": 1}),
    (lpq.KNeighborsClassifier, {"metric": lpq.GMLVQ(max_iter=3), "weights": "distance"}),
    (lpq.KMeans, {"p": 1}),
]


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(("kind", "arguments"), VARIANTS)
def test_every_estimator_gives_numpys_result_on_every_backend(backend, kind, arguments, gaps):
    rows = backend.rounded(X)
    if gaps:
        rows[::4, 1] = rows[1::5, 3] = np.nan
    options = {"max_iter": 2, "n_clusters": 3} | arguments
    expected = make(kind, **options).fit(rows, y)
    model = make(kind, **options).fit(backend(rows), y)
    tolerance = 50 * backend.rtol * abs(outputs(expected, rows)).max()
    assert_allclose(
        backend.back(outputs(model, backend(rows))), outputs(expected, rows), 0, tolerance
    )
    for method in "predict_proba", "decision_function", "transform":
        if hasattr(model, method):
            assert np.isfinite(backend.back(getattr(model, method)(backend(rows)))).all()
    assert np.isfinite(model.score(backend(rows), y))
    if hasattr(model, "partial_fit"):
        assert model.partial_fit(backend(rows[:4]), y[:4]).n_iter_ == expected.n_iter_ + 1
