"""The statistics of the training columns, and the scaling that follows from them."""

import math

import numpy as np

from lpq._arrays import Array, array_namespace, nonzero_or_one, take_rows
from lpq._dissimilarities.declarations import Requirements
from lpq._model.scaling import Moments, Scaling
from lpq._training.plan import SpacePlan
from lpq._training.rows import Block, RowSource


def column_moments(rows: RowSource) -> Moments:
    xp, has_gaps = array_namespace(rows.like), rows.has_gaps

    def observed(X: Array, otherwise: float) -> Array:
        return xp.where(xp.isnan(X), otherwise, X) if has_gaps else X

    def extent(block: Block) -> tuple[Array, Array, Array]:
        X, _, weights = block
        weight = weights @ xp.astype(~xp.isnan(X), X.dtype) if has_gaps else xp.sum(weights)
        return xp.min(observed(X, math.inf), axis=0), xp.max(observed(X, -math.inf), axis=0), weight

    low, high, weight = rows.total(
        extent, join=lambda a, b: (xp.minimum(a[0], b[0]), xp.maximum(a[1], b[1]), a[2] + b[2])
    )
    low, high = (xp.where(weight > 0, end, 0.0) for end in (low, high))  # of an empty column
    totals, weight = weight + xp.zeros_like(low), nonzero_or_one(weight)
    # A range of a few roundings, as in a total of shares, is no variation.
    rounding = 8 * float(xp.finfo(low.dtype).eps) * xp.abs(low)
    # Each column is divided by its range, so that its fourth powers neither overflow nor underflow.
    # A constant column is divided by infinity, which makes its deviation exactly 0.
    unit = xp.where(high - low > rounding, high - low, math.inf)
    span = xp.where(unit < math.inf, unit, 0.0)
    (first,) = rows.total(lambda block: (block.weights @ observed((block.X - low) / unit, 0.0),))
    mean = low + span * (first / weight)

    def even_powers(block: Block) -> tuple[Array, Array]:
        squares = observed((block.X - mean) / unit, 0.0) ** 2
        return block.weights @ squares, block.weights @ squares**2

    second, fourth = (total / weight for total in rows.total(even_powers))
    return Moments(mean, span * xp.sqrt(second), fourth / nonzero_or_one(second**2), totals)


def fit_scaling(plan: SpacePlan, requirements: Requirements, moments: Moments) -> Scaling:
    """Scale each group of columns as far as its dissimilarity tolerates."""
    whole, learns_metric = requirements.dissimilarity, plan.learns is not None
    groups = whole._groups(moments.mean.shape[0])
    prefers_z_scores = learns_metric or whole._prefers_z_scores
    scalings = []
    for d, columns in groups:
        of_group = requirements if len(groups) == 1 else Requirements(d, None)
        steps = _steps(plan, of_group, prefers_z_scores)
        own_moments = Moments(*(take_rows(each, np.array(columns)) for each in moments))
        scalings.append(Scaling.of(own_moments, steps, learns_metric, d.domain))
    return Scaling.joined(scalings, [i for _, columns in groups for i in columns])


def _steps(plan: SpacePlan, requirements: Requirements, prefers_z_scores: bool) -> frozenset[str]:
    """Which of "shift", "scale" and "column_scale" to apply."""
    if plan.standardize:
        mend = "Leave it at 'auto', or scale the data yourself if you mean to."
        for step in "shift", "column_scale":
            requirements.require(step, "standardize=True", mend)
        return frozenset({"shift", "column_scale"})
    d = requirements.dissimilarity
    if plan.keeps_units and not prefers_z_scores and d._works_in_any_unit():
        return frozenset()
    tolerated = frozenset(d.tolerates or ())
    takes_z_scores = plan.standardize is None and prefers_z_scores
    return tolerated if takes_z_scores else tolerated - {"column_scale"}
