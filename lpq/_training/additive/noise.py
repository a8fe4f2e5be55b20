"""From a regression's held-out errors to its intervals.

The size of an error is modelled as a target is: by curves on the columns and on the prediction,
under the gamma likelihood. Each error is then measured in the size that a model without its row
expects, and the intervals take their two ends from those ratios. So they follow the skew as well.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from lpq._model.additive import Additive
from lpq._model.likelihoods import Tweedie
from lpq._model.limits import HeldOutScores
from lpq._rows.source import Block
from lpq._training.additive.columns import KnotColumns, placed
from lpq._training.additive.stages import Recipe, trained

_GAMMA = Tweedie(2)
_KNOTS = 8
_STIFFNESS = 0.3
_LEAST_SIZE = 1e-3  # of the mean size: the gamma likelihood has no room for an exact prediction


def noise_of(
    columns: KnotColumns, errors: Block, groups: NDArray[Any], recipe: Recipe
) -> tuple[Additive, HeldOutScores, HeldOutScores]:
    """The first three fields of `Noise`. The rows end in their prediction; labels are errors."""
    unit = np.average(np.abs(errors.labels), weights=errors.weights)
    sizes = errors._replace(labels=np.maximum(np.abs(errors.labels) / (unit or 1), _LEAST_SIZE))
    recipe = recipe._replace(
        likelihood=_GAMMA, prototypes=0, stiffness=_STIFFNESS * recipe.stiffness
    )

    def fitted(rows: Block) -> Additive:
        knots = columns.and_a_number().knots(rows, _GAMMA, _KNOTS)
        return trained(knots, placed(knots, rows), recipe)

    logs = np.zeros((len(groups), 1))
    is_odd = np.unique(groups, return_inverse=True)[1] % 2 == 1
    for is_held in (is_odd, ~is_odd) if is_odd.any() else ():
        logs[is_held] = fitted(sizes.taken(~is_held))(sizes.X[is_held])

    def loss(trust: float) -> float:
        return float(sizes.weights @ _GAMMA.losses(trust * logs, sizes.labels))

    trust = minimize_scalar(loss, bounds=(0, 1.5)).x if logs.any() else 0.0
    ratios = errors.labels / np.exp(trust * logs[:, 0])
    ends = (HeldOutScores.of(np.maximum(sign * ratios, 0)) for sign in (-1, 1))
    return fitted(sizes).rescaled(trust, np.zeros(1)), next(ends), next(ends)
