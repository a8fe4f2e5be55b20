import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.utils.estimator_checks import parametrize_with_checks

import lpq
from lpq import NoveltyDetector
from lpq._metrics.whitening import Whitening
from lpq._model.limits import HeldOutScores
from tests.clinic import clinic
from tests.estimators.test_scikit_learn import expected_failures

CHANNELS = np.arange(1000, 1400, 2)


def genuine(rows, seed, columns=200):
    """Three broad peaks of varying height, and a little noise."""
    random = np.random.default_rng(seed)
    peaks = np.exp(-((np.linspace(0, 1, columns) - np.c_[[0.2, 0.5, 0.8]]) ** 2) / 0.08)
    return random.normal(5, 0.5, (rows, 3)) @ peaks + 0.01 * random.normal(size=(rows, columns))


@pytest.fixture(scope="module")
def model():
    return NoveltyDetector().fit(pd.DataFrame(genuine(60, 0), columns=CHANNELS))


@pytest.mark.filterwarnings("ignore:With .* different rows")
@parametrize_with_checks([NoveltyDetector()], expected_failed_checks=expected_failures)
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize("shape", [(40, 400), (150, 6)], ids=str)
@pytest.mark.parametrize("rate", [0.05, 0.2])
def test_the_rate_holds_on_wide_and_on_long_tables(shape, rate):
    fits = (NoveltyDetector(rate).fit(genuine(shape[0], seed, shape[1])) for seed in range(1, 9))
    alarms = [np.mean(fit.predict(genuine(500, 0, shape[1])) < 0) for fit in fits]
    assert 0.4 * rate < np.mean(alarms) < 1.5 * rate


def test_a_faint_band_outside_the_usual_variation_is_found_and_named(model):
    band = (CHANNELS >= 1200) & (CHANNELS <= 1230)
    rows = pd.DataFrame(genuine(20, 1) + 0.08 * band, columns=CHANNELS)  # a fifth of a deviation
    found = lpq.explain(model, rows)
    assert found.odd.all()
    assert_allclose(found.shares.sum(axis=1), 1)
    assert_allclose(found.remoteness, model.score_samples(rows) / model.offset_)
    assert_allclose([found.bands(0)[end][0] for end in ("from", "to")], [1200, 1230], atol=4)
    assert " to 12" in str(found)
    heights = lpq.plot.novelty(model, rows).collections[1].get_offsets()[:, 1]
    assert_allclose(heights, found.remoteness)


def test_gaps_neither_raise_alarms_nor_hide_a_band(model):
    whole = pd.DataFrame(genuine(400, 2), columns=CHANNELS)
    rows = whole.mask(np.random.default_rng(0).random(whole.shape) < 0.3)
    assert abs(np.mean(model.predict(rows) < 0) - np.mean(model.predict(whole) < 0)) < 0.04
    assert (model.predict(rows + 0.1 * (abs(CHANNELS - 1100) < 15)) < 0).all()


def test_the_middle_between_two_kinds_of_genuine_row_is_odd():
    X = np.random.default_rng(0).normal(size=(200, 3)) + 10 * (np.arange(200) % 2)[:, None]
    assert NoveltyDetector().fit(X).predict([[0, 0, 0], [5, 5, 5], [10, 10, 10]]).tolist() == [
        1,
        -1,
        1,
    ]


def test_a_column_that_never_varied_counts():
    X = np.c_[np.random.default_rng(0).normal(0, 1000, (100, 2)), np.zeros(100)]
    found = lpq.explain(NoveltyDetector().fit(X), [[0, 0, 0], [0, 0, 1]])
    assert found.odd.tolist() == [False, True]
    assert found.row(1)["feature"][0] == "x2"


def test_a_raw_table_names_the_cell_that_is_off():
    fitted, rows = NoveltyDetector().fit(clinic(300, 0)[0]), clinic(300, 1)[0]
    assert 0.01 < np.mean(fitted.predict(rows) < 0) < 0.1
    found = lpq.explain(fitted, rows[:5].assign(age=150.0))
    assert found.odd.all()
    assert {found.row(i)["feature"][0] for i in range(5)} == {"age"}


def test_groups_and_copies_do_not_tighten_the_limit():
    X, new = genuine(40, 0, 30).repeat(3, axis=0), genuine(500, 1, 30)
    repeats = X + 0.001 * np.random.default_rng(0).normal(size=X.shape)
    fits = [(repeats, None), (repeats, np.arange(120) // 3), (X, None)]
    alarms = [np.mean(NoveltyDetector().fit(rows, groups=g).predict(new) < 0) for rows, g in fits]
    assert alarms[0] > 0.5
    assert max(alarms[1:]) < 0.17  # with 40 cases, one fit in a hundred exceeds that


@pytest.mark.parametrize("d", ["manhattan", "kl", "cosine", "gaussian", "sobolev"])
def test_any_dissimilarity_measures(d):
    fitted, rows = NoveltyDetector(dissimilarity=d).fit(genuine(200, 0, 20)), genuine(200, 1, 20)
    assert np.mean(fitted.predict(rows) < 0) < 0.15
    rows[:, 7] *= 1.5
    assert np.mean(lpq.explain(fitted, rows).odd) > 0.9


def test_it_computes_where_the_array_lies(arrays):
    X, rows = genuine(15, 0, 8), genuine(6, 1, 8) + np.outer(np.arange(6) % 2, np.eye(8)[3])
    X[0, 0] = rows[0, 0] = np.nan
    found = NoveltyDetector(0.1).fit(arrays(X))
    expected = NoveltyDetector(0.1).fit(X).decision_function(rows)
    assert_allclose(arrays.back(found.decision_function(arrays(rows))), expected, 0.02)
    assert arrays.back(lpq.explain(found, arrays(rows)).shares)[1].argmax() == 3


def test_the_rate_may_change_after_fit_and_must_be_a_share():
    X = genuine(50, 0, 5)
    changed = NoveltyDetector().fit(X).set_params(false_alarm_rate=0.3)
    assert_array_equal(
        changed.decision_function(X), NoveltyDetector(0.3).fit(X).decision_function(X)
    )
    with pytest.raises(ValueError, match=r"false_alarm_rate is a share .* 0\.95"):
        NoveltyDetector(5).fit(X)


def test_with_very_few_rows_it_errs_toward_alarms_and_says_so():
    with pytest.warns(match="With 7 different rows .* toward false alarms: about one in 8"):
        fits = [NoveltyDetector().fit(genuine(7, seed, 20)) for seed in range(1, 40)]
    alarms = np.mean([fit.predict(genuine(200, 0, 20)) < 0 for fit in fits])
    assert 0.05 < alarms < 0.2
    assert "toward false alarms" in str(fits[0])


def test_with_a_few_more_the_limit_lies_beyond_them_all_and_it_says_so():
    with pytest.warns(match="With 12 different rows .* toward passing odd rows. Give it 19"):
        fitted = NoveltyDetector().fit(genuine(12, 0, 20))
    assert fitted.offset_ < fitted.set_params(false_alarm_rate=1 / 13).offset_


def process(rows, seed):
    """Four independent readings."""
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 4)), columns=list("abcd"))


def alarms_of(model, rows):
    return np.mean(model.predict(rows) < 0)


@pytest.mark.parametrize("count", [1, 3])
def test_wild_training_cells_hide_no_shift_and_stay_odd(count):
    X, new = process(500, 0), process(500, 1)
    X.loc[: count - 1, "a"] = 9999
    with pytest.warns(match="9999"):
        fitted = NoveltyDetector().fit(X)
    assert alarms_of(fitted, new.assign(a=new["a"] + 6)) > 0.99
    assert alarms_of(fitted, new.assign(a=9999.0)) == 1
    assert 0.02 < alarms_of(fitted, new) < 0.08


@pytest.mark.parametrize("count", [5, 20])
@pytest.mark.parametrize("rate", [0.01, 0.05])
def test_faulty_training_rows_do_not_vouch_for_each_other(count, rate):
    X, new = process(500, 0), process(500, 1)
    X.loc[: count - 1, "b"] = np.linspace(10, 20, count)
    fitted = NoveltyDetector(rate).fit(X)
    assert alarms_of(fitted, X[:count]) == alarms_of(fitted, new.assign(b=15.0)) == 1
    assert alarms_of(fitted, new.assign(b=7.0)) > 0.99
    assert alarms_of(fitted, new) < 1.6 * rate
    assert f"did not learn from {count / 500:.1%} of the rows" in str(fitted)


def test_faults_within_the_columns_ranges_do_not_vouch_for_each_other():
    X, new = (
        each.assign(b=each["a"] + 0.2 * each["b"]) for each in (process(500, 0), process(500, 1))
    )
    X.loc[:9, "b"] += 1.6
    assert alarms_of(NoveltyDetector().fit(X), new.assign(b=new["b"] + 1.6)) > 0.95


def test_a_second_mode_of_a_tenth_of_the_rows_is_genuine():
    X, new = process(500, 0), process(200, 1)
    X.loc[:49, "b"] += 15
    assert alarms_of(NoveltyDetector().fit(X), new.assign(b=new["b"] + 15)) < 0.3


def with_status(rows, seed):
    levels = {"status": "OK", "shift": np.resize(["day", "night"], rows), "note": np.nan}
    return process(rows, seed).assign(line=np.resize(list("pqr"), rows), **levels)


UNSEEN = [{"status": "FAULT"}, {"shift": "none at all"}, {"line": "z"}, {"note": 0.0}]


@pytest.mark.parametrize("change", [*UNSEEN, {"note": "smoke"}], ids=str)
def test_what_training_never_saw_is_odd(change):
    fitted, new = NoveltyDetector().fit(with_status(300, 0)), with_status(300, 1)
    assert alarms_of(fitted, new.assign(**change)) == 1
    assert lpq.explain(fitted, new.assign(**change)).row(0)["feature"][0] in change
    assert alarms_of(fitted, new.assign(**dict.fromkeys(change))) < 0.1
    assert alarms_of(fitted, new.assign(note="", line="p ")) < 0.1


def test_exports_find_the_same_rows_odd():
    fitted = NoveltyDetector(max_prototypes=2).fit(with_status(90, 0))
    changes = [*UNSEEN, {"line": ""}, {}]
    new = pd.concat([with_status(1, 1).assign(**each) for each in changes], ignore_index=True)
    assert fitted.predict(new).tolist() == [-1, -1, -1, -1, 1, 1]
    with closing(sqlite3.connect(":memory:")) as database:
        new.to_sql("rows", database)
        found = pd.read_sql(lpq.to_sql(fitted, "rows"), database)
    assert_allclose(found["score"], fitted.decision_function(new), 1e-6)
    session = pytest.importorskip("onnxruntime").InferenceSession
    feeds = {
        name: column.to_numpy(object if name in ("status", "shift", "line") else float)
        for name, column in new.items()
    }
    found = session(lpq.to_onnx(fitted).SerializeToString()).run(["score"], feeds)[0]
    assert_allclose(found, fitted.decision_function(new), 1e-6)


def test_a_value_in_an_empty_column_of_an_array_is_odd():
    X = process(100, 0).assign(e=np.nan).to_numpy()
    assert alarms_of(NoveltyDetector().fit(X), np.nan_to_num(X)) == 1


def test_a_new_level_is_no_alarm_where_many_training_rows_have_their_own():
    X = process(200, 0).assign(
        supplier=[*np.resize(list("pq"), 180), *map("s{}".format, range(20))]
    )
    with pytest.warns(match="too rare"):
        fitted = NoveltyDetector().fit(X)
    with pytest.warns(match="count as missing"):
        assert alarms_of(fitted, process(200, 1).assign(supplier="new")) < 0.15


def test_a_table_of_few_combinations_raises_no_false_alarm():
    X = pd.DataFrame(np.random.default_rng(0).choice(["x", "y"], (600, 2)), columns=["a", "b"])
    assert alarms_of(NoveltyDetector().fit(X[:300]), X[300:]) <= 0.05


HOURS = pd.date_range("2024-01-01", periods=1000, freq="h")


@pytest.mark.parametrize(
    ("clock", "order"),
    [
        (HOURS, np.arange(500)),
        (HOURS, np.random.default_rng(0).permutation(500)),
        (HOURS.astype(str), np.arange(500)[::-1]),
        (np.arange(1000) / 24, np.arange(500)),
        (np.random.default_rng(0).exponential(size=1000).cumsum(), np.arange(500)),
    ],
    ids=["times", "shuffled", "newest first", "days", "a meter"],
)
def test_a_column_that_moves_on_with_the_rows_is_left_out(clock, order):
    X = process(1000, 0).assign(when=clock)
    with pytest.warns(match="'when' moves on with the rows"):
        fitted = NoveltyDetector().fit(X.iloc[order])
    assert 0.02 < alarms_of(fitted, X[500:]) < 0.08


def test_a_measurement_that_the_rows_are_sorted_by_is_kept():
    fitted = NoveltyDetector().fit(process(500, 0).sort_values("a"))
    assert alarms_of(fitted, process(100, 1).assign(a=7.0)) == 1


@pytest.mark.parametrize("count", [10, 60, 5000])
def test_a_limit_is_exceeded_at_its_rate(count):
    truth, draws = stats.lognorm(0.5), np.random.default_rng(0).normal(size=(300, count))
    rates = [truth.sf(HeldOutScores.of(np.exp(0.5 * each)).limit(0.05)) for each in draws]
    assert abs(np.mean(rates) - 0.05) < 0.012


def test_a_gap_gets_its_conditional_mean_and_variance():
    random = np.random.default_rng(0)
    basis = np.linalg.qr(random.normal(size=(6, 3)))[0]
    metric = Whitening(np.array([3, 0.2, 0.5, 1]), basis, random.uniform(0.5, 2, 6))
    C, x = np.linalg.inv(metric.omega().T @ metric.omega()), random.normal(size=6)
    gaps, slopes = np.arange(6) < 3, random.normal(size=6)
    regression = C[:3, 3:] @ np.linalg.inv(C[3:, 3:])
    assert_allclose(
        metric.completed(np.where(gaps, np.nan, x)[None], 0.0)[0, :3], regression @ x[3:]
    )
    expected = slopes[:3] @ (C[:3, :3] - regression @ C[3:, :3]) @ slopes[:3]
    assert_allclose(metric.gap_variances(gaps[None], slopes[None]), expected)
