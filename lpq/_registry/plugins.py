"""Finding installed plugins, each on its own so that a broken one costs only itself."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import Any, NamedTuple

import pluggy

from lpq._forks import loading
from lpq._registry import builtin, hook


class Entry(NamedTuple):
    """A name, where it is from, and what the hook gave for it."""

    kind: str  # a key of HOOKS
    name: str
    distribution: str
    source: Any


@dataclass
class Installed:
    """What the plugins offer, and a sentence on each one that could not be loaded."""

    entries: list[Entry] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


_installed: Installed | None = None


def installed() -> Installed:
    """The plugins of this environment. The first call imports them."""
    global _installed
    with loading:  # it is reentrant, since a plugin may look up a name while it is being imported
        if _installed is not None:
            return _installed
        _installed = found = Installed()
        try:
            _load_all(found)
        except BaseException:  # an interrupt must not leave half a list for good
            _installed = None
            raise
    for failure in found.failures:
        warnings.warn(f"{failure} What it offers is left out.", stacklevel=2)
    return found


def _load_all(found: Installed) -> None:
    manager = pluggy.PluginManager(hook.GROUP)
    manager.add_hookspecs(hook)
    found.entries += _entries(manager, "lpq", "builtin", lambda: builtin)
    # pluggy's own loader stops at a broken plugin, and skips a repeated entry-point name.
    for point in entry_points(group=hook.GROUP):
        distribution = point.dist.name if point.dist else point.name
        try:
            found.entries += _entries(manager, distribution, point.name, point.load)
        except (Exception, SystemExit) as error:
            found.failures.append(
                f"The lpq plugin {distribution} ({point.name} = {point.value}) failed to load: "
                f"{type(error).__name__}: {str(error).rstrip('.')}. Mend or uninstall it."
            )


def _entries(
    manager: pluggy.PluginManager, distribution: str, name: str, load: Callable[[], object]
) -> list[Entry]:
    plugin = load()
    key = f"{distribution}:{name}"
    manager.register(plugin, key)
    results = [
        (kind, each.function())
        for kind, function in hook.HOOKS.items()
        for each in getattr(manager.hook, function).get_hookimpls()
        if each.plugin_name == key
    ]
    if not results:
        functions = " or ".join(hook.HOOKS.values())
        raise TypeError(f"it has no function {functions} marked with @lpq.hookimpl")
    for kind, result in results:
        if not isinstance(result, Mapping) or not all(isinstance(n, str) for n in result):
            raise TypeError(f"{hook.HOOKS[kind]} must return a dict by name, got {result!r}")
    return [
        Entry(kind, n, distribution, source)
        for kind, result in results
        for n, source in result.items()
    ]
