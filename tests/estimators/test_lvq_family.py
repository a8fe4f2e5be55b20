import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.datasets import load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

import lpq
from tests.learners import make

quiet = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, y = load_iris(return_X_y=True)


def one_step(kind, row, label, **arguments):
    """Prototypes (0, 0) of class a and (3, 0) of class b, on data that needs no scaling."""
    model = kind(init=[[0, 0], [3, 0]], solver="sgd", schedule="constant", max_iter=0, **arguments)
    model.fit([[-1, -1], [1, 1]], ["a", "b"])
    # After fit, partial_fit steps at a tenth of the rate.
    return model.partial_fit([row], [label])


@pytest.fixture(params=[math.inf, 0], ids=["arrays", "compiled"])
def either_loop(request, monkeypatch):
    monkeypatch.setattr("lpq._metrics.dispatch.FUSED_FROM", request.param)


@pytest.mark.usefixtures("either_loop")
class TestStepsWorkedOnPaper:
    def test_lvq1_draws_a_right_winner_and_repels_a_wrong_one(self):
        # η = 0.1 and x − w = (1, 2).
        right, wrong = (one_step(lpq.LVQ1, [1, 2], label, learning_rate=1) for label in "ab")
        assert_allclose(right.prototypes_, [[0.1, 0.2], [3, 0]])
        assert_allclose(wrong.prototypes_, [[-0.1, -0.2], [3, 0]])

    def test_lvq1_under_l1_steps_by_half_the_sign(self):
        model = one_step(lpq.LVQ1, [1, -2], "a", learning_rate=1, dissimilarity="manhattan")
        assert_allclose(model.prototypes_, [[0.05, -0.05], [3, 0]])

    def test_lvq1_lowers_the_relevance_where_a_right_winner_is_far(self):
        # ½ ∂d/∂√λ = (1, 4). Without its part along (1, 1) that is (−1.5, 1.5), and η = 0.1.
        arguments = {"metric": "relevances", "learning_rate": (0, 1), "regularization": 0}
        squares = np.array([1.15, 0.85]) ** 2
        model = one_step(lpq.LVQ1, [1, 2], "a", **arguments)
        assert_allclose(model.relevances_, squares / squares.sum())

    def test_rslvq_moves_both_by_the_share_of_the_wrong_class(self):
        # d = 5 and 8, so with σ = 1 class b has 1/(1 + e^1.5) = 0.1824255 of the bumps.
        # Δw = ±η · 0.1824255 · (x − w)/σ².
        model = one_step(lpq.RSLVQ, [1, 2], "a", learning_rate=1, sigma=1)
        assert_allclose(model.prototypes_, [[0.01824255, 0.0364851], [3.0364851, -0.0364851]], 1e-6)


@quiet
def test_lvq1s_default_rates_stay_finite_where_most_winners_are_wrong():
    random = np.random.default_rng(0)
    rows, labels = random.normal(size=(3000, 2)), random.integers(10, size=3000)
    assert abs(lpq.LVQ1(random_state=0).fit(rows, labels).prototypes_).max() < 100
    with pytest.raises(ValueError, match="diverged"):
        lpq.LVQ1(learning_rate=0.5, random_state=0).fit(rows, labels)


def test_lvq1_watches_the_training_error():
    model = lpq.LVQ1(metric="relevances", prototypes_per_class=2, random_state=0).fit(X, y)
    assert_allclose(model.cost_history_[-1], 1 - model.score(X, y), atol=0.01)
    assert model.relevances_[2:].sum() > 0.55


def test_rslvqs_probabilities_are_the_shares_of_the_bumps():
    model = lpq.RSLVQ(p=1, metric="relevances", calibrate=False).fit(X, y)
    expected = softmax(-model.distances(X) / (2 * model.sigma_**2), axis=1)
    assert_allclose(model.predict_proba(X), expected, atol=1e-12)
    assert_array_equal(model.decision_function(X).argmax(axis=1), model.predict(X))


def test_rslvq_calibrates_by_default():
    rows, labels = np.random.default_rng(0).normal(size=(240, 30)), np.arange(240) % 2
    rows[:, 0] += 2 * labels
    model = lpq.RSLVQ(calibrate=False).fit(rows[:40], labels[:40])
    own = log_loss(labels[40:], model.predict_proba(rows[40:]))
    model.set_params(calibrate=True)
    assert log_loss(labels[40:], model.predict_proba(rows[40:])) < min(own / 2, 0.8)


def test_rslvqs_default_sigma_is_the_spread_of_round_classes():
    rows, labels = make_blobs(4000, centers=[[0, 0], [3, 0]], cluster_std=1.5, random_state=0)
    model = lpq.RSLVQ().fit(rows, labels)
    assert_allclose(model.sigma_ * model.scale_[0], 1.5, 0.05)


def test_probabilities_agree_with_predictions(classifier):
    model = make(classifier, p=1, prototypes_per_class=2).fit(X, y)
    far = X + np.random.default_rng(0).normal(scale=2, size=X.shape)
    assert_array_equal(model.predict_proba(far).argmax(axis=1), model.predict(far))


def test_supervised_neural_gas_recovers_from_a_start_that_leaves_glvq_stuck():
    centres = np.array([[i, j] for i in range(3) for j in range(3)]) * 4.0
    rows, cells = make_blobs(270, centers=centres, cluster_std=0.5, random_state=0)
    init = np.random.default_rng(0).normal(scale=0.01, size=(12, 2)) + np.repeat([[-3], [11]], 6, 0)
    plain, gas = (
        kind(prototypes_per_class=6, init=init, beta=4).fit(rows, cells % 2).score(rows, cells % 2)
        for kind in (lpq.GLVQ, lpq.SupervisedNeuralGas)
    )
    assert gas > plain + 0.1


def crossed(rows=400):
    """Class 0 is narrow in column 0 and class 1 in column 1, around the same point."""
    labels = np.arange(rows) % 2
    spreads = np.array([[0.2, 3, 1], [3, 0.2, 1]])[labels]
    return np.random.default_rng(0).normal(size=(rows, 3)) * spreads, labels


@pytest.mark.parametrize("metric", ["matrix", "relevances"])
def test_local_metrics_find_what_each_class_is_narrow_in(metric):
    rows, labels = crossed()
    model = lpq.LGMLVQ(metric=metric).fit(rows, labels)
    assert model.score(rows, labels) > 0.9 > lpq.GMLVQ().fit(rows, labels).score(rows, labels) + 0.1
    assert_array_equal(model.relevances_.argmax(axis=1), [0, 1])
    assert_allclose(model.relevances_.sum(axis=1), 1)
    assert hasattr(model, "omega_") == hasattr(model, "lambda_") == (metric == "matrix")


@pytest.mark.parametrize(("per", "owners"), [("prototype", range(4)), ("class", [0, 0, 1, 2])])
def test_local_distances_are_those_of_the_reported_matrices(per, owners):
    model = lpq.LGMLVQ(per=per, prototypes_per_class=[2, 1, 1], n_components=2, random_state=0)
    model.set_params(dissimilarity="manhattan").fit(X, y)
    omegas, Z = model.omega_[list(owners)], (X[:, None] - model.prototypes_) / model.scale_
    assert_allclose(model.distances(X), abs(np.einsum("jmn,ijn->ijm", omegas, Z)).sum(axis=2))
    assert_allclose(np.trace(model.lambda_, axis1=1, axis2=2), 1)
    views = model.transform(X)
    assert views.shape[1] == len(model.get_feature_names_out()) == 2 * len(model.omega_)
    assert_allclose(views[:, 2:4], (X - model.mean_) / model.scale_ @ model.omega_[1].T)


@quiet
@pytest.mark.parametrize("solver", ["lbfgs", "waypoint", "adam", "sgd"])
@pytest.mark.parametrize("kind", [lpq.GMLVQ, lpq.LGMLVQ])
@pytest.mark.parametrize(
    "mask",
    [
        np.tri(4, k=1) * np.tri(4, k=1).T,
        [[1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1]],
        np.eye(4)[::-1],
    ],
)
def test_omega_is_zero_outside_its_mask_and_learns_within(kind, solver, mask):
    mask = np.array(mask, bool)
    model = kind(omega_mask=mask, solver=solver, max_iter=30, sparsity=0.01, random_state=0)
    omega = model.fit(X, y).omega_
    assert_array_equal(omega[..., ~mask], 0)
    assert np.all(omega[..., mask] != 0)
    assert model.score(X, y) > 0.93


def overlapping(rows=3000):
    labels = np.arange(rows) % 3
    return np.random.default_rng(0).normal(size=(rows, 2)) + np.eye(3)[labels, :2] * 1.5, labels


@pytest.mark.parametrize(
    "kind", [lpq.LVQ1, lpq.GLVQ, lpq.LGMLVQ, lpq.RSLVQ, lpq.SupervisedNeuralGas]
)
def test_a_cost_matrix_lowers_the_price_of_the_mistakes(kind):
    rows, labels = overlapping()
    prices = np.array([[0, 5, 1], [1, 0, 1], [1, 1, 0]])
    plain, priced = (
        make(kind, cost_matrix=c).fit(rows, labels).predict(rows) for c in (None, prices)
    )
    assert prices[labels, priced].mean() < 0.93 * prices[labels, plain].mean()
    assert np.mean(priced[labels == 0] == 1) < 0.7 * np.mean(plain[labels == 0] == 1)


def test_a_cost_matrix_may_be_a_frame_by_label():
    names, prices = np.array(["c", "a", "b"]), np.array([[0, 1, 2], [1, 0, 9], [3, 1, 0]])
    by_label = lpq.GLVQ(cost_matrix=pd.DataFrame(prices, names, names)).fit(X, names[y])
    in_order = lpq.GLVQ(cost_matrix=prices[np.ix_([1, 2, 0], [1, 2, 0])]).fit(X, names[y])
    assert_array_equal(by_label.prototypes_, in_order.prototypes_)


def test_lvq1_warns_of_a_prototype_that_it_drove_off():
    rows = np.random.default_rng(0).normal(size=(200, 2))
    with pytest.warns(ConvergenceWarning) as caught:
        model = lpq.LVQ1(learning_rate=0.9, random_state=0).fit(rows, np.arange(200) % 2)
    assert abs(model.prototypes_).max() > 100
    assert any("far out of the data" in str(each.message) for each in caught)


def test_a_model_that_gives_every_row_one_class_says_so():
    rows, labels = np.random.default_rng(0).normal(size=(200, 2)), ["ill", "well"] * 100
    with pytest.warns(ConvergenceWarning, match="every training row the class 'ill'"):
        model = lpq.GLVQ(cost_matrix=[[0, 9], [1, 0]]).fit(rows, labels)
    assert set(model.predict(rows)) == {"ill"}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lpq.NeuralGas(neighborhood=(0.1, 5)), "neighborhood must shrink"),
        (lpq.GLVQ(cost_matrix={(0, 1): 3}), "Give nested lists, an array or a data frame"),
        (lpq.GLVQ(prototypes_per_class="Auto"), "unless it is 'auto', must be an integer"),
    ],
)
def test_slips_in_the_arguments_are_named(model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(X, y)


def test_the_count_may_come_first_as_in_scikit_learn(clusterer):
    assert clusterer(4).n_clusters == lpq.KNeighborsClassifier(4).n_neighbors == 4
