"""The less of a row is known, the nearer its probabilities are to the shares of the classes."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lpq
from lpq._estimators.base import prototypes_of
from tests.learners import TRAINED, make
from tests.persistence.models import FRAME

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, y = load_breast_cancer(return_X_y=True)
WITH_PROTOTYPES = [*TRAINED, lpq.NearestPrototypeClassifier]


def keeping(X, share):
    """That share of the cells, and at least one a row."""
    draws = np.random.default_rng(0).random(X.shape)
    return np.where(draws <= np.maximum(share, draws.min(axis=1, keepdims=True)), X, np.nan)


def loss_of_the_shares(y):
    return log_loss(y, np.tile(np.bincount(y) / len(y), (len(y), 1)))


def test_one_weak_feature_gives_no_certainty():
    model, texture = lpq.GMLVQ().fit(X, y), np.where(np.arange(30) == 1, X, np.nan)
    assert not lpq.reject(model, texture, min_probability=0.95).accepted.any()
    assert log_loss(y, model.predict_proba(texture)) < loss_of_the_shares(y)


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
@pytest.mark.parametrize("kind", WITH_PROTOTYPES)
def test_at_any_share_of_gaps_the_loss_is_that_of_an_imputer_and_beats_the_shares(
    kind, load, request
):
    if (kind, load) == (lpq.SupervisedNeuralGas, load_wine):
        reason = "with one cell a row its loss is 1.03, and the imputer's 0.87"
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError))
    train, test, labels, truth = train_test_split(*load(return_X_y=True), random_state=0)
    model = make(kind, standardize=True, calibrate=True).fit(train, labels)
    rival = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression()).fit(
        train, labels
    )
    test, truth = np.tile(test, (4, 1)), np.tile(truth, 4)
    for share in 0.8, 0.5, 0.2, 0.05, 0:
        rows = keeping(test, share)
        ours, theirs = (log_loss(truth, each.predict_proba(rows)) for each in (model, rival))
        assert ours < loss_of_the_shares(truth), share
        # RSLVQ fits these nearly separable rows too closely, and loses on complete ones too.
        assert ours < theirs + (0.3 if kind is lpq.RSLVQ else 0.15), share


@pytest.mark.parametrize("kind", WITH_PROTOTYPES)
def test_all_answers_agree_and_complete_rows_do_not_feel_the_others(kind):
    model, rows = make(kind, max_iter=10).fit(X, y), np.r_[X[:50], keeping(X, 0.1)]
    predicted = model.predict(rows)
    assert_array_equal(model.predict_proba(rows).argmax(axis=1), predicted)
    assert_array_equal(model.decision_function(rows) > 0, predicted)
    assert_array_equal(lpq.explain(model, rows).label, predicted)
    assert_array_equal(lpq.reject(model, rows).label, predicted)
    for method in model.predict_proba, model.decision_function:
        assert_allclose(method(rows)[:50], method(X[:50]), 1e-9)


def noise_and_signal():
    labels = (np.arange(1000) % 10 == 0).astype(int)
    rows = np.random.default_rng(0).normal(size=(1000, 6))
    rows[:, 0] += 5 * labels
    return rows, labels, np.where(np.arange(6) == 5, rows, np.nan)


@pytest.mark.parametrize(
    ("arguments", "share"),
    [({}, 0.1), ({"class_weight": "balanced"}, 0.5), ({"cost_matrix": [[0, 1], [27, 0]]}, 0.75)],
    ids=["plain", "weights", "prices"],
)
def test_a_row_of_mere_noise_gets_the_shares_as_training_weighed_them(arguments, share):
    rows, labels, noise = noise_and_signal()
    P = lpq.GRLVQ(**arguments).fit(rows, labels).predict_proba(noise)
    assert abs(P[:, 1].mean() - share) < 0.05
    assert P[:, 1].std() < 0.1


def test_one_missing_cell_of_many_hardly_moves_the_boundary():
    """The nearest mean gives the rare class more rows than its share would. A gap keeps that."""
    labels = (np.arange(2000) % 10 == 0).astype(int)
    rows = np.random.default_rng(0).normal(size=(2000, 30)) + 0.25 * labels[:, None]
    model = lpq.NearestPrototypeClassifier().fit(rows, labels)
    found = model.predict(np.where(np.arange(30) == 0, np.nan, rows)).mean()
    assert abs(found - model.predict(rows).mean()) < 0.04


def test_a_pickle_holds_no_training_row_and_a_later_change_to_x_does_no_harm():
    rows, incomplete = X.copy(), keeping(X, 0.3)
    model, twin = (lpq.NearestPrototypeClassifier().fit(table, y) for table in (rows, X))
    rows[:] = 0
    pickled, census = pickle.dumps(model), pickle.dumps(prototypes_of(model).space.census)
    assert len(pickled) - len(census) < X.nbytes / 3  # a basis of 30 × 30, and a score a row
    assert not any(row[:4].tobytes() in pickled for row in X)
    assert_array_equal(model.predict_proba(incomplete), twin.predict_proba(incomplete))


def test_a_model_of_format_version_1_is_less_sure_of_less_too():
    model = lpq.load(Path(__file__).parents[1] / "persistence/version1/03_GMLVQ.lpq")
    one_column = FRAME.assign(b=np.nan, c=np.nan, d=np.nan)
    assert model.predict_proba(one_column).max() < 0.65 < model.predict_proba(FRAME).max()


def test_prototypes_far_outside_the_data_need_means_in_the_gaps():
    table, labels = load_wine(return_X_y=True)
    model, rows = lpq.RSLVQ().fit(table, labels), keeping(table, 0.8)
    assert np.abs((model.prototypes_ - table.mean(axis=0)) / table.std(axis=0)).max() > 10
    assert model.score(rows, labels) > 0.7  # 0.4 if the cells drop out
    explanation = lpq.explain(model, rows)
    assert_array_equal(explanation.label, model.predict(rows))
    assert_allclose(explanation.shares.sum(axis=1), explanation.margin, atol=1e-9)
    squares = np.nansum((rows[:, None] - model.prototypes_) ** 2, axis=2)
    assert_allclose(model.distances(rows), squares / model.scale_[0] ** 2)
