"""Labels, and how many prototypes each gets. They are small, so they are handled on the host."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import device
from numpy.typing import NDArray
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from lpq._arguments import check_count, warn
from lpq._arrays import Array, array_namespace, on_device, to_host
from lpq._blocks import row_slices
from lpq._estimators.weights import class_weights, row_weights


class Labels(NamedTuple):
    """The rows that have weight, by class."""

    classes: NDArray[Any]
    codes: NDArray[Any]  # each row's position in `classes`; meaningless where its weight is 0
    weights: NDArray[Any]
    kept: NDArray[Any]  # the rows that have weight


def encode(
    y: Any, rows: int, sample_weight: Any, class_weight: Any, classes: NDArray[Any] | None = None
) -> Labels:
    """Check labels and weights. Unless `classes` are given, one without weight counts as absent."""
    y = as_labels(y)
    # Text takes many bytes a row, so y is never copied whole.
    parts = [np.unique(y[block]) for block in row_slices(len(y), 1)]
    present = np.unique(np.concatenate([y[:0], *parts]))
    if classes is None:
        check_classification_targets(y if len(parts) < 2 else as_repeating(present))
    if len(y) != rows:
        raise ValueError(f"X has {rows} rows and y has {len(y)} labels. Give one label a row.")
    codes, weights = np.searchsorted(present, y), row_weights(sample_weight, rows)
    if class_weight is not None:
        totals = np.bincount(codes, weights)
        weights = weights * class_weights(class_weight, present, totals, classes)[codes]
    found = present[np.bincount(codes, weights) > 0]
    if len(found if classes is None else classes) < 2 or not len(found):
        what = f"only one class, {found.tolist()[0]!r}" if len(found) else "no class"
        among = "" if weights.all() else " whose weight is not zero"
        raise ValueError(f"y has {what}{among}. A classifier needs rows of at least two.")
    if classes is None:
        classes = found
    elif unknown := [label for label in found.tolist() if label not in classes.tolist()]:
        raise ValueError(
            f"y has the labels {unknown}, but the model's classes are {classes.tolist()}. "
            "Drop those rows, or start anew with all classes."
        )
    codes = np.searchsorted(classes, present).clip(max=len(classes) - 1)[codes]
    return Labels(classes, codes, weights, np.flatnonzero(weights))


def as_repeating(present: NDArray[Any]) -> NDArray[Any]:
    """Twice over, since scikit-learn takes labels that never repeat for measurements."""
    return np.tile(present, 2)


def like(y: Any, labels: NDArray[Any], X: Array) -> Array:
    """The labels in the kind of array that y was. On a device they follow X, as in scikit-learn."""
    return beside(labels, X) if on_device(y) else labels


def beside(labels: NDArray[Any], X: Array) -> Array:
    """The labels in the library and on the device of X, unless it has no type for them."""
    xp = array_namespace(X)
    dtype = xp.__array_namespace_info__().dtypes(device=device(X)).get(labels.dtype.name)
    if dtype is None and labels.dtype.kind == "i" and (labels == labels.astype(np.int32)).all():
        dtype = xp.int32
    return labels if dtype is None else xp.asarray(labels, dtype=dtype, device=device(X))


def pick(labels: Array, index: Array) -> Array:
    """The labels at these positions, in their own kind of array."""
    return array_namespace(labels).take(labels, index if on_device(labels) else to_host(index))


def warn_if_misaligned(X: Any, **others: Any) -> None:
    """Warn of pandas objects that hold the same rows in different orders."""
    for name, other in others.items():
        if not (hasattr(X, "iloc") and hasattr(other, "iloc")):
            continue
        if not X.index.equals(other.index) and set(X.index) == set(other.index):
            warn(
                f"X and {name} have their indexes in different orders, and rows are paired by "
                f"position. Pass {name}.loc[X.index] to pair them by index."
            )


def prototype_counts(requested: Any, labels: NDArray[Any]) -> list[int]:
    """`prototypes_per_class` as one count for each class."""
    classes, name = labels.tolist(), "prototypes_per_class"
    if hasattr(requested, "items"):  # a dict, or a pandas series by label
        requested = dict(requested.items())
        if missing := [label for label in classes if label not in requested]:
            raise ValueError(f"{name} has no count for the classes {missing}. Give one for each.")
        requested = [requested[label] for label in classes]
    elif np.ndim(requested) == 0:
        requested = [requested] * len(classes)
    elif len(requested) != len(classes):
        raise ValueError(f"{name} has {len(requested)} counts. Give one for each of {classes}.")
    return [check_count(f"{name}, unless it is 'auto',", count) for count in requested]


def limit_to_rows(counts: list[int], rows: list[int], classes: NDArray[Any]) -> list[int]:
    """No more prototypes than a class has rows."""
    by_class = zip(classes.tolist(), rows, counts, strict=True)
    if short := {label: present for label, present, count in by_class if present < count}:
        warn(
            "prototypes_per_class is more than some classes have rows. "
            f"They get one prototype a row: {short}."
        )
    return list(map(min, counts, rows))


def as_labels(y: Any, name: str = "y", first_row: int = 0) -> NDArray[Any]:
    """Labels of one type, none of them missing, as a NumPy vector."""
    if y is None:
        raise ValueError("A classifier requires y to be passed, but the target y is None.")
    # NumPy would turn the numbers and NaNs of a list that has any text into text.
    given = np.array(y, dtype=object) if isinstance(y, list | tuple) else to_host(y)
    labels = column_or_1d(given, warn=True)
    if labels.dtype.kind == "O":
        is_label = [isinstance(v, str | bytes | Real | np.bool_) and v == v for v in labels]
        _refuse_missing(labels, name, ~np.array(is_label, dtype=bool), first_row)
        is_text = {isinstance(value, str) for value in labels}
        if len(is_text) > 1:
            raise TypeError(f"{name} mixes text and numbers. Convert the labels to one type.")
        if True not in is_text or isinstance(y, list | tuple):
            labels = np.array(labels.tolist())
    if labels.dtype.kind == "f":
        _refuse_missing(labels, name, ~np.isfinite(labels), first_row)
    return labels


def _refuse_missing(y: NDArray[Any], name: str, missing: NDArray[Any], first_row: int) -> None:
    if missing.any():
        row = missing.argmax()
        raise ValueError(
            f"{name} has {y[row]} in row {first_row + row}, which is no label. "
            "Drop or label that row."
        )
