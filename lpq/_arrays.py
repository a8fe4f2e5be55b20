"""Arrays of any namespace: what counts as one, and the only ways to and from the host."""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias

import array_api_compat.numpy
import array_api_extra as xpx
import numpy as np
from array_api_compat import (
    device,
    is_array_api_obj,
    is_cupy_array,
    is_dask_array,
    is_jax_array,
    is_lazy_array,
    is_torch_array,
)
from numpy.typing import NDArray

Array: TypeAlias = Any
"""An array of any library that follows the array API standard."""

ON_HOST = {"on_host": True}
"""The metadata of a dataclass field that stays in NumPy when its model moves to a device."""

_HOST_MEMORY = (1, 3)  # DLPack's numbers for plain and for pinned memory


def array_namespace(array: Array, *others: Array) -> Any:
    """array-api-compat's. Its look-up takes as long as two operations on a small NumPy array."""
    if type(array) is np.ndarray and not others:
        return array_api_compat.numpy
    return array_api_compat.array_namespace(array, *others)


def on_device(values: Any) -> bool:
    """Whether `values` is an array of another library than NumPy."""
    return not isinstance(values, np.ndarray | np.generic) and is_array_api_obj(values)


def is_on_accelerator(array: Array) -> bool:
    """Whether its memory is not the host's."""
    if not on_device(array) or is_dask_array(array):
        return False
    if is_jax_array(array):  # one that is being differentiated says nothing of its memory
        return sys.modules["jax"].default_backend() != "cpu"
    if is_torch_array(array):  # a tensor that is being traced has no memory
        return array.device.type != "cpu"
    return array.__dlpack_device__()[0] not in _HOST_MEMORY


def on_its_device(array: Any) -> AbstractContextManager[Any]:
    """A context in which to compute with it. CuPy uses the current card, which is per thread."""
    return _device_context(array) or nullcontext()


def _device_context(array: Any) -> AbstractContextManager[Any] | None:
    return array.device if is_cupy_array(array) else None


def detached(array: Array) -> Array:
    """Without the history that PyTorch keeps for its own gradients."""
    return array.detach() if is_torch_array(array) else array


def unmasked(values: Any) -> Any:
    """With NaN for the masked cells of a masked array, or of a list of such rows.

    NumPy's own conversions drop the mask, and bare the codes that it hid.
    """
    if isinstance(values, list | tuple) and any(isinstance(v, np.ma.MaskedArray) for v in values):
        return [unmasked(row) for row in values]
    if not isinstance(values, np.ma.MaskedArray):
        return values
    if not np.ma.is_masked(values):
        return values.data
    dtype = {"f": values.dtype, "i": float, "u": float, "b": float}.get(values.dtype.kind, object)
    return np.ma.filled(values.astype(dtype), np.nan)


def as_float(values: Any) -> Array:
    """`values` as float32 or float64, copied only if need be. Lists become NumPy arrays."""
    array = values if on_device(values) else np.asarray(unmasked(values))
    xp = array_namespace(array)
    if array.dtype == xp.float64 or array.dtype == xp.float32:
        return array
    if xp.isdtype(array.dtype, "real floating"):
        return xp.astype(array, xp.float32 if xp.finfo(array.dtype).bits <= 32 else xp.float64)
    if xp.isdtype(array.dtype, ("integral", "bool")):
        return xp.astype(array, xpx.default_dtype(xp, device=device(array)))
    raise TypeError(f"Expected real numbers, got {array.dtype}. Convert the values to floats.")


def most_precise(array: Array) -> Array:
    """The array as float64, if its device has that type."""
    xp = array_namespace(array)
    dtypes = xp.__array_namespace_info__().dtypes(device=device(array))
    return xp.astype(array, dtypes.get("float64", array.dtype), copy=False)


def mean_along(array: Array, axis: int) -> Array:
    """It keeps the axis. ndonnx's own mean goes through float64, which WebGPU lacks."""
    return array_namespace(array).sum(array, axis=axis, keepdims=True) / float(array.shape[axis])


def weighted_total(weights: NDArray[Any], values: Array) -> float:
    """Σ weight · value on the host, without the drift and the range of float32."""
    values = most_precise(values)
    largest = float(weights.max())
    return largest * read(
        array_namespace(values).sum(floats_like(weights / largest, values) * values)
    )


def floats_like(values: Any, like: Array) -> Array:
    """Host numbers in the namespace, on the device and of the dtype of `like`."""
    if type(like) is np.ndarray:
        return np.asarray(values, like.dtype)
    return array_namespace(like).asarray(values, dtype=like.dtype, device=device(like))


def indices_like(values: Any, like: Array) -> Array:
    """Host integers as an index array in the namespace and on the device of `like`."""
    if type(like) is np.ndarray:
        return np.asarray(values, np.intp)
    xp = array_namespace(like)
    dtype = xpx.default_dtype(xp, "indexing", device=device(like))
    return xp.asarray(values, dtype=dtype, device=device(like))


def truths_like(values: NDArray[Any], like: Array) -> Array:
    """Host truth values in the namespace and on the device of `like`."""
    return floats_like(1.0 * values, like) > 0


def broadcast_shape(*arrays: Array) -> tuple[int | None, ...]:
    """A length that is not known stays so: None in an ONNX graph, a symbol in torch.export."""
    shapes = [array.shape for array in arrays]
    if any(type(length) is not int for shape in shapes for length in shape):
        return array_namespace(*arrays).broadcast_arrays(*arrays)[0].shape
    return np.broadcast_shapes(*shapes)


def take_rows(array: Array, positions: Array) -> Array:
    """The rows at these positions, which may be on the host."""
    # NumPy's take would first copy the whole of an array that is not in C order.
    if isinstance(array, np.ndarray):
        return array[positions]
    return array_namespace(array).take(array, indices_like(positions, array), axis=0)


def in_row_order(matrix: Array) -> Array:
    """As the CPU kernels read it, copied only if need be. A data frame's values lie by columns."""
    return matrix if on_device(matrix) else np.ascontiguousarray(matrix)


def to_host(values: Any) -> NDArray[Any]:
    """`values` as a NumPy array. For labels, weights and settings, never for the data."""
    if is_dask_array(values):
        return to_host(values.compute())
    if is_cupy_array(values):
        with on_its_device(values):
            return values.get()
    if is_torch_array(values):
        return values.numpy(force=True)
    return (
        np.from_dlpack(values, device="cpu") if on_device(values) else np.asarray(unmasked(values))
    )


def read(scalar: Array) -> float:
    """Bring one number to the host. Each call waits for the device."""
    return float(detached(scalar) if on_device(scalar) else scalar)


def holds(condition: Array) -> bool:
    """`read` for a truth value."""
    return bool(read(condition))


def nonzero_or_one(divisor: Array) -> Array:
    """`divisor` with ones for zeros, for quotients that are 0 where they read 0/0."""
    return array_namespace(divisor).where(divisor == 0, 1.0, divisor)


def as_dtype_of(array: Array, like: Array) -> Array:
    """The array in the dtype of `like`, copied only if need be."""
    return array_namespace(array).astype(array, like.dtype, copy=False)


def product(A: Array, B: Array) -> Array:
    """A @ B for a matrix B. ndonnx takes a tenth of a second to record that operator."""
    if type(A) is np.ndarray or not is_lazy_array(A):
        return A @ B
    return array_namespace(A).tensordot(A, B, axes=1)
