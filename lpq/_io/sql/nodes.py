"""One number or truth value that a database is to compute. What is constant is computed here.

NULL stands for NaN. Equal nodes are one object, so that nothing is computed twice:

>>> x = column("x")
>>> apply("multiply", x, 2.0) is apply("multiply", x, 2.0), apply("multiply", x, 0.0)
(True, 0.0)
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

TRUTHS = frozenset({"less", "less_equal", "equal", "isnan", "logical_not", "all", "any"})

_LEAST_EXPONENT = -200.0  # PostgreSQL takes an underflow for an error

_NODES: WeakValueDictionary[Any, "SqlNode"] = WeakValueDictionary()
_SERIALS = itertools.count()


class SqlNode:
    """An operation, by its name in NumPy, on nodes and constants. There are three others:

    - "column" has what `statement.py` is to read from the table.
    - "case" has conditions and values in turn, and last the value otherwise.
    - "switch" has a rank, and a tuple of the value for each rank and last for NULL.
    """

    __slots__ = "__weakref__", "arguments", "may_be_null", "operation", "serial"

    def __init__(self, operation: str, arguments: tuple[Any, ...], may_be_null: bool) -> None:
        self.operation = operation
        self.arguments = arguments
        self.may_be_null = may_be_null
        self.serial = next(_SERIALS)  # larger than those of its arguments

    @property
    def is_truth(self) -> bool:
        is_switch = self.operation == "switch"
        return self.operation in TRUTHS or (is_switch and type(self.arguments[1][0]) is bool)


def count() -> int:
    """Of the nodes that exist."""
    return len(_NODES)


def column(source: Any) -> SqlNode:
    return SqlNode("column", (source,), may_be_null=True)


def switch(rank: Any, values: Sequence[Any]) -> Any:
    """`values` has one for each rank, and then that for NULL."""
    values = tuple(math.nan if value != value else value for value in values)
    if not isinstance(rank, SqlNode):
        return values[-1 if rank != rank else int(rank)]
    if len(set(values)) == 1:
        return values[0]
    if rank.operation == "switch":
        return switch(rank.arguments[0], [switch(own, values) for own in rank.arguments[1]])
    return _node("switch", (rank, values), math.nan in values)


def case(*parts: Any) -> Any:
    """The value of the first condition that holds. A NULL condition does not."""
    if _share_a_rank(parts):
        return _rank_by_rank(case, parts)
    kept = []
    otherwise = parts[-1]
    for condition, value in zip(parts[:-1:2], parts[1::2], strict=True):
        if isinstance(condition, SqlNode):
            kept += [condition, value]
        elif condition:
            otherwise = value
            break
    while kept and _is_same(kept[-1], otherwise):
        del kept[-2:]
    if not kept:
        return otherwise
    if len(kept) == 2 and kept[0].operation == "isnan" and kept[0].arguments[0] is otherwise:
        return (
            otherwise
            if kept[1] != kept[1]
            else _node("coalesce", (otherwise, kept[1]), _may_be_null(kept[1]))
        )
    return _node("case", (*kept, otherwise), any(map(_may_be_null, [*kept[1::2], otherwise])))


def total(terms: Sequence[Any]) -> Any:
    if _share_a_rank(terms):
        return _rank_by_rank(lambda *each: total(each), terms)
    nodes = [term for term in terms if isinstance(term, SqlNode)]
    constant = float(sum(term for term in terms if not isinstance(term, SqlNode)))
    if not nodes or not math.isfinite(constant):
        return constant
    parts = (*nodes, constant) if constant else tuple(nodes)
    return parts[0] if len(parts) == 1 else _node("add", parts, any(map(_may_be_null, parts)))


def junction(operation: str, parts: Sequence[Any]) -> Any:
    """Whether "all" or "any" of them hold."""
    if _share_a_rank(parts):
        return _rank_by_rank(lambda *each: junction(operation, each), parts)
    decides = operation == "any"
    if any(not isinstance(part, SqlNode) and bool(part) == decides for part in parts):
        return decides
    found = (part for part in parts if isinstance(part, SqlNode))
    flat = (each.arguments if each.operation == operation else [each] for each in found)
    nodes = tuple(dict.fromkeys(itertools.chain(*flat)))
    if len(nodes) < 2:
        return nodes[0] if nodes else not decides
    return _node(operation, nodes, any(map(_may_be_null, nodes)))


def apply(operation: str, *parts: Any) -> Any:
    """An operation of NumPy on one or two values."""
    if not any(isinstance(part, SqlNode) for part in parts):
        return getattr(np, operation)(*parts).item()
    if _share_a_rank(parts):
        return _rank_by_rank(lambda *each: apply(operation, *each), parts)
    if any(part != part for part in parts):
        return False if operation in TRUTHS else math.nan
    if (simpler := _simplified(operation, *parts)) is not None:
        return simpler
    if operation == "exp":
        parts = (apply("maximum", parts[0], _LEAST_EXPONENT),)
    return _node(
        operation,
        parts,
        operation not in ("isnan", "logical_not") and any(map(_may_be_null, parts)),
    )


def _simplified(operation: str, a: Any, b: Any = None) -> Any:
    """None if there is no simpler way. A node is never infinite."""
    constant, other = (a, b) if not isinstance(a, SqlNode) else (b, a)
    is_infinite = isinstance(constant, float) and math.isinf(constant)
    match operation:
        case "isnan" if not a.may_be_null:
            return False
        case "isnan" if a.operation in ("add", "multiply", "divide"):
            nullable = [part for part in a.arguments if _may_be_null(part)]
            return apply("isnan", *nullable) if len(nullable) == 1 else None
        case "multiply" if constant in (0, 1):
            return other if constant else 0.0
        case "subtract" if not isinstance(b, SqlNode) or a is b:
            return 0.0 if a is b else total([a, -b])
        case "divide" | "power" if b == 1:
            return a
        case "divide" if a == 0 or (is_infinite and b is constant):
            return 0.0
        case "power" if b == 2:
            return apply("multiply", a, a)
        case "less" | "less_equal" | "equal" if is_infinite:
            return getattr(np, operation)(
                *(0 if part is other else part for part in (a, b))
            ).item() and apply("logical_not", apply("isnan", other))
        case "minimum" | "maximum" if is_infinite or a is b:
            return other if a is b or (constant > 0) == (operation == "minimum") else constant
        case "minimum" | "maximum" if _may_be_null(a) or _may_be_null(b):  # databases skip NULLs
            low, high = (a, b) if operation == "minimum" else (b, a)
            if isinstance(constant, SqlNode):
                return case(
                    apply("less", low, high), a, apply("less_equal", high, low), b, math.nan
                )
            return case(
                apply("less", *((low, high) if constant is a else (high, low))), constant, other
            )
    return None


def _node(operation: str, arguments: tuple[Any, ...], may_be_null: bool) -> SqlNode:
    key = (
        operation,
        *(("node", each.serial) if isinstance(each, SqlNode) else each for each in arguments),
    )
    if operation == "switch":  # True is not 1 here
        key += (type(arguments[1][0]),)
    if (found := _NODES.get(key)) is None:
        found = _NODES[key] = SqlNode(operation, arguments, may_be_null)
    return found


def _may_be_null(value: Any) -> bool:
    return value.may_be_null if isinstance(value, SqlNode) else value != value


def _is_same(a: Any, b: Any) -> bool:
    return a is b or a == b or (a != a and b != b)


def _share_a_rank(parts: Sequence[Any]) -> bool:
    """Whether they depend on the level of one column alone."""
    nodes = [part for part in parts if isinstance(part, SqlNode)]
    return bool(nodes) and all(
        node.operation == "switch" and node.arguments[0] is nodes[0].arguments[0] for node in nodes
    )


def _rank_by_rank(function: Any, parts: Sequence[Any]) -> Any:
    rank, first = next(part for part in parts if isinstance(part, SqlNode)).arguments
    lists = [
        part.arguments[1] if isinstance(part, SqlNode) else [part] * len(first) for part in parts
    ]
    return switch(rank, list(map(function, *lists)))
