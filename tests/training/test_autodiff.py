"""The gradients that lpq writes out, against those that PyTorch and JAX derive from its values."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import lpq
from lpq import Lp, smooth
from lpq._estimators.objective import objective_of
from tests.estimators.test_combinations import DISSIMILARITIES, X, y
from tests.truth import every_form

pytestmark = pytest.mark.backends("torch", "jax", dtype="float64")


def assert_derived(backend, function, point, written):
    """`written` are the gradients of the sum of `function` by each array of `point`."""
    if "torch" in backend.xp.__name__:
        import torch

        derived = torch.autograd.functional.jacobian(lambda *a: function(*a).sum(), tuple(point))
    else:
        import jax

        derived = jax.grad(lambda arrays: function(*arrays).sum())(tuple(point))
    for ours, theirs in zip(map(backend.back, written), map(backend.back, derived), strict=True):
        assert abs(theirs).max() > 0
        assert_allclose(ours, theirs, 0, 1e-9 * abs(theirs).max())


@pytest.mark.parametrize("name", [name for name in smooth.__all__ if "derivative" in name])
def test_smooth_functions(backend, name):
    x = backend(np.linspace(-1, 1, 12) ** 3)
    function = getattr(smooth, name.removesuffix("_derivative"))
    assert_derived(backend, lambda x: function(x, 7), [x], [getattr(smooth, name)(x, 7)])


def check_dissimilarity(backend, d):
    x, w, relevances = backend(X[:5] / 9), backend(X[4:9] / 8), backend([0.3, 1, 2, 0.7])
    assert_derived(backend, d, [x, w], d.gradient(x, w))
    *by_vectors, by_each = d.weighted_gradient(x, w, relevances)
    written = *by_vectors, backend.xp.sum(by_each, axis=0)
    assert_derived(backend, d.weighted, [x, w, relevances], written)


@every_form
@pytest.mark.parametrize("root", [False, True])
def test_every_lp(backend, p, smoothing, root):
    check_dissimilarity(backend, Lp(p, smoothing, root=root))


@pytest.mark.parametrize("name", sorted(set(DISSIMILARITIES) - {"plain object"}))
def test_every_other_dissimilarity(backend, name):
    model = lpq.GLVQ(dissimilarity=DISSIMILARITIES[name], max_iter=0).fit(X, y)
    check_dissimilarity(backend, model.dissimilarity_)


PRICES = [[0, 1, 2], [1, 0, 3], [3, 1, 0]]


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        lpq.GLVQ(p=1.2, activation="swish"),
        lpq.GLVQ(p=1, cost_matrix=PRICES),
        lpq.GRLVQ(p=math.inf, sparsity=0.1),
        lpq.GRLVQ(dissimilarity=lpq.Combined([("kl", [0, 2]), ("lp", None)], learn_weights=False)),
        lpq.GMLVQ(p=1, sparsity=0.1, regularization=1, prototypes_per_class=2),
        lpq.GMLVQ(dissimilarity="gaussian", n_components=2),
        lpq.LGMLVQ(p=1.5),
        lpq.RSLVQ(metric="matrix", sigma=2, cost_matrix=PRICES),
        lpq.SupervisedNeuralGas(metric="relevances", neighborhood=1),
        lpq.KMeans(3, p=3),
        lpq.NeuralGas(3, neighborhood=1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_whole_objectives(backend, model, gaps):
    rows, random = X.copy(), np.random.default_rng(0)
    if gaps:
        rows[::4, 1] = np.nan
    objective, start = objective_of(model, backend(rows), y, random.uniform(0.5, 2, len(y)))
    point = [array + backend(random.normal(0, 0.4, array.shape)) for array in start]
    written = objective.value_and_gradient(tuple(point))[1]
    assert_derived(backend, lambda *arrays: objective.value(arrays), point, written)


def test_pairwise_can_be_differentiated(backend):
    x, w, d = backend(X[:5]), backend(X[5:6]), Lp(1)
    assert_derived(backend, lambda x: lpq.pairwise(x, w, d), [x], d.gradient(x, w)[:1])
