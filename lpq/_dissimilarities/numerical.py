"""A dissimilarity from its value alone, with gradients by finite differences."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from array_api_compat import device

from lpq._arguments import check_flag, check_option
from lpq._arrays import Array, array_namespace, broadcast_shape, most_precise, nonzero_or_one
from lpq._dissimilarities.contract import Dissimilarity
from lpq._dissimilarities.declarations import DOMAINS

_MEND = "Reduce over axis=-1 only, or pass vectorized=False if it takes just two single vectors."


def from_function(
    function: Callable[[Array, Array], Any], *, domain: str = "real", vectorized: bool = True
) -> Dissimilarity:
    """A dissimilarity for a first try, which differentiates `function` numerically.

    A gradient then costs four calls for each feature, in float64, and a warning says so.

    Parameters
    ----------
    function : callable
        d(x, w) over the last axis, from shapes (..., n) and (..., n) to (...).
    domain : {"real", "non-negative", "positive"}, default="real"
        As in `Dissimilarity`. The function is never called outside it.
    vectorized : bool, default=True
        False for a function of two single NumPy vectors, such as those of scipy.spatial.distance.
        It is then called pair by pair, which is far slower still.
    """
    dissimilarity = FromFunction(function, domain, vectorized)
    warnings.warn(
        f"{dissimilarity!r} takes its gradient numerically, which is slow: four calls for each "
        "feature. For speed, use lpq.from_term, or write a class with a gradient(x, w) method.",
        stacklevel=2,
    )
    return dissimilarity


class FromFunction(Dissimilarity):
    """What `from_function` returns."""

    def __init__(
        self, function: Callable[[Array, Array], Any], domain: str = "real", vectorized: bool = True
    ) -> None:
        if not callable(function):
            raise TypeError(f"function must be a function of x and w, got {function!r}.")
        self.function = function
        self.domain = check_option("domain", domain, DOMAINS)
        self.vectorized = check_flag("vectorized", vectorized)

    def __call__(self, x: Array, w: Array) -> Array:
        if not self.vectorized:
            return np.vectorize(self.function, [x.dtype], signature="(n),(n)->()")(x, w)
        try:
            value = self.function(x, w)
        except Exception as error:
            raise ValueError(
                f"{self!r} failed on the shapes {x.shape} and {w.shape}: {error}. {_MEND}"
            ) from error
        if (
            None not in (shape := getattr(value, "shape", ()))
            and shape != broadcast_shape(x, w)[:-1]
        ):
            raise ValueError(
                f"{self!r} gave shape {shape} for the shapes {x.shape} and {w.shape}. {_MEND}"
            )
        return value

    def gradient(self, x: Array, w: Array) -> tuple[Array, Array]:
        xp = array_namespace(x, w)
        dtype = x.dtype
        # Differences of float32 values would keep two or three digits.
        x, w = xp.broadcast_arrays(most_precise(x), most_precise(w))
        reach = reach_between(x, w)
        by_x = self._slopes(lambda moved: self(moved, w), x, reach)
        by_w = self._slopes(lambda moved: self(x, moved), w, reach)
        return xp.astype(by_x, dtype), xp.astype(by_w, dtype)

    def _slopes(self, function: Callable[[Array], Array], point: Array, reach: Array) -> Array:
        """Along one feature after the other."""
        xp = array_namespace(point)
        low, high = neighbours(point, reach, self.domain)
        features = xp.arange(point.shape[-1], device=device(point))
        rises = [
            function(xp.where(features == i, high, point))
            - function(xp.where(features == i, low, point))
            for i in range(point.shape[-1])
        ]
        return xp.stack(rises, axis=-1) / nonzero_or_one(high - low)

    def __repr__(self) -> str:
        return f"from_function({getattr(self.function, '__name__', self.function)})"


def reach_between(x: Array, w: Array) -> Array:
    """A function bends over the distance between the two, unless that drowns in their size."""
    xp = array_namespace(x)
    reach = xp.max(xp.maximum(xp.abs(x - w), 1e-3 * xp.abs(x)), axis=-1, keepdims=True)
    return xp.broadcast_to(nonzero_or_one(reach), x.shape)


def neighbours(point: Array, reach: Array, domain: str) -> tuple[Array, Array]:
    """The ends of central differences, or of forward ones from the edge of the domain."""
    xp = array_namespace(point)
    share = float(xp.finfo(point.dtype).eps) ** (1 / 3)  # balances rounding and curvature
    if domain != "real":
        reach = xp.where(point > 0, xp.minimum(point, reach), reach)
    step = (xp.abs(point) + share * reach) - xp.abs(point)  # rounded alike on both sides
    return point - step if domain == "real" else xp.maximum(point - step, 0.0), point + step
