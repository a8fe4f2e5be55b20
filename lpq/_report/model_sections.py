"""The sections of a report that show the model itself: its effects and its prototypes."""

from functools import partial
from typing import Any

from lpq import plot
from lpq._inspection.explanation.cards import PrototypeCard
from lpq._inspection.explanation.description import details_of
from lpq._printing import Table, as_objects, as_text, short_text, side_by_side
from lpq._report.blocks import SPECTRUM, Block, Box, Boxes, Grid, Picture
from lpq._report.study import Study
from lpq.plot._effects import Sheet
from lpq.plot._panels import Panel, limits_of

# The most of each that a report shows.
_PANELS = 12
_CARDS = 8
_CLASSES = 8

_PANEL = 3.4, 2.5  # inches


def effects(study: Study) -> list[Block]:
    sheet = Sheet(study.description, study.result)
    band = " A band is the spread among the models of the validation." * study.result.is_refitted
    if study.is_spectrum:
        caption = (
            f"How much {sheet.verdicts.unit} changes if one channel alone is a standard deviation "
            f"higher. The grey line is a typical spectrum.{band}"
        )
        return [[Picture.of(sheet.draw_spectrum, caption=caption, size=SPECTRUM)]]
    panels = list(map(sheet.panel, shown := sheet.leading(_PANELS)))

    def draw(panel: Panel, ax: Any) -> None:
        sheet.draw(panel, ax, limits_of(panels))
        sheet.name_outputs(ax, sheet.codes_of(panel))

    assert study.description.importances is not None
    what = f"what one column adds to {sheet.verdicts.unit}"
    if sheet.verdicts.multiplies:
        what = f"the factor by which one column multiplies {sheet.verdicts.multiplies}"
    text = (
        f"Each picture shows {what}, on average over the "
        f"other columns. Grey bars show where the training rows lie.{band}"
    )
    if sheet.verdicts.unit.startswith("the log-odds"):
        text += " Adding 0.7 doubles the odds, and adding 2.3 makes them ten times as large."
    if len(shown) < len(sheet.names):
        share = study.description.importances[shown].sum()
        amount = f"{share:.0%}" if share < 0.995 else "over 99%"
        text += (
            f" These {len(shown)} of the {len(sheet.names)} columns have {amount} of the effect."
        )
    captions = (f"The effect of {as_text(panel.name)}" for panel in panels)
    pictures = zip(panels, captions, strict=True)
    return [
        text,
        [Picture.of(partial(draw, panel), caption=c, size=_PANEL) for panel, c in pictures],
    ]


def prototypes(study: Study) -> list[Block]:
    found = study.description
    cards = details_of(study.description).cards.fit
    if study.compares_whole_rows:
        cards = sorted(cards, key=lambda card: -card.share)
        text = (
            "The model compares each row with made-up cases, its prototypes, and goes by the "
            f"nearest. It has {len(cards)}. One may exaggerate, so each is told by the rows that "
            "it stands for: the ranges hold 80% of them."
        )
    elif cards:
        text = (
            f"The model has found {_counted(len(cards), 'group')} of rows that the columns' own "
            "effects do not fit. The effects above already hold the average of that."
        )
    else:
        text = "No group of rows needed a prototype, so the effects above are the whole model."
    text += f" These are the first {_CARDS}." * (len(cards) > _CARDS)
    if found.units_after is not None:
        text += f" Values are those after the step “{found.units_after}”."
    blocks: list[Block] = [text, Boxes([_card(study, card) for card in cards[:_CARDS]])]
    if "survival curves" in details_of(found).model.offers:
        caption = "The training rows that are still without the event, after Kaplan and Meier."
        blocks.append([Picture.of(plot.survival, study.model, caption=caption)])
    if study.is_spectrum:
        caption = (
            f"{'The prototypes' if study.compares_whole_rows else 'Typical cases'} as spectra."
        )
        blocks.append([Picture.of(plot.prototypes, found, caption=caption, size=SPECTRUM)])
    elif typical := sorted(set(range(len(found.prototypes))) - {card.position for card in cards}):
        table = Table(column=study.names(study.shown))
        cells = found.prototypes[typical[:_CLASSES]]
        for k, texts in zip(typical, side_by_side(cells[:, study.shown]), strict=False):
            table[f"typical {as_text(found.prototype_labels.tolist()[k]) * (len(typical) > 1)}"] = (
                texts
            )
        blocks += ["These are the medians and commonest levels in training.", Grid.of(table)]
    return blocks


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _card(study: Study, card: PrototypeCard) -> Box:
    verdicts = details_of(study.description).model.verdicts
    unit = verdicts.unit
    if len(verdicts.outputs) > 1:
        unit = f"the log-odds of {verdicts.outputs[card.output]}"
    size = short_text(float(f"{abs(card.effect):.2g}"))
    share = f"{card.share:.0%}" if card.share >= 0.01 else f"{card.share:.1%}"
    way, side = ("raises", "above") if card.effect > 0 else ("lowers", "below")
    does = f"{way} {unit} by {size}"
    if verdicts.multiplies:
        does = verdicts.effect(card.effect, {})
    text = f"It {does} in rows like the following. In training, those were {share}."
    text += " None of these rows is." * (not len(card.nearest))
    if study.compares_whole_rows:
        text = f"It stands for {share} of the rows. At it, {unit} is {size} {side} the average."
    ranges = [f"{as_text(study.names(j))} {own}" for j, own in card.ranges.items()]
    nearest = Table({"nearest rows": as_objects(map(as_text, study.data.ids[card.nearest]))})
    nearest |= study.leading_cells(card.nearest, list(card.ranges))
    return Box(card.name[0].upper() + card.name[1:], text, ranges, Grid.of(nearest))
