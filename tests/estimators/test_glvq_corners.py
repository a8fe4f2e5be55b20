"""Corners of the GLVQ family, beyond those that every estimator must handle."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.utils import compute_sample_weight

from lpq import GLVQ, GMLVQ, GRLVQ, Lp

both_norms = pytest.mark.parametrize("p", [1, 2])


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def test_a_column_that_was_constant_is_ignored_later(learner, wine):
    X, y = wine
    model = learner(p=1).fit(np.c_[X, np.ones(178)], y)
    assert_allclose(model.distances(np.c_[X, 1e9 * y]), learner(p=1).fit(X, y).distances(X), 1e-4)


@both_norms
@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
def test_units_change_no_prediction(learner, p, load):
    X, y = load(return_X_y=True)
    expected = learner(p=p).fit(X[::2], y[::2]).predict(X)
    tables = [X * 1e-6, X * 1e6, X + 1e6, X * 1e-200, X * 1e200]
    if learner is not GLVQ:
        tables.append(X * np.r_[1e6, np.ones(X.shape[1] - 1)])
    for table in tables:
        assert_array_equal(learner(p=p).fit(table[::2], y[::2]).predict(table), expected)


def test_more_components_than_rows():
    X, y = noise(6, 30), [0, 1] * 3
    model = GMLVQ(n_components=20).fit(X, y)
    assert np.linalg.matrix_rank(model.omega_) == 20
    assert model.score(X, y) == 1


@both_norms
def test_a_weight_is_a_number_of_repeats(learner, wine, p):
    X, y = wine
    weights = np.arange(178) % 4
    model = learner(p=p, max_iter=10, tol=1, class_weight="balanced")
    expected = model.fit(X.repeat(weights, axis=0), y.repeat(weights)).predict_proba(X)
    assert_allclose(model.fit(X, y, weights).predict_proba(X), expected, atol=1e-9)


@pytest.mark.parametrize("count", [1, 2])
def test_overflow_is_explained_and_the_mend_works(wine, count):
    with pytest.raises(ValueError, match="root=True"):
        GLVQ(p=1000, prototypes_per_class=count).fit(*wine)
    model = GLVQ(dissimilarity=Lp(1000, root=True), prototypes_per_class=count, random_state=0)
    assert model.fit(*wine).score(*wine) > 0.9


def test_a_row_beyond_all_distances_is_named(wine):
    X, y = wine
    with (
        pytest.raises(ValueError, match="Row 1 of X is so far"),
        warnings.catch_warnings(action="ignore"),
    ):
        GRLVQ().fit(X, y).distances([X[0], X[1] * 1e200])


def test_class_weights_keep_labels_that_look_like_numbers_apart():
    X, y = noise(40, 2), np.array(["1", "01"] * 20)
    model = GLVQ(class_weight={"01": 3, "1": 1, "absent": 2}).fit(X, y)
    assert_array_equal(model.prototypes_, GLVQ().fit(X, y, [1, 3] * 20).prototypes_)


def test_balanced_weights_are_scikit_learns():
    X, y = noise(40, 2), np.arange(40) % 5 == 0
    expected = GRLVQ().fit(X, y, compute_sample_weight("balanced", y)).cost_history_
    assert_allclose(GRLVQ(class_weight="balanced").fit(X, y).cost_history_, expected)


def test_a_large_table_with_alternating_labels_is_sampled_fairly():
    y = np.arange(8192) % 2
    X = noise(8192, 6) + np.eye(6)[5] * y[:, None]
    assert GMLVQ(n_components=1, max_iter=0).fit(X, y).relevances_[5] > 0.9


@pytest.mark.parametrize("count", [1, 2])
def test_one_huge_spike_costs_no_class(learner, wine, count):
    X, y = wine
    spiked = X.copy()
    spiked[0, 0] = 999
    with pytest.warns(UserWarning, match="999 in column 0, row 0"):
        model = learner(p=1, prototypes_per_class=count, random_state=0).fit(spiked, y)
    assert model.score(X[1:], y[1:]) > 0.95


@pytest.mark.filterwarnings("ignore:The cost was still falling")
@pytest.mark.parametrize("form", [{"p": 0.5, "smoothing": "exact"}, {"p": 0.3}])
def test_integer_data_does_not_trap_the_start_in_a_cusp(learner, form):
    X, y = load_digits(n_class=4, return_X_y=True)
    history = learner(max_iter=20, tol=0, **form).fit(X[:200], y[:200]).cost_history_
    assert history[-1] < 0.9 * history[0]


def test_a_column_that_varies_by_rounding_is_constant(metric_learner, wine):
    X, y = wine
    total = (np.exp(X) / np.exp(X).sum(axis=1, keepdims=True)).sum(axis=1)
    assert np.ptp(total) > 0
    assert metric_learner().fit(np.c_[X, total], y).relevances_[-1] == 0


def test_a_column_of_subnormal_numbers_counts(metric_learner):
    y = np.arange(40) % 2
    X = np.float32(np.c_[noise(40), 1e-42 * y])
    assert metric_learner().fit(X, y).score(X, y) == 1


def test_small_weights_do_not_strengthen_the_penalties(metric_learner, wine):
    X, y = wine
    model = metric_learner(max_iter=10, tol=1)
    expected = model.fit(X, y).predict_proba(X)
    assert_allclose(model.fit(X, y, np.full(178, 1 / 178)).predict_proba(X), expected, atol=1e-9)


def test_series_are_read_by_label():
    X, y = pd.DataFrame(noise(12, 2), columns=["a", "b"]), pd.Series([0, 1] * 6, dtype=object)
    by_label = pd.Series({1: 2, 0: 1})
    model = GLVQ(prototypes_per_class=by_label, class_weight=by_label, max_iter=0).fit(X, y)
    assert list(model.prototype_labels_) == [0, 1, 1]
    assert model.score(X, y) == np.mean(model.predict(X) == y)
    for model in GRLVQ(relevances_init=pd.Series({"b": 1, "a": 0})), GLVQ(init=X[["b", "a"]][:2]):
        with pytest.raises(ValueError, match="column 'b' where X has 'a'"):
            model.fit(X, y)
    model = GLVQ(init=X[:2].astype("Float64"), max_iter=0).fit(X, y)
    assert_allclose(model.prototypes_, X[:2])


def test_sparsity_on_a_wide_square_matrix_gets_a_warning():
    with pytest.warns(UserWarning, match="Set n_components, or use GRLVQ") as caught:
        GMLVQ(sparsity=0.1, max_iter=0).fit(noise(4, 9), [0, 0, 1, 1])
    assert caught[0].filename == __file__
