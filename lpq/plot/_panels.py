"""The marks of one column's effect: a line or dots, a band, and the distribution of the rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from lpq._inspection.explanation.effects import Curve
from lpq._printing import as_text, plain_text
from lpq.plot import _style as style

_LEVELS = 12
_BINS = 16
_SKEWED = 0.1  # of a column's range: if half of its rows lie within so little, its axis is bent
_HISTOGRAM: dict[str, Any] = {"color": "#DDE2E8", "lw": 0, "zorder": 0}
_HISTOGRAM_HEIGHT = 0.22  # of a panel


class Panel(NamedTuple):
    """What is drawn of one column."""

    name: Any
    curve: Curve
    band: NDArray[Any] | None  # its half width, beside each of the curve's values


def limits_of(panels: Sequence[Panel]) -> tuple[float, float]:
    """For all of them, with room for the histograms."""
    parts = [np.zeros(1), *(panel.curve.values.ravel() for panel in panels)]
    banded = ((curve.values, band) for _, curve, band in panels if band is not None)
    parts += [(values + way * band).ravel() for values, band in banded for way in (-1, 1)]
    low = np.nanmin(every := np.concatenate(parts))
    high = np.nanmax(every)
    span = high - low or 1
    return low - _HISTOGRAM_HEIGHT * span, high + 0.05 * span


def line(
    ax: Axes, x: Any, values: NDArray[Any], band: Any, code: int, look: dict[str, Any]
) -> None:
    if band is not None:
        mean = values[:, code]
        spread = band[:, code]
        ax.fill_between(x, mean - spread, mean + spread, color=look["color"], alpha=0.2, lw=0)
    ax.plot(x, values[:, code], **look)


def _dots(ax: Axes, x: Any, lines: Any, panel: Panel, code: int, look: dict[str, Any]) -> None:
    """For those places of the curve."""
    if panel.band is not None:
        mean = panel.curve.values[lines, code]
        spread = panel.band[lines, code]
        ax.vlines(x, mean - spread, mean + spread, color=look["color"], lw=5, alpha=0.25)
    ax.plot(x, panel.curve.values[lines, code], style.marker(code), color=look["color"], ms=5)


def _bars(ax: Axes, x: Any, shares: NDArray[Any], widths: Any, **options: Any) -> None:
    heights = _HISTOGRAM_HEIGHT * shares / (shares.max() or 1)
    ax.bar(x, heights, widths, transform=ax.get_xaxis_transform(), **_HISTOGRAM, **options)


def draw_levels(ax: Axes, panel: Panel, codes: list[int], look: Any) -> None:
    """Of many, the commonest. Unordered ones are sorted by their effect."""
    curve = panel.curve
    lines = np.sort(np.argsort(-curve.shares, stable=True)[:_LEVELS])
    if curve.column.kind == "unordered" and len(codes) == 1:
        lines = lines[np.lexsort((curve.values[lines, 0], np.isnan(curve.places[lines])))]
    x = np.arange(len(lines))
    offsets = np.linspace(-0.4, 0.4, len(codes) + 2)[1:-1]
    _bars(ax, x, curve.shares[lines], 0.8)
    for code, offset in zip(codes, offsets, strict=True):
        _dots(ax, x + offset, lines, panel, code, look(code))
    names = ["missing" if cell is None else as_text(cell) or "blank" for cell in curve.cells[lines]]
    is_crowded = len(names) * max(map(len, names), default=0) > 30
    slant: dict[str, Any] = (
        {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    )
    ax.set_xticks(x, map(style.text, names), fontsize="small", **slant, **style.LITERAL)
    if len(lines) < len(curve.places):
        ax.set_xlabel(f"the commonest {len(lines)} of {len(curve.places)}", fontsize="small")


def draw_numbers(ax: Axes, panel: Panel, codes: list[int], look: Any) -> None:
    """A gap stands to the right of the largest number."""
    curve = panel.curve
    is_known = ~np.isnan(curve.places)
    x = curve.places[is_known]
    shares = curve.shares[is_known]
    if not len(x):
        return
    ticks, (there, back) = _axis(ax, x, shares, curve)
    low, high = there(x[[0, -1]])
    step = (high - low) / _BINS or 1.0
    heights, edges = np.histogram(
        there(x),
        _BINS + 1,
        (low - step / 2, high + step / 2 + step * (low == high)),
        weights=shares,
    )
    gap = float(back(high + 3 * step))
    band = None if panel.band is None else panel.band[is_known]
    for code, offset in zip(codes, np.linspace(-1, 1, len(codes) + 2)[1:-1], strict=True):
        line(ax, x, curve.values[is_known], band, code, look(code))
        if not is_known.all():
            _dots(ax, [back(there(gap) + offset * step)], [-1], panel, code, look(code))
    lefts = edges[:-1]
    rights = edges[1:]
    if not is_known.all():
        heights = np.r_[heights, curve.shares[-1]]
        lefts = np.r_[lefts, high + 2.5 * step]
        rights = np.r_[rights, high + 3.5 * step]
        ticks = {tick: text for tick, text in ticks.items() if there(tick) < high - step} | {
            gap: "missing"
        }
    _bars(ax, back(lefts), heights, back(rights) - back(lefts), align="edge")
    ax.set_xticks(list(ticks), list(ticks.values()), fontsize="small", **style.LITERAL)
    ax.set_xlim(back(lefts[0]), back(rights[-1] + step * (not is_known.all())))


def _axis(
    ax: Axes, x: NDArray[Any], shares: NDArray[Any], curve: Curve
) -> tuple[dict[float, str], Any]:
    """The ticks, and the ways to and from even spacing. A long tail is drawn in."""
    places = np.searchsorted(np.cumsum(shares), np.sum(shares) * np.array([0.5, 0.85]))
    middle, upper = x[places.clip(max=len(x) - 1)]
    ways: Any = np.asarray, np.asarray
    is_whole = bool((x == x.round()).all())
    ticks = np.array(MaxNLocator(4, integer=is_whole, steps=[1, 2, 5, 10]).tick_values(x[0], x[-1]))
    if curve.column.tick:
        ticks = np.linspace(x[0], x[-1], 7)[1::2]
    elif (
        x[0] >= 0
        and 0 < upper < 3 * _SKEWED * x[-1]
        and middle < _SKEWED * x[-1]
        and len(x) > _LEVELS
    ):
        unit = 10 ** np.floor(np.log10(max(middle, upper / 10, is_whole)))
        ways = lambda v: np.arcsinh(np.asarray(v) / unit), lambda v: unit * np.sinh(v)
        ax.set_xscale("function", functions=ways)
        decades = int(np.log10(x[-1] / unit))
        powers = unit * 10.0 ** np.arange(0, decades + 1, 1 + decades // 4)
        ticks = np.r_[0, powers, 3 * powers[: None if decades < 2 else 0]]
    ticks = ticks[(x[0] <= ticks) & (ticks <= x[-1])]
    return {tick: plain_text(curve.column.cell(tick)) for tick in ticks.tolist()}, ways
