"""From trained `Scores` to the parts of a model that gives the same probabilities."""

from typing import NamedTuple

import numpy as np

from lpq._arrays import Array, floats_like, to_host
from lpq._metrics.local import Local
from lpq._metrics.metrics import Relevances
from lpq._model.space import FeatureSpace
from lpq._rows.centroids import group_means
from lpq._rows.source import Block
from lpq._training.likelihood.gaps import gap_scores
from lpq._training.likelihood.placement import Targets, placed
from lpq._training.likelihood.scores import Features, Scores
from lpq._training.members import members_of, winners_in_class


class Parts(NamedTuple):
    """Of a `Mixture`."""

    W: Array  # scaled
    metric: Local
    biases: Array
    gap_terms: Array


def parts_of(scores: Scores, features: Features, rows: Block, space: FeatureSpace) -> Parts:
    """With the prototypes placed among these rows, which that space has scaled and warped."""
    assert space.scaling.warp is not None
    codes, width = scores.codes, space.n_features
    columns = space.encoding.by_feature(np.arange(space.encoding.width))
    F, weights = features(rows.X), to_host(rows.weights)
    S, coefficients = (
        to_host(each).astype(float) for each in (scores.of(F), scores.coefficients())
    )
    winners = winners_in_class(S, codes, to_host(rows.labels))
    sizes = np.bincount(winners, weights, len(codes))

    q = np.zeros((len(codes), width))
    q[:, features.squared] = coefficients[:, width:]
    targets = Targets(
        a=coefficients[:, :width],
        q=q,
        means=to_host(group_means(rows.X, members_of(winners, len(codes), rows))).astype(float),
        ends=to_host(space.scaling.warp.values)[[0, -1]].astype(float),
    )
    shares = sizes / np.bincount(codes, sizes)[codes]
    W, relevances, biases = placed(targets, shares, np.isin(range(width), features.squared))
    biases += to_host(scores.biases)

    # A cell's average term is what a score of 0 stands for. No distance may become negative.
    variances = space.scaled_variances()
    of_gaps = gap_scores(S, coefficients, F, weights, np.r_[columns, columns[features.squared]])
    gap_terms = relevances * (W**2 + variances) - space.encoding.shared_out(of_gaps)
    gap_terms -= gap_terms.min(axis=0).clip(max=0)

    found = W, np.sqrt(relevances), biases - biases.max(), gap_terms
    W, theta, biases, gap_terms = (floats_like(each, rows.X) for each in found)
    return Parts(W, Local(theta, Relevances(theta[0, :]), (1,) * len(codes)), biases, gap_terms)
