"""A dissimilarity for another library, as the checks call it: with NumPy arrays."""

from typing import Any

from lpq._arrays import Array
from lpq._dissimilarities.adapter import Adapter, as_dissimilarity
from lpq._dissimilarities.contract import Dissimilarity, Link, overrides
from lpq.testing._backends import Backend

_ON_ARRAYS = (
    *("parameter_gradient", "pairwise", "error_bound"),
    *("weighted", "weighted_gradient", "weighted_parameter_gradient", "weighted_pairwise"),
)


class Moved(Adapter):
    """Moves the arguments of each method to the backend, and the results back."""

    def __init__(self, d: Dissimilarity, backend: Backend) -> None:
        super().__init__(d)
        self.backend = backend
        for name in _ON_ARRAYS:
            if overrides(d, name):
                setattr(self, name, backend.from_numpy(getattr(d, name)))
            else:  # the default then builds on the moved methods
                self.__dict__.pop(name, None)
        for name in "exact", "surrogate":
            self.__dict__.pop(name, None)

    def __call__(self, x: Array, w: Array) -> Array:
        return self.backend.from_numpy(self.wrapped)(x, w)

    def gradient(self, x: Array, w: Array) -> tuple[Array, Array]:
        return self.backend.from_numpy(self.wrapped.gradient)(x, w)

    def exact(self) -> Dissimilarity | None:
        found = self.wrapped.exact()
        if found is None:
            return None
        return moved(as_dissimilarity(found, "The result of exact()"), self.backend)

    def surrogate(self) -> tuple[Dissimilarity, Link] | None:
        if (found := self.wrapped.surrogate()) is None:
            return None
        surrogate = as_dissimilarity(found[0], "The surrogate")
        return moved(surrogate, self.backend), self.backend.from_numpy(found[1])

    def with_params(self, **params: Any) -> "Moved":
        return Moved(self.wrapped.with_params(**params), self.backend)

    def _learned_value(self, name: str) -> float:
        return self.wrapped._learned_value(name)

    def _as_given(self) -> Any:
        return self.wrapped._as_given()


def moved(d: Dissimilarity, backend: Backend) -> Dissimilarity:
    return d if backend.library == "numpy" else Moved(d, backend)
