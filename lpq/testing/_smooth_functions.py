"""A smooth stand-in for |x|, max(x, 0), max or min under test, and its checks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from hypothesis import strategies as st

from lpq._arguments import check_option
from lpq._arrays import Array, on_device
from lpq.testing import _draws
from lpq.testing._slopes import GradientClaim, require_slopes
from lpq.testing._subject import (
    Inputs,
    Subject,
    Violation,
    require_close,
    require_finite,
    require_shape,
)

_EXACT: dict[str, Callable[[Array], Array]] = {
    "abs": np.abs,
    "plus": partial(np.maximum, 0.0),
    "max": partial(np.max, axis=-1),
    "min": partial(np.min, axis=-1),
}
_ALPHAS = [1.0, 20.0, 0.25, 1e3, 1e6]
_OVERFLOW = "an overflow, as in exp(αx). Factor out the largest exponential"


@dataclass(frozen=True)
class SmoothFunction:
    """A smooth function with its derivative and bound, called as those of `lpq.smooth` are.

    Parameters
    ----------
    function, derivative : callable
        ``f(x, alpha)``, or ``f(x, alpha, axis=-1)`` for a maximum or a minimum. The derivative has
        the shape of x.
    bound : callable
        The largest error: ``bound(alpha)``, or ``bound(n, alpha)`` for n values.
    approximates : {"abs", "plus", "max", "min"}
        What it tends to as alpha grows. "plus" is max(x, 0).
    """

    function: Callable[..., Array]
    derivative: Callable[..., Array]
    bound: Callable[..., float]
    approximates: str

    def __post_init__(self) -> None:
        check_option("approximates", self.approximates, _EXACT)


def broadcasting(subject: "SmoothSubject") -> None:
    @subject.for_all(subject.batches(), share=0.4)
    def _(x: Array, alpha: float) -> None:
        for name, function in ("f(x)", subject.value), ("f'(x)", subject.slope):
            whole = function(x, alpha)
            wanted = x.shape[:-1] if subject.reduces and name == "f(x)" else x.shape
            cause = "a reduction that ignores axis, or one too many"
            require_shape(name, whole, wanted, cause)
            require_finite({name: whole}, _OVERFLOW)
            numbers = {name: whole, "row by row": np.array([function(row, alpha) for row in x])}
            require_close(f"{name} mixes up the rows", numbers, cause, 1 / alpha)


def finite(subject: "SmoothSubject") -> None:
    @subject.for_all(subject.vectors(lambda alpha: [1.0, 1e3, 1e6, 1e-6]))
    def _(x: Array, alpha: float) -> None:
        numbers = {"f(x)": subject.value(x, alpha), "f'(x)": subject.slope(x, alpha)}
        require_finite(numbers, f"a 0/0, or {_OVERFLOW}")


def derivative(subject: "SmoothSubject") -> None:
    def claims(x: Array, alpha: float) -> list[GradientClaim]:
        return [
            GradientClaim(
                "f'(x)", lambda u: np.sum(subject.value(u, alpha)), x, subject.slope(x, alpha)
            )
        ]

    @subject.for_all(subject.vectors())
    def _(x: Array, alpha: float) -> None:
        ordinary = np.array([0.3, -1.1, 0.8]) / 3
        require_slopes(claims(x, alpha), 1 / alpha, lambda: claims(ordinary, 3.0))


def error_bound(subject: "SmoothSubject") -> None:
    @subject.for_all(subject.vectors())
    def _(x: Array, alpha: float) -> None:
        # The worst error is a narrow peak, so each drawn vector is tried at many sizes.
        tried = np.geomspace(1 / 64, 64, 241)[:, None] * x
        errors = np.abs(subject.value(tried, alpha) - _EXACT[subject.given.approximates](tried))
        errors = errors.reshape(len(tried), -1).max(axis=1)
        bound = subject.bound(len(x), alpha)
        worst = int(np.argmax(excess := errors - 1e-12 * np.abs(tried).max(axis=1)))
        if not excess[worst] <= bound * (1 + 1e-9) + 1e-12 / alpha:
            numbers = {"x": tried[worst], "the error": errors[worst], "the bound": bound}
            cause = "the bound is too tight, or it approximates something else"
            raise Violation("the error exceeds the bound", numbers, cause)


def convergence(subject: "SmoothSubject") -> None:
    first = subject.bound(3, 1.0)
    last = subject.bound(3, max(_ALPHAS))
    if not last <= first / 100:
        numbers = {"the bound at alpha=1": first, f"the bound at alpha={max(_ALPHAS):g}": last}
        raise Violation("the bound does not tend to 0", numbers, "a term that lacks its 1/alpha")


class SmoothSubject(Subject):
    given: SmoothFunction

    @staticmethod
    def title(given: Any) -> str:
        function = given.function
        if isinstance(function, partial):
            settings = ", ".join(f"{name}={value!r}" for name, value in function.keywords.items())
            return f"{getattr(function.func, '__name__', 'function')}({settings})"
        return getattr(function, "__name__", type(function).__name__)

    @property
    def reduces(self) -> bool:
        return self.given.approximates in ("max", "min")

    def value(self, x: Array, alpha: float) -> Array:
        return self._call(self.given.function, x, alpha)

    def slope(self, x: Array, alpha: float) -> Array:
        return self._call(self.given.derivative, x, alpha)

    def _call(self, function: Callable[..., Array], x: Array, alpha: float) -> Array:
        function = function if on_device(x) else self.reference.from_numpy(function)
        return function(x, alpha, **({"axis": -1} if self.reduces else {}))

    def bound(self, n: int, alpha: float) -> float:
        return float(self.given.bound(n, alpha) if self.reduces else self.given.bound(alpha))

    def vectors(
        self, units: Callable[[float], list[float]] = lambda alpha: [1.0, 1 / alpha]
    ) -> st.SearchStrategy[Inputs]:
        """x and alpha. By default x is of size 1, or of the size 1/alpha at which f bends."""

        @st.composite
        def inputs(draw: st.DrawFn) -> Inputs:
            alpha = draw(st.sampled_from(_ALPHAS))
            x = draw(_draws.arrays("real", draw(st.integers(1, 5))))
            return {"x": x * draw(st.sampled_from(units(alpha))), "alpha": alpha}

        return inputs()

    def batches(self) -> st.SearchStrategy[Inputs]:
        x = _draws.arrays("real", 2, 3)
        return st.fixed_dictionaries({"x": x, "alpha": st.sampled_from([20.0, 1.0, 1e3])})

    def results(self, **inputs: Any) -> dict[str, Array]:
        return {"f(x)": self.value(**inputs), "f'(x)": self.slope(**inputs)}

    def magnitude(self, **inputs: Any) -> float:
        return 1 / inputs["alpha"]
