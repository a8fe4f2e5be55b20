"""Pictures of a model of the time to an event."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.validation.results import Validation
from lpq._printing import plain_text
from lpq.plot import _style as style


def survival(source: Any, *, ax: Axes | None = None) -> Axes:
    """Of a fitted `Survival`: the Kaplan–Meier curve of all rows, and of each strong prototype's.

    Of its validation: the predicted against the observed risk at the validation's `time`.
    """
    if isinstance(source, Validation):
        return _calibration(source, ax)
    model: Any = FittedPipeline.offering("survival curves", source, "survival").model
    shown = [card.position for card in model.cards()][: len(style.COLOURS)]
    ax = style.axes(ax)
    looks = [{"color": style.GREY, "lw": 2.5}, *map(style.line, range(len(shown)))]
    handles = [
        ax.step(np.r_[0, model.times], np.r_[1, model.curves[k]], where="post", **look)[0]
        for k, look in zip([model.typical_position, *shown], looks, strict=True)
    ]
    style.legend(ax, handles, ["all rows", *(f"prototype {k}" for k in shown)])
    ax.set(xlabel="time", ylabel="share without the event", xlim=(0, None), ylim=(0, 1.02))
    return ax


def _calibration(result: Any, ax: Axes | None) -> Axes:
    if not hasattr(result, "concordance"):
        raise TypeError("survival takes a fitted Survival, or the result of lpq.validate on one.")
    found = result.calibration
    ax = style.axes(ax, 5.2, 4.8)
    ax.plot(found["predicted"], found["observed"], "o-", color=style.colour(0))
    ax.vlines(found["predicted"], found["low"], found["high"], color=style.colour(0), alpha=0.6)
    ax.axline((0, 0), slope=1, color=style.GREY, lw=0.5)
    limits = (0, max(*ax.get_xlim(), *ax.get_ylim()))
    time = plain_text(result.time)
    ax.set(xlabel=f"predicted risk by {time}", ylabel="observed risk", xlim=limits, ylim=limits)
    return ax
