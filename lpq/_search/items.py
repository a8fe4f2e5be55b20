"""The search of `RelationalLVQ`: single items as prototypes, or mixtures of items."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from lpq._arrays import floats_like, indices_like
from lpq._model.calibration import Calibration, ScoredRows, fit_calibration
from lpq._model.items import Items
from lpq._rows.blocks import sample_positions
from lpq._rows.folds import held_out_rows
from lpq._rows.source import Block
from lpq._search.contest import Contest, Result
from lpq._search.moves import TO_WIN
from lpq._training.item_mixtures import among_their_items, item_mixtures
from lpq._training.items import Square, left_out, median_prototypes
from lpq._training.sample import Folds

# And the items that are cut into them:
_FOLDS = 5
_SAMPLE = 1000  # the most items that are cut into folds

_LEAST_SHARE = 0.25  # of the items: folds of fewer tell little of the model's probabilities
_SHAPES = (100, 64), (2, 8)  # of mixtures: the items for each, and its members
_WORTH_MORE_ITEMS = 0.02  # the errors that mixtures must save, as a share of the items


@dataclass(frozen=True)
class ItemsCandidate:
    """Without a shape, its prototypes are single items."""

    square: Square = field(compare=False)
    rows: NDArray[Any] = field(compare=False)  # the positions of the sample
    folds: list[NDArray[Any]] = field(compare=False)
    counts: list[int] | None = field(compare=False)
    seed: int = field(compare=False)
    shape: tuple[int, int] | None = None

    def held_out(self, fold: int) -> NDArray[Any]:
        model = self.model(np.delete(self.rows, self.folds[fold]))
        return model.scores(self.square.D[np.ix_(self.rows[self.folds[fold]], model.positions)])

    def model(self, kept: NDArray[Any]) -> Items:
        """In NumPy, from the items at those positions."""
        items, D, labels = self.square
        among = D[np.ix_(kept, kept)], labels.codes[kept], labels.weights[kept]
        random = RandomState(self.seed)
        mixtures = None
        if self.shape is None:
            used = median_prototypes(*among, self.counts, random)
        else:
            used, mixtures = among_their_items(item_mixtures(*among, *self.shape, random))
        positions = kept[used]
        names = items.names and [items.names[position] for position in positions]
        codes = labels.codes[positions]
        return replace(items, positions=positions, names=names, codes=codes, mixtures=mixtures)


def search(square: Square, counts: list[int] | None, seed: int) -> Items:
    """With so many single items for each class, or else as held-out items prefer."""
    _, codes, weights, kept, _ = square.labels
    weights = weights * max(1 / weights[kept].mean(), 1.0)
    rows = kept[sample_positions(len(kept), _SAMPLE)]
    is_whole = len(np.unique(codes[rows])) == len(square.items.classes)
    folds = held_out_rows(codes[rows], np.arange(len(rows)), _FOLDS, 0) if is_whole else []
    sample = Folds(Block(rows, codes[rows], weights[rows]), np.arange(len(rows)), folds)
    contest = Contest(sample, _errors)
    best = single = ItemsCandidate(square, rows, folds, counts, seed)

    def error(candidate: ItemsCandidate) -> float:
        outcome = contest.outcome(candidate)
        return float(np.average(outcome.losses, weights=outcome.weights))

    for shape in _SHAPES if folds and counts is None else ():
        other = replace(single, shape=shape)
        if error(best) - error(other) > _WORTH_MORE_ITEMS:
            best = other if contest.lead(other, best, -np.inf) > TO_WIN else best
    model = best.model(kept)
    if folds and len(rows) >= _LEAST_SHARE * len(kept):
        _, scores, labels, own_weights, _ = contest.outcome(best)
    else:
        labels = codes[kept]
        own_weights = weights[kept]
        D = left_out(square.D[np.ix_(kept, kept)], labels)
        scores = model.scores(D[:, np.searchsorted(kept, model.positions)])
    fit = fit_calibration(ScoredRows(scores, labels, own_weights, 0 * own_weights))
    return _beside(replace(model, calibration=Calibration(fit)), square.items.like)


def _errors(outcome: Result) -> NDArray[Any]:
    return 1.0 * (outcome.outputs.argmax(axis=1) != outcome.targets)


def _beside(model: Items, like: Any) -> Items:
    """On the device of that array."""
    if (mixtures := model.mixtures) is not None:
        weights, spreads = (
            floats_like(each, like) for each in (mixtures.weights, mixtures.spreads)
        )
        mixtures = replace(mixtures, weights=weights, spreads=spreads)
    return replace(model, codes=indices_like(model.codes, like), mixtures=mixtures)
