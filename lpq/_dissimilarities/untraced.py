"""A term that cannot be traced is called as it is, and gets its slopes by finite differences."""

from collections.abc import Callable, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
from array_api_compat import device

from lpq._arguments import warn
from lpq._arrays import (
    Array,
    array_namespace,
    as_dtype_of,
    as_float,
    broadcast_shape,
    most_precise,
    nonzero_or_one,
)
from lpq._dissimilarities.numerical import neighbours, reach_between
from lpq._terms.sums import Sums
from lpq._terms.tracing import as_tuple

_MEND = (
    "A term gets single cells, and lpq sums it. For a function of whole rows, use from_function."
)


def untraced(d: Any, reason: str, x: Array, w: Array) -> Sums:
    """The sums of a `Termwise`."""
    has_values = None not in x.shape  # unlike an ONNX graph
    x, w = (each[(0,) * (each.ndim - 1) + (None, ...)] for each in (x, w))  # one pair will do
    results = _Untraced(d, "term", 0, reason).results(d, x, w)
    if d.of_sums is None or d.term_gradient is not None:
        check_single(results)
    terms = [_Untraced(d, "term", k, reason) for k in range(len(results))]
    for term in terms if has_values else ():
        term.check_cells_are_apart(x, w)
    return Sums(terms, None if d.of_sums is None else _Untraced(d, "of_sums", 0, reason))


def check_single(terms: Sized) -> None:
    if len(terms) != 1:
        raise TypeError(
            f"The term has {len(terms)} results. Several need of_sums, which makes the "
            "dissimilarity from their sums, and do not go with term_gradient."
        )


@dataclass(frozen=True)
class _Untraced:
    """One result of a method of d."""

    d: Any
    method: str
    result: int
    reason: str

    @property
    def _name(self) -> str:
        """Without the values of learned arguments, which would make each warning a new one."""
        return type(self.d).__name__ if self.d.learned else repr(self.d)

    def results(self, d: Any, *arrays: Array) -> tuple[Array, ...]:
        """All that the method gives. It gets copies, since it might write to them."""
        copies = [array_namespace(each).asarray(each, copy=True) for each in arrays]
        try:
            with np.errstate(all="ignore"):
                return as_tuple(getattr(d, self.method)(*copies))
        except (TypeError, ValueError) as error:
            raise TypeError(
                f"The {self.method} of {self._name} cannot be traced, since {self.reason}. On "
                f"whole arrays it fails too: {error}"
            ) from error

    def value(self, *arrays: Array) -> Array:
        return self._of(self.d, *arrays)

    def slopes(self, *arrays: Array) -> list[Array]:
        if self.method == "term" and self.d.term_gradient is not None:
            return list(self.d.term_gradient(*arrays))
        warn(
            f"The term of {self._name} takes its gradient by finite differences, and has no "
            f"kernels, since {self.reason}."
        )
        xp = array_namespace(*arrays)
        points = xp.broadcast_arrays(*map(most_precise, arrays))
        if self.method == "term":
            reach = reach_between(*points)
            ends = [neighbours(point, reach, self.d.domain) for point in points]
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
        value = self.results(d, *arrays)[self.result]
        wanted = broadcast_shape(*arrays)
        shape = getattr(value, "shape", ())
        if len(shape) < min(a.ndim for a in arrays) or shape[-1:] != wanted[-1:]:
            raise ValueError(f"The {self.method} of {d!r} gave shape {shape} for {wanted}. {_MEND}")
        value = as_dtype_of(as_float(value), arrays[0])
        return array_namespace(value).broadcast_arrays(value, *arrays)[0]

    def check_cells_are_apart(self, x: Array, w: Array) -> None:
        """Blocks and finite differences are right only if no cell reads another."""
        xp = array_namespace(x)
        x, w = xp.broadcast_arrays(x, w)
        is_moved = xp.arange(x.shape[1], device=device(x)) % 2 == 0
        before = self.value(x, w)
        after = self.value(xp.where(is_moved, 2 * x + 1, x), xp.where(is_moved, 3 * w + 2, w))
        if xp.any(~is_moved & (after != before) & ~xp.isnan(before)):
            raise ValueError(f"The term of {self.d!r} reads other features than its own. {_MEND}")


def _quotient(function: Callable[[Any], Array], low: Any, high: Any) -> Array:
    """As for a traced term, 0 stands in where it is not finite."""
    with np.errstate(all="ignore"):
        slope = (function(high) - function(low)) / (high - low)
    return array_namespace(slope).where(array_namespace(slope).isfinite(slope), slope, 0.0)
