"""The sections that only the report of a classifier has."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq import plot
from lpq._inspection.findings import NOTABLE
from lpq._printing import Table, as_objects
from lpq._report.blocks import Block, Grid, Picture
from lpq._report.study import WORST, Study

_RATES = {"sensitivity": "sensitivity", "specificity": "specificity", "ppv": "PPV", "npv": "NPV"}

CAUTIONS = [
    "Probabilities and predictive values hold where the classes are as common as in these rows. "
    "Where one is rarer, more of the rows that are taken for it will be false alarms."
]


def headline(study: Study) -> str:
    result, (low, high) = study.result, study.result.auc_interval
    commonest = np.bincount(study.data.codes, study.data.weights)
    return (
        f"On rows that it had not seen, the model was right in {result.accuracy:.1%} of the cases. "
        f"Always answering “{result.classes[commonest.argmax()]}” would be right in "
        f"{commonest.max() / commonest.sum():.1%}. Its AUC is {result.auc:.3f} (95% interval "
        f"{low:.3f} to {high:.3f}), where 0.5 is chance and 1 is perfect."
    )


def outcomes(study: Study) -> Grid:
    sizes = np.bincount(study.data.codes)
    shares = as_objects(f"{share:.1%}" for share in sizes / sizes.sum())
    return Grid.of(Table({"class": study.data.classes, "rows": sizes, "share": shares}))


def validation(study: Study) -> list[Block]:
    result, rates = study.result, study.result.rates(study.threshold)
    table = Table({"class": result.classes})
    table["AUC"] = _with_intervals(result.class_auc, *result.class_auc_intervals.T)
    for name, title in _RATES.items():
        table[title] = _with_intervals(*(rates[name + end] for end in ("", "_low", "_high")))
    taken = "that the model predicts"
    if study.threshold is not None:
        taken = f"whose probability is at least {study.threshold:g}"
    pictures = [
        Picture.of(
            plot.confusion_matrix,
            result,
            caption="What the rows of each class were taken for. Off the diagonal are mistakes.",
        ),
        Picture.of(
            plot.roc,
            result,
            caption="The ROC curve: members found against false alarms, for every threshold.",
        ),
        Picture.of(
            plot.calibration,
            result,
            caption="Calibration. On the diagonal, a probability of 0.8 comes true 8 times in 10.",
        ),
    ]
    return [
        "Next is each class against the rest, with 95% intervals. A row is taken for a class "
        f"{taken}. Sensitivity is the share of the class that is found, and specificity the share "
        "of the rest that is cleared. The positive and negative predictive values, PPV and NPV, "
        "say how often a yes and a no are right.",
        Grid.of(table),
        pictures,
    ]


def mistakes(study: Study) -> list[Block]:
    found, labels = study.result.predictions, study.result.classes.tolist()
    P = np.column_stack([found[f"probability {label}"] for label in labels])
    rows = study.held_out_rows
    own = P[np.arange(len(P)), study.data.codes[rows]]
    if not len(wrong := np.flatnonzero(found["true"] != found["predicted"])):
        return ["No row was misjudged in most of the runs that held it out."]
    worst = wrong[np.argsort(own[wrong], stable=True)[:WORST]]
    table = Table({name: found[name][worst] for name in ("row", "true", "predicted")})
    table["probability of the true class"] = own[worst]
    table |= study.leading_cells(rows[worst])
    return [
        f"{len(wrong)} of the {len(P)} rows were misjudged when they were held out. The model was "
        "surest of these. Look at them first for a wrong label or a wrong entry.",
        Grid.of(table),
    ]


def directions(study: Study, found: Table) -> Table:
    """For some findings or bands: in words, where each is high and what the model makes of that."""
    labels = as_objects(study.result.classes.tolist())
    table = Table()
    for kind, title in ("direction", "highest in"), ("use", "more speaks for"):
        values = np.nan_to_num([found[f"{kind} {label}"] for label in labels])
        is_notable = values.max(axis=0) > NOTABLE * values.max()
        table[title] = np.where(is_notable, labels[values.argmax(axis=0)], "no clear class")
    return table


def _with_intervals(*figures: NDArray[Any]) -> NDArray[Any]:
    return as_objects(
        "" if np.isnan(value) else f"{value:.2f} ({low:.2f} to {high:.2f})"
        for value, low, high in zip(*figures, strict=True)
    )
