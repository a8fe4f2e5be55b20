"""The model of `NoveltyDetector`, which also tells `reject` what is far."""

from dataclasses import dataclass, field

import numpy as np

from lpq._arrays import ON_HOST, Array, array_namespace, nonzero_or_one
from lpq._dissimilarities.adapter import ranking
from lpq._metrics.attribution import parts_by_feature
from lpq._metrics.metrics import Metric
from lpq._metrics.whitening import Whitening
from lpq._model.limits import HeldOutScores
from lpq._model.prototypes import Distances, Prototypes
from lpq._model.verdicts import NoveltyVerdicts, Verdicts
from lpq._printing import Table
from lpq._table.matrices import InputTable


@dataclass(frozen=True, kw_only=True, eq=False)
class Novelty(Prototypes):
    """A row's score is its distance to the nearest prototype. As a rule the metric whitens."""

    gap_shares: Array  # of a genuine row's distance, that is lost without each encoded column
    held_out: HeldOutScores | None = field(default=None, metadata=ON_HOST)  # None in training
    rate: float = 0.05  # of false alarms

    @property
    def limit(self) -> float:
        """The largest score of a genuine row."""
        assert self.held_out is not None
        return self.held_out.limit(self.rate)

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

    def gap_weights(self) -> Array:
        return self.gap_shares

    def completed(self, block: Array) -> Array:
        """Gaps get their most ordinary values, beside the prototype that then is nearest."""
        if not isinstance(metric := self.space.metric, Whitening):
            return block
        xp, W = array_namespace(block), self.scaled
        rows, centres = (
            metric.project(metric.completed(block, xp.mean(W, axis=0))),
            metric.project(W),
        )
        nearest = xp.argmin(xp.sum(centres**2, axis=1) - 2 * rows @ centres.T, axis=1)
        return metric.completed(block, xp.take(W, nearest, axis=0))

    def scores(self, D: Distances) -> Array:
        """That of an incomplete row is scaled up by what its gaps would have added."""
        least = array_namespace(D.values).min(D.for_ranking, axis=1)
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
        xp, metric = array_namespace(block), self.space.metric
        pair = metric.project(block), metric.project(xp.take(self.scaled, D.nearest, axis=0))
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
            "winner": D.nearest,
            "shares": shares,
        }

    def tables(self) -> dict[str, Table]:
        return super().tables() | {"limit": Table(limit=np.array([self.limit]))}
