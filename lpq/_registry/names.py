"""The names that are known, and the way from `dissimilarity=` to a `Dissimilarity`."""

import difflib
from contextlib import suppress
from inspect import isroutine
from typing import Any

import cloudpickle
from sklearn.base import clone

from lpq._dissimilarities.adapter import as_dissimilarity, is_dissimilarity
from lpq._dissimilarities.contract import Dissimilarity, arguments_of
from lpq._registry.plugins import Entry, installed

BY_HAND = "lpq.register"

# The plugins that come with lpq, so that a name of theirs can say what to install.
_OWN_PLUGINS = {
    "lpq-divergences": "kl jensen_shannon itakura_saito cauchy_schwarz alpha beta gamma renyi",
    "lpq-functional": "sobolev functional correlation cosine",
    "lpq-kernels": "gaussian laplacian polynomial",
    "lpq-terms": "canberra chi_squared hellinger huber",
}
_GIVES_WAY = "lpq-terms"  # programs may have given its names to their own before it existed

_registered: dict[str, Any] = {}
_received: dict[str, bytes] = {}  # registrations of another process, which this one's override


def register(name: str, dissimilarity: Any) -> None:
    """Give a dissimilarity a name, in this process and in the workers of scikit-learn's searches.

    Parameters
    ----------
    name : str
        Registering it again replaces the earlier one. The name of an installed one is refused,
        but for those of lpq-terms.
    dissimilarity : class, function or instance
        Something that makes a dissimilarity without arguments, or one to copy for each use.

    Examples
    --------
    >>> import lpq
    >>> lpq.register("cubic", lpq.Lp(p=3))
    >>> lpq.pairwise([[0, 0]], [[1, 2]], "cubic")
    array([[9.]])
    """
    if not isinstance(name, str) or not name:
        raise TypeError(f"register takes a name first and then the dissimilarity, got {name!r}.")
    for entry in installed().entries:
        if name == _qualified(entry) or (name == entry.name and entry.distribution != _GIVES_WAY):
            raise ValueError(f"{name!r} is taken by {entry.distribution}. Choose another name.")
    made = _made(Entry(name, BY_HAND, dissimilarity))
    _registered[name] = made._as_given() if is_dissimilarity(dissimilarity) else dissimilarity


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
    entries = installed().entries
    listed = {
        (o.name if _offered(o.name) == [o] else _qualified(o)): o.distribution for o in entries
    }
    return dict(sorted((listed | dict.fromkeys(_received | _registered, BY_HAND)).items()))


def resolve(dissimilarity: Any) -> Dissimilarity:
    """The dissimilarity of that name, or a copy of that object which later changes do not reach."""
    if isinstance(dissimilarity, str):
        return _made(_entry(dissimilarity))
    as_dissimilarity(dissimilarity, "dissimilarity, unless a name,")
    return as_dissimilarity(clone(dissimilarity, safe=False))


def entry_of(given: Any) -> tuple[Entry, Any] | None:
    """A name that makes objects of the class of this one, and such an object.

    Where the class takes functions as arguments, they must be the same ones.
    """
    functions = {name: value for name, value in arguments_of(given).items() if isroutine(value)}
    for entry in [*installed().entries, *map(_entry, _received | _registered)]:
        with suppress(Exception):  # one that cannot be made is not the one
            made = _made(entry)._as_given()
            if type(made) is type(given) and all(
                getattr(made, n) == f for n, f in functions.items()
            ):
                return entry, made
    return None


def example_of(name: str, distribution: str) -> Any:
    """What that name makes, from that distribution if it is installed. None if it is unknown."""
    entries = [entry for entry in installed().entries if entry.name == name]
    if name in _received | _registered:
        entries.append(_entry(name))
    entries.sort(key=lambda entry: entry.distribution != distribution)
    return _made(entries[0])._as_given() if entries else None


def packed_registrations() -> dict[str, bytes]:
    """What `register` was given, for another process. What cannot be pickled stays behind."""
    packed = dict(_received)
    for name, source in list(_registered.items()):
        packed.pop(name, None)
        with suppress(Exception):  # it must not break the pickling of an unrelated model
            packed[name] = cloudpickle.dumps(source)
    return packed


def receive_registrations(packed: dict[str, bytes]) -> None:
    """Know the names of `packed_registrations`. Each is unpacked only when it is used."""
    _received.update(packed)


def _qualified(entry: Entry) -> str:
    return f"{entry.distribution}:{entry.name}"


def _offered(name: str) -> list[Entry]:
    """The installed ones that it may mean."""
    entries = [entry for entry in installed().entries if name in (entry.name, _qualified(entry))]
    return [entry for entry in entries if entry.distribution != _GIVES_WAY] or entries


def _entry(name: str) -> Entry:
    if name in _registered:
        return Entry(name, BY_HAND, _registered[name])
    if name in _received:
        return Entry(name, BY_HAND, cloudpickle.loads(_received[name]))
    if not (entries := _offered(name)):
        raise ValueError(_unknown(name))
    if len(entries) > 1:
        raise ValueError(
            f"The dissimilarity {name!r} is offered by "
            f"{' and '.join(entry.distribution for entry in entries)}. "
            "Uninstall one, or say which: "
            f"{' or '.join(repr(_qualified(entry)) for entry in entries)}."
        )
    return entries[0]


def _unknown(name: str) -> str:
    known = list(available_dissimilarities())
    close = difflib.get_close_matches(name.lower(), known, n=1)
    sentences = [
        f"Unknown dissimilarity {name!r}.",
        *(
            f"It comes with the plugin {plugin}: in a clone of lpq, pip install plugins/{plugin}."
            for plugin, names in _OWN_PLUGINS.items()
            if name in names.split()
        ),
        *(f"Did you mean {match!r}?" for match in close),
        f"The known ones are {', '.join(known)}. Plugins and lpq.register add more.",
        *installed().failures,
    ]
    return " ".join(sentences)


def _made(entry: Entry) -> Dissimilarity:
    source, what = entry.source, f"The dissimilarity {entry.name!r} from {entry.distribution}"
    if is_dissimilarity(source):
        return resolve(source)
    try:
        made = source()
    except TypeError as error:
        raise TypeError(
            f"{what} could not be made without arguments: {error}. Give a class whose arguments "
            "have defaults, or an instance. A function of x and w needs lpq.from_function."
        ) from error
    return as_dissimilarity(made, what)
