"""From the JSON values and arrays of `encoding` to a model."""

import datetime
from typing import Any

import numpy as np

from lpq._dissimilarities.contract import rebuilt
from lpq._dissimilarities.plain import as_dissimilarity
from lpq._estimators.settings import structure_of
from lpq._metrics.combined import Combined
from lpq._persistence.archive import Arrays, Refusal
from lpq._persistence.layout import ESTIMATORS, PARTS, STATE
from lpq._registry.names import BY_HAND, example_of
from lpq._training.calibration import Calibration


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
        case "tuple" | "set" | "dict":
            return {"tuple": tuple, "set": set, "dict": dict}[kind](fields["items"])
        case "slice" | "range":
            return (slice if kind == "slice" else range)(*fields["items"])
        case "random_state":
            random = np.random.RandomState()
            random.set_state(fields["value"])
            return random
        case "pandas":
            return _labelled(fields["values"], *fields["axes"])
        case "combined":
            return Combined(**fields["arguments"])
        case "dissimilarity":
            return _dissimilarity(fields)
        case "estimator":
            return _estimator(fields)
        case "demands":
            return PARTS[kind](as_dissimilarity(fields["dissimilarity"]), fields["name"])
        case "calibration":
            return Calibration(PARTS[kind](**fields))
    return PARTS[kind](**fields)


def _estimator(fields: dict[str, Any]) -> Any:
    model = ESTIMATORS[fields["class"]](**fields["arguments"])
    state = {STATE[key]: value for key, value in fields["state"].items()}
    for name in state.keys() & {"_dissimilarity", "_on_rows"}:
        state[name] = as_dissimilarity(state[name])
    if "_dissimilarity" in state:
        state["dissimilarity_"] = state["_dissimilarity"]._as_given()
    if state.get("_structure", ()) is None:
        state["_structure"] = structure_of(model)
    vars(model).update(state)
    return model


def _dissimilarity(fields: dict[str, Any]) -> Any:
    name, distribution = fields["name"], fields["distribution"]
    example = example_of(name, distribution)
    if type(example).__name__ != fields["class"]:
        mend = f"Install {distribution}"
        if distribution == BY_HAND:
            mend = f"Call lpq.register({name!r}, ...) as before it was saved"
        state = "unknown here" if example is None else f"a {type(example).__name__} here"
        raise Refusal(
            f"The model needs the dissimilarity {name!r}, a {fields['class']}, which is {state}. "
            f"{mend}, and load it again."
        )
    return rebuilt(example, fields["arguments"])


def _labelled(values: Any, *axes: list[Any]) -> Any:
    try:
        import pandas
    except ImportError as error:
        raise Refusal("An argument of this model is a pandas object. Install pandas.") from error
    return (pandas.Series if len(axes) == 1 else pandas.DataFrame)(values, *axes)
