"""The l_p family, exact and smooth."""

import math
from typing import Self

from array_api_compat import is_torch_array

from lpq import smooth
from lpq._arguments import check_flag, check_option, check_positive
from lpq._arrays import Array, array_namespace, as_float, nonzero_or_one, on_device
from lpq._dissimilarities.contract import Dissimilarity, Link
from lpq._kernels.lp_spec import EXACT, QUASI, SMOOTHINGS, LpSpec

_BOX_STEEPNESS = 1.5  # at a usual alpha, the sum would span more orders than a gradient can follow


class Lp(Dissimilarity):
    """The l_p dissimilarity: Σ |x_i − w_i|^p, or max |x_i − w_i| for p = ∞.

    Parameters
    ----------
    p : float, default=2
        The exponent, 0 < p ≤ ∞. The smaller it is, the less a few large differences count.
    smoothing : {"quasi", "soft", "exact"}, default="quasi"
        Which functions of `lpq.smooth` stand in for |·| and max. They apply where the exact form
        is not smooth, for p < 2 and p = ∞. For 2 ≤ p < ∞ the dissimilarity is always exact.
    alpha : float, default=20.0
        Steepness of the smoothing. Differences below about 2/alpha count quadratically.
    root : bool, default=False
        Take the p-th root of the sum, which gives the Minkowski distance.
    centered : bool, default=True
        Shift the quasi functions so that d(x, x) = 0. False gives the form of Lange et al. (2014).

    Examples
    --------
    >>> import lpq
    >>> float(lpq.Lp(p=2, root=True)([0, 0], [3, 4]))
    5.0
    >>> lpq.Lp(p=1).gradient([0.0, 0.0], [0.0, 4.0])[1]
    array([-0.,  1.])
    """

    tolerates = frozenset({"shift", "scale", "column_scale", "relevances", "matrix"})
    invariances = frozenset({"translation", "permutation"})
    symmetric = True

    def __init__(
        self,
        p: float = 2,
        smoothing: str = "quasi",
        alpha: float = 20.0,
        root: bool = False,
        centered: bool = True,
    ) -> None:
        check_positive("p", p, infinity=True)
        check_option("smoothing", smoothing, SMOOTHINGS)
        check_positive("alpha", alpha)
        check_flag("root", root)
        check_flag("centered", centered)
        self.p = p
        self.smoothing = smoothing
        self.alpha = alpha
        self.root = root
        self.centered = centered

    @property
    def growth(self) -> float:  # type: ignore[override]
        return 1.0 if self.root or self.p == math.inf else float(self.p)

    @property
    def zero_diagonal(self) -> bool:  # type: ignore[override]
        return self._lp_spec().centered

    @property
    def centroid(self) -> str | None:  # type: ignore[override]
        form = self._lp_spec()
        is_plain_sum = form.smoothing == EXACT and not form.root
        return {1.0: "median", 2.0: "mean"}.get(form.p) if is_plain_sum else None

    def __call__(self, x: Array, w: Array) -> Array:
        """The dissimilarity over the last axis, from shapes (..., n) and (..., n) to (...)."""
        return _value(self._lp_spec(), _difference(x, w), None)

    def gradient(self, x: Array, w: Array) -> tuple[Array, Array]:
        """∂d/∂x and ∂d/∂w, of shape (..., n). They are 0 wherever x_i = w_i, for every p."""
        by_z, _ = _derivatives(self._lp_spec(), _difference(x, w), None)
        return by_z, -by_z

    def surrogate(self) -> tuple[Dissimilarity, Link] | None:
        """The rooted form for p > 2, since such powers soon leave the float range."""
        if 2 < self.p < math.inf and not self.root:
            return Lp(self.p, root=True), lambda rooted: rooted ** float(self.p)
        return None

    def exact(self) -> Dissimilarity | None:
        """The same without smoothing, if any applies."""
        return None if self._lp_spec().smoothing == EXACT else self.with_params(smoothing="exact")

    def error_bound(self, x: Array, w: Array) -> Array:
        """The most that the value at (x, w) can differ from that of the exact form."""
        form = self._lp_spec()
        z = _difference(x, w)
        xp = array_namespace(z)
        exact = form._replace(smoothing=EXACT)
        if form.smoothing == EXACT:
            return xp.zeros_like(z[..., 0])
        # The exact form rises with every |z_i|, so the worst case moves each by the most it can.
        if form.smoothing == QUASI:
            slack = smooth.quasi_abs_bound(form.alpha)
            of_maximum = smooth.quasi_max_bound(z.shape[-1], form.alpha)
        else:
            slack = smooth.soft_abs_bound(form.alpha)
            of_maximum = smooth.soft_max_bound(z.shape[-1], form.alpha)
        worst = xp.maximum(xp.abs(z) + (-slack if form.centered else slack), 0.0)
        bound = xp.abs(_value(exact, worst, None) - _value(exact, z, None))
        return bound + of_maximum if form.p == math.inf else bound

    def weighted(self, x: Array, w: Array, relevances: Array) -> Array:
        """Σ λ_i |z_i|^p, or max λ_i |z_i| (Lange et al. 2014, eq. 2)."""
        return _value(self._lp_spec(), _counted(x - w, relevances), relevances)

    def weighted_gradient(self, x: Array, w: Array, relevances: Array) -> tuple[Array, ...]:
        """The derivatives of `weighted` by x, w and λ."""
        by_z, by_relevances = _derivatives(self._lp_spec(), _counted(x - w, relevances), relevances)
        return by_z, -by_z, by_relevances

    def _stretch(self, relevances: Array) -> Array:
        return relevances if self.p == math.inf else relevances ** (1 / float(self.p))

    def _trim(self) -> float:
        return super()._trim() if self.p < 2 else 0.0  # a root makes it no more robust

    def _has_cusps(self) -> bool:
        return self.p < 1 if self.smoothing == "exact" else self.p <= 0.5

    def _for_more_features(self, D: Array, ratio: Array) -> Array:
        return D * ratio ** (self.growth / float(self.p))

    def _works_in_any_unit(self) -> bool:
        return self.exact() is None  # α has a unit

    def _saturates(self) -> bool:
        return False

    def _rooted(self) -> Self:
        return self.with_params(root=True)

    def _separable_form(self) -> Dissimilarity | None:
        return self.with_params(root=False) if self.p < 2 else super()._separable_form()

    def _summed_form(self) -> Dissimilarity | None:
        return _Box() if self.p == math.inf else self.with_params(root=False)

    def _homogeneous_form(self) -> Dissimilarity | None:
        return self._rooted() if self.p >= 2 and self.exact() is None else None

    def _lp_spec(self) -> LpSpec:
        p = float(self.p)
        smoothing = EXACT if 2 <= p < math.inf else SMOOTHINGS[self.smoothing]
        root = bool(self.root) and p not in (1, math.inf)
        centered = bool(self.centered) or smoothing != QUASI
        return LpSpec(p, smoothing, float(self.alpha), root, centered)


class _Box(Dissimilarity):
    """Σ (cosh αz − 1). It has the balls of smooth l_∞, which is log(Σ 2 cosh αz)/α."""

    separable = True

    def __call__(self, x: Array, w: Array) -> Array:
        xp = array_namespace(x)
        return xp.sum(xp.cosh(_BOX_STEEPNESS * (x - w)) - 1, axis=-1)

    def gradient(self, x: Array, w: Array) -> tuple[Array, Array]:
        by_x = _BOX_STEEPNESS * array_namespace(x).sinh(_BOX_STEEPNESS * (x - w))
        return by_x, -by_x


def _difference(x: Array, w: Array) -> Array:
    return as_float(x) - as_float(w)


def _magnitude(form: LpSpec, z: Array) -> Array:
    if form.smoothing == EXACT:
        return _power(array_namespace(z).abs(z), 1.0)
    if form.smoothing == QUASI:
        return smooth.quasi_abs(z, form.alpha, centered=form.centered)
    return smooth.soft_abs(z, form.alpha)


def _magnitude_derivative(form: LpSpec, z: Array) -> Array:
    if form.smoothing == EXACT:
        return array_namespace(z).sign(z)
    if form.smoothing == QUASI:
        return smooth.quasi_abs_derivative(z, form.alpha)
    return smooth.soft_abs_derivative(z, form.alpha)


def _maximum(form: LpSpec, sizes: Array) -> Array:
    if form.smoothing == EXACT:
        return array_namespace(sizes).max(sizes, axis=-1)
    if form.smoothing == QUASI:
        return smooth.quasi_max(sizes, form.alpha, axis=-1, centered=form.centered)
    return smooth.soft_max(sizes, form.alpha, axis=-1)


def _maximum_derivative(form: LpSpec, sizes: Array) -> Array:
    if form.smoothing == EXACT:
        # Tied entries share the slope, as they do in the limit of the smooth forms.
        xp = array_namespace(sizes)
        is_top = xp.astype(sizes == xp.max(sizes, axis=-1, keepdims=True), sizes.dtype)
        return is_top / xp.sum(is_top, axis=-1, keepdims=True)
    if form.smoothing == QUASI:
        return smooth.quasi_max_derivative(sizes, form.alpha, axis=-1)
    return smooth.soft_max_derivative(sizes, form.alpha, axis=-1)


def _power(sizes: Array, p: float) -> Array:
    """sizes^p, with a slope of 0 at 0 under the autodiff of PyTorch and JAX, as in `gradient`."""
    if not on_device(sizes):
        return sizes if p == 1 else sizes**p
    return array_namespace(sizes).where(sizes == 0, 0.0, nonzero_or_one(sizes) ** p)


def _weigh(values: Array, relevances: Array | None) -> Array:
    return values if relevances is None else relevances * values


def _counted(z: Array, relevances: Array | None) -> Array:
    """z without the features of relevance 0, which must neither overflow nor set a scale."""
    return z if relevances is None else array_namespace(z).where(relevances > 0, z, 0.0)


def _rooted_sum(p: float, sizes: Array, relevances: Array | None) -> Array:
    # In units of the largest size, no power overflows and not all of them underflow.
    xp = array_namespace(sizes)
    unit = xp.max(sizes, axis=-1, keepdims=True)
    total = xp.sum(_weigh(_power(sizes / nonzero_or_one(unit), p), relevances), axis=-1)
    return unit[..., 0] * _power(total, 1 / p)


def _value(form: LpSpec, z: Array, relevances: Array | None) -> Array:
    if form.p == math.inf:
        return _maximum(form, _magnitude(form, _weigh(z, relevances)))
    if form.root:
        return _rooted_sum(form.p, _magnitude(form, z), relevances)
    xp = array_namespace(z)
    if form.p == 2 and not is_torch_array(z):  # vmap cannot batch that of array-api-compat
        return xp.vecdot(_weigh(z, relevances), z)
    sizes = _magnitude(form, z)
    if relevances is None or form.p <= 1:
        return xp.sum(_weigh(_power(sizes, form.p), relevances), axis=-1)
    # In two halves, since a small relevance can bring back a power that would overflow.
    half = _power(sizes, form.p / 2)
    return xp.sum(relevances * half * half, axis=-1)


def _derivatives(form: LpSpec, z: Array, relevances: Array | None) -> tuple[Array, Array | None]:
    """The derivatives of `_value` by z and by any relevances (eq. 4 to 6)."""
    xp = array_namespace(z)
    p = form.p
    if p in (1, 2) and not form.root:  # what follows below, in a fraction of the passes
        slope = 2 * z if p == 2 else _magnitude_derivative(form, z)
        if relevances is None:
            return slope, None
        return relevances * slope, z * z if p == 2 else _magnitude(form, z)
    if p == math.inf:
        weighed = _weigh(z, relevances)
        outer = _maximum_derivative(form, _magnitude(form, weighed))
        slope = outer * _magnitude_derivative(form, weighed)
        return _weigh(slope, relevances), z * slope
    sizes = _magnitude(form, z)
    if form.root:
        distance = xp.expand_dims(_rooted_sum(p, sizes, relevances), axis=-1)
        sizes = sizes / nonzero_or_one(distance)
        of_z = 1.0
        of_relevances = distance / p
    else:
        of_z = p
        of_relevances = 1.0
    # For p < 1 this power has a pole at 0. The floor keeps it finite, and |·|' is 0 there.
    power = xp.maximum(sizes, float(xp.finfo(z.dtype).smallest_normal)) ** (p - 1)
    by_z = _weigh(power * _magnitude_derivative(form, z), relevances)
    return of_z * by_z, of_relevances * (power * sizes)
