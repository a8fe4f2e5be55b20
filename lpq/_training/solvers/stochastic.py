"""Descent on a few rows at a time: plain SGD and Adam, with schedules for their rates."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lpq._arguments import warn
from lpq._arrays import Array, array_namespace, on_device, read
from lpq._rows.source import in_memory
from lpq._training.objective import Objective, Parameters
from lpq._training.solvers import Steps
from lpq._training.solvers.compiled import can_compile, compiled_epoch

Schedule: TypeAlias = Callable[[NDArray[Any]], NDArray[Any]]
"""From shares of the planned steps that are done to factors on the learning rate."""

SCHEDULES: dict[str, Schedule] = {
    "cosine": lambda done: (1 + np.cos(math.pi * done)) / 2,
    "linear": lambda done: 1 - done,
    "exponential": lambda done: 0.01**done,
    "inverse": lambda done: 1 / (1 + 99 * done),
    "constant": lambda done: np.ones_like(done),
}

_AFTERWARDS = 0.1  # the factor for epochs beyond the planned ones
_MANY_STEPS = 100_000

MAX_STEP_WEIGHT = 4.0
"""The most weight that one step of SGD carries. With more, it would overshoot its row."""


@dataclass
class SGD:
    """An update rule: from each gradient of one array to the direction to step against."""

    def __call__(self, gradient: Array) -> Array:
        return gradient


@dataclass
class Adam(SGD):
    """The gradient's running mean over its running root mean square."""

    mean: Array = 0.0
    square: Array = 0.0
    steps: int = 0

    def __call__(self, gradient: Array) -> Array:
        self.steps += 1
        self.mean = 0.9 * self.mean + 0.1 * gradient
        self.square = 0.999 * self.square + 0.001 * gradient**2
        spread = array_namespace(gradient).sqrt(self.square / (1 - 0.999**self.steps))
        return self.mean / (1 - 0.9**self.steps) / (spread + 1e-8)


@dataclass
class StochasticState:
    """How far a stochastic solver has come. With it, another call goes on where one stopped."""

    random: np.random.RandomState
    epoch: int = 0
    rules: list[SGD] = field(default_factory=list)


def stochastic(
    objective: Objective,
    start: Parameters,
    *,
    rule: type[SGD],
    rates: tuple[float, float],
    schedule: Schedule,
    batch_size: int,
    epochs: int,
    state: StochasticState,
) -> Steps:
    """One iteration is an epoch: every row once, in a new random order."""
    if rule is SGD:
        objective = replace(
            objective, rows=in_memory(objective.rows).split_heavy_rows(MAX_STEP_WEIGHT)
        )
    rows = len(objective)
    parameters = start
    epochs = max(epochs, 1)
    steps = math.ceil(rows / batch_size)
    if not state.rules or type(state.rules[0]) is not rule:
        state.rules = [rule() for _ in start]
    is_compiled = rule is SGD and batch_size == 1 and can_compile(objective)
    if batch_size == 1 and rows * epochs > _MANY_STEPS and on_device(start[0]):
        warn(
            f"Steps on single rows are compiled for NumPy only. Here {rows * epochs} of them would "
            "run one by one. Train on NumPy and move the model with lpq.convert, or use a "
            "learner or a solver that takes batches."
        )
    yield parameters, read(objective.at(state.epoch / epochs).value(parameters))
    while True:
        done = (state.epoch + np.arange(steps) / steps) / epochs
        factors = schedule(done) if state.epoch < epochs else np.full(steps, _AFTERWARDS)
        state.epoch += 1
        current = objective.at(state.epoch / epochs)
        order = state.random.permutation(rows)
        if is_compiled:
            parameters = compiled_epoch(current.batch(order), parameters, rates, factors)
        else:
            # Batches of even size, since a short last one would take a full step on a few rows.
            for batch, factor in zip(np.array_split(order, steps), factors.tolist(), strict=True):
                _, gradient = current.batch(batch).value_and_gradient(parameters)
                moves = zip(parameters, gradient, state.rules, (*rates, rates[1]), strict=False)
                parameters = current.normalised(
                    tuple(array - factor * rate * update(g) for array, g, update, rate in moves)
                )
        yield parameters, read(current.value(parameters))
