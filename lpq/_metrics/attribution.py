"""Splitting a dissimilarity among the features.

A feature's part is its difference times the mean slope of d along the straight way from w to x: the
Aumann–Shapley value, or integrated gradient. For a sum over the features that is just its term.
"""

import numpy as np

from lpq._arrays import Array, array_namespace, nonzero_or_one
from lpq._dissimilarities.adapter import ranking
from lpq._dissimilarities.contract import Dissimilarity
from lpq._metrics.metrics import Metric

_GAUSS_POINTS = 16
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(_GAUSS_POINTS)


def parts_by_feature(d: Dissimilarity, metric: Metric, X: Array, W: Array) -> Array:
    """For pairs of rows, numbers that add up to d(x, w) − d(w, w). A missing cell gets 0."""
    xp = array_namespace(X)
    relevances = metric.relevances()
    X = xp.where(xp.isnan(X), W, X)
    x = metric.project(X)
    w = metric.project(W)
    # A function of a simpler dissimilarity is split in that one's proportions.
    simple = ranking(d)[0]
    if (homogeneous := simple._homogeneous_form()) is not None:
        slopes = _slopes(homogeneous, x, w, relevances)
    elif (separable := simple._separable_form()) is not None:
        slopes = _of_terms(separable, x, w, relevances)
    else:
        way = zip(((1 + _NODES) / 2).tolist(), _WEIGHTS.tolist(), strict=True)
        slopes = sum(g * _slopes(simple, w + t * (x - w), w, relevances) for t, g in way)
    parts = (X - W) * metric.unproject(slopes)
    whole = _value(d, x, w, relevances) - _value(d, w, w, relevances)
    return parts / nonzero_or_one(xp.sum(parts, axis=1, keepdims=True)) * whole[:, None]


def paired_distances(d: Dissimilarity, metric: Metric, X: Array, W: Array) -> Array:
    """d for pairs of rows, which broadcast. A missing cell takes the value of its partner."""
    xp = array_namespace(X)
    x = metric.project(xp.where(xp.isnan(X), W, X))
    w = metric.project(W)
    return _value(d, x, w, metric.relevances())


def slopes_by_feature(d: Dissimilarity, metric: Metric, X: Array, W: Array) -> Array:
    """For pairs of complete rows, the gradient by x of d, or of its surrogate."""
    x = metric.project(X)
    w = metric.project(W)
    return metric.unproject(_slopes(ranking(d)[0], x, w, metric.relevances()))


def _value(d: Dissimilarity, x: Array, w: Array, relevances: Array | None) -> Array:
    return d(x, w) if relevances is None else d.weighted(x, w, relevances)


def _slopes(d: Dissimilarity, x: Array, w: Array, relevances: Array | None) -> Array:
    return (d.gradient(x, w) if relevances is None else d.weighted_gradient(x, w, relevances))[0]


def _of_terms(d: Dissimilarity, x: Array, w: Array, relevances: Array | None) -> Array:
    """The mean slopes of a sum over the features, which need no integral."""
    rises = d(x[..., None], w[..., None]) - d(w[..., None], w[..., None])
    return (1.0 if relevances is None else relevances) * rises / nonzero_or_one(x - w)
