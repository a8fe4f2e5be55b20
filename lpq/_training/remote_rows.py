"""The few rows far from every centre. A sample would miss them, and they matter most to k-means."""

from collections.abc import Callable

from lpq._arrays import Array, array_namespace
from lpq._kernels.route import Route
from lpq._metrics.metrics import Metric
from lpq._rows.source import Block, RowSource

_MISSED = 4  # times the largest error in the sample: a row with more is unlike any in it
_FETCHED = 256  # rows in one pass
_PASSES = 8  # a large far group can hide a nearer one from a pass


def seeds_for_all_rows(
    rows: RowSource, sample: Block, seeds_among: Callable[[Block], Array], route: Route
) -> Array:
    """Seeds from a sample, to which any rows that those seeds serve far worse are added."""
    xp = array_namespace(sample.X)
    W = seeds_among(sample)
    share = sample.X.shape[0] / len(rows)  # the weight of one row beside a sampled one
    for _ in range(_PASSES if share < 1 else 0):
        limit = _MISSED * xp.max(sample.weights * _least_distances(sample, W, route, rows.has_gaps))
        worst, errors = furthest_rows(rows, W, route, _FETCHED, by_weight=True)
        (missed,) = xp.nonzero(errors > limit)
        if not missed.shape[0]:
            break
        added = worst.taken(missed)
        sample = Block.joined([sample, added._replace(weights=share * added.weights)])
        W = seeds_among(sample)
    return W


def furthest_rows(
    rows: RowSource, W: Array, route: Route, count: int, *, by_weight: bool = False
) -> tuple[Block, Array]:
    """That many rows with the largest distances to their nearest centres, and those distances."""
    xp = array_namespace(W)
    has_gaps = rows.has_gaps

    def largest(*arrays: Array) -> tuple[Array, ...]:
        order = xp.argsort(-arrays[-1])
        order = order[: min(count, order.shape[0])]
        return tuple(xp.take(array, order, axis=0) for array in arrays)

    def of_block(block: Block) -> tuple[Array, ...]:
        distances = _least_distances(block, W, route, has_gaps)
        return largest(*block, block.weights * distances if by_weight else distances)

    *block, errors = rows.total(
        of_block,
        Metric().width(W, has_gaps),
        join=lambda a, b: largest(*map(xp.concat, zip(a, b, strict=True))),
    )
    return Block(*block), errors


def _least_distances(block: Block, W: Array, route: Route, has_gaps: bool) -> Array:
    D = Metric().forward(route, block.X, W, has_gaps).distances
    return array_namespace(D).min(D, axis=1)
