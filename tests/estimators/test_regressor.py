import re

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_regression
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import lpq
from lpq import Regressor
from lpq._training import sample
from tests.clinic import clinic
from tests.estimators.test_scikit_learn import expected_failures


def saddle(rows, seed=0, noise=0.1):
    """No sum of curves fits it. The third column is idle."""
    random = np.random.default_rng(seed)
    X = random.uniform(1, 3, (rows, 3))
    return X, 4 * (X[:, 0] - 2) * (X[:, 1] - 2) + noise * random.normal(size=rows)


def spectra(rows, seed):
    """A weak peak of the analyte, under two strong ones and a baseline."""
    random, x = np.random.default_rng(seed), np.arange(60)
    shapes = np.r_[np.exp(-((x - np.c_[[30, 25, 38]]) ** 2) / 60), [np.ones(60)]]
    amounts = random.normal(size=(rows, 4))
    return amounts * [0.1, 1, 1, 1] @ shapes + 0.002 * random.normal(size=(rows, 60)), amounts[:, 0]


def stays(rows, seed):
    frame, _ = clinic(rows, seed)
    days = 3 * np.log(frame["marker"]) + 4 * (frame["site"] == "west") + frame["stage"].cat.codes
    return frame, days + np.random.default_rng(seed).normal(size=rows)


@pytest.fixture(scope="module")
def model():
    return Regressor().fit(*saddle(400))


@pytest.mark.usefixtures("brief_search")
@parametrize_with_checks([Regressor()], expected_failed_checks=expected_failures)
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


def test_prototypes_fit_an_interaction(model):
    assert model.score(*saddle(1000, 1)) > 0.97
    assert model.relevances_[2] < 0.05
    assert np.diff(model.prototype_values_).min() >= 0
    assert ((model.prototypes_ >= 1) & (model.prototypes_ <= 3)).all()


def test_a_line_gets_one_prototype_with_the_slopes_of_least_squares():
    X = np.random.default_rng(0).normal([5, 0, 100], [1, 2, 30], (300, 3))
    y = X @ [2, -1, 0.1] + 0.1 * np.random.default_rng(1).normal(size=300)
    found, truth = Regressor().fit(X, y), LinearRegression().fit(X, y)
    assert_allclose(found.prototypes_, [np.median(X, axis=0)])
    assert_allclose(found.prototype_values_, truth.predict(found.prototypes_), 1e-4)
    assert_allclose(found.slopes_, [truth.coef_ * X.std(axis=0)], 1e-3)


def test_a_few_markers_are_found_among_many_columns():
    X, y, slopes = make_regression(400, 300, n_informative=5, noise=10, coef=True, random_state=0)
    found = Regressor().fit(X[:100], y[:100])
    assert found.score(X[100:], y[100:]) > 0.9
    assert set(np.argsort(found.relevances_)[-5:]) == set(np.flatnonzero(slopes))


def test_a_raw_table_is_fitted_down_to_its_noise_and_printed_in_its_own_terms():
    found, (frame, days) = Regressor().fit(*stays(500, 0)), stays(1000, 1)
    assert root_mean_squared_error(days, found.predict(frame.iloc[:, ::-1])) < 1.35
    assert frame.columns[np.argsort(-found.relevances_)[:2]].tolist() == ["marker", "site"]
    assert found.slopes_.shape == found.prototypes_.shape == (len(found.prototype_values_), 6)
    assert "at west" in str(found)


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_hold_their_share(model, coverage):
    X, y = saddle(3000, 2)
    low, high = model.predict_interval(X, coverage).T
    assert abs(np.mean((low <= y) & (y <= high)) - coverage) < 0.07


def test_gaps_in_a_spectrum_are_estimated_from_its_other_channels():
    found, (X, y) = Regressor().fit(*spectra(100, 0)), spectra(300, 1)
    X[:, 27:34] = np.nan
    assert found.score(X, y) > 0.97


def test_an_interval_widens_for_a_gap_that_matters():
    X = np.random.default_rng(0).normal(size=(3400, 3))
    y = X @ [3, 1, 0] + 0.3 * np.random.default_rng(1).normal(size=3400)
    found = Regressor().fit(X[:400], y[:400])
    for column, error in enumerate([np.hypot(3, 0.3), np.hypot(1, 0.3), 0.3]):
        ends = found.predict_interval(np.where(np.arange(3) == column, np.nan, X[400:]))
        assert_allclose(np.diff(ends).mean(), 2 * 1.645 * error, 0.15)


def test_groups_keep_repeats_from_narrowing_the_intervals():
    def repeats(specimens, seed):
        random = np.random.default_rng(seed)
        X = random.normal(size=(specimens, 40))
        y = X[:, 0] + random.normal(size=specimens)
        return X.repeat(3, axis=0) + 0.05 * random.normal(size=(3 * specimens, 40)), y.repeat(3)

    (X, y), shares = repeats(500, 1), []
    for groups in None, np.arange(150) // 3:
        low, high = Regressor().fit(*repeats(50, 0), groups=groups).predict_interval(X).T
        shares.append(np.mean((low <= y) & (y <= high)))
    assert shares[0] < 0.7 < 0.82 < shares[1]


@pytest.mark.parametrize("d", ["manhattan", "kl", "gaussian", "chebyshev", "huber"])
def test_any_dissimilarity_says_which_prototypes_are_near(d):
    assert (
        Regressor(dissimilarity=d, max_prototypes=4).fit(*saddle(150)).score(*saddle(300, 1)) > 0.6
    )


def test_a_dissimilarity_of_whole_rows_gives_way_to_l1_and_says_so():
    with pytest.warns(UserWarning, match="'cosine' compares whole rows.*by l_1"):
        assert Regressor(dissimilarity="cosine").fit(*saddle(150)).score(*saddle(300, 1)) > 0.6


def test_it_computes_where_the_array_lies(arrays):
    (X, y), new = saddle(100), saddle(50, 1)
    X[::9, 2] = np.nan
    found = Regressor(max_prototypes=4).fit(arrays(X), arrays(y))
    assert found.score(*map(arrays, new)) > 0.8
    assert arrays.back(found.predict_interval(arrays(X))).shape == (100, 2)
    on_host = lpq.convert(found, like=X).predict(X)
    assert_allclose(arrays.back(lpq.explain(found, arrays(X)).prediction), on_host, atol=1e-3)


def test_a_long_table_is_chosen_on_a_sample_and_trained_whole(monkeypatch):
    monkeypatch.setattr(sample, "_MOST_ROWS", 200)
    monkeypatch.setattr(sample, "_LEAST_ROWS", 200)
    (X, y), new = saddle(3000, noise=1), saddle(500, 1, noise=0)
    found = Regressor().fit(da.from_array(X, (1000, 3)), da.from_array(y, 1000))
    assert found.score(da.from_array(new[0]), new[1]) > 0.96


@pytest.mark.parametrize("y", [np.full(40, 0.1), 1e-200 * np.arange(40), 1e9 + np.arange(40)])
def test_constant_tiny_and_offset_targets_are_met(y):
    X = np.c_[np.arange(40), np.ones(40)]
    assert_allclose(Regressor().fit(X, y).predict(X), y, 1e-15, 1e-4 * np.ptp(y))


@pytest.mark.parametrize(
    ("y", "message"),
    [(list("abcd"), "lpq.Classifier"), ([1, 2, None, 4], "row 2"), ([1, 2, 3], "y has 3 values")],
)
def test_bad_targets_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        Regressor().fit([[0], [1], [2], [3]], pd.Series(y))


def test_a_few_far_rows_that_follow_the_line_are_fitted():
    random = np.random.default_rng(0)
    x = np.r_[random.uniform(1, 50, 570), random.uniform(2000, 9000, 30)][:, None]
    y = 2 * x[:, 0] + random.normal(size=600)
    with pytest.warns(UserWarning, match="X has cells that are wildly"):
        assert Regressor().fit(x, y).score(x, y) > 0.999


def test_a_trend_goes_on_and_its_interval_grows_to_hold_the_truth():
    random = np.random.default_rng(0)
    x, far = random.uniform(0, 10, (500, 1)), np.array([[9.0], [12], [15], [20]])
    found = Regressor().fit(x, (3 * x + 0.1 * x**2)[:, 0] + random.normal(size=500))
    truth, (low, high) = (3 * far + 0.1 * far**2)[:, 0], found.predict_interval(far).T
    assert_allclose(found.predict(far), truth, 0.15)
    assert ((low < truth) & (truth < high)).all()
    assert (np.diff(high - low) > 0).all()


@pytest.mark.parametrize(("slip", "count"), [(9999, 1), (-999, 12), (51_234.5, 1)])
def test_a_wild_target_is_named_and_left_out(slip, count):
    random = np.random.default_rng(0)
    X = random.normal(size=(900, 3))
    y = 50 + 5 * X[:, 0] + random.normal(size=900)
    y[7 : 7 + count] = slip
    with pytest.warns(UserWarning, match=f"{slip} in row 7"):
        found = Regressor().fit(X[:600], y[:600], groups=np.arange(600) // 2)
    assert found.score(X[600:], y[600:]) > 0.94


def test_the_intervals_follow_the_noise_of_a_level():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": random.normal(size=9000), "site": random.choice(list("abcdefghij"), 9000)}
    )
    y = frame["x"] + np.where(frame["site"] == "c", 10, 1) * random.normal(size=9000)
    low, high = Regressor().fit(frame[:2000], y[:2000]).predict_interval(frame[2000:]).T
    is_held = ((low <= y[2000:]) & (y[2000:] <= high)).groupby(frame["site"] == "c").mean()
    assert_allclose(is_held, 0.9, atol=0.05)


def test_skewed_costs_are_never_negative_and_each_tenth_of_them_is_covered():
    random = np.random.default_rng(0)
    X = random.normal(size=(12_000, 3))
    y = np.exp(X[:, 0] + 0.5 * X[:, 1]) * random.gamma(2, 50, 12_000)
    found, X, y = Regressor().fit(X[:3000], y[:3000]), X[3000:], y[3000:]
    predicted, (low, high) = found.predict(X), found.predict_interval(X).T
    assert min(predicted.min(), low.min()) >= 0
    tenths = np.array_split(((low <= y) & (y <= high))[np.argsort(predicted)], 10)
    assert_allclose([tenth.mean() for tenth in tenths], 0.9, atol=0.07)
    assert np.mean(high - predicted) > 1.3 * np.mean(predicted - low)
    explained = lpq.explain(found, X)
    assert_allclose(explained.base + explained.additions.sum(axis=1), predicted, atol=1e-6)


def test_the_workers_change_nothing(model):
    X, y = saddle(400)
    assert_allclose(Regressor(n_jobs=2).fit(X, y).predict_interval(X), model.predict_interval(X))


def test_an_explanation_adds_up_and_an_idle_column_adds_little(model):
    X = saddle(20, 3)[0]
    X[0, 1] = np.nan
    found = lpq.explain(model, X)
    assert_allclose(found.base + found.additions.sum(axis=1), model.predict(X))
    assert_allclose(found.weights.sum(axis=1), 1)
    assert_allclose(found.base, saddle(400)[1].mean(), atol=0.02)
    assert np.abs(found.additions[:, 2]).max() < 0.1
    assert "missing" in str(found.row(0))
    bars = lpq.plot.shares(found, 1).patches
    assert_allclose(sum(bar.get_width() for bar in bars), found.additions[1].sum())


def test_validate_and_compare_give_the_figures_of_scikit_learn():
    (frame, days), folds = stays(120, 0), KFold(3, shuffle=True, random_state=0)
    own, frame["age"] = Regressor(max_prototypes=1), frame["age"] - 2 * days
    result = lpq.validate(own, frame, days, cv=folds, verbose=False)
    assert_allclose(result.scores["r2"], cross_val_score(own, frame, days, cv=folds))
    assert_allclose(result.predictions["predicted"], cross_val_predict(own, frame, days, cv=folds))
    assert 0.8 < result.coverage <= 1
    found = result.to_frames()["findings"].set_index("feature")
    assert_allclose(found["direction"]["age"], frame["age"].corr(days), 0.05)
    assert found["use"]["marker"] > 0
    assert found["level"]["site"] == "west"
    assert_allclose(
        lpq.plot.residuals(result).collections[0].get_offsets()[:, 1],
        result.predictions["residual"],
    )

    X, models = frame[["age", "marker"]], {"lpq": own, "line": LinearRegression()}
    options = {"cv": folds, "scoring": "neg_root_mean_squared_error"}
    scores = lpq.compare(models, X, days, **options, verbose=False).scores
    assert_allclose(scores["line"], cross_val_score(models["line"], X, days, **options))
    assert lpq.compare(models, X, days, cv=folds, verbose=False).best == "lpq"


@pytest.mark.parametrize("function", [lpq.certify, lpq.reject, lpq.plot.projection])
def test_what_needs_labels_is_refused(model, function):
    with pytest.raises(TypeError, match=r"needs a classifier.*got Regressor"):
        function(model, saddle(3)[0])


def test_a_table_that_is_longer_than_every_sample_is_fitted():
    X = np.random.default_rng(0).normal(size=(13_000, 2))
    assert Regressor(max_prototypes=1).fit(X, np.abs(X[:, 0])).score(X, np.abs(X[:, 0])) > 0.99


def test_a_printed_rule_holds_for_the_printed_share_of_rows_and_for_its_prototype():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(20, size=(600, 3)), columns=list("abc"))
    y = np.maximum(frame["a"], frame["b"]) * (frame["c"] - 8) + random.normal(size=600)
    found = Regressor(max_prototypes=8).fit(frame, y)
    cards = re.findall(r"(?m)^(\d+) +\S+ +([\d.]+)% +(.*)$", str(found))
    assert len(cards) == len(found.prototypes_) - 1 > 2
    for position, share, rule in cards:
        meets = np.ones(600, bool)
        for name, ranges in (each.split(" ", 1) for each in rule.split("; ")):
            ranges = re.sub(r"(\d+) to (\d+)", rf">= \1 and {name} <= \2", ranges).replace(
                "is", "=="
            )
            either = " | ".join(f"({name} {each})" for each in ranges.split(" or "))
            meets &= frame.eval(either)
        assert abs(100 * meets.mean() - float(share)) <= 0.51
        assert_allclose(found.prototypes_[int(position)], frame[meets].median(), atol=0.5)
