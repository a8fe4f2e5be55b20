import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlglot
from array_api_compat import array_namespace
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lpq
from lpq._estimators.base import prototypes_of
from tests.clinic import clinic

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore:.*(saw once or never|far outside the training range)",
)

ODD = 'it\'s "x"); DROP TABLE t; --\n$é%'
X, y = clinic(400)
X = X.rename(columns={"marker": ODD}).replace({"south": ODD}).assign(smokes=X["age"] % 2 > 1)
y = np.where((y == "healthy") & (X["age"] > 60), ODD, y)
NEW = X[:150].astype({"smokes": "boolean"})
NEW = NEW.mask((np.random.default_rng(0).random(NEW.shape) < 0.15) & (X.columns != "sex"))
NEW.loc[:5, "site"] = ["abroad", " WEST", "North ", "", "nOrTh", ODD]
NEW.loc[:3, "age"] = [-999, 1e9, 140, 1]


def answers(model, frame, dialect, table="t"):
    query, rows = lpq.to_sql(model, table, dialect, keep="id"), frame.assign(id=range(len(frame)))
    (statement,) = sqlglot.parse(query, dialect)
    assert isinstance(statement, sqlglot.exp.Select)
    if dialect == "sqlite":
        with closing(sqlite3.connect(":memory:")) as database:
            rows.to_sql(table, database, index=False)
            found = pd.read_sql(query, database)
    else:
        with duckdb.connect() as database:
            database.register(table, rows)
            found = database.sql(query).df()
    return found.set_index("id").sort_index()


def assert_agrees(model, frame):
    for dialect in "sqlite", "duckdb":
        found = answers(model, frame, dialect)
        if isinstance(model, lpq.Regressor):
            assert list(found) == ["prediction"]
            assert_allclose(found["prediction"], model.predict(frame), 1e-9, 1e-9)
            continue
        assert_array_equal(found.pop("label"), model.predict(frame))
        if hasattr(model, "classes_"):
            assert list(found) == [f"probability {label}" for label in model.classes_]
            assert_allclose(found, model.predict_proba(frame), atol=1e-9)


def test_a_classifier_with_prototypes_and_prices_takes_gaps_and_unknown_levels():
    labels = np.where((X["age"] > 55) == (X["sex"] == "male"), y, "ill")  # curves cannot tell that
    prices = [[0, 1, 1], [5, 0, 2], [1, 3, 0]]
    model = lpq.Classifier(cost_matrix=prices, max_prototypes=6).fit(X, labels)
    assert len(model.prototypes_) > 3
    assert_agrees(model, NEW)


@pytest.mark.parametrize("labels", [("no", "yes"), (3, 7)])
def test_a_classifier_of_curves_alone_gives_its_labels(labels):
    model = lpq.Classifier(max_prototypes=2).fit(X, np.where(X["age"] > 55, *labels))
    assert_agrees(model, NEW)
    assert type(answers(model, NEW, "sqlite")["label"].tolist()[0]) is type(labels[0])


def test_any_blank_around_a_level_is_ignored():
    model = lpq.Regressor().fit(X, X["age"] + 30 * (X["site"] == "west"))
    assert_agrees(model, X[:4].assign(site=["west\t", "west\r\n", "\xa0west", "  west"]))


def test_a_regressor_carries_its_trends_on_and_keeps_its_floor():
    model = lpq.Regressor(max_prototypes=4).fit(X, (X["age"] - 15) * (1 + (X["site"] == "west")))
    assert model.predict(NEW).min() == 0
    assert_agrees(model, NEW)


@pytest.mark.parametrize("metric", ["relevances", "matrix", "matrix by class"])
def test_each_winner_under_the_glvq_cost_is_printed(metric, monkeypatch, brief_search):
    plans = lpq._estimators.classifier._margin_plans
    monkeypatch.setattr("lpq._search.classes.families", lambda *_: [])
    monkeypatch.setattr(
        "lpq._estimators.classifier._margin_plans", lambda a: {metric: plans(a)[metric]}
    )
    model = lpq.Classifier(max_prototypes=6).fit(X, y)
    assert (model.choice_["cost"], model.choice_["metric"]) == ("margin", metric)
    assert_agrees(model, NEW)


@pytest.fixture(scope="module")
def ridge():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(60, 1)) + 0.01 * random.normal(size=(60, 5)))
    model = lpq.Regressor().fit(rows, 100 * (rows[0] - rows[1]))
    assert prototypes_of(model).completion is not None
    return model, rows.mask(np.eye(60, 5, dtype=bool))


def test_a_ridge_regression_fills_gaps_from_the_other_cells(ridge):
    assert_agrees(*ridge)


def test_a_rule_for_gaps_that_is_too_long_gives_no_answer_rather_than_a_wrong_one(
    ridge, monkeypatch
):
    model, rows = ridge
    monkeypatch.setattr("lpq._io.sql.arrays._MOST_NODES", lpq._io.sql.nodes.count() + 300)
    with pytest.warns(UserWarning, match="a missing cell gets NULL"):
        found = answers(model, rows, "sqlite")["prediction"]
    assert found[:5].isna().all()
    assert_allclose(found[5:], model.predict(rows[5:]))
    monkeypatch.setattr("lpq._io.sql.arrays._MOST_NODES", 0)
    with pytest.raises(ValueError, match="takes over 0 operations"):
        lpq.to_sql(model, "t")


@pytest.mark.parametrize(
    "model",
    [
        lpq.GLVQ(p=np.inf, standardize=True),
        lpq.LGMLVQ(p=1.5),
        lpq.GRLVQ(dissimilarity="huber"),
        lpq.RSLVQ(metric="relevances"),
        lpq.KMeans(3, random_state=0),
    ],
    ids=repr,
)
def test_named_learners_are_printed_too(model):
    assert_agrees(model.set_params(max_iter=3).fit(X, y), NEW)


def test_a_detector_is_printed_with_its_score():
    rows = load_iris(as_frame=True).data
    model = lpq.NoveltyDetector(max_prototypes=2).fit(rows[:50])
    found = answers(model, rows := rows.mask(np.eye(150, 4, dtype=bool)), "sqlite")
    assert_array_equal(found["label"], model.predict(rows))
    assert_allclose(found["score"], model.decision_function(rows), 1e-7)


def test_times_levels_of_numbers_and_fractions_up_to_1_are_read():
    hours = pd.to_timedelta(np.arange(200) % 24, "h")
    rows = pd.DataFrame({"at": pd.Timestamp("2020", tz="Asia/Tokyo") + 37 * hours})
    rows["ward"], rows["share"] = pd.Categorical(np.arange(200) % 3 * 7), np.arange(200) % 5 / 4
    model = lpq.Regressor(max_prototypes=1).fit(
        rows, hours.seconds / 3600 + (rows["ward"] == 7) + rows["share"]
    )
    assert_agrees(model, rows.astype({"ward": int}))
    model = lpq.Regressor(max_prototypes=1).fit(
        rows := pd.DataFrame({"stay": hours}), hours.seconds
    )
    assert_allclose(answers(model, rows, "duckdb")["prediction"], model.predict(rows), atol=1e-6)
    with pytest.raises(ValueError, match="SQLite has no type for the durations of 'stay'"):
        lpq.to_sql(model, "t")


def test_text_in_a_column_of_numbers_is_missing_and_an_empty_row_gets_null():
    model = lpq.GLVQ(max_iter=0).fit(rows := X[["age", ODD]], y)
    found = answers(
        model,
        pd.DataFrame({"age": ["", "61.5", None], ODD: [2, 2, None]}),
        "sqlite",
        ODD.replace('"', ""),
    )
    assert_allclose(
        found.iloc[:2, 1:], model.predict_proba(rows[:2].assign(age=[np.nan, 61.5], **{ODD: 2}))
    )
    assert found.iloc[2].isna().all()
    with pytest.raises(pd.errors.DatabaseError, match="no such column"):
        answers(model, rows.drop(columns="age"), "sqlite")


@pytest.mark.filterwarnings("ignore:.*(numerically|finite differences)")
def test_what_cannot_be_printed_is_refused_with_the_reason():
    rows, labels = load_iris(return_X_y=True)
    angle = lpq.from_function(
        lambda x, w: (xp := array_namespace(x)).sum(xp.atan(x - w) ** 2, axis=-1)
    )
    with pytest.raises(ValueError, match=r"SQL has no atan.*another dissimilarity"):
        lpq.to_sql(lpq.GLVQ(dissimilarity=angle, max_iter=0).fit(rows, labels), "t")
    with pytest.raises(TypeError, match="cannot export the step 'standardscaler'"):
        lpq.to_sql(make_pipeline(StandardScaler(), lpq.GLVQ()).fit(rows, labels), "t")
    model = lpq.GLVQ(max_iter=0).fit(pd.DataFrame(rows, columns=list("aAbc")), labels)
    with pytest.raises(ValueError, match="cannot tell the columns 'a', 'A' apart"):
        lpq.to_sql(model, "t")
    assert '"sales"."t"' in lpq.to_sql(model, ("sales", "t"), "postgres")
    with pytest.raises(ValueError, match="Unknown dialect"):
        lpq.to_sql(model, "t", "excel")
    with pytest.raises(TypeError, match="table must be a name"):
        lpq.to_sql(model, rows)
