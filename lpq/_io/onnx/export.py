"""`to_onnx`, which needs its extra only when it is called."""

import warnings
from typing import Any

from lpq._arguments import check_installed
from lpq._arrays import to_host
from lpq._estimators.base import prototypes_of
from lpq._estimators.conversion import convert
from lpq._io.tracing import exportable, refusal


def to_onnx(model: Any) -> Any:
    """The model as an ONNX graph, with its encoding, scaling, rule for gaps and calibration.

    The graph is run in onnxruntime on some rows, and refused unless it agrees with the model to
    rounding. It needs the extra `onnx`.

    A model of numbers takes one matrix, "X", in the dtype of training. One with levels or dates
    takes a vector for each column that it reads, by that column's name: text for levels of text,
    and else float64, with dates in seconds since 1970 in UTC. A gap is NaN, or an empty text.

    Parameters
    ----------
    model : fitted estimator
        An lpq model with prototypes, or a search around one.

    Returns
    -------
    onnx.ModelProto
        A classifier's outputs are "label" and "probabilities", and a clusterer's "label" and
        "distances". A `Regressor` gives its "prediction" and the "interval" at 90 %, and a
        `NoveltyDetector` its "label" and the "score" of `decision_function`. A row that lpq would
        refuse gets NaN in all that are floats, and is odd. An output that is named as a column is
        gets "output_" in front. A `Survival` gives its risk as "prediction", and the "survival" at
        its `unique_times_`, which the metadata have as "times".

    Examples
    --------
    >>> import lpq
    >>> import numpy as np
    >>> from onnxruntime import InferenceSession
    >>> model = lpq.GLVQ().fit([[0, 0], [1, 0], [5, 5], [6, 5]], ["low", "low", "high", "high"])
    >>> session = InferenceSession(lpq.to_onnx(model).SerializeToString())
    >>> session.run(["label"], {"X": np.array([[1.0, np.nan], [5, 4]])})[0].tolist()
    ['low', 'high']
    """
    final = exportable(model, "to_onnx")
    check_installed("to_onnx", "onnx", "ndonnx", "onnxruntime")
    from lpq._io.onnx.agreement import check_agreement
    from lpq._io.onnx.graph import graph_of

    space = prototypes_of(final).space
    estimator = convert(final, like=to_host(space.like))
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", ".*lossy cast")
            graph = graph_of(estimator)
        check_agreement(graph, estimator)
    except Exception as error:  # a dissimilarity's own code may fail in any way
        raise refusal(error, space) from error
    return graph
