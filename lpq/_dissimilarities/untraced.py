"""A term that cannot be traced is called as it is, and gets its slopes by finite differences."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from array_api_compat import device

from lpq._arguments import warn
from lpq._arrays import Array, array_namespace, as_dtype_of, as_float, most_precise, nonzero_or_one
from lpq._dissimilarities.numerical import neighbours, reach_between
from lpq._terms.sums import Sums
from lpq._terms.tracing import as_tuple

_MEND = (
    "A term gets single cells, and lpq sums it. For a function of whole rows, use from_function."
)


def untraced(d: Any, reason: str, x: Array, w: Array) -> Sums:
    """The sums of a `Termwise`."""
    count = 1 if d.of_sums is None else len(as_tuple(d.term(x, w)))
    terms = [_Untraced(d, "term", k, reason) for k in range(count)]
    return Sums(terms, None if d.of_sums is None else _Untraced(d, "of_sums", 0, reason))


@dataclass(frozen=True)
class _Untraced:
    """One result of a method of d."""

    d: Any
    method: str
    result: int
    reason: str

    def value(self, *arrays: Array) -> Array:
        return self._of(self.d, *arrays)

    def slopes(self, *arrays: Array) -> list[Array]:
        if self.method == "term" and self.d.term_gradient is not None:
            return list(self.d.term_gradient(*arrays))
        warn(
            f"{self.d!r} takes its gradient by finite differences, and has no kernels, since "
            f"{self.reason}."
        )
        xp = array_namespace(*arrays)
        points = xp.broadcast_arrays(*map(most_precise, arrays))
        if self.method == "term":
            self._check_cells_are_apart(*points)
            ends = [neighbours(point, reach_between(*points), self.d.domain) for point in points]
        else:
            ends = [neighbours(point, nonzero_or_one(xp.abs(point)), "real") for point in points]

        def slope(k: int, low: Array, high: Array) -> Array:
            return _quotient(lambda a: self.value(*points[:k], a, *points[k + 1 :]), low, high)

        return [as_dtype_of(slope(k, *pair), arrays[0]) for k, pair in enumerate(ends)]

    def parameter_slopes(self, *arrays: Array) -> list[Array]:
        points = list(map(most_precise, arrays))
        share = float(array_namespace(*points).finfo(points[0].dtype).eps) ** (1 / 3)

        def slope(name: str, lowest: float, highest: float) -> Array:
            step = share * (abs(value := getattr(self.d, name)) or highest - lowest)
            ends = max(value - step, lowest), min(value + step, highest)
            return _quotient(lambda v: self._of(self.d.with_params(**{name: v}), *points), *ends)

        return [as_dtype_of(slope(n, *bounds), arrays[0]) for n, bounds in self.d.learned.items()]

    def _of(self, d: Any, *arrays: Array) -> Array:
        with np.errstate(all="ignore"):
            value = as_tuple(getattr(d, self.method)(*arrays))[self.result]
        wanted, shape = np.broadcast_shapes(*(a.shape for a in arrays)), getattr(value, "shape", ())
        if len(shape) < min(a.ndim for a in arrays) or shape[-1:] != wanted[-1:]:
            raise ValueError(f"The {self.method} of {d!r} gave shape {shape} for {wanted}. {_MEND}")
        value = as_dtype_of(as_float(value), arrays[0])
        return array_namespace(value).broadcast_to(value, wanted)

    def _check_cells_are_apart(self, x: Array, w: Array) -> None:
        """All cells are moved at once, which is right only if none reads another."""
        xp, first = array_namespace(x), (0,) * (x.ndim - 1) + (None, ...)
        x, w = x[first], w[first]
        is_moved = xp.arange(x.shape[1], device=device(x)) % 2 == 0
        before = self.value(x, w)
        after = self.value(xp.where(is_moved, 2 * x + 1, x), xp.where(is_moved, 3 * w + 2, w))
        if xp.any(~is_moved & (xp.abs(after - before) > 0)):
            raise ValueError(f"The term of {self.d!r} reads other features than its own. {_MEND}")


def _quotient(function: Callable[[Any], Array], low: Any, high: Any) -> Array:
    """As for a traced term, 0 stands in where it is not finite."""
    with np.errstate(all="ignore"):
        slope = (function(high) - function(low)) / (high - low)
    return array_namespace(slope).where(array_namespace(slope).isfinite(slope), slope, 0.0)
