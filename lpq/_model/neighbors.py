"""Labelled rows in a space: the model of the nearest-neighbour classifier."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import array_api_extra as xpx
import numpy as np
from numpy.typing import NDArray

from lpq._arrays import (
    ON_HOST,
    Array,
    array_namespace,
    as_dtype_of,
    floats_like,
    nonzero_or_one,
    to_host,
)
from lpq._dissimilarities.adapter import ranking
from lpq._metrics.dispatch import choose_route
from lpq._metrics.gaps import between_incomplete_rows
from lpq._metrics.search import WIDEST_BLOCK, check_search_fits
from lpq._model.space import FeatureSpace
from lpq._table.labels import take_labels
from lpq._table.matrices import InputTable, all_finite, first_cell


@dataclass(frozen=True, kw_only=True, eq=False)
class Voters(ABC):
    """A row gets the votes of the k nearest."""

    codes: Array  # each voter's position in `classes`
    classes: NDArray[Any] = field(metadata=ON_HOST)
    labels: Array  # the classes, in the kind of array that y was

    @abstractmethod
    def nearest(self, table: InputTable, k: int) -> tuple[Array, Array]:
        """The distances to the k nearest voters, ascending, and their positions."""

    def check_count(self, k: int) -> None:
        if k > (count := self.codes.shape[0]):
            raise ValueError(f"n_neighbors={k} is more than the {count} training rows. Lower it.")

    def predict_proba(self, table: InputTable, k: int, by_distance: bool) -> Array:
        """Each class's share of the votes. With `by_distance`, a vote counts 1/distance."""
        distances, indices = self.nearest(table, k)
        xp = array_namespace(distances)
        if by_distance:  # relative to the nearest, so that neighbours at 0 share all the votes
            nearest = distances[:, :1]
            shares = xp.where(distances == nearest, 1.0, nearest / nonzero_or_one(distances))
        else:
            shares = xp.astype(distances < math.inf, distances.dtype)
        by_rank = zip(xp.unstack(indices, axis=1), xp.unstack(shares, axis=1), strict=True)
        votes = sum(
            xpx.one_hot(xp.take(self.codes, rows), len(self.classes), dtype=shares.dtype)
            * share[:, None]
            for rows, share in by_rank
        )
        return votes / xp.sum(votes, axis=1, keepdims=True)

    def predict(self, table: InputTable, k: int, by_distance: bool) -> Array:
        votes = self.predict_proba(table, k, by_distance)
        return take_labels(self.labels, array_namespace(votes).argmax(votes, axis=1))


@dataclass(frozen=True, kw_only=True, eq=False)
class Neighbors(Voters):
    """The voters are the training rows."""

    space: FeatureSpace
    rows: Array  # scaled
    projected: Array  # the same, through the metric
    has_gaps: bool

    def predict_proba(self, table: InputTable, k: int, by_distance: bool) -> Array:
        """The votes count by the known part of a row, and the classes' shares for the rest."""
        X = table.values
        votes = super().predict_proba(table, k, by_distance)
        if all_finite(X):
            return votes
        xp = array_namespace(X)
        missing = xp.astype(xp.isnan(X), X.dtype) @ as_dtype_of(self.space.column_weights(), X)
        shares = np.bincount(to_host(self.codes), minlength=len(self.classes)) / self.codes.shape[0]
        return votes + missing[:, None] * (floats_like(shares, votes) - votes)

    def nearest(self, table: InputTable, k: int) -> tuple[Array, Array]:
        X = table.values
        has_gaps = self.space.check(table)
        xp = array_namespace(X)
        metric = self.space.metric
        others = self.rows.shape[0]
        self.check_count(k)
        check_search_fits(X, k, "n_neighbors")
        surrogate, link = ranking(self.space.dissimilarity)
        route = choose_route(surrogate, X, X.shape[0] * math.prod(self.projected.shape))

        def of_incomplete(block: Array, part: slice) -> Array:
            return between_incomplete_rows(surrogate, metric, block, self.rows[part, :])

        def of_block(block: Array, first_row: int) -> tuple[Array, Array]:
            if self.has_gaps or (has_gaps and xp.any(xp.isnan(block))):
                distances, indices = route.search(partial(of_incomplete, block), others, k)
            else:
                projected = metric.project(block)
                relevances = metric.relevances()
                distances, indices = route.nearest(projected, self.projected, relevances, k)
            if not xp.all(is_finite := xp.isfinite(distances[:, :1])):
                raise ValueError(
                    f"Row {first_row + first_cell(~is_finite)[0]} of X is at no finite distance "
                    f"from any training row under {self.space.requirements}. It must share an "
                    "observed cell with one, in like units. A divergence needs a small constant "
                    "added to zeros."
                )
            return link(distances), indices

        distances, indices = self.space.map_blocks(of_block, X, min(others, WIDEST_BLOCK))
        return distances, indices
