"""Vectors from a domain, as Hypothesis strategies.

Entries are sixteenths up to 4. So zeros and ties are common, a minimal input is easy to read, and
float32 holds sums and differences exactly.
"""

from functools import cache
from typing import Any

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray

Vectors = st.SearchStrategy[NDArray[Any]]

_MOST_DRAWN = 16  # a longer array repeats its entries


@cache
def _numbers(domain: str) -> st.SearchStrategy[float]:
    lowest = {"real": -4, "non-negative": 0, "positive": 1}[domain]
    whole = st.integers(lowest, 4).map(float)
    return whole | st.integers(16 * lowest if lowest < 1 else 1, 64).map(lambda k: k / 16)


@cache
def arrays(domain: str, *shape: int) -> Vectors:
    count = min(int(np.prod(shape)), _MOST_DRAWN + 1)
    entries = st.lists(_numbers(domain), min_size=count, max_size=count)
    return entries.map(lambda values: np.resize(values, shape))


def prototype_domain(domain: str) -> str:
    return "real" if domain == "real" else "positive"


@st.composite
def pairs(draw: st.DrawFn, domain: str, n: int, gaps: tuple[float, ...]) -> dict[str, Any]:
    """A row x and a prototype w: unrelated, or about one of the `gaps` apart."""
    x = draw(arrays(domain, n))
    gap = draw(st.sampled_from([None, None, *gaps]))
    if gap is None:
        return {"x": x, "w": draw(arrays(prototype_domain(domain), n))}
    w = x + gap * draw(arrays("real", n))
    return {"x": x, "w": w if domain == "real" else np.where(w > 0, w, gap)}


def relevances(n: int) -> Vectors:
    """Not all 0. The simplest are all 1."""
    return arrays("real", n).map(lambda drawn: np.abs(1 + drawn) if np.any(drawn != -1) else -drawn)


@cache
def ordinary_rows(domain: str, n: int) -> NDArray[Any]:
    """Always the same rows, more than there are columns, without zeros or ties."""
    rows = np.random.default_rng(0).uniform(-2, 2, (n + 30, n))
    rows = rows if domain == "real" else rows + 2.25
    rows.flags.writeable = False
    return rows


# Entries (x_i, w_i) at the ends of float32's range, which holds them and their ratios.
_LEAST = 2.0**-149
_TINY = 2.0**-123
_LARGE = 3e5
_EXTREMES = [(_LEAST, 0), (_LEAST, _LEAST), (3 * _LEAST, _LEAST), (2.0**-135, 0)]
_EXTREMES += [(1, _TINY), (1, 0), (_TINY, 0), (_LARGE, 0), (_LARGE, 1), (0, 0)]


@st.composite
def extreme_pairs(draw: st.DrawFn, domain: str, n: int) -> dict[str, Any]:
    """An ordinary pair in which some features, but not the first, hold extremes instead."""
    x = draw(arrays("positive", n))
    w = draw(arrays("positive", n))
    usable = [pair for pair in _EXTREMES if domain != "positive" or all(pair)]
    is_swapped = draw(st.booleans())
    relevances = np.ones(n)
    for i in range(1, min(n, _MOST_DRAWN)):
        x[i], w[i] = draw(st.sampled_from([(x[i], w[i]), *usable]))
        relevances[i] = draw(st.sampled_from([1, 2.0**-7]))
    return {"x": w if is_swapped else x, "w": x if is_swapped else w, "relevances": relevances}


def each_extreme(domain: str, n: int) -> list[dict[str, Any]]:
    """The simplest such pairs, one for each extreme, so that none is left to chance."""
    ones = np.ones(n - 1)
    found = []
    for pair in (pair for pair in _EXTREMES if domain != "positive" or all(pair)):
        for x, w in pair, pair[::-1]:
            found.append(
                {"x": np.r_[ones, x], "w": np.r_[ones, w], "relevances": np.r_[ones, 2.0**-7]}
            )
    return found
