"""A solver's arguments, and how they become a `Solver`."""

from dataclasses import dataclass
from functools import partial

from lpq._training.costs import Cost
from lpq._training.costs.plans import CostPlan, Rates
from lpq._training.solvers import Solver
from lpq._training.solvers.lbfgs import MEMORY, lbfgs
from lpq._training.solvers.lloyd import lloyd
from lpq._training.solvers.stages import in_stages
from lpq._training.solvers.stochastic import SGD, Adam, Schedule, StochasticState, stochastic
from lpq._training.solvers.waypoint import waypoint
from lpq._training.state import Fit

BATCH_SIZES = {"adam": 128, "sgd": 1}
"""The stochastic solvers, with their default batch sizes."""

ONE_RATE_OR_TWO = (
    "learning_rate must be one number or, where a metric is learned, a pair for the prototypes and "
    "the metric, got {!r}."
)

_WORKING_COPIES = 10  # of the parameters, in an evaluation and a step


@dataclass(frozen=True, kw_only=True)
class SolverPlan:
    """The arguments `solver`, `learning_rate`, `schedule` and `batch_size`."""

    name: str  # never "auto"
    is_auto: bool  # whether lpq chose it
    learning_rate: float | Rates | None  # None for "auto"
    schedule: Schedule
    batch_size: int | None  # None for the solvers that take all rows at once

    @property
    def is_stochastic(self) -> bool:
        return self.batch_size is not None

    @property
    def takes_single_rows(self) -> bool:
        return self.name == "sgd" and self.batch_size == 1

    @property
    def copies(self) -> int:
        """About how many copies of the parameters are held at once."""
        return _WORKING_COPIES + (2 * MEMORY if self.name == "lbfgs" else 0)

    def solver(
        self, start: Fit, cost_plan: CostPlan, cost: Cost, max_iter: int, state: StochasticState
    ) -> Solver:
        """The solver for that start. A stochastic one changes `state` as it goes."""
        if self.batch_size is not None:
            return partial(
                stochastic,
                rule=Adam if self.name == "adam" else SGD,
                rates=self._rates(start, cost_plan),
                schedule=self.schedule,
                batch_size=self.batch_size,
                epochs=max_iter,
                state=state,
            )
        centroid = start.model.space.dissimilarity.centroid
        if self.name == "lloyd" and centroid is not None:
            return partial(lloyd, centroid=centroid, iterations=max_iter)
        is_untrained = not start.state.costs
        first: Solver = partial(lbfgs, is_fresh=is_untrained)
        later: Solver = partial(lbfgs, is_fresh=False)
        if self.name == "waypoint":
            first = later = partial(waypoint, rates=self._rates(start, cost_plan))
        if not cost.constant_from:
            return first
        return partial(in_stages, first=first, later=later, iterations=max_iter)

    def _rates(self, start: Fit, cost_plan: CostPlan) -> Rates:
        given = self.learning_rate
        default = cost_plan.default_rates(self.name, start)
        if given is None:
            return default
        if not isinstance(given, tuple):
            return given, given * default[1] / default[0]
        space = start.model.space
        if space.relevances() is None and not space.dissimilarity.learned:
            raise ValueError(ONE_RATE_OR_TWO.format(given))
        return given
