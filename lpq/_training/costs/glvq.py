"""The GLVQ cost, and supervised neural gas."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any, TypeAlias

from lpq import smooth
from lpq._arrays import Array, array_namespace
from lpq._kernels.cost_spec import MARGIN, CostSpec
from lpq._kernels.route import ClassCodes, two_winners
from lpq._metrics.routes import for_every_prototype
from lpq._model.scores import relative_difference
from lpq._training.costs import SETTLED, CostOutput, NeighborhoodCost, SupervisedCost, nearest
from lpq._training.costs.own import activated

Activation: TypeAlias = str | Callable[[Array], Any]


def _identity(mu: Array, beta: float) -> tuple[Array, Array]:
    return mu, 1.0


def _sigmoid(mu: Array, beta: float) -> tuple[Array, Array]:
    value = smooth.plus_derivative(mu, beta)
    return value, beta * value * (1 - value)


def _swish(mu: Array, beta: float) -> tuple[Array, Array]:
    gate, slope = _sigmoid(mu, beta)
    return mu * gate, gate + mu * slope


ACTIVATIONS = {"identity": _identity, "sigmoid": _sigmoid, "swish": _swish}
"""f(μ) and f'(μ), by name."""


@dataclass(frozen=True)
class GLVQCost(SupervisedCost, NeighborhoodCost):
    """Σ f(μ) over the rows (Sato and Yamada 1995).

    d⁺ is the distance to the nearest prototype of the row's class, d⁻ to the nearest of any other.
    With a radius it is supervised neural gas: the mean of f(μ) over all prototypes of the row's
    class, weighted by their rank. With `cost_matrix`, the rival is the prototype whose f(μ) times
    its price is largest, so the cost has no jump where the rival changes.
    """

    activation: Activation
    beta: float

    def __call__(self, D: Array, labels: Array, weights: Array) -> CostOutput:
        if (classes := self.winner_classes(labels)) is not None:
            return self.of_winners(*two_winners(D, classes), weights)
        xp = array_namespace(D)
        is_right = self._is_right(labels)
        own = xp.where(is_right, D, inf)
        correct, right = nearest(own)
        if self.cost_matrix is None:
            rival, wrong = nearest(xp.where(is_right, inf, D))
        else:
            prices = self._prices(labels)[0]
            priced = prices * self._margin(right[:, None], D)[0]
            rival = xp.argmax(xp.where(is_right, -inf, priced), axis=1, keepdims=True)
            wrong = xp.take_along_axis(D, rival, axis=1)[:, 0]
            weights = weights * xp.take_along_axis(prices, rival, axis=1)[:, 0]

        if not self._ranks_count:
            both = xp.stack([right, wrong], axis=1), xp.concat([correct, rival], axis=1)
            return self.of_winners(*both, weights)

        shares = xp.where(is_right, self._by_rank(own), 0.0)
        shares = shares * (weights / xp.sum(shares, axis=1))[:, None]
        value, by_right, by_wrong = self._margin(D, wrong[:, None])
        of_rival = xp.sum(shares * by_wrong, axis=1, keepdims=True)
        coefficient = shares * by_right + for_every_prototype(rival, of_rival, D.shape[1])
        return CostOutput(xp.sum(shares * value), None, coefficient)

    def winner_classes(self, labels: Array) -> ClassCodes | None:
        is_plain = self.cost_matrix is None and not self._ranks_count
        return ClassCodes(labels, self.prototype_labels) if is_plain else None

    def of_winners(self, D: Array, index: Array, weights: Array) -> CostOutput:
        xp = array_namespace(D)
        value, *slopes = self._margin(D[:, 0], D[:, 1])
        return CostOutput(weights @ value, index, (xp.stack(slopes) * weights).T)

    def _margin(self, right: Array, wrong: Array) -> tuple[Array, Array, Array]:
        """f(μ), and its derivatives by d⁺ and d⁻."""
        mu, both = relative_difference(right, wrong)
        if isinstance(self.activation, str):
            value, slope = ACTIVATIONS[self.activation](mu, self.beta)
        else:
            value, slope = activated(self.activation, mu)
        # ∂μ/∂d⁺ = 2d⁻/(d⁺ + d⁻)² and ∂μ/∂d⁻ = −2d⁺/(d⁺ + d⁻)², without the square that overflows.
        outer = 2 * slope / both
        return value, wrong / both * outer, -right / both * outer

    def negligible(self, mean: float, rows: float) -> float:
        if self.activation != "sigmoid":
            return SETTLED
        # The sigmoid's total is a soft count of errors, and no table can tell half an error. On a
        # table with hardly any errors, 1 % of the cost is less, and lets the relevances take shape.
        half_an_error = 0.5 / rows
        one_per_cent = 0.01 * mean
        return max(min(half_an_error, one_per_cent), SETTLED)

    def spec(self) -> CostSpec | None:
        if not isinstance(self.activation, str):
            return None
        shape = list(ACTIVATIONS).index(self.activation)
        return CostSpec.of(
            MARGIN, self.prototype_labels, self.cost_matrix, self.beta, self.radius, shape
        )
