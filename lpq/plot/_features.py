"""Pictures along the features: prototypes, relevances, Λ and the shares of a decision."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from lpq._arguments import check_count, check_flag, is_auto
from lpq._inspection.explanation.description import Description, describe, details_of
from lpq._inspection.explanation.explain import Explanation, shares_in
from lpq._inspection.spectra import FEW
from lpq._inspection.validation.findings import LEVEL, Findings, FoldEffects
from lpq.plot import _marks as marks
from lpq.plot import _style as style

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
    """Each prototype as dots or a spectrum; of more than seven classes, as a heat map.

    Parameters
    ----------
    source : fitted model, Description or Validation
        A validation adds the spread over its runs.
    X : array or data frame, optional
        The training rows of a model, as in `lpq.describe`.
    z_scores : bool or "auto", default="auto"
        Standard deviations from the mean, or the table's own units. "auto" keeps those for a
        spectrum: over 30 columns that are named in even steps or run smoothly.
    top : int, optional
        Show only that many of the most relevant features. By default 30, or a whole spectrum.
    """
    found = _summary(source, X)
    shown = _shown(found, top)
    labels = found.prototype_labels
    classes = getattr(found, "classes", np.unique(labels))
    codes = np.searchsorted(classes, labels)
    is_curve = top is None and _is_spectrum(found)
    is_many = len(classes) > len(style.COLOURS)
    if is_auto(z_scores):
        z_scores = is_many or not is_curve
    name = (
        "prototype_z_scores" if check_flag("z_scores, unless 'auto',", z_scores) else "prototypes"
    )
    is_mixed = found.prototypes.dtype == object
    if is_mixed and not z_scores:
        raise ValueError("Levels, dates and numbers share no axis. Leave z_scores at 'auto'.")
    values = getattr(found, name)[:, shown]
    spread = getattr(found, f"{name}_std", None)
    names = [found.feature_names[i] for i in shown]
    unit = "standard deviations from the mean"
    levels = np.where(is_mixed & (np.abs(values) > _TELLING), found.prototypes[:, shown], 0.0)
    if not z_scores:
        unit = "value" if found.units_after is None else f"value after {found.units_after}"
    if is_many:
        ax = style.axes(ax, 7.5, 5)
        style.heat_map(ax, values, unit, **({} if z_scores else {"cmap": style.UNSIGNED}))
        style.ticks(ax.xaxis, names)
        present, places = np.unique(codes, return_inverse=True)
        middles = np.bincount(places, np.arange(len(codes))) / np.bincount(places)
        style.ticks(ax.yaxis, classes[present].tolist(), places=middles)
        marks.name_levels(ax, levels, *np.indices(values.shape)[::-1], beside=False)
        return ax
    spreads = [None] * len(codes) if spread is None else spread[:, shown]
    if is_curve:
        ax = style.axes(ax, 7.5)
        x = marks.channel_axis(ax, names)
        lines = zip(values, spreads, codes, strict=True)
        handles = [style.band(ax, x, *line[:2], lw=1.2, **style.line(line[2])) for line in lines]
        ax.set_ylabel(unit, **style.LITERAL)
    else:
        ax = marks.feature_rows(ax, names, max(0.22, 0.11 * min(len(codes), 4)))
        y = np.arange(len(names)) + np.linspace(-0.5, 0.5, len(codes) + 2)[1:-1, None]
        dots = zip(values, y, spreads, codes, strict=True)
        handles = [marks.dots(ax, *each) for each in dots]
        marks.name_levels(ax, levels, values, y, beside=True)
        ax.set_xlabel(unit, **style.LITERAL)
    if z_scores:
        (ax.axhline if is_curve else ax.axvline)(0, color=style.GREY, lw=0.5, zorder=0)
    by_class = dict(sorted(zip(codes.tolist(), handles, strict=True), key=lambda pair: pair[0]))
    style.legend(ax, [*by_class.values()], classes[list(by_class)].tolist(), above=not is_curve)
    return ax


def relevances(
    source: Any, X: Any = None, *, top: int | None = None, ax: Axes | None = None
) -> Axes:
    """The relevances: bars for the 30 largest, or for a spectrum a profile with its peaks named.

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
    if top is None and _is_spectrum(found):
        ax = style.axes(ax, 7.5)
        x = marks.profile(ax, found.feature_names, values, spread)
        drawn = ax.scatter(x[is_found], values[is_found], s=30, zorder=3, lw=0, **stars)
        ax.set(ylabel="relevance", ylim=(0, None))
    else:
        order = np.argsort(-values, stable=True)[: _count(top)]
        names = [found.feature_names[i] for i in order]
        ax = marks.bars(ax, values[order], names, None if spread is None else spread[order])
        places = np.flatnonzero(is_found[order])
        drawn = ax.scatter(tips[order][places] + 0.03 * tips.max(), places, **stars)
        among = f", the largest {len(order)} of {len(values)}" * (len(order) < len(values))
        ax.set(xlabel=f"relevance{among}", xlim=(0, None))
    if p_values is not None:
        style.legend(ax, [drawn], [f"p ≤ {LEVEL}"])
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
    shown = np.sort(_shown(found, top))
    shown = shown[:: -(-len(shown) // _PIXELS)]
    ax = style.axes(ax, 6.8, 5.6)
    vectors = vectors[:, shown]
    style.heat_map(ax, vectors.T * found.eigenvalues @ vectors, "Λ")
    ax.set_aspect("equal")
    for axis in ax.xaxis, ax.yaxis:
        style.ticks(axis, [found.feature_names[i] for i in shown])
    return ax


def eigenvalues(source: Any, X: Any = None, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """The `top` largest eigenvalues of Λ. All sum to 1. `source` and `X` are as in `prototypes`."""
    found = _summary(source, X)
    count = check_count("top", top)
    values = _needed(found, "eigenvalues", "a model with a matrix, such as a GMLVQ")
    spread = getattr(found, "eigenvalues_std", None)
    ax = style.axes(ax)
    shown = values[:count]
    errors = None if spread is None else spread[:count]
    ax.bar(np.arange(1, len(shown) + 1), shown, yerr=errors, color=style.SLATE)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel=f"rank, of {len(values)}", ylabel="eigenvalue of Λ", xlim=(0.4, len(shown) + 0.6))
    return ax


def shares(
    explanation: Any, row: Any = 0, *, top: int | None = None, ax: Axes | None = None
) -> Axes:
    """The shares in one row of `lpq.explain`'s result, in the colour of the class that they favour.

    There are bars for the `top` largest, by default 30, and one for the sum of the rest. A spectrum
    gets a profile. `row` is as in ``explanation.row``. Of a regressor it draws the contributions.
    """
    if not isinstance(explanation, Explanation):
        raise TypeError("shares takes the result of lpq.explain(model, X).")
    values, verdicts, case, is_curve = shares_in(explanation, row)
    names = explanation.feature_names
    codes, title = verdicts.poles(case)
    colours = list(map(style.colour, codes)) or [style.GREY, style.SLATE]
    if top is None and is_curve:
        return marks.signed_profile(style.axes(ax, 7.5, 5), names, values, colours, title)
    return marks.signed_bars(ax, names, values, _count(top), colours, title)


def _count(top: int | None) -> int:
    return FEW if top is None else check_count("top", top)


def _summary(source: Any, X: Any) -> Any:
    if not isinstance(source, Description | Findings):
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
    """The positions of the features to draw: a whole spectrum, or else the most relevant first."""
    present = np.flatnonzero(~np.isnan(found.prototype_z_scores).all(axis=0))
    if top is None and _is_spectrum(found):
        return present
    weights = found.relevances
    if weights is None:
        weights = np.ptp(np.nan_to_num(found.prototype_z_scores), axis=0)
    return present[np.argsort(-weights[present], stable=True)[: _count(top)]]


def _is_spectrum(found: Any) -> bool:
    return (details_of(found) if isinstance(found, Description) else FoldEffects(found)).is_spectrum
