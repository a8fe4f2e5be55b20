"""Telling whether two arguments are equal. Their `repr` leaves out most of a large array."""

import hashlib
import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from lpq._arrays import to_host
from lpq._dissimilarities.adapter import is_dissimilarity
from lpq._dissimilarities.contract import arguments_of


def fingerprint(value: Any) -> str:
    """A short text that is the same for equal values, in any process and any kind of array."""
    return hashlib.sha256(repr(_plain(value)).encode()).hexdigest()[:12]


def _plain(value: Any) -> Any:
    """As nested lists of numbers and text."""
    if isinstance(value, Real | np.bool_):
        return float(value)
    if hasattr(value, "items") and (isinstance(value, Mapping) or value.ndim == 1):
        return sorted(([_plain(key), _plain(item)] for key, item in value.items()), key=repr)
    if hasattr(value, "shape"):
        array = to_host(value)
        return (array.astype(float) if array.dtype.kind in "biuf" else array).tolist()
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if is_dissimilarity(value):
        try:
            return [type(value).__name__, _plain(arguments_of(value))]
        except TypeError:  # a plain object need not keep its arguments
            return [type(value).__name__, _plain(vars(value))]
    return re.sub(r" at 0x\w+", "", repr(value))
