"""From nodes to one SELECT.

A value that is used twice becomes a column of a step, and each step is a common table expression.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any

from sqlglot import exp
from sqlglot.dialects import Dialect

from lpq._io.sql.arrays import TooLong
from lpq._io.sql.nodes import SqlNode

SOURCE = "source"
"""The alias of the user's table. Without one, SQLite would take a column that it lacks for text."""

_MOST_COLUMNS = 1600  # PostgreSQL's limit
_NEW_COLUMNS = 500  # the most that steps add at once

_DEEPEST = 6  # the nesting of one expression, within SQLite's limit
_LONGEST = 40  # the terms of one expression

_INFINITE = 1e300
_MATERIALIZING = "sqlite", "postgres", "duckdb"  # else they would paste each step into the next

_BINARY = {
    "subtract": exp.Sub,
    "multiply": exp.Mul,
    "less": exp.LT,
    "less_equal": exp.LTE,
    "equal": exp.EQ,
}
_CHAINS = {"add": exp.Add, "all": exp.And, "any": exp.Or}
_FUNCTIONS = {"abs": exp.Abs, "exp": exp.Exp, "sqrt": exp.Sqrt}


def literal(value: Any) -> exp.Expression:
    """With an exponent, no database takes a fraction for a decimal of few digits."""
    if isinstance(value, str):
        return exp.Literal.string(value)
    if isinstance(value, bool):
        return exp.EQ(this=literal(1), expression=literal(int(value)))
    if value != value:
        return exp.Null()
    text = repr(math.copysign(_INFINITE, value) if math.isinf(value) else value)
    if isinstance(value, float) and "e" not in text:
        text = f"{text.removesuffix('.0')}e0"
    return exp.Literal(this=text, is_string=False)


def statement(
    outputs: Mapping[str, Any], table: exp.Table, keep: list[str], dialect: str
) -> exp.Select:
    """Its columns are those to `keep`, and then the outputs."""
    roots = [node for node in outputs.values() if isinstance(node, SqlNode)]
    steps = _steps(order := list(_in_order(roots)), _named(order, roots))
    printer = _Printer({node: f"v{i}" for i, node in enumerate(steps, 1)}, dialect)
    last = max(steps.values(), default=0)
    needed = dict.fromkeys(
        (each for root in roots for each in _named_in(root, steps, True)), last + 1
    )
    new = defaultdict(list)
    for node, step in steps.items():
        new[step].append(node)
        for each in _named_in(node, steps, False):
            needed[each] = max(needed.get(each, 0), step)

    source = exp.alias_(table, SOURCE, table=True)
    ctes = []
    live = list[SqlNode]()
    carried = [
        exp.alias_(exp.column(name, SOURCE, quoted=True), f"k{i}") for i, name in enumerate(keep)
    ]
    for step in range(last + 1):
        live = [node for node in live if needed[node] > step]
        columns = [*carried, *(exp.column(printer.names[node]) for node in live)]
        columns += map(printer.definition, new[step])
        if len(columns) > _MOST_COLUMNS:
            raise TooLong(
                f"a step takes {len(columns)} columns, and databases allow {_MOST_COLUMNS}"
            )
        select = exp.Select(expressions=columns or [exp.alias_(literal(0), "v0")]).from_(
            source, copy=False
        )
        alias = exp.TableAlias(this=exp.to_identifier(f"lpq_step_{step}"))
        ctes.append(
            exp.CTE(this=select, alias=alias, materialized=dialect in _MATERIALIZING or None)
        )
        source = exp.to_table(f"lpq_step_{step}")
        live = live + new[step]
        carried = [exp.column(f"k{i}") for i in range(len(keep))]
    results = [
        *zip(keep, carried, strict=True),
        *((name, printer.value(node)) for name, node in outputs.items()),
    ]
    columns = [exp.alias_(value, name, quoted=True, copy=False) for name, value in results]
    return exp.Select(expressions=columns, with_=exp.With(expressions=ctes)).from_(
        source, copy=False
    )


def _operands(node: SqlNode) -> list[SqlNode]:
    return [each for each in node.arguments if isinstance(each, SqlNode)]


def _in_order(roots: list[SqlNode]) -> Iterator[SqlNode]:
    """Each after its operands, and as soon after as can be, so that few are needed at once."""
    seen = set[SqlNode]()
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        node, is_ready = stack.pop()
        if is_ready:
            yield node
        elif node not in seen:
            seen.add(node)
            stack += [(node, True), *((each, False) for each in reversed(_operands(node)))]


def _named(order: list[SqlNode], roots: list[SqlNode]) -> set[SqlNode]:
    """Those that become columns. A truth value cannot, in some databases."""
    uses = Counter(roots)
    depths = dict[SqlNode, int]()
    named = set[SqlNode]()
    for node in reversed(order):
        for each in _operands(node):
            uses[each] += uses[node] if node.is_truth else 1
    sizes = dict[SqlNode, int]()
    for node in order:
        depths[node] = 1 + max((depths[each] for each in _operands(node)), default=0)
        sizes[node] = len(node.arguments) + sum(sizes[e] for e in _operands(node) if e.is_truth)
        is_large = depths[node] > _DEEPEST or sizes[node] > _LONGEST or node.operation == "column"
        is_result = (
            uses[node] == 1 and node in roots and node.operation == "switch"
        )  # it may be text, and a column is a number
        if (uses[node] > 1 or is_large) and not (node.is_truth or is_result):
            named.add(node)
            depths[node] = 0
    return named


def _named_in(node: SqlNode, named: Any, counts_itself: bool) -> list[SqlNode]:
    """The columns that its expression reads."""
    if counts_itself and node in named:
        return [node]
    return [each for operand in _operands(node) for each in _named_in(operand, named, True)]


def _steps(order: list[SqlNode], named: set[SqlNode]) -> dict[SqlNode, int]:
    """For each column, the first step that can compute it and is not too wide yet."""
    steps = dict[SqlNode, int]()
    first = 1
    count = 0
    for node in filter(named.__contains__, order):
        earlier = [steps[each] for each in _named_in(node, named, False)]
        steps[node] = max(first, 1 + max(earlier)) if earlier else 0
        if (count := count + bool(earlier)) == _NEW_COLUMNS:
            first = max(steps.values())
            count = 0
    return steps


class _Printer:
    def __init__(self, names: dict[SqlNode, str], dialect: str) -> None:
        self.names = names
        self._ignores_nulls = Dialect.get_or_raise(dialect).LEAST_GREATEST_IGNORES_NULLS

    def definition(self, node: SqlNode) -> exp.Expression:
        value = exp.Cast(this=self._expression(node), to=exp.DataType.build("double"))
        return exp.Alias(this=value, alias=exp.to_identifier(self.names[node]))

    def value(self, value: Any) -> exp.Expression:
        if not isinstance(value, SqlNode):
            return literal(value)
        return exp.column(self.names[value]) if value in self.names else self._expression(value)

    def _operand(self, value: Any) -> exp.Expression:
        found = self.value(value)
        is_negative = isinstance(found, exp.Literal) and found.name.startswith("-")
        return (
            exp.Paren(this=found)
            if is_negative or isinstance(found, exp.Binary | exp.Not)
            else found
        )

    def _expression(self, node: SqlNode) -> Any:
        operation = node.operation
        given = node.arguments
        if operation == "column":
            return given[0].copy()
        if operation == "switch":
            return self._switch(node)
        if operation == "any" and all(each.operation == "equal" for each in given):
            subjects, values = zip(*(each.arguments for each in given), strict=True)
            if len(set(subjects)) == 1:
                return exp.In(
                    this=self._operand(subjects[0]), expressions=[*map(self.value, values)]
                )
        if operation in _CHAINS:
            return _chain(_CHAINS[operation], list(map(self._operand, given)))
        if operation == "case":
            *pairs, otherwise = map(self.value, given)
            ifs = [exp.If(this=a, true=b) for a, b in zip(pairs[::2], pairs[1::2], strict=True)]
            return exp.Case(this=None, ifs=ifs, default=otherwise)
        a, b, *_ = *map(self._operand, given), None
        match operation:
            case "divide":
                return exp.Div(this=a, expression=b, typed=True, safe=isinstance(given[1], SqlNode))
            case "power":
                return exp.Pow(this=a, expression=b)
            case "log":
                return exp.Ln(this=exp.Nullif(this=a, expression=literal(0)))
            case "minimum" | "maximum":
                kind = exp.Least if operation == "minimum" else exp.Greatest
                return kind(this=a, expressions=[b], ignore_nulls=self._ignores_nulls)
            case "coalesce":
                return exp.Coalesce(this=a, expressions=[b])
            case "isnan":
                return exp.Is(this=a, expression=exp.Null())
            case "logical_not" if given[0].may_be_null:  # NOT NULL would be NULL
                return (
                    exp.case().when(a, literal(0), copy=False).else_(literal(1), copy=False).eq(1)
                )
            case "logical_not":
                return exp.Not(this=a)
        if operation in _FUNCTIONS:
            return _FUNCTIONS[operation](this=a)
        return _BINARY[operation](this=a, expression=b)

    def _switch(self, node: SqlNode) -> exp.Expression:
        rank, (*values, otherwise) = node.arguments
        as_given = int if node.is_truth else lambda value: value
        ifs = [
            exp.If(this=literal(i), true=literal(as_given(value)))
            for i, value in enumerate(values)
            if value is not otherwise and value != otherwise
        ]
        found = exp.Case(this=self.value(rank), ifs=ifs, default=literal(as_given(otherwise)))
        return exp.EQ(this=found, expression=literal(1)) if node.is_truth else found


def _chain(kind: Any, parts: list[exp.Expression]) -> exp.Expression:
    if len(parts) > _LONGEST:
        groups = (parts[i : i + _LONGEST] for i in range(0, len(parts), _LONGEST))
        return _chain(kind, [exp.Paren(this=_chain(kind, group)) for group in groups])
    return reduce(lambda a, b: kind(this=a, expression=b), parts)
