"""The rows that a prototype stands for: those of its class that it fits best."""

from typing import Any

import array_api_extra as xpx
import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, indices_like, to_host
from lpq._model.mixture import Mixture
from lpq._rows.source import ArrayRows, Block
from lpq._training.data import distances_of


def winners_in_class(S: NDArray[Any], codes: NDArray[Any], labels: NDArray[Any]) -> NDArray[Any]:
    """Each row's best prototype among those of its own class. S has a row for each prototype."""
    return np.where(codes[:, None] == labels, S, -np.inf).argmax(axis=0)


def own_winners(model: Mixture, rows: ArrayRows) -> NDArray[Any]:
    """The same under a model."""
    misfits = to_host(model.misfits(distances_of(rows, model)))
    return winners_in_class(-misfits.T, model.codes(), rows.codes)


def members_of(winners: NDArray[Any], count: int, rows: Block) -> Array:
    """Each row's weight, in the column of its winner among so many prototypes."""
    chosen = xpx.one_hot(indices_like(winners, rows.X), count, dtype=rows.X.dtype)
    return chosen * rows.weights[:, None]
