"""The loop around every solver: stopping, progress, the callback and warnings."""

import math
from collections.abc import Callable
from contextlib import nullcontext

from sklearn.exceptions import ConvergenceWarning
from tqdm import tqdm

from lpq._arguments import warn
from lpq._training.costs import Cost
from lpq._training.objective import Parameters
from lpq._training.solvers import Steps

_WINDOW = 5  # iterations over which the cost must have settled

# Ending at max_iter is normal: late iterations rarely change a prediction. It is worth a warning
# if the last tenth of them, or the last window, still brought this share of the whole descent.
_STILL_FALLING = 0.05

_SLOW_DOWN = "Lower learning_rate, or use solver='lbfgs' if the learner has it."


def descend(
    steps: Steps,
    cost_function: Cost,
    *,
    max_iter: int,
    tol: Callable[[float], float],
    verbose: bool = False,
    callback: Callable[[Parameters, list[float]], bool] | None = None,
    warns: bool = True,
) -> tuple[Parameters, list[float]]:
    """Follow a solver. Return its last parameters, and the costs from the start on.

    `tol` gives, for a cost, the change within which it counts as settled.
    """
    parameters, cost = next(steps)
    if not math.isfinite(cost):
        raise ValueError(
            "The dissimilarity is not finite on this data. For l_p with a large p use "
            "lpq.Lp(p, root=True), and with a small p drop the root. For one of your own, declare "
            "its domain and run lpq.testing.check_dissimilarity."
        )
    history = [cost]
    with tqdm(total=max_iter, desc="Training") if verbose else nullcontext() as bar:
        for _, (parameters, cost) in zip(range(max_iter), steps, strict=False):
            if not math.isfinite(cost):
                raise ValueError(f"Training diverged in iteration {len(history)}. {_SLOW_DOWN}")
            history.append(cost)
            if bar is not None:
                bar.set_postfix(cost=f"{cost:.5f}", refresh=False)
                bar.update()
            if callback is not None and callback(parameters, history):
                return parameters, history
            recent = history[-_WINDOW - 1 :]
            is_steady = len(history) - _WINDOW > cost_function.constant_from * max_iter
            if is_steady and max(recent) - min(recent) < tol(cost):
                break
    noticeable = max(tol(history[-1]), cost_function.noticeable)
    if warns and (warning := _convergence_warning(history, max_iter, noticeable)):
        warn(warning, ConvergenceWarning)
    return parameters, history


def _convergence_warning(history: list[float], max_iter: int, noticeable: float) -> str | None:
    first = history[0]
    last = history[-1]
    if last > first + noticeable:
        return f"Training raised the cost from {first:.4g} to {last:.4g}. {_SLOW_DOWN}"
    if len(history) - 1 == max_iter > 0:
        late = min(max(max_iter // 10, _WINDOW), max_iter)
        late_fall = min(history[:-late]) - last
        if late_fall > max(_STILL_FALLING * (first - last), noticeable):
            return f"The cost was still falling after max_iter={max_iter} iterations. Raise it."
    return None
