"""No fast path stands in for a method that was overridden, and no relevance is silently idle."""

import math

import numpy as np
import pytest
from array_api_compat import array_namespace
from numpy.testing import assert_allclose

import lpq
from lpq_divergences import KL
from lpq_functional import Cosine
from lpq_kernels import Gaussian

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

y = np.arange(60) % 3
X = np.random.default_rng(0).uniform(1, 2, (60, 3)) + 3 * np.eye(3)[y]
CAP = 0.05


def capped(parent, **arguments):
    class Capped(parent):
        def __call__(self, x, w):
            return array_namespace(x).minimum(super().__call__(x, w), CAP)

    return Capped(**arguments)


@pytest.mark.backends("numpy", "numba", "cuda_on_host", dtype="float64")
@pytest.mark.parametrize(
    "d",
    [capped(lpq.Lp), capped(lpq.Lp, p=3), capped(KL), capped(Cosine), capped(Gaussian, sigma=1.0)],
    ids=["l_2", "l_3", "kl", "cosine", "gaussian"],
)
@pytest.mark.filterwarnings("ignore:Most training rows", "ignore:Relevances have no effect")
def test_an_overridden_value_counts_everywhere(backend, d):
    found = [
        lpq.pairwise(X, X[:9], d),
        lpq.pairwise(X, X[:9], d, relevances=[1, 2, 3]),
        lpq.nearest(X, X[:9], d, k=9)[0],
        lpq.KMeans(3, dissimilarity=d, max_iter=1).fit(X).distances(X),
        lpq.GRLVQ(dissimilarity=d, max_iter=1).fit(X, y).distances(X),
    ]
    assert [D.max() for D in found] == [CAP] * len(found)


@pytest.mark.backends("numpy", "numba", dtype="float64")
@pytest.mark.parametrize("solver", ["waypoint", "sgd"])
@pytest.mark.parametrize("kind", [lpq.GLVQ, lpq.GRLVQ, lpq.GMLVQ])
def test_an_overridden_gradient_is_the_one_that_trains(backend, kind, solver):
    class Frozen(lpq.Lp):
        def gradient(self, x, w):
            return 0 * (x - w), 0 * (x - w)

    start, end = (kind(dissimilarity=Frozen(), solver=solver, max_iter=n).fit(X, y) for n in (0, 2))
    assert_allclose(end.prototypes_, start.prototypes_)


@pytest.mark.backends("numba", dtype="float64")
def test_so_do_overridden_relevances_and_an_own_pairwise(backend):
    class Squared(lpq.Lp):
        def weighted(self, x, w, relevances):
            return super().weighted(x, w, relevances**2)

    class Tabled(lpq.Lp):
        def pairwise(self, X, W):
            return np.full((len(X), len(W)), 7.0)

    expected = lpq.pairwise(X, relevances=[1, 4, 9])
    assert_allclose(lpq.pairwise(X, X, Squared(), relevances=[1, 2, 3]), expected)
    assert (lpq.pairwise(X, X, Tabled()) == 7).all()


class Aitchison(lpq.Dissimilarity):
    domain = "positive"

    def __call__(self, x, w):
        return np.sum(self.centred(x, w) ** 2, axis=-1)

    def gradient(self, x, w):
        return 2 * self.centred(x, w) / x, -2 * self.centred(x, w) / w

    def centred(self, x, w):
        return np.log(x / w) - np.log(x / w).mean(axis=-1, keepdims=True)


def test_relevances_that_cancel_get_a_warning():
    lpq.GLVQ(dissimilarity=Aitchison()).fit(X, y)
    with pytest.warns(UserWarning, match="Relevances have no effect on Aitchison"):
        lpq.GRLVQ(dissimilarity=Aitchison()).fit(X, y)
    with pytest.warns(UserWarning, match="Relevances have no effect on Aitchison"):
        lpq.pairwise(X, X, Aitchison(), relevances=[1, 2, 3])


def test_an_array_cannot_be_a_learned_parameter():
    class Widths(Aitchison):
        learned = {"widths": (0.1, 10)}  # noqa: RUF012

        def __init__(self, widths):
            self.widths = widths

    for call in lpq.testing.check_dissimilarity, lambda d: lpq.GLVQ(dissimilarity=d).fit(X, y):
        with pytest.raises(TypeError, match=r"single numbers.*'widths' is not"):
            call(Widths(np.ones(3)))


@pytest.mark.backends("torch", "jax", dtype="float64")
@pytest.mark.parametrize("relevances", [None, [1.0, 0.0, 2.0]], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    "d",
    [
        *("euclidean", "manhattan", "chebyshev", "functional", "kl", "beta", "alpha", "cosine"),
        *(lpq.Mahalanobis(np.eye(3) + 0.2), lpq.Lp(0.5), lpq.Lp(0.5, "exact", root=True)),
        *(lpq.Lp(1.5, root=True), lpq.Lp(math.inf)),
    ],
    ids=lambda d: str(d)[:30],
)
def test_autodiff_gives_no_slope_where_a_row_meets_a_prototype(backend, d, relevances):
    def value(x):
        return lpq.pairwise(x, backend(X[:1]), d, relevances=relevances)[0, 0]

    x = backend(X[:1])
    if hasattr(x, "requires_grad_"):
        value(x.requires_grad_()).backward()
        slope = x.grad
    else:
        slope = pytest.importorskip("jax").grad(value)(x)
    assert_allclose(backend.back(slope), 0, atol=1e-12)
