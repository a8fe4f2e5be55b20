"""Which features count for more than any would under shuffled labels."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from lpq._arrays import nonzero_or_one, take_rows, to_host
from lpq._inspection.explanation import margins
from lpq._inspection.folds import LabelledTable, in_parallel
from lpq._inspection.pipelines import Columns, FittedPipeline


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
    orders = [np.arange(len(data.codes)), *(_shuffled(data, random) for _ in range(count))]
    jobs = [(model, data, order) for order in orders]
    results = in_parallel(_evidence, jobs, "Shuffling labels", n_jobs, verbose)
    columns, observed = next(results)
    best = np.array([observed.max(), *(evidence.max() for _, evidence in results)])
    return columns, np.mean(best[:, None] >= observed * (1 - 1e-9), axis=0)


def _evidence(model: Any, data: LabelledTable, order: NDArray[Any]) -> tuple[Columns, NDArray[Any]]:
    """How steadily each feature's share of the margin speaks for the row's own class.

    Relevances would be a poor measure: they sum to 1 whether or not there is anything to learn.
    """
    data = replace(data, y=take_rows(data.y, order), codes=data.codes[order])
    with warnings.catch_warnings():  # the folds have warned already, and noise need not converge
        warnings.simplefilter("ignore")
        pipeline = FittedPipeline.of(data.fitted(clone(model), data.X, np.arange(len(order))))
    shares = to_host(margins(pipeline.model, pipeline.table(data.X), data.codes)[-1])
    spread = shares.std(axis=0, dtype=float)
    # The typical spread keeps out a feature that is steady, but that the model hardly uses.
    evidence = np.maximum(shares.mean(axis=0), 0) / nonzero_or_one(spread + np.median(spread))
    return pipeline.columns(data.X), evidence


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
