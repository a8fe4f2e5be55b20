"""From a model in NumPy to its ONNX graph."""

import json
from functools import partial
from typing import Any

import ndonnx as ndx
import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, floats_like, take_rows
from lpq._dissimilarities.adapter import ranking
from lpq._dissimilarities.declarations import columns_where, skips_gaps
from lpq._estimators.base import Estimator, without_wild_cells
from lpq._estimators.conversion import moved
from lpq._export.inputs import inputs_of
from lpq._inspection.pipelines import FittedPipeline
from lpq._metrics.attribution import paired_distances
from lpq._metrics.local import Local
from lpq._model.prototypes import Distances, Prototypes
from lpq._model.space import FeatureSpace
from lpq._version import __version__


def graph_of(estimator: Estimator) -> Any:
    on_host = FittedPipeline.of(estimator).model
    arguments, cells = inputs_of(on_host.space)
    X = on_host.space.encoding.features(cells)
    model = moved(on_host, ndx.asarray(on_host.space.like))
    may_lack = columns_where(on_host.space.dissimilarity, skips_gaps, on_host.space.like)
    measure = model.distance_function(1, bool(may_lack.any()), partial(_forward, model))
    block = model.space.scaling(without_wild_cells(estimator, model.space, X))
    D = measure(block)
    is_valid = _is_valid(on_host.space, X, may_lack) & ndx.all(ndx.isfinite(D.values), axis=1)
    if not on_host.space.encoding.has_blanks:
        is_valid &= ~ndx.all(ndx.isnan(cells), axis=1)
    outputs = {
        name: _masked(values, is_valid) for name, values in outputs_of(model, block, D).items()
    }
    if taken := sorted(arguments.keys() & outputs.keys()):
        raise ValueError(f"the column {taken[0]!r} is named as an output is. Rename it")
    graph = ndx.build(arguments, outputs)
    graph.producer_name, graph.producer_version = "lpq", __version__
    for key, names in {"columns": on_host.space.names, "classes": _classes(estimator)}.items():
        if names is not None:
            graph.metadata_props.add(key=key, value=json.dumps(list(map(str, names))))
    return graph


def outputs_of(model: Prototypes, block: Array, D: Distances) -> dict[str, Array]:
    """By name, for a scaled block in the namespace of the model."""
    xp, found = array_namespace(block), model.answers(block if D.known is None else D.completed, D)
    if "label" in found:
        found["label"] = xp.take(xp.asarray(_plain(model.host_labels())), found["label"])
    return {"label" if name == "verdict" else name: values for name, values in found.items()}


def _forward(model: Prototypes, X: Array, W: Array) -> Array:
    """The distances to rank by, without a branch on the gaps or on the number of rows."""
    d, metric, found = ranking(model.space.dissimilarity)[0], model.space.metric, []
    sizes = metric.sizes if isinstance(metric, Local) else (W.shape[0],)
    groups = np.split(np.arange(W.shape[0]), np.cumsum(sizes)[:-1])
    for part, own in zip(metric.parts, groups, strict=True):
        found.append(paired_distances(d, part, X[:, None, :], take_rows(W, own)[None, :, :]))
    return ndx.reshape(ndx.concat(found, axis=1), (-1, W.shape[0]))  # ndonnx forgets widths


def _is_valid(space: FeatureSpace, X: Array, may_lack: NDArray[Any]) -> Array:
    """For each row, whether `FeatureSpace.check` would let it pass."""
    d, like = space.dissimilarity, space.like
    lowest = np.where(columns_where(d, lambda part: part.domain != "real", like), 0, -np.inf)
    may_equal = ~columns_where(d, lambda part: part.domain == "positive", like)
    is_inside = (floats_like(lowest, X) < X) | ((X == 0) & may_equal)
    is_fine = (is_inside & ndx.isfinite(X)) | (ndx.isnan(X) & may_lack)
    return ndx.all(is_fine, axis=1)


def _masked(values: Array, is_valid: Array) -> Array:
    if values.dtype not in (ndx.float32, ndx.float64):
        return values
    return ndx.where(is_valid if values.ndim == 1 else is_valid[:, None], values, np.nan)


def _classes(estimator: Estimator) -> NDArray[Any] | None:
    return _plain(estimator.classes_) if hasattr(estimator, "classes_") else None


def _plain(labels: NDArray[Any]) -> NDArray[Any]:
    """Labels that ONNX has no type for become text."""
    return labels if labels.dtype.kind in "biuf" else np.array(list(map(str, labels)))
