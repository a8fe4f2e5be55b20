"""Pictures of how well a model does."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from lpq._arguments import check_flag
from lpq._arrays import nonzero_or_one, to_host
from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.report import Validation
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
    ax, handles = style.axes(ax), []
    for i, name in enumerate(name for name in names if name in curves):
        spread = curves.get(f"{name}_std")
        handles.append(style.band(ax, curves["iteration"], curves[name], spread, **style.line(i)))
    style.legend(ax, handles, ["training rows", "held-out rows"][: len(handles)])
    ax.set(xlabel="iteration", ylabel="cost" if shows_cost else "error")
    if not shows_cost:
        ax.set_ylim(bottom=0)
    return ax


def roc(result: Validation, *, ax: Axes | None = None) -> Axes:
    """The ROC curve of each class against the rest, from the result of `lpq.validate`.

    Of two classes only the second is drawn. Of more than seven, the five worst stand out.
    """
    classes, areas = _checked(result, "roc").classes.tolist(), result.class_auc
    drawn = [code for code, label in enumerate(classes) if label in result.roc]
    named = drawn[-1:] if len(classes) == 2 else drawn
    ax, handles = style.axes(ax, 5.6, 4.8), []

    def draw(code: int, **look: Any) -> Any:
        curve = result.roc[classes[code]]
        return ax.plot(curve["false_positive_rate"], curve["true_positive_rate"], **look)[0]

    if len(drawn) > len(style.COLOURS):
        named = sorted(drawn, key=lambda code: areas[code])[:5]
        for code in set(drawn) - set(named):
            draw(code, color="#BBBBBB", lw=0.6)
    for i, code in enumerate(named):
        handles.append(draw(code, **style.line(i)))
    ax.plot([0, 1], [0, 1], color=style.GREY, lw=0.5)
    style.legend(
        ax, handles, [f"{style.text(classes[c])}, pooled AUC {areas[c]:.3f}" for c in named]
    )
    ax.set(xlabel="false positive rate", ylabel="true positive rate", aspect="equal")
    return ax


def confusion_matrix(result: Validation, *, ax: Axes | None = None) -> Axes:
    """What the held-out rows of each class were taken for, from the result of `lpq.validate`."""
    counts, ax = _checked(result, "confusion_matrix").confusion_matrix, style.axes(ax, 6, 5)
    percent = 100 * counts / nonzero_or_one(counts.sum(axis=1, keepdims=True))
    style.heat_map(ax, percent, "% of the true class", cmap="Blues", norm=PowerNorm(0.5, 0, 100))
    for (row, column), value in np.ndenumerate(percent) if len(counts) <= 12 else ():
        ink = "white" if value > 35 else "black"
        ax.text(column, row, f"{value:.0f}", color=ink, ha="center", va="center")
    for axis in ax.xaxis, ax.yaxis:
        style.ticks(axis, result.classes.tolist())
    ax.set(xlabel="predicted", ylabel="true", aspect="equal")
    return ax


def rejection_curve(source: Any, *, ax: Axes | None = None) -> Axes:
    """Accuracy against the share rejected, from `lpq.validate` or `lpq.rejection_curve`."""
    curve = (
        source
        if isinstance(source, Mapping)
        else _checked(source, "rejection_curve").rejection_curve
    )
    ax, is_steady = style.axes(ax), curve["rejected"] <= 0.95  # the last few rows are mere noise
    ax.plot(curve["rejected"][is_steady], curve["accuracy"][is_steady], color=style.BLUE)
    ax.set(xlabel="share of the rows rejected", ylabel="accuracy on the rest", xlim=(0, 1))
    ax.set_ylim(top=min(ax.get_ylim()[1], 1.002))
    return ax


def _checked(result: Any, name: str) -> Validation:
    if not isinstance(result, Validation):
        raise TypeError(f"{name} takes the result of lpq.validate(model, X, y).")
    return result


def _of_model(model: Any) -> dict[str, Any] | None:
    final = FittedPipeline.with_prototypes(model, "learning_curves").final
    if not hasattr(final, "cost_history_"):
        return None
    curves = {"iteration": np.arange(final.n_iter_ + 1), "cost": to_host(final.cost_history_)}
    if hasattr(final, "validation_history_"):
        curves["held_out_cost"] = to_host(final.validation_history_)
    return curves
