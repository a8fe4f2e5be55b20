"""From `solver`, `learning_rate`, `schedule`, `batch_size` and `tol` to a solver."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from lpq._arguments import check_count, check_option, check_positive, is_auto
from lpq._arrays import to_host
from lpq._dissimilarities.contract import Dissimilarity
from lpq._dissimilarities.lp import Lp
from lpq._estimators.settings import refuse
from lpq._training.costs import SETTLED, Cost
from lpq._training.costs.quantization import Quantization
from lpq._training.objective import Objective
from lpq._training.solvers import Solver
from lpq._training.solvers.lbfgs import lbfgs
from lpq._training.solvers.lloyd import lloyd
from lpq._training.solvers.stages import in_stages
from lpq._training.solvers.stochastic import SCHEDULES, Adam, Plain, Progress, stochastic
from lpq._training.solvers.waypoint import waypoint
from lpq._training.table import Table

RATES = {"waypoint": (1.0, 0.2), "adam": (0.05, 0.02), "sgd": (0.2, 0.01)}
"""For the prototypes and for the metric."""

_BATCH_SIZES = {"adam": 128, "sgd": 1}
_KNOWN = ("lbfgs", "waypoint", "adam", "sgd", "lloyd")


def solver_name(model: Any, is_batch: bool) -> str:
    """The solver that takes effect in `fit`, or with `is_batch` in `partial_fit`."""
    name, learner, offered = model.solver, type(model).__name__, model._solvers
    if isinstance(name, str) and name in _KNOWN and name not in offered:
        why = "its cost has no centroids to alternate with"
        if model._no_cost:
            why = f"{model._no_cost} is an update rule, with no cost function to minimise"
        others = " or ".join(repr(other) for other in offered)
        raise ValueError(f"solver={name!r} does not go with {learner}: {why}. Use {others}.")
    check_option("solver", name, offered)
    if is_batch and name not in _BATCH_SIZES:
        refuse(model, ["solver"], "in partial_fit, where it would forget", "use 'adam' or 'sgd'")
        return "sgd" if name == "auto" else "adam"
    centroid = model._dissimilarity.centroid
    if name == "auto":
        return "lloyd" if centroid else "adam" if model._no_cost else "lbfgs"
    if name == "lloyd" and not centroid:
        raise ValueError(
            f"solver='lloyd' does not go with {model._demands}: it declares no centroid, as exact "
            "l_1 and squared l_2 do. Leave the solver at 'auto'."
        )
    return name


def takes_single_rows(model: Any, is_batch: bool) -> bool:
    is_single = is_auto(model.batch_size) or model.batch_size == 1
    return is_single and solver_name(model, is_batch) == "sgd"


def solver_of(model: Any, objective: Objective, progress: Progress, is_batch: bool) -> Solver:
    """The solver, with its rates, schedule and batch size."""
    name, cost = solver_name(model, is_batch), objective.cost
    takes_medians = name == "lloyd" and model._dissimilarity.centroid == "median"
    if takes_medians and not isinstance(objective.table, Table):
        name = "lbfgs"  # a median is no sum over chunks
    why = f"with solver={name!r}"
    if name in _BATCH_SIZES:
        return _stochastic(model, name, progress)
    refuse(model, ["schedule", "batch_size"], why, "use 'adam' or 'sgd'")
    first: Solver
    later: Solver
    if name == "waypoint":
        first = later = partial(waypoint, rates=_rates(model, name))
    else:
        refuse(model, ["learning_rate"], why, "use 'adam' or 'sgd'")
        if name == "lloyd":
            return centring(model._dissimilarity, model.max_iter, isinstance(cost, Quantization))
        first, later = lbfgs, partial(lbfgs, is_fresh=False)
    if not cost.steady_from:
        return later if model.warm_start else first
    return partial(in_stages, first=first, later=later, iterations=model.max_iter)


def tolerance(model: Any, cost: Cost) -> Callable[[float], float]:
    """From a mean cost to the change within which it counts as settled."""
    if is_auto(model.tol) and _may_end_soon(model):
        return partial(cost.negligible, rows=model._total_weight)
    return lambda _: SETTLED if is_auto(model.tol) else model.tol


def _may_end_soon(model: Any) -> bool:
    """Whether small gains mean that the descent is over, and not that it crosses a plateau.

    Plateaus come with other solvers and dissimilarities, with columns of unlike spread, and with
    prototypes that share a class. Sparse relevances, too, come from the last small gains.
    """
    sparsity = getattr(model, "sparsity", 0.0)
    if solver_name(model, False) != "lbfgs" or sparsity:
        return False
    if max(model._counts) > 1 or not isinstance(model._dissimilarity, Lp):
        return False
    spreads = to_host(model._moments.deviation / model._scaling.scale)
    return bool((spreads[spreads > 0] >= spreads.max() / 2).all())


def centring(dissimilarity: Dissimilarity, iterations: int, refills: bool) -> Solver:
    """Lloyd's steps if there is a centroid, and L-BFGS if not."""
    if dissimilarity.centroid is None:
        return partial(lbfgs, is_fresh=False)
    return partial(lloyd, centroid=dissimilarity.centroid, iterations=iterations, refills=refills)


def _stochastic(model: Any, name: str, progress: Progress) -> Solver:
    batch_size = _BATCH_SIZES[name] if is_auto(model.batch_size) else model.batch_size
    if callable(model.schedule):
        schedule = np.vectorize(model.schedule, otypes=[float])
    else:
        named = check_option("schedule, unless a function,", model.schedule, SCHEDULES)
        schedule = SCHEDULES[named]  # type: ignore[assignment]
    return partial(
        stochastic,
        rule=Adam if name == "adam" else Plain,
        rates=_rates(model, name),
        schedule=schedule,
        batch_size=check_count("batch_size, unless it is 'auto',", batch_size),
        epochs=model.max_iter,
        progress=progress,
    )


def _rates(model: Any, solver: str) -> tuple[float, float]:
    given, default = model.learning_rate, model._auto_rates(solver)
    if is_auto(given):
        return default
    if np.ndim(given) == 0:
        rate = check_positive("learning_rate, unless it is 'auto',", given)
        return rate, rate * default[1] / default[0]
    if not (model._learns() or model._dissimilarity.learned) or len(given) != 2:
        raise ValueError(
            "learning_rate must be one number or, where a metric is learned, a pair for the "
            f"prototypes and the metric, got {given!r}."
        )
    first, second = (check_positive("learning_rate", rate, zero=True) for rate in given)
    return first, second
