"""A sum of one traced term over the features, as the kernels take it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lpq._terms.formula import LEAVES, Formula, Program

WITHOUT_KERNEL = frozenset({"sin", "cos", "atan", "acos", "asinh"})
"""Operations that have exact slopes, but only in array code."""

_OPERATORS = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "negative": "-{}",
    "less": "{} < {}",
    "less_equal": "{} <= {}",
    "equal": "{} == {}",
}


class TermSpec(NamedTuple):
    """The term, and the numbers that it is for."""

    formula: Formula
    domain: str


def printed(program: Program, spelling: Mapping[str, str]) -> Iterator[str]:
    """Each step in Python or C, with step i called vi. What is not spelt out is a plain call."""
    for name, *operands in program.steps:
        call = f"{name}({', '.join(['{}'] * len(operands))})"
        pattern = spelling.get(name) or _OPERATORS.get(name, call)
        yield pattern.format(*(operands if name in LEAVES else (f"v{i}" for i in operands)))
