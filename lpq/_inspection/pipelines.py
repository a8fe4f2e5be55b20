"""Reaching the model at the end of pipelines and searches, and its columns in the user's terms."""

import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    PowerTransformer,
    QuantileTransformer,
    RobustScaler,
    StandardScaler,
)
from sklearn.utils.validation import check_is_fitted

from lpq._arrays import to_host
from lpq._estimators.base import (
    columns_for,
    fitted_of,
    has_prototypes,
    is_own,
    prototypes_of,
    screened_table,
)
from lpq._estimators.conversion import convert
from lpq._model.prototypes import Prototypes
from lpq._table.frames import column_names
from lpq._table.matrices import InputTable, check_columns

_SCALERS = (
    MaxAbsScaler,
    MinMaxScaler,
    PowerTransformer,
    QuantileTransformer,
    RobustScaler,
    StandardScaler,
)

_WHO_OFFERS = {
    "labels": "a classifier or a clusterer",
    "probabilities": "a classifier or a Clusterer",
    "effects": "a classifier or a regressor",
    "survival curves": "a Survival",
    "a goal": "a classifier, a clusterer or a Regressor",
    "a limit": "a NoveltyDetector",
}


class Columns(NamedTuple):
    """The features that a model could have had, and the positions of those that it got."""

    names: list[Any]
    kept: NDArray[Any]

    @property
    def kept_names(self) -> list[Any]:
        return [self.names[i] for i in self.kept]

    @classmethod
    def all_of(cls, names: list[Any]) -> Self:
        return cls(names, np.arange(len(names)))


@dataclass(frozen=True)
class FittedPipeline:
    """The fitted steps that rows pass through, by name, and the estimator that gets them."""

    steps: tuple[tuple[str, Any], ...]
    final: Any

    @classmethod
    def of(cls, model: Any) -> "FittedPipeline":
        if isinstance(model, FrozenEstimator):
            return cls.of(model.estimator)
        if isinstance(model, Pipeline):
            rest = cls.of(model[-1])
            return cls((*_flattened(model.steps[:-1]), *rest.steps), rest.final)
        return (
            cls.of(model.best_estimator_) if hasattr(model, "best_estimator_") else cls((), model)
        )

    @classmethod
    def with_prototypes(cls, model: Any, caller: str) -> "FittedPipeline":
        """For a fitted model that ends in one of lpq's with prototypes."""
        if hasattr(model, "fit"):
            check_is_fitted(model)
        pipeline = cls.of(model)
        if not pipeline.has_prototypes:
            raise TypeError(
                f"{caller} needs an lpq model with prototypes made of features, such as GMLVQ, "
                "alone or at the end of a Pipeline or a search. "
                f"It got {type(pipeline.final).__name__}."
            )
        return pipeline

    @classmethod
    def offering(cls, offer: str, model: Any, caller: str) -> "FittedPipeline":
        """For a fitted model that ends in one of lpq's which `offers` that."""
        pipeline = cls.with_prototypes(model, caller)
        if offer not in pipeline.model.offers:
            kind = type(pipeline.final).__name__
            raise TypeError(f"{caller} needs {_WHO_OFFERS[offer]}, got {kind}. Use explain.")
        return pipeline

    @property
    def has_prototypes(self) -> bool:
        return has_prototypes(self.final)

    @property
    def model(self) -> Prototypes:
        """That of the final estimator, if it `has_prototypes`."""
        return prototypes_of(self.final)

    def table(self, X: Any) -> InputTable:
        """The rows as that model answers on them."""
        return screened_table(self.final, self.transform(X))

    def transform(self, X: Any) -> Any:
        """The rows as the final estimator gets them."""
        for _, step in self.steps:
            X = step.transform(X)
        return X

    def converted(self, like: Any) -> Prototypes:
        """A copy of `model` for such arrays."""
        return prototypes_of(convert(self.final, like))

    def input_names(self, X: Any = None) -> list[Any]:
        """Those of the columns that the first step takes, as in X or in training, if any."""
        known = _input_names(self.steps[0][1] if self.steps else self.final)
        if not self.steps and is_own(self.final):
            known = fitted_of(self.final).model.space.names or known
            X = None if X is None else columns_for(self.final, X)
        check_columns(X, "X", known, "the training data")
        return column_names(X) or known or _numbered("x", self._widths()[0])

    def columns(self, X: Any = None) -> Columns:
        """Named as in X or in training, as far as the steps keep the columns apart."""
        columns = Columns.all_of(self.input_names(X))
        widths = self._widths()
        for (name, step), width, seen in zip(self.steps, widths[1:], self._outputs(), strict=True):
            columns = _after(columns, name, step, width, seen)
        return columns

    def undone(self, rows: NDArray[Any]) -> tuple[NDArray[Any], str | None]:
        """Rows of the final estimator's columns, back through each step that acts column by column.

        The second result is the name of the step that could not be undone, if there is one.
        """
        rows, count = self._undone(rows)
        return rows, self.steps[count - 1][0] if count else None

    def prototypes(self) -> tuple[NDArray[Any], str | None]:
        """Those of `model`, in NumPy and `undone`."""
        return self.undone(self._host_prototypes())

    def in_users_terms(self, cells: NDArray[Any]) -> NDArray[Any]:
        """From `Encoding.cells` to rows in the units of `prototypes`."""
        encoding = self.model.space.encoding
        count = self._undone(self._host_prototypes())[1]
        later = replace(self, steps=self.steps[count:])
        return later._undone(encoding.decode(encoding.features(cells)), keeps_gaps=True)[0]

    def frozen(self) -> "FittedPipeline":
        """A copy that stays as it is if the user's model is fitted again."""
        return FittedPipeline(copy.deepcopy(self.steps), copy.copy(self.final))

    def origin(self, X: Any) -> tuple[Any, list[int]]:
        """X in the units of `prototypes`, and where each of their columns lies in it."""
        count = self._undone(self._host_prototypes())[1]
        positions = np.arange(self._widths()[-1])
        for _, step in reversed(self.steps[count:]):
            if hasattr(step, "get_support"):
                positions = step.get_support(indices=True)[positions]
        X = replace(self, steps=self.steps[:count]).transform(X)
        return X if self.steps else columns_for(self.final, X), positions.tolist()

    def _host_prototypes(self) -> NDArray[Any]:
        return self.model.space.encoding.decode(to_host(self.model.prototypes).astype(float))

    def _undone(self, rows: NDArray[Any], keeps_gaps: bool = False) -> tuple[NDArray[Any], int]:
        """With the number of steps that remain."""
        wide = rows
        kept = np.arange(rows.shape[1])
        outputs = self._outputs()
        for count, (_, step) in reversed(list(enumerate(self.steps, 1))):
            if hasattr(step, "get_support"):
                chosen = step.get_support(indices=True)
                kept, values = chosen[kept], wide[:, kept]
                wide = np.full((len(rows), step.n_features_in_), np.nan, rows.dtype)
                wide[:, kept] = values
                continue
            given = _input_names(step)
            seen = outputs[count - 1]
            moves_columns = seen != given and bool(set(seen) & set(given))
            # No step is undone on levels and dates.
            earlier = None if moves_columns or rows.dtype == object else _inverse(step, wide)
            if earlier is None or (np.isnan(earlier[:, kept]).any() and not keeps_gaps):
                return wide[:, kept], count
            wide = earlier
        return wide[:, kept], 0

    def _widths(self) -> list[int]:
        """Of each step's input. One that does not say is taken to keep the number of columns."""
        widths: list[Any] = [getattr(step, "n_features_in_", None) for _, step in self.steps]
        widths.append(self.final.n_features_in_)
        return [next(w for w in widths[i:] if w) for i in range(len(widths))]

    def _outputs(self) -> list[list[Any]]:
        """The names of each step's columns, as the next step recorded them. They may be none."""
        return [_input_names(step) for _, step in (*self.steps, ("", self.final))[1:]]


def _input_names(step: Any) -> list[Any]:
    """Those of the columns that it was fitted on. lpq also keeps names that are not text."""
    if is_own(step):
        names = fitted_of(step).model.space.names or []
        return [] if names == list(range(len(names))) else names  # pandas' default means nothing
    return list(getattr(step, "feature_names_in_", []))


def _flattened(steps: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    found = []
    for name, step in steps:
        if isinstance(step, Pipeline):
            found += _flattened(step.steps)
        elif hasattr(step, "transform"):  # not "passthrough", nor a sampler that acts in fit alone
            found.append((name, step))
    return found


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{i}" for i in range(count)]


def _after(columns: Columns, name: str, step: Any, width: int, seen: list[Any]) -> Columns:
    """The columns after a step. `seen` are their names at the next step, which settle any doubt."""
    if hasattr(step, "get_support"):
        return columns._replace(kept=columns.kept[step.get_support()])
    places = dict(zip(columns.kept_names, columns.kept, strict=True))
    if seen and len(places) == len(columns.kept) and all(each in places for each in seen):
        return columns._replace(kept=np.array([places[each] for each in seen]))
    if not hasattr(step, "get_feature_names_out"):
        if seen:
            return Columns.all_of(seen)
        return columns if width == len(columns.kept) else Columns.all_of(_numbered(name, width))
    given = list(getattr(step, "feature_names_in_", map(str, columns.kept_names)))
    names = list(step.get_feature_names_out(given))
    if names == given:
        return columns
    places = dict(zip(given, columns.kept, strict=True))
    if all(each in places for each in names):
        return columns._replace(kept=np.array([places[each] for each in names]))
    return Columns.all_of(names)


def _inverse(step: Any, rows: NDArray[Any]) -> NDArray[Any] | None:
    """None unless the step keeps its columns and can be undone."""
    from sklearn.impute import KNNImputer, SimpleImputer  # a sixth of the time of `import lpq`

    if getattr(step, "n_features_in_", rows.shape[1]) != rows.shape[1]:
        return None
    if isinstance(step, SimpleImputer | KNNImputer):
        return rows
    if isinstance(step, FunctionTransformer):  # without an inverse_func it would claim the identity
        inverse = step.inverse_func
        options = step.inv_kw_args or {}
        return None if inverse is None else np.asarray(inverse(rows, **options), dtype=float)
    if not isinstance(step, _SCALERS):
        return None
    unnamed = copy.copy(step)  # with names, it would warn that these rows have none
    vars(unnamed).pop("feature_names_in_", None)
    return unnamed.inverse_transform(rows.copy())
