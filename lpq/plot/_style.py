"""Colours, markers and text that all pictures share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from numpy.typing import NDArray

from lpq._printing import as_text

# Okabe and Ito's colours, which stay apart under each kind of colour blindness. Their yellow is too
# faint for a line. No class is told from another by colour alone.
COLOURS = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000"

# The colours of what belongs to no class.
SLATE = "#4A5568"
GREY = "#777777"

_MARKERS = "os^DvP<X>"
_DASHES = ("-", "--", "-.", ":")
BESIDE = 5  # entries: a longer legend stands beside its axes
SIGNED = "RdBu_r"
UNSIGNED = "cividis"

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""For whatever the user named: a $ is a $."""


def axes(ax: Axes | None, width: float = 6.4, height: float = 4.2) -> Axes:
    if ax is None:
        ax = pyplot.subplots(figsize=(width, height), layout="compressed")[1]
        ax.spines[["top", "right"]].set_visible(False)
    elif not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, got {type(ax).__name__}. Pick one.")
    return ax


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def marker(number: int) -> str:
    return _MARKERS[number % len(_MARKERS)]


def line(number: int) -> dict[str, Any]:
    """28 lines that differ in colour or in dashes."""
    return {"color": colour(number), "linestyle": _DASHES[number % len(_DASHES)]}


def text(name: Any) -> str:
    whole = "".join(c if c.isprintable() else " " for c in as_text(name))
    return whole if len(whole) <= 40 else f"{whole[:22]}…{whole[-17:]}"


def legend(
    ax: Axes,
    handles: Sequence[Any],
    names: Sequence[Any],
    outside: bool = False,
    above: bool = False,
) -> None:
    """Beside the axes if it is long."""
    where: dict[str, Any] = {}
    if above:
        where = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 3, "frameon": False}
        where |= {"columnspacing": 1, "handlelength": 1.6}
    if outside or len(names) > BESIDE:
        where = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "ncols": -(-len(names) // 16)}
    # matplotlib would drop a label that begins with an underscore.
    made = ax.legend(handles, ["-"] * len(names), fontsize="small", **where)
    for entry, name in zip(made.get_texts(), names, strict=True):
        entry.set(text=name if isinstance(name, str) else text(name), **LITERAL)


def ticks(axis: Any, names: Sequence[Any], most: int = 40, places: Any = None) -> None:
    """All the names, or ten of them."""
    shown = np.arange(len(names))
    if len(names) > most:
        shown = np.linspace(0, len(names) - 1, 10).round().astype(int)
    labels = [text(names[i]) for i in shown.tolist()]
    options = dict(LITERAL)
    if axis.axis_name == "x" and len(labels) * max(map(len, labels)) > 55:
        options |= {"rotation": 45 if len(labels) <= 20 else 90, "ha": "right", "va": "center"}
        options["rotation_mode"] = "anchor"
    if len(labels) > 20:
        options["fontsize"] = "small" if len(labels) <= 30 else "x-small"
    axis.set_ticks(shown if places is None else places[shown], labels, **options)


def band(ax: Axes, x: NDArray[Any], mean: NDArray[Any], spread: Any, **style: Any) -> Any:
    """A line, within one standard deviation if that is known."""
    if spread is not None:
        ax.fill_between(x, mean - spread, mean + spread, color=style["color"], alpha=0.2, lw=0)
    return ax.plot(x, mean, **style)[0]


def heat_map(ax: Axes, values: NDArray[Any], label: str, **options: Any) -> None:
    """With a colour bar. Values of both signs get white for 0."""
    largest = np.nanmax(np.abs(values)) or 1
    # In a large picture, a few extreme cells would leave all others white.
    limit = (np.nanquantile(np.abs(values), 0.995) if values.size > 2500 else 0) or largest
    extend = "both" if limit < largest and not options else "neither"
    options = options or {"cmap": SIGNED, "vmin": -limit, "vmax": limit}
    options.setdefault("aspect", "auto")
    ax.figure.colorbar(ax.imshow(values, **options), ax=ax, label=label, extend=extend)
