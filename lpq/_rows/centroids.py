"""Means and medians of rows under columns of weights. Missing cells do not count."""

from collections.abc import Iterator

from lpq._arrays import (
    Array,
    array_namespace,
    as_dtype_of,
    holds,
    most_precise,
    nonzero_or_one,
    take_rows,
)
from lpq._rows.blocks import column_blocks


def group_sums(X: Array, members: Array, has_gaps: bool) -> tuple[Array, Array]:
    """For each column of weights: the weighted sums of X, and the weights that they hold.

    They are float64 where the device has it, since long float32 sums drift.
    """
    xp = array_namespace(X)
    X = most_precise(X)
    members = most_precise(members)
    if not has_gaps:
        return members.T @ X, xp.sum(members, axis=0)[:, None]
    missing = xp.isnan(X)
    return members.T @ xp.where(missing, 0.0, X), members.T @ xp.astype(~missing, X.dtype)


def group_means(X: Array, members: Array, otherwise: Array = 0.0) -> Array:
    """The mean of X under each column of weights, or `otherwise` where there is no weight."""
    xp = array_namespace(X)
    sums, weights = group_sums(X, members, holds(xp.any(xp.isnan(X))))
    return xp.where(weights > 0, quotients(sums, weights, X), otherwise)


def quotients(sums: Array, weights: Array, like: Array) -> Array:
    """The means from `group_sums`, in the dtype of `like`."""
    return as_dtype_of(sums / nonzero_or_one(weights), like)


def trimmed_means(X: Array, members: Array, trim: float) -> Array:
    """`group_means`, without the share `trim` of the weight at either end of each column of X."""
    xp = array_namespace(X)
    means = []
    for weights in xp.unstack(members, axis=1):
        (rows,) = xp.nonzero(weights)  # a cluster has few of them
        ascending, reached = next(
            sorted_shares(take_rows(X, rows), take_rows(weights, rows)[:, None])
        )
        kept = xp.diff(xp.clip(reached, trim, 1 - trim), axis=0)
        means.append(xp.sum(kept * as_dtype_of(ascending, kept), axis=0) / xp.sum(kept, axis=0))
    return as_dtype_of(xp.stack(means), X)


def group_medians(X: Array, members: Array) -> Array:
    """The weighted medians. Where two values share the middle, it is their mean."""
    xp = array_namespace(X)
    medians = []
    rows = X.shape[0]
    if len(blocks := column_blocks(X)) > 1:
        return xp.concat([group_medians(X[:, own], members) for own in blocks], axis=1)
    for ascending, reached in sorted_shares(X, members):
        # That of the weights and of their running sum, but never as much as a row's share.
        rounding = 64 * float(xp.finfo(X.dtype).eps) + rows * float(xp.finfo(reached.dtype).eps)
        rounding = min(rounding, 0.25 / rows)
        passed = (reached[1:, :] > half for half in (0.5 - rounding, 0.5 + rounding))
        middles = xp.stack([xp.argmax(xp.astype(side, xp.int8), axis=0) for side in passed])
        medians.append(xp.mean(xp.take_along_axis(ascending, middles, axis=0), axis=0))
    return xp.stack(medians)


def sorted_shares(X: Array, members: Array) -> Iterator[tuple[Array, Array]]:
    """X's sorted columns, and each group's share of weight below every cell and the end."""
    xp = array_namespace(X)
    missing = xp.isnan(X)
    X = xp.where(missing, 0.0, X)
    order = xp.argsort(X, axis=0, stable=False)
    ascending, missing = (xp.take_along_axis(array, order, axis=0) for array in (X, missing))
    for weights in xp.unstack(members, axis=1):
        # Equal weights become ones, whose sums are exact even in float32.
        weights = most_precise(weights / nonzero_or_one(xp.max(weights)))
        shares = xp.reshape(xp.take(weights, xp.reshape(order, (-1,))), order.shape)
        reached = xp.cumulative_sum(xp.where(missing, 0.0, shares), axis=0, include_initial=True)
        yield ascending, reached / nonzero_or_one(reached[-1, :])
