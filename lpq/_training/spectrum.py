"""Λ on the span of the rows.

Where the rows do not vary, as between two copies of a column or in most directions of a wide table,
training leaves Ω as it started. Its relevances there mean nothing.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, floats_like, most_precise, nonzero_or_one, to_host
from lpq._metrics.metrics import Matrix
from lpq._metrics.span import SpanMatrix
from lpq._model.space import FeatureSpace, as_one_row
from lpq._rows.source import Block, RowSource
from lpq._training.directions import principal_directions, with_fixed_signs

TOLERANCE = 1e-8
"""A direction is null if the scaled rows' variance along it is below this share of the largest."""

_MOST_WORK = 1e11  # products, that `fit` spends on finding the span


def span_of(space: FeatureSpace, rows: RowSource, tolerance: float) -> Array:
    """Orthonormal rows for the directions in which scaled rows vary about the model's mean."""
    xp = array_namespace(space.like)
    centre = space.scaling(space.moments.mean)

    def centred(block: Block) -> Array:
        Z = most_precise(block.X - centre)
        return xp.where(xp.isnan(Z), 0.0, Z)

    def scatter_of(block: Block) -> tuple[Array]:
        Z = centred(block)
        return (Z.T @ Z,)

    if len(rows) <= space.n_features:
        basis = principal_directions(centred(rows.sample(len(rows))), tolerance**0.5)
    else:
        (scatter,) = rows.total(scatter_of)
        rounding = 10 * float(xp.finfo(scatter.dtype).eps)  # it counts on a device without float64
        basis = principal_directions(scatter, max(tolerance, rounding))
    return floats_like(basis, centre)


def own_span(space: FeatureSpace) -> Array:
    """That of the training rows if the metric knows it, and else that of Ω."""
    parts = space.metric.parts
    if isinstance(parts[0], SpanMatrix):
        return parts[0].basis.T
    omegas = array_namespace(space.like).concat([part.omega() for part in parts])
    return principal_directions(omegas, faintest=-1.0)


def spectrum(
    space: FeatureSpace, parts: list[Matrix], basis: Array
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The eigenvalues and eigenvectors of these matrices' mean Λ. A wide Ω is never built."""
    images = (to_host(part.project(basis)).astype(float) for part in parts)
    within = sum(image @ image.T / nonzero_or_one(np.sum(image**2)) for image in images)
    values, vectors = np.linalg.eigh(within)
    values = np.maximum(values[::-1], 0)
    vectors = vectors[:, ::-1].T @ to_host(basis) * to_host(space.scaling.used)
    vectors /= nonzero_or_one(np.linalg.norm(vectors, axis=1, keepdims=True))
    return values / nonzero_or_one(values.sum()), with_fixed_signs(vectors)


def relevances_within(space: FeatureSpace, basis: Array) -> Array:
    """`FeatureSpace.relevances` of a matrix, on that span."""
    found = []
    for part in space.metric.parts:
        values, vectors = spectrum(space, [part], basis)
        found.append(
            (_learned_part(values) if _is_wide_square(space, part) else values) @ vectors**2
        )
    return floats_like(np.array(found if space.metric.is_local else found[0]), space.like)


def with_relevances_in_span(space: FeatureSpace, rows: RowSource) -> FeatureSpace:
    """For a trained matrix whose scaled rows leave some directions out."""
    size = len(rows)
    width = space.n_features
    if not space.has_matrix or isinstance(space.metric.parts[0], SpanMatrix):
        return space
    if size * width * min(size, width) > _MOST_WORK:
        return space
    basis = span_of(space, rows, TOLERANCE)
    if basis.shape[0] >= to_host(space.scaling.used).sum():
        return space
    return replace(space, relevances_in_span=relevances_within(space, basis))


def reported_relevances(space: FeatureSpace) -> Array | None:
    """`FeatureSpace.relevances`, as far as the training rows speak for them."""
    if space.relevances_in_span is not None:
        return space.relevances_in_span
    if isinstance(space.metric.parts[0], SpanMatrix):
        return relevances_within(space, own_span(space))
    return space.relevances()


def reported_importances(space: FeatureSpace) -> Array | None:
    """`reported_relevances` as one row: of local metrics, their mean."""
    return as_one_row(reported_relevances(space))


def _is_wide_square(space: FeatureSpace, metric: Matrix) -> bool:
    rows = to_host(space.moments.weight).max()
    return isinstance(metric, SpanMatrix) or metric.components == space.n_features > rows


def _learned_part(eigenvalues: NDArray[Any]) -> NDArray[Any]:
    """The eigenvalues that relevances are made of. They sum to 1.

    A wide square Ω stays at its start in most directions of the span too. Together those would
    mark the features that vary on their own, whatever the labels. So only what rises above them
    counts.
    """
    above = np.maximum(eigenvalues - np.median(eigenvalues), 0)
    is_trained = above.sum() > 1e-6
    return above / above.sum() if is_trained else eigenvalues
