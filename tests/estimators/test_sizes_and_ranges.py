"""Results agree on either side of each size threshold, and in float32 as in float64."""

import math

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.metrics import recall_score

import lpq
from lpq._rows.blocks import SAMPLE
from tests.learners import CLUSTERERS, make, outputs, quick, with_metric

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def blobs(rows):
    y = np.arange(rows) % 3
    return np.random.default_rng(0).normal(size=(rows, 4)) + 4 * np.eye(3, 4)[y], y


@pytest.mark.numpy_only
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("lpq._metrics.dispatch.FUSED_FROM", 0),
        ("lpq._rows.blocks.BLOCK_CELLS", 1),
        ("lpq._rows.source._SCALED_ONCE", 0),
    ],
    ids=["kernels", "blocks", "scaled copy"],
)
@pytest.mark.parametrize("p", [1, 2])
def test_a_model_is_the_same_on_either_side_of_a_threshold(
    estimator_class, p, name, value, monkeypatch
):
    X, y = blobs(150)
    gappy = np.where(np.arange(600).reshape(150, 4) % 37 == 0, np.nan, X)

    def answers():
        model = with_metric(estimator_class, p=p, max_iter=2).fit(gappy, y)
        return outputs(model, X), getattr(model, "predict_proba", model.predict)(gappy)

    expected = answers()
    monkeypatch.setattr(name, value)
    for ours, theirs in zip(answers(), expected, strict=True):
        assert_allclose(ours, theirs, 1e-5, 1e-5)


@pytest.mark.parametrize("kind", [lpq.GMLVQ, lpq.RSLVQ, lpq.NearestPrototypeClassifier, lpq.KMeans])
def test_rows_beyond_the_sample_change_a_model_no_more_than_any_rows_do(kind):
    X, y = blobs(SAMPLE + 30)
    below, above = (make(kind, n_clusters=3).fit(X[:rows], y[:rows]) for rows in (SAMPLE, len(X)))
    if kind in CLUSTERERS:
        assert_allclose(above.score(X), below.score(X), 1e-3)
    else:
        assert np.abs(above.predict_proba(X) - below.predict_proba(X)).mean() < 2e-3


@pytest.mark.numpy_only
@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("sizes", [(3, 3, 3, 3), (300, 2, 1, 1)], ids=str)
def test_k_means_finds_small_far_groups_as_scikit_learn_does(sizes, chunked):
    X = np.random.default_rng(0).normal(size=(60_000, 2))
    X[: sum(sizes)] += 1000 * np.repeat([[1, 0], [0, 1], [-1, 0], [0, -1]], sizes, axis=0)
    found = lpq.KMeans(5, random_state=0).fit(da.from_array(X, 25_000) if chunked else X)
    assert_allclose(found.inertia_, KMeans(5, n_init=4, random_state=0).fit(X).inertia_, 1e-6)


def test_an_idle_centre_goes_to_the_furthest_of_all_rows():
    X = np.random.default_rng(0).normal(size=(60_000, 2))
    X[1] = 500
    centres = lpq.KMeans(2, init=[[0, 0], [-1e4, 0]]).fit(X).cluster_centers_
    assert_allclose(centres[1], 500)


@pytest.mark.parametrize("arguments", [{}, {"n_components": 2}], ids=str)
def test_a_class_that_a_sample_would_miss_is_found_and_calibrated(arguments):
    X, y = blobs(100_000)
    y = np.where(np.arange(len(y)) < 4, 2, y % 2)
    X = X - 4 * np.eye(3, 4)[np.arange(len(y)) % 3] + 9 * np.eye(3, 4)[y]
    model = lpq.GMLVQ(class_weight="balanced", max_iter=3, **arguments).fit(X, y)
    assert recall_score(y, model.predict(X), average=None).min() > 0.99
    assert model.predict_proba(X[:4])[:, 2].min() > 0.9


@pytest.mark.parametrize("p", [1, 2])
def test_the_centre_of_a_long_float32_column_is_exact(p):
    X = np.arange(1_000_001, dtype=np.float32)[:, None]
    model = lpq.KMeans(1, p=p, n_init=1).fit(X)
    assert model.cluster_centers_.item() == 500_000
    assert_allclose(model.inertia_, np.sum(np.abs(X.astype(float) - 500_000) ** p), 1e-6)


@pytest.mark.parametrize("p", [1, 2])
def test_long_float32_columns_with_an_offset_and_weights_agree_with_float64(p):
    random, y = np.random.default_rng(0), np.arange(400_000) % 2
    X = (random.normal(size=(400_000, 2)) + 1e4 + 6 * y[:, None]).astype(np.float32)
    weights = random.uniform(1e-50, 2e-50, len(y))
    for kind in lpq.NearestPrototypeClassifier, lpq.KMeans, lpq.GRLVQ:
        model = make(kind, p=p, n_clusters=2, n_init=1, max_iter=3 * (kind is lpq.KMeans))
        prototypes, scale = model.fit(X, y, weights).prototypes_, model.scale_
        model.fit(X.astype(float), y, weights)
        assert_allclose(np.sort(prototypes, axis=0), np.sort(model.prototypes_, axis=0), 0, 3e-3)
        assert_allclose(scale, model.scale_, 1e-5)


@pytest.mark.parametrize("size", [1e-30, 1e30])
def test_extreme_float32_magnitudes_give_the_same_labels_or_an_error(estimator_class, size):
    X, y = blobs(60)
    expected = quick(estimator_class).fit(X, y).predict(X)
    rows, message = (X * size).astype(np.float32), "standardize=True"
    try:
        assert_array_equal(quick(estimator_class).fit(rows, y).predict(rows), expected)
    except ValueError as error:
        message = str(error)
    assert "standardize=True" in message or "not finite" in message
    model = quick(estimator_class, standardize=True)
    assert_array_equal(model.fit(rows, y).predict(rows), model.fit(X, y).predict(X))


def test_a_range_beyond_the_float_type_is_no_constant():
    with pytest.raises(ValueError, match="range of column 1 of X is too large for float32"):
        lpq.GLVQ().fit(np.array([[0, -3e38], [1, 3e38]], np.float32), [0, 1])


@pytest.mark.parametrize(("p", "cell", "relevance"), [(7.3, 3e5, 0.01), (1.5, 1e26, 1e-4)])
def test_a_small_relevance_brings_back_a_power_that_would_overflow(backend, p, cell, relevance):
    d, X = lpq.Lp(p, "exact"), backend([[0, 0]] * 20)
    D = lpq.pairwise(X, backend([[0, cell]]), d, relevances=[1, relevance])
    assert_allclose(backend.back(D), relevance * cell**p, 1e-4)


@pytest.mark.parametrize("size", [1e-30, 1e30])
@pytest.mark.parametrize("p", [1.5, 2, 5, math.inf])
def test_nearest_keeps_its_order_where_powers_leave_the_range(backend, p, size):
    X, d = blobs(40)[0], lpq.Lp(p, "exact")
    found = lpq.nearest(backend(X * size), backend(X[::2] * size), d, k=3)[1]
    assert_array_equal(backend.back(found, floats=False), lpq.nearest(X, X[::2], d, k=3)[1])
