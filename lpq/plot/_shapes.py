"""Pictures of the mathematics: unit circles, and the smooth functions within their bounds."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from lpq import smooth
from lpq._arguments import check_option, check_positive
from lpq._dissimilarities.lp import Lp
from lpq.plot import _style as style


def unit_circles(
    p: float | Sequence[float] = (0.5, 1, 2, 4, math.inf),
    *,
    smoothing: str = "exact",
    alpha: float = 20.0,
    ax: Axes | None = None,
) -> Axes:
    """The points at distance 1 from the origin under ``Lp(p, smoothing, alpha)``, for each p."""
    forms = [Lp(each, smoothing, alpha, root=True) for each in np.atleast_1d(p).tolist()]
    ax = style.axes(ax, 5.8, 4.8)
    angles = np.linspace(0, 2 * math.pi, 721)
    rays = np.c_[np.cos(angles), np.sin(angles)]
    handles = []
    for i, d in enumerate(forms):
        near = np.zeros((len(rays), 1))
        far = np.full((len(rays), 1), 2 + 4 / alpha)
        for _ in range(30):  # a smooth form is not homogeneous, so each radius is bisected
            middle = (near + far) / 2
            is_inside = d(middle * rays, 0.0)[:, None] < 1
            near = np.where(is_inside, middle, near)
            far = np.where(is_inside, far, middle)
        handles += ax.plot(*(near * rays).T, **style.line(i))
    style.legend(ax, handles, [f"p = {d.p:g}".replace("inf", "∞") for d in forms], outside=True)
    ax.set(xlabel="x₁", ylabel="x₂", aspect="equal")
    return ax


def smooth_functions(function: str = "abs", *, alpha: float = 20.0, ax: Axes | None = None) -> Axes:
    """The stand-ins for |x|, max(x, 0) or min(x, 0), each in the band that its bound allows.

    Parameters
    ----------
    function : {"abs", "max", "min"}, default="abs"
    alpha : float, default=20.0
    """
    check_option("function", function, ("abs", "max", "min"))
    x = np.linspace(-6, 6, 401) / check_positive("alpha", alpha)
    ax = style.axes(ax)
    options: dict[str, Any] = {}
    sizes: tuple[int, ...] = ()
    given = x
    exact = np.abs(x)
    if function != "abs":
        given = np.c_[x, 0 * x]
        options = {"axis": 1}
        sizes = (2,)
        exact = getattr(np, function)(given, axis=1)
    handles: list[Any] = ax.plot(x, exact, color="black", lw=1)
    names = ["|x|" if function == "abs" else f"{function}(x, 0)"]
    for i, name in enumerate([f"quasi_{function}", f"soft_{function}"]):
        values = getattr(smooth, name)(given, alpha, **options)
        bound = getattr(smooth, f"{name}_bound")(*sizes, alpha)
        edge = exact + bound * np.sign(np.sum(values - exact))
        area = ax.fill_between(x, exact, edge, color=style.colour(i), alpha=0.15, lw=0)
        handles.append((area, *ax.plot(x, values, **style.line(i))))
        names.append(f"{name}, within {bound:.3g}")
    style.legend(ax, handles, names)
    ax.set(xlabel="x", title=f"α = {alpha:g}")
    return ax
