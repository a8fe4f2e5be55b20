import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import distance
from sklearn.datasets import load_iris

import lpq
from tests.samples import Cauchy, PlainKL


def numerical(function, **options):
    with pytest.warns(UserWarning, match="numerically, which is slow"):
        return lpq.from_function(function, **options)


def test_the_gradient_is_close_to_the_true_one(arrays):
    random = np.random.default_rng(0)
    x, w = arrays(random.normal(size=(5, 1, 3))), arrays(random.normal(size=(4, 3)))
    pairs = zip(numerical(Cauchy()).gradient(x, w), Cauchy().gradient(x, w), strict=True)
    for found, true in pairs:
        assert_allclose(arrays.back(found), arrays.back(true), atol=300 * arrays.eps ** (2 / 3))


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_step_follows_the_size_of_the_data(unit):
    x, w, d = unit * np.array([1.0, 2.0]), unit * np.array([2.0, -1.0]), lpq.Lp(3)
    assert_allclose(numerical(d).gradient(x, w), d.gradient(x, w), 1e-8)


@pytest.mark.parametrize("x", [1.0, -2.0, 0.3])
def test_a_kink_gets_no_slope_from_rounding(arrays, x):
    by_x, _ = numerical(lpq.Lp(1, "exact")).gradient(arrays([x]), arrays([x]))
    assert arrays.back(by_x) == 0


def test_the_function_is_never_called_outside_its_domain():
    def checked(x, w):
        assert np.all(x >= 0)
        assert np.all(w > 0)
        return PlainKL()(x, w)

    X = np.array([[0, 5], [1, 4], [5, 0], [4, 1e-9]])
    model = lpq.GLVQ(dissimilarity=numerical(checked, domain="non-negative"))
    assert model.fit(X, [0, 0, 1, 1]).score(X, [0, 0, 1, 1]) == 1


def test_it_trains_the_model_that_the_true_gradient_does():
    X, y = load_iris(return_X_y=True)
    options = {"max_iter": 5, "tol": 1}
    slow, fast = (
        lpq.GMLVQ(dissimilarity=d, **options).fit(X, y) for d in (numerical(Cauchy()), Cauchy())
    )
    assert_allclose(slow.omega_, fast.omega_, atol=1e-6)


def test_a_function_of_single_vectors_works_once_it_is_declared():
    X = load_iris().data[::20]
    found = lpq.pairwise(X, X, numerical(distance.canberra, vectorized=False))
    assert_allclose(found, distance.cdist(X, X, "canberra"))


@pytest.mark.parametrize("function", [math.dist, lambda x, w: np.sum((x - w) ** 2)])
def test_such_a_function_undeclared_is_told_what_to_do(function):
    with pytest.raises(ValueError, match="vectorized=False"):
        lpq.pairwise(np.eye(3), None, numerical(function))


def test_a_bare_function_is_pointed_to_from_function():
    with pytest.raises(TypeError, match=r"lpq\.from_function"):
        lpq.pairwise(np.eye(3), None, distance.euclidean)
