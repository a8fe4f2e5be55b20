"""What a model does when it meets a Dask array, short of training on it. Dask is not imported."""

import copy
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar, cast

import numpy as np
from array_api_compat import is_dask_array

from lpq._arrays import Array, array_namespace
from lpq._inputs import as_matrix

_Method = TypeVar("_Method", bound=Callable[..., Any])


def stand_in(X: Any) -> Array:
    """One row like those of a Dask array, which is in every dissimilarity's domain."""
    if X.ndim != 2 or 0 in X.shape or np.isnan(X.shape[1]):
        raise ValueError(
            f"X must have rows and a known number of columns, got shape {X.shape}. Reshape it, or "
            "call X.compute_chunk_sizes()."
        )
    return as_matrix(array_namespace(X._meta).ones((1, X.shape[1]), dtype=X.dtype), "X")


def to_send(model: Any) -> Any:
    """The model as it is now, without what a worker does not need."""
    light = copy.copy(model)
    vars(light).update(callback=None, labels_=None)
    return light


def lazy_on_dask(method: _Method) -> _Method:
    """Let a method from rows to one array answer a Dask array with a Dask array."""

    @wraps(method)
    def either(self: Any, X: Any) -> Any:
        if not is_dask_array(X):
            return method(self, X)
        from lpq._training.distributed import map_chunks

        return map_chunks(partial(method, to_send(self)), X, method(self, stand_in(X))[:0, ...])

    return cast(_Method, either)
