"""The cost of robust soft LVQ."""

from dataclasses import dataclass
from math import inf

from lpq._arrays import Array, array_namespace, nonzero_or_one, read
from lpq._kernels.cost_spec import LIKELIHOOD, CostSpec
from lpq._model.calibration import fit_sharpness
from lpq._rows.centroids import group_medians
from lpq._training.costs import CostOutput, SupervisedCost

_FURTHEST = 10.0  # in typical leads: a class that is further behind counts as this far


@dataclass(frozen=True)
class RSLVQCost(SupervisedCost):
    """−Σ log(Σ_{right class} e^{−d/2σ²} / Σ_{all} e^{−d/2σ²}) (Seo and Obermayer 2003).

    With `cost_matrix`, a row weighs as much as its mean price, and the terms of the other classes
    as much as their price over that mean.
    """

    sigma: float

    def __call__(self, D: Array, labels: Array, weights: Array) -> CostOutput:
        xp = array_namespace(D)
        is_right = self._is_right(labels)
        rate = 1 / (2 * self.sigma**2)
        exponents = -rate * (D - xp.min(D, axis=1, keepdims=True))
        if self.cost_matrix is not None:
            prices, mean = self._prices(labels)
            exponents += xp.log(xp.where(is_right, 1.0, prices / nonzero_or_one(mean)[:, None]))
            weights = weights * mean
        of_all, shares = _log_sum(exponents)
        of_right, right_shares = _log_sum(xp.where(is_right, exponents, -inf))
        coefficient = (rate * weights)[:, None] * (right_shares - shares)
        return CostOutput(xp.sum(weights * (of_all - of_right)), None, coefficient)

    def spec(self) -> CostSpec:
        return CostSpec.of(
            LIKELIHOOD, self.prototype_labels, self.cost_matrix, 1 / (2 * self.sigma**2)
        )


def likeliest_sigma(leads: Array, labels: Array, weights: Array) -> float:
    """The σ under which the labels are most likely, from each class's d⁻ − d⁺."""
    xp = array_namespace(leads)
    winners = xp.max(leads, axis=1, keepdims=True)
    unit = read(group_medians(winners, weights[:, None])[0, 0]) or read(xp.max(winners)) or 1.0
    # One class that lies far off, or one outlier, must not blur the boundaries between the others.
    return (
        2 * fit_sharpness(xp.clip(leads / unit, -_FURTHEST, 0.0), labels, weights) / unit
    ) ** -0.5


def _log_sum(exponents: Array) -> tuple[Array, Array]:
    """log Σ e^x of each row, and each term's share of that sum."""
    xp = array_namespace(exponents)
    top = xp.max(exponents, axis=1, keepdims=True)
    terms = xp.exp(exponents - top)
    total = xp.sum(terms, axis=1, keepdims=True)
    return (top + xp.log(total))[:, 0], terms / total
