"""What every model with an outcome can say: its raw outputs, and each cell's contribution to those.

A cell counts by how far its row's output would change if it were replaced by the usual values of
its column. Those changes are then scaled so that they add up to the row's distance from the
baseline. No sign changes by that. Where the output is a sum over the columns, nothing needs scaling
and they are the Shapley values.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import (
    Array,
    array_namespace,
    indices_like,
    nonzero_or_one,
    take_rows,
    to_host,
    truths_like,
)
from lpq._dissimilarities.adapter import ranking
from lpq._model.cards import Card
from lpq._model.prototypes import Distances, Effects, Prototypes
from lpq._model.space import FeatureSpace
from lpq._rows.blocks import block_cells, row_slices, sample_positions

_NARROW = 64  # columns; in a wider table each cell counts so little that a first order serves
_ROUNDINGS = 100  # an output that changes by fewer has not changed

_CANCELLED = 0.25  # changes whose sum is a smaller share of their sizes tell no common factor
_MOST_SCALING = 4.0


_CONTEXT_CELLS = 2**12  # the cells of the rows over which an effect is averaged
_CONTEXTS = (4, 64)  # the fewest and the most such rows


@dataclass(frozen=True, kw_only=True, eq=False)
class Supervised(Prototypes):
    """Raw outputs have a row for each row. They are log-odds, or in the unit of the target."""

    def raw(self, D: Distances) -> Array:
        raise NotImplementedError

    def baseline(self) -> Array:
        """The mean raw outputs of the training rows."""
        raise NotImplementedError

    def contributions(self, block: Array, D: Distances, contrasts: Array = None) -> Array:
        """For each row of a completed block, each of the user's columns, and each raw output.

        `contrasts` has weights on the outputs for each row. Their sum is then the one output.
        """
        xp = array_namespace(block)
        raw = self.raw(D)
        changes = -self._changes(block, D, self._filled(self.space.census.usual()))
        rounding = _ROUNDINGS * float(xp.finfo(raw.dtype).eps) * (1 + abs(raw[:, None, :]))
        changes = xp.where(abs(changes) > rounding, changes, 0.0)
        totals = (raw - self.baseline())[:, None, :]
        fallback = self.space.encoding.by_column(self.gap_weights())[:, None]
        return adding_up(contrasted(changes, contrasts), contrasted(totals, contrasts), fallback)

    def column_effects(self, block: Array = None) -> Effects:
        """Averaged over some of these scaled rows, or else over the prototypes."""
        space = self.space
        census = self.space.census
        block = self.scaled if block is None else block
        count = int(np.clip(_CONTEXT_CELLS // block.shape[1], *_CONTEXTS))
        block = take_rows(block, sample_positions(block.shape[0], count))
        xp = array_namespace(block)
        D = self.distance_function(count, bool(xp.any(xp.isnan(block))))(block)
        block = block if D.known is None else D.completed
        usual = census.usual()
        levels = {j: own for j, own in census.level_shares.items() if space.encoding.is_read[j]}
        ends = np.r_[census.quantiles[:1], usual, census.quantiles[-1:]]
        grid = ends.take(range(max([len(ends), *map(len, levels.values())])), axis=0, mode="clip")
        for j, shares in levels.items():
            grid[:, j] = np.arange(len(grid)).clip(max=len(shares) - 1)
        others = self._filled(grid)
        found = (self._changes(block, D, others[i : i + 1, :]) for i in range(len(grid)))
        means = np.array([to_host(xp.mean(each, axis=0)) for each in found], float)
        effects = Effects([], [])
        is_read = space.encoding.is_read & (census.deviations > 0)
        for j, values in enumerate(means.transpose(1, 0, 2)):
            firsts = np.flatnonzero(np.diff(grid[:, j], prepend=-np.inf) > 0)
            centre = values[1 : 1 + len(usual)].mean(axis=0)
            if j in levels:
                centre = levels[j] @ values[firsts]
            firsts = firsts[: None if is_read[j] else 0]
            effects.cells.append(grid[firsts, j])
            effects.values.append(values[firsts] - centre)
        return effects

    def cards(self) -> list[Card]:
        """A prototype's effect is its own output, beside the baseline."""
        D = self.distance_function(self.prototypes.shape[0])(self.scaled)
        effects = to_host(self.raw(D) - self.baseline()).astype(float)
        return [card._replace(effects=effects[card.position]) for card in super().cards()]

    def _filled(self, cells: NDArray[Any]) -> Array:
        """Scaled, and with the mean in a column that had no cell."""
        rows = self.space.scaled_cells(cells)
        return array_namespace(rows).where(rows != rows, mean_row(self.space), rows)

    def _changes(self, block: Array, D: Distances, others: Array) -> Array:
        """For each row, column and output: the mean change if that cell were one of `others`."""
        xp = array_namespace(block)
        columns = self.space.encoding.width
        is_gap = xp.isnan(block) if D.is_gap is None else D.is_gap
        if columns > _NARROW:
            return self._small_changes(block, D, is_gap, others)
        owners = self.space.encoding.by_feature(np.arange(columns))
        is_replaced = truths_like(owners == np.arange(columns)[:, None], block)
        block = xp.where(is_gap, np.nan, block)
        count = others.shape[0] * columns
        measure = self.distance_function(block.shape[0] * count, D.known is not None)
        width = count * max(block.shape[1], self.width(D.known is not None))
        found = []
        for rows in row_slices(block.shape[0], width, block_cells(block), least=1):
            tried = xp.where(is_replaced, others[:, None, :], block[rows, None, None, :])
            raw = self.raw(measure(xp.reshape(tried, (-1, block.shape[1]))))
            raw = (
                xp.reshape(raw, (*tried.shape[:3], -1))
                - self.raw(measure(block[rows, :]))[:, None, None, :]
            )
            found.append(xp.mean(raw, axis=1))
        return xp.concat(found)

    def _small_changes(self, block: Array, D: Distances, is_gap: Array, others: Array) -> Array:
        """`_changes` to the first order, from each cell's mean change of the distances."""
        xp = array_namespace(block)
        link = ranking(self.space.dissimilarity)[1]
        by_column = self.space.encoding.by_column
        has_gaps = D.known is not None
        count = self.prototypes.shape[0]
        width = block.shape[1]
        found = []
        for rows in row_slices(block.shape[0], count * width, block_cells(block), least=1):
            moves = by_column(self._moves(block[rows, :], others)).mT
            moves = xp.concat([0 * moves[:, :1, :], moves], axis=1)  # the first changes nothing
            moved = xp.maximum(D.for_ranking[rows, None, :] + moves, 0.0)
            moved = xp.reshape(moved, (-1, count))
            known = None
            if has_gaps:
                gains = by_column(xp.astype(is_gap[rows, :], block.dtype) * self.gap_weights())
                known = D.known[rows, None] + xp.concat([0 * gains[:, :1], gains], axis=1)  # type: ignore[index]
                known = xp.reshape(xp.minimum(known, 1.0), (-1,))
            raw = xp.reshape(self.raw(Distances(link(moved), moved, known)), (*moves.shape[:2], -1))
            found.append(raw[:, 1:, :] - raw[:, :1, :])
        return xp.concat(found)

    def _moves(self, block: Array, others: Array) -> Array:
        """For each row, prototype and feature. They are exact for a sum of terms."""
        xp = array_namespace(block)
        W = self.scaled
        if ranking(self.space.dissimilarity)[0].separable and not self.space.has_matrix:
            return xp.mean(self._parts(others), axis=0) - self._parts(block)
        moves = []
        for k in range(W.shape[0]):
            cells = xp.where(xp.isnan(block), W[k, :], block)
            slopes = self.space.slopes(cells, W, indices_like(np.full(block.shape[0], k), W))
            moves.append(
                (xp.mean(others, axis=0) - cells) * xp.where(xp.isfinite(slopes), slopes, 0.0)
            )
        return xp.stack(moves, axis=1)

    def _parts(self, block: Array) -> Array:
        """For each row, prototype and feature: the term of a dissimilarity that is their sum."""
        xp = array_namespace(block)
        W = self.scaled
        d = ranking(self.space.dissimilarity)[0]
        profile = self.space.relevances_by_prototype()
        X, W = xp.broadcast_arrays(xp.where(xp.isnan(block)[:, None, :], W, block[:, None, :]), W)
        return profile * d(X[..., None], W[..., None])


def mean_row(space: FeatureSpace) -> Array:
    """That of the training rows, scaled, as a block of one."""
    return space.scaling(space.moments.mean[None, :])


def importances_of(contributions: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
    """Each column's share in how far the contributions of these rows lie from their means."""
    centred = contributions - np.average(contributions, axis=0, weights=weights)
    sizes = weights @ np.abs(centred).sum(axis=2)
    return sizes / (sizes.sum() or 1)


def contrasted(values: Array, contrasts: Array) -> Array:
    """Values for each row, column and output, under any weights on each row's outputs."""
    if contrasts is None:
        return values
    return array_namespace(values).sum(values * contrasts[:, None, :], axis=2, keepdims=True)


def adding_up(parts: Array, totals: Array, fallback: Array) -> Array:
    """Parts along axis 1, scaled to add up to the totals. Each keeps its sign if any sum allows.

    All are first scaled alike, as far as their sum tells a factor. Then the positive ones grow by
    the factor by which the negative ones shrink. Where all are 0, they are as `fallback`.
    """
    xp = array_namespace(parts)

    def summed(values: Array) -> Array:
        return xp.sum(values, axis=1, keepdims=True)

    unit = nonzero_or_one(summed(abs(parts)))
    way = xp.where(totals < 0, -1.0, xp.ones_like(totals))
    parts = way * parts / unit
    wanted = abs(totals) / unit
    doubt = _CANCELLED**2 * xp.maximum(1 - abs(summed(parts)) / _CANCELLED, 0.0)
    factor = (wanted * summed(parts) + doubt) / (summed(parts) ** 2 + doubt)
    parts = parts * xp.maximum(factor, 1 / _MOST_SCALING)
    pros = xp.maximum(parts, 0.0)
    cons = xp.maximum(-parts, 0.0)
    pro = summed(pros)
    con = summed(cons)
    gross = (wanted + xp.sqrt(wanted**2 + 4 * pro * con)) / 2
    found = gross * pros / nonzero_or_one(pro) - (gross - wanted) * cons / nonzero_or_one(con)
    shared = wanted * xp.where(
        con > 0, cons / nonzero_or_one(con), fallback / nonzero_or_one(xp.sum(fallback))
    )
    return way * unit * xp.where(pro > 0, found, shared)
