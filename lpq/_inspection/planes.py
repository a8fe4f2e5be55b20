"""The plane in which a model tells its classes apart best."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import nonzero_or_one
from lpq._inspection.description import span_of_rows
from lpq._metrics.metrics import LearnedMetric, Matrix
from lpq._metrics.span import SpanMatrix
from lpq._model.prototypes import Prototypes
from lpq._table.scaling import Scaling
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

    def points(self, coordinates: NDArray[Any]) -> NDArray[Any]:
        """The scaled rows there."""
        return self.origin + coordinates @ self.back


class OwnAxes(NamedTuple):
    """The plane of a table of two columns, in its own units."""

    scaling: Scaling
    titles: list[str]

    def coordinates(self, rows: NDArray[Any]) -> NDArray[Any]:
        return np.where(np.isnan(rows), self.scaling.mean, rows)

    def points(self, coordinates: NDArray[Any]) -> NDArray[Any]:
        return self.scaling(coordinates)


def discriminative_plane(model: Prototypes, rows: NDArray[Any]) -> Plane:
    """Through the prototypes' mean, for a NumPy model and a matrix of rows as it gets them.

    For one matrix, it is that of Λ's two leading eigenvectors, if they stand out. Otherwise it is
    the one along which the prototypes differ most under the metric, and next to that the rows.
    """
    W, space, metric = model.scaled, model.space, model.space.metric
    origin, axes, stretch = W.mean(axis=0), None, np.ones(W.shape[1])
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
    onto, back = vectors * stretch, vectors * (stretch > 0) / nonzero_or_one(stretch)
    if axes is not None:
        onto, back = onto @ axes, back @ axes
    return Plane(space.scaling, origin, onto.T, back, ["direction 1", "direction 2"])
