"""Where prototypes start."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import array_api_extra as xpx
import numpy as np
from numpy.typing import NDArray

from lpq._arrays import (
    Array,
    array_namespace,
    floats_like,
    nonzero_or_one,
    read,
    take_rows,
    to_host,
)
from lpq._blocks import SAMPLE
from lpq._kernels.route import Route
from lpq._training.centroids import group_means, group_sums, trimmed_means
from lpq._training.directions import principal_directions, with_fixed_signs
from lpq._training.table import Block, Rows

_RESTARTS, _LLOYD_STEPS = 5, 10


def cluster_centres(
    rows: Block, count: int, route: Route, trim: float, random: np.random.RandomState
) -> Array:
    """The centre of the rows, or of `count` clusters: the best of a few runs of k-means."""
    X, _, weights = rows
    members = weights[:, None]
    if count > 1:
        runs = (
            _lloyd(rows, _seeds(rows, count, route, random, 1), route) for _ in range(_RESTARTS)
        )
        members = min(runs, key=lambda run: run[1])[0]
    xp = array_namespace(X)
    # Equal rows can leave a cluster empty. It starts at the centre of them all.
    members = xp.where(xp.any(members > 0, axis=0), members, weights[:, None])
    return trimmed_means(X, members, trim) if trim else group_means(X, members)


def spread_rows(
    rows: Block, count: int, route: Route, trim: float, random: np.random.RandomState
) -> Array:
    """Greedy k-means++, which takes the best of a few draws for each seed."""
    return _seeds(rows, count, route, random, 2 + int(math.log(count)))


def _seeds(
    rows: Block, count: int, route: Route, random: np.random.RandomState, draws: int
) -> Array:
    """k-means++: each seed is drawn with odds that grow with its distance from the earlier ones."""
    X, _, weights = rows
    xp = array_namespace(X)
    seeds: list[Array] = []
    gaps = xp.ones_like(weights)
    for _ in range(count):
        odds = xp.cumulative_sum(weights * gaps)
        shares = floats_like(random.uniform(size=draws if seeds else 1), X)
        drawn = xp.take(
            X, xp.minimum(xp.searchsorted(odds, odds[-1] * shares), X.shape[0] - 1), axis=0
        )
        left = route.pairwise(X, drawn, None)
        left = xp.minimum(gaps[:, None], left) if seeds else left
        best = xp.argmin(weights @ left, keepdims=True)
        gaps = xp.take(left, best, axis=1)[:, 0]
        seeds.append(xp.take(drawn, best, axis=0))
    return xp.concat(seeds)


def _lloyd(rows: Block, centres: Array, route: Route) -> tuple[Array, float]:
    """Each row's weight in each cluster after Lloyd's steps, and the quantization error."""
    X, _, weights = rows
    xp, error = array_namespace(X), math.inf
    for _ in range(_LLOYD_STEPS):
        D = route.pairwise(X, centres, None)
        members = xpx.one_hot(xp.argmin(D, axis=1), D.shape[1], dtype=X.dtype) * weights[:, None]
        error, before = read(weights @ xp.min(D, axis=1)), error
        if error == before:
            break
        sums, sizes = group_sums(X, members, has_gaps=False)
        centres = xp.where(sizes > 0, sums / nonzero_or_one(sizes), centres)
    return members, error


def random_rows(
    rows: Block, count: int, route: Route, trim: float, random: np.random.RandomState
) -> Array:
    """`count` different rows, drawn with equal odds."""
    return take_rows(rows.X, random.choice(rows.X.shape[0], count, replace=False))


def principal_plane(
    grid: NDArray[Any], rows: Block, count: int, route: Route, trim: float, random: Any
) -> Array:
    """A grid laid out along the two directions in which the rows vary most, longer side first."""
    X, _, weights = rows
    xp, mean = array_namespace(X), group_means(X, weights[:, None])
    centred = (X - mean) * xp.sqrt(weights / xp.sum(weights))[:, None]
    directions = principal_directions(centred)
    directions = with_fixed_signs(directions[: min(2, directions.shape[0]), :])
    deviations = xp.linalg.vector_norm(centred @ directions.T, axis=0)
    places = (grid - grid.mean(axis=0)) / nonzero_or_one(grid.std(axis=0))
    places = places[:, np.argsort(-grid.max(axis=0), stable=True)[: directions.shape[0]]]
    plane = mean + floats_like(places, X) * deviations @ directions
    return xp.minimum(xp.maximum(plane, xp.min(X, axis=0)), xp.max(X, axis=0))


Start: TypeAlias = Callable[[Block, int, Route, float, np.random.RandomState], Array]
"""From complete rows, a count, their route and the dissimilarity's trim to prototypes."""


def reweighted(rows: Block, random: np.random.RandomState) -> Block:
    """With random factors on the weights. Equal neighbours share one, as a heavy row would."""
    X = rows.X
    is_new = to_host(array_namespace(X).any(X[1:, :] != X[:-1, :], axis=1))
    group = np.r_[0, np.cumsum(is_new)]
    odds = random.exponential(size=group[-1] + 1)[group] ** 2
    return rows._replace(weights=rows.weights * floats_like(odds, X))


def off_cusps(prototypes: Array, used: Array) -> Array:
    """Prototypes nudged by a fixed pattern: a coordinate equal to some row's would never move."""
    pattern = np.random.default_rng(0).standard_normal(prototypes.shape)
    return prototypes + 0.03 * floats_like(pattern, prototypes) * used


def unweighted_sample(table: Rows, mean_weight: float) -> Array:
    """Rows that stand for the weighted ones: one of weight 2 comes twice, if there is room."""
    X, _, weights = table.sample(SAMPLE).filled().in_order()
    reached = np.cumsum(to_host(weights), dtype=float)
    count = min(round(mean_weight * len(table)), SAMPLE)
    return take_rows(X, np.searchsorted(reached, (np.arange(count) + 0.5) * reached[-1] / count))
