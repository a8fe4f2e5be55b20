"""The one place that picks a route."""

from typing import NamedTuple

from array_api_compat import is_cupy_array, is_numpy_array

from lpq._arrays import Array
from lpq._dissimilarities.adapter import ranking
from lpq._dissimilarities.contract import Dissimilarity, overrides
from lpq._forks import loading
from lpq._kernels.cuda.route import CudaRoute
from lpq._kernels.lp_spec import LpSpec
from lpq._kernels.route import Route
from lpq._kernels.term_spec import WITHOUT_KERNEL, TermSpec
from lpq._metrics.combined import Combined
from lpq._metrics.joined_routes import CombinedRoute, SumsRoute
from lpq._metrics.routes import ArrayRoute, ShortcutRoute, SurrogateRoute
from lpq._metrics.self_check import CheckedRoute
from lpq._terms.tracing import Untraceable

FUSED_FROM = 2**22
"""Terms (rows × prototypes × features × passes) from which loading Numba is worth its time."""

LARGE_JOB = 2**62

# A term of fewer steps is quick in array code, and needs a larger job in proportion.
_SLOW_TERM = 32


class RouteChoice(NamedTuple):
    """A route, and why it serves."""

    route: Route
    reason: str


def choose_route(dissimilarity: Dissimilarity, like: Array, terms: int) -> Route:
    """The fastest route for that much work on arrays like `like`."""
    return choose(dissimilarity, like, terms).route


def choose(d: Dissimilarity, like: Array, terms: int) -> RouteChoice:
    """`choose_route` with its reason."""
    if type(d) is Combined:  # a subclass may have changed any method
        return _of_parts(d, like, terms)
    if (form := lp_form(d)) is not None:
        fused = fused_route(form, like, terms)
        return _without_kernels(d, like) if fused is None else RouteChoice(fused, "it is an l_p")
    surrogate, link = ranking(d)
    if (form := lp_form(surrogate)) is not None and not overrides(d, "pairwise"):
        if (fused := fused_route(form, like, terms)) is None:
            return _without_kernels(d, like)
        reason = "its surrogate is an l_p. Its gradients take array code"
        return RouteChoice(SurrogateRoute(d, fused, link), reason)
    try:
        return _of_terms(d, like, terms)
    except Untraceable as reason:
        return RouteChoice(ArrayRoute(d), str(reason))


def lp_form(d: Dissimilarity) -> LpSpec | None:
    """That of an l_p, unless a subclass has added to it what no kernel does."""
    has_own_ways = overrides(d, "pairwise") or overrides(d, "weighted_pairwise")
    return None if has_own_ways or d.learned else d._lp_spec()


def _of_terms(d: Dissimilarity, like: Array, terms: int) -> RouteChoice:
    if not (is_numpy_array(like) or is_cupy_array(like)):
        return _without_kernels(d, like)
    sums = d._kernel_sums(like.itemsize)
    steps = [step[0] for formula in sums.terms for step in formula.value_program.steps]
    if lacking := sorted(WITHOUT_KERNEL.intersection(steps)):
        raise Untraceable(f"no kernel has {lacking[0]}. Its gradients are still exact")
    work = terms * min(len(steps), _SLOW_TERM) // _SLOW_TERM
    found = (fused_route(TermSpec(formula, d.domain), like, work) for formula in sums.terms)
    if not (routes := [route for route in found if route is not None]):
        return _without_kernels(d, like)
    route = routes[0] if sums.outer is None else SumsRoute(routes, sums.outer)
    if overrides(d, "pairwise"):
        route = ShortcutRoute(d, route)
    return RouteChoice(route, "its term was traced")


def _of_parts(d: Combined, like: Array, terms: int) -> RouteChoice:
    width = like.shape[-1]
    parts = [choose(part, like, terms * len(own) // width) for part, own in d._groups(width)]
    reason = "; ".join(f"part {k}: {part.reason}" for k, part in enumerate(parts))
    if all(type(part.route) is ArrayRoute for part in parts):
        return RouteChoice(ArrayRoute(d), reason)
    return RouteChoice(CombinedRoute(d, [part.route for part in parts]), reason)


def _without_kernels(d: Dissimilarity, like: Array) -> RouteChoice:
    reason = "the job is too small for kernels to pay, or Numba is switched off"
    return RouteChoice(
        ArrayRoute(d), reason if is_numpy_array(like) else "kernels need NumPy or CuPy"
    )


def fused_route(form: LpSpec | TermSpec, like: Array, terms: int) -> Route | None:
    """The kernels for such arrays, if there are any and they are worth loading."""
    if is_cupy_array(like):  # CuPy compiles its own operations too, so no job is too small
        return CheckedRoute(CudaRoute(form))
    if is_numpy_array(like) and terms >= FUSED_FROM:
        with loading:
            from numba import config

            if not config.DISABLE_JIT:  # the kernels' SIMD type exists only in compiled code
                from lpq._kernels.cpu import NumbaRoute
                from lpq._kernels.term_route import TermRoute

                return (
                    NumbaRoute(form) if isinstance(form, LpSpec) else CheckedRoute(TermRoute(form))
                )
    return None
