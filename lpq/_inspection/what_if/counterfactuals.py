"""`counterfactual`: the nearest row that gets another label."""

from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arguments import listed, warn
from lpq._arrays import on_its_device, to_host
from lpq._inspection.what_if.choices import Choices
from lpq._inspection.what_if.goals import Labels, goals_of
from lpq._inspection.what_if.search import Search
from lpq._inspection.what_if.subject import ModelInQuestion
from lpq._printing import Table, as_objects, as_text, cell_text
from lpq._rows.blocks import borrowed_threads
from lpq._table.cells import cells_in, with_cells

_NAMED = 3  # changes in a printed row
_TRIES = 2000  # about as many rows are measured for one, which decides the route


@dataclass(frozen=True, repr=False, eq=False)
class Counterfactuals:
    """What `counterfactual` returns. It prints as a table, with each row's largest changes.

    Attributes
    ----------
    rows : table of the kind, the shape and the index of X
        The counterfactuals. A row for which none was found is as it was in X.
    found : boolean array of shape (n_rows,)
    label, new_label : NumPy arrays of shape (n_rows,)
        What `predict` gives for X, and for `rows`.
    n_changed : array of shape (n_rows,)
        The number of cells that differ from X.
    distance : array of shape (n_rows,)
        The sum of their "size", or NaN if none was found.
    changes : dict of arrays
        A line for each changed cell: its "row" and "feature", its value "from" and "to", and the
        "size" of that in standard deviations of the training rows. Another unordered level has 1.
    row_ids : array of shape (n_rows,)
        The index of a pandas frame, or else the positions.
    """

    rows: Any
    found: NDArray[Any]
    label: NDArray[Any]
    new_label: NDArray[Any]
    n_changed: NDArray[Any]
    distance: NDArray[Any]
    changes: Table
    row_ids: NDArray[Any]

    def __repr__(self) -> str:
        texts = np.split(np.arange(self.n_changed.sum()), np.cumsum(self.n_changed)[:-1])
        changes = np.where(self.found, as_objects(map(self._text, texts)), "none found")
        table = Table(row=self.row_ids, label=self.label)
        table["new label"] = np.where(self.found, as_objects(self.new_label.tolist()), "")
        return repr(Table(table, distance=self.distance, changes=changes))

    def _text(self, lines: NDArray[Any]) -> str:
        features, old, new = (self.changes[title] for title in ("feature", "from", "to"))
        texts = [
            f"{as_text(features[i])} {cell_text(old[i]) or 'blank'} -> "
            f"{cell_text(new[i]) or 'blank'}"
            for i in lines[:_NAMED]
        ]
        return ", ".join(texts) + f" and {len(lines) - _NAMED} more" * (len(lines) > _NAMED)


def counterfactual(model: Any, X: Any, label: Any = None, *, fixed: Any = None) -> Counterfactuals:
    """For each row, a near one that gets another label. Each is verified by ``model.predict``.

    Few cells change, and only to values within the ranges, steps and levels of the training rows.
    Dummies change together, as the levels of one column. Missing cells stay missing. It tells what
    would change the model's answer, which need not change the outcome. The search may miss the very
    nearest, and warns of rows for which it found none.

    Parameters
    ----------
    model : fitted estimator
        An lpq model with prototypes, alone or after scalers, imputers and selectors.
    X : array or data frame of shape (n_rows, n_features)
    label : one label, or one for each row, optional
        The one to reach. By default any other will do. A row that has it stays as it is. For a
        `Regressor` it is a value, which the prediction is to reach or pass.
    fixed : list of columns, optional
        Those that must not change, such as age: by name, or of an array by position.

    Returns
    -------
    Counterfactuals

    Examples
    --------
    >>> import lpq
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [40, 60, 41, 59], "pressure": [118, 119, 141, 142]})
    >>> model = lpq.NearestPrototypeClassifier().fit(X, ["well", "well", "ill", "ill"])
    >>> lpq.counterfactual(model, X[2:3], fixed=["age"]).rows
       age  pressure
    2   41       129
    """
    subject = ModelInQuestion.of(model, X, fixed, "counterfactual", "a goal")
    choices = Choices.of(subject.model.space)
    old_labels = to_host(model.predict(X))
    subject = replace(subject, is_free=choices.free(subject.is_free))
    goals = goals_of(subject.model, label, old_labels)
    cells = choices.cells(subject.rows)
    moved = _searched(subject, choices, cells, goals, ~goals.reached(old_labels))

    def verified(moved: NDArray[Any]) -> tuple[Any, NDArray[Any], NDArray[Any]]:
        with on_its_device(subject.pipeline.model.space.like):
            rows = _in_users_terms(subject, choices, cells, moved, X)
        new_labels = to_host(model.predict(rows))
        return rows, new_labels, goals.reached(new_labels)

    rows, new_labels, found = verified(moved)
    if not found.all():
        rows, new_labels, _ = verified(moved := np.where(found[:, None], moved, cells))
        warn(
            f"No counterfactual was found for the rows {listed(subject.ids[~found].tolist())}, so "
            "they are left as they were. Ask for less, or free more columns and fill gaps."
        )
    sizes = np.where(subject.is_free, choices.sizes(cells, moved), 0.0)
    is_changed = _changed(subject, choices, cells, moved)
    distances = sizes.sum(axis=1)
    sizes = np.where(is_changed, sizes[:, choices.owners], 0.0)
    if choices.dummies:  # two of them share the size of another level
        sizes /= np.maximum(is_changed @ (1 * (choices.owners[:, None] == choices.owners)), 1)
    return Counterfactuals(
        rows=rows,
        found=found,
        label=old_labels,
        new_label=new_labels,
        n_changed=np.count_nonzero(sizes, axis=1),
        distance=np.where(found, distances, np.nan),
        changes=_changes(subject, cells_in(*subject.pipeline.origin(rows)), sizes),
        row_ids=subject.ids,
    )


def _searched(
    subject: ModelInQuestion,
    choices: Choices,
    cells: NDArray[Any],
    goals: Labels,
    is_open: NDArray[Any],
) -> NDArray[Any]:
    """The counterfactuals as `Choices.cells`. Where none is found or needed, the row itself."""
    model = subject.model
    moved = cells.copy()
    measures = [model.distance_function(_TRIES, has_gaps) for has_gaps in (False, True)]
    with borrowed_threads(), np.errstate(all="ignore"):
        for i in np.flatnonzero(goals.wanted.any(axis=1) & is_open).tolist():
            search = Search(
                model=model,
                choices=choices,
                measure=measures[int(np.isnan(subject.rows[i]).any())],
                encoded=subject.rows[i],
                row=cells[i],
                is_free=subject.is_free[i] & (choices.high > choices.low),
                standings=partial(goals.standings, i),
                is_wanted=goals.wanted[i],
            )
            moved[i] = cells[i] if (best := search.best()) is None else best
    return moved


def _changed(
    subject: ModelInQuestion, choices: Choices, cells: NDArray[Any], moved: NDArray[Any]
) -> NDArray[Any]:
    """For each cell of the user's, whether it is to change."""
    has_moved = (subject.is_free & (moved != cells))[:, choices.owners]
    old = subject.model.space.encoding.nearest_cells(subject.rows)
    new = choices.spread(moved)
    is_dummy = np.bincount(choices.owners)[choices.owners] > 1
    return has_moved & (~is_dummy | (np.abs(new - old) > np.ptp(choices.ends, axis=0) / 2))


def _in_users_terms(
    subject: ModelInQuestion, choices: Choices, cells: NDArray[Any], moved: NDArray[Any], X: Any
) -> Any:
    """X with the cells that have moved."""
    is_changed = _changed(subject, choices, cells, moved)
    whole = choices.encoded(np.where(subject.is_free & (moved != cells), moved, choices.low))
    values = subject.pipeline.undone(subject.model.space.encoding.decode(whole))[0]
    digits = np.finfo(whole.dtype).precision - (whole.itemsize > 4)

    def tidy(value: Any, old: Any) -> Any:  # steps of 0.1 and undone scalers leave dust
        if not isinstance(value, float | np.floating):
            return value
        is_dust = isinstance(old, Real) and abs(float(value)) < abs(float(old)) * 10.0**-digits
        return 0.0 if is_dust else float(f"{value:.{digits}g}")

    changes = {
        place: {
            row: tidy(values[row, j], subject.cells[row, j])
            for row in np.flatnonzero(is_changed[:, j]).tolist()
        }
        for j, place in enumerate(subject.places)
        if is_changed[:, j].any()
    }
    return with_cells(X, changes)


def _changes(subject: ModelInQuestion, new: NDArray[Any], sizes: NDArray[Any]) -> Table:
    """Row by row, the largest first."""
    rows, columns = np.nonzero(sizes)
    order = np.lexsort((-sizes[rows, columns], rows))
    rows = rows[order]
    columns = columns[order]
    table = Table(row=subject.ids[rows], feature=as_objects(subject.names)[columns])
    table |= {"from": subject.cells[rows, columns], "to": new[rows, columns]}
    return Table(table, size=sizes[rows, columns])
