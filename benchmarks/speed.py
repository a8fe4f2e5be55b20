"""Time lpq's CPU path against SciPy's cityblock, and against the processor's peak."""

import math
import statistics
import sys
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
from numba import njit
from protocols import Report, in_turns
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

import lpq
from lpq._estimators.objective import objective_of
from lpq._kernels.cpu import NumbaRoute
from lpq._kernels.simd import BYTES, multiply_add, splat, total

ROWS, PROTOTYPES, FEATURES = 20_000, 64, 256
ROUNDS = 11


def timed(function: Callable[[], object]) -> tuple[float, str]:
    """The median in milliseconds, and as text with the range. A first call compiles."""
    function()
    times = [1e3 * seconds for seconds in timeit.repeat(function, number=1, repeat=ROUNDS)]
    median = statistics.median(times)
    return median, f"{median:.1f} ({min(times):.1f}–{max(times):.1f})"


def cost_and_gradient(X: np.ndarray, y: np.ndarray) -> Callable[[], object]:
    """What L-BFGS calls once a step: scaling, Ω, distances, cost, gradients and penalty."""
    objective, start = objective_of(lpq.GMLVQ(p=1), X, y)
    prototypes, omega = start
    # Class means of noise all lie at the origin and Ω is the identity. Use a generic point.
    random = np.random.default_rng(1)
    prototypes = random.standard_normal(prototypes.shape, np.float32)
    omega = random.standard_normal(omega.shape, np.float32)
    return lambda: objective.value_and_gradient((prototypes, omega))


@njit(nogil=True)
def busy(like: np.ndarray, rounds: int) -> float:
    """Ten independent chains of multiply-adds, which keep every vector unit at work."""
    x = splat(like, like[0, 0])
    a, b, c, d, e = x + 1.0, x + 2.0, x + 3.0, x + 4.0, x + 5.0
    f, g, h, i, j = -a, -b, -c, -d, -e
    for _ in range(rounds):
        a, b, c = multiply_add(a, x, x), multiply_add(b, x, x), multiply_add(c, x, x)
        d, e, f = multiply_add(d, x, x), multiply_add(e, x, x), multiply_add(f, x, x)
        g, h, i = multiply_add(g, x, x), multiply_add(h, x, x), multiply_add(i, x, x)
        j = multiply_add(j, x, x)
    return total(a + b + c + d + e + f + g + h + i + j)


def shares_of_peak(report: Report, X: np.ndarray, Y: np.ndarray) -> None:
    """On one core and at the best of many timings, since other work only ever slows it."""

    def least(function: Callable[[], object]) -> float:
        return min(timeit.repeat(function, number=1, repeat=3 * ROUNDS))

    half = np.full((1, 1), 0.5, np.float32)
    peak = 10**7 * (BYTES // 4) / least(lambda: busy(half, 10**6))
    print(f"\nOne core's peak is {peak / 1e9:.0f} G float32 operations a second.")
    report.head("kernel", "operations a term", "% of peak", "the whole `pairwise`, %")
    for name, d, operations in [
        ("exact l_1", lpq.Lp(1, "exact"), 3),
        ("l_2", lpq.Lp(2), 2),
        ("exact l_∞", lpq.Lp(math.inf, "exact"), 4),
        ("smooth l_1", lpq.Lp(1), 5),
    ]:
        block, route, ideal = X[:1024], NumbaRoute(d._lp_spec()), operations * Y.size / peak
        alone = least(partial(route.pairwise, block, Y, None)) / len(block)
        with threadpool_limits(1):
            whole = least(partial(lpq.pairwise, X, Y, d)) / len(X)
        report.row(name, operations, round(100 * ideal / alone), round(100 * ideal / whole))


def other_smooth_l1(report: Report, X: np.ndarray, Y: np.ndarray) -> None:
    smooth = partial(lpq.pairwise, dissimilarity=lpq.Lp(1))
    cases = {
        "under relevances": partial(smooth, X, Y, relevances=np.linspace(0.1, 2, FEATURES)),
        "on data × 10": partial(smooth, 10 * X, 10 * Y),
    }
    plain, *others = in_turns(partial(smooth, X, Y), *cases.values(), rounds=3 * ROUNDS)
    report.head("`pairwise`, smooth l_1", "median ms", "times the plain one", "target")
    for name, own in zip(cases, others, strict=True):
        report.row(name, 1e3 * own, own / plain, report.at_most(3, own / plain))


def main() -> int:
    random = np.random.default_rng(0)
    X = random.standard_normal((ROWS, FEATURES), np.float32)
    Y = random.standard_normal((PROTOTYPES, FEATURES), np.float32)
    y = np.arange(ROWS) % PROTOTYPES
    cases: list[tuple[str, Callable[[], object], float | None]] = [
        ("`pairwise`, exact l_1", lambda: lpq.pairwise(X, Y, "manhattan"), 15),
        ("`pairwise`, smooth l_1", lambda: lpq.pairwise(X, Y, lpq.Lp(1)), 5),
        ("`GMLVQ(p=1)`, cost and gradient", cost_and_gradient(X, y), 1),
        ("`nearest`, exact l_1, k = 10", lambda: lpq.nearest(X, Y, "manhattan", k=10), None),
        ("`pairwise`, soft l_1", lambda: lpq.pairwise(X, Y, lpq.Lp(1, "soft")), None),
        ("`pairwise`, l_2", lambda: lpq.pairwise(X, Y, "euclidean"), None),
        ("`pairwise`, exact l_∞", lambda: lpq.pairwise(X, Y, "chebyshev"), None),
        ("`pairwise`, smooth l_∞", lambda: lpq.pairwise(X, Y, lpq.Lp(math.inf)), 2),
        ("`pairwise`, exact l_1.5", lambda: lpq.pairwise(X, Y, lpq.Lp(1.5, "exact")), None),
    ]

    print(f"{ROWS} rows × {PROTOTYPES} prototypes × {FEATURES} features, float32")
    report = Report()
    report.head("operation", "median ms (range)", "times as fast as SciPy", "target")
    reference, spread = timed(lambda: cdist(X, Y, "cityblock"))
    report.row('`cdist(X, Y, "cityblock")`', spread, 1, "")
    for name, function, target in cases:
        median, spread = timed(function)
        report.row(name, spread, reference / median, report.at_least(target, reference / median))
    other_smooth_l1(report, X, Y)
    shares_of_peak(report, X, Y)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
