"""What the chosen model gets after training: calibration, shares and the effects of the columns."""

from dataclasses import replace

import numpy as np

from lpq._arrays import Array, array_namespace, floats_like, indices_like, nonzero_or_one, to_host
from lpq._kernels.route import Classes, two_winners
from lpq._model.calibration import Calibration, CalibrationFit, distance_quantiles
from lpq._model.mixture import Mixture
from lpq._rows.centroids import group_means
from lpq._rows.source import ArrayRows, Block, in_memory
from lpq._training.calibrating import with_deferred_parts
from lpq._training.classification import scored_sample
from lpq._training.data import TrainingData, distances_of
from lpq._training.members import members_of, own_winners
from lpq._training.selection.calibration import Softmax, fit_softmax
from lpq._training.task import check_finite


def finished(model: Mixture, data: TrainingData, held_out: Softmax | None, share: float) -> Mixture:
    """From a sample in the model's own space, which is that share of its training rows.

    A model is calibrated on its own rows first. Held-out rows have shown how far that errs for one
    of the sample's size. One that was trained on more rows errs that much less.
    """
    every = in_memory(data.rows)
    rows, D = every.whole(), distances_of(every, model)
    check_finite(model.space, D)
    own = fit_softmax(to_host(model.scores(D)), every.codes, to_host(rows.weights))
    sharpness, offsets = own if held_out is None else own.corrected(held_out, share)
    correction = np.r_[np.zeros((len(offsets),) * 2), offsets[None, :]]
    scored = scored_sample(model, data, data.sample_distances(model))
    fit = CalibrationFit(float(sharpness), correction, distance_quantiles(scored))
    model, codes = replace(model, calibration=Calibration(fit)), model.codes()
    members = members_of(own_winners(model, every), len(codes), rows)
    sizes = to_host(array_namespace(members).sum(members, axis=0))
    model = replace(
        model,
        class_shares=floats_like(sizes / np.bincount(codes, sizes)[codes], rows.X),
        row_means=model.space.scaling.undo(group_means(rows.X, members)),
        effects=_effects(model, data.sample),
    )
    return with_deferred_parts(model, data.sample, scored)


def _effects(model: Mixture, rows: ArrayRows) -> Array:
    """How far each column moves a row between its class and the rival, on average over the rows.

    It is measured against the column's mean, so it does not depend on where the prototypes lie.
    """
    space, (X, _, weights) = model.space, rows.whole()
    xp, mean = array_namespace(X), group_means(X, weights[:, None])
    codes = indices_like(model.codes(), X)
    measure = model.distance_function(len(rows), rows.has_gaps)

    def of_block(block: Block) -> tuple[Array]:
        index = two_winners(model.ranking(measure(block.X)), Classes(block.labels, codes))[1]
        moves = model.differences(xp.where(xp.isnan(block.X), mean, block.X), index)
        moves = moves - model.differences(xp.broadcast_to(mean, block.X.shape), index)
        return (block.weights @ xp.abs(space.encoding.by_column(moves)),)

    (by_column,) = rows.total(of_block, model.width(rows.has_gaps))
    effects = space.encoding.shared_out(to_host(by_column))
    return floats_like(effects / nonzero_or_one(effects.sum()), X)
