"""Expressions of single cells. Operations have the names of the array API standard."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

COMPARISONS = frozenset({"less", "less_equal", "equal"})
LOGICAL = frozenset({"logical_and", "logical_or", "logical_not"})
ARITHMETIC = frozenset(
    {"add", "subtract", "multiply", "divide", "negative", "abs", "minimum", "maximum", "pow"}
    | {"sqrt", "exp", "expm1", "log", "log1p", "tanh", "sin", "cos", "atan", "acos", "asinh"}
)

_MOST_FACTORS = 8  # up to here a whole power is a product
_INVERTIBLE = frozenset(2.0**k for k in range(-100, 101))  # a product by 1/b gives the same bits


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """Equal expressions are one object, so what they share is computed once."""

    operation: str  # one of those above, "where", "input", "parameter" or "constant"
    operands: tuple["Node", ...] = ()
    position: int = 0  # of an input or a parameter
    value: Any = None  # if it is the same in every cell

    def __reduce__(self) -> tuple[Any, ...]:
        return node, (self.operation, self.operands, self.position, self.value)

    @property
    def is_truth(self) -> bool:
        return self.operation in COMPARISONS | LOGICAL or isinstance(self.value, bool)

    def equals(self, number: float) -> bool:
        """Whether it is that constant. A parameter is not, since it has a slope."""
        return self.operation == "constant" and self.value == number


_nodes: WeakValueDictionary[Any, Node] = WeakValueDictionary()


def node(
    operation: str, operands: tuple[Node, ...] = (), position: int = 0, value: Any = None
) -> Node:
    key = operation, operands, position, repr(value)
    return _nodes.setdefault(key, Node(operation, operands, position, value))


def constant(value: float) -> Node:
    return node("constant", value=value if isinstance(value, bool) else float(value))


def apply(operation: str, *given: Node | float) -> Node:
    """That operation on these operands, in its cheapest form."""
    truths = len(given) if operation in LOGICAL else int(operation == "where")
    nodes = (each if isinstance(each, Node) else constant(each) for each in given)
    operands = tuple(_as_truth(n) if i < truths else as_number(n) for i, n in enumerate(nodes))
    if (simpler := _simplified(operation, *operands)) is not None:
        return simpler
    if any(operand.value is None for operand in operands):
        return node(operation, operands)
    with np.errstate(all="ignore"):
        value = getattr(np, operation)(*(operand.value for operand in operands)).item()
    if all(operand.operation == "constant" for operand in operands):
        return constant(value)
    return node(operation, operands, value=value)


def as_number(expression: Node) -> Node:
    """A truth value counts as 1 or 0."""
    return apply("where", expression, 1, 0) if expression.is_truth else expression


def is_finite(expression: Node) -> Node:
    return apply("less", apply("abs", expression), math.inf)


def sign(expression: Node) -> Node:
    unless_positive = apply("where", apply("less", expression, 0), -1, expression)
    return apply("where", apply("less", 0, expression), 1, unless_positive)


def in_order(roots: Iterable[Node], *, into_values: bool = True) -> list[Node]:
    """All their nodes, each after its operands. Optionally without what makes up a known value."""
    found: dict[Node, None] = {}
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        current, is_ready = pending.pop()
        if is_ready or not (into_values or current.value is None):
            found[current] = None
        elif current not in found:
            pending += [(current, True), *((each, False) for each in current.operands[::-1])]
    return list(found)


def _as_truth(expression: Node) -> Node:
    return (
        expression if expression.is_truth else apply("logical_not", apply("equal", expression, 0))
    )


def _simplified(operation: str, a: Node, *others: Node) -> Node | None:
    b = others[0] if others else a
    match operation:
        case "add" if a.equals(0):
            return b
        case "multiply" if a.equals(1):
            return b
        case "add" | "subtract" if b.equals(0):
            return a
        case "multiply" | "divide" | "pow" if b.equals(1):
            return a
        case "divide" if a.value is None and b.operation == "constant" and b.value in _INVERTIBLE:
            return apply("multiply", a, apply("divide", 1, b))
        case "pow" if b.operation == "constant":
            return _as_product(a, b.value)
        case "where" if a.value is not None or b is others[1]:
            return b if a.value else others[1]
        case "logical_and" | "logical_or" if (a.value is None) != (b.value is None):
            known, other = (b, a) if a.value is None else (a, b)
            return other if known.value == (operation == "logical_and") else known
    return None


def _as_product(base: Node, power: float) -> Node | None:
    """A small whole power, or half of one, without a logarithm."""
    if not abs(power) <= _MOST_FACTORS or 2 * power % 1:
        return None
    if power <= 0:
        return apply("divide", 1, apply("pow", base, -power)) if power else constant(1)
    if power % 1:
        return apply("multiply", apply("pow", base, power - 0.5), apply("sqrt", base))
    return apply("multiply", apply("pow", base, power // 2), apply("pow", base, power - power // 2))
