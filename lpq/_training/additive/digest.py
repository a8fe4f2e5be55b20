"""What a trained function does to the training rows, so that it can be read without them."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from lpq._arrays import Array, floats_like, nonzero_or_one
from lpq._metrics.whitening import Whitening
from lpq._model.additive import Additive, cell_values, gate
from lpq._model.likelihoods import Classes
from lpq._model.supervised import importances_of
from lpq._rows.blocks import row_slices
from lpq._rows.source import Block
from lpq._table.knots import Places
from lpq._training.covariance import Covariance, deviations, likeliest_shrinkage
from lpq._training.sample import sides_of

_CONTEXTS = (np.arange(32) + 0.5) / 32  # quantiles that stand for the other columns of the rows
_HALF_KNOWN = 100  # gaps in a column: with so many, the penalty halves what a gap tells
_NEWTON_STEPS = 6
_CANCELLING = 4.0  # the contributions' variances over that of their sum

_RANK = 64  # of the covariance that fills a wide table's gaps
_FOLDS = 3


class Digest:
    """Of a function and some rows, both in NumPy."""

    def __init__(self, function: Additive, rows: Block) -> None:
        self.rows = rows
        weights = rows.weights / rows.weights.sum()
        found = np.concatenate(
            [
                function.contributions(rows.X[part])
                for part in row_slices(len(rows.X), function.width)
            ]
        )
        means = np.einsum("i,ijc->jc", weights, found)
        self.function = _shifted(function, means)
        found -= means
        self.importances = importances_of(found, weights)
        self.spreads = np.sqrt(weights @ np.sum(found**2, axis=2))
        whole = weights @ np.sum(found.sum(axis=1) ** 2, axis=1)
        self.cancelling = float(np.sum(self.spreads**2) / (whole or 1))

    def unknown(self, rows: int) -> NDArray[Any]:
        """For each column, from 1 if so many training rows had no gap in it, toward 0."""
        knots = self.function.knots
        found = np.ones(self.rows.X.shape[1])
        found[knots.columns] = 1 / (1 + rows * self.function.shares[knots.missing] / _HALF_KNOWN)
        return found

    def completion(self, like: Array) -> Whitening | None:
        """Where columns cancel each other, as in spectra, a column's average would be far off."""
        knots = self.function.knots
        rows = self.rows
        if self.cancelling < _CANCELLING or self.function.count or len(knots.levels):
            return None
        factors = 1 / nonzero_or_one(deviations(rows))
        folds = [np.arange(i, len(rows.X), _FOLDS) for i in range(_FOLDS) if len(rows.X) > _FOLDS]
        sides = (sides_of(rows, held) for held in folds)
        trials = [(Covariance.of(kept, factors, _RANK), held) for kept, held in sides]
        fit = Covariance.of(rows, factors, _RANK)
        found = fit.whitening(fit.precisions(likeliest_shrinkage(trials)))
        return Whitening(*(floats_like(each, like) for each in (found.theta, found.basis, factors)))


def keeping_class_shares(function: Additive, rows: Block, unknown: NDArray[Any]) -> Additive:
    """With gaps that count as their column's average in probability, as far as they are unknown.

    The average of the log-odds would make a rare class rarer still.
    """
    knots = function.knots
    classes = Classes(max(len(function.bias), 2))
    weights = rows.weights / rows.weights.sum()
    values = function.table.copy()
    values[knots.missing] = 0
    untaught = replace(function, table=values)
    raw = untaught(rows.X)
    parts = (rows.X[part] for part in row_slices(len(raw), function.width))
    hidden = [untaught(X)[:, None] + untaught.changes(X, np.nan * X) for X in parts]
    scores = classes.scores(np.concatenate(hidden)[:, knots.columns])
    wanted = weights @ softmax(classes.scores(raw), axis=1)
    offsets = np.zeros(scores.shape[1:])
    for _ in range(_NEWTON_STEPS):
        P = softmax(scores + offsets, axis=2)
        shares, slopes = (np.tensordot(weights, each, 1) for each in (P, P * (1 - P)))
        offsets += np.clip((wanted - shares) / (2 * slopes + 1e-9), -0.5, 0.5)
    offsets -= offsets[:, :1] if classes.count == 2 else offsets.mean(axis=1, keepdims=True)
    table = function.table.copy()
    table[knots.missing, function.count :] += (
        unknown[knots.columns, None] * offsets[:, -classes.outputs :]
    )
    return replace(function, table=table)


def whole_effects(function: Additive, rows: Block) -> NDArray[Any]:
    """For each line: how the mean output of the rows changes if all of them get that cell."""
    knots = function.knots
    count = function.count
    places = knots.places(rows.X)
    found = function.table[:, count:].copy()
    nearness = function.nearness(function.sums(rows.X))
    for k in range(count):
        parts = function.table[:, k]
        for j in np.unique(knots.owners[parts != 0]):
            own = Places(*(each[:, [j]] for each in places))
            others = nearness[:, k] + cell_values(parts[:, None], own)[:, 0, 0]
            others = np.quantile(others, _CONTEXTS, weights=rows.weights, method="inverted_cdf")
            lines = knots.owners == j
            found[lines] += (
                gate(others - parts[lines, None]).mean(axis=1)[:, None] * function.effects[k]
            )
    means = np.zeros((len(knots.columns), found.shape[1]))
    np.add.at(means, knots.owners, function.shares[:, None] * found)
    return np.where(_is_seen(function)[:, None], found - means[knots.owners], 0.0)


def _is_seen(function: Additive) -> NDArray[Any]:
    return (function.shares > 0) | (np.arange(len(function.shares)) < function.knots.first_free)


def _shifted(function: Additive, means: NDArray[Any]) -> Additive:
    """The same outputs, with each column's mean contribution moved from its curve into the bias."""
    knots = function.knots
    table = function.table.copy()
    is_seen = _is_seen(function)
    table[is_seen, function.count :] -= means[knots.columns][knots.owners[is_seen]]
    return replace(function, table=table, bias=function.bias + means.sum(axis=0))
