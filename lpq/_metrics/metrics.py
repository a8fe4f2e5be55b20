"""What is learned about the features: nothing, relevances λ or a matrix Ω.

Each metric keeps all that it learns in one array, `theta`. Its sum of squares is that of λ's roots
or of Ω's entries, so normalisation and penalties need not know which metric they serve.

`forward` gives the distances, and a function that takes a cost's slopes back to the parameters.
With λ = (1, 4), the row (1, 1) is at 1·1² + 4·1² from a prototype at the origin:

>>> import numpy as np
>>> from lpq import Lp
>>> from lpq._metrics.routes import ArrayRoute
>>> metric = Relevances(theta=np.array([1.0, 2.0]))
>>> D, backward = metric.forward(ArrayRoute(Lp(2)), X=np.ones((1, 2)), W=np.zeros((1, 2)))
>>> D
array([[5.]])
>>> by_W, by_theta = backward(None, np.ones((1, 1)))  # ∂cost/∂d = 1, for every prototype
>>> by_W, by_theta  # −2λz and 2·theta·z²
(array([[-2., -8.]]), array([2., 4.]))
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

from lpq._arrays import Array, array_namespace
from lpq._kernels.route import ClassCodes, Route, two_winners
from lpq._metrics.passes import PARTS_A_BLOCK, Pass, skipping_gaps


class Metric:
    """The dissimilarity as it is."""

    is_local: ClassVar[bool] = False  # whether it differs from prototype to prototype

    def project(self, X: Array) -> Array:
        """The rows as the dissimilarity gets them."""
        return X

    def relevances(self) -> Array | None:
        """The weights that the dissimilarity gets with them."""
        return None

    def before_skipping(self, X: Array) -> Array:
        """Rows with gaps, as they must be for those gaps to drop out."""
        return X

    def forward(self, route: Route, X: Array, W: Array, has_gaps: bool = False) -> Pass:
        """The distances from each row to each prototype, and the way back to the gradients."""
        if has_gaps:
            return skipping_gaps(partial(self._forward, route), self.before_skipping(X), W)
        return self._forward(route, X, W, None)

    def winners(
        self, route: Route, X: Array, W: Array, has_gaps: bool, classes: ClassCodes
    ) -> tuple[Pass, Array]:
        """`forward` with the distances to each row's `two_winners` alone, and their index."""
        if has_gaps or self.is_local:
            whole = self.forward(route, X, W, has_gaps)
            D, index = two_winners(whole.distances, classes)
            return whole._replace(distances=D), index
        projected = self.project(X), self.project(W), self.relevances()
        D, index = route.winners(*projected, classes)
        return Pass(D, partial(self._backward, route, X, W, projected, None)), index

    @property
    def parts(self) -> list[Any]:
        """The metrics of a local one, or else itself."""
        return [self]

    def width(self, W: Array, has_gaps: bool) -> int:
        """The scratch cells that `forward` holds for each row. It decides the size of a block."""
        return math.prod(W.shape) // PARTS_A_BLOCK + max(W.shape) if has_gaps else W.shape[0]

    def _forward(self, route: Route, X: Array, W: Array, filled: Array | None) -> Pass:
        projected = self.project(X), self.project(W), self.relevances()
        return Pass(
            route.pairwise(*projected), partial(self._backward, route, X, W, projected, filled)
        )

    def _backward(
        self,
        route: Route,
        X: Array,
        W: Array,
        projected: tuple[Array, Array, Array | None],
        filled: Array | None,
        index: Array | None,
        coefficient: Array,
    ) -> tuple[Array, ...]:
        by_X, by_W, by_relevances, *by_parameters = route.backward(*projected, index, coefficient)
        by_theta = self._by_learned(X, W, by_X, by_W, by_relevances)
        by_W = self.unproject(by_W)
        if filled is not None:  # these cells are the prototype's, and move with it
            xp = array_namespace(X)
            by_W = by_W + xp.sum(xp.where(filled, self.unproject(by_X), 0.0), axis=0)
        return by_W, *by_theta, *by_parameters

    def unproject(self, G: Array) -> Array:
        """From gradients by projected rows to those by the rows."""
        return G

    def _by_learned(
        self, X: Array, W: Array, by_X: Array, by_W: Array, by_relevances: Array
    ) -> tuple[Array, ...]:
        """The gradient by `theta`, if there is one."""
        return ()


@dataclass(frozen=True)
class LearnedMetric(Metric, ABC):
    """A metric with parameters."""

    theta: Array

    def at(self, theta: Array) -> Self:
        """The same kind of metric with other parameters."""
        return replace(self, theta=theta)

    @abstractmethod
    def profile(self) -> Array:
        """How much each feature counts: λ, or the diagonal of ΩᵀΩ. It sums to Σ theta²."""

    def profile_backward(self, by_profile: Array) -> Array:
        """From a gradient by `profile` to the gradient by `theta`."""
        return 2 * self.theta * by_profile

    def allowed(self, change: Array) -> Array:
        """The part of a change of `theta` that keeps it this kind of metric."""
        return change


class Relevances(LearnedMetric):
    """A weight λ_i = theta_i² on each feature, which no step can make negative."""

    def profile(self) -> Array:
        return self.theta**2

    def relevances(self) -> Array:
        return self.profile()

    def _by_learned(
        self, X: Array, W: Array, by_X: Array, by_W: Array, by_relevances: Array
    ) -> tuple[Array, ...]:
        return (self.profile_backward(by_relevances),)


class Matrix(LearnedMetric):
    """d(Ωx, Ωw), with Ω = theta of shape (components, features)."""

    @property
    def components(self) -> int:
        return self.theta.shape[0]

    def omega(self) -> Array:
        return self.theta

    def project(self, X: Array) -> Array:
        """XΩᵀ."""
        return X @ self.theta.T

    def profile(self) -> Array:
        return array_namespace(self.theta).sum(self.theta**2, axis=0)

    def _by_learned(
        self, X: Array, W: Array, by_X: Array, by_W: Array, by_relevances: Array
    ) -> tuple[Array, ...]:
        return (self._by_theta(by_X, X) + self._by_theta(by_W, W),)

    def unproject(self, G: Array) -> Array:
        """GΩ."""
        return G @ self.theta

    def _by_theta(self, by_projected: Array, X: Array) -> Array:
        return by_projected.T @ X


@dataclass(frozen=True)
class MaskedMatrix(Matrix):
    """An Ω that starts at 0 outside a mask, and has no gradient there."""

    mask: Array

    def allowed(self, change: Array) -> Array:
        return self.mask * change


@dataclass(frozen=True)
class BlindMatrix(Matrix):
    """An Ω that maps some directions to 0."""

    blind: Array  # orthonormal rows

    def at(self, theta: Array) -> Self:
        return super().at(self.allowed(theta))  # Adam's steps do not follow the gradient

    def allowed(self, change: Array) -> Array:
        return change - (change @ self.blind.T) @ self.blind

    def before_skipping(self, X: Array) -> Array:
        """Without their part along the directions, as far as each row's known cells show it.

        A direction that lacks one of its cells is another direction, which Ω does not map to 0.
        """
        xp = array_namespace(X)
        is_known = xp.astype(~xp.isnan(X), X.dtype)
        rest = xp.where(xp.isnan(X), 0.0, X)
        tiny = float(xp.finfo(X.dtype).eps)
        units: list[Array] = []  # for each row, by Gram and Schmidt
        for k in range(self.blind.shape[0]):
            own = is_known * self.blind[k, :]
            for unit in units:
                own = own - unit * xp.sum(own * unit, axis=-1, keepdims=True)
            square = xp.sum(own * own, axis=-1, keepdims=True)
            units.append(own / xp.sqrt(xp.where(square > tiny, square, math.inf)))
            rest = rest - units[-1] * xp.sum(rest * units[-1], axis=-1, keepdims=True)
        return xp.where(xp.isnan(X), X, rest)
