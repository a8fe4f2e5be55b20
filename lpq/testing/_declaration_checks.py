"""What holds for a dissimilarity that declares it."""

from typing import Any

import numpy as np

from lpq._arrays import Array
from lpq._dissimilarities.adapter import as_dissimilarity, ranking
from lpq._dissimilarities.contract import Dissimilarity, overrides
from lpq.testing import _draws
from lpq.testing._dissimilarities import DissimilaritySubject
from lpq.testing._slopes import ZERO_OVER_ZERO, GradientClaim, require_slopes
from lpq.testing._subject import Violation, require, require_close, require_finite


def symmetry(subject: DissimilaritySubject) -> None:
    require(subject.declared.symmetric, "not declared symmetric")

    @subject.for_all(subject.pairs())
    def _(x: Array, w: Array) -> None:
        if subject.domain == "real" or np.all(x > 0):  # x must be fit for a prototype
            d = subject.at(len(x))
            cause = "x and w play different parts. Drop symmetric = True"
            numbers = {"d(x, w)": d(x, w), "d(w, x)": d(w, x)}
            require_close("it is not symmetric", numbers, cause, subject.magnitude(x=x))


def invariances(subject: DissimilaritySubject) -> None:
    require(subject.declared.invariances, "no invariances")

    @subject.for_all(subject.pairs(c=lambda n: _draws.arrays("positive", n)))
    def _(x: Array, w: Array, c: Array) -> None:
        d = subject.at(len(x))
        order = np.roll(np.argsort(c), 1)
        factor = 2 * c[0]
        changes = {
            "translation": {"d(x + c, w + c)": (x + c, w + c)},
            "permutation": {f"d with the features in the order {order}": (x[order], w[order])},
            "scaling": {f"d({factor}x, w)": (factor * x, w), f"d(x, {factor}w)": (x, factor * w)},
            "offset": {f"d(x + {c[0]}, w)": (x + c[0], w), f"d(x, w + {c[0]})": (x, w + c[0])},
        }
        for kind in sorted(d.invariances):
            for name, changed in changes[kind].items():
                numbers = {name: d(*changed), "d(x, w)": d(x, w)}
                cause = f"it is not invariant. Take {kind!r} out of invariances"
                require_close(f"a {kind} changes it", numbers, cause, subject.magnitude(x=x))


def centroid(subject: DissimilaritySubject) -> None:
    require(subject.declared.centroid, "no centroid")

    @subject.for_all(subject.by_width(lambda n: _rows_to_centre(subject, n)), share=0.4)
    def _(X: Array) -> None:
        d = subject.at(X.shape[1])
        n = X.shape[1]
        w = X.mean(axis=0) if d.centroid == "mean" else np.median(X, axis=0)
        moves = np.concatenate([sign * np.eye(n) for sign in (2.0**-6, -(2.0**-6))])
        total = d(X, w).sum()
        totals = d(X[:, None, :], w + moves).sum(axis=0)
        if totals.min() < total - 1e-9 * (total + subject.magnitude(X=X)):
            other = w + moves[totals.argmin()]
            numbers = {f"Σ d at the {d.centroid} {w}": total, f"Σ d at {other}": totals.min()}
            cause = "it has no such closed form. Drop centroid"
            raise Violation(f"the {d.centroid} is not the best prototype", numbers, cause)


def _rows_to_centre(subject: DissimilaritySubject, n: int) -> Any:
    rows = _draws.arrays(_draws.prototype_domain(subject.domain), 3, n)
    return rows.map(lambda X: {"X": X})


def relevances(subject: DissimilaritySubject) -> None:
    require(subject.takes_relevances, "tolerates no relevances")

    def claims(x: Array, w: Array, relevances: Array) -> list[GradientClaim]:
        f = subject.at(len(x)).weighted
        positive = subject.domain != "real"
        by_x, by_w, by_each = subject.gradients(x, w, relevances).items()
        return [
            GradientClaim(by_x[0], lambda moved: f(moved, w, relevances), x, by_x[1], positive),
            GradientClaim(by_w[0], lambda moved: f(x, moved, relevances), w, by_w[1], positive),
            GradientClaim(by_each[0], lambda moved: f(x, w, moved), relevances, by_each[1], True),
        ]

    @subject.for_all(subject.pairs(relevances=_draws.relevances), share=0.6)
    def _(x: Array, w: Array, relevances: Array) -> None:
        d = subject.at(len(x))
        magnitude = subject.magnitude(x=x)
        numbers = {"with all relevances 1": d.weighted(x, w, np.ones_like(x)), "d(x, w)": d(x, w)}
        cause = "it is no plain sum over the features" if d.separable else "a fault in weighted"
        require_close("equal relevances change it", numbers, cause, magnitude)
        require_finite({"weighted(x, w)": d.weighted(x, w, relevances)}, ZERO_OVER_ZERO)
        require_slopes(claims(x, w, relevances), magnitude, lambda: claims(*_ordinary(subject, x)))


def parameter_gradient(subject: DissimilaritySubject) -> None:
    declared = subject.declared
    require(declared.learned or overrides(declared, "parameter_gradient"), "no own parameters")

    def claims(x: Array, w: Array, relevances: Array) -> list[GradientClaim]:
        found = _parameter_claims(subject.at(len(x)), "d", (x, w))
        if subject.takes_relevances:
            found += _parameter_claims(subject.at(len(x)), "weighted", (x, w, relevances))
        return found

    @subject.for_all(subject.pairs(relevances=_draws.relevances), share=0.6)
    def _(x: Array, w: Array, relevances: Array) -> None:
        magnitude = subject.magnitude(x=x)
        require_slopes(claims(x, w, relevances), magnitude, lambda: claims(*_ordinary(subject, x)))


def _parameter_claims(
    d: Dissimilarity, of: str, arguments: tuple[Array, ...]
) -> list[GradientClaim]:
    method = d.parameter_gradient if of == "d" else d.weighted_parameter_gradient
    gradients = method(*arguments)
    if not gradients.keys() >= d.learned.keys():
        numbers = {"learned": list(d.learned), method.__name__: list(gradients)}
        raise Violation("a learned parameter has no gradient", numbers, "a missing or misspelt key")

    def claim(name: str) -> GradientClaim:
        def function(moved: Array) -> Any:
            varied = d.with_params(**{name: float(moved[0])})
            return (varied if of == "d" else varied.weighted)(*arguments)

        value = float(d._learned_value(name))
        gradient = np.reshape(gradients[name], 1)
        return GradientClaim(f"∂{of}/∂{name}", function, np.array([value]), gradient, value > 0)

    return [claim(name) for name in gradients]


def _ordinary(subject: DissimilaritySubject, like: Array) -> tuple[Array, Array, Array]:
    x, w, *_ = subject.rows(len(like))
    return x, w, np.linspace(0.5, 1.5, len(like))


def error_bound(subject: DissimilaritySubject) -> None:
    require(subject.declared.exact() is not None, "approximates nothing")

    @subject.for_all(subject.pairs())
    def _(x: Array, w: Array) -> None:
        _error_within_bound(subject.at(len(x)), x, w, subject.magnitude(x=x))


def convergence(subject: DissimilaritySubject) -> None:
    require(subject.declared.exact() is not None, "approximates nothing")
    require(hasattr(subject.declared._as_given(), "alpha"), "no alpha")

    @subject.for_all(subject.pairs(), share=0.4)
    def _(x: Array, w: Array) -> None:
        d = subject.at(len(x))
        magnitude = subject.magnitude(x=x)
        alphas = [d._as_given().alpha * 1e4**power for power in (1, 2, 3)]
        errors = [_error_within_bound(d.with_params(alpha=a), x, w, magnitude) for a in alphas]
        # How fast it falls is the subject's own business: like 1/√α for p = 1/2.
        if errors[-1] > max(1e-7 * magnitude, 0.9 * errors[-2]):
            numbers = {f"the error at alpha={a:g}": e for a, e in zip(alphas, errors, strict=True)}
            cause = "a term that does not shrink with alpha, or exact() is another function"
            raise Violation("it does not tend to exact()", numbers, cause)


def _error_within_bound(d: Dissimilarity, x: Array, w: Array, magnitude: float) -> float:
    value = d(x, w)
    bound = d.error_bound(x, w)
    exact = as_dissimilarity(d.exact(), "The result of exact()")(x, w)
    cause = "an overflow at a steep alpha, as in exp(αz). Use the forms of lpq.smooth"
    require_finite({f"{d!r}(x, w)": value, "error_bound(x, w)": bound}, cause)
    if not (error := float(abs(value - exact))) <= bound + 1e-12 * (magnitude + abs(exact)):
        numbers = {f"{d!r}(x, w)": value, "exact": exact, "the error": error, "the bound": bound}
        cause = "the bound is too tight, perhaps by a factor 2 or by the number of features"
        raise Violation("the error exceeds error_bound", numbers, cause)
    return error


def pairwise(subject: DissimilaritySubject) -> None:
    declared = subject.declared
    require(
        overrides(declared, "pairwise") or overrides(declared, "weighted_pairwise"), "no pairwise"
    )

    @subject.for_all(subject.batches(), share=0.6)
    def _(X: Array, W: Array, relevances: Array = None) -> None:
        d = subject.at(X.shape[1])
        x = X[:, None, :]
        w = W[None, :, :]
        forms = {"pairwise(X, W)": (d.pairwise(X, W), d(x, w))}
        if relevances is not None:
            fast = d.weighted_pairwise(X, W, relevances)
            forms["weighted_pairwise(X, W)"] = fast, d.weighted(x, w, relevances)
        for name, (fast, plain) in forms.items():
            if fast is not None:
                cause = "a lost term or factor, or X and W swapped. Its rows belong to X"
                numbers = {name: fast, "pair by pair": plain}
                require_close(
                    f"{name} is not the plain form", numbers, cause, subject.magnitude(X=X)
                )


def surrogate(subject: DissimilaritySubject) -> None:
    require(subject.declared.surrogate() is not None, "no surrogate")

    @subject.for_all(subject.pairs(relevances=_draws.relevances))
    def _(x: Array, w: Array, relevances: Array) -> None:
        d = subject.at(len(x))
        s, link = ranking(d)
        forms = {"": (s(x, w), d(x, w))}
        if subject.takes_relevances:
            forms[" under relevances"] = s.weighted(x, w, relevances), d.weighted(x, w, relevances)
        for where, (rank, value) in forms.items():
            numbers = {"f(s(x, w))": link(rank), "d(x, w)": value}
            cause = f"a fault in f, or the two weigh features in different ways{where}"
            require_close(f"f(s) is not d{where}", numbers, cause, subject.magnitude(x=x))
            if link(rank / 2) > link(rank):
                numbers = {"s": rank, "f(s/2)": link(rank / 2), "f(s)": link(rank)}
                raise Violation("f is not increasing", numbers, "s is a similarity")
