"""A dissimilarity from its term for a single feature."""

import copy
import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from lpq._arguments import check_option
from lpq._arrays import Array, array_namespace, as_float
from lpq._dissimilarities.contract import Dissimilarity
from lpq._dissimilarities.declarations import DOMAINS
from lpq._dissimilarities.lp import Lp
from lpq._dissimilarities.untraced import check_single, untraced
from lpq._terms.formula import Formula
from lpq._terms.sums import Sums
from lpq._terms.tracing import Untraceable, traced

_STEP = 1e-4
_DERIVED = (
    *("__call__", "gradient", "parameter_gradient"),
    *("weighted", "weighted_gradient", "weighted_parameter_gradient"),
)


class Termwise(Dissimilarity):
    """The base class for a sum over the features. Write its `term`, and lpq derives the rest.

    That is the exact gradients, also by the arguments in `learned`, the forms under relevances, and
    kernels for the processor and for CUDA. `which_route` tells whether a term has got those. All
    that a `Dissimilarity` may declare applies here too.

    Attributes
    ----------
    of_sums : method, optional
        For a function of one sum or several: d, from the sum of each result of `term`.
    term_gradient : method, optional
        The slopes of a single term by x and by w, where the derived ones would lose digits.

    Examples
    --------
    >>> import lpq
    >>> import numpy as np
    >>> class Cauchy(lpq.Termwise):
    ...     def __init__(self, width=1.0):
    ...         self.width = width
    ...
    ...     def term(self, x, w):
    ...         return np.log1p(((x - w) / self.width) ** 2)
    >>> lpq.pairwise([[0, 0]], [[1, 0], [3, 0]], Cauchy()).round(3)
    array([[0.693, 2.303]])
    """

    __slots__ = ("_memo",)  # apart from the attributes, which it remembers

    separable = True
    of_sums: Any = None
    term_gradient: Any = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.of_sums is not None and "separable" not in vars(cls):
            cls.separable = False
        if "term" in vars(cls) and "term_gradient" not in vars(cls):
            cls.term_gradient = None  # an inherited one would be that of another term

    def __getstate__(self) -> dict[str, Any]:
        has_own_slots = type(self).__slots__ is not Termwise.__slots__  # scikit-learn refuses those
        return super().__getstate__() if has_own_slots else dict(vars(self))

    @abstractmethod
    def term(self, x: Array, w: Array) -> Any:
        """One feature's part of d, cell by cell. With `of_sums` it may be a tuple of parts."""

    def __call__(self, x: Array, w: Array) -> Array:
        """The dissimilarity over the last axis, from shapes (..., n) and (..., n) to (...)."""
        return self._derived(Sums.value, x, w, None)

    def gradient(self, x: Array, w: Array) -> tuple[Array, Array]:
        """∂d/∂x and ∂d/∂w. A kink has the mean of its slopes, and 0 stands for an infinite one."""
        return self._derived(Sums.gradient, x, w, None)

    def parameter_gradient(self, x: Array, w: Array) -> Mapping[str, Array]:
        """The derivative of d by each argument in `learned`."""
        return self.weighted_parameter_gradient(x, w, None)

    def weighted(self, x: Array, w: Array, relevances: Array) -> Array:
        """With λ_i on the terms of feature i. One of relevance 0 is left out, even if infinite."""
        return self._derived(Sums.value, x, w, relevances)

    def weighted_gradient(self, x: Array, w: Array, relevances: Array) -> tuple[Array, ...]:
        """The derivatives of `weighted` by x, w and λ."""
        return self._derived(Sums.gradient, x, w, relevances)

    def weighted_parameter_gradient(
        self, x: Array, w: Array, relevances: Array
    ) -> Mapping[str, Array]:
        """`parameter_gradient` for `weighted`."""
        found = self._derived(Sums.parameter_gradient, x, w, relevances) if self.learned else []
        return dict(zip(self.learned, found, strict=True))

    def weighted_pairwise(self, X: Array, W: Array, relevances: Array) -> Array | None:
        """None. Relevances weigh terms, so a subclass's `pairwise` says nothing of them."""
        return None

    def _derived(self, method: Callable[..., Any], x: Any, w: Any, relevances: Array) -> Any:
        x = as_float(x)
        w = as_float(w)
        xp = array_namespace(x, w)
        if x.dtype != w.dtype:
            x, w = (xp.astype(each, xp.result_type(x, w)) for each in (x, w))
        try:
            sums = self._traced(xp.finfo(x.dtype).bits // 8)
        except Untraceable as reason:
            sums = untraced(self, str(reason), x, w)
        return method(sums, x, w, relevances)

    def _traced(self, itemsize: int) -> Sums:
        """`_trace`, done again only when an attribute has been replaced."""
        key = itemsize, *map(id, attributes := list(vars(self).values()))
        if (memo := getattr(self, "_memo", None)) is None or memo[0] != key:
            memo = key, attributes, self._trace(itemsize)  # so their ids stay in use
            object.__setattr__(self, "_memo", memo)  # a subclass may be frozen
        return memo[2]

    def _trace(self, itemsize: int) -> Sums:
        """Stand-ins replace the learned attributes. If that is all, their values leave no trace."""
        values = [getattr(self, name) for name in self.learned]
        found = self._trace_at(itemsize, values)
        if self.learned:
            others = {
                name: low + (high - low) / math.pi for name, (low, high) in self.learned.items()
            }
            if self.with_params(**others)._trace_at(itemsize, values) != found:
                raise Untraceable(
                    "it keeps something that was computed from a learned argument, which hides "
                    "its slope. Compute that in term"
                )
        return found

    def _trace_at(self, itemsize: int, values: list[float]) -> Sums:
        def formulas(method: str, inputs: int) -> tuple[Formula, ...]:
            return traced(partial(self._with_learned, method, inputs), inputs, itemsize, values)

        terms = formulas("term", 2)
        if self.of_sums is None or self.term_gradient is not None:
            check_single(terms)
        if self.term_gradient is not None:
            terms = (terms[0].with_slopes(formulas("term_gradient", 2)),)
        return Sums(terms, None if self.of_sums is None else formulas("of_sums", len(terms))[0])

    def _with_learned(self, method: str, inputs: int, *cells: Any) -> Any:
        """Call that method on the first cells, with the others for the learned arguments."""
        twin = copy.copy(self) if self.learned else self
        twin.__dict__.update(zip(self.learned, cells[inputs:], strict=True))
        return getattr(twin, method)(*cells[:inputs])

    def _kernel_sums(self, itemsize: int) -> Sums:
        for name in _DERIVED:
            if getattr(type(self), name) is not getattr(Termwise, name):
                raise Untraceable(f"it overrides {name}, which a kernel would not follow")
        return self._traced(itemsize)

    def _separable_form(self) -> Dissimilarity | None:
        with suppress(Untraceable):  # such a term may hold a number for each feature
            return super()._separable_form() if self._traced(8).outer is None else None
        return None

    def _has_cusps(self) -> bool:
        """A kink where x = w counts too: a prototype that starts on a row could not leave it."""
        with suppress(Untraceable):
            near, far = self._traced(8).value(np.array([[1 + _STEP], [2]]), np.ones(1), None)
            return bool(near > _STEP**1.5 * far) or super()._has_cusps()
        return super()._has_cusps()


def from_term(
    term: Callable[[Array, Array], Any],
    *,
    domain: str = "real",
    of_sums: Callable[..., Array] | None = None,
) -> Dissimilarity:
    """The dissimilarity Σ term(x_i, w_i), with exact gradients and compiled kernels.

    The term gets the data in its own units, or z-scores with ``standardize=True``. Only a power of
    x − w, which no unit changes, is scaled unasked. Learners skip missing cells for any term that
    depends on x − w alone. To declare more, or to give the term arguments, derive a class from
    `Termwise`.

    Parameters
    ----------
    term : callable
        From a cell of a row and one of a prototype to their part of d. It may use operators,
        `lpq.smooth`, and the functions of NumPy or of its arguments' array namespace.
    domain : {"real", "non-negative", "positive"}, default="real"
        As in `Dissimilarity`.
    of_sums : callable, optional
        For a function of one sum or several: d, from the sum of each result of `term`.

    Examples
    --------
    >>> import lpq
    >>> canberra = lpq.from_term(lambda x, w: abs(x - w) / (x + w), domain="positive")
    >>> lpq.pairwise([[1, 1]], [[3, 1], [3, 7]], canberra)
    array([[0.5 , 1.25]])
    """
    return FromTerm(term, domain, of_sums)


class FromTerm(Termwise):
    """What `from_term` returns."""

    term: Any = None

    def __init__(
        self,
        term: Callable[[Array, Array], Any],
        domain: str = "real",
        of_sums: Callable[..., Array] | None = None,
    ) -> None:
        if not callable(term):
            raise TypeError(f"term must be a function of two cells, x and w, got {term!r}.")
        if of_sums is not None and not callable(of_sums):
            raise TypeError(f"of_sums must be a function of the sums, got {of_sums!r}.")
        self.term = term
        self.domain = check_option("domain", domain, DOMAINS)
        self.of_sums = of_sums
        formulas: Sequence[Any] = ()
        with suppress(Untraceable):
            formulas = self._traced(8).terms
        self.separable = bool(formulas) and of_sums is None
        if formulas and domain == "real" and all(each.is_of_difference for each in formulas):
            self.invariances = Lp.invariances
            if _is_homogeneous(self._traced(8)):
                self.tolerates = Lp.tolerates

    def _traced(self, itemsize: int) -> Sums:
        return self._trace(itemsize)  # a function may read variables that have changed

    def __repr__(self) -> str:
        return f"from_term({getattr(self.term, '__name__', self.term)})"


def _is_homogeneous(sums: Sums) -> bool:
    """Whether another unit only multiplies it by a constant, as it does a power of |x − w|."""
    differences = np.random.default_rng(0).normal(size=(16, 3)) * np.logspace(-3, 6, 16)[:, None]
    with np.errstate(all="ignore"):
        before, after = (sums.value(unit * differences, np.zeros(3), None) for unit in (1, math.pi))
        factors = after / before
    return bool(np.isfinite(factors).all() and np.allclose(factors, factors[0], 1e-9, 0))


class OneSum(Termwise):
    """The sum of a term that is traced already: what its kernels must give."""

    term: Any = None

    def __init__(self, formula: Formula) -> None:
        self.formula = formula
        self.learned = {str(k): (-math.inf, math.inf) for k in range(len(formula.parameters))}

    def _traced(self, itemsize: int) -> Sums:
        return Sums([self.formula], None)

    def __repr__(self) -> str:
        return "a traced term"
