"""Pictures of rows and prototypes in a plane, and of a self-organizing map."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from sklearn.utils import check_consistent_length

from lpq._arrays import on_its_device, take_rows, to_host
from lpq._estimators.base import table_for
from lpq._inspection.explanation.planes import OwnAxes, discriminative_plane
from lpq._inspection.pipelines import FittedPipeline
from lpq._model.prototypes import Prototypes
from lpq._rows.blocks import SAMPLE, row_slices, sample_positions
from lpq._table.labels import as_labels, warn_if_misaligned
from lpq.plot import _style as style

_GRID = 200


def projection(model: Any, X: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """The rows and the prototypes in the plane that tells the classes apart best.

    That is the plane of Λ's two leading eigenvectors, if they hold over half of it. Otherwise it is
    the one along which the prototypes differ most under the metric. Training rows look better apart
    than new ones will.

    Parameters
    ----------
    model : fitted model, or a Pipeline or a search that ends in one
    X : array or data frame
        About 4096 of its rows are drawn at most, with some of each class.
    y : array, optional
        The labels to colour by; by default the predictions.
    """
    scene = _Scene(model, X, y, "projection")
    return scene.draw(style.axes(ax, 6.4, 5), discriminative_plane(scene.model, scene.rows))


def decision_regions(model: Any, X: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """`projection`, on a background of what the model predicts.

    A model of two features is drawn along those. With more, the background is a slice through the
    prototypes' mean, so a row that lies far off the plane may get another label than its ground.
    """
    scene = _Scene(model, X, y, "decision_regions")
    ax = style.axes(ax, 6.4, 5)
    model = scene.model
    space = scene.model.space
    scaling = scene.model.space.scaling
    if space.n_features == 2 and space.encoding.is_numeric:
        names = [style.text(name) for name in scene.pipeline.columns(X).kept_names]
        plane: Any = OwnAxes(scaling, names)
    else:
        plane = discriminative_plane(model, scene.rows)
    limits = scene.draw(ax, plane).axis()
    across, up = np.meshgrid(np.linspace(*limits[:2], _GRID), np.linspace(*limits[2:], _GRID))
    grid = np.c_[across.ravel(), up.ravel()]
    with np.errstate(all="ignore"):
        blocks = row_slices(len(grid), max(space.n_features, model.width(False)))
        winners = [plane.winners(model, grid[rows]) for rows in blocks]
    regions = scene.prototype_codes[np.concatenate(winners)].reshape(across.shape)
    shades = ListedColormap([style.colour(code) for code in range(regions.max() + 1)])
    ground: dict[str, Any] = {"origin": "lower", "extent": limits, "aspect": "auto", "zorder": 0}
    ax.imshow(
        regions,
        shades,
        vmin=-0.5,
        vmax=shades.N - 0.5,
        alpha=0.18,
        interpolation="nearest",
        **ground,
    )
    for code in np.unique(regions) if np.ptp(regions) else ():
        ax.contour(across, up, regions == code, [0.5], colors=style.GREY, linewidths=0.6)
    return ax


def distance_map(model: Any, X: Any = None, *, ax: Axes | None = None) -> Axes:
    """A self-organizing map's grid, shaded by each centre's mean distance to its neighbours.

    Light ridges lie between clusters. With X, a dot's area is the number of rows at its centre.
    """
    pipeline = FittedPipeline.with_prototypes(model, "distance_map")
    if not hasattr(pipeline.final, "grid_"):
        raise TypeError(
            f"distance_map needs a SelfOrganizingMap, got {type(pipeline.final).__name__}."
        )
    som = pipeline.converted(np.zeros(1))
    ax = style.axes(ax, 6, 5)
    grid = to_host(som.grid)
    means = _mean_neighbour_distances(som, tuple(grid[-1] + 1))
    label = "mean distance to the neighbours"
    style.heat_map(ax, means, label, cmap=style.UNSIGNED, aspect="equal")
    if X is not None:
        hits = np.bincount(
            to_host(pipeline.final.predict(pipeline.transform(X))), minlength=len(grid)
        )
        areas = (170 / (grid.max() + 1)) ** 2 * hits / hits.max()
        ax.scatter(grid[:, 1], grid[:, 0], areas, "white", edgecolors="black", linewidths=0.5)
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="column", ylabel="row")
    return ax


class _Scene:
    """A model in NumPy, and some rows as it gets them, with their classes."""

    def __init__(self, model: Any, X: Any, y: Any, caller: str) -> None:
        self.pipeline = FittedPipeline.offering("labels", model, caller)
        warn_if_misaligned(X, y=y)
        final = self.pipeline.final
        rows = self.pipeline.transform(X)
        labels = to_host(final.predict(rows)) if y is None else as_labels(y)
        shown = _with_rare_labels(sample_positions(len(labels), SAMPLE), labels)
        with on_its_device(self.pipeline.model.space.like):
            self.pipeline.model.space.check(table := table_for(final, rows))
            check_consistent_length(labels, np.empty(table.values.shape[0]))
            self.rows = to_host(take_rows(table.values, shown))
        self.model = self.pipeline.converted(np.zeros(1))
        has_classes = hasattr(final, "classes_")
        own = self.model.host_labels()
        if has_classes and not np.isin(labels, own).any():
            raise ValueError(f"y has none of the model's classes, {final.classes_.tolist()}.")
        # A clusterer's centres have nothing to do with given labels.
        self.is_matched = has_classes or y is None
        # Labels that the model lacks come last, so that its classes keep their colours.
        known = np.unique(own if self.is_matched else labels)
        self.classes = np.r_[known, np.setdiff1d(labels, known)]
        self.codes = np.argmax(labels[shown, None] == self.classes, axis=1)
        self.prototype_codes = np.searchsorted(known, own) if self.is_matched else own

    def draw(self, ax: Axes, plane: Any) -> Axes:
        is_crowded = len(self.classes) > len(style.COLOURS)
        rows, centres = (plane.coordinates(A) for A in (self.rows, self.model.prototypes))
        size = float(np.clip(6000 / len(rows), 4, 22))
        handles = []
        for code, label in enumerate(self.classes.tolist()):
            look: dict[str, Any] = {"color": style.colour(code), "marker": style.marker(code)}
            _dots(ax, rows[self.codes == code], s=size, alpha=0.55, lw=0, **look)
            handles.append(Line2D([], [], linestyle="", **look))
            own = centres[self.prototype_codes == code] if self.is_matched else centres[:0]
            _dots(ax, own, s=20 if is_crowded else 170, edgecolors="black", zorder=4, **look)
            for place in own if is_crowded else ():
                box = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": look["color"]}
                tag: dict[str, Any] = {"bbox": box, "ha": "center", "va": "center", "zorder": 5}
                ax.annotate(style.text(label), place, size="x-small", **tag, **style.LITERAL)
        if not self.is_matched:
            _dots(ax, centres, s=90, color="white", edgecolors="black", zorder=4)
        style.legend(ax, handles, self.classes.tolist())
        ax.set_xlabel(plane.titles[0], **style.LITERAL)
        ax.set_ylabel(plane.titles[1], **style.LITERAL)
        return ax


def _mean_neighbour_distances(som: Prototypes, shape: tuple[int, ...]) -> NDArray[Any]:
    """On the grid, from each centre to those above, below and beside it."""
    d = som.space.dissimilarity
    W = som.scaled.reshape(*shape, -1)
    totals = np.zeros(shape)
    counts = np.zeros(shape)
    for pair in (np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1]):
        for own, other in pair, pair[::-1]:
            if W[own].size:
                totals[own] += d(W[own], W[other]) ** (1 / d.growth)
                counts[own] += 1
    return totals / np.maximum(counts, 1)


def _with_rare_labels(shown: NDArray[Any], labels: NDArray[Any]) -> NDArray[Any]:
    """These positions, and the first of each label, which a sample could miss."""
    return np.union1d(shown, np.unique(labels, return_index=True)[1])


def _dots(ax: Axes, points: NDArray[Any], **look: Any) -> None:
    ax.scatter(points[:, 0], points[:, 1], **look)
