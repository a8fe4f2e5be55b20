"""The direction in which a model uses each column, which need not be that of the data."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import (
    Array,
    array_namespace,
    floats_like,
    indices_like,
    nonzero_or_one,
    take_rows,
    to_host,
)
from lpq._model.labelled import LabelledPrototypes
from lpq._model.local_linear import LocalLinear
from lpq._model.space import FeatureSpace

_PAIRS, _LEAST_PAIRS, _CELLS = 1024, 128, 2**22  # of rows; fewer if their slopes take more cells


def class_uses(model: LabelledPrototypes, X: Array, shares: NDArray[Any]) -> NDArray[Any]:
    """For each class and encoded column, how its lead over the average class rises with the column.

    Both are in standard deviations, and the average is by these shares of the classes. A slope at
    a row says nothing of a step to another level, so slopes are taken between two random rows.
    """
    xp, space, W = array_namespace(X), model.space, model.scaled
    points, steps = _between_rows(space, X, len(shares))
    ranking = model.ranking(model.distance_function(len(steps))(points))
    codes = indices_like(model.codes(), W)

    def gains(code: int) -> NDArray[Any]:
        nearest = xp.argmin(xp.where(codes == code, ranking, np.inf), axis=1)
        slopes = np.nan_to_num(to_host(space.slopes(points, W, nearest)))
        return space.encoding.by_column(-slopes * steps)

    by_class = np.array([gains(code) for code in range(len(shares))])
    by_class -= np.average(by_class, axis=0, weights=shares)
    return np.array([_standardised(changes, steps, space) for changes in by_class])


def regression_uses(model: LocalLinear, X: Array) -> NDArray[Any]:
    """The same for the prediction, as one row."""
    points, steps = _between_rows(model.space, X, 1)
    changes = model.space.encoding.by_column(
        np.nan_to_num(to_host(model.gradients(points))) * steps
    )
    return _standardised(changes, steps, model.space)[None, :]


def _between_rows(space: FeatureSpace, X: Array, copies: int) -> tuple[Array, NDArray[Any]]:
    """Scaled points on the way from one random row to another, and those whole ways."""
    xp, random = array_namespace(X), np.random.default_rng(0)
    count = int(np.clip(_CELLS // (copies * X.shape[1]), _LEAST_PAIRS, _PAIRS))
    mean = space.scaling(space.moments.mean[None, :])
    rows = (take_rows(X, random.integers(X.shape[0], size=count)) for _ in range(2))
    ends = (space.scaling(space.as_trained_on(each)) for each in rows)
    start, end = (xp.astype(xp.where(xp.isnan(Z), mean, Z), mean.dtype) for Z in ends)
    points = start + floats_like(random.random((count, 1)), mean) * (end - start)
    return points, to_host(end - start).astype(float)


def _standardised(changes: NDArray[Any], steps: NDArray[Any], space: FeatureSpace) -> NDArray[Any]:
    """The slope of each user's column's changes on the steps of its features, in z-scores."""
    sizes = np.linalg.norm(steps, axis=0) * np.linalg.norm(changes.sum(axis=1))
    return np.sum(space.encoding.by_feature(changes) * steps, axis=0) / nonzero_or_one(sizes)
