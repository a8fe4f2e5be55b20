"""Which source text serves which form."""

import math
from importlib.resources import files
from typing import NamedTuple

from lpq._kernels.lp_spec import EXACT, QUASI, LpSpec

OPTIONS = ("-std=c++17",)

_REALS = {4: "float", 8: "double"}
_EXACT_PAIRS = {1.0: "ExactL1", 2.0: "Squares", math.inf: "ExactMaximum"}
_PAIRS = (*_EXACT_PAIRS.values(), "QuasiL1", "WeightedQuasiL1", "AnyForm")


class Program(NamedTuple):
    """What is compiled in one go: the kernels of one file, for one float type and kind of pair."""

    file: str
    itemsize: int
    pair: str = "AnyForm"

    def source(self) -> str:
        lp, quick, kernels = (
            files("lpq._kernels.cuda").joinpath(name).read_text("ascii")
            for name in ("lp.cuh", "quick.cuh", self.file)
        )
        real, pair = f"typedef {_REALS[self.itemsize]} real;", f"typedef {self.pair} Pair;"
        return "\n".join([real, lp, quick, pair, kernels])


def tiles(form: LpSpec, itemsize: int, is_weighted: bool) -> Program:
    pair = _EXACT_PAIRS.get(form.p, "AnyForm") if form.smoothing == EXACT else "AnyForm"
    if form.smoothing == QUASI and form.p == 1:
        pair = "WeightedQuasiL1" if is_weighted else "QuasiL1"
    return Program("tiles.cu", itemsize, pair)


def gradients(itemsize: int) -> Program:
    return Program("gradients.cu", itemsize)


EVERY_PROGRAM = [
    *(Program("tiles.cu", itemsize, pair) for itemsize in _REALS for pair in _PAIRS),
    *map(gradients, _REALS),
]
