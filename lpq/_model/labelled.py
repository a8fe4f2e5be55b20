"""Prototypes with classes: the model of every classifier but the nearest neighbours."""

import math
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import (
    ON_HOST,
    Array,
    array_namespace,
    floats_like,
    indices_like,
    nonzero_or_one,
    to_host,
)
from lpq._dissimilarities.adapter import ranking
from lpq._model.calibration import Calibration, CalibrationFit, logarithms, probabilities
from lpq._model.deferred import Deferred
from lpq._model.gaps import KNOTS, GapFit
from lpq._model.novelty import Novelty
from lpq._model.prototypes import Distances, Prototypes
from lpq._model.scores import lead_scores, relative_difference, relative_scores, rival_distances
from lpq._model.supervised import Supervised, adding_up, mean_row
from lpq._model.tables import column_titles, titled
from lpq._model.verdicts import LabelVerdicts, Verdicts
from lpq._printing import Table, as_text
from lpq._table.labels import take_labels
from lpq._table.matrices import InputTable

_TIED = 100  # roundings: a best score below that many is no lead


@dataclass(frozen=True, kw_only=True, eq=False)
class LabelledPrototypes(Supervised):
    """A complete row gets the label of its nearest prototype. `gaps.py` says what others get."""

    classes: NDArray[Any] = field(metadata=ON_HOST)  # sorted
    labels: Array  # of the prototypes, in the kind of array that y was
    counts: list[int]  # of each class's prototypes
    order: list[int] | None = None  # what sorts the prototypes by class, unless they are sorted
    calibration: Calibration | None = None  # None only while it is being trained
    gap_calibration: Deferred[GapFit] | None = None  # the same
    # What `reject` calls far. Without it, that goes by the model's own distances.
    novelty: Novelty | None = None
    sigma: float | None = None  # the width of RSLVQ's Gaussians
    lead_unit: float | None = None  # a usual d⁻ − d⁺; see `scores`
    gives_posteriors: bool = False  # whether its probabilities are those of RSLVQ's Gaussians

    @property
    def class_counts(self) -> list[int]:
        return self.counts

    @property
    def offers(self) -> frozenset[str]:
        return frozenset({"labels", "a goal", "probabilities", "effects"})

    @property
    def verdicts(self) -> Verdicts:
        names = tuple(map(as_text, self.classes.tolist()))
        labels = self.host_labels()
        if len(names) == 2:
            return LabelVerdicts(f"the log-odds of {names[1]}", of_prototypes=labels)
        return LabelVerdicts("a class's log-odds", names, of_prototypes=labels)

    def codes(self) -> NDArray[Any]:
        codes = np.repeat(np.arange(len(self.counts)), self.counts)
        return codes if self.order is None else codes[np.argsort(self.order)]

    def host_labels(self) -> NDArray[Any]:
        return self.classes[self.codes()]

    def predict(self, table: InputTable) -> Array:
        """The label of each row's winner."""
        return take_labels(self.labels, super().predict(table))

    def distances(self, table: InputTable) -> Array:
        """A missing cell always drops out of these, even where the decisions fill it in."""
        return Prototypes.distances(replace(self, gap_calibration=None), table)

    def completed(self, block: Array) -> Array:
        block = self.space.metric.parts[0].before_skipping(block)
        if not self.gap_fit.fills:
            return block
        xp = array_namespace(block)
        mean = mean_row(self.space)
        return xp.where(xp.isnan(block), xp.astype(mean, block.dtype), block)

    def predict_proba(self, table: InputTable) -> Array:
        return self.from_distances(table, self.probabilities)

    def decision_function(self, table: InputTable) -> Array:
        def of_block(D: Distances) -> Array:
            xp = array_namespace(D.values)
            scores = self.scores(D) if D.known is None else self._tempered_scores(D)
            return xp.clip(scores, -1.0, 1.0) if self.lead_unit is None else xp.tanh(scores)

        return self._as_decisions(self.from_distances(table, of_block))

    def log_odds(self, table: InputTable) -> Array:
        """RSLVQ's `decision_function`. That of an incomplete row is the calibrated one."""

        def of_block(D: Distances) -> Array:
            if D.known is None:
                return self._log_odds(D)
            calibrated = self._calibrated.fit.sharpness * self._tempered_scores(D)
            return _by_completeness(D, self._log_odds(D), calibrated)

        return self._as_decisions(self.from_distances(table, of_block))

    def answers(self, block: Array, D: Distances) -> dict[str, Array]:
        return {"label": self.winners(D), "probabilities": self.probabilities(D)}

    def raw(self, D: Distances) -> Array:
        """For two classes the log-odds of the second. For more, the centred log-probabilities."""
        return self._as_raw(self.logits(D))

    def baseline(self) -> Array:
        logits = floats_like(self._calibrated.fit.mean_logits[None, :], self.prototypes)
        return self._as_raw(logits)[0, :]

    def logits(self, D: Distances) -> Array:
        """The logarithms of the probabilities, but for a constant in each row."""
        return logarithms(self.probabilities(D))

    def account(self, block: Array, D: Distances, codes: Array = None) -> dict[str, Array]:
        """Of more than two classes, the output is the log-odds of the label against its rival."""
        xp = array_namespace(block)
        index, found = self._rivalry(D, codes)
        P = xp.take_along_axis(self._of_classes(self.probabilities(D)), index, axis=1)
        by_prototype = floats_like(np.eye(len(self.classes))[self.codes()], block)
        own, rival = (xp.take(by_prototype, index[:, i], axis=0) for i in (0, 1))
        contrasts = (own - rival)[:, -self.baseline().shape[0] :]
        leads = self.contributions(block, D, contrasts)
        margin = self._margin(D, index)
        shares = self._sharing(leads[:, :, 0], D)[:, :, None]
        shares = adding_up(shares, margin[:, None, None], xp.ones_like(shares[0, :, :]))
        side = contrasts if len(self.classes) == 2 else xp.ones_like(P[:, :1])
        return found | {
            "baseline": side[:, 0] * (contrasts @ self.baseline()),
            "contributions": side * leads[:, :, 0],
            "near": self.near(block, D),
            "probability": P[:, 0],
            "rival_probability": P[:, 1],
            "margin": margin,
            "shares": shares[:, :, 0],
        }

    def _margin(self, D: Distances, index: Array) -> Array:
        """(d_rival − d)/(d_rival + d) for those two prototypes of each row."""
        pair = array_namespace(index).take_along_axis(D.values, index, axis=1)
        return relative_difference(pair[:, 1], pair[:, 0])[0]

    def _sharing(self, contributions: Array, D: Distances) -> Array:
        """Those of the cells that have a part in the margin. A gap has none in a distance."""
        if D.is_gap is None:
            return contributions
        xp = array_namespace(contributions)
        gaps = self.space.encoding.by_column(xp.astype(D.is_gap, contributions.dtype))
        return xp.where(gaps > 0, 0.0, contributions)

    def without_calibration(self) -> Self:
        plain = Calibration(CalibrationFit.plain(len(self.classes)))
        return replace(self, calibration=plain, gap_calibration=None)

    def tables(self) -> dict[str, Table]:
        fit = self._calibrated.fit
        classes = self.classes.tolist()
        table = Table({"class": self.classes, "sharpness": np.full(len(classes), fit.sharpness)})
        if fit.correction.size:
            table |= {"offset": fit.offsets} | titled("from", classes, fit.correction[:-1].T)
        numbers = {"lead unit": self.lead_unit, "sigma": self.sigma}
        table |= {k: np.full(len(classes), v) for k, v in numbers.items() if v is not None}
        return super().tables() | {"calibration": table} | self._tables_of_answers()

    def _tables_of_answers(self) -> dict[str, Table]:
        """What lies between the logits of a complete row and the answer to any row."""
        fit = self.gap_fit
        weights = to_host(self.space.encoding.by_column(self.gap_weights()))
        fills = np.full(len(weights), fit.fills and self.compares_whole_rows)
        return {
            "gaps": Table(feature=column_titles(self.space), weight=weights, filled=fills),
            "trust": Table(known=KNOTS, trust=fit.trust),
            "classes": Table({"class": self.classes, "share": fit.shares}),
        }

    def _as_raw(self, logits: Array) -> Array:
        if len(self.classes) == 2:
            return logits[:, 1:] - logits[:, :1]
        return logits - array_namespace(logits).mean(logits, axis=1, keepdims=True)

    def transformed_width(self) -> int | None:
        """The columns of `transform`, unless those are the features."""
        parts = self.space.metric.parts
        if self.space.has_matrix:
            return len(parts) * parts[0].components
        return len(parts) * self.space.n_features if len(parts) > 1 else None

    def transform(self, table: InputTable) -> Array:
        """The rows under the metric. A missing cell takes the value of the row's winner."""
        xp = array_namespace(table.values)
        W = self.scaled
        embed = self.space.embed
        if not self.space.check(table):
            return self.space.map_blocks(lambda block, _: (embed(block),), table.values)[0]

        def filled(block: Array, D: Distances, _: int) -> tuple[Array]:
            nearest = xp.take(W, self.winners(D), axis=0)
            return (embed(xp.where(xp.isnan(block), nearest, block)),)

        return self.map_rows(table, filled)[0]

    def scores(self, D: Distances) -> Array:
        """For each class, `lead_scores`. They keep rising as a row moves away from the boundary.

        Without a `lead_unit` they are (d⁻ − d⁺)/(d⁻ + d⁺). Where a saturated dissimilarity then
        ties, the surrogate's stand in, made tiny: they order the classes and claim no certainty.
        """
        if self.lead_unit is not None:
            by_class = self.by_class(D.for_ranking)
            return lead_scores(rival_distances(by_class) - by_class, self.lead_unit)
        xp = array_namespace(D.values)
        scores = relative_scores(self.by_class(D.values))
        if D.for_ranking is D.values:
            return scores
        eps = float(xp.finfo(D.values.dtype).eps)
        is_tied = xp.max(scores, axis=1, keepdims=True) < _TIED * eps
        return xp.where(is_tied, eps**0.5 * relative_scores(self.by_class(D.for_ranking)), scores)

    def winners(self, D: Distances) -> Array:
        """The nearest prototype. For an incomplete row, the nearest of the most probable class."""
        if D.known is None:
            return D.nearest
        xp = array_namespace(D.values)
        codes = indices_like(self.codes(), D.values)
        likeliest = xp.argmax(self._tempered_scores(D), axis=1, keepdims=True)
        of_that_class = xp.argmin(xp.where(codes == likeliest, D.for_ranking, math.inf), axis=1)
        return xp.where(D.known < 1, of_that_class, D.nearest)

    def standings(self, D: Distances) -> Array:
        if D.known is None:
            return D.for_ranking
        return self._within_classes(D.for_ranking) - self._of_classes(self._tempered_scores(D))

    def probabilities(self, D: Distances) -> Array:
        """RSLVQ's own come from each class's nearest Gaussian, and serve for complete rows."""
        if not self.gives_posteriors:
            return self._calibrated_probabilities(D)
        own = probabilities(array_namespace(D.values).minimum(self._log_odds(D), 0.0), 1.0)
        if D.known is None:
            return own
        return _by_completeness(D, own, self._calibrated_probabilities(D))

    def _calibrated_probabilities(self, D: Distances) -> Array:
        scores = self.scores(D)
        winners = self.winners(D)
        logits = self._calibrated.logits(scores)
        if D.known is not None:
            scores = self._tempered_scores(D)
            logits = self._toward_shares(logits, D.known)
        if self.order is not None or len(self.counts) < D.values.shape[1]:
            winners = array_namespace(scores).take(indices_like(self.codes(), scores), winners)
        return self._calibrated.probabilities(scores, logits, winners)

    def remoteness(self, D: Distances) -> Array:
        """The distance to the nearest prototype, as it would be if the row had all its cells."""
        least = array_namespace(D.values).min(D.for_ranking, axis=1)
        if D.known is None or self.gap_fit.fills:
            return least
        surrogate = ranking(self.space.dissimilarity)[0]
        return surrogate._for_more_features(least, 1 / nonzero_or_one(D.known))

    def by_class(self, D: Array) -> Array:
        """From the distances to all prototypes to that to each class's nearest."""
        xp = array_namespace(D)
        ends = accumulate(self.counts, initial=0)
        if self.order is not None:
            D = xp.take(D, indices_like(self.order, D), axis=1)
        if len(self.counts) == D.shape[1]:
            return D
        return xp.stack([xp.min(D[:, a:b], axis=1) for a, b in pairwise(ends)], axis=1)

    def _stands(self, D: Distances, leads: NDArray[Any], farthest: Any, code: int) -> Array:
        """With gaps, the class's score must also outweigh a commoner class."""
        if D.known is None:
            return (leads > 0).all(axis=1)
        trust = self.gap_fit.trust_at(D.known)
        shares = self.gap_fit.shares
        offsets = (1 - trust) * np.log(shares[code] / np.delete(shares, code))
        scores = leads / (2 * farthest.min(axis=1, keepdims=True) + leads)
        scores *= D.values is D.for_ranking
        if self.lead_unit is not None:
            scores = lead_scores(leads, self.lead_unit)
        outweighs = trust * self._calibrated.fit.sharpness * scores + offsets > 0
        return ((leads > 0) & ((trust == 1) | outweighs)).all(axis=1)

    def _of_classes(self, by_class: Array) -> Array:
        """From a column for each class to one for each prototype."""
        codes = indices_like(self.codes(), by_class)
        return array_namespace(by_class).take(by_class, codes, axis=1)

    def _within_classes(self, D: Array) -> Array:
        """How far each prototype is behind the best of its class."""
        return D - self._of_classes(self.by_class(D))

    @property
    def _calibrated(self) -> Calibration:
        assert self.calibration is not None
        return self.calibration

    @property
    def gap_fit(self) -> GapFit:
        gaps = self.gap_calibration
        return GapFit.default(len(self.classes)) if gaps is None else gaps.fit

    def _toward_shares(self, logits: Array, known: Array) -> Array:
        """The less of a row is known, the nearer to the logarithms of the classes' shares."""
        trust = self.gap_fit.trust_at(known)
        return trust * logits + (1 - trust) * floats_like(np.log(self.gap_fit.shares), logits)

    def _tempered_scores(self, D: Distances) -> Array:
        """`scores` for a table with gaps: each class's lead over its rival, with their shares."""
        xp = array_namespace(D.values)
        scores = self.scores(D)
        sharpness = self._calibrated.fit.sharpness
        behind = -self._toward_shares(sharpness * xp.minimum(scores, 0.0), D.known) / sharpness
        return _by_completeness(D, scores, rival_distances(behind) - behind)

    def _log_odds(self, D: Distances) -> Array:
        """(d⁻ − d⁺)/2σ². Where that ties, the tiny `scores` order the classes."""
        assert self.sigma is not None
        xp = array_namespace(D.values)
        by_class = self.by_class(D.values)
        scores = self.scores(D)
        is_tied = xp.max(scores, axis=1, keepdims=True) <= float(xp.finfo(scores.dtype).eps) ** 0.5
        log_odds = (rival_distances(by_class) - by_class) / (2 * self.sigma**2)
        return log_odds + xp.where(is_tied, scores, 0.0)

    def _as_decisions(self, scores: Array) -> Array:
        """For two classes scikit-learn expects the second one's column alone."""
        return scores[:, 1] if len(self.classes) == 2 else scores


def _by_completeness(D: Distances, if_complete: Array, otherwise: Array) -> Array:
    assert D.known is not None
    return array_namespace(D.known).where(D.known[:, None] < 1, otherwise, if_complete)
