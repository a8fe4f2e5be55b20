"""Pictures of a regression's held-out rows, and of rows against a detector's limit."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from lpq._arrays import to_host
from lpq._inspection.explanation.explain import explain
from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.validation.results import Validation
from lpq._printing import Table
from lpq._rows.blocks import SAMPLE, sample_positions
from lpq.plot import _style as style

_NAMED = 3  # rows


def predictions(result: Validation, *, ax: Axes | None = None) -> Axes:
    """Predicted against observed, from `lpq.validate` on a regressor. The worst rows are named."""
    found = _held_out(result, "predictions")
    ax = style.axes(ax, 5.2, 5)
    _rows(ax, found["true"], found["predicted"], found["row"], np.abs(found["residual"]))
    middle = float(np.median(found["true"]))
    ax.axline((middle, middle), slope=1, color=style.GREY, lw=0.8)
    ax.set(xlabel="observed", ylabel="predicted, when held out")
    both = *ax.get_xlim(), *ax.get_ylim()
    ax.set(xlim=(min(both), max(both)), ylim=(min(both), max(both)), aspect="equal")
    ax.locator_params(nbins=5)
    return ax


def residuals(result: Validation, *, ax: Axes | None = None) -> Axes:
    """Observed less predicted, against predicted. A bend or a funnel is worth a look."""
    found = _held_out(result, "residuals")
    ax = style.axes(ax)
    _rows(ax, found["predicted"], found["residual"], found["row"], np.abs(found["residual"]))
    ax.axhline(0, color=style.GREY, lw=0.8)
    ax.set(xlabel="predicted, when held out", ylabel="observed − predicted")
    return ax


def novelty(model: Any, X: Any, *, ax: Axes | None = None) -> Axes:
    """Each row of X against the limit of a fitted `NoveltyDetector`. The oddest are named."""
    FittedPipeline.offering("a limit", model, "novelty")
    found: Any = explain(model, X)
    heights = to_host(found.remoteness)
    is_odd = to_host(found.odd)
    ax = style.axes(ax, 7)
    places = np.arange(len(heights))
    handles = list[Any]()
    for code, rows in (0, ~is_odd), (3, is_odd):
        look: dict[str, Any] = {"color": style.colour(code), "marker": style.marker(code)}
        handles.append(ax.scatter(places[rows], heights[rows], 18, lw=0, **look))
    _name(ax, places, heights, found.row_ids, heights * is_odd)
    handles.append(ax.axhline(1, color=style.GREY, lw=1, ls="--"))
    style.legend(ax, handles, ["genuine", "odd", "limit"], above=True)
    ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    ax.set(xlabel="position of the row", ylabel="distance, in times the limit", yscale="log")
    return ax


def _held_out(result: Any, name: str) -> Table:
    if not isinstance(result, Validation) or "residual" not in result.predictions:
        raise TypeError(f"{name} takes the result of lpq.validate on a regressor.")
    return result.predictions


def _rows(ax: Axes, x: NDArray[Any], y: NDArray[Any], ids: Any, sizes: NDArray[Any]) -> None:
    """Some of them, with those of the largest sizes."""
    shown = np.union1d(sample_positions(len(x), SAMPLE), np.argsort(-sizes)[:_NAMED])
    ax.scatter(x[shown], y[shown], np.clip(6000 / len(shown), 4, 22), style.SLATE, alpha=0.6, lw=0)
    _name(ax, x, y, ids, sizes)


def _name(ax: Axes, x: NDArray[Any], y: NDArray[Any], ids: Any, sizes: NDArray[Any]) -> None:
    look: dict[str, Any] = {"textcoords": "offset points", "size": "x-small", **style.LITERAL}
    for i in np.argsort(-sizes, stable=True)[: min(_NAMED, np.count_nonzero(sizes))]:
        ax.annotate(style.text(ids[i]), (x[i], y[i]), (3, 3), **look)
