"""A rising warp of each column that makes the targets about linear in it."""

import numpy as np

from lpq._arrays import array_namespace, floats_like, nonzero_or_one, to_host
from lpq._metrics.column_groups import take_columns
from lpq._model.space import FeatureSpace
from lpq._rows.source import Block
from lpq._table.warp import Warp
from lpq._training.regression.ridge import Ridge
from lpq._training.warps import has_inner_values, knots_at, normalising_warp, standardised

_MOST_PIECES, _LEAST_PIECES = 8, 3  # of a column; together they are no more than the rows
_STRAIGHT = 0.15  # a straight line of that share is added, so that no piece is flat


def learned_warp(space: FeatureSpace, rows: Block) -> Warp:
    """From a ridge regression on the pieces between each column's quantiles.

    A piece on which the targets fall rises as much. The prototypes can then tell the two sides of
    a peak apart. With too few rows for that, the warp only evens out skew.
    """
    xp, is_bent = array_namespace(rows.X), has_inner_values(space, rows.X)
    bent = np.flatnonzero(to_host(is_bent)).tolist()
    count = min(rows.X.shape[0] // max(len(bent), 1), _MOST_PIECES)
    if count < _LEAST_PIECES or not bent:
        return normalising_warp(space, rows)
    X, knots = knots_at(space, rows, (np.arange(1, count) / count).tolist())
    cells, ends = take_columns(X, bent), take_columns(knots, bent)
    widths = xp.diff(ends, axis=0)
    passed = [(cells - ends[i, :]) / nonzero_or_one(widths[i, :]) for i in range(count)]
    pieces = [xp.clip(each, 0.0, 1.0) * xp.sign(widths[i, :]) for i, each in enumerate(passed)]
    slopes = Ridge.of(rows._replace(X=xp.concat([X, *pieces], axis=1)).filled()).slopes()

    rises = np.diff(to_host(knots).astype(float), axis=0)
    straight = rises[:, bent] / rises[:, bent].sum(axis=0)
    own = np.abs(slopes[bent] * rises[:, bent] + slopes[X.shape[1] :].reshape(count, -1))
    own *= straight > 0
    rises[:, bent] = own / nonzero_or_one(own.sum(axis=0)) + _STRAIGHT * straight
    values = floats_like(np.cumulative_sum(rises, axis=0, include_initial=True), X)
    return standardised(Warp(knots, values), rows._replace(X=X), is_bent)
