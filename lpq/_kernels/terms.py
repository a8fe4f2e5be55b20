"""The CPU kernels of a traced term.

Each is a loop below around a function `_steps`, which is printed from the term's steps. The printed
text holds only names from this file and numbers that count steps.
"""

import hashlib
import math
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

from lpq._arrays import Array
from lpq._forks import loading
from lpq._kernels import whole_range
from lpq._kernels.compilation import inlined, kernel
from lpq._kernels.simd import (
    get,
    halves,
    joined,
    lane_count,
    load,
    multiply_add,
    put,
    splat,
    sqrt,
    store,
    where,
)
from lpq._kernels.term_spec import printed
from lpq._kernels.tiles import pack
from lpq._terms.formula import Program

_steps: Any = None  # each copy of a loop gets its own

_SPELLING = {
    "input": "inputs[{}]",
    "constant": "splat(inputs[0], constants[{}])",
    "logical_and": "{} & {}",
    "logical_or": "{} | {}",
    "logical_not": "~{}",
}


def fill_sums(
    constants: Any, X: Array, columns: Array, weights: Array, tile: Array, sums: Array, out: Array
) -> None:
    """As the kernels of `tiles`, but NaN is written as −∞.

    The prototypes come as an even number of `columns`. They are the inner loop, so the compiler
    takes out of it what depends on x alone.
    """
    for first in range(0, len(X), lane_count(X)):
        pack(X, first, tile)
        for j in range(columns.shape[1]):
            put(sums, j, 0, splat(X, 0.0))
        for i in range(X.shape[1]):
            x = get(tile, i, 0)
            weight = weights[0, i]
            for j in range(0, len(out) if weight > 0 else 0, 2):
                w = joined(splat(X, columns[i, j]), splat(X, columns[i, j + 1]))
                a, b = halves(_steps((joined(x, x), w), constants)[0])
                put(sums, j, 0, multiply_add(a, weight, get(sums, j, 0)))
                put(sums, j + 1, 0, multiply_add(b, weight, get(sums, j + 1, 0)))
        for j in range(len(out)):
            found = get(sums, j, 0)
            put(out, j, first, where(found == found, found, -math.inf))


def add_gradients(
    constants: Any,
    X: Array,
    W: Array,
    weights: Array,
    index: Array,
    coefficient: Array,
    by_X: Array,
    by_W: Array,
    others: Array,
) -> None:
    """As that of `pairs`. `others` gets the slopes by each parameter, and last the terms."""
    for row in range(len(X)):
        for c in range(index.shape[1]):
            j = index[row, c]
            factor = coefficient[row, c]
            for i in range(0, X.shape[1] if factor != 0 else 0, lane_count(X)):
                found = _steps((load(X, row, i), load(W, j, i)), constants)
                weight = load(weights, 0, i) * factor
                store(by_X, row, i, multiply_add(found[0], weight, load(by_X, row, i)))
                store(by_W, j, i, multiply_add(found[1], weight, load(by_W, j, i)))
                for k in range(len(found) - 2):
                    share = weight if k < len(found) - 3 else splat(X, factor)
                    store(others, k, i, multiply_add(found[k + 2], share, load(others, k, i)))


def run(loop: Callable[..., None], program: Program, *arrays: Array) -> None:
    """One of the two loops, for that term. Numba takes no empty tuple of constants."""
    with loading:  # or two threads would each compile their own
        compiled = _compiled(loop, program.code)
    compiled((*program.constants, 0.0), *arrays)


@cache
def _compiled(loop: Any, code: Program) -> Callable[..., None]:
    """It is kept on disk under a digest of the steps."""
    name = "_" + hashlib.sha256(repr(code).encode()).hexdigest()[:16]
    lines = [f"def {name}(inputs, constants):"]
    lines += [f"    v{i} = {step}" for i, step in enumerate(printed(code, _SPELLING))]
    lines += [f"    return {''.join(f'v{i}, ' for i in code.results)}"]
    scope = {**vars(whole_range), "splat": splat, "sqrt": sqrt}
    exec("\n".join(lines), scope)
    own = FunctionType(loop.__code__, {**globals(), "_steps": inlined(scope[name])})
    own.__qualname__ += name
    return kernel(own)
