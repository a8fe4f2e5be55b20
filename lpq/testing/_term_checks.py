"""What holds for a dissimilarity that is given by its term."""

from typing import Any

import numpy as np

from lpq._arrays import Array
from lpq._dissimilarities.termwise import Termwise
from lpq._metrics.dispatch import LARGE_JOB, choose
from lpq._metrics.routes import ArrayRoute
from lpq._terms.tracing import Untraceable, as_tuple
from lpq.testing._dissimilarities import DissimilaritySubject
from lpq.testing._subject import NotDeclared, require, require_close

_SHARE = 0.3


def _given(subject: DissimilaritySubject, n: int) -> Termwise:
    given = subject.at(n)._as_given()
    require(isinstance(given, Termwise), "no term")
    return given


def tracing(subject: DissimilaritySubject) -> None:
    """lpq follows what the term does to stand-ins, so it must do the same to real cells."""
    try:
        _given(subject, subject.widths[-1])._traced(8)
    except Untraceable as reason:
        raise NotDeclared(f"not traced: {reason}") from None

    @subject.for_all(subject.pairs(), share=_SHARE)
    def _(x: Array, w: Array) -> None:
        d = _given(subject, len(x))
        for formula, direct in zip(d._traced(8).terms, as_tuple(d.term(x, w)), strict=True):
            numbers = {"the traced term": formula.value(x, w), "term(x, w)": direct + 0 * x}
            cause = "a random number, a count of its calls, or a branch on the type of its cells"
            require_close("the term differs when traced", numbers, cause, subject.magnitude(x=x))


def kernels(subject: DissimilaritySubject) -> None:
    """On zeros, ties and kinks, which the check at first use hardly meets."""
    n = subject.widths[-1]
    _given(subject, n)
    route, reason = choose(subject.at(n), subject.rows(n), LARGE_JOB)
    require(type(route) is not ArrayRoute, f"no kernels: {reason}")

    @subject.for_all(subject.batches(), share=_SHARE)
    def _(X: Array, W: Array, relevances: Any = None) -> None:
        d = subject.at(X.shape[1])
        coefficient = np.ones((len(X), len(W)))
        found, expected = (
            (each.pairwise(X, W, relevances), *each.backward(X, W, relevances, None, coefficient))
            for each in (choose(d, X, LARGE_JOB).route, ArrayRoute(d))
        )
        names = "d", "∂d/∂x", "∂d/∂w", "∂d/∂relevances", "∂d/∂learned"
        for name, ours, theirs in zip(names, found, expected, strict=False):
            if theirs is not None:
                numbers = {f"{name} in the kernels": ours, f"{name} in array code": theirs}
                cause = "a term that magnifies rounding, or a fault in lpq: please report that"
                require_close("its kernels differ", numbers, cause, subject.magnitude(X=X), 1e-6)
