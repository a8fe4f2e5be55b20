"""Where a descent starts: a new model, another try at one, or a fitted one."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lpq._arrays import Array, array_namespace, floats_like
from lpq._dissimilarities.adapter import ranking
from lpq._dissimilarities.contract import Dissimilarity
from lpq._dissimilarities.declarations import warn_if_relevances_cancel
from lpq._kernels.route import Route
from lpq._metrics.dispatch import choose_route
from lpq._metrics.metrics import Metric
from lpq._metrics.routes import ArrayRoute
from lpq._model.space import FeatureSpace
from lpq._rows.blocks import SAMPLE
from lpq._table.marks import Marks
from lpq._table.scaling import Fences
from lpq._training.coordinates import LearnedParameters, coordinates_around, without_zeros
from lpq._training.data import TrainingData
from lpq._training.objective import Objective
from lpq._training.plan import Plan
from lpq._training.reading import adapted_dissimilarity
from lpq._training.solvers.compiled import STEP_TERMS
from lpq._training.starts.prototypes import computed_prototypes, given_prototypes
from lpq._training.state import Fit, TrainingState


@dataclass(frozen=True)
class Start:
    """A model and a state that are ready for a descent."""

    fit: Fit
    W: Array  # the scaled prototypes; going by the model's own would round them
    among_rows: Dissimilarity  # for picking starts among the rows, which no Ω has projected

    def objective(self, plan: Plan, data: TrainingData) -> Objective:
        space = self.fit.model.space
        state = self.fit.state
        cost = plan.cost.cost(self.fit)
        if state.costs and not plan.is_batch:  # a wide neighbourhood would undo what was learned
            cost = cost.settled()
        d = space.dissimilarity
        route_of = partial(_route, plan, data, self.W.shape[0])
        is_all_free = array_namespace(self.W).all(state.free_cells > 0)
        return Objective(
            rows=data.rows,
            route=route_of(d),
            metric=state.initial_metric,
            cost=cost.at(1),
            penalties=plan.metric.penalties(space, state.initial_metric, state.total_weight),
            coordinates=state.coordinates,
            learned_parameters=LearnedParameters(d, route_of) if d.learned else None,
            free=None if is_all_free else state.free_cells,
        )


def new_start(
    plan: Plan, data: TrainingData, counts: list[int], random: np.random.RandomState
) -> Start:
    """An untrained model with these numbers of prototypes."""
    d = among_rows = adapted_dissimilarity(plan.space, data, Metric())
    copies = plan.solver.copies
    is_batch = plan.is_batch
    metric = plan.metric.initial(data, counts, random, copies=copies, is_batch=is_batch)
    if plan.metric.learns == "matrix":
        d = adapted_dissimilarity(plan.space, data, metric.parts[0])
    space = replace(data.space, dissimilarity=d, metric=metric)
    W = _prototypes(plan, data, space, counts, among_rows, random, randomize=False)
    ArrayRoute(among_rows).probe(data.rows.sampled(SAMPLE).sample(2).filled().X, W[:1, :])
    if plan.metric.learns == "relevances" and d._lp_spec() is None:
        warn_if_relevances_cancel(ranking(d)[0], space.requirements, W)
    state = TrainingState(
        initial_metric=metric,
        coordinates=coordinates_around(W, space),
        is_streamed=is_batch,
        free_cells=_free_cells(data, counts),
        weight_unit=data.weight_unit,
        total_weight=data.total_weight,
    )
    model = plan.task.model(space, space.scaling.undo(W), counts, data)
    return _prepared(plan, data, Start(Fit(model, state), W, among_rows))


def another_start(
    plan: Plan, data: TrainingData, first: Start, random: np.random.RandomState
) -> Start:
    """Other prototypes under the same cost, so that the results can be compared."""
    space = first.fit.model.space
    counts = first.fit.model.class_counts
    W = _prototypes(plan, data, space, counts, first.among_rows, random, randomize=True)
    fit = first.fit.with_model(prototypes=space.scaling.undo(W))
    return replace(first, fit=fit.with_state(coordinates=coordinates_around(W, space)), W=W)


def resumed_start(plan: Plan, data: TrainingData, previous: Fit) -> Start:
    """A fitted model, before a warm start or one more batch."""
    model = previous.model
    state = previous.state
    fit = previous
    free = _free_cells(data, model.class_counts)
    if model.space.dissimilarity._lp_spec() is not None:  # p may change between fits
        fit = fit.with_model(space=replace(model.space, dissimilarity=plan.space.dissimilarity))
    census = model.space.census._replace(marks=Marks.unknown())  # it has the first rows alone
    seen = _with_range_of(data, model.space)
    fit = fit.with_model(space=replace(fit.model.space, seen=seen, census=census))
    if plan.is_batch:
        fit = fit.with_state(
            free_cells=array_namespace(free).maximum(free, state.free_cells),
            total_weight=state.total_weight + data.total_weight,
        )
    else:
        fit = fit.with_state(
            free_cells=free, weight_unit=data.weight_unit, total_weight=data.total_weight
        )
    return _prepared(plan, data, Start(fit, model.scaled, fit.model.space.dissimilarity))


def _with_range_of(data: TrainingData, space: FeatureSpace) -> Fences:
    """The range that a space has seen, widened by a sample of its later rows."""
    xp = array_namespace(space.like)
    X = space.scaling.undo(data.sample.whole().filled().X)
    low, high = space.seen
    return Fences(xp.minimum(low, xp.min(X, axis=0)), xp.maximum(high, xp.max(X, axis=0)))


def _prepared(plan: Plan, data: TrainingData, start: Start) -> Start:
    route = _route(plan, data, start.W.shape[0], start.fit.model.space.dissimilarity)
    epochs = max(plan.stopping.max_iter, 1)
    return replace(start, fit=plan.cost.prepare(start.fit, start.W, data, route, epochs))


def _prototypes(
    plan: Plan,
    data: TrainingData,
    space: FeatureSpace,
    counts: list[int],
    among_rows: Dissimilarity,
    random: np.random.RandomState,
    *,
    randomize: bool,
) -> Array:
    """Scaled prototypes inside the dissimilarity's domain."""
    if plan.start.method is None:
        name = "init, with one row for each prototype that is asked for,"
        W = given_prototypes(space, plan.start.given, name, sum(counts))
        return without_zeros(space.scaling(W), space.typical_sizes())
    route = _route(plan, data, sum(counts), ranking(among_rows)[0])
    return computed_prototypes(
        space, data.rows, counts, plan.start.method, route, random, randomize=randomize
    )


def _free_cells(data: TrainingData, counts: list[int]) -> Array:
    """1 where a prototype's class has observed the column. Elsewhere it would only be pushed."""
    return floats_like(1.0 * np.repeat(data.observed(), counts, axis=0), data.space.like)


def _route(plan: Plan, data: TrainingData, prototypes: int, d: Dissimilarity) -> Route:
    """The fastest for the work of the whole fit."""
    cells = prototypes * data.space.n_features
    if plan.solver.takes_single_rows:
        cells = max(cells, STEP_TERMS)
    terms = len(data.rows) * cells * max(plan.stopping.max_iter, 1)
    return choose_route(d, data.space.like, terms)
