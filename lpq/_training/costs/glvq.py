"""The GLVQ cost, and supervised neural gas."""

from dataclasses import dataclass
from math import inf

from lpq import smooth
from lpq._arrays import Array, array_namespace
from lpq._kernels.recipe import MARGIN, Recipe
from lpq._kernels.route import Classes, two_winners
from lpq._metrics.routes import for_every_prototype
from lpq._training.costs import SETTLED, Cooperative, Labelled, Verdict, nearest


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


def relative_difference(right: Array, wrong: Array) -> tuple[Array, Array]:
    """μ = (d⁺ − d⁻)/(d⁺ + d⁻) and its denominator. Where both vanish they are 0 and 1."""
    xp = array_namespace(right)
    both, info = right + wrong, xp.finfo(right.dtype)
    both = xp.where(both < float(info.smallest_normal / info.eps), 1.0, both)
    return (right - wrong) / both, both


@dataclass(frozen=True)
class GLVQCost(Labelled, Cooperative):
    """Σ f(μ) over the rows (Sato and Yamada 1995).

    d⁺ is the distance to the nearest prototype of the row's class, d⁻ to the nearest of any other.
    With a reach it is supervised neural gas: the mean of f(μ) over all prototypes of the row's
    class, weighted by their rank. With `mistakes`, the rival is the prototype whose f(μ) times
    its price is largest, so the cost has no jump where the rival changes.
    """

    activation: str
    beta: float

    def __call__(self, D: Array, labels: Array, weights: Array) -> Verdict:
        if (classes := self.contest(labels)) is not None:
            return self.of_winners(*two_winners(D, classes), weights)
        xp, is_right = array_namespace(D), self._is_right(labels)
        own = xp.where(is_right, D, inf)
        friend, right = nearest(own)
        if self.mistakes is None:
            rival, wrong = nearest(xp.where(is_right, inf, D))
        else:
            stakes = self._stakes(labels)[0]
            threats = stakes * self._margin(right[:, None], D)[0]
            rival = xp.argmax(xp.where(is_right, -inf, threats), axis=1, keepdims=True)
            wrong = xp.take_along_axis(D, rival, axis=1)[:, 0]
            weights = weights * xp.take_along_axis(stakes, rival, axis=1)[:, 0]

        if not self._ranks_count:
            both = xp.stack([right, wrong], axis=1), xp.concat([friend, rival], axis=1)
            return self.of_winners(*both, weights)

        shares = xp.where(is_right, self._by_rank(own), 0.0)
        shares = shares * (weights / xp.sum(shares, axis=1))[:, None]
        value, by_right, by_wrong = self._margin(D, wrong[:, None])
        of_rival = xp.sum(shares * by_wrong, axis=1, keepdims=True)
        coefficient = shares * by_right + for_every_prototype(rival, of_rival, D.shape[1])
        return Verdict(xp.sum(shares * value), None, coefficient)

    def contest(self, labels: Array) -> Classes | None:
        is_plain = self.mistakes is None and not self._ranks_count
        return Classes(labels, self.prototype_labels) if is_plain else None

    def of_winners(self, D: Array, index: Array, weights: Array) -> Verdict:
        xp, (value, *slopes) = array_namespace(D), self._margin(D[:, 0], D[:, 1])
        return Verdict(weights @ value, index, (xp.stack(slopes) * weights).T)

    def _margin(self, right: Array, wrong: Array) -> tuple[Array, Array, Array]:
        """f(μ), and its derivatives by d⁺ and d⁻."""
        mu, both = relative_difference(right, wrong)
        value, slope = ACTIVATIONS[self.activation](mu, self.beta)
        # ∂μ/∂d⁺ = 2d⁻/(d⁺ + d⁻)² and ∂μ/∂d⁻ = −2d⁺/(d⁺ + d⁻)², without the square that overflows.
        outer = 2 * slope / both
        return value, wrong / both * outer, -right / both * outer

    def negligible(self, mean: float, rows: float) -> float:
        # The sigmoid counts errors, and half an error is less than the rows can tell. The share of
        # the mean lets relevances take shape on a table that has hardly any.
        counts_errors = self.activation == "sigmoid"
        return max(min(0.5 / rows, 0.01 * mean), SETTLED) if counts_errors else SETTLED

    def recipe(self) -> Recipe:
        shape = list(ACTIVATIONS).index(self.activation)
        return Recipe.of(MARGIN, self.prototype_labels, self.mistakes, self.beta, self.reach, shape)
