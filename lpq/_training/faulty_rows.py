"""The rows among a detector's training rows that are no genuine ones, in NumPy."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import nonzero_or_one, to_host
from lpq._dissimilarities.adapter import ranking
from lpq._dissimilarities.contract import Dissimilarity
from lpq._metrics.search import nearest
from lpq._rows.blocks import sample_positions
from lpq._rows.source import Block
from lpq._table.encoding import Encoding

_MOST_FAULTY = 0.05  # of the rows: more that are alike are a kind of genuine row
_MOST_LEFT_OUT = 0.1
_NEIGHBOURS_AMONG = 1000  # rows
_FENCE = 2.5  # times as far out as all but _MOST_LEFT_OUT of the rows


def measurements(rows: Block, encoding: Encoding) -> NDArray[Any]:
    """For each feature, whether it can show a fault. A rare level or flag is none."""
    low, high = np.quantile(to_host(rows.filled().X), [0.25, 0.75], axis=0)
    return (high > low) & ~encoding.has_kind("unordered", "ordered")


def isolated_rows(rows: Block) -> NDArray[Any]:
    """Whether each row is among those with the fewest others near it."""
    X = to_host(rows.filled().X).astype(float)
    low, high = np.quantile(X, [_MOST_FAULTY, 1 - _MOST_FAULTY], axis=0)
    Z = X / nonzero_or_one(high - low)
    others = Z[sample_positions(len(Z), _NEIGHBOURS_AMONG)]
    reaches = nearest(Z, others, k=1 + math.ceil(_MOST_FAULTY * len(others)))[0][:, -1]
    return reaches > np.quantile(reaches, 1 - _MOST_LEFT_OUT)


def outlying(scores: NDArray[Any], d: Dissimilarity) -> NDArray[Any]:
    """Whether each held-out row lies several times as far out as nearly all others."""
    usual = np.quantile(scores, 1 - _MOST_LEFT_OUT)
    return scores > usual * _FENCE ** ranking(d)[0].growth


def without_far_ones(scores: NDArray[Any], is_left_out: NDArray[Any]) -> NDArray[Any]:
    """Rows that were left out may be genuine, so they count in the rate. But they set no limit."""
    return np.minimum(scores, scores[~is_left_out].max())
