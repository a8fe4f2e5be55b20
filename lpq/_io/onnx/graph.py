"""From a model in NumPy to its ONNX graph."""

import json
from typing import Any

import ndonnx as ndx
import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace
from lpq._estimators.base import Estimator, prototypes_of
from lpq._io.onnx.inputs import inputs_of
from lpq._io.tracing import traced
from lpq._model.prototypes import Prototypes
from lpq._version import __version__


def graph_of(estimator: Estimator) -> Any:
    on_host = prototypes_of(estimator)
    arguments, cells = inputs_of(on_host.space)
    model, block, D, is_valid = traced(estimator, cells)
    answers = model.answers(block, D)
    if "verdict" in answers:  # a row that lpq would refuse is not genuine
        answers["verdict"] = ndx.where(is_valid, answers["verdict"], -1)
    outputs = {}
    for name, values in named(on_host, answers).items():
        while name in arguments:
            name = f"output_{name}"
        outputs[name] = _masked(values, is_valid)
    graph = ndx.build(arguments, outputs)
    graph.producer_name = "lpq"
    graph.producer_version = __version__
    for key, names in {"columns": on_host.space.names, "classes": _classes(estimator)}.items():
        if names is not None:
            graph.metadata_props.add(key=key, value=json.dumps(list(map(str, names))))
    if hasattr(estimator, "unique_times_"):
        graph.metadata_props.add(key="times", value=json.dumps(estimator.unique_times_.tolist()))
    return graph


def named(model: Prototypes, answers: dict[str, Array]) -> dict[str, Array]:
    """As the graph has them, with labels in place of the positions of prototypes."""
    found = {"label" if name == "verdict" else name: values for name, values in answers.items()}
    if "label" in answers:
        xp = array_namespace(answers["label"])
        found["label"] = xp.take(xp.asarray(_plain(model.host_labels())), answers["label"])
    return found


def _masked(values: Array, is_valid: Array) -> Array:
    if values.dtype not in (ndx.float32, ndx.float64):
        return values
    return ndx.where(is_valid if values.ndim == 1 else is_valid[:, None], values, np.nan)


def _classes(estimator: Estimator) -> NDArray[Any] | None:
    return _plain(estimator.classes_) if hasattr(estimator, "classes_") else None


def _plain(labels: NDArray[Any]) -> NDArray[Any]:
    """Labels that ONNX has no type for become text."""
    return labels if labels.dtype.kind in "biuf" else np.array(list(map(str, labels)))
