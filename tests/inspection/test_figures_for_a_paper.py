import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneOut,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import lpq
from lpq._inspection.validation.intervals import Cases, area_of, auc_interval

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RANDOM = np.random.default_rng(0)
IS_ILL = np.arange(150) % 3 == 0
X = pd.DataFrame(RANDOM.normal(size=(150, 3)) + IS_ILL[:, None], [f"P{i}" for i in range(150)])
y, WEIGHTS = np.where(IS_ILL, "ill", "healthy"), RANDOM.integers(0, 4, 150)
FOLDS, MODEL = StratifiedKFold(3, shuffle=True, random_state=0), LogisticRegression(tol=1e-10)


def validate(model=MODEL, X=X, y=y, **options):
    return lpq.validate(model, X, y, **{"cv": FOLDS, "verbose": False} | options)


@pytest.fixture(scope="module")
def result():
    return validate()


@pytest.fixture(scope="module")
def risks():
    return cross_val_predict(MODEL, X, y, cv=FOLDS, method="predict_proba")[:, 1]


def test_losses_predictions_and_calibration_are_those_of_scikit_learn(result, risks):
    for name, scoring in ("log_loss", "neg_log_loss"), ("brier", "neg_brier_score"):
        expected = -cross_val_score(MODEL, X, IS_ILL, cv=FOLDS, scoring=scoring)
        assert_allclose(getattr(result, name), expected.mean(), 1e-6)
    found = result.predictions
    assert_array_equal([found["row"], found["true"]], [X.index, y])
    assert_allclose(found["probability ill"], risks)
    assert_array_equal(found["wrong"], (risks > 0.5) != IS_ILL)
    observed, predicted = calibration_curve(IS_ILL, risks, n_bins=10, strategy="quantile")
    curve = result.calibration["ill"]
    assert_allclose([curve["observed"], curve["predicted"]], [observed, predicted])


@pytest.mark.parametrize("threshold", [None, 0.2, 0.7])
def test_rates_are_counts_with_wilsons_intervals(result, risks, threshold):
    (tn, fp), (fn, tp) = metrics.confusion_matrix(IS_ILL, risks >= (threshold or 0.5))
    found = result.rates(threshold).rows(1)
    counts = {"sensitivity": (tp, fn), "specificity": (tn, fp), "ppv": (tp, fp), "npv": (tn, fn)}
    for name, (hits, misses) in counts.items():
        test = stats.binomtest(hits, hits + misses)
        expected = test.statistic, *test.proportion_ci(method="wilson")
        assert_allclose([found[name + end] for end in ("", "_low", "_high")], expected, 1e-6)


def test_repeated_folds_and_copies_in_a_group_narrow_no_interval(result):
    folds = list(FOLDS.split(X, y))
    repeated, twice = validate(cv=folds * 3), np.tile(np.arange(150), 2)
    doubled = [(train, np.r_[test, test + 150]) for train, test in folds]
    grouped = validate(X=X.iloc[twice], y=y[twice], cv=doubled, groups=twice)
    for other in repeated, grouped:
        assert_allclose(other.auc_interval, result.auc_interval)
        assert_allclose(other.rates()["ppv_low"], result.rates()["ppv_low"])
    assert len(repeated.predictions["row"]) == 150


@pytest.mark.parametrize(("shift", "spread", "members"), [(0, 1, 30), (1.2, 3, 15), (3.5, 1, 20)])
def test_the_interval_of_the_auc_covers_the_truth(shift, spread, members):
    random, is_member = np.random.default_rng(1), np.arange(80) < members
    true, cases = stats.norm.cdf(shift / np.hypot(1, spread)), Cases(np.ones(80), np.arange(80))
    draws = (np.where(is_member, shift + spread * z, z) for z in random.normal(size=(400, 80)))
    areas = [area_of(is_member, each, cases) for each in draws]
    low, high = np.transpose([auc_interval([area]) for area in areas])
    assert np.mean((low <= true) & (true <= high)) >= 0.92
    assert np.mean(high - low) < 4 * np.std([area.value for area in areas]) + 0.1


@pytest.mark.parametrize("wraps", [False, True])
def test_a_weight_counts_as_that_many_rows(wraps):
    model = MODEL
    if wraps:
        unscaled = StandardScaler(with_mean=False, with_std=False)
        model = make_pipeline(unscaled, GridSearchCV(MODEL, {"C": [1]}, cv=2))
    copies = np.repeat(np.arange(150), WEIGHTS)
    folds = list(FOLDS.split(X, y))
    of_copies = [[np.flatnonzero(np.isin(copies, side)) for side in fold] for fold in folds]
    weighted = validate(model, cv=folds, sample_weight=WEIGHTS)
    repeated = validate(X=X.iloc[copies], y=y[copies], cv=of_copies)
    for name in "accuracy", "balanced_accuracy", "auc", "log_loss", "brier", "confusion_matrix":
        assert_allclose(getattr(weighted, name), getattr(repeated, name), 1e-5, err_msg=name)
    assert_allclose(weighted.rates(0.3)["npv"], repeated.rates(0.3)["npv"])
    assert_allclose(weighted.rejection_curve["accuracy"], repeated.rejection_curve["accuracy"])


def test_all_results_become_frames():
    frames = validate(lpq.GRLVQ(max_iter=2)).to_frames(0.3)
    assert {"findings", "prototypes", "calibration", "learning_curves"} < frames.keys()
    assert frames["predictions"]["row"].tolist() == X.index.tolist()
    assert frames["confusion_matrix"].set_index("true").sum(axis=1).tolist() == [100, 50]
    assert set(frames["roc"]["class"]) == {"healthy", "ill"}
    without = validate(LinearSVC())
    assert (without.log_loss, without.calibration) == (None, None)
    assert "score ill" in without.to_frames()["predictions"]
    with pytest.raises(ValueError, match="threshold needs a model with predict_proba"):
        without.rates(0.3)


@pytest.mark.parametrize(
    "scoring", ["roc_auc", "neg_log_loss", metrics.make_scorer(metrics.f1_score, pos_label="ill")]
)
def test_compare_takes_any_scorer(scoring):
    models = {"logistic": MODEL, "prototypes": lpq.GLVQ(max_iter=2)}
    found = lpq.compare(models, X, y, cv=FOLDS, scoring=scoring, verbose=False)
    for name, model in models.items():
        assert_allclose(found.scores[name], cross_val_score(model, X, y, cv=FOLDS, scoring=scoring))


def test_what_cannot_be_scored_is_named():
    models = {"a": MODEL, "b": MODEL}
    with pytest.raises(ValueError, match="get_scorer_names"):
        lpq.compare(models, X, y, scoring="area")
    with pytest.raises(ValueError, match="not defined in run 0"):
        lpq.compare(models, X[:9], y[:9], cv=LeaveOneOut(), scoring="auc", verbose=False)
    with pytest.raises(ValueError, match=r"KNeighborsClassifier\.fit takes no sample_weight"):
        validate(lpq.KNeighborsClassifier(), sample_weight=WEIGHTS)
