"""The contest of classifiers, by their calibrated probabilities.

They are judged by the Brier score. The log loss would let a few confident mistakes decide.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.parallel import Parallel, delayed

from lpq._arrays import on_its_device, to_host
from lpq._rows.blocks import borrowed_threads
from lpq._rows.source import in_memory
from lpq._training.data import TrainingData
from lpq._training.selection.calibration import Softmax, fit_softmax
from lpq._training.selection.candidates import Candidate
from lpq._training.selection.contest import Contest


class Outcome(NamedTuple):
    """A candidate's calibration on some held-out rows, and how each row fares under it."""

    softmax: Softmax
    losses: NDArray[Any]  # Brier's
    is_right: NDArray[Any]
    weights: NDArray[Any]  # their sum is 1
    groups: NDArray[Any]


class BrierContest(Contest[Candidate, Outcome]):
    def is_flawless(self, candidate: Candidate) -> bool:
        """Whether it gets every held-out row right, so that no other can be shown to be better."""
        folds = len(self.sample.held_out)
        return not folds or bool(self.outcome(candidate, folds).is_right.all())

    def _trials(self, candidate: Candidate, folds: range) -> list[NDArray[Any]]:
        data, held_out = self.sample.data, self.sample.held_out
        return Parallel(self.n_jobs)(delayed(_trial)(candidate, data, held_out[i]) for i in folds)

    def _judged(self, results: NDArray[Any], held: NDArray[Any]) -> Outcome:
        labels, weights = (to_host(each)[held] for each in self.sample.rows[1:])
        softmax = fit_softmax(results, labels, weights)
        P = np.exp(softmax.log_probabilities(results))
        brier = np.sum((P - (labels[:, None] == np.arange(P.shape[1]))) ** 2, axis=1)
        shares = weights.astype(float) / weights.sum()
        return Outcome(softmax, brier, P.argmax(axis=1) == labels, shares, self.sample.groups[held])


def _trial(candidate: Candidate, data: TrainingData, held: NDArray[Any]) -> NDArray[Any]:
    """The held-out rows' scores, calibrated on the others, so that all folds have one scale."""
    with on_its_device(data.space.like), borrowed_threads(), np.errstate(all="ignore"):
        scores = candidate.trial_scores(data, held)
        _, labels, weights = in_memory(data.rows).whole()
        kept = (np.delete(to_host(each), held, axis=0) for each in (scores, labels, weights))
        return fit_softmax(*kept).log_probabilities(scores[held])
