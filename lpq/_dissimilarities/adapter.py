"""Any object with the two methods as a `Dissimilarity`."""

from typing import Any

from lpq._arrays import Array
from lpq._dissimilarities.contract import Dissimilarity, Link, rebuilt
from lpq._dissimilarities.declarations import check_declarations

_OWN = {"gradient", "with_params", "set_params", "get_params"}
_OPTIONAL = [name for name in vars(Dissimilarity) if not name.startswith("_") and name not in _OWN]


class Adapter(Dissimilarity):
    """Wraps an object of another class. Defaults fill in whatever that object does not declare."""

    def __init__(self, wrapped: Any) -> None:
        self.wrapped = wrapped
        self.__dict__.update({n: getattr(wrapped, n) for n in _OPTIONAL if hasattr(wrapped, n)})

    def __call__(self, x: Array, w: Array) -> Array:
        return self.wrapped(x, w)

    def gradient(self, x: Array, w: Array) -> tuple[Array, Array]:
        return self.wrapped.gradient(x, w)

    def with_params(self, **params: Any) -> "Adapter":
        return Adapter(rebuilt(self.wrapped, params))

    def _as_given(self) -> Any:
        return self.wrapped

    def __repr__(self) -> str:
        kind: Any = type(self.wrapped)
        return repr(self.wrapped) if kind.__repr__ is not object.__repr__ else f"{kind.__name__}()"


def is_dissimilarity(candidate: Any) -> bool:
    """Whether it is an instance with the two methods."""
    is_instance = not isinstance(candidate, type)
    return is_instance and callable(candidate) and callable(getattr(candidate, "gradient", None))


def as_dissimilarity(given: Any, source: str = "dissimilarity") -> Dissimilarity:
    """`given` with the whole contract, if its declarations are sound."""
    if not is_dissimilarity(given):
        mend = ""
        if isinstance(given, type):
            mend = f" Pass an instance: {given.__name__}()."
        elif callable(given):
            mend = " If you have the value only, wrap it in lpq.from_function."
        raise TypeError(
            f"{source} must be an instance such as lpq.Lp(p=1), with the methods __call__(x, w) "
            f"and gradient(x, w), got {given!r}.{mend}"
        )
    dissimilarity = given if isinstance(given, Dissimilarity) else Adapter(given)
    check_declarations(dissimilarity)
    return dissimilarity


def adapted(dissimilarity: Dissimilarity, sample: Array) -> Dissimilarity:
    """The dissimilarity with its defaults set from these rows."""
    return as_dissimilarity(dissimilarity.adapt(sample), "The result of adapt(sample)")


def ranking(dissimilarity: Dissimilarity) -> tuple[Dissimilarity, Link]:
    """The surrogate and its link, or else the dissimilarity itself and the identity."""
    found = dissimilarity.surrogate()
    if found is None:
        return dissimilarity, lambda D: D
    return as_dissimilarity(found[0], "The surrogate"), found[1]
