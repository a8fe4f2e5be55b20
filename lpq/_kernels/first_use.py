"""Checking a kernel against known results, once for each dtype and device."""

from collections.abc import Callable

from array_api_compat import device

from lpq._arguments import warn
from lpq._arrays import Array

_has_passed: dict[object, bool] = {}


def has_passed(
    kernel: object, like: Array, fault: Callable[[], str | None], name: Callable[[], str]
) -> bool:
    """Whether it is sound. `fault` runs the check and says what went wrong, for a warning."""
    if (key := (kernel, like.dtype, str(device(like)))) not in _has_passed:
        found = fault()
        _has_passed[key] = found is None
        if found is not None:
            details = ", with the output of cupy.show_config()" * ("CUDA" in name())
            warn(
                f"lpq's {name()} in {like.dtype} {found} on {device(like)}. lpq uses its array API "
                f"code instead, which is slower. Please report this{details}.",
                RuntimeWarning,
            )
    return _has_passed[key]
