"""Which source text serves which form."""

import math
from importlib.resources import files
from typing import NamedTuple

from lpq._kernels.lp_spec import EXACT, QUASI, LpSpec
from lpq._kernels.term_spec import TermSpec, printed
from lpq._terms import formula

_REALS = {4: "float", 8: "double"}
_EXACT_PAIRS = {1.0: "ExactL1", 2.0: "Squares", math.inf: "ExactMaximum"}
_PAIRS = (*_EXACT_PAIRS.values(), "QuasiL1", "WeightedQuasiL1", "AnyForm")
_SPELLING = {
    "input": "inputs[{}]",
    "constant": "form.constants[{}]",
    "abs": "fabs({})",
    "minimum": "smaller({}, {})",
    "maximum": "larger({}, {})",
    "where": "{} ? {} : {}",
    "logical_and": "{} && {}",
    "logical_or": "{} || {}",
    "logical_not": "!{}",
}


class CudaProgram(NamedTuple):
    """What is compiled in one go: the kernels of one file, for one float type and kind of pair."""

    file: str
    itemsize: int
    pair: str = "AnyForm"  # or none, for the lookup table
    term: formula.Program | None = None  # if the pair is a Term

    @property
    def options(self) -> tuple[str, ...]:
        """A fused product would keep a term such as x·x − w·w from 0 where x = w."""
        return "-std=c++17", *([] if self.term is None else ["--fmad=false"])

    def source(self) -> str:
        real = f"typedef {_REALS[self.itemsize]} real;"
        pair = f"typedef {self.pair} Pair;"
        if not self.pair:
            return "\n".join([real, *map(_read, ("common.cuh", "lookup.cuh", self.file))])
        forms = map(_read, ("lp.cuh", "quick.cuh")) if self.term is None else _of_term(self.term)
        return "\n".join([real, _read("common.cuh"), *forms, pair, _read(self.file)])


def _read(name: str) -> str:
    return files("lpq._kernels.cuda").joinpath(name).read_text("ascii")


def _of_term(code: formula.Program) -> list[str]:
    """The lines of its source. C has no empty array of constants."""
    return [
        f"constexpr int CONSTANTS = {len(code.constants) + 1}, RESULTS = {len(code.results)};",
        _read("term.cuh"),
        "__device__ void steps(const Form& form, const real (&inputs)[2], "
        "real (&results)[RESULTS]) {",
        *(f"    auto v{i} = {step};" for i, step in enumerate(printed(code, _SPELLING))),
        *(f"    results[{k}] = v{i};" for k, i in enumerate(code.results)),
        "}",
    ]


def tiles(form: LpSpec | TermSpec, itemsize: int, is_weighted: bool) -> CudaProgram:
    if isinstance(form, TermSpec):
        return CudaProgram("tiles.cu", itemsize, "Term", form.formula.value_program.code)
    pair = _EXACT_PAIRS.get(form.p, "AnyForm") if form.smoothing == EXACT else "AnyForm"
    if form.smoothing == QUASI and form.p == 1:
        pair = "WeightedQuasiL1" if is_weighted else "QuasiL1"
    return CudaProgram("tiles.cu", itemsize, pair)


def gradients(form: LpSpec | TermSpec, itemsize: int) -> CudaProgram:
    if isinstance(form, TermSpec):
        return CudaProgram(
            "term_gradients.cu", itemsize, "Term", form.formula.gradient_program.code
        )
    return CudaProgram("gradients.cu", itemsize)


EVERY_LP_PROGRAM = [
    *(CudaProgram("tiles.cu", itemsize, pair) for itemsize in _REALS for pair in _PAIRS),
    *(CudaProgram("gradients.cu", itemsize) for itemsize in _REALS),
]

LOOKUPS = {itemsize: CudaProgram("lookup.cu", itemsize, "") for itemsize in _REALS}
STEPS = {itemsize: CudaProgram("lookup_steps.cu", itemsize, "") for itemsize in _REALS}
