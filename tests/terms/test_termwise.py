"""A dissimilarity from its term: values, gradients, learning, and the route that it takes."""

import math
import pickle
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine

import lpq
from lpq._kernels import first_use
from lpq._kernels.route import ClassCodes
from lpq._metrics.dispatch import choose_route
from lpq._metrics.routes import ArrayRoute
from lpq._registry.names import DISSIMILARITIES
from lpq_divergences import KL
from lpq_terms import Huber
from tests.processes import run

IRIS, SPECIES = load_iris(return_X_y=True)
X, W = np.split(np.random.default_rng(0).uniform(0.1, 3, (12, 5)), [7])
KERNELS = "numba", "cuda_on_host", "cuda"

canberra = lpq.from_term(lambda x, w: abs(x - w) / (x + w), domain="positive")
cosine = lpq.from_term(
    lambda x, w: (x * w, x * x, w * w), of_sums=lambda xw, xx, ww: 1 - xw / np.sqrt(xx * ww)
)


class Cauchy(lpq.Termwise):
    tolerates, invariances = lpq.Lp.tolerates, lpq.Lp.invariances

    def __init__(self, width=1.5, power=2.0):
        self.width, self.power = width, power
        self.learned = {"width": (0.1, 10.0), "power": (1.1, 3.0)}

    def term(self, x, w):
        return np.log1p((abs(x - w) / self.width) ** self.power)


class Saturated(Cauchy):
    def of_sums(self, total):
        return -np.expm1(-total / (8 * self.width))


class Hidden(Cauchy):
    def __init__(self, width=1.5, power=2.0):
        super().__init__(width, power)
        self.square = width**2

    def term(self, x, w):
        return np.log1p((x - w) ** 2 / self.square)


def mixed():
    return lpq.Combined([(Cauchy(), [0, 3]), ("manhattan", [1]), ("cosine", None)], [1, 2, 3])


@pytest.mark.parametrize(("d", "name"), [(canberra, "canberra"), (cosine, "cosine")])
def test_values_are_those_of_scipy(backend, d, name):
    relevances = np.array([1, 0, 2, 0.5, 3])
    found = lpq.pairwise(backend(X), backend(W), d, relevances=backend(relevances))
    assert_allclose(backend.back(found), cdist(X, W, name, w=relevances), backend.rtol)


@lpq.testing.parametrize_with_checks([canberra, Cauchy(), Saturated()], max_examples=12)
def test_the_contract_holds(check):
    check()


@pytest.mark.backends(*KERNELS)
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("shape", [(1, 2, 4), (17, 3, 33), (70, 259, 5)])
@pytest.mark.parametrize("d", [canberra, Cauchy(), Saturated(), cosine, mixed(), KL()], ids=str)
def test_kernels_give_what_the_array_code_gives(backend, d, shape, is_weighted):
    (rows, k, n), random = shape, np.random.default_rng(0)
    A, B = (backend(random.uniform(0.1, 3, (count, n))) for count in (rows, k))
    A[0, :2] = B[0, :2]
    relevances = backend(np.arange(n) % 5 + (np.arange(n) != 0)) if is_weighted else None
    classes = ClassCodes(backend.exactly(np.arange(rows) % 2), backend.exactly(np.arange(k) % 2))
    index = backend.exactly(random.integers(k, size=(rows, 2)))
    pairs, dense = (backend(random.normal(size=(rows, c))) for c in (2, k))

    def results(route):
        yield route.pairwise(A, B, relevances)
        yield route.nearest(A, B, relevances, 2)[0]
        yield route.winners(A, B, relevances, classes)[0]
        yield from route.backward(A, B, relevances, index, pairs)
        yield from route.backward(A, B, relevances, None, dense)

    fused = choose_route(d, A, 1)
    assert type(fused) is not ArrayRoute
    for ours, theirs in zip(results(fused), results(ArrayRoute(d)), strict=True):
        if theirs is not None:
            expected = backend.back(theirs)
            assert_allclose(backend.back(ours), expected, 0, 5 * backend.rtol * abs(expected).max())


@pytest.mark.parametrize("learner", [lpq.GRLVQ, lpq.GMLVQ, lpq.LGMLVQ])
def test_the_term_of_l_1_trains_as_l_1_does_even_with_gaps(backend, learner):
    class Smooth(lpq.Termwise):
        tolerates, invariances, growth = lpq.Lp.tolerates, lpq.Lp.invariances, 1.0

        def term(self, x, w):
            return lpq.smooth.quasi_abs(x - w, 20, centered=True)

    rows = backend(np.where(np.random.default_rng(0).random(IRIS.shape) < 0.05, np.nan, IRIS))
    ours, theirs = (
        learner(dissimilarity=d, max_iter=3, tol=0.9).fit(rows, SPECIES).prototypes_
        for d in (Smooth(), lpq.Lp(1))
    )
    assert_allclose(backend.back(ours), backend.back(theirs), 100 * backend.rtol)


def test_a_term_of_the_difference_gets_scaling_and_gaps_unasked():
    rows, labels = load_wine(return_X_y=True)
    rows[::7, 2] = np.nan
    model = lpq.GMLVQ(dissimilarity=lpq.from_term(lambda x, w: np.log1p((w - x) ** 2)))
    assert model.fit(rows[::2], labels[::2]).score(rows[1::2], labels[1::2]) > 0.9
    assert lpq.from_term(lambda x, w: np.where(x > w, 2 * (x - w), w - x)).tolerates
    assert lpq.from_term(lambda x, w: (x - w) ** 2 / (1 + x * x)).tolerates is None


def test_learned_arguments_move():
    model = lpq.GLVQ(dissimilarity=Cauchy()).fit(IRIS, SPECIES)
    assert abs(model.dissimilarity_.width - 1.5) > 0.1
    assert model.cost_history_[-1] < model.cost_history_[0]


def test_a_changed_attribute_or_variable_is_seen():
    d, powers = Cauchy(), [1]
    term = lpq.from_term(lambda x, w: abs(x - w) ** powers[0])
    assert (d([0], [1.5]), term([0], [3])) == (pytest.approx(math.log(2)), 3)
    d.width, powers[0] = 0.5, 2
    assert (d([0], [1.5]), term([0], [3])) == (pytest.approx(math.log(10)), 9)
    for copy in clone(d), pickle.loads(pickle.dumps(d)), d.set_params(power=2):
        assert copy([0], [1.5]) == pytest.approx(math.log(10))


def test_a_subclass_with_another_term_inherits_no_slope_or_shortcut(backend):
    class Twice(KL):
        def term(self, x, w):
            return 2 * super().term(x, w)

    found = backend.back(lpq.pairwise(backend(X), backend(W), Twice()))
    assert_allclose(found, 2 * scipy.special.kl_div(X[:, None], W).sum(axis=2), backend.rtol)
    assert_allclose(Twice().gradient(X[0], W[0])[1], 2 - 2 * X[0] / W[0])


class OwnGradient(Huber):
    def gradient(self, x, w):
        return super().gradient(x, w)


@pytest.mark.parametrize(
    ("d", "route", "reason"),
    [
        ("manhattan", "CPU kernels", "an l_p"),
        ("kl", "CPU kernels", "traced"),
        ("gaussian", "CPU kernels", "surrogate"),
        (mixed(), "CPU kernels", "part 0: its term was traced; .*part 2: .*has no term"),
        ("sobolev", "array code", "has no term"),
        (OwnGradient(), "array code", "overrides gradient"),
        (Hidden(), "array code", "computed from a learned argument"),
        (lpq.from_term(lambda x, w: 1 - np.cos(x - w)), "array code", "no kernel has cos"),
        (lpq.from_term(np.nextafter), "array code", "calls nextafter"),
        (lpq.from_term(lambda x, w: math.log(x / w)), "array code", "Python number"),
        (lpq.from_term(lambda x, w: abs(x - w) * np.arange(5)), "array code", "ndarray"),
        (lpq.from_term(lambda x, w: x.shape), "array code", "AttributeError"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_one_call_tells_the_route_and_why(d, route, reason):
    found = lpq.which_route(d, X)
    assert found.route == route
    assert re.search(reason, found.reason)


def test_the_route_depends_on_the_library_and_the_size():
    import array_api_strict

    assert "NumPy or CuPy" in lpq.which_route(canberra, array_api_strict.asarray(X)).reason
    assert "too small" in lpq.which_route(canberra, terms=10**6).reason
    with pytest.raises(ValueError, match="Pass X"):
        lpq.which_route(mixed())


def test_what_cannot_be_traced_is_called_and_warns_of_its_gradient():
    d = lpq.from_term(
        lambda x, w: scipy.special.kl_div(*map(np.asarray, (x, w))), domain="positive"
    )
    assert_allclose(lpq.pairwise(X, W, d), lpq.pairwise(X, W, "kl"))
    with pytest.warns(UserWarning, match="finite differences.* into a NumPy array"):
        found = d.gradient(X[:, None], W)
    assert_allclose(found, [np.log(X[:, None] / W), 1 - X[:, None] / W], 1e-6, 1e-8)


def test_an_argument_that_the_constructor_uses_still_gets_its_slope():
    assert_allclose(
        Hidden().parameter_gradient(X[0], W)["width"],
        Cauchy().parameter_gradient(X[0], W)["width"],
        1e-6,
    )


def test_a_term_with_a_number_for_each_feature_is_explained_by_those():
    scales = np.array([0.0, 1, 2, 3])
    d = lpq.from_term(lambda x, w: scales * (x - w) ** 2)
    with pytest.warns(UserWarning, match="finite differences"):
        shares = lpq.explain(lpq.GLVQ(dissimilarity=d).fit(IRIS, SPECIES), IRIS).shares
    assert not shares[:, 0].any()
    assert shares[:, 1:].all()


@pytest.mark.filterwarnings("ignore:.*finite differences")
@pytest.mark.parametrize(
    ("term", "error", "message"),
    [
        (lambda x, w: ((x - w) ** 2).sum(axis=-1), ValueError, "lpq sums it"),
        (lambda x, w: (x - w - np.mean(x - w, -1)[..., None]) ** 2, ValueError, "other features"),
        (lambda x, w: (x * w, x * x), TypeError, "2 results. Several need of_sums"),
        (lambda x, w: (np.nextafter(x, w), x), TypeError, "2 results"),
        (lambda x, w: max(x - w, 0), TypeError, "branches on a cell.* fails too"),
        ("abs", TypeError, "term must be a function"),
    ],
)
def test_what_is_no_term_is_refused(term, error, message):
    with pytest.raises(error, match=message):
        lpq.GLVQ(dissimilarity=lpq.from_term(term)).fit(IRIS, SPECIES)


@pytest.mark.parametrize("k", [None, 1, 3, 70])
def test_nan_is_an_error_on_every_route(backend, k):
    rows, others = np.full((20, 2), 0.0), np.r_[np.ones((77, 2)), [[1, 0]], np.ones((2, 2))]
    d, options = canberra.with_params(domain="non-negative"), {"k": k} if k else {}
    with pytest.raises(ValueError, match="NaN against row 77"):
        (lpq.nearest if k else lpq.pairwise)(backend(rows), backend(others), d, **options)


@pytest.mark.backends("numba", dtype="float32")
def test_a_faulty_kernel_warns_and_gives_way(backend, monkeypatch):
    from lpq._kernels.term_route import TermRoute

    monkeypatch.setattr(first_use, "_has_passed", {})
    monkeypatch.setattr(TermRoute, "pairwise", lambda _, A, B, __: np.ones((len(A), len(B))))
    with pytest.warns(RuntimeWarning, match="kernel for pairwise .* gave wrong results"):
        found = lpq.pairwise(backend(X), backend(W), canberra)
    assert_allclose(found, cdist(X, W, "canberra"), 1e-5)


def test_small_jobs_compile_nothing_and_a_kernel_serves_all_constants_in_any_process(tmp_path):
    code = """
import sys, numpy as np
def use(rows, c):
    lpq.pairwise(np.ones((rows, 64)), None, lpq.from_term(lambda x, w: c * abs(x - w) + 7))
import lpq
use(200, 2.0)
print("numba" in sys.modules)
use(700, 2.0), use(700, 3.0)
from lpq._kernels import terms
from lpq._terms.tracing import traced
code = traced(lambda x, w: 5 * abs(x - w) + 7, 2, 8)[0].value_program.code
print(len(terms._compiled(terms.fill_sums, code).stats.cache_hits))
print(terms._compiled.cache_info().misses)
"""
    assert run(code, NUMBA_CACHE_DIR=str(tmp_path)) == ["False", "0", "1"]
    assert run(code, NUMBA_CACHE_DIR=str(tmp_path)) == ["False", "1", "1"]


def test_a_registered_term_is_saved_and_opens_after_a_plugin_has_taken_its_name(tmp_path):
    with pytest.raises(ValueError, match="taken by lpq-terms"):
        lpq.register("canberra", canberra)
    DISSIMILARITIES.registered["canberra"] = canberra  # as before the plugin was installed
    model = lpq.GRLVQ(dissimilarity=canberra).fit(IRIS, SPECIES)
    lpq.save(model, tmp_path / "m")
    DISSIMILARITIES.registered.clear()
    lpq.register("own_canberra", canberra)
    assert_array_equal(lpq.load(tmp_path / "m").distances(IRIS), model.distances(IRIS))


@pytest.mark.parametrize("kind", [lpq.GLVQ, lpq.GRLVQ, lpq.KMeans, lpq.Classifier, lpq.Regressor])
def test_a_term_sees_the_units_that_it_was_written_for(kind):
    hours = np.linspace(0, 24, 200)[:, None]
    is_night = 1 * (np.abs(hours[:, 0] - 12) > 7)
    clock = lpq.from_term(lambda x, w: 1 - np.cos((x - w) * 2 * np.pi / 24))
    model = kind(dissimilarity=clock, random_state=0).fit(hours, is_night)
    assert_allclose(*model.distances([[0.0], [24.0]]), atol=0.02)


def test_a_power_of_the_difference_is_scaled_as_l_p_is():
    own = lpq.GRLVQ(dissimilarity=lpq.from_term(lambda x, w: abs(x - w) ** 3), max_iter=0)
    assert_allclose(own.fit(IRIS, SPECIES).scale_, IRIS.std(axis=0))


def test_the_checks_catch_a_wrong_stated_slope_and_a_term_that_tracing_misreads():
    class WrongSlope(Huber):
        def term_gradient(self, x, w):
            return x - w, w - x

    with pytest.raises(AssertionError, match="∂d/∂x is wrong"):
        lpq.testing.check_dissimilarity(WrongSlope())
    two_faced = lpq.from_term(lambda x, w: abs(x - w) * (1 + isinstance(x, np.ndarray)))
    with pytest.raises(AssertionError, match="differs when traced"):
        lpq.testing.check_dissimilarity(two_faced)


class Power(lpq.Termwise):
    def __init__(self, p=2.0):
        self.p, self.learned = p, {"p": (1.0, 3.0)}
        self.closure = lambda z: abs(z) ** p

    @cached_property
    def half(self):
        return self.p / 2


class Branching(Power):
    def term(self, x, w):
        return (x - w) ** 2 if self.p == 2 else abs(x - w) ** self.p


class Closing(Power):
    def term(self, x, w):
        return self.closure(x - w)


class Caching(Power):
    def term(self, x, w):
        return ((x - w) ** 2) ** self.half


@pytest.mark.parametrize("kind", [Branching, Closing, Caching])
def test_no_way_of_keeping_a_learned_argument_hides_its_slope(kind):
    d, sizes = kind(), abs(X[0] - W)
    assert d.half == 1
    assert_allclose(d.parameter_gradient(X[0], W)["p"], (sizes**2 * np.log(sizes)).sum(1), 1e-6)


def test_an_untraced_term_changes_no_input_and_may_read_no_other_cell():
    def in_place(x, w):
        x += 1
        return np.nextafter(x, w)

    rows = X.copy()
    lpq.pairwise(rows, W, lpq.from_term(in_place))
    assert_array_equal(rows, X)
    with pytest.raises(ValueError, match="other features"):
        lpq.pairwise(X, W, lpq.from_term(lambda x, w: (x / x.sum() - w) ** 2))


def test_a_frozen_class_and_a_mixin_work():
    class Root:
        def of_sums(self, total):
            return total**0.5

    @dataclass(frozen=True)
    class Squares(Root, lpq.Termwise):
        factor: float = 4.0

        def term(self, x, w):
            return self.factor * (x - w) ** 2

    assert not Squares.separable
    assert_allclose(lpq.pairwise(X, W, Squares()), 2 * cdist(X, W))


@pytest.mark.backends(*KERNELS)
@pytest.mark.parametrize("unit", [1, 100])
@pytest.mark.parametrize(
    "d",
    [
        lpq.from_term(lambda x, w: 1 - np.exp(-((x - w) ** 2) / 20000)),
        lpq.from_term(lambda x, w: np.log(abs(x - w)), of_sums=lambda total: np.exp(total / 5)),
    ],
    ids=["wide", "infinite"],
)
def test_the_check_at_first_use_raises_no_false_alarm(backend, monkeypatch, d, unit):
    monkeypatch.setattr(first_use, "_has_passed", {})
    found = backend.back(lpq.pairwise(backend(unit * X), None, d))
    assert list(first_use._has_passed.values()) == [True]
    assert_allclose(found, d(unit * X[:, None], unit * X), backend.rtol, 8 * backend.eps)


def test_prototypes_that_start_on_rows_leave_the_kinks():
    model = lpq.KMeans(3, dissimilarity="canberra", random_state=4).fit(IRIS)
    assert model.inertia_ < 29.5


def test_a_subclass_of_combined_keeps_its_own_pairwise_on_a_large_job(monkeypatch):
    class Doubled(lpq.Combined):
        def pairwise(self, X, W):
            return 2 * super().pairwise(X, W)

    monkeypatch.setattr("lpq._metrics.dispatch.FUSED_FROM", 0)
    parts = [("manhattan", None)]
    plain = lpq.pairwise(X, X, lpq.Combined(parts))
    assert_allclose(lpq.pairwise(X, X, Doubled(parts)), 2 * plain)
