"""A pass from rows to distances and back to gradients, and how passes over parts make a whole."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from lpq._arrays import Array, array_namespace
from lpq._metrics.routes import for_every_prototype
from lpq._rows.source import add

PARTS_A_BLOCK = 8
"""Local metrics and gaps copy the rows for each prototype. Beyond this many, blocks shrink."""


class Pass(NamedTuple):
    """The distances of a block, and the way from `index` and ∂cost/∂d to the gradients.

    These are by the prototypes, `theta` if there is one, and the dissimilarity's own parameters if
    it learns any.
    """

    distances: Array
    backward: Callable[[Array | None, Array], tuple[Array, ...]]


def side_by_side(parts: Sequence[Pass], *, own_thetas: bool) -> Pass:
    """One pass from those of consecutive prototypes, which share `theta` or have one each."""
    xp = array_namespace(parts[0].distances)
    D = xp.concat([part.distances for part in parts], axis=1)

    def of_parts(coefficient: Array) -> Iterator[tuple[Array, ...]]:
        end = 0
        for part in parts:
            start = end
            end = end + part.distances.shape[1]
            yield part.backward(None, coefficient[:, start:end])

    def backward(index: Array | None, coefficient: Array) -> tuple[Array, ...]:
        by_W = []
        by_thetas = []
        shared = None
        for first, *others in of_parts(for_every_prototype(index, coefficient, D.shape[1])):
            by_W.append(first)
            if own_thetas:
                by_thetas.append(others.pop(0))
            shared = tuple(others) if shared is None else add(shared, tuple(others))
        return xp.concat(by_W), *([xp.stack(by_thetas)] if own_thetas else []), *(shared or ())

    return Pass(D, backward)


def skipping_gaps(
    forward: Callable[[Array, Array, Array | None], Pass], X: Array, W: Array
) -> Pass:
    """A pass in which each missing cell takes the value of the prototype that it is compared to.

    That is right under any metric, but takes a pass for each prototype. So complete rows go apart.
    `forward` gets rows, prototypes, and which cells were filled.
    """
    xp = array_namespace(X)
    has_gap = xp.any(xp.isnan(X), axis=1)
    incomplete = xp.nonzero(has_gap)[0]
    complete = xp.nonzero(~has_gap)[0]
    if incomplete.shape[0] == 0:
        return forward(X, W, None)
    rows = xp.take(X, incomplete, axis=0)
    missing = xp.isnan(rows)
    each = [forward(xp.where(missing, w, rows), w[None, :], missing) for w in xp.unstack(W)]
    slow = side_by_side(each, own_thetas=False)
    if complete.shape[0] == 0:
        return slow
    fast = forward(xp.take(X, complete, axis=0), W, None)

    def backward(index: Array | None, coefficient: Array) -> tuple[Array, ...]:
        def of_rows(part: Pass, rows: Array) -> tuple[Array, ...]:
            winners = None if index is None else xp.take(index, rows, axis=0)
            return part.backward(winners, xp.take(coefficient, rows, axis=0))

        return add(of_rows(slow, incomplete), of_rows(fast, complete))

    order = xp.argsort(xp.concat([incomplete, complete]))
    return Pass(xp.take(xp.concat([slow.distances, fast.distances]), order, axis=0), backward)
