"""Whether a model's decision stands, for all distances that lie within some `Bounds`."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from lpq._model.labelled import LabelledPrototypes
from lpq._model.mixture import Mixture
from lpq._model.prototypes import Distances, Prototypes
from lpq._model.scores import lead_scores
from lpq._what_if.bounds import Bounds

Rule: TypeAlias = Callable[[Bounds], Any]
"""For each row, whether it surely keeps its class."""


def rule_of(model: Prototypes, D: Distances, codes: NDArray[Any], code: int) -> Rule:
    """For rows at these distances that have one class. `codes` holds each prototype's."""
    rivals = np.delete(np.arange(codes.max() + 1), code)
    biases = model.biases if isinstance(model, Mixture) else None

    def leads(bounds: Bounds) -> NDArray[Any]:
        """The least that the class's score can be ahead of each rival's."""
        if biases is None:
            found = [bounds.gaps[..., codes == c].min(axis=2).max(axis=1) for c in rivals]
        else:
            ahead = bounds.gaps + biases[codes == code, None] - biases
            found = [logsumexp(-logsumexp(-ahead[..., codes == c], axis=2), axis=1) for c in rivals]
        return np.column_stack(found)

    if not isinstance(model, LabelledPrototypes):
        return lambda bounds: (leads(bounds) > 0).all(axis=1)
    assert model.calibration is not None
    trust = 1.0 if D.known is None else model.gap_fit.trust_at(D.known)
    sharpness = trust * model.calibration.fit.sharpness
    if isinstance(model, Mixture):
        offsets = model.logits(D) - sharpness * model.scores(D)
        offsets = offsets[:, [code]] - offsets[:, rivals]
        prices = 1 - np.eye(len(rivals) + 1) if model.prices is None else model.prices
        return lambda bounds: _is_cheapest(
            sharpness * leads(bounds) + offsets, prices, code, rivals
        )
    shares = np.ones(len(rivals) + 1) if D.known is None else model.gap_fit.shares
    offsets = (1 - trust) * np.log(shares[code] / shares[rivals])

    def stands(bounds: Bounds) -> NDArray[Any]:
        """With gaps, the class's score must also outweigh a commoner class."""
        ahead, own = leads(bounds), bounds.farthest.min(axis=1, keepdims=True)
        scores = ahead / (2 * own + ahead) * (D.values is D.for_ranking)
        if model.lead_unit is not None:
            scores = lead_scores(ahead, model.lead_unit)
        return ((ahead > 0) & ((trust == 1) | (sharpness * scores + offsets > 0))).all(axis=1)

    return stands


def _is_cheapest(
    log_odds: NDArray[Any], prices: NDArray[Any], code: int, rivals: NDArray[Any]
) -> NDArray[Any]:
    """If the class has at least these log odds against each rival. A rival may be impossible."""
    savings = prices[:, rivals] - prices[:, [code]]  # of answering with the class, by true class
    at_worst = np.exp(np.minimum(-log_odds, 700)) @ np.minimum(savings[rivals], 0)
    return (savings[code] + at_worst > 0).all(axis=1)
