"""Each column's whole effect, over the distribution of the training rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator
from numpy.typing import NDArray

from lpq._arguments import check_count, listed
from lpq._inspection.explanation.description import Description, describe, details_of
from lpq._inspection.validation.findings import Findings, FoldEffects
from lpq.plot import _marks as marks
from lpq.plot import _style as style
from lpq.plot._panels import Panel, draw_levels, draw_numbers, limits_of, line

_PANELS = 12
_SIDE_BY_SIDE = 3
_FAINT = 0.005  # the importance below which a column gets no panel unless it is asked for


class Sheet:
    """The effects of a model or a validation, on one scale."""

    def __init__(self, source: Any, validation: Any = None) -> None:
        self.names = source.feature_names
        self._own = None
        if isinstance(source, Findings):
            validation = source
        elif (own := details_of(source).curves.fit) is not None:
            self._own = own
        else:
            raise TypeError("effects needs a classifier or a regressor. Use plot.prototypes.")
        self._folds = None if validation is None else FoldEffects(validation)
        self._places = (
            {} if validation is None else {n: j for j, n in enumerate(validation.feature_names)}
        )
        if validation is not None and not set(self.names) <= self._places.keys():
            raise ValueError("validation is of other columns than the model. Validate this one.")
        first: Any = self._folds if self._own is None else self._own
        self.verdicts = first.verdicts
        self._source = source
        self.is_spectrum = (
            first.is_spectrum if self._own is None else details_of(source).is_spectrum
        )

    def leading(self, count: int) -> list[int]:
        """The positions of the most important columns."""
        if (sizes := self._source.importances) is None:
            sizes = np.array([self.panel(j).curve.size for j in range(len(self.names))])
        order = np.argsort(-sizes, stable=True)[:count]
        return order[: max(np.count_nonzero(sizes > _FAINT * sizes.sum()), 1)].tolist()

    def panel(self, j: int) -> Panel:
        folds = self._folds
        band = None
        if self._own is None:
            assert folds is not None
            curve, spread = folds.mean(j)
            return Panel(self.names[j], curve, spread if len(folds) > 1 else None)
        curve = self._own[j]
        if folds is not None and len(folds) > 1 and folds.outputs == self.verdicts.outputs:
            band = _around(curve.values, *folds.along(self._places[self.names[j]], curve))
        return Panel(self.names[j], curve, band)

    def draw(self, panel: Panel, ax: Axes, limits: tuple[float, float]) -> None:
        codes = self.codes_of(panel)
        if panel.curve.column.levels:
            draw_levels(ax, panel, codes, self._look)
        elif len(panel.curve.places):
            draw_numbers(ax, panel, codes, self._look)
        ax.axhline(0, color=style.GREY, lw=0.5, zorder=1)
        if self.verdicts.multiplies:
            ax.set_yticks(np.log(factors := _factors(limits)), [f"×{each:.3g}" for each in factors])
        ax.set_ylim(limits)
        ax.set_title(style.text(panel.name), fontsize="medium", **style.LITERAL)

    def draw_spectrum(self, ax: Axes) -> None:
        """The rise of each channel's effect, over the mean of the prototypes."""
        slopes = None if self._own is None else self._own.slopes()
        band = None
        if self._folds is not None:
            places = [self._places[name] for name in self.names]
            mean, spread = (each[places] for each in self._folds.slopes())
            slopes = mean if slopes is None else slopes
            band = _around(slopes, mean, spread) if len(self._folds) > 1 else None
        assert slopes is not None
        x = marks.channel_axis(ax, self.names)
        codes = self.codes(np.abs(slopes).sum(axis=0))
        for code in codes:
            line(ax, x, slopes, band, code, self._look(code) | {"lw": 1.1})
        ax.axhline(0, color=style.GREY, lw=0.5)
        ax.set_ylabel(
            f"effect of a standard deviation more\non {self.verdicts.unit}", **style.LITERAL
        )
        behind = ax.twinx()
        behind.plot(x, np.ma.masked_invalid(self._source.prototypes).mean(axis=0), color="#B5BDC8")
        behind.set_ylabel("typical spectrum", color=style.GREY)
        behind.spines["top"].set_visible(False)
        ax.set(zorder=1, facecolor="none")
        self.name_outputs(ax, codes)

    def codes(self, sizes: NDArray[Any]) -> list[int]:
        """The outputs to draw: all, or as many of the largest as there are colours."""
        return sorted(np.argsort(-sizes, stable=True)[: len(style.COLOURS)].tolist())

    def codes_of(self, panel: Panel) -> list[int]:
        """The `codes` by how far that panel's column moves each output."""
        return self.codes(panel.curve.shares @ np.abs(panel.curve.values))

    def name_outputs(self, ax: Axes, codes: Sequence[int]) -> None:
        if len(outputs := self.verdicts.outputs) > 1:
            handles = [
                Line2D([], [], marker=style.marker(code), **self._look(code)) for code in codes
            ]
            style.legend(ax, handles, [outputs[code] for code in codes], above=True)
            if ax.get_title() and len(codes) <= style.BESIDE:  # the legend stands below the title
                ax.set_title(
                    ax.get_title(),
                    fontsize="medium",
                    pad=10 + 13 * -(-len(codes) // 3),
                    **style.LITERAL,
                )

    def _look(self, code: int) -> dict[str, Any]:
        return style.line(code) if len(self.verdicts.outputs) > 1 else {"color": style.colour(0)}


def effects(
    source: Any,
    X: Any = None,
    *,
    validation: Any = None,
    features: Any = None,
    top: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A panel for each column: the mean output if all rows had that cell, less that as they are.

    Grey bars are the distribution of the training rows. A spectrum gets one panel, with the effect
    of each channel. It returns `ax`, or else the first panel, whose ``figure.axes`` has them all.

    Parameters
    ----------
    source : fitted classifier or regressor, Description or Validation
        A validation gives the mean over its runs, and a band of one standard deviation.
    X : array or data frame, optional
        The training rows of a model of distances, to average over. Without them its prototypes
        stand in.
    validation : Validation, optional
        It adds a band to the model's own effects: how far those of its runs lie from them.
    features : list of names, optional
        The columns to draw.
    top : int, optional
        Or else, that many of the most important. By default up to 12.
    """
    if isinstance(X, Findings) and validation is None:
        X, validation = None, X
    if not isinstance(source, Description | Findings):
        source = describe(source, X)
    elif X is not None:
        raise ValueError(f"X has no effect beside a {type(source).__name__}. Leave it out.")
    if not isinstance(validation, Findings | None):
        raise TypeError("validation must be the result of lpq.validate.")
    sheet = Sheet(source, validation)
    if sheet.is_spectrum and features is None and top is None:
        sheet.draw_spectrum(ax := style.axes(ax, 7.5))
        return ax
    panels = list(map(sheet.panel, _chosen(sheet, features, top)))
    grid = _grid(ax, len(panels))
    limits = limits_of(panels)
    for place, (panel, own) in enumerate(zip(panels, grid, strict=True)):
        sheet.draw(panel, own, limits)
        if place % _SIDE_BY_SIDE == 0:
            own.set_ylabel(
                f"effect on\n{sheet.verdicts.multiplies or sheet.verdicts.unit}", **style.LITERAL
            )
        if place < _SIDE_BY_SIDE or len(sheet.verdicts.outputs) > len(style.COLOURS):
            sheet.name_outputs(own, sheet.codes_of(panel))
    return grid[0] if ax is None else ax


def _factors(limits: tuple[float, float]) -> NDArray[Any]:
    """Round ones for the ticks of an axis of logarithms."""
    low, high = np.exp(limits)
    locator = LogLocator(2, numticks=7) if high > 4 * low else MaxNLocator(5)
    found = np.array(locator.tick_values(low, high))
    return found[(low <= found) & (found <= high)]


def _around(own: NDArray[Any], mean: NDArray[Any], spread: NDArray[Any]) -> NDArray[Any]:
    """The root mean square of the runs' distances from the model's own values."""
    return np.hypot(spread, mean - own)


def _chosen(sheet: Sheet, features: Any, top: int | None) -> list[int]:
    if features is None:
        return sheet.leading(_PANELS if top is None else check_count("top", top))
    asked = [features] if np.isscalar(features) else list(features)
    if top is not None or not asked:
        raise ValueError("Give either some features or top.")
    if unknown := [name for name in asked if name not in sheet.names]:
        raise ValueError(
            f"features has {listed(unknown)}, but the model has {listed(sheet.names)}."
        )
    return [sheet.names.index(name) for name in asked]


def _grid(ax: Axes | None, count: int) -> list[Axes]:
    """Of new axes, in the place of any that are given."""
    if count == 1:
        return [style.axes(ax, 4.8, 3.4)]
    shape = -(-count // _SIDE_BY_SIDE), min(count, _SIDE_BY_SIDE)
    if ax is None:
        figure: Any = pyplot.figure(figsize=(3.4 * shape[1], 2.6 * shape[0]), layout="constrained")
        cells = figure.add_gridspec(*shape)
    elif (place := style.axes(ax).get_subplotspec()) is None:
        raise TypeError("ax must be a subplot, so that it can be divided. Or give one feature.")
    else:
        figure = ax.figure
        cells = place.subgridspec(*shape)
        ax.set_axis_off()
    grid = [figure.add_subplot(cells[i]) for i in range(count)]
    for each in grid:
        each.spines[["top", "right"]].set_visible(False)
    return grid
