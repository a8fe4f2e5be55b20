"""The three registries, and the public ways to them."""

from typing import Any

from lpq._dissimilarities.adapter import as_dissimilarity, is_dissimilarity
from lpq._dissimilarities.contract import Dissimilarity
from lpq._registry.contracts import Cost, Penalty
from lpq._registry.registry import Registry

# The plugins that come with lpq, so that a name of theirs can say what to install.
_OWN_PLUGINS = {
    "lpq-divergences": "kl jensen_shannon itakura_saito cauchy_schwarz alpha beta gamma renyi",
    "lpq-functional": "sobolev functional correlation cosine",
    "lpq-kernels": "gaussian laplacian polynomial",
    "lpq-terms": "canberra chi_squared hellinger huber",
}


def _registry_of(base: type) -> Registry:
    def check(given: Any, what: str) -> None:
        if not isinstance(given, base):
            raise TypeError(
                f"{what} must be an instance of a subclass of lpq.{base.__name__}, got {given!r}."
            )

    return Registry(base.__name__.lower(), lambda given: isinstance(given, base), check)


DISSIMILARITIES = Registry(
    "dissimilarity",
    is_dissimilarity,
    as_dissimilarity,
    "A function of x and w needs lpq.from_function.",
    _OWN_PLUGINS,
)
COSTS = _registry_of(Cost)
PENALTIES = _registry_of(Penalty)
REGISTRIES = {each.kind: each for each in (DISSIMILARITIES, COSTS, PENALTIES)}


def register(name: str, dissimilarity: Any) -> None:
    """Give a dissimilarity, a cost or a penalty a name, here and in the workers of searches.

    Parameters
    ----------
    name : str
        Registering it again replaces the earlier one. The name of an installed one is refused,
        but for those of lpq-terms.
    dissimilarity : class, function or instance
        Something that makes a dissimilarity without arguments, or one to copy for each use. Or a
        `Cost` or a `Penalty`, as a class or an instance.

    Examples
    --------
    >>> import lpq
    >>> lpq.register("cubic", lpq.Lp(p=3))
    >>> lpq.pairwise([[0, 0]], [[1, 2]], "cubic")
    array([[9.]])
    """
    if not isinstance(name, str) or not name:
        raise TypeError(f"register takes a name first and then the dissimilarity, got {name!r}.")
    registry_for(dissimilarity).register(name, dissimilarity)


def registry_for(given: Any) -> Registry:
    """That of an object or a class. What is no cost and no penalty may be a dissimilarity."""
    kind = given if isinstance(given, type) else type(given)
    if issubclass(kind, Cost | Penalty):
        return COSTS if issubclass(kind, Cost) else PENALTIES
    return DISSIMILARITIES


def available_dissimilarities() -> dict[str, str]:
    """Each name that `dissimilarity=` takes, with the distribution that it comes from.

    For a name given to `register` that is "lpq.register". A name that several distributions
    offer is listed once for each, as "distribution:name", and works in that form only.

    Examples
    --------
    >>> import lpq
    >>> lpq.available_dissimilarities()["manhattan"]
    'lpq'
    """
    return DISSIMILARITIES.available()


def resolve(dissimilarity: Any) -> Dissimilarity:
    """The dissimilarity of that name, or a copy of that object which later changes do not reach."""
    return as_dissimilarity(DISSIMILARITIES.resolve(dissimilarity))


def packed_registrations() -> dict[str, dict[str, bytes]]:
    """What `register` was given, by kind, for another process."""
    return {kind: packed for kind, each in REGISTRIES.items() if (packed := each.packed())}


def receive_registrations(by_kind: dict[str, dict[str, bytes]]) -> None:
    """Know the names of `packed_registrations`. Each is unpacked only when it is used."""
    for kind, packed in by_kind.items():
        REGISTRIES[kind].received.update(packed)
