"""What makes a model good, as a function of the distances alone."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

from lpq._arrays import Array, array_namespace
from lpq._kernels.recipe import RANKED_FROM, Recipe
from lpq._kernels.route import Classes, winner

SETTLED = 1e-5
"""A change of a mean cost that no model is the better for."""

_SHRINKING = 0.7  # the share of training in which a neighbourhood shrinks


class Verdict(NamedTuple):
    """A block's total, who matters for each row, and ∂total/∂d for those."""

    total: Array
    winners: Array | None  # None if every prototype has a coefficient
    coefficient: Array


class Cost(ABC):
    """A cost function, or an update rule, whose total is only there to be watched."""

    noticeable: ClassVar[float] = 1e-3  # the least change of the mean that is worth a warning

    @abstractmethod
    def __call__(self, D: Array, labels: Array, weights: Array) -> Verdict: ...

    def contest(self, labels: Array) -> Classes | None:
        """The classes of rows and prototypes, if no distances count but those of `two_winners`."""
        return None

    def of_winners(self, D: Array, index: Array, weights: Array) -> Verdict:
        """For a cost with a `contest`: the same verdict from the result of `two_winners`."""
        raise NotImplementedError

    def negligible(self, mean: float, rows: float) -> float:
        """A fall from that mean over that many rows which is not worth more iterations."""
        return SETTLED

    def recipe(self) -> Recipe | None:
        """The same for the compiled loop over single rows, if that knows it."""
        return None

    @property
    def steady_from(self) -> float:
        """The share of training after which the cost stays the same function."""
        return 0.0

    def at(self, done: float) -> Self:
        """The cost when that share of training is done."""
        return self

    def settled(self) -> Self:
        """The final cost, from the start on."""
        return self


@dataclass(frozen=True, kw_only=True)
class Cooperative(Cost):
    """A cost in which the winner's neighbours move too, within a range that shrinks."""

    reach: float = 0.0
    first_and_last: tuple[float, float] = (0.0, 0.0)

    @property
    def steady_from(self) -> float:
        return 0.0 if len(set(self.first_and_last)) == 1 else _SHRINKING

    def at(self, done: float) -> Self:
        first, last = self.first_and_last
        if done >= self.steady_from:
            return replace(self, reach=last)
        return replace(self, reach=first * (last / first) ** (done / _SHRINKING))

    def settled(self) -> Self:
        return replace(self, first_and_last=(self.first_and_last[1],) * 2)

    @property
    def _ranks_count(self) -> bool:
        return self.reach >= RANKED_FROM

    def _by_rank(self, D: Array) -> Array:
        """e^{−rank/reach}, where the nearest has rank 0."""
        xp = array_namespace(D)
        return xp.exp(xp.astype(xp.argsort(xp.argsort(D, axis=1), axis=1), D.dtype) / -self.reach)


def nearest(D: Array) -> tuple[Array, Array]:
    """The index of each row's winner as a column, and its distance."""
    distance, index = winner(D)
    return index, distance[:, 0]


@dataclass(frozen=True)
class Labelled(Cost):
    """A cost for prototypes with classes, where some mistakes may be worse than others."""

    prototype_labels: Array
    mistakes: Array | None  # [true class, predicted class], with mean 1 off the diagonal

    def _is_right(self, labels: Array) -> Array:
        return labels[:, None] == self.prototype_labels

    def _stakes(self, labels: Array) -> tuple[Array, Array]:
        """What it costs if a prototype wins a row, and each row's mean over the other classes."""
        assert self.mistakes is not None
        xp = array_namespace(labels)
        by_class = xp.take(self.mistakes, labels, axis=0)
        mean = xp.sum(by_class, axis=1) / (by_class.shape[1] - 1)
        return xp.take(by_class, self.prototype_labels, axis=1), mean
