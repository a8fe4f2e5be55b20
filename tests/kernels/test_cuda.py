"""The CUDA kernels against the array API code: built for the host, and on a GPU if there is one."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from lpq import Lp
from lpq._arrays import to_host
from lpq._kernels.cuda import route as launches
from lpq._kernels.cuda.route import CudaRoute
from lpq._kernels.route import ClassCodes
from lpq._metrics.routes import ArrayRoute
from tests.kernels import host
from tests.truth import every_form

pytestmark = pytest.mark.backends("cuda_on_host", "cuda")

TOLERANCE = {"float32": 5e-5, "float64": 1e-12}
L1 = Lp(1, "exact")
counts = st.sampled_from([1, 3, 5, 63, 64, 65, 130])  # around the edges of a thread and of a tile
widths = st.sampled_from([1, 7, 8, 9, 15, 16, 17, 33])  # and of a chunk


def kernels(backend, d):
    """Without the check on first use, which would replace a faulty one."""
    return (host.HostRoute if isinstance(backend([0]), np.ndarray) else CudaRoute)(d._lp_spec())


def everything(route, X, W, relevances, classes, index, coefficient):
    """Distances, those of two searches, and the gradients."""
    return [
        route.pairwise(X, W, relevances),
        route.nearest(X, W, relevances, min(3, len(W)))[0],
        *([route.winners(X, W, relevances, classes)[0]] if len(W) > 1 else []),
        *route.backward(X, W, relevances, index, coefficient),
    ]


@every_form
@settings(max_examples=settings().max_examples // 2)
@given(
    shape=st.tuples(counts, counts, widths),
    spread=st.sampled_from([1e-4, 0.03, 1, 4, 1e4]),
    flags=st.tuples(st.booleans(), st.booleans(), st.booleans(), st.booleans()),
    seed=st.integers(0, 999),
)
def test_kernels_give_what_the_array_code_gives(backend, p, smoothing, shape, spread, flags, seed):
    (rows, k, n), (root, literal, weighted, dense) = shape, flags
    random, dtype = np.random.default_rng(seed), backend.dtype
    X, W = (spread * random.standard_normal((count, n), dtype) for count in (rows, k))
    X[0], X[-1, 0] = W[0], W[-1, 0]
    relevances = (random.integers(5, size=n) / 2).astype(dtype) if weighted else None
    index = None if dense else random.integers(k, size=(rows, 2))
    coefficient = random.standard_normal((rows, k if dense else 2), dtype)
    coefficient[1::3, 0] = 0
    classes = ClassCodes(np.arange(rows) % 2, np.arange(k) % 2)
    d = Lp(p, smoothing, root=root, centered=not literal)
    expected = everything(ArrayRoute(d), X, W, relevances, classes, index, coefficient)

    def there(array):
        return None if array is None else backend.exactly(array)

    arguments = *map(there, (X, W, relevances)), ClassCodes(*map(there, classes))
    found = everything(kernels(backend, d), *arguments, there(index), there(coefficient))
    for ours, theirs in zip(found[:-3], expected[:-3], strict=True):
        assert_allclose(backend.back(ours), theirs, TOLERANCE[dtype])
    for ours, theirs in zip(found[-3:], expected[-3:], strict=True):
        if theirs is not None:
            assert_allclose(
                backend.back(ours), theirs, 0, 20 * TOLERANCE[dtype] * abs(theirs).max()
            )


@pytest.mark.parametrize("busy", [1, 7, 1024])  # one span, spans of several tiles, a span a tile
@pytest.mark.parametrize("k", [1, 5, 64, 65])
def test_a_search_is_a_stable_sort_however_it_is_split(backend, k, busy, monkeypatch):
    monkeypatch.setattr(launches, "_BUSY", busy)
    random = np.random.default_rng(0)
    X, W = random.integers(4, size=(70, 3)), random.integers(4, size=(386, 3))  # many ties
    D = cdist(X, W, "cityblock")
    distances, indices = kernels(backend, L1).nearest(backend(X), backend(W), None, k)
    assert_array_equal(to_host(indices), D.argsort(stable=True)[:, :k])
    assert_array_equal(to_host(distances), np.sort(D)[:, :k])


def test_the_two_winners_are_the_first_nearest_of_either_side(backend):
    random = np.random.default_rng(0)
    X, W = random.integers(4, size=(70, 3)), random.integers(4, size=(140, 3))
    labels, of_prototypes = random.integers(5, size=70), random.integers(5, size=140)
    D, is_right = cdist(X, W, "cityblock"), labels[:, None] == of_prototypes
    classes = ClassCodes(backend.exactly(labels.astype(np.int32)), backend.exactly(of_prototypes))
    _, index = kernels(backend, L1).winners(backend(X), backend(W), None, classes)
    expected = [np.where(side, D, math.inf).argmin(axis=1) for side in (is_right, ~is_right)]
    assert_array_equal(to_host(index).T, expected)


@pytest.mark.parametrize(
    "d", [Lp(1), Lp(2), Lp(1.5), Lp(math.inf), Lp(math.inf, "exact")], ids=repr
)
def test_a_prototype_that_has_diverged_shows(backend, d):
    X, W = backend([[0]]), backend([[1], [math.nan], [2]])
    classes = ClassCodes(backend.exactly([0]), backend.exactly([0, 0, 1]))
    distances, index = kernels(backend, d).winners(X, W, None, classes)
    assert to_host(index).tolist() == [[1, 2]]
    assert np.isnan(to_host(distances)).tolist() == [[True, False]]


LAYOUTS = {
    "fortran": lambda xp, A: xp.asfortranarray(A),
    "strided": lambda xp, A: xp.repeat(xp.repeat(A, 2, axis=0), 3, axis=-1)[::2, ...][..., ::3],
    "reversed": lambda xp, A: xp.flip(xp.flip(A).copy()),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_same_bits(backend, layout):
    random, route = np.random.default_rng(0), kernels(backend, Lp(1.5, root=True))
    X, W, relevances, coefficient = (
        backend(random.random(shape)) for shape in [(70, 9), (5, 9), (1, 9), (70, 2)]
    )
    labels = backend.exactly(random.integers(5, size=(70, 2)))

    def results(X, W, relevances, labels, coefficient):
        classes = ClassCodes(labels[:, 0] % 2, backend.exactly(np.arange(5) % 2))
        return map(to_host, everything(route, X, W, relevances[0], classes, labels, coefficient))

    arrays = X, W, relevances, labels, coefficient
    changed = results(*(LAYOUTS[layout](backend.xp, array) for array in arrays))
    for found, expected in zip(changed, results(*arrays), strict=True):
        assert_array_equal(found, expected)


@pytest.mark.backends("cuda_on_host", dtype="float32")
def test_cells_beyond_32_bits_are_reached(backend, tmp_path):
    step = 2**31 + 5
    sparse = np.memmap(tmp_path / "sparse", np.float32, "w+", shape=2 * step + 1)
    X = as_strided(sparse, (3, 1), (4 * step, 4))
    X[:, 0] = 1, 2, 4
    route = kernels(backend, L1)
    assert route.pairwise(X, X, None).tolist() == [[0, 1, 3], [1, 0, 2], [3, 2, 0]]
    assert route.pairwise(X.T, backend([[0, 0, 0]]), None).tolist() == [[7]]
    by_X, by_W, _ = route.backward(X, backend([[3]]), None, None, backend([[1], [2], [4]]))
    assert (by_X.tolist(), by_W.tolist()) == ([[-1], [-2], [4]], [[-1]])


@pytest.mark.backends("cuda_on_host", dtype="float32")
@pytest.mark.parametrize(
    ("line", "changed", "message"),
    [
        ("= weight;\n        __syncthreads();", "= weight;", "Not equal"),
        (": ZERO;\n        __syncthreads();", ": ZERO;", "Not equal"),
        ("if (c < tile.columns()) D(", "D(", "out of bounds"),
        ("int smoothing, root, centered;", "int smoothing, root, centered, more;", "arguments"),
    ],
)
def test_the_host_run_notices_a_missing_barrier_or_bound(backend, line, changed, message):
    class Broken(host.HostRoute):
        def source(self, program):
            assert line in program.source()
            return program.source().replace(line, changed)

    X = backend(np.random.default_rng(0).random((70, 40)))
    with pytest.raises(AssertionError, match=message):
        assert_allclose(Broken(L1._lp_spec()).pairwise(X, X, None), cdist(X, X, "cityblock"), 1e-5)


@pytest.mark.backends("cuda")
def test_kernels_run_in_order_on_the_current_stream(backend):
    import cupy

    route, ones = kernels(backend, L1), backend(np.ones((4096, 4096)))
    route.pairwise(ones[:1], ones[:1], None)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        late = ones @ ones @ ones  # a kernel on another stream would read this too soon
        assert bool((route.pairwise(late, 0 * ones[:1], None) == 4096**3).all())
