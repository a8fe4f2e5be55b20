"""How a model's answers are put into words. Each kind of outcome has a few phrases of its own.

`found` is a model's `account` of some rows, and `case` the same of one row, the latter in NumPy.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import to_host
from lpq._printing import Table, as_text, rough_text, short_text

Account: TypeAlias = Mapping[str, Any]

_LONGEST = 40  # characters of a label in a picture


@dataclass(frozen=True)
class Verdicts:
    """Those of a quantity. Other outcomes change what differs."""

    unit: str = "the prediction"  # what the raw outputs are
    outputs: tuple[str, ...] = ("",)  # the name of each, if there are several
    multiplies: str = ""  # if they are a logarithm, of what

    shares: ClassVar[tuple[str, str]] = "adds", "additions"  # a case's title and key for its parts

    def labels(self, found: Account) -> dict[str, NDArray[Any]]:
        """What an explanation has beside the account."""
        return {}

    def summary(self, found: Account) -> Table:
        """A line for each row."""
        return Table(prediction=found["prediction"])

    def verdict(self, case: Account) -> str:
        return f"the prediction is {short_text(case['prediction'])}"

    def measure(self, case: Account | None = None) -> str:
        """What the contributions of that row, or of any, add to."""
        return self.unit

    def side(self, found: Account) -> Any:
        """The sign of the contributions that are reasons for each verdict, or 0 for both."""
        return 0

    def effect(self, contribution: float, case: Account) -> str:
        """The end of a sentence that begins with "That"."""
        if self.multiplies:
            return f"multiplies {self.multiplies} by {factor_text(contribution)}"
        way = "raises" if contribution > 0 else "lowers"
        return f"{way} {self.unit} by {rough_text(abs(contribution))}"

    def beside(self, case: Account) -> dict[str, int]:
        """The prototypes that a row's cells are set against, by title."""
        return {"main": int(case["weights"].argmax())}

    def poles(self, case: Account) -> tuple[list[int], str]:
        """The classes that a negative and a positive share speak for, if any, and an axis title."""
        return [], f"adds to {self.unit}"

    def prototype(self, position: int) -> tuple[str, int]:
        """What it is called, and the output that it is about."""
        return f"prototype {position}", 0


@dataclass(frozen=True)
class HazardVerdicts(Verdicts):
    """A row's hazard is a multiple of that of the average row."""

    unit: str = "the logarithm of the hazard"
    multiplies: str = "the hazard"

    def summary(self, found: Account) -> Table:
        return Table({"hazard ratio": np.exp(found["prediction"])})

    def verdict(self, case: Account) -> str:
        return f"the hazard is {factor_text(case['prediction'])} times that of the average row"


def factor_text(logarithm: float) -> str:
    return rough_text(float(np.exp(logarithm)))


@dataclass(frozen=True, kw_only=True)
class LabelVerdicts(Verdicts):
    """A row gets the label of a prototype, rather than that of a rival."""

    of_prototypes: NDArray[Any]
    noun: str = ""  # what stands before a label that is only a number

    shares: ClassVar[tuple[str, str]] = "share", "shares"

    def labels(self, found: Account) -> dict[str, NDArray[Any]]:
        label, rival = (self.of_prototypes[to_host(found[key])] for key in ("winner", "rival"))
        return {"label": label, "rival_label": rival}

    def summary(self, found: Account) -> Table:
        sure = "probability" if "probability" in found else "margin"
        return Table({"label": found["label"], "rival": found["rival_label"], sure: found[sure]})

    def verdict(self, case: Account) -> str:
        label, rival = self._names(case)
        if "probability" not in case:
            return f"{label}, rather than {rival}"
        own = case["probability"]
        other = case["rival_probability"]
        return f"{label} (P = {own:.3f}), rather than {rival} (P = {other:.3f})"

    def measure(self, case: Account | None = None) -> str:
        if len(self.outputs) == 1:
            return self.unit
        if case is None:
            return "the log-odds of the label against its rival"
        return "the log-odds of {} against {}".format(*self._names(case))

    def side(self, found: Account) -> Any:
        if "probability" not in found or len(self.outputs) > 1:
            return 1
        return np.where(self._codes[found["winner"]] == 1, 1, -1)

    def effect(self, contribution: float, case: Account) -> str:
        label, rival = (name if self.noun else repr(name) for name in self._names(case))
        if contribution * self.side(case) < 0:
            label, rival = rival, label
        return f"speaks for {label} rather than {rival}"

    def beside(self, case: Account) -> dict[str, int]:
        return {key: int(case[key]) for key in ("winner", "rival")}

    def poles(self, case: Account) -> tuple[list[int], str]:
        label, rival = (name[:_LONGEST] for name in self._names(case))
        codes = [int(self._codes[case[key]]) for key in ("rival", "winner")]
        return codes, f"« for {rival}     share of the margin     for {label} »"

    def prototype(self, position: int) -> tuple[str, int]:
        label = self.of_prototypes.tolist()[position]
        output = int(self._codes[position])
        name = f"prototype {position}" + f" ({as_text(label)})" * (label != position)
        return name, output if len(self.outputs) > 1 else 0

    def _names(self, case: Account) -> list[str]:
        """Those of a row's label and of its rival."""
        return [self.noun + as_text(case[key]) for key in ("label", "rival_label")]

    @property
    def _codes(self) -> NDArray[Any]:
        return np.unique(self.of_prototypes, return_inverse=True)[1]


@dataclass(frozen=True)
class NoveltyVerdicts(Verdicts):
    """A row is odd if it lies beyond a limit."""

    unit: str = "the distance, in times the limit"

    shares: ClassVar[tuple[str, str]] = "share", "shares"

    def summary(self, found: Account) -> Table:
        verdicts = np.where(found["odd"], "odd", "genuine")
        return Table(verdict=verdicts, remoteness=found["remoteness"])

    def verdict(self, case: Account) -> str:
        return f"{'odd' if case['odd'] else 'genuine'}, at {case['remoteness']:.3g} times the limit"

    def side(self, found: Account) -> Any:
        return 1

    def effect(self, contribution: float, case: Account) -> str:
        return f"makes {contribution / case['remoteness']:.0%} of its distance from genuine rows"

    def beside(self, case: Account) -> dict[str, int]:
        return {"winner": int(case["winner"])}

    def poles(self, case: Account) -> tuple[list[int], str]:
        return [], "share of the distance"
