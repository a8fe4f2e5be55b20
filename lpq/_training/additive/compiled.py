"""`array_steps` by the kernel: the same state, laid out as that reads it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._kernels import lookup_steps as kernel
from lpq._kernels.lookup import as_places, padded
from lpq._training.additive.layout import Layout, Placed, centre_bounds
from lpq._training.additive.objective import Parameters
from lpq._training.additive.steps import CONSTANTS, Stage, State

_FLOAT = np.float32
_WIDEST_DIFFERENCE, _DIFFERENCES = 16.0, 2049  # the grid of a term that takes warps
_CENTRES = 257  # and that of any other, for each knot


class CompiledSteps:
    """For one table."""

    def __init__(self, layout: Layout, sizes: NDArray[Any], rows: Placed) -> None:
        terms, grid = _tabulated(layout)
        parts = layout.shares, layout.warp, layout.rises, layout.origins[:, 0], terms, grid
        self.columns = kernel.Columns(sizes.astype(np.int32), *map(_floats, parts))
        self.places = as_places(rows.lines, rows.fractions, _FLOAT)
        self.targets = _floats(rows.targets.reshape(len(rows.targets), -1))
        self.weights = rows.weights

    def __call__(self, state: State, stage: Stage) -> State:
        x, rules, first_free = state.x, stage.rules, stage.layout.shares.size
        flat, views = _flat_state(x)
        rows = (*state, None, rules.rates, rules.l1, rules.l2, rules.low, rules.high)
        for own, given in zip(views, rows, strict=True):
            for view, value in zip(_unpadded(own, x), given or (), strict=False):
                view[...] = value

        def table(free: NDArray[Any]) -> NDArray[Any]:
            return padded(np.r_[np.zeros((first_free, free.shape[1]), _FLOAT), _floats(free)])

        values, mean, square = (table(each.free) for each in state)
        lanes = values.shape[1]
        tables = kernel.Tables(
            values=values,
            gradient=0 * values,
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
            lanes=np.zeros((3, lanes), _FLOAT),
            by_sums=np.zeros((1, lanes), _FLOAT),
            outputs=np.zeros(len(x.bias), _FLOAT),
            positions=0 * self.columns.shares,
            by_positions=np.zeros(self.columns.shares.shape[1], _FLOAT),
            hits=np.zeros(len(values), _FLOAT),
            touched=np.zeros(len(values), np.int32),
        )
        kernel.take_steps(
            flat,
            views[kernel.VALUE],
            views[kernel.GRADIENT],
            views[kernel.RATE],
            tables,
            self.columns,
            kernel.Rows(*self.places, self.targets, weights, order, *dropout),
            scratch,
            stage.schedule,
            stage.batches.shape[1],
            *stage.likelihood.spec(),
            CONSTANTS,
        )
        free = (each[first_free:-1, : x.free.shape[1]] for each in (values, mean, square))
        pairs = zip(views, free, strict=False)
        return State(*(Parameters._make([*_unpadded(own, x), lines]) for own, lines in pairs))


def _floats(values: Any) -> NDArray[Any]:
    return np.require(values, _FLOAT, ["C", "W"])


def _flat_state(x: Parameters) -> tuple[NDArray[Any], list[kernel.Named]]:
    """A row for each thing that Adam needs of all parameters but the free lines, and its views."""
    outputs = len(x.bias)
    lanes = padded(np.zeros((0, len(x.reaches)), _FLOAT)).shape[1]
    shapes = [each.shape for each in x[:5]] + [(1, outputs), (1, lanes), (outputs, lanes)]
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    flat = padded(np.zeros((kernel.HIGH + 1, ends[-1]), _FLOAT), 0)
    pieces = (zip(np.split(row, ends), shapes, strict=False) for row in flat)
    return flat, [kernel.Named(*(piece.reshape(shape) for piece, shape in own)) for own in pieces]


def _unpadded(views: kernel.Named, x: Parameters) -> list[NDArray[Any]]:
    count = len(x.reaches)
    return [*views[:5], views.bias[0], views.reaches[0, :count], views.effects[:, :count].T]


def _tabulated(layout: Layout) -> tuple[NDArray[Any], NDArray[Any]]:
    """`terms` and `grid` of the kernel's `Columns`."""
    first: Any
    width: Any
    if layout.term.takes_warps:
        differences = np.linspace(-_WIDEST_DIFFERENCE, _WIDEST_DIFFERENCE, _DIFFERENCES)
        terms = layout.term(differences[None, :], np.zeros(1))
        first, width = -_WIDEST_DIFFERENCE, 2 * _WIDEST_DIFFERENCE
    else:
        low, high = centre_bounds(layout)
        centres = high - (high - low) * np.linspace(0, 1, _CENTRES)
        terms = layout.term(layout.positions[:, :, None], centres[:, None, :]).reshape(-1, _CENTRES)
        first, width = -high, np.where(high > low, high - low, 1.0)
    grid = np.broadcast_arrays(first, (terms.shape[1] - 1) / width, layout.units)
    return terms, np.concatenate(grid, axis=1)
