"""Limited-memory BFGS, with a line search that copes with kinks."""

import math
from collections import deque
from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from sklearn.exceptions import ConvergenceWarning

from lpq._arguments import warn
from lpq._arrays import Array, array_namespace, nonzero_or_one, read
from lpq._training.objective import Objective, Parameters, norm
from lpq._training.solvers import Steps

MEMORY = 10
TRIALS = 20

DECREASE = 1e-4  # Wolfe's first condition
_CURVATURE = 0.9  # Wolfe's second condition


_STEEP = 0.01  # a gradient this long is not that of a minimum
_STUCK = (
    "L-BFGS could take no step from the start, so the model is untrained. For p < 1 a prototype "
    "can sit in a cusp: use solver='adam'. With your own dissimilarity, check its gradient."
)


class _Point(NamedTuple):
    x: Array
    cost: float
    gradient: Array


class Pair(NamedTuple):
    """One step of the solver's memory."""

    step: Array
    change: Array  # of the gradient over that step
    curvature: float  # their product


def lbfgs(objective: Objective, start: Parameters, *, is_fresh: bool = True) -> Steps:
    """Quasi-Newton descent on all rows at once. It needs no step size.

    It warns if it cannot leave a fresh start. One that was trained before may be a minimum already.
    """
    xp = array_namespace(*start)
    ends = list(accumulate(math.prod(array.shape) for array in start))

    def flatten(arrays: Parameters) -> Array:
        return xp.concat([xp.reshape(array, (-1,)) for array in arrays])

    def unflatten(x: Array) -> Parameters:
        pieces = zip([0, *ends], ends, start, strict=False)
        return tuple(xp.reshape(x[a:b], array.shape) for a, b, array in pieces)

    def evaluate(x: Array) -> _Point:
        cost, gradient = objective.value_and_gradient(unflatten(x))
        return _Point(x, read(cost), flatten(gradient))

    point = first = evaluate(flatten(start))
    pairs: deque[Pair] = deque(maxlen=MEMORY)
    yield start, point.cost
    if not xp.all(xp.isfinite(point.gradient)):
        raise ValueError(
            "The dissimilarity's gradient is not finite. Check it where x equals w, and declare "
            "its domain if it needs positive numbers."
        )
    while True:
        found = None
        if pairs:
            found = _line_search(evaluate, point, -inverse_hessian_times(point.gradient, pairs))
        if found is None:
            pairs.clear()
            downhill = -point.gradient / nonzero_or_one(norm(point.gradient))
            found = _line_search(evaluate, point, downhill)
        if found is None:  # a normal end, since the cost has kinks where winners change
            if is_fresh and point is first and read(norm(point.gradient)) > _STEEP:
                warn(_STUCK, ConvergenceWarning)
            yield unflatten(point.x), point.cost
            return
        step = found.x - point.x
        change = found.gradient - point.gradient
        if (curvature := read(step @ change)) > 0:
            pairs.append(Pair(step, change, curvature))
        point = found
        yield unflatten(point.x), point.cost


def inverse_hessian_times(vector: Array, pairs: deque[Pair]) -> Array:
    """The two-loop recursion."""
    factors, vector = [], 1.0 * vector  # a copy, to change in place
    for step, change, curvature in reversed(pairs):
        factors.append(step @ vector / curvature)
        vector -= factors[-1] * change
    vector *= pairs[-1].curvature / (pairs[-1].change @ pairs[-1].change)
    for (step, change, curvature), factor in zip(pairs, reversed(factors), strict=True):
        vector += (factor - change @ vector / curvature) * step
    return vector


def _line_search(
    evaluate: Callable[[Array], _Point], point: _Point, direction: Array
) -> _Point | None:
    """Bisect for the weak Wolfe conditions, which unlike the strong ones can be met at a kink."""
    slope = read(point.gradient @ direction)
    if not -math.inf < slope < 0:
        return None
    low = 0.0
    high = math.inf
    length = 1.0
    best = None
    for _ in range(TRIALS):
        trial = evaluate(point.x + length * direction)
        if trial.cost < point.cost + DECREASE * length * slope:  # false for NaN
            low = length
            best = trial
            if read(trial.gradient @ direction) >= _CURVATURE * slope:
                break
        else:
            high = length
        length = 2 * low if high == math.inf else (low + high) / 2
    return best
