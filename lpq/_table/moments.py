"""The statistics of the training features."""

import math

from lpq._arrays import (
    Array,
    array_namespace,
    as_dtype_of,
    floats_like,
    most_precise,
    nonzero_or_one,
    truths_like,
)
from lpq._rows.source import Block, RowSource
from lpq._table.encoding import Encoding
from lpq._table.matrices import first_cell
from lpq._table.scaling import Fences, Moments
from lpq._table.times import TICKS

_ROUNDING = 1e-4  # of a variance in float32


def column_moments(rows: RowSource, fences: Fences | None = None) -> Moments:
    """Of the observed cells that lie within the fences. Sums are float64 where that exists."""
    xp = array_namespace(rows.like)
    like = rows.like
    has_gaps = rows.has_gaps or fences is not None

    def cells(block: Block) -> tuple[Array, Array]:
        X = block.X if fences is None else xp.where(fences.excludes(block.X), math.nan, block.X)
        return most_precise(X), most_precise(block.weights)

    def observed(X: Array, otherwise: float) -> Array:
        return xp.where(xp.isnan(X), otherwise, X) if has_gaps else X

    def extent(block: Block) -> tuple[Array, Array, Array]:
        X, weights = cells(block)
        weight = weights @ xp.astype(~xp.isnan(X), X.dtype) if has_gaps else xp.sum(weights)
        return xp.min(observed(X, math.inf), axis=0), xp.max(observed(X, -math.inf), axis=0), weight

    low, high, weight = rows.total(
        extent, join=lambda a, b: (xp.minimum(a[0], b[0]), xp.maximum(a[1], b[1]), a[2] + b[2])
    )
    low, high = (xp.where(weight > 0, end, 0.0) for end in (low, high))  # of an empty column
    totals = weight + xp.zeros_like(low)
    weight = nonzero_or_one(weight)
    if xp.any(too_wide := high - low > float(xp.finfo(like.dtype).max)):
        raise ValueError(
            f"The range of column {first_cell(too_wide[None, :])[1]} of X is too large for "
            f"{like.dtype}. Divide it by a power of ten, or replace its extreme values with NaN."
        )
    # A range of a few roundings, as in a total of shares, is no variation.
    rounding = 8 * float(xp.finfo(like.dtype).eps) * xp.abs(low)
    # Each column is divided by its range, so that its fourth powers neither overflow nor underflow.
    # A constant column is divided by infinity, which makes its deviation exactly 0.
    unit = xp.where(high - low > rounding, high - low, math.inf)
    span = xp.where(unit < math.inf, unit, 0.0)

    def first_powers(block: Block) -> tuple[Array]:
        X, weights = cells(block)
        return (weights @ observed((X - low) / unit, 0.0),)

    mean = low + span * (rows.total(first_powers)[0] / weight)

    def even_powers(block: Block) -> tuple[Array, Array]:
        X, weights = cells(block)
        squares = observed((X - mean) / unit, 0.0) ** 2
        return weights @ squares, weights @ squares**2

    second, fourth = (total / weight for total in rows.total(even_powers))
    found = mean, span * xp.sqrt(second), fourth / nonzero_or_one(second**2), totals, low, high
    return Moments(*(as_dtype_of(each, like) for each in found))


def pooled(moments: Moments, encoding: Encoding) -> Moments:
    """As the scaling takes them: the levels of a column have one scale, and none has a tail.

    A z-score of its own would blow up a rare level. So the column as a whole gets variance 1.
    """
    if not encoding.is_one_hot.any():
        return moments
    xp = array_namespace(moments.mean)
    deviation = moments.deviation
    is_one_hot = truths_like(encoding.is_one_hot, deviation)
    of_columns = xp.sqrt(encoding.by_column(xp.where(is_one_hot, deviation, 0.0) ** 2))
    return moments._replace(
        deviation=xp.where(
            is_one_hot & (deviation > 0), encoding.by_feature(of_columns), deviation
        ),
        kurtosis=xp.where(is_one_hot, 0.0, moments.kurtosis),
    )


def own_units(moments: Moments, encoding: Encoding, is_scaled: bool) -> Array:
    """For each feature that shares no unit with the measurements, its own. For the others 0.

    Those are times. Where the table `is_scaled` at all, they are also levels, and any feature of
    just two values. So sex counts the same as text and as 0 or 1, and no other column notices.
    """
    xp = array_namespace(moments.mean)
    mean, deviation, _, _, low, high = moments
    has_own = encoding.has_kind(*TICKS) | (encoding.has_kind("ordered", "unordered") & is_scaled)
    units = deviation * floats_like(1.0 * has_own, mean)
    if not is_scaled:
        return units
    # The variance reaches (mean − low)(high − mean) only if all values lie at the two ends.
    width = nonzero_or_one(high - low)
    most = (mean - low) / width * (high - mean) / width
    has_two = xp.abs((deviation / width) ** 2 - most) < _ROUNDING * most
    return xp.where(has_two & (floats_like(1.0 * encoding.is_one_hot, mean) == 0), width / 2, units)
