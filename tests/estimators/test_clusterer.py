import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import expit
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import lpq
from lpq import Clusterer
from tests.estimators.test_scikit_learn import expected_failures


def patients(rows=300, seed=0):
    """Three subtypes, which differ in a skewed marker, in age and in a level. Two are noise."""
    random = np.random.default_rng(seed)
    y = random.choice(3, rows, p=[0.5, 0.3, 0.2])
    X = pd.DataFrame(
        {
            "marker": 1e-3 * np.exp(random.normal(np.array([0, 2.5, 0])[y], 0.4)),
            "age": random.normal(np.array([40, 42, 75])[y], 5),
            "stage": np.array(list("ABC"))[np.where(random.random(rows) < 0.9, y, 0)],
            "income": random.lognormal(10, 1, rows),
            "site": random.choice(["north", "south", "west"], rows),
        }
    )
    return X.mask(random.random(X.shape) < 0.04), y


X, y = patients()


@pytest.fixture(scope="module")
def model():
    return Clusterer().fit(X)


@parametrize_with_checks([Clusterer(2)], expected_failed_checks=expected_failures)
@pytest.mark.filterwarnings("ignore:The rows of X differ too little")
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


def test_it_finds_the_subtypes_of_a_raw_table_and_their_columns(model):
    new, truth = patients(500, 1)
    assert model.n_clusters_ == 3
    assert np.mean(model.predict(new) == truth) > 0.97  # the largest is cluster 0
    assert model.relevances_[3:].sum() < 0.02
    assert model.stability_.min() > 0.9
    assert_array_equal(model.labels_, model.predict(X))
    assert_array_equal(model.trials_["chosen"], model.trials_["clusters"] == 3)


def test_units_the_order_of_rows_and_threads_change_nothing(model):
    other = X.assign(marker=X["marker"] * 1e6, age=X["age"] * 12 + 7)[::-1]
    assert_array_equal(Clusterer(n_jobs=2).fit(other).labels_[::-1], model.labels_)


def test_the_printout_has_real_sizes_medians_and_shares(model):
    lines, own = str(model).splitlines(), X[model.labels_ == 2]
    (overview,) = (line for line in lines if f" {len(own)} ({len(own) / len(X):.0%})" in line)
    assert "stable" in overview
    assert "high age" in overview
    (age,) = (line for line in lines if line.startswith("age"))
    assert age.endswith("{:.3g} ({:.3g} to {:.3g})".format(*own["age"].quantile([0.5, 0.25, 0.75])))
    (stage,) = (line for line in lines if line.startswith("stage = C"))
    assert stage.endswith(f" {own['stage'].value_counts(normalize=True)['C']:.0%}")
    assert model.prototypes_[2, 2] == "C"


def test_a_flag_is_printed_by_its_shares():
    found = Clusterer(2).fit(pd.DataFrame({"flag": y == 2, "age": X["age"]}))
    (line,) = (line for line in str(found).splitlines() if line.startswith("flag = 1"))
    assert line.split()[-2:] == [f"{np.mean(y[found.labels_ == k] == 2):.0%}" for k in (0, 1)]


def structureless(kind, rows=400):
    random = np.random.default_rng(1)
    cloud = 1.5 * random.normal(size=(rows, 1)) + random.normal(size=(rows, 3))
    noise = random.normal(size=(rows, 3))
    return {
        "one skewed column": np.exp(1.5 * noise[:, :1]),
        "zeros and counts": np.c_[noise.clip(min=0), random.poisson(30, rows)],
        "a skewed cloud": np.exp(cloud / 2),
        "near copies of a column": cloud[:, :1] + 0.1 * noise,
        "ratings of one trait": cloud.round().clip(-2, 2),
        "dummies": np.c_[noise, np.eye(3)[random.integers(0, 3, rows)]],
        "gaps that come together": np.c_[noise, np.where(cloud[:, :1] > 0, np.nan, noise[::-1])],
        "copies": noise[:60].repeat(6, axis=0),
        "constant": np.ones((20, 2)),
    }[kind]


@pytest.mark.parametrize(
    "kind",
    [
        *("one skewed column", "zeros and counts", "a skewed cloud", "ratings of one trait"),
        *("near copies of a column", "dummies", "gaps that come together", "copies", "constant"),
    ],
)
def test_it_answers_one_where_there_is_no_structure(kind):
    found = Clusterer().fit(table := structureless(kind))
    assert found.n_clusters_ == 1
    assert_array_equal(found.predict_proba(table), np.ones((len(table), 1)))
    assert "no clusters fitted clearly better" in str(found)


def test_two_modes_in_one_column_among_noise_are_two_clusters():
    truth = np.arange(400) % 2
    table = np.random.default_rng(0).normal(size=(400, 8)) + np.outer(truth, 7 * np.eye(8)[5])
    assert adjusted_rand_score(truth, Clusterer().fit_predict(table)) > 0.97


def test_equal_rows_of_levels_are_different_cases():
    random, truth = np.random.default_rng(0), np.arange(600) % 3
    codes = np.where(
        random.random((600, 7)) < 0.85, truth[:, None], random.integers(0, 3, (600, 7))
    )
    table = pd.DataFrame(np.array(list("abc"))[codes])
    assert adjusted_rand_score(truth, Clusterer().fit_predict(table)) > 0.97


def test_dummies_give_the_clusters_that_their_levels_give(model):
    whole = X.dropna(subset="stage")
    found = Clusterer(3).fit(table := pd.get_dummies(whole, columns=["stage"], drop_first=True))
    assert adjusted_rand_score(found.labels_, model.predict(whole)) > 0.97
    assert found.relevances_[table.columns.get_loc("stage_C")] > 0.03


def test_spikes_make_no_clusters_under_l1():
    random, truth = np.random.default_rng(0), np.arange(400) % 2
    table = random.normal(size=(400, 5)) + 4 * truth[:, None]
    table += (random.random(table.shape) < 0.05) * random.choice([-25, 25], table.shape)
    assert adjusted_rand_score(truth, Clusterer(p=1).fit_predict(table)) > 0.95


def test_memberships_are_those_of_the_true_mixture_with_gaps_too():
    random, truth = np.random.default_rng(0), np.arange(4000) % 4 == 0
    table = random.normal(size=(4000, 4)) + 1.5 * truth[:, None]
    found = Clusterer(2).fit(table)
    for rows in table, np.where(np.arange(4) < 2, np.nan, table):
        log_odds = np.nansum(stats.norm.logpdf(rows, 1.5) - stats.norm.logpdf(rows), axis=1)
        assert np.abs(found.predict_proba(rows)[:, 1] - expit(log_odds - np.log(3))).mean() < 0.04


def test_a_given_number_is_kept_and_shown_to_be_unstable_on_noise():
    found = Clusterer(4).fit(np.random.default_rng(0).normal(size=(200, 5)))
    assert np.bincount(found.labels_).min() > 10
    assert found.stability_.max() < 0.6
    assert "unstable" in str(found)


def test_too_few_different_rows_give_fewer_clusters_with_a_warning():
    with pytest.warns(match="differ too little for 4 clusters. It gets 2"):
        assert Clusterer(4).fit(np.arange(40).reshape(-1, 1) % 2).n_clusters_ == 2


@pytest.mark.parametrize("dissimilarity", ["manhattan", "kl", "gaussian"])
def test_any_sum_of_terms_serves(dissimilarity):
    truth = np.arange(120) % 2
    table = np.random.default_rng(0).gamma(30, 1 + 2 * truth[:, None], (120, 3))
    assert (
        adjusted_rand_score(truth, Clusterer(2, dissimilarity=dissimilarity).fit_predict(table))
        == 1
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_clusters": 0}, "n_clusters, unless it is 'auto'"),
        ({"n_clusters": 999}, "more than X has rows"),
        ({"dissimilarity": "cosine"}, "compares whole rows.* or use KMeans"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        Clusterer(**arguments).fit(X[["age", "income"]].dropna())


def test_an_empty_row_keeps_its_place():
    labels = Clusterer(2).fit_predict(X[:60].reindex([*range(30), 999, *range(30, 60)]))
    assert np.flatnonzero(labels < 0).tolist() == [30]


def test_it_computes_where_the_array_lies(arrays):
    table = np.random.default_rng(0).normal(size=(40, 2)) + 9 * (np.arange(40) < 15)[:, None]
    found = Clusterer(2).fit(arrays(table))
    assert_array_equal(arrays.back(found.labels_, floats=False), np.arange(40) < 15)
    assert_allclose(
        arrays.back(found.predict_proba(arrays(table)))[:, 1], np.arange(40) < 15, atol=0.05
    )


def test_contributions_add_up_to_the_log_odds(model):
    found = lpq.explain(model, X)
    expected = np.log(found.probability / found.rival_probability)
    assert_allclose(found.baseline + found.contributions.sum(axis=1), expected, 1e-6)
    assert "That speaks for cluster 2 rather than cluster" in found.reasons(np.argmax(y == 2))[0]


def test_exports_give_the_memberships(model):
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("rows", database)
        found = pd.read_sql(lpq.to_sql(model, "rows"), database)
    assert_allclose(found.filter(like="probability"), model.predict_proba(X), atol=1e-9)
    pytest.importorskip("ndonnx")
    assert [each.name for each in lpq.to_onnx(model).graph.output] == ["label", "probabilities"]


def test_a_row_of_no_cluster_is_rejected(model):
    assert lpq.reject(model, X).far.mean() < 0.04
    assert lpq.reject(model, X[:20].assign(age=130.0)).far.all()


@pytest.mark.parametrize("picture", ["effects", "prototypes", "relevances", "decision_regions"])
def test_it_is_drawn(model, picture):
    ax = getattr(lpq.plot, picture)(model, X)
    assert ax.has_data()
    pytest.importorskip("matplotlib.pyplot").close(ax.figure)
