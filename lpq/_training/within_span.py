"""Training a square Ω at p = 2 in the span of the rows, if there are far more columns than rows.

Squared distances ignore rotations, so the cost's gradients never leave that span. Only the pull
does, through the differences among Ω's diagonal entries. They count by about rows/columns at
most, and are left out.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from lpq._arrays import Array, array_namespace, holds
from lpq._dissimilarities.contract import Dissimilarity
from lpq._metrics.span import SpanCore, SpanMatrix
from lpq._rows.source import ArrayRows
from lpq._training.coordinates import Real
from lpq._training.objective import Objective, Parameters, norm
from lpq._training.penalties import SpanPull

_WIDER = 32  # times as many columns as rows
_ROUNDINGS = 1000  # of an array's length, that may lie outside the span


class Problem(NamedTuple):
    """What a solver gets, and the way from its parameters to those of the model."""

    objective: Objective
    start: Parameters
    expanded: Callable[[Parameters], Parameters] = lambda parameters: parameters


def within_span(objective: Objective, start: Parameters, d: Dissimilarity) -> Problem:
    """The same problem in the coordinates of the span, or as it is if it does not lie there."""
    metric = objective.metric
    form = d._lp_spec()
    whole = Problem(objective, start)
    is_plain = form is not None and form.p == 2 and not d.learned and objective.free is None
    if not (is_plain and type(metric) is SpanMatrix and isinstance(objective.coordinates, Real)):
        return whole
    pulls = [penalty for penalty in objective.penalties if isinstance(penalty, SpanPull)]
    V = metric.basis
    rows = objective.rows
    xp = array_namespace(metric.basis)
    if V.shape[0] < _WIDER * len(rows) or rows.has_gaps or len(pulls) < len(objective.penalties):
        return whole
    block = rows.sample(len(rows))
    coordinates, theta = start
    originals = block.X, coordinates, xp.reshape(theta[1:], V.shape).T
    Z, U, C = reduced = [each @ V for each in originals]
    least = 1 - _ROUNDINGS * float(xp.finfo(V.dtype).eps)
    if not all(holds(norm(a) >= least * norm(b)) for a, b in zip(reduced, originals, strict=True)):
        return whole

    def theta_of(first: Array, matrix: Array) -> Array:
        return xp.concat([first[:1], xp.reshape(matrix, (-1,))])

    def expanded(parameters: Parameters) -> Parameters:
        U, theta = parameters
        return U @ V.T, theta_of(theta, V @ xp.reshape(theta[1:], C.shape))

    core = SpanCore.identity(V, metric.used, metric.off_span)
    small = replace(
        objective,
        rows=ArrayRows(block._replace(X=Z)),
        metric=core,
        coordinates=Real(xp.max(objective.coordinates.unit)),
        penalties=tuple(replace(pull, start=core) for pull in pulls),
    )
    return Problem(small, (U, theta_of(theta, C.T)), expanded)
