"""`array_steps` by the kernel: the same state, laid out as that reads it."""

import math
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._kernels import lookup_steps as kernel
from lpq._kernels.lookup import as_places, padded, zeros
from lpq._kernels.lookup_table import KernelColumns, Named, Terms
from lpq._training.additive.layout import Layout, Placed, tabulated
from lpq._training.additive.objective import Parameters
from lpq._training.additive.steps import CONSTANTS, Stage, State

_FLOAT = np.float32


class CompiledSteps:
    """For one table."""

    def __init__(self, layout: Layout, sizes: NDArray[Any], rows: Placed) -> None:
        terms, grid = tabulated(layout)
        pairs = np.stack([terms[:, :-1], np.diff(terms)], axis=2).reshape(
            len(terms), 2 * terms.shape[1] - 2
        )
        parts = layout.shares, layout.warp, layout.rises, layout.origins[:, 0], pairs, grid
        self.columns = KernelColumns(0, sizes.astype(np.int32), *map(_floats, parts))
        is_free = rows.lines.max(axis=0) >= layout.shares.size
        self.free_columns = np.flatnonzero(is_free)
        self.places = as_places(rows.lines, rows.fractions, _FLOAT)
        self.targets = _floats(rows.targets.reshape(len(rows.targets), -1))
        self.weights = rows.weights

    def __call__(self, state: State, stage: Stage) -> State:
        x = state.x
        rules = stage.rules
        first_free = stage.layout.shares.size
        flat, views = _flat_state(x)
        rows = (*state, None, rules.rates, rules.l1, rules.l2, rules.low, rules.high)
        for own, given in zip(views, rows, strict=True):
            for view, value in zip(_unpadded(own, x), given or (), strict=False):
                view[...] = value

        def table(free: NDArray[Any]) -> NDArray[Any]:
            found = zeros(first_free + len(free) + 1, free.shape[1])
            found[first_free:-1, : free.shape[1]] = free
            return found

        values, mean, square = (table(each.free) for each in state)
        lanes = values.shape[1]
        batch = stage.batches.shape[1]
        most = stage.layout.shares.shape[1]
        tables = kernel.Tables(
            values=values,
            gradient=zeros(*values.shape),
            mean=mean,
            square=square,
            rates=padded(_floats(rules.rates.free), 0),
            penalties=padded(_floats([rules.l1.free, rules.l2.free]), 0),
            owners=stage.layout.owners.astype(np.int32),
            visits=_floats(stage.visits),
        )
        dropout = (padded(_floats(np.atleast_2d(each)), 0) for each in reversed(stage.dropout))
        order = stage.batches.ravel().astype(np.int32)
        weights = _floats(stage.weight * self.weights)
        scratch = kernel.Scratch(
            sums=zeros(batch, lanes),
            gates=zeros(batch, lanes),
            gate_slopes=zeros(batch, lanes),
            outputs=zeros(len(x.bias), batch),
            labels=zeros(2, batch),
            hits=np.zeros(len(values), _FLOAT),
            touched=np.zeros(len(values), np.int32),
        )
        terms = Terms(
            values=zeros(first_free, lanes),
            rises=zeros(first_free, lanes),
            stretched=0 * self.columns.shares,
            positions=zeros(1, most),
            by_positions=zeros(most, 1),
        )
        kernel.take_steps(
            flat,
            views[kernel.VALUE],
            views[kernel.GRADIENT],
            views[kernel.RATE],
            tables,
            self.columns._replace(prototypes=len(x.reaches)),
            terms,
            kernel.Rows(*self.places, self.targets, weights, order, self.free_columns, *dropout),
            scratch,
            stage.schedule,
            *stage.likelihood.spec(),
            CONSTANTS,
        )
        free = (each[first_free:-1, : x.free.shape[1]] for each in (values, mean, square))
        pairs = zip(views, free, strict=False)
        return State(*(Parameters._make([*_unpadded(own, x), lines]) for own, lines in pairs))


def _floats(values: Any) -> NDArray[Any]:
    return np.require(values, _FLOAT, ["C", "W"])


def _flat_state(x: Parameters) -> tuple[NDArray[Any], list[Named]]:
    """A row for each thing that Adam needs of all parameters but the free lines, and its views."""
    numbers = len(x.slopes)
    outputs = len(x.bias)
    lanes = zeros(0, len(x.reaches)).shape[1]
    shapes: list[Any] = [(rows, lanes) for rows in (numbers, numbers, 1, outputs)]
    shapes += [x.stretches.shape, x.steps.shape, x.slopes.shape, (1, outputs)]
    ends = [0, *accumulate(map(math.prod, shapes))]
    flat = zeros(kernel.HIGH + 1, ends[-1])
    pieces = list(zip(ends, ends[1:], shapes, strict=False))
    return flat, [Named(*(row[a:b].reshape(shape) for a, b, shape in pieces)) for row in flat]


def _unpadded(views: Named, x: Parameters) -> list[NDArray[Any]]:
    """In the order of `Parameters`."""
    relevances, centres, reaches, effects = (each[:, : len(x.reaches)] for each in views[:4])
    stretches, steps, slopes, bias = views[4:]
    return [stretches, relevances, centres, steps, slopes, bias[0], reaches[0], effects.T]
