"""Descent on a few rows at a time: plain SGD and Adam, with schedules for their rates."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lpq._arguments import warn
from lpq._arrays import Array, array_namespace, on_device, read
from lpq._training.objective import Objective, Parameters
from lpq._training.solvers import Steps
from lpq._training.solvers.compiled import can_compile, compiled_epoch
from lpq._training.table import in_memory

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

HEAVIEST = 4.0
"""The most weight that one plain step carries. With more, it would overshoot its row."""


@dataclass
class Plain:
    """Turns each gradient of one array, in turn, into the direction to step against: itself."""

    def __call__(self, gradient: Array) -> Array:
        return gradient


@dataclass
class Adam(Plain):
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
class Progress:
    """How far a stochastic solver has come. With it, another call goes on where one stopped."""

    random: np.random.RandomState
    epoch: int = 0
    rules: list[Plain] = field(default_factory=list)


def stochastic(
    objective: Objective,
    start: Parameters,
    *,
    rule: type[Plain],
    rates: tuple[float, float],
    schedule: Schedule,
    batch_size: int,
    epochs: int,
    progress: Progress,
) -> Steps:
    """One iteration is an epoch: every row once, in a new random order."""
    if rule is Plain:
        objective = replace(objective, table=in_memory(objective.table).in_portions(HEAVIEST))
    rows, parameters, epochs = len(objective), start, max(epochs, 1)
    steps = math.ceil(rows / batch_size)
    if not progress.rules or type(progress.rules[0]) is not rule:
        progress.rules = [rule() for _ in start]
    is_compiled = rule is Plain and batch_size == 1 and can_compile(objective)
    if batch_size == 1 and rows * epochs > _MANY_STEPS and on_device(start[0]):
        warn(
            f"Steps on single rows are compiled for NumPy only. Here {rows * epochs} of them would "
            "run one by one. Train on NumPy and move the model with lpq.convert, or use a "
            "learner or a solver that takes batches."
        )
    yield parameters, read(objective.at(progress.epoch / epochs).value(parameters))
    while True:
        done = (progress.epoch + np.arange(steps) / steps) / epochs
        factors = schedule(done) if progress.epoch < epochs else np.full(steps, _AFTERWARDS)
        progress.epoch += 1
        current, order = objective.at(progress.epoch / epochs), progress.random.permutation(rows)
        if is_compiled:
            parameters = compiled_epoch(current.batch(order), parameters, rates, factors)
        else:
            # Batches of even size, since a short last one would take a full step on a few rows.
            for batch, factor in zip(np.array_split(order, steps), factors.tolist(), strict=True):
                _, gradient = current.batch(batch).value_and_gradient(parameters)
                moves = zip(parameters, gradient, progress.rules, (*rates, rates[1]), strict=False)
                parameters = current.normalised(
                    tuple(array - factor * rate * way(g) for array, g, way, rate in moves)
                )
        yield parameters, read(current.value(parameters))
