import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lpq
from lpq._model.calibration import _levelled

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

CENTRES = np.array([[0, 0, 0, 0], [1.5, 0, 0, 0], [0, 7, 0, 0.0]])  # two overlap, one lies apart


def blobs(rows, seed):
    y = np.arange(rows) % 3
    return CENTRES[y] + np.random.default_rng(seed).normal(size=(rows, 4)), y


@pytest.fixture(scope="module")
def model():
    return lpq.GLVQ().fit(*blobs(1500, 0))


def test_probabilities_come_close_to_the_true_ones(model):
    X, y = blobs(6000, 1)
    true, found = softmax(-lpq.pairwise(X, CENTRES) / 2, axis=1), model.predict_proba(X)
    assert_allclose(found.sum(axis=1), 1)
    assert log_loss(y, found) < log_loss(y, true) + 0.02
    for low in 0.5, 0.6, 0.7, 0.8, 0.9:
        rows = (low <= found.max(axis=1)) & (found.max(axis=1) < low + 0.1)
        assert (
            abs(np.mean(found[rows].argmax(axis=1) == y[rows]) - found[rows].max(axis=1).mean())
            < 0.06
        )


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
def test_the_log_loss_is_about_that_of_logistic_regression(load):
    X, y = load(return_X_y=True)
    ours, theirs = (
        log_loss(y, cross_val_predict(each, X, y, method="predict_proba"))
        for each in (lpq.GMLVQ(), make_pipeline(StandardScaler(), LogisticRegression()))
    )
    assert ours < theirs + 0.02


def test_the_winner_shares_evenly_with_the_classes_that_would_beat_it():
    P = np.array([[0.2, 0.5, 0.25, 0.05], [0.1, 0.5, 0.4, 0.0], [0.7, 0.1, 0.1, 0.1]])
    expected = [[0.35, 0.35, 0.25, 0.05], [1 / 3, 1 / 3, 1 / 3, 0], P[2]]
    assert_allclose(_levelled(P, np.arange(4) == np.zeros((3, 1))), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_probabilities_agree_with_predict_on_and_beside_a_boundary(dtype):
    X = np.array([[-1]] * 30 + [[1]] * 3 + [[0.5]] * 9, dtype)
    given = {"prototypes": [[1], [-1]], "prototype_labels": ["b", "a"]}
    model = lpq.NearestPrototypeClassifier(**given).fit(X, ["a"] * 30 + ["b"] * 3 + ["a"] * 9)
    rows = np.array([0, 1e-7, -1e-7, 1e-15, 0.3, 0.6, 9], dtype)[:, None]
    assert_array_equal(
        model.classes_[model.predict_proba(rows).argmax(axis=1)], model.predict(rows)
    )


def test_rejecting_ambiguous_rows_gives_the_accuracy_of_the_curve(model):
    X, y = blobs(900, 2)
    curve = lpq.rejection_curve(model, X, y)
    assert (curve["rejected"][0], curve["accuracy"][0]) == (0, model.score(X, y))
    point = curve.rows(400)
    found = lpq.reject(model, X, min_probability=point["min_probability"], coverage=None)
    assert_array_equal(found.label, model.predict(X))
    assert_allclose(found.ambiguous.mean(), point["rejected"])
    assert_allclose(np.mean((found.label == y)[found.accepted]), point["accuracy"])
    assert point["accuracy"] > curve["accuracy"][0] + 0.08


@pytest.mark.parametrize("dissimilarity", ["lp", "manhattan", "gaussian"])
def test_the_stated_share_of_ordinary_rows_is_far(dissimilarity):
    fitted = lpq.GLVQ(dissimilarity=dissimilarity, max_iter=0).fit(*blobs(3000, 0))
    X, _ = blobs(3000, 3)
    assert abs(lpq.reject(fitted, X, coverage=0.9).far.mean() - 0.1) < 0.025
    assert lpq.reject(fitted, X + np.array([0, 0, 9, 0])).far.all()


@pytest.mark.parametrize("learner", [lpq.GMLVQ(n_components=1), lpq.Classifier(p=2)], ids=repr)
def test_what_the_metric_ignores_can_make_a_row_far(learner):
    def table(seed):
        X, y = blobs(300, seed)
        return np.c_[X, X[:, 3] + 0.05 * X[:, 2]], y == 2

    fitted, X = learner.fit(*table(0)), table(1)[0]
    assert lpq.reject(fitted, X).far.mean() < 0.04
    assert lpq.reject(fitted, X + np.array([0, 0, 0, 0.7, -0.7])).far.mean() > 0.95


def test_new_rows_of_a_wide_table_are_not_far():
    X, y = np.random.default_rng(0).normal(size=(440, 1000)), np.arange(440) % 2
    X[:, :20] += y[:, None]
    assert lpq.reject(lpq.GMLVQ().fit(X[:40], y[:40]), X[40:], coverage=0.95).far.mean() < 0.1


def test_a_row_with_gaps_is_not_nearer_for_that():
    given = {"prototypes": [[0] * 4, [9] * 4]}
    fitted = lpq.NearestPrototypeClassifier(**given).fit([[1] * 4, [8] * 4], [0, 1])
    assert_allclose(lpq.reject(fitted, [[2] * 4, [2, np.nan, np.nan, 2]]).remoteness, 4)


def test_bad_settings_are_named(model):
    with pytest.raises(ValueError, match=r"coverage is a share .* 0\.95"):
        lpq.reject(model, CENTRES, coverage=95)
    with pytest.raises(TypeError, match="needs a classifier or a Clusterer, got KMeans"):
        lpq.reject(lpq.KMeans(2).fit(CENTRES), CENTRES)


def test_pickling_a_classifier_fits_no_detector_and_loses_none(monkeypatch):
    X = np.random.default_rng(0).normal(size=(200, 3))
    fitted = lpq.GMLVQ().fit(X, X[:, 0] > 0)
    monkeypatch.delattr("lpq._training.calibrating.detector_for_reject")
    twin = pickle.loads(pickle.dumps(fitted))
    assert lpq.reject(twin, X + np.array([0, 0, 8])).far.all()


def test_a_given_detector_judges_what_is_far():
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=200), "status": "OK"})
    fitted, detector = lpq.GLVQ().fit(X, X["x"] > 0), lpq.NoveltyDetector().fit(X)
    found = lpq.reject(fitted, X, coverage=0.95, detector=detector)
    assert_allclose(found.remoteness, detector.score_samples(X) / detector.offset_)
    with pytest.warns(match="FAULT"):
        assert lpq.reject(fitted, X.assign(status="FAULT"), detector=detector).far.all()
