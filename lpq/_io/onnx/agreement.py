"""Whether onnxruntime gives what the model does."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession, SessionOptions

from lpq._dissimilarities.declarations import columns_where, skips_gaps
from lpq._estimators.base import Estimator
from lpq._inspection.pipelines import FittedPipeline
from lpq._io.onnx.graph import named
from lpq._io.onnx.inputs import feeds
from lpq._model.prototypes import Prototypes

_ROWS = 64  # that are tried
_HIDDEN = 0.2  # the share of gaps in the second half of them
_TIES = 2  # rows whose labels may differ, since they could lie on a boundary


def check_agreement(graph: Any, estimator: Estimator) -> None:
    """Half of the digits must agree. A steep calibration may cost some of the others."""
    model = FittedPipeline.of(estimator).model
    options = SessionOptions()
    options.log_severity_level = 4
    cells = _probes(model)
    rows = model.space.encoding.features(cells)
    with np.errstate(all="ignore"):
        block = model.space.scaling(rows)
        D = model.distance_function(len(rows), bool(np.isnan(rows).any()))(block)
        expected = named(model, model.answers(block if D.known is None else D.completed, D))
    session = InferenceSession(graph.SerializeToString(), options)
    tolerance = np.finfo(rows.dtype).eps ** 0.5
    is_defined = np.isfinite(D.values).all(axis=1)
    for name, found in zip(
        expected, session.run(None, feeds(model.space.encoding, cells)), strict=True
    ):
        own = expected[name][is_defined]
        found = found[is_defined]
        if name == "label":
            agrees = int(np.sum(found != own)) <= _TIES
        else:
            agrees = np.allclose(found, own, tolerance, tolerance * np.abs(own).max(initial=0))
        if not agrees:
            raise ValueError(f"in onnxruntime it gives other values for {name!r}")


def _probes(model: Prototypes) -> NDArray[Any]:
    """The cells of rows between the prototypes and the ends of the ranges."""
    space = model.space
    W = model.prototypes
    random = np.random.default_rng(0)
    first, second = W[random.integers(len(W), size=(2, _ROWS))]
    rows = first + random.random((_ROWS, 1)) * (second - first)
    ends = np.where(random.random(rows.shape) < 0.5, space.moments.low, space.moments.high)
    rows += np.minimum(random.exponential(0.2, rows.shape), 1) * (ends - rows)
    encoding = space.encoding
    cells = (
        encoding.nearest_cells(rows)
        if encoding.is_numeric
        else encoding.cells(encoding.decode(rows))
    )
    may_lack = encoding.by_column(1.0 * columns_where(space.dissimilarity, skips_gaps, W)) > 0
    may_lack &= [encoding.column(j).blank is None for j in range(encoding.width)]
    is_hidden = (random.random(cells.shape) < _HIDDEN) & may_lack
    is_hidden[: _ROWS // 2] = False
    is_hidden &= ~(is_hidden | np.isnan(cells)).all(axis=1, keepdims=True)
    return np.where(is_hidden, np.nan, cells).astype(W.dtype)
