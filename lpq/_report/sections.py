"""The sections of a report, in words for a reader who knows the subject and not the method."""

import platform
from collections import Counter
from datetime import date
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq import plot
from lpq._arrays import to_host
from lpq._inspection.findings import STEADY
from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.scoring import score_summary
from lpq._inspection.spectra import FEW
from lpq._printing import Table, as_objects, as_text, short_text, side_by_side
from lpq._report import classes, quantities
from lpq._report.blocks import WIDTH, Block, Grid, Picture, Points
from lpq._report.study import Study
from lpq._version import __version__

_PROTOTYPES, _LEVELS, _WARNINGS = 12, 4, 10  # that are listed
_SPECTRUM = 6.4, 3.8  # inches

_SCORES = {
    "accuracy": ("accuracy", "the share of right answers"),
    "balanced_accuracy": ("balanced accuracy", "the same if all classes count alike"),
    "auc": ("AUC", "how often a member outranks another row"),
    "log_loss": ("log loss", "the error of the probabilities; 0 is best"),
    "brier": ("Brier score", "their squared error; 0 is best"),
    "r2": ("R²", "the share of the variance that is explained"),
    "rmse": ("RMSE", "the root of the mean squared error"),
    "mae": ("MAE", "the mean size of an error"),
    "coverage": ("coverage", "the share of the rows within their 90% interval"),
}


def sections_of(study: Study) -> dict[str, list[Block]]:
    """By heading."""
    kind: Any = quantities if study.data.is_regression else classes
    return {
        "Summary": [kind.headline(study), *_leading(study)],
        "Data": [_size(study), kind.outcomes(study), *_columns(study)],
        "Validation": [*_scores(study), *kind.validation(study)],
        "Prototypes": _prototypes(study),
        "Findings": _findings(study, kind),
        "Worst mistakes": kind.mistakes(study),
        "What the model does not tell": [Points(_cautions(study) + kind.CAUTIONS)],
        "Versions": _versions(study),
    }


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
    if "in_top" not in found:
        return []
    if not len(steady := names[found["in_top"] >= STEADY][:3]):
        return ["No column led in most of the runs, so read the findings with care."]
    return [
        f"Run after run, it leaned most on {'the bands ' * study.is_spectrum}{', '.join(steady)}."
    ]


def _size(study: Study) -> str:
    data, gaps = study.data, study.cells[1]
    text = f"There are {len(gaps)} rows"
    text += "" if data.groups is None else f" in {data.groups.max() + 1} groups"
    text += f". The model reads {gaps.shape[1]} columns" + ", a spectrum" * study.is_spectrum
    if gaps.any():
        return (
            f"{text}. {gaps.any(axis=1).sum()} rows have gaps, in {gaps.mean():.1%} of all cells."
        )
    return f"{text}. No cell is missing."


def _columns(study: Study) -> list[Block]:
    (values, gaps), shown, blocks = study.cells, study.shown, list[Block]()
    if not study.is_spectrum:
        table = Table(column=study.names(shown), missing=gaps[:, shown].sum(axis=0))
        table["values"] = as_objects(_range(values[~gaps[:, j], j].tolist()) for j in shown)
        some = [f"These {len(shown)} columns count most."] * (len(shown) < gaps.shape[1])
        blocks += [*some, Grid.of(table)]
    if study.warnings:
        blocks += ["Training gave these warnings:", Points(study.warnings[:_WARNINGS])]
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


def _scores(study: Study) -> list[Block]:
    scores, data = study.result.scores, study.data
    titles, meanings = map(as_objects, zip(*(_SCORES[name] for name in scores), strict=True))
    return [
        f"The model was trained anew {len(next(iter(scores.values())))} times, each time without "
        "some of the rows, and tested on those. "
        + "The rows of a group were held out together. " * (data.groups is not None)
        + "Rows count by their weights. " * (data.weights is not None)
        + "The spread is the standard deviation over these runs.",
        Grid.of(Table(score_summary(scores), score=titles, meaning=meanings)),
    ]


def _prototypes(study: Study) -> list[Block]:
    found, shown = study.description, study.shown
    text = (
        f"The model compares each row with made-up cases, its prototypes. It has "
        f"{len(found.prototypes)}. One may exaggerate the rows that it stands for."
    )
    if not FittedPipeline.of(study.model).model.compares_whole_rows:
        text = (
            "The model adds up an effect of each column, and of any groups of rows that it has "
            f"found. These are {len(found.prototypes)} typical cases: the medians and commonest "
            "levels of such a group, of a class, or of all rows."
        )
    if found.units_after is not None:
        text += f" Their values are those after the step “{found.units_after}”."
    if study.is_spectrum:
        caption = "The prototypes as spectra."
        return [text, [Picture.of(plot.prototypes, found, caption=caption, size=_SPECTRUM)]]
    table = Table(column=study.names(shown))
    labels = found.prototype_labels
    if study.data.is_regression:
        labels = to_host(FittedPipeline.of(study.model).final.prototype_values_)
        text += " Beside the number of each stands its outcome."
    for k, label in enumerate(labels.tolist()[:_PROTOTYPES]):
        table[f"{k}: {short_text(label)}"] = side_by_side(found.prototypes[:, shown])[k]
    text += f" The table has the first {_PROTOTYPES}." * (len(found.prototypes) > _PROTOTYPES)

    def draw(ax: Any) -> None:
        plot.prototypes(found, top=len(shown), ax=ax)

    caption = "How far each prototype lies from the average row, in the columns that count most."
    size = WIDTH, 1.4 + len(shown) * max(0.22, 0.11 * min(len(found.prototypes), 4))
    return [text, Grid.of(table), [Picture.of(draw, caption=caption, size=size)]]


def _findings(study: Study, kind: Any) -> list[Block]:
    (found, names), what = _found(study), "band" if study.is_spectrum else "column"
    if "level" in found:
        pairs = zip(names, found["level"], strict=True)
        names = as_objects(name if level is None else f"{name} = {level}" for name, level in pairs)
    table, blocks = Table({what: names}), list[Block]()
    if "relevance" in found:
        table["relevance"] = found["relevance"]
        table["among the first"] = as_objects(f"{share:.0%}" for share in found["in_top"])
        caption = "The relevances, with their spread over the runs."
        size = WIDTH, 1 + 0.22 * min(len(study.result.relevances), FEW)
        size = _SPECTRUM if study.is_spectrum else size
        blocks += [
            f"A relevance is a {what}'s share in the model's answers. Trust a {what} that is among "
            f"the first {'three' if study.is_spectrum else 'five'} in most runs.",
            [Picture.of(plot.relevances, study.result, caption=caption, size=size)],
        ]
    if "p_value" in found:
        table["p-value"] = found["p_value"]
    table |= kind.directions(study, found)
    if not found["against_data"].any():
        return [*blocks, Grid.of(table)]
    table["against the data"] = np.where(found["against_data"], "yes", "")
    against = (
        f"Where it says yes, the model uses a {what} the other way round than the data alone would "
        f"suggest. It then serves to correct a related {what}, and is no marker by itself."
    )
    return [*blocks, Grid.of(table), against]


def _cautions(study: Study) -> list[str]:
    rows, columns = study.cells[1].shape
    cautions = [
        "It shows what goes together, not what causes what. Changing a value need not change the "
        "outcome.",
        "A column with little relevance may still matter: a related one may have taken its place.",
        "The scores hold for rows like these. Another site, instrument or year needs a test of its "
        "own, and beyond the ranges of these rows the answers are guesses.",
        "If this model was picked among many on the same rows, its scores are somewhat too good.",
    ]
    if study.data.groups is None:
        cautions.append(
            "Each row was taken for a case of its own. If some are repeats of one patient or "
            "specimen, the scores are too good."
        )
    if columns > rows and study.result.p_values is None:
        cautions.append(
            "With more columns than rows, chance alone gives some a high relevance. The findings "
            "were not tested against shuffled outcomes."
        )
    if study.cells[1].any():
        cautions.append(
            "It takes a gap to say nothing, though a test may be skipped for a reason."
            if FittedPipeline.of(study.model).model.compares_whole_rows
            else "It learns from gaps, so it holds only where cells go missing for like reasons."
        )
    return cautions


def _versions(study: Study) -> list[Block]:
    versions = {"lpq": __version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in ("numpy", "scipy", "scikit-learn")}
    table = Table(program=as_objects(versions), version=as_objects(versions.values()))
    return [f"Written on {date.today()} for the model {study.model!r}.", Grid.of(table)]
