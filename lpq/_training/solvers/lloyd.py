"""Lloyd's alternation: assign the rows, then move each prototype to the centroid of its own."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np
from array_api_compat import device

from lpq._arrays import Array, array_namespace, read, take_rows, to_host
from lpq._blocks import block_cells, row_slices
from lpq._memory import check_memory
from lpq._metrics.routes import for_every_prototype
from lpq._training.centroids import group_medians, group_sums, quotients
from lpq._training.coordinates import Coordinates
from lpq._training.objective import Objective, Parameters
from lpq._training.remote_rows import furthest_rows
from lpq._training.rows import Block, in_memory
from lpq._training.solvers import Steps


class Assignment(NamedTuple):
    """What follows from giving each row to its prototypes."""

    cost: Array
    centroids: Array
    weights: Array  # that each cell of the centroids rests on


def lloyd(objective: Objective, start: Parameters, *, centroid: str, iterations: int) -> Steps:
    """The solver, for a cost whose coefficients are weights. It ends once nothing moves."""
    xp, planned = array_namespace(*start), max(iterations, 1)
    centroids_of = _means if centroid == "mean" else _medians

    def assign(W: Array, step: int) -> Assignment:
        return centroids_of(objective.at(step / planned), W)

    move_idle = (
        partial(_with_idle_moved, objective) if objective.cost.moves_idle_prototypes else None
    )
    steps = alternate(start[0], objective.coordinates, assign, move_idle)
    for step, (V, cost, moved) in enumerate(steps):
        yield (V,), cost
        if step and step / planned >= objective.cost.constant_from and xp.all(moved == V):
            return


def alternate(
    V: Array,
    coordinates: Coordinates,
    assign: Callable[[Array, int], Assignment],
    move_idle: Callable[[Array, Array], Array] | None = None,
) -> Iterator[tuple[Array, float, Array]]:
    """Lloyd's loop, without an end: the prototypes' coordinates, their cost, and where they move.

    `assign` gets the prototypes and the step's number. A prototype without rows stays where it is,
    unless `move_idle` finds it a place.
    """
    xp = array_namespace(V)
    for step in count():
        W = coordinates.prototypes(V)
        cost, centroids, weights = assign(W, step)
        W = xp.where(weights > 0, centroids, W)
        if move_idle is not None and xp.any(is_idle := xp.all(weights == 0, axis=1)):
            W = move_idle(W, is_idle)
        moved = coordinates.of(W)
        yield V, read(cost), moved
        V = moved


def _members(objective: Objective, W: Array) -> Callable[[Block], tuple[Array, Array]]:
    """From a block to its cost, and the weight of each row in each centroid."""
    metric, route, cost = objective.metric, objective.route, objective.cost
    rows, has_gaps = len(objective), objective.rows.has_gaps

    # Dask sends this function to its workers, so it must not refer to the objective and its rows.
    def of_block(block: Block) -> tuple[Array, Array]:
        D, _ = metric.forward(route, block.X, W, has_gaps)
        total, index, coefficient = cost(D, block.labels, block.weights / rows)
        return total, for_every_prototype(index, coefficient, W.shape[0])

    return of_block


def _means(objective: Objective, W: Array) -> Assignment:
    members_of, has_gaps = _members(objective, W), objective.rows.has_gaps

    def of_block(block: Block) -> tuple[Array, ...]:
        total, members = members_of(block)
        return total, *group_sums(block.X, members, has_gaps)

    cost, sums, weights = objective.rows.total(of_block, objective.metric.width(W, has_gaps))
    return Assignment(cost, quotients(sums, weights, W), weights)


def _medians(objective: Objective, W: Array) -> Assignment:
    """Medians take whole columns, so the table is held at once."""
    xp, table = array_namespace(W), in_memory(objective.rows)
    width = objective.metric.width(W, table.has_gaps)
    size = 2 * len(table) * W.shape[0] * xp.finfo(W.dtype).bits / 8
    check_memory(size, W, "Taking medians", "Use solver='lbfgs', or fewer rows or centres.")
    totals, parts = zip(*table.map(_members(objective, W), width), strict=True)
    X, members = table.sample(len(table)).X, xp.concat(parts)

    def strips() -> Iterator[Array]:
        for columns in row_slices(X.shape[1], X.shape[0], block_cells(X), least=1):
            yield group_medians(X[:, columns], members)

    weights = group_sums(X, members, table.has_gaps)[1]
    return Assignment(sum(totals), xp.concat(list(strips()), axis=1), weights)


def _with_idle_moved(objective: Objective, W: Array, is_idle: Array) -> Array:
    """With the idle prototypes on the rows that are furthest from any prototype."""
    xp = array_namespace(W)
    worst, errors = furthest_rows(objective.rows, W, objective.route, W.shape[0])
    X, usable = worst.filled(xp.mean(W, axis=0)).X, np.count_nonzero(to_host(errors))
    turns = np.cumsum(to_host(is_idle)) - 1
    is_moved = xp.asarray(to_host(is_idle) & (turns < usable), device=device(W))
    return xp.where(is_moved[:, None], take_rows(X, turns % max(usable, 1)), W)
