"""An expression and its slopes as lists of steps, and those steps on arrays."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from lpq._arrays import Array, array_namespace, broadcast_shape, floats_like
from lpq._forks import cached_property
from lpq._terms.derivatives import derivative, finite_or_zero
from lpq._terms.expression import COMPARISONS, Node, apply, in_order, node

Steps: TypeAlias = tuple[tuple[Any, ...], ...]
"""Each is an operation and the positions of its operands: earlier steps, inputs or constants."""

LEAVES = "input", "constant"

_REMEMBERED = 256  # formulas
_OPERATORS = {  # every library lets these take a Python number on either side
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "pow": operator.pow,
    "less": operator.lt,
    "less_equal": operator.le,
    "equal": operator.eq,
}


class Program(NamedTuple):
    """The constants stand apart from the steps, so that one kernel serves all their values."""

    steps: Steps
    results: tuple[int, ...]
    constants: tuple[float, ...]

    @classmethod
    def of(cls, results: Sequence[Node]) -> "Program":
        places = {each: i for i, each in enumerate(in_order(results, into_values=False))}
        steps: list[tuple[Any, ...]] = []
        constants: list[float] = []
        for each in places:
            if each.value is not None:
                steps.append(("constant", len(constants)))
                constants.append(each.value)
            elif each.operation == "input":
                steps.append(("input", each.position))
            else:
                steps.append((each.operation, *(places[operand] for operand in each.operands)))
        return cls(tuple(steps), tuple(places[each] for each in results), tuple(constants))

    @property
    def code(self) -> "Program":
        """What a kernel depends on."""
        return self._replace(constants=(0.0,) * len(self.constants))

    def __call__(self, *arrays: Array) -> list[Array]:
        """The results, each in the shape that the arrays broadcast to."""
        xp = array_namespace(arrays[0])
        like = arrays[0]
        last_use = {
            a: i for i, (name, *own) in enumerate(self.steps) if name not in LEAVES for a in own
        }
        last_use |= dict.fromkeys(self.results, -1)
        values: dict[int, Any] = {}
        with np.errstate(all="ignore"):  # a branch that is not taken may hold anything
            for i, (name, *operands) in enumerate(self.steps):
                if name in LEAVES:
                    values[i] = (arrays if name == "input" else self.constants)[operands[0]]
                    continue
                values[i] = _computed(name, [values[a] for a in operands], like)
                for spent in {a for a in operands if last_use[a] == i}:
                    del values[spent]
        results = [_as_array(values[i], like) for i in self.results]
        shape = broadcast_shape(*arrays)
        return [r if r.shape == shape else xp.broadcast_arrays(r, *arrays)[0] for r in results]


def _computed(name: str, operands: list[Any], like: Array) -> Array:
    if name in _OPERATORS:
        return _OPERATORS[name](*operands)
    return getattr(array_namespace(like), name)(*(_as_array(each, like) for each in operands))


def _as_array(value: Any, like: Array) -> Array:
    return floats_like(value, like) if type(value) is float else value


@dataclass(frozen=True, eq=False)
class Formula:
    """A traced function of some arrays, cell by cell."""

    expression: Node
    inputs: int
    parameters: tuple[Node, ...]
    stated_slopes: tuple[Node, ...] = ()  # by the inputs, in place of derived ones

    def with_slopes(self, slopes: Sequence["Formula"]) -> "Formula":
        if len(slopes) != self.inputs:
            raise TypeError(
                f"term_gradient must return the slopes by x and by w, not {len(slopes)} results."
            )
        stated = tuple(finite_or_zero(each.expression) for each in slopes)
        return formula_of(self.expression, self.inputs, self.parameters, stated)

    def value(self, *arrays: Array) -> Array:
        return self.value_program(*arrays)[0]

    def slopes(self, *arrays: Array) -> list[Array]:
        """By each input."""
        return self._slopes_program(*arrays)

    def parameter_slopes(self, *arrays: Array) -> list[Array]:
        return Program.of(self._derivatives[self.inputs :])(*arrays)

    @cached_property
    def value_program(self) -> Program:
        return Program.of([self.expression])

    @cached_property
    def gradient_program(self) -> Program:
        """For a kernel: the slopes by the inputs and the parameters, and last the value."""
        return Program.of([*self._derivatives, self.expression])

    @cached_property
    def is_of_difference(self) -> bool:
        """Whether its two inputs appear only as their difference, or compared."""
        inputs = {node("input", position=i) for i in range(self.inputs)}
        readers = [each for each in in_order([self.expression]) if inputs & set(each.operands)]
        kinds = COMPARISONS | {"subtract"}
        is_difference = (e.operation in kinds and set(e.operands) == inputs for e in readers)
        return len(inputs) == 2 and bool(readers) and all(is_difference)

    @cached_property
    def _slopes_program(self) -> Program:
        return Program.of(self._derivatives[: self.inputs])

    @cached_property
    def _derivatives(self) -> list[Node]:
        inputs = (node("input", position=i) for i in range(self.inputs))
        found = list(self.stated_slopes) or [derivative(self.expression, by) for by in inputs]
        if self.is_of_difference:
            found[1] = apply("negative", found[0])
        return found + [derivative(self.expression, by) for by in self.parameters]


formula_of = lru_cache(_REMEMBERED)(Formula)
"""Tracing a function again gives the same `Formula`, with all that it has worked out."""
