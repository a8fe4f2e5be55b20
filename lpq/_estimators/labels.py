"""Labels and the weights of rows. Both are small, so they are handled on the host."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import device
from numpy.typing import NDArray
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from lpq._arguments import check_count, check_option, check_positive, warn
from lpq._arrays import Array, array_namespace, nonzero_or_one, on_device, to_host
from lpq._blocks import row_slices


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
        check_classification_targets(y if len(parts) < 2 else np.tile(present, 2))
    if len(y) != rows:
        raise ValueError(f"X has {rows} rows and y has {len(y)} labels. Give one label a row.")
    codes, weights = np.searchsorted(present, y), row_weights(sample_weight, rows)
    if class_weight is not None:
        totals = np.bincount(codes, weights)
        weights = weights * _class_weights(class_weight, present, totals, classes)[codes]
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


def mistakes(cost_matrix: Any, classes: NDArray[Any]) -> NDArray[Any]:
    """`cost_matrix` in the order of the classes, scaled to mean 1 off its diagonal."""
    count, known = len(classes), classes.tolist()
    if hasattr(cost_matrix, "loc"):  # a pandas frame, by label
        if not set(known) <= set(cost_matrix.index) & set(cost_matrix.columns):
            raise ValueError(f"cost_matrix must have the classes {known} as index and as columns.")
        cost_matrix = cost_matrix.loc[known, known]
    prices = to_host(cost_matrix)
    if prices.shape != (count, count):
        raise ValueError(
            f"cost_matrix must have a row and a column for each of {known}, got the shape "
            f"{prices.shape}. Give nested lists, an array or a data frame."
        )
    prices = check_array(prices, dtype=float, input_name="cost_matrix")
    if prices.min() < 0 or np.diag(prices).any() or not prices.any():
        raise ValueError(
            "cost_matrix must be 0 on its diagonal, nowhere negative and somewhere positive. "
            "Subtract from each row what its right answer costs."
        )
    return prices * (count * (count - 1) / prices.sum())


def warn_if_misaligned(X: Any, y: Any, name: str = "y") -> None:
    """Warn of pandas objects that hold the same rows in different orders."""
    rows, labels = getattr(X, "index", None), getattr(y, "index", None)
    if not (hasattr(rows, "equals") and hasattr(labels, "equals")):
        return
    if not rows.equals(labels) and set(rows) == set(labels):  # type: ignore[union-attr, arg-type]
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


def row_weights(sample_weight: Any, rows: int) -> NDArray[Any]:
    """`checked_weights` of a whole table."""
    if not (weights := checked_weights(sample_weight, rows)).any():
        raise ValueError("sample_weight is zero in every row. Give some rows a positive weight.")
    return weights


def checked_weights(sample_weight: Any, rows: int, first_row: int = 0) -> NDArray[Any]:
    """`sample_weight`, checked, or ones."""
    if sample_weight is None:
        return np.ones(rows)
    weights = to_host(sample_weight)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight must have shape ({rows},), got {weights.shape}.")
    weights = check_array(weights, dtype=np.float64, ensure_2d=False, input_name="sample_weight")
    if weights.min() < 0:
        row = first_row + weights.argmin()
        raise ValueError(f"sample_weight is negative in row {row}. Use 0 to leave a row out.")
    return weights


def _class_weights(
    class_weight: Any, classes: NDArray[Any], totals: NDArray[Any], all_classes: NDArray[Any] | None
) -> NDArray[Any]:
    """The factor on each of the classes, whose rows have these total weights."""
    if not hasattr(class_weight, "items"):
        check_option("class_weight, unless it is a dict by label,", class_weight, ["balanced"])
        return totals.sum() / np.count_nonzero(totals) / nonzero_or_one(totals)
    # scikit-learn's compute_class_weight would read the labels "1" and "01" as the number 1.
    known, class_weight = classes.tolist(), dict(class_weight.items())
    # A fold may lack a class, so a spare key is a mistake only if some class has no weight.
    possible = known if all_classes is None else all_classes.tolist()
    spare = [label for label in class_weight if label not in possible]
    if spare and any(label not in class_weight for label in known):
        raise ValueError(f"class_weight has the keys {spare}, but the classes are {known}.")
    factors = [
        check_positive(f"class_weight[{label!r}]", class_weight.get(label, 1), zero=True)
        for label in known
    ]
    return np.array(factors)
