"""A forked child has no other threads, so a lock that one of them held would never be released."""

import os
import sys
import threading
from typing import TYPE_CHECKING, Any

loading = threading.RLock()
"""Held while lpq imports Numba or a plugin. A fork waits for it, and for Numba's compiler."""

_held: list[Any] = []


def _before_fork() -> None:
    loading.acquire()
    _held.append(loading)
    if (module := sys.modules.get("numba.core.compiler_lock")) is not None:
        module.global_compiler_lock.acquire()
        _held.append(module.global_compiler_lock)


def _after_fork() -> None:
    locks = _held[::-1]
    _held[:] = []
    for lock in locks:
        lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property as cached_property
else:

    class cached_property:
        """That of functools, without the lock that it has in Python 3.11."""

        def __init__(self, method: Any) -> None:
            self.method = method
            self.__doc__ = method.__doc__

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self.method.__name__, self.method(instance))
