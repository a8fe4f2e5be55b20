"""Kohonen's LVQ1 rule."""

from dataclasses import dataclass

from lpq._arrays import Array, array_namespace
from lpq._kernels.cost_spec import WINNER, CostSpec
from lpq._training.costs import CostOutput, SupervisedCost, nearest


@dataclass(frozen=True)
class LVQ1Rule(SupervisedCost):
    """The winner moves down the gradient of d/2 if its class is right, and up if not.

    The total is the training error. With `cost_matrix`, a wrong winner moves as much as its price,
    and a right one as much as the row's mean price.
    """

    noticeable = 0.05  # the rule does not minimise the error, which may well rise a little

    def __call__(self, D: Array, labels: Array, weights: Array) -> CostOutput:
        xp = array_namespace(D)
        index, distance = nearest(D)
        is_right = xp.take(self.prototype_labels, index[:, 0]) == labels
        pull = push = weights
        if self.cost_matrix is not None:
            prices, mean = self._prices(labels)
            pull = weights * mean
            push = weights * xp.take_along_axis(prices, index, axis=1)[:, 0]
        errors = xp.where(is_right, 0.0, push) + 0 * distance  # NaN once it has diverged
        return CostOutput(xp.sum(errors), index, xp.where(is_right, pull, -push)[:, None] / 2)

    def spec(self) -> CostSpec:
        return CostSpec.of(WINNER, self.prototype_labels, self.cost_matrix)
