"""`panels`: how few columns suffice, with their choice made inside each fold."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier

from lpq._arguments import check_count
from lpq._arrays import on_device
from lpq._inspection.explanation.explain import toward_classes
from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.validation.comparison import mean_with_interval, ratio_of_rows
from lpq._inspection.validation.folds import (
    Fold,
    LabelledTable,
    in_parallel,
    last_step,
)
from lpq._inspection.validation.outcomes import outcome_for
from lpq._inspection.validation.runs import Run, run_of_fitted
from lpq._inspection.validation.scoring import Scoring
from lpq._inspection.validation.uses import directions_in
from lpq._metrics.column_groups import take_columns
from lpq._printing import Table, as_objects
from lpq._table.cells import cells_in, with_constant
from lpq._table.frames import column_names, select_columns

_SIZES = 1, 2, 3, 5, 10, 20, 50, 200


@dataclass(frozen=True, repr=False, eq=False)
class Panels:
    """What `panels` returns. It prints as its two tables, which ``pandas.DataFrame`` takes.

    Attributes
    ----------
    table : dict of arrays
        For each "size": the score, its "spread" over the runs, and its "difference" from that of
        all columns, with the "low" and the "high" end of a 95 % interval as in `compare`.
    markers : dict of arrays
        Each "feature" in the order of its choice on all rows, so the first ten are the panel of
        ten. "in <size>" is the share of the runs whose panel of that size had it.
    scores : array of shape (n_sizes, n_runs)
    """

    table: Table
    markers: Table
    scores: NDArray[Any]

    def __repr__(self) -> str:
        head = f"{self.scores.shape[1]} runs; differences from all columns, with 95 % intervals"
        return f"{head}\n{self.table!r}\n\n{self.markers.rows(slice(10))!r}"


def panels(
    model: Any,
    X: Any,
    y: Any,
    *,
    sizes: Any = None,
    cv: Any = None,
    groups: Any = None,
    scoring: Any = "auto",
    n_jobs: int | None = None,
    random_state: Any = 0,
    verbose: bool = True,
) -> Panels:
    """The score against the size of a panel of markers, and how often each marker was chosen.

    Each fold fits the model on all columns, keeps the best, and fits it again, from size to size.
    No choice sees the rows that it is tested on. The best columns are the one in which the classes
    differ most, and those whose contributions speak most for the right class.

    Parameters
    ----------
    model : classifier
        One of lpq's with prototypes, or a Pipeline or a search that takes any number of columns.
    X, y, cv, groups, n_jobs, random_state, verbose
        As in `validate`.
    sizes : list of int, optional
        By default 1, 2, 3, 5, 10, 20, 50 and 200, as far as X has more. All columns come too.
    scoring : str or callable, default="auto"
        As in `compare`.

    Returns
    -------
    Panels

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> result = lpq.panels(lpq.GRLVQ(), X, y, sizes=[1, 3], cv=3, verbose=False)
    >>> result.table["size"].tolist(), "proline" in result.markers["feature"][:3]
    ([1, 3, 13], True)
    """
    outcome_for(model, "model")
    if not is_classifier(model):
        raise TypeError(
            "panels is for classifiers. For a regressor, read the findings of validate."
        )
    data = LabelledTable.of(X, y, groups)
    judge = Scoring.of(scoring, data.outcome)
    if any(name.endswith("blind_to") and v is not None for name, v in model.get_params().items()):
        raise ValueError("blind_to refers to all columns, and panels drops some. Leave it out.")
    if not (on_device(data.X) or column_names(data.X)):
        data = replace(data, X=np.asarray(data.X))
    sizes = _sizes(sizes, width := data.X.shape[1])
    ratio = ratio_of_rows(folds := data.folds(cv, random_state))
    every = data.every_row
    jobs = [(model, data, fold, sizes, judge.scorer) for fold in [*folds, (every, every[:0])]]
    *paths, final = in_parallel(_eliminated, jobs, "Choosing panels", n_jobs, verbose)

    scores = np.array(
        [judge.scores(data.outcome, [path.runs[size] for path in paths]) for size in sizes]
    )
    gaps = [mean_with_interval(own - scores[-1], ratio)[:3] for own in scores[:-1]]
    table = Table({"size": np.array(sizes), judge.title: scores.mean(1), "spread": scores.std(1)})
    table |= zip(("difference", "low", "high"), np.array([*gaps, [np.nan] * 3]).T, strict=True)
    names = as_objects(column_names(X) or (f"x{i}" for i in range(width)))
    ranks = np.array([np.argsort(path.order) for path in paths])
    markers = Table({f"in {size}": np.mean(ranks < size, axis=0) for size in sizes[:-1]})
    return Panels(table, Table(feature=names, **markers).rows(final.order), scores)


class _Path(NamedTuple):
    runs: dict[int, Run]  # by size
    order: NDArray[Any]  # of the columns; each panel is a beginning of it


def _sizes(given: Any, width: int) -> list[int]:
    if given is None:
        return [size for size in _SIZES if size < width] + [width]
    sizes = {check_count("Each of sizes", size) for size in np.atleast_1d(given).tolist()}
    if max(sizes, default=0) > width:
        raise ValueError(f"sizes has {max(sizes)}, but X has {width} columns. Leave it out.")
    return sorted(sizes | {width})


def _eliminated(
    model: Any, data: LabelledTable, fold: Fold, sizes: list[int], scorer: Any
) -> _Path:
    train, test = fold
    order = np.arange(sizes[-1])
    runs = {}
    for size in reversed(sizes):
        kept = np.sort(order[:size])
        own = replace(data, X=_panel(data.X, kept.tolist(), order[size:].tolist()))
        fitted = own.fitted(_narrowed(model, size), rows := own.rows(train), train)
        if len(test):
            runs[size] = run_of_fitted(fitted, own, own.rows(test), test, scorer)
        order[:size] = kept[_ranked(fitted, own, rows, train, size)]
    return _Path(runs, order)


def _narrowed(model: Any, size: int) -> Any:
    """A clone whose Ω has no more rows than the panel has columns."""
    narrowed = clone(model)
    if getattr(last := last_step(narrowed), "n_components", None) is not None:
        last.set_params(n_components=min(last.n_components, size))
    return narrowed


def _panel(X: Any, kept: list[int], dropped: list[int]) -> Any:
    """Those columns. A row that lacks them all gets a constant too, and so the commonest class."""
    if not dropped:
        return X
    select = take_columns if on_device(X) else select_columns
    if not pd.isna(cells_in(X, kept)).all(axis=1).any():
        return select(X, kept)
    return with_constant(select(X, kept + dropped[:1]), len(kept))


def _ranked(model: Any, data: LabelledTable, rows: Any, train: NDArray[Any], size: int) -> Any:
    """The positions of the first `size` columns, the most useful first."""
    pipeline = FittedPipeline.with_prototypes(model, "panels")
    names, kept = pipeline.columns(data.X)
    if names != pipeline.input_names(data.X):
        raise ValueError(
            "panels needs a model that keeps the columns of X apart, and a step of this one makes "
            "new ones. Leave that step out, or apply it to X first if it learns nothing from y."
        )
    differences, supports = np.zeros((2, len(names)))
    table = pipeline.table(rows)
    directions, keys = directions_in(pipeline.model.space, table.values, data, train)
    columns = kept[[column for column, _ in keys]]
    np.maximum.at(differences, columns, np.nan_to_num(np.abs(directions)).max(axis=0))
    codes = np.searchsorted(pipeline.final.classes_, data.classes[data.codes[train]])
    supports[kept] = toward_classes(pipeline.model, table, codes).mean(axis=0)
    supports[differences[:size].argmax()] = np.inf  # a single marker has none to correct it
    return np.lexsort((-differences[:size], -supports[:size]))
