"""Pictures of how well a model does."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from lpq._arguments import check_flag
from lpq._arrays import nonzero_or_one, to_host
from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.validation.findings import held_out_of
from lpq._inspection.validation.outcomes.class_curves import roc_band
from lpq._inspection.validation.panels import Panels
from lpq._inspection.validation.results import Validation
from lpq._printing import short_text
from lpq.plot import _style as style


def learning_curves(source: Any, *, cost: bool | str = "auto", ax: Axes | None = None) -> Axes:
    """The course of training, iteration by iteration.

    Parameters
    ----------
    source : Validation or fitted model
        A validation has the errors on training and held-out rows, and the cost, with their spread.
        A model has its cost, and with `early_stopping` that of its held-out rows.
    cost : bool or "auto", default="auto"
        The cost in place of the errors. "auto" takes the errors where they are known.
    """
    is_validation = isinstance(source, Validation)
    shows_cost = not is_validation if cost == "auto" else check_flag("cost, unless 'auto',", cost)
    curves = source.learning_curves if is_validation else _of_model(source)
    if curves is None or not (is_validation or shows_cost):
        raise ValueError(
            "There are no such curves. Pass the result of lpq.validate on an LVQ model."
        )
    names = ("cost", "held_out_cost") if shows_cost else ("training_error", "test_error")
    ax = style.axes(ax)
    handles = []
    for i, name in enumerate(name for name in names if name in curves):
        spread = curves.get(f"{name}_std")
        look = style.line(i) | {"color": (style.GREY, style.SLATE)[i]}
        handles.append(style.band(ax, curves["iteration"], curves[name], spread, **look))
    style.legend(ax, handles, ["training rows", "held-out rows"][: len(handles)])
    ax.set(xlabel="iteration", ylabel="cost" if shows_cost else "error")
    if not shows_cost:
        ax.set_ylim(bottom=0)
    return ax


def roc(result: Any, *, ax: Axes | None = None) -> Axes:
    """The ROC curve of each class against the rest, from the result of `lpq.validate`.

    Of two classes only the second is drawn. Of more than seven, the five worst stand out. A band
    holds 95 % of the curves when the rows, or the groups, are resampled.
    """
    classes = _checked(result, "roc").classes.tolist()
    areas = result.class_auc
    drawn = [code for code, label in enumerate(classes) if label in result.roc]
    named = drawn[-1:] if len(classes) == 2 else drawn
    ax = style.axes(ax, 5.6, 4.8)
    handles = []

    def draw(code: int, **look: Any) -> Any:
        curve = result.roc[classes[code]]
        return ax.plot(curve["false_positive_rate"], curve["true_positive_rate"], **look)[0]

    if len(drawn) > len(style.COLOURS):
        named = sorted(drawn, key=lambda code: areas[code])[:5]
        for code in set(drawn) - set(named):
            draw(code, color="#BBBBBB", lw=0.6)
    for code in named:
        handles.append(draw(code, **style.line(code)))
        x, low, high = roc_band(held_out_of(result), code).values()
        ax.fill_between(x, low, high, color=style.colour(code), alpha=0.2, lw=0)
    ax.plot([0, 1], [0, 1], color=style.GREY, lw=0.5)
    titles = [
        "{}, pooled AUC {:.3f} ({:.3f} to {:.3f})".format(
            style.text(classes[code]), areas[code], *result.class_auc_intervals[code]
        )
        for code in named
    ]
    style.legend(ax, handles, titles)
    ax.set(xlabel="false positive rate", ylabel="true positive rate", aspect="equal")
    return ax


def calibration(result: Any, *, ax: Axes | None = None) -> Axes:
    """The share of a class among rows of like probability, from the result of `lpq.validate`.

    Bars are 95 % intervals. Of two classes only the second is drawn, and of more than seven the
    five with the most errors.
    """
    if (curves := _checked(result, "calibration").calibration) is None:
        raise ValueError("This model gives no probabilities. Validate one with predict_proba.")
    classes = result.classes.tolist()
    ax = style.axes(ax, 5.6, 4.8)
    handles = []
    codes = [1] if len(classes) == 2 else list(range(len(classes)))
    if len(classes) > len(style.COLOURS):
        codes = np.argsort(-result.class_errors, stable=True)[:5].tolist()
    for code in codes:
        predicted, observed, low, high = curves[classes[code]].values()
        handles += ax.plot(predicted, observed, marker=style.marker(code), ms=4, **style.line(code))
        ax.vlines(predicted, low, high, color=style.colour(code), lw=0.8, alpha=0.6)
    ax.plot([0, 1], [0, 1], color=style.GREY, lw=0.5)
    style.legend(ax, handles, [classes[code] for code in codes])
    ax.set(xlabel="predicted probability", ylabel="observed share", aspect="equal")
    return ax


def panels(result: Panels, *, ax: Axes | None = None) -> Axes:
    """The score against the number of markers, with its spread, from the result of `lpq.panels`."""
    if not isinstance(result, Panels):
        raise TypeError("panels takes the result of lpq.panels(model, X, y).")
    (_, sizes), (title, scores), (_, spread), *_ = result.table.items()
    style.band(ax := style.axes(ax), sizes, scores, spread, color=style.SLATE, marker="o")
    ax.set(xscale="log", xlabel="markers in the panel", ylabel=title.replace("_", " "))
    ax.set_xticks(sizes, map(str, sizes))
    ax.minorticks_off()
    return ax


def confusion_matrix(result: Any, *, ax: Axes | None = None) -> Axes:
    """How many held-out rows of each class got each label, from the result of `lpq.validate`."""
    counts = _checked(result, "confusion_matrix").confusion_matrix
    ax = style.axes(ax, 6, 5)
    percent = 100 * counts / nonzero_or_one(counts.sum(axis=1, keepdims=True))
    style.heat_map(ax, percent, "% of the true class", cmap="Greys", norm=PowerNorm(0.5, 0, 100))
    for (row, column), value in np.ndenumerate(percent) if len(counts) <= 12 else ():
        ink = "white" if value > 35 else "black"
        ax.text(column, row, short_text(counts[row, column]), color=ink, ha="center", va="center")
    for axis in ax.xaxis, ax.yaxis:
        style.ticks(axis, result.classes.tolist())
    repeats = len(held_out_of(result).rows) / len(result.predictions["row"])
    note = f" (each row counts {repeats:.3g} times)" * (repeats > 1)
    ax.set(xlabel=f"predicted{note}", ylabel="true", aspect="equal")
    return ax


def rejection_curve(source: Any, *, ax: Axes | None = None) -> Axes:
    """Accuracy against the share rejected, from `lpq.validate` or `lpq.rejection_curve`."""
    curve = (
        source
        if isinstance(source, Mapping)
        else _checked(source, "rejection_curve").rejection_curve
    )
    ax, is_steady = style.axes(ax), curve["rejected"] <= 0.95  # the last few rows are mere noise
    ax.plot(curve["rejected"][is_steady], curve["accuracy"][is_steady], color=style.SLATE)
    ax.set(xlabel="share of the rows rejected", ylabel="accuracy on the rest", xlim=(0, 1))
    ax.set_ylim(top=min(ax.get_ylim()[1], 1.002))
    return ax


def _checked(result: Any, name: str) -> Any:
    if not (isinstance(result, Validation) and hasattr(result, name)):
        raise TypeError(f"{name} takes the result of lpq.validate on a classifier.")
    return result


def _of_model(model: Any) -> dict[str, Any] | None:
    final = FittedPipeline.with_prototypes(model, "learning_curves").final
    if not hasattr(final, "cost_history_"):
        return None
    curves = {"iteration": np.arange(final.n_iter_ + 1), "cost": to_host(final.cost_history_)}
    if hasattr(final, "validation_history_"):
        curves["held_out_cost"] = to_host(final.validation_history_)
    return curves
