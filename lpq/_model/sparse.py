"""Models whose raw outputs are an `Additive` function: curves, and a few sparse prototypes.

Their list of prototypes has one typical case for each class, or one of all rows, which stands for
the curves. Each learned prototype is listed by the medians of the rows that meet its rule. A row
is at the distance ½ from a typical case, and nearer than that to a prototype that acts on it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import (
    ON_HOST,
    Array,
    array_namespace,
    floats_like,
    indices_like,
    nonzero_or_one,
    to_host,
)
from lpq._forks import cached_property
from lpq._metrics.whitening import Whitening
from lpq._model.additive import Additive, cell_values, gate, places_of
from lpq._model.bounds.distances import Moving
from lpq._model.bounds.lookups import least_leads
from lpq._model.cards import Card, Regions, Wording
from lpq._model.likelihoods import Classes
from lpq._model.mixture import Mixture
from lpq._model.prototypes import Distances, Effects, Forward, with_gaps
from lpq._model.supervised import Supervised, adding_up, contrasted, mean_row
from lpq._model.tables import column_titles, tables_of_function, titled
from lpq._printing import Table
from lpq._table.matrices import InputTable
from lpq._table.scaling import Moments

_UNTAUGHT = 0.95  # of `unknown`: a few gaps in training tell nothing yet
_AGREEMENT = 4.0  # the factor between a contribution and the effect of replacing its cell


@dataclass(frozen=True, kw_only=True, eq=False)
class Sparse(Supervised):
    """A missing cell tells something if training had gaps in its column, or else is the average."""

    function: Additive
    learned: list[int]  # for each of the function's prototypes, its position in `prototypes`
    regions: Regions = field(metadata=ON_HOST)
    effects: NDArray[Any] = field(metadata=ON_HOST)  # on each line: that of the curve and all parts
    unknown: Array  # for each column: 1 if training had no gap in it, and toward 0 with many
    completion: Whitening | None = None  # fills those gaps, where columns cancel each other
    importances: Array = None  # each column's mean contribution by size; the sum is 1 or 0

    @property
    def compares_whole_rows(self) -> bool:
        return False

    @property
    def typical_position(self) -> int:
        """That of the first typical case among the prototypes."""
        return min(set(range(self.prototypes.shape[0])) - set(self.learned))

    def column_importances(self) -> Array:
        return self.importances

    def gap_weights(self) -> Array:
        return array_namespace(self.unknown).where(self._is_untaught, self.importances, 0.0)

    @property
    def _is_untaught(self) -> Array:
        return self.unknown > _UNTAUGHT

    def completed(self, block: Array) -> Array:
        if self.completion is None:
            return block
        filled = self.completion.completed(block, mean_row(self.space))
        return array_namespace(block).where(self._is_untaught, filled, block)

    def width(self, has_gaps: bool) -> int:
        return self.function.width

    def distance_function(
        self, rows: int, has_gaps: bool = False, forward: Forward | None = None
    ) -> Callable[[Array], Distances]:
        function = self.function
        xp = array_namespace(self.prototypes)
        sides, edges, places = self._listing

        def measure(block: Array) -> Distances:
            completed = self.completed(block) if has_gaps else block
            sums = function.sums(completed)
            outside = 0 * sums[:, :1]
            if function.count:
                outside = xp.concat([outside, -sides * function.nearness(sums) - edges], axis=1)
            values = gate(xp.take(outside, places, axis=1))
            D = Distances(values, values, raw=function.outputs(sums))
            return with_gaps(D, block, completed, self.gap_weights()) if has_gaps else D

        return measure

    @cached_property
    def _listing(self) -> tuple[Array, Array, Array]:
        """The sides and edges of the regions, and for each prototype 0, or 1 + its region."""
        sources = np.zeros(self.prototypes.shape[0], int)
        sources[self.learned] = 1 + np.arange(self.function.count)
        sides, edges = (floats_like(each, self.prototypes) for each in self.regions[:2])
        return sides, edges, indices_like(sources, self.prototypes)

    def baseline(self) -> Array:
        return self.function.baseline

    def contributions(self, block: Array, D: Distances, contrasts: Array = None) -> Array:
        """A curve's part is exact, and a prototype's is shared among its few columns.

        Where columns act together, such a share can go against what replacing the cell shows. So it
        is kept within a factor of that.
        """
        xp = array_namespace(block)
        found = contrasted(self._contributions(block, D), contrasts)
        if self.function.count:
            leads = contrasted(self.function.leads(block), contrasts)
            if D.is_gap is not None:
                leads = xp.where((D.is_gap & self._is_untaught)[:, :, None], found, leads)
            ends = leads / _AGREEMENT, leads * _AGREEMENT
            found = xp.minimum(xp.maximum(found, xp.minimum(*ends)), xp.maximum(*ends))
        totals = contrasted((self.raw(D) - self.baseline())[:, None, :], contrasts)
        return adding_up(found, totals, self.importances[:, None])

    def _contributions(self, block: Array, D: Distances) -> Array:
        return self.function.contributions(block)

    def column_effects(self, block: Array = None) -> Effects:
        """Over the training rows."""
        wording = Wording(self.space, self.function)
        width = self.space.encoding.width
        knots = wording.knots
        shares = wording.function.shares
        found = Effects([np.empty(0)] * width, [self.effects[:0]] * width)
        seen = np.flatnonzero(shares > 0)
        seen = seen[np.argsort(knots.owners[seen], stable=True)]
        for lines in np.split(seen, np.flatnonzero(np.diff(knots.owners[seen])) + 1):
            cells = np.array([wording.value(line) for line in lines.tolist()])
            j = knots.columns[knots.owners[lines[0]]]
            order = np.argsort(cells)
            found.cells[j] = cells[order]
            found.values[j] = self.effects[lines[order]]
        return found

    def near(self, block: Array, D: Distances) -> Array:
        """Whether the row meets the prototype's rule. A typical case has none."""
        xp = array_namespace(block)
        function = self.function
        places = np.full(self.prototypes.shape[0], function.count)
        places[self.learned] = np.arange(function.count)
        # One more column, whose limit no row meets, stands for the typical cases.
        parts = cell_values(function.table, places_of(function.knots, block))[
            :, :, : function.count + 1
        ]
        limits = np.c_[self.regions.limits, np.full(len(self.regions.limits), -np.inf)]
        sides = floats_like(np.r_[self.regions.sides, 0], block)
        meets = xp.all(sides * parts <= floats_like(limits, block), axis=1)
        return xp.take(meets, indices_like(places, block), axis=1)

    def rules(self) -> list[Card]:
        return Wording(self.space, self.function).cards(self.regions, self.learned)

    def cards(self) -> list[Card]:
        return self.rules()

    def tables(self) -> dict[str, Table]:
        found = tables_of_function(self.space, self.function, self.learned, self.verdicts.outputs)
        if self.completion is not None:
            space = self.space
            omega = to_host(self.completion.omega() / self.space.scaling.scale)
            table = Table(feature=column_titles(space), mean=to_host(space.moments.mean))
            table["filled"] = to_host(self._is_untaught)
            found["completion"] = Table(table, **titled("row", range(len(omega)), omega.T))
        return found

    def z_scores(self, moments: Moments) -> NDArray[Any]:
        knots = self.function.knots
        found = super().z_scores(moments)
        ranks = to_host(self.prototypes)[:, knots.levels].round().astype(int)
        shares = self.function.shares[knots.missing[len(knots.numbers) :] + 1 + ranks]
        found[:, self.space.encoding.is_rank] = 0
        found[:, knots.levels] = np.sqrt((1 - shares) / nonzero_or_one(shares))
        return found


@dataclass(frozen=True, kw_only=True, eq=False)
class SparseClassifier(Sparse, Mixture):
    """The function gives calibrated log-odds. A prototype has the class that it favours most."""

    def scores(self, D: Distances) -> Array:
        scores = Classes(len(self.classes)).scores(D.raw)
        return scores - array_namespace(scores).max(scores, axis=1, keepdims=True)

    def logits(self, D: Distances) -> Array:
        scores = self.scores(D)
        return scores if D.known is None else self._toward_shares(scores, D.known)

    def reported(self, D: Distances) -> Array:
        """With the log-odds by which a prototype's class is behind, as its handicap."""
        ranking = self.ranking(D)
        return ranking - array_namespace(ranking).min(ranking, axis=1, keepdims=True)

    def remoteness(self, D: Distances) -> Array:
        return D.least

    def standings(self, D: Distances) -> Array:
        return self._of_classes(self._losses(D))

    def tables(self) -> dict[str, Table]:
        return super().tables() | self._tables_of_answers()

    def _contributions(self, block: Array, D: Distances) -> Array:
        """The gaps that draw a row toward the shares of the classes have a part in that."""
        xp = array_namespace(block)
        found = super()._contributions(block, D)
        if D.known is None:
            return found
        found = self.gap_fit.trust_at(D.known)[:, :, None] * found
        lack = self.raw(D) - self.baseline() - xp.sum(found, axis=1)
        lost = xp.astype(D.is_gap, block.dtype) * self.gap_weights()
        lost = lost / nonzero_or_one(xp.sum(lost, axis=1, keepdims=True))
        return found + lost[:, :, None] * lack[:, None, :]

    def keeps_label(self, rows: Moving, code: int) -> Callable[[NDArray[Any]], NDArray[Any]]:
        """Nothing is proved for a row whose gaps are filled from its other cells."""
        function = self.function.on_host()
        is_gap = np.isnan(rows.X).any(axis=1)
        D = self.distance_function(len(is_gap), is_gap.any())(Z := self.space.scaling(rows.X))
        scores = Classes(len(self.classes)).scores(np.eye(len(function.bias)))
        contrasts = scores[:, [code]] - np.delete(scores, code, axis=1)
        size = np.abs(function.table).max() * len(function.knots.columns) + np.abs(D.raw).max()
        is_provable = ~is_gap | (self.completion is None)

        def holds(radius: NDArray[Any]) -> NDArray[Any]:
            leads = least_leads(
                function, contrasts, Z.astype(float), rows.factors, radius, rows.norm
            )
            return is_provable & self._stands(D, leads - rows.rounding * size, None, code)

        return holds

    def transform(self, table: InputTable) -> Array:
        """The contributions, column after column."""

        def of_block(block: Array, D: Distances, _: int) -> tuple[Array]:
            found = self.contributions(block, D)
            return (array_namespace(block).reshape(found, (block.shape[0], -1)),)

        return self.map_rows(table, of_block)[0]

    def transformed_width(self) -> int | None:
        return None if len(self.classes) == 2 else len(self.classes) * self.space.n_features
