"""Distances between rows when both sides may have missing cells."""

import math

from lpq._arrays import Array, array_namespace, nonzero_or_one
from lpq._dissimilarities.contract import Dissimilarity
from lpq._metrics.metrics import Metric
from lpq._rows.blocks import block_cells, row_slices


def between_incomplete_rows(d: Dissimilarity, metric: Metric, X: Array, Y: Array) -> Array:
    """The matrix of d(X[i], Y[j]) over the cells that both have; infinite if they share none.

    A row of Y with many gaps would be near to everything. So each value is scaled up to all the
    cells that the row of X has.
    """
    xp = array_namespace(X)
    relevances = metric.relevances()
    X = metric.before_skipping(X)
    Y = metric.before_skipping(Y)

    def strip(x: Array) -> Array:
        y = Y[None, :, :]
        is_shared = ~xp.isnan(x) & ~xp.isnan(y)
        # Only a dissimilarity that depends on x − y alone gets here, so 0 stands for any value.
        a, b = (metric.project(xp.where(is_shared, side, 0.0)) for side in (x, y))
        D = d(a, b) if relevances is None else d.weighted(a, b, relevances)
        own, shared = (xp.sum(xp.astype(m, X.dtype), axis=-1) for m in (~xp.isnan(x), is_shared))
        return xp.where(shared > 0, d._for_more_features(D, own / nonzero_or_one(shared)), math.inf)

    strips = row_slices(X.shape[0], math.prod(Y.shape), block_cells(X), least=1)
    return xp.concat([strip(X[rows, None, :]) for rows in strips])
