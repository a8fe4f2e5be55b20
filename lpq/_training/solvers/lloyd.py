"""Lloyd's alternation: assign the rows, then move each prototype to the centroid of its own."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import device
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, read, take_rows, to_host
from lpq._blocks import block_cells, row_slices
from lpq._memory import check_memory
from lpq._metrics.routes import for_every_prototype
from lpq._training.centroids import group_medians, group_sums, quotients
from lpq._training.coordinates import Coordinates
from lpq._training.costs import CostOutput
from lpq._training.objective import Objective, Parameters
from lpq._training.remote_rows import furthest_rows
from lpq._training.rows import ArrayRows, Block, in_memory
from lpq._training.solvers import Steps

_STRIPS = 32  # medians hold about one in so many of the table's cells at a time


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


def _assigned(objective: Objective, W: Array) -> Callable[[Block], CostOutput]:
    """From a block to its cost. The coefficients are the rows' weights in the centroids."""
    metric, route, cost = objective.metric, objective.route, objective.cost
    rows, has_gaps = len(objective), objective.rows.has_gaps

    # Dask sends this function to its workers, so it must not refer to the objective and its rows.
    def of_block(block: Block) -> CostOutput:
        D, _ = metric.forward(route, block.X, W, has_gaps)
        return cost(D, block.labels, block.weights / rows)

    return of_block


def _means(objective: Objective, W: Array) -> Assignment:
    assigned, has_gaps = _assigned(objective, W), objective.rows.has_gaps

    def of_block(block: Block) -> tuple[Array, ...]:
        total, index, coefficient = assigned(block)
        members = for_every_prototype(index, coefficient, W.shape[0])
        return total, *group_sums(block.X, members, has_gaps)

    cost, sums, weights = objective.rows.total(of_block, objective.metric.width(W, has_gaps))
    return Assignment(cost, quotients(sums, weights, W), weights)


def _medians(objective: Objective, W: Array) -> Assignment:
    """Where each row has one prototype, each median needs only that one's rows."""
    xp, table, assigned = array_namespace(W), in_memory(objective.rows), _assigned(objective, W)
    if assigned(table.block(slice(0, 1))).winners is None:
        size = 2 * len(table) * W.shape[0] * xp.finfo(W.dtype).bits / 8
        check_memory(size, W, "Taking medians", "Use solver='lbfgs', or fewer rows or centres.")
    cost, winners, members = _all_assigned(
        table, assigned, objective.metric.width(W, table.has_gaps)
    )
    cells = max(len(table) * W.shape[1] // _STRIPS, block_cells(W))
    if winners is None:
        return Assignment(cost, *_medians_of(table, members, cells))
    found = [(W[j : j + 1, :], xp.zeros_like(W[:1, :])) for j in range(W.shape[0])]
    for j in np.unique(winners).tolist():
        own = np.flatnonzero(winners == j)
        found[j] = _medians_of(table.subset(own), take_rows(members, own), cells)
    return Assignment(cost, *(xp.concat(each) for each in zip(*found, strict=True)))


def _all_assigned(
    table: ArrayRows, assigned: Callable[[Block], CostOutput], width: int
) -> tuple[Array, NDArray[Any] | None, Array]:
    """The cost, each row's winner on the host if there is only one, and the rows' weights."""

    def of_block(block: Block) -> tuple[Array, Any, Array]:
        total, index, coefficient = assigned(block)
        return total, None if index is None else to_host(index[:, 0]).astype(np.int32), coefficient

    totals, winners, weights = zip(*table.map(of_block, width), strict=True)
    members = array_namespace(table.like).concat(weights)
    return sum(totals), None if winners[0] is None else np.concatenate(winners), members


def _medians_of(table: ArrayRows, members: Array, cells: int) -> tuple[Array, Array]:
    """The medians under each column of weights, and the weight that each rests on.

    A median takes a whole column. Strips of that many cells are gathered, one after the other.
    """
    xp, rows, medians, weights = array_namespace(members), len(table), [], []
    for strip in row_slices(table.like.shape[1], rows, cells, least=1):
        X = xp.concat(list(table.map(partial(_strip_of, strip))))
        for columns in row_slices(X.shape[1], rows, block_cells(X), least=1):
            medians.append(group_medians(X[:, columns], members))
            weights.append(members.T @ xp.astype(~xp.isnan(X[:, columns]), X.dtype))
    return xp.concat(medians, axis=1), xp.concat(weights, axis=1)


def _strip_of(columns: slice, block: Block) -> Array:
    """A copy, since a view would keep the whole block."""
    return array_namespace(block.X).asarray(block.X[:, columns], copy=True)


def _with_idle_moved(objective: Objective, W: Array, is_idle: Array) -> Array:
    """With the idle prototypes on the rows that are furthest from any prototype."""
    xp = array_namespace(W)
    worst, errors = furthest_rows(objective.rows, W, objective.route, W.shape[0])
    X, usable = worst.filled(xp.mean(W, axis=0)).X, np.count_nonzero(to_host(errors))
    turns = np.cumsum(to_host(is_idle)) - 1
    is_moved = xp.asarray(to_host(is_idle) & (turns < usable), device=device(W))
    return xp.where(is_moved[:, None], take_rows(X, turns % max(usable, 1)), W)
