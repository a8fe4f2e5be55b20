"""A few wild cells ruin no scale, and rows far outside the training range are named."""

import warnings

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import train_test_split

import lpq
from tests.learners import TRAINED, make, quick

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def split(load):
    X, y = load(return_X_y=True)
    return train_test_split(X, y, random_state=0, stratify=y)


def coded(X, code=9999):
    X = X.copy()
    X[5, 2] = X[17, 3] = code
    return X


@pytest.mark.parametrize("code", [9999, -999, 1e30])
@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("kind", TRAINED)
def test_two_codes_cost_no_accuracy_and_are_named(kind, p, code):
    train, test, labels, truth = split(load_iris)
    expected = make(kind, p=p, standardize=True).fit(train, labels).score(test, truth)
    with pytest.warns(UserWarning, match="in column 2, row 5; .* in column 3, row 17. They"):
        model = make(kind, p=p, standardize=True).fit(coded(train, code), labels)
    assert model.score(test, truth) >= min(expected - 0.06, 0.94)


@pytest.mark.backends("numpy", "numba", "strict.device1", "torch", "cupy")
def test_the_scaling_is_that_of_the_other_cells(backend, estimator_class):
    train, _, labels, _ = split(load_iris)
    with pytest.warns(UserWarning, match="9999 in column 2"):
        model = quick(estimator_class, standardize=True, max_iter=0).fit(
            backend(coded(train)), labels
        )
    ordinary = coded(train, np.nan)
    assert_allclose(backend.back(model.mean_), np.nanmean(ordinary, axis=0), 1e-5)
    assert_allclose(backend.back(model.scale_), np.nanstd(ordinary, axis=0), 1e-5)


@pytest.mark.numpy_only
def test_a_code_is_found_among_many_rows_and_in_chunks_but_not_in_a_row_without_weight():
    y = np.arange(30_000) % 2
    X = np.random.default_rng(0).normal(size=(30_000, 4)) + y[:, None]
    with pytest.warns(UserWarning, match="column 'c', row 5"):
        model = lpq.GMLVQ(max_iter=2).fit(pd.DataFrame(coded(X), columns=list("abcd")), y)
    with pytest.warns(UserWarning, match="columns: column 2; column 3."):
        chunked = lpq.GMLVQ(max_iter=2).fit(da.from_array(coded(X), 7000), y)
    assert_allclose(model.scale_, X.std(axis=0), 1e-3)
    assert_allclose(chunked.prototypes_, model.prototypes_, 1e-6)
    lpq.GMLVQ(max_iter=0).fit(coded(X), y, ~np.isin(np.arange(30_000), [5, 17]))


@pytest.mark.parametrize("specks", [1, 3])
def test_specks_in_a_constant_column_do_not_make_it_a_feature(specks):
    train, test, labels, truth = split(load_wine)
    column, noise = np.zeros(len(train)), np.random.default_rng(0).normal(0, 1e-6, len(test))
    column[:specks] = 1e-12
    with pytest.warns(UserWarning, match="1e-12 in column 13, row 0"):
        model = lpq.GMLVQ(p=1).fit(np.c_[train, column], labels)
    assert model.relevances_[-1] == 0
    assert model.score(np.c_[test, noise], truth) > 0.95


def test_long_tails_rare_flags_and_the_values_of_a_rare_class_are_not_wild():
    random, y = np.random.default_rng(0), np.r_[np.arange(497) % 2, 2, 2, 2]
    X = np.c_[random.normal(y, 1), random.lognormal(0, 2, 500), np.arange(500) < 2]
    X = np.c_[X, np.where(y == 2, 1e6, random.normal(size=500))]
    model = lpq.GRLVQ().fit(X, y)
    assert_allclose(model.scale_, X.std(axis=0))
    assert_array_equal(model.predict(X)[-3:], 2)


def test_later_training_and_findings_see_the_codes_as_the_first_did(tmp_path):
    X, y = load_iris(return_X_y=True)
    with warnings.catch_warnings(action="ignore"):
        lpq.save(lpq.GMLVQ(warm_start=True).fit(coded(X), y), tmp_path / "model.lpq")
        found = lpq.validate(lpq.GMLVQ(), coded(X), y, cv=3, verbose=False).findings()
    model = lpq.load(tmp_path / "model.lpq")
    cost = model.cost_history_[-1]
    assert_allclose(model.fit(coded(X), y).cost_history_[0], cost)
    assert len(lpq.describe(model, coded(X)).eigenvalues) == 4
    assert found["direction 0"][list(found["feature"]).index("x2")] < -1.2


def test_rows_in_other_units_get_a_warning_and_one_unusual_row_gets_none(estimator_class):
    X, y = load_wine(return_X_y=True, as_frame=True)
    model = quick(estimator_class, max_iter=1).fit(np.log(X), y)
    for rows in X, X[:1]:
        with pytest.warns(
            UserWarning, match="outside the training range: column 'alcohol'"
        ) as caught:
            model.predict(rows)
        assert caught[0].filename == __file__
    assert len(model.predict(pd.concat([np.log(X[:2]), np.log(X[:1]) + 0.8]))) == 3


def test_a_cell_far_out_makes_a_row_far_even_if_the_metric_ignores_it():
    X, y = load_iris(return_X_y=True)
    model = lpq.GRLVQ(relevances_init=[0, 1, 1, 1]).fit(X, y)
    assert lpq.reject(model, X[:2] * [[1, 1, 1, 1], [10, 1, 1, 1]]).far.tolist() == [False, True]
