"""Warps that even out skew and tails, or only end at the training range."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from lpq._arrays import Array, array_namespace, floats_like, nonzero_or_one, to_host
from lpq._dissimilarities.contract import Dissimilarity
from lpq._model.space import FeatureSpace
from lpq._rows.blocks import column_blocks
from lpq._rows.centroids import group_means, sorted_shares
from lpq._rows.source import Block
from lpq._table.warp import Warp
from lpq._training.data import TrainingData

_QUANTILES = ndtr(np.linspace(-2.5, 2.5, 12)).tolist()  # of the knots within the range


def range_warp(space: FeatureSpace) -> Warp:
    """The identity on the training range."""
    low = space.moments.low
    high = space.moments.high
    ends = space.scaling(array_namespace(low).stack([low, high]))
    return Warp(ends, ends)


def normalising_warp(space: FeatureSpace, rows: Block) -> Warp:
    """Normal scores plus asinh of the z-scores, at mean 0 and variance 1.

    Ranks alone would forget how far apart the values lie, and asinh alone would leave the skew. A
    column of two values has nothing to bend.
    """
    xp = array_namespace(rows.X)
    X, knots = knots_at(space, rows, _QUANTILES)

    def weight_where(is_counted: Array) -> Array:
        return rows.weights @ xp.astype(is_counted, X.dtype)

    ranks = xp.stack([weight_where(k > X) + weight_where(k >= X) for k in xp.unstack(knots)]) / 2
    shares = to_host((ranks + 0.5) / (weight_where(~xp.isnan(X)) + 1)).astype(float)
    values = floats_like(ndtri(shares), X) + xp.asinh(knots)
    return standardised(Warp(knots, values), rows._replace(X=X), has_inner_values(space, X))


def knots_at(space: FeatureSpace, rows: Block, quantiles: list[float]) -> tuple[Array, Array]:
    """The rows drawn into the range, and knots at its ends and at these quantiles."""
    xp = array_namespace(rows.X)
    low, high = xp.unstack(range_warp(space).knots)
    X = xp.minimum(xp.maximum(rows.X, low), high)

    def inner(own: slice) -> Array:
        ascending, reached = next(sorted_shares(X[:, own], rows.weights[:, None]))
        places = [xp.argmax(xp.astype(reached[1:, :] >= q, xp.int8), axis=0) for q in quantiles]
        return xp.take_along_axis(ascending, xp.stack(places), axis=0)

    between = xp.concat(list(map(inner, column_blocks(X))), axis=1)
    return X, xp.concat([low[None, :], between, high[None, :]])


def standardised(warp: Warp, rows: Block, is_warped: Array) -> Warp:
    """With mean 0 and variance 1 on these rows. Columns that are not bent stay as they are."""
    xp = array_namespace(rows.X)
    warped = warp(rows.X)
    weights = rows.weights[:, None]
    mean = group_means(warped, weights)
    spread = nonzero_or_one(xp.sqrt(group_means((warped - mean) ** 2, weights)))
    return Warp(warp.knots, xp.where(is_warped, (warp.values - mean) / spread, warp.knots))


def allows_warps(d: Dissimilarity) -> bool:
    """Whether it tolerates a warp."""
    return "column_scale" in (d.tolerates or ()) and d.domain == "real"


def has_inner_values(space: FeatureSpace, X: Array) -> Array:
    """For each scaled column, whether it has more values than the two ends of its range."""
    xp = array_namespace(X)
    low, high = xp.unstack(range_warp(space).knots)
    return xp.any((low < X) & (high > X), axis=0)


def warped(data: TrainingData, warp: Warp) -> TrainingData:
    """The rows through the warp, in a space that does the same."""
    space = replace(data.space, scaling=replace(data.space.scaling, warp=warp))
    return replace(data, rows=data.rows.scaled(warp, keeps_copy=True), space=space)
