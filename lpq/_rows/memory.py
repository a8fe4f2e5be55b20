"""Refusing work that would not fit in memory, before it begins."""

import sys
from contextlib import suppress
from pathlib import Path

import psutil
from array_api_compat import is_cupy_array, is_dask_array

from lpq._arrays import Array

_SMALL = 2**26  # bytes that are not worth asking the system about
_CGROUP_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def check_memory(size: float, like: Array, what: str, mend: str) -> None:
    """Raise if that many bytes would not fit where such arrays lie."""
    if size < _SMALL or is_dask_array(like):
        return
    is_gpu = is_cupy_array(like)
    if size > (usable := like.device.mem_info[1] if is_gpu else usable_memory()):
        has = "the GPU has" if is_gpu else "this process may use"
        raise ValueError(
            f"{what} needs {size / 1e9:.1f} GB of memory, and {has} {usable / 1e9:.1f} GB. {mend}"
        )


def usable_memory() -> int:
    """The least of the machine's memory, a container's limit, and what `ulimit` has left."""
    limits = [psutil.virtual_memory().total]
    if sys.platform == "linux":
        for path in _CGROUP_LIMITS:
            with suppress(OSError, ValueError):  # no such file, or "max"
                limits.append(int(Path(path).read_text()))
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                limits.append(max(limit - taken, 0))
    return min(limits)
