"""From a model to JSON values and arrays. `decoding` is the way back."""

import datetime
import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import on_device, to_host
from lpq._dissimilarities.adapter import Adapter, is_dissimilarity
from lpq._dissimilarities.contract import arguments_of
from lpq._estimators.arguments import Arguments
from lpq._estimators.base import Estimator, fitted_of, is_fitted, other_attributes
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
from lpq._model.deferred import Deferred
from lpq._model.items import Items
from lpq._printing import Table
from lpq._registry.contracts import Cost, Penalty
from lpq._registry.names import registry_for
from lpq._table.frames import has_index

_PART_NAMES = {part.kind: name for name, part in PARTS.items()}
_MODEL_NAMES = {part.kind: name for name, part in FRONT_DOOR_MODELS.items()}
_SEQUENCES: dict[type, str] = {tuple: "tuple", set: "set", frozenset: "set"}
_USE_JOBLIB = "joblib.dump saves it, for the same versions of the libraries"


class Encoder:
    """Call it on a value, with the name that an error is to use. It collects the arrays."""

    def __init__(self) -> None:
        self.arrays: dict[str, NDArray[Any]] = {}
        self._members: dict[int, str] = {}

    def __call__(self, value: Any, name: str) -> Any:
        value = value.fit if isinstance(value, Deferred) else value
        value = value.item() if isinstance(value, np.generic) else value
        if value is None or type(value) in (bool, int, str):
            return value
        if isinstance(value, float):
            return value if math.isfinite(value) else {"type": "float", "value": repr(value)}
        if isinstance(value, list):
            return [self(item, name) for item in value]
        kind, fields = self._object(value, name)
        return {"type": kind, **fields}

    def estimator(self, model: Estimator) -> dict[str, Any]:
        kind = type(model).__name__
        if type(model) not in ESTIMATORS.values():
            raise TypeError(f"save takes one of lpq's own estimators, got {kind}. {_USE_JOBLIB}.")
        others = other_attributes(model)
        has_requests = others.pop("_metadata_request", None) is not None
        if lost := others.keys() - ATTRIBUTES.values():
            raise ValueError(
                f"The file has no place for the attribute {min(lost)!r} of this {kind}. Delete it, "
                f"or note that {_USE_JOBLIB}."
            )
        state = {key: others[name] for key, name in ATTRIBUTES.items() if name in others}
        if has_requests:
            state[REQUESTS] = _requests(model)
        if is_fitted(model):
            state |= _fitted_state(model)
        arguments = model.get_params(deep=False)
        return {"class": kind, "arguments": self._each(arguments), "state": self._each(state)}

    def _each(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self(value, name) for name, value in values.items()}

    def _object(self, value: Any, name: str) -> tuple[str, dict[str, Any]]:
        if part := _PART_NAMES.get(type(value)):
            return part, self._each(PARTS[part].values(value))
        if isinstance(value, np.ndarray) or on_device(value):
            return self._array(to_host(value), name)
        if is_dissimilarity(value) or isinstance(value, Cost | Penalty):
            return self._named(value.wrapped if isinstance(value, Adapter) else value)
        if hasattr(value, "fit"):
            return "estimator", self.estimator(value)
        if isinstance(value, dict):
            kind = "table" if isinstance(value, Table) else "dict"
            return kind, {"items": self([list(pair) for pair in value.items()], name)}
        if type(value) in _SEQUENCES:
            return _SEQUENCES[type(value)], {"items": self(list(value), name)}
        if isinstance(value, slice | range):
            return type(value).__name__, {
                "items": self([value.start, value.stop, value.step], name)
            }
        if isinstance(value, bytes):
            return "bytes", {"value": value.hex()}
        if isinstance(value, datetime.date):
            is_time = isinstance(value, datetime.datetime)
            return "datetime" if is_time else "date", {"value": value.isoformat()}
        if isinstance(value, np.random.RandomState):
            return "random_state", {"value": self(value.get_state(legacy=False), name)}
        if has_index(value):  # pandas, whose labels may carry the meaning
            axes = [list(axis) for axis in value.axes]
            return "pandas", {"values": self(value.to_numpy(), name), "axes": self(axes, name)}
        if hasattr(value, "__array__"):
            return self._array(np.asarray(value), name)
        mend = "Use a plain number, text, list or array for it"
        if callable(value):
            mend = f"A file holds no code. Put it back to its default with set_params({name}=...)"
        raise ValueError(f"{name}={value!r} cannot be saved. {mend}.")

    def _array(self, array: NDArray[Any], name: str) -> tuple[str, dict[str, Any]]:
        if array.dtype.hasobject:
            return "objects", {"shape": array.shape, "items": self(array.ravel().tolist(), name)}
        member = self._members.setdefault(id(array), f"arrays/{len(self.arrays)}.npy")
        self.arrays[member] = array
        return "array", {"member": member}

    def _named(self, d: Any) -> tuple[str, dict[str, Any]]:
        """A dissimilarity, a cost or a penalty."""
        arguments = arguments_of(d)
        registry = registry_for(d)
        if type(d) is Combined:
            return "combined", {"arguments": self._each(arguments)}
        if (found := registry.entry_of(d)) is None:
            raise ValueError(
                f"The {registry.kind} {type(d).__name__} has no name, and a file holds no code. "
                "Call lpq.register('a_name', it) before save and before load, or make it a plugin."
            )
        entry, example = found
        # A function among the arguments can only come from the registry, along with the class.
        own = {n: v for n, v in arguments.items() if not (callable(v) and v is getattr(example, n))}
        where = {"name": entry.name, "distribution": entry.distribution, "class": type(d).__name__}
        return registry.kind, {**where, "arguments": self._each(own)}


def _requests(estimator: Estimator) -> dict[str, dict[str, Any]]:
    """What `set_fit_request` and its like were given."""
    methods = (
        found[1] for name in dir(estimator) if (found := re.fullmatch("set_(.*)_request", name))
    )
    routing = estimator.get_metadata_routing()
    return {method: dict(getattr(routing, method).requests) for method in methods}


def _fitted_state(estimator: Estimator) -> dict[str, Any]:
    """Its space, its model and its training state, by their names in the file."""
    fitted = fitted_of(estimator)
    if isinstance(fitted.model, Items):
        return {ITEMS: fitted.model}
    state = SPACE.values(fitted.model.space)
    if (name := _MODEL_NAMES.get(type(fitted.model))) is not None:
        return state | {MODEL: name} | FRONT_DOOR_MODELS[name].values(fitted.model)
    state |= model_part(type(estimator)).values(fitted.model)
    if fitted.state is not None:
        # The text of an argument may differ by version. None says that it has not changed.
        is_unchanged = fitted.structure == Arguments(estimator).structure()
        state |= TRAINING.values(fitted.state)
        state[STRUCTURE] = None if is_unchanged else fitted.structure
    return state
