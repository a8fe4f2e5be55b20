"""Probabilities keep rising with the evidence, and hold on rows that the model has not seen."""

import numpy as np
import pytest
from sklearn.metrics import log_loss

import lpq
from tests.learners import TRAINED, make

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.numpy_only,
]
WITH_PROTOTYPES = [*TRAINED, lpq.NearestPrototypeClassifier]


def wide(rows, seed):
    labels = np.arange(rows) % 2
    table = np.random.default_rng(seed).normal(size=(rows, 100))
    table[:, :5] += 0.7 * labels[:, None]
    return table, labels


@pytest.mark.parametrize("kind", [kind for kind in WITH_PROTOTYPES if kind is not lpq.LGMLVQ])
def test_the_probability_keeps_rising_with_a_risk_factor(kind):
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 2))
    model = make(kind).fit(X, X[:, 0] + random.normal(size=500) > 0)
    rows = np.c_[[0.5, 1, 2, 4, 8], np.zeros(5)]
    P = model.predict_proba(np.r_[rows, X[:9]])[:5, 1]
    assert (np.diff(P) > 0).all()
    assert P[-1] > 0.95
    assert (np.diff(model.decision_function(np.r_[rows, X[:9]])[:5]) > 0).all()


@pytest.mark.parametrize("copies", [1, 5])
@pytest.mark.parametrize("kind", WITH_PROTOTYPES)
def test_a_model_of_a_wide_table_is_no_surer_than_it_is_right(kind, copies):
    (X, y), (new, truth) = wide(60, 0), wide(2000, 1)
    model = make(kind, max_iter=30).fit(np.repeat(X, copies, axis=0), np.repeat(y, copies))
    assert model.predict_proba(new).max(axis=1).mean() < model.score(new, truth) + 0.07
    one_cell = np.where(np.arange(100) == np.arange(2000)[:, None] % 100, new, np.nan)
    assert log_loss(truth, model.predict_proba(one_cell)) < np.log(2) + 0.005


def test_neighbours_that_share_one_cell_count_for_little():
    (X, y), (new, truth) = wide(60, 0), wide(500, 1)
    one_cell = np.where(np.arange(100) == np.arange(500)[:, None] % 100, new, np.nan)
    P = lpq.KNeighborsClassifier().fit(X, y).predict_proba(one_cell)
    assert log_loss(truth, P) < np.log(2) + 0.005


def test_given_dissimilarities_of_noise_give_no_certainty():
    (X, y), (new, truth) = wide(60, 0), wide(500, 1)
    model, D = lpq.RelationalLVQ().fit(lpq.pairwise(X), y), lpq.pairwise(new, X)
    assert model.predict_proba(D).max(axis=1).mean() < model.score(D, truth) + 0.07
