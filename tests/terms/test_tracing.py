"""Each function that a term may call, against NumPy's values and mpmath's slopes."""

import math
import pickle

import mpmath as mp
import numpy as np
import pytest
from array_api_compat import array_namespace
from numpy.testing import assert_allclose, assert_array_equal

import lpq
from lpq._kernels.term_spec import WITHOUT_KERNEL, TermSpec
from lpq._metrics import dispatch
from lpq._terms.expression import ARITHMETIC
from lpq._terms.tracing import FUNCTIONS, traced

SMOOTH = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "divide": lambda a, b: a / b,
    "pow": lambda a, b: a**b,
    "minimum": min,
    "maximum": max,
    "logaddexp": lambda a, b: mp.log(mp.exp(a) + mp.exp(b)),
    "negative": lambda a: -a,
    "abs": abs,
    "square": lambda a: a * a,
    "reciprocal": lambda a: 1 / a,
    "log2": lambda a: mp.log(a, 2),
    **{name: getattr(mp, name) for name in ["sqrt", "exp", "expm1", "log", "log1p", "log10"]},
    **{name: getattr(mp, name) for name in ["sin", "cos", "atan", "acos", "asinh"]},
    **{name: getattr(mp, name) for name in ["sinh", "cosh", "tanh"]},
}
BINARY = list(SMOOTH)[:8]


def formula(term, itemsize=8):
    return traced(term, 2, itemsize)[0]


def test_every_operation_has_a_case():
    assert ARITHMETIC <= SMOOTH.keys() <= FUNCTIONS.keys()


@pytest.mark.parametrize("name", SMOOTH)
def test_values_and_slopes_are_those_of_mpmath(arrays, name):
    def of(function):
        return lambda x, w: function(*[x * w / 2, w - x / 4][: 1 + (name in BINARY)])

    found = formula(lambda x, w: of(getattr(array_namespace(x, w), name))(x, w))
    points, truth = [(0.25, 1.5), (1.75, 0.625), (1e-5, 0.5)], of(SMOOTH[name])
    x, w = (arrays(each) for each in zip(*points, strict=True))
    for ours, order in zip([found.value(x, w), *found.slopes(x, w)], [0, 1, 2], strict=True):
        with mp.workdps(40):
            expected = [float(mp.diff(truth, p, (order == 1, order == 2))) for p in points]
        assert_allclose(arrays.back(ours), expected, arrays.rtol, arrays.eps * (order > 0))


def edges(dtype):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, 1e-20, 1e-4, 0.5, 1, 1.5, 2, 3, 50, 88.5, 700]
    sizes += [1e30, info.max, math.inf]
    return np.array([*sizes, *(-size for size in sizes[1:]), math.nan], dtype)


@pytest.mark.backends("numba", "cuda_on_host")
@pytest.mark.parametrize(
    "name", sorted(ARITHMETIC - WITHOUT_KERNEL - {"add", "subtract", "multiply", "negative"})
)
def test_kernels_treat_zeros_infinities_and_nan_as_numpy_does(backend, name):
    def term(x, w):  # a kernel has no −∞
        return np.maximum(getattr(np, name)(*[x, w][: 1 + (name in BINARY)]), -1e35)

    cells = edges(backend.dtype)[:, None]
    route = dispatch.fused_route(TermSpec(formula(term), "real"), cells, 1).fused
    with np.errstate(all="ignore"):
        expected = np.broadcast_to(term(cells, cells.T), (len(cells),) * 2)
    is_plain = ~((cells == -math.inf) & (name == "pow"))  # C defines (−∞)^0.5 as ∞
    rtol = backend.eps * (4 if name != "pow" else 2 * math.log(backend.info.max))
    found = np.where(is_plain, route.pairwise(cells, cells, None), expected)
    assert_allclose(found, expected, rtol, 2 * backend.info.smallest_subnormal)


def in_place(x, w):
    z = same = x - w
    z *= z
    return z + same


@pytest.mark.parametrize(
    "term",
    [
        lambda x, w: np.where((x > w) & ~(x == 2) | (w >= 3), x, w),
        lambda x, w: (x != w) * 2.0 + (x <= w) + np.sign(x - w),
        lambda x, w: np.clip(x - w, -1, 0.5) + np.clip(x, None, 1) + np.clip(w, min=1),
        lambda x, w: np.where(np.where(x > 1, w > 1, w < 0) & True, 1, np.float32(5)),
        lambda x, w: np.where(x, w, 7) + np.ones_like(x) + np.full_like(w, 3) + np.zeros_like(x),
        lambda x, w: 1.0 * np.isnan(x / w) + 2 * np.isinf(x / w) + 4 * np.isfinite(x / w),
        lambda x, w: sum(np.fabs(x - w) ** p for p in (0, 0.5, 1.5, 2, 3, 7, 9, 0.3)) + 2**x,
        lambda x, w: np.power(1 + x * x, -2.5) - (+w) ** 3 / 3 + 1 / (4 - w),
        lambda x, w: lpq.smooth.quasi_abs(x - w, 5, centered=True) + lpq.smooth.plus(x, 2),
        lambda x, w: ((x > 0) + (w > 0)) * abs(x - w).clip(0, 2) + (x > w).astype(float),
        lambda x, w: np.clip(x, a_min=0, a_max=1) + np.exp2(w) + (49 * x / 49 >= 1),
        in_place,
        lambda x, w: x * x + 0 * np.float64(2),
    ],
)
def test_operators_and_numpy_functions_give_what_they_give_on_arrays(arrays, term):
    x, w = np.arange(-2.0, 4)[:, None], np.arange(-2.0, 4)
    with np.errstate(all="ignore"):
        expected = np.broadcast_to(term(x, w), (6, 6))
    assert_allclose(arrays.back(formula(term).value(arrays(x), arrays(w))), expected, arrays.rtol)


@pytest.mark.parametrize(
    ("term", "x", "w", "slopes"),
    [
        (lambda x, w: abs(x - w), 1, 1, [0, 0]),
        (lambda x, w: abs(x - w) ** 0.5, 1, 1, [0, 0]),
        (lambda x, w: abs(x - w) ** 0.3, 1, 1, [0, 0]),
        (lambda x, w: np.maximum(x, w), 1, 1, [0.5, 0.5]),
        (lambda x, w: (x**0.5 - w**0.5) ** 2, 0, 4, [0, 1]),
        (lambda x, w: (x / w) ** 0.3 + w, 0, 4, [0, 1]),
        (lambda x, w: array_namespace(x).xlogy(x, w) + w, 0, 4, [0, 1]),
        (lambda x, w: x**w + w, 0, 4, [0, 1]),
        (lambda x, w: np.where(x > 0, x * np.log(x / w), 0) - x + w, 0, 2, [-1, 1]),
    ],
)
def test_kinks_poles_and_branches_not_taken_leave_the_other_slopes_right(term, x, w, slopes):
    assert_array_equal(formula(term).slopes(np.float64([x]), np.float64([w])), np.c_[slopes])


def test_constants_change_no_code_and_a_shared_part_is_one_step():
    a, b = (formula(lambda x, w, c=c: (x - w) * c * (x - w)).value_program for c in (3, 5))
    assert a.code == b.code
    assert (a.constants, b.constants) == ((3,), (5,))
    assert [step[0] for step in a.steps].count("subtract") == 1


def test_a_formula_can_be_differentiated_after_pickling():
    copy = pickle.loads(pickle.dumps(formula(lambda x, w: x * w * 17)))
    assert_array_equal(copy.slopes(np.float64([2]), np.float64([3])), [[51], [34]])


def test_a_long_term_needs_no_recursion():
    found = formula(lambda x, w: sum((x - w) * k for k in range(2, 1500)))
    assert found.slopes(np.ones(1), np.zeros(1))[0] == sum(range(2, 1500))
