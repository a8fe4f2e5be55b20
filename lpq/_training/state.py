"""What training passes along beside the model."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from lpq._arrays import ON_HOST, Array
from lpq._metrics.metrics import Metric
from lpq._model.calibration import ScoredRows
from lpq._model.prototypes import Prototypes
from lpq._training.coordinates import Coordinates
from lpq._training.solvers.stochastic import StochasticState


@dataclass(frozen=True, kw_only=True, eq=False)
class TrainingState:
    """How training went, and what a warm start or `partial_fit` needs to go on with it."""

    # Settled on the first rows.
    initial_metric: Metric  # the regularization pulls toward it
    coordinates: Coordinates
    is_streamed: bool  # whether `partial_fit` began the model
    step_scale: float | None = None  # see `costs.quantization.step_scale`
    planned_steps: int | None = None  # rows times epochs, which limits LVQ1's default rate

    # Brought up to date by each call.
    free_cells: Array  # 1 where a prototype's class has observed the column, else 0
    weight_unit: float  # the `sample_weight` that counts as 1
    total_weight: float  # of all rows so far; penalties fade with it
    stochastic: StochasticState | None = None
    recent_rows: ScoredRows | None = field(default=None, metadata=ON_HOST)  # to calibrate on

    # The record.
    costs: list[float] = field(default_factory=list)  # at the start, and after each iteration
    held_out_costs: list[float] | None = None
    assignments: Array | None = None  # a clusterer's `labels_`
    inertia: float | None = None


@dataclass(frozen=True)
class Fit:
    """A model with its state, before or after training."""

    model: Prototypes
    state: TrainingState

    def with_model(self, **changes: Any) -> Self:
        return replace(self, model=replace(self.model, **changes))

    def with_state(self, **changes: Any) -> Self:
        return replace(self, state=replace(self.state, **changes))
