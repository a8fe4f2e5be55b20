"""When training ends: after `max_iter`, once the cost has settled, or by held-out rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from lpq._arrays import read, to_host
from lpq._rows.source import in_memory
from lpq._training.costs import SETTLED, Cost
from lpq._training.data import TrainingData
from lpq._training.objective import Objective, Parameters
from lpq._training.state import Fit

_LIKE_SPREADS = 2  # the factor within which the columns' spreads count as alike


@dataclass(frozen=True, kw_only=True)
class HoldOut:
    """The arguments of early stopping."""

    fraction: float
    patience: int

    def split(
        self, data: TrainingData, counts: list[int], random: np.random.RandomState
    ) -> tuple[TrainingData, TrainingData]:
        """The rows to train on, and those to stop by. A class keeps a row for each prototype."""
        held = []
        by_class = in_memory(data.rows).shuffled_classes(len(counts), random)
        for rows, count in zip(by_class, counts, strict=True):
            spare = max(len(rows) - count, 0)
            held.append(rows[: min(round(self.fraction * len(rows)), spare)])
        positions = np.sort(np.concatenate(held))
        if not len(positions):
            raise ValueError(
                f"validation_fraction={self.fraction} of {len(data.rows)} rows leaves none to stop "
                "by. Raise it, or set early_stopping=False."
            )
        return data.split(positions)


@dataclass(frozen=True, kw_only=True)
class Stopping:
    """The arguments `max_iter`, `tol` and `early_stopping`."""

    max_iter: int
    tol: float | None  # None for "auto"
    hold_out: HoldOut | None = None
    # Whether solver and penalties make their large gains first. First-order solvers do not, and
    # sparse relevances come from the last small gains.
    gains_come_early: bool = False

    def tolerance(self, cost: Cost, start: Fit) -> Callable[[float], float]:
        """From a mean cost to the change within which it counts as settled.

        The cost says what is negligible. That is trusted only where a small gain means that the
        descent is over, and not that it is crossing a plateau.
        """
        if self.tol is None and self.gains_come_early and not _has_plateaus(start):
            return partial(cost.negligible, rows=start.state.total_weight)
        tol = SETTLED if self.tol is None else self.tol
        return lambda _: tol


def _has_plateaus(start: Fit) -> bool:
    """Whether the cost may stall and then fall again.

    It does while the prototypes of a class trade rows, while rows lie where the dissimilarity is
    flat, and until the solver has learned that some columns need far longer steps than others.
    """
    space = start.model.space
    if max(start.model.class_counts) > 1 or space.dissimilarity._saturates():
        return True
    spreads = to_host(space.moments.deviation / space.scaling.scale)
    return bool((spreads[spreads > 0] < spreads.max() / _LIKE_SPREADS).any())


class EarlyStopping:
    """Follows the cost on held-out rows, and remembers where it was least."""

    def __init__(self, held_out: Objective, start: Parameters, patience: int, not_before: float):
        self.held_out = held_out
        self.patience = patience
        self.not_before = not_before
        self.costs: list[float] = []
        self.best = start
        self.best_iteration = 0
        self.should_stop(start)

    def should_stop(self, parameters: Parameters) -> bool:
        """Record an iteration, and say whether the patience has run out."""
        self.costs.append(read(self.held_out.value(parameters)))
        iteration = len(self.costs) - 1
        if self.costs[-1] < self.costs[self.best_iteration]:
            self.best = parameters
            self.best_iteration = iteration
        return iteration >= max(self.best_iteration, self.not_before) + self.patience
