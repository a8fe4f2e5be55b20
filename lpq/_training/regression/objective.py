"""The squared error of a `LocalLinear` with its penalties, as a function of one vector."""

import math
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, floats_like
from lpq._forks import cached_property
from lpq._model.calibration import probabilities
from lpq._rows.source import Block, RowSource
from lpq._table.scaling import Fences
from lpq._training.coordinates import Coordinates
from lpq._training.regression.gates import Gates
from lpq._training.regression.ridge import Ridge

# The weights of the squares at strength 1, in units of the noise, beside the summed squared error.
_OWN_SLOPES, _SHARED_THETA, _OWN_THETA, _MOVES, _OFFSETS = 80.0, 10.0, 20.0, 3.0, 0.1


class Parameters(NamedTuple):
    """Slopes lie along the ridge's directions, in units in which the error is equally curved."""

    shared_slopes: Array
    own_slopes: Array
    intercepts: Array  # at the centre of the rows
    biases: Array
    moves: Array  # of the prototypes' coordinates, from their start
    shared_theta: Array  # of length 1 in the beginning
    own_theta: Array


class Parts(NamedTuple):
    """What those stand for, with a row for each prototype."""

    W: Array
    theta: Array
    slopes: Array


@dataclass(frozen=True, kw_only=True)
class SquaredError:
    """The mean over the rows, in units of the ridge regression's noise."""

    rows: RowSource  # complete
    ridge: Ridge
    gates: Gates
    sharpness: float
    coordinates: Coordinates
    start: Array  # the coordinates of the prototypes
    ends: Fences  # between which the prototypes stay
    strength: float

    def first(self, theta: Array) -> Array:
        """The ridge regression at every prototype, under these roots of the relevances."""
        zeros = self.parameters(array_namespace(theta).zeros_like(self._penalties))
        first = zeros._replace(
            shared_slopes=floats_like(self.ridge.along() / self._units[0], theta),
            intercepts=zeros.intercepts + self.ridge.mean,
            shared_theta=theta / theta.shape[0] ** 0.5,
        )
        return _vector(first)

    def parameters(self, x: Array) -> Parameters:
        xp, shapes = array_namespace(x), self._shapes
        ends = pairwise(accumulate(map(math.prod, shapes), initial=0))
        return Parameters(*(xp.reshape(x[a:b], s) for (a, b), s in zip(ends, shapes, strict=True)))

    def parts(self, own: Parameters) -> Parts:
        W = self.ends.clip(self.coordinates.prototypes(self.start + own.moves))
        along = own.shared_slopes * self._on_device[0] + own.own_slopes * self._on_device[1]
        theta = (own.shared_theta + own.own_theta) * W.shape[1] ** 0.5
        return Parts(W, theta, along @ self.ridge.directions.T)

    def __call__(self, x: Array) -> tuple[Array, Array]:
        """The value and the gradient."""
        xp, own = array_namespace(x), self.parameters(x)
        W, theta, slopes = self.parts(own)
        intercepts = own.intercepts - slopes @ self.ridge.centre

        def of_block(block: Block) -> tuple[Array, ...]:
            D, backward = self.gates(block.X, W, theta)
            G = probabilities(own.biases - self.sharpness * D, 1.0)
            each = block.X @ slopes.T + intercepts
            predicted = xp.sum(G * each, axis=1)
            errors = block.weights * (predicted - block.labels)
            by_each = 2 * errors[:, None] * G
            by_logits = by_each * (each - predicted[:, None])
            sums = by_each.T @ block.X, xp.sum(by_each, axis=0), xp.sum(by_logits, axis=0)
            loss = errors @ (predicted - block.labels)
            return loss, *sums, *backward(-self.sharpness * by_logits)

        loss, by_slopes, by_intercepts, by_biases, by_W, by_theta = self.rows.total(
            of_block, W.shape[0]
        )
        by_along = (by_slopes - by_intercepts[:, None] * self.ridge.centre) @ self.ridge.directions
        V, by_theta = self.start + own.moves, by_theta * W.shape[1] ** 0.5
        by_W = xp.where(self.ends.excludes(self.coordinates.prototypes(V)), 0.0, by_W)
        gradient = Parameters(
            shared_slopes=xp.sum(by_along, axis=0) * self._on_device[0],
            own_slopes=by_along * self._on_device[1],
            intercepts=by_intercepts,
            biases=by_biases,
            moves=self.coordinates.backward(V, by_W),
            shared_theta=xp.sum(by_theta, axis=0),
            own_theta=by_theta,
        )
        unit, pulls = len(self.rows) * self.ridge.noise, self._penalties * x
        return (loss + pulls @ x) / unit, (_vector(gradient) + 2 * pulls) / unit

    @cached_property
    def _shapes(self) -> list[tuple[int, ...]]:
        (count, width), rank = self.start.shape, len(self.ridge.sizes)
        return [
            (rank,),
            (count, rank),
            (count,),
            (count,),
            (count, width),
            (width,),
            (count, width),
        ]

    @cached_property
    def _slope_penalties(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """For the slopes along each direction. A prototype's own also pay for what they move."""
        ridge = self.ridge
        moved = (ridge.sizes**2 + ridge.penalty) / ridge.rows
        own = ridge.penalty + self.strength * _OWN_SLOPES * ridge.noise * moved
        return np.full(len(own), ridge.penalty), own

    @cached_property
    def _units(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Of the shared slopes and the own ones."""
        moved, rows = (self.ridge.sizes**2 + self.ridge.penalty) / self.ridge.rows, len(self.rows)
        return moved**-0.5, (moved + self._slope_penalties[1] * self.start.shape[0] / rows) ** -0.5

    @cached_property
    def _on_device(self) -> list[Array]:
        return [floats_like(unit, self.start) for unit in self._units]

    @cached_property
    def _penalties(self) -> Array:
        """The weight of each entry's square."""
        shared, own = (
            p * unit**2 for p, unit in zip(self._slope_penalties, self._units, strict=True)
        )
        s, noise = self.strength, self.ridge.noise
        others = _OFFSETS, _OFFSETS, _MOVES * s**0.5, _SHARED_THETA * s, _OWN_THETA * s
        weights = zip([shared, own, *(noise * each for each in others)], self._shapes, strict=True)
        flat = [np.broadcast_to(weight, shape).ravel() for weight, shape in weights]
        return floats_like(np.concatenate(flat), self.start)


def _vector(parameters: Parameters) -> Array:
    xp = array_namespace(parameters.biases)
    return xp.concat([xp.reshape(part, (-1,)) for part in parameters])
