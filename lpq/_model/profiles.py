"""What the rows of each cluster are like: the table that a paper on subtypes has."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from lpq._arrays import nonzero_or_one
from lpq._printing import Table, as_objects, as_text, plain_text
from lpq._rows.agreement import stability_in_words
from lpq._table.encoding import Encoding

PROFILE_LEGEND = "A number has its median and quartiles, and a level its share of the known cells."
STABILITY_LEGEND = (
    "Stability is how well models of half the rows find a cluster again, from 0 to 1."
)

_LEVELS = 6  # of a column, that get a line each
_TRAITS = 3  # the most that are named for a cluster
_NOTABLE = 0.3  # the least contrast


class Profiles(NamedTuple):
    """A line for each numeric column and each level, in NumPy. Values are by line and cluster."""

    columns: NDArray[Any]  # the position of each line's column
    levels: NDArray[
        Any
    ]  # the cell of its level, or NaN. A number with two values has those as levels
    values: NDArray[Any]  # the median, or the level's share among the known cells
    lows: NDArray[Any]  # the quartiles; NaN for a level
    highs: NDArray[Any]
    contrasts: NDArray[Any]  # P(a row of the cluster lies above another's) − P(below): Cliff's δ

    @staticmethod
    def of(cells: NDArray[Any], labels: NDArray[Any], count: int, encoding: Encoding) -> "Profiles":
        """From `Encoding.cells`, and the number of each row's cluster."""
        lines = []
        for j in np.flatnonzero(encoding.is_read & ~np.isnan(cells).all(axis=0)).tolist():
            is_known = ~np.isnan(cells[:, j])
            own = cells[is_known, j]
            members = labels[is_known, None] == np.arange(count)
            values = np.unique(own)
            if not encoding.column(j).levels and len(values) != 2:
                lines.append((j, np.nan, *_quartiles(own, members), _contrasts(own, members)))
                continue
            ranks = np.searchsorted(values, own)
            counts = np.zeros((ranks.max() + 1, count))
            np.add.at(counts, (ranks, labels[is_known]), 1)
            shares = counts / np.where(members.any(axis=0), counts.sum(axis=0), np.nan)
            blank = np.full(count, np.nan)
            for level in _levels_to_show(shares):
                contrasts = _contrasts(ranks == level, members)
                lines.append((j, values[level], shares[level], blank, blank, contrasts))
        return Profiles(*map(np.array, zip(*lines, strict=True)))


def _quartiles(cells: NDArray[Any], members: NDArray[Any]) -> NDArray[Any]:
    """The medians, the lower and the upper quartiles."""
    each = (cells[own] if own.any() else [np.nan] for own in members.T)
    return np.column_stack([np.quantile(own, [0.5, 0.25, 0.75]) for own in each])


def _contrasts(cells: NDArray[Any], members: NDArray[Any]) -> NDArray[Any]:
    sizes = members.sum(axis=0)
    count = len(cells)
    return (2 * rankdata(cells) - count - 1) @ members / nonzero_or_one(sizes * (count - sizes))


def _levels_to_show(shares: NDArray[Any]) -> list[int]:
    """Those with the largest share in some cluster, in their order."""
    largest = np.nanmax(shares, axis=1)
    shown = np.argsort(-largest, stable=True)[: max(_LEVELS, shares.shape[1])]
    return sorted(shown[largest[shown] > 0].tolist())


class ProfileWords:
    """Profiles in the names, levels and units of their table."""

    def __init__(self, profiles: Profiles, encoding: Encoding, clusters: NDArray[Any]) -> None:
        self.profiles = profiles
        self.encoding = encoding
        self.clusters = clusters
        self.names = encoding.names or [f"x{j}" for j in range(encoding.width)]

    def leading_columns(self) -> NDArray[Any]:
        """The positions of the columns, by their largest contrast."""
        order = np.argsort(-np.abs(self.profiles.contrasts).max(axis=1), stable=True)
        return np.array(list(dict.fromkeys(self.profiles.columns[order].tolist())))

    def overview(self, sizes: NDArray[Any], stability: NDArray[Any]) -> Table:
        """A line for each cluster."""
        return Table(
            {
                "cluster": self.clusters,
                "rows": as_objects(f"{size} ({size / sizes.sum():.0%})" for size in sizes),
                "stability": as_objects(f"{s:.2f}, {stability_in_words(s)}" for s in stability),
                "set apart by": as_objects(map(self._traits, range(len(sizes)))),
            }
        )

    def table(self, columns: NDArray[Any], relevances: NDArray[Any] | None = None) -> Table:
        """The lines of those columns, with the clusters side by side."""
        own = self.profiles
        lines = np.concatenate([np.flatnonzero(own.columns == j) for j in columns])
        table = Table(column=as_objects(map(self._title, lines)))
        if relevances is not None:
            is_first = np.diff(own.columns[lines], prepend=-1) != 0
            table["relevance"] = np.where(is_first, relevances[own.columns[lines]], np.nan)
        for k, name in enumerate(self.clusters.tolist()):
            table[f"cluster {name}"] = as_objects(self._text(line, k) for line in lines)
        return table

    def numbers(self) -> Table:
        """A line for each cluster and line. A time is in nanoseconds."""
        own = self.profiles
        count = self.profiles.values.shape[1]
        is_level = ~np.isnan(own.levels)[:, None]
        return Table(
            cluster=np.tile(self.clusters, len(own.columns)),
            feature=as_objects(self.names)[own.columns].repeat(count),
            level=as_objects(map(self._level, range(len(own.columns)))).repeat(count),
            share=np.where(is_level, own.values, np.nan).ravel(),
            median=np.where(is_level, np.nan, own.values).ravel(),
            lower_quartile=own.lows.ravel(),
            upper_quartile=own.highs.ravel(),
            contrast=own.contrasts.ravel(),
        )

    def _level(self, line: int) -> Any:
        cell = self.profiles.levels[line]
        column = self.encoding.column(self.profiles.columns[line])
        return None if np.isnan(cell) else column.cell(float(cell))

    def _title(self, line: int) -> str:
        name = as_text(self.names[self.profiles.columns[line]])
        level = self._level(line)
        return name if level is None else f"{name} = {as_text(level) or 'blank'}"

    def _text(self, line: int, k: int) -> str:
        own = self.profiles
        if np.isnan(value := own.values[line, k]):
            return ""
        if not np.isnan(own.levels[line]):
            return f"{value:.0%}"
        column = self.encoding.column(own.columns[line])
        spread = np.nanmax(own.highs[line]) - np.nanmin(own.lows[line])
        cells = (column.cell(float(each[line, k])) for each in (own.values, own.lows, own.highs))
        return "{} ({} to {})".format(*(plain_text(cell, spread) for cell in cells))

    def _traits(self, k: int) -> str:
        """The columns in which a cluster differs most from the other rows."""
        own = self.profiles
        found = dict[int, str]()
        sizes = np.where(np.isnan(own.levels), np.abs(own.contrasts[:, k]), own.contrasts[:, k])
        for line in np.argsort(-sizes, stable=True)[: np.sum(sizes >= _NOTABLE)]:
            way = "high " if own.contrasts[line, k] > 0 else "low "
            if self.encoding.column(own.columns[line]).tick:
                way = "late " if own.contrasts[line, k] > 0 else "early "
            found.setdefault(
                own.columns[line], way * bool(np.isnan(own.levels[line])) + self._title(line)
            )
        return ", ".join(list(found.values())[:_TRAITS]) or "no single column"
