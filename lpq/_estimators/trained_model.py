"""`fit` and `partial_fit`: assembling the parts that the arguments name, and running the solver."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from array_api_compat import is_dask_array
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from lpq._arguments import check_count, check_flag, check_positive, warn
from lpq._arrays import Array, array_namespace, as_dtype_of, floats_like, to_host
from lpq._blocks import SAMPLE, borrowed_threads
from lpq._dissimilarities.lp import Lp
from lpq._dissimilarities.plain import ranking
from lpq._estimators import settings, solver_arguments
from lpq._estimators.labels import Labels
from lpq._estimators.lazy import stand_in
from lpq._estimators.prototype_model import Data, PrototypeModel
from lpq._inputs import column_label, refuse_dask
from lpq._kernels.route import Route
from lpq._metrics.dispatch import choose_route
from lpq._metrics.metrics import Metric
from lpq._metrics.routes import ArrayRoute
from lpq._training.coordinates import OwnParameters, coordinates_around, lifted
from lpq._training.costs import Cost
from lpq._training.descent import Patience, descend
from lpq._training.objective import Objective, Parameters
from lpq._training.penalties import Penalty
from lpq._training.solvers.compiled import STEP_TERMS
from lpq._training.solvers.stochastic import HEAVIEST, Progress
from lpq._training.table import Rows


class Run(NamedTuple):
    """Where one descent ended."""

    parameters: Parameters
    history: list[float]
    patience: Patience | None


@dataclass(kw_only=True, eq=False, repr=False)
class TrainedModel(PrototypeModel, ABC):
    """The arguments that all iterative learners share. `GLVQ` documents them."""

    init: Any = "k-means"
    n_init: int | str = 1
    warm_start: bool = False
    solver: str = "lbfgs"
    max_iter: int = 100
    tol: float = 1e-5
    learning_rate: float | tuple[float, float] | str = "auto"
    schedule: str | Callable[[float], float] = "cosine"
    batch_size: int | str = "auto"
    random_state: int | np.random.RandomState | None = None
    verbose: bool | int = False
    callback: Callable[[Any], object] | None = None

    _solvers: ClassVar[tuple[str, ...]] = ("lbfgs", "waypoint", "adam", "sgd")
    _no_cost: ClassVar[str | None] = None  # the update rule, if it has no cost function

    _is_trial = False  # of a count of prototypes; it gives no warnings
    _is_streamed = False  # whether `partial_fit` started the model

    @property
    def cost_history_(self) -> Array:
        """The mean cost plus any penalties, at the start and after each iteration."""
        check_is_fitted(self)
        return floats_like(self._history, self.prototypes_)

    @abstractmethod
    def _labels(self, X: Any, y: Any, rows: int, sample_weight: Any, classes: Any) -> Labels:
        """Check labels and weights. `classes` are those of `partial_fit`, if it has any."""

    @abstractmethod
    def _settle_counts(self, data: Data, labels: Labels, y: Any) -> None:
        """Set `_counts`, and whatever follows from them."""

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

    def _fit(self, X: Any, y: Any, sample_weight: Any, classes: Any) -> Self:
        draft = copy.copy(self)
        resumes = check_flag("warm_start", self.warm_start) and hasattr(self, "prototypes_")
        # Overflow shows as a cost that is not finite, which has a better message.
        with borrowed_threads(), np.errstate(all="ignore"):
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
                if _merit(run) < _merit(best[0]):
                    best = run, objective, draft._coordinates
            run, objective, draft._coordinates = best
            draft._keep(objective, run)._finish(data, is_batch=False, is_last=True)
        self.__dict__ = draft.__dict__
        return self

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: Any) -> Self:
        refuse_dask(X, "partial_fit")
        draft, resumes = copy.copy(self), hasattr(self, "prototypes_")
        if not resumes:
            names = ["tol", "early_stopping", "validation_fraction", "n_iter_no_change"]
            names += [] if self.n_init == 1 else ["n_init"]
            settings.refuse(self, names, "in partial_fit", "use fit")
        with borrowed_threads(), np.errstate(all="ignore"):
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
                tol=0,
                verbose=bool(self.verbose),
                complains=False,
            )
            history = [*self._history, history[-1]] if resumes else history
            draft._keep(objective, Run(parameters, history, None))
            draft._finish(data, is_batch=True, is_last=True)
        self.__dict__ = draft.__dict__
        if self.callback is not None:
            self.callback(copy.copy(self))
        return self

    def _read(
        self, X: Any, y: Any, weights: Any, classes: Any, resumes: bool, *, is_batch: bool = False
    ) -> Data:
        """Check everything, and set the attributes that training does not change."""
        check_count("max_iter", self.max_iter, least=0)
        check_positive("tol", self.tol, zero=True)
        if self.callback is not None and not callable(self.callback):
            raise TypeError(f"callback must be a function of the model, got {self.callback!r}.")
        is_chunked = is_dask_array(X)
        given = stand_in(X) if is_chunked else X
        if resumes:
            settings.check_same_structure(self, self._structure)
            if isinstance(d := settings.dissimilarity_of(self), Lp):
                self._dissimilarity = d  # p may change between fits
            matrix, has_gaps = self._checked("partial_fit" if is_batch else "fit", given)
            matrix = as_dtype_of(matrix, self.prototypes_)
        else:
            self._forget()
            self._is_streamed = is_batch
            matrix, has_gaps = self._recorded(given)
            self._structure: dict[str, str] = settings.structure_of(self)
        table: Rows
        if is_chunked:
            table, labels, unit = self._read_chunks(X, y, weights, classes, matrix)
        else:
            labels = self._labels(X, y, matrix.shape[0], weights, classes)
            unit = float(labels.weights.sum() / len(labels.kept))
            if resumes and is_batch:  # batches share a scale, as far as their steps can bear it
                unit = max(self._weight_unit, unit / HEAVIEST)
            table = self._table(matrix, has_gaps, labels, unit)
        if not (resumes and is_batch):
            self._weight_unit: float = unit
        if not resumes:
            self._fit_scaling(table)
        data = Data(
            table.scaled(self._scaling),
            max(unit, 1.0),  # weights that sum to 1 are not one row
            check_random_state(self.random_state),
            *((X, None) if is_chunked else (matrix, labels.weights)),
        )
        if resumes:
            self._check_sequel(data, is_batch)
        else:
            self._settle_counts(data, labels, y._meta if is_dask_array(y) else y)
        return data

    def _read_chunks(
        self, X: Any, y: Any, weights: Any, classes: Any, like: Array
    ) -> tuple[Rows, Labels, float]:
        from lpq._estimators.chunks import check_settings, read_chunks

        def encode(labels: Any, totals: Any) -> Labels:
            return self._labels(None, None if y is None else labels, len(labels), totals, classes)

        check_settings(self)
        return read_chunks(X, y, weights, self._demands, like, encode)

    def _check_sequel(self, data: Data, is_batch: bool) -> None:
        """Hold the rows that a fitted model goes on with against its first ones."""
        is_empty = to_host(self._moments.weight) == 0
        if is_empty.any() and (is_new := is_empty & data.observed(len(self._counts)).any(0)).any():
            column = column_label(self._columns, int(is_new.argmax()))
            warn(
                f"Column {column} was empty in the model's first rows, "
                "so it has no scale and stays ignored. To use it, start anew."
            )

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
            self._dissimilarity = self._adapted(data.table, data.mean_weight, self._anchor.first())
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
            tol=self.tol,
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


def _merit(run: Run) -> float:
    return run.history[-1] if run.patience is None else min(run.patience.costs)
