"""Copies of a row are one case. Rows that are equal by chance, and whole weights, are many."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import lpq

pytestmark = pytest.mark.numpy_only

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(100, 20)), RANDOM.normal(size=(1000, 20))
y, TRUTH = (rows[:, 0] + RANDOM.normal(size=len(rows)) for rows in (X, NEW))


@pytest.mark.parametrize("as_weights", [False, True])
def test_intervals_hold_however_often_each_row_comes(as_weights):
    arguments = (X, y, np.full(100, 7)) if as_weights else (X.repeat(7, axis=0), y.repeat(7))
    low, high = lpq.Regressor().fit(*arguments).predict_interval(NEW).T
    assert np.mean((low <= TRUTH) & (high >= TRUTH)) > 0.83


def test_so_does_the_rate_of_false_alarms():
    assert np.mean(lpq.NoveltyDetector().fit(X.repeat(7, axis=0)).predict(NEW) < 0) < 0.1


@pytest.mark.parametrize("kind", [lpq.Classifier, lpq.GMLVQ])
@pytest.mark.parametrize("cells", [[0, 0, 1, 1], ["no", "no", "yes", "yes"]])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_whole_weight_is_that_many_rows(kind, cells):
    table = pd.DataFrame({"smokes": cells})
    model = kind().fit(table, [0, 1, 0, 1], [900, 100, 100, 900])
    assert_allclose(model.predict_proba(table[1:3])[:, 1], [0.1, 0.9], atol=0.015)


def test_so_it_is_for_a_level_with_a_single_row_and_for_a_quantity():
    table = pd.DataFrame({"ward": ["a", "b", "c"]})
    assert_allclose(
        lpq.Regressor().fit(table, [1, 5, 2], [200] * 3).predict(table), [1, 5, 2], 0.02
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_validation_holds_out_cases_and_not_the_cells_of_a_table_of_counts():
    table, counts = pd.DataFrame({"smokes": list("nnyy")}), [90, 10, 10, 90]
    result = lpq.validate(
        lpq.GLVQ(), table, [0, 1, 0, 1], sample_weight=counts, cv=3, verbose=False
    )
    assert_allclose(result.accuracy, 0.9, atol=0.005)
