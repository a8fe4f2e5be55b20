"""Holding a gradient against finite differences, without false alarms at kinks and steep bends."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq.testing._subject import Violation, require_finite

_STEPS = [2.0**-power for power in range(14, 39, 3)]
_MOST_ENTRIES = 8
_EPS = float(np.finfo(float).eps)


class GradientClaim(NamedTuple):
    """That `gradient` is the gradient of `function` at `point`."""

    name: str
    function: Callable[[NDArray[Any]], Any]
    point: NDArray[Any]
    gradient: NDArray[Any]
    positive: bool = False  # whether the point must stay so

    def along(self, entry: int) -> Callable[[float], float]:
        unit = np.arange(len(self.point)) == entry
        return lambda step: float(self.function(self.point + step * unit))

    def entries(self) -> list[int]:
        count = min(len(self.point), _MOST_ENTRIES)
        return np.linspace(0, len(self.point) - 1, count).astype(int).tolist()


def require_slopes(
    claims: Sequence[GradientClaim],
    magnitude: float,
    elsewhere: Callable[[], Sequence[GradientClaim]],
) -> None:
    """Fail if finite differences refute a claim. `elsewhere` makes them at an ordinary point."""
    for claim in claims:
        require_finite({claim.name: claim.gradient}, ZERO_OVER_ZERO)
        size = float(np.max(np.abs(claim.gradient)))
        for i in claim.entries():
            room = claim.point[i] if claim.positive else math.inf
            slope = _refuting_slope(claim.along(i), claim.gradient[i], size, magnitude, room)
            if slope is not None:
                numbers = {f"{claim.name}[{i}]": claim.gradient[i], "finite differences": slope}
                raise Violation(f"{claim.name} is wrong", numbers, _cause(claim.name, elsewhere()))


ZERO_OVER_ZERO = (
    "a 0/0, a log of 0 or an overflow. Guard the special case with xp.where, and give a slope of 0 "
    "at a kink"
)


def _refuting_slope(
    along: Callable[[float], float], claimed: float, size: float, magnitude: float, room: float
) -> float | None:
    """The true slope, if it can be told and is not the claimed one.

    An estimate counts against the claim only if the slopes to the left and to the right agree, at
    two steps in a row and beyond rounding. At a kink they never do, and in a steep bend only at
    small steps. One estimate that agrees with the claim clears it.
    """
    centre = along(0.0)
    refuting = None
    magnitude += abs(centre)
    allowed = 1e-4 * size + 1e-6 * magnitude
    sides: list[float] = []
    for step in (step for step in _STEPS if step < room):
        sides = [*sides[-2:], (along(step) - centre) / step, (centre - along(-step)) / step]
        estimate = (sides[-2] + sides[-1]) / 2
        doubt = float(np.ptp(sides)) + 100 * _EPS * magnitude / step
        is_telling = len(sides) == 4 and doubt <= 2e-3 * max(size, abs(estimate))
        if abs(estimate - claimed) <= allowed + (2 * doubt if is_telling else 0):
            return None
        if is_telling and refuting is None:
            refuting = estimate
    return refuting


def _cause(name: str, claims: Sequence[GradientClaim]) -> str:
    """A guess from an ordinary point, since a minimal one has too many zeros to show a pattern."""
    given = {claim.name: claim.gradient[claim.entries()] for claim in claims}
    true = {
        claim.name: np.array(
            [(f(1e-6) - f(-1e-6)) / 2e-6 for f in map(claim.along, claim.entries())]
        )
        for claim in claims
    }

    def alike(a: NDArray[Any], b: NDArray[Any]) -> bool:
        return a.shape == b.shape and np.allclose(a, b, 0, 1e-4 * np.max(np.abs(b)))

    found = given[name]
    wanted = true[name]
    if alike(found, wanted):
        return (
            "it is right at an ordinary point, so a special case: a zero, a tie, x close to w or "
            "far from it, or a small constant that is added in the gradient but not in the value"
        )
    others = [other for other in given if other != name]
    swapped = [o for o in others if alike(found, true[o]) and alike(given[o], wanted)]
    if alike(-found, wanted):
        return "the sign is wrong" + (", or the two gradients are swapped" if swapped else "")
    if swapped:
        return f"{name} and {swapped[0]} are swapped"
    factor = float(found @ wanted / (wanted @ wanted))
    if factor and alike(found, factor * wanted):
        return f"a constant factor, as it is {factor:.4g} times what it should be"
    return "a missing term or inner derivative, as it is no multiple of the true one"
