"""A metric that is not learned from labels, but follows from how the rows vary."""

from dataclasses import dataclass

from array_api_compat import is_lazy_array

from lpq._arrays import Array, array_namespace, floats_like, holds, nonzero_or_one, product
from lpq._forks import cached_property
from lpq._metrics.metrics import Matrix

_STEPS = 16  # of conjugate gradients; a row with no more gaps than that is solved exactly


@dataclass(frozen=True)
class Whitening(Matrix):
    """Ω = (V diag(theta[1:] − theta[0]) Vᵀ + theta[0]·I) diag(factors), with V orthonormal.

    So it stretches each direction of V by its own number, and all others by theta[0]. It turns
    nothing, and coordinate j of Ωz still speaks of column j.
    """

    basis: Array
    factors: Array

    @property
    def components(self) -> int:
        return self.basis.shape[0]

    def omega(self) -> Array:
        return self.project(
            floats_like(array_namespace(self.theta).eye(self.components), self.theta)
        ).T

    def project(self, X: Array) -> Array:
        return self._stretched(X * self.factors)

    def unproject(self, G: Array) -> Array:
        return self._stretched(G) * self.factors

    def profile(self) -> Array:
        squares = self.theta**2
        return (
            array_namespace(squares).sum(self.basis**2 * (squares[1:] - squares[0]), axis=1)
            + squares[0]
        ) * self.factors**2

    def completed(self, X: Array, centres: Array) -> Array:
        """Each gap gets the value that brings its row nearest to its centre.

        If ΩᵀΩ inverts the covariance, that is the mean of the gap, given the other cells.
        """
        xp = array_namespace(X)
        offsets = xp.where(is_gap := xp.isnan(X), 0.0, X - centres)
        return xp.where(is_gap, centres - self._solved(is_gap, self._squared(offsets)), X)

    def gap_variances(self, is_gap: Array, slopes: Array) -> Array:
        """Under that covariance, how uncertain each row's gaps leave slopes · row."""
        xp = array_namespace(slopes)
        return xp.maximum(xp.sum(slopes * self._solved(is_gap, slopes), axis=1), 0.0)

    def _stretched(self, X: Array) -> Array:
        stretches = self.theta[1:]
        rest = self.theta[0]
        return product(product(X, self.basis) * (stretches - rest), self.basis.T) + rest * X

    def _squared(self, X: Array) -> Array:
        """XΩᵀΩ."""
        into, out_of, diagonal = self._squared_parts
        return product(product(X, into), out_of) + X * diagonal

    @cached_property
    def _squared_parts(self) -> tuple[Array, Array, Array]:
        into = self.factors[:, None] * self.basis
        squares = self.theta**2
        return into, (into * (squares[1:] - squares[0])).T, squares[0] * self.factors**2

    def _solved(self, is_gap: Array, B: Array) -> Array:
        """U, which is 0 outside the gaps, such that UΩᵀΩ equals B in them.

        Each row has a system of its own. Conjugate gradients need only products, which ONNX has.
        """
        xp = array_namespace(B)
        within = xp.astype(is_gap, B.dtype)
        scales = within / nonzero_or_one(self.profile())

        def dots(a: Array, b: Array) -> Array:
            return xp.sum(a * b, axis=1, keepdims=True)

        residual = within * B
        U = 0 * residual
        direction = scales * residual
        size = dots(residual, direction)
        rounding = size * (100 * float(xp.finfo(B.dtype).eps)) ** 2
        for _ in range(min(_STEPS, self.components + 1)):
            is_open = size > rounding
            if not is_lazy_array(B) and not holds(xp.any(is_open)):
                break
            image = within * self._squared(direction)
            length = xp.where(is_open, size / nonzero_or_one(dots(direction, image)), 0.0)
            U = U + length * direction
            residual = residual - length * image
            before = size
            size = dots(residual, scales * residual)
            direction = scales * residual + size / nonzero_or_one(before) * direction
        return U
