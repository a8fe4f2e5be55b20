"""Costs and penalties under test, and the properties that only they have."""

from abc import abstractmethod
from typing import Any

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, indices_like, to_host
from lpq._registry.names import COSTS, PENALTIES
from lpq._training.costs.own import value_and_slopes
from lpq.testing._draws import arrays, ordinary_rows
from lpq.testing._slopes import GradientClaim, require_slopes
from lpq.testing._subject import Inputs, Options, Subject, copies, require_close, require_finite

_LABELS = np.array([0, 1, 2])
_PROTOTYPE_LABELS = np.array([0, 0, 1, 2])
_SHAPES = {"relevances": (4,), "matrix": (2, 4)}


class SlopedSubject(Subject):
    """A function whose `results` are a "value", and its "slopes" by one of the inputs."""

    by: str  # that input

    @staticmethod
    def title(given: Any) -> str:
        return given if isinstance(given, str) else repr(given)

    @abstractmethod
    def ordinary(self, **inputs: Any) -> Inputs:
        """Inputs of the same shapes, without zeros or ties."""

    def on_host(self, inputs: Inputs) -> dict[str, NDArray[Any]]:
        results = self.results(**copies(inputs, self.reference))
        return {name: to_host(result) for name, result in results.items()}

    def magnitude(self, **inputs: Any) -> float:
        return max(float(np.abs(result).max()) for result in self.on_host(inputs).values())

    def claims(self, inputs: Inputs) -> list[GradientClaim]:
        """One for each row of that input, so that every entry is tried."""
        name = self.by
        point = inputs[self.by]
        rows = np.atleast_2d(point)
        slopes = np.atleast_2d(self.on_host(inputs)["slopes"])

        def claim(i: int) -> GradientClaim:
            def value(row: NDArray[Any]) -> Any:
                moved = np.r_[rows[:i], [row], rows[i + 1 :]].reshape(point.shape)
                return self.on_host(inputs | {name: moved})["value"][0]

            return GradientClaim(
                f"slopes[{i}]" if len(rows) > 1 else "slopes", value, rows[i], slopes[i]
            )

        return [claim(i) for i in range(len(rows))]


class CostSubject(SlopedSubject):
    """Three rows of three classes, and four prototypes."""

    by = "distances"

    def __init__(self, given: Any, options: Options) -> None:
        super().__init__(given, options)
        self.cost = COSTS.resolve(given)

    def batches(self) -> st.SearchStrategy[Inputs]:
        distances = arrays("positive", len(_LABELS), len(_PROTOTYPE_LABELS))
        weights = arrays("positive", len(_LABELS))
        return st.fixed_dictionaries({"distances": distances, "weights": weights})

    def ordinary(self, **inputs: Any) -> Inputs:
        return inputs | {"distances": ordinary_rows("positive", 4)[: len(_LABELS)]}

    def results(self, **inputs: Any) -> dict[str, Array]:
        return self.of_rows(slice(None), **inputs)

    def of_rows(self, rows: slice, distances: Array, weights: Array) -> dict[str, Array]:
        labels = (indices_like(each, distances) for each in (_LABELS[rows], _PROTOTYPE_LABELS))
        result = self.cost(distances[rows, :], *labels, weights[rows])
        return _named(*value_and_slopes(result, distances[rows, :], self.cost, "check_cost"))


class PenaltySubject(SlopedSubject):
    """Four positive relevances, or an Ω of two rows and full rank."""

    by = "learned"

    def __init__(self, given: Any, options: Options) -> None:
        super().__init__(given, options)
        self.penalty = PENALTIES.resolve(given)

    def batches(self) -> st.SearchStrategy[Inputs]:
        kinds = {
            "relevances": arrays("positive", *_SHAPES["relevances"]),
            "matrix": arrays("real", *_SHAPES["matrix"]).map(lambda A: np.eye(*A.shape) + A / 16),
        }
        learned = st.one_of([kinds[kind] for kind in sorted(self.penalty.metrics)])
        return st.fixed_dictionaries({"learned": learned})

    def ordinary(self, **inputs: Any) -> Inputs:
        return {"learned": np.resize(ordinary_rows("positive", 4), inputs["learned"].shape)}

    def results(self, **inputs: Any) -> dict[str, Array]:
        learned = inputs["learned"]
        result = self.penalty(learned)
        return _named(*value_and_slopes(result, learned, self.penalty, "check_penalty"))


def _named(value: Array, slopes: Array) -> dict[str, Array]:
    return {"value": array_namespace(slopes).reshape(value, (1,)), "slopes": slopes}


def gradient(subject: SlopedSubject) -> None:
    @subject.for_all(subject.batches())
    def _(**inputs: Any) -> None:
        require_finite(subject.on_host(inputs), "a 0/0, a log of 0 or an overflow")
        require_slopes(
            subject.claims(inputs),
            subject.magnitude(**inputs),
            lambda: subject.claims(subject.ordinary(**inputs)),
        )


def sum_over_rows(subject: CostSubject) -> None:
    """Training cuts the rows into blocks as it likes."""

    @subject.for_all(subject.batches())
    def _(distances: NDArray[Any], weights: NDArray[Any]) -> None:
        unweighted = copies({"distances": distances, "weights": 1 + 0 * weights}, subject.reference)
        rows = [subject.of_rows(slice(i, i + 1), **unweighted) for i in range(len(weights))]
        inputs = {"distances": distances, "weights": weights}
        numbers = {
            "the total": subject.on_host(inputs)["value"][0],
            "the weighted sum of each row's own": weights @ [to_host(r["value"])[0] for r in rows],
        }
        cause = "a mean in place of a sum, weights that are not used, or rows that are compared"
        fault = "the total is no weighted sum over the rows"
        require_close(fault, numbers, cause, subject.magnitude(**inputs))


def zero_distance(subject: CostSubject) -> None:
    """A prototype may start on a row."""

    def check(**inputs: Any) -> None:
        require_finite(subject.on_host(inputs), "a 0/0 or a log of 0. Guard it with xp.where")

    apart = 1 - np.eye(len(_LABELS), len(_PROTOTYPE_LABELS))
    subject.for_each([{"distances": apart, "weights": np.ones(len(_LABELS))}], check)
