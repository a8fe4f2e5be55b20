"""The scaling that a plan asks for, as far as its dissimilarity tolerates it."""

import numpy as np

from lpq._arrays import (
    array_namespace,
    read,
    take_rows,
)
from lpq._dissimilarities.declarations import Requirements
from lpq._table.encoding import Encoding
from lpq._table.moments import own_units, pooled
from lpq._table.scaling import Moments, Scaling
from lpq._training.plan import SpacePlan


def scaling_steps(plan: SpacePlan, requirements: Requirements, width: int) -> list[frozenset[str]]:
    """For each group of columns, what its dissimilarity tolerates of what the plan asks for."""
    whole = requirements.dissimilarity
    groups = whole._groups(width)
    prefers_z_scores = plan.prefers_z_scores or whole._prefers_z_scores
    prefers_z_scores |= plan.learns is not None
    of_groups = [requirements] if len(groups) == 1 else [Requirements(d, None) for d, _ in groups]
    return [_steps(plan, each, prefers_z_scores) for each in of_groups]


def fit_scaling(
    plan: SpacePlan,
    requirements: Requirements,
    steps: list[frozenset[str]],
    moments: Moments,
    encoding: Encoding,
) -> Scaling:
    """Apply the `scaling_steps`."""
    groups = requirements.dissimilarity._groups(encoding.n_features)
    scalings = []
    moments = pooled(moments, encoding)
    for (d, columns), own_steps in zip(groups, steps, strict=True):
        units = None
        if "column_scale" in (d.tolerates or ()):
            units = take_rows(own_units(moments, encoding, "scale" in own_steps), np.array(columns))
        own_moments = Moments(*(take_rows(each, np.array(columns)) for each in moments))
        learns = plan.learns is not None
        scalings.append(Scaling.of(own_moments, own_steps, learns, d.domain, units))
    scaling = Scaling.joined(scalings, [i for _, columns in groups for i in columns])
    _check_no_underflow(requirements, scaling)
    return scaling


def _check_no_underflow(requirements: Requirements, scaling: Scaling) -> None:
    """Unscaled columns can be so small that all distances are 0, and every prototype ties."""
    xp = array_namespace(scaling.spread)
    spread = read(xp.max(scaling.spread))
    info = xp.finfo(scaling.spread.dtype)
    growth = min(requirements.dissimilarity.growth, 2)  # higher powers are ranked by their roots
    if spread < (float(info.smallest_normal) / float(info.eps)) ** (1 / growth):
        raise ValueError(
            f"The columns of X vary by about {spread:.0e}, and {requirements} underflows on that "
            f"in {scaling.spread.dtype}. Pass standardize=True, or multiply X by a power of ten."
        )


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
