"""The Mahalanobis distance, with a fixed matrix."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lpq._arguments import check_flag
from lpq._arrays import (
    Array,
    array_namespace,
    as_float,
    floats_like,
    most_precise,
    nonzero_or_one,
    to_host,
)
from lpq._dissimilarities.contract import Dissimilarity
from lpq._dissimilarities.lp import Lp


class Mahalanobis(Dissimilarity):
    """√(zᵀMz) with z = x − w and a fixed matrix M. To learn the matrix, use `GMLVQ`.

    Parameters
    ----------
    inverse_covariance : array of shape (n_features, n_features), optional
        M, positive semi-definite, for the data in its own units. By default it is the inverse of
        the data's covariance matrix, without the directions in which the data varies by no more
        than its rounding.
    root : bool, default=True
        False gives zᵀMz.

    Examples
    --------
    >>> import lpq
    >>> lpq.pairwise([[0, 0]], [[6, 4]], lpq.Mahalanobis([[0.25, 0], [0, 1]]))
    array([[5.]])
    """

    invariances = frozenset({"translation"})
    symmetric = True

    def __init__(self, inverse_covariance: Any = None, root: bool = True) -> None:
        self.inverse_covariance = inverse_covariance
        self.root = root
        self.tolerates = {"shift", "scale", "relevances"}
        self._length = Lp(2, root=check_flag("root", root))
        self.growth, self.centroid = self._length.growth, self._length.centroid
        self._factor = None if inverse_covariance is None else _factor(inverse_covariance)
        if self._factor is None:
            self.tolerates.add("column_scale")
            self._prefers_z_scores = True  # the distances stay, and the descent is easier
        else:
            self.n_features = len(self._factor)

    def adapt(self, sample: Array) -> Self:
        """With the inverse covariance of these rows, unless a matrix was given."""
        if self._factor is not None:
            return self
        xp = array_namespace(sample)
        rows, n = sample.shape
        if rows <= n:
            raise ValueError(
                f"'mahalanobis' cannot estimate the covariance of {n} columns from {rows} rows. "
                "Pass lpq.Mahalanobis(LedoitWolf().fit(X).precision_), with scikit-learn's "
                "LedoitWolf, or use GMLVQ."
            )
        precise = most_precise(sample)  # squares use up twice the digits
        shifted = precise - precise[:1, :]  # a constant column is then exactly 0
        centred = shifted - xp.mean(shifted, axis=0)
        covariance = to_host(centred.T @ centred / (rows - 1)).astype(float)
        # As correlations, columns in small units do not pass for rounding errors.
        correlation, units = _with_unit_diagonal(covariance)
        strengths, directions = np.linalg.eigh(correlation)
        sizes = to_host(xp.max(xp.abs(sample), axis=0)) / units * (np.diag(covariance) > 0)
        of_data = (float(xp.finfo(sample.dtype).eps) * sizes) ** 2 @ directions**2
        real = strengths > of_data + n * float(xp.finfo(precise.dtype).eps) * strengths[-1]
        inverse = directions[:, real] / strengths[real] @ directions[:, real].T
        return self.with_params(inverse_covariance=inverse / np.outer(units, units))

    def __call__(self, x: Array, w: Array) -> Array:
        whitened, _ = self._whitened(x, w)
        return self._length(whitened, floats_like(0, whitened))

    def gradient(self, x: Array, w: Array) -> tuple[Array, Array]:
        whitened, factor = self._whitened(x, w)
        by_x = self._length.gradient(whitened, floats_like(0, whitened))[0] @ factor.T
        return by_x, -by_x

    def _trim(self) -> float:
        return 0.0  # the root makes it no more robust to spikes

    def _whitened(self, x: Array, w: Array) -> tuple[Array, Array]:
        if self._factor is None:
            raise ValueError("Mahalanobis() has no matrix yet. Give one, or use .adapt(X).")
        z = as_float(x) - as_float(w)
        factor = floats_like(self._factor, z)
        # One product of matrices is much faster than a stack of thin ones.
        xp = array_namespace(z)
        shape = (-1, *z.shape[1:])  # an ONNX graph does not know its number of rows
        return xp.reshape(xp.reshape(z, (-1, z.shape[-1])) @ factor, shape), factor


def _with_unit_diagonal(matrix: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    units = nonzero_or_one(np.sqrt(np.abs(np.diag(matrix))))
    return matrix / np.outer(units, units), units


def _factor(given: Any) -> NDArray[Any]:
    """L with zᵀMz = ‖zᵀL‖², which unlike the quadratic form cannot round to a negative number."""
    matrix = to_host(as_float(given)).astype(float)
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1] or not np.isfinite(matrix).all():
        raise ValueError(
            "inverse_covariance must be a square matrix of finite numbers, got shape "
            f"{matrix.shape}. For a weight on each feature, use numpy.diag."
        )
    scaled, units = _with_unit_diagonal((matrix + matrix.T) / 2)
    strengths, directions = np.linalg.eigh(scaled)
    if strengths[0] < -1e-5 * abs(strengths[-1]):
        raise ValueError(
            "inverse_covariance has a negative eigenvalue, so some distances would be negative. "
            "Give a positive semi-definite matrix."
        )
    return units[:, None] * directions * np.sqrt(np.maximum(strengths, 0))
