"""Whether a table holds a model's training rows, told without keeping any of them.

Each training row sets one bit, which its cells pick. About one bit in eight is set. So a single row
that finds its bit set proves nothing, but a table in which many do has been seen.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from lpq._arrays import Array, array_namespace, floats_like, indices_like, to_host

_COLUMNS = 32  # that pick a row's bit
_STEPS = 1024  # in a standard deviation: a trip through float32 or a file changes no cell by one
_BITS_A_ROW = 8
_ODD = 0x9E3779B97F4A7C15  # its powers mix the cells
_MODULUS = 8191  # of a cell's steps; times 2¹² and the _COLUMNS, that fits the int32 of any device
_BY_CHANCE = 0.05  # of the equal rows: if independent columns would give so many, they are chance
_SURPRISE = 1e-3  # a p-value
_NEARLY_ALL = 0.9  # a share of the rows


class Marks(NamedTuple):
    """Rows are `Encoding.cells`. Without bits, nothing is known of the training rows."""

    bits: NDArray[Any]  # packed
    columns: NDArray[Any]
    origins: NDArray[Any]  # for each of those
    steps: NDArray[Any]
    repeats: float  # the share of new rows that equal a training row, as in a table of few levels

    @staticmethod
    def unknown() -> "Marks":
        return Marks(np.empty(0, np.uint8), np.empty(0, int), np.empty(0), np.empty(0), 0.0)

    @staticmethod
    def of(cells: Array, means: NDArray[Any], deviations: NDArray[Any]) -> "Marks":
        """Columns of deviation 0 do not count."""
        columns = np.flatnonzero(deviations > 0)
        columns = columns[:: max(-(-len(columns) // _COLUMNS), 1)]
        bits = np.zeros(_BITS_A_ROW * cells.shape[0], bool)
        marks = Marks(np.packbits(bits), columns, means[columns], deviations[columns] / _STEPS, 0.0)
        keys = marks._keys(whole := marks._whole(cells))
        bits[marks._places(keys)] = True
        counts = np.unique(keys, return_counts=True)[1]
        repeats = counts[counts > 1].sum() / len(keys)  # the estimate of Good and Turing
        if repeats:  # copies of a case are no chance
            orders = np.random.default_rng(0).random(whole.shape).argsort(axis=0)
            shuffled = array_namespace(whole).take_along_axis(
                whole, indices_like(orders, whole), axis=0
            )
            repeats = min(repeats, np.isin(marks._keys(shuffled), keys).mean() / _BY_CHANCE)
        return marks._replace(bits=np.packbits(bits), repeats=float(repeats))

    @property
    def is_known(self) -> bool:
        return bool(len(self.bits))

    def hits(self, cells: Array) -> NDArray[Any]:
        """For each of the different rows among these, whether its bit is set."""
        keys = np.unique(self._keys(self._whole(cells)))
        return np.unpackbits(self.bits)[self._places(keys)] > 0

    def are_among(self, cells: Array) -> bool:
        """Whether more of these look like training rows than chance explains, or nearly all."""
        hits = self.hits(cells)
        filled = np.unpackbits(self.bits).mean()
        p_value = bdtrc(hits.sum() - 1, len(hits), filled + (1 - filled) * self.repeats)
        return bool(hits.mean() >= _NEARLY_ALL or p_value < _SURPRISE)

    def _whole(self, cells: Array) -> Array:
        """A small whole number for each cell that counts."""
        xp = array_namespace(cells)
        own = xp.take(cells, indices_like(self.columns, cells), axis=1)
        steps = xp.round((own - floats_like(self.origins, own)) / floats_like(self.steps, own))
        return xp.astype(xp.where(xp.isfinite(steps), steps % _MODULUS, float(_MODULUS)), xp.int32)

    def _keys(self, whole: Array) -> NDArray[Any]:
        """64 bits for each row, from two weighted sums."""
        xp = array_namespace(whole)
        powers = np.cumprod(np.full(2 * whole.shape[1], _ODD, np.uint64))
        factors = xp.astype(indices_like((powers >> np.uint64(52)).astype(int), whole), xp.int32)
        sums = xp.sum(
            whole[:, None, :] * xp.reshape(factors, (2, whole.shape[1])), axis=2, dtype=xp.int32
        )
        first, second = to_host(sums).astype(np.uint64).T
        keys = (first << np.uint64(32) | second) * np.uint64(_ODD)
        return (keys ^ keys >> np.uint64(29)) * np.uint64(_ODD)

    def _places(self, keys: NDArray[Any]) -> NDArray[Any]:
        return ((keys >> np.uint64(32)) % np.uint64(8 * len(self.bits))).astype(int)
