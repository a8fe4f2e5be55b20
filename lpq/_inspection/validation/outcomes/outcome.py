"""What a validation and a report ask of the known answers of a table.

A new kind of outcome says how y is read, what a model answers, and how that is scored. All else has
a default that suits a number.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lpq._inspection.validation.held_out import HeldOut
from lpq._printing import Table, as_objects, short_text

NOTABLE = 0.1
"""Of the largest direction or use: a smaller one is not put into words."""


class Score(NamedTuple):
    """How one is shown."""

    title: str
    meaning: str
    has_unit: bool = False  # that of y

    def text(self, value: float) -> str:
        if value != value:
            return ""
        return short_text(float(f"{value:.3g}")) if self.has_unit else f"{value:.3f}"


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """It has an entry for each row of the table."""

    truth: NDArray[Any]  # as `HeldOut` is to have it
    classes: NDArray[Any]  # within which folds are drawn; one, unless the outcome is a class
    codes: NDArray[Any]  # each row's position in those

    SCORES: ClassVar[dict[str, Score]]
    RANKINGS: ClassVar[tuple[str, ...]]  # those that `scoring` may name; the first is its default
    CONSTANT: ClassVar[str]  # the answer of the baseline, as in "the mean"
    PICTURES: ClassVar[dict[str, str]] = {}  # functions of `lpq.plot`, and their captions
    CAUTIONS: ClassVar[tuple[str, ...]] = ()

    @classmethod
    @abstractmethod
    def read(cls, y: Any, rows: int, model: Any = None) -> Self:
        """With a fitted model, as that knows its outcome."""

    @abstractmethod
    def answers(self, model: Any, rows: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        """`HeldOut.predicted` and `HeldOut.scores`."""

    @abstractmethod
    def constant(self, held: HeldOut) -> HeldOut:
        """With the best answer that reads no column."""

    @abstractmethod
    def losses(self, held: HeldOut) -> NDArray[Any]:
        """How badly each row was predicted."""

    @abstractmethod
    def scores(self, held: HeldOut) -> dict[str, float]:
        """Some of the SCORES. One is NaN if these rows do not define it."""

    def asked_of(self, model: Any, time: float | None) -> Self:
        """With what the model's arguments and that of `validate` settle about its scores."""
        if time is not None:
            raise ValueError("time is for Survival. Leave it out.")
        return self

    @property
    def takes_counts(self) -> bool:
        """Whether a whole weight may stand for so many cases."""
        return True

    @property
    def y(self) -> NDArray[Any]:
        """As `fit` takes it."""
        return self.truth

    def taken(self, positions: NDArray[Any]) -> Self:
        return replace(self, truth=self.truth[positions], codes=self.codes[positions])

    # Further figures of a validation.

    def recalibration(self, held: HeldOut) -> Table | None:
        """The slopes and intercepts of `recalibration.py`."""
        return None

    def figures(self, held: HeldOut) -> dict[str, Any]:
        """Attributes of the validation, by name."""
        return {}

    def tables(self, held: HeldOut, threshold: float | None) -> dict[str, Table | None]:
        """Frames of the validation, by name."""
        return {}

    def lines(self, held: HeldOut) -> list[str]:
        """Paragraphs of its printout."""
        return []

    def rates(self, held: HeldOut, threshold: float | None) -> Table:
        raise TypeError("rates and threshold are for classifiers. Leave that out.")

    def predictions(self, held: HeldOut) -> Table:
        """A line for each row that was held out, in their order."""
        predicted = held.by_row(held.predicted[:, None])[:, 0]
        return Table(true=self.truth[np.unique(held.rows)], predicted=predicted)

    # For the findings.

    @property
    def sides(self) -> list[str]:
        """What ends the titles of directions and uses: one for each of `classes`."""
        return [""]

    def leanings(self, positions: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        """Factors on those rows, under which a feature's mean z-score is its direction."""
        return z_scores(self.truth[positions], weights)

    # For a report.

    def headline(self, held: HeldOut) -> str:
        """How the model did beside the baseline. It ends a sentence on the tested rows."""
        name = next(iter(self.SCORES))
        score = self.SCORES[name]
        ours = self.scores(held)
        theirs = self.scores(self.constant(held))
        return (
            f"the model's {score.title} was {score.text(ours[name])}. Always answering with "
            f"{self.CONSTANT} would give {score.text(theirs[name])}."
        )

    def mistakes(self, held: HeldOut) -> tuple[NDArray[Any], Table]:
        """Positions in `predictions`, the worst first, and the columns to show of that."""
        losses = held.by_row(self.losses(held)[:, None])[:, 0]
        return np.argsort(-losses, stable=True), self.predictions(held)

    def overview(self) -> Table:
        """Of the outcome itself."""
        quartiles = np.quantile(self.truth, [0, 0.25, 0.5, 0.75, 1])
        titles = "lowest outcome", "lower quartile", "median", "upper quartile", "highest"
        return Table(zip(titles, as_objects(map(short_text, quartiles))[:, None], strict=True))

    def passages(self, held: HeldOut, threshold: float | None) -> list[str | Table]:
        """On its further figures."""
        return []

    def ways(self, directions: NDArray[Any], uses: NDArray[Any]) -> Table:
        """Those of some findings in words. Both have a row for each of `sides`."""
        table = Table()
        for title, (values,) in ("with more, the outcome", directions), ("the prediction", uses):
            is_notable = np.abs(values) > NOTABLE * np.abs(values).max()
            table[title] = np.where(
                is_notable, np.where(values > 0, "rises", "falls"), "no clear way"
            )
        return table


def z_scores(values: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
    centred = values - np.average(values, weights=weights)
    return centred / (np.average(centred**2, weights=weights) ** 0.5 or 1)
