"""Each cost's arguments, and how they become a `Cost` once the data and the start are known."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from lpq._arguments import no_effect, warn
from lpq._arrays import (
    Array,
    array_namespace,
    as_dtype_of,
    floats_like,
    indices_like,
    read,
    to_host,
)
from lpq._kernels.route import Route
from lpq._model.labelled import LabelledPrototypes
from lpq._model.scores import rival_distances
from lpq._registry import contracts
from lpq._table.weights import cost_prices
from lpq._training.costs import Cost
from lpq._training.costs.glvq import Activation, GLVQCost
from lpq._training.costs.lvq1 import LVQ1Rule
from lpq._training.costs.own import OwnCost
from lpq._training.costs.quantization import MapRule, Quantization, step_scale
from lpq._training.costs.rslvq import RSLVQCost, likeliest_sigma
from lpq._training.data import TrainingData
from lpq._training.state import Fit

Rates = tuple[float, float]
"""Learning rates for the prototypes and for the metric."""

_RATES = {"waypoint": (1.0, 0.2), "adam": (0.05, 0.02), "sgd": (0.2, 0.01)}
_CLUSTERING_RATE = 0.1
_LAST_RANK_RADIUS = 0.01
_LAST_MAP_RADIUS = 0.5

# β times the dissimilarity's degree. Near a boundary μ grows with the degree, so one product gives
# l_1 and l_2 the same margin.
_STEEPNESS = {"identity": 24, "sigmoid": 24, "swish": 4}

# LVQ1 pushes a prototype that is mostly wrong away exponentially, and its relevances collapse in
# the end. So the default rates have a limit for one step, and one for the sum of all steps. The
# prototypes' are shares of the way to a row.
_LVQ1_STEP = 0.03
_LVQ1_SUM = 16
_LVQ1_METRIC_STEP = 0.003
_LVQ1_METRIC_SUM = 2
_DRIVEN_OFF = 100  # times as far from the middle as the prototypes started


@dataclass(frozen=True, kw_only=True)
class CostPlan(ABC):
    """Training calls `prepare` on the start, and then `cost`."""

    cost_matrix: Any = None  # as the user gave it

    def prepare(self, start: Fit, W: Array, data: TrainingData, route: Route, epochs: int) -> Fit:
        """Add the constants that the cost takes from the first rows, unless the start has them.

        W holds the scaled prototypes.
        """
        return start

    @abstractmethod
    def cost(self, start: Fit) -> Cost: ...

    def default_rates(self, solver: str, start: Fit) -> Rates:
        return _RATES[solver]

    def check_result(self, first: Array, last: Array) -> None:  # noqa: B027
        """Warn if the prototypes went wrong in a way that the cost does not show."""

    def prices(self, classes: NDArray[Any]) -> NDArray[Any] | None:
        """`cost_matrix` in the order of the classes."""
        return None if self.cost_matrix is None else cost_prices(self.cost_matrix, classes)

    def _classes_and_prices(self, start: Fit) -> tuple[Array, Array | None]:
        """The first two fields of a `SupervisedCost`."""
        model = start.model
        like = start.model.space.like
        assert isinstance(model, LabelledPrototypes)
        prices = self.prices(model.classes)
        codes = indices_like(model.codes(), like)
        return codes, None if prices is None else floats_like(prices, like)


@dataclass(frozen=True)
class Neighborhood:
    """The argument of that name."""

    given: Any
    radii: tuple[float, float] | None  # the first and the last; None for "auto"

    def among(self, count: int, last: float = _LAST_RANK_RADIUS) -> tuple[float, float]:
        """The radii, which by default start at half that many prototypes."""
        return self.radii or (count / 2, last)


@dataclass(frozen=True, kw_only=True)
class MarginPlan(CostPlan):
    """The GLVQ cost, or with a neighbourhood supervised neural gas."""

    activation: Activation
    beta: float | None  # None for "auto"
    neighborhood: Neighborhood | None = None
    counts_are_given: bool = True  # if not, one prototype a class may be a mere trial

    def cost(self, start: Fit) -> GLVQCost:
        beta = self.beta or default_beta(self.activation, start.model.space.dissimilarity.growth)
        most = max(start.model.class_counts)
        radii = (0.0, 0.0)
        if self.neighborhood is not None and most > 1:
            radii = self.neighborhood.among(most)
        elif self.neighborhood is not None and self.neighborhood.radii and self.counts_are_given:
            why = "with one prototype a class"
            mend = "ask for more"
            raise ValueError(no_effect("neighborhood", self.neighborhood.given, why, mend))
        return GLVQCost(*self._classes_and_prices(start), self.activation, beta, radii=radii)


def default_beta(activation: Activation, growth: float) -> float:
    """For a dissimilarity of that `growth`. A function has no use for it."""
    name = activation if isinstance(activation, str) else "identity"
    return _STEEPNESS[name] / min(max(growth, 1), 2)


@dataclass(frozen=True, kw_only=True)
class OwnPlan(CostPlan):
    """The argument `cost`."""

    given: contracts.Cost

    def cost(self, start: Fit) -> OwnCost:
        return OwnCost(*self._classes_and_prices(start), self.given)


@dataclass(frozen=True, kw_only=True)
class LikelihoodPlan(CostPlan):
    """RSLVQ's cost."""

    sigma: float | None  # None for "auto"

    def prepare(self, start: Fit, W: Array, data: TrainingData, route: Route, epochs: int) -> Fit:
        model = start.model
        assert isinstance(model, LabelledPrototypes)
        sigma = self.sigma or model.sigma
        if sigma is None:
            X, labels, weights = data.sample.whole()
            D = model.space.metric.forward(route, X, W, data.rows.has_gaps).distances
            by_class = model.by_class(D)
            leads = rival_distances(by_class) - by_class
            sigma = likeliest_sigma(leads, labels, weights * data.mean_weight)
        return start.with_model(sigma=sigma)

    def cost(self, start: Fit) -> RSLVQCost:
        assert isinstance(start.model, LabelledPrototypes)
        assert start.model.sigma is not None
        return RSLVQCost(*self._classes_and_prices(start), start.model.sigma)


@dataclass(frozen=True, kw_only=True)
class LVQ1Plan(CostPlan):
    """Kohonen's rule."""

    def prepare(self, start: Fit, W: Array, data: TrainingData, route: Route, epochs: int) -> Fit:
        steps = start.state.planned_steps or len(data.rows) * epochs
        return _with_step_scale(start, data).with_state(planned_steps=steps)

    def cost(self, start: Fit) -> LVQ1Rule:
        return LVQ1Rule(*self._classes_and_prices(start))

    def default_rates(self, solver: str, start: Fit) -> Rates:
        steps = start.state.planned_steps
        scale = _step_scale(start)
        assert steps is not None
        of_prototypes = min(_LVQ1_STEP, _LVQ1_SUM * sum(start.model.class_counts) / steps)
        of_metric = min(_LVQ1_METRIC_STEP, _LVQ1_METRIC_SUM / steps)
        return of_prototypes * 2 * scale, of_metric * 2 * scale  # the rule descends on d/2

    def check_result(self, first: Array, last: Array) -> None:
        xp = array_namespace(first)
        middle = xp.mean(first, axis=0)
        before, after = (read(xp.max(xp.abs(V - middle))) for V in (first, last))
        if after > _DRIVEN_OFF * max(before, 1):
            warn(
                "LVQ1 drove a prototype far out of the data. Lower learning_rate, or use GLVQ.",
                ConvergenceWarning,
            )


@dataclass(frozen=True, kw_only=True)
class QuantizationPlan(CostPlan):
    """k-means. With a neighbourhood it is neural gas, or the map if the model has a grid."""

    neighborhood: Neighborhood | None = None

    def prepare(self, start: Fit, W: Array, data: TrainingData, route: Route, epochs: int) -> Fit:
        return _with_step_scale(start, data)

    def cost(self, start: Fit) -> Cost:
        model = start.model
        scale = _step_scale(start)
        if self.neighborhood is None:
            return Quantization(scale)
        if model.grid is None:
            return Quantization(scale, radii=self.neighborhood.among(sum(model.class_counts)))
        longer_side = int(to_host(model.grid).max()) + 1
        radii = self.neighborhood.among(longer_side, _LAST_MAP_RADIUS)
        return MapRule(scale, as_dtype_of(model.grid, model.space.like), radii=radii)

    def default_rates(self, solver: str, start: Fit) -> Rates:
        return _RATES[solver] if solver == "waypoint" else (_CLUSTERING_RATE, _CLUSTERING_RATE)


def _with_step_scale(start: Fit, data: TrainingData) -> Fit:
    if start.state.step_scale is not None:
        return start
    scale = step_scale(start.model.space, start.state.coordinates, data.unweighted_sample())
    return start.with_state(step_scale=scale)


def _step_scale(start: Fit) -> float:
    assert start.state.step_scale is not None
    return start.state.step_scale
