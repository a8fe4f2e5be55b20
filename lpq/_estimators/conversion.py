"""`convert`: a fitted model in another array library, on another device or in another dtype."""

import copy
import operator
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from array_api_compat import device, is_array_api_obj
from sklearn.utils.validation import check_is_fitted

from lpq._arrays import (
    ON_HOST,
    Array,
    array_namespace,
    as_float,
    floats_like,
    indices_like,
    on_device,
    on_its_device,
    to_host,
)
from lpq._dissimilarities.adapter import is_dissimilarity
from lpq._dissimilarities.contract import arguments_of, rebuilt
from lpq._dissimilarities.mahalanobis import Mahalanobis
from lpq._estimators.arguments import Arguments
from lpq._estimators.base import (
    Estimator,
    Fitted,
    fitted_of,
    is_fitted,
    like_of,
    other_attributes,
    with_fitted,
)
from lpq._model.labelled import LabelledPrototypes
from lpq._model.neighbors import Voters
from lpq._table.frames import column_names
from lpq._table.labels import on_device_of

_Model = TypeVar("_Model")


class FrameOnDevice(NamedTuple):
    """A data frame whose cells go to the device of `like`, once they have been read as numbers."""

    frame: Any
    like: Array


def convert(model: _Model, like: Any) -> _Model:
    """A copy of a fitted model that works on arrays such as `like`. The model stays as it was.

    Parameters
    ----------
    model : fitted lpq estimator, or data frame
        A frame with text or dates cannot lie on a card. What is returned for one lets the `fit` of
        `Classifier` and `Regressor` train there. Their model then takes plain frames.
    like : array
        Any array of the library, device and float dtype to move to; a data frame stands for NumPy.
        Its shape and values do not matter.

    Returns
    -------
    estimator
        It predicts, and can go on training, as if it had been fitted there. Numeric labels that lay
        beside the data move along. Text labels stay in NumPy.

    Examples
    --------
    >>> import lpq
    >>> import numpy as np
    >>> model = lpq.GLVQ().fit([[0, 0], [1, 0], [5, 5], [6, 5]], ["low", "low", "high", "high"])
    >>> lpq.convert(model, like=np.ones(1, np.float32)).prototypes_.dtype
    dtype('float32')
    """
    if not isinstance(model, Estimator) and column_names(model) and is_array_api_obj(like):
        return FrameOnDevice(model, _one_float(like))  # type: ignore[return-value]
    if not isinstance(model, Estimator):
        raise TypeError(
            f"convert takes an lpq estimator, got {type(model).__name__}. Of a Pipeline convert "
            "the lpq step, and of a search its best_estimator_."
        )
    check_is_fitted(model)
    if not is_array_api_obj(like) and not hasattr(like, "columns"):
        raise TypeError(f"like must be an array such as the model is to be given, got {like!r}.")
    if not is_array_api_obj(like):
        like = np.zeros(1)
    with on_its_device(like):
        return _converted(model, _one_float(like))


def _one_float(like: Array) -> Array:
    with on_its_device(like):
        return as_float(array_namespace(like).zeros(1, dtype=like.dtype, device=device(like)))


def moved(model: Any, like: Array, stand_ins: Mapping[type, type] | None = None) -> Any:
    """The model of an estimator, for such arrays. It has only `host_labels`, and no `novelty`.

    Parts of the types in `stand_ins` become those subclasses.
    """
    bare = model
    if isinstance(model, LabelledPrototypes):
        bare = replace(model, labels=None, novelty=None)
    return _Mover(like, [], stand_ins).state(bare)


def _converted(estimator: Estimator, like: Array) -> Any:
    arguments = estimator.get_params(deep=False)
    fitted = fitted_of(estimator)
    mover = _Mover(like, given=list(_arrays_in(list(arguments.values()))))
    model = fitted.model
    twin = copy.copy(estimator)
    for name, value in arguments.items():
        setattr(twin, name, mover.argument(value))
    for name, value in other_attributes(estimator).items():
        setattr(twin, name, mover.state(value) if name == "metric_" else copy.copy(value))
    if isinstance(model, LabelledPrototypes | Voters):
        labels = model.labels
        if on_device(labels) == on_device(like_of(estimator)):  # they lay beside the data
            labels = on_device_of(to_host(labels).copy(), like)
        model = replace(mover.state(replace(model, labels=None)), labels=labels)
    else:
        model = mover.state(model)
    structure = fitted.structure
    if structure == Arguments(estimator).structure():  # it spells out the arguments' arrays
        structure = Arguments(twin).structure()
    return with_fitted(twin, Fitted(model, mover.state(fitted.state), structure))


class _Mover:
    """Copies of nested values, with their arrays in a new place."""

    def __init__(
        self, like: Array, given: list[Array], stand_ins: Mapping[type, type] | None = None
    ) -> None:
        self.stand_ins = stand_ins or {}
        self.like = like
        self.given = [array for array in given if not on_device(array)]
        self.done: dict[int, Any] = {}  # by id, so that an array held twice is moved once

    def state(self, value: Any) -> Any:
        """Something that `fit` made. Its arrays all lie beside the data."""
        if id(value) not in self.done:
            self.done[id(value)] = value, self._moved_state(value)
        return self.done[id(value)][1]

    def argument(self, value: Any) -> Any:
        """An argument of the model or of its dissimilarity. NumPy arrays from the user stay."""
        if _is_array(value):
            stays = not on_device(value) and any(np.array_equal(value, a) for a in self.given)
            return value if stays else self._array(value)
        if isinstance(value, Estimator):
            return _converted(value, self.like) if is_fitted(value) else value
        if type(value) in (list, tuple):
            parts = [self.argument(part) for part in value]
            return value if all(map(operator.is_, parts, value)) else type(value)(parts)
        if not is_dissimilarity(value) or not any(True for _ in _arrays_in(value)):
            return value
        old = arguments_of(value)
        # Mahalanobis keeps its matrix on the host, where it loses no digits.
        move = _off_device if isinstance(value, Mahalanobis) else self.argument
        changes = {name: new for name in old if (new := move(old[name])) is not old[name]}
        return rebuilt(value, changes) if changes else value

    def _moved_state(self, value: Any) -> Any:
        if _is_array(value):
            return self._array(value)
        if isinstance(value, Estimator) or is_dissimilarity(value):
            return self.argument(value)
        if is_dataclass(value) and not isinstance(value, type):
            names = [each.name for each in fields(value) if each.metadata != ON_HOST]
            found = replace(value, **{name: self.state(getattr(value, name)) for name in names})
            if (kind := self.stand_ins.get(type(value))) is None:
                return found
            return kind(**{each.name: getattr(found, each.name) for each in fields(found)})
        if isinstance(value, list | tuple):
            return getattr(value, "_make", type(value))(map(self.state, value))
        return copy.deepcopy(value)

    def _array(self, array: Array) -> Array:
        host = np.array(to_host(array))
        like = self.like
        if host.dtype.kind != "f":
            return indices_like(host, like) if host.dtype.kind == "i" else on_device_of(host, like)
        largest = float(np.abs(host[np.isfinite(host)]).max(initial=0))
        if largest > float(array_namespace(like).finfo(like.dtype).max):
            raise ValueError(
                f"The model holds numbers up to {largest:.3g}, too large for {like.dtype}. Convert "
                "it to float64, or train it on data in smaller units."
            )
        return floats_like(host, like)


def _is_array(value: Any) -> bool:
    return is_array_api_obj(value) and not isinstance(value, np.generic)


def _off_device(value: Any) -> Any:
    return np.array(to_host(value)) if on_device(value) else value


def _arrays_in(value: Any) -> Iterator[Array]:
    """Those in a list, or among the attributes of a dissimilarity, however deep."""
    if _is_array(value):
        yield value
    elif isinstance(value, list | tuple) or is_dissimilarity(value):
        parts = (
            value if isinstance(value, list | tuple) else getattr(value, "__dict__", {}).values()
        )
        for part in parts:
            yield from _arrays_in(part)
