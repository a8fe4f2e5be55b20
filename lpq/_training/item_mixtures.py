"""Relational GLVQ (Hammer et al. 2014), with each prototype a mixture of a few items. In NumPy."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray
from scipy.special import softmax

from lpq._kernels.route import ClassCodes, two_winners
from lpq._model.items import ItemMixtures
from lpq._model.scores import relative_difference
from lpq._training.costs.glvq import GLVQCost
from lpq._training.items import CANDIDATES, left_out

_MOST = 1000  # prototypes
_LLOYD_STEPS = 5
_STEPS = 30

_RATE = 0.1  # of the steps on the logarithms of the weights
_MOMENTUM = 0.9

_STEEPNESS = 4.0  # β times the mean |μ| at the start
_OUTSIDER = -2.0  # the first logarithm of the weight of a member from another cluster


def item_mixtures(
    D: NDArray[Any],
    codes: NDArray[Any],
    weights: NDArray[Any],
    items_a_prototype: int,
    size: int,
    random: RandomState,
) -> ItemMixtures:
    """With a prototype for so many items of a class, and at most `size` members in each."""
    starts = []
    size = min(size, np.bincount(codes).max())
    for code in np.unique(codes):
        own = np.flatnonzero(codes == code)
        count = max(round(len(own) / max(items_a_prototype, len(D) / _MOST)), 1)
        members, logits = _clusters(D[np.ix_(own, own)], count, size, random)
        starts.append((own[members], logits))
    members, logits = map(np.concatenate, zip(*starts, strict=True))
    among = D[members[:, :, None], members[:, None, :]]
    among = (among + among.mT) / 2
    rows = left_out(D.copy(), codes)
    cost = None
    velocity = 0 * logits
    squares = 0.0
    for step in range(1, _STEPS + 1):
        model = _mixtures(members, logits, among)
        pair, winners = two_winners(model.distances(rows), ClassCodes(codes, codes[members[:, 0]]))
        if cost is None:
            beta = _STEEPNESS / (np.abs(relative_difference(*pair.T)[0]).mean() or 1)
            cost = GLVQCost(codes[members[:, 0]], None, "sigmoid", beta)
        slopes = cost.of_winners(pair, winners, weights)[2]
        gradient = _gradient(model, among, rows, winners, slopes)
        velocity = _MOMENTUM * velocity + (1 - _MOMENTUM) * gradient
        squares += np.mean(gradient**2)
        logits = logits - _RATE * velocity / (1 - _MOMENTUM**step) / ((squares / step) ** 0.5 or 1)
    return _mixtures(members, logits, among)


def among_their_items(model: ItemMixtures) -> tuple[NDArray[Any], ItemMixtures]:
    """The positions of the items that it mixes, and the same mixtures as positions among those."""
    used, members = np.unique(model.members, return_inverse=True)
    return used, replace(model, members=members.reshape(model.members.shape))


def _mixtures(members: NDArray[Any], logits: NDArray[Any], among: NDArray[Any]) -> ItemMixtures:
    weights = softmax(logits, axis=1)
    spreads = np.einsum("ki,kij,kj->k", weights, among, weights) / 2
    return ItemMixtures(members=members, weights=weights, spreads=spreads)


def _gradient(
    model: ItemMixtures,
    among: NDArray[Any],
    D: NDArray[Any],
    winners: NDArray[Any],
    slopes: NDArray[Any],
) -> NDArray[Any]:
    """By the logarithms of the weights, from the slopes by each row's distances to its winners."""
    to_members = D[np.arange(len(D))[:, None, None], model.members[winners]]
    by_spreads = np.einsum("kij,kj->ki", among, model.weights)
    found = np.zeros(model.weights.shape)
    np.add.at(found, winners, slopes[:, :, None] * (to_members - by_spreads[winners]))
    return model.weights * (found - np.sum(model.weights * found, axis=1, keepdims=True))


def _clusters(
    D: NDArray[Any], count: int, size: int, random: RandomState
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Relational k-means: each cluster's `size` nearest items, and their first logits."""
    seeds = []
    least = np.full(len(D), np.inf)
    for _ in range(count):
        tried = random.permutation(len(D))[:CANDIDATES]
        seeds.append(tried[np.minimum(least[:, None], D[:, tried]).sum(axis=0).argmin()])
        least = np.minimum(least, D[:, seeds[-1]])
    distances = D[:, seeds]
    for _ in range(_LLOYD_STEPS):
        is_member = distances.argmin(axis=1)[:, None] == np.unique(distances.argmin(axis=1))
        weights = is_member / is_member.sum(axis=0)
        means = D @ weights
        distances = means - np.sum(weights * means, axis=0) / 2
    members = np.lexsort((distances.T, ~is_member.T))[:, :size]
    logits = np.where(np.take_along_axis(is_member.T, members, axis=1), 0.0, _OUTSIDER)
    padding = [(0, 0), (0, size - members.shape[1])]
    return np.pad(members, padding, "edge"), np.pad(logits, padding, constant_values=-np.inf)
