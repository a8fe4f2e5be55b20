"""An `Additive` function in the user's words: where prototypes act, and what columns do."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import on_its_device, to_host
from lpq._model.additive import Additive
from lpq._model.space import FeatureSpace
from lpq._printing import as_text, plain_text

_NAMED = 3  # levels
_NOTABLE = 0.02  # the share of gaps in a column from which their effect is named
_TURN = 0.2  # of a curve's range: an inner peak or trough is named if it passes both ends by that


class Regions(NamedTuple):
    """Each learned prototype's rule, and what it comes to among the training rows, in NumPy."""

    sides: NDArray[Any]  # 1 if the rule tells where the gate is high, and −1 where it is low
    edges: NDArray[Any]  # of −side · nearness, below which the rows mostly meet the rule
    shares: NDArray[Any]  # of the rows that meet it
    effects: NDArray[Any]  # what it adds to the outputs of those, beyond what it adds to the others
    limits: NDArray[Any]  # for each of `Knots.columns`: the rule is that side · part stays below it


class Card(NamedTuple):
    """One learned prototype, told by the group of rows that meet all of some ranges."""

    position: int  # in `prototypes_`
    effects: NDArray[Any]  # for each output: on that group, beyond that on the others
    share: float  # of the training rows, in that group
    ranges: dict[int, str]  # that mark the group, by column; the one that counts most comes first


class Wording:
    """Of one function in its space, wherever those lie."""

    def __init__(self, space: FeatureSpace, function: Additive) -> None:
        self.encoding = space.encoding
        with on_its_device(space.like):
            self.function = function.on_host()
            vectors = space.scaling.mean, space.scaling.scale, space.moments.low, space.resolutions
            self.mean, self.scale, self.low, self.step = (to_host(v).astype(float) for v in vectors)
            self.spread = to_host(space.moments.deviation).astype(float)
        self.knots = self.function.knots

    def cards(self, regions: Regions, positions: list[int]) -> list[Card]:
        """The prototype that moves the outputs most comes first."""
        sides, _, shares, effects, limits = regions
        cards = []
        for k in np.argsort(-np.abs(effects).sum(axis=1) * shares * (1 - shares), stable=True):
            parts = self.function.table[:, k]
            used = np.flatnonzero(np.isfinite(limits[:, k]))
            spreads = np.bincount(self.knots.owners, self.function.shares * parts**2)[used]
            ranges = {
                int(self.knots.columns[place]): self._range(
                    place, sides[k] * parts - limits[place, k]
                )
                for place in used[np.argsort(-spreads, stable=True)]
            }
            cards.append(Card(positions[k], effects[k], float(shares[k]), ranges))
        return cards

    def course(self, column: int, effects: NDArray[Any]) -> list[tuple[str, float]]:
        """A few cells of a column with their effects: its ends and turns, or its extreme levels."""
        if column not in self.knots.columns:
            return []
        place = int(np.argmax(self.knots.columns == column))
        lines = self.lines(place)
        shares = self.function.shares
        missing = self.knots.missing[place]
        gap = [missing] * bool(shares[missing] >= _NOTABLE)
        if not len(lines):
            picked = lines
        elif place >= len(self.knots.numbers) or self._column(place).kind == "unordered":
            ranked = lines[np.argsort(effects[lines], stable=True)]
            picked = ranked if len(ranked) <= _NAMED else ranked[[0, -1]]
        else:
            values = effects[lines]
            ends = effects[lines[[0, -1]]]
            beyond = np.array([values.max() - ends.max(), ends.min() - values.min()])
            turns = lines[[values.argmax(), values.argmin()]][beyond > _TURN * np.ptp(values)]
            picked = np.unique([lines[0], *turns, lines[-1]])
        return [(self._text_of_line(line), float(effects[line])) for line in [*picked, *gap]]

    def lines(self, place: int) -> NDArray[Any]:
        """Those of one of `Knots.columns` that training rows lie on, but for that of its gaps."""
        lines = np.flatnonzero((self.knots.owners == place) & (self.function.shares > 0))
        return lines[lines != self.knots.missing[place]]

    def value(self, line: int) -> float:
        """The cell of a line, as `Encoding.cells` has it."""
        place = self.knots.owners[line]
        if line >= self.knots.first_free:
            return (
                float(line - self.knots.missing[place] - 1)
                if line > self.knots.missing[place]
                else np.nan
            )
        column = self.knots.columns[place]
        return float(self.knots.points.flat[line] * self.scale[column] + self.mean[column])

    def _column(self, place: int) -> Any:
        return self.encoding.column(int(self.knots.columns[place]))

    def _text(self, place: int, value: float) -> str:
        column = self._column(place)
        j = self.knots.columns[place]
        if value != value:
            return "missing"
        if column.levels or column.tick:
            return as_text(column.cell(value)) or "blank"
        return plain_text(value, self.spread[j])

    def _text_of_line(self, line: int) -> str:
        return self._text(self.knots.owners[line], self.value(line))

    def _range(self, place: int, excess: NDArray[Any]) -> str:
        """The cells of a column at whose lines `excess` is not above 0."""
        lines = self.lines(place)
        missing = self.knots.missing[place]
        has_gap = bool(self.function.shares[missing] > 0 and excess[missing] <= 0)
        inside = lines[excess[lines] <= 0]
        if len(inside) in (0, len(lines)):
            return "is not missing" if len(inside) else "is missing"
        if place >= len(self.knots.numbers) or len(inside) == 1 == len(lines) - 1:
            gap = np.array([missing] * bool(self.function.shares[missing] > 0), int)
            lines = np.r_[lines, gap]
            return self._levels(lines[excess[lines] <= 0], lines[excess[lines] > 0])
        runs = np.split(inside, np.flatnonzero(np.diff(np.searchsorted(lines, inside)) > 1) + 1)
        text = " or ".join(self._interval(place, run, lines, excess) for run in runs)
        return text + " or missing" * has_gap

    def _levels(self, inside: NDArray[Any], outside: NDArray[Any]) -> str:
        is_negated = len(outside) < len(inside)
        lines, joint = (outside, " nor ") if is_negated else (inside, " or ")
        lines = lines[np.argsort(-self.function.shares[lines], stable=True)]
        texts = list(map(self._text_of_line, lines[: _NAMED + 1]))
        if len(lines) > _NAMED + 1:
            texts[-1] = f"{len(lines) - _NAMED} others"
        return f"is {'not ' * is_negated}{joint.join(texts)}"

    def _interval(
        self, place: int, inside: NDArray[Any], lines: NDArray[Any], excess: NDArray[Any]
    ) -> str:
        j = self.knots.columns[place]
        ends = []
        step = 1.0 if self._column(place).levels else self.step[j]
        for line, side in (inside[0], -1), (inside[-1], 1):
            if line == lines[0 if side < 0 else -1]:
                ends.append("")
                continue
            way = excess[line] / (excess[line] - excess[line + side])
            value = self.value(line) + way * (self.value(line + side) - self.value(line))
            if step:  # to the last value within that the column can take
                value = self.low[j] + side * step * np.floor(
                    side * (value - self.low[j]) / step + 1e-6
                )
            ends.append(self._text(place, value))
        low, high = ends
        first, last = (self._text_of_line(line) for line in lines[[0, -1]])
        if (low or first) == (high or last):
            return f"is {low or first}"
        if low and high:
            return f"{low} to {high}"
        return f">= {low}" if low else f"<= {high}"
