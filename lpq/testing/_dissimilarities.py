"""A dissimilarity under test: how to draw inputs for it, and how to call it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from array_api_compat import array_namespace
from hypothesis import strategies as st

from lpq._arrays import Array, floats_like, on_device
from lpq._dissimilarities.adapter import adapted, is_dissimilarity, ranking
from lpq._dissimilarities.contract import Dissimilarity, overrides
from lpq._dissimilarities.declarations import allowed
from lpq._registry.names import resolve
from lpq.testing import _draws
from lpq.testing._moved import moved
from lpq.testing._subject import Inputs, Options, Subject, Violation

_WIDTHS = (2, 3, 4, 5)


class DissimilaritySubject(Subject):
    """A dissimilarity, adapted to ordinary rows of each width that is drawn."""

    def __init__(self, given: Any, options: Options) -> None:
        super().__init__(given, options)
        self.unadapted = resolve(given)
        self.domain = self.unadapted.domain
        self.widths = (self.unadapted.n_features,) if self.unadapted.n_features else _WIDTHS
        self.takes_relevances = "relevances" in allowed(self.unadapted)
        self._adapted: dict[int, Dissimilarity] = {}
        self._magnitudes: dict[int, float] = {}

    @staticmethod
    def title(given: Any) -> str:
        if not is_dissimilarity(given):
            return str(given)
        try:
            text = " ".join(repr(resolve(given)).split())
        except (TypeError, ValueError):  # the checks will say what is wrong with it
            text = ""
        # An address would give a test another name in each process.
        return text if 0 < len(text) <= 80 and " at 0x" not in text else type(given).__name__

    @property
    def declared(self) -> Dissimilarity:
        """The dissimilarity, ready for use, to read declarations from."""
        return self.at(self.widths[-1])

    def at(self, n: int) -> Dissimilarity:
        """`native`, for NumPy arrays."""
        return moved(self.native(n), self.reference)

    def native(self, n: int) -> Dissimilarity:
        """The dissimilarity for n features, with its defaults set from ordinary rows."""
        if n not in self._adapted:
            self._adapted[n] = self._adapted_to(self.reference(self.rows(n)))
        return self._adapted[n]

    def _adapted_to(self, sample: Array) -> Dissimilarity:
        return adapted(resolve(self.unadapted._as_given()), sample)

    def rows(self, n: int) -> Array:
        return _draws.ordinary_rows(self.domain, n).copy()

    def by_width(self, strategy: Callable[[int], st.SearchStrategy[Inputs]]) -> Any:
        return st.one_of([strategy(n) for n in self.widths])

    def pairs(self, **more: Callable[[int], st.SearchStrategy[Any]]) -> st.SearchStrategy[Inputs]:
        """x and w, and further inputs of that width."""
        # An approximation does all its bending within 1/alpha of a kink.
        gaps = (2.0**-5, 2.0**-10, *([] if self.declared.exact() is None else [2.0**-15]))

        def of_width(n: int) -> st.SearchStrategy[Inputs]:
            others = st.fixed_dictionaries({name: make(n) for name, make in more.items()})
            return st.builds(dict.__or__, _draws.pairs(self.domain, n, gaps), others)

        return self.by_width(of_width)

    def batches(self) -> st.SearchStrategy[Inputs]:
        def of_width(n: int) -> st.SearchStrategy[Inputs]:
            parts = {
                "X": _draws.arrays(self.domain, 2, n),
                "W": _draws.arrays(_draws.prototype_domain(self.domain), 3, n),
            }
            weights = {"relevances": _draws.relevances(n)} if self.takes_relevances else {}
            return st.fixed_dictionaries(parts | weights)

        return self.by_width(of_width)

    def extremes(self) -> tuple[list[Inputs], st.SearchStrategy[Inputs]]:
        drawn = self.by_width(lambda n: _draws.extreme_pairs(self.domain, n))
        return _draws.each_extreme(self.domain, self.widths[0]), drawn

    def values(self, **inputs: Any) -> dict[str, Array]:
        x = inputs["x"]
        w = inputs["w"]
        relevances = inputs["relevances"]
        d = self.native(x.shape[0])
        weighted = {"weighted(x, w)": d.weighted(x, w, relevances)} if self.takes_relevances else {}
        return {"d(x, w)": d(x, w), **weighted}

    def magnitude(self, **inputs: Any) -> float:
        n = next(iter(inputs.values())).shape[-1]
        if n not in self._magnitudes:
            rows = self.rows(n)
            values = [self.at(n)(rows[i], rows[i + 1]) for i in range(9)]
            self._magnitudes[n] = float(np.nan_to_num(np.mean(np.abs(values)), posinf=0))
        return self._magnitudes[n]

    def gradients(self, x: Array, w: Array, relevances: Array = None) -> dict[str, Array]:
        """By name. ∂d/∂x may be infinite at a 0 on the edge of the domain, and reads 0 there."""
        d = (self.native if on_device(x) else self.at)(x.shape[-1])
        if relevances is None:
            names = ["∂d/∂x", "∂d/∂w"]
            found = _tuple_of(d.gradient(x, w), 2)
        else:
            names = [f"∂weighted/∂{by}" for by in ("x", "w", "relevances")]
            found = _tuple_of(d.weighted_gradient(x, w, relevances), 3)
        if self.domain == "non-negative":
            found = (array_namespace(x).where(x == 0, 0.0, found[0]), *found[1:])
        return dict(zip(names, found, strict=True))

    def results(self, **inputs: Any) -> dict[str, Array]:
        X = inputs["X"]
        W = inputs["W"]
        relevances = inputs.get("relevances")
        xp = array_namespace(X)
        n = X.shape[1]
        d = self.native(n)
        x = X[:, None, :]
        w = W[None, :, :]
        # Pairs lined up leave nothing to broadcast, and let an operation in place show.
        results = {"d(x, w)": d(X, W[:2, :]), **self.gradients(X, W[:2, :])}
        results |= {f"∂d/∂{name}": by for name, by in d.parameter_gradient(x, w).items()}
        results["pairwise(X, W)"] = d.pairwise(X, W)
        if relevances is not None:
            results["weighted(x, w)"] = d.weighted(x, w, relevances)
            results |= self.gradients(x, w, relevances)
            results["weighted_pairwise(X, W)"] = d.weighted_pairwise(X, W, relevances)
        if d.exact() is not None:
            results["error_bound(x, w)"] = d.error_bound(x, w)
        if (found := ranking(d))[0] is not d:
            results["f(surrogate(x, w))"] = found[1](found[0](x, w))
        if overrides(d, "adapt"):
            sample = xp.concat([floats_like(self.rows(n), X), X])
            results["adapt(rows)(x, w)"] = self._adapted_to(sample)(x, w)
        return {name: result for name, result in results.items() if result is not None}


def _tuple_of(gradients: Any, count: int) -> tuple[Array, ...]:
    if not isinstance(gradients, tuple | list) or len(gradients) != count:
        wanted = "∂d/∂x, ∂d/∂w" + ", ∂d/∂relevances" * (count == 3)
        fault = f"a gradient method did not return {count} arrays"
        raise Violation(fault, {"its result": gradients}, f"it must end in `return {wanted}`")
    return tuple(gradients)
