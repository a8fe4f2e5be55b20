"""The step in which each column's values were recorded, such as 1 for a count."""

from lpq._arrays import Array, array_namespace, nonzero_or_one
from lpq._table.scaling import Moments

ROWS = 200
"""Enough to tell. The result only serves to round a counterfactual."""

_OFF_GRID = 0.01  # of a step
_FINEST = 1000  # roundings: a smaller step cannot be told from none


def resolutions(X: Array, moments: Moments) -> Array:
    """For each column the least gap between its values, or else 1, if all lie in such steps.

    It is 0 for a column without a step. Wild cells do not count.
    """
    xp = array_namespace(X)
    low = moments.low
    high = moments.high
    inside = xp.where((low <= X) & (high >= X), X, low)
    offsets = xp.sort(xp.concat([inside, xp.stack([low, high])]), axis=0, stable=False) - low
    finest = _FINEST * float(xp.finfo(X.dtype).eps) * xp.maximum(xp.abs(low), xp.abs(high))
    gaps = xp.diff(offsets, axis=0)
    least = nonzero_or_one(xp.min(xp.where(gaps > finest, gaps, high - low), axis=0))
    # Dividing the whole range evenly keeps the rounding of one small gap from adding up.
    least = (high - low) / nonzero_or_one(xp.round((high - low) / least))

    def fits(step: Array) -> Array:
        counts = offsets / nonzero_or_one(step)
        is_on_grid = xp.max(xp.abs(counts - xp.round(counts)), axis=0) < _OFF_GRID
        return is_on_grid & (step <= high - low)

    ones = xp.ones_like(low)
    return xp.where(fits(least), least, xp.where(fits(ones), ones, 0.0))
