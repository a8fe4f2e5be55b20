"""What a section is made of. The template escapes all of it."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from lpq._printing import Table, cell_texts

WIDTH = 5.4
"""Inches of a picture, at which its text can still be read on a phone."""

SPECTRUM = 6.4, 3.8
"""Those of a spectrum."""


class Grid(NamedTuple):
    """A table as text."""

    titles: list[str]
    rows: list[tuple[str, ...]]
    is_number: list[bool]  # for each column

    @staticmethod
    def of(table: Table) -> "Grid":
        rows = list(zip(*map(cell_texts, table.values()), strict=True))
        return Grid(list(map(str, table)), rows, [c.dtype.kind in "fiu" for c in table.values()])


class Picture(NamedTuple):
    """An SVG as a data URL. The browser sets its text, in any script, and runs nothing in it."""

    url: str
    caption: str
    size: str  # "small", "usual" or "wide"

    @staticmethod
    def of(
        draw: Callable[..., Any],
        *given: Any,
        caption: str,
        size: tuple[float, float] = (WIDTH, 4.6),
    ) -> "Picture":
        figure = Figure(size, layout="constrained")
        file = io.BytesIO()
        (ax := figure.subplots()).spines[["top", "right"]].set_visible(False)
        settings = {"svg.fonttype": "none", "svg.hashsalt": "lpq", "svg.image_inline": True}
        with matplotlib.rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            draw(*given, ax=ax)
            figure.savefig(file, format="svg", bbox_inches="tight", metadata={"Date": None})
        url = f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"
        return Picture(url, caption, ("usual", "wide", "small")[int(np.sign(size[0] - WIDTH))])


class Points(NamedTuple):
    """A list with bullets."""

    points: list[str]


class Box(NamedTuple):
    """A box on one prototype."""

    heading: str
    text: str
    ranges: list[str]
    nearest: Grid


class Boxes(NamedTuple):
    """Side by side."""

    cards: list[Box]


Block: TypeAlias = str | Grid | Points | Boxes | list[Picture]
"""A paragraph, a table, a list, cards, or pictures side by side."""
