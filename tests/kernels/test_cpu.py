import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from lpq import Lp
from lpq._kernels.cpu import NumbaRoute
from lpq._kernels.route import ClassCodes, two_winners
from lpq._metrics.routes import ArrayRoute
from tests.processes import run
from tests.truth import every_form

TOLERANCE = {np.float32: 5e-5, np.float64: 1e-12}
lengths = st.sampled_from([1, 3, 4, 7, 8, 15, 16, 17, 33])  # around every tile and vector edge


@every_form
@pytest.mark.parametrize("dtype", TOLERANCE)
@given(
    shape=st.tuples(lengths, lengths, lengths | st.sampled_from([96, 97, 200])),
    spread=st.sampled_from([1e-4, 0.03, 1, 4, 1e4]),
    flags=st.tuples(st.booleans(), st.booleans(), st.booleans()),
    seed=st.integers(0, 999),
)
def test_kernels_give_what_the_array_code_gives(p, smoothing, dtype, shape, spread, flags, seed):
    (rows, k, n), (root, literal, weighted) = shape, flags
    random = np.random.default_rng(seed)
    X, W = (spread * random.standard_normal((count, n), dtype) for count in (rows, k))
    X[0], X[-1, 0] = W[0], W[-1, 0]
    relevances = (random.integers(5, size=n) / 2).astype(dtype) if weighted else None
    winners = random.integers(k, size=(rows, 2)), random.standard_normal((rows, 2), dtype)
    d = Lp(p, smoothing, root=root, centered=not literal)
    fused, plain = NumbaRoute(d._lp_spec()), ArrayRoute(d)

    D = fused.pairwise(X, W, relevances)
    assert D.dtype == dtype
    assert_allclose(D, plain.pairwise(X, W, relevances), TOLERANCE[dtype])
    both = (route.backward(X, W, relevances, *winners) for route in (fused, plain))
    for found, expected in zip(*both, strict=True):
        if expected is not None:
            assert found.dtype == dtype
            assert_allclose(found, expected, 0, 20 * TOLERANCE[dtype] * np.abs(expected).max())


SEARCHED = [Lp(1, "exact"), Lp(1), Lp(2), Lp(2, root=True), Lp(1.5, "exact", root=True)]
SEARCHED += [Lp(math.inf, "exact"), Lp(1, "soft")]


@pytest.mark.parametrize("d", SEARCHED, ids=str)
@pytest.mark.parametrize("dtype", TOLERANCE)
@given(
    shape=st.tuples(lengths, st.sampled_from([2, 5, 17, 300]), lengths),
    spread=st.sampled_from([1e-25, 1e-3, 1, 1e18]),
    k=st.sampled_from([1, 2, 10]),
    weighted=st.booleans(),
    seed=st.integers(0, 999),
)
def test_searches_pick_what_a_sort_of_the_distances_does(
    d, dtype, shape, spread, k, weighted, seed
):
    (rows, count, n), random, route = shape, np.random.default_rng(seed), NumbaRoute(d._lp_spec())
    X, W = (spread * random.standard_normal((size, n), dtype) for size in (rows + 15, count))
    X[0], k = W[-1], min(k, count)
    relevances = (random.integers(1, 5, size=n) / 2).astype(dtype) if weighted else None
    classes = ClassCodes(random.integers(2, size=len(X)), np.arange(count) % 2)
    D = route.pairwise(X, W, relevances)
    for (found, index), expected in [
        (route.nearest(X, W, relevances, k), np.sort(D)[:, :k]),
        (route.winners(X, W, relevances, classes), two_winners(D, classes)[0]),
    ]:
        assert_allclose(found, expected, TOLERANCE[dtype])
        is_finite = np.isfinite(found)
        at_index = np.take_along_axis(D, index, axis=1)
        assert_allclose(at_index[is_finite], found[is_finite], TOLERANCE[dtype])
        assert np.diff(np.sort(index)).all(where=is_finite[:, 1:])


@pytest.mark.parametrize("p", [1, 2, math.inf])
@pytest.mark.parametrize(("features", "offset"), [(3, 0), (40, 0), (40, 3000)])
def test_of_equal_distances_the_first_wins_across_groups_and_screening(p, features, offset):
    table = np.random.default_rng(0).integers(2, size=(2500, features)).astype("f") + offset
    X, W = table[:300], np.r_[table[100:], table[:200]]
    route, D = NumbaRoute(Lp(p, "exact", root=True)._lp_spec()), cdist(X, W, "minkowski", p=p)
    assert_array_equal(route.nearest(X, W, None, 7)[1], D.argsort(stable=True)[:, :7])
    classes = ClassCodes(np.arange(300) % 3, np.arange(len(W)) % 3)
    assert_array_equal(route.winners(X, W, None, classes)[1], two_winners(D, classes)[1])


@pytest.mark.parametrize(("dtype", "unit"), [("f", 1), ("d", 1), ("d", 1e-30), ("d", 1e30)])
@pytest.mark.parametrize("offset", [0, 30, 3000])
def test_screening_for_l2_loses_no_neighbour_to_cancellation(dtype, unit, offset):
    table = np.random.default_rng(0).standard_normal((1100, 50), dtype)
    table[::2] += offset
    X, W = np.split(unit * table, [100])
    found = NumbaRoute(Lp(2)._lp_spec()).nearest(X, W, None, 3)[0]
    assert_allclose(found, np.sort(cdist(X, W, "sqeuclidean"))[:, :3], 1e-6)


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_smooth_l1_keeps_its_digits_over_many_features_far_from_their_middle(dtype):
    random = np.random.default_rng(0)
    W = np.array([[3.0], [-3.0]]) + random.normal(0, 0.1, (2, 5003))
    W[:, 7] *= 100  # a wide column
    X = W[0] + np.geomspace(0.01, 30, 40)[:, None] * random.normal(size=(40, 5003))
    X, W = X.astype(dtype), W.astype(dtype)
    expected = Lp(1)(X[:, None].astype(float), W.astype(float))
    assert_allclose(NumbaRoute(Lp(1)._lp_spec()).pairwise(X, W, None), expected, TOLERANCE[dtype])


@pytest.mark.parametrize(("dtype", "steps"), [(np.float32, 1), (np.float64, 4)])
@pytest.mark.parametrize("alpha", [1, 20, 500])
def test_smooth_l1_is_right_on_both_sides_of_the_range_of_its_exponentials(dtype, steps, alpha):
    edge = -math.log(np.finfo(dtype).tiny) / alpha / steps
    ways = np.arange(-40, 40, 0.25) / alpha
    for reach in edge * np.array([0.5, 0.78, 0.82, 0.94, 0.96, 0.99, 1.01, 3]):
        W = np.array([[-reach], [reach]], dtype).repeat(9, axis=1)
        X = np.concatenate([ways - reach, ways + reach, [-1e30, 1e30]]).astype(dtype)
        X = X[:, None].repeat(9, axis=1)
        d = Lp(1, alpha=alpha)
        expected = d(X[:, None].astype(float), W.astype(float))
        assert_allclose(NumbaRoute(d._lp_spec()).pairwise(X, W, None), expected, TOLERANCE[dtype])


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("p", [0.01, 0.7, 2.5])
def test_powers_are_right_over_the_whole_float_range(dtype, p):
    info = np.finfo(dtype)
    X = np.geomspace(float(info.smallest_subnormal), float(info.max) / 2, 2000).astype(dtype)
    with np.errstate(over="ignore"):
        expected = (X.astype(float) ** p).astype(dtype)
    D = NumbaRoute(Lp(p, "exact")._lp_spec()).pairwise(X[:, None], np.zeros((1, 1), dtype), None)
    assert_allclose(D[:, 0], expected, TOLERANCE[dtype], info.tiny)


LARGE = """
from scipy.spatial.distance import cdist
X = np.random.default_rng(0).standard_normal((301, 70), np.float32)
assert np.allclose(lpq.pairwise(X, X, "manhattan"), cdist(X, X, "cityblock"), rtol=1e-5)
stats = sys.modules["lpq._kernels.tiles"].exact.stats
print(len(stats.cache_hits), len(stats.cache_misses))
"""


def test_small_problems_never_load_numba():
    code = """
from sklearn.datasets import load_wine
X, y = load_wine(return_X_y=True)
lpq.GMLVQ(p=1).fit(X, y).predict(X), lpq.nearest(X, X)
print("numba" in sys.modules)
"""
    assert run(code) == ["False"]


def test_a_second_process_finds_the_kernels_on_disk(tmp_path):
    assert run(LARGE, NUMBA_CACHE_DIR=str(tmp_path)) == ["0", "1"]
    assert run(LARGE, NUMBA_CACHE_DIR=str(tmp_path)) == ["1", "0"]


def test_kernels_run_with_nowhere_to_cache_and_on_the_plainest_processor():
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    assert run(LARGE, NUMBA_CPU_NAME="generic", **nowhere) == ["0", "1"]


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_smooth_l1_keeps_its_digits_where_its_sums_begin_to_cancel(dtype):
    random, d = np.random.default_rng(0), Lp(1)
    W = random.uniform(-1, 1, (40, 8)).astype(dtype)
    X = W + np.geomspace(1e-3, 0.1, 40, dtype=dtype)[:, None] * random.standard_normal(
        (40, 8), dtype
    )
    expected = d(X.astype(float)[:, None], W.astype(float))
    assert_allclose(NumbaRoute(d._lp_spec()).pairwise(X, W, None), expected, TOLERANCE[dtype])


def test_smooth_l1_joins_its_groups_of_prototypes():
    X, W = np.split(np.random.default_rng(0).normal(size=(620, 5)), [20])
    assert_allclose(NumbaRoute(Lp(1)._lp_spec()).pairwise(X, W, None), Lp(1)(X[:, None], W), 1e-12)
