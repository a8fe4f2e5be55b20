"""An l_p dissimilarity as plain numbers, which a compiled kernel can take."""

from typing import NamedTuple

QUASI, SOFT, EXACT = range(3)
SMOOTHINGS = {"quasi": QUASI, "soft": SOFT, "exact": EXACT}


class LpSpec(NamedTuple):
    """The settings of an `Lp` as they take effect."""

    p: float
    smoothing: int  # EXACT for 2 ≤ p < ∞
    alpha: float
    root: bool  # False for p = 1 and p = ∞, where it changes nothing
    centered: bool  # False only for the literal quasi form

    @property
    def is_exact_sum(self) -> bool:
        """Of sizes or squares. It is finite only if all its cells are."""
        return self.smoothing == EXACT and self.p in (1, 2)
