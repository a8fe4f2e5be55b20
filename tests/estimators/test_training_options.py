"""`partial_fit`, `warm_start`, `n_init`, early stopping and growth."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_iris, make_blobs
from sklearn.metrics import log_loss
from sklearn.utils import shuffle

import lpq
from lpq._estimators.base import fitted_of
from lpq._rows.source import Block
from tests.learners import CLUSTERERS, TRAINED, make

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, y = shuffle(*load_iris(return_X_y=True), random_state=0)
iterative = pytest.mark.parametrize("kind", TRAINED + CLUSTERERS)


@iterative
def test_the_planned_calls_of_partial_fit_are_a_fit(kind, monkeypatch):
    monkeypatch.setattr(Block, "sorted", lambda rows: rows)  # only `fit` sorts its table
    options = {"solver": "sgd" if kind is lpq.LVQ1 else "adam", "batch_size": 50, "max_iter": 4}
    options |= {"n_init": 1, **({} if kind in CLUSTERERS else {"regularization": 0})}
    if kind in (lpq.LVQ1, lpq.RSLVQ, lpq.SupervisedNeuralGas):
        options["metric"] = "relevances"
    whole, stream = make(kind, **options).fit(X, y), make(kind, **options)
    for _ in range(4):
        stream = pickle.loads(pickle.dumps(stream)).partial_fit(X, y)
    assert_allclose(stream.distances(X), whole.distances(X), 1e-8)
    assert_allclose(stream.cost_history_, whole.cost_history_, 1e-8)


def test_a_stream_of_batches_and_single_rows_learns(trained):
    model = make(trained).partial_fit(X[:15], y[:15], classes=[0, 1, 2])
    for first in range(15, 120, 5):
        model.partial_fit(X[first : first + 5], y[first : first + 5])
    for row in range(120, 150):
        model.partial_fit(X[row : row + 1], y[row : row + 1])
    assert model.score(X, y) > 0.88
    assert log_loss(y, model.predict_proba(X)) < 0.4


def test_a_stream_of_narrow_batches_learns_the_whole_matrix():
    rows = np.random.default_rng(0).normal(size=(6, 20))
    model = fitted_of(lpq.GMLVQ().partial_fit(rows, [0, 1] * 3)).model
    assert type(model.space.metric).__name__ == "Matrix"


def test_a_stream_finds_the_centres_that_its_first_batch_misplaced():
    rows, _ = make_blobs(3000, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    model = lpq.KMeans(n_clusters=3, max_iter=30, random_state=0)
    for batch in np.split(rows, 30):
        model.partial_fit(batch)
    assert model.score(rows) > 1.02 * lpq.KMeans(n_clusters=3, random_state=0).fit(rows).score(rows)


def test_partial_fit_goes_on_gently_after_fit(trained):
    model = make(trained).fit(X, y)
    score, probabilities = model.score(X, y), model.predict_proba(X)
    assert model.partial_fit(X[:1], y[:1]).score(X, y) >= score - 0.02
    assert abs(model.predict_proba(X) - probabilities).mean() < 0.02


@iterative
def test_a_heavy_batch_or_row_throws_no_prototype_out_of_the_data(kind):
    model = make(kind, solver="sgd").partial_fit(X, y)
    model.partial_fit(X, y, sample_weight=np.full(150, 1000))
    model.partial_fit(X[:1], y[:1], sample_weight=[1e6])
    assert abs(model.prototypes_ - X.mean(axis=0)).max() < 6


@pytest.mark.backends("numpy", "numba")
def test_single_steps_reach_the_weighted_mean_under_a_very_heavy_row(backend):
    weights = np.r_[300.0, np.ones(149)]
    model = lpq.KMeans(1, solver="sgd", max_iter=10, n_init=1, random_state=0)
    centre = backend.back(model.fit(backend(X), sample_weight=weights).cluster_centers_)[0]
    assert_allclose(centre, np.average(X, 0, weights), atol=0.1)
    error = np.average(((X - centre) ** 2).sum(axis=1), weights=weights)
    assert_allclose(
        backend.back(model.cost_history_)[-1], fitted_of(model).state.step_scale * error, 1e-4
    )


def test_partial_fit_names_what_it_cannot_take_and_leaves_the_model_whole():
    with pytest.raises(ValueError, match=r"no row of the classes \[3\]"):
        lpq.GLVQ().partial_fit(X, y, classes=[0, 1, 2, 3])
    for name, value in {
        "solver": "waypoint",
        "n_init": 2,
        "early_stopping": True,
        "class_weight": "balanced",
        "prototypes_per_class": "auto",
    }.items():
        with pytest.raises(ValueError, match=f"{name}=.* in partial_fit"):
            lpq.GLVQ(**{name: value}).partial_fit(X, y)
    model = lpq.GLVQ(class_weight={0: 2}, random_state=0).partial_fit(X, y)
    twin = pickle.loads(pickle.dumps(model))
    with pytest.raises(ValueError, match=r"y has the labels \[3\]"):
        model.partial_fit(X, y + 1)
    with pytest.raises(ValueError, match="differs from those of the model"):
        model.partial_fit(X, y, classes=[0, 1])
    assert_array_equal(*(m.partial_fit(X[y > 0], y[y > 0]).prototypes_ for m in (model, twin)))


@iterative
def test_a_warm_start_begins_where_the_last_fit_ended(kind):
    model = make(kind, max_iter=10, warm_start=True).fit(X, y)
    cost, distances = model.cost_history_[-1], model.distances(X)
    assert_allclose(model.set_params(max_iter=0).fit(X, y).distances(X), distances)
    assert_allclose(model.set_params(max_iter=10).fit(X, y).cost_history_[0], cost)
    assert model.cost_history_[-1] <= cost + 0.02


def test_a_warm_start_may_change_p_but_not_the_shape_of_the_model():
    model = lpq.GMLVQ(warm_start=True).fit(X, y)
    assert model.set_params(p=1).fit(X[:60], y[:60]).dissimilarity_.p == 1
    assert_allclose(model.mean_, X.mean(axis=0))
    with pytest.raises(ValueError, match="fitted with prototypes_per_class=1, and cannot go on"):
        model.set_params(prototypes_per_class=2).fit(X, y)
    assert len(model.set_params(warm_start=False).fit(X, y).prototypes_) == 6


def test_a_warm_start_needs_every_class(trained):
    model = make(trained, warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match=r"X has no row of the classes \[2\]"):
        model.fit(X[y < 2], y[y < 2])


@pytest.mark.parametrize("kind", [lpq.GLVQ, lpq.GMLVQ, lpq.RSLVQ, lpq.KMeans])
def test_restarts_keep_the_lowest_cost(kind):
    options = {"prototypes_per_class": 3, "init": "random", "max_iter": 3, "random_state": 1}
    costs = [make(kind, n_init=n, **options).fit(X, y).cost_history_[-1] for n in (1, 2, 4, 12)]
    assert costs == sorted(costs, reverse=True)
    assert costs[-1] < costs[0]


def test_restarts_differ_even_with_one_prototype_a_class():
    starts = []
    lpq.GLVQ(n_init=3, max_iter=1, callback=lambda m: starts.append(m.cost_history_[0])).fit(X, y)
    assert len(set(starts)) == 3


def noisy():
    random = np.random.default_rng(0)
    labels = np.arange(120) % 2
    return random.normal(size=(120, 40)) + 0.3 * labels[:, None], labels


def test_early_stopping_keeps_the_iteration_with_the_least_held_out_cost():
    seen = []
    model = lpq.GLVQ(early_stopping=True, n_iter_no_change=3, random_state=0, tol=0)
    model.set_params(callback=lambda m: seen.append(m.prototypes_)).fit(
        *load_digits(n_class=4, return_X_y=True)
    )
    best = model.validation_history_.argmin()
    assert 0 < best == model.n_iter_ - 3
    assert_array_equal(model.prototypes_, seen[best - 1])
    assert not hasattr(
        model.set_params(early_stopping=False, n_iter_no_change=10).fit(X, y), "validation_history_"
    )


def test_held_out_rows_are_not_trained_on():
    rows, labels = noisy()
    model = lpq.GMLVQ(early_stopping=True, n_iter_no_change=100, random_state=0).fit(rows, labels)
    assert model.validation_history_[-1] > model.cost_history_[-1] + 0.1


@pytest.mark.parametrize("kind", [kind for kind in TRAINED if kind is not lpq.LGMLVQ])
def test_prototypes_grow_in_the_class_that_needs_them(kind):
    centres = [[0, 0], [8, 0], [16, 0], [24, 0], [32, 0], [16, 60]]
    rows, cells = make_blobs(360, centers=centres, cluster_std=0.7, random_state=0)
    labels = np.array(["odd", "even", "odd", "even", "odd", "apart"])[cells]
    model = make(kind, prototypes_per_class="auto").fit(rows, labels)
    counts = dict(zip(*np.unique(model.prototype_labels_, return_counts=True), strict=True))
    assert model.score(rows, labels) == 1
    assert counts["apart"] == 1
    assert 3 <= counts["odd"] <= 6


def test_no_prototypes_grow_where_one_is_enough_or_rows_are_few():
    rows, labels = make_blobs(90, centers=[[0, 0], [9, 9]], random_state=0)
    assert len(lpq.GLVQ(prototypes_per_class="auto").fit(rows, labels).prototypes_) == 2
    assert len(lpq.GLVQ(prototypes_per_class="auto").fit(X[:4], [0, 0, 1, 2]).prototypes_) == 3
    assert len(lpq.GLVQ(prototypes_per_class="auto").fit(X[:9], [0] * 8 + [1]).prototypes_) <= 5
