"""`array_steps` by the CUDA kernels. The rows stay on the card, and the state goes once a stage."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
from numpy.linalg import norm

from lpq._arrays import Array, as_dtype_of, floats_like, indices_like, to_host
from lpq._kernels.cuda.lookup import CudaLookup, StepArguments, as_places
from lpq._kernels.lookup_route import agrees_on_card
from lpq._training.additive.layout import Layout, Placed, tabulated
from lpq._training.additive.objective import Parameters, as_vector, from_vector
from lpq._training.additive.steps import CONSTANTS, Stage, State

Steps: TypeAlias = Callable[[State, Stage], State]

_GRADIENT = 3  # its row in the state
_ROUGHLY = 0.1  # the kernels read the term's slope from a grid, and centres start on its kink


class CardSteps:
    """For one table."""

    def __init__(self, kernels: CudaLookup, layout: Layout, rows: Placed) -> None:
        self.kernels = kernels
        self.like = rows.fractions
        parts = layout.shares, layout.warp, layout.rises, layout.origins, *tabulated(layout)
        self.columns = tuple(map(self._matrix, parts))
        vectors = (as_dtype_of(each, self.like)[None, :] for each in (rows.targets, rows.weights))
        self.rows = *as_places(*rows.places, self.like), *vectors

    def __call__(self, state: State, stage: Stage) -> State:
        x = state.x
        rules = stage.rules_by_line()
        kind, argument = stage.likelihood.spec()
        flat = self._matrix([as_vector(each, x) for each in (*state, x, *rules)])
        numbers = stage.weight, argument, *CONSTANTS
        others = map(self._matrix, (stage.schedule, stage.visits, *stage.dropout, numbers))
        given = StepArguments(
            flat,
            _views(flat[0], x),
            _views(flat[_GRADIENT], x),
            self.columns,
            self.rows,
            (indices_like(stage.batches, flat), *others),
        )
        self.kernels.take_steps(given, kind)
        return State(*(from_vector(row, x) for row in to_host(flat[:_GRADIENT])))

    def _matrix(self, values: Any) -> Array:
        return floats_like(np.array(values, ndmin=2), self.like)


def checked_steps(on_card: CardSteps, in_array_code: Steps) -> Steps:
    """The kernels, if their first step finds the gradient that the array code does."""

    def take(state: State, stage: Stage) -> State:
        def agrees() -> bool:
            one = replace(stage, schedule=stage.schedule[:1], batches=stage.batches[:1])
            own, expected = (
                as_vector(steps(state, one).mean, state.x) for steps in (on_card, in_array_code)
            )
            moves = as_vector(stage.rules_by_line().rates, state.x) > 0
            return bool(norm((own - expected)[moves]) <= _ROUGHLY * norm(expected[moves]))

        is_sound = agrees_on_card("training steps", on_card.like, agrees)
        return (on_card if is_sound else in_array_code)(state, stage)

    return take


def _views(row: Array, x: Parameters) -> tuple[Array, ...]:
    """Each parameter as a matrix, which keeps its last axis."""
    ends = [0, *accumulate(each.size for each in x)]
    shapes = ((math.prod(each.shape[:-1]), each.shape[-1]) for each in x)
    return tuple(row[a:b].reshape(own) for a, b, own in zip(ends, ends[1:], shapes, strict=False))
