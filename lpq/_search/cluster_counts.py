"""How many clusters there are, by held-out rows.

On a real table the likelihood rises with every further cluster, since no model is exact. So more
clusters must also be found again in other halves of the rows, and lie apart, gain much,
or end the gains.
"""

import math
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import squareform
from scipy.special import logsumexp
from sklearn.metrics import adjusted_rand_score

from lpq._forks import cached_property
from lpq._search.contest import Contest, Result
from lpq._training.additive.columns import on_host
from lpq._training.additive.term import Term
from lpq._training.latent.columns import ClusterColumns
from lpq._training.latent.growth import Growth
from lpq._training.latent.lines import Lines, design_of
from lpq._training.latent.reference import one_cloud
from lpq._training.sample import Sample

MOST_CLUSTERS = 15

_LEAD = 2.0  # standard errors of a gain
_PATIENCE = 2  # numbers in a row that may lack it
_LOOK_AHEAD = 8  # numbers that are tried beyond the best
_OVER_ONE_CLOUD = 2.0  # standard errors
_CLOUD_ROWS = 2000  # the made-up rows for each half
_IMPERFECT = 0.07  # of a gain: so much may be lost on made-up rows, even if they are alike

_APART = 2.5  # clusters always count if they are separated so far
_AGREEING = 0.85  # and if two halves of the rows agree so well on them

_GROWTH = 2 / 3  # other clusters count if their gain grows faster than this power of their number
_KNEE = 4.0  # or if they gain so many times what all further ones do
_ALIKE = 0.7  # agree so far
_SLIGHT = 0.02  # of the gain so far: the least that further clusters are taken to add
_ALL = slice(None)


class Figures(NamedTuple):
    """Of some models of one number of clusters."""

    gain: float  # in the log-likelihood of a held-out row, over that under one cluster
    agreement: float
    separation: float


class ClusterBench:
    """What the candidates share: the sample's cells in NumPy, and the models of each half."""

    def __init__(self, sample: Sample, term: Term, seed: int) -> None:
        self.sample = sample
        self.term = term
        self.seed = seed
        self.X = on_host(sample.rows).X
        self.columns = ClusterColumns(sample.data.space, self.X)
        self.cells = self.columns.cells(self.X)
        self.whole = self._growth(self.cells, 0)
        self._halves = [
            self._growth(np.delete(self.cells, held, axis=0), 1 + half)
            for half, held in enumerate(sample.held_out)
        ]

    def scores(self, half: int, count: int, cells: NDArray[Any]) -> NDArray[Any]:
        """For each of those rows and each cluster, under that half's model of so many."""
        growth = self._halves[half]
        return growth.model(count).scores(design_of(growth.lines.knots, cells))

    @cached_property
    def clouds(self) -> list[NDArray[Any]]:
        """For each half, `one_cloud` like the rows that it holds out."""
        return [
            one_cloud(self.whole.lines, self.cells[held], _CLOUD_ROWS, self.seed + half)
            for half, held in enumerate(self.sample.held_out)
        ]

    def _growth(self, cells: NDArray[Any], number: int) -> Growth:
        return Growth(Lines(self.columns.knots(cells), cells, self.term), self.seed + number)


@dataclass(frozen=True)
class CountCandidate:
    """So many clusters. Its lists and vectors have an entry for each half's model."""

    bench: ClusterBench = field(compare=False)
    count: int

    def held_out(self, fold: int) -> NDArray[Any]:
        return self.bench.scores(fold, self.count, self.bench.cells[self._held_out[fold]])

    def settings(self) -> dict[str, Any]:
        return {"clusters": self.count} | self.figures(_ALL)._asdict()

    @cached_property
    def labels(self) -> list[NDArray[Any]]:
        """Of all rows."""
        return [each.argmax(axis=1) for each in self._scores]

    @cached_property
    def gains(self) -> list[NDArray[Any]]:
        """In the log-likelihood of each held-out row, over that under one cluster."""
        pairs = zip(self._scores, self._held_out, strict=True)
        return [logsumexp(scores[held], axis=1) for scores, held in pairs]

    @cached_property
    def agreements(self) -> NDArray[Any]:
        """The mean adjusted Rand index with the other halves."""
        pairs = [adjusted_rand_score(*pair) for pair in combinations(self.labels, 2)]
        return squareform(pairs).sum(axis=1) / (len(self.labels) - 1)

    @cached_property
    def separations(self) -> NDArray[Any]:
        return np.array(list(map(_least_separation, self._scores)))

    def figures(self, halves: slice) -> Figures:
        """Over those halves."""
        return Figures(
            gain=float(np.concatenate(self.gains[halves]).mean()),
            agreement=float(self.agreements[halves].mean()),
            separation=float(np.median(self.separations[halves])),
        )

    def lead_over_one_cloud(self) -> float:
        """In standard errors."""
        rows = np.concatenate(self._held_out)
        real = np.bincount(rows, np.concatenate(self.gains)) / np.bincount(rows)
        clouds = enumerate(self.bench.clouds)
        scores = [self.bench.scores(half, self.count, cloud) for half, cloud in clouds]
        made_up = logsumexp(np.concatenate(scores), axis=1)
        by_group = np.bincount(self.bench.sample.groups, real - real.mean()) / len(real)
        error = math.sqrt(by_group @ by_group + made_up.var() / len(made_up))
        return float((1 - _IMPERFECT) * real.mean() - made_up.mean()) / (error or 1.0)

    @property
    def _held_out(self) -> list[NDArray[Any]]:
        return self.bench.sample.held_out

    @cached_property
    def _scores(self) -> list[NDArray[Any]]:
        halves = range(len(self._held_out))
        return [self.bench.scores(half, self.count, self.bench.cells) for half in halves]


class ChosenCount(NamedTuple):
    """The number that all halves choose together, and that which each would choose."""

    best: CountCandidate
    by_half: list[CountCandidate]


def log_loss(outcome: Result) -> NDArray[Any]:
    """Of each row, counted from that under one cluster."""
    return -logsumexp(outcome.outputs, axis=1)


def chosen_count(contest: Contest, bench: ClusterBench) -> ChosenCount:
    """One cluster, unless some number of them gains more than it would on one cloud."""
    tried = [likeliest := CountCandidate(bench, 1)]

    @cache
    def is_likelier(more: CountCandidate, fewer: CountCandidate) -> bool:
        return contest.lead(more, fewer, -math.inf) > _LEAD

    def best_for(halves: slice) -> CountCandidate:
        figures = [each.figures(halves) for each in tried]
        best = tried[0]
        for other, own in zip(tried[1:], figures[1:], strict=True):
            is_apart = own.separation > _APART and own.agreement > _AGREEING
            pays = _merit(figures, other.count) > _merit(figures, best.count)
            if (is_apart and best.count == 1) or (
                (is_apart or pays or _is_knee(figures, other.count)) and is_likelier(other, best)
            ):
                best = other
        return best

    is_real = False
    for count in range(2, min(MOST_CLUSTERS, len(bench.cells) // 4) + 1):
        tried.append(other := CountCandidate(bench, count))
        likeliest = other if is_likelier(other, likeliest) else likeliest
        is_real = is_real or other.lead_over_one_cloud() > _OVER_ONE_CLOUD
        if count >= min(likeliest.count + _PATIENCE, best_for(_ALL).count + _LOOK_AHEAD):
            break
    contest.outcome(tried[0])
    if not is_real:
        return ChosenCount(tried[0], [])
    halves = range(len(bench.sample.held_out))
    return ChosenCount(best_for(_ALL), [best_for(slice(half, half + 1)) for half in halves])


def _merit(figures: list[Figures], count: int) -> float:
    gain, agreement, _ = figures[count - 1]
    return gain * max(agreement, 0) / count**_GROWTH


def _is_knee(figures: list[Figures], count: int) -> bool:
    """Whether the gain all but ends at that number, as it does where the model is right."""
    before, own, *later = figures[count - 2 :]
    rest = max((each.gain - own.gain for each in later), default=math.inf)
    return own.gain - before.gain > _KNEE * max(rest, _SLIGHT * own.gain) and own.agreement > _ALIKE


def _least_separation(scores: NDArray[Any]) -> float:
    """For the nearest two clusters: how far their rows' log-odds lie apart, over both spreads.

    The halves of a normal distribution have 1.3, and those of a uniform one 1.7.
    """
    own = [scores[scores.argmax(axis=1) == k] for k in range(scores.shape[1])]
    if min(map(len, own)) < 2:
        return 0.0
    found = []
    for a, b in combinations(range(len(own)), 2):
        first, second = (own[k][:, a] - own[k][:, b] for k in (a, b))
        found.append((first.mean() - second.mean()) / (first.std() + second.std() + 1e-9))
    return min(found, default=math.nan)
