import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import metrics
from sklearn.datasets import load_iris, load_wine
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    StratifiedKFold,
    cross_val_predict,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

import lpq
from lpq._inspection.validation.folds import LabelledTable
from lpq._inspection.validation.significance import _shuffled

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

FRAME, CODES = (each.iloc[20:] for each in load_iris(return_X_y=True, as_frame=True))
X, y = FRAME.to_numpy(), np.array(["c", "a", "b"])[CODES]
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)


def validate(*arguments, **options):
    return lpq.validate(*arguments, **{"cv": FOLDS, "verbose": False} | options)


def planted(rows, columns, shift, seed=0):
    """The first four columns tell the classes apart, two in each direction."""
    labels, table = np.arange(rows) % 2, np.random.default_rng(seed).normal(size=(rows, columns))
    table[:, :4] += shift * np.array([1, 1, -1, -1]) * labels[:, None]
    return table, labels


def test_the_figures_are_those_of_scikit_learn():
    model = lpq.GRLVQ(max_iter=6, tol=0)
    result = validate(model, FRAME, y)
    scoring = ["accuracy", "balanced_accuracy"]
    runs = cross_validate(
        model, X, y, cv=FOLDS, scoring=scoring, return_estimator=True, return_train_score=True
    )
    for name in scoring:
        scores = runs[f"test_{name}"]
        assert_allclose(result.scores[name], scores)
        assert_allclose(
            [getattr(result, name), getattr(result, f"{name}_std")], [scores.mean(), scores.std()]
        )
    predicted = cross_val_predict(model, X, y, cv=FOLDS)
    P = cross_val_predict(model, X, y, cv=FOLDS, method="predict_proba")
    assert_array_equal(result.confusion_matrix, metrics.confusion_matrix(y, predicted))
    assert_allclose(result.class_errors, 1 - metrics.recall_score(y, predicted, average=None))
    assert_allclose(result.auc, metrics.roc_auc_score(y, P, multi_class="ovr"))
    assert_allclose(result.roc["b"]["true_positive_rate"], metrics.roc_curve(y == "b", P[:, 1])[1])
    for name in "relevances", "prototypes":
        each = [getattr(fitted, f"{name}_") for fitted in runs["estimator"]]
        assert_allclose(getattr(result, name), np.mean(each, axis=0))
        assert_allclose(getattr(result, f"{name}_std"), np.std(each, axis=0), atol=1e-12)
    curves = result.learning_curves
    assert_allclose(
        curves["cost"], np.mean([m.cost_history_[1:] for m in runs["estimator"]], axis=0)
    )
    assert_allclose(curves["training_error"][-1], 1 - runs["train_accuracy"].mean())
    assert_allclose(
        curves["test_error"][1], 1 - validate(model.set_params(max_iter=2), X, y).accuracy
    )
    assert f"{result.accuracy:.3f} ± " in str(pickle.loads(pickle.dumps(result)))
    assert not hasattr(model, "prototypes_")


def test_the_findings_give_direction_and_stability():
    table, labels = planted(90, 12, 2.5)
    found = pd.DataFrame(validate(lpq.GRLVQ(), table, labels).findings(top=4)).set_index("feature")
    assert list(found) == [
        "relevance",
        "spread",
        "in_top",
        "importance",
        "direction 0",
        "direction 1",
        "use 0",
        "use 1",
        "against_data",
    ]
    assert set(found.index[:4]) == {"x0", "x1", "x2", "x3"}
    assert found["in_top"].tolist() == [1] * 4 + [0] * 8
    expected = stats.zscore(table)[labels == 1].mean(axis=0)
    assert_allclose(found.loc[[f"x{i}" for i in range(12)], "direction 1"], expected, atol=0.02)


def test_prototypes_of_one_class_are_paired_before_they_are_averaged():
    corners = np.array([[0, 0], [9, 9], [0, 9], [9, 0]])
    rows = corners[np.arange(80) % 4] + np.random.default_rng(0).normal(0, 0.2, (80, 2))
    model = lpq.GLVQ(prototypes_per_class=2, max_iter=0, random_state=np.random.RandomState(0))
    result = validate(model, rows, np.arange(80) % 4 // 2, cv=None)
    assert len(result.scores["accuracy"]) == 15
    assert result.prototypes_std.max() < 0.2


def test_selection_and_tuning_stay_inside_the_folds():
    table, labels = planted(60, 2000, 0)
    pipeline = make_pipeline(SelectKBest(), lpq.GRLVQ(max_iter=5))
    search = GridSearchCV(pipeline, {"selectkbest__k": [10, 20]}, cv=2)
    result = validate(search, table, labels)
    assert (
        validate(pipeline[-1], SelectKBest(k=20).fit_transform(table, labels), labels).accuracy
        > 0.8
    )
    assert result.accuracy < 0.65
    assert_allclose(
        result.scores["accuracy"], cross_validate(search, table, labels, cv=FOLDS)["test_score"]
    )
    assert_allclose(result.learning_curves["test_error"][-1], 1 - result.accuracy)
    assert (len(result.best_params), len(result.feature_names)) == (3, 2000)
    assert_array_equal(result.relevances > 0, ~np.isnan(result.prototypes[0]))
    assert 10 < np.count_nonzero(result.relevances) <= 60


def test_curves_follow_the_best_start_and_keep_the_users_callback():
    calls = []
    model = lpq.GLVQ(prototypes_per_class=2, n_init=3, max_iter=4, random_state=0)
    model.set_params(callback=lambda _: calls.append(1))
    result = validate(make_pipeline(StandardScaler(), model), X, y)
    assert len(calls) == 3 * 3 * 4
    assert_allclose(result.learning_curves["test_error"][-1], 1 - result.accuracy)


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3)], ids=str)
def test_repeats_of_a_specimen_do_not_flatter_a_model(cv):
    table, labels = planted(30, 5, 0)
    rows, labels, groups = (
        table.repeat(3, axis=0),
        labels.repeat(3),
        [f"s{i // 3}" for i in range(90)],
    )
    model = lpq.KNeighborsClassifier(1)
    assert validate(model, rows, labels, cv=None).accuracy > 0.9
    search = make_pipeline(GridSearchCV(model, {"p": [1, 2]}, cv=GroupKFold(2)))
    assert validate(search, rows, labels, cv=cv, groups=groups).accuracy < 0.7


def test_any_kind_of_table_and_of_worker_gives_the_same(capsys):
    model = lpq.GMLVQ(max_iter=2)
    expected = validate(model, X, y, verbose=True)
    assert "Validating" in capsys.readouterr().err
    for table, options in [
        (X.tolist(), {}),
        (pl.DataFrame(FRAME.to_dict("list")), {}),
        (FRAME, {"n_jobs": 2}),
    ]:
        assert_allclose(validate(model, table, list(y), **options).relevances, expected.relevances)


def test_device_arrays_need_no_setting(arrays):
    model, rows = lpq.GMLVQ(max_iter=1), arrays.rounded(X[::3])
    found = validate(model, arrays(rows), arrays.exactly(CODES.to_numpy()[::3].astype(np.int32)))
    assert_allclose(found.prototypes, validate(model, rows, CODES[::3]).prototypes, 1e-3)


def test_other_classifiers_and_single_test_rows_work():
    result = validate(LinearSVC(), X[::4], y[::4], cv=LeaveOneOut())
    assert result.confusion_matrix.sum() == 33
    assert result.auc > 0.8
    assert result.relevances is result.learning_curves is None
    with pytest.raises(ValueError, match="Only an lpq model with prototypes has findings"):
        result.findings()


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (lpq.GRLVQ(max_iter=10), (60, 400)),
        (lpq.GMLVQ(max_iter=10), (60, 200)),
        (lpq.GMLVQ(p=1, max_iter=10), (120, 10)),
        (make_pipeline(SelectKBest(k=12), lpq.GMLVQ(max_iter=10)), (60, 400)),
    ],
    ids=["relevances", "wide", "tall", "selecting"],
)
def test_planted_features_are_found_and_none_under_shuffled_labels(model, shape):
    table, labels = planted(*shape, 2)
    found = validate(model, table, labels, cv=2, permutations=19)
    assert np.flatnonzero(found.p_values <= 0.05).tolist() == [0, 1, 2, 3]
    assert found.p_values.min() == 1 / 20  # the true labels are one of the twenty orders
    assert f"4 of {shape[1]} features have p <= 0.05" in str(found)
    shuffled = np.random.default_rng(1).permutation(labels)
    assert validate(model, table, shuffled, cv=2, permutations=19).p_values.min() > 0.05


def test_labels_are_shuffled_between_specimens_or_within_them():
    groups, random = np.arange(60) % 20, np.random.RandomState(0)
    of_specimens = groups % 2
    shuffled = of_specimens[_shuffled(LabelledTable.of(X[:60], of_specimens, groups), random)]
    assert (shuffled.reshape(3, 20) == shuffled[:20]).all()
    assert (shuffled != of_specimens).any()
    order = _shuffled(LabelledTable.of(X[:60], np.arange(60) // 30, groups), random)
    assert_array_equal(groups[order], groups)
    assert sorted(order) == list(range(60)) != order.tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": lpq.GMLVQ}, "model must be a classifier"),
        ({"model": StandardScaler()}, "model must be a classifier"),
        ({"y": y[1:]}, "130 rows and y has 129"),
        ({"groups": [1, 2]}, "130 rows and groups has 2"),
        ({"groups": [None] + [1] * 129}, "groups has None in row 0"),
        (
            {"groups": np.arange(130) // 2, "cv": KFold(3, shuffle=True, random_state=0)},
            "one group on both sides",
        ),
        ({"y": ["rare", *y[1:]], "cv": None}, "Class 'rare' has too few rows for 2 folds: 1"),
        ({"cv": 31}, "Class 'c' has too few rows for 31 folds: 30"),
        ({"cv": []}, "cv has no folds"),
        ({"cv": iter(())}, "used up"),
        ({"cv": [(np.arange(130), [])]}, "none to test"),
        ({"groups": "name"}, r"groups=frame\['name'\]"),
        ({"cv": 1}, "cv, unless a splitter, must be"),
        ({"model": LinearSVC(), "permutations": 99}, "permutations needs an lpq model"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        validate(**{"model": lpq.GLVQ(), "X": X, "y": y} | arguments)


def test_a_small_class_is_named_and_gets_fewer_folds():
    with pytest.warns(UserWarning, match="Class 'rare' has too few rows for 5 folds: 3"):
        result = validate(lpq.GLVQ(max_iter=0), X, ["rare"] * 3 + list(y[3:]), cv=None)
    assert len(result.scores["accuracy"]) == 9


def test_a_comparison_is_the_corrected_paired_t_test():
    models = {p: lpq.NearestPrototypeClassifier(p=p) for p in (1, 2)} | {
        "same": lpq.NearestPrototypeClassifier()
    }
    models["knn"], folds = (
        lpq.KNeighborsClassifier(),
        StratifiedKFold(5, shuffle=True, random_state=1),
    )
    result = lpq.compare(models, X, y, cv=folds, scoring="balanced_accuracy", verbose=False)
    a, b = (
        cross_validate(models[n], X, y, cv=folds, scoring="balanced_accuracy")["test_score"]
        for n in (1, "knn")
    )
    error = stats.sem(a - b) * (1 + 5 / 4) ** 0.5
    gap = stats.t(4, np.mean(a - b), error)
    assert_allclose(result.difference(1, "knn"), [gap.mean(), *gap.interval(0.95), 2 * gap.sf(0)])
    assert result.difference(2, "same") == (0, 0, 0, 1)
    assert result.best == result.table["model"][0] == "knn"
    assert "balanced_accuracy" in str(result)
    with pytest.raises(TypeError, match=r"models\['l1'\] must be a classifier such as lpq.GMLVQ"):
        lpq.compare({"l1": 1, "l2": 2}, X, y)


@pytest.mark.parametrize(
    "names", [str, lambda name: len(name) + ord(name[0]) / 1000], ids=["text", "numbers"]
)
def test_a_step_that_reorders_columns_moves_their_names_along(names):
    frame, labels = load_wine(return_X_y=True, as_frame=True)
    frame = frame.rename(columns=names)
    model = make_pipeline(FunctionTransformer(lambda t: t[sorted(t.columns)]), lpq.GRLVQ())
    plain = lpq.GRLVQ().fit(frame, labels)
    expected = dict(zip(frame, plain.relevances_, strict=True))
    found = lpq.describe(model.fit(frame, labels), frame)
    assert_allclose(found.relevances, [expected[name] for name in found.feature_names], 1e-6)
    assert lpq.explain(model, frame).feature_names == sorted(frame)
    assert validate(model, frame, labels).findings()["feature"][0] == max(
        expected, key=expected.get
    )


def test_no_scaler_is_undone_across_a_step_that_reorders_columns():
    reverse = FunctionTransformer(lambda t: t.iloc[:, ::-1], lambda t: t, check_inverse=False)
    model = make_pipeline(StandardScaler().set_output(transform="pandas"), reverse, lpq.GRLVQ())
    assert lpq.describe(model.fit(FRAME, y)).units_after == "functiontransformer"


def test_directions_and_z_scores_take_no_class_weights():
    table, labels = planted(400, 4, 2)
    keep = (labels == 0) | (np.arange(400) < 100)
    table, labels, model = table[keep], labels[keep], lpq.GMLVQ(class_weight="balanced")
    result, z_scores = validate(model, table, labels), stats.zscore(table)
    found = pd.DataFrame(result.findings()).set_index("feature").sort_index()
    for label in 0, 1:
        assert_allclose(found[f"direction {label}"], z_scores[labels == label].mean(0), atol=0.02)
    described = lpq.describe(model.fit(table, labels), table)
    assert_allclose(
        described.prototype_z_scores, (model.prototypes_ - table.mean(0)) / table.std(0)
    )


def test_the_printed_auc_is_the_mean_over_the_runs_and_the_pooled_one_says_so():
    table, labels = planted(90, 4, 0.5)
    result = validate(lpq.GLVQ(), table, labels)
    runs = cross_validate(
        lpq.GLVQ(), table, labels, cv=FOLDS, return_estimator=True, return_indices=True
    )
    areas = [
        metrics.roc_auc_score(labels[test], model.predict_proba(table[test])[:, 1])
        for model, test in zip(runs["estimator"], runs["indices"]["test"], strict=True)
    ]
    assert_allclose(result.scores["auc"], areas)
    assert f"AUC                {np.mean(areas):.3f} ± {np.std(areas):.3f}" in str(result)
    assert f"pooled: {result.auc:.3f}" in str(result)


@pytest.mark.parametrize("model", [lpq.GRLVQ(max_iter=30), lpq.GMLVQ(max_iter=30)], ids=type)
def test_a_suppressor_is_found_though_it_says_nothing_of_the_class(model):
    table, labels = planted(120, 10, 0)
    drift = 3 * np.random.default_rng(1).normal(size=120)
    table[:, :2] = 0.4 * table[:, :2] + np.c_[drift + 1.5 * labels, drift]
    assert stats.ttest_ind(*(table[labels == label, 1] for label in (0, 1))).pvalue > 0.05
    found = validate(model, table, labels, cv=2, permutations=19)
    assert np.flatnonzero(found.p_values <= 0.05).tolist() == [0, 1]


def test_both_bands_of_a_contrast_are_found_and_no_channel_that_hardly_counts():
    random, labels, channels = np.random.default_rng(0), np.arange(120) % 2, np.arange(60)
    first, second = (np.exp(-((channels - centre) ** 2) / 8) for centre in (15, 40))
    amount = 3 * random.normal(size=(120, 1))
    table = (amount + 1.5 * labels[:, None]) * first + amount * second
    table += 0.2 * random.normal(size=table.shape)
    found = validate(lpq.GMLVQ(max_iter=30), table, labels, cv=2, permutations=19)
    assert found.p_values[[15, 40]].max() <= 0.05
    assert (first + second)[found.p_values <= 0.05].min() > 0.01


def test_a_number_of_folds_shuffles_a_sorted_table():
    x = np.random.default_rng(0).normal(size=(200, 2))
    target = x[:, 0] + np.random.default_rng(1).normal(0, 0.5, 200)
    order = np.argsort(target)
    assert lpq.validate(LinearRegression(), x[order], target[order], cv=5, verbose=False).r2 > 0.7
