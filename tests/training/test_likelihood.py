import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.special import log_softmax, logsumexp
from scipy.stats import lognorm, skew
from sklearn.linear_model import Lasso

import lpq
from lpq._rows.source import ArrayRows, Block
from lpq._table.warp import Warp
from lpq._training.likelihood.placement import Targets, placed
from lpq._training.likelihood.scores import Features, Likelihood, Scores
from lpq._training.likelihood.subtypes import pruned
from lpq._training.solvers.orthant import orthant_lbfgs

CODES = np.array([0, 0, 1, 2, 2, 2])


def problem(seed):
    random = np.random.default_rng(seed)
    features = Features(np.array([0, 2]))(random.normal(size=(40, 3)))
    rows = Block(features, np.arange(40) % 3, random.uniform(0.5, 1.5, 40))
    offsets = random.normal(size=(6, 3)) * (CODES != 1)[:, None]
    return Scores(CODES, random.normal(size=(3, 5)), offsets, random.normal(size=6)), rows


def class_logs(S, codes):
    return log_softmax([logsumexp(S[codes == code], axis=0) for code in np.unique(codes)], axis=0)


@pytest.mark.parametrize("seed", range(3))
def test_the_cost_is_the_log_loss_and_its_gradient_that_of_finite_differences(seed):
    scores, rows = problem(seed)
    cost = Likelihood.of(scores, ArrayRows(rows), strength=0.7)
    value, gradient = cost(x := cost.vector(scores))
    logs = class_logs(scores.of(rows.X), CODES)[rows.labels, np.arange(40)]
    assert_allclose(value - cost.l2 @ x**2, -rows.weights @ logs)
    expected = cost.scores(approx_fprime(x, lambda x: cost(x)[0], 1e-7))
    expected.offsets[2] = 0  # a class's only prototype has none
    assert_allclose(gradient, cost.vector(expected), atol=1e-4)


def test_the_solver_finds_the_lasso_of_scikit_learn_with_its_zeros():
    random = np.random.default_rng(0)
    A = random.normal(size=(50, 20)) + random.normal(size=(50, 1))
    b = A[:, :3] @ [3.0, -2, 1] + random.normal(size=50)
    steps = orthant_lbfgs(
        lambda x: (np.sum((A @ x - b) ** 2) / 100, A.T @ (A @ x - b) / 50),
        np.full(20, 0.2),
        np.zeros(20),
    )
    *_, (x, _) = steps
    expected = Lasso(0.2, fit_intercept=False, tol=1e-12, max_iter=10**5).fit(A, b).coef_
    assert_allclose(x, expected, atol=1e-6)
    assert ((x == 0) == (expected == 0)).all()


@pytest.mark.parametrize("seed", range(20))
def test_placing_keeps_the_probabilities_and_the_range(seed):
    random, is_squared = np.random.default_rng(seed), np.arange(8) < 4
    a = random.normal(size=(6, 8)) * (random.random((6, 8)) < 0.6) * (np.arange(8) % 4 > 0)
    q = random.normal(size=(3, 8))[CODES] * (np.arange(8) < 2) * (seed % 2)
    low = -random.uniform(0.02, 0.98, 8)
    ends = np.array([low, low + np.where(is_squared, 3, 1)])
    W, relevances, b = placed(
        Targets(a, q, random.uniform(*ends, (6, 8)), ends), np.ones(6), is_squared
    )
    assert ((ends[0] - 1e-12 <= W) & (ends[1] + 1e-12 >= W) & (relevances >= 0)).all()
    Z = np.where(
        is_squared, random.uniform(*ends, (30, 8)), ends[random.integers(0, 2, (30, 8)), range(8)]
    )
    found = b[:, None] - np.sum(relevances[:, None] * (Z - W[:, None]) ** 2, axis=2)
    assert_allclose(
        log_softmax(found, 0), log_softmax(a @ Z.T + q @ (Z.T**2 - 1) / 2, 0), atol=1e-9
    )


def test_the_scores_of_two_gaussians_are_placed_at_their_means():
    means, variance = np.array([[-0.5], [0.8]]), 0.5
    targets = Targets(means / variance + 7, 0 * means, means, np.array([[-3.0], [3]]))
    W, relevances, _ = placed(targets, np.ones(2), np.array([True]))
    assert_allclose(W, means, atol=0.04)
    assert_allclose(relevances, 1 / (2 * variance), 0.07)


def test_equal_subtypes_merge_without_changing_a_probability():
    scores, rows = problem(0)
    scores = scores._replace(offsets=scores.offsets[[0, 0, 2, 3, 3, 3]])
    fewer = pruned(scores, rows, strength=1.0, rows=40)
    assert fewer.codes.tolist() == [0, 1, 2]
    assert not fewer.offsets.any()
    assert_allclose(class_logs(fewer.of(rows.X), fewer.codes), class_logs(scores.of(rows.X), CODES))


def test_a_warp_interpolates_as_numpy_does_and_can_be_undone():
    knots, values = np.array([[0.0], [1], [1], [4]]), np.array([[-2.0], [0], [0], [1]])
    x = np.array([[-1], [0.25], [1], [3], [9], [np.nan]])
    warp = Warp(knots, values)
    assert_allclose(warp(x), np.interp(x, knots[:, 0], values[:, 0]))
    assert_allclose(warp.inverse(warp(x)), x.clip(0, 4))


def test_the_fitted_warp_evens_out_a_skewed_column():
    x = lognorm(1).ppf(np.linspace(0.001, 0.999, 300))[:, None]
    warped = lpq.Classifier(max_prototypes=2).fit(x, x[:, 0] > 1).transform(x).max(axis=1)
    assert (np.diff(warped) > 0).all()
    assert skew(x[:, 0]) > 4 > 1 > abs(skew(warped))
