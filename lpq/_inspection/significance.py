"""Which features count for more than any would under shuffled labels."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from lpq._arrays import nonzero_or_one, take_rows, to_host
from lpq._inspection.explanation import contests
from lpq._inspection.pipelines import Chain, Columns
from lpq._inspection.study import Study, in_parallel


def p_values(
    model: Any, study: Study, count: int, random: np.random.RandomState, n_jobs: Any, verbose: Any
) -> tuple[Columns, NDArray[Any]]:
    """How often the best feature under shuffled labels does as well as each under the true ones.

    Comparing with the best of all features is what allows for their number (Westfall and Young's
    maxT). The whole model is fitted anew each time, with its selection and its tuning.
    """
    orders = [np.arange(len(study.codes)), *(_shuffled(study, random) for _ in range(count))]
    jobs = [(model, study, order) for order in orders]
    results = in_parallel(_evidence, jobs, "Shuffling labels", n_jobs, verbose)
    columns, observed = next(results)
    best = np.array([observed.max(), *(evidence.max() for _, evidence in results)])
    return columns, np.mean(best[:, None] >= observed * (1 - 1e-9), axis=0)


def _evidence(model: Any, study: Study, order: NDArray[Any]) -> tuple[Columns, NDArray[Any]]:
    """How steadily each feature's share of the margin speaks for the row's own class.

    Relevances would be a poor measure: they sum to 1 whether or not there is anything to learn.
    """
    study = replace(study, y=take_rows(study.y, order), codes=study.codes[order])
    with warnings.catch_warnings():  # the folds have warned already, and noise need not converge
        warnings.simplefilter("ignore")
        chain = Chain.of(study.fitted(clone(model), study.X, np.arange(len(order))))
    shares = to_host(contests(chain.final, chain.transform(study.X), study.codes)[-1])
    spread = shares.std(axis=0, dtype=float)
    # The typical spread keeps out a feature that is steady, but that the model hardly uses.
    evidence = np.maximum(shares.mean(axis=0), 0) / nonzero_or_one(spread + np.median(spread))
    return chain.columns(study.X), evidence


def _shuffled(study: Study, random: np.random.RandomState) -> NDArray[Any]:
    """The row whose label each row gets. Groups of one class swap labels as wholes."""
    if (groups := study.groups) is None:
        return random.permutation(len(study.codes))
    firsts = np.unique(groups, return_index=True)[1]
    if (study.codes == study.codes[firsts[groups]]).all():
        return random.permutation(firsts)[groups]
    order = np.empty(len(groups), int)  # otherwise, labels are shuffled within each group
    order[np.argsort(groups, stable=True)] = np.lexsort((random.random(len(groups)), groups))
    return order
