from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import expit

from lpq import GLVQ, GMLVQ, GRLVQ, Lp
from lpq._estimators.base import fitted_of
from lpq._estimators.objective import objective_of
from lpq._metrics.metrics import Matrix
from lpq._metrics.routes import ArrayRoute
from lpq._metrics.span import SpanMatrix
from lpq._rows import source as row_sources
from lpq._rows.blocks import row_slices
from tests.samples import Cauchy, PlainKL, Termwise, Wide
from tests.truth import assert_gradient, every_form

pytestmark = pytest.mark.filterwarnings("ignore:With more columns than rows, sparsity")

PENALTIES = {"regularization": 0.7, "sparsity": 0.2}
METRICS = {
    "none": (GLVQ, {}, 3),
    "relevances": (GRLVQ, PENALTIES, 3),
    "square": (GMLVQ, PENALTIES, 3),
    "rectangular": (GMLVQ, PENALTIES | {"n_components": 2}, 3),
    "span": (GMLVQ, PENALTIES, 5),
}


def check_whole_gradient(metric, dissimilarity, activation, seed):
    kind, options, n = METRICS[metric]
    random = np.random.default_rng(seed)
    y = np.array([0, 0, 1, 2] if metric == "span" else [0, 1, 2] * 3)
    model = kind(dissimilarity=dissimilarity, activation=activation, **options)
    model.set_params(prototypes_per_class=[2, 1, 1], random_state=0)
    X, weights = random.normal(size=(len(y), n)), random.uniform(0.5, 2, len(y))
    if getattr(dissimilarity, "domain", "real") != "real":
        X = np.maximum(X + 1, 0)
    objective, start = objective_of(model, X, y, weights)
    assert isinstance(objective.metric, SpanMatrix) == (metric == "span")
    point = [array + random.normal(scale=0.5, size=array.shape) for array in start]
    for i, gradient in enumerate(objective.value_and_gradient(tuple(point))[1]):

        def cost(array, i=i):
            return objective.value((*point[:i], array, *point[i + 1 :]))

        assert_gradient(cost, point[i], gradient, rtol=1e-5)


@every_form
@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=settings().max_examples // 2)
@given(
    activation=st.sampled_from(["sigmoid", "identity", "swish"]),
    root=st.booleans(),
    seed=st.integers(0, 10**6),
)
def test_the_whole_gradient_matches_finite_differences(
    p, smoothing, metric, activation, root, seed
):
    check_whole_gradient(metric, Lp(p, smoothing, root=root), activation, seed)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dissimilarity", [Cauchy(), Wide(), Termwise()], ids=type)
def test_the_chain_rule_serves_any_dissimilarity_and_its_own_parameters(dissimilarity, metric):
    check_whole_gradient(metric, dissimilarity, "sigmoid", seed=0)


@pytest.mark.parametrize("metric", ["none", "relevances"])
@pytest.mark.parametrize("seed", range(3))
def test_the_chain_rule_serves_prototypes_that_must_stay_positive(metric, seed):
    with np.errstate(all="ignore"):  # as in fit
        check_whole_gradient(metric, PlainKL(), "identity", seed)


@every_form
@pytest.mark.parametrize("metric", METRICS)
def test_every_backend_gives_that_cost_and_gradient(backend, p, smoothing, metric):
    kind, options, n = METRICS[metric]
    random = np.random.default_rng(0)
    X, y = backend.rounded(random.normal(size=(4 if metric == "span" else 12, n))), [0, 1] * 6
    model = kind(dissimilarity=Lp(p, smoothing), activation="identity", **options)
    reference, start = objective_of(model, X, y[: len(X)], None)
    reference = replace(reference, route=ArrayRoute(Lp(p, smoothing)))
    objective = objective_of(model, backend(X), y[: len(X)], None)[0]
    if metric == "span":  # the signs of a basis are open
        same = {name: backend(getattr(reference.metric, name)) for name in ("theta", "basis")}
        same = replace(objective.metric, **same)
        pull, sparsity = objective.penalties
        objective = replace(objective, metric=same, penalties=(replace(pull, start=same), sparsity))
    point = [backend.rounded(a + random.normal(scale=0.5, size=a.shape)) for a in start]
    cost, gradient = objective.value_and_gradient(tuple(map(backend, point)))
    expected_cost, expected_gradient = reference.value_and_gradient(tuple(point))
    assert_allclose(backend.back(cost), expected_cost, atol=backend.rtol)
    for found, expected in zip(gradient, expected_gradient, strict=True):
        assert_allclose(backend.back(found), expected, 0, 20 * backend.rtol * abs(expected).max())


@pytest.mark.parametrize(
    ("activation", "f"),
    [
        ({"activation": "identity"}, lambda mu: mu),
        ({"activation": "sigmoid", "beta": 3}, lambda mu: expit(3 * mu)),
        ({"activation": "swish", "beta": 3}, lambda mu: mu * expit(3 * mu)),
    ],
)
def test_the_cost_is_the_weighted_mean_of_the_textbook_formula(activation, f):
    random = np.random.default_rng(0)
    X, W, weights = random.normal(size=(30, 4)), random.normal(size=(6, 4)), random.random(30)
    y, labels = np.arange(30) % 3, np.repeat([0, 1, 2], 2)
    model = GLVQ(prototypes_per_class=2, init=W, max_iter=0, **activation).fit(X, y, weights)
    D = cdist(X, W, "sqeuclidean")
    right = np.array([row[labels == label].min() for row, label in zip(D, y, strict=True)])
    wrong = np.array([row[labels != label].min() for row, label in zip(D, y, strict=True)])
    expected = np.average(f((right - wrong) / (right + wrong)), weights=weights)
    assert_allclose(model.cost_history_, [expected])


def test_blocks_add_up_to_the_whole(backend, monkeypatch):
    random = np.random.default_rng(0)
    X, y = backend(random.normal(5, 3, size=(300, 4))), np.arange(300) % 3
    weights = random.integers(3, size=300)

    def evaluate():
        objective, start = objective_of(GMLVQ(p=1), X, y, weights)
        cost, gradient = objective.value_and_gradient(start)
        return np.concatenate([backend.back(part).ravel() for part in (cost, *gradient)])

    whole = evaluate()
    monkeypatch.setattr(row_sources, "BLOCK_CELLS", 1)
    monkeypatch.setattr(
        row_sources, "row_slices", lambda rows, width, _: row_slices(rows, width, cells=1)
    )
    assert_allclose(evaluate(), whole, atol=backend.rtol)


def test_the_compact_wide_matrix_takes_the_steps_of_the_full_one():
    random = np.random.default_rng(0)
    X, y = random.uniform(size=(12, 30)), np.arange(12) % 3
    X[:, 4] = 1
    options = {"regularization": 0, "max_iter": 4, "tol": 1}
    compact, full = GMLVQ(**options).fit(X, y), GMLVQ(omega_init=np.eye(30), **options).fit(X, y)
    metrics = (fitted_of(each).model.space.metric for each in (compact, full))
    assert tuple(map(type, metrics)) == (SpanMatrix, Matrix)
    assert not np.allclose(compact.omega_, np.diag(np.diag(compact.omega_)), atol=1e-3)
    for name in "omega_", "lambda_", "relevances_", "prototypes_", "cost_history_":
        assert_allclose(getattr(compact, name), getattr(full, name), atol=1e-9)
    new = random.uniform(size=(5, 30))
    assert_allclose(compact.transform(new), full.transform(new), atol=1e-9)
