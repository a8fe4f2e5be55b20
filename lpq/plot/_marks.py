"""Ways to draw a number for each feature: along a spectrum, or in a row for each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from lpq._inspection.spectra import as_numbers
from lpq.plot import _style as style

_PEAKS = 5  # that are named
_APART = 0.015  # of the axis: what makes a peak its own
_NAME_WIDTH = 0.14  # what a name takes


def channel_axis(ax: Axes, names: list[Any]) -> NDArray[Any]:
    """Label x for a spectrum, and return each channel's place."""
    if (numbers := as_numbers(names)) is None:
        style.ticks(ax.xaxis, names, most=0)
        ax.set_xlabel("channel")
        return np.arange(len(names))
    ax.xaxis.set_inverted(bool(numbers[0] > numbers[-1]))
    ax.set_xlabel("position in the spectrum")
    return numbers


def profile(ax: Axes, names: list[Any], values: NDArray[Any], spread: Any) -> NDArray[Any]:
    """A line with its highest peaks named. Return its x."""
    x = channel_axis(ax, names)
    sizes = np.abs(values)
    style.band(ax, x, values, spread, color=style.SLATE, lw=1)
    around = maximum_filter1d(sizes, 2 * max(round(_APART * len(x)), 1) + 1)
    peaks = np.flatnonzero((sizes == around) & (sizes > 0))
    peaks = peaks[np.argsort(-sizes[peaks], stable=True)[:_PEAKS]]
    span = np.ptp(np.r_[values, 0]) or 1
    placed = list[tuple[float, float]]()
    for i in peaks[::-1]:  # the name of a higher peak goes above that of a neighbour
        way = -1 if values[i] < 0 else 1
        height = sizes[i] + 0.06 * span
        for place, other in sorted(placed, key=lambda each: abs(each[1])):
            is_near = abs(x[i] - place) < _NAME_WIDTH * np.ptp(x)
            if is_near and abs(way * height - other) < 0.07 * span:
                height = abs(other) + 0.075 * span
        placed.append((x[i], way * height))
        line = {"arrowstyle": "-", "lw": 0.5, "color": style.GREY, "shrinkA": 0}
        look: dict[str, Any] = {"ha": "center", "va": "center", "size": "small", "arrowprops": line}
        ax.annotate(style.text(names[i]), (x[i], values[i]), placed[-1], **look, **style.LITERAL)
        ax.update_datalim([(x[i], way * (height + 0.03 * span))])
    ax.autoscale_view()
    return x


def signed_profile(
    ax: Axes, names: list[Any], values: NDArray[Any], colours: Sequence[str], title: str
) -> Axes:
    """A `profile` that is filled in one colour below 0, and in another above."""
    x = profile(ax, names, values, None)
    for part, colour in zip((values.clip(max=0), values.clip(min=0)), colours, strict=True):
        ax.fill_between(x, part, color=colour, alpha=0.6, lw=0)
    ax.set_ylabel(title, **style.LITERAL)
    return ax


def feature_rows(ax: Axes | None, names: list[Any], inches: float = 0.22) -> Axes:
    """Axes with a row of that height for each name, the first on top."""
    ax = style.axes(ax, 6.4, max(2.2, 0.9 + inches * min(len(names), 40)))
    style.ticks(ax.yaxis, names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    return ax


def bars(
    ax: Axes | None, values: NDArray[Any], names: list[Any], spread: Any, colours: Any = style.SLATE
) -> Axes:
    ax = feature_rows(ax, names)
    ax.barh(np.arange(len(values)), values, xerr=spread, color=colours, error_kw={"lw": 1})
    return ax


def signed_bars(
    ax: Axes | None,
    names: list[Any],
    values: NDArray[Any],
    count: int,
    colours: Sequence[str],
    title: str,
) -> Axes:
    """`bars` for so many of the largest and for the sum of the rest, coloured by their sign."""
    shown, rest = np.split(np.argsort(-np.abs(values), stable=True), [count])
    names = [names[i] for i in shown] + [f"{len(rest)} others"] * bool(len(rest))
    values = np.r_[values[shown], values[rest].sum()][: len(names)]
    ax = bars(ax, values, names, None, np.where(values < 0, *colours))
    ax.axvline(0, color=style.GREY, lw=0.8)
    ax.set_xlabel(title, **style.LITERAL)
    return ax


def dots(ax: Axes, x: NDArray[Any], y: NDArray[Any], spread: Any, code: int) -> Any:
    """In the look of that class, each within one standard deviation if that is known."""
    if spread is not None:
        ax.hlines(y, x - spread, x + spread, color=style.colour(code), lw=1, alpha=0.6)
    ax.set_yticks(np.arange(len(y) - 1) + 0.5, minor=True)
    ax.tick_params(axis="y", which="minor", length=0)
    ax.grid(visible=True, axis="y", which="minor", color="#E5E5E5", lw=0.6)
    return ax.plot(x, y, color=style.colour(code), marker=style.marker(code), ms=5, ls="")[0]


def name_levels(
    ax: Axes, cells: NDArray[Any], x: NDArray[Any], y: NDArray[Any], *, beside: bool
) -> None:
    """Write each level or date on its mark, or beside it toward 0."""
    look: dict[str, Any] = {"textcoords": "offset points", "va": "center", "size": "x-small"}
    look["bbox"] = {"boxstyle": "round,pad=0.1", "fc": "white", "ec": "none", "alpha": 0.7}
    for place, cell in np.ndenumerate(cells):
        if cell is not None and not isinstance(cell, float | np.floating):
            way = -int(np.sign(x[place])) * beside
            look["ha"] = ("center", "left", "right")[way]
            ax.annotate(
                style.text(cell), (x[place], y[place]), (7 * way, 0), **look, **style.LITERAL
            )
