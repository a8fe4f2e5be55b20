"""Cells so far from the rest of their column that they ruin its scale, as a code of 9999 does.

A column's cells are ordered by their distance from its median. If one of the last tenth lies ten
times as far out as the one before it, it is wild, and so are those beyond. A long tail has no such
gap, and keeps all its cells.
"""

import math
from typing import Any

import array_api_extra as xpx
import numpy as np
from numpy.typing import NDArray

from lpq._arguments import warn
from lpq._arrays import (
    Array,
    array_namespace,
    floats_like,
    nonzero_or_one,
    read,
    to_host,
    truths_like,
)
from lpq._rows.blocks import SAMPLE, blocks_of
from lpq._rows.centroids import group_medians, sorted_shares
from lpq._rows.source import Block, RowSource
from lpq._table.encoding import Encoding
from lpq._table.extrapolation import USUAL_CODES, seen_range
from lpq._table.matrices import InputTable, column_label
from lpq._table.moments import column_moments, pooled
from lpq._table.scaling import Fences, Moments

_FEW = 0.1  # the largest share of wild cells, among those that differ from the median
_GAP = 10
_KURTOSIS = 6  # a column with wild cells has more than this, so others are not sorted
_FENCE = 2  # training draws a wild cell in to this many times the furthest ordinary distance
_NEGLIGIBLE = 1e-6  # of the least spread among the other columns
_SEVERAL = 2.5  # wild cells, by their weights
_NAMED = 3


def survey_columns(
    rows: RowSource, encoding: Encoding, classes: int, steps: frozenset[str]
) -> tuple[Moments, Fences | None, Fences]:
    """The moments without any wild cells, the fences if there are some, and the `seen_range`.

    Several wild cells of a column that differ from each other belong to its range.
    """
    whole = _without_tails(column_moments(rows), encoding)
    found = None
    if steps & {"scale", "column_scale"}:
        found = _fences(rows, pooled(whole, encoding), classes, "column_scale" in steps)
    if found is None:
        return whole, None, seen_range(whole)
    fences, counts = found
    xp = array_namespace(counts)
    moments = _without_tails(column_moments(rows, fences), encoding)
    has_several = (counts >= _SEVERAL) & (moments.deviation > 0)
    ends = zip(seen_range(whole), seen_range(moments), strict=True)
    return moments, fences, Fences(*(xp.where(has_several, *pair) for pair in ends))


def _without_tails(moments: Moments, encoding: Encoding) -> Moments:
    """No level lies far from the others, whatever its rank."""
    if not encoding.is_rank.any():
        return moments
    xp = array_namespace(moments.mean)
    is_rank = truths_like(encoding.is_rank, moments.mean)
    return moments._replace(
        deviation=xp.where(is_rank, (moments.high - moments.low) / 2, moments.deviation),
        kurtosis=xp.where(is_rank, 1.0, moments.kurtosis),
    )


def _fences(
    rows: RowSource, moments: Moments, classes: int, z_scores: bool
) -> tuple[Fences, Array] | None:
    """The limits of each column's ordinary cells and its count of wild ones, if any cell is."""
    xp = array_namespace(moments.mean)
    (suspects,) = xp.nonzero(moments.kurtosis > _KURTOSIS)
    if not suspects.shape[0]:
        return None
    X, _, weights = rows.sample(SAMPLE)
    X = xp.take(X, suspects, axis=1)
    medians = group_medians(X, weights[:, None])[0, :]
    distances = xp.abs(X - medians)
    furthest = _before_the_gap(distances, weights)
    if z_scores:
        furthest = xp.where(
            _is_nearly_constant(distances, weights, moments, suspects), 0.0, furthest
        )

    def survey(block: Block) -> tuple[Array, ...]:
        distances = xp.abs(xp.take(block.X, suspects, axis=1) - medians)
        members = xpx.one_hot(block.labels, classes, dtype=X.dtype) * block.weights[:, None]
        wild = members.T @ xp.astype(distances > _GAP * furthest, X.dtype)
        ordinary = xp.where(distances <= _GAP * furthest, distances, 0.0)
        return wild, xp.sum(members, axis=0)[:, None], xp.max(ordinary, axis=0)

    wild, of_class, ordinary = rows.total(
        survey, classes, join=lambda a, b: (a[0] + b[0], a[1] + b[1], xp.maximum(a[2], b[2]))
    )
    # Values that most rows of a class have are what tells that class apart.
    has_wild = xp.any(wild > 0, axis=0) & ~xp.any(2 * wild > of_class, axis=0)
    if not xp.any(has_wild):
        return None
    reach = xp.where(has_wild, xp.maximum(_FENCE * furthest, ordinary), math.inf)
    ends = np.array([[-math.inf], [math.inf]]).repeat(moments.mean.shape[0], axis=1)
    ends[:, to_host(suspects)] = to_host(medians - reach), to_host(medians + reach)
    counts = np.zeros(moments.mean.shape[0])
    counts[to_host(suspects)] = to_host(xp.sum(wild, axis=0))
    fences = Fences(*(floats_like(end, moments.mean) for end in ends))
    return fences, floats_like(counts, moments.mean)


def _before_the_gap(distances: Array, weights: Array) -> Array:
    """Each column's largest ordinary distance from its median. Without a gap it is the largest."""
    xp = array_namespace(distances)
    off_median = xp.where(distances > 0, distances, math.nan)
    ascending, reached = next(sorted_shares(off_median, weights[:, None]))
    following = xp.concat([ascending[1:, :], xp.full_like(ascending[:1, :], math.inf)])
    is_late = reached[1:, :] >= 1 - _FEW - 1e-6  # rounding must not decide on exactly a tenth
    return xp.min(xp.where(is_late & (following > _GAP * ascending), ascending, math.inf), axis=0)


def _is_nearly_constant(
    distances: Array, weights: Array, moments: Moments, suspects: Array
) -> Array:
    """Whether a column is constant but for a few specks, which z-scores would blow up.

    Only their size tells such specks from a rare flag, so it is compared with the other columns.
    """
    xp = array_namespace(distances)
    deviation = moments.deviation
    varying = weights @ xp.astype(distances > 0, weights.dtype)
    observed = weights @ xp.astype(distances >= 0, weights.dtype)
    is_plain = (moments.kurtosis <= _KURTOSIS) & (deviation > 0)
    least = xp.min(xp.where(is_plain, deviation, xp.max(deviation)))
    is_tiny = xp.take(deviation, suspects) < _NEGLIGIBLE * least
    return is_tiny & (varying / nonzero_or_one(observed) <= _FEW)


def wild_targets(y: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
    """For each target of a regression, whether it is wild as a cell would be, and alone or a code.

    Several that lie far out are a kind of row, which the columns may well tell.
    """
    distances = np.abs(y[:, None] - group_medians(y[:, None], weights[:, None]))
    is_wild = (distances > _GAP * _before_the_gap(distances, weights))[:, 0] & (weights > 0)
    is_code = np.isin(y, USUAL_CODES)
    return is_wild if np.sum(is_wild & ~is_code) < _SEVERAL else is_wild & is_code


def warn_of_wild_cells(
    fences: Fences, table: InputTable, encoding: Encoding, weights: NDArray[Any] | None
) -> None:
    """Name the first few. Of a Dask array, which has no `weights` here, name their columns."""
    if weights is None:
        columns = np.flatnonzero(np.isfinite(to_host(fences.high))).tolist()
        places = [f"column {column}" for column in columns]
    else:
        X = table.values
        places = []
        for block in blocks_of(X):
            cells = array_namespace(X).nonzero(fences.excludes(X[block, :]))
            found = np.column_stack([to_host(each) for each in cells]) + np.array([block.start, 0])
            places += [
                f"{encoding.text(column, read(X[row, column]))} in column "
                f"{column_label(table.columns, column)}, row {row}"
                for row, column in found[weights[found[:, 0]] > 0][: _NAMED + 1].tolist()
            ]
    named = "; ".join(places[:_NAMED]) + "; and more" * (len(places) > _NAMED)
    warn(
        f"X has cells that are wildly unlike the rest of their columns: {named}. They do not count "
        "in the scaling. If they are errors, or codes for a missing value, replace them with NaN."
    )
