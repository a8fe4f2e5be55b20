"""The nearest prototype, and the nearest neighbours."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn import neighbors
from sklearn.datasets import load_iris, load_wine
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import cross_val_score

import lpq
from lpq import KNeighborsClassifier, NearestPrototypeClassifier

X, y = load_wine(return_X_y=True)


@pytest.mark.parametrize(("p", "metric"), [(1, "manhattan"), (2, "euclidean")])
def test_class_centres_are_scikit_learns(backend, p, metric):
    expected = neighbors.NearestCentroid(metric).fit(backend.rounded(X), y)
    model = NearestPrototypeClassifier(p=p).fit(backend(X), y)
    assert_allclose(backend.back(model.prototypes_), expected.centroids_, backend.rtol)
    assert_array_equal(model.predict(backend(X)), expected.predict(X))


def test_a_weighted_median_is_that_of_repeated_rows():
    weights = np.random.default_rng(0).integers(4, size=len(y))
    model = NearestPrototypeClassifier(p=1).fit(X, y, weights)
    expected = [np.median(X[y == k].repeat(weights[y == k], axis=0), axis=0) for k in range(3)]
    assert_allclose(model.prototypes_, expected)


@pytest.mark.parametrize("name", ["euclidean", lpq.Lp(3), "jensen_shannon"], ids=str)
def test_other_centres_are_the_minimum_that_scipy_finds(name):
    rows, labels = load_iris(return_X_y=True)
    found = NearestPrototypeClassifier(dissimilarity=name).fit(rows, labels).prototypes_[2]
    best = minimize(lambda w: lpq.pairwise(rows[100:], [w], name).sum(), rows[100:].mean(axis=0))
    assert_allclose(found, best.x, 1e-4)


def test_given_prototypes_keep_their_values_and_their_order():
    prototypes, labels = X[[170, 0, 100, 1]], ["c", "a", "b", "a"]
    model = NearestPrototypeClassifier(prototypes=prototypes, prototype_labels=labels, p=1)
    model.fit(X[:1], ["a"])  # one row, in which every column is constant
    D = cdist(X, prototypes, "cityblock")
    assert_array_equal(model.prototypes_, prototypes)
    assert_allclose(model.distances(X), D)
    assert_array_equal(model.predict(X), np.take(labels, D.argmin(axis=1)))
    assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], model.predict(X))
    with pytest.raises(ValueError, match=r"y has the labels \['d'\]"):
        model.fit(X[:1], ["d"])


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize(("p", "k"), [(1, 1), (1.5, 4), (2, 5), (3, 6), (np.inf, 3)])
def test_neighbours_are_scikit_learns(backend, p, k, weights):
    rows = backend.rounded(np.random.default_rng(0).normal(size=X.shape) + y[:, None])
    arguments = {"n_neighbors": k, "p": p, "weights": weights}
    expected = neighbors.KNeighborsClassifier(algorithm="kd_tree", **arguments).fit(
        rows[::2], y[::2]
    )
    model = KNeighborsClassifier(**arguments).fit(backend(rows[::2]), y[::2])
    (distances, indices), truth = model.kneighbors(backend(rows)), expected.kneighbors(rows)
    assert_allclose(backend.back(distances), truth[0], backend.rtol)
    assert_array_equal(backend.back(indices, floats=False), truth[1])
    probabilities = backend.back(model.predict_proba(backend(rows)))
    assert_allclose(probabilities, expected.predict_proba(rows), atol=backend.rtol)
    assert_array_equal(model.predict(backend(rows)), expected.predict(rows))


def test_more_training_rows_than_one_search_step_and_a_copy_of_them():
    rows = np.random.default_rng(0).normal(size=(9000, 3))
    model, queries = KNeighborsClassifier().fit(rows, np.arange(9000) % 2), rows[::900].copy()
    expected = cdist(queries, rows).argsort(axis=1)[:, :7]
    rows[:] = 0
    assert_array_equal(model.kneighbors(queries, 7, return_distance=False), expected)
    with pytest.raises(ValueError, match="n_neighbors=9001 is more than the 9000"):
        model.kneighbors(queries, 9001)


@pytest.mark.parametrize("kind", [lpq.GRLVQ, lpq.GMLVQ])
def test_neighbours_under_a_learned_metric_are_those_of_its_transform(kind):
    frame = pd.DataFrame(X).add_prefix("c")
    learned = kind(p=1, smoothing="exact").fit(frame[::2], y[::2])
    model = KNeighborsClassifier(metric=learned).fit(frame[::3], y[::3])
    expected = cdist(learned.transform(frame), learned.transform(frame[::3]), "cityblock")
    learned.fit(frame[::-1][:99], y[::-1][:99])  # which must not reach the borrower
    assert_allclose(model.kneighbors(frame)[0], np.sort(expected)[:, :5], atol=1e-10)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame.iloc[:, ::-1])


@pytest.mark.numpy_only
def test_a_metric_is_learned_within_each_fold_unless_it_is_frozen():
    random = np.random.default_rng(0)
    rows, labels = random.normal(size=(60, 200)), np.arange(60) % 2
    learned = lpq.GMLVQ(n_components=1).fit(rows, labels)
    honest, leaky = (
        cross_val_score(KNeighborsClassifier(metric=metric), rows, labels).mean()
        for metric in (learned, FrozenEstimator(learned))
    )
    assert honest < 0.7 < 0.9 < leaky
