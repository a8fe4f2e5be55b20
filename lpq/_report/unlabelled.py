"""The sections of a report on a clusterer or a detector."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from lpq import plot
from lpq._inspection.explanation.explain import explain
from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.validation.folds import LabelledTable
from lpq._inspection.validation.outcomes import estimator_type
from lpq._inspection.validation.unlabelled import alarms, clusters
from lpq._inspection.validation.unlabelled.rows import UnlabelledTable
from lpq._printing import Table, as_objects
from lpq._report.blocks import SPECTRUM, Block, Grid, Picture, Points
from lpq._report.sections import columns_of, size_of, versions_of
from lpq._report.study import Study

_LISTED = 10  # rows
_OF_CLUSTERS = [
    "Stable clusters need not be natural kinds: the slices of one long cloud come back too.",
    "The clusters were made to differ in these columns, so no test of those differences is valid. "
    "Test them on a column that the model did not get, or on new rows.",
    "Other columns would give other clusters. A site or a batch often makes the clearest ones.",
]
_OF_ALARMS = [
    "An odd row is unlike the training rows. That need not be a fault, and a fault that leaves "
    "these columns as they were goes unseen.",
    "The rate of false alarms holds while the process stays as it was. Rows that are repeats of "
    "one specimen make it look lower, unless they are given as groups.",
]


def shown(model: Any, X: Any, y: Any, options: dict[str, Any]) -> tuple[Any, LabelledTable]:
    """The fitted model that the report is to show, and its rows."""
    rows = UnlabelledTable.of(X, y, options.get("groups"), None, None, 0, False)
    data = rows.data
    train = rows.data.every_row
    try:
        check_is_fitted(model)
    except NotFittedError:
        if estimator_type(model) != "clusterer":
            train = train[alarms.genuine_rows(rows)]
        return data.fitted(clone(model), data.rows(train), train), data
    return model, data


def page_of(study: Study) -> tuple[str, dict[str, list[Block]]]:
    """The title, and the sections by heading."""
    if estimator_type(study.model) == "clusterer":
        title = "Clusters"
        sections = _of_clusters(study)
        cautions = _OF_CLUSTERS
    else:
        title = "A detector of odd rows"
        sections = _of_alarms(study)
        cautions = _OF_ALARMS
    return title, sections | {
        "Data": [size_of(study), *columns_of(study)],
        "What the model does not tell": [Points(cautions)],
        "Versions": versions_of(study),
    }


def _of_clusters(study: Study) -> dict[str, list[Block]]:
    sections: dict[str, list[Block]] = {
        heading: [part if isinstance(part, str) else Grid.of(part) for part in parts]
        for heading, parts in clusters.passages_of(study.result).items()
    }
    if len(study.result.stability) == 1:
        return sections
    caption = "The rows and the clusters' prototypes, in the plane in which those differ most."
    pictures = [Picture.of(plot.projection, study.model, study.data.X, caption=caption)]
    size = {"size": SPECTRUM} if study.is_spectrum else {}
    caption = "Each cluster's prototype."
    pictures.append(Picture.of(plot.prototypes, study.description, caption=caption, **size))
    sections["Pictures"] = [pictures]
    stays = study.result.predictions["stays"]
    if len(rows := np.argsort(stays, stable=True)[: min(_LISTED, np.sum(stays < 1))]):
        table = study.result.predictions.rows(rows)
        table["stays"] = as_objects(f"{share:.0%}" for share in table["stays"])
        text = "These rows stayed with their cluster in the fewest runs."
        sections["Rows in between"] = [text, Grid.of(Table(table, **study.leading_cells(rows)))]
    return sections


def _of_alarms(study: Study) -> dict[str, list[Block]]:
    caption = "Each row under the model that is shown. A row that it was trained on lies lower."
    picture = Picture.of(plot.novelty, study.model, study.data.X, caption=caption, size=SPECTRUM)
    detector = str(FittedPipeline.of(study.model).final).replace("\n\n", ". ").replace("\n", ". ")
    summary = " ".join(alarms.sentences_of(study.result))
    sections: dict[str, list[Block]] = {"Summary": [summary, detector, [picture]]}
    positions, places = alarms.oddest(study.result, _LISTED)
    if len(positions):
        found = explain(study.model, study.data.rows(positions))
        table = Table(row=study.result.predictions["row"][places])
        table["reasons"] = as_objects(" ".join(found.reasons(i, 2)) for i in range(len(places)))
        text = "These rows lay furthest beyond the limit in the test. Look at them first."
        sections["The oddest rows"] = [text, Grid.of(table)]
    return sections
