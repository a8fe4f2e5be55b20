"""What a missing cell adds to each prototype's score.

Its average term would starve a rare class or a subtype, whose rows lie far from the average. So the
term is the one under which each prototype keeps its share of the rows when the column is hidden.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from lpq._arrays import Array, floats_like, to_host
from lpq._metrics.column_groups import take_columns

_STEPS = 30  # of iterative scaling


def gap_scores(
    S: NDArray[Any],
    coefficients: NDArray[Any],
    features: Array,
    weights: NDArray[Any],
    columns: NDArray[Any],
) -> NDArray[Any]:
    """For each prototype and each of the user's columns, to which `columns` maps the features.

    S holds the scores of the rows of `features`, a row for each prototype.
    """
    found, wanted = np.zeros((len(S), columns.max() + 1)), softmax(S, axis=0) @ weights
    for column in np.unique(columns[np.ptp(coefficients, axis=0) > 0]):
        own = np.flatnonzero(columns == column).tolist()
        terms = floats_like(coefficients[:, own], features) @ take_columns(features, own).T
        odds = softmax(S - to_host(terms), axis=0)
        factors = np.ones(len(S))
        for _ in range(_STEPS):
            # A row's worth on both sides keeps a tiny subtype from an endless factor.
            factors *= (wanted + 1) / (factors * (odds @ (weights / (factors @ odds))) + 1)
        found[:, column] = np.log(factors)
    return found
