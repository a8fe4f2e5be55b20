"""A labelled table with its folds, and fitting a model of any make on some of its rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, get_config
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state, get_tags, indexable
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter
from tqdm import tqdm

from lpq._arguments import check_count, warn
from lpq._arrays import on_device, on_its_device, take_rows, to_host, unmasked
from lpq._estimators.base import is_own
from lpq._inspection.validation.held_out import HeldOut
from lpq._inspection.validation.intervals import Cases
from lpq._inspection.validation.outcomes.classes import ClassOutcome
from lpq._inspection.validation.outcomes.outcome import Outcome
from lpq._table.copies import spread_counts
from lpq._table.frames import column_names, row_ids, select_columns, select_rows
from lpq._table.labels import as_groups, on_device_of, warn_if_misaligned, with_stand_ins
from lpq._table.matrices import refuse_any_dask
from lpq._table.reading import without_empty_rows
from lpq._table.weights import row_weights

_FOLDS = 5
_REPEATS = 3

Fold = tuple[NDArray[Any], NDArray[Any]]
"""The positions of the rows to train on, and of those to test."""


@dataclass(frozen=True)
class LabelledTable:
    """The data of `validate` and `compare`, checked."""

    X: Any
    y: Any  # on a device if it was given there, and else NumPy
    outcome: Outcome
    groups: NDArray[Any] | None  # numbered from 0
    weights: NDArray[Any] | None
    ids: NDArray[Any]  # of the rows

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        groups: Any,
        sample_weight: Any = None,
        kind: type[Outcome] = ClassOutcome,
        fitted: Any = None,
    ) -> Self:
        """With a `fitted` model, y is read as that knows it."""
        refuse_any_dask(X, "Cross-validation")
        X, y, groups, sample_weight = without_empty_rows(X, y, groups, sample_weight)
        warn_if_misaligned(X, y=y, sample_weight=sample_weight)
        X = X if on_device(X) else indexable(unmasked(X))[0]
        rows = X.shape[0] if hasattr(X, "shape") else len(X)
        weights = None if sample_weight is None else row_weights(sample_weight, rows)
        outcome = kind.read(with_stand_ins(y, weights), rows, fitted)
        groups = None if groups is None else as_groups(groups, X, rows)
        with on_its_device(X):
            y = on_device_of(outcome.y, X) if on_device(y) else outcome.y
        return cls(X, y, outcome, groups, weights, row_ids(X, rows))

    def asked_of(self, model: Any, time: float | None) -> Self:
        return replace(self, outcome=self.outcome.asked_of(model, time))

    def with_cases(self, cv: Any) -> Self:
        """A table of counts as its cases, unless the user's own folds refer to its rows."""
        if self.weights is None or self.groups is not None or not (cv is None or np.isscalar(cv)):
            return self
        if not self.outcome.takes_counts:
            return self
        X = self.X if hasattr(self.X, "shape") else np.array(self.X, object)
        rows, weights = spread_counts(X, self.outcome.truth, self.weights)
        if len(rows) == len(self.ids):
            return self
        return replace(
            self.with_labels_of(rows), X=self.rows(rows), weights=weights, ids=self.ids[rows]
        )

    def with_labels_of(self, rows: NDArray[Any]) -> Self:
        """With the outcomes at these positions, and their weights, which often follow those."""
        weights = None if self.weights is None else self.weights[rows]
        return replace(
            self, y=take_rows(self.y, rows), outcome=self.outcome.taken(rows), weights=weights
        )

    def held_out(self, model: Any, rows: Any, positions: NDArray[Any]) -> HeldOut:
        """What a fitted model says of the `rows` at these positions."""
        weights = np.ones(len(positions), int) if self.weights is None else self.weights[positions]
        cases = Cases(weights, positions if self.groups is None else self.groups[positions])
        predicted, scores = self.outcome.answers(model, rows)
        truth = self.outcome.truth[positions]
        has_probabilities = hasattr(model, "predict_proba")
        return HeldOut(positions, truth, predicted, scores, has_probabilities, cases)

    @property
    def classes(self) -> NDArray[Any]:
        return self.outcome.classes

    @property
    def codes(self) -> NDArray[Any]:
        return self.outcome.codes

    @property
    def every_row(self) -> NDArray[Any]:
        return np.arange(len(self.ids))

    def folds(self, cv: Any, random_state: Any) -> list[Fold]:
        """Those of a splitter, a count or a list; by default, repeated stratified ones."""
        splitters = [cv]
        if cv is None:
            splitters = self._default_splitters(check_random_state(random_state))
        elif np.isscalar(cv):
            self._smallest_class(count := check_count("cv, unless a splitter,", cv, least=2))
            splitters = [self._splitter(count, check_random_state(random_state))]
        else:
            is_stratified = isinstance(cv, StratifiedKFold | StratifiedGroupKFold)
            self._smallest_class(cv.n_splits if is_stratified else 0, or_warn=True)
        folds = []
        for splitter in (check_cv(each, self.codes, classifier=True) for each in splitters):
            groups = self.groups if _takes_groups(splitter) else None
            folds += splitter.split(np.empty((len(self.codes), 0)), self.codes, groups)
        if not folds:
            raise ValueError(
                "cv has no folds. A generator such as splitter.split(X, y) is used up after one "
                "call: pass the splitter itself, or a list of its folds."
            )
        return [self._checked(fold) for fold in folds]

    def rows(self, positions: NDArray[Any]) -> Any:
        return select_rows(self.X, positions)

    def given_to(self, model: Any, positions: NDArray[Any], train: NDArray[Any]) -> Any:
        """Those rows. A model of given dissimilarities gets the training items' columns alone."""
        rows = self.rows(positions)
        if not get_tags(model).input_tags.pairwise:
            return rows
        if (shape := np.shape(self.X))[0] != shape[1]:
            raise ValueError(
                f"This model needs the square matrix of all items, got shape {shape}. "
                'To test a fitted one on new items, pass cv="prefit".'
            )
        if on_device(rows):
            return take_rows(rows.T, train).T
        return select_columns(rows if column_names(rows) else np.asarray(rows), train.tolist())

    def fitted(self, model: Any, rows: Any, positions: NDArray[Any]) -> Any:
        """Fit the model itself on the `rows` at these positions. Inner folds get the groups."""
        steps = _last_steps(model)
        options = {}
        if self.groups is not None and _has_grouped_folds(steps[-1][1]):
            options[_routed([name for name, _ in steps[1:]], "groups")] = self.groups[positions]
        if self.weights is not None:
            options[_routed(_way_of_weights(model), "sample_weight")] = self.weights[positions]
        return model.fit(rows, take_rows(self.y, positions), **options)

    def scored(self, scorer: Any, model: Any, rows: Any, positions: NDArray[Any]) -> float:
        """By a scorer of scikit-learn's kind, on the `rows` at these positions."""
        options = {} if self.weights is None else {"sample_weight": self.weights[positions]}
        with config_context(enable_metadata_routing=False):
            return float(scorer(model, rows, take_rows(self.y, positions), **options))

    def _default_splitters(self, random: np.random.RandomState) -> list[Any]:
        self._smallest_class(2)
        count = min(self._smallest_class(_FOLDS, or_warn=True), _FOLDS)
        return [self._splitter(count, random)] * _REPEATS

    def _splitter(self, count: int, random: np.random.RandomState) -> Any:
        """It shuffles, since a table is often sorted by its outcome."""
        kind = StratifiedKFold if self.groups is None else StratifiedGroupKFold
        return kind(count, shuffle=True, random_state=random)

    def _smallest_class(self, folds: int, *, or_warn: bool = False) -> int:
        """How many rows the smallest class has, or how many groups. It should have one a fold."""
        members = self.codes
        unit = "rows"
        if self.groups is not None:
            members = np.unique(np.c_[self.codes, self.groups], axis=0)[:, 0]
            unit = "groups"
        sizes = np.bincount(members)
        if (size := int(sizes.min())) < folds:
            label = self.classes.tolist()[sizes.argmin()]
            whose = f"Class {label!r}"
            mend = "merge or drop that class"
            if len(self.classes) == 1:
                whose = "X"
                mend = f"add {unit}"
            message = f"{whose} has too few {unit} for {folds} folds: {size}."
            if not or_warn:
                raise ValueError(f"{message} Lower cv, or {mend}.")
            warn(f"{message} Its error is a rough guess.")
        return size

    def _checked(self, fold: Fold) -> Fold:
        train, test = (self.every_row[to_host(part) if len(part) else []] for part in fold)
        if self.weights is not None:  # a row of weight 0 is absent
            train, test = (part[self.weights[part] > 0] for part in (train, test))
        if not (len(train) and len(test)):
            raise ValueError(
                "A fold of cv has no rows to train on, or none to test. Drop that fold."
            )
        if self.groups is not None and np.isin(self.groups[test], self.groups[train]).any():
            raise ValueError(
                "cv puts rows of one group on both sides of a fold. Leave cv out, or pass a "
                "splitter that takes groups, such as StratifiedGroupKFold."
            )
        if absent := np.delete(self.classes, self.codes[train]).tolist():
            warn(f"A fold has no training row of the classes {absent}, and cannot predict them.")
        return train, test


def last_step(model: Any) -> Any:
    """Of pipelines within pipelines, or else the model itself."""
    return _last_steps(model)[-1][1]


def in_parallel(
    function: Callable[..., Any],
    jobs: Sequence[tuple[Any, ...]],
    title: str,
    n_jobs: Any,
    verbose: Any,
) -> Iterator[Any]:
    """The result of each job in order, under a progress bar. A job is a model, data, and more."""
    calls = (delayed(_on_device_of_data)(function, *job) for job in jobs)
    results = Parallel(n_jobs, return_as="generator")(calls)
    return iter(tqdm(results, title, len(jobs), leave=False, disable=not verbose))


def _on_device_of_data(
    function: Callable[..., Any], model: Any, data: LabelledTable, *more: Any
) -> Any:
    with on_its_device(data.X):  # a worker's thread begins on the first card
        return function(model, data, *more)


def _last_steps(model: Any) -> list[tuple[str, Any]]:
    steps = [("", model)]
    while isinstance(steps[-1][1], Pipeline):
        steps.append(steps[-1][1].steps[-1])
    return steps


def _routed(way: list[str], name: str) -> str:
    """The argument of `fit` for a step. With metadata routing, scikit-learn finds the way."""
    return name if get_config()["enable_metadata_routing"] else "__".join([*way, name])


def _way_of_weights(model: Any) -> list[str]:
    """The names of the steps to the estimator at the end, through pipelines and searches."""
    if isinstance(model, Pipeline):
        return [model.steps[-1][0], *_way_of_weights(model[-1])]
    if has_fit_parameter(model, "sample_weight"):
        return []
    if hasattr(model, "estimator"):
        return _way_of_weights(model.estimator)
    raise ValueError(f"{type(model).__name__}.fit takes no sample_weight. Leave it out.")


def _has_grouped_folds(model: Any) -> bool:
    return (is_own(model) and has_fit_parameter(model, "groups")) or _takes_groups(
        getattr(model, "cv", None)
    )


def _takes_groups(splitter: Any) -> bool:
    routing = getattr(splitter, "get_metadata_routing", None)
    return routing is not None and bool(routing().consumes("split", ["groups"]))
