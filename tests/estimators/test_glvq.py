import math

import array_api_strict as strict
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import trim_mean
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score

import lpq
from lpq import GLVQ, GMLVQ, GRLVQ
from lpq._estimators.objective import objective_of
from tests.training.test_objective import Cauchy


def blobs(rows=60, columns=4):
    y = np.arange(rows) % 3
    return np.random.default_rng(0).normal(size=(rows, columns)) + 4 * np.eye(3, columns)[y], y


@pytest.mark.parametrize("p", [0.5, 1, 2, 3, math.inf])
def test_every_backend_learns_and_keeps_its_arrays(backend, learner, p):
    X, y = blobs()
    model = learner(p=p, tol=1e-2).fit(backend(X), backend.exactly(y.astype(np.int32)))
    history = backend.back(model.cost_history_)
    assert history.shape == (model.n_iter_ + 1,)
    assert np.all(np.diff(history) <= 0)
    assert history[-1] < history[0]
    assert np.mean(backend.back(model.predict(backend(X)), floats=False) == y) >= 0.95
    assert model.score(backend(X), backend.exactly(y), backend(np.ones(60))) >= 0.95
    for method in "decision_function", "predict_proba", "distances", "transform":
        assert len(backend.back(getattr(model, method)(backend(X)))) == 60
    for name in "prototypes_", "mean_", "scale_", "relevances_", "omega_", "lambda_":
        if hasattr(learner, name) or name == "prototypes_":
            assert backend.back(getattr(model, name)).shape[-1] == 4


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({"solver": "waypoint"}, (60, 4)),
        ({"solver": "adam", "batch_size": 16}, (60, 4)),
        ({"solver": "sgd"}, (12, 4)),
        ({"prototypes_per_class": 2}, (60, 4)),
        ({"prototypes_per_class": 2, "init": "random"}, (60, 4)),
        ({"n_components": 2, "sparsity": 0.1}, (60, 4)),
        ({"omega_init": np.tri(3, 4), "init": np.eye(3, 4)}, (60, 4)),
        ({"class_weight": {"a": 3}}, (60, 4)),
        ({}, (9, 20)),
    ],
)
def test_every_backend_takes_the_same_first_steps(backend, options, shape):
    X, codes = blobs(*shape)
    y = np.array(["a", "b", "c"])[codes]  # host labels beside device data
    model = GMLVQ(p=1, beta=4, max_iter=2, tol=1, random_state=0, **options)
    expected = model.fit(backend.rounded(X), y).distances(X), model.predict(X)
    model.fit(backend(X), y)
    assert_allclose(backend.back(model.distances(backend(X))), expected[0], 100 * backend.rtol)
    assert_array_equal(model.predict(backend(X)), expected[1])


@pytest.mark.numpy_only
def test_a_model_refuses_arrays_from_another_place():
    X, y = blobs()
    model = GLVQ().fit(strict.asarray(X, device=strict.Device("device1")), y)
    for elsewhere in X, strict.asarray(X):
        with pytest.raises(
            ValueError, match=r"GLVQ.predict\(\) is in .*, but the model is in .*device1"
        ):
            model.predict(elsewhere)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("p", [1, 2, math.inf])
@pytest.mark.filterwarnings("ignore:X has cells far outside")  # as GLVQ's prototypes may
def test_the_published_attributes_reproduce_the_distances(learner, p):
    X, y = load_wine(return_X_y=True)
    model = learner(p=p, smoothing="exact", prototypes_per_class=2, random_state=0).fit(X, y)
    scaled = [(A - model.mean_) / model.scale_ for A in (X, model.prototypes_)]
    metric = {}
    if learner is GRLVQ:
        metric = {"relevances": 13 * model.relevances_}
    if learner is GMLVQ:
        metric = {"omega": model.omega_}
    D = model.distances(X)
    assert_allclose(lpq.pairwise(*scaled, model.dissimilarity_, **metric), D, atol=1e-12)
    seen = cdist(model.transform(X), model.transform(model.prototypes_), "minkowski", p=p)
    assert_allclose(seen ** (2 if p == 2 else 1), D, atol=1e-12)
    assert_array_equal(model.predict(X), model.prototype_labels_[D.argmin(axis=1)])


def test_omega_lambda_and_relevances_are_normalised(wine):
    model = GMLVQ(p=1, n_components=5).fit(*wine)
    assert_allclose(np.sum(model.omega_**2), 5)
    assert_allclose(model.lambda_, model.omega_.T @ model.omega_ / 5)
    assert_allclose(model.relevances_, np.diag(model.lambda_))


def test_scores_follow_the_leads_in_units_of_their_mean():
    X, y = [[0.0], [4.0], [10.0]], ["a", "b", "c"]
    model = GLVQ(p=1, smoothing="exact", max_iter=0).fit(X, y)
    leads = np.array([[2, -2, -8]]) / np.mean([4, 4, 6])
    assert_allclose(model.decision_function([[1]]), np.sign(leads) * np.tanh(np.log1p(abs(leads))))
    leads = np.array([-2, 4]) / 4
    assert_allclose(
        model.fit(X[:2], y[:2]).decision_function([[1], [4]]),
        np.sign(leads) * np.tanh(np.log1p(abs(leads))),
    )


def test_probabilities_agree_with_predict_and_come_close_to_the_true_ones():
    random = np.random.default_rng(0)
    y = random.integers(2, size=4000)
    X = random.normal(size=(4000, 8)) + 2 * np.eye(8)[0] * y[:, None]
    model = GLVQ().fit(X[:2000], y[:2000])
    found, true = model.predict_proba(X[2000:]), 1 / (1 + np.exp(2 - 2 * X[2000:, 0]))
    assert_array_equal(found.argmax(axis=1), model.predict(X[2000:]))
    assert log_loss(y[2000:], found) < log_loss(y[2000:], true) + 0.02


def test_separable_rows_do_not_give_certainty():
    X, y = [[0], [0], [0], [1], [1], [1]], [0, 0, 0, 1, 1, 1]
    assert_allclose(GLVQ().fit(X, y).predict_proba([[0]]), [[4 / 5, 1 / 5]], rtol=0.01)


def test_l1_withstands_spikes_that_ruin_l2(learner, wine):
    X, y = wine
    random = np.random.default_rng(1)
    X = X + (random.random(X.shape) < 0.05) * random.choice([-10, 10], X.shape)
    l1, l2 = (cross_val_score(learner(p=p), X, y).mean() for p in (1, 2))
    assert l1 > max(0.87, l2 + 0.05)


@pytest.mark.numpy_only
def test_a_spiky_column_is_mixed_less_than_a_clean_one():
    random = np.random.default_rng(0)
    X, y = blobs(600, 3)
    X[:, 0] += (random.random(600) < 0.01) * 50
    pull = objective_of(GMLVQ(), X, y)[0].penalties[0].mixing
    kurtosis = np.mean((X[:, 0] - X[:, 0].mean()) ** 4) / X[:, 0].var() ** 2
    assert_allclose(pull, np.array([kurtosis - 2, 1, 1]) * 2 / 600)


def test_several_prototypes_solve_xor(learner):
    random = np.random.default_rng(0)
    corners = random.integers(2, size=(200, 2))
    X, y = corners + random.normal(scale=0.1, size=(200, 2)), corners.sum(axis=1) % 2
    assert learner(prototypes_per_class=2, random_state=0).fit(X, y).score(X, y) == 1


def test_training_starts_where_the_user_says():
    X, y = load_iris(return_X_y=True)
    omega = np.array([[1.0, 2, 0, 0], [0, 0, 0, 1]])
    model = GMLVQ(init=X[[0, 1, 50, 100]], prototypes_per_class=[2, 1, 1], omega_init=omega)
    model.set_params(max_iter=0).fit(X, y)
    assert_allclose(model.prototypes_, X[[0, 1, 50, 100]])
    assert_array_equal(model.prototype_labels_, [0, 0, 1, 2])
    assert_allclose(model.omega_, omega / 3**0.5)
    model = GRLVQ(relevances_init=[0, 1, 3, 4], max_iter=0).fit(X, y)
    assert_allclose(model.relevances_, [0, 1 / 8, 3 / 8, 4 / 8])
    assert_allclose(model.prototypes_, [X[y == label].mean(axis=0) for label in range(3)])
    assert model.set_params(max_iter=100).fit(X, y).relevances_[0] == 0


def test_regularization_keeps_omega_from_collapsing(wine):
    def smallest_eigenvalue(weight):
        model = GMLVQ(activation="identity", regularization=weight).fit(*wine)
        return np.linalg.eigvalsh(model.lambda_)[0]

    assert smallest_eigenvalue(0) < 1e-4 < 1e-2 < smallest_eigenvalue(100)


def test_sparsity_leaves_only_informative_features(metric_learner):
    X, y = blobs(300, 30)
    dense, sparse = (metric_learner(p=1, sparsity=s).fit(X, y) for s in (0, 0.3))
    assert sparse.relevances_[3:].sum() < 0.01 < 0.1 < dense.relevances_[3:].sum()
    assert sparse.score(X, y) > 0.95


def test_a_plain_object_with_two_methods_trains_on_unscaled_data(learner):
    X, y = blobs()
    model = learner(dissimilarity=Cauchy()).fit(X, y)
    assert isinstance(model.dissimilarity_, Cauchy)
    assert_array_equal([model.mean_, model.scale_], [[0] * 4, [1] * 4])
    assert model.score(X, y) > 0.95


@pytest.mark.parametrize("p", [1, 2])
def test_default_relevances_stand_out_for_planted_features(metric_learner, p):
    relevances = metric_learner(p=p).fit(*blobs(300, 30)).relevances_
    assert relevances[:3].min() > 2 * relevances[3:].max()


def test_a_plain_dissimilarity_gives_a_constant_column_no_relevance(metric_learner):
    X, y = blobs()
    model = metric_learner(dissimilarity=Cauchy()).fit(np.c_[X, np.full(60, 7)], y)
    assert model.relevances_[-1] == 0
    assert_array_equal(model.prototypes_[:, -1], 7)


@pytest.mark.parametrize(
    ("spoil", "outcome"),
    [
        (lambda by_x, by_w: by_x, pytest.raises(TypeError, match="must return a pair")),
        (lambda by_x, by_w: (by_x, by_w * math.nan), pytest.raises(ValueError, match="not finite")),
        (lambda by_x, by_w: (by_x, -by_w), pytest.warns(ConvergenceWarning, match="no step")),
    ],
)
def test_a_faulty_gradient_is_reported(spoil, outcome):
    class Faulty(Cauchy):
        def gradient(self, x, w):
            return spoil(*super().gradient(x, w))

    with outcome:
        GLVQ(dissimilarity=Faulty(), activation="identity").fit(*blobs())


def test_below_p_2_prototypes_start_at_trimmed_means(backend):
    X, y = blobs()
    model = GLVQ(p=1, max_iter=0).fit(backend(X), y)
    expected = [trim_mean(X[y == label], 0.1) for label in range(3)]
    assert_allclose(backend.back(model.prototypes_), expected, atol=backend.rtol)
