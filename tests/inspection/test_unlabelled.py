import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import mannwhitneyu
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lpq
from lpq._rows.agreement import counterparts, recovery

RANDOM = np.random.default_rng(0)
y = np.arange(200) % 4 == 0
X = pd.DataFrame({"a": RANDOM.normal(100 + 90 * y, 10), "b": RANDOM.normal(8 * y)})
X["<b>"] = np.where(RANDOM.random(200) < np.where(y, 0.8, 0.1), "yes", "no")
NOISE = RANDOM.normal(size=(400, 6))


def validated(model, *data, **options):
    return lpq.validate(model, *data, verbose=False, **options)


def test_recovery_is_the_best_jaccard_index():
    labels, others = np.array([0, 0, 0, 1, 1]), np.array([7, 7, 5, 5, 5])
    assert_allclose(recovery(labels, others, 2), [2 / 3, 2 / 3])
    assert counterparts(labels, others, 2).tolist() == [7, 5]


@pytest.mark.parametrize("model", [lpq.KMeans(2, random_state=0), lpq.Clusterer()], ids=repr)
def test_real_clusters_are_stable_and_match_known_labels(model):
    result = validated(model, X, y, cv=2)
    assert min(result.stability.min(), result.agreement, result.adjusted_rand) > 0.99
    assert sorted(result.clusters["rows"]) == [50, 150]
    assert result.n_clusters.tolist() == [2, 2]
    assert "high a" in repr(result)


def test_clusters_of_noise_are_not():
    result = validated(lpq.KMeans(5, random_state=0), NOISE)
    assert result.stability.max() < 0.6
    assert 0.2 < result.predictions["stays"].mean() < 0.7
    assert repr(result).count("unstable") == 5


def test_profiles_are_in_the_users_units_behind_a_pipeline():
    scale = make_column_transformer((StandardScaler(), make_column_selector(dtype_include=float)))
    result = validated(make_pipeline(scale, lpq.KMeans(2, random_state=0)), X, cv=2)
    profiles = result.to_frames()["profiles"]
    own = profiles[profiles["cluster"] == result.predictions["cluster"][0]].set_index("feature")
    assert_allclose(own.loc["a", "median"], X["a"][y].median())
    assert_allclose(own.loc["<b>", "share"].iloc[1], np.mean(X["<b>"][y] == "yes"))
    flags = 1.0 * (X["<b>"] == "yes")
    delta = 2 * mannwhitneyu(flags[y], flags[~y]).statistic / (50 * 150) - 1
    assert_allclose(own.loc["<b>", "contrast"].iloc[1], delta)


def test_a_fitted_clusterer_keeps_its_own_clusters():
    model = lpq.KMeans(5, random_state=3).fit(NOISE[:50])
    assert_array_equal(validated(model, NOISE, cv=2).predictions["cluster"], model.predict(NOISE))


def test_a_detector_gets_its_rate_of_false_alarms():
    result = validated(lpq.NoveltyDetector(0.1), NOISE, cv=3)
    assert result.false_alarm_interval[0] < 0.1 < result.false_alarm_interval[1]
    assert_allclose(result.false_alarm_rate, result.predictions["odd"].mean())
    assert result.detection_rate is None


def test_rows_that_y_marks_as_odd_are_never_trained_on():
    result = validated(lpq.NoveltyDetector(), X, np.where(y, -1, 1), cv=2)
    assert (result.detection_rate, result.auc) == (1, 1)


def test_a_fitted_detector_is_tested_on_new_rows_as_it_is():
    model = lpq.NoveltyDetector().fit(NOISE[:200])
    result = validated(model, moved := NOISE[200:] + 1)
    assert not result.is_refitted
    assert result.false_alarm_rate == np.mean(model.predict(moved) < 0)
    assert "more than the 5% of false alarms" in repr(result)
    assert validated(model, NOISE[:200], cv=2).is_refitted


@pytest.mark.parametrize(
    ("model", "given", "message"),
    [
        (lpq.NoveltyDetector(), {"y": 1 * y}, "y must be 1 for a genuine row and -1"),
        (lpq.KMeans(2), {"y": y[:9]}, "y has 9 labels"),
        (lpq.KMeans(2), {"cv": "prefit"}, "Stability needs refitting"),
        (lpq.KMeans(2), {"permutations": 99}, "for models of an outcome"),
        (lpq.GLVQ(), {}, "needs y"),
    ],
)
def test_what_does_not_apply_is_refused(model, given, message):
    with pytest.raises(ValueError, match=message):
        validated(model, X, **given)


@pytest.mark.parametrize(
    ("model", "text"),
    [(lpq.Clusterer(2), "150 (75%)"), (lpq.KMeans(2), "150 (75%)"), (lpq.NoveltyDetector(), "odd")],
)
def test_a_report_needs_no_y_and_keeps_text_as_text(model, text, tmp_path):
    lpq.report(model, X, tmp_path / "page.html", cv=2, verbose=False)
    page = (tmp_path / "page.html").read_text("utf-8")
    assert text in page
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
