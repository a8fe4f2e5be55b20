"""From an estimator's arguments to the parts they name. None is accepted and then ignored."""

import inspect
import math
import re
from collections.abc import Collection
from functools import cache
from typing import Any

import numpy as np

from lpq._arguments import check_flag, check_option, check_positive, is_auto, warn
from lpq._dissimilarities.contract import Dissimilarity
from lpq._dissimilarities.declarations import Demands, allowed
from lpq._dissimilarities.lp import Lp
from lpq._registry.names import resolve
from lpq._training.costs.glvq import ACTIVATIONS

_NO_EFFECT = "{} has no effect {}. Leave it out, or {}."

# What a model that goes on training cannot change.
_STRUCTURE = (
    *("dissimilarity", "standardize", "prototypes_per_class", "n_clusters"),
    *("metric", "per", "n_components", "omega_mask"),
)


def is_shorthand(model: Any) -> bool:
    """Whether `p`, `smoothing` and `alpha` say what the dissimilarity is."""
    return isinstance(model.dissimilarity, str) and model.dissimilarity == "lp"


def dissimilarity_of(model: Any) -> Dissimilarity:
    """`dissimilarity`, or the `Lp` that `p`, `smoothing` and `alpha` are short for."""
    if not is_shorthand(model):
        why = f"beside dissimilarity={model.dissimilarity!r}"
        for name in "p", "smoothing", "alpha":
            mend = f"give it to the dissimilarity, as in set_params(dissimilarity__{name}=...)"
            refuse(model, [name], why, mend)
        return resolve(model.dissimilarity)
    dissimilarity = Lp(model.p, model.smoothing, model.alpha)
    if model.smoothing == "exact":
        refuse(model, ["alpha"], "with smoothing='exact'", "use smoothing='quasi'")
    elif 2 <= model.p < math.inf and (changed := _changed(model, ["smoothing", "alpha"])):
        # Not an error, so that one setting can serve a search over p.
        warn(
            f"{changed[0]} has no effect at p={model.p}: l_p is smooth there, and is used as it "
            "is. Smoothing applies for p < 2 and p = inf."
        )
    return dissimilarity


def without(learns: str, dissimilarity: Dissimilarity) -> str:
    """What to do where that metric is refused."""
    if learns == "matrix" and "relevances" in allowed(dissimilarity):
        return "Use GRLVQ with it, or metric='relevances'."
    return "Use GLVQ with it, or another learner without a metric."


def optional_metric(metric: Any, options: Collection[str]) -> str | None:
    return None if metric is None else check_option("metric, unless None,", metric, options)


def scaling_steps(
    model: Any, demands: Demands, wants_z_scores: bool, keeps_units: bool
) -> frozenset[str]:
    """What `standardize` asks of `Scaling`."""
    d = demands.dissimilarity
    steps = frozenset(d.tolerates or ())
    if keeps_units and isinstance(d, Lp) and d.exact() is None:  # it has no α to give a meaning
        steps = frozenset()
    if is_auto(model.standardize):
        return steps if wants_z_scores else steps - {"column_scale"}
    if not check_flag("standardize, unless it is 'auto',", model.standardize):
        return steps - {"column_scale"}
    for step in "shift", "column_scale":
        mend = "Leave it at 'auto', or scale the data yourself if you mean to."
        demands.permit(step, "standardize=True", mend)
    return steps | {"shift", "column_scale"}


def steepness(model: Any, dissimilarity: Dissimilarity) -> float:
    """`beta`, for a valid `activation`."""
    if check_option("activation", model.activation, ACTIVATIONS) == "identity":
        refuse(model, ["beta"], "with activation='identity'", "use 'sigmoid' or 'swish'")
    if model.activation != "sigmoid" and model.cost_matrix is not None:
        raise ValueError(
            f"cost_matrix does not go with activation={model.activation!r}: it puts prices on "
            "errors, which only the sigmoid counts. Use 'sigmoid', or class_weight."
        )
    if is_auto(model.beta):
        # Near a boundary μ grows with the degree, so this gives l_1 and l_2 the same margin.
        degree = min(max(dissimilarity.growth, 1), 2)
        return (4 if model.activation == "swish" else 24) / degree
    return check_positive("beta, unless it is 'auto',", model.beta)


def neighborhood(model: Any, default: tuple[float, float]) -> tuple[float, float]:
    """The first and the last range."""
    given = model.neighborhood
    if is_auto(given):
        return default
    if np.shape(given) not in ((), (2,)):
        raise ValueError(f"neighborhood must be one number or a first and a last, got {given!r}.")
    ends = [given, given] if np.ndim(given) == 0 else given
    first, last = (check_positive("neighborhood, unless it is 'auto',", end) for end in ends)
    if first < last:
        raise ValueError(f"neighborhood must shrink, got {given!r}. Put the wider range first.")
    return first, last


def structure_of(model: Any) -> dict[str, str]:
    """The arguments that settle a model's shape, as text that survives pickling."""
    values = {name: getattr(model, name) for name in _STRUCTURE if hasattr(model, name)}
    return {name: re.sub(r" at 0x\w+", "", repr(value)) for name, value in values.items()}


def check_same_structure(model: Any, structure: dict[str, str]) -> None:
    for name, now in structure_of(model).items():
        if now != structure[name]:
            raise ValueError(
                f"The model was fitted with {name}={structure[name]}, and cannot go on with {now}. "
                "Change it back, or start anew with fit and warm_start=False."
            )


@cache
def _defaults(kind: type) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(kind).parameters.items()}


def _changed(model: Any, names: list[str]) -> list[str]:
    """Those of the arguments that differ from their defaults, as name=value."""
    defaults = _defaults(model.__class__)
    values = {name: getattr(model, name) for name in names if name in defaults}
    return [
        f"{name}={value!r}"
        for name, value in values.items()
        if np.ndim(value) > 0 or value != defaults[name]
    ]


def refuse(model: Any, names: list[str], why: str, mend: str) -> None:
    """Raise if the model has one of these arguments, and not at its default."""
    if changed := _changed(model, names):
        raise ValueError(_NO_EFFECT.format(changed[0], why, mend))


def caution(model: Any, names: list[str], why: str, mend: str) -> None:
    """`refuse` as a warning, where one setting should serve a search over another argument."""
    if changed := _changed(model, names):
        warn(_NO_EFFECT.format(changed[0], why, mend))
