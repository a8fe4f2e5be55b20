"""A `Sparse` model in the user's words: where each prototype acts, and what each column does."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import on_its_device, to_host
from lpq._model.sparse import Sparse
from lpq._printing import as_text, plain_text

_NAMED = 3  # levels
_TAIL = 0.02  # of the rows at either end of a column, which a short account of it leaves out
_TURN = 0.2  # of a curve's range: an inner peak or trough is named if it passes both ends by that


class Card(NamedTuple):
    """One learned prototype, told by the smaller of two groups: the rows near it, or the others."""

    position: int  # in `prototypes_`
    is_near: bool  # which group that is
    effects: NDArray[Any]  # for each output: on that group, beyond that on the other
    share: float  # of the training rows, in that group
    ranges: dict[int, str]  # that mark the group, by column; the one that counts most comes first


class Wording:
    """Of one model, wherever that lies."""

    def __init__(self, model: Sparse) -> None:
        self.model, space = model, model.space
        with on_its_device(space.like):
            self.function = model.function.on_host()
            vectors = space.scaling.mean, space.scaling.scale, space.moments.low, space.resolutions
            self.mean, self.scale, self.low, self.step = (to_host(v).astype(float) for v in vectors)
            self.spread = to_host(space.moments.deviation).astype(float)
        self.knots = self.function.knots

    def cards(self) -> list[Card]:
        """The prototype that moves the outputs most comes first."""
        _, shares, effects, limits = self.model.regions
        cards = []
        for k in np.argsort(-np.abs(effects).sum(axis=1) * shares * (1 - shares), stable=True):
            parts, used = self.function.table[:, k], np.flatnonzero(np.isfinite(limits[:, k]))
            spreads = np.bincount(self.knots.owners, self.function.shares * parts**2)[used]
            side = 1 if shares[k] <= 0.5 else -1
            ranges = {
                int(self.knots.columns[place]): self._range(
                    place, side * (parts - limits[place, k])
                )
                for place in used[np.argsort(-spreads, stable=True)]
            }
            share = float(min(shares[k], 1 - shares[k]))
            cards.append(Card(self.model.learned[k], side > 0, side * effects[k], share, ranges))
        return cards

    def course(self, column: int, effects: NDArray[Any]) -> list[tuple[str, float]]:
        """A few cells of a column with their effects: its ends and turns, or its extreme levels."""
        if column not in self.knots.columns:
            return []
        place = int(np.argmax(self.knots.columns == column))
        lines = self.lines(place)
        shares, missing = self.function.shares, self.knots.missing[place]
        gap = [missing] * bool(shares[missing] >= _TAIL)
        if place >= len(self.knots.numbers) or self._column(place).kind == "unordered":
            common = lines[shares[lines] >= min(_TAIL, np.median(shares[lines]))]
            common = common[np.argsort(effects[common], stable=True)]
            picked = common if len(common) <= _NAMED else common[[0, -1]]
        else:
            reached = np.cumsum(shares[lines]) / shares[lines].sum()
            inner = lines[(reached >= _TAIL) & (np.r_[0, reached[:-1]] <= 1 - _TAIL)]
            inner = inner if len(inner) > 1 else lines
            values, ends = effects[inner], effects[inner[[0, -1]]]
            turns = [inner[values.argmax()]] * bool(
                values.max() - ends.max() > _TURN * np.ptp(values)
            )
            turns += [inner[values.argmin()]] * bool(
                ends.min() - values.min() > _TURN * np.ptp(values)
            )
            picked = np.unique([inner[0], *turns, inner[-1]])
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
        return self.model.space.encoding.column(int(self.knots.columns[place]))

    def _text(self, place: int, value: float) -> str:
        column, j = self._column(place), self.knots.columns[place]
        if value != value:
            return "missing"
        if column.levels or column.tick:
            return as_text(column.cell(value)) or "blank"
        return plain_text(value, self.spread[j])

    def _text_of_line(self, line: int) -> str:
        return self._text(self.knots.owners[line], self.value(line))

    def _range(self, place: int, excess: NDArray[Any]) -> str:
        """The cells of a column at whose lines `excess` is not above 0."""
        lines, missing = self.lines(place), self.knots.missing[place]
        has_gap = bool(self.function.shares[missing] > 0 and excess[missing] <= 0)
        inside = lines[excess[lines] <= 0]
        if len(inside) in (0, len(lines)):
            return "is not missing" if len(inside) else "is missing"
        if place >= len(self.knots.numbers) or len(inside) == 1 == len(lines) - 1:
            text = self._levels(inside, lines[excess[lines] > 0])
        else:
            runs = np.split(inside, np.flatnonzero(np.diff(np.searchsorted(lines, inside)) > 1) + 1)
            text = " or ".join(self._interval(place, run, lines, excess) for run in runs)
        return text + " or missing" * has_gap

    def _levels(self, inside: NDArray[Any], outside: NDArray[Any]) -> str:
        is_negated = len(outside) < len(inside)
        lines = outside if is_negated else inside
        lines = lines[np.argsort(-self.function.shares[lines], stable=True)]
        text = " or ".join(map(self._text_of_line, lines[:_NAMED]))
        text += f" or {len(lines) - _NAMED} others" * (len(lines) > _NAMED)
        return f"is {'not ' * is_negated}{text}"

    def _interval(
        self, place: int, inside: NDArray[Any], lines: NDArray[Any], excess: NDArray[Any]
    ) -> str:
        j, ends = self.knots.columns[place], []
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
