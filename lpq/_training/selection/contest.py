"""Comparing two candidates by their calibrated probabilities on the same held-out rows.

They are judged by the Brier score. The log loss would let a few confident mistakes decide.
"""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from lpq._arrays import on_its_device, to_host
from lpq._blocks import borrowed_threads
from lpq._training.data import TrainingData
from lpq._training.rows import in_memory
from lpq._training.selection.calibration import Softmax, fit_softmax
from lpq._training.selection.candidates import Candidate
from lpq._training.selection.sample import Sample

_Candidate = TypeVar("_Candidate", bound=Candidate)

_SLACK = 0.7  # standard errors that a challenger may lack when half of the folds are in
_NEGLIGIBLE = 5e-4  # added to a standard error, so that a steady but tiny gain does not count


class Outcome(NamedTuple):
    """A candidate's calibration on some held-out rows, and how each row fares under it."""

    softmax: Softmax
    brier: NDArray[Any]
    is_right: NDArray[Any]
    weights: NDArray[Any]  # their sum is 1
    groups: NDArray[Any]


@dataclass
class Contest:
    """It fits a candidate on a fold only when a comparison needs that, and only once."""

    sample: Sample
    n_jobs: int | None
    bar: tqdm
    folds_used: dict[Candidate, int] = field(default_factory=dict)
    _scores: dict[Candidate, list[NDArray[Any]]] = field(default_factory=dict)  # fold by fold
    _outcomes: dict[tuple[Candidate, int], Outcome] = field(default_factory=dict)

    def better(self, challenger: _Candidate, champion: _Candidate, needed: float) -> _Candidate:
        """The challenger if it has that lead, and else the champion."""
        return challenger if self.lead(challenger, champion, needed) > needed else champion

    def lead(self, challenger: Candidate, champion: Candidate, needed: float) -> float:
        """By how many standard errors the challenger is better.

        One that is unlikely to reach the lead that it needs gets no further folds.
        """
        if challenger == champion:
            return 0.0
        lead, count = -math.inf, len(self.sample.held_out)
        for folds in range(1, count + 1):
            old, new = self.outcome(champion, folds), self.outcome(challenger, folds)
            gain = new.weights @ (gains := old.brier - new.brier)
            by_group = np.bincount(new.groups, new.weights * (gains - gain))
            lead = gain / (math.sqrt(by_group @ by_group) + _NEGLIGIBLE)
            if lead < needed - _SLACK * math.sqrt(count / folds - 1):
                break
        return lead

    def is_flawless(self, candidate: Candidate) -> bool:
        """Whether it gets every held-out row right, so that no other can be shown to be better."""
        folds = len(self.sample.held_out)
        return not folds or bool(self.outcome(candidate, folds).is_right.all())

    def outcome(self, candidate: Candidate, folds: int) -> Outcome:
        """On the rows that the first so many folds hold out."""
        if (candidate, folds) not in self._outcomes:
            self._fit(candidate, folds)
            held = np.concatenate(self.sample.held_out[:folds])
            scores = np.concatenate(self._scores[candidate][:folds])
            self._outcomes[candidate, folds] = _judged(scores, self.sample, held)
            self.folds_used[candidate] = max(folds, self.folds_used.get(candidate, 0))
        return self._outcomes[candidate, folds]

    def _fit(self, candidate: Candidate, folds: int) -> None:
        """Idle workers take folds that may not be needed, which changes no result."""
        done = self._scores.setdefault(candidate, [])
        if len(done) < folds:
            end = max(folds, len(done) + effective_n_jobs(self.n_jobs))
            next_folds = self.sample.held_out[len(done) : end]
            calls = (delayed(_trial)(candidate, self.sample.data, held) for held in next_folds)
            done += Parallel(self.n_jobs)(calls)
            self.bar.update(len(next_folds))


def _trial(candidate: Candidate, data: TrainingData, held: NDArray[Any]) -> NDArray[Any]:
    """The held-out rows' scores, calibrated on the others, so that all folds have one scale."""
    with on_its_device(data.space.like), borrowed_threads(), np.errstate(all="ignore"):
        scores = candidate.trial_scores(data, held)
        _, labels, weights = in_memory(data.rows).whole()
        kept = (np.delete(to_host(each), held, axis=0) for each in (scores, labels, weights))
        return fit_softmax(*kept).log_probabilities(scores[held])


def _judged(scores: NDArray[Any], sample: Sample, held: NDArray[Any]) -> Outcome:
    labels, weights = (to_host(each)[held] for each in sample.rows[1:])
    softmax = fit_softmax(scores, labels, weights)
    P = np.exp(softmax.log_probabilities(scores))
    brier = np.sum((P - (labels[:, None] == np.arange(P.shape[1]))) ** 2, axis=1)
    shares = weights.astype(float) / weights.sum()
    return Outcome(softmax, brier, P.argmax(axis=1) == labels, shares, sample.groups[held])
