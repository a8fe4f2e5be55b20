"""The losses of `Regressor`, `monotonic_cst`, and counterfactuals for a quantity."""

import io
import sqlite3
from contextlib import closing
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import metrics

import lpq

pytestmark = [pytest.mark.numpy_only, pytest.mark.filterwarnings("ignore:X has cells far outside")]


def policies(loss, rows, seed=0):
    """With the true mean, which doubles in town."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"age": random.uniform(20, 80, rows), "noise": random.normal(size=rows)})
    X["place"] = random.choice(["town", "village", "farm"], rows)
    mean = (np.exp((X["age"] - 50) / 40) * (1 + (X["place"] == "town"))).to_numpy()
    counts = random.poisson(mean)
    y = {"poisson": counts, "gamma": random.gamma(2, mean / 2), "tweedie": random.gamma(counts)}
    return X, y[loss], mean


@cache
def fitted(loss):
    return lpq.Regressor(loss=loss).fit(*policies(loss, 3000)[:2])


@pytest.mark.parametrize(("loss", "power"), [("poisson", 1), ("gamma", 2), ("tweedie", 1.5)])
def test_a_log_link_finds_the_mean_and_its_factors(loss, power):
    model, (X, y, mean) = fitted(loss), policies(loss, 2000, 1)
    assert np.abs(np.log(model.predict(X) / mean)).mean() < 0.08
    found = lpq.explain(model, X)
    assert_allclose(np.exp(found.baseline + found.contributions.sum(axis=1)), model.predict(X))
    assert "multiplies the prediction by" in found.reasons(0)[0]
    assert "×" in str(model)
    result, predicted = lpq.validate(model, X, y), model.predict(X)
    assert result.deviance == pytest.approx(
        metrics.mean_tweedie_deviance(y, predicted, power=power), 1e-5
    )
    assert result.d2 == pytest.approx(metrics.d2_tweedie_score(y, predicted, power=power), 1e-5)
    assert 0.86 < result.coverage < 0.97


def test_a_log_link_is_saved_exported_and_reported(tmp_path):
    model, (X, y, _) = fitted("poisson"), policies("poisson", 300, 1)
    lpq.save(model, file := io.BytesIO())
    assert_array_equal(lpq.load(io.BytesIO(file.getvalue())).predict(X), model.predict(X))
    assert_allclose(in_sql(model, X)["prediction"], model.predict(X))
    lpq.report(model, X, y, tmp_path / "a.html")
    assert "deviance was" in (tmp_path / "a.html").read_text("utf-8")


def test_exposure_goes_in_as_weights():
    X, _, rate = policies("poisson", 6000)
    years = np.random.default_rng(1).choice([0.05, 2], 6000)
    claims = np.random.default_rng(2).poisson(rate * years)
    predicted = lpq.Regressor(loss="poisson").fit(X, claims / years, years).predict(X)
    assert np.abs(np.log(predicted / rate)).mean() < 0.05
    assert predicted @ years == pytest.approx(claims.sum(), 0.02)


def test_a_lone_large_cost_stays_in_the_mean():
    X, y, _ = policies("gamma", 300)
    y[7] = 2000
    assert lpq.Regressor(loss="poisson").fit(X, y).predict(X).mean() == pytest.approx(y.mean(), 0.2)


@pytest.mark.parametrize("level", [0.1, 0.9])
def test_a_quantile_is_the_true_one(level):
    model = lpq.Regressor(loss="quantile", quantile=level).fit(*policies("gamma", 3000)[:2])
    X, y, mean = policies("gamma", 3000, 1)
    predicted, truth = model.predict(X), stats.gamma.ppf(level, 2, scale=mean / 2)
    assert np.mean(y <= predicted) == pytest.approx(level, abs=0.025)
    own, best = (metrics.mean_pinball_loss(y, each, alpha=level) for each in (predicted, truth))
    assert own < 1.03 * best
    assert lpq.validate(model, X, y).pinball == pytest.approx(own)


@pytest.mark.parametrize(
    ("arguments", "shift", "message"),
    [
        ({"loss": "huber"}, 0, "loss must be one of"),
        ({"quantile": 0.9}, 0, "pass loss='quantile'"),
        ({"loss": "tweedie", "power": 3}, 0, "between 1 and 2"),
        ({"loss": "quantile", "quantile": 1}, 0, "between 0 and 1"),
        ({"loss": "poisson"}, -1, "must not be negative"),
        ({"loss": "gamma"}, 0, "use loss='tweedie'"),
        ({"monotonic_cst": {"Age": 1}}, 0, "has 'Age', but the columns are"),
        ({"monotonic_cst": {"age": 2}}, 0, "Give 1 for"),
        ({"monotonic_cst": {"place": 1}}, 0, "levels have no order"),
        ({"monotonic_cst": [1, 0]}, 0, "each of the 3 columns"),
    ],
)
def test_a_slip_is_named(arguments, shift, message):
    X, y, _ = policies("poisson", 60)
    with pytest.raises(ValueError, match=message):
        lpq.Regressor(**arguments).fit(X, y + shift)


def in_sql(model, X):
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("t", database)
        return pd.read_sql(lpq.to_sql(model, "t"), database)


@cache
def held(kind):
    """The truth rises and falls with both held columns, and they act together with the others."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.uniform(-2, 2, (800, 4)), columns=["up", "down", "a", "b"])
    signal = (
        np.sin(3 * X["up"])
        + X["up"] * (1 + X["a"])
        + X["down"] ** 2
        - X["down"]
        + 2 * X["a"] * X["b"]
    )
    signal, ways = signal + random.logistic(size=800), {"up": 1, "down": -1}
    X = X.mask(random.random(X.shape) < 0.03)
    model, y = {
        "quantity": (lpq.Regressor(), signal),
        "count": (lpq.Regressor(loss="poisson"), random.poisson(np.exp(signal / 4))),
        "class": (lpq.Classifier(), signal > 1),
        "time": (lpq.Survival(), np.c_[np.arange(800) % 5 > 0, np.exp(-signal / 2)]),
    }[kind]
    return model.set_params(monotonic_cst=ways, max_prototypes=5).fit(X, y)


KINDS = ["quantity", "count", "class", "time"]
CELLS = st.floats(-3, 3) | st.floats(-1e7, 1e7) | st.sampled_from([-999, 999, 9999])


@pytest.mark.parametrize("kind", KINDS)
@given(st.lists(CELLS | st.just(np.nan), min_size=4, max_size=4), st.lists(CELLS, min_size=2))
def test_a_held_column_goes_one_way_in_every_row(kind, row, cells):
    model = held(kind)
    assert len(model.prototypes_) > 1 + (kind == "class")
    for name, way in model.monotonic_cst.items():
        X = pd.DataFrame([row] * len(cells), columns=model.feature_names_in_)
        X[name] = np.sort(cells)
        found = model.predict_proba(X)[:, 1] if kind == "class" else model.predict(X)
        assert (way * np.diff(found) >= -1e-12).all()


@pytest.mark.parametrize("kind", KINDS)
def test_it_goes_one_way_in_an_export_too(kind):
    cells = np.r_[-1e6, -999, np.linspace(-3, 3, 50), 999, 1e6]
    X = pd.DataFrame({"up": cells, "down": 0.5, "a": -1.5, "b": 0.1})
    found = in_sql(held(kind), X).iloc[:, -1].to_numpy()
    assert (np.diff(found) >= -1e-12).all()
    assert found[-1] > found[0]


def test_a_classifier_that_cannot_hold_a_column_says_so():
    X, y, _ = policies("poisson", 90)
    with pytest.raises(ValueError, match="needs two classes"):
        lpq.Classifier(monotonic_cst={"age": 1}).fit(X, np.arange(90) % 3)
    with pytest.raises(ValueError, match="compares whole rows"):
        lpq.Classifier(monotonic_cst={"age": 1}, dissimilarity="cosine").fit(X, y > 1)


def test_a_counterfactual_just_passes_a_value_from_either_side():
    X = pd.DataFrame({"dose": np.arange(200.0) % 50, "age": np.arange(200.0) % 7})
    model = lpq.Regressor().fit(X, 2 * X["dose"] + X["age"])
    found = lpq.counterfactual(model, X[5:6], 60, fixed="age")
    assert found.rows["dose"].tolist() == [28]
    found = lpq.counterfactual(model, X[45:46], [60], fixed="age")
    assert found.rows["dose"].tolist() == [28]
    with pytest.warns(UserWarning, match="No counterfactual was found"):
        assert not lpq.counterfactual(model, X[:1], 500).found[0]
    with pytest.raises(ValueError, match="needs the value to reach"):
        lpq.counterfactual(model, X[:1])


def test_a_counterfactual_reaches_a_count():
    X = policies("poisson", 20, 1)[0]
    found = lpq.counterfactual(fitted("poisson"), X, 1.5)
    assert found.found.all()
    assert (np.sign(found.new_label - 1.5) == np.sign(1.5 - found.label)).all()


@pytest.mark.parametrize("loss", ["poisson", "squared_error"])
def test_whole_exposures_give_the_direction_of_the_data(loss):
    random = np.random.default_rng(0)
    X = pd.DataFrame(np.indices((4, 4, 4)).reshape(3, -1).T, columns=["district", "group", "age"])
    X["age"] = X["age"].map(dict(enumerate(["young", "grown", "ripe", "old"])))
    holders = random.integers(20, 60, 64) * np.where(X["age"] == "old", 20, 1)
    rates = random.poisson(holders * np.where(X["age"] == "old", 0.1, 0.2)) / holders
    result = lpq.validate(
        lpq.Regressor(loss=loss, max_prototypes=1),
        X,
        rates,
        sample_weight=holders,
        cv=2,
        verbose=False,
    )
    found = result.findings()
    assert (found["level"][0], found["against_data"][0]) == ("old", False)
    assert found["direction"][0] < -0.5


def test_a_row_without_exposure_may_have_no_rate():
    X, y, _ = policies("poisson", 200)
    years, rates = 1.0 * (np.arange(200) > 0), np.r_[np.nan, y[1:]]
    model = lpq.Regressor(loss="poisson", max_prototypes=1)
    assert_allclose(model.fit(X, rates, years).predict(X), model.fit(X[1:], y[1:]).predict(X), 1e-3)
    assert lpq.validate(model, X, rates, sample_weight=years, cv=2, verbose=False).d2 > 0


def test_equal_rows_with_a_cost_of_0_are_cases_of_their_own():
    random, X = np.random.default_rng(0), pd.DataFrame({"ill": np.arange(2000) % 2})
    y = random.gamma(2, size=2000) * (random.random(2000) < 0.2 + 0.4 * X["ill"].to_numpy())
    for loss in "tweedie", "squared_error":
        assert_allclose(
            lpq.Regressor(loss=loss).fit(X, y).predict(X[:2]), y.reshape(-1, 2).mean(0), 0.1
        )
