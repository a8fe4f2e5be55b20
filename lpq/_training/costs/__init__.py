"""What makes a model good, as a function of the distances alone.

A cost gets a block's distances and gives their total with its slopes. Here the first row is at 1
from its own class's prototype and at 3 from the other, so μ = (1 − 3)/(1 + 3). The second row is
on the wrong side.

>>> import numpy as np
>>> from lpq._training.costs.glvq import GLVQCost
>>> cost = GLVQCost(np.array([0, 1]), cost_matrix=None, activation="identity", beta=1.0)
>>> D = np.array([[1.0, 3.0], [2.0, 6.0]])
>>> output = cost(D, labels=np.array([0, 1]), weights=np.array([1.0, 2.0]))
>>> float(output.total)  # 1 · −0.5 + 2 · 0.5
0.5
>>> output.winners  # for each row the correct prototype, then its rival
array([[0, 1],
       [1, 0]])
>>> output.coefficient  # ∂total/∂d for those two
array([[ 0.375, -0.125],
       [ 0.125, -0.375]])
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

from lpq._arrays import Array, array_namespace
from lpq._kernels.cost_spec import MIN_RADIUS, CostSpec
from lpq._kernels.route import ClassCodes, winner

SETTLED = 1e-5
"""A change of a mean cost that is too small to improve any model."""

_SHRINKING = 0.7  # the share of training in which a neighbourhood shrinks


class CostOutput(NamedTuple):
    """A block's total, the prototypes that count for each row, and ∂total/∂d for those."""

    total: Array
    winners: Array | None  # None if every prototype has a coefficient
    coefficient: Array


class Cost(ABC):
    """A cost function, or an update rule, whose total is only there to be watched."""

    noticeable: ClassVar[float] = 1e-3  # the least change of the mean that is worth a warning
    moves_idle_prototypes: ClassVar[bool] = False  # whether Lloyd's steps move one without rows

    @abstractmethod
    def __call__(self, D: Array, labels: Array, weights: Array) -> CostOutput: ...

    def winner_classes(self, labels: Array) -> ClassCodes | None:
        """The classes of rows and prototypes, if no distances count but those of `two_winners`."""
        return None

    def of_winners(self, D: Array, index: Array, weights: Array) -> CostOutput:
        """For a cost with `winner_classes`: its output from the result of `two_winners`."""
        raise NotImplementedError

    def negligible(self, mean: float, rows: float) -> float:
        """The stopping rule: a fall of that mean, over that many rows, that is not worth having."""
        return SETTLED

    def spec(self) -> CostSpec | None:
        """The cost as numbers for the compiled loop over single rows, if that loop has it."""
        return None

    @property
    def constant_from(self) -> float:
        """The share of training after which the cost stays the same function."""
        return 0.0

    def at(self, done: float) -> Self:
        """The cost when that share of training is done."""
        return self

    def settled(self) -> Self:
        """The final cost, from the start on."""
        return self


@dataclass(frozen=True, kw_only=True)
class NeighborhoodCost(Cost):
    """A cost in which the winner's neighbours move too, within a radius that shrinks."""

    radius: float = 0.0
    radii: tuple[float, float] = (0.0, 0.0)  # the first and the last

    @property
    def constant_from(self) -> float:
        return 0.0 if len(set(self.radii)) == 1 else _SHRINKING

    def at(self, done: float) -> Self:
        first, last = self.radii
        if done >= self.constant_from:
            return replace(self, radius=last)
        return replace(self, radius=first * (last / first) ** (done / _SHRINKING))

    def settled(self) -> Self:
        return replace(self, radii=(self.radii[1],) * 2)

    @property
    def _ranks_count(self) -> bool:
        return self.radius >= MIN_RADIUS

    def _by_rank(self, D: Array) -> Array:
        """e^{−rank/radius}, where the nearest has rank 0."""
        xp = array_namespace(D)
        return xp.exp(xp.astype(xp.argsort(xp.argsort(D, axis=1), axis=1), D.dtype) / -self.radius)


def nearest(D: Array) -> tuple[Array, Array]:
    """The index of each row's winner as a column, and its distance."""
    distance, index = winner(D)
    return index, distance[:, 0]


@dataclass(frozen=True)
class SupervisedCost(Cost):
    """A cost for prototypes with classes, where some mistakes may be worse than others."""

    prototype_labels: Array
    cost_matrix: Array | None  # [true class, predicted class], with mean 1 off the diagonal

    def _is_right(self, labels: Array) -> Array:
        return labels[:, None] == self.prototype_labels

    def _prices(self, labels: Array) -> tuple[Array, Array]:
        """The price if a prototype wins a row, and each row's mean price over the other classes."""
        assert self.cost_matrix is not None
        xp = array_namespace(labels)
        by_class = xp.take(self.cost_matrix, labels, axis=0)
        mean = xp.sum(by_class, axis=1) / (by_class.shape[1] - 1)
        return xp.take(by_class, self.prototype_labels, axis=1), mean
