"""A card for each prototype: where it acts, what it does, and the real rows nearest to it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import to_host
from lpq._inspection.explanation.words import rule_of, texts_of
from lpq._inspection.pipelines import FittedPipeline
from lpq._model.cards import Card
from lpq._printing import Table, as_objects
from lpq._table.matrices import InputTable

_NEAREST = 3
_COLUMNS = 4
_MIDDLE = [0.1, 0.9]  # the quantiles of its rows that are a whole prototype's range


class ShownRows(NamedTuple):
    """Some of the user's rows, as the model gets them."""

    table: InputTable
    positions: NDArray[Any]  # in X


class PrototypeCard(NamedTuple):
    """A model's `Card`, with what the rows add to it."""

    position: int
    name: str
    output: int  # that the effect is on
    effect: float
    share: float
    ranges: dict[int, str]
    nearest: NDArray[Any]  # positions in X


def cards_of(
    pipeline: FittedPipeline, weights: NDArray[Any], sample: ShownRows | None
) -> list[PrototypeCard]:
    """`weights` say for each prototype which columns set it apart. They serve if it has no rule."""
    model = pipeline.model
    lines = []
    cells = model.space.encoding.nearest_cells(model.prototypes)
    if sample is not None:
        found = model.map_rows(
            sample.table, lambda block, D, _: (model.near(block, D), model.reported(D))
        )
        is_near, distances = map(to_host, found)
        cells_of_rows = model.space.encoding.nearest_cells(sample.table.values)
    for card in model.cards():
        k = card.position
        nearest = np.empty(0, int)
        own = cells[k : k + 1]
        if sample is not None:
            order = np.lexsort((distances[:, k], ~is_near[:, k]))
            order = order if model.compares_whole_rows else order[is_near[order, k]]
            nearest = sample.positions[order[:_NEAREST]]
            own = cells_of_rows[is_near[:, k]] if is_near[:, k].any() else own
            if card.share != card.share:
                card = card._replace(share=float(is_near[:, k].mean()))
        if model.compares_whole_rows:
            card = _with_ranges(card, pipeline, own, np.argsort(-weights[k], stable=True))
        name, output = model.verdicts.prototype(k)
        effect = card.effects[output] if len(card.effects) else np.nan
        lines.append(PrototypeCard(k, name, output, effect, card.share, card.ranges, nearest))
    return lines


def as_table(cards: list[PrototypeCard], names: list[Any], ids: NDArray[Any]) -> Table:
    """With these names of the columns and IDs of the rows."""
    table = Table(prototype=np.array([card.position for card in cards], int))
    table["effect"] = np.array([card.effect for card in cards], float)
    table["share"] = np.array([card.share for card in cards], float)
    table["ranges"] = as_objects(rule_of(card.ranges, names) for card in cards)
    return Table(table, nearest=as_objects(ids[card.nearest].tolist() for card in cards))


def _with_ranges(card: Card, pipeline: FittedPipeline, cells: NDArray[Any], order: Any) -> Card:
    """Where most of these cells lie, in the first columns of that order."""
    encoding = pipeline.model.space.encoding
    ranges = {}
    ends = np.full((2, encoding.width), np.nan)
    columns = [j for j in order.tolist() if encoding.is_read[j] and not np.isnan(cells[:, j]).all()]
    for j in columns[:_COLUMNS]:
        known = cells[~np.isnan(cells[:, j]), j]
        ends[:, j] = np.quantile(known, _MIDDLE, method="nearest")
        if encoding.column(j).kind == "unordered":
            ends[:, j] = np.bincount(known.round().astype(int)).argmax()
    values = pipeline.in_users_terms(ends)
    for j in columns[:_COLUMNS]:
        low, high = texts_of(values[:, j].tolist())
        hedge = "mostly " if len(cells) > 1 else "about " * (not encoding.column(j).levels)
        ranges[j] = f"{low} to {high}" if low != high else f"is {hedge}{low}"
    return card._replace(ranges=ranges)
