import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import isotonic_regression

import lpq
from lpq._model.additive import lookup
from lpq._table.knots import fit_knots
from lpq._training.additive.term import term_of
from lpq._training.latent.expectation import trained
from lpq._training.latent.lines import Lines
from lpq._training.latent.reference import one_cloud
from lpq._training.latent.unimodal import likeliest_modes, with_one_mode

RANDOM = np.random.default_rng(0)


def lines_of(X, counts=0):
    counts, ranks = counts + np.zeros(X.shape[1], int), np.outer([0.0, 1], np.ones(X.shape[1]))
    return Lines(fit_knots(X, np.arange(X.shape[1]), counts, ranks, 32), X, term_of(lpq.Lp(2)))


@pytest.mark.parametrize("mode", [0, 4, 8])
def test_a_density_with_one_mode_is_two_isotonic_regressions(mode):
    counts, widths = np.random.default_rng(mode).uniform(0.1, 1, (2, 5, 9))
    found = with_one_mode(counts, widths, np.full(5, mode))
    for own, density, weights in zip(found, counts / widths, widths, strict=True):
        for side, rises in (slice(mode + 1), True), (slice(mode + 1, None), False):
            if len(own[side]):
                fit = isotonic_regression(density[side], weights=weights[side], increasing=rises)
                assert_allclose(own[side], fit.x)


def test_counts_that_have_one_mode_stay_as_they_are():
    counts = np.array([[1.0, 5, 3, 2], [9, 4, 2, 1], [1, 2, 3, 4]])
    assert_allclose(
        with_one_mode(counts, 0 * counts + 1, likeliest_modes(counts, 0 * counts + 1)), counts
    )


def test_the_design_looks_up_as_a_function_does():
    X = np.c_[RANDOM.normal(size=50), RANDOM.integers(0, 3, 50)]
    X[0, 0] = X[1, 1] = np.nan
    lines = lines_of(X, np.array([0, 3]))
    table = RANDOM.normal(size=(lines.design.shape[1], 2))
    assert_allclose(lines.design @ table, lookup(table, lines.knots.places(X)))


def test_each_cluster_has_a_distribution_in_each_column_and_noise_has_none_of_its_own():
    y = np.arange(2000) % 2
    X = RANDOM.normal(size=(2000, 4)) + np.outer(y, [3, 3, 3, 0])
    model = trained(lines := lines_of(X), np.eye(2)[y], 30)
    table = lines.by_knot(model.table)
    assert_allclose(np.sum(lines.first_base[:, :, None] * np.exp(table), axis=1), 1, 0.03)
    assert np.abs(table[3]).max() < 0.1


def test_a_cloud_keeps_the_correlations_and_the_ties_and_loses_the_valleys():
    normal = RANDOM.multivariate_normal(np.zeros(2), [[1, 0.6], [0.6, 1]], 4000)
    two_modes = RANDOM.normal(8 * (np.arange(4000) % 2))
    X = np.c_[np.exp(normal[:, 0]), normal[:, 1] > 0.5, two_modes]
    cloud = one_cloud(lines_of(X), X, 20_000, 0)
    assert_allclose(stats.spearmanr(cloud)[0], stats.spearmanr(X)[0], atol=0.04)
    assert_allclose(cloud[:, 1].mean(), X[:, 1].mean(), atol=0.02)
    assert np.mean(np.abs(cloud[:, 2] - 4) < 2.5) > 3 * np.mean(np.abs(two_modes - 4) < 2.5)
