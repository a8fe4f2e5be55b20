"""From labels and weights to the classes, and each row's class as a number."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.utils.multiclass import check_classification_targets

from lpq._rows.blocks import row_slices
from lpq._table.labels import as_labels, is_text, spelt_as
from lpq._table.spelling import key_for, usual_spellings
from lpq._table.weights import class_weights, row_weights


class EncodedLabels(NamedTuple):
    """The sorted classes, and the class and the weight of each row."""

    classes: NDArray[Any]
    codes: NDArray[Any]  # each row's position in `classes`; meaningless where its weight is 0
    weights: NDArray[Any]
    kept: NDArray[Any]  # the rows that have weight
    # For each class the weight that stands for one row, unless `sample_weight` has fractions.
    row_units: NDArray[Any] | None


Encoder: TypeAlias = Callable[[Any, int, Any], EncodedLabels]
"""From y, the number of rows and `sample_weight` to their encoding."""


def encode(
    y: Any,
    rows: int,
    sample_weight: Any,
    class_weight: Any = None,
    classes: NDArray[Any] | None = None,
) -> EncodedLabels:
    """Check labels and weights. Unless `classes` are given, one without weight counts as absent."""
    y = as_labels(y)
    # Text takes many bytes a row, so y is never copied whole.
    parts = [np.unique(y[block]) for block in row_slices(len(y), 1)]
    present = np.unique(np.concatenate([y[:0], *parts]))
    if classes is None:
        check_classes(y if len(parts) < 2 else as_repeating(present))
    if len(y) != rows:
        raise ValueError(f"X has {rows} rows and y has {len(y)} labels. Give one label a row.")
    codes = np.searchsorted(present, y)
    weights = row_weights(sample_weight, rows)
    if is_text(present):
        spelt = (
            _usual(present, np.bincount(codes, weights))
            if classes is None
            else spelt_as(present, classes)
        )
        present, places = np.unique(spelt, return_inverse=True)
        codes = places[codes]
    factors = np.ones(len(present))
    are_counts = _are_counts(weights)
    if class_weight is not None:
        factors = class_weights(class_weight, present, np.bincount(codes, weights), classes)
        weights = weights * factors[codes]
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
    places = np.searchsorted(classes, present).clip(max=len(classes) - 1)
    units = np.ones(len(classes))
    units[np.searchsorted(classes, found)] = factors[np.isin(present, found)]
    kept = np.flatnonzero(weights)
    return EncodedLabels(classes, places[codes], weights, kept, units if are_counts else None)


def _are_counts(weights: NDArray[Any]) -> bool:
    return bool((weights == weights.round()).all())


def _usual(labels: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
    """For each of these different labels, the commonest of its spellings."""
    counts = dict(zip(labels.tolist(), weights.tolist(), strict=True))
    usual = usual_spellings(counts, key_for(labels.tolist()), "y has labels")
    return np.array(list(usual.values()), labels.dtype)


def without_labels(y: Any, rows: int, sample_weight: Any) -> EncodedLabels:
    """All rows as one class, whatever y is."""
    weights = row_weights(sample_weight, rows)
    units = np.ones(1) if _are_counts(weights) else None
    return EncodedLabels(np.zeros(1), np.zeros(rows, int), weights, np.flatnonzero(weights), units)


def check_classes(labels: NDArray[Any]) -> None:
    """Refuse measurements. Dates, intervals and other objects are always classes."""
    if labels.dtype.kind not in "mMO" or all(type(label) is str for label in labels[:1]):
        with config_context(array_api_dispatch=False):
            check_classification_targets(labels)


def as_repeating(present: NDArray[Any]) -> NDArray[Any]:
    """Each label twice. scikit-learn warns of labels that never repeat, as likely measurements."""
    return np.tile(present, 2)
