import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import lpq
from lpq._training.solvers import stochastic
from tests.learners import make
from tests.training.test_costs import MODELS, PRICES, problem

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RULES = [
    (lpq.LVQ1, {}),
    (lpq.LVQ1, {"metric": "relevances", "cost_matrix": PRICES, "sparsity": 0.1}),
    (lpq.GLVQ, {"activation": "identity"}),
    (lpq.SelfOrganizingMap, {}),
    (lpq.NeuralGas, {"standardize": True}),
]


def compare(monkeypatch, kind, arguments, X, y, weights, tolerance):
    options = {"prototypes_per_class": [3, 1, 2], "n_clusters": 4, "n_init": 1, "max_iter": 2}
    model, calls, epoch = (
        make(kind, solver="sgd", **options | arguments),
        [],
        stochastic.compiled_epoch,
    )
    monkeypatch.setattr(stochastic, "compiled_epoch", lambda *args: calls.append(1) or epoch(*args))
    results = []
    for threshold in math.inf, 0:
        monkeypatch.setattr("lpq._metrics.dispatch.FUSED_FROM", threshold)
        results.append(model.fit(X, y, weights).distances(X))
        assert len(calls) == (0 if threshold else 2)
    untrained = model.set_params(max_iter=0).fit(X, y, weights).distances(X)
    assert_allclose(*results, 0, tolerance * abs(results[0] - untrained).max())


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("p", [1, 2, math.inf])
@pytest.mark.parametrize(("kind", "arguments"), MODELS + RULES)
def test_the_compiled_loop_takes_the_steps_of_the_array_code(monkeypatch, kind, arguments, p, gaps):
    arguments = arguments | {"dissimilarity": lpq.Lp(p, alpha=5)}
    compare(monkeypatch, kind, arguments, *problem(gaps), 1e-7)


@pytest.mark.parametrize("kind", [lpq.LVQ1, lpq.GRLVQ, lpq.GMLVQ])
def test_so_it_does_in_float32_on_read_only_rows_that_span_vectors(monkeypatch, kind):
    X = np.asfortranarray(np.random.default_rng(0).normal(size=(40, 37)), np.float32)
    X[:, 5] = 3
    X.flags.writeable = False
    compare(monkeypatch, kind, {}, X, np.arange(40) % 3, None, 1e-2)


@pytest.mark.filterwarnings("ignore:Class 1 has no observed cell")
def test_so_it_does_with_a_heavy_row_and_a_column_that_one_class_lacks(monkeypatch):
    X, y = np.random.default_rng(0).normal(size=(40, 5)), np.arange(40) % 3
    X[y == 1, 2] = np.nan
    compare(monkeypatch, lpq.GMLVQ, {}, X, y, np.r_[50, np.ones(39)], 1e-7)
