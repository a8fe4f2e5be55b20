"""An epoch of single-row steps on NumPy: when the compiled loop serves, and what it is handed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array
from lpq._forks import loading
from lpq._kernels.cost_spec import MATRIX, NO_METRIC, RELEVANCES, MetricSpec
from lpq._metrics.local import Local
from lpq._metrics.metrics import LearnedMetric, MaskedMatrix, Matrix, Metric, Relevances
from lpq._rows.blocks import row_slices
from lpq._rows.source import in_memory
from lpq._training.objective import Objective, Parameters
from lpq._training.penalties import PullToStart, Sparsity

STEP_TERMS = 1024
"""A single-row step in Python takes about as long as this many of `choose_route`'s terms."""

_KINDS: dict[type, int] = {
    Metric: NO_METRIC,
    Relevances: RELEVANCES,
    Matrix: MATRIX,
    MaskedMatrix: MATRIX,
}


def can_compile(objective: Objective) -> bool:
    """Whether it is l_p on the fused route, and the loop knows cost, metric and penalties."""
    is_known = type(_of_one_group(objective.metric)) in _KINDS
    is_known &= all(isinstance(each, PullToStart | Sparsity) for each in objective.penalties)
    has_loop = objective.route.single_rows is not None
    return has_loop and is_known and objective.cost.spec() is not None


def compiled_epoch(
    objective: Objective, parameters: Parameters, rates: tuple[float, float], factors: NDArray[Any]
) -> Parameters:
    """A step on each of the objective's rows, in their order."""
    with loading:
        from lpq._kernels.online import take_steps

    table = in_memory(objective.rows)
    coordinates = objective.coordinates
    cost = objective.cost.spec()
    W = np.array(coordinates.prototypes(parameters[0]), order="C")
    spec = _metric_spec(objective, W)
    theta = np.array(parameters[1] if spec.kind else spec.start, order="C")
    # The loop moves W itself, so each cell gets the rate that a step in its coordinate amounts to.
    free = np.ones_like(W) if objective.free is None else objective.free
    by_cell = coordinates.prototypes(coordinates.backward(W, rates[0] * free))
    form = objective.route.single_rows
    shaped = theta.reshape(spec.start.shape)
    assert cost is not None
    assert form is not None
    for rows in row_slices(len(table), W.shape[1]):
        X, labels, weights = (np.ascontiguousarray(array) for array in table.block(rows))
        steps = factors[rows], by_cell, rates[1]
        take_steps(form, cost, spec, W, shaped, X, labels, weights, *steps)
    return (coordinates.of(W), theta)[: len(parameters)]


def _of_one_group(metric: Metric) -> Metric:
    return metric.kind if isinstance(metric, Local) else metric


def _metric_spec(objective: Objective, W: Array) -> MetricSpec:
    metric = objective.metric
    one = _of_one_group(objective.metric)
    n = W.shape[1]
    sizes = metric.sizes if isinstance(metric, Local) else (len(W),)
    start = metric.theta if isinstance(metric, LearnedMetric) else W[0]
    start = np.array(start, order="C").reshape(len(sizes), -1, n)
    mask = (
        np.array(one.mask, order="C") if isinstance(one, MaskedMatrix) else np.ones_like(start[0])
    )
    spec = MetricSpec(
        _KINDS[type(one)], np.cumsum([0, *sizes]), start, mask, 0.0, np.zeros_like(W[0]), 0.0, 1.0
    )
    for penalty in objective.penalties:
        if isinstance(penalty, PullToStart):
            spec = spec._replace(rescaling=penalty.rescaling, mixing=penalty.mixing)
        else:
            assert isinstance(penalty, Sparsity)
            spec = spec._replace(sparsity=penalty.weight, features=penalty.features)
    return spec
