"""The end of training on a Dask array: L-BFGS on all rows, with a map-reduce for each gradient.

It starts from the model of a sample. The prototypes keep their centres and relevances, and all else
moves. Each parameter is measured in units of the curvature that Adam has seen along it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, floats_like, indices_like, nonzero_or_one, to_host
from lpq._rows.source import Block, RowSource
from lpq._table.knots import Knots
from lpq._training.additive.columns import placed
from lpq._training.additive.objective import (
    Dropout,
    Parameters,
    Totals,
    as_vector,
    from_vector,
    gradient,
    totals,
)
from lpq._training.additive.steps import Stage, State, parameters_like
from lpq._training.solvers.orthant import settled_minimum

_PASSES = 30  # the most iterations
_SETTLED = 1e-4  # a row: the fall of the loss within a few of those


def polished(
    state: State, stage: Stage, knots: Knots, rows: RowSource, dispersion: float
) -> tuple[Parameters, NDArray[Any]]:
    """The parameters under that stage's penalties, and the share of all rows on each line."""
    x = state.x
    rules = stage.rules_by_line()
    layout = stage.layout
    free_lines = slice(knots.first_free, None)
    rates = rules.rates._replace(stretches=0.0, relevances=0.0, centres=0.0)
    squares = state.square._replace(
        free=state.square.free * stage.visits[free_lines, None].clip(max=1)
    )
    l1, l2, moves = (as_vector(each, x) for each in (rules.l1, rules.l2, rates))
    by_row = as_vector(squares, x) / (stage.weight**2 * stage.batches.shape[1]) / dispersion**2
    units = nonzero_or_one(len(rows) * by_row + 2 * l2) ** -0.5
    shares = np.zeros(len(knots.owners))

    def cost(scaled: NDArray[Any]) -> tuple[float, NDArray[Any]]:
        vector = scaled * units
        now = from_vector(vector, x)
        slopes, found = gradient(now, layout, lambda table: _totals(now, table, stage, knots, rows))
        shares[:] = found.hits / len(rows)
        by_vector = as_vector(slopes, x) / dispersion + 2 * l2 * vector
        return found.loss / dispersion + l2 @ vector**2, (moves > 0) * units * by_vector

    start = as_vector(x, x) / units
    tolerance = _SETTLED * len(rows)
    best = settled_minimum(cost, (moves > 0) * units * l1, start, _PASSES, tolerance)
    bounded = np.clip(best * units, as_vector(rules.low, x), as_vector(rules.high, x))
    return from_vector(bounded, x), shares


def _totals(x: Parameters, table: Array, stage: Stage, knots: Knots, rows: RowSource) -> Totals:
    likelihood = stage.likelihood
    mean_gates = stage.dropout.mean_gates

    # Dask sends this function to its workers, so it must not refer to the rows.
    def of_block(block: Block) -> tuple[Array, ...]:
        X = block.X
        own = parameters_like(x, X), floats_like(table, X), indices_like(knots.owners, X)
        dropout = Dropout(floats_like(mean_gates, X), 1.0)
        found = totals(*own, likelihood, placed(knots, block), dropout)
        return tuple(to_host(each).astype(float) for each in found)

    return Totals(*rows.total(of_block, knots.width(table.shape[1])))
