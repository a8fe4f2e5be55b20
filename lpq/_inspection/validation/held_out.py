"""The held-out rows of one run, or of all runs pooled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lpq._inspection.validation.intervals import Cases


@dataclass(frozen=True)
class HeldOut:
    """A row comes once for each run that tested it. Its `Outcome` says what the answers mean."""

    rows: NDArray[Any]  # the positions in X
    truth: NDArray[Any]
    predicted: NDArray[Any]
    scores: NDArray[Any]  # a matrix of all else that the model answered
    has_probabilities: bool  # whether the scores are such
    cases: Cases

    @classmethod
    def pooled(cls, runs: Sequence[Self]) -> Self:
        names = "rows", "truth", "predicted", "scores"
        arrays = {name: np.concatenate([getattr(run, name) for run in runs]) for name in names}
        cases = Cases(*map(np.concatenate, zip(*(run.cases for run in runs), strict=True)))
        has_probabilities = all(run.has_probabilities for run in runs)
        return cls(**arrays, has_probabilities=has_probabilities, cases=cases)

    def by_row(self, values: NDArray[Any]) -> NDArray[Any]:
        """The mean of each column for each row of X that was held out, in their order."""
        places = np.unique(self.rows, return_inverse=True)[1]
        sums = np.column_stack([np.bincount(places, column) for column in values.T])
        return sums / np.bincount(places)[:, None]
