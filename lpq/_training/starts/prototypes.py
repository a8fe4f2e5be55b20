"""Where prototypes start."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import array_api_extra as xpx
import numpy as np
from numpy.typing import NDArray

from lpq._arrays import (
    Array,
    array_namespace,
    detached,
    floats_like,
    nonzero_or_one,
    take_rows,
    to_host,
)
from lpq._dissimilarities.lp import Lp
from lpq._kernels.route import Route
from lpq._metrics.dispatch import choose_route
from lpq._model.space import FeatureSpace
from lpq._rows.blocks import SAMPLE
from lpq._rows.centroids import group_means, group_sums, quotients, trimmed_means
from lpq._rows.source import Block, RowSource
from lpq._table.matrices import as_parameter, check_columns
from lpq._training.coordinates import Real, without_zeros
from lpq._training.directions import principal_directions, with_fixed_signs
from lpq._training.remote_rows import seeds_for_all_rows
from lpq._training.solvers.lloyd import Assignment, alternate

Initialiser: TypeAlias = Callable[[Block, int, Route, float, np.random.RandomState], Array]
"""From complete rows, a count, their route and the dissimilarity's trim to prototypes."""

_RESTARTS = 5
_LLOYD_STEPS = 10
_NUDGE = 0.03  # of a column's spread


def given_prototypes(space: FeatureSpace, given: Any, name: str, count: int) -> Array:
    """Those of an argument, checked, and still in the units of X."""
    shape = count, space.n_features
    if space.encoding.special:
        check_columns(given, name, space.names, "X")
        given = space.encoding.encode(given, name).values
    W = detached(as_parameter(given, name, shape, space.like, space.columns))
    space.requirements.check_rows(W, name.partition(",")[0], space.columns)
    return W


def computed_prototypes(
    space: FeatureSpace,
    rows: RowSource,
    counts: list[int],
    method: Initialiser,
    route: Route,
    random: np.random.RandomState,
    *,
    randomize: bool = False,
) -> Array:
    """Scaled prototypes inside the domain. `randomize` gives the rows random weights first."""
    d = space.dissimilarity
    typical = space.typical_sizes()
    mean = space.scaling(space.moments.mean)
    seed = random.randint(2**31)
    draws = np.random.RandomState()

    def among(sample: Block, count: int) -> Array:
        # The same draws for each class: their order, and so their names, must not matter.
        draws.seed(seed)
        block = sample.filled(mean).sorted()
        block = block._replace(X=without_zeros(block.X, typical))
        block = _reweighted(block, draws) if randomize else block
        return method(block, count, route, d._trim(), draws)

    samples = rows.class_samples([max(SAMPLE, count) for count in counts])
    if method is spread_rows:
        W = seeds_for_all_rows(rows, next(samples), partial(among, count=counts[0]), route)
    else:
        by_class = zip(samples, counts, strict=True)
        W = array_namespace(mean).concat([among(sample, count) for sample, count in by_class])
    if d._has_cusps() and typical is None:
        return _off_cusps(W, space.scaling.used * space.scaling.spread)
    return W


def cluster_centres(
    rows: Block,
    count: int,
    route: Route,
    trim: float,
    random: np.random.RandomState,
    restarts: int = _RESTARTS,
) -> Array:
    """The centre of the rows, or of `count` clusters: the best of a few runs of k-means."""
    X, _, weights = rows
    members = weights[:, None]
    if count > 1:
        runs = (
            _k_means(rows, _seeds(rows, count, route, random, 1), route) for _ in range(restarts)
        )
        centres, _ = min(runs, key=lambda run: run[1])
        members = _members(rows, route.pairwise(X, centres, None))
    xp = array_namespace(X)
    # Equal rows can leave a cluster empty. It starts at the centre of them all.
    members = xp.where(xp.any(members > 0, axis=0), members, weights[:, None])
    return trimmed_means(X, members, trim) if trim else group_means(X, members)


def k_means_labels(rows: Block, count: int, random: np.random.RandomState) -> Array:
    """Each row's cluster after one run under l_2."""
    route = choose_route(Lp(2), rows.X, count * math.prod(rows.X.shape))
    centres = cluster_centres(rows, count, route, 0.0, random, 1)
    return array_namespace(centres).argmin(route.pairwise(rows.X, centres, None), axis=1)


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
    distances = xp.ones_like(weights)
    for _ in range(count):
        odds = xp.cumulative_sum(weights * distances)
        shares = floats_like(random.uniform(size=draws if seeds else 1), X)
        drawn = xp.take(
            X, xp.minimum(xp.searchsorted(odds, odds[-1] * shares), X.shape[0] - 1), axis=0
        )
        left = route.pairwise(X, drawn, None)
        left = xp.minimum(distances[:, None], left) if seeds else left
        best = xp.argmin(weights @ left, keepdims=True)
        distances = xp.take(left, best, axis=1)[:, 0]
        seeds.append(xp.take(drawn, best, axis=0))
    return xp.concat(seeds)


def _k_means(rows: Block, seeds: Array, route: Route) -> tuple[Array, float]:
    """The centres after a few of Lloyd's steps, and their quantization error."""
    X = rows.X
    xp = array_namespace(rows.X)

    def assign(centres: Array, step: int) -> Assignment:
        D = route.pairwise(X, centres, None)
        sums, sizes = group_sums(X, _members(rows, D), has_gaps=False)
        return Assignment(rows.weights @ xp.min(D, axis=1), quotients(sums, sizes, X), sizes)

    steps = alternate(seeds, Real(xp.ones_like(X[0, :])), assign)
    before = math.inf
    for _ in range(_LLOYD_STEPS):
        centres, error, _ = next(steps)
        if error == before:
            break
        before = error
    return centres, error


def _members(rows: Block, D: Array) -> Array:
    """Each row's weight in the cluster of each centre, from its distances to those."""
    winners = array_namespace(D).argmin(D, axis=1)
    return xpx.one_hot(winners, D.shape[1], dtype=D.dtype) * rows.weights[:, None]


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
    xp = array_namespace(X)
    mean = group_means(X, weights[:, None])
    centred = (X - mean) * xp.sqrt(weights / xp.sum(weights))[:, None]
    directions = principal_directions(centred)
    directions = with_fixed_signs(directions[: min(2, directions.shape[0]), :])
    deviations = xp.linalg.vector_norm(centred @ directions.T, axis=0)
    places = (grid - grid.mean(axis=0)) / nonzero_or_one(grid.std(axis=0))
    places = places[:, np.argsort(-grid.max(axis=0), stable=True)[: directions.shape[0]]]
    plane = mean + floats_like(places, X) * deviations @ directions
    return xp.minimum(xp.maximum(plane, xp.min(X, axis=0)), xp.max(X, axis=0))


def _reweighted(rows: Block, random: np.random.RandomState) -> Block:
    """Sorted rows with random factors on the weights. Copies share one, as a heavy row would."""
    X = rows.X
    is_new = to_host(array_namespace(X).any(X[1:, :] != X[:-1, :], axis=1))
    group = np.r_[0, np.cumsum(is_new)]
    odds = random.exponential(size=group[-1] + 1)[group] ** 2
    return rows._replace(weights=rows.weights * floats_like(odds, X))


def _off_cusps(prototypes: Array, spreads: Array) -> Array:
    """Prototypes nudged by a fixed pattern: a coordinate equal to some row's would never move."""
    pattern = np.random.default_rng(0).standard_normal(prototypes.shape)
    return prototypes + _NUDGE * floats_like(pattern, prototypes) * spreads
