"""`fit` and `partial_fit`: assembling the parts that the arguments name, and running the solver."""

import copy
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from lpq._arguments import check_count, check_flag, check_positive, is_auto
from lpq._arrays import Array, array_namespace, floats_like
from lpq._blocks import SAMPLE
from lpq._dissimilarities.plain import ranking
from lpq._estimators import settings, solver_arguments
from lpq._estimators.data import Data
from lpq._estimators.reading_model import ReadingModel
from lpq._inputs import refuse_dask
from lpq._kernels.route import Route
from lpq._metrics.dispatch import choose_route
from lpq._metrics.metrics import Metric
from lpq._metrics.routes import ArrayRoute
from lpq._training.coordinates import OwnParameters, coordinates_around, lifted
from lpq._training.costs import SETTLED, Cost
from lpq._training.descent import Patience, descend
from lpq._training.objective import Objective, Parameters
from lpq._training.penalties import Penalty
from lpq._training.solvers.compiled import STEP_TERMS
from lpq._training.solvers.stochastic import Progress


class Run(NamedTuple):
    """Where one descent ended."""

    parameters: Parameters
    history: list[float]
    patience: Patience | None


@dataclass(kw_only=True, eq=False, repr=False)
class TrainedModel(ReadingModel):
    """The arguments that all iterative learners share. `GLVQ` documents them."""

    init: Any = "k-means"
    n_init: int | str = 1
    warm_start: bool = False
    solver: str = "lbfgs"
    max_iter: int = 100
    tol: float | str = "auto"
    learning_rate: float | tuple[float, float] | str = "auto"
    schedule: str | Callable[[float], float] = "cosine"
    batch_size: int | str = "auto"
    random_state: int | np.random.RandomState | None = None
    verbose: bool | int = False
    callback: Callable[[Any], object] | None = None

    _solvers: ClassVar[tuple[str, ...]] = ("lbfgs", "waypoint", "adam", "sgd")
    _no_cost: ClassVar[str | None] = None  # the update rule, if it has no cost function

    _is_trial = False  # of a count of prototypes; it gives no warnings

    @property
    def cost_history_(self) -> Array:
        """The mean cost plus any penalties, at the start and after each iteration."""
        check_is_fitted(self)
        return floats_like(self._history, self.prototypes_)

    @abstractmethod
    def _cost(self, data: Data, W: Array, route: Route, resumes: bool) -> Cost:
        """The cost for these starting prototypes."""

    def _start_metric(self, data: Data) -> Metric:
        return Metric()

    def _penalties(self, total_weight: float) -> tuple[Penalty, ...]:
        return ()

    def _auto_rates(self, solver: str) -> tuple[float, float]:
        return solver_arguments.RATES[solver]

    def _hold_out(self, data: Data) -> tuple[Data, Data | None]:
        """The rows to train on, and those to stop by."""
        return data, None

    def _patience(self, objective: Objective, start: Parameters, held: Data) -> Patience:
        raise NotImplementedError

    def _restarts(self) -> int:
        count = check_count("n_init", self.n_init)
        if count > 1 and not isinstance(self.init, str):
            settings.refuse(self, ["n_init"], "with an array for init", "let lpq draw the starts")
        return count

    def _check_limits(self) -> None:
        check_count("max_iter", self.max_iter, least=0)
        if not is_auto(self.tol):
            check_positive("tol, unless it is 'auto',", self.tol, zero=True)
        if self.callback is not None and not callable(self.callback):
            raise TypeError(f"callback must be a function of the model, got {self.callback!r}.")

    def _fit(self, X: Any, y: Any, sample_weight: Any, classes: Any) -> Self:
        self._check_limits()
        resumes = check_flag("warm_start", self.warm_start) and hasattr(self, "prototypes_")
        with self._draft() as draft:
            restarts = self._restarts()
            data, held = draft._hold_out(draft._read(X, y, sample_weight, classes, resumes))
            draft._total_weight = data.mean_weight * len(data.table)
            # `partial_fit` goes on as after its planned calls.
            draft._progress = Progress(copy.deepcopy(data.random), epoch=max(self.max_iter, 1))
            objective, start = draft._resumed(data) if resumes else draft._started(data)
            best = draft._descend(objective, start, data, held), objective, draft._coordinates
            for _ in range(0 if resumes else restarts - 1):
                objective, start = draft._restarted(data, objective)
                run = draft._descend(objective, start, data, held)
                if _beats(run, best[0]):
                    best = run, objective, draft._coordinates
            run, objective, draft._coordinates = best
            draft._keep(objective, run)._finish(data, is_batch=False, is_last=True)
        return self

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: Any) -> Self:
        refuse_dask(X, "partial_fit")
        self._check_limits()
        resumes = hasattr(self, "prototypes_")
        if not resumes:
            names = ["early_stopping", "validation_fraction", "n_iter_no_change"]
            names += [] if self.tol == SETTLED else ["tol"]
            names += [] if self.n_init == 1 else ["n_init"]
            settings.refuse(self, names, "in partial_fit", "use fit")
        with self._draft() as draft:
            data = draft._read(X, y, sample_weight, classes, resumes, is_batch=True)
            weight = data.mean_weight * len(data.table)
            draft._total_weight = self._total_weight + weight if resumes else weight
            if resumes:
                draft._progress = copy.deepcopy(self._progress)
                objective, start = draft._resumed(data, is_batch=True)
            else:
                objective, start = draft._started(data, is_batch=True)
                draft._progress = Progress(copy.deepcopy(data.random))
            solver = solver_arguments.solver_of(draft, objective, draft._progress, True)
            parameters, history = descend(
                solver(objective, start),
                objective.cost,
                max_iter=1,
                tol=lambda _: 0,
                verbose=bool(self.verbose),
                complains=False,
            )
            history = [*self._history, history[-1]] if resumes else history
            draft._keep(objective, Run(parameters, history, None))
            draft._finish(data, is_batch=True, is_last=True)
        if self.callback is not None:
            self.callback(copy.copy(self))
        return self

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> tuple[Objective, Parameters]:
        """The objective and the start of `fit`, to test and to time."""
        data = self._read(X, y, sample_weight, None, resumes=False)
        self._total_weight = data.mean_weight * len(data.table)
        return self._started(data)

    def _route_of(self, data: Data, is_batch: bool = False) -> Callable[[Any], Route]:
        cells = sum(self._counts) * self.n_features_in_
        if solver_arguments.takes_single_rows(self, is_batch):
            cells = max(cells, STEP_TERMS)
        terms = len(data.table) * cells * max(self.max_iter, 1)
        return partial(choose_route, like=self._scaling.mean, terms=terms)

    def _started(self, data: Data, is_batch: bool = False) -> tuple[Objective, Parameters]:
        """The objective, and a fresh start on it."""
        self._on_rows = self._dissimilarity = self._adapted(data.table, data.mean_weight, Metric())
        self._metric = self._anchor = self._start_metric(data)
        if self._learns() == "matrix":  # prototypes start among the rows, which Ω may shorten
            self._dissimilarity = self._adapted(data.table, data.mean_weight, self._anchor.parts[0])
        W = self._start_prototypes(data, shaken=False)
        ArrayRoute(self._on_rows).probe(data.table.sampled(SAMPLE).sample(2).filled().X, W[:1, :])
        return self._objective(data, W, resumes=False, is_batch=is_batch)

    def _restarted(self, data: Data, objective: Objective) -> tuple[Objective, Parameters]:
        """Another start, under the same cost."""
        W = self._start_prototypes(data, shaken=True)
        objective = replace(objective, coordinates=self._coordinates)
        return objective, objective.start(W, self._anchor)

    def _resumed(self, data: Data, is_batch: bool = False) -> tuple[Objective, Parameters]:
        """The objective on new data, and the fitted model as the start."""
        W = self._scaling(self.prototypes_)
        return self._objective(data, W, resumes=True, is_batch=is_batch)

    def _objective(
        self, data: Data, W: Array, *, resumes: bool, is_batch: bool
    ) -> tuple[Objective, Parameters]:
        d, route_of = self._dissimilarity, self._route_of(data, is_batch)
        cost = self._cost(data, W, route_of(d), resumes)
        if resumes and not is_batch:  # a wide neighbourhood would undo what was learned
            cost = cost.settled()
        own = OwnParameters(d, route_of) if d.learned else None
        penalties = self._penalties(self._total_weight)
        parts = route_of(d), self._anchor, cost.at(1), penalties, self._coordinates, own
        objective = Objective(data.table, *parts, self._free_cells(data, resumes and is_batch))
        return objective, objective.start(W, self._metric)

    def _free_cells(self, data: Data, adds_up: bool) -> Array | None:
        """1 where a prototype's class has observed the column. Elsewhere it is only ever pushed."""
        seen = np.repeat(data.observed(len(self._counts)), self._counts, axis=0)
        free = floats_like(1.0 * seen, self._scaling.mean)
        xp = array_namespace(free)
        self._free: Array = xp.maximum(free, self._free) if adds_up else free
        return None if xp.all(self._free > 0) else self._free

    def _start_prototypes(self, data: Data, *, shaken: bool) -> Array:
        """Prototypes inside the dissimilarity's domain, and coordinates that keep them there."""
        if isinstance(self.init, str):
            route = self._route_of(data, self._is_streamed)(ranking(self._on_rows)[0])
            W = self._computed_start(data, self.init, route, shaken=shaken)
        else:
            name = "init, with one row for each prototype that is asked for,"
            W = self._given_prototypes(self.init, name, sum(self._counts))
            W = lifted(self._scaling(W), self._typical())
        self._coordinates = coordinates_around(W, self._typical(), self._scaling)
        return W

    def _descend(
        self, objective: Objective, start: Parameters, data: Data, held: Data | None
    ) -> Run:
        solver = solver_arguments.solver_of(self, objective, Progress(data.random), False)
        patience = None if held is None else self._patience(objective, start, held)

        def should_stop(parameters: Parameters, history: list[float]) -> bool:
            has_run_out = patience is not None and patience.has_run_out(parameters)
            if self.callback is None:
                return has_run_out
            model = copy.copy(self)._keep(objective, Run(parameters, history, None))
            answer = self.callback(model._finish(data, is_batch=False, is_last=False))
            return has_run_out or answer is True or answer is np.True_

        parameters, history = descend(
            solver(objective, start),
            objective.cost,
            max_iter=self.max_iter,
            tol=solver_arguments.tolerance(self, objective.cost),
            verbose=bool(self.verbose),
            callback=should_stop,
            complains=not self._is_trial,
        )
        return Run(parameters if patience is None else patience.best, history, patience)

    def _keep(self, objective: Objective, run: Run) -> Self:
        """Set the attributes that training changes."""
        if objective.own is not None:
            self._dissimilarity, _ = objective.own.at(run.parameters[-1])
        self.dissimilarity_ = self._dissimilarity._as_given()
        self._metric = objective.metric_at(run.parameters)
        self.prototypes_ = self._scaling.undo(objective.coordinates.prototypes(run.parameters[0]))
        self.n_iter_ = len(run.history) - 1
        self._history: list[float] = list(run.history)
        return self

    @abstractmethod
    def _finish(self, data: Data, *, is_batch: bool, is_last: bool) -> Self:
        """Set what follows from the trained model and its training rows."""


def _beats(run: Run, best: Run) -> bool:
    """By more than rounding, which must not choose between two numberings of one solution."""
    new, old = (r.history[-1] if r.patience is None else min(r.patience.costs) for r in (run, best))
    V = run.parameters[0]
    return new < old - 100 * float(array_namespace(V).finfo(V.dtype).eps) * abs(old)
