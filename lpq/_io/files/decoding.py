"""From the JSON values and arrays of `encoding` to a model."""

import datetime
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn import config_context

from lpq._dissimilarities.adapter import as_dissimilarity
from lpq._dissimilarities.contract import rebuilt
from lpq._estimators.arguments import Arguments
from lpq._estimators.base import Estimator, Fitted, with_fitted
from lpq._estimators.training_arguments import TrainingArguments
from lpq._io.files.archive import Arrays, LoadError
from lpq._io.files.layout import (
    ATTRIBUTES,
    ESTIMATORS,
    FRONT_DOOR_MODELS,
    ITEMS,
    MODEL,
    PARTS,
    REQUESTS,
    SPACE,
    STRUCTURE,
    TRAINING,
    model_part,
)
from lpq._metrics.combined import Combined
from lpq._model.calibration import Calibration
from lpq._model.deferred import Deferred
from lpq._printing import Table
from lpq._registry.names import REGISTRIES
from lpq._registry.registry import BY_HAND


def decoded(value: Any, arrays: Arrays) -> Any:
    if isinstance(value, list):
        return [decoded(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    fields: dict[str, Any] = {
        name: (_by_name if name in ("arguments", "state") else decoded)(item, arrays)
        for name, item in value.items()
    }
    return _built(fields.pop("type"), fields, arrays)


def _by_name(values: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
    return {name: decoded(value, arrays) for name, value in values.items()}


def _built(kind: str, fields: dict[str, Any], arrays: Arrays) -> Any:
    match kind:
        case "array":
            return arrays(fields["member"])
        case "objects":
            return np.fromiter(fields["items"], dtype=object).reshape(fields["shape"])
        case "float":
            return float(fields["value"])
        case "bytes":
            return bytes.fromhex(fields["value"])
        case "date" | "datetime":
            calendar = datetime.date if kind == "date" else datetime.datetime
            return calendar.fromisoformat(fields["value"])
        case "tuple" | "set" | "dict" | "table":
            return {"tuple": tuple, "set": set, "dict": dict, "table": Table}[kind](fields["items"])
        case "slice" | "range":
            return (slice if kind == "slice" else range)(*fields["items"])
        case "random_state":
            random = np.random.RandomState()
            random.set_state(fields["value"])
            return random
        case "pandas":
            return _pandas_object(fields["values"], *fields["axes"])
        case "combined":
            return Combined(**fields["arguments"])
        case "dissimilarity" | "cost" | "penalty":
            return _named(kind, fields)
        case "estimator":
            return _estimator(fields)
        case "demands" | "space":
            fields["dissimilarity"] = as_dissimilarity(fields["dissimilarity"])
    _check_names(fields, PARTS[kind].fields)
    part = PARTS[kind].build(fields)
    holders: dict[str, Any] = {
        "calibration": Calibration,
        "gap_calibration": Deferred,
    }
    return holders[kind](part) if kind in holders else part


def _estimator(fields: dict[str, Any]) -> Estimator:
    kind = ESTIMATORS[fields["class"]]
    state = fields["state"]
    estimator: Estimator = kind(**fields["arguments"])
    with config_context(enable_metadata_routing=True):
        for method, requests in state.pop(REQUESTS, {}).items():
            getattr(estimator, f"set_{method}_request")(**requests)
    part = FRONT_DOOR_MODELS[state.pop(MODEL)] if MODEL in state else model_part(kind)
    own = [ITEMS] if ITEMS in state else [*SPACE.fields, *part.fields, *TRAINING.fields, STRUCTURE]
    _check_names(state, [*ATTRIBUTES, *own])
    estimator.__dict__ |= {name: state[key] for key, name in ATTRIBUTES.items() if key in state}
    if state.keys() <= {"output"}:  # it is not fitted
        return estimator
    if ITEMS in state:
        return with_fitted(estimator, Fitted(state[ITEMS]))
    space = SPACE.build(state | {"dissimilarity": as_dissimilarity(state["dissimilarity"])})
    model = part.build(state, space=space)
    if not issubclass(kind, TrainingArguments):
        return with_fitted(estimator, Fitted(model))
    structure = state[STRUCTURE] or Arguments(estimator).structure()
    return with_fitted(estimator, Fitted(model, TRAINING.build(state), structure))


def _check_names(values: dict[str, Any], known: Iterable[str]) -> None:
    if unknown := values.keys() - known:
        raise ValueError(f"it has the unknown key {min(unknown)!r}")


def _named(kind: str, fields: dict[str, Any]) -> Any:
    name = fields["name"]
    distribution = fields["distribution"]
    example = REGISTRIES[kind].example_of(name, distribution, fields["class"])
    if type(example).__name__ != fields["class"]:
        mend = f"Install {distribution}"
        if distribution == BY_HAND:
            mend = f"Call lpq.register({name!r}, ...) as before it was saved"
        state = "unknown here" if example is None else f"a {type(example).__name__} here"
        raise LoadError(
            f"The model needs the {kind} {name!r}, a {fields['class']}, which is {state}. "
            f"{mend}, and load it again."
        )
    return rebuilt(example, fields["arguments"])


def _pandas_object(values: Any, *axes: list[Any]) -> Any:
    try:
        import pandas
    except ImportError as error:
        raise LoadError("An argument of this model is a pandas object. Install pandas.") from error
    return (pandas.Series if len(axes) == 1 else pandas.DataFrame)(values, *axes)
