"""What holds for every dissimilarity."""

import difflib
from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

from lpq._arrays import Array
from lpq._dissimilarities.adapter import adapted
from lpq._dissimilarities.contract import Dissimilarity, overrides
from lpq._dissimilarities.fingerprint import fingerprint
from lpq.testing import _draws
from lpq.testing._dissimilarities import DissimilaritySubject
from lpq.testing._slopes import ZERO_OVER_ZERO, GradientClaim, require_slopes
from lpq.testing._subject import Violation, require, require_close, require_finite, require_shape

_LAST_AXIS = "a reduction or an index that is not over the last axis. Use axis=-1 and x[..., i]"


def spelling(subject: DissimilaritySubject) -> None:
    """A misspelt declaration would be ignored."""
    given = subject.unadapted._as_given()
    known = list(Dissimilarity.__annotations__)
    for name in sorted(set(object.__dir__(given)) - set(dir(Dissimilarity))):
        for meant in difflib.get_close_matches(name, known, n=1, cutoff=0.85):
            raise Violation(f"lpq does not read {name!r}", {}, f"a misspelling of {meant!r}")


def constructor(subject: DissimilaritySubject) -> None:
    """Searches and learned parameters make a new object from the constructor's arguments."""
    d = subject.declared
    require(isinstance(d._as_given(), Dissimilarity) or d.learned, "not a lpq.Dissimilarity")
    cause = "an attribute that is not a constructor's argument, kept as given under its own name"
    try:
        twin = d.with_params()
    except TypeError as error:
        raise Violation(str(error).rstrip("."), {}, cause) from None
    x, w, *_ = subject.rows(subject.widths[-1])
    numbers = {"the rebuilt object's d(x, w)": twin(x.copy(), w.copy()), "d(x, w)": d(x, w)}
    require_close("its arguments do not rebuild it", numbers, cause, 0.0)


def adapt(subject: DissimilaritySubject) -> None:
    d = subject.unadapted
    require(overrides(d, "adapt"), "no adapt")
    state = vars(d._as_given())
    before = repr(state)
    mark = fingerprint(state)
    adapted(d, subject.reference(subject.rows(subject.widths[-1])))
    if fingerprint(state := vars(d._as_given())) != mark:
        after = repr(state)
        cause = "it sets attributes. Return a new object, as with_params of lpq.Dissimilarity does"
        raise Violation("adapt changed the object", {"before": before, "after": after}, cause)


def broadcasting(subject: DissimilaritySubject) -> None:
    shapes = mutually_broadcastable_shapes(num_shapes=2, max_dims=2, max_side=3)

    def inputs(n: int, leading: Any) -> dict[str, Array]:
        rows = subject.rows(n)
        x, w = ((*shape, n) for shape in leading.input_shapes)
        return {"x": np.resize(rows[:9], x), "w": np.resize(rows[9:], w)}

    def results(x: Array, w: Array) -> dict[str, Array]:
        return {"d(x, w)": subject.at(x.shape[-1])(x, w), **subject.gradients(x, w)}

    @subject.for_all(subject.by_width(lambda n: st.builds(inputs, st.just(n), shapes)), share=0.6)
    def _(x: Array, w: Array) -> None:
        *leading, n = shape = np.broadcast_shapes(x.shape, w.shape)
        xs, ws = (np.broadcast_to(array, shape).reshape(-1, n) for array in (x, w))
        singles = [results(a.copy(), b.copy()) for a, b in zip(xs, ws, strict=True)]
        for name, whole in results(x, w).items():
            wanted = tuple(leading) if name == "d(x, w)" else shape
            require_shape(name, whole, wanted, _LAST_AXIS)
            require_finite({name: whole}, f"{ZERO_OVER_ZERO}. Or declare its domain")
            each = np.reshape([single[name] for single in singles], wanted)
            numbers = {name: whole, "pair by pair": each}
            require_close(f"{name} mixes up the pairs", numbers, _LAST_AXIS, subject.magnitude(x=x))


def non_negative(subject: DissimilaritySubject) -> None:
    @subject.for_all(subject.pairs())
    def _(x: Array, w: Array) -> None:
        value = subject.at(len(x))(x, w)
        require_finite({"d(x, w)": value}, f"{ZERO_OVER_ZERO}. Or declare its domain")
        if value < -1e-12 * subject.magnitude(x=x):
            cause = "a missing abs or a missing term, or a wider domain than it works on"
            raise Violation("it is negative", {"d(x, w)": value, "the least allowed": 0.0}, cause)
        if np.isnan(
            swapped := subject.at(len(x))(w, x)
        ):  # at a 0 in its second, it may be infinite
            raise Violation("d(w, x) is not a number", {"d(w, x)": swapped}, ZERO_OVER_ZERO)


def zero_diagonal(subject: DissimilaritySubject) -> None:
    require(subject.declared.zero_diagonal, "exempt from d(x, x) = 0")
    domain = subject.domain  # `pairwise` and `nearest` pass rows as w, with their zeros

    @subject.for_all(
        subject.by_width(lambda n: st.fixed_dictionaries({"x": _draws.arrays(domain, n)}))
    )
    def _(x: Array) -> None:
        value = subject.at(len(x))(x, x.copy())
        require_finite({"d(x, x)": value}, ZERO_OVER_ZERO)
        cause = "an offset. Subtract it, or declare zero_diagonal = False"
        numbers = {"d(x, x)": value, "expected": 0.0}
        require_close("d(x, x) is not 0", numbers, cause, subject.magnitude(x=x))


def gradient(subject: DissimilaritySubject) -> None:
    def claims(x: Array, w: Array) -> list[GradientClaim]:
        d = subject.at(len(x))
        positive = subject.domain != "real"
        by_x, by_w = subject.gradients(x.copy(), w.copy()).items()
        return [
            GradientClaim(by_x[0], lambda moved: d(moved, w), x, by_x[1], positive),
            GradientClaim(by_w[0], lambda moved: d(x, moved), w, by_w[1], positive),
        ]

    @subject.for_all(subject.pairs())
    def _(x: Array, w: Array) -> None:
        magnitude = subject.magnitude(x=x)
        require_slopes(claims(x, w), magnitude, lambda: claims(*subject.rows(len(x))[:2]))
        at_w = {f"{name} at x = w": by for name, by in subject.gradients(w.copy(), w).items()}
        require_finite(at_w, ZERO_OVER_ZERO)
