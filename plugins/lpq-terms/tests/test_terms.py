import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist, sqeuclidean
from scipy.special import huber
from sklearn.datasets import load_wine
from sklearn.metrics.pairwise import additive_chi2_kernel

import lpq
from lpq_terms import Huber

NAMES = ["canberra", "chi_squared", "hellinger", "huber"]
X = np.random.default_rng(0).poisson(1.5, (12, 5)).astype(float)


def test_the_names_are_found_through_the_entry_point():
    found = lpq.available_dissimilarities()
    assert [name for name in found if found[name] == "lpq-terms"] == NAMES


@pytest.mark.parametrize(
    ("dissimilarity", "rows", "expected"),
    [
        ("canberra", X - 1, cdist(X - 1, X - 1, "canberra")),
        ("chi_squared", X, -additive_chi2_kernel(X)),
        ("hellinger", X, cdist(X, X, lambda x, w: sqeuclidean(x**0.5, w**0.5) / 2)),
        (Huber(1.5), X, cdist(X, X, lambda x, w: huber(1.5, x - w).sum())),
    ],
    ids=NAMES,
)
def test_values_agree_with_scipy_and_scikit_learn(dissimilarity, rows, expected):
    assert_allclose(lpq.pairwise(rows, rows, dissimilarity), expected, 1e-12)


def test_hellinger_keeps_its_digits_between_close_rows():
    with mp.workdps(50):
        expected = float((mp.sqrt(mp.mpf(3 + 2**-40)) - mp.sqrt(3)) ** 2 / 2)
    assert_allclose(lpq.pairwise([[3 + 2**-40]], [[3]], "hellinger"), expected, 1e-12)


@pytest.mark.parametrize("name", NAMES)
def test_it_learns_and_has_kernels(name):
    X, y = load_wine(return_X_y=True)
    assert lpq.GRLVQ(dissimilarity=name).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.85
    assert lpq.which_route(name).route == "CPU kernels"


@pytest.mark.parametrize("delta", [0, -1, np.inf, "1"])
def test_a_bad_delta_is_refused(delta):
    with pytest.raises(ValueError, match="delta must be a positive number"):
        Huber(delta)
