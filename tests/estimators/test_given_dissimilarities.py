"""`RelationalLVQ`, and the nearest neighbours with "precomputed"."""

import io
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn import neighbors
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import lpq
from lpq import RelationalLVQ
from lpq._training.item_mixtures import _gradient, _mixtures
from tests.estimators.test_scikit_learn import expected_failures

ROWS, LABELS = make_moons(400, noise=0.15, random_state=0)
ALL = cdist(ROWS, ROWS, "minkowski", p=0.5)  # no metric, and so not Euclidean
D, NEW, y = ALL[:200, :200], ALL[200:, :200], LABELS[:200]
MODELS = [RelationalLVQ(), lpq.KNeighborsClassifier(metric="precomputed")]


def not_for_distances(estimator):
    names = "check_class_weight_classifiers", "check_decision_proba_consistency"
    return expected_failures(estimator) | dict.fromkeys(names, "its X holds no dissimilarities")


@pytest.mark.numpy_only
@parametrize_with_checks(MODELS, expected_failed_checks=not_for_distances)
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "change",
    [lambda D: D, lambda D: D + 50, lambda D: 1e-12 * D, lambda D: D * np.linspace(1, 1.5, 200)],
    ids=["plain", "offset", "tiny", "asymmetric"],
)
def test_a_tenth_of_the_items_do_as_well_as_all(change):
    assert RelationalLVQ().fit(change(D), y).score(change(NEW), LABELS[200:]) > 0.95
    model = RelationalLVQ(prototypes_per_class=10).fit(change(D), y)
    assert len(model.prototype_indices_) <= 20
    assert_array_equal(model.prototype_labels_, y[model.prototype_indices_])
    nearest = model.prototype_labels_[change(NEW)[:, model.prototype_indices_].argmin(axis=1)]
    assert_array_equal(model.predict(change(NEW)), nearest)
    assert_array_equal(model.predict_proba(change(NEW)).argmax(axis=1), nearest)
    assert np.mean(nearest == LABELS[200:]) > 0.95


def test_no_swap_lowers_the_cost_that_the_manual_states():
    left_out, classes = D.copy(), [np.flatnonzero(y == label) for label in (0, 1)]
    for i in range(len(D)):
        left_out[i, i] = min(D[i, j] for j in classes[y[i]] if j != i)

    def margins(first, second):
        a, b = left_out[:, first], left_out[:, second]
        return np.where(y == 0, a - b, b - a) / (a + b)

    medoids = [rows[left_out[np.ix_(rows, rows)].sum(axis=0).argmin()] for rows in classes]
    beta = 2 / np.abs(margins(*medoids)).mean()
    a, b = sorted(RelationalLVQ(prototypes_per_class=1).fit(D, y).prototype_indices_, key=y.take)
    swaps = [*product(classes[0], [b]), *product([a], classes[1])]
    assert min(swaps, key=lambda pair: expit(beta * margins(*pair)).sum()) == (a, b)


def test_counts_and_weights_are_followed():
    weights = np.arange(200) % 2
    model = RelationalLVQ(prototypes_per_class={0: 2, 1: 5}).fit(D, y, weights)
    assert np.bincount(model.prototype_labels_).tolist() == [2, 5]
    assert weights[model.prototype_indices_].all()
    shares = [
        RelationalLVQ(prototypes_per_class=1, class_weight={1: w}).fit(D, y).predict(NEW).mean()
        for w in (1, 20)
    ]
    assert shares[1] > shares[0] + 0.05


def test_prediction_needs_only_the_columns_of_the_prototypes():
    model = RelationalLVQ().fit(D, y)
    assert len(model.prototype_indices_) <= 20
    used, expected = model.prototype_indices_, model.predict_proba(NEW)
    assert_array_equal(model.predict_proba(NEW[:, used]), expected)
    sparse = np.where(np.isin(np.arange(200), used), NEW, np.nan)
    assert_array_equal(model.predict_proba(sparse), expected)
    sparse[3, used[1]] = np.nan
    with pytest.raises(ValueError, match=f"NaN in column {used[1]}, row 3"):
        model.predict(sparse)
    with pytest.raises(ValueError, match=f"or the {len(used)} of prototype_indices_"):
        model.predict(NEW[:, :150])


def test_the_columns_of_a_frame_are_found_by_name():
    names = [f"item {i}" for i in range(200)]
    model = RelationalLVQ().fit(frame := pd.DataFrame(D, names, names), y)
    assert_array_equal(model.predict(frame[names[::-1]]), model.predict(D))
    assert_array_equal(
        model.predict(pd.DataFrame(D[:, model.prototype_indices_])), model.predict(D)
    )
    with pytest.raises(ValueError, match="different orders"):
        model.fit(frame[names[::-1]], y)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("argument", ["metric", "dissimilarity"])
def test_the_neighbours_are_those_of_scikit_learn(argument, weights):
    ours = lpq.KNeighborsClassifier(weights=weights, **{argument: "precomputed"}).fit(D, y)
    theirs = neighbors.KNeighborsClassifier(weights=weights, metric="precomputed").fit(D, y)
    assert_allclose(ours.predict_proba(NEW), theirs.predict_proba(NEW))
    assert_allclose(ours.kneighbors(NEW), theirs.kneighbors(NEW))
    with pytest.raises(ValueError, match="p=1 has no effect"):
        ours.set_params(p=1).fit(D, y)


@pytest.mark.parametrize("model", MODELS, ids=repr)
class TestBoth:
    @pytest.mark.parametrize("kind", [np.asarray, np.ndarray.tolist, pd.DataFrame, pl.DataFrame])
    def test_folds_cut_rows_and_columns(self, model, kind):
        result = lpq.validate(model, kind(D), y, cv=4, verbose=False)
        folds = StratifiedKFold(4, shuffle=True, random_state=0)
        assert_allclose(result.accuracy, cross_val_score(model, D, y, cv=folds).mean())

    def test_it_computes_where_the_matrix_lies(self, model, arrays):
        there = clone(model).fit(arrays(D), y)
        assert there.score(arrays(NEW), LABELS[200:]) > 0.95
        here = lpq.convert(there, like=np.ones(1))
        assert_allclose(
            arrays.back(there.predict_proba(arrays(NEW))), here.predict_proba(NEW), 1e-3
        )
        assert lpq.validate(model, arrays(D), y, cv=2, verbose=False).accuracy > 0.85

    def test_a_file_keeps_it(self, model):
        model = clone(model).fit(D, np.array(["a", "b"])[y])
        lpq.save(model, file := io.BytesIO())
        loaded = lpq.load(io.BytesIO(file.getvalue()))
        assert_array_equal(loaded.predict_proba(NEW), model.predict_proba(NEW))
        assert_array_equal(loaded.predict(NEW), model.predict(NEW))

    @pytest.mark.parametrize(
        ("matrix", "message"),
        [
            (ALL[:200], "square matrix"),
            (D - 1, "negative number in column 0, row 0.*Add a constant"),
            (np.triu(D), "0 on one side"),
            (np.exp(-D), "seems to hold similarities"),
            (np.where(D > 5, np.inf, D), "infinity in column"),
        ],
    )
    def test_a_bad_matrix_is_named(self, model, matrix, message):
        with pytest.raises(ValueError, match=message):
            clone(model).fit(matrix, y)

    def test_rounding_below_zero_is_no_fault(self, model):
        assert clone(model).fit(D - 1e-15, y).score(NEW, LABELS[200:]) > 0.95

    @pytest.mark.parametrize("function", [lpq.explain, lpq.reject, lpq.counterfactual, lpq.certify])
    def test_what_needs_features_refuses_it(self, model, function):
        with pytest.raises(TypeError, match="such as GMLVQ"):
            function(clone(model).fit(D, y), D)


def test_a_search_within_validate_gets_square_matrices():
    search = GridSearchCV(RelationalLVQ(), {"prototypes_per_class": [1, 5]}, cv=2)
    assert lpq.validate(search, D, y, cv=2, verbose=False).accuracy > 0.9


@pytest.mark.parametrize(
    "model", [lpq.RelationalLVQ(), lpq.KNeighborsClassifier(metric="precomputed")]
)
def test_similarities_are_refused_even_with_a_zero_diagonal(model):
    labels = np.arange(60) % 2
    similarities = np.exp(
        -lpq.pairwise(np.random.default_rng(0).normal(2 * labels, 1, (2, 60)).T) / 9
    )
    np.fill_diagonal(similarities, 0)
    with pytest.raises(ValueError, match="seems to hold similarities"):
        model.fit(similarities, labels)


def sequences(count, seed):
    """Three families of 40 letters, in which three of four are random."""
    random, labels = np.random.default_rng(seed), np.arange(count) % 3
    letters = np.random.default_rng(0).integers(0, 4, (3, 40))[labels]
    return np.where(
        random.random(letters.shape) < 0.75, random.integers(0, 4, letters.shape), letters
    ), labels


def test_mixtures_serve_where_no_item_is_typical(arrays):
    (known, labels), (new, truth) = sequences(150, 1), sequences(300, 2)
    square, rows = (40 * cdist(each, known, "hamming") for each in (known, new))
    model = RelationalLVQ().fit(arrays(square), labels)
    single = RelationalLVQ(prototypes_per_class=5).fit(square, labels)
    assert model.score(arrays(rows), truth) > single.score(rows, truth) + 0.15
    # Hamming's distance is half the squared one between one-hot rows, whose means can be taken.
    one_hot, of_new = (np.eye(4)[each].reshape(len(each), -1) for each in (known, new))
    means = model.prototype_weights_ @ one_hot[model.prototype_indices_]
    of_means = labels[model.prototype_indices_][model.prototype_weights_.argmax(axis=1)]
    expected = of_means[cdist(of_new, means).argmin(axis=1)]
    assert_array_equal(model.predict(arrays(rows[:, model.prototype_indices_])), expected)


def test_the_gradient_of_mixtures_is_that_of_their_distances():
    random, members = np.random.default_rng(0), np.arange(12).reshape(4, 3)
    among, logits = D[members[:, :, None], members[:, None, :]], random.normal(size=(4, 3))
    winners, slopes = random.integers(0, 4, (200, 2)), random.normal(size=(200, 2))

    def total(flat):
        distances = _mixtures(members, flat.reshape(4, 3), among).distances(D + 9)
        return np.sum(slopes * np.take_along_axis(distances, winners, axis=1))

    found = _gradient(_mixtures(members, logits, among), among, D + 9, winners, slopes)
    assert_allclose(found.ravel(), approx_fprime(logits.ravel(), total), atol=1e-4)
