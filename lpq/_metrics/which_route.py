"""`which_route`."""

from typing import Any, NamedTuple

import numpy as np

from lpq._arguments import check_count
from lpq._arrays import Array, is_on_accelerator, on_its_device
from lpq._dissimilarities.adapter import adapted
from lpq._dissimilarities.contract import overrides
from lpq._metrics.dispatch import LARGE_JOB, choose
from lpq._metrics.routes import ArrayRoute
from lpq._metrics.search import sample_of
from lpq._registry.names import resolve
from lpq._table.matrices import as_table, refuse_dask


class RouteChoice(NamedTuple):
    """What `which_route` returns.

    Attributes
    ----------
    route : {"CPU kernels", "CUDA kernels", "array code"}
    reason : str
    """

    route: str
    reason: str

    def __repr__(self) -> str:
        return f"{self.route}: {self.reason}"


def which_route(dissimilarity: Any, X: Any = None, *, terms: int | None = None) -> RouteChoice:
    """Whether a dissimilarity runs in compiled kernels or in array code, and why.

    It compiles nothing. A kernel that then fails its check at first use says so in a warning.

    Parameters
    ----------
    dissimilarity : str or object
    X : array of shape (n_rows, n_features), optional
        Rows of the kind that it is to get; by default, NumPy's. It is needed for a `Combined`, and
        for defaults that follow the data.
    terms : int, optional
        The size of a job: rows × prototypes × features, times the iterations of a fit. By default
        the answer is for a large one. Small jobs on NumPy always take array code.

    Returns
    -------
    RouteChoice

    Examples
    --------
    >>> import lpq
    >>> lpq.which_route(lpq.from_term(lambda x, w: abs(x - w) ** 3))
    CPU kernels: its term was traced
    >>> lpq.which_route(lpq.from_term(lambda x, w: max(x - w, w - x)))
    array code: it branches on a cell, as if, min and max do. xp.where does not
    """
    refuse_dask(X, "which_route")
    d = resolve(dissimilarity)
    like: Array = np.ones((1, 1))
    with on_its_device(X):
        if X is not None:
            like, columns, *_ = as_table(X)
            d = adapted(d._for_table(columns, like.shape[1]), sample_of(like))
        elif overrides(d, "_groups"):
            raise ValueError("The route of a Combined depends on its columns. Pass X too.")
        route, reason = choose(d, like, LARGE_JOB if terms is None else check_count("terms", terms))
    if type(route) is ArrayRoute:
        is_unset = X is None and overrides(d, "adapt")
        return RouteChoice("array code", reason + ". Pass X, to set its defaults" * is_unset)
    return RouteChoice("CUDA kernels" if is_on_accelerator(like) else "CPU kernels", reason)
