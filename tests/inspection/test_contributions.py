"""Contributions against what the model's public methods give when a cell is replaced."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lpq
from lpq._model.supervised import adding_up
from tests.clinic import clinic
from tests.persistence.models import table_of
from tests.persistence.test_files import SAVED

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

FRAME, TWO = clinic(400)
FRAME = FRAME.assign(marker=np.log(FRAME["marker"]), constant=1.0)
THREE = np.where((TWO == "healthy") & (FRAME["age"] > 58), "old", TWO)
AMOUNT = FRAME["marker"] * (FRAME["site"] == "west") + ((FRAME["age"] - 55) / 12) ** 2
NOISE = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 70))).add_prefix("noise")
SHORT = {"max_iter": 15, "random_state": 0}

MODELS = {
    "two classes": (lpq.Classifier(max_prototypes=5), TWO),
    "three classes": (lpq.Classifier(max_prototypes=6), THREE),
    "quantity": (lpq.Regressor(max_prototypes=4), AMOUNT),
    "GLVQ cost": (lpq.Classifier(dissimilarity="sobolev", max_prototypes=3), THREE),
    "GLVQ": (lpq.GLVQ(standardize=True, prototypes_per_class=2, **SHORT), TWO),
    "GRLVQ": (lpq.GRLVQ(p=1, **SHORT), THREE),
    "GMLVQ": (lpq.GMLVQ(p=1, **SHORT), TWO),
    "LGMLVQ": (lpq.LGMLVQ(**SHORT), THREE),
    "RSLVQ": (lpq.RSLVQ(metric="relevances", **SHORT), TWO),
    "wide GRLVQ": (lpq.GRLVQ(p=1, **SHORT), TWO),
    "wide GMLVQ": (lpq.GMLVQ(n_components=2, **SHORT), THREE),
}
every_model = pytest.mark.parametrize("name", MODELS)


@cache
def fitted(name):
    model, y = MODELS[name]
    X = FRAME.join(NOISE) if "wide" in name else FRAME
    X = (
        X.dropna()[["age", "marker", "constant"]].reindex(X.index).fillna(1)
        if "cost" in name
        else X
    )
    return model.fit(X, y), X


def outputs(model, X, label=None, rival=None):
    if isinstance(model, lpq.Regressor):
        return model.predict(X)
    logs, rows = np.log(model.predict_proba(X)), np.arange(len(X))
    if len(model.classes_) == 2:
        return logs[:, 1] - logs[:, 0]
    own, other = (np.searchsorted(model.classes_, each) for each in (label, rival))
    return logs[rows, own] - logs[rows, other]


def pairs(found, repeats=1):
    return [np.repeat(getattr(found, key, 0), repeats) for key in ("label", "rival_label")]


@every_model
@given(seed=st.integers(0, 2**32 - 1), gaps=st.sampled_from([0, 0.3]))
def test_they_add_up_and_an_unused_column_gets_nothing(name, seed, gaps):
    (model, X), random = fitted(name), np.random.default_rng(seed)
    rows = pd.DataFrame({c: X[c].sample(8, random_state=random).array for c in X})
    is_hidden = (random.random(rows.shape) < gaps) & (X.columns != "age") & ("cost" not in name)
    rows = rows.mask(is_hidden).assign(constant=random.normal(size=8))
    found = lpq.explain(model, rows)
    total = found.baseline + found.contributions.sum(axis=1)
    assert_allclose(total, outputs(model, rows, *pairs(found)), atol=1e-8)
    assert "cost" in name or not found.contributions[:, X.columns == "constant"].any()


@every_model
def test_the_sign_is_that_of_replacing_the_cell_by_other_rows_cells(name):
    model, X = fitted(name)
    rows, others = X[:40], X[100:300]
    found = lpq.explain(model, rows)
    own, changes = outputs(model, rows, *pairs(found)), []
    for column in X.columns[:7]:
        replaced = rows.loc[rows.index.repeat(200)].copy()
        replaced[column] = others[column].take(np.tile(np.arange(200), 40)).array
        changes.append(own - outputs(model, replaced, *pairs(found, 200)).reshape(40, 200).mean(1))
    parts, changes = found.contributions[:, :7], np.transpose(changes)
    is_notable = (abs(parts) > 0.1 * abs(parts).sum(axis=1, keepdims=True)) & (abs(changes) > 0.05)
    assert is_notable.sum() > 40
    assert np.mean(parts[is_notable] * changes[is_notable] > 0) >= 0.98


@pytest.mark.parametrize("name", ["two classes", "quantity", "GLVQ", "GMLVQ"])
def test_the_baseline_is_the_mean_output_of_the_training_rows(name):
    model, X = fitted(name)
    own = outputs(model, X)
    assert_allclose(lpq.explain(model, X).baseline, own.mean(), atol=0.05 * own.std())


def test_those_of_a_sum_of_lines_are_its_terms_from_their_means():
    X = np.random.default_rng(0).normal(size=(500, 3))
    model = lpq.Regressor(max_prototypes=1).fit(X, X @ [3, -2, 0])
    assert_allclose(lpq.explain(model, X).contributions, (X - X.mean(0)) * [3, -2, 0], atol=0.1)


def test_a_column_of_relevance_0_gets_nothing():
    X = np.random.default_rng(0).normal(size=(100, 3))
    model = lpq.GRLVQ(relevances_init=[1, 0, 1], max_iter=0).fit(X, X.sum(axis=1) > 0)
    assert_array_equal(lpq.explain(model, X).contributions.any(axis=0), [True, False, True])


@given(
    parts=st.lists(st.integers(-1000, 1000), min_size=1, max_size=6),
    total=st.integers(-5000, 5000),
)
def test_scaling_to_a_total_keeps_every_sign_that_it_can(parts, total):
    parts = np.array(parts, float)[None, :, None]
    found = adding_up(parts, np.full((1, 1, 1), float(total)), np.ones((parts.size, 1)))
    assert_allclose(found.sum(), total, atol=1e-9)
    assert (found * parts >= 0).all() or not (parts * total > 0).any()
    assert_allclose(adding_up(parts, parts.sum(keepdims=True), 1 + 0 * parts[0]), parts, atol=1e-9)


@pytest.mark.parametrize("kind", [lpq.Classifier, lpq.GRLVQ, lpq.GMLVQ])
def test_one_bad_report_is_the_main_reason_for_a_refusal_though_most_refused_have_more(kind):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"reports": random.geometric(0.3, 800) * (random.random(800) < 0.25)})
    X["owner"], X["income"] = random.choice(["no", "yes"], 800), random.gamma(4, 1, 800).round(2)
    risk = -3 + 3.5 * np.sqrt(X["reports"]) + 0.8 * (X["owner"] == "no")
    model = kind().fit(X, np.where(random.logistic(size=800) < risk, "refuse", "lend"))
    rows = X[X["reports"] == 1]
    found = lpq.explain(model, rows)
    assert (found.contributions[:, 0] > 0).all()
    assert (found.contributions[rows["owner"] == "no", 1] >= 0).all()
    for i in np.flatnonzero(found.label == "refuse"):
        expected = "reports is 1, above the usual 0. That speaks for 'refuse' rather than 'lend'."
        assert found.reasons(i)[0] == expected


def test_reasons_are_in_the_users_units_and_name_levels_and_gaps():
    X = pd.DataFrame({"dose": np.arange(200) % 50 * 10, "ward": np.resize(list("aab"), 200)})
    y = X["dose"] / 10 + 100 * (X["ward"] == "b")
    found = lpq.explain(lpq.Regressor().fit(X, y), pd.DataFrame({"dose": [20], "ward": "b"}))
    ward, dose = found.reasons(0)
    assert ward.startswith("ward is b. That raises the prediction by 6")
    assert dose.startswith("dose is 20, below the usual 240. That lowers the prediction by 2")
    scaled = make_pipeline(StandardScaler(), lpq.GLVQ()).fit(X[["dose"]], X["dose"] > 300)
    assert "490, above the usual 240." in lpq.explain(scaled, X[["dose"]]).reasons(49)[0]
    X["dose"] = np.where(np.arange(200) % 2, np.sin(np.arange(200)), np.nan)
    X["age"] = np.cos(np.arange(200))
    told = lpq.Classifier().fit(X, X["dose"].isna())
    assert (
        lpq.explain(told, X).reasons(0)[0].startswith("dose is not known. That speaks for 'True'")
    )


def test_a_row_is_near_the_prototypes_whose_rules_it_meets():
    model, X = fitted("quantity")
    found, cards = lpq.explain(model, X), lpq.describe(model, X).cards
    assert len(cards["prototype"])
    assert_allclose(found.near.mean(axis=0)[cards["prototype"]], cards["share"])
    for k, nearest in zip(cards["prototype"], cards["nearest"], strict=True):
        assert found.near[nearest, k].all()
    assert f"prototype {cards['prototype'][0]}: {cards['ranges'][0]}." in str(
        found.row(cards["nearest"][0][0])
    )


@pytest.mark.parametrize(
    "file",
    [f for f in SAVED if f.stem[3:] in ("Classifier", "Regressor", "GRLVQ")],
    ids=lambda f: f"{f.parent.name}-{f.stem}",
)
def test_a_model_from_an_old_file_is_explained_and_described(file):
    model = lpq.load(file)
    found = lpq.explain(model, X := table_of(model))
    total = found.baseline + found.contributions.sum(axis=1)
    total = np.exp(total) if found.output == "the logarithm of the prediction" else total
    assert_allclose(total, outputs(model, X, *pairs(found)), atol=1e-5)
    assert str(found.row(0))
    assert np.isfinite(lpq.describe(model, X).to_frames()["effects"].iloc[:, -1]).all()


def test_a_reason_names_the_usual_value_only_if_it_holds_against_that():
    dose = np.random.default_rng(0).exponential(size=300).round(2)  # the mean is above the median
    model = lpq.Regressor().fit(X := pd.DataFrame({"dose": dose}), dose)
    found, named = lpq.explain(model, X), 0
    for i in range(100):
        (text,) = found.reasons(i)
        named += " the usual" in text
        assert "above the usual" not in text or "raises" in text
        assert "below the usual" not in text or "lowers" in text
    assert 60 < named < 100


def test_a_cell_that_counts_as_a_gap_is_told_with_its_value():
    X = FRAME.assign(age=FRAME["age"].mask(FRAME.index % 5 == 0))
    model = lpq.Regressor().fit(X, 1.0 * X["age"].isna())
    found = lpq.explain(model, X[1:2].assign(age=999999))
    assert found.reasons(0)[0].startswith("age is 999999, which counts as not known. That raises")
    assert "999999 (missing)" in str(found.row(0))
