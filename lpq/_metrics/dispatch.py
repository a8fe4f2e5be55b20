"""The one place that picks a route."""

from array_api_compat import is_cupy_array, is_numpy_array

from lpq._arrays import Array
from lpq._dissimilarities.adapter import ranking
from lpq._dissimilarities.contract import Dissimilarity, overrides
from lpq._forks import loading
from lpq._kernels.cuda.route import CudaRoute
from lpq._kernels.lp_spec import LpSpec
from lpq._kernels.route import Route
from lpq._metrics.routes import ArrayRoute, SurrogateRoute
from lpq._metrics.self_check import CheckedRoute

FUSED_FROM = 2**22
"""Terms (rows × prototypes × features × passes) from which loading Numba is worth its time."""


def choose_route(dissimilarity: Dissimilarity, like: Array, terms: int) -> Route:
    """The fastest route for that much work on arrays like `like`."""
    surrogate, link = ranking(dissimilarity)
    own_form = _kernel_form(dissimilarity)
    form = own_form or (None if overrides(dissimilarity, "pairwise") else _kernel_form(surrogate))
    fused = None if form is None else fused_route(form, like, terms)
    if fused is None:
        return ArrayRoute(dissimilarity)
    return fused if own_form else SurrogateRoute(dissimilarity, fused, link)


def _kernel_form(d: Dissimilarity) -> LpSpec | None:
    """That of an l_p, unless a subclass has added to it what no kernel does."""
    has_own_ways = overrides(d, "pairwise") or overrides(d, "weighted_pairwise")
    return None if has_own_ways or d.learned else d._lp_spec()


def fused_route(form: LpSpec, like: Array, terms: int) -> Route | None:
    """The kernels for such arrays, if there are any and they are worth loading."""
    if is_cupy_array(like):  # CuPy compiles its own operations too, so no job is too small
        return CheckedRoute(CudaRoute(form))
    if is_numpy_array(like) and terms >= FUSED_FROM:
        with loading:
            from numba import config

            if not config.DISABLE_JIT:  # the kernels' SIMD type exists only in compiled code
                from lpq._kernels.cpu import NumbaRoute

                return NumbaRoute(form)
    return None
