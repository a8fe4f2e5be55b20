"""What every estimator does, and the functions by which other packages get at its model."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

import numpy as np
from array_api_compat import is_dask_array
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from lpq._arguments import check_flag
from lpq._arrays import Array, as_dtype_of, floats_like, on_device, on_its_device, to_host
from lpq._dissimilarities.declarations import skips_gaps
from lpq._estimators.arguments import Arguments
from lpq._estimators.plans import is_given_by_p
from lpq._model.items import Items
from lpq._model.labelled import LabelledPrototypes
from lpq._model.neighbors import Neighbors
from lpq._model.prototypes import Prototypes
from lpq._model.space import FeatureSpace
from lpq._registry.names import (
    DISSIMILARITIES,
    REGISTRIES,
    packed_registrations,
    receive_registrations,
    resolve,
)
from lpq._rows.blocks import borrowed_threads
from lpq._search.counts import searched_counts
from lpq._table.classes import Encoder
from lpq._table.frames import column_names
from lpq._table.labels import warn_if_misaligned
from lpq._table.matrices import (
    InputTable,
    check_columns,
    check_same_place,
    first_mismatch,
    refuse_dask,
)
from lpq._table.partitions import Partitions
from lpq._table.reading import without_empty_rows
from lpq._training.costs import SETTLED
from lpq._training.data import TrainingData
from lpq._training.fit import train
from lpq._training.plan import Plan, SpacePlan
from lpq._training.reading import read, read_more
from lpq._training.state import Fit, TrainingState

Model: TypeAlias = Prototypes | Neighbors | Items

PRECOMPUTED = "precomputed"

_MEASURES = "distances", "kneighbors", "transform"  # these take every cell as it is


@dataclass(frozen=True)
class Fitted:
    """What `fit` leaves in an estimator."""

    model: Model
    state: TrainingState | None = None
    structure: dict[str, str] | None = None  # `Arguments.structure`, when training began


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(BaseEstimator):
    """The base of all estimators.

    Attributes
    ----------
    dissimilarity_ : object
        The one that the model predicts with, holding what it adapted or learned.
    mean_ : array of shape (n_features,)
        What is subtracted from each column. Three or more unordered levels count as a column each.
    scale_ : array of shape (n_features,)
        What each column is then divided by. One that was constant in training is left out.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : NumPy array of shape (n_features,)
        Their names, if X had text for those.
    """

    _expects_far_rows: ClassVar[bool] = False  # whether they are no sign of a slip in units
    _drops_wild_cells: ClassVar[bool] = True  # whether its answers take those as missing

    @property
    def mean_(self) -> Array:
        return fitted_of(self).model.space.scaling.mean

    @property
    def scale_(self) -> Array:
        return fitted_of(self).model.space.scaling.scale

    def set_params(self, **params: Any) -> Self:
        """Set arguments. ``dissimilarity__sigma`` sets one of the dissimilarity, even a named one.

        The estimator then holds a new object, and the one that it was given stays as it was. So it
        is for a cost and a penalty.
        """
        for kind, registry in REGISTRIES.items():
            keys = [key for key in params if key.startswith(f"{kind}__") and hasattr(self, kind)]
            if inner := {key.removeprefix(f"{kind}__"): params.pop(key) for key in keys}:
                given = params.get(kind, getattr(self, kind))
                if registry is DISSIMILARITIES:
                    params[kind] = resolve(given).with_params(**inner)._as_given()
                else:
                    params[kind] = registry.resolve(given).set_params(**inner)
        return super().set_params(**params)

    def _plan(self, arguments: Arguments) -> Plan:
        """What an estimator that trains is to do."""
        raise NotImplementedError

    def _train(
        self, X: Any, y: Any, sample_weight: Any, classes: Any = None, *, is_batch: bool = False
    ) -> Self:
        """`fit` and `partial_fit` of the estimators that have a `_plan`."""
        X, y, sample_weight = without_empty_rows(X, y, sample_weight)
        arguments = Arguments(self, is_batch=is_batch)
        plan = self._plan(arguments)
        previous = self._previous_fit(arguments)
        if is_batch:
            refuse_dask(X, "partial_fit")
        elif is_dask_array(X):
            plan = plan.for_chunks()
        encode = partial(plan.task.encode, classes=classes)
        structure = arguments.structure()
        callback = arguments["callback"]

        def call_back(fit: Fit) -> bool:
            answer = callback(with_fitted(draft, Fitted(fit.model, fit.state, structure)))
            return answer is True or answer is np.True_

        with self._draft(X) as draft:
            if previous is None:
                data = draft._read(plan.space, X, y, sample_weight, encode)
            else:
                warn_if_misaligned(X, y=y, sample_weight=sample_weight)
                table = self._table(X, "partial_fit" if is_batch else "fit")
                table = table._replace(values=as_dtype_of(table.values, previous.model.space.like))
                unit = previous.state.weight_unit if is_batch else None
                data = read_more(previous.model.space, table, y, sample_weight, encode, unit)
            is_searched = plan.task.grows and previous is None and not is_batch
            counts = searched_counts(plan, data) if is_searched else None
            fit = train(plan, data, previous, None if callback is None else call_back, counts)
            draft._keep(Fitted(fit.model, fit.state, structure))
        if is_batch and callback is not None:
            call_back(fit)
        return self

    def _previous_fit(self, arguments: Arguments) -> Fit | None:
        """The fit to go on with, if there is one and that is asked for."""
        goes_on = arguments.is_batch or check_flag("warm_start", arguments["warm_start"])
        if goes_on and is_fitted(self):
            fitted = fitted_of(self)
            assert isinstance(fitted.model, Prototypes)
            assert fitted.state is not None
            arguments.check_structure(fitted.structure or {})
            return Fit(fitted.model, fitted.state)
        if arguments.is_batch:
            names = ["early_stopping", "validation_fraction", "n_iter_no_change"]
            names += [] if arguments["tol"] == SETTLED else ["tol"]
            names += [] if arguments["n_init"] == 1 else ["n_init"]
            arguments.refuse(names, "in partial_fit", "use fit")
        return None

    @contextmanager
    def _draft(self, X: Any) -> Iterator[Self]:
        """A copy to fit. The estimator becomes that copy only if nothing fails."""
        draft = copy.copy(self)
        # Overflow shows as a cost or a distance that is not finite, which has a better message.
        with on_its_device(getattr(X, "_meta", X)), borrowed_threads(), np.errstate(all="ignore"):
            yield draft
        self.__dict__ = draft.__dict__

    def _read(
        self,
        plan: SpacePlan,
        X: Any,
        y: Any,
        sample_weight: Any,
        encode: Encoder,
        groups: Any = None,
    ) -> TrainingData:
        """The opening of every new fit: forget the last one, read the data, record its columns."""
        warn_if_misaligned(X, y=y, sample_weight=sample_weight)
        self._forget()
        data = read(plan, X, y, sample_weight, encode, groups)
        validate_data(self, _for_scikit_learn(X, data.space.encoding.width), skip_check_array=True)
        return data

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            del self.__dict__[name]

    def _keep(self, fitted: Fitted) -> None:
        self._fitted = fitted
        if not isinstance(fitted.model, Items):
            self.dissimilarity_ = fitted.model.space.dissimilarity._as_given()
        if fitted.state is not None:
            self.n_iter_ = len(fitted.state.costs) - 1

    def _keep_items(self, items: Items, X: Any) -> None:
        """The end of a fit on given dissimilarities."""
        self._forget()
        self.n_features_in_ = items.count
        if column_names(X):
            validate_data(self, X, skip_check_array=True)
        self._keep(Fitted(items))

    def _as_it_answers(self, model: Any) -> Prototypes:
        """The model under those arguments that may be changed after training."""
        return model

    def _is_precomputed(self) -> bool:
        """Whether X is to hold dissimilarities to the training items."""
        return False

    def _apply(self, method: str, X: Any, function: Callable[[InputTable], Array]) -> Array:
        """A public method's result, from that of a method of the model."""
        if isinstance(model := fitted_of(self).model, Items):
            refuse_dask(X, method)
            with on_its_device(model.like):
                return function(model.table(X, type(self).__name__, method))
        with on_its_device((space := model.space).like):
            table = self._table(X, method)
            if not self._expects_far_rows:
                table = space.screened(table, self._drops_wild_cells and method not in _MEASURES)
            result = table.apply(function)
            if method == "transform" and self._gives_frames():
                return to_host(result)
            return result

    def _gives_frames(self) -> bool:
        """Whether scikit-learn is to make a data frame of `transform`'s result, on the host."""
        own = getattr(self, "_sklearn_output_config", {})
        return own.get("transform", get_config()["transform_output"]) != "default"

    def _table(self, X: Any, method: str) -> InputTable:
        """New rows, if they have the columns of training and lie where the model does."""
        space = fitted_of(self).model.space
        X = self._own_columns(X)
        # scikit-learn reports on names before values, and on values before the width.
        if (names := column_names(X)) and names != space.names:
            self._check_names(_for_scikit_learn(X, 0), names, space.names)
        table = space.encoding.encode(X)
        width = table.values.shape[1]
        if not names and (space.names or width != space.n_features):
            width = space.encoding.width if width == space.n_features else width
            validate_data(self, _for_scikit_learn(X, width), reset=False, skip_check_array=True)
        if not space.encoding.is_numeric and on_device(space.like):  # no card can hold its text
            table = table.mapped(partial(floats_like, like=space.like))
        name = f"The X given to {type(self).__name__}.{method}()"
        mend = "move X, or take the model to it with lpq.convert(model, like=X)"
        check_same_place(table.values, name, space.like, "the model", mend)
        return table

    def _own_columns(self, X: Any) -> Any:
        """Those of a table that the model is to get. By default they must be all, in order."""
        return X

    def _check_names(self, X: Any, names: list[Any], expected: list[Any] | None) -> None:
        """scikit-learn's message names no column that has moved, and it skips numeric names."""
        try:
            validate_data(self, X, reset=False, skip_check_array=True)
        except ValueError as error:
            if not expected:
                raise
            mismatch = first_mismatch(names, "X", expected, "the training data")
            raise ValueError(f"{error} {mismatch}") from None
        check_columns(X, "X", expected, "the training data")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.array_api_support = True
        if self._is_precomputed():
            tags.input_tags.pairwise = tags.input_tags.positive_only = True
            return tags
        tags.input_tags.string = tags.input_tags.categorical = True
        with suppress(ValueError, TypeError):  # `fit` reports a bad argument
            is_lp = is_given_by_p(self.dissimilarity)  # which needs no plugin loaded
            tags.input_tags.allow_nan = is_lp or skips_gaps(resolve(self.dissimilarity))
        if tags.transformer_tags is not None:
            tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        # A search sends an unfitted estimator to a worker and names the dissimilarity only there.
        if not is_fitted(self) and (packed := packed_registrations()):
            return {**state, "_registrations": packed}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        receive_registrations(state.pop("_registrations", {}))
        super().__setstate__(state)

    def __copy__(self) -> Self:
        """A shallow copy, without the work of `__getstate__`."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin


def _for_scikit_learn(X: Any, width: int) -> Any:
    """What it is to take the names and the number of the columns from."""
    X = X.header if isinstance(X, Partitions) else X
    return X if column_names(X) else np.empty((1, width))


_Estimator = TypeVar("_Estimator", bound=Estimator)


def is_own(estimator: Any) -> bool:
    return isinstance(estimator, Estimator)


def has_prototypes(estimator: Any) -> bool:
    """Whether it is one of lpq's, and `prototypes_of` takes it once it is fitted."""
    return isinstance(estimator, Estimator) and hasattr(type(estimator), "distances")


def is_fitted(estimator: Estimator) -> bool:
    return "_fitted" in vars(estimator)


def fitted_of(estimator: Estimator) -> Fitted:
    """Its model and state, or scikit-learn's `NotFittedError`."""
    if not is_fitted(estimator):
        check_is_fitted(estimator, "_fitted")
    return estimator._fitted


def like_of(estimator: Estimator) -> Array:
    """An array of its model's library, device and dtype."""
    model = fitted_of(estimator).model
    return model.like if isinstance(model, Items) else model.space.like


def prototypes_of(estimator: Estimator) -> Prototypes:
    """The model of any estimator but the nearest neighbours, as its arguments have it answer."""
    model = fitted_of(estimator).model
    assert isinstance(model, Prototypes)
    return estimator._as_it_answers(model)


def labelled_of(estimator: Estimator) -> LabelledPrototypes:
    """The model of a classifier with prototypes."""
    model = prototypes_of(estimator)
    assert isinstance(model, LabelledPrototypes)
    return model


def with_fitted(estimator: _Estimator, fitted: Fitted) -> _Estimator:
    """A copy of the estimator that holds this."""
    twin = copy.copy(estimator)
    twin._keep(fitted)
    return twin


def other_attributes(estimator: Estimator) -> dict[str, Any]:
    """What it holds beside its arguments, its `Fitted`, and what follows from that."""
    known = {*estimator.get_params(deep=False), "_fitted", "dissimilarity_", "n_iter_"}
    return {name: value for name, value in vars(estimator).items() if name not in known}


def columns_for(estimator: Estimator, X: Any) -> Any:
    """X, or for an estimator that finds its columns by name, those of them."""
    return estimator._own_columns(X)


def screened_table(estimator: Estimator, X: Any) -> InputTable:
    """`table_for`, with any wild cells dropped as `predict` drops them."""
    table = table_for(estimator, X)
    space = fitted_of(estimator).model.space
    return table._replace(values=without_wild_cells(estimator, space, table.values))


def without_wild_cells(estimator: Estimator, space: FeatureSpace, X: Array) -> Array:
    """The features as the estimator answers on them. `space` is its own, wherever X lies."""
    return space.without_wild_cells(X) if estimator._drops_wild_cells else X


def table_for(estimator: Estimator, X: Any, method: str = "predict") -> InputTable:
    """Rows in memory for the estimator's model, with their columns checked as `predict` does."""
    refuse_dask(X, "This function")
    return estimator._table(X, method)
