"""The fields that all the named learners share."""

from dataclasses import dataclass
from typing import Any


@dataclass(kw_only=True, eq=False, repr=False)
class SpaceArguments:
    """How to scale and compare rows.

    Parameters
    ----------
    dissimilarity : str or object
        A name from `available_dissimilarities`, or an object with ``__call__`` and ``gradient``.
        Its parameters apply to the scaled data, and are searchable as ``dissimilarity__sigma``.
        With "lp" it is ``Lp(p, smoothing, alpha)``.
    p : float
        The exponent of l_p, 0 < p ≤ ∞. The smaller it is, the less a few large differences count.
    smoothing : {"quasi", "soft", "exact"}
        Which smooth functions stand in for the absolute value and the maximum, for p < 2 and p = ∞.
    alpha : float
        Their steepness, on the scaled data. Differences below about 2/alpha count quadratically.
    standardize : bool or "auto"
        Whether to work on z-scores. "auto" does where a metric is learned and the dissimilarity
        tolerates them. Otherwise the data is centred and put under one common scale, as far as
        that is tolerated, so that `alpha` means the same in any unit. The clusterers and the two
        classifiers without training give an exact l_p the data in its own units.
    """

    dissimilarity: Any = "lp"
    p: float = 2
    smoothing: str = "quasi"
    alpha: float = 20.0
    standardize: bool | str = "auto"
