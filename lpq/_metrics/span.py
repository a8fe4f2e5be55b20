"""A square Ω for a table with more columns than rows, in the space that the rows take."""

import math
from dataclasses import dataclass
from typing import Self

import array_api_extra as xpx

from lpq._arrays import Array, array_namespace, floats_like, in_row_order
from lpq._forks import cached_property
from lpq._metrics.metrics import Matrix


@dataclass(frozen=True)
class SpanMatrix(Matrix):
    """Free on the span of the data, and g·I off it.

    With V an orthonormal basis of that span, Ω = g(I − VVᵀ) + BVᵀ = gI + AVᵀ. `theta` is
    (g·√(dimensions off the span), B), flattened. These are orthonormal coordinates of Ω, so a
    solver takes the steps it would take on the full matrix while the prototypes stay in the span.
    """

    basis: Array
    used: Array  # I's diagonal: 0 for constant columns, where X and V are 0 too
    off_span: int

    @classmethod
    def identity(cls, basis: Array, used: Array, off_span: int) -> Self:
        xp = array_namespace(basis)
        basis = in_row_order(basis)
        first = math.sqrt(off_span) * xp.ones_like(used[:1])
        flat = xp.reshape(cls._own_basis(basis), (-1,))
        return cls(xp.concat([first, flat]), basis, used, off_span)

    @staticmethod
    def _own_basis(basis: Array) -> Array:
        """V in the coordinates that B is kept in."""
        return basis

    @cached_property
    def factors(self) -> tuple[Array, Array]:
        """g and A."""
        g = self.theta[0] / math.sqrt(self.off_span)
        V = self._own_basis(self.basis)
        A = -g * V
        A += array_namespace(V).reshape(self.theta[1:], V.shape)
        return g, A

    def from_factors(self, by_g: Array, by_A: Array) -> Array:
        """From gradients by g and A to the gradient by `theta`."""
        xp = array_namespace(by_A)
        flat, V = (xp.reshape(each, (-1,)) for each in (by_A, self._own_basis(self.basis)))
        return xp.concat([xp.reshape((by_g - flat @ V) / math.sqrt(self.off_span), (1,)), flat])

    def diagonal(self, A: Array) -> Array:
        """That of AVᵀ."""
        return array_namespace(A).vecdot(A, self.basis)

    def diagonal_backward(self, by_diagonal: Array) -> Array:
        return by_diagonal[:, None] * self.basis

    @property
    def components(self) -> int:
        return self.basis.shape[0]

    def omega(self) -> Array:
        g, A = self.factors
        return xpx.create_diagonal(g * self.used) + A @ self.basis.T

    def project(self, X: Array) -> Array:
        g, A = self.factors
        projected = X @ self._own_basis(self.basis) @ A.T
        projected += g * X
        return projected

    def profile(self) -> Array:
        g, A = self.factors
        V = self.basis
        xp = array_namespace(self.basis)
        diagonal = g * g * self.used + 2 * g * self.diagonal(A) + self.diagonal(V @ (A.T @ A))
        return xp.maximum(diagonal, 0.0)

    def profile_backward(self, by_profile: Array) -> Array:
        g, A = self.factors
        weighed = self.diagonal_backward(2 * by_profile)
        by_g = 2 * by_profile @ (g * self.used + self.diagonal(A))
        return self.from_factors(by_g, g * weighed + A @ (self.basis.T @ weighed))

    def unproject(self, G: Array) -> Array:
        g, A = self.factors
        return g * G + G @ A @ self._own_basis(self.basis).T

    def _by_learned(
        self, X: Array, W: Array, by_X: Array, by_W: Array, by_relevances: Array
    ) -> tuple[Array, ...]:
        xp = array_namespace(X)  # rows and prototypes go together, since the result is large
        rows = xp.concat([X, W])
        by_rows = xp.concat([by_X, by_W])
        by_A = by_rows.T @ (rows @ self._own_basis(self.basis))
        return (self.from_factors(xp.sum(xp.vecdot(by_rows, rows)), by_A),)


class SpanCore(SpanMatrix):
    """One with B = VC, for training only. It keeps C, and takes rows in the coordinates XV."""

    @staticmethod
    def _own_basis(basis: Array) -> Array:
        return xpx.create_diagonal(floats_like([1.0] * basis.shape[1], basis))

    def diagonal(self, A: Array) -> Array:
        """Its mean, in every used column. The rest would take a product with all of V."""
        xp = array_namespace(A)
        return self.used * (xp.linalg.trace(A) / xp.sum(self.used))

    def diagonal_backward(self, by_diagonal: Array) -> Array:
        mean = by_diagonal @ self.used / array_namespace(by_diagonal).sum(self.used)
        return mean * self._own_basis(self.basis)
