"""Compiling the CUDA sources as CuPy does. That takes NVRTC, but no GPU."""

import re
from pathlib import Path

import pytest

from lpq._kernels.cuda import programs
from lpq._kernels.term_spec import TermSpec
from lpq_divergences import Beta
from lpq_terms import Huber
from tests.kernels.host import kernel_names
from tests.terms.test_termwise import Cauchy

cupy = pytest.importorskip("cupy")

ROOT = Path(__file__).parents[2]
LOOKUPS = [*programs.LOOKUPS.values(), *programs.STEPS.values()]
TERMS = [
    program
    for d in (Beta(), Cauchy(), Huber())
    for itemsize in (4, 8)
    for form in [TermSpec(d._traced(itemsize).terms[0], d.domain)]
    for program in (programs.tiles(form, itemsize, True), programs.gradients(form, itemsize))
]


@pytest.mark.parametrize(
    "program",
    programs.EVERY_LP_PROGRAM + TERMS + LOOKUPS,
    ids=lambda each: "-".join(map(str, each[:3])),
)
def test_every_kernel_compiles_for_the_h100_without_a_warning(program):
    nvrtc = cupy.cuda.nvrtc
    compiled = nvrtc.createProgram(program.source(), program.file, [], [])
    try:
        nvrtc.compileProgram(compiled, (*program.options, "-ftz=true", "-arch=sm_90"))
    finally:
        assert nvrtc.getProgramLog(compiled).strip("\0") == ""
    assert nvrtc.getCUBIN(compiled)
    ptx = nvrtc.getPTX(compiled).decode()
    nvrtc.destroyProgram(compiled)
    assert re.findall(r"\.entry (\w+)", ptx) == kernel_names(program.source()) != []
    # One stray double would make a float32 kernel up to 64 times slower.
    assert bool(re.search(r"(add|mul|fma)\S*\.f64", ptx)) == (program.itemsize == 8)


def test_cupy_has_every_function_that_lpq_and_its_plugins_call():
    import array_api_compat.cupy as xp

    text = "".join(path.read_text("utf-8") for path in ROOT.glob("lpq/**/*.py"))
    text += "".join(path.read_text("utf-8") for path in ROOT.glob("plugins/*/src/*/*.py"))
    calls = set(re.findall(r"(?:\bxp|array_namespace\([^()]*\))\.(linalg\.)?([a-z_]\w*)", text))
    assert len(calls) > 50
    assert [name for inner, name in calls if not hasattr(xp.linalg if inner else xp, name)] == []
