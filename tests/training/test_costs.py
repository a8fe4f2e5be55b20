from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import expit, logsumexp

import lpq
from lpq._estimators.objective import objective_of
from lpq._metrics.span import SpanMatrix
from tests.learners import make
from tests.samples import Wide
from tests.truth import assert_gradient

PRICES = np.array([[0, 1, 4], [2, 0, 0], [1, 4, 0]]) / 2
BAND = np.tri(4, k=1) * np.tri(4, k=1).T
PENALTIES = {"regularization": 0.7, "sparsity": 0.2}
MIXED = lpq.Combined([("kl", [3, 0]), (Wide(), None)], weights=[1, 2])
MODELS = [
    (lpq.GLVQ, {"cost_matrix": PRICES, "beta": 3}),
    (lpq.GMLVQ, {"omega_mask": BAND, **PENALTIES}),
    (lpq.LGMLVQ, PENALTIES),
    (lpq.LGMLVQ, {"per": "class", "n_components": 2, **PENALTIES}),
    (lpq.LGMLVQ, {"metric": "relevances", **PENALTIES}),
    (lpq.LGMLVQ, {"omega_mask": BAND[:3]}),
    (lpq.RSLVQ, {}),
    (lpq.RSLVQ, {"metric": "relevances", "cost_matrix": PRICES}),
    (lpq.RSLVQ, {"metric": "matrix"}),
    (lpq.SupervisedNeuralGas, {"neighborhood": 1.5, "activation": "swish"}),
    (lpq.SupervisedNeuralGas, {"neighborhood": 0.5, "metric": "matrix", "cost_matrix": PRICES}),
    (lpq.KMeans, {}),
    (lpq.NeuralGas, {"neighborhood": 1.5}),
]


def problem(gaps=False, rows=12):
    random = np.random.default_rng(0)
    X, weights = random.lognormal(0, 0.5, (rows, 4)), random.uniform(0.5, 2, rows)
    if gaps:
        X[::5, 1] = X[::4, 2] = np.nan
    return X, np.arange(rows) % 3, weights


def check_gradient(model, X, y, weights):
    objective, start = objective_of(model, X, y, weights)
    random = np.random.default_rng(1)
    free = [np.ones_like(array) for array in start]
    if getattr(model, "omega_mask", None) is not None:
        free[1] = free[1] * model.omega_mask
    point = [
        a + random.normal(scale=0.3, size=a.shape) * f for a, f in zip(start, free, strict=True)
    ]
    with np.errstate(all="ignore"):  # as in fit
        for i, gradient in enumerate(objective.value_and_gradient(tuple(point))[1]):

            def cost(array, i=i):
                return objective.value((*point[:i], array * free[i], *point[i + 1 :]))

            assert abs(gradient).max() > 1e-6
            assert_gradient(cost, point[i], gradient, rtol=1e-5)
    return objective


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("dissimilarity", [lpq.Lp(1, alpha=5), lpq.Lp(2), lpq.Lp(np.inf)], ids=str)
@pytest.mark.parametrize(("kind", "arguments"), MODELS)
def test_every_gradient_matches_finite_differences(kind, arguments, dissimilarity, gaps):
    options = {"prototypes_per_class": [3, 1, 2], "n_clusters": 4, "dissimilarity": dissimilarity}
    check_gradient(make(kind, **options | arguments), *problem(gaps))


@pytest.mark.parametrize(
    "model",
    [
        lpq.GLVQ(dissimilarity=MIXED),
        lpq.GRLVQ(dissimilarity=MIXED),
        lpq.RSLVQ(dissimilarity=MIXED),
        lpq.LGMLVQ(dissimilarity=MIXED, metric="relevances"),
        lpq.LGMLVQ(dissimilarity=Wide()),
        lpq.NeuralGas(dissimilarity="kl", n_clusters=3, neighborhood=1.0, random_state=0),
    ],
)
def test_so_do_those_of_own_parameters_and_mixed_domains(model):
    check_gradient(model, *problem())


def test_so_does_that_of_local_matrices_on_a_wide_table():
    X = np.random.default_rng(0).normal(size=(4, 6))
    X[0, 1] = np.nan
    objective = check_gradient(lpq.LGMLVQ(beta=2), X, [0, 1, 0, 1], None)
    assert isinstance(objective.metric.kind, SpanMatrix)


def textbook(kind, **arguments):
    """The model's starting cost, and its squared distances by SciPy, split by right and wrong."""
    X, y, weights = problem()
    W, labels = X[:6] + 0.1, np.repeat([0, 1, 2], 2)
    model = kind(prototypes_per_class=2, init=W, max_iter=0, **arguments).fit(X, y, weights)
    D = cdist(X, W, "sqeuclidean") / model.scale_[0] ** 2
    return model.cost_history_[0], D, y, labels, weights


def test_rslvq_minimises_the_negative_log_likelihood():
    cost, D, y, labels, weights = textbook(lpq.RSLVQ, sigma=0.8)
    exponents = -D / (2 * 0.8**2)
    right = logsumexp(exponents, axis=1, b=y[:, None] == labels)
    assert_allclose(cost, np.average(logsumexp(exponents, axis=1) - right, weights=weights))


def test_supervised_neural_gas_weighs_the_right_class_by_rank():
    cost, D, y, labels, weights = textbook(lpq.SupervisedNeuralGas, neighborhood=2, beta=3)
    expected = []
    for row, label in zip(D, y, strict=True):
        right, wrong = np.sort(row[labels == label]), row[labels != label].min()
        mu = (right - wrong) / (right + wrong)
        expected.append(np.average(expit(3 * mu), weights=np.exp(-np.arange(2) / 2)))
    assert_allclose(cost, np.average(expected, weights=weights))


def test_a_row_costs_its_dearest_threat():
    cost, D, y, labels, weights = textbook(lpq.GLVQ, cost_matrix=7 * PRICES, beta=3)
    right = np.where(y[:, None] == labels, D, np.inf).min(axis=1, keepdims=True)
    threats = PRICES[y][:, labels] * expit(3 * (right - D) / (right + D))
    assert_allclose(cost, np.average(threats.max(axis=1), weights=weights))


@pytest.mark.parametrize("kind", [lpq.GLVQ, lpq.RSLVQ, lpq.LVQ1, lpq.SupervisedNeuralGas])
def test_equal_prices_are_no_prices(kind):
    assert_allclose(textbook(kind, cost_matrix=5 - 5 * np.eye(3))[0], textbook(kind)[0])


def test_a_neighbourhood_shrinks_geometrically_and_then_stays():
    cost = objective_of(lpq.NeuralGas(n_clusters=3, neighborhood=(4, 0.25)), *problem())[0].cost
    assert_allclose(
        [cost.at(done).radius for done in (0, 0.35, 0.7, 0.9, 5)], [4, 1, 0.25, 0.25, 0.25]
    )
    assert cost.settled().at(0).radius == 0.25
    assert replace(cost, radii=(2, 2)).constant_from == 0
