"""Where dissimilarity, metric, cost and data meet: the function that a solver minimises."""

from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace
from lpq._forks import cached_property
from lpq._kernels.route import Route
from lpq._metrics.metrics import LearnedMetric, Metric
from lpq._rows.source import Block, RowSource, in_memory
from lpq._training.coordinates import Coordinates, LearnedParameters
from lpq._training.costs import Cost
from lpq._training.penalties import Penalty

Parameters: TypeAlias = tuple[Array, ...]
"""What a solver moves. Gradients have the same form.

First come the coordinates of the prototypes, then a learned metric's `theta`, then the coordinates
of the dissimilarity's own parameters. The last two may be absent.
"""


def norm(array: Array) -> Array:
    """The Euclidean length of an array of any shape."""
    return _inner(array, array) ** 0.5


def _inner(a: Array, b: Array) -> Array:
    xp = array_namespace(a)
    return xp.reshape(a, (-1,)) @ xp.reshape(b, (-1,))


@dataclass(frozen=True, kw_only=True)
class Objective:
    """The weighted mean of the cost over the rows, plus the penalties.

    Only the direction of `theta` counts: it is brought to the length of the starting metric's
    before use. So a solver needs no constraint, and no projection spoils its history.
    """

    rows: RowSource
    route: Route  # for the dissimilarity at the start
    metric: Metric  # at the start
    cost: Cost
    coordinates: Coordinates
    penalties: tuple[Penalty, ...] = ()
    learned_parameters: LearnedParameters | None = None
    free: Array | None = None  # 0 for the cells of the prototypes that stay as they are, else 1

    def __len__(self) -> int:
        return len(self.rows)

    def batch(self, positions: NDArray[Any]) -> Self:
        """An unbiased estimate of the objective, from some of its rows."""
        return replace(self, rows=in_memory(self.rows).subset(positions))

    def at(self, done: float) -> Self:
        """The objective when that share of training is done."""
        return replace(self, cost=self.cost.at(done))

    def start(self, prototypes: Array, metric: Metric) -> Parameters:
        theta = [metric.theta] if isinstance(metric, LearnedMetric) else []
        learned = self.learned_parameters
        others = [] if learned is None else [learned.coordinates(prototypes)]
        return self.coordinates.of(prototypes), *theta, *others

    def normalised(self, parameters: Parameters) -> Parameters:
        """The same model, with `theta` at its proper length."""
        if not isinstance(self.metric, LearnedMetric):
            return parameters
        V, theta, *others = parameters
        return V, theta * (self._length / norm(theta)), *others

    @cached_property
    def _length(self) -> Array:
        assert isinstance(self.metric, LearnedMetric)
        return norm(self.metric.theta)

    def metric_at(self, parameters: Parameters) -> Metric:
        if not isinstance(self.metric, LearnedMetric):
            return self.metric
        return self.metric.at(self.normalised(parameters)[1])

    def value(self, parameters: Parameters) -> Array:
        return self._evaluate(parameters, with_gradient=False)[0]

    def value_and_gradient(self, parameters: Parameters) -> tuple[Array, Parameters]:
        return self._evaluate(parameters, with_gradient=True)

    def _evaluate(self, parameters: Parameters, *, with_gradient: bool) -> tuple[Array, Parameters]:
        prototypes = self.coordinates.prototypes(parameters[0])
        metric = self.metric_at(parameters)
        route = self.route
        if self.learned_parameters is not None:
            dissimilarity, slopes = self.learned_parameters.at(parameters[-1])
            route = self.learned_parameters.route_of(dissimilarity)
        cost = self.cost
        has_gaps = self.rows.has_gaps
        share = 1 / len(self)  # the weights have mean 1

        # Dask sends this function to its workers, so it must not refer to `self` and its rows.
        def of_block(block: Block) -> tuple[Array, ...]:
            weights = share * block.weights
            if (classes := cost.winner_classes(block.labels)) is None:
                D, backward = metric.forward(route, block.X, prototypes, has_gaps)
                total, index, coefficient = cost(D, block.labels, weights)
            else:  # a kernel can find the two winners without the matrix of distances
                (D, backward), winners = metric.winners(
                    route, block.X, prototypes, has_gaps, classes
                )
                total, index, coefficient = cost.of_winners(D, winners, weights)
            return (total, *backward(index, coefficient)) if with_gradient else (total,)

        value, *gradient = self.rows.total(of_block, metric.width(prototypes, has_gaps))
        if isinstance(metric, LearnedMetric):
            penalties = [penalty(metric) for penalty in self.penalties]
            value = sum((part for part, _ in penalties), value)
            if with_gradient:
                by_theta = metric.allowed(sum((part for _, part in penalties), gradient[1]))
                gradient[1] = self._through_normalisation(by_theta, parameters[1])
        if with_gradient:
            gradient[0] = self.coordinates.backward(parameters[0], gradient[0])
            if self.free is not None:
                gradient[0] = self.free * gradient[0]
            if self.learned_parameters is not None:
                gradient[-1] = slopes * gradient[-1]
        return value, tuple(gradient)

    def _through_normalisation(self, gradient: Array, raw: Array) -> Array:
        """The chain rule for `normalised`: what points along `theta` drops out."""
        square = _inner(raw, raw)
        found = -_inner(gradient, raw) / square * raw
        found += gradient  # in place, since a wide Ω is large
        found *= self._length / square**0.5
        return found
