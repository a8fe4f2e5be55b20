"""Which features count for more than any would under shuffled labels."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from lpq._arrays import nonzero_or_one
from lpq._inspection.explanation.explain import toward_classes
from lpq._inspection.pipelines import Columns, FittedPipeline
from lpq._inspection.validation.folds import LabelledTable, in_parallel

# A feature is not tested if it has under this share of the mean importance, and R² falls by less
# than that without it.
_FAINT = 0.5
_DISPENSABLE = 0.05
_LEAST_SPREAD = 0.1  # of the median: a few shuffles may agree by chance
_HANDICAPS = np.array([1, 1.5])  # chance gives a large need more often than a large support


def p_values(
    model: Any,
    data: LabelledTable,
    count: int,
    random: np.random.RandomState,
    n_jobs: Any,
    verbose: Any,
) -> tuple[Columns, NDArray[Any]]:
    """How often the best feature under shuffled labels does as well as each under the true ones.

    Comparing with the best of all features is what allows for their number (Westfall and Young's
    maxT). The whole model is fitted anew each time, with its selection and its tuning.
    """
    orders = [data.every_row, *(_shuffled(data, random) for _ in range(count))]
    jobs = [(model, data, order) for order in orders]
    results = in_parallel(_evidence, jobs, "Shuffling labels", n_jobs, verbose)
    columns, observed = next(results)
    best = np.array([observed.max(axis=0), *(evidence.max(axis=0) for _, evidence in results)])
    # Both kinds of evidence are put on one scale, and the better counts. That scale treats all
    # orders of the labels alike, so the test stays exact.
    low, middle, high = np.quantile(best, [0.25, 0.5, 0.75], axis=0)
    scale = nonzero_or_one(np.maximum(high - low, _LEAST_SPREAD * middle)) * _HANDICAPS
    best, each = (((found - middle) / scale).max(axis=1) for found in (best, observed))
    is_used = observed.any(axis=1)
    return columns, np.where(is_used, np.mean(best[:, None] >= each - 1e-9, axis=0), 1.0)


def _evidence(model: Any, data: LabelledTable, order: NDArray[Any]) -> tuple[Columns, NDArray[Any]]:
    """Two numbers for each feature: how steadily it speaks for the right class, and the need of it.

    Relevances would be a poor measure: they sum to 1 whether or not there is anything to learn.
    """
    data = data.with_labels_of(order)
    with warnings.catch_warnings():  # the folds have warned already, and noise need not converge
        warnings.simplefilter("ignore")
        pipeline = FittedPipeline.of(data.fitted(clone(model), data.X, data.every_row))
    parts = toward_classes(pipeline.model, pipeline.table(data.X), data.codes)
    lead = parts.sum(axis=1, keepdims=True)
    damped = parts / nonzero_or_one(np.sqrt(lead**2 + np.mean(lead**2)))  # so no far row decides
    spread = damped.std(axis=0)
    # The typical spread keeps out a feature that is steady, but that the model hardly uses.
    support = np.maximum(damped.mean(axis=0), 0) / nonzero_or_one(spread + np.median(spread))
    # A feature that cancels the noise of another speaks for no class, but the leads scatter
    # without it. This is the partial F of a regression.
    with_all = _unexplained(lead)
    without = _unexplained(lead - parts)
    need = np.sqrt(np.maximum(without / with_all - 1, 0))
    evidence = np.c_[support, need]
    sizes = np.abs(parts).mean(axis=0)
    is_faint = sizes < _FAINT * sizes.mean()
    evidence[is_faint & (without - with_all < _DISPENSABLE)] = 0
    return pipeline.columns(data.X), evidence


def _unexplained(leads: NDArray[Any]) -> NDArray[Any]:
    """1 − R² for each column: near 0 if all its leads are alike and positive, and 1 by chance."""
    mean_square = nonzero_or_one(np.mean(leads**2, axis=0))
    return np.maximum(1 - np.maximum(leads.mean(axis=0), 0) ** 2 / mean_square, 1e-12)


def _shuffled(data: LabelledTable, random: np.random.RandomState) -> NDArray[Any]:
    """The row whose label each row gets. Groups of one class swap labels as wholes."""
    if (groups := data.groups) is None:
        return random.permutation(len(data.codes))
    firsts = np.unique(groups, return_index=True)[1]
    if (data.codes == data.codes[firsts[groups]]).all():
        return random.permutation(firsts)[groups]
    order = np.empty(len(groups), int)  # otherwise, labels are shuffled within each group
    order[np.argsort(groups, stable=True)] = np.lexsort((random.random(len(groups)), groups))
    return order
