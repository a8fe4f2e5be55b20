"""Reading a square matrix of dissimilarities, and choosing some of its items as prototypes.

That is median GLVQ (Nebel et al. 2015). The cost is GLVQ's, but prototypes can only jump from item
to item. So no embedding is assumed, and the matrix may be non-Euclidean or asymmetric.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from lpq import smooth
from lpq._arrays import array_namespace, indices_like, on_device, to_host
from lpq._model.items import Items, as_dissimilarities, item_names
from lpq._model.scores import relative_difference
from lpq._rows.blocks import sample_positions
from lpq._table.classes import EncodedLabels, encode
from lpq._table.frames import has_index
from lpq._table.labels import on_device_of, warn_if_misaligned
from lpq._table.matrices import as_table, check_names_usable, refuse_dask

_ITEMS_A_PROTOTYPE = 10  # at least, for "auto"
CANDIDATES = 128  # items that are tried in one move
_SWEEPS = 10  # over all prototypes, at most
_STEEPNESS = 2.0  # β times the mean |μ|
_NEGLIGIBLE = 0.1  # of an item: a smaller gain is not worth another prototype
_CHECKED = 1000  # items

_STANDARD_ERRORS = 4  # the lead of the furthest items over the nearest that shows similarities
_CLEAR = 0.2  # the least such lead, in accuracy


class Square(NamedTuple):
    """A training matrix."""

    items: Items  # all of them
    D: NDArray[Any]
    labels: EncodedLabels


def read_square(X: Any, y: Any, sample_weight: Any = None, class_weight: Any = None) -> Square:
    refuse_dask(X, "A model of given dissimilarities")
    warn_if_misaligned(X, y=y, sample_weight=sample_weight)
    check_names_usable((names := item_names(X)) or [])
    given = as_dissimilarities(as_table(X).values, names)
    D = to_host(given)
    count = given.shape[0]
    labels = encode(y, count, sample_weight, class_weight)
    _check_square(X, D, names)
    _check_no_similarities(D, labels.codes)
    items = Items(
        like=array_namespace(given).zeros_like(given[0, :1]),
        positions=np.arange(count),
        count=count,
        names=names,
        codes=indices_like(labels.codes, given),
        classes=labels.classes,
        labels=on_device_of(labels.classes, given) if on_device(y) else labels.classes,
    )
    return Square(items, D, labels)


def _check_square(X: Any, D: NDArray[Any], names: list[Any] | None) -> None:
    count = len(D)
    if D.shape[1] != count:
        raise ValueError(
            f"X must be the square matrix of dissimilarities among the training items, got shape "
            f"{D.shape}. Cut its columns as its rows, as X[np.ix_(train, train)] does."
        )
    if names and has_index(X) and set(X.index) == set(names) and list(X.index) != names:
        raise ValueError("X has its rows and columns in different orders. Use X[X.index].")
    if np.trace(D) / count > D.mean() * (1 + 1 / count):
        raise ValueError(
            "The items of X are further from themselves than from others, so it seems to hold "
            "similarities s. Turn them into s(i, i) + s(j, j) - 2 s(i, j)."
        )
    if count > 2 and np.triu(D, 1).any() != np.tril(D, -1).any():
        raise ValueError("X is 0 on one side of its diagonal. Fill that in, as X + X.T does.")


def _check_no_similarities(D: NDArray[Any], codes: NDArray[Any]) -> None:
    """With a diagonal of zeros, only the labels show them: classmates are the furthest items."""
    rows = sample_positions(len(D), _CHECKED)
    others = np.ma.masked_array(D[rows], rows[:, None] == np.arange(len(D)))
    sizes = np.bincount(codes[rows])
    weights = 1 / sizes[codes[rows]] / np.count_nonzero(sizes)  # all classes count alike
    by_nearest = weights @ (codes[others.argmin(axis=1)] == codes[rows])
    by_furthest = weights @ (codes[others.argmax(axis=1)] == codes[rows])
    error = np.sqrt(weights @ weights / 2)  # the most that their difference has by chance
    is_below_chance = by_nearest <= 1 / np.count_nonzero(sizes)
    if is_below_chance and by_furthest - by_nearest > max(_STANDARD_ERRORS * error, _CLEAR):
        raise ValueError(
            f"An item's furthest one has its label in {by_furthest:.0%} of the cases, and its "
            f"nearest in {by_nearest:.0%}, so X seems to hold similarities s. Give s.max() - s, "
            "with zeros on the diagonal."
        )


def median_prototypes(
    D: NDArray[Any],
    codes: NDArray[Any],
    weights: NDArray[Any],
    counts: list[int] | None,
    random: RandomState,
) -> NDArray[Any]:
    """The positions of so many for each class, or else of as many as pay."""
    search = _MedianSearch(left_out(D.copy(), codes), codes, weights / weights.mean(), random)
    search.start()
    search.grow(counts and np.minimum(counts, np.bincount(codes)).tolist())
    search.improve()
    return np.sort(search.chosen)


def left_out(D: NDArray[Any], codes: NDArray[Any]) -> NDArray[Any]:
    """Each item as far from itself as from its nearest classmate, so that none pays for itself."""
    for code in np.unique(codes):
        if len(members := np.flatnonzero(codes == code)) > 1:
            D[members, members] = np.inf
            D[members, members] = D[np.ix_(members, members)].min(axis=1)
    return D


@dataclass
class _MedianSearch:
    """Adds and swaps prototypes, each time by the move that lowers the cost most."""

    D: NDArray[Any]
    codes: NDArray[Any]
    weights: NDArray[Any]
    random: RandomState
    chosen: list[int] = field(default_factory=list)
    beta: float = 1.0

    def start(self) -> None:
        """At each class's medoid. β follows the margins, since an offset in D shrinks μ."""
        for code in np.unique(self.codes):
            members = np.flatnonzero(self.codes == code)
            totals = self.weights[members] @ self.D[np.ix_(members, members)]
            self.chosen.append(members[totals.argmin()])
        margins = np.abs(relative_difference(*self._two_winners(self.chosen))[0])
        self.beta = _STEEPNESS / (np.average(margins, weights=self.weights) or 1)
        self.improve()

    def grow(self, counts: list[int] | None) -> None:
        most = len(self.D) // _ITEMS_A_PROTOTYPE if counts is None else sum(counts)
        while len(self.chosen) < most:
            is_open = np.ones(len(self.D), bool)
            if counts is not None:
                is_open = (np.bincount(self.codes[self.chosen]) < counts)[self.codes]
            candidates = self._drawn(is_open)
            costs = self._costs(self.chosen, np.r_[self.chosen[0], candidates])  # first as it is
            if counts is None and costs[0] - costs.min() < _NEGLIGIBLE:
                return
            self.chosen.append(candidates[costs[1:].argmin()])

    def improve(self) -> None:
        for _ in range(_SWEEPS):
            before = list(self.chosen)
            for k, item in enumerate(before):
                candidates = np.r_[item, self._drawn(self.codes == self.codes[item])]
                others = self.chosen[:k] + self.chosen[k + 1 :]
                self.chosen[k] = candidates[self._costs(others, candidates).argmin()]
            if self.chosen == before:
                return

    def _drawn(self, is_open: NDArray[Any]) -> NDArray[Any]:
        """Such items that are no prototypes yet: all, or else a sample."""
        free = np.setdiff1d(np.flatnonzero(is_open), self.chosen)
        return free if len(free) <= CANDIDATES else self.random.permutation(free)[:CANDIDATES]

    def _two_winners(self, prototypes: list[int]) -> tuple[NDArray[Any], NDArray[Any]]:
        """d⁺ and d⁻ of each item."""
        D = self.D[:, prototypes]
        is_right = self.codes[:, None] == self.codes[prototypes]
        return np.where(is_right, D, np.inf).min(axis=1), np.where(is_right, np.inf, D).min(axis=1)

    def _costs(self, prototypes: list[int], candidates: NDArray[Any]) -> NDArray[Any]:
        """The soft count of errors, with each candidate beside these prototypes."""
        right, wrong = (each[:, None] for each in self._two_winners(prototypes))
        D = self.D[:, candidates]
        is_right = self.codes[:, None] == self.codes[candidates]
        right = np.where(is_right, np.minimum(right, D), right)
        wrong = np.where(is_right, wrong, np.minimum(wrong, D))
        return self.weights @ smooth.plus_derivative(
            relative_difference(right, wrong)[0], self.beta
        )
