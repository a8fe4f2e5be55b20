"""The sections of a report, in words for a reader who knows the subject and not the method."""

import platform
from collections import Counter
from datetime import date
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context

from lpq import plot
from lpq._inspection.explanation.description import details_of
from lpq._inspection.validation.cohort import shift_in_words, shift_sizes
from lpq._inspection.validation.findings import STEADY
from lpq._inspection.validation.results import recalibration_in_words, scores_in_words
from lpq._printing import Table, as_objects, as_text, side_by_side
from lpq._report import model_sections
from lpq._report.blocks import Block, Grid, Picture, Points
from lpq._report.study import Study
from lpq._version import __version__

# The most of each that a report lists.
_LEVELS = 4
_WARNINGS = 10
_WORST = 10
_SHIFTS = 12

_SHIFTED = 0.25  # standard deviations, from which a difference between cohorts is named


def sections_of(study: Study) -> dict[str, list[Block]]:
    """By heading."""
    with config_context(array_api_dispatch=False):
        summary = _summary(study)
        validation = _validation(study)
    sections: dict[str, list[Block]] = {
        "Summary": summary,
        "Effects": model_sections.effects(study),
        "Prototypes": model_sections.prototypes(study),
        "Validation": validation,
        "How these rows differ": _shift(study),
        "Findings": _findings(study),
        "Data": [size_of(study), Grid.of(study.data.outcome.overview()), *columns_of(study)],
        "Worst mistakes": _mistakes(study),
        "What the model does not tell": [Points([*_cautions(study), *study.data.outcome.CAUTIONS])],
        "Versions": versions_of(study),
    }
    return {heading: blocks for heading, blocks in sections.items() if blocks}


def _summary(study: Study) -> list[Block]:
    result = study.result
    data = study.data
    how = result.protocol
    if result.is_refitted:
        runs = len(next(iter(result.scores.values())))
        how += (
            f" The model was trained anew {runs} times, each time without some of these "
            f"{len(data.ids)} rows, and tested on those."
            + " The rows of a group were held out together."
            * (data.groups is not None)
        )
        how += " The scores and findings are those models'. The effects and prototypes are "
        how += "those of one trained on all rows." if study.is_fresh else "the given model's."
    how += " Rows count by their weights." * (data.weights is not None)
    headline = f"On the rows that it was tested on, {data.outcome.headline(study.held_out)}"
    lines = result.recalibration
    if not result.beats_baseline and lines is not None and (lines["slope_low"] > 0).any():
        headline += (
            " It orders these rows better than chance, but its answers do not clearly beat that "
            "baseline. See its calibration, under Validation."
        )
    elif not result.beats_baseline:
        headline += " It is not clearly better than that baseline, so its effects may be chance."
    table = scores_in_words(result)
    table = Table(
        score=table["score"],
        model=table["pooled" if "pooled" in table else "model"],
        baseline=table["baseline"],
    )
    table["meaning"] = as_objects(data.outcome.SCORES[name].meaning for name in result.scores)
    return [how.strip(), headline, Grid.of(table), *_leading(study), *_shifted(study)]


def _validation(study: Study) -> list[Block]:
    result = study.result
    outcome = study.data.outcome
    blocks = list[Block]()
    if "over the runs" in (table := scores_in_words(result)):
        blocks += [
            "The summary pools the rows of all runs. These are the means of the runs' own scores, "
            "with their standard deviations.",
            Grid.of(Table({title: table[title] for title in ("score", "over the runs")})),
        ]
    for passage in outcome.passages(study.held_out, study.threshold):
        blocks.append(passage if isinstance(passage, str) else Grid.of(passage))
    if result.recalibration is not None and not np.isnan(result.recalibration["intercept"]).all():
        blocks += [
            "Well calibrated answers have the slope 1 and the intercept 0. A lower slope means "
            "that they are too extreme, and a higher intercept that they are too low. In brackets "
            "are 95% intervals.",
            Grid.of(recalibration_in_words(result.recalibration)),
        ]
    pictures = outcome.PICTURES.items()
    return [
        *blocks,
        [Picture.of(getattr(plot, name), result, caption=text) for name, text in pictures],
    ]


def _shifted(study: Study) -> list[str]:
    if (shift := study.result.shift) is None:
        return []
    names = list(map(as_text, shift["feature"][shift_sizes(shift) >= _SHIFTED]))
    if not names:
        return ["In no column do these rows differ much from the training rows."]
    more = f" and {len(names) - _LEVELS} more" * (len(names) > _LEVELS)
    return [f"These rows differ from the training rows in {', '.join(names[:_LEVELS])}{more}."]


def _shift(study: Study) -> list[Block]:
    if (shift := study.result.shift) is None:
        return []
    text = (
        "Each column has its median, or the share of the level that differs most. The difference "
        f"is that of the means, in standard deviations: from about {_SHIFTED} on it is notable."
    )
    text += f" These {_SHIFTS} columns differ most." * (len(shift["feature"]) > _SHIFTS)
    return [text, Grid.of(shift_in_words(shift.rows(slice(_SHIFTS))))]


def _mistakes(study: Study) -> list[Block]:
    order, table = study.data.outcome.mistakes(study.held_out)
    if not len(worst := order[:_WORST]):
        return ["No row was misjudged."]
    table = Table(row=study.result.predictions["row"], **table).rows(worst)
    table |= study.leading_cells(np.unique(study.held_out.rows)[worst])
    text = "These rows were furthest off in the test. Look at them first for a wrong entry."
    return [text, Grid.of(table)]


def _found(study: Study) -> tuple[Table, NDArray[Any]]:
    """The first findings or bands, and their names."""
    if not study.is_spectrum:
        found = study.result.findings().rows(slice(len(study.shown)))
        return found, as_objects(map(as_text, found["feature"]))
    found = study.result.bands().rows(slice(len(study.shown)))
    ends = zip(found["from"], found["to"], strict=True)
    return found, as_objects(f"{as_text(first)} to {as_text(last)}" for first, last in ends)


def _leading(study: Study) -> list[str]:
    found, names = _found(study)
    bands = "the bands " * study.is_spectrum
    if not study.result.is_refitted:
        return [
            f"It leans most on {bands}{', '.join(names[found['in_top'] > 0][:3]) or 'no column'}."
        ]
    if not len(steady := names[found["in_top"] >= STEADY][:3]):
        return ["No column led in most of the runs, so read the findings with care."]
    return [f"Run after run, the models leaned most on {bands}{', '.join(steady)}."]


def size_of(study: Study) -> str:
    data = study.data
    gaps = study.cells[1]
    text = f"There are {len(gaps)} rows"
    text += "" if data.groups is None else f" in {data.groups.max() + 1} groups"
    text += f". The model reads {gaps.shape[1]} columns" + ", a spectrum" * study.is_spectrum
    if gaps.any():
        count = gaps.any(axis=1).sum()
        return f"{text}. There are gaps in {count} of the rows, and {gaps.mean():.1%} of all cells."
    return f"{text}. No cell is missing."


def columns_of(study: Study) -> list[Block]:
    values, gaps = study.cells
    shown = study.shown
    blocks = list[Block]()
    if not study.is_spectrum:
        table = Table(column=study.names(shown), missing=gaps[:, shown].sum(axis=0))
        table["values"] = as_objects(_range(values[~gaps[:, j], j].tolist()) for j in shown)
        some = [f"These are {len(shown)} of the columns."] * (len(shown) < gaps.shape[1])
        blocks += [*some, Grid.of(table)]
    if study.warnings:
        blocks += ["Reading and training gave these warnings:", Points(study.warnings[:_WARNINGS])]
    return blocks


def _range(cells: list[Any]) -> str:
    if not any(isinstance(cell, str) for cell in cells):
        return (
            " to ".join(side_by_side(as_objects([min(cells), max(cells)])[:, None])[:, 0])
            if cells
            else ""
        )
    levels = Counter(cells).most_common()
    text = ", ".join(f"{level} ({count})" for level, count in levels[:_LEVELS])
    return text + f" and {len(levels) - _LEVELS} more" * (len(levels) > _LEVELS)


def _findings(study: Study) -> list[Block]:
    found, names = _found(study)
    what = "band" if study.is_spectrum else "column"
    if "level" in found:
        pairs = zip(names, found["level"], strict=True)
        names = as_objects(name if level is None else f"{name} = {level}" for name, level in pairs)
    table = Table({what: names, "importance": found["importance"]})
    text = f"The importance is a {what}'s share in how far the model's answers move."
    if study.result.is_refitted:
        table["among the first"] = as_objects(f"{share:.0%}" for share in found["in_top"])
        first = "three" if study.is_spectrum else "five"
        text += f" Trust one that is among the first {first} in most runs."
    if "p_value" in found:
        table["p-value"] = found["p_value"]
    sides = study.data.outcome.sides
    signs = (np.nan_to_num([found[kind + side] for side in sides]) for kind in ("direction", "use"))
    *_, use = ways = study.data.outcome.ways(*signs)
    table |= Table(ways, **{use: np.where(_turning(study, found), "see its effect", ways[use])})
    if not found["against_data"].any():
        return [text, Grid.of(table)]
    table["against the data"] = np.where(found["against_data"], "yes", "")
    against = (
        f"Where it says yes, the model uses a {what} the other way round than these rows alone "
        f"would suggest. It may serve to correct a related {what}, and is no marker by itself."
    )
    return [text, Grid.of(table), against]


def _turning(study: Study, found: Table) -> list[bool]:
    """For each of these findings, whether its effect goes both ways."""
    names = study.description.feature_names
    curves = details_of(study.description).curves.fit
    if study.is_spectrum or curves is None:
        return [False] * len(found["importance"])
    return [name in names and curves[names.index(name)].turns for name in found["feature"]]


def _cautions(study: Study) -> list[str]:
    rows, columns = study.cells[1].shape
    cautions = [
        "It shows what goes together, not what causes what. Changing a value need not change the "
        "outcome.",
        "A column with little importance may still matter: a related one may have taken its place.",
        "The scores hold for rows like these. Another site, instrument or year needs a test of its "
        "own, and beyond the ranges of these rows the answers are guesses.",
        "If this model was picked among many by these rows, its scores are somewhat too good.",
    ]
    if not study.result.is_refitted:
        cautions.append(
            "It cannot tell a case that was in training with other values, or a few training rows "
            "among many new ones. Those would make the scores too good."
        )
    if study.data.groups is None:
        cautions.append(
            "Each row was taken for a case of its own. If some are repeats of one patient or "
            "specimen, the scores and their intervals promise too much."
        )
    if columns > rows and study.result.p_values is None:
        cautions.append(
            "With more columns than rows, chance alone gives some a high importance. The findings "
            "were not tested against shuffled outcomes."
        )
    if study.cells[1].any():
        cautions.append(
            "It takes a gap to say nothing, though a test may be skipped for a reason."
            if study.compares_whole_rows
            else "It learns from gaps, so it holds only where cells go missing for like reasons."
        )
    return cautions


def versions_of(study: Study) -> list[Block]:
    versions = {"lpq": __version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in ("numpy", "scipy", "scikit-learn")}
    table = Table(program=as_objects(versions), version=as_objects(versions.values()))
    return [f"Written on {date.today()} for the model {study.model!r}.", Grid.of(table)]
