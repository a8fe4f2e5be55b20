"""Cells, reasons and rules as text."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from lpq._printing import Table, as_objects, as_text, plain_text, side_by_side

_EXACT = 8  # characters: a number that needs no more is given as it is


class Case(Table):
    """A line for each feature of one row, the largest contribution first."""

    def __init__(self, table: Table, lines: list[str], shown: list[str]) -> None:
        """`lines` are printed above it, and the columns `shown` beside the row's values."""
        super().__init__(table.rows(np.argsort(-np.abs(table["contribution"]), stable=True)))
        self._lines = lines
        self._shown = ["value", *shown]

    def __repr__(self) -> str:
        table = Table(feature=self["feature"], contribution=self["contribution"])
        cells = np.array([self[title] for title in self._shown], object)
        table |= zip(self._shown, side_by_side(cells), strict=True)
        for j in np.flatnonzero(self["missing"]):
            value = self["value"][j]
            table["value"][j] = "missing" if pd.isna(value) else f"{texts_of([value])[0]} (missing)"
        return "\n".join([*self._lines, repr(table)])

    __str__ = __repr__


def texts_of(cells: Sequence[Any]) -> list[str]:
    """Cells of one column, as they were typed if that is short, and else rounded."""
    rounded = side_by_side(as_objects(cells)[:, None])[:, 0]
    exact = [plain_text(cell) for cell in cells]
    return [
        "missing" if cell is None else (own if len(own) <= _EXACT else short) or "blank"
        for cell, own, short in zip(cells, exact, rounded, strict=True)
    ]


def statement(name: str, value: Any, usual: Any = None) -> str:
    """What a cell is, and if a usual value is given, on which side of that it lies."""
    text, usual_text = texts_of([value, value if usual is None else usual])
    if text == usual_text or isinstance(value, str | bool) or isinstance(usual, str | bool):
        return f"{name} is {text}"
    if isinstance(usual, float) and not usual.is_integer():
        short = float(f"{usual:.3g}")
        is_apart = abs(value - usual) > 10 * abs(short - usual)
        usual_text = plain_text(short) if is_apart else usual_text
    sides = ("below", "above") if isinstance(usual, Real | timedelta) else ("before", "after")
    try:
        return f"{name} is {text}, {sides[bool(value > usual)]} the usual {usual_text}"
    except TypeError:  # one date has a time zone, and the other none
        return f"{name} is {text}"


def statement_of_gap(name: str, value: Any) -> str:
    """A wild number and an unknown level count as gaps too."""
    if pd.isna(value):
        return f"{name} is not known"
    return f"{name} is {texts_of([value])[0]}, which counts as not known"


def in_brief(name: str, cells: tuple[Any] | None, contribution: float) -> str:
    """A reason in a few characters."""
    size = f"{float(f'{contribution:.3g}'):+g}"
    return f"{name} ({size})" if cells is None else f"{name} = {texts_of(cells)[0]} ({size})"


def rule_of(ranges: Mapping[int, str], names: Sequence[Any]) -> str:
    """From a card's ranges."""
    return "; ".join(f"{as_text(names[j])} {text}" for j, text in ranges.items())
