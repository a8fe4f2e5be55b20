"""A part of a model that most uses never need."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

_Part = TypeVar("_Part")


class Deferred(Generic[_Part]):
    """It is fitted when it is first needed, or the model is copied.

    Until then it holds some training rows. No pickle or file ever does.
    """

    def __init__(self, source: _Part | Callable[[], _Part]) -> None:
        self._source: Any = source

    @property
    def fit(self) -> _Part:
        if callable(source := self._source):
            self._source = source = source()
        return source

    def __reduce__(self) -> tuple[type, tuple[_Part]]:
        return type(self), (self.fit,)
