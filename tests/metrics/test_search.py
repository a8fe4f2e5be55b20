import math
import tracemalloc

import array_api_strict as strict
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

import lpq
from lpq import Lp
from tests import truth
from tests.truth import every_form

FRAME = pd.DataFrame({"a": [1], "b": [2]})


def tables(backend, *shapes):
    random = np.random.default_rng(0)
    return [backend.rounded(random.normal(size=shape)) for shape in shapes]


@pytest.mark.parametrize(
    "name", ["manhattan", "euclidean", "sqeuclidean", "chebyshev", "minkowski"]
)
def test_names_agree_with_scipy(backend, name):
    X, Y = tables(backend, (37, 19), (21, 19))
    found = backend.back(lpq.pairwise(backend(X), backend(Y), name))
    assert_allclose(found, cdist(X, Y, name.replace("manhattan", "cityblock")), backend.rtol)


@pytest.mark.parametrize("p", truth.EXPONENTS)
def test_exact_distances_agree_with_scipy_under_relevances_and_matrices(backend, p):
    X, Y, omega, roots = tables(backend, (37, 19), (21, 19), (7, 19), 19)
    weights = roots**2 * (np.arange(19) != 3)

    def ours(root=True, **metric):
        d = Lp(p, "exact", root=root)
        return backend.back(lpq.pairwise(backend(X), backend(Y), d, **metric))

    def scipys(X, Y, **options):
        return cdist(X, Y, "minkowski", p=p, **options)

    weighted = scipys(X * weights, Y * weights) if p == math.inf else scipys(X, Y, w=weights)
    degree = 1 if p == math.inf else p
    assert_allclose(ours(), scipys(X, Y), backend.rtol)
    assert_allclose(ours(root=False), scipys(X, Y) ** degree, backend.rtol)
    assert_allclose(ours(relevances=weights), weighted, backend.rtol)
    assert_allclose(ours(root=False, relevances=backend(weights)), weighted**degree, backend.rtol)
    assert_allclose(ours(omega=omega), scipys(X @ omega.T, Y @ omega.T), 10 * backend.rtol)


@pytest.mark.parametrize("p", [0.5, 1, 1.5, math.inf])
@pytest.mark.parametrize("smoothing", ["quasi", "soft"])
@pytest.mark.parametrize(("spread", "offset"), [(1e-4, 0), (1e6, 0), (0.05, 1000), (1, 1000)])
def test_smooth_distances_keep_four_digits_at_any_scale(backend, p, smoothing, spread, offset):
    X, Y = (backend.rounded(A * spread + offset) for A in tables(backend, (3, 9), (2, 9)))
    d = Lp(p, smoothing)
    for weights in None, np.arange(9) / 4:
        found = backend.back(lpq.pairwise(backend(X), backend(Y), d, relevances=weights))
        assert_allclose(found, [[truth.lp(d, x, y, weights) for y in Y] for x in X], backend.rtol)


@every_form
def test_a_row_is_at_exactly_zero_from_itself(backend, p, smoothing):
    X, omega = tables(backend, (35, 21), (21, 21))
    for root, metric in [(False, {}), (True, {}), (False, {"omega": omega})]:
        D = backend.back(
            lpq.pairwise(backend(X), backend(X[::-1]), Lp(p, smoothing, root=root), **metric)
        )
        assert_array_equal(D[:, ::-1] > 0, ~np.eye(35, dtype=bool))
        assert D.min() == 0


def test_close_rows_do_not_cancel_under_a_matrix(backend):
    X, noise, omega = tables(backend, (20, 8), (20, 8), (5, 8))
    X, Y = backend.rounded(X + 100), backend.rounded(X + 100 + 1e-4 * noise)
    D = backend.back(lpq.pairwise(backend(X), backend(Y), "manhattan", omega=omega))
    assert_allclose(D, np.abs((X[:, None] - Y) @ omega.T).sum(axis=-1), backend.rtol)


@pytest.mark.parametrize(
    ("d", "x", "y", "expected"),
    [
        (Lp(0.5, "exact"), [0, 0], [1, 4], 3),
        (Lp(1000, root=True), [0, 0], [3, 4], 4),
        (Lp(0.01, "exact", root=True), [0, 0], [0, 2], 2),
        (Lp(2, root=True), [10000, 10000], [10000, 10001], 1),
    ],
)
def test_hand_worked_cases(backend, d, x, y, expected):
    assert_allclose(backend.back(lpq.pairwise(backend([x]), backend([y]), d)), expected, 1e-6)


@pytest.mark.parametrize(("p", "expected"), [(2, 5), (3, 91 ** (1 / 3)), (1000, 4)])
def test_rooted_forms_neither_overflow_nor_underflow(backend, p, expected):
    huge = 1e30 if backend.dtype == "float32" else 1e200
    for unit in huge, 1 / huge:
        D = lpq.pairwise(backend([[0, 0]]), backend([[3 * unit, 4 * unit]]), Lp(p, root=True))
        assert_allclose(backend.back(D), expected * unit, 1e-6)


def test_a_column_of_relevance_zero_does_not_count(backend):
    X, Y = backend([[0, 0]]), backend([[1e30, 2]])
    for d in Lp(1000, root=True), Lp(2, root=True), Lp(1, "exact"), Lp(math.inf, "exact"):
        assert_allclose(backend.back(lpq.pairwise(X, Y, d, relevances=[0, 1])), 2, 1e-6)
    for p in 2, 3:
        assert_allclose(backend.back(lpq.pairwise(X, Y, Lp(p), relevances=[0, 1])), 2**p, 1e-6)


def test_nearest_ranks_powers_that_leave_the_float_range(backend):
    X, Y = backend([[0, 0]]), backend([[9, 9], [3, 4]])
    distances, indices = lpq.nearest(X, Y, Lp(3), k=2)
    assert_allclose(backend.back(distances), [[91, 1458]], 1e-6)
    assert int(indices[0, 0]) == int(lpq.nearest(X, Y / 1000, Lp(200))[1][0, 0]) == 1
    with np.errstate(over="ignore"):
        assert int(lpq.nearest(X, Y, Lp(1000))[1][0, 0]) == 1


def test_integers_become_floats_without_wrapping(backend):
    X, Y = backend.exactly(np.uint8([[0]])), backend.exactly(np.uint8([[255]]))
    assert float(lpq.pairwise(X, Y, "manhattan")[0, 0]) == 255


def test_mixed_float_types_give_the_wider():
    assert lpq.pairwise(np.float32([[1]]), np.float64([[2]])).dtype == np.float64


@pytest.mark.backends("numpy", "numba", "cuda_on_host", dtype="float64")
def test_layout_and_flags_change_nothing(backend, tmp_path):
    X, Y = tables(backend, (40, 9), (17, 9))
    np.save(tmp_path / "X.npy", X)
    frozen, original = X.copy(), X.copy()
    frozen.flags.writeable = False
    strided = np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3]
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    expected = lpq.pairwise(X, Y, Lp(1))
    for same in np.asfortranarray(X), strided, frozen, mapped, pd.DataFrame(X), X.astype(">f8"):
        assert_allclose(lpq.pairwise(same, Y, Lp(1)), expected, 1e-14)
        assert_allclose(lpq.pairwise(Y, same, Lp(1)), expected.T, 1e-12)
    assert_array_equal(X, original)


@pytest.mark.parametrize(("others", "k"), [(30, 1), (30, 30), (9000, 1), (9000, 7), (4100, 100)])
def test_nearest_is_a_stable_sort_of_all_distances(backend, others, k):
    random = np.random.default_rng(0)
    X, Y = random.integers(8, size=(70, 3)), random.integers(8, size=(others, 3))  # many ties
    D = cdist(X, Y, "cityblock")
    distances, indices = lpq.nearest(backend(X), backend(Y), "manhattan", k=k)
    assert_array_equal(backend.back(indices, floats=False), D.argsort(stable=True)[:, :k])
    assert_array_equal(backend.back(distances), np.sort(D)[:, :k])


def test_nearest_follows_the_metric(backend):
    X, Y = backend([[0, 0]]), backend([[1, 9], [2, 0]])
    for metric, winner in [({}, 1), ({"relevances": [1, 0]}, 0), ({"omega": [[1, 0]]}, 0)]:
        assert int(lpq.nearest(X, Y, **metric)[1][0, 0]) == winner


@pytest.mark.backends("numpy", "numba", dtype="float32")
def test_nearest_never_holds_the_whole_matrix(backend):
    X = backend(np.random.default_rng(0).normal(size=(6000, 2)))
    lpq.nearest(X[:99], X, "manhattan")
    tracemalloc.start()
    with threadpool_limits(2):
        lpq.nearest(X, X, "manhattan")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000 * 6000 * 4 / 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"Y": [[1, 2, 3]]}, "X has 2 columns and Y has 3"),
        ({"X": [[0, 0], [1, math.inf]]}, "X contains infinity in column 1, row 1"),
        ({"Y": pd.DataFrame({"a": [1], "b": [math.nan]})}, "Y contains NaN in column 'b'"),
        ({"X": [1, 2]}, "Reshape"),
        ({"Y": strict.ones((1, 2))}, "Y is in array_api_strict .* but X is in numpy"),
        ({"X": FRAME, "Y": FRAME[["b", "a"]]}, "Y has column 'b' where X has 'a'"),
        ({"X": FRAME, "relevances": FRAME.iloc[0, ::-1]}, "relevances has column 'b'"),
        ({"Y": Lp(1)}, "Y must be a table"),
        ({"k": 2}, "k=2 is more than the 1 rows"),
        ({"k": 0}, "k must be"),
        ({"relevances": [1, -1]}, "relevances must not be negative"),
        ({"relevances": [1]}, r"relevances must have shape \(2,\)"),
        ({"omega": [1, 1]}, r"omega must have shape \(any, 2\)"),
        ({"omega": [[1, math.nan]]}, "omega contains NaN"),
        ({"omega": [[1, 1]], "relevances": [1, 1]}, "not both"),
        ({"dissimilarity": "manhatan"}, "'manhattan'"),
        ({"dissimilarity": Lp}, "an instance"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        lpq.nearest(**{"X": [[0, 0]], "Y": [[1, 1]]} | arguments)


def test_a_bad_cell_in_a_late_block_is_found():
    X = np.zeros((300_000, 2))
    X[299_998, 1] = math.nan
    with pytest.raises(ValueError, match="NaN in column 1, row 299998"):
        lpq.pairwise(X, X[:2])


@pytest.mark.parametrize("name", ["manhattan", "euclidean", "chebyshev", "canberra"])
@pytest.mark.parametrize("queries", [1, 8, 9])
def test_a_few_queries_search_and_check_y_block_by_block(backend, monkeypatch, name, queries):
    monkeypatch.setattr("lpq._metrics.search.block_cells", lambda _: 64)
    Y = np.random.default_rng(0).integers(1, 3, size=(200, 70)).astype(float)
    Y[150:160] = Y[:10]
    D = cdist(Y[:queries], Y, "cityblock" if name == "manhattan" else name)
    distances, indices = lpq.nearest(backend(Y[:queries]), backend(Y), name, k=70)
    assert_allclose(backend.back(distances), np.sort(D)[:, :70], backend.rtol)
    assert backend.back(indices, floats=False)[-1, 0] == D[-1].argmin()
    for bad, word in (np.nan, "NaN"), (-np.inf, "infinity"):
        Y[190, 69] = bad
        with pytest.raises(ValueError, match=f"Y contains {word} in column 69, row 190"):
            lpq.nearest(backend(Y[:queries]), backend(Y), name)
