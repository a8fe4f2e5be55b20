"""Beyond the training range a regression goes on as it ended, and grows less sure."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import nonzero_or_one
from lpq._model.additive import Additive

FAR = 10.0
"""Widths of a column's range, from either end to its outer knot. A cell beyond that is wild."""


_OF_RANGE = 0.2  # an end's slope is taken over at least this share of a column's range
_OF_ROWS = 0.1  # and this share of its rows


def with_trends(function: Additive, effects: NDArray[Any]) -> tuple[Additive, NDArray[Any]]:
    """With an outer knot at both ends of each numeric column, in NumPy. Also each line's rise.

    `effects` are the `whole_effects`. The prototypes' parts stay flat out there.
    """
    knots = function.knots
    numbers, width = knots.points.shape
    last = knots.sizes[:, None] - 1
    steps = np.arange(width + 2) - 1
    sides = np.sign(steps - steps.clip(0, last))  # −1 for the outer knot below, and 1 above
    smooth = width * np.arange(numbers)[:, None] + steps.clip(0, last)
    ways = FAR * sides * np.ptp(knots.points, axis=1, keepdims=True)
    sources = np.r_[smooth.ravel(), knots.first_free : len(function.table)].astype(int)

    low, high = _end_slopes(function, effects)
    rises = np.zeros((len(sources), effects.shape[1]))
    slopes = np.where(sides[:, :, None] < 0, low[:, None], high[:, None])
    rises[: smooth.size] = (ways[:, :, None] * slopes).reshape(smooth.size, effects.shape[1])
    table = function.table[sources]
    shares = function.shares[sources]
    table[:, function.count :] += rises
    shares[: smooth.size] *= sides.ravel() == 0
    knots = replace(knots, points=knots.points.ravel()[smooth] + ways, sizes=knots.sizes + 2)
    return replace(function, knots=knots, table=table, shares=shares), rises


def is_outer(function: Additive) -> NDArray[Any]:
    """For each line of a function `with_trends`."""
    knots = function.knots
    steps = np.arange(knots.points.shape[1])
    found = ((steps == 0) | (steps >= knots.sizes[:, None] - 1)).ravel()
    return np.r_[found, np.zeros(len(function.shares) - len(found), bool)]


def _end_slopes(function: Additive, effects: NDArray[Any]) -> list[NDArray[Any]]:
    """At the low and at the high end: a row for each numeric column."""
    knots = function.knots
    points = knots.points
    rows = np.arange(len(knots.points))
    values = effects[: knots.first_free].reshape(*points.shape, effects.shape[1])
    shares = function.shares[: knots.first_free].reshape(points.shape)
    shares = shares / nonzero_or_one(shares.sum(axis=1, keepdims=True))
    found = []
    for side in slice(None), slice(None, None, -1):
        ways = points[:, side] - points[:, side][:, :1]
        is_inner = np.abs(ways) >= _OF_RANGE * np.abs(ways[:, -1:])
        inner = np.argmax(is_inner & (np.cumsum(shares[:, side], axis=1) >= _OF_ROWS), axis=1)
        rise = values[:, side][rows, inner] - values[:, side][:, 0]
        found.append(rise / nonzero_or_one(ways[rows, inner])[:, None])
    return found
