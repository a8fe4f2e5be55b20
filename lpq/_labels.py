"""Labels as users give them, and as they get them back. They are small, so they go to the host."""

from numbers import Real
from typing import Any

import numpy as np
from array_api_compat import device
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from lpq._arguments import warn
from lpq._arrays import Array, array_namespace, on_device, to_host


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
        if not (hasattr(X, "iloc") and hasattr(other, "iloc")):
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
