"""Lloyd's alternation: assign the rows, then move each prototype to the centroid of its own."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np
from array_api_compat import device

from lpq._arrays import Array, array_namespace, on_device, read, take_rows, to_host
from lpq._metrics.routes import for_every_prototype
from lpq._rows.blocks import block_cells, row_slices
from lpq._rows.centroids import group_medians, group_sums, quotients
from lpq._rows.memory import check_memory
from lpq._rows.source import Block, in_memory
from lpq._training.coordinates import Coordinates
from lpq._training.costs import CostOutput
from lpq._training.objective import Objective, Parameters
from lpq._training.remote_rows import furthest_rows
from lpq._training.solvers import Steps

_STRIPS = 32  # medians hold about one in so many of the table's cells at a time


class Assignment(NamedTuple):
    """What follows from giving each row to its prototypes."""

    cost: Array
    centroids: Array
    weights: Array  # that each cell of the centroids rests on


def lloyd(objective: Objective, start: Parameters, *, centroid: str, iterations: int) -> Steps:
    """The solver, for a cost whose coefficients are weights. It ends once nothing moves."""
    xp = array_namespace(*start)
    planned = max(iterations, 1)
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


def _assigned(objective: Objective, W: Array) -> Callable[[Block], CostOutput]:
    """From a block to its cost. The coefficients are the rows' weights in the centroids."""
    metric = objective.metric
    route = objective.route
    cost = objective.cost
    rows = len(objective)
    has_gaps = objective.rows.has_gaps

    # Dask sends this function to its workers, so it must not refer to the objective and its rows.
    def of_block(block: Block) -> CostOutput:
        D, _ = metric.forward(route, block.X, W, has_gaps)
        return cost(D, block.labels, block.weights / rows)

    return of_block


def _means(objective: Objective, W: Array) -> Assignment:
    assigned = _assigned(objective, W)
    has_gaps = objective.rows.has_gaps

    def of_block(block: Block) -> tuple[Array, ...]:
        total, index, coefficient = assigned(block)
        members = for_every_prototype(index, coefficient, W.shape[0])
        return total, *group_sums(block.X, members, has_gaps)

    cost, sums, weights = objective.rows.total(of_block, objective.metric.width(W, has_gaps))
    return Assignment(cost, quotients(sums, weights, W), weights)


def _medians(objective: Objective, W: Array) -> Assignment:
    """A median takes a whole column, so strips of columns are gathered one after the other."""
    xp = array_namespace(W)
    table = in_memory(objective.rows)
    cost, groups = _groups(objective, W)

    def of_strip(columns: slice) -> list[Array]:
        X = xp.concat(list(table.map(partial(_strip_of, columns))))
        found = (_medians_of(X, rows, members) for rows, members in groups)
        return [xp.concat(each) for each in zip(*found, strict=True)]

    cells = max(len(table) * W.shape[1] // _STRIPS, block_cells(W))
    strips = map(of_strip, row_slices(W.shape[1], len(table), cells, least=1))
    return Assignment(cost, *(xp.concat(each, axis=1) for each in zip(*strips, strict=True)))


def _groups(objective: Objective, W: Array) -> tuple[Array, list[tuple[Array, Array]]]:
    """The cost, and groups of rows with their weights in the prototypes, which come in order.

    Where each row has one prototype, that prototype's median needs no other rows. On a device,
    finding those would make the host wait for each prototype, so all rows stay one group.
    """
    xp = array_namespace(W)
    table = in_memory(objective.rows)
    assigned = _assigned(objective, W)
    if is_shared := on_device(W) or assigned(table.block(slice(0, 1))).winners is None:
        size = 2 * len(table) * W.shape[0] * xp.finfo(W.dtype).bits / 8
        check_memory(size, W, "Taking medians", "Use solver='lbfgs', or fewer rows or centres.")
    width = objective.metric.width(W, table.has_gaps)
    totals, winners, weights = zip(*table.map(assigned, width), strict=True)
    if is_shared:
        members = xp.concat(
            [for_every_prototype(*p, W.shape[0]) for p in zip(winners, weights, strict=True)]
        )
        return sum(totals), [(xp.arange(len(table), device=device(W)), members)]
    winner = xp.concat(winners)[:, 0]
    members = xp.concat(weights)
    del winners, weights
    each = (xp.nonzero(winner == j)[0] for j in range(W.shape[0]))
    return sum(totals), [(rows, take_rows(members, rows)) for rows in each]


def _medians_of(X: Array, rows: Array, members: Array) -> tuple[Array, Array]:
    """The medians of those rows under each column of weights, and the weight that each rests on."""
    xp = array_namespace(X)
    medians = []
    weights = []
    if not rows.shape[0]:
        return (xp.zeros_like(X[:1, :]),) * 2
    for columns in row_slices(X.shape[1], rows.shape[0], block_cells(X), least=1):
        cells = take_rows(X[:, columns], rows)
        medians.append(group_medians(cells, members))
        weights.append(members.T @ xp.astype(~xp.isnan(cells), X.dtype))
    return xp.concat(medians, axis=1), xp.concat(weights, axis=1)


def _strip_of(columns: slice, block: Block) -> Array:
    """A copy, since a view would keep the whole block."""
    return array_namespace(block.X).asarray(block.X[:, columns], copy=True)


def _with_idle_moved(objective: Objective, W: Array, is_idle: Array) -> Array:
    """With the idle prototypes on the rows that are furthest from any prototype."""
    xp = array_namespace(W)
    worst, errors = furthest_rows(objective.rows, W, objective.route, W.shape[0])
    X = worst.filled(xp.mean(W, axis=0)).X
    usable = np.count_nonzero(to_host(errors))
    turns = np.cumsum(to_host(is_idle)) - 1
    is_moved = xp.asarray(to_host(is_idle) & (turns < usable), device=device(W))
    return xp.where(is_moved[:, None], take_rows(X, turns % max(usable, 1)), W)
