"""An estimator's arguments as its plan reads them. None is accepted and then ignored."""

import inspect
import re
from dataclasses import fields
from functools import cache
from textwrap import shorten
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from lpq._arguments import check_positive, is_auto, no_effect, warn
from lpq._dissimilarities.fingerprint import fingerprint

# The arguments that settle a model's shape, and cannot change while it goes on training.
_STRUCTURE = (
    *("dissimilarity", "standardize", "prototypes_per_class", "n_clusters"),
    *("metric", "per", "n_components", "omega_mask", "blind_to"),
)
_SHOWN = 120  # characters of one of them in a message


class Arguments(dict[str, Any]):
    """By name, for one call of `fit`, or with `is_batch` of `partial_fit`."""

    def __init__(self, estimator: BaseEstimator, *, is_batch: bool = False) -> None:
        for field in fields(estimator):
            value = getattr(estimator, field.name)
            # A NumPy scalar could overflow in a product, or lend its type to the arrays it meets.
            self[field.name] = value.item() if isinstance(value, np.number) else value
        self.learner = type(estimator).__name__
        self.is_batch = is_batch
        self._defaults = _defaults(estimator.__class__)

    def positive_or_auto(
        self, name: str, *, zero: bool = False, infinity: bool = False
    ) -> float | None:
        """That argument as a float, or None for "auto"."""
        if is_auto(self[name]):
            return None
        return check_positive(
            f"{name}, unless it is 'auto',", self[name], zero=zero, infinity=infinity
        )

    def refuse(self, names: list[str], why: str, mend: str) -> None:
        """Raise if one of these arguments exists and is not at its default."""
        if changed := self.changed(names):
            raise ValueError(no_effect(changed[0], self[changed[0]], why, mend))

    def caution(self, names: list[str], why: str, mend: str) -> None:
        """`refuse` as a warning, where one setting should serve a search over another argument."""
        if changed := self.changed(names):
            warn(no_effect(changed[0], self[changed[0]], why, mend))

    def changed(self, names: list[str]) -> list[str]:
        """Those of these arguments that exist and differ from their defaults."""
        present = (name for name in names if name in self and name in self._defaults)
        return [n for n in present if np.ndim(self[n]) > 0 or self[n] != self._defaults[n]]

    def structure(self) -> dict[str, str]:
        """The arguments that settle a model's shape, each `marked`."""
        present = {name: self[name] for name in _STRUCTURE if name in self}
        return {name: marked(value) for name, value in present.items()}

    def check_structure(self, fitted_with: dict[str, str]) -> None:
        for name, text in self.structure().items():
            now, _, mark = text.rpartition(" #")
            then, _, old_mark = fitted_with[name].rpartition(" #")
            if mark != old_mark:
                raise ValueError(
                    f"The model was fitted with {name}={shorten(then, _SHOWN)}, and cannot go on "
                    f"with {'other values' if now == then else shorten(now, _SHOWN)}. "
                    "Change it back, or start anew with fit and warm_start=False."
                )


def marked(value: Any) -> str:
    """An argument as text, a #, and its fingerprint."""
    return f"{re.sub(r' at 0x[0-9a-fA-F]+', '', repr(value))} #{fingerprint(value)}"


@cache
def _defaults(kind: type) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(kind).parameters.items()}
