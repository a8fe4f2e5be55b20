"""A cost or an activation of the user's own, as training calls it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lpq._arrays import Array, array_namespace
from lpq._registry import contracts
from lpq._training.costs import CostOutput, SupervisedCost


@dataclass(frozen=True)
class OwnCost(SupervisedCost):
    """An `lpq.Cost`."""

    given: contracts.Cost

    def __call__(self, D: Array, labels: Array, weights: Array) -> CostOutput:
        result = self.given(D, labels, self.prototype_labels, weights)
        total, slopes = value_and_slopes(result, D, self.given, "check_cost")
        return CostOutput(total, None, slopes)


def value_and_slopes(result: Any, argument: Array, source: Any, check: str) -> tuple[Array, Array]:
    """What a cost or a penalty gave, if that is one number and a slope for each entry."""
    parts = result if isinstance(result, tuple | list) else [result]
    shapes = [tuple(getattr(part, "shape", ())) for part in parts]
    if shapes != [(), tuple(argument.shape)]:
        raise TypeError(
            f"{source!r} must return a pair: one number, and its derivatives in the shape "
            f"{tuple(argument.shape)}. It gave the shapes {shapes}. lpq.testing.{check} finds "
            "such faults."
        )
    return parts[0], parts[1]


def activated(function: Callable[[Array], Any], mu: Array) -> tuple[Array, Array]:
    """f(mu) and f'(μ). Unless the function gives both, the slope is a central difference."""
    result = function(mu)
    parts = result if isinstance(result, tuple) else (result,)
    if len(parts) > 2 or getattr(parts[0], "shape", None) != mu.shape:
        raise TypeError(
            f"activation={function!r} must map an array of mu to f(mu) in the same shape, "
            "or the pair of f(mu) and its slope."
        )
    if len(parts) == 2:
        return parts[0], parts[1]
    xp = array_namespace(mu)
    step = float(xp.finfo(mu.dtype).eps) ** (1 / 3)
    above, below = xp.minimum(mu + step, 1.0), xp.maximum(mu - step, -1.0)  # μ lies in [−1, 1]
    return result, (function(above) - function(below)) / (above - below)
