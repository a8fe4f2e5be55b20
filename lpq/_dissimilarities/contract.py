"""What a dissimilarity must give, and what else it may declare."""

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from types import MappingProxyType
from typing import Any, Self, TypeAlias, TypeVar

from sklearn.base import BaseEstimator

from lpq._arrays import Array, array_namespace
from lpq._kernels.lp_spec import LpSpec
from lpq._terms.sums import Sums
from lpq._terms.tracing import Untraceable

Link: TypeAlias = Callable[[Array], Array]
"""An increasing function, applied entry by entry."""

_Object = TypeVar("_Object")


class Dissimilarity(ABC, BaseEstimator):
    """The base class for a dissimilarity of your own.

    Write `__call__` and `gradient` over the last axis of arrays that broadcast, in the namespace of
    those arrays. Keep each argument of the constructor in an attribute of the same name. All else
    is optional, and `lpq.testing.check_dissimilarity` holds you to what you declare. For a sum over
    the features, `Termwise` is shorter and faster.

    Attributes
    ----------
    domain : {"real", "non-negative", "positive"}, default="real"
        What the data may hold. For the last two, learners keep every prototype positive.
    tolerates : set of str, optional
        What lpq may do to the data before it gets here: subtract a "shift", divide by a common
        "scale" or by a "column_scale", apply "relevances" or a "matrix". Learners scale as far as
        this allows, and what is left out is refused. If it is not declared, nothing is scaled
        unasked, and only what would leave the domain is refused.
    invariances : set of str, default=()
        What leaves the value as it is: a "translation" of both vectors, a "permutation" of the
        features of both, the "scaling" of one by a positive factor, an "offset" added to all
        entries of one. With "translation", learners can skip missing cells.
    symmetric : bool, default=False
        Whether d(x, w) = d(w, x).
    separable : bool, default=False
        Whether d is the sum of its values on the single features. Relevances then weigh the terms.
    zero_diagonal : bool, default=True
        Whether d(x, x) = 0. False is an exemption from that check.
    growth : float, default=2.0
        The power of the distance between x and w that d grows with: 1 for l_1 and for rooted forms.
        It sets ``beta="auto"``, and below 2 prototypes start at trimmed means.
    centroid : {"mean", "median"}, optional
        The w that minimises Σ d(x, w) over any rows, column by column. Lloyd's steps need it.
    n_features : int, optional
        The number of features, if it works for only one.
    learned : dict, default={}
        The scalar arguments to train, as name: (lowest, highest). They need `parameter_gradient`.

    Examples
    --------
    >>> import lpq
    >>> from array_api_compat import array_namespace
    >>> class Cauchy(lpq.Dissimilarity):
    ...     def __call__(self, x, w):
    ...         xp = array_namespace(x, w)
    ...         return xp.sum(xp.log1p((x - w) ** 2), axis=-1)
    ...
    ...     def gradient(self, x, w):
    ...         by_x = 2 * (x - w) / (1 + (x - w) ** 2)
    ...         return by_x, -by_x
    >>> lpq.pairwise([[0, 0]], [[1, 0], [3, 0]], Cauchy()).round(3)
    array([[0.693, 2.303]])
    """

    domain: str = "real"
    tolerates: Collection[str] | None = None
    invariances: Collection[str] = ()
    symmetric: bool = False
    separable: bool = False
    zero_diagonal: bool = True
    growth: float = 2.0
    centroid: str | None = None
    n_features: int | None = None
    learned: Mapping[str, tuple[float, float]] = MappingProxyType({})

    _prefers_z_scores = False  # even where no metric is learned

    @abstractmethod
    def __call__(self, x: Array, w: Array) -> Array:
        """d(x, w) ≥ 0 of a row x and a prototype w, from shapes (..., n) and (..., n) to (...)."""

    @abstractmethod
    def gradient(self, x: Array, w: Array) -> tuple[Array, Array]:
        """∂d/∂x and ∂d/∂w, both of the broadcast shape (..., n), and finite even at a kink."""

    def adapt(self, sample: Array) -> Self:
        """A new object whose defaults, such as a width, suit these rows. See `with_params`."""
        return self

    def parameter_gradient(self, x: Array, w: Array) -> Mapping[str, Array]:
        """The derivative of d, of shape (...), by each argument in `learned`."""
        return {}

    def pairwise(self, X: Array, W: Array) -> Array | None:
        """The matrix of d(X[i], W[j]) by a faster way, or None to leave these rows to lpq."""
        return None

    def surrogate(self) -> tuple["Dissimilarity", Link] | None:
        """A dissimilarity s to rank by, and the increasing function f with d = f(s).

        It keeps far rows from tying where d saturates or overflows. If s is an `Lp`, d gets its
        compiled kernels. The relation must hold under relevances too.
        """
        return None

    def exact(self) -> "Dissimilarity | None":
        """What this approximates, within `error_bound`, and tends to as its `alpha` grows."""
        return None

    def error_bound(self, x: Array, w: Array) -> Array:
        """The most that the value at (x, w) can differ from that of `exact`."""
        return 0 * self(x, w)

    def weighted(self, x: Array, w: Array, relevances: Array) -> Array:
        """d under relevances λ of shape (n,): Σ λ_i d(x_i, w_i) if separable, else d(λ∘x, λ∘w).

        If you override this, override `weighted_gradient` and `weighted_parameter_gradient` too.
        """
        if self.separable:
            return self(x[..., None], w[..., None]) @ relevances
        factors = self._factors(relevances)
        return self(factors * x, self._scaled(factors, w))

    def weighted_gradient(self, x: Array, w: Array, relevances: Array) -> tuple[Array, ...]:
        """The derivatives of `weighted` by x, w and λ, each of the broadcast shape (..., n)."""
        if self.separable:
            by_x, by_w = self.gradient(x, w)
            return relevances * by_x, relevances * by_w, self(x[..., None], w[..., None])
        factors = self._factors(relevances)
        by_x, by_w = self.gradient(factors * x, self._scaled(factors, w))
        if self.domain == "non-negative":  # the slope may be infinite at 0
            by_x = array_namespace(x).where(x == 0, 0.0, by_x)
        return factors * by_x, factors * by_w, x * by_x + w * by_w

    def weighted_parameter_gradient(
        self, x: Array, w: Array, relevances: Array
    ) -> Mapping[str, Array]:
        """`parameter_gradient` for `weighted`."""
        if self.separable:
            by_terms = self.parameter_gradient(x[..., None], w[..., None])
            return {name: terms @ relevances for name, terms in by_terms.items()}
        factors = self._factors(relevances)
        return self.parameter_gradient(factors * x, self._scaled(factors, w))

    def weighted_pairwise(self, X: Array, W: Array, relevances: Array) -> Array | None:
        """`pairwise` for `weighted`."""
        if self.separable or overrides(self, "weighted") or not overrides(self, "pairwise"):
            return None
        factors = self._factors(relevances)
        return self.pairwise(factors * X, self._scaled(factors, W))

    def with_params(self, **params: Any) -> Self:
        """A new object with these arguments changed."""
        return rebuilt(self, params)

    def set_params(self, **params: Any) -> Self:
        """Change arguments in place, through the constructor and so with its checks."""
        changed = self.with_params(**params)
        self.__dict__.clear()
        self.__dict__.update(changed.__dict__)
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments of the constructor."""
        arguments_of(self)  # for its message
        return super().get_params(deep)

    def __sklearn_clone__(self) -> Self:
        return copy.deepcopy(self)

    def _factors(self, relevances: Array) -> Array:
        """λ as factors on the features. A 0 would take a prototype out of a positive domain."""
        xp = array_namespace(relevances)
        return relevances if self.domain == "real" else xp.maximum(relevances, 1e-12)

    def _scaled(self, factors: Array, w: Array) -> Array:
        """factors · w. In a positive domain, a tiny entry does not underflow to 0."""
        xp = array_namespace(factors)
        scaled = factors * w
        if self.domain == "real":
            return scaled
        info = xp.finfo(scaled.dtype)
        return xp.where(
            (scaled == 0) & (w > 0), float(info.smallest_normal) * float(info.eps), scaled
        )

    def _stretch(self, relevances: Array) -> Array:
        """Column factors f such that d(f∘x, f∘w) is `weighted`, or stands for it in `transform`."""
        return relevances

    def _trim(self) -> float:
        """The share of each tail of a column to leave out of the mean that starts a prototype."""
        # One huge spike would carry a plain mean off to where the cost is flat.
        return 0.1 if self.growth < 2 else 0.0

    def _has_cusps(self) -> bool:
        """Whether the slope can be unbounded where x_i = w_i."""
        return self.growth < 1

    def _for_more_features(self, D: Array, ratio: Array) -> Array:
        """What the values would be over `ratio` times as many features of the same kind."""
        return D * ratio

    def _for_table(
        self,
        names: list[Any] | None,
        width: int,
        features_of: Callable[[list[int]], list[int]] = list,
    ) -> Self:
        """With any column names and slices in its arguments turned into positions in this table.

        `features_of` goes from the positions of columns to those of their features.
        """
        return self

    def _groups(self, width: int) -> list[tuple["Dissimilarity", list[int]]]:
        """Its parts with their columns. Each part has its own domain and scaling."""
        return [(self, list(range(width)))]

    def _learned_value(self, name: str) -> float:
        return getattr(self._as_given(), name)

    def _without_optional_learning(self) -> Self:
        """For a learner that cannot train it: what it would learn under "auto" is held fixed."""
        return self

    def _works_in_any_unit(self) -> bool:
        """Whether no setting has a unit, so that clusterers and k-NN can skip the scaling."""
        return False

    def _saturates(self) -> bool:
        """Whether it may flatten with distance, which gives a cost plateaus."""
        return True

    def _rooted(self) -> Self:
        """The form in the units of the data, if it has one, as scikit-learn reports neighbours."""
        return self

    def _separable_form(self) -> "Dissimilarity | None":
        """A sum over the features whose terms are in proportion to each feature's part of d."""
        return self if self.separable else None

    def _summed_form(self) -> "Dissimilarity | None":
        """A sum over the features that has the same balls, at least under smoothing."""
        return self._separable_form()

    def _homogeneous_form(self) -> "Dissimilarity | None":
        """An increasing function of d whose slopes are constant along each ray from w."""
        return None

    def _lp_spec(self) -> LpSpec | None:
        """What the fused kernels need to know, if they compute this dissimilarity."""
        return None

    def _kernel_sums(self, itemsize: int) -> Sums:
        """The traced terms from which kernels can be made. The error says why there are none."""
        raise Untraceable("it is no l_p, and has no term")

    def _as_given(self) -> Any:
        """The user's own object, without the `Adapter` that lpq may have put around it."""
        return self


def overrides(dissimilarity: Dissimilarity, method: str) -> bool:
    """Whether it has its own version of an optional method."""
    function = getattr(getattr(dissimilarity, method), "__func__", None)
    return function is not getattr(Dissimilarity, method)


def rebuilt(original: _Object, changes: Mapping[str, Any]) -> _Object:
    """A new object of that class with some arguments changed. "a__b" is argument b of a."""
    arguments = arguments_of(original)
    for path, value in sorted(changes.items()):  # so "a" comes before "a__b"
        name, _, inner = path.partition("__")
        if name not in arguments:
            known = f"Its parameters are {', '.join(arguments)}" if arguments else "It has none"
            raise ValueError(f"{type(original).__name__} has no parameter {name!r}. {known}.")
        arguments[name] = rebuilt(arguments[name], {inner: value}) if inner else value
    return type(original)(**arguments)


def arguments_of(instance: Any) -> dict[str, Any]:
    """The arguments of its constructor, which it must keep under their own names."""
    parameters = inspect.signature(type(instance)).parameters.values()
    names = [
        each.name for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    for name in names:
        if not hasattr(instance, name):
            raise TypeError(
                f"{type(instance).__name__} does not keep its argument {name!r}, so it cannot be "
                f"shown or varied. Add `self.{name} = {name}` to its constructor."
            )
    return {name: getattr(instance, name) for name in names}
