"""Hard training problems, for every estimator that each applies to."""

import math
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.metrics import adjusted_rand_score

import lpq
from tests.learners import (
    CLUSTERERS,
    TRAINED,
    WITH_MATRIX,
    WITH_METRIC,
    WITH_WEIGHTS,
    assert_works,
    outputs,
    quick,
    solvers_of,
    with_metric,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
both_norms = pytest.mark.parametrize("p", [1, 2])


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def blobs(rows, columns):
    y = np.arange(rows) % 3
    return noise(rows, columns) + 6 * y[:, None], y


@both_norms
@pytest.mark.parametrize("rows", [9, 30])
def test_constant_duplicate_and_empty_columns(estimator_class, p, rows):
    X, y = blobs(rows, 20)
    X[:, 0], X[:, 1], X[:, 2] = 0.1, np.nan, X[:, 3]
    model = with_metric(estimator_class, p=p).fit(X, y)
    assert_works(model, X)
    assert adjusted_rand_score(y, model.predict(X)) == 1
    if hasattr(model, "prototypes_"):
        assert_allclose(model.prototypes_[:, 0], 0.1, 1e-14)
    if estimator_class in WITH_METRIC:
        assert_array_equal(model.relevances_[..., :2], 0)
        assert_allclose(model.relevances_.sum(axis=-1), 1)
    if estimator_class in WITH_MATRIX:
        assert_array_equal(model.lambda_, model.lambda_.mT)
        assert np.linalg.eigvalsh(model.lambda_).min() > -1e-15


@both_norms
def test_six_rows_of_1530_columns_with_a_class_of_one(estimator_class, p):
    y = np.array([0, 0, 0, 1, 1, 2])
    X = noise(6, 1530) + 2 * y[:, None]
    model = with_metric(estimator_class, p=p, prototypes_per_class=1).fit(X, y)
    assert_works(model, X)
    # A map draws neighbouring units to each other's rows, so it need not find the groups.
    if estimator_class is not lpq.SelfOrganizingMap:
        assert adjusted_rand_score(y, model.predict(X)) == 1


def test_a_class_gets_no_more_prototypes_than_it_has_rows(trained):
    with pytest.warns(UserWarning, match=r"one prototype a row: \{'b': 2\}") as caught:
        model = quick(trained, prototypes_per_class=3).fit(noise(7, 2), list("aaaaabb"))
    assert caught[0].filename == __file__
    assert list(model.prototype_labels_) == list("aaabb")


def test_more_centres_or_neighbours_than_rows_are_refused(clusterer):
    with pytest.raises(ValueError, match="n_clusters=4 is more than X has rows"):
        clusterer(4, init="random").fit(noise(3, 2))
    with pytest.raises(ValueError, match="n_neighbors=5 is more than the 3 training rows"):
        lpq.KNeighborsClassifier().fit(noise(3, 2), [0, 1, 1]).predict(noise(1, 2))


@pytest.mark.parametrize("p", [0.5, 1, 2, math.inf])
@pytest.mark.filterwarnings("ignore:Most training")
def test_idle_and_coinciding_prototypes_and_clashing_rows(estimator_class, p):
    X, y = np.array([[0, 0], [0, 0], [1, 2], [2, 1]]), [0, 1, 0, 1]
    start = [[0, 0], [99, 99], [0, 0], [0, 0]]
    options = {"p": p, "smoothing": "exact", "prototypes_per_class": 2, "n_clusters": 4}
    options |= {"max_iter": 6 if estimator_class in (lpq.GLVQ, lpq.GMLVQ) else 2}
    for solver in solvers_of(estimator_class):
        model = quick(estimator_class, solver=solver, **options)
        for width in 2, 9:
            assert_works(model.fit(np.zeros((4, width)), y), np.ones((1, width)))
        given = {"init": start, "prototypes": start, "prototype_labels": [0, 0, 1, 1]}
        assert_works(quick(estimator_class, solver=solver, **options | given).fit(X, y), X)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a"] * 3, "only one class, 'a'"),
        ([0, 1], "X has 3 rows and y has 2"),
        ([0.1, 0.2, 0.7], "continuous"),
    ],
)
def test_labels_that_make_no_classes_are_refused(classifier, y, message):
    with pytest.raises(ValueError, match=message):
        classifier().fit(noise(3, 2), y)


@pytest.mark.parametrize("counts", [[2, 1], np.array([2, 1]), {"b": 1, "a": np.int8(2)}])
def test_counts_by_class(trained, counts):
    X, y = noise(6, 2), list("bababa")
    model = trained(prototypes_per_class=counts, max_iter=np.int64(0))
    assert list(model.fit(X, y).prototype_labels_) == list("aab")
    model.set_params(prototypes_per_class=np.int32(2))
    assert list(model.fit(X, y).prototype_labels_) == list("aabb")


def test_counts_of_centres_and_neighbours_may_be_numpy_integers(clusterer):
    X, y = blobs(9, 2)
    assert len(clusterer(np.int8(4), max_iter=np.uint8(2)).fit(X).cluster_centers_) == 4
    assert lpq.KNeighborsClassifier(np.int8(2)).fit(X, y).kneighbors(X)[1].shape == (9, 2)


@pytest.mark.parametrize("arguments", [{"p": 0}, {"p": math.nan}, {"p": 1, "alpha": -1}])
def test_a_meaningless_exponent_or_steepness_is_named(estimator_class, arguments):
    with pytest.raises(ValueError, match=f"{list(arguments)[-1]} must be a positive number"):
        estimator_class(**arguments).fit(*blobs(30, 2))


@both_norms
def test_balanced_weights_find_a_rare_class(trained, p):
    y = (np.arange(4000) % 200 < 2).astype(int)
    X = noise(4000, 2) + 2 * y[:, None]
    model = quick(trained, p=p, max_iter=20, class_weight="balanced", prototypes_per_class=1)
    predicted, rare = model.fit(X[::2], y[::2]).predict(X[1::2]), y[1::2] == 1
    assert predicted[rare].mean() >= 0.75
    assert predicted[~rare].mean() < 0.2


@both_norms
@pytest.mark.parametrize("kind", WITH_MATRIX)
def test_two_components_find_the_last_columns(kind, p):
    y = np.arange(150) % 3
    X = np.c_[np.ones((150, 4)), noise(150, 8)]
    X[:, -2:] += 4 * np.eye(3, 2)[y]
    model = with_metric(kind, p=p, n_components=2, max_iter=100).fit(X, y)
    assert model.feature_importances_[-2:].sum() > 0.7
    assert model.score(X, y) > 0.95


def test_a_column_of_labels_counts_as_a_vector(classifier):
    X, y = blobs(12, 2)
    with pytest.warns(DataConversionWarning):
        model = quick(classifier).fit(X, y[:, None])
    assert_array_equal(model.predict_proba(X), quick(classifier).fit(X, y).predict_proba(X))


@pytest.mark.parametrize("kind", WITH_WEIGHTS)
def test_rows_without_weight_are_absent_and_so_is_their_class(kind):
    X, y = blobs(30, 3)
    expected, spoiled = quick(kind, p=1).fit(X[y != 1], y[y != 1]), X.copy()
    spoiled[y == 1] = 1e30 if kind in CLUSTERERS else 1e300  # a clusterer still labels them
    models = [quick(kind, p=1).fit(spoiled, y, sample_weight=y != 1)]
    if kind in TRAINED:
        models.append(quick(kind, p=1, class_weight={1: 0}).fit(spoiled, y))
    for model in models:
        assert_array_equal(model.predict(X), expected.predict(X))
        assert_allclose(outputs(model, X), outputs(expected, X), 1e-7)


@pytest.mark.parametrize(
    "kind", [WITH_MATRIX[0], *(pytest.param(k, marks=pytest.mark.slow) for k in WITH_MATRIX[1:])]
)
def test_50000_columns_fit_or_are_refused_at_once(kind, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=5e8))
    X, y = noise(60, 50_000), np.arange(60) % 2
    with pytest.raises(ValueError, match=r"needs (0\.7|1\.4) GB .* n_components"):
        with_metric(kind, prototypes_per_class=1).fit(X, y)
    model = with_metric(kind, prototypes_per_class=1, max_iter=1).fit(X[:4], y[:4])
    assert model.score(X[:4], y[:4]) == 1
    assert model.feature_importances_.shape == (50_000,)
    for name, mend in ("omega_", "transform"), ("lambda_", "relevances_"):
        with pytest.raises(ValueError, match=mend):
            getattr(model, name)


class Interrupted(lpq.Lp):
    def adapt(self, sample):
        raise KeyboardInterrupt


def interrupt(model):
    raise KeyboardInterrupt


def test_a_failed_or_interrupted_fit_changes_nothing(estimator_class):
    X, y = blobs(12, 3)
    fresh, fitted = quick(estimator_class), quick(estimator_class).fit(X, y)
    before, is_trained = outputs(fitted, X), hasattr(fresh, "callback")
    for model in fresh, fitted:
        with pytest.raises(ValueError, match="infinity"):
            model.fit(X[:, :2] * [1, np.inf], y)
        model.set_params(
            **{"callback": interrupt} if is_trained else {"dissimilarity": Interrupted()}
        )
        with pytest.raises(KeyboardInterrupt):
            model.fit(X[:, :2], y == 0)
    assert_array_equal(outputs(fitted, X), before)
    with pytest.raises(NotFittedError):
        fresh.predict(X)


def test_scores_at_the_bottom_of_float32_give_probabilities():
    X = np.array([[0.1, 2e37, 8e16], [0.9, 2e35, 1e16], [0.6, 2e36, 9e17], [0.5, 8e36, 1e18]], "f4")
    model = lpq.GLVQ(dissimilarity="cauchy_schwarz", max_iter=3).fit(X, [0, 1, 0, 0])
    assert_works(model, X)
