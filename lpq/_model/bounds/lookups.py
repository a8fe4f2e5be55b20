"""The least that one output of an `Additive` function can lead another within a radius.

Each cell stays in an interval, over which curves and parts are linear between knots. Of two bounds
the better counts:

- by values: every curve and every part takes its worst value in its own interval;
- by slopes: the intervals bound each column's slope, and so the fall along any way of that length.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import nonzero_or_one
from lpq._model.additive import Additive, cell_values, gate, gate_slope
from lpq._model.bounds.distances import DUALS


def least_leads(
    function: Additive,
    contrasts: NDArray[Any],
    Z: NDArray[Any],
    factors: NDArray[Any],
    radius: NDArray[Any],
    norm: float,
) -> NDArray[Any]:
    """For each scaled row and each column of outputs @ contrasts.

    A cell moves by its factor when the user's moves by 1.
    """
    knots = function.knots
    count = function.count
    table = np.c_[function.table[:, :count], function.table[:, count:] @ contrasts]
    effects = function.effects @ contrasts
    bias = function.bias @ contrasts
    reach = radius[:, None] * factors
    numbers = len(knots.numbers)
    here, *ends = (cell_values(table, knots.places(Z + side * reach)) for side in (0, -1, 1))

    smooth = table[: knots.first_free].reshape(*knots.points.shape, table.shape[1])
    low, high = ((Z + side * reach)[:, knots.numbers, None] for side in (-1, 1))
    is_within = ((low < knots.points) & (knots.points < high))[..., None]
    least = np.minimum(*ends)
    most = np.maximum(*ends)
    least[:, :numbers] = np.minimum(least[:, :numbers], np.where(is_within, smooth, np.inf).min(2))
    most[:, :numbers] = np.maximum(most[:, :numbers], np.where(is_within, smooth, -np.inf).max(2))
    nearest = function.nearness(least.sum(axis=1))
    farthest = function.nearness(most.sum(axis=1))
    worst = np.minimum(*(gate(h)[:, :, None] * effects for h in (nearest, farthest)))
    by_values = bias + least.sum(axis=1)[:, count:] + worst.sum(axis=1)

    slopes = np.abs(np.diff(smooth, axis=1)) / nonzero_or_one(np.diff(knots.points))[:, :, None]
    is_met = ((low < knots.points[:, 1:]) & (knots.points[:, :-1] < high))[..., None]
    steepest = np.where(is_met, slopes, 0.0).max(axis=2) * factors[:, knots.numbers, None]
    of_gates = gate_slope(np.clip(0, farthest, nearest))[:, None, :] * steepest[:, :, :count]
    falls = np.linalg.norm(
        np.pad(steepest[:, :, count:] + of_gates @ np.abs(effects), [(0, 0), (0, 1), (0, 0)]),
        DUALS[norm],
        axis=1,
    )
    sums = here.sum(axis=1)
    now = bias + sums[:, count:] + gate(function.nearness(sums)) @ effects
    return np.maximum(by_values, now - radius[:, None] * falls)
