"""From the distances to each class's nearest prototype to the scores of the classes."""

import math

from array_api_compat import device

from lpq._arrays import Array, array_namespace


def relative_difference(right: Array, wrong: Array) -> tuple[Array, Array]:
    """μ = (d⁺ − d⁻)/(d⁺ + d⁻) and its denominator. Where both vanish they are 0 and 1."""
    xp = array_namespace(right)
    both = right + wrong
    info = xp.finfo(right.dtype)
    both = xp.where(both < float(info.smallest_normal / info.eps), 1.0, both)
    return (right - wrong) / both, both


def rival_distances(by_class: Array) -> Array:
    """For each class, the least distance of any other class."""
    xp = array_namespace(by_class)
    classes = xp.arange(by_class.shape[1], device=device(by_class))
    is_winner = classes == xp.argmin(by_class, axis=1)[:, None]
    second = xp.min(xp.where(is_winner, math.inf, by_class), axis=1, keepdims=True)
    return xp.where(is_winner, second, xp.min(by_class, axis=1, keepdims=True))


def relative_scores(by_class: Array) -> Array:
    """−μ if the row belonged to each class: positive for the winner, and from −1 to 1."""
    return relative_difference(rival_distances(by_class), by_class)[0]


def lead_scores(leads: Array, unit: float) -> Array:
    """From d⁻ − d⁺. Beyond the usual lead they rise slowly, so no far row is taken for sure."""
    xp = array_namespace(leads)
    return xp.sign(leads) * xp.log1p(xp.abs(leads) / unit)
