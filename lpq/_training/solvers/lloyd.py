"""Lloyd's alternation: assign the rows, then move each prototype to the centroid of its own."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np
from array_api_compat import device

from lpq._arrays import Array, array_namespace, nonzero_or_one, read, take_rows, to_host
from lpq._blocks import SAMPLE, block_cells, row_slices
from lpq._metrics.routes import for_every_prototype
from lpq._training.centroids import group_medians, group_sums
from lpq._training.objective import Objective, Parameters
from lpq._training.solvers import Steps
from lpq._training.table import Block, in_memory


def lloyd(
    objective: Objective, start: Parameters, *, centroid: str, iterations: int, refills: bool
) -> Steps:
    """For a cost whose coefficients are weights. With `refills`, idle prototypes are used anew."""
    (V,), coordinates = start, objective.coordinates
    xp, step = array_namespace(V), _means if centroid == "mean" else _medians
    for iteration in count():
        done = iteration / max(iterations, 1)
        W = coordinates.prototypes(V)
        cost, centroids, weights = step(objective.at(done), W)
        yield (V,), read(cost)
        W = xp.where(weights > 0, centroids, W)
        if refills and xp.any(is_idle := xp.all(weights == 0, axis=1)):
            W = _refilled(objective, W, is_idle)
        V, before = coordinates.of(W), V
        if iteration and done >= objective.cost.steady_from and xp.all(before == V):
            return


def _members(objective: Objective, W: Array) -> Callable[[Block], tuple[Array, Array]]:
    """From a block to its cost, and the weight of each row in each centroid."""
    metric, route, cost = objective.metric, objective.route, objective.cost
    rows, has_gaps = len(objective), objective.table.has_gaps

    def of_block(block: Block) -> tuple[Array, Array]:  # it may be sent off, so without the table
        D, _ = metric.forward(route, block.X, W, has_gaps)
        total, index, coefficient = cost(D, block.labels, block.weights / rows)
        return total, for_every_prototype(index, coefficient, W.shape[0])

    return of_block


def _means(objective: Objective, W: Array) -> tuple[Array, Array, Array]:
    """The cost, the centroids, and the weight that each of their cells rests on."""
    members_of, has_gaps = _members(objective, W), objective.table.has_gaps

    def of_block(block: Block) -> tuple[Array, ...]:
        total, members = members_of(block)
        return total, *group_sums(block.X, members, has_gaps)

    cost, sums, weights = objective.table.total(of_block, objective.metric.width(W, has_gaps))
    return cost, sums / nonzero_or_one(weights), weights


def _medians(objective: Objective, W: Array) -> tuple[Array, Array, Array]:
    """The same for medians. These take whole columns, so the table is held at once."""
    xp, table = array_namespace(W), in_memory(objective.table)
    width = objective.metric.width(W, table.has_gaps)
    totals, parts = zip(*table.map(_members(objective, W), width), strict=True)
    X, members = table.sample(len(table)).X, xp.concat(parts)

    def strips() -> Iterator[Array]:
        for columns in row_slices(X.shape[1], X.shape[0], block_cells(X), least=1):
            yield group_medians(X[:, columns], members)

    weights = group_sums(X, members, table.has_gaps)[1]
    return sum(totals), xp.concat(list(strips()), axis=1), weights


def _refilled(objective: Objective, W: Array, is_idle: Array) -> Array:
    """With the idle prototypes on the rows that are furthest from any prototype."""
    xp, X = array_namespace(W), objective.table.sample(SAMPLE).filled().X
    gaps = to_host(xp.min(objective.route.pairwise(X, W, None), axis=1))
    furthest = np.argsort(-gaps, stable=True)[: max(np.count_nonzero(gaps), 1)]
    turns = np.cumsum(to_host(is_idle)) - 1
    is_moved = xp.asarray(to_host(is_idle) & (turns < np.count_nonzero(gaps)), device=device(W))
    return xp.where(is_moved[:, None], take_rows(X, furthest[turns % len(furthest)]), W)
