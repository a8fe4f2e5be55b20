"""From arguments to the parts of a plan: the space, the metric, the costs, and the whole."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from lpq._arguments import (
    check_count,
    check_flag,
    check_option,
    check_positive,
    is_auto,
    listed,
    warn,
)
from lpq._dissimilarities.contract import Dissimilarity
from lpq._dissimilarities.lp import Lp
from lpq._estimators.arguments import Arguments
from lpq._estimators.solver_plans import solver_plan, stopping_plan
from lpq._registry.contracts import Penalty
from lpq._registry.names import COSTS, PENALTIES, resolve
from lpq._training.costs.glvq import ACTIVATIONS
from lpq._training.costs.plans import CostPlan, MarginPlan, Neighborhood, OwnPlan
from lpq._training.metric_plans import MatrixPlan, MetricPlan, RelevancePlan
from lpq._training.plan import Plan, SpacePlan, StartPlan
from lpq._training.starts.prototypes import Initialiser
from lpq._training.task import Task


def whole_plan(
    arguments: Arguments,
    *,
    space: SpacePlan,
    task: Task,
    metric: MetricPlan,
    cost: CostPlan,
    start: StartPlan,
    solvers: tuple[str, ...],
    update_rule: str | None,
) -> Plan:
    """Add solver and stopping. `update_rule` names the rule, if there is no cost function."""
    solver = solver_plan(arguments, space, solvers, update_rule)
    if not (arguments["callback"] is None or callable(arguments["callback"])):
        raise TypeError(f"callback must be a function of the model, got {arguments['callback']!r}.")
    return Plan(
        space=space,
        task=task,
        metric=metric,
        cost=cost,
        start=start,
        solver=solver,
        stopping=stopping_plan(arguments, solver.name == "lbfgs" and not metric.sparsity),
        is_batch=arguments.is_batch,
        random_state=arguments["random_state"],
        verbose=bool(arguments["verbose"]),
    )


def space_plan(
    arguments: Arguments,
    *,
    learns: str | None = None,
    keeps_units: bool = False,
    clips_wild_cells: bool = False,
    cannot_learn: str | None = None,
) -> SpacePlan:
    given = arguments["dissimilarity"]
    standardize = None
    if not is_auto(arguments["standardize"]):
        standardize = check_flag("standardize, unless it is 'auto',", arguments["standardize"])
    return SpacePlan(
        learner=arguments.learner,
        dissimilarity=_dissimilarity(arguments),
        name=given if isinstance(given, str) else None,
        standardize=standardize,
        learns=learns,
        keeps_units=keeps_units,
        clips_wild_cells=clips_wild_cells,
        cannot_learn=cannot_learn,
    )


def front_door_space(arguments: Arguments, *, clips_wild_cells: bool = False) -> SpacePlan:
    """From `p` and `dissimilarity` alone. It takes z-scores as far as that tolerates them."""
    given = arguments["dissimilarity"]
    if not is_given_by_p(given):
        arguments.refuse(["p"], f"beside dissimilarity={given!r}", "give it to the dissimilarity")
    return SpacePlan(
        learner=arguments.learner,
        dissimilarity=Lp(arguments["p"]) if is_given_by_p(given) else resolve(given),
        name=given if isinstance(given, str) else None,
        standardize=None,
        prefers_z_scores=True,
        clips_wild_cells=clips_wild_cells,
        cannot_learn="only the learners with the GLVQ or the RSLVQ cost train such arguments",
    )


def is_given_by_p(dissimilarity: Any) -> bool:
    """Whether that argument leaves it to `p`, `smoothing` and `alpha`."""
    return isinstance(dissimilarity, str) and dissimilarity == "lp"


def _dissimilarity(arguments: Arguments) -> Dissimilarity:
    given = arguments["dissimilarity"]
    p = arguments["p"]
    if not is_given_by_p(given):
        for name in "p", "smoothing", "alpha":
            mend = f"give it to the dissimilarity, as in set_params(dissimilarity__{name}=...)"
            arguments.refuse([name], f"beside dissimilarity={given!r}", mend)
        return resolve(given)
    dissimilarity = Lp(p, arguments["smoothing"], arguments["alpha"])
    if arguments["smoothing"] == "exact":
        arguments.refuse(["alpha"], "with smoothing='exact'", "use smoothing='quasi'")
    elif 2 <= p < math.inf and (changed := arguments.changed(["smoothing", "alpha"])):
        # Not an error, so that one setting can serve a search over p.
        warn(
            f"{changed[0]}={arguments[changed[0]]!r} has no effect at p={p}: l_p is smooth there, "
            "and is used as it is. Smoothing applies for p < 2 and p = inf."
        )
    return dissimilarity


def start_plan(arguments: Arguments, methods: Mapping[str, Initialiser]) -> StartPlan:
    init = arguments["init"]
    n_init = 1
    if not arguments.is_batch:
        n_init = check_count("n_init", arguments["n_init"])
    if isinstance(init, str):
        method = methods[check_option("init, unless an array,", init, methods)]
        return StartPlan(method=method, n_init=n_init)
    if n_init > 1:
        arguments.refuse(["n_init"], "with an array for init", "let lpq draw the starts")
    return StartPlan(method=None, given=init)


def optional_metric(arguments: Arguments, options: tuple[str, ...]) -> MetricPlan:
    """What the argument `metric` names, which may be None."""
    given = arguments["metric"]
    learns = None if given is None else check_option("metric, unless None,", given, options)
    return metric_plan(arguments, learns)


def metric_plan(arguments: Arguments, learns: str | None, per: str | None = None) -> MetricPlan:
    """For "relevances", a "matrix" or nothing. The arguments of the other kinds are refused."""
    why = f"with metric={learns!r}"
    mend = "choose another metric"
    if learns != "relevances":
        arguments.refuse(["relevances_init"], why, mend)
    if learns != "matrix":
        arguments.refuse(["omega_init", "omega_mask", "blind_to"], why, mend)
        arguments.caution(["n_components"], why, mend)
    if learns is None:
        arguments.refuse(["regularization", "sparsity", "penalty"], why, mend)
        return MetricPlan()
    regularization = arguments.positive_or_auto("regularization", zero=True)
    sparsity = check_positive("sparsity", arguments["sparsity"], zero=True)
    shared: dict[str, Any] = {"regularization": regularization, "sparsity": sparsity, "per": per}
    shared["penalty"] = _penalty(arguments["penalty"], learns)
    if learns == "relevances":
        return RelevancePlan(**shared, init=arguments["relevances_init"])
    if arguments["blind_to"] is not None and arguments["omega_mask"] is not None:
        raise ValueError(
            "blind_to does not go with omega_mask, whose zeros it would fill. Drop one."
        )
    components = arguments["n_components"]
    return MatrixPlan(
        **shared,
        n_components=None if components is None else check_count("n_components", components),
        init=arguments["omega_init"],
        mask=arguments["omega_mask"],
        blind_to=arguments["blind_to"],
    )


def _penalty(given: Any, learns: str) -> Penalty | None:
    penalty = None if given is None else PENALTIES.resolve(given)
    if penalty is not None and learns not in penalty.metrics:
        raise ValueError(
            f"penalty={given!r} is for {listed(sorted(penalty.metrics))}, but this model learns "
            f"{learns!r}. Choose another learner or metric."
        )
    return penalty


def margin_plan(arguments: Arguments) -> CostPlan:
    """The user's `cost`, or else the GLVQ cost with any neighbourhood."""
    if (own := arguments.get("cost")) is not None:
        names = ["activation", "beta", "cost_matrix"]
        arguments.refuse(names, f"beside cost={own!r}", "build it into that cost")
        return OwnPlan(given=COSTS.resolve(own))
    if not callable(activation := arguments["activation"]):
        check_option("activation, unless a function,", activation, ACTIVATIONS)
    if activation == "identity" or callable(activation):
        arguments.refuse(["beta"], f"with activation={activation!r}", "use 'sigmoid' or 'swish'")
    if activation != "sigmoid" and arguments["cost_matrix"] is not None:
        raise ValueError(
            f"cost_matrix does not go with activation={activation!r}: it puts prices on "
            "errors, which only the sigmoid counts. Use 'sigmoid', or class_weight."
        )
    return MarginPlan(
        cost_matrix=arguments["cost_matrix"],
        activation=activation,
        beta=arguments.positive_or_auto("beta"),
        neighborhood=neighborhood(arguments),
        counts_are_given=not is_auto(arguments["prototypes_per_class"]),
    )


def neighborhood(arguments: Arguments) -> Neighborhood | None:
    if "neighborhood" not in arguments:
        return None
    if is_auto(given := arguments["neighborhood"]):
        return Neighborhood(given, None)
    if np.shape(given) not in ((), (2,)):
        raise ValueError(f"neighborhood must be one number or a first and a last, got {given!r}.")
    ends = [given, given] if np.ndim(given) == 0 else given
    first, last = (check_positive("neighborhood, unless it is 'auto',", end) for end in ends)
    if first < last:
        raise ValueError(f"neighborhood must shrink, got {given!r}. Put the wider range first.")
    return Neighborhood(given, (first, last))
