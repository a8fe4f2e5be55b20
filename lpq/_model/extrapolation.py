"""Cells far outside all that training saw, about which a model can only guess."""

import numpy as np

from lpq._arguments import warn
from lpq._arrays import Array, array_namespace, as_dtype_of, read, take_rows
from lpq._blocks import sample_positions
from lpq._inputs import InputTable, column_label, first_cell
from lpq._model.scaling import Fences
from lpq._model.space import FeatureSpace

# A cell is far out if it lies this many standard deviations from its column's mean. A rare value
# among the training rows lies at about √kurtosis, so a heavy tail widens the limit.
_DEVIATIONS, _TIMES_THE_TAIL = 10.0, 3.0

_BEYOND = 0.5  # of the range
_ENOUGH_ROWS = 10  # in training, to know a column's spread
_LOOKED_AT = 64  # rows, to tell whether most are far out


def far_out(space: FeatureSpace, X: Array) -> Array:
    """For each cell, whether it is."""
    xp, (mean, deviation, kurtosis, rows, *_) = array_namespace(X), space.moments
    limit = deviation * xp.maximum(_TIMES_THE_TAIL * xp.sqrt(kurtosis), _DEVIATIONS)
    with np.errstate(over="ignore"):
        return (xp.abs(X - mean) > limit) & (deviation > 0) & (rows >= _ENOUGH_ROWS)


def well_beyond_range(space: FeatureSpace, X: Array) -> Array:
    """For each cell, whether a model that clips it to the training range loses much by that."""
    width, rows = space.moments.high - space.moments.low, space.moments.weight
    is_beyond = array_namespace(X).abs(X - within_range(space, X)) > _BEYOND * width
    return is_beyond & (width > 0) & (rows >= _ENOUGH_ROWS)


def within_range(space: FeatureSpace, X: Array) -> Array:
    """The rows with each cell drawn into its column's training range."""
    moments = space.moments
    if moments.low is None:
        return X
    clipped = as_dtype_of(Fences(moments.low, moments.high).clip(X), X)
    return array_namespace(X).where(moments.weight > 0, clipped, X)  # an empty column has no range


def warn_if_far_out(space: FeatureSpace, table: InputTable) -> None:
    """Warn if most rows are far out in one column. That is a slip in units, and no odd row."""
    X, xp = table.values, array_namespace(table.values)
    if X.shape[0] > _LOOKED_AT:
        X = take_rows(X, sample_positions(X.shape[0], _LOOKED_AT))
    if not xp.any(is_far := far_out(space, X)):
        return
    is_mostly_far = 2 * xp.count_nonzero(is_far, axis=0) > xp.count_nonzero(~xp.isnan(X), axis=0)
    if xp.any(is_mostly_far):
        row, column = first_cell(is_far & is_mostly_far)
        mean, deviation = (read(each[column]) for each in space.moments[:2])
        warn(
            f"Most rows of X lie far outside the training range: column "
            f"{column_label(space.columns, column)} has {read(X[row, column]):.4g}, and had "
            f"{mean:.4g} ± {deviation:.2g} in training. The answers are guesses. Check the units, "
            "and that X has gone through the same steps as the training rows."
        )
