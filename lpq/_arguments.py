"""Checks of scalar arguments, worded alike everywhere, and warnings about them."""

import inspect
import math
import warnings
from collections.abc import Collection, Iterable
from importlib.util import find_spec
from numbers import Integral, Real
from typing import Any

import numpy as np

_NAMED = 5  # values in a message


def check_positive(name: str, value: Any, *, zero: bool = False, infinity: bool = False) -> float:
    """Return `value` as a float if it is a positive number, or an allowed 0 or infinity."""
    if type(value) is float and 0 < value < math.inf:  # a step of training checks α and β
        return value
    wanted = "a number of at least 0" if zero else "a positive number"
    message = f"{name} must be {wanted}{' or math.inf' if infinity else ''}, got {value!r}."
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(message)
    number = float(value)
    if not (0 < number < math.inf or (zero and number == 0) or (infinity and number == math.inf)):
        raise ValueError(message)
    return number


def check_share(name: str, value: Any) -> float:
    """Return `value` as a float if it lies from 0 to 1."""
    if (share := check_positive(name, value, zero=True)) > 1:
        raise ValueError(f"{name} is a share from 0 to 1, got {value!r}. For 95 % give 0.95.")
    return share


def check_count(name: str, value: Any, *, least: int = 1) -> int:
    """Return `value` as an int if it is an integer of at least `least`."""
    message = f"{name} must be an integer of at least {least}, got {value!r}."
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(message)
    if int(value) < least:
        raise ValueError(message)
    return int(value)


def check_option(name: str, value: Any, options: Collection[str]) -> str:
    """Return `value` if it is one of `options`."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, got {value!r}.")
    return value


def check_flag(name: str, value: Any) -> bool:
    """Return `value` if it is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {value!r}.")
    return bool(value)


def check_installed(user: str, extra: str | None, *modules: str) -> None:
    """Refuse to go on without modules that lpq does not need otherwise."""
    if missing := [module for module in modules if not find_spec(module)]:
        mend = f"Install lpq with its extra '{extra}': in a clone, pip install '.[{extra}]'"
        raise ModuleNotFoundError(f"{user} needs {missing[0]}. {mend if extra else 'Install it'}.")


def is_auto(value: Any) -> bool:
    """Whether `value`, which may be an array, is the word "auto"."""
    return isinstance(value, str) and value == "auto"


def listed(values: Iterable[Any]) -> str:
    """The first few, for a message."""
    texts = [repr(value) for value in values]
    return ", ".join(texts[:_NAMED]) + f" and {len(texts) - _NAMED} more" * (len(texts) > _NAMED)


def no_effect(name: str, value: Any, why: str, mend: str) -> str:
    """The message for an argument that the others leave without effect."""
    return f"{name}={value!r} has no effect {why}. Leave it out, or {mend}."


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line that called lpq, however deep inside this is."""
    frame = inspect.currentframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("lpq._"):
        frame = frame.f_back
        level = level + 1
    warnings.warn(message, category, stacklevel=level)
