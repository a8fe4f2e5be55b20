"""Running one property on drawn inputs, and wording its failure."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import hypothesis
import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis.strategies import SearchStrategy

from lpq._arguments import check_count
from lpq._arrays import Array
from lpq.testing._backends import Backend, reference_backend

Inputs: TypeAlias = dict[str, Any]
"""Arguments by name. Arrays are NumPy float64."""

Check: TypeAlias = Callable[[Any], None]
"""One property, as a function of a `Subject`."""


class NotDeclared(Exception):
    """The property does not apply."""


class Violation(Exception):
    """What is wrong, the numbers that show it, and the likely cause."""

    def __init__(self, fault: str, numbers: Mapping[str, Any], cause: str) -> None:
        super().__init__(fault)
        self.numbers = dict(numbers)
        self.cause = cause

    def __str__(self) -> str:
        lines = [f"    {name} = {_shown(value)}" for name, value in self.numbers.items()]
        return "\n".join([f"{self.args[0]}.", *lines, f"Likely cause: {self.cause}."])


@dataclass(frozen=True)
class Options:
    """How hard to try, and where."""

    seed: int | None
    max_examples: int
    backends: tuple[Backend, ...]

    def __post_init__(self) -> None:
        check_count("max_examples", self.max_examples)


class Subject(ABC):
    """One subject under test, with what the checks that all subjects share need to know of it."""

    def __init__(self, given: Any, options: Options) -> None:
        self.given = given
        self.options = options
        self.reference = reference_backend(options.backends)

    @staticmethod
    @abstractmethod
    def title(given: Any) -> str:
        """A short name for the subject."""

    @abstractmethod
    def batches(self) -> SearchStrategy[Inputs]:
        """Inputs for `results`, which float32 holds exactly."""

    @abstractmethod
    def results(self, **inputs: Any) -> dict[str, Array]:
        """What each of the subject's functions gives, for arrays of any backend."""

    @abstractmethod
    def magnitude(self, **inputs: Any) -> float:
        """A typical value, beside which a rounding error is small."""

    def extremes(self) -> tuple[list[Inputs], SearchStrategy[Inputs]] | None:
        """Inputs for `values` at the ends of float32's range: the simplest, and drawn ones."""
        return None

    def values(self, **inputs: Any) -> dict[str, Array]:
        """Single numbers, for arrays of any backend."""
        raise NotImplementedError

    def for_each(self, cases: list[Inputs], test: Callable[..., None]) -> None:
        for inputs in cases:
            with _shown_with(inputs):
                test(**copies(inputs))

    def run(self, check: Check) -> None:
        __tracebackhide__ = True
        try:
            with np.errstate(all="ignore"), _shown_with({}):
                check(self)
        except Violation as violation:
            message = f"{self.title(self.given)} fails the check {check.__name__!r}: {violation}"
            raise AssertionError(message) from violation.__cause__

    def for_all(
        self, strategy: SearchStrategy[Inputs], *, share: float = 1.0
    ) -> Callable[[Callable[..., None]], None]:
        """A decorator that runs a test at once, and shrinks the inputs on which it fails."""

        def run(test: Callable[..., None]) -> None:
            @hypothesis.settings(
                max_examples=max(round(share * self.options.max_examples), 3),
                phases=[Phase.generate, Phase.shrink],
                database=None,
                derandomize=False,
                deadline=None,
                report_multiple_bugs=False,
                suppress_health_check=list(HealthCheck),
                verbosity=Verbosity.quiet,
            )
            @hypothesis.given(strategy)
            def attempt(inputs: Inputs) -> None:
                with _shown_with(inputs):
                    test(**copies(inputs))

            hypothesis.seed(self.options.seed)(attempt)()

        return run


def copies(inputs: Inputs, convert: Callable[[Any], Array] = np.copy) -> Inputs:
    """The inputs with each array copied, or moved to a backend."""
    return {k: convert(v) if isinstance(v, np.ndarray) else v for k, v in inputs.items()}


def require(declared: object, reason: str) -> None:
    """Skip the property unless it is declared."""
    if not declared:
        raise NotDeclared(reason)


def require_close(
    fault: str, numbers: Mapping[str, Any], cause: str, magnitude: float, rtol: float = 1e-7
) -> None:
    """Fail unless the two numbers or arrays agree, relative to their size plus `magnitude`."""
    found, expected = numbers.values()
    require_shape(next(iter(numbers)), found, np.shape(expected), cause)
    if not np.allclose(found, expected, rtol, rtol * magnitude):
        raise Violation(fault, numbers, cause)


def require_shape(name: str, value: Any, wanted: tuple[int, ...], cause: str) -> None:
    if np.shape(value) != wanted:
        shapes = {"its shape": np.shape(value), "the right shape": wanted}
        raise Violation(f"{name} has the wrong shape", shapes, cause)


def require_finite(numbers: Mapping[str, Any], cause: str) -> None:
    for name, value in numbers.items():
        if not np.all(np.isfinite(value)):
            raise Violation(f"{name} is not finite", {name: value}, cause)


@contextmanager
def _shown_with(inputs: Inputs) -> Iterator[None]:
    """Put the inputs before a failure's numbers. An error in the subject's code fails too."""
    try:
        yield
    except Violation as violation:
        violation.numbers = inputs | violation.numbers
        raise
    except NotDeclared:
        raise
    except Exception as error:
        fault = f"it raised {type(error).__name__}: {str(error).rstrip('.')}"
        cause = (
            "see the traceback above. Arrays may have any leading axes, which broadcast. What "
            "works for one width only must declare n_features"
        )
        raise Violation(fault, inputs, cause) from error


def _shown(value: Any) -> str:
    if not isinstance(value, np.ndarray | np.floating | float):
        return str(value)
    text = np.array2string(
        np.asarray(value), separator=", ", threshold=40, formatter={"float": "{:.10g}".format}
    )
    return " ".join(text.split())
