"""Pictures along the features: prototypes, relevances, Λ and the shares of a decision."""

from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from lpq._arguments import check_count, check_flag, is_auto
from lpq._arrays import nonzero_or_one
from lpq._inspection.description import Description, describe
from lpq._inspection.explanation import Explanation, shares_of
from lpq._inspection.report import LEVEL, Validation
from lpq.plot import _style as style

_FEW = 30  # features that can each have a name on an axis
_TELLING = 0.25  # standard deviations from the mean, from which on a level is written out
_PIXELS = 1000


def prototypes(
    source: Any,
    X: Any = None,
    *,
    z_scores: bool | str = "auto",
    top: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each prototype as a profile or a spectrum; of more than seven classes, as a heat map.

    Parameters
    ----------
    source : fitted model, Description or Validation
        A validation adds the spread over its runs.
    X : array or data frame, optional
        The training rows of a model, as in `lpq.describe`.
    z_scores : bool or "auto", default="auto"
        Standard deviations from the mean, or the table's own units. "auto" keeps those for a
        spectrum: over 30 columns that are named by numbers or run smoothly.
    top : int, optional
        Show only that many of the most relevant features. By default 30, or a whole spectrum.
    """
    found = _summary(source, X)
    shown, labels = _shown(found, top), found.prototype_labels
    classes, codes = np.unique(labels, return_inverse=True)
    is_curve, is_many = top is None and _is_spectrum(found), len(classes) > len(style.COLOURS)
    if not is_curve and len(shown) < len(
        found.feature_names
    ):  # a selection has no order of its own
        shown = shown[np.argsort(found.prototype_z_scores[0, shown])]
    if is_auto(z_scores):
        z_scores = is_many or not is_curve
    name = (
        "prototype_z_scores" if check_flag("z_scores, unless 'auto',", z_scores) else "prototypes"
    )
    is_mixed = found.prototypes.dtype == object
    if is_mixed and not z_scores:
        raise ValueError("Levels, dates and numbers share no axis. Leave z_scores at 'auto'.")
    values, spread = getattr(found, name)[:, shown], getattr(found, f"{name}_std", None)
    names, unit = [found.feature_names[i] for i in shown], "standard deviations from the mean"
    levels = (
        np.where(np.abs(values) > _TELLING, found.prototypes[:, shown], 0.0) if is_mixed else values
    )
    if not z_scores:
        unit = "value" if found.units_after is None else f"value after {found.units_after}"
    ax = style.axes(ax, 7.5, 5 if is_many else 4.2)
    if is_many:
        style.heat_map(ax, values, unit, **({} if z_scores else {"cmap": style.UNSIGNED}))
        style.ticks(ax.xaxis, names)
        middles = np.bincount(codes, np.arange(len(codes))) / np.bincount(codes)
        style.ticks(ax.yaxis, classes.tolist(), places=middles)
        if is_mixed:
            _name_levels(ax, levels, np.indices(values.shape)[0], offset=0)
        return ax
    x, handles = _feature_axis(ax, names, is_curve), {}
    for j, code in enumerate(codes.tolist()):
        look = style.line(code) | ({"lw": 1.2} if is_curve else {"marker": style.marker(code)})
        handles[code] = style.band(
            ax, x, values[j], None if spread is None else spread[j, shown], **look
        )
    if is_mixed:
        _name_levels(ax, levels, values, offset=9)
    if z_scores:
        ax.axhline(0, color=style.GREY, lw=0.5, zorder=0)
    ax.set_ylabel(unit, **style.LITERAL)
    style.legend(ax, [handles[code] for code in range(len(classes))], classes.tolist())
    return ax


def relevances(
    source: Any, X: Any = None, *, top: int | None = None, ax: Axes | None = None
) -> Axes:
    """The relevances: bars for up to 30 features, and else a profile with its peaks named.

    A validation adds the spread over its runs, and a star for each feature with p ≤ 0.05.

    Parameters
    ----------
    source, X
        As in `prototypes`.
    top : int, optional
        Bars for that many of the most relevant features, however many there are.
    """
    found = _summary(source, X)
    values = _needed(found, "relevances", "a learned metric, as GRLVQ and GMLVQ have")
    spread, p_values = (getattr(found, name, None) for name in ("relevances_std", "p_values"))
    is_found = np.zeros(len(values), bool) if p_values is None else p_values <= LEVEL
    tips = values if spread is None else values + spread
    stars: dict[str, Any] = {"marker": "*", "color": "black"}
    if top is None and len(values) > _FEW:
        ax = style.axes(ax, 7.5)
        x = _profile(ax, found.feature_names, values, spread)
        marks = ax.scatter(x[is_found], values[is_found], s=30, zorder=3, lw=0, **stars)
        ax.set(ylabel="relevance", ylim=(0, 1.15 * tips.max() or 1))
    else:
        order = np.argsort(-values, stable=True)[: None if top is None else check_count("top", top)]
        ax = _bars(
            ax,
            values[order],
            [found.feature_names[i] for i in order],
            None if spread is None else spread[order],
        )
        places = np.flatnonzero(is_found[order])
        marks = ax.scatter(tips[order][places] + 0.03 * tips.max(), places, **stars)
        ax.set(xlabel="relevance", xlim=(0, None))
    if p_values is not None:
        style.legend(ax, [marks], [f"p ≤ {LEVEL}"])
    return ax


def matrix(source: Any, X: Any = None, *, top: int | None = None, ax: Axes | None = None) -> Axes:
    """Λ = ΩᵀΩ, without the data's null space. Of local matrices it is the mean.

    Parameters
    ----------
    source : fitted model or Description
    X, top
        As in `prototypes`.
    """
    found = _summary(source, X)
    vectors = _needed(found, "eigenvectors", "one fitted model with a matrix, such as a GMLVQ")
    shown = _shown(found, top)
    shown = shown[:: -(-len(shown) // _PIXELS)]
    ax, vectors = style.axes(ax, 6.8, 5.6), vectors[:, shown]
    style.heat_map(ax, vectors.T * found.eigenvalues @ vectors, "Λ")
    ax.set_aspect("equal")
    for axis in ax.xaxis, ax.yaxis:
        style.ticks(axis, [found.feature_names[i] for i in shown])
    return ax


def eigenvalues(source: Any, X: Any = None, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """The `top` largest eigenvalues of Λ. All sum to 1. `source` and `X` are as in `prototypes`."""
    found, count = _summary(source, X), check_count("top", top)
    values = _needed(found, "eigenvalues", "a model with a matrix, such as a GMLVQ")
    spread, ax = getattr(found, "eigenvalues_std", None), style.axes(ax)
    shown = values[:count]
    errors = None if spread is None else spread[:count]
    ax.bar(np.arange(1, len(shown) + 1), shown, yerr=errors, color=style.BLUE)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel=f"rank, of {len(values)}", ylabel="eigenvalue of Λ", xlim=(0.4, len(shown) + 0.6))
    return ax


def shares(
    explanation: Explanation, row: int = 0, *, top: int | None = None, ax: Axes | None = None
) -> Axes:
    """The shares in one row of `lpq.explain`'s result: bars, or for over 30 features a profile.

    With `top`, there are bars for that many of the largest, and one for the sum of the rest.
    """
    if not isinstance(explanation, Explanation):
        raise TypeError("shares takes the result of lpq.explain(model, X).")
    table, names = explanation.row(row), explanation.feature_names
    rival, label = style.text(explanation.rival_label[row]), style.text(explanation.label[row])
    title = f"← for {rival}     share of the margin     for {label} →"
    if top is None and len(names) > _FEW:
        ax, values = style.axes(ax, 7.5, 5), shares_of(explanation, row)
        _profile(ax, names, values, None)
        ax.axhline(0, color=style.GREY, lw=0.8)
        ax.set_ylabel(title, **style.LITERAL)
        return ax
    count = _FEW if top is None else check_count("top", top)
    names, values = list(table["feature"][:count]), table["share"][:count]
    if len(rest := table["share"][count:]):
        names, values = [*names, f"{len(rest)} others"], np.append(values, rest.sum())
    ax = _bars(ax, values, names, None)
    ax.axvline(0, color=style.GREY, lw=0.8)
    ax.set_xlabel(title, **style.LITERAL)
    return ax


def _name_levels(ax: Axes, cells: NDArray[Any], heights: NDArray[Any], offset: float) -> None:
    """Write each level or date at its mark, that many points above it."""
    look: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "va": "center"}
    look["bbox"] = {"boxstyle": "round,pad=0.1", "fc": "white", "ec": "none", "alpha": 0.7}
    for (j, column), cell in np.ndenumerate(cells):
        if cell is not None and not isinstance(cell, float):
            place = column, heights[j, column]
            ax.annotate(
                style.text(cell), place, (0, offset), size="x-small", **look, **style.LITERAL
            )


def _summary(source: Any, X: Any) -> Any:
    if not isinstance(source, Description | Validation):
        return describe(source, X)
    if X is not None:
        raise ValueError(f"X has no effect beside a {type(source).__name__}. Leave it out.")
    _needed(source, "prototypes", "an lpq model with prototypes")
    return source


def _needed(found: Any, name: str, what: str) -> NDArray[Any]:
    if (value := getattr(found, name, None)) is None:
        raise ValueError(f"There are no {name} to draw. They take {what}.")
    return value


def _shown(found: Any, top: int | None) -> NDArray[Any]:
    """The positions of the features to draw, in their order."""
    present = np.flatnonzero(~np.isnan(found.prototype_z_scores).all(axis=0))
    if top is None and _is_spectrum(found):
        return present
    weights = found.relevances
    if weights is None:
        weights = np.ptp(np.nan_to_num(found.prototype_z_scores), axis=0)
    best = np.argsort(-weights[present], stable=True)
    return np.sort(present[best[: _FEW if top is None else check_count("top", top)]])


def _is_spectrum(found: Any) -> bool:
    curve = found.prototypes[0]
    if curve.dtype == object or np.count_nonzero(~np.isnan(curve)) <= _FEW:
        return False
    roughness = np.mean(np.abs(np.diff(curve))) / nonzero_or_one(np.std(curve))
    return bool(roughness < 0.3) or _as_numbers(found.feature_names) is not None


def _as_numbers(names: list[Any]) -> NDArray[Any] | None:
    """Names such as 850 or "852.5", if they rise or fall throughout."""
    with suppress(ValueError, TypeError):
        steps = np.diff(numbers := np.array([float(name) for name in names]))
        if (steps > 0).all() or (steps < 0).all():
            return numbers
    return None


def _feature_axis(ax: Axes, names: list[Any], is_curve: bool) -> NDArray[Any]:
    if not is_curve or (numbers := _as_numbers(names)) is None:
        style.ticks(ax.xaxis, names)
        return np.arange(len(names))
    ax.xaxis.set_inverted(bool(numbers[0] > numbers[-1]))
    return numbers


def _bars(ax: Axes | None, values: NDArray[Any], names: list[Any], spread: Any) -> Axes:
    ax = style.axes(ax, 6.4, max(2.2, 0.9 + 0.22 * min(len(names), 40)))
    colours = np.where(values < 0, style.ORANGE, style.BLUE)
    ax.barh(np.arange(len(values)), values, xerr=spread, color=colours, error_kw={"lw": 1})
    style.ticks(ax.yaxis, names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    return ax


def _profile(ax: Axes, names: list[Any], values: NDArray[Any], spread: Any) -> NDArray[Any]:
    """A line with up to five of its peaks named, far enough apart to be read. Return its x."""
    x, named = _feature_axis(ax, names, True), list[int]()
    style.band(ax, x, values, spread, color=style.BLUE, lw=1)
    for i in np.argsort(-np.abs(values), stable=True)[: max(len(values) // 10, 5)].tolist():
        if len(named) < 5 and all(abs(x[i] - x[j]) > 0.13 * np.ptp(x) for j in named):
            named.append(i)
            reach, way = 0 if spread is None else spread[i], -1 if values[i] < 0 else 1
            ax.errorbar(x[i], values[i], reach, fmt=".", color="black", lw=0.8, ms=4)
            place: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "va": "center"}
            tip = x[i], values[i] + way * reach
            ax.annotate(
                style.text(names[i]), tip, (0, 8 * way), size="small", **place, **style.LITERAL
            )
    ax.margins(y=0.1)
    return x
