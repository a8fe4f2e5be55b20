"""Labels as users give them, and as they get them back. They are small, so they go to the host."""

from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
from array_api_compat import device
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.utils import column_or_1d

from lpq._arguments import warn
from lpq._arrays import Array, array_namespace, on_device, to_host, unmasked
from lpq._table.events import refuse_events
from lpq._table.frames import as_vector, has_index
from lpq._table.spelling import Spellings, key_for


def on_device_of(labels: NDArray[Any], X: Array) -> Array:
    """The labels in the library and on the device of X, unless it has no type for them."""
    xp = array_namespace(X)
    dtype = xp.__array_namespace_info__().dtypes(device=device(X)).get(labels.dtype.name)
    if dtype is None and labels.dtype.kind == "i" and (labels == labels.astype(np.int32)).all():
        dtype = xp.int32
    return labels if dtype is None else xp.asarray(labels, dtype=dtype, device=device(X))


def take_labels(labels: Array, index: Array) -> Array:
    """The labels at these positions, in their own kind of array."""
    return array_namespace(labels).take(labels, index if on_device(labels) else to_host(index))


def warn_if_misaligned(X: Any, **others: Any) -> None:
    """Warn of pandas objects that hold the same rows in different orders."""
    for name, other in others.items():
        if not (has_index(X) and has_index(other)):
            continue
        if not X.index.equals(other.index) and set(X.index) == set(other.index):
            warn(
                f"X and {name} have their indexes in different orders, and rows are paired by "
                f"position. Pass {name}.loc[X.index] to pair them by index."
            )


def as_labels(y: Any, name: str = "y", first_row: int = 0) -> NDArray[Any]:
    """Labels of one type, none of them missing, as a NumPy vector."""
    if y is None:
        raise ValueError("A classifier requires y to be passed, but the target y is None.")
    # NumPy would turn the numbers and NaNs of a list that has any text into text.
    is_list = isinstance(y, list | tuple)
    labels = np.array(unmasked(y), dtype=object) if is_list else as_vector(y)
    if labels.dtype.kind == "T":  # text of any length, which scikit-learn does not know
        labels = labels.astype(object)
    refuse_events(labels, name)
    with config_context(array_api_dispatch=False):
        labels = column_or_1d(labels, warn=True)
    if labels.dtype.kind == "O":
        _refuse_missing(labels, name, pd.isna(labels), first_row)
        kinds = {type(value) for value in labels}
        _check_sortable(labels, kinds, name)
        is_plain = all(
            kind in (bool, int, float, str, bytes) or issubclass(kind, np.generic) for kind in kinds
        )
        if is_plain and (is_list or not any(issubclass(kind, str) for kind in kinds)):
            labels = np.array(labels.tolist())
    if labels.dtype.kind in "fmM":
        _refuse_missing(labels, name, ~np.isfinite(labels), first_row)
    if is_text(labels):
        blanks = [label for label in set(labels) if not label.strip()]
        _refuse_missing(labels, name, np.isin(labels, blanks), first_row)
    return labels


def is_text(labels: NDArray[Any]) -> bool:
    """Whether these labels, which have one type, are plain text."""
    return labels.dtype.kind in "OU" and all(type(each) is str for each in labels[:1].tolist())


def spelt_as(labels: NDArray[Any], classes: NDArray[Any]) -> NDArray[Any]:
    """Text that differs from a class only in case or spaces becomes that class."""
    if not (is_text(labels) and is_text(classes)):
        return labels
    places, distinct = pd.factorize(labels)
    spellings = Spellings(classes.tolist())
    found = [spellings.place(label, "y") for label in distinct]
    known = [old if i != i else classes[int(i)] for old, i in zip(distinct, found, strict=True)]
    return np.array(known, object if labels.dtype == object else None)[places]


def as_targets(y: Any, rows: int, like: Array = None) -> NDArray[Any]:
    """A finite number for each of that many rows, which the dtype of `like` can hold."""
    if y is None:
        raise ValueError("A regression requires y to be passed, but the target y is None.")
    refuse_events(cells := as_vector(y))
    with config_context(array_api_dispatch=False):
        cells = column_or_1d(cells, warn=True)
    if len(cells) != rows:
        raise ValueError(f"X has {rows} rows and y has {len(cells)} values. Give one a row.")
    try:
        if cells.dtype.kind in "cmM":
            raise ValueError(f"it has {cells.dtype}")
        targets = np.where(pd.isna(cells), np.nan, cells.astype(object)).astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Unknown label type: y does not hold numbers ({error}). Convert it, or for classes "
            "use lpq.Classifier."
        ) from None
    most = np.finfo(float).max if like is None else array_namespace(like).finfo(like.dtype).max
    if (is_bad := ~(np.abs(targets) <= float(most))).any():
        row = is_bad.argmax()
        raise ValueError(
            f"y has {targets[row]} in row {row}, and must be neither NaN nor infinity in the dtype "
            "of X. Drop that row, or give it a value."
        )
    return targets


def with_stand_ins(y: Any, weights: NDArray[Any] | None) -> Any:
    """A row of weight 0 is absent, so its rate may be 0/0. It gets another row's."""
    if y is None or weights is None or weights.all():
        return y
    if (cells := as_vector(y)).dtype.kind != "f" or cells.shape != weights.shape:
        return y
    is_void = (weights == 0) & ~np.isfinite(cells)
    return np.where(is_void, cells[weights.argmax()], cells) if is_void.any() else y


def as_groups(groups: Any, X: Any, rows: int) -> NDArray[Any]:
    """The group of each of the rows of X, numbered from 0."""
    if np.isscalar(groups):
        raise TypeError(
            f"groups must have a value for each row, got {groups!r}. For a column, pass "
            f"groups=frame[{groups!r}], and leave that column out of X."
        )
    warn_if_misaligned(X, groups=groups)
    groups = as_labels(groups, "groups")
    if is_text(groups):  # two spellings of a specimen must not be parted
        groups = pd.Series(groups).map(key_for(pd.unique(groups).tolist())).to_numpy()
    numbers = np.unique(groups, return_inverse=True)[1]
    if len(numbers) != rows:
        raise ValueError(f"X has {rows} rows and groups has {len(numbers)}. Give one a row.")
    return numbers


def comparable_labels(y: Any, classes: NDArray[Any], rows: int) -> NDArray[Any]:
    """`as_labels`, for the true labels of that many rows, to compare predictions with."""
    labels = as_labels(y)
    if len(labels) != rows:
        raise ValueError(f"X has {rows} rows and y has {len(labels)} labels. Give one label a row.")
    theirs, ours = (each[:1].tolist()[0] for each in (labels, classes))
    if _kind(labels[0]) != _kind(classes[0]):
        raise ValueError(
            f"y has labels such as {theirs!r}, and the model's classes are such as {ours!r}, so "
            "none could be right. Convert y to the type that the model was trained on."
        )
    if labels.dtype.kind == "f" and (labels != labels.round()).any():
        raise ValueError("y holds continuous values, and no labels. Pass each row's class.")
    return spelt_as(labels, classes)


def _kind(label: Any) -> type:
    """Labels of different kinds are never equal."""
    if isinstance(label, Number | np.bool_) and not isinstance(label, np.timedelta64):
        return Number
    return next((kind for kind in (str, bytes) if isinstance(label, kind)), object)


def _check_sortable(labels: NDArray[Any], kinds: set[type], name: str) -> None:
    if len({issubclass(kind, str) for kind in kinds}) > 1:
        raise TypeError(f"{name} mixes text and numbers. Convert the labels to one type.")
    try:
        sorted(set(labels.tolist()))
    except TypeError as error:
        raise TypeError(
            f"The labels in {name} cannot be sorted ({error}). Convert them to text or to integers."
        ) from None


def _refuse_missing(y: NDArray[Any], name: str, missing: NDArray[Any], first_row: int) -> None:
    if missing.any():
        row = missing.argmax()
        raise ValueError(
            f"{name} has {str(y[row]).strip() or 'a blank'} in row {first_row + row}, which is no "
            "label. Drop or label that row."
        )
