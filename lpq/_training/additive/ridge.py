"""Curves alone, as a ridge regression: a line or a parabola for each column, a number for a level.

On spectra the answer lies in small differences between columns that are almost alike. Steps along a
gradient would not find those, so this is solved outright, with the penalty of least leave-one-out
error. For a likelihood other than the Gaussian it takes Newton steps from the constant.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import nonzero_or_one
from lpq._model.additive import Additive, cell_values
from lpq._model.likelihoods import Likelihood
from lpq._rows.blocks import row_slices
from lpq._rows.source import Block
from lpq._table.knots import Knots
from lpq._training.additive.columns import KnotColumns, placed
from lpq._training.additive.layout import line_shares

_PENALTIES = np.geomspace(1e5, 1e-7, 25)  # beside the summed squared error, on z-scores
_ROUNDING = 1e-14  # of the largest eigenvalue
_PARABOLA_KNOTS = 16
_REFITS = 8
_LONGEST_STEP = 1.5  # of an output, toward its next Newton step
_BEND = 0.2  # the scale of z² beside z, so that it is penalised more


class RidgeForm(NamedTuple):
    """What to fit."""

    is_quadratic: bool = False
    is_sparse: bool = False
    factor: float = 1.0  # on the penalty


def ridge_knots(columns: KnotColumns, X: NDArray[Any], is_quadratic: bool) -> Knots:
    return columns.even_knots(X, _PARABOLA_KNOTS if is_quadratic else 2)


def ridge_function(knots: Knots, rows: Block, likelihood: Likelihood, form: RidgeForm) -> Additive:
    """In NumPy."""
    is_quadratic = form.is_quadratic
    at = placed(knots, rows)
    numbers = len(knots.numbers)
    shares = line_shares(knots, at, rows.weights)
    basis = np.zeros((len(shares), 1 + is_quadratic))
    shapes = _shapes(
        knots.points, rows.X[:, knots.numbers], shares[: knots.first_free], is_quadratic
    )
    basis[: knots.first_free] = shapes.reshape(-1, 1 + is_quadratic)
    free = knots.first_free + np.flatnonzero(shares[knots.first_free :])
    shaped = numbers * (1 + is_quadratic)
    features = np.empty((len(rows.X), shaped + len(free)))
    for own in row_slices(len(features), features.shape[1]):
        places = at.taken(own).places
        features[own, :shaped] = cell_values(basis, places)[:, :numbers].reshape(len(places[0]), -1)
        features[own, shaped:] = places.lines[:, knots.owners[free]] == free
    del at  # of a wide table it is as large as the features

    constant = likelihood.constant(rows.labels, rows.weights)
    raw = np.tile(constant, (len(features), 1))
    for _ in range(likelihood.newton_steps):
        curvatures = likelihood.curvatures(raw, rows.labels, rows.weights)
        wanted = raw - likelihood.slopes(raw, rows.labels) / nonzero_or_one(curvatures)[:, None]
        weights = rows.weights * curvatures / (curvatures.mean() or 1)
        coefficients, bias = _solved(
            features, wanted, weights if weights.any() else rows.weights, form
        )
        raw += np.clip(features @ coefficients + bias - raw, -_LONGEST_STEP, _LONGEST_STEP)
        likelihood, shift = likelihood.refitted(raw, rows.labels, rows.weights)
        raw += shift

    table = np.zeros((len(shares), likelihood.outputs))
    by_shape = coefficients[:shaped].reshape(numbers, 1 + is_quadratic, likelihood.outputs)
    table[: knots.first_free] = (shapes @ by_shape).reshape(-1, likelihood.outputs)
    table[free] = coefficients[shaped:]
    none = np.zeros((0, likelihood.outputs))
    return Additive(
        knots=knots,
        table=table,
        reaches=none[:, 0],
        effects=none,
        bias=bias,
        shares=shares,
    )


def _shapes(points: NDArray[Any], X: NDArray[Any], shares: NDArray[Any], is_quadratic: bool) -> Any:
    """For each column and knot: the z-score, and any square. Each has the mean 0."""
    is_known = ~np.isnan(X)
    counts = nonzero_or_one(is_known.sum(axis=0))
    mean = np.sum(X, axis=0, where=is_known) / counts
    deviation = np.sqrt(np.sum((X - mean) ** 2, axis=0, where=is_known) / counts)
    z = (points - mean[:, None]) / nonzero_or_one(deviation)[:, None]
    shapes = np.stack([z, _BEND * z**2][: 1 + is_quadratic], axis=2)
    weights = shares.reshape(*points.shape, 1)
    weights = weights / nonzero_or_one(weights.sum(axis=1, keepdims=True))
    return shapes - np.sum(weights * shapes, axis=1, keepdims=True)


def _solved(
    features: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any], form: RidgeForm
) -> tuple[NDArray[Any], NDArray[Any]]:
    """A row of coefficients for each feature, and the intercepts.

    The sparse form is fitted again and again, with less penalty on the features that have counted.
    That approaches the lasso.
    """
    coefficients, intercepts = _ridge(features, targets, weights, form.factor)
    for _ in range(_REFITS * form.is_sparse):
        sizes = np.linalg.norm(coefficients, axis=1)
        scales = np.sqrt(sizes / (sizes.mean() or 1))
        coefficients, intercepts = _ridge(features, targets, weights, form.factor, scales)
    return coefficients, intercepts


def _ridge(
    features: NDArray[Any],
    targets: NDArray[Any],
    weights: NDArray[Any],
    factor: float,
    scales: Any = 1.0,
) -> tuple[NDArray[Any], NDArray[Any]]:
    """One decomposition serves all penalties. It is tested against `RidgeCV`, which is slower.

    A feature with a larger scale is penalised less.
    """
    shares = weights / weights.sum()
    roots = np.sqrt(weights)[:, None]
    means = shares @ features
    centre = shares @ targets
    A = features - means
    Y = roots * (targets - centre)
    A *= roots
    A *= scales
    values, U = _left_eigenvectors(A)
    along = U.T @ Y
    kept = _PENALTIES / (values[:, None] + _PENALTIES)  # the share of each that stays a residual
    # Of each row, 1 less its leverage. Its residual over that is its error when it is left out.
    free = (1 - shares - np.einsum("ij,ij->i", U, U)).clip(min=0)[:, None] + U**2 @ kept
    errors = np.zeros(len(_PENALTIES))
    for own, rest in zip(along.T, (Y - U @ along).T, strict=True):
        residuals = rest[:, None] + U @ (own[:, None] * kept)
        errors += np.sum((residuals / nonzero_or_one(free)) ** 2, axis=0)
    penalty = factor * _PENALTIES[errors.argmin()]
    coefficients = np.c_[scales] * (A.T @ (U @ (along / (values[:, None] + penalty))))
    return coefficients, centre - means @ coefficients


def _left_eigenvectors(A: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The eigenvalues of AAᵀ that are not 0, and their vectors, by the smaller product."""
    is_wide = A.shape[0] <= A.shape[1]
    values, vectors = np.linalg.eigh(A @ A.T if is_wide else A.T @ A)
    is_kept = values > _ROUNDING * values.max(initial=0)
    values = values[is_kept]
    vectors = vectors[:, is_kept]
    return values, vectors if is_wide else A @ (vectors / np.sqrt(values))
