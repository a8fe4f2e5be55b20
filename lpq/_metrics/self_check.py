"""Each CUDA kernel, and each kernel of a term, is held against the array API code at first use."""

import math
import re
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from lpq._arrays import Array, array_namespace, floats_like, indices_like, to_host
from lpq._dissimilarities.contract import Dissimilarity
from lpq._dissimilarities.lp import Lp
from lpq._dissimilarities.termwise import OneSum
from lpq._kernels.cuda.route import TILE, CudaRoute
from lpq._kernels.first_use import has_passed
from lpq._kernels.lp_spec import SMOOTHINGS, LpSpec
from lpq._kernels.route import ClassCodes, Route
from lpq._kernels.term_spec import TermSpec
from lpq._metrics.routes import ArrayRoute

# The test problem reaches past the edge of a tile and of a chunk.
_ROWS = TILE + 3
_PROTOTYPES = 2 * TILE + 6
_FEATURES = 19


# Blocks that count as a busy card. With two tiles of rows, `nearest` then takes one span of three
# tiles, two spans, and a span for each tile.
_BUSY = 1, 4, 1024
_NOISE = 256  # roundings of numbers near 1, in a sum of terms
_SPLIT = "nearest", "backward"  # the operations that depend on it


class CheckedRoute(Route):
    """The kernels, for each operation that has passed its check, and else the array API code."""

    def __init__(self, fused: Any) -> None:
        """That is a `CudaRoute` or a `TermRoute`."""
        self.fused = fused
        self.is_lp_kernel = fused.is_lp_kernel

    def pairwise(self, X: Array, W: Array, relevances: Array | None) -> Array:
        return self._for("pairwise", X, relevances).pairwise(X, W, relevances)

    def nearest(self, X: Array, W: Array, relevances: Array | None, k: int) -> tuple[Array, Array]:
        return self._for("nearest", X, relevances).nearest(X, W, relevances, k)

    def winners(
        self, X: Array, W: Array, relevances: Array | None, classes: ClassCodes
    ) -> tuple[Array, Array]:
        return self._for("winners", X, relevances).winners(X, W, relevances, classes)

    def backward(
        self, X: Array, W: Array, relevances: Array | None, index: Array | None, coefficient: Array
    ) -> tuple[Array, ...]:
        return self._for("backward", X, relevances).backward(X, W, relevances, index, coefficient)

    def _for(self, operation: str, like: Array, relevances: Array | None) -> Route:
        kind = type(self.fused)
        form = _representative(self.fused.form)
        is_weighted = relevances is not None
        is_cuda = isinstance(self.fused, CudaRoute)

        def fault() -> str | None:
            sizes = _BUSY[0 if operation in _SPLIT else -1 :]
            routes = [kind(form, busy) for busy in sizes] if is_cuda else [self.fused]
            faults = (_fault(route, operation, like, is_weighted) for route in routes)
            return next(filter(None, faults), None)

        def name() -> str:
            return f"{'CUDA ' * is_cuda}kernel for {operation} with {_plain(self.fused.form)!r}"

        if has_passed((kind, operation, _code(form, operation), is_weighted), like, fault, name):
            return self.fused
        return ArrayRoute(_plain(self.fused.form))


def _representative(form: LpSpec | TermSpec) -> LpSpec | TermSpec:
    """A form that takes the same branches, and under which no l_p leaves the float range."""
    if isinstance(form, TermSpec):
        return form
    return form._replace(p=form.p if form.p in (1, 2, math.inf) else 1.5, alpha=20.0)


def _code(form: LpSpec | TermSpec, operation: str) -> Hashable:
    """It is the same for forms that run the same code."""
    if isinstance(form, LpSpec):
        return form
    formula = form.formula
    return (formula.gradient_program if operation == "backward" else formula.value_program).code


def _plain(form: LpSpec | TermSpec) -> Dissimilarity:
    if isinstance(form, TermSpec):
        return OneSum(form.formula)
    return Lp(form.p, list(SMOOTHINGS)[form.smoothing], form.alpha, form.root, form.centered)


def _fault(fused: Any, operation: str, like: Array, is_weighted: bool) -> str | None:
    """What is wrong with that operation, if anything."""
    plain = ArrayRoute(_plain(fused.form))
    domain = getattr(fused.form, "domain", "real")
    tolerance = array_namespace(like).finfo(like.dtype).eps ** 0.5
    unit = 1.0 if fused.is_lp_kernel else _largest(to_host(like[:_ROWS, :]))  # a term has a scale
    for X, W, relevances, *others in _test_calls(operation, like, is_weighted, domain, unit):
        try:
            found = _on_host(getattr(fused, operation)(X, W, relevances, *others))
        except Exception as error:  # whatever the compiler or the driver raises
            if isinstance(error, MemoryError) or re.search("(?i)out.of.memory", str(error)):
                raise  # the card is full for now, which says nothing of the kernel
            return f"failed ({type(error).__name__}: {error})"
        with np.errstate(all="ignore"):
            expected = _on_host(getattr(plain, operation)(X, W, relevances, *others))
            if operation != "backward":
                D = to_host(plain.pairwise(X, W, relevances))
        if operation in ("nearest", "winners"):  # rounding may swap two that nearly tie
            if not ((found[1] >= 0) & (found[1] < len(W))).all():
                return "gave wrong results"
            found[1] = np.take_along_axis(D, found[1], axis=1)
            expected[1] = expected[0]
        for a, b in ((a, b) for a, b in zip(found, expected, strict=True) if b is not None):
            floor = tolerance * _largest(b) if operation == "backward" else 0.0  # slopes cancel
            if not fused.is_lp_kernel:  # and so may a term's parts, as in 1 − exp(−z²)
                scale = 0.0 if operation == "backward" else _largest(D)
                floor += tolerance * scale + _NOISE * tolerance**2
            if not np.allclose(a, b, tolerance, floor, equal_nan=not fused.is_lp_kernel):
                return "gave wrong results"
    return None


def _largest(values: Any) -> float:
    return float(np.abs(values[np.isfinite(values)]).max(initial=0))


def _test_calls(
    operation: str, like: Array, is_weighted: bool, domain: str, unit: float
) -> Iterator[tuple[Any, ...]]:
    """The arguments of some small calls."""
    random = np.random.default_rng(0)
    X, W = (
        random.normal(scale=0.3 * (unit or 1), size=(n, _FEATURES)) for n in (_ROWS, _PROTOTYPES)
    )
    X[-1], X[-2] = W[-1], W[0] + 1e-2 * X[-2]  # pairs that the quick forms must do again
    if domain != "real":
        X = np.abs(X)
        W = np.abs(W)
    if domain != "positive":
        X[0, ::3] = 0
    relevances = floats_like(np.arange(_FEATURES) % 4 / 2, like) if is_weighted else None
    common = floats_like(X, like), floats_like(W, like), relevances
    if operation == "pairwise":
        yield common
    elif operation == "nearest":
        yield from ((*common, k) for k in (1, 9, TILE + 1))
    elif operation == "winners":
        yield *common, ClassCodes(*(indices_like(np.arange(len(A)) % 3, like) for A in (X, W)))
    else:
        index = indices_like(random.integers(_PROTOTYPES, size=(_ROWS, 2)), like)
        yield *common, index, floats_like(random.normal(size=index.shape), like)


def _on_host(result: Any) -> list[Any]:
    parts = result if isinstance(result, tuple) else (result,)
    return [None if part is None else to_host(part) for part in parts]
