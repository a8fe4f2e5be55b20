"""L-BFGS with an l_1 penalty, which leaves exact zeros (OWL-QN; Andrew and Gao 2007)."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice

from lpq._arrays import Array, array_namespace, nonzero_or_one, read
from lpq._training.objective import norm
from lpq._training.solvers.lbfgs import DECREASE, MEMORY, TRIALS, Pair, inverse_hessian_times

_WINDOW = 5  # iterations


def settled_minimum(
    smooth_part: Callable[[Array], tuple[Array, Array]], l1: Array, x: Array, most: int, tol: float
) -> Array:
    """Where `orthant_lbfgs` is after so many iterations, or once a few have gained under `tol`."""
    costs = []
    for last, cost in islice(orthant_lbfgs(smooth_part, l1, x), most + 1):
        costs.append(cost)
        if len(costs) > _WINDOW and costs[-_WINDOW - 1] - cost < tol:
            return last
    return last


def orthant_lbfgs(
    smooth_part: Callable[[Array], tuple[Array, Array]], l1: Array, x: Array
) -> Iterator[tuple[Array, float]]:
    """The vector and its cost, smooth_part(x) + l1·|x|, from the start until no step gains.

    Within an orthant the cost is smooth. A coordinate that a step would take across 0 stops there.
    """
    xp = array_namespace(x)
    pairs = deque[Pair](maxlen=MEMORY)

    def evaluate(x: Array) -> tuple[float, Array]:
        value, gradient = smooth_part(x)
        return read(value + l1 @ xp.abs(x)), gradient

    cost, gradient = evaluate(x)
    is_free = l1 == 0
    while True:
        yield x, cost
        at_zero = xp.sign(gradient) * xp.maximum(xp.abs(gradient) - l1, 0.0)
        slope = xp.where(x == 0, at_zero, gradient + l1 * xp.sign(x))
        orthant = xp.where(x == 0, -xp.sign(slope), xp.sign(x))
        if pairs:
            direction = -inverse_hessian_times(slope, pairs)
            direction = xp.where((x != 0) | (direction * slope < 0), direction, 0.0)
        else:
            direction = -slope / nonzero_or_one(norm(slope))
        for halvings in range(TRIALS):
            moved = x + 0.5**halvings * direction
            moved = xp.where(is_free | (moved * orthant > 0), moved, 0.0)
            new_cost, new_gradient = evaluate(moved)
            if new_cost < cost + DECREASE * min(read(slope @ (moved - x)), 0):
                break
        else:
            if not pairs:
                return
            pairs.clear()
            continue
        # Coordinates that rest at 0 take no part in the curvature.
        step = moved - x
        change = xp.where(moved == x, 0.0, new_gradient - gradient)
        if (curvature := read(step @ change)) > 0:
            pairs.append(Pair(step, change, curvature))
        x = moved
        cost = new_cost
        gradient = new_gradient
