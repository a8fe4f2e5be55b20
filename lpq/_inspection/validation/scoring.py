"""The argument `scoring`: one of an outcome's own scores, or any scorer of scikit-learn."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, metrics

from lpq._inspection.validation.outcomes import OUTCOMES
from lpq._inspection.validation.outcomes.outcome import Outcome
from lpq._inspection.validation.runs import Run


class Scoring(NamedTuple):
    """An outcome's own scores need no scorer, and so work on any device and with any labels."""

    title: str
    scorer: Any  # None for one of those

    @classmethod
    def of(cls, given: Any, outcome: Outcome) -> Self:
        if callable(given):
            return cls("score", given)
        if isinstance(given, str) and given in ("auto", *outcome.RANKINGS):
            return cls(outcome.RANKINGS[0] if given == "auto" else given, None)
        for tag, other in OUTCOMES.items():
            if isinstance(given, str) and given in other.RANKINGS:
                raise ValueError(f"scoring={given!r} is for {tag}s. Leave it out.")
        if not isinstance(given, str) or given not in metrics.get_scorer_names():
            raise ValueError(
                "scoring must be a scorer, or one of sklearn.metrics.get_scorer_names() such as "
                f"'balanced_accuracy', 'roc_auc' or 'neg_log_loss', got {given!r}."
            )
        return cls(given, metrics.get_scorer(given))

    def scores(self, outcome: Outcome, runs: Sequence[Run]) -> NDArray[Any]:
        """Of runs that were given `scorer`."""
        scores: list[Any] = [run.score for run in runs]
        if self.scorer is None:
            with config_context(array_api_dispatch=False):
                scores = [outcome.scores(run.held_out)[self.title] for run in runs]
        if np.isnan(scores).any():
            raise ValueError(
                f"The {self.title} is not defined in run {np.isnan(scores).argmax()}, which may "
                "test too few rows or classes. Give cv larger folds, or choose another scoring."
            )
        return np.array(scores)
