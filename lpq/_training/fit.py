"""`train`: from a plan and data to a model and its state."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from numpy.random import RandomState
from sklearn.utils import check_random_state

from lpq._arrays import array_namespace
from lpq._model.prototypes import Prototypes
from lpq._training.data import TrainingData
from lpq._training.descent import descend
from lpq._training.objective import Objective, Parameters
from lpq._training.plan import Plan
from lpq._training.reading import warn_of_new_columns
from lpq._training.solvers.stochastic import StochasticState
from lpq._training.starts.objective import Start, another_start, new_start, resumed_start
from lpq._training.state import Fit
from lpq._training.stopping import EarlyStopping
from lpq._training.within_span import Problem, within_span

Callback: TypeAlias = Callable[[Fit], bool]
"""Gets the model after each iteration, and returns whether to stop."""

_ROUNDINGS = 100  # final costs that differ by fewer are a tie


def train(
    plan: Plan,
    data: TrainingData,
    previous: Fit | None = None,
    callback: Callback | None = None,
    counts: list[int] | None = None,
) -> Fit:
    """Train a new model, or go on with the previous one. Neither that nor the data is changed.

    `counts` says how many prototypes each class of a new model gets, if a search has settled that.
    """
    plan.task.check(data, is_first=previous is None, is_batch=plan.is_batch)
    if previous is not None:
        warn_of_new_columns(data)
    random = check_random_state(plan.random_state)
    if plan.is_batch:
        return _train_on_batch(plan, data, previous, random)

    data = data.sorted()
    held_out = None
    counts = counts or (plan.task.counts(data) if previous is None else previous.model.class_counts)
    if plan.stopping.hold_out is not None:
        data, held_out = plan.stopping.hold_out.split(data, counts, random)
    # A later `partial_fit` goes on as if all planned epochs were over.
    afterwards = StochasticState(copy.deepcopy(random), epoch=max(plan.stopping.max_iter, 1))
    if previous is None:
        start = new_start(plan, data, counts, random)
    else:
        start = resumed_start(plan, data, previous)
    start = replace(start, fit=start.fit.with_state(stochastic=afterwards))

    best = _descend(plan, data, start, random, held_out, callback)
    for _ in range(plan.start.n_init - 1 if previous is None else 0):
        other = another_start(plan, data, start, random)
        fit = _descend(plan, data, other, random, held_out, callback)
        best = fit if _is_better(fit, best) else best
    is_as_given = previous is not None and not plan.stopping.max_iter
    refit = None if is_as_given else partial(_refit, _as_it_went(plan, best), counts)
    return plan.task.finish(best, data, "trained" if plan.stopping.max_iter else "untrained", refit)


def _as_it_went(plan: Plan, fit: Fit) -> Plan:
    """With as many iterations as early stopping kept."""
    if not (costs := fit.state.held_out_costs):
        return plan
    return replace(plan, stopping=replace(plan.stopping, max_iter=costs.index(min(costs))))


def _refit(plan: Plan, counts: list[int], data: TrainingData) -> Prototypes:
    if plan.start.method is not None:
        counts = list(map(min, counts, data.rows.class_sizes(len(counts)).tolist()))
    return quiet_model(plan, data, counts, RandomState(0))


def quiet_model(
    plan: Plan, data: TrainingData, counts: list[int], random: RandomState
) -> Prototypes:
    """For a trial: one start and one descent, with no calibration and no warning of the result."""
    return _descend(plan, data, new_start(plan, data, counts, random), random, is_quiet=True).model


def _descend(
    plan: Plan,
    data: TrainingData,
    start: Start,
    random: RandomState,
    held_out: TrainingData | None = None,
    callback: Callback | None = None,
    *,
    is_quiet: bool = False,
) -> Fit:
    """Follow the solver from one start until it stops."""
    objective = start.objective(plan, data)
    max_iter = plan.stopping.max_iter
    first = objective.start(start.W, start.fit.model.space.metric)
    cost = objective.cost
    early = None
    solver = plan.solver.solver(start.fit, plan.cost, cost, max_iter, StochasticState(random))
    if held_out is not None and plan.stopping.hold_out is not None:
        on_held_out = replace(objective, rows=held_out.rows, penalties=())
        not_before = cost.constant_from * max_iter
        early = EarlyStopping(on_held_out, first, plan.stopping.hold_out.patience, not_before)

    problem = Problem(objective, first)
    if not plan.solver.is_stochastic:
        problem = within_span(objective, first, start.fit.model.space.dissimilarity)

    def should_stop(parameters: Parameters, costs: list[float]) -> bool:
        if early is None and callback is None:
            return False
        parameters = problem.expanded(parameters)
        stops_early = early is not None and early.should_stop(parameters)
        if callback is None:
            return stops_early
        so_far = _moved_to(start.fit, objective, parameters, costs)
        return callback(plan.task.finish(so_far, data, "interim")) or stops_early

    last, costs = descend(
        solver(problem.objective, problem.start),
        cost,
        max_iter=max_iter,
        tol=plan.stopping.tolerance(cost, start.fit),
        verbose=plan.verbose and not is_quiet,
        callback=should_stop,
        warns=not is_quiet,
    )
    last = problem.expanded(last) if early is None else early.best
    if not is_quiet:
        plan.cost.check_result(first[0], last[0])
    fit = _moved_to(start.fit, objective, last, costs)
    return fit if early is None else fit.with_state(held_out_costs=early.costs)


def _train_on_batch(
    plan: Plan, data: TrainingData, previous: Fit | None, random: RandomState
) -> Fit:
    """One of `max_iter` planned epochs."""
    if previous is None:
        start = new_start(plan, data, plan.task.counts(data), random)
    else:
        start = resumed_start(plan, data, previous)
    earlier = start.fit.state
    stochastic = copy.deepcopy(earlier.stochastic or StochasticState(random))
    objective = start.objective(plan, data)
    cost = objective.cost
    solver = plan.solver.solver(start.fit, plan.cost, cost, plan.stopping.max_iter, stochastic)
    steps = solver(objective, objective.start(start.W, start.fit.model.space.metric))
    last, costs = descend(
        steps, cost, max_iter=1, tol=lambda _: 0, verbose=plan.verbose, warns=False
    )
    costs = [*earlier.costs, costs[-1]] if earlier.costs else costs
    fit = _moved_to(start.fit.with_state(stochastic=stochastic), objective, last, costs)
    return plan.task.finish(fit, data, "batch")


def _moved_to(start: Fit, objective: Objective, parameters: Parameters, costs: list[float]) -> Fit:
    """The model that a solver's parameters stand for."""
    metric = objective.metric_at(parameters)
    space = replace(start.model.space, metric=metric, relevances_in_span=None)
    if objective.learned_parameters is not None:
        space = replace(space, dissimilarity=objective.learned_parameters.at(parameters[-1])[0])
    prototypes = space.scaling.undo(objective.coordinates.prototypes(parameters[0]))
    fit = start.with_model(space=space, prototypes=prototypes)
    return fit.with_state(costs=list(costs), held_out_costs=None)


def _is_better(fit: Fit, best: Fit) -> bool:
    """By more than rounding, which must not choose between two numberings of one solution."""
    new, old = (min(each.state.held_out_costs or each.state.costs[-1:]) for each in (fit, best))
    like = fit.model.space.like
    return new < old - _ROUNDINGS * float(array_namespace(like).finfo(like.dtype).eps) * abs(old)
