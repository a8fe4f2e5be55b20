"""The rows among a detector's training rows that are no genuine ones, in NumPy."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from lpq._arrays import nonzero_or_one, to_host
from lpq._dissimilarities.adapter import ranking
from lpq._dissimilarities.contract import Dissimilarity
from lpq._metrics.search import nearest
from lpq._rows.blocks import sample_positions
from lpq._rows.source import Block
from lpq._table.encoding import Encoding
from lpq._table.novelties import MOST_FAULTY

_MOST_LEFT_OUT = 0.1
_NEIGHBOURS_AMONG = 1000  # rows
_FENCE = 2.5  # times as far out as all but _MOST_LEFT_OUT of the rows


def measurements(rows: Block, encoding: Encoding) -> NDArray[Any]:
    """For each feature, whether it can show a fault. A rare level or flag is none."""
    low, high = np.quantile(to_host(rows.filled().X), [0.25, 0.75], axis=0)
    return (high > low) & ~encoding.has_kind("unordered", "ordered")


def isolated_rows(X: NDArray[Any], whitened: NDArray[Any]) -> NDArray[Any]:
    """Whether each row is among those with the fewest others near it, as it is or whitened."""
    low, high = np.quantile(X, [MOST_FAULTY, 1 - MOST_FAULTY], axis=0)
    ranks = np.maximum(*(rankdata(_radii(Z)) for Z in (X / nonzero_or_one(high - low), whitened)))
    return ranks > np.quantile(ranks, 1 - _MOST_LEFT_OUT)


def _radii(X: NDArray[Any]) -> NDArray[Any]:
    """Of the ball around each row that holds more rows than can be faulty."""
    others = X[sample_positions(len(X), _NEIGHBOURS_AMONG)]
    return nearest(X, others, k=1 + math.ceil(MOST_FAULTY * len(others)))[0][:, -1]


def outlying(scores: NDArray[Any], d: Dissimilarity) -> NDArray[Any]:
    """Whether each held-out row lies several times as far out as nearly all others."""
    usual = np.quantile(scores, 1 - _MOST_LEFT_OUT)
    return scores > usual * _FENCE ** ranking(d)[0].growth


def without_far_ones(scores: NDArray[Any], is_left_out: NDArray[Any]) -> NDArray[Any]:
    """Rows that were left out may be genuine, so they count in the rate. But they set no limit."""
    return np.minimum(scores, scores[~is_left_out].max())
