"""What to train and how: an estimator's arguments, checked, as far as that needs no data."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from lpq._dissimilarities.contract import Dissimilarity
from lpq._training.costs.plans import CostPlan
from lpq._training.metric_plans import MetricPlan
from lpq._training.solvers.plan import SolverPlan
from lpq._training.starts.prototypes import Initialiser
from lpq._training.stopping import Stopping
from lpq._training.task import Task


@dataclass(frozen=True, kw_only=True)
class SpacePlan:
    """The dissimilarity and the scaling. Estimators that do not train have this much too."""

    learner: str  # the estimator's name, for errors
    dissimilarity: Dissimilarity
    name: str | None  # of the dissimilarity, if it was given by one
    standardize: bool | None  # None for "auto"
    learns: str | None = None  # "relevances" or "matrix", if a metric is learned
    prefers_z_scores: bool = False  # even if none is
    keeps_units: bool = False  # whether an exact l_p gets the data unscaled, as in scikit-learn
    clips_wild_cells: bool = False  # whether training sees them at their fences
    looks_up: bool = False  # whether levels stay ranks, and training takes wild cells as missing
    seeks_novelty: bool = False  # whether the table is read for a detector
    cannot_learn: str | None = None  # why the dissimilarity's own parameters must stay fixed
    like: Any = None  # an array of the device and dtype that a frame's cells are to go to


@dataclass(frozen=True, kw_only=True)
class StartPlan:
    """Where the prototypes start."""

    method: Initialiser | None
    given: Any = None  # without a method, the prototypes in the units of X
    n_init: int = 1


@dataclass(frozen=True, kw_only=True)
class Plan:
    """All that `train` needs beside the data."""

    space: SpacePlan
    task: Task
    metric: MetricPlan
    cost: CostPlan
    start: StartPlan
    solver: SolverPlan
    stopping: Stopping
    is_batch: bool  # whether this is a call of `partial_fit`
    random_state: int | np.random.RandomState | None
    verbose: bool

    def for_chunks(self) -> Self:
        """The plan for a Dask array, of whose rows a fit gets only sums and samples."""
        solver = self.solver
        takes_medians = solver.name == "lloyd" and self.space.dissimilarity.centroid == "median"
        if solver.is_stochastic:
            what = f"{self.space.learner} with the solver {solver.name!r}"
            mend = (
                "Use a learner with 'lbfgs', such as GLVQ, or give partial_fit one chunk at a time"
            )
        elif takes_medians and not solver.is_auto:
            what = "solver='lloyd' with medians"
            mend = "Leave it at 'auto'"
        elif self.stopping.hold_out is not None:
            what = "early_stopping"
            mend = "Stop by a callback that scores some held-out rows"
        elif self.task.grows:
            what = "prototypes_per_class='auto'"
            mend = "Find the counts on a sample, and give those"
        else:
            return replace(self, solver=replace(solver, name="lbfgs")) if takes_medians else self
        raise ValueError(f"{what} does not go with a Dask array. {mend}.")
