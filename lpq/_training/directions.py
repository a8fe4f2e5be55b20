"""The directions in which rows and classes vary, and the matrices Ω that start from them."""

from typing import Any

import array_api_extra as xpx
import numpy as np
from numpy.typing import NDArray

from lpq._arrays import (
    Array,
    array_namespace,
    floats_like,
    indices_like,
    nonzero_or_one,
    read,
    to_host,
)
from lpq._metrics.metrics import Matrix
from lpq._metrics.span import SpanMatrix
from lpq._rows.centroids import group_means
from lpq._rows.source import Block, RowSource

_OVERALL = 0.1  # the weight of the rows beside the class means, whose directions should come first


def identity_matrix(table: RowSource, used: Array, *, may_span: bool) -> Matrix:
    """Ω = I, in the compact form if there are more columns than rows and that is allowed."""
    xp = array_namespace(used)
    dimensions = int(read(xp.count_nonzero(used)))
    if len(table) >= dimensions or not may_span:
        return Matrix(xpx.create_diagonal(used))
    basis = principal_directions(table.sample(len(table)).filled().X) * used
    return SpanMatrix.identity(basis.T, used, dimensions - basis.shape[0])


def leading_directions(
    sample: Block, classes: int, used: Array, count: int, random: np.random.RandomState
) -> Array:
    """`count` unit rows: the directions in which the class means differ most, then the data."""
    X, labels, weights = sample
    xp = array_namespace(X)
    X = X - group_means(X, weights[:, None])
    members = xpx.one_hot(labels, classes, dtype=X.dtype) * weights[:, None]
    between = group_means(X, members) * xp.sqrt(xp.sum(members, axis=0))[:, None]
    overall = _OVERALL * X * xp.sqrt(weights)[:, None]
    found = principal_directions(xp.concat([between, overall]))
    found = found[: min(count, found.shape[0]), :]
    spare = floats_like(random.standard_normal((count - found.shape[0], X.shape[1])), X)
    rows = xp.concat([found, spare]) * used
    return with_fixed_signs(rows) / nonzero_or_one(xp.linalg.vector_norm(rows, axis=1))[:, None]


def masked_directions(
    sample: Block, classes: int, mask: NDArray[Any], random: np.random.RandomState
) -> Array:
    """`leading_directions` within the columns that each row of the mask allows."""
    xp = array_namespace(sample.X)
    omega = np.zeros(mask.shape)
    for allowed in np.unique(mask[mask.any(axis=1)], axis=0):
        rows = np.flatnonzero((mask == allowed).all(axis=1))
        columns = np.flatnonzero(allowed)
        X = xp.take(sample.X, indices_like(columns, sample.X), axis=1)
        ones = xp.ones_like(X[0, :])
        found = leading_directions(sample._replace(X=X), classes, ones, len(rows), random)
        omega[np.ix_(rows, columns)] = to_host(found)
    return floats_like(omega, sample.X)


def with_fixed_signs(rows: Array) -> Array:
    """An SVD leaves the signs open. Fixing them makes the rows the same on every backend."""
    xp = array_namespace(rows)
    peaks = xp.take_along_axis(rows, xp.argmax(xp.abs(rows), axis=1, keepdims=True), axis=1)
    return rows * xp.sign(peaks)


def principal_directions(X: Array, faintest: float | None = None) -> Array:
    """Orthonormal rows that span those of X, the strongest first, down to that share of it."""
    xp = array_namespace(X)
    faintest = float(xp.finfo(X.dtype).eps) ** 0.5 if faintest is None else faintest
    _, strengths, directions = xp.linalg.svd(X, full_matrices=False)
    rank = xp.count_nonzero(strengths > strengths[0] * faintest)
    return directions[: max(int(read(rank)), 1), :]
