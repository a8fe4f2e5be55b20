"""Proximal Adam on batches of rows: a step along the gradient, and a shrinking toward 0.

A free line moves only in a batch that has rows on it, and then bears those rows' part of its
penalty. So a step's cost does not grow with the number of levels.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, floats_like, indices_like, to_host
from lpq._model.likelihoods import Likelihood
from lpq._training.additive.layout import Layout, Placed
from lpq._training.additive.objective import Dropout, Parameters, gradient, totals

CONSTANTS = 0.9, 0.99, 1e-3
"""The decays of the gradient's mean and of its square, and a floor under the root of that."""


class State(NamedTuple):
    """In NumPy."""

    x: Parameters
    mean: Parameters
    square: Parameters


class Rules(NamedTuple):
    """How each parameter moves. All but the rates of the free lines broadcast to its shape."""

    rates: Parameters  # of the free lines there is a row for each column
    l1: Parameters  # the penalty is l1·|x| + l2·x²
    l2: Parameters
    low: Parameters
    high: Parameters


@dataclass(frozen=True, kw_only=True)
class Stage:
    """Some steps under the same rules."""

    layout: Layout
    likelihood: Likelihood
    rules: Rules
    schedule: NDArray[Any]  # the rate of each step
    batches: NDArray[Any]  # a row of positions for each step
    weight: float  # that makes a batch stand for all rows
    visits: NDArray[Any]  # how many rows of a batch lie on each line, on average
    dropout: Dropout  # the rows of the batches take its factors in turn

    def rules_by_line(self) -> Rules:
        """With a row of rates for each free line."""
        rates = self.rules.rates
        owners = self.layout.owners[self.layout.shares.size :]
        return self.rules._replace(rates=rates._replace(free=rates.free[owners]))


def array_steps(state: State, stage: Stage, rows: Placed) -> State:
    """Where the rows lie."""
    like = rows.fractions
    xp = array_namespace(rows.fractions)
    layout = layout_like(stage.layout, like)
    visits = floats_like(stage.visits, like)
    first_free = stage.layout.shares.size
    rules = Rules(*(parameters_like(each, like) for each in stage.rules_by_line()))
    state = State(*(parameters_like(each, like) for each in state))
    mean_gates, factors = (floats_like(each, like) for each in stage.dropout)
    turns = indices_like(
        np.arange(stage.batches.size).reshape(stage.batches.shape) % len(stage.dropout.factors),
        like,
    )
    batches = indices_like(stage.batches, like)
    for step, rate in enumerate(stage.schedule.tolist()):
        batch = rows.taken(batches[step, :])
        batch = batch._replace(weights=stage.weight * batch.weights)
        dropout = Dropout(mean_gates, xp.take(factors, turns[step, :], axis=0))
        totals_at = partial(
            totals,
            state.x,
            owners=layout.owners,
            likelihood=stage.likelihood,
            rows=batch,
            dropout=dropout,
        )
        slopes, found = gradient(state.x, layout, totals_at)
        state = moved(state, slopes, rules, rate, (found.hits / visits)[first_free:, None])
    return State(*(Parameters(*map(to_host, each)) for each in state))


def moved(state: State, slopes: Parameters, rules: Rules, rate: float, exposure: Array) -> State:
    """One step. `exposure` is each free line's share of its penalty."""
    found = []
    for name, *own in zip(Parameters._fields, *state, slopes, *rules, strict=True):
        x, mean, square, slope, own_rate, l1, l2, low, high = own
        xp = array_namespace(x)
        decay, slow_decay, floor = CONSTANTS
        if name == "free":
            l1 = exposure * l1
            l2 = exposure * l2
        slope = slope + 2 * l2 * x
        new_mean = decay * mean + (1 - decay) * slope
        new_square = slow_decay * square + (1 - slow_decay) * slope**2
        step = rate * own_rate / (xp.sqrt(new_square) + floor)
        new = x - step * new_mean
        new = new - xp.minimum(xp.maximum(new, -step * l1), step * l1)
        news = xp.minimum(xp.maximum(new, low), high), new_mean, new_square
        if name == "free":
            news = tuple(xp.where(exposure > 0, a, b) for a, b in zip(news, own, strict=False))
        found.append(news)
    return State(*(Parameters(*each) for each in zip(*found, strict=True)))


def parameters_like(values: Parameters, like: Array) -> Parameters:
    return Parameters(*(floats_like(np.asarray(each, float), like) for each in values))


def layout_like(layout: Layout, like: Array) -> Layout:
    names = "shares", "warp", "positions", "units"
    floats = {name: floats_like(getattr(layout, name), like) for name in names}
    return replace(layout, owners=indices_like(layout.owners, like), **floats)
