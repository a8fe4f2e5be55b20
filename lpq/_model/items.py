"""Labelled items that are known only by their dissimilarities to other items."""

import math
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import ON_HOST, Array, array_namespace, indices_like, to_host
from lpq._model.calibration import Calibration
from lpq._model.neighbors import Voters
from lpq._model.scores import relative_scores
from lpq._table.frames import column_names, select_by_name
from lpq._table.matrices import InputTable, as_table, check_same_place, finite_rows, refuse_cells

_ROUNDING = 1e-6  # of the largest entry: so little below 0 counts as 0


class NoFeatures(ValueError, AttributeError):
    """As scikit-learn's `NotFittedError`, it lets `hasattr` answer no."""


@dataclass(frozen=True, kw_only=True, eq=False)
class ItemMixtures:
    """Prototypes that are weighted means of a few items of one class, a row for each.

    The distance to one is Σ α_i d(x, i) − ½ Σ α_i α_j d(i, j), as it is for squared Euclidean ones.
    """

    members: NDArray[Any] = field(metadata=ON_HOST)  # positions among the model's items
    weights: Array  # α, at sum 1
    spreads: Array  # the second term

    def distances(self, D: Array) -> Array:
        """From those to the items. Where they are not Euclidean, a row's are raised to reach 0."""
        xp = array_namespace(D)
        found = -self.spreads
        for i, members in enumerate(self.members.T):
            found = found + self.weights[:, i] * xp.take(D, indices_like(members, D), axis=1)
        return found - xp.minimum(xp.min(found, axis=1, keepdims=True), 0.0)


@dataclass(frozen=True, kw_only=True, eq=False)
class Items(Voters):
    """Some of the training items, or all. A table has a column for each."""

    like: Array  # one number, in the model's library, device and dtype
    positions: NDArray[Any] = field(metadata=ON_HOST)  # among the training items, ascending
    count: int  # of the training items
    names: list[Any] | None = field(metadata=ON_HOST)  # of those at `positions`
    calibration: Calibration | None = None  # if they are prototypes
    mixtures: ItemMixtures | None = None  # if the prototypes are those

    @property
    def space(self) -> NoReturn:
        raise NoFeatures("This model was given dissimilarities, and has no features or scaling.")

    def table(self, X: Any, learner: str, method: str) -> InputTable:
        """The columns of these items, from a table of those alone or of all training items."""
        names = item_names(X)
        if names and self.names:
            if set(names).isdisjoint(self.names):
                raise ValueError("X names none of the model's items. Give it a column for each.")
            X = select_by_name(X, self.names, [])
        D = as_table(X).values
        used = len(self.positions)
        name = f"The X given to {learner}.{method}()"
        check_same_place(D, name, self.like, "the model", "move X, or use lpq.convert")
        if D.shape[1] not in (self.count, used):
            as_dissimilarities(D, names)  # scikit-learn reports on values before the width
            alone = f", or the {used} of prototype_indices_" * (used < self.count)
            raise ValueError(
                f"X has {D.shape[1]} features, but {learner} is expecting {self.count} features "
                f"as input: the dissimilarities to the training items{alone}."
            )
        columns = self.names
        if D.shape[1] > used:
            D = array_namespace(D).take(D, indices_like(self.positions, D), axis=1)
            columns = columns or self.positions.tolist()
        return InputTable(as_dissimilarities(D, columns), columns)

    def nearest(self, table: InputTable, k: int) -> tuple[Array, Array]:
        self.check_count(k)
        xp = array_namespace(D := table.values)
        indices = xp.argsort(D, axis=1, stable=True)[:, :k]
        return xp.take_along_axis(D, indices, axis=1), indices

    def scores(self, D: Array) -> Array:
        """(d⁻ − d⁺)/(d⁻ + d⁺) for each class."""
        xp = array_namespace(D)
        classes = range(len(self.classes))
        codes = self.codes
        if self.mixtures is not None:
            D = self.mixtures.distances(D)
            codes = xp.take(codes, indices_like(self.mixtures.members[:, 0], D))
        least = [xp.min(xp.where(codes == code, D, math.inf), axis=1) for code in classes]
        return relative_scores(xp.stack(least, axis=1))

    def probabilities(self, D: Array) -> Array:
        assert self.calibration is not None
        scores = self.scores(D)
        winners = array_namespace(D).argmax(scores, axis=1)
        return self.calibration.probabilities(scores, self.calibration.logits(scores), winners)


def item_names(X: Any) -> list[Any] | None:
    """Those of a frame's columns. pandas' default ones mean nothing."""
    names = column_names(X)
    return None if names == list(range(len(names or []))) else names


def as_dissimilarities(D: Array, columns: list[Any] | None) -> Array:
    """The matrix, if all its cells are known and none is negative but for rounding."""
    xp = array_namespace(finite_rows(D, slice(0, None), "X", columns))
    if not np.any(to_host(xp.min(D)) < 0):
        return D
    mend = (
        "Negative values in data are no dissimilarities. Add a constant, or turn similarities s "
        "into s(i, i) + s(j, j) - 2 s(i, j)."
    )
    refuse_cells(-_ROUNDING * xp.max(D) > D, "a negative number", "X", columns, 0, mend)
    return xp.maximum(D, 0.0)
