"""The candidates of the GLVQ family. They are the ones for clean tables, and any dissimilarity."""

from dataclasses import dataclass, field, replace
from typing import Any

import array_api_extra as xpx
import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, indices_like, take_rows, to_host
from lpq._metrics.local import Local
from lpq._model.calibration import Calibration, CalibrationFit, fit_softmax
from lpq._model.mixture import Mixture
from lpq._model.space import FeatureSpace
from lpq._rows.centroids import group_means, group_medians
from lpq._rows.source import ArrayRows, in_memory
from lpq._search.functions import dissimilarity_name
from lpq._search.moves import CLEARLY, IN_THE_RACE, TO_WIN, Family, Move
from lpq._table.extrapolation import within_range
from lpq._table.warp import Warp
from lpq._training.data import TrainingData, distances_of
from lpq._training.fit import quiet_model
from lpq._training.plan import Plan
from lpq._training.reading import moved_into, one_hot_space
from lpq._training.sample import Sample
from lpq._training.task import check_finite
from lpq._training.warps import allows_warps, normalising_warp, range_warp, warped

_ROWS_A_PROTOTYPE = 5
_COUNTS = 3, 8  # prototypes a class
_PULLS = 0.5, 0.9
_MOST_WORK = 1.5e8  # products in one pass of the sample through the matrices
_UNLIKELY = 20  # so many times less work is spent on them where there are gaps, or mostly levels


@dataclass(frozen=True, kw_only=True)
class MarginCandidate:
    """It has a warp, and with that a space, of its own."""

    metric: str
    per_class: int = 1
    pull: float = 0.0  # the share of the way to the medians of their rows that the prototypes go
    plan: Plan = field(compare=False)
    sample: Sample = field(compare=False)  # in the plan's space
    warp: Warp = field(compare=False)
    seed: int = field(compare=False)

    def settings(self) -> dict[str, Any]:
        name = dissimilarity_name(self.sample.data.space)
        kind = {"cost": "margin", "dissimilarity": name, "metric": self.metric}
        return kind | {
            "warps": self.warp.knots.shape[0] > 2,
            "per_class": self.per_class,
            "pull": self.pull,
        }

    def held_out(self, fold: int) -> NDArray[Any]:
        """The scores are calibrated on the other rows, so that all folds have one scale."""
        kept, held = warped(self.sample.data, self.warp).split(self.sample.held_out[fold])
        model = self._trained(kept)
        fit = _own_calibration(model, in_memory(kept.rows))
        return fit.sharpness * _scores(model, in_memory(held.rows)) + fit.offsets

    def model(self, data: TrainingData, held_out: CalibrationFit) -> tuple[Mixture, TrainingData]:
        """Trained on all rows, and the sample in its space. `held_out` corrects its calibration.

        Held-out rows have shown how far that errs for a model of the sample's size. One that was
        trained on more rows errs that much less.
        """
        sample = warped(self.sample.data, self.warp)
        share = self.sample.share
        every = sample
        if share < 1:
            every = replace(moved_into(self.sample.data.space, data), weight_unit=1.0)
            every = warped(every, self.warp)
        rows = in_memory(sample.rows)
        model = _without_idle_prototypes(self._trained(every), sample)
        own = _own_calibration(model, rows)
        factor = 1 + share * (held_out.sharpness - 1)
        offsets = factor * own.offsets + share * held_out.offsets
        fit = CalibrationFit.plain(len(offsets), factor * own.sharpness, offsets)
        means = group_means(rows.whole().X, members_of(model, rows))
        return replace(
            model, calibration=Calibration(fit), row_means=model.space.scaling.undo(means)
        ), sample

    def _trained(self, data: TrainingData) -> Mixture:
        sizes = data.rows.class_sizes(len(data.classes))
        counts = np.clip(sizes // _ROWS_A_PROTOTYPE, 1, self.per_class).tolist()
        model = quiet_model(self.plan, data, counts, np.random.RandomState(self.seed))
        model = _mixture(model.space, model.scaled, counts, data)
        if not self.pull:
            return model
        xp = array_namespace(model.scaled)
        W = model.scaled
        X = data.sample.whole().X
        members = members_of(model, data.sample)
        is_known = members.T @ xp.astype(~xp.isnan(X), W.dtype) > 0
        typical = xp.where(is_known, group_medians(X, members), W)
        return _mixture(model.space, W + self.pull * (typical - W), counts, data)


def margin_families(plans: dict[str, Plan], sample: Sample, most: int, seed: int) -> list[Family]:
    """One for each metric that the table's size allows, with at most so many prototypes a class."""
    space = one_hot_space(next(iter(plans.values())).space, sample.data)
    data = moved_into(space, sample.data)
    sample = replace(sample, data=data, rows=in_memory(data.rows).whole())
    rows, width = sample.rows.X.shape
    work = rows * width * min(rows, width)
    if data.rows.has_gaps or 2 * space.encoding.level_counts.sum() > width:
        work *= _UNLIKELY
    is_affordable = {
        "matrix": work <= _MOST_WORK,
        "matrix by class": work * len(data.classes) <= _MOST_WORK and width < rows,
    }
    grow = Move("per_class", [min(count, most) for count in _COUNTS], CLEARLY)
    # The GLVQ cost pushes prototypes outward. They come back as far as that costs little.
    pull = [Move("pull", (share,), IN_THE_RACE) for share in reversed(_PULLS)]

    def family(metric: str) -> Family:
        # A matrix needs the columns' linear relations, which a bend would spoil.
        bends = metric == "relevances" and allows_warps(space.dissimilarity)
        warp = normalising_warp(space, sample.rows) if bends else range_warp(space)
        first = MarginCandidate(
            metric=metric, plan=plans[metric], sample=sample, warp=warp, seed=seed
        )
        return Family(first, [grow], to_enter=IN_THE_RACE, to_win=TO_WIN, afterwards=pull)

    metrics = [metric for metric in plans if is_affordable.get(metric, True)] or list(plans)[:1]
    return [family(metric) for metric in metrics]


def members_of(model: Mixture, rows: ArrayRows) -> Array:
    """Each row's weight, in the column of the best prototype of its own class."""
    X, _, weights = rows.whole()
    misfits = to_host(model.misfits(distances_of(rows, model)))
    winners = np.where(rows.codes[:, None] == model.codes(), misfits, np.inf).argmin(axis=1)
    return xpx.one_hot(indices_like(winners, X), misfits.shape[1], dtype=X.dtype) * weights[:, None]


def _scores(model: Mixture, rows: ArrayRows) -> NDArray[Any]:
    check_finite(model.space, D := distances_of(rows, model))
    return to_host(model.scores(D)).astype(float)


def _own_calibration(model: Mixture, rows: ArrayRows) -> CalibrationFit:
    return fit_softmax(_scores(model, rows), rows.codes, to_host(rows.whole().weights))


def _without_idle_prototypes(model: Mixture, data: TrainingData) -> Mixture:
    """Those that win no row of their class."""
    kept = np.flatnonzero(to_host(members_of(model, in_memory(data.rows))).any(axis=0))
    counts = np.bincount(model.codes()[kept]).tolist()
    space = model.space
    if isinstance(space.metric, Local):
        space = replace(space, metric=replace(space.metric, sizes=tuple(counts)))
    return _mixture(space, take_rows(model.scaled, kept), counts, data)


def _mixture(space: FeatureSpace, W: Array, counts: list[int], data: TrainingData) -> Mixture:
    """With these scaled prototypes, drawn into the range."""
    return Mixture(
        space=space,
        prototypes=within_range(space.moments, space.scaling.undo(W)),
        classes=data.classes,
        labels=data.like_y(np.repeat(data.classes, counts)),
        counts=counts,
    )
