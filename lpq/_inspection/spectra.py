"""Whether a table's columns are the channels of a spectrum, and the bands in a profile of those."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._printing import Table, as_objects

FEW = 30
"""So many features can each be named, and are no spectrum."""

_LAG = 8  # channels, over which a smooth curve moves at least twice as far as over one
_SORTED = 0.9  # correlations: with the position
_AGREEMENT = 0.6  # of neighbours' signs
_EVEN = 0.7  # the share of the steps between names that are about the usual one
_BLUR = 1 / 250  # of the whole spectrum
_FAINTEST = 0.1  # of the highest band


def is_spectrum(names: list[Any], prototypes: NDArray[Any], has_smooth_rows: bool) -> bool:
    """Whether the names run in even steps, or rows or prototypes run smoothly along the columns.

    Steps of 1 prove nothing, since any columns may be numbered. Nor does a mean that only rises or
    falls, since genes are often sorted by it: then the prototypes must also differ smoothly.
    """
    if prototypes.dtype == object:
        return False
    known = prototypes[:, ~np.isnan(prototypes).any(axis=0)]
    if known.shape[1] <= FEW:
        return False
    if has_smooth_rows:
        return True
    if (numbers := as_numbers(names)) is not None:
        usual = np.median(steps := np.abs(np.diff(numbers)))
        if usual != 1 and np.mean(np.abs(steps - usual) <= usual / 2) >= _EVEN:
            return True
    curve = known.mean(axis=0)
    near, far = (np.mean(np.abs(curve[lag:] - curve[:-lag])) for lag in (1, _LAG))
    is_sorted = abs(np.corrcoef(np.argsort(curve), range(len(curve)))[0, 1]) > _SORTED
    signs = np.sign(known - curve)
    differ_smoothly = np.mean(signs[:, 1:] * signs[:, :-1]) > _AGREEMENT
    return bool(near < far / 2 and (differ_smoothly or not is_sorted))


def as_numbers(names: list[Any]) -> NDArray[Any] | None:
    """Names such as 850 or "852.5", if they rise or fall throughout."""
    with suppress(ValueError, TypeError):
        steps = np.diff(numbers := np.array([float(name) for name in names]))
        if (steps > 0).all() or (steps < 0).all():
            return numbers
    return None


def bands_of(profile: NDArray[Any]) -> list[slice]:
    """Around each peak of the blurred profile, the channels that reach half of its height.

    Heights count from the lower quartile. A peak that has no such dip toward a higher one belongs
    to that one's band. The band with the largest sum comes first.
    """
    from scipy.ndimage import gaussian_filter1d, label  # slow to import, and seldom needed

    blurred = gaussian_filter1d(profile.astype(float), max(_BLUR * len(profile), 1.0))
    heights = blurred - np.quantile(blurred, 0.25)
    bands = []
    is_free = heights > _FAINTEST * heights.max()
    while is_free.any():
        peak = np.argmax(np.where(is_free, heights, -np.inf))
        stretches = label(heights >= heights[peak] / 2)[0]
        own = np.flatnonzero(stretches == stretches[peak])
        if is_free[own[heights[own] >= heights[peak]]].all():  # else it lies on another's slope
            bands.append(slice(int(own[0]), int(own[-1]) + 1))
        is_free[own] = False
    return sorted(bands or [slice(0, len(profile))], key=lambda band: -profile[band].sum())


def by_band(values: NDArray[Any], bands: list[slice], join: Any = np.sum) -> NDArray[Any]:
    """Along the last axis."""
    return np.stack([join(values[..., band], axis=-1) for band in bands], axis=-1)


def band_table(names: list[Any], profile: NDArray[Any], bands: list[slice]) -> Table:
    """The names of each band's first and last channel, and of its highest."""
    first, last = np.array([(band.start, band.stop - 1) for band in bands]).T
    places = {"from": first, "to": last, "peak": first + by_band(profile, bands, np.argmax)}
    return Table({title: as_objects(names)[own] for title, own in places.items()})
