"""The search for one row's counterfactual.

Each cell gets some other values, and each of those is tried alone. If their effects add up, the
cheapest choice that lets a prototype beat its rivals is an integer program. They do add up under
relevances, and under one matrix at p = 2. Elsewhere it is solved again from its own answer.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import LinearConstraint, milp
from scipy.sparse import csr_array

from lpq._inspection.what_if.choices import Choices
from lpq._model.prototypes import Distances, Prototypes
from lpq._rows.blocks import row_slices

_PRICE = 1.0  # of changing a column at all, in standard deviations
_REACHES = np.array([0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5])  # of the values that are tried

_WIDE = 200  # with more free columns, each is tried at one reach only
_REACHES_IF_WIDE = np.array([1.0])

_PROTOTYPES = 3  # that are aimed at
_ROUNDS = 5  # the programs for each

_FEW_COLUMNS = 10  # a change of up to so many columns is solved in integers
_MOST_OPTIONS = 300  # that such a solution chooses among

_LEAD = 1e-4  # of the way to go, by which a counterfactual is to pass the boundary
_STOPS = np.linspace(0, 1, 33)[:, None]  # on the way back to a cell's own value


@dataclass(frozen=True)
class Search:
    """Rows are `Choices.cells` here. Those that are not free never change."""

    model: Prototypes
    choices: Choices
    measure: Callable[[NDArray[Any]], Distances]
    encoded: NDArray[Any]  # the row
    row: NDArray[Any]
    is_free: NDArray[Any]
    standings: Callable[[Distances], NDArray[Any]]  # as a model has them for its prototypes
    is_wanted: NDArray[Any]  # for each of those

    def best(self) -> NDArray[Any] | None:
        """The cheapest that was found."""
        standings = self._standings(self.row[None, :])[0]
        wanted = np.flatnonzero(self.is_wanted)
        wanted = wanted[np.unique(standings[wanted], return_index=True)[1]]
        options = self._options()
        effects = self._effects(self.row, *options)
        programmed = (self._programmed(k, *options, effects) for k in wanted[:_PROTOTYPES])
        found = [row for row in programmed if row is not None] or list(self._straight(wanted))
        return min(map(self._trimmed, found[:_PROTOTYPES]), key=self._cost, default=None)

    def _options(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Columns and values. A column's own value is among them."""
        free = np.flatnonzero(self.is_free)
        others = self.choices.around(self.row, _REACHES if len(free) <= _WIDE else _REACHES_IF_WIDE)
        values = np.sort(np.r_[[self.row], others][:, free], axis=0).T
        is_new = np.diff(values, axis=1, prepend=-np.inf) > 0
        return free[np.nonzero(is_new)[0]], values[is_new]

    def _effects(self, base: NDArray[Any], columns: NDArray[Any], values: NDArray[Any]) -> Any:
        """What each option alone adds to each prototype's standing at `base`."""
        before = self._standings(base[None, :])
        scaled = self._scaled(base[None, :])
        # Scaling acts column by column, so all columns' n-th options can share a row.
        turns = np.arange(len(columns)) - np.searchsorted(columns, columns)
        others = np.tile(base, (turns.max(initial=0) + 1, 1))
        others[turns, columns] = values
        others = self._scaled(others)
        of_features = self.model.space.encoding.by_feature(self.choices.owners)
        parts = [before[:0]]
        for part in row_slices(len(columns), len(of_features)):
            rows = np.where(of_features == columns[part, None], others[turns[part]], scaled)
            parts.append(self.standings(self.measure(rows)) - before)
        return np.concatenate(parts)

    def _programmed(
        self, k: int, columns: NDArray[Any], values: NDArray[Any], effects: NDArray[Any]
    ) -> NDArray[Any] | None:
        """A row that prototype k, or another wanted one, wins."""
        sizes = self.choices.sizes(self.row[columns], values, columns)
        rivals = ~self.is_wanted
        base = self.row
        is_own = sizes == 0
        lead = 0.0
        for turn in range(_ROUNDS):
            effects = self._effects(base, columns, values) if turn else effects
            standings = self._standings(base[None, :])[0]
            lags = standings[k] - standings[rivals]
            gains = effects[:, rivals] - effects[:, [k]]
            if not (np.isfinite(gains).all() and len(gains)):
                return None
            lead = 2 * lead + max(lags.max(), 0) * (0.25 if turn else _LEAD) + 1e-12
            at_home = gains[is_own]  # from here on, all counts from the row itself
            gains = gains - at_home[np.cumsum(np.diff(columns, prepend=columns[0]) > 0)]
            chosen = _cheapest(_PRICE + sizes, columns, gains, lags - at_home.sum(axis=0) + lead)
            base = self.row.copy()
            base[columns[chosen]] = values[chosen]
            if self._succeeds(base[None, :])[0]:
                return base
        return None

    def _straight(self, wanted: NDArray[Any]) -> Iterator[NDArray[Any]]:
        """For each of these prototypes, a row with as few of its cells as suffice, if any do."""
        if "labels" not in self.model.offers:
            return
        targets = self.choices.allowed(self.choices.cells(self.model.prototypes[wanted]))
        scaled = self._scaled(self.row[None, :])
        space = self.model.space
        counts = np.unique(np.geomspace(1, len(self.row), len(_STOPS)).round())[:, None]
        for k, target in zip(wanted, targets, strict=True):
            parts = space.encoding.by_column(space.parts(scaled, self.model.scaled, np.array([k])))[
                0
            ]
            ranks = np.argsort(np.argsort(-parts * self.is_free, stable=True))
            rows = np.where((ranks < counts) & self.is_free, target, self.row)
            yield from rows[self._succeeds(rows)][:1]

    def _trimmed(self, found: NDArray[Any]) -> NDArray[Any]:
        """With its cells taken back toward the row, one by one, as far as it still succeeds."""
        changed = np.flatnonzero(sizes := self._sizes(found))
        for j in changed[np.argsort(sizes[changed], stable=True)][: 2 * _FEW_COLUMNS]:
            fails = self.row[j]
            for _ in range(3):
                stops = self.choices.allowed(fails + _STOPS * (found[j] - fails), [j])[:, 0]
                stops = np.r_[self.row[j], stops if self.choices.unit[j] else [], found[j]]
                rows = np.where(np.arange(len(found)) == j, stops[:, None], found)
                first = np.r_[self._succeeds(rows[:-1]), True].argmax()
                fails = stops[max(first - 1, 0)]
                found = rows[first]
                if not first or abs(found[j] - fails) < 1.5 * self.choices.step[j]:
                    break
        return found

    def _sizes(self, found: NDArray[Any]) -> NDArray[Any]:
        return np.where(self.is_free, self.choices.sizes(self.row, found), 0.0)

    def _cost(self, found: NDArray[Any]) -> float:
        sizes = self._sizes(found)
        return float(sizes.sum() + _PRICE * np.count_nonzero(sizes))

    def _scaled(self, rows: NDArray[Any]) -> NDArray[Any]:
        is_free = self.model.space.encoding.by_feature(self.is_free[self.choices.owners])
        return self.model.space.scaling(np.where(is_free, self.choices.encoded(rows), self.encoded))

    def _standings(self, rows: NDArray[Any]) -> NDArray[Any]:
        return self.standings(self.measure(self._scaled(rows)))

    def _succeeds(self, rows: NDArray[Any]) -> NDArray[Any]:
        """By more than rounding, which differs from route to route."""
        D = self.measure(self._scaled(rows))
        standings = self.standings(D)
        best, rival = (standings[:, own].min(axis=1) for own in (self.is_wanted, ~self.is_wanted))
        rounding = 100 * np.finfo(standings.dtype).eps * (np.abs(best) + np.abs(rival))
        return (best + rounding < rival) & np.isfinite(D.values).all(axis=1)


def _cheapest(
    costs: NDArray[Any], columns: NDArray[Any], gains: NDArray[Any], needs: NDArray[Any]
) -> NDArray[Any]:
    """Options, at most one a column, whose gains meet all needs. Or else the nearest to that."""
    unit = np.abs(needs).max() or 1.0
    gains = gains / unit
    needs = needs / unit
    useful = np.flatnonzero((gains > 0).any(axis=1))

    def solved(among: NDArray[Any], in_integers: bool) -> NDArray[Any] | None:
        ones = np.ones(len(among))
        one_a_column = LinearConstraint(csr_array((ones, (columns[among], range(len(ones))))), ub=1)
        constraints = [one_a_column, LinearConstraint(gains[among].T, lb=needs)]
        options = {"mip_rel_gap": 0.02, "node_limit": 20, "presolve": False}
        return milp(
            costs[among], constraints=constraints, integrality=in_integers, options=options
        ).x

    if not len(useful) or (parts := solved(useful, False)) is None:
        return _best_of_each(columns, useful, gains[:, needs.argmax()])
    used = useful[parts > 1e-6]
    if len(np.unique(columns[used])) <= _FEW_COLUMNS:
        worth = gains[useful][:, needs > 0].sum(axis=1) / costs[useful]
        among = np.union1d(useful[np.argsort(-worth, stable=True)[:_MOST_OPTIONS]], used)
        if (whole := solved(among, True)) is not None:
            return among[whole > 0.5]
    return _best_of_each(columns, used, gains[:, needs.argmax()])


def _best_of_each(columns: NDArray[Any], among: NDArray[Any], gains: NDArray[Any]) -> NDArray[Any]:
    """Each column's option with the largest gain."""
    among = among[np.argsort(-gains[among], stable=True)]
    return among[np.unique(columns[among], return_index=True)[1]]
