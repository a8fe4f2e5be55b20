"""The names of one kind of part, installed or given by hand, and the objects that they make."""

import difflib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from inspect import isroutine
from typing import Any

import cloudpickle
from sklearn.base import clone

from lpq._dissimilarities.contract import arguments_of
from lpq._registry.plugins import Entry, installed

BY_HAND = "lpq.register"


@dataclass
class Registry:
    """Of dissimilarities, of costs or of penalties."""

    kind: str  # the argument that takes them
    is_one: Callable[[Any], bool]
    check: Callable[[Any, str], object]  # raises unless it is one, and calls it by that text
    mend: str = ""  # beside the usual one, for a function that makes none
    own_plugins: Mapping[str, str] = field(default_factory=dict)  # their names, to say what to add
    registered: dict[str, Any] = field(default_factory=dict)
    received: dict[str, bytes] = field(default_factory=dict)  # from another process; they give way

    def register(self, name: str, source: Any) -> None:
        for entry in self._installed():
            if name in (entry.name, _qualified(entry)):
                raise ValueError(f"{name!r} is taken by {entry.distribution}. Choose another name.")
        made = self._made(Entry(self.kind, name, BY_HAND, source))
        self.registered[name] = made if self.is_one(source) else source

    def available(self) -> dict[str, str]:
        """The distribution of each name."""
        listed = {
            (o.name if self._offered(o.name) == [o] else _qualified(o)): o.distribution
            for o in self._installed()
        }
        return dict(sorted((listed | dict.fromkeys(self._by_hand(), BY_HAND)).items()))

    def resolve(self, given: Any) -> Any:
        """The object of that name, or a copy of that object which later changes do not reach."""
        if isinstance(given, str):
            return self._made(self._entry(given))
        self.check(given, f"{self.kind}, unless a name,")
        return clone(given, safe=False)

    def entry_of(self, given: Any) -> tuple[Entry, Any] | None:
        """A name that makes objects of the class of this one, and such an object.

        Where the class takes functions as arguments, they must be the same ones.
        """
        functions = {name: f for name, f in arguments_of(given).items() if isroutine(f)}
        for entry in [*self._installed(), *map(self._entry, self._by_hand())]:
            with suppress(Exception):  # one that cannot be made is not the one
                made = self._made(entry)
                if type(made) is type(given) and all(
                    getattr(made, n) == f for n, f in functions.items()
                ):
                    return entry, made
        return None

    def example_of(self, name: str, distribution: str, kind: str) -> Any:
        """An object of the class called `kind`, or else whatever that name makes, or None.

        A part that was registered by hand may have another name now, if a plugin has its own.
        """
        entries = [entry for entry in self._installed() if entry.name == name]
        entries += [self._entry(each) for each in self._by_hand() if each == name]
        entries.sort(key=lambda entry: entry.distribution != distribution)
        made = [self._made(entry) for entry in entries[:1]]
        if distribution == BY_HAND and name not in self._by_hand():
            renamed = [self._made(self._entry(each)) for each in self._by_hand()]
            renamed = [each for each in renamed if type(each).__name__ == kind]
            made = renamed if made and len(renamed) == 1 else made
        return made[0] if made else None

    def packed(self) -> dict[str, bytes]:
        """What `register` was given, for another process. What cannot be pickled stays behind."""
        packed = dict(self.received)
        for name, source in list(self.registered.items()):
            packed.pop(name, None)
            with suppress(Exception):  # it must not break the pickling of an unrelated model
                packed[name] = cloudpickle.dumps(source)
        return packed

    def _by_hand(self) -> list[str]:
        return list(self.received | self.registered)

    def _installed(self) -> list[Entry]:
        return [entry for entry in installed().entries if entry.kind == self.kind]

    def _offered(self, name: str) -> list[Entry]:
        """The installed ones that it may mean."""
        return [entry for entry in self._installed() if name in (entry.name, _qualified(entry))]

    def _entry(self, name: str) -> Entry:
        if name in self.registered:
            return Entry(self.kind, name, BY_HAND, self.registered[name])
        if name in self.received:
            return Entry(self.kind, name, BY_HAND, cloudpickle.loads(self.received[name]))
        if not (entries := self._offered(name)):
            raise ValueError(self._unknown(name))
        if len(entries) > 1:
            raise ValueError(
                f"The {self.kind} {name!r} is offered by "
                f"{' and '.join(entry.distribution for entry in entries)}. "
                "Uninstall one, or say which: "
                f"{' or '.join(repr(_qualified(entry)) for entry in entries)}."
            )
        return entries[0]

    def _unknown(self, name: str) -> str:
        known = list(self.available())
        close = difflib.get_close_matches(name.lower(), known, n=1)
        sentences = [
            f"Unknown {self.kind} {name!r}.",
            *(
                f"It comes with the plugin {plugin}: in a clone of lpq, pip install "
                f"plugins/{plugin}."
                for plugin, names in self.own_plugins.items()
                if name in names.split()
            ),
            *(f"Did you mean {match!r}?" for match in close),
            f"The known ones are {', '.join(known) or 'none'}. Plugins and lpq.register add more.",
            *installed().failures,
        ]
        return " ".join(sentences)

    def _made(self, entry: Entry) -> Any:
        source = entry.source
        what = f"The {self.kind} {entry.name!r} from {entry.distribution}"
        if self.is_one(source):
            return self.resolve(source)
        try:
            made = source()
        except TypeError as error:
            raise TypeError(
                f"{what} could not be made without arguments: {error}. Give a class whose "
                f"arguments have defaults, or an instance. {self.mend}".rstrip()
            ) from error
        self.check(made, what)
        return made


def _qualified(entry: Entry) -> str:
    return f"{entry.distribution}:{entry.name}"
