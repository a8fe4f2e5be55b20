"""`Classifier`, which settles its own model."""

import pickle
import re
from functools import cache

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.datasets import load_wine, make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import lpq
from lpq import Classifier
from lpq._training import sample
from tests.clinic import clinic
from tests.estimators.test_scikit_learn import expected_failures
from tests.learners import assert_works

pytestmark = pytest.mark.numpy_only

X, y = clinic(400)
NEW, NEW_Y = clinic(3000, seed=1)
WINE = load_wine(return_X_y=True)
MARGIN = {"dissimilarity": "mahalanobis"}  # it has no term, and so no likelihood


@cache
def fitted(**arguments):
    return Classifier(**arguments).fit(X, y)


def logistic_rows(rows, seed=0):
    """With the true probabilities. The last four columns are noise."""
    random = np.random.default_rng(seed)
    Z = random.normal(size=(rows, 6))
    truth = expit(1.5 * Z[:, 0] - Z[:, 1] - 1.5)
    return Z, random.random(rows) < truth, truth


def two_diseases(rows, seed=0):
    """Two thirds of the ill have a high first column, and the others a high second one."""
    random = np.random.default_rng(seed)
    kind = random.choice(3, rows, p=[0.55, 0.3, 0.15])
    frame = pd.DataFrame(random.normal(size=(rows, 6)), columns=list("abcdef"))
    return frame.assign(a=frame["a"] + 4 * (kind == 1), b=frame["b"] + 4 * (kind == 2)), kind > 0


@pytest.mark.filterwarnings("ignore:Class .* has too few rows")
@pytest.mark.usefixtures("brief_search")
class TestScikitLearnsChecksPass:
    @parametrize_with_checks([Classifier()], expected_failed_checks=expected_failures)
    def test_all(self, estimator, check):
        check(estimator)


def test_it_ranks_a_raw_table_as_well_as_a_regression_on_the_true_terms():
    def true_terms(frame):
        return np.c_[np.log(frame["marker"]), frame["site"] == "west", frame["stage"].cat.codes]

    oracle = LogisticRegression().fit(true_terms(X), y).predict_proba(true_terms(NEW))
    P = fitted().predict_proba(NEW)
    assert roc_auc_score(NEW_Y, P[:, 1]) > roc_auc_score(NEW_Y, oracle[:, 1]) - 0.01
    assert log_loss(NEW_Y, P) < log_loss(NEW_Y, oracle) + 0.02
    assert set(X.columns[np.argsort(fitted().relevances_)[-3:]]) == {"marker", "site", "stage"}
    assert_works(fitted(), NEW)


def test_probabilities_are_the_true_ones_and_no_prototype_is_invented():
    Z, labels, truth = logistic_rows(3000)
    model = Classifier().fit(Z, labels)
    assert np.abs(model.predict_proba(Z)[:, 1] - truth).mean() < 0.025
    assert model.prototype_shares_.tolist() == [1, 1]
    assert_allclose(model.relevances_[:2], [0.6, 0.4], atol=0.1)


def test_a_group_that_two_columns_mark_gets_a_prototype_of_those_columns():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.uniform(0, 100, (2000, 6)).round(), columns=list("abcdef"))
    frame["plan"] = random.choice(["none", "basic", "full"], 2000)
    is_marked = (frame["a"] >= 60) & (frame["plan"] == "none")
    model = Classifier(max_prototypes=3).fit(
        frame, random.random(2000) < np.where(is_marked, 0.9, 0.1)
    )
    card = str(model).splitlines()[-1]
    effect, share, where = re.fullmatch(r"\d +(\S+) +(\d+)% +(.*)", card).groups()
    assert 3 < float(effect) < 5.5  # the truth is 4.4
    assert abs(int(share) - 100 * is_marked.mean()) < 3
    assert "plan is none" in where
    assert abs(int(re.search(r"a >= (\d+)", where)[1]) - 60) < 6
    assert model.relevances_[[0, 6]].sum() > 0.8


@pytest.mark.parametrize(
    "arguments", [{}, {"p": 2}, {"dissimilarity": "huber"}, {"p": np.inf}], ids=str
)
def test_any_sum_of_terms_trains_under_the_likelihood(arguments):
    random = np.random.default_rng(0)
    rows = random.normal(size=(1500, 4))
    labels = random.random(1500) < expit(3 * np.sign(rows[:, 0] * rows[:, 1]))
    model = Classifier(**arguments).fit(rows[:500], labels[:500])
    assert model.trials_["accuracy"][0] > 0.8
    assert model.trials_["cost"][0] == "likelihood"
    assert model.score(rows[500:], labels[500:]) > 0.85


def test_a_gap_tells_what_it_told_in_training():
    Z, labels, _ = logistic_rows(1000)
    Z[:, 2] = np.where(
        np.random.default_rng(1).random(1000) < np.where(labels, 0.6, 0.05), np.nan, Z[:, 2]
    )
    model = Classifier().fit(Z, labels)
    usual, gap = model.decision_function([[0, 0, 0, 0, 0, 0], [0, 0, np.nan, 0, 0, 0]])
    assert_allclose(gap - usual, np.log(0.6 / 0.05 * 0.95 / 0.4), atol=0.7)


def test_thousands_of_levels_each_get_their_own_effect():
    random = np.random.default_rng(0)
    risks, shops = random.normal(0, 2, 2000), random.integers(2000, size=24_000)
    frame = pd.DataFrame({"shop": [f"shop {shop}" for shop in shops]})
    model = Classifier(max_prototypes=2).fit(frame, random.random(len(shops)) < expit(risks[shops]))
    assert np.corrcoef(model.decision_function(frame), risks[shops])[0, 1] > 0.85


@pytest.mark.parametrize("arguments", [{}, {"p": 2}, {"dissimilarity": "cosine"}], ids=str)
def test_prototypes_lie_in_the_range_and_probabilities_hold_beyond_it(arguments):
    rows, labels = WINE
    model = Classifier(**arguments).fit(rows, labels)
    assert (rows.min(axis=0) <= model.prototypes_).all()
    assert (model.prototypes_ <= rows.max(axis=0)).all()
    assert_allclose(np.bincount(model.prototype_labels_, model.prototype_shares_), 1)
    extreme = np.tile(rows[0], (9, 1))
    extreme[:, -1] = rows[:, -1].max() * np.array([1, 1, 1, 1, 1, 2, 4, 6, 8])
    P = model.predict_proba(extreme)
    assert_allclose(P, np.tile(P[0], (9, 1)))
    assert lpq.reject(model, extreme).far[-3:].all()


def test_the_typical_case_of_a_class_is_its_medians_and_commonest_levels():
    model = fitted(max_prototypes=2)
    assert model.choice_["cost"] == "likelihood"
    assert "curves carry the model" in str(model)
    for label, cells in zip(model.prototype_labels_, model.prototypes_, strict=True):
        case, own = dict(zip(X.columns, cells, strict=True)), X[y == label]
        assert_allclose([case["age"], case["marker"]], own[["age", "marker"]].median())
        assert case["site"] == own["site"].mode()[0]


@pytest.mark.parametrize("arguments", [{}, MARGIN], ids=str)
@pytest.mark.parametrize("known", ["age", "marker", "site"])
def test_a_row_with_one_cell_is_no_worse_than_the_shares_of_the_classes(arguments, known):
    rows = NEW[[known]].dropna().reindex(columns=X.columns)
    truth, P = NEW_Y[rows.index], fitted(**arguments).predict_proba(rows)
    assert log_loss(truth, P) < log_loss(truth, np.full(len(truth), np.mean(y == "ill"))) + 0.02


def test_labels_of_pure_noise_get_the_shares_of_the_classes():
    random = np.random.default_rng(0)
    rows, labels = random.normal(size=(2, 200, 30)), random.random(200) < 0.2
    P = Classifier().fit(rows[0], labels).predict_proba(rows[1])[:, 1]
    assert np.abs(P - labels.mean()).mean() < 0.05


def test_it_takes_l1_for_spikes_and_a_matrix_for_a_difference_of_close_columns():
    random = np.random.default_rng(0)
    labels, level = np.arange(200) % 2, random.normal(size=(200, 1))
    spiky = random.normal(size=(200, 30)) + labels[:, None] * 0.7
    spiky += (random.random(spiky.shape) < 0.1) * random.choice([-20, 20], spiky.shape)
    assert Classifier().fit(spiky[:120], labels[:120]).score(spiky[120:], labels[120:]) > 0.88
    circles = random.normal(size=(200, 4)) * np.where(labels[:, None], 0.02, 0.2) + level
    model = Classifier().fit(circles, labels)
    assert model.choice_["metric"] == "matrix by class"
    assert model.trials_["accuracy"][model.trials_["chosen"]].item() > 0.8


def test_groups_keep_a_specimen_out_of_its_own_test():
    random = np.random.default_rng(0)
    groups = np.arange(160) // 4
    rows = random.normal(size=(40, 25))[groups] + 0.05 * random.normal(size=(160, 25))
    fooled, honest = (Classifier().fit(rows, groups % 2, groups=g) for g in (None, groups))
    new = random.normal(size=(300, 25))
    fooled, honest = (model.predict_proba(new).max(axis=1).mean() for model in (fooled, honest))
    assert fooled > 0.85
    assert honest < fooled - 0.12  # the labels are noise, but forty specimens can hide that


@pytest.mark.parametrize("routing", [False, True])
def test_cross_validation_hands_the_groups_on(routing, monkeypatch):
    seen, groups = [], np.arange(len(WINE[1])) // 2
    monkeypatch.setattr(sample, "held_out_rows", lambda _, groups, *rest: seen.append(groups) or [])
    with sklearn.config_context(enable_metadata_routing=routing):
        lpq.validate(Classifier(), *WINE, groups=groups, cv=2, verbose=False)
        cross_val_score(
            Classifier(),
            *WINE,
            cv=GroupKFold(2),
            **(
                {"params": {"groups": groups}}
                if routing
                else {"groups": groups, "params": {"groups": groups}}
            ),
        )
    assert [np.bincount(each).max() for each in seen] == [2] * 4


def test_prices_move_the_labels_and_leave_the_probabilities():
    prices = pd.DataFrame([[0, 9], [1, 0]], ["ill", "healthy"], ["ill", "healthy"])
    model = Classifier(cost_matrix=prices).fit(X, y)
    P, predicted = model.predict_proba(NEW), model.predict(NEW)
    assert_allclose(P, fitted().predict_proba(NEW))
    assert_array_equal(predicted == "ill", P[:, 1] > 0.1)
    assert_array_equal(predicted == "ill", model.decision_function(NEW) > 0)
    assert_array_equal(lpq.explain(model, NEW).label, predicted)
    rejection = lpq.reject(model, NEW)
    assert_array_equal(rejection.label, predicted)
    assert_allclose(rejection.probability, np.where(predicted == "ill", P[:, 1], P[:, 0]))


def test_class_weights_favour_the_rare_class_and_the_unit_of_weights_is_nothing():
    plain = fitted().predict_proba(NEW)
    assert (
        fitted(class_weight="balanced").predict_proba(NEW)[:, 1].mean() > plain[:, 1].mean() + 0.03
    )
    assert_allclose(Classifier().fit(X, y, np.full(400, 1024)).predict_proba(NEW), plain, 1e-6)


@pytest.mark.parametrize("arguments", [{}, MARGIN], ids=str)
def test_shares_add_up_to_the_lead_in_probability(arguments):
    model = fitted(**arguments)
    found, P = lpq.explain(model, NEW), model.predict_proba(NEW)
    assert_array_equal(found.label, model.predict(NEW))
    assert_allclose(found.margin, np.abs(P[:, 1] - P[:, 0]), atol=1e-9)
    assert_allclose(found.shares.sum(axis=1), found.margin, atol=1e-9)
    assert_allclose(expit(model.decision_function(NEW)), P[:, 1], atol=1e-9)


def test_the_order_of_rows_the_workers_a_pickle_and_a_file_change_nothing(tmp_path):
    lpq.save(fitted(), tmp_path / "model.lpq")
    twins = [
        lpq.load(tmp_path / "model.lpq"),
        pickle.loads(pickle.dumps(fitted())),
        fitted(n_jobs=2),
    ]
    for twin in *twins, Classifier().fit(X[::-1], y[::-1]):
        assert_allclose(twin.predict_proba(NEW), fitted().predict_proba(NEW), atol=1e-6)
        assert repr(twin.trials_) == repr(fitted().trials_)


def test_columns_are_found_by_name_and_others_are_ignored():
    model, other = fitted(), NEW[NEW.columns[::-1]].assign(note="anything")
    assert_array_equal(model.predict_proba(other), model.predict_proba(NEW))
    assert (
        lpq.explain(model, other).feature_names
        == lpq.describe(model, other).feature_names
        == list(X)
    )
    with pytest.raises(ValueError, match=r"lacks columns .*: 'site', 'sex'"):
        model.predict(NEW.drop(columns=["site", "sex"]))


def test_it_prints_its_choice_and_its_prototypes_and_text_stays_text():
    frame = X.rename(columns={"marker": "<b>marker</b>"}).replace("west", "<i>west")
    model = Classifier()
    assert str(model) == "Classifier()"
    text = str(model.fit(frame, y))
    assert all(part in text for part in ("likelihood", "share of rows", "<i>west", "typical ill"))
    html = model._repr_mimebundle_()["text/html"]
    assert html == model._repr_html_()
    assert "&lt;b&gt;marker" in html
    assert "<b>" not in html
    assert "<i>" not in html


def test_the_progress_bar_is_shown_on_request(capsys):
    Classifier(max_prototypes=3).fit(*WINE)
    assert capsys.readouterr() == ("", "")
    Classifier(max_prototypes=3, verbose=True).fit(*WINE)
    assert "Trying models" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["kl", "gaussian", "mahalanobis", "sobolev", "chebyshev"])
def test_a_given_dissimilarity_is_the_one_that_it_uses(name):
    model = Classifier(dissimilarity=name, max_prototypes=3).fit(*WINE)
    assert set(model.trials_["dissimilarity"]) == {name}
    assert model.score(*WINE) > 0.85
    assert_works(model, WINE[0])


@pytest.mark.parametrize("arguments", [{}, MARGIN], ids=str)
def test_a_large_table_is_chosen_on_a_sample_and_trained_whole_on_dask_too(arguments, monkeypatch):
    Z, labels, truth = logistic_rows(6000)
    monkeypatch.setattr(sample, "_MOST_ROWS", 300)
    monkeypatch.setattr(sample, "_LEAST_ROWS", 300)
    model, groups = Classifier(max_prototypes=2, **arguments), np.arange(6000) // 2
    P = model.fit(Z, labels, groups=groups).predict_proba(Z)
    assert np.abs(P[:, 1] - truth).mean() < (0.06 if arguments else 0.03)
    chunks = da.from_array(Z, (2500, 6))
    model.fit(chunks, da.from_array(labels, 2500), groups=groups)
    assert_allclose(model.predict_proba(chunks).compute(), P, atol=1e-3)


def test_a_dask_array_that_is_too_large_to_gather_is_finished_on_all_its_rows(monkeypatch):
    Z, labels, truth = logistic_rows(12_000)
    monkeypatch.setattr(sample, "_MOST_ROWS", 300)
    monkeypatch.setattr(sample, "_LEAST_ROWS", 300)
    monkeypatch.setattr("lpq._search.functions._CELLS_IN_MEMORY", 6 * 1000)
    model = Classifier(max_prototypes=2).fit(da.from_array(Z, (5000, 6)), labels)
    assert np.abs(model.predict_proba(Z)[:, 1] - truth).mean() < 0.035


@pytest.mark.parametrize("arguments", [{}, MARGIN], ids=str)
@pytest.mark.usefixtures("brief_search")
def test_it_computes_where_the_array_lies(arrays, arguments):
    rows, labels = make_classification(90, 4, class_sep=1.5, random_state=0)
    rows[::9, 0] = np.nan
    model = Classifier(max_prototypes=4, **arguments).fit(arrays(rows), labels)
    P = arrays.back(model.predict_proba(arrays(rows)))
    assert np.mean(P.argmax(axis=1) == labels) > 0.9
    assert_allclose(lpq.convert(model, like=rows).predict_proba(rows), P, atol=1e-3)
    assert_allclose(arrays.back(model.relevances_).sum(), 1, 1e-5)
    explained = lpq.explain(model, arrays(rows))
    assert_allclose(
        arrays.back(explained.shares).sum(axis=1), arrays.back(explained.margin), atol=1e-3
    )
    assert "share of rows" in str(model)


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ([[0.0], [1.0]], [0, 1]),
        (np.ones((20, 2)), np.arange(20) % 2),
        (np.c_[np.arange(21.0), np.full(21, np.nan)], [0] * 10 + [1] * 10 + [2]),
        (1e150 * WINE[0][::4], WINE[1][::4]),
        (np.random.default_rng(0).normal(size=(12, 300)), np.arange(12) % 2),
    ],
    ids=["two rows", "constant", "empty column and a class of one", "huge", "wide"],
)
@pytest.mark.filterwarnings("ignore:Class .* has (too few rows|no observed)")
def test_a_hard_table_gives_a_finite_model(rows, labels):
    model = Classifier().fit(rows, labels)
    assert_works(model, rows)
    assert np.isfinite(lpq.explain(model, rows).shares).all()
    assert "typical" in str(model)


def test_a_class_that_is_too_small_to_be_held_out_is_named():
    with pytest.warns(UserWarning, match="Class 'rare' has too few rows to be held out well: 2"):
        Classifier(max_prototypes=3).fit(X, ["rare", "rare", *y[2:]])


def test_equal_rows_of_a_coarse_table_count_as_cases():
    random = np.random.default_rng(0)
    flags = random.integers(0, 2, (600, 2))
    labels = (flags[:, 0] != flags[:, 1]) ^ (random.random(600) < 0.1)
    P = Classifier().fit(flags, labels).predict_proba([[0, 0], [0, 1], [1, 0], [1, 1]])
    assert_allclose(P[:, 1], [0.1, 0.9, 0.9, 0.1], atol=0.07)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ({"p": 0}, {}, "p, unless it is 'auto', must be a positive"),
        ({"p": 1, "dissimilarity": "cosine"}, {}, "p=1 has no effect beside"),
        ({"max_prototypes": 1}, {}, "less than one for each of the 2 classes"),
        ({"max_prototypes": 2.5}, {}, "max_prototypes must be an integer"),
        ({"cost_matrix": [[1]]}, {}, "cost_matrix must have a row"),
        ({"n_jobs": 0}, {}, "n_jobs must be"),
        ({}, {"groups": "site"}, "groups must have a value for each row"),
        ({}, {"groups": [1, 2]}, "400 rows and groups has 2"),
    ],
)
def test_a_bad_argument_is_named_and_leaves_the_model_unfitted(arguments, options, message):
    model = Classifier(**arguments)
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(X, y, **options)
    assert not hasattr(model, "n_features_in_")


def test_a_class_from_one_batch_is_still_predicted():
    Z, labels, _ = logistic_rows(400)
    with pytest.warns(UserWarning, match="Class True has too few groups"):
        model = Classifier().fit(Z, labels, groups=np.where(labels, 99, np.arange(400) % 8))
    assert_allclose(model.predict_proba(Z)[:, 1].mean(), labels.mean(), atol=0.04)


@pytest.mark.parametrize("hidden", ["a", "b", "ab"])
def test_hiding_the_column_of_a_subtype_keeps_the_share_of_its_class(hidden):
    frame, ill = two_diseases(600)
    model, frame = Classifier().fit(frame, ill), two_diseases(4000, seed=1)[0]
    P = model.predict_proba(frame.assign(**dict.fromkeys(hidden, np.nan)))
    assert_allclose(P[:, 1].mean(), ill.mean(), atol=0.05)


@pytest.mark.parametrize("arguments", [{}, MARGIN], ids=str)
def test_the_least_distance_gives_the_label_of_a_complete_row(arguments):
    model, rows = fitted(**arguments), NEW.dropna()
    D, explained = model.distances(rows), lpq.explain(model, rows)
    assert D.min() >= 0
    assert_array_equal(D.argmin(axis=1), explained.winner)
    assert_allclose(D.min(axis=1), explained.winner_distance)


def test_a_printed_level_has_its_true_share_and_a_number_its_telling_digits():
    text = str(Classifier(max_prototypes=2).fit(X.assign(marker=1e6 + X["marker"] / 100), y))
    assert f"west ({(X['site'][y == 'ill'] == 'west').mean():.0%})" in text
    assert len(set(re.search(r"(?m)^marker +\S+ +(\S+) +(\S+)", text).groups())) == 2


def test_a_cell_well_below_the_range_is_far_though_the_model_clips_it():
    rows = NEW.dropna()[:1].assign(age=-40.0)
    assert lpq.reject(fitted(), rows, coverage=1).far.all()


def test_a_row_that_many_cases_of_both_classes_share_gets_their_shares():
    Z, labels, _ = logistic_rows(800)
    Z[:200], labels[:200] = -3.0, np.arange(200) % 2
    model = Classifier(max_prototypes=2).fit(Z, labels)
    assert model.trials_["brier"].max() < 0.45  # a guess has 0.5
    assert_allclose(model.predict_proba(Z[:1]), 0.5, atol=0.1)


def test_many_columns_with_telling_gaps_do_not_add_up_to_false_odds():
    random = np.random.default_rng(0)
    labels = random.random(2000) < 0.15
    Z = random.normal(size=(2000, 20)) + 0.3 * labels[:, None]
    Z[:, 1:][random.random((2000, 19)) < np.where(labels, 0.15, 0.03)[:, None]] = np.nan
    P = Classifier(max_prototypes=2).fit(Z[:600], labels[:600]).predict_proba(Z[600:])
    assert_allclose(P[:, 1].mean(), labels[600:].mean(), atol=0.03)
    assert roc_auc_score(labels[600:], P[:, 1]) > 0.85
