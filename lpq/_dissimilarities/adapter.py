"""Any object with the two methods as a `Dissimilarity`."""

from functools import lru_cache
from typing import Any

from lpq._arrays import Array
from lpq._dissimilarities.contract import Dissimilarity, Link, rebuilt
from lpq._dissimilarities.declarations import check_declarations
from lpq._terms.sums import Sums

_OWN = {"gradient", "with_params", "set_params", "get_params"}
_OPTIONAL = [name for name in vars(Dissimilarity) if not name.startswith("_") and name not in _OWN]

_WEIGHTED = "weighted", "weighted_gradient", "weighted_parameter_gradient", "weighted_pairwise"
_RESTATED_BY = {
    "__call__": ("pairwise", "surrogate", "centroid", "separable", *_WEIGHTED),
    "gradient": _WEIGHTED,
    "weighted": ("weighted_pairwise", "surrogate"),
    "weighted_gradient": (),
    "term": ("pairwise", "weighted_pairwise", "surrogate", "centroid"),
    "of_sums": ("pairwise", "weighted_pairwise", "surrogate", "centroid"),
}
"""For each formula, what else states it. The kernels state them all."""

_CLASSES = 256  # that are remembered


class Adapter(Dissimilarity):
    """Wraps an object of another class. Defaults fill in whatever that object does not declare.

    It also wraps a subclass that replaces its parent's formula, and hides the parent's shortcuts.
    """

    def __init__(self, wrapped: Any) -> None:
        self.wrapped = wrapped
        names = set(_OPTIONAL) - (_outdated(wrapped.__class__) or set())
        self.__dict__.update({n: getattr(wrapped, n) for n in names if hasattr(wrapped, n)})

    def __call__(self, x: Array, w: Array) -> Array:
        return self.wrapped(x, w)

    def gradient(self, x: Array, w: Array) -> tuple[Array, Array]:
        return self.wrapped.gradient(x, w)

    def with_params(self, **params: Any) -> "Adapter":
        return Adapter(rebuilt(self.wrapped, params))

    def _kernel_sums(self, itemsize: int) -> Sums:
        if isinstance(self.wrapped, Dissimilarity):
            return self.wrapped._kernel_sums(itemsize)
        return super()._kernel_sums(itemsize)

    def _as_given(self) -> Any:
        return self.wrapped

    def __repr__(self) -> str:
        kind: Any = type(self.wrapped)
        return repr(self.wrapped) if kind.__repr__ is not object.__repr__ else f"{kind.__name__}()"


@lru_cache(_CLASSES)
def _outdated(kind: type) -> frozenset[str] | None:
    """What a class inherits from above a formula that it replaces. None if it replaces none."""
    bases = [base for base in kind.__mro__ if base is not Dissimilarity]

    def depths(name: str) -> list[int]:
        """Of the classes that implement it, the most derived first."""
        found = ((i, vars(base)[name]) for i, base in enumerate(bases) if name in vars(base))
        return [i for i, member in found if not getattr(member, "__isabstractmethod__", False)]

    replaced = {name: found[0] for name in _RESTATED_BY if len(found := depths(name)) > 1}
    if not replaced:
        return None
    return frozenset(
        name
        for formula, depth in replaced.items()
        for name in _RESTATED_BY[formula]
        if min(depths(name), default=len(bases)) > depth
    )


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
            mend = " Wrap a term in lpq.from_term, or a function of rows in lpq.from_function."
        raise TypeError(
            f"{source} must be an instance such as lpq.Lp(p=1), with the methods __call__(x, w) "
            f"and gradient(x, w), got {given!r}.{mend}"
        )
    is_whole = isinstance(given, Dissimilarity) and _outdated(given.__class__) is None
    dissimilarity = given if is_whole or isinstance(given, Adapter) else Adapter(given)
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
