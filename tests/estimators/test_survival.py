"""`Survival` and its scores, against known hazards, SciPy and counts by hand."""

import io
import pickle
import sqlite3
from contextlib import closing
from functools import cache

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lpq
from lpq._table.events import Events

pytestmark = pytest.mark.numpy_only


def cohort(rows, seed=0):
    """With each row's true factor on the cumulative hazard t^1.5."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 4)), columns=["age", "a", "b", "noise"])
    X["arm"] = random.choice(["drug", "placebo", "surgery"], rows)
    risks = 0.8 * X["age"] - 0.7 * (X["arm"] == "drug") + 1.5 * (X["a"] > 0) * (X["b"] > 0)
    lives, ends = (
        (random.exponential(size=rows) / np.exp(risks)) ** (1 / 1.5),
        random.uniform(0, 2, rows),
    )
    y = pd.DataFrame({"died": lives < ends, "years": np.minimum(lives, ends)})
    return X, y, np.exp(risks.to_numpy())


(X, y, _), (NEW, NEW_Y, FACTORS) = cohort(4000), cohort(1500, 1)


@cache
def fitted():
    return lpq.Survival(max_prototypes=5).fit(X, y)


def kaplan_meier(events, times, at):
    return stats.ecdf(stats.CensoredData.right_censored(times, ~events)).sf.evaluate(at)


def test_the_curves_and_hazard_ratios_are_the_true_ones():
    times = np.linspace(0.1, 1.5, 15)
    curves = fitted().predict_survival_function(NEW, times)
    assert np.abs(curves - np.exp(-np.outer(FACTORS, times**1.5))).mean() < 0.035
    drug, placebo = (fitted().predict(NEW.assign(arm=arm)) for arm in ("drug", "placebo"))
    assert np.mean(drug - placebo) == pytest.approx(-0.7, abs=0.12)
    assert fitted().predict_survival_function(NEW[:3], 0).tolist() == [[1]] * 3


def test_each_prototype_has_the_kaplan_meier_curve_of_its_rows():
    model, near = fitted(), lpq.explain(fitted(), X).near
    assert near.any()
    for is_near, curve in zip(near.T, model.prototype_curves_, strict=True):
        own = y[is_near] if is_near.any() else y
        expected = kaplan_meier(own["died"].to_numpy(), own["years"], model.unique_times_)
        assert_allclose(curve[curve == curve], expected[curve == curve], atol=1e-9)
    assert "after Kaplan and Meier" in str(model)
    assert "×" in str(model)


def test_every_form_of_y_gives_the_same_model():
    rows, frame = X[:200], y[:200]
    forms = frame.to_records(index=False), frame[["years", "died"]], frame.to_numpy(float)
    expected = lpq.Survival(max_prototypes=1).fit(rows, frame).predict(rows)
    for form in forms:
        assert_array_equal(lpq.Survival(max_prototypes=1).fit(rows, form).predict(rows), expected)
    lazy = (dd.from_pandas(each, npartitions=3) for each in (rows, frame))
    assert_allclose(lpq.Survival(max_prototypes=1).fit(*lazy).predict(rows), expected, atol=0.02)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (y.assign(years=y["years"].mask(y.index == 3, -1)), "time -1 in row 3"),
        (y.assign(years=y["years"].mask(y.index == 3)), "no value in row 3 of its column 'years'"),
        (y.assign(died=False), "no event"),
        (y.assign(died=y["died"] + 1), "'died' has 1.0, 2.0. Compare"),
        (y.assign(died="yes"), "'died' does not hold numbers"),
        (y.rename(columns={"died": "Censored"}), "Negate it"),
        (y["years"], "two columns"),
        (y[1:], "4000 rows and y has 3999"),
    ],
)
def test_a_bad_y_is_named(bad, message):
    with pytest.raises(ValueError, match=message):
        lpq.Survival().fit(X, bad)


@pytest.mark.parametrize(
    "kind", [lpq.Classifier, lpq.Regressor, lpq.GMLVQ, lpq.KNeighborsClassifier]
)
@pytest.mark.parametrize("form", [y, y.to_records(index=False)], ids=["frame", "records"])
def test_other_estimators_name_it(kind, form):
    with pytest.raises(ValueError, match=r"use lpq\.Survival"):
        kind().fit(X, form)


def test_no_curve_goes_beyond_the_follow_up():
    with pytest.raises(ValueError, match="the longest follow-up"):
        fitted().predict_survival_function(NEW, [1, 5])
    for time in 1e-9, 5:
        with pytest.raises(ValueError, match="between the first event"):
            lpq.validate(fitted(), NEW, NEW_Y, time=time)


@given(st.lists(st.tuples(st.booleans(), *[st.integers(0, 5)] * 3), min_size=1, max_size=25))
def test_the_concordance_is_a_count_of_pairs(rows):
    events, times, risks, weights = map(np.array, zip(*rows, strict=True))
    is_known = events[:, None] & ((times[:, None] < times) | ((times[:, None] == times) & ~events))
    pairs = is_known * np.outer(weights, weights)
    right = np.sum(pairs * (np.sign(risks[:, None] - risks) + 1) / 2)
    expected = right / pairs.sum() if pairs.any() else np.nan
    assert_allclose(Events(events, times).concordance(risks, weights), expected)


def test_a_new_cohort_gets_grafs_brier_score_and_a_calibration():
    result = lpq.validate(fitted(), NEW, NEW_Y, time=1)
    assert not result.is_refitted
    assert result.beats_baseline
    assert result.concordance == fitted().score(NEW, NEW_Y)
    died, years = NEW_Y["died"].to_numpy(), NEW_Y["years"].to_numpy()
    times, scores = np.linspace(*np.quantile(years, [0.1, 0.9]), 25), []
    for time, curve in zip(times, fitted().predict_survival_function(NEW, times).T, strict=True):
        gone = (died & (years <= time)) * curve**2 / kaplan_meier(~died, years, years - 1e-12)
        scores.append(
            np.mean(gone + (years > time) * (1 - curve) ** 2 / kaplan_meier(~died, years, time))
        )
    assert result.integrated_brier == pytest.approx(np.trapezoid(scores) / 24)

    risks, found = 1 - fitted().predict_survival_function(NEW, 1)[:, 0], result.calibration
    lowest = risks <= np.quantile(risks, 0.2)
    curve = stats.ecdf(stats.CensoredData.right_censored(years[lowest], ~died[lowest])).sf
    with pytest.warns(RuntimeWarning):  # of its ends
        interval = curve.confidence_interval(method="log-log")
    expected = 1 - np.array([each.evaluate(1) for each in (curve, interval.high, interval.low)])
    assert_allclose([found[title][0] for title in ("observed", "low", "high")], expected)
    assert_allclose(found["predicted"], found["observed"], atol=0.08)


def test_it_goes_into_pipelines_and_cross_validation():
    model, rows = make_pipeline(StandardScaler(), lpq.Survival(max_prototypes=1)), X[["age"]][:400]
    assert cross_val_score(model, rows, y[:400], cv=2).min() > 0.6
    result = lpq.validate(model, rows, y[:400], cv=2, verbose=False)
    assert result.concordance > 0.6
    assert result.findings()["direction"][0] > 0
    with pytest.raises(ValueError, match="time is for Survival"):
        lpq.validate(lpq.Regressor(), rows, y["years"][:400], time=1)


def test_it_is_explained_reported_and_saved(tmp_path):
    model, risks = fitted(), fitted().predict(NEW)
    found = lpq.explain(model, NEW)
    assert_allclose(found.baseline + found.contributions.sum(axis=1), risks, atol=1e-9)
    assert "That multiplies the hazard by" in found.reasons(0)[0]
    lpq.report(model, NEW, NEW_Y, tmp_path / "a.html", time=1)
    page = (tmp_path / "a.html").read_text("utf-8")
    assert f"concordance was {model.score(NEW, NEW_Y):.3f}" in page
    assert "by the time 1," in page
    lpq.save(model, file := io.BytesIO())
    for copy in lpq.load(io.BytesIO(file.getvalue())), pickle.loads(pickle.dumps(model)):
        assert_array_equal(
            copy.predict_survival_function(NEW), model.predict_survival_function(NEW)
        )
        assert str(copy) == str(model)


def test_the_exports_give_its_risks_and_curves():
    with closing(sqlite3.connect(":memory:")) as database:
        NEW.to_sql("t", database)
        found = pd.read_sql(lpq.to_sql(fitted(), "t"), database)["prediction"]
    assert_allclose(found, fitted().predict(NEW), atol=1e-9)
    session = pytest.importorskip("onnxruntime").InferenceSession(
        lpq.to_onnx(fitted()).SerializeToString()
    )
    feeds = {name: np.array(NEW[name].tolist()) for name in NEW}
    assert_allclose(
        session.run(["survival"], feeds)[0], fitted().predict_survival_function(NEW), atol=1e-9
    )


def test_a_device_gives_the_same_curves(backend):
    rows = X[["age", "a"]][:300].to_numpy()
    found = lpq.Survival(max_prototypes=1).fit(backend(rows), y[:300])
    expected = lpq.Survival(max_prototypes=1).fit(rows, y[:300]).predict_survival_function(rows, 1)
    assert_allclose(
        backend.back(found.predict_survival_function(backend(rows), 1)), expected, atol=0.02
    )
