"""Prototypes in a space, and how far new rows are from them. This is all of a clusterer's model."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, indices_like, nonzero_or_one, to_host
from lpq._dissimilarities.adapter import ranking
from lpq._kernels.route import ClassCodes, two_winners
from lpq._metrics.dispatch import choose_route
from lpq._model.bounds.distances import Moving, bounds_around
from lpq._model.cards import Card
from lpq._model.scores import relative_difference
from lpq._model.space import FeatureSpace
from lpq._model.tables import tables_of_space
from lpq._model.verdicts import LabelVerdicts, Verdicts
from lpq._printing import Table
from lpq._table.matrices import InputTable, first_cell
from lpq._table.scaling import Moments

Forward: TypeAlias = Callable[[Array, Array], Array]
"""From scaled rows and prototypes to `Distances.for_ranking`, in place of a route."""


class Distances(NamedTuple):
    """From some rows to every prototype."""

    values: Array
    # Those of the dissimilarity's surrogate, which differ where the values saturate and tie.
    # Without a surrogate it is the very same array.
    for_ranking: Array
    known: Array | None = None  # each row's part that is not missing, if the table has gaps
    completed: Array = None  # then also the rows as they were measured
    is_gap: Array = None  # and which of their cells were missing
    raw: Array = None  # the outputs of a model that the distances alone do not give

    @property
    def nearest(self) -> Array:
        """The index of each row's nearest prototype."""
        return array_namespace(self.values).argmin(self.for_ranking, axis=1)

    @property
    def least(self) -> Array:
        """The distance to it."""
        return array_namespace(self.values).min(self.values, axis=1)


class Effects(NamedTuple):
    """For each of the user's columns: the mean raw outputs if all rows had some cell, centred."""

    cells: list[NDArray[Any]]  # as `Encoding.cells` has them, ascending; NaN is last, for a gap
    values: list[NDArray[Any]]  # a row for each of those, and a column for each output


def with_gaps(D: Distances, block: Array, completed: Array, gap_weights: Array) -> Distances:
    """For a scaled block of a table that has gaps."""
    xp = array_namespace(block)
    is_gap = xp.isnan(block)
    known = xp.maximum(1 - xp.astype(is_gap, gap_weights.dtype) @ gap_weights, 0.0)
    return D._replace(known=known, completed=completed, is_gap=is_gap)


@dataclass(frozen=True, kw_only=True, eq=False)
class Prototypes:
    """A method that takes a table checks its cells, and works through it block by block."""

    space: FeatureSpace
    prototypes: Array  # in the units of X
    grid: Array | None = None  # each one's place, on a self-organizing map

    @property
    def scaled(self) -> Array:
        """The prototypes as the metric gets them."""
        return self.space.scaling(self.prototypes)

    @property
    def class_counts(self) -> list[int]:
        """How many prototypes each class has. Rows without labels count as one class."""
        return [self.prototypes.shape[0]]

    @property
    def compares_whole_rows(self) -> bool:
        """Whether its answers follow from distances in its space."""
        return True

    def codes(self) -> NDArray[Any]:
        """The position of each prototype's label among the sorted labels."""
        return np.arange(self.prototypes.shape[0])

    def host_labels(self) -> NDArray[Any]:
        """What `predict` calls each prototype, in NumPy: without classes, its number."""
        return np.arange(self.prototypes.shape[0])

    def column_importances(self) -> Array | None:
        """The `importances_of` its training rows, if it keeps those."""
        return None

    @property
    def learned_matrix(self) -> bool:
        """Whether its metric is a matrix that says what matters."""
        return self.space.has_matrix

    @property
    def ends_at_range(self) -> bool:
        """Whether a cell beyond the training range counts as the end of that."""
        return False

    def z_scores(self, moments: Moments) -> NDArray[Any]:
        """For each prototype and column, in NumPy. For levels, those of its own level's share."""
        W, mean, deviation = (to_host(v).astype(float) for v in (self.prototypes, *moments[:2]))
        z_scores = np.where(deviation > 0, (W - mean) / nonzero_or_one(deviation), 0.0)
        return self.space.encoding.at_own_levels(z_scores, W)

    def answers(self, block: Array, D: Distances) -> dict[str, Array]:
        """What an exported model gives for a completed block. A label is a prototype's position."""
        return {"label": self.winners(D), "distances": D.values}

    def main_answers(self, block: Array, D: Distances) -> dict[str, Array]:
        """`answers` without those that only qualify them."""
        return self.answers(block, D)

    def predict(self, table: InputTable) -> Array:
        """The index of each row's winner."""
        return self.from_distances(table, self.winners)

    def winners(self, D: Distances) -> Array:
        """The prototype that answers for each row."""
        return D.nearest

    def reported(self, D: Distances) -> Array:
        """The distances as users get them."""
        return D.values

    def ranking(self, D: Distances) -> Array:
        """For each row and prototype, a number that is least for the one that fits best."""
        return D.for_ranking

    def standings(self, D: Distances) -> Array:
        """`ranking` with all else that decides, so that the least is that of `winners`."""
        return D.for_ranking

    @property
    def verdicts(self) -> Verdicts:
        return LabelVerdicts(
            "its lead over the rival in distance", of_prototypes=self.host_labels(), noun="cluster "
        )

    @property
    def offers(self) -> frozenset[str]:
        """What it has, such as "labels", "probabilities", "effects", "intervals" or "a limit"."""
        return frozenset({"labels", "a goal"})

    def account(self, block: Array, D: Distances, codes: Array = None) -> dict[str, Array]:
        """What `explain` gives for a completed block, by name.

        Every model has "contributions", which add up with the "baseline", and "near". With `codes`,
        the rows are explained as if they had those labels.
        """
        index, found = self._rivalry(D, codes)
        own, rival = (self.space.parts(block, self.scaled, index[:, i]) for i in (0, 1))
        margin, both = relative_difference(found["rival_distance"], found["winner_distance"])
        leads = self.space.encoding.by_column(rival - own)
        found |= {"baseline": 0 * margin, "contributions": leads, "near": self.near(block, D)}
        return found | {"margin": margin, "shares": leads / both[:, None]}

    def _rivalry(self, D: Distances, codes: Array) -> tuple[Array, dict[str, Array]]:
        """For each row its best prototype, and the best of another label. Also the same by name."""
        if self.prototypes.shape[0] < 2:
            raise ValueError(
                "A model of one cluster decides nothing. To have more, set n_clusters."
            )
        xp = array_namespace(D.values)
        own = indices_like(self.codes(), D.values)
        codes = xp.take(own, self.winners(D)) if codes is None else codes
        index = two_winners(self.ranking(D), ClassCodes(codes, own))[1]
        pair = xp.take_along_axis(self.reported(D), index, axis=1)
        found = {"winner": index[:, 0], "rival": index[:, 1]}
        return index, found | {"winner_distance": pair[:, 0], "rival_distance": pair[:, 1]}

    def near(self, block: Array, D: Distances) -> Array:
        """For each row and prototype, whether the row is one of those that it stands for."""
        positions = indices_like(np.arange(self.prototypes.shape[0]), block)
        return self.winners(D)[:, None] == positions

    def column_effects(self, block: Array = None) -> Effects:
        """Those of a model that `offers` them."""
        raise NotImplementedError

    def contributions(self, block: Array, D: Distances, contrasts: Array = None) -> Array:
        """Those of a model that `offers` effects, for each of its outputs."""
        raise NotImplementedError

    def without_calibration(self) -> Self:
        """For a model that is fitted only to be read, since calibrating takes further fits."""
        return self

    def rules(self) -> list[Card]:
        """The `cards` of those prototypes that compare only a few columns."""
        return []

    def cards(self) -> list[Card]:
        """One for each prototype that acts. Without ranges, it compares all columns."""
        return [Card(k, np.empty(0), math.nan, {}) for k in range(self.prototypes.shape[0])]

    def tables(self) -> dict[str, Table]:
        """Every number that its answers follow from."""
        return tables_of_space(self.space, self.scaled)

    def keeps_label(self, rows: Moving, code: int) -> Callable[[NDArray[Any]], NDArray[Any]]:
        """For NumPy rows of one label: whether each surely keeps it within a radius of its own."""
        codes = self.codes()
        has_gaps = bool(np.isnan(rows.X).any())
        D = self.distance_function(len(rows.X), has_gaps)(Z := self.space.scaling(rows.X))
        measured = D.completed if has_gaps else Z
        own = np.flatnonzero(codes == code)
        bounds_at = bounds_around(self.space, self.scaled, rows, measured, D.for_ranking, own)

        def holds(radius: NDArray[Any]) -> NDArray[Any]:
            gaps, farthest = bounds_at(radius)
            return self._stands(D, self._least_leads(gaps, code), farthest, code)

        return holds

    def _least_leads(self, gaps: NDArray[Any], code: int) -> NDArray[Any]:
        """Of that label's score over each other's, from the `Bounds` on the gaps."""
        codes = self.codes()
        rivals = np.setdiff1d(codes, code)
        return np.column_stack([gaps[..., codes == c].min(axis=2).max(axis=1) for c in rivals])

    def _stands(self, D: Distances, leads: NDArray[Any], farthest: Any, code: int) -> Array:
        """Whether rows at these distances keep that label at such leads."""
        return (leads > 0).all(axis=1)

    def distances(self, table: InputTable) -> Array:
        return self.from_distances(table, lambda D: D.values)

    def least_distances(self, table: InputTable) -> Array:
        return self.from_distances(table, lambda D: D.least)

    def from_distances(self, table: InputTable, function: Callable[[Distances], Array]) -> Array:
        """The function's result for all rows, from the distances of each block."""
        return self.map_rows(table, lambda _, D, __: (function(D),))[0]

    def map_rows(
        self, table: InputTable, function: Callable[[Array, Distances, int], tuple[Array, ...]]
    ) -> tuple[Array, ...]:
        """The results for all rows, from each scaled block, its distances and its first row."""
        X = table.values
        has_gaps = self.space.check(table)
        measure = self.distance_function(X.shape[0], has_gaps)

        def of_block(block: Array, first_row: int) -> tuple[Array, ...]:
            D = measure(block)
            self._check_finite(D.values, first_row)
            return function(D.completed if has_gaps else block, D, first_row)

        return self.space.map_blocks(of_block, X, self.width(has_gaps))

    def distance_function(
        self, rows: int, has_gaps: bool = False, forward: Forward | None = None
    ) -> Callable[[Array], Distances]:
        """From a scaled block to its distances, by the route that suits so many rows in all."""
        W = self.scaled
        metric = self.space.metric
        surrogate, link = ranking(self.space.dissimilarity)
        route = choose_route(surrogate, self.space.like, rows * math.prod(W.shape))
        forward = forward or (lambda X, W: metric.forward(route, X, W, has_gaps).distances)
        weights = self.gap_weights() if has_gaps else None

        def measure(block: Array) -> Distances:
            completed = self.completed(block) if has_gaps else block
            for_ranking = forward(completed, W)
            if weights is None:
                return Distances(link(for_ranking), for_ranking)
            return with_gaps(Distances(link(for_ranking), for_ranking), block, completed, weights)

        return measure

    def gap_weights(self) -> Array:
        """For each column, the part of a row that is unknown without it. The sum is 1."""
        return self.space.column_weights()

    def completed(self, block: Array) -> Array:
        """The scaled rows as they are measured. The gaps that remain drop out of the distances."""
        return block

    def width(self, has_gaps: bool) -> int:
        """The scratch cells that the distances of one row take."""
        return self.space.metric.width(self.prototypes, has_gaps)

    def _check_finite(self, D: Array, first_row: int) -> None:
        xp = array_namespace(D)
        if not xp.all(finite := xp.isfinite(D)):
            raise ValueError(
                f"Row {first_row + first_cell(~finite)[0]} of X is so far from the training "
                f"data that its distances are not finite, or {self.space.requirements} is not "
                "defined for it. Check its values and units."
            )
