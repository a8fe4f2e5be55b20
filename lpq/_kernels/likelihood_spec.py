"""A likelihood as numbers that a kernel can take. This module does not load Numba."""

from typing import NamedTuple

GAUSSIAN, CLASSES, TWEEDIE, QUANTILE, HAZARD = range(5)

LARGEST_EXPONENT = 30.0
"""So that no exponential, nor its square, overflows float32."""


class LikelihoodSpec(NamedTuple):
    """One of the kinds above, and its argument if it has one."""

    kind: int
    argument: float = 0.0
