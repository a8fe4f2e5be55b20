"""From arguments to the parts of a plan: the solver, and when it stops."""

import numpy as np

from lpq._arguments import check_count, check_flag, check_option, check_positive, is_auto
from lpq._dissimilarities.declarations import Requirements
from lpq._estimators.arguments import Arguments
from lpq._training.costs.plans import Rates
from lpq._training.plan import SpacePlan
from lpq._training.solvers.plan import BATCH_SIZES, ONE_RATE_OR_TWO, SolverPlan
from lpq._training.solvers.stochastic import SCHEDULES, Schedule
from lpq._training.stopping import HoldOut, Stopping

GRADIENT_SOLVERS = ("lbfgs", "waypoint", "adam", "sgd")


def solver_plan(
    arguments: Arguments, space: SpacePlan, offered: tuple[str, ...], update_rule: str | None
) -> SolverPlan:
    name = _solver_name(arguments, space, offered, update_rule)
    batch_size = None
    why = f"with solver={name!r}"
    mend = "use 'adam' or 'sgd'"
    if name not in BATCH_SIZES:
        arguments.refuse(["schedule", "batch_size"], why, mend)
    elif is_auto(arguments["batch_size"]):
        batch_size = BATCH_SIZES[name]
    else:
        batch_size = check_count("batch_size, unless it is 'auto',", arguments["batch_size"])
    if name in ("lbfgs", "lloyd"):
        arguments.refuse(["learning_rate"], why, mend)
    return SolverPlan(
        name=name,
        is_auto=is_auto(arguments["solver"]),
        learning_rate=_learning_rate(arguments),
        schedule=_schedule(arguments),
        batch_size=batch_size,
    )


def stopping_plan(arguments: Arguments, gains_come_early: bool) -> Stopping:
    return Stopping(
        max_iter=check_count("max_iter", arguments["max_iter"], least=0),
        tol=arguments.positive_or_auto("tol", zero=True),
        hold_out=None if arguments.is_batch else _hold_out(arguments),
        gains_come_early=gains_come_early,
    )


def _solver_name(
    arguments: Arguments, space: SpacePlan, offered: tuple[str, ...], update_rule: str | None
) -> str:
    """The solver that takes effect."""
    name = arguments["solver"]
    if isinstance(name, str) and name in (*GRADIENT_SOLVERS, "lloyd") and name not in offered:
        why = "its cost has no centroids to alternate with"
        if update_rule:
            why = f"{update_rule} is an update rule, with no cost function to minimise"
        others = " or ".join(repr(other) for other in offered)
        raise ValueError(f"solver={name!r} does not go with {space.learner}: {why}. Use {others}.")
    check_option("solver", name, offered)
    if arguments.is_batch and name not in BATCH_SIZES:
        arguments.refuse(["solver"], "in partial_fit, where it would forget", "use 'adam' or 'sgd'")
        return "sgd" if name == "auto" else "adam"
    has_centroid = space.dissimilarity.centroid is not None
    if name == "auto":
        return "lloyd" if has_centroid else "adam" if update_rule else "lbfgs"
    if name == "lloyd" and not has_centroid:
        raise ValueError(
            f"solver='lloyd' does not go with {Requirements(space.dissimilarity, space.name)}: it "
            "declares no centroid, as exact l_1 and squared l_2 do. Leave the solver at 'auto'."
        )
    return name


def _learning_rate(arguments: Arguments) -> float | Rates | None:
    given = arguments["learning_rate"]
    if np.ndim(given) == 0:
        return arguments.positive_or_auto("learning_rate")
    if len(given) != 2:
        raise ValueError(ONE_RATE_OR_TWO.format(given))
    first, second = (check_positive("learning_rate", rate, zero=True) for rate in given)
    return first, second


def _schedule(arguments: Arguments) -> Schedule:
    if callable(given := arguments["schedule"]):
        return np.vectorize(given, otypes=[float])
    return SCHEDULES[check_option("schedule, unless a function,", given, SCHEDULES)]


def _hold_out(arguments: Arguments) -> HoldOut | None:
    if not check_flag("early_stopping", arguments.get("early_stopping", False)):
        names = ["validation_fraction", "n_iter_no_change"]
        arguments.caution(names, "without early stopping", "set early_stopping=True")
        return None
    patience = check_count("n_iter_no_change", arguments["n_iter_no_change"])
    fraction = check_positive("validation_fraction", arguments["validation_fraction"])
    if fraction >= 1:
        raise ValueError(f"validation_fraction must be below 1, got {fraction}.")
    return HoldOut(fraction=fraction, patience=patience)
