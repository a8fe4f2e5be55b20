"""Some rows on the lines of a lookup table, and the shapes that a cluster may give each column."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lpq._arrays import nonzero_or_one
from lpq._forks import cached_property
from lpq._model.additive import places_of
from lpq._table.knots import Knots
from lpq._training.additive.term import Term
from lpq._training.latent.unimodal import likeliest_modes, with_one_mode

FEW_VALUES = 16
"""A column with no more is a rating or a code. Its base is free, as that of levels is."""


_CENTRES = 24  # the centres that are tried in each column
_RELEVANCES = 9  # the relevances that are tried with each

_WEAKEST = 0.1  # relevance, times the median term
_SHARPEST = 0.03  # the quantile of the terms at which the strongest relevance gives e^−1
_STRAY = 0.02  # of a cluster's cells follow the base alone, so no one cell decides for a row
_COMMON_LEVELS = 20  # of a column, that the starts look at
_NARROWEST = 1e-8  # of a knot's bin, in standard deviations
_TINY = 1e-200  # what stands for 0


def design_of(knots: Knots, X: NDArray[Any]) -> sparse.csr_array:
    """The weight of each row on each line. Its product with a table is the `lookup` of that."""
    lines, fractions = places_of(knots, X)
    count = len(knots.owners)
    weights = np.c_[1 - fractions, fractions].ravel()
    both = np.c_[lines, np.minimum(lines + 1, count - 1)].ravel()
    starts = np.arange(len(X) + 1) * 2 * lines.shape[1]
    return sparse.csr_array((weights, both, starts), shape=(len(X), count))


class Lines:
    """Arrays on the numeric columns have a row for each of those, and a column for each knot."""

    def __init__(self, knots: Knots, X: NDArray[Any], term: Term) -> None:
        self.knots = knots
        self.design = design_of(knots, X)
        self.totals = self.design.sum(axis=0)
        self.is_knot = np.arange(knots.points.shape[1]) < knots.sizes[:, None]
        ends = zip(knots.missing[len(knots.numbers) :] + 1, knots.counts, strict=True)
        self.of_levels = [slice(first, first + count) for first, count in ends]

        counts = (self.by_knot(self.totals) + 0.5) * self.is_knot
        self.shares = counts / counts.sum(axis=1, keepdims=True)
        steps = np.pad(np.diff(knots.points, axis=1), [(0, 0), (1, 1)])
        self.widths = np.maximum((steps[:, :-1] + steps[:, 1:]) / 2, _NARROWEST) * self.is_knot
        self.has_one_mode = value_counts(X[:, knots.numbers]) > FEW_VALUES
        self._modes = likeliest_modes(self.shares, self.widths)
        self.first_base = self.base(np.ones_like(self.shares))

        self.positions = self._warped() if term.takes_warps else knots.points
        self.shapes = self._shapes(term).astype(np.float32)
        self.log_shapes = np.log(self.shapes)

    def by_knot(self, values: NDArray[Any]) -> NDArray[Any]:
        """Of values for all lines, those of the knots."""
        return values[: self.knots.first_free].reshape(*self.knots.points.shape, *values.shape[1:])

    def base(self, factors: NDArray[Any]) -> NDArray[Any]:
        """The likeliest shares of the knots, if the clusters together multiply them by those."""
        unimodal = self.widths * with_one_mode(self.shares, factors * self.widths, self._modes)
        found = np.where(self.has_one_mode[:, None], unimodal, self.shares / factors)
        found = np.where(self.is_knot, found, _TINY)
        return found / found.sum(axis=1, keepdims=True)

    @cached_property
    def valleys(self) -> NDArray[Any]:
        """For each numeric column, the log-likelihood of all rows that one mode costs."""
        ratios = (self.shares + ~self.is_knot) / self.first_base
        return np.sum(self.by_knot(self.totals) * np.log(ratios), axis=1, where=self.is_knot)

    def level_shares(self, own: slice) -> NDArray[Any]:
        """Those of one of `of_levels`."""
        counts = self.totals[own] + 0.5
        return counts / counts.sum()

    @cached_property
    def coordinates(self) -> NDArray[Any]:
        """The rows as points, to start from. Each column has the variance 1, and a gap is 0."""
        columns = sparse.block_diag([*self.positions[:, :, None], np.empty((0, 0))], "csr")
        parts = [(self.design[:, : self.knots.first_free] @ columns).toarray()]
        for own in self.of_levels:
            common = own.start + np.argsort(-self.totals[own], stable=True)[:_COMMON_LEVELS]
            one_hot = self.design[:, common].toarray()
            parts.append((one_hot - one_hot.mean(axis=0)) / (one_hot.var(axis=0).sum() or 1) ** 0.5)
        return np.hstack(parts)

    def coordinates_where(self, is_marked: NDArray[Any]) -> NDArray[Any]:
        """Those of the columns that have a marked line."""
        widths = np.r_[
            np.ones(len(self.positions), int), self.knots.counts.clip(max=_COMMON_LEVELS)
        ]
        return self.coordinates[:, np.repeat(np.bincount(self.knots.owners, is_marked) > 0, widths)]

    def _warped(self) -> NDArray[Any]:
        """The knots with their tails drawn in, at mean 0 and variance 1."""
        found = np.arcsinh(self.knots.points)
        found -= np.sum(self.shares * found, axis=1, keepdims=True)
        return found / nonzero_or_one(np.sum(self.shares * found**2, axis=1, keepdims=True)) ** 0.5

    def _shapes(self, term: Term) -> NDArray[Any]:
        """For each column, each pair of a relevance and a centre, and each knot: a factor."""
        count, width = self.positions.shape
        if not count:
            return np.ones((0, 1, width))
        places = np.linspace(0, self.knots.sizes - 1, _CENTRES).T
        pairs = zip(places, self.positions, strict=True)
        centres = np.array([np.interp(own, range(width), row) for own, row in pairs])
        with np.errstate(all="ignore"):
            terms = np.nan_to_num(term(self.positions[:, None, :], centres[:, :, None]), nan=np.inf)
        terms = np.minimum(terms - terms.min(axis=2, keepdims=True), 1 / _TINY**0.5)
        relevances = np.array(list(map(_relevances, terms, self.knots.sizes)))
        shapes = np.exp(-relevances[:, :, None, None] * terms[:, None]).reshape(count, -1, width)
        return shapes / (shapes @ self.first_base[:, :, None] + _TINY) + _STRAY


def _relevances(terms: NDArray[Any], size: int) -> NDArray[Any]:
    """From one that hardly shows to one that picks a knot or two, whatever the term's unit."""
    if not len(own := terms[:, :size][terms[:, :size] > 0]):
        return np.zeros(_RELEVANCES)
    return np.geomspace(_WEAKEST / np.median(own), 1 / np.quantile(own, _SHARPEST), _RELEVANCES)


def value_counts(X: NDArray[Any]) -> NDArray[Any]:
    """How many different values each column has."""
    return 1 + np.sum(np.diff(np.sort(X, axis=0), axis=0) > 0, axis=0)
