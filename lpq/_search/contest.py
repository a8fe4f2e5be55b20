"""Comparing two candidates by their losses on the same held-out rows."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from tqdm import tqdm

from lpq._arrays import on_its_device, to_host
from lpq._printing import Table, table_of
from lpq._rows.blocks import borrowed_threads, on_one_thread
from lpq._training.sample import Folds

_TELLING = 150  # held-out rows, from which one fold is enough for a first look at the lead
_SLACK = 0.7  # standard errors that a challenger may lack when half of the folds are in
_NEGLIGIBLE = 1e-3  # of the loss: added to a standard error, so that a tiny gain does not count


class Candidate(Protocol):
    """A frozen dataclass, whose fields the moves change."""

    def held_out(self, fold: int) -> NDArray[Any]:
        """A row of outputs for each row that the fold holds out, from training on the others."""


class Result(NamedTuple):
    """Of a candidate on some held-out rows."""

    rows: NDArray[Any]  # their positions in the sample
    outputs: NDArray[Any]
    targets: NDArray[Any]
    weights: NDArray[Any]
    losses: Any = None


Judge: TypeAlias = Callable[[Result], NDArray[Any]]
"""Gives each row's loss."""


@dataclass
class Contest:
    """It fits a candidate on a fold only when a comparison needs that, and only once."""

    sample: Folds
    judge: Judge
    n_jobs: int | None = 1  # None takes the threads that BLAS may use
    bar: tqdm | None = None
    _outputs: dict[Any, list[NDArray[Any]]] = field(default_factory=dict)  # fold by fold
    _judged: dict[Any, int] = field(default_factory=dict)  # on so many of those folds
    _outcomes: dict[tuple[Any, int], Result] = field(default_factory=dict)

    def lead(self, challenger: Candidate, champion: Candidate, needed: float) -> float:
        """By how many standard errors the challenger is better.

        One that is unlikely to reach the lead that it needs gets no further folds.
        """
        lead = -math.inf
        count = len(self.sample.held_out)
        first = 1 if count and len(self.sample.held_out[0]) >= _TELLING else min(2, count)
        for folds in range(first, count + 1) if count else ():
            old = self.outcome(champion, folds)
            new = self.outcome(challenger, folds)
            shares = new.weights / new.weights.sum()
            gains = old.losses - new.losses
            gain = shares @ gains
            by_group = np.bincount(self.sample.groups[new.rows], shares * (gains - gain))
            error = math.sqrt(by_group @ by_group) + _NEGLIGIBLE * abs(shares @ old.losses)
            lead = gain / (error or 1.0) if np.isfinite(gain) else -math.inf
            if lead < needed - _SLACK * math.sqrt(count / folds - 1):
                break
        return lead

    def outcome(self, candidate: Candidate, folds: int | None = None) -> Result:
        """On the rows that the first so many folds hold out, or all."""
        folds = len(self.sample.held_out) if folds is None else folds
        if (candidate, folds) not in self._outcomes:
            self._fit(candidate, folds)
            self._judged[candidate] = max(self._judged.get(candidate, 0), folds)
            rows = np.concatenate(self.sample.held_out[:folds])
            targets, weights = (to_host(each)[rows] for each in self.sample.rows[1:])
            outputs = np.concatenate(self._outputs[candidate][:folds], dtype=float)
            outcome = Result(rows, outputs, targets, weights.astype(float))
            self._outcomes[candidate, folds] = outcome._replace(losses=self.judge(outcome))
        return self._outcomes[candidate, folds]

    def trials(
        self,
        best: Candidate,
        settings: Callable[[Any], dict[str, Any]],
        figures: Callable[[Result], dict[str, float]],
    ) -> Table:
        """A row for each candidate, in the order in which they were tried."""
        rows = []
        for candidate, folds in self._judged.items():
            row = settings(candidate) | {"folds": folds} | figures(self.outcome(candidate, folds))
            rows.append(row | {"chosen": candidate == best})
        return table_of(rows)

    def _fit(self, candidate: Candidate, folds: int) -> None:
        done = self._outputs.setdefault(candidate, [])
        caller = copy_context()

        def of_fold(fold: int) -> NDArray[Any]:
            with on_its_device(self.sample.rows.X):
                return candidate.held_out(fold)

        def on_a_thread(fold: int) -> NDArray[Any]:
            return caller.copy().run(on_one_thread()(of_fold), fold)

        if len(done) >= folds:
            return
        with borrowed_threads() as allowed:
            threads = effective_n_jobs(self.n_jobs) if self.n_jobs else allowed
            # A thread that would be idle fits a fold that may be needed next.
            wanted = range(len(done), len(self.sample.held_out))[: max(folds - len(done), threads)]
            with ThreadPoolExecutor(threads) as pool:
                done += pool.map(on_a_thread, wanted) if threads > 1 else map(of_fold, wanted)
        if self.bar is not None:
            self.bar.update(len(wanted))
