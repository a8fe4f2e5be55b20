"""The likeliest densities with one mode, for many columns at once (Grenander's estimate)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_TINY = 1e-300


def likeliest_modes(counts: NDArray[Any], widths: NDArray[Any]) -> NDArray[Any]:
    """For each row of counts on bins of those widths, the bin at which to peak."""
    modes = (np.full(len(counts), mode) for mode in range(counts.shape[1]))
    densities = (with_one_mode(counts, widths, own) for own in modes)
    return np.argmax([np.sum(counts * np.log(each + _TINY), axis=1) for each in densities], axis=0)


def with_one_mode(counts: NDArray[Any], widths: NDArray[Any], modes: NDArray[Any]) -> NDArray[Any]:
    """The likeliest densities that rise up to each row's mode, and fall beyond it."""
    is_before = np.arange(counts.shape[1]) <= modes[:, None]
    rising = _rising(counts, widths, is_before)
    falling = _rising(counts[:, ::-1], widths[:, ::-1], ~is_before[:, ::-1])[:, ::-1]
    return np.where(is_before, rising, falling)


def _rising(counts: NDArray[Any], widths: NDArray[Any], is_own: NDArray[Any]) -> NDArray[Any]:
    """Isotonic regression on the first bins: at i, max over a ≤ i of min over b ≥ i of mean(a..b).

    SciPy's takes one row at a time, which would be most of the cost of training.
    """
    is_span = np.triu(np.ones((counts.shape[1],) * 2, bool))

    def sums(values: NDArray[Any]) -> NDArray[Any]:
        ends = np.cumsum(values, axis=1)
        return ends.T[:, :, None] - (ends - values)  # by b, row and a

    means = sums(counts) / np.maximum(sums(widths), _TINY)
    means[~is_own.T] = np.inf
    least = np.minimum.accumulate(means[::-1])[::-1]
    return np.max(least, axis=2, where=is_span.T[:, None, :], initial=0.0).T
