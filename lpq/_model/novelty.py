"""The model of `NoveltyDetector`, which also tells `reject` what is far."""

import math
from dataclasses import dataclass, field

import numpy as np

from lpq._arrays import ON_HOST, Array, array_namespace, mean_along, nonzero_or_one, to_host
from lpq._dissimilarities.adapter import ranking
from lpq._metrics.attribution import parts_by_feature
from lpq._metrics.metrics import Metric
from lpq._metrics.whitening import Whitening
from lpq._model.limits import FEW_CASES, HeldOutScores
from lpq._model.prototypes import Distances, Prototypes
from lpq._model.verdicts import NoveltyVerdicts, Verdicts
from lpq._printing import Table
from lpq._table.matrices import InputTable


@dataclass(frozen=True, kw_only=True, eq=False)
class Novelty(Prototypes):
    """A row's score is its least distance to a prototype, over that one's reach."""

    gap_shares: Array  # of a genuine row's distance, that is lost without each encoded column
    reaches: Array  # by which the distance to each prototype is divided
    held_out: HeldOutScores | None = field(default=None, metadata=ON_HOST)  # None in training
    rate: float = 0.05  # of false alarms
    faulty: float = 0.0  # the share of the training rows that it did not learn from

    @property
    def limit(self) -> float:
        """The largest score of a genuine row."""
        assert self.held_out is not None
        is_short = self.cases < FEW_CASES
        return self.held_out.limit(max(self.rate, is_short * self.held_out.rates[-1]))

    @property
    def learned_matrix(self) -> bool:
        """Nothing was learned of what matters, since no odd row was seen."""
        return False

    @property
    def offers(self) -> frozenset[str]:
        return frozenset({"a limit"})

    @property
    def verdicts(self) -> Verdicts:
        return NoveltyVerdicts()

    @property
    def cases(self) -> int:
        """How many held-out rows set the limit."""
        assert self.held_out is not None
        return round(1 / self.held_out.rates[-1]) - 1

    def caution(self) -> str:
        """Which way it errs, if it had too few rows to keep its rate."""
        needed = math.ceil(1 / self.rate) - 1
        own = f"With {self.cases} different rows"
        if self.cases >= needed:
            return ""
        if self.cases < FEW_CASES:
            return (
                f"{own} the limit is the oddest one's score, so it errs toward false alarms: "
                f"about one in {self.cases + 1}, not {100 * self.rate:g}%. Give it {needed} rows."
            )
        return (
            f"{own} the limit for {100 * self.rate:g}% of false alarms is a guess beyond the "
            f"oddest of them, so it errs toward passing odd rows. Give it {needed} rows."
        )

    def gap_weights(self) -> Array:
        return self.gap_shares

    def completed(self, block: Array) -> Array:
        """Gaps get their most ordinary values, beside the prototype that then is nearest."""
        if not isinstance(metric := self.space.metric, Whitening):
            return block
        xp = array_namespace(block)
        W = self.scaled
        rows = metric.project(metric.completed(block, mean_along(W, 0)))
        centres = metric.project(W)
        nearest = xp.argmin(xp.sum(centres**2, axis=1) - 2 * rows @ centres.T, axis=1)
        return metric.completed(block, xp.take(W, nearest, axis=0))

    def ranking(self, D: Distances) -> Array:
        return D.for_ranking / self.reaches

    def winners(self, D: Distances) -> Array:
        return array_namespace(D.values).argmin(self.ranking(D), axis=1)

    def scores(self, D: Distances) -> Array:
        """That of an incomplete row is scaled up by what its gaps would have added."""
        least = array_namespace(D.values).min(self.ranking(D), axis=1)
        if D.known is None:
            return least
        surrogate = ranking(self.space.dissimilarity)[0]
        return surrogate._for_more_features(least, 1 / nonzero_or_one(D.known))

    def is_genuine(self, D: Distances) -> Array:
        """1 or −1."""
        xp = array_namespace(D.values)
        ones = xp.ones_like(D.nearest)
        return xp.where(self.scores(D) <= self.limit, ones, -ones)

    def predict(self, table: InputTable) -> Array:
        return self.from_distances(table, self.is_genuine)

    def answers(self, block: Array, D: Distances) -> dict[str, Array]:
        return {"verdict": self.is_genuine(D), "score": self.limit - self.scores(D)}

    def account(self, block: Array, D: Distances, codes: Array = None) -> dict[str, Array]:
        """A column's share in the score is that of its own coordinate, after whitening."""
        xp = array_namespace(block)
        metric = self.space.metric
        pair = metric.project(block), metric.project(xp.take(self.scaled, self.winners(D), axis=0))
        parts = parts_by_feature(self.space.dissimilarity, Metric(), *pair)
        parts = self.space.encoding.by_column(parts)
        shares = parts / nonzero_or_one(xp.sum(parts, axis=1, keepdims=True))
        remoteness = self.scores(D) / (self.limit or 1.0)
        return {
            "baseline": 0 * remoteness,
            "contributions": shares * remoteness[:, None],
            "near": self.near(block, D),
            "odd": self.is_genuine(D) < 0,
            "remoteness": remoteness,
            "winner": self.winners(D),
            "shares": shares,
        }

    def tables(self) -> dict[str, Table]:
        reaches = Table(prototype=self.codes(), reach=to_host(self.reaches))
        return super().tables() | {"reaches": reaches, "limit": Table(limit=np.array([self.limit]))}
