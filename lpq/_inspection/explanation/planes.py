"""The plane in which a model tells its classes apart best."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import nonzero_or_one
from lpq._inspection.explanation.description import span_of_rows
from lpq._metrics.metrics import LearnedMetric, Matrix
from lpq._metrics.span import SpanMatrix
from lpq._model.prototypes import Distances, Prototypes
from lpq._table.matrices import InputTable
from lpq._table.scaling import Scaling
from lpq._training.coordinates import without_zeros
from lpq._training.spectrum import TOLERANCE, spectrum

_FAINT = 1e-3  # the rows' weight beside the prototypes: they only fill in a missing direction


class Plane(NamedTuple):
    """In the space of the scaled features."""

    scaling: Scaling
    origin: NDArray[Any]
    onto: NDArray[Any]  # (features, 2)
    back: NDArray[Any]  # (2, features)
    titles: list[str]

    def coordinates(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Of rows in the units of X."""
        return np.nan_to_num(self.scaling(rows) - self.origin) @ self.onto

    def winners(self, model: Prototypes, coordinates: NDArray[Any]) -> NDArray[Any]:
        """The prototype that answers at each point."""
        return _winners(model, self.origin + coordinates @ self.back)


class OwnAxes(NamedTuple):
    """The plane of a table of two columns, in its own units."""

    scaling: Scaling
    titles: list[str]

    def coordinates(self, rows: NDArray[Any]) -> NDArray[Any]:
        return np.where(np.isnan(rows), self.scaling.mean, rows)

    def winners(self, model: Prototypes, coordinates: NDArray[Any]) -> NDArray[Any]:
        return _winners(model, self.scaling(coordinates))


class OutputPlane:
    """For a classifier that has no distances between rows: the plane of its log-odds.

    Two classes have but one. Beside it stands the main way in which the contributions differ.
    """

    def __init__(self, model: Any, rows: NDArray[Any]) -> None:
        self.model = model
        self.baseline = model.baseline()
        found = self._contributions(rows)
        columns, outputs = found.shape[1:]
        if outputs == 1:
            across = found[:, :, 0] - found.mean(axis=1)
            self.onto = np.c_[np.ones(columns), np.linalg.svd(across, full_matrices=False)[2][0]]
            self.origin = np.r_[self.baseline, 0]
            self.back = np.array([[1.0], [0.0]])
            self.titles = [model.verdicts.unit.removeprefix("the "), "how the reasons differ"]
        else:
            self.back = np.linalg.eigh(found.sum(axis=1).T @ found.sum(axis=1))[1].T[:-3:-1]
            self.onto = np.tile(self.back.T, (columns, 1))
            self.origin = np.zeros(2)
            self.titles = ["log-odds, direction 1", "log-odds, direction 2"]

    def coordinates(self, rows: NDArray[Any]) -> NDArray[Any]:
        return self.origin + self._contributions(rows).reshape(len(rows), -1) @ self.onto

    def winners(self, model: Any, coordinates: NDArray[Any]) -> NDArray[Any]:
        D = np.zeros((len(coordinates), len(model.prototypes)))
        return model.winners(
            Distances(D, D, raw=self.baseline + (coordinates - self.origin) @ self.back)
        )

    def _contributions(self, rows: NDArray[Any]) -> NDArray[Any]:
        table = InputTable(self.model.space.without_wild_cells(rows), None)
        return self.model.map_rows(table, lambda *each: (self.model.contributions(*each[:2]),))[0]


def _winners(model: Prototypes, points: NDArray[Any]) -> NDArray[Any]:
    inside = without_zeros(points, model.space.typical_sizes())
    return model.winners(model.distance_function(len(points))(inside))


def discriminative_plane(model: Prototypes, rows: NDArray[Any]) -> Plane | OutputPlane:
    """Through the prototypes' mean, for a NumPy model and a matrix of rows as it gets them.

    For one matrix, it is that of Λ's two leading eigenvectors, if they stand out. Otherwise it is
    the one along which the prototypes differ most under the metric, and next to that the rows.
    """
    if not model.compares_whole_rows:
        if len(model.prototypes) == 1:
            raise ValueError("A model of one cluster has no plane to draw. Use plot.prototypes.")
        return OutputPlane(model, rows)
    W = model.scaled
    space = model.space
    metric = model.space.metric
    origin = W.mean(axis=0)
    axes = None
    stretch = np.ones(W.shape[1])
    if isinstance(metric, Matrix):
        values, axes = spectrum(space, [metric], span_of_rows(space, rows, TOLERANCE))
        stretch = np.sqrt(np.maximum(values, _FAINT**2))
        stand_out = np.count_nonzero(values > _FAINT**2) > 1 and values[:2].sum() > 0.5
        if stand_out and not isinstance(metric, SpanMatrix):
            titles = [f"eigenvector {i + 1} of Λ ({values[i]:.0%})" for i in (0, 1)]
            return Plane(
                space.scaling,
                origin,
                axes[:2].T * stretch[:2],
                axes[:2] / stretch[:2, None],
                titles,
            )
    elif isinstance(metric, LearnedMetric):
        stretch = space.stretch(space.importances())
    offsets = np.nan_to_num(space.scaling(rows) - origin)
    both = np.r_[W - origin, _FAINT * offsets / len(offsets) ** 0.5]
    both = both if axes is None else both @ axes.T
    vectors = np.linalg.svd(both * stretch, full_matrices=False)[2][:2]
    vectors = np.pad(vectors, [(0, 2 - len(vectors)), (0, 0)])  # there may be but one feature
    onto = vectors * stretch
    back = vectors * (stretch > 0) / nonzero_or_one(stretch)
    if axes is not None:
        onto = onto @ axes
        back = back @ axes
    return Plane(space.scaling, origin, onto.T, back, ["direction 1", "direction 2"])
