"""From the parameters to the lookup table and to the loss of some rows, and the gradient back.

The term is evaluated on knots × prototypes only. The rows look it up.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import device
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace
from lpq._kernels.lookup_route import lookup_kernels
from lpq._model.additive import gate, gate_slope, lookup
from lpq._model.likelihoods import Likelihood
from lpq._table.knots import Places
from lpq._training.additive.layout import Layout, Placed


class Parameters(NamedTuple):
    """Or anything else that there is of each: its gradient, its penalty, its rate."""

    stretches: Array  # (numeric columns, knots): the logarithm of a factor on each rise
    relevances: Array  # (numeric columns, prototypes)
    centres: Array  # the same
    steps: Array  # (numeric columns, knots, outputs): of the curves, beside their slopes
    slopes: Array  # (numeric columns, outputs): on the warp
    bias: Array  # (outputs,)
    reaches: Array  # (prototypes,)
    effects: Array  # (prototypes, outputs)
    free: Array  # the table's lines for levels and for missing cells


def as_vector(values: Parameters, like: Parameters) -> NDArray[Any]:
    """In NumPy, with each broadcast to the shape that it has in `like`."""
    pairs = zip(values, like, strict=True)
    return np.concatenate([np.broadcast_to(v, own.shape).ravel() for v, own in pairs], dtype=float)


def from_vector(vector: NDArray[Any], like: Parameters) -> Parameters:
    pieces = np.split(vector, np.cumsum([each.size for each in like])[:-1])
    return Parameters(*(p.reshape(own.shape) for p, own in zip(pieces, like, strict=True)))


class Dropout(NamedTuple):
    """A silenced prototype gives its mean gate. The bias holds the effects of those means."""

    mean_gates: Array
    factors: Array  # for each row and prototype: 0, or a little over 1


def table_of(x: Parameters, layout: Layout) -> tuple[Array, Callable[[Array], Parameters]]:
    """The table, and the way from a gradient by it to that by the parameters that make it."""
    xp = array_namespace(x.free)
    count = x.reaches.shape[0]
    if not layout.shares.shape[0]:
        return x.free, lambda by_table: x._replace(free=by_table)
    shares = layout.shares[:, :, None]
    rises = layout.rises * xp.exp(x.stretches)
    positions = (_centred(xp.cumulative_sum(rises, axis=1), layout.shares) + layout.origins)[
        :, :, None
    ]
    if layout.term.d.domain != "real":  # rounding must not take a 0 out of the domain
        positions = xp.maximum(positions, 0.0)
    centres = x.centres[:, None, :]
    units = layout.units[:, :, None]
    terms = layout.term(positions, centres) / units if count else centres + positions
    curves = xp.cumulative_sum(x.steps, axis=1) + x.slopes[:, None, :] * layout.warp[:, :, None]
    smooth = _centred(xp.concat([x.relevances[:, None, :] * terms, curves], axis=2), shares)
    lines = smooth.shape[0] * smooth.shape[1]

    def backward(by_table: Array) -> Parameters:
        by_smooth = xp.reshape(by_table[:lines, :], smooth.shape)
        by_smooth = by_smooth - shares * xp.sum(by_smooth, axis=1, keepdims=True)
        by_parts = by_smooth[:, :, :count]
        by_curves = by_smooth[:, :, count:]
        by_terms = by_parts * x.relevances[:, None, :] / units
        by_u, by_w = layout.term.slopes(positions, centres) if count else (terms, terms)
        by_positions = xp.sum(by_terms * xp.where(xp.isfinite(by_u), by_u, 0.0), axis=2)
        by_positions = by_positions - layout.shares * xp.sum(by_positions, axis=1, keepdims=True)
        return x._replace(
            stretches=_sums_from_here(by_positions) * rises,
            relevances=xp.sum(by_parts * terms, axis=1),
            centres=xp.sum(by_terms * by_w, axis=1),
            steps=_sums_from_here(by_curves),
            slopes=xp.sum(by_curves * layout.warp[:, :, None], axis=1),
            free=by_table[lines:, :],
        )

    return xp.concat([xp.reshape(smooth, (lines, smooth.shape[2])), x.free]), backward


def outputs_of(x: Parameters, sums: Array, dropout: Dropout) -> tuple[Array, Array]:
    """The raw outputs, and the gates as they count in those."""
    count = x.reaches.shape[0]
    gates = (gate(x.reaches - sums[:, :count]) - dropout.mean_gates) * dropout.factors
    return x.bias + sums[:, count:] + gates @ x.effects, gates


class Totals(NamedTuple):
    """Sums over some rows: their weighted losses, and the gradients of that."""

    loss: Array
    by_table: Array
    by_bias: Array
    by_reaches: Array
    by_effects: Array
    hits: Array  # how many of the rows lie on each line


def totals(
    x: Parameters,
    table: Array,
    owners: Array,
    likelihood: Likelihood,
    rows: Placed,
    dropout: Dropout,
) -> Totals:
    xp = array_namespace(table)
    count = x.reaches.shape[0]
    sums = lookup(table, rows.places)
    raw, gates = outputs_of(x, sums, dropout)
    by_raw = rows.weights[:, None] * likelihood.slopes(raw, rows.targets)
    by_nearness = by_raw @ x.effects.T * gate_slope(x.reaches - sums[:, :count]) * dropout.factors
    by_sums = xp.concat([-by_nearness, by_raw, xp.ones_like(by_raw[:, :1])], axis=1)
    by_table = added_into_lines(by_sums, rows.places, owners)
    return Totals(
        loss=rows.weights @ likelihood.losses(raw, rows.targets),
        by_table=by_table[:, :-1],
        by_bias=xp.sum(by_raw, axis=0),
        by_reaches=xp.sum(by_nearness, axis=0),
        by_effects=gates.T @ by_raw,
        hits=by_table[:, -1],
    )


def gradient(
    x: Parameters, layout: Layout, totals_at: Callable[[Array], Totals]
) -> tuple[Parameters, Totals]:
    """That of the loss, from a function that gives the `totals` under a table."""
    table, backward = table_of(x, layout)
    found = totals_at(table)
    of_table = backward(found.by_table)
    others = {"bias": found.by_bias, "reaches": found.by_reaches, "effects": found.by_effects}
    return of_table._replace(**others), found


def added_into_lines(by_sums: Array, places: Places, owners: Array) -> Array:
    """From the gradient by `lookup`'s result to that by its table, whose lines have these columns.

    The array API cannot add at repeated positions, so this is a product with each row's weights on
    the lines.
    """
    if (kernels := lookup_kernels(by_sums, places.lines)) is not None:
        return kernels.added_into_lines(by_sums, *places, len(owners))
    xp = array_namespace(by_sums)
    lines, fractions = (xp.take(each, owners, axis=1) for each in places)
    offsets = xp.arange(owners.shape[0], dtype=lines.dtype, device=device(lines)) - lines
    weights = xp.where(offsets == 0, 1 - fractions, xp.where(offsets == 1, fractions, 0.0))
    return weights.T @ by_sums


def _centred(values: Array, shares: Array) -> Array:
    return values - array_namespace(values).sum(shares * values, axis=1, keepdims=True)


def _sums_from_here(values: Array) -> Array:
    """Along the knots, up to the last."""
    xp = array_namespace(values)
    return xp.flip(xp.cumulative_sum(xp.flip(values, axis=1), axis=1), axis=1)
