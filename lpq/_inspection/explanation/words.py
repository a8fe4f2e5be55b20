"""Cells, reasons and rules as text."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from lpq._printing import Table, as_objects, as_text, plain_text, side_by_side

_EXACT = 8  # characters: a number that needs no more is given as it is


class Case(Table):
    """A line for each feature of one row, the largest contribution first."""

    def __init__(self, table: Table, lines: list[str], shown: list[str]) -> None:
        """`lines` are printed above it, and the columns `shown` beside the row's values."""
        super().__init__(table.rows(np.argsort(-np.abs(table["contribution"]), stable=True)))
        self._lines, self._shown = lines, ["value", *shown]

    def __repr__(self) -> str:
        table = Table(feature=self["feature"], contribution=self["contribution"])
        cells = np.array([self[title] for title in self._shown], object)
        table |= zip(self._shown, side_by_side(cells), strict=True)
        table["value"][self["missing"]] = "missing"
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


def reason(name: str, cells: tuple[Any, Any] | None, effect: str) -> str:
    """From the row's cell, which is None for a gap, and the usual one. A band has no cells."""
    if cells is None:
        return f"The band from {name} {effect}."
    (value, usual), relation = texts_of(cells), "where most often it is"
    if value != usual and isinstance(cells[1], float) and not cells[1].is_integer():
        short = plain_text(float(f"{cells[1]:.3g}"))
        is_apart = isinstance(cells[0], float | int) and abs(cells[0] - cells[1]) > 10 * abs(
            float(short) - cells[1]
        )
        usual = short if is_apart else usual
    if cells[0] is None:
        return f"{name} is not known. That {effect}."
    if value == usual:
        return f"{name} is {value}, as is usual. That {effect}."
    if not isinstance(cells[1], str | bool):
        with suppress(TypeError):  # a date that was given as text
            relation = f"{'above' if cells[0] > cells[1] else 'below'} the usual"
    return f"{name} is {value}, {relation} {usual}. That {effect}."


def in_brief(name: str, cells: tuple[Any] | None, contribution: float) -> str:
    """A reason in a few characters."""
    size = f"{float(f'{contribution:.3g}'):+g}"
    return f"{name} ({size})" if cells is None else f"{name} = {texts_of(cells)[0]} ({size})"


def rule_of(ranges: Mapping[int, str], names: Sequence[Any]) -> str:
    """From a card's ranges."""
    return "; ".join(f"{as_text(names[j])} {text}" for j, text in ranges.items())
