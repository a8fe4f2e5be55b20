"""Whether models of some of the rows find the same clusters."""

import warnings
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.validation import check_is_fitted

from lpq._arrays import to_host
from lpq._inspection.validation.folds import Fold, LabelledTable
from lpq._inspection.validation.unlabelled.rows import UnlabelledTable
from lpq._model.profiles import PROFILE_LEGEND, Profiles, ProfileWords
from lpq._printing import Table, as_frames, as_objects, whole_text
from lpq._rows.agreement import counterparts, recovery
from lpq._table.reading import Clues, fit_encoding

_HALVINGS = 5  # how often the rows are cut in two
_SHOWN = 15  # the most columns that are printed

_MOST_SIDE_BY_SIDE = 12  # clusters


class ClusterValidation:
    """What `validate` returns for a clusterer. It prints as a short report. All arrays are NumPy's.

    Attributes
    ----------
    model : fitted estimator
        The one whose clusters were tested: the given one, or a clone that was fitted on all rows.
    clusters : dict of arrays
        Each "cluster" with its "rows" and its "stability": the mean Jaccard index with the most
        alike cluster of each run. From 0.85 on it is stable, and below 0.6 it is no finding.
    stability : array of shape (n_clusters,)
    agreement, agreement_std : float
        The adjusted Rand index between that model and a run's, over the runs.
    n_clusters : array of shape (n_runs,)
        How many clusters had rows in each run.
    predictions : dict of arrays
        Each "row" with its "cluster", and the share of the runs in which it "stays" there.
    profiles : dict of arrays
        For each "cluster" and "feature" the "median" and the quartiles, or a "level" and its
        "share". The "contrast" with the other rows is Cliff's δ, from −1 to 1.
    adjusted_rand : float or None
        With y: the index between the clusters and those labels, which `crosstab` counts.
    """

    def __init__(self, model: Any, rows: UnlabelledTable, runs: list[NDArray[Any]]) -> None:
        self.model = model
        data = rows.data
        names, labels = np.unique(to_host(model.predict(data.X)), return_inverse=True)
        count = len(names)
        self.stability = np.mean([recovery(labels, run, count) for run in runs], axis=0)
        self.clusters = Table(cluster=names, rows=np.bincount(labels), stability=self.stability)
        self.n_clusters = np.array([len(np.unique(run)) for run in runs])
        stays = np.mean([counterparts(labels, run, count)[labels] == run for run in runs], axis=0)
        self.predictions = Table(row=data.ids, cluster=names[labels], stays=stays)
        self.adjusted_rand = None
        self.crosstab = None
        with config_context(array_api_dispatch=False):
            agreements = [adjusted_rand_score(labels, run) for run in runs]
            if rows.known is not None:
                self.adjusted_rand = float(adjusted_rand_score(rows.known, labels))
                self.crosstab = _crosstab(names[labels], rows.known)
        self.agreement = float(np.mean(agreements))
        self.agreement_std = float(np.std(agreements))
        self._words = _words_of(data.X, labels, names)
        self.profiles = self._words.numbers()

    def to_frames(self) -> dict[str, Any]:
        """ "clusters", "profiles", "predictions" and any "crosstab", as pandas frames."""
        names = "clusters", "profiles", "predictions", "crosstab"
        return as_frames({name: getattr(self, name) for name in names})

    def __repr__(self) -> str:
        parts = (part for parts in passages_of(self).values() for part in parts)
        return "\n\n".join(part if isinstance(part, str) else whole_text(part) for part in parts)


def passages_of(result: ClusterValidation) -> dict[str, list[str | Table]]:
    """The result in words, by heading."""
    words = result._words
    count = len(result.stability)
    runs = len(result.n_clusters)
    tally = Counter(result.n_clusters.tolist()).most_common()
    counts = ", ".join(f"{number} in {times}" for number, times in tally)
    summary: list[str | Table] = [
        f"The model was fitted anew {runs} times, each time on some of these rows. The number of "
        f"clusters was {counts} of those runs."
    ]
    if count == 1:
        summary.append("On all rows it has one cluster, so it found no subtypes.")
    else:
        summary += [
            f"Their agreement with its {count} clusters was {result.agreement:.2f} ± "
            f"{result.agreement_std:.2f}: 1 is perfect, and 0 is chance. A cluster's stability is "
            "how well they found it again, from 0 to 1.",
            words.overview(result.clusters["rows"], result.stability),
        ]
    found = {"Summary": summary}
    if count <= _MOST_SIDE_BY_SIDE:
        columns = words.leading_columns()
        some = f" These {_SHOWN} columns differ most." * (len(columns) > _SHOWN)
        found["The clusters"] = [PROFILE_LEGEND + some, words.table(columns[:_SHOWN])]
    if result.crosstab is not None:
        text = f"The clusters' agreement with the labels in y is {result.adjusted_rand:.2f}."
        found["Beside the known labels"] = [text, result.crosstab]
    return found


def validate_clusterer(model: Any, rows: UnlabelledTable) -> ClusterValidation:
    """By default each run gets half of the rows."""
    data = rows.data
    if not hasattr(model, "predict"):
        raise TypeError(f"{type(model).__name__} has no predict. Take one such as lpq.Clusterer.")
    if isinstance(rows.cv, str):
        raise ValueError("Stability needs refitting, so a clusterer takes no cv='prefit'.")
    splitters = [2] * _HALVINGS if rows.cv is None else [rows.cv]
    folds = [fold for cv in splitters for fold in data.folds(cv, rows.random)]
    try:
        check_is_fitted(model)
    except NotFittedError:
        model = data.fitted(clone(model), data.X, data.every_row)
    return ClusterValidation(model, rows, rows.each(_labels_of_all, model, folds))


def _labels_of_all(model: Any, data: LabelledTable, fold: Fold) -> NDArray[Any]:
    """Under a model of the fold's training rows."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # as of a level it lacks
        return to_host(data.fitted(clone(model), data.rows(fold[0]), fold[0]).predict(data.X))


def _words_of(X: Any, labels: NDArray[Any], names: NDArray[Any]) -> ProfileWords:
    """In the user's own columns, whatever the steps of a pipeline make of those."""
    with warnings.catch_warnings(action="ignore"):  # the model has warned already
        encoding, table = fit_encoding(X, Clues(keeps_ranks=True))
    profiles = Profiles.of(to_host(table.values).astype(float), labels, len(names), encoding)
    return ProfileWords(profiles, encoding, names)


def _crosstab(clusters: NDArray[Any], known: NDArray[Any]) -> Table:
    counts = pd.crosstab(known, clusters)
    each = {f"cluster {name}": counts[name].to_numpy() for name in counts}
    return Table(label=as_objects(counts.index), **each)
