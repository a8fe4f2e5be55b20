"""Each prototype as a rule that a reader can check: the rows that meet all of a few ranges.

A gate has a soft edge, and lets one column make up for another. The rule is the box that tells best
where the gate is high, or where it is low. Its share and its effect are measured on its own rows.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import nonzero_or_one
from lpq._model.additive import Additive, cell_values, gate, places_of
from lpq._model.cards import Regions
from lpq._rows.source import Block
from lpq._table.knots import Places

_MOST_RANGES = 4
_ROUNDS = 7
_GAIN = 1.03  # by which a change must raise a box's score


class _Rule(NamedTuple):
    """The rows whose values all stay below the limits."""

    score: float  # the variance of the target between those rows and the others
    limits: NDArray[Any]


def regions_of(function: Additive, rows: Block) -> tuple[Regions, NDArray[Any]]:
    """In NumPy. Also, for each row and prototype, whether the row meets its rule."""
    knots = function.knots
    count = function.count
    weights = rows.weights / rows.weights.sum()
    places = places_of(knots, rows.X)
    nearness = function.nearness(function.sums(rows.X))
    gates = gate(nearness)
    is_inside = np.ones(nearness.shape, bool)
    sides = np.ones(count)
    edges = np.zeros(count)
    limits = np.full((len(knots.columns), count), np.inf)
    for k in range(count):
        own = np.unique(knots.owners[function.table[:, k] != 0])
        lines = Places(*(each[:, own] for each in places))
        parts = cell_values(function.table[:, k : k + 1], lines)[:, :, 0]
        near, far = (_best_box(side * parts, side * gates[:, k], weights) for side in (1, -1))
        sides[k], box = (1, near) if near.score >= far.score else (-1, far)
        is_inside[:, k] = (sides[k] * parts <= box.limits).all(axis=1)
        limits[own, k] = box.limits
        edge = _best_box(-sides[k] * nearness[:, [k]], 1.0 * is_inside[:, k], weights).limits[0]
        edges[k] = edge if np.isfinite(edge) else 0.0
    shares = weights @ is_inside
    contrasts = weights @ (gates * (is_inside - shares)) / nonzero_or_one(shares * (1 - shares))
    return Regions(sides, edges, shares, contrasts[:, None] * function.effects, limits), is_inside


def _best_box(values: NDArray[Any], target: NDArray[Any], weights: NDArray[Any]) -> _Rule:
    """For a high target. Each round sets the one limit that gains most."""
    order = np.argsort(values, axis=0, stable=True)
    ascending = np.take_along_axis(values, order, 0)
    centred = weights * (target - weights @ target)
    is_step = np.diff(ascending, axis=0) > 1e-9
    score = 0.0
    limits = np.full(values.shape[1], np.inf)
    for _ in range(_ROUNDS * is_step.any()):
        fails = values > limits
        meets_others = np.take_along_axis(fails.sum(axis=1, keepdims=True) == fails, order, 0)
        shares, sums = (np.cumsum(v[order] * meets_others, axis=0)[:-1] for v in (weights, centred))
        is_open = np.isfinite(limits) | (np.isfinite(limits).sum() < _MOST_RANGES)
        scores = sums.clip(min=0) ** 2 / (shares * (1 - shares)).clip(min=1e-12) * is_step * is_open
        i, j = np.unravel_index(scores.argmax(), scores.shape)
        if scores[i, j] <= _GAIN * score:
            break
        score = scores[i, j]
        limits[j] = ascending[i : i + 2, j].mean()
    return _Rule(score, limits)
