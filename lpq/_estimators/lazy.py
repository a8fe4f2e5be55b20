"""What a model does when it meets a Dask array, short of training on it. Dask is not imported."""

import copy
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar, cast

import numpy as np
from array_api_compat import is_dask_array

from lpq._arrays import Array, array_namespace
from lpq._blocks import on_one_thread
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
        import dask

        example = method(self, stand_in(X))[:0, ...]
        job = dask.delayed([partial(_of_chunk, method, to_send(self), example)], traverse=False)
        return X.rechunk({1: -1}).map_blocks(
            _apply,
            job,
            chunks=(X.chunks[0], *example.shape[1:]),
            drop_axis=1 if example.ndim == 1 else None,
            meta=example,
        )

    return cast(_Method, either)


def _apply(chunk: Any, job: list[Callable[[Any], Array]]) -> Array:
    return job[0](chunk)


def _of_chunk(method: Callable[..., Array], model: Any, nothing: Array, chunk: Any) -> Array:
    with on_one_thread():
        return method(model, chunk) if chunk.shape[0] else nothing
