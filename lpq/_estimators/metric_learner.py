"""The arguments and attributes of a learned metric, for every classifier that has one."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from lpq._arguments import check_positive, is_auto
from lpq._arrays import (
    Array,
    array_namespace,
    detached,
    nonzero_or_one,
    read,
)
from lpq._dissimilarities.plain import ranking
from lpq._estimators import settings
from lpq._estimators.data import Data
from lpq._estimators.trained_classifier import TrainedClassifier
from lpq._inputs import as_relevances
from lpq._metrics.local import Local
from lpq._metrics.metrics import (
    LearnedMetric,
    Matrix,
    Metric,
    Relevances,
)
from lpq._training.penalties import Penalty, Pull, Sparsity, spike_guard


@dataclass(kw_only=True, eq=False, repr=False)
class MetricLearner(TrainedClassifier):
    """A classifier that learns, or can learn, a metric."""

    regularization: float | str = "auto"
    sparsity: float = 0.0

    _auto_regularization: ClassVar[dict[str, float]] = {"relevances": 0.5, "matrix": 2.0}

    @property
    def relevances_(self) -> Array:
        """How much each feature counts. The sum is 1."""
        profile = self._learned(LearnedMetric, "relevances_").profile()
        total = array_namespace(profile).sum(profile, axis=-1, keepdims=True)
        return profile / nonzero_or_one(total)

    @property
    def feature_importances_(self) -> Array:
        """`relevances_` by the name that `SelectFromModel` reads; of local metrics, their mean."""
        relevances = self.relevances_
        xp = array_namespace(relevances)
        return relevances if relevances.ndim == 1 else xp.mean(relevances, axis=0)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """The names of the columns of `transform`; gmlvq0, gmlvq1 and so on for a matrix."""
        names, parts = super().get_feature_names_out(input_features), self._metric.parts
        if isinstance(parts[0], Matrix):
            names = range(parts[0].components)
        elif len(parts) == 1:
            return names
        prefix, count = type(self).__name__.lower(), len(names) * len(parts)
        return np.array([f"{prefix}{i}" for i in range(count)], dtype=object)

    def _learned(self, kind: type, attribute: str) -> Any:
        check_is_fitted(self)
        if not isinstance(self._metric.parts[0], kind):
            raise AttributeError(f"This model has no {attribute}. See its argument metric.")
        return self._metric

    def _embed(self, scaled: Array) -> Array:
        stretch = ranking(self._dissimilarity)[0]._stretch
        views = [
            scaled * stretch(part.profile())
            if isinstance(part, Relevances)
            else part.project(scaled)
            for part in self._metric.parts
        ]
        return views[0] if len(views) == 1 else array_namespace(scaled).concat(views, axis=1)

    def _group_sizes(self) -> tuple[int, ...] | None:
        """How many consecutive prototypes share each metric, if they do not all share one."""
        return None

    def _metric_count(self) -> int:
        return len(self._group_sizes() or [0])

    def _start_metric(self, data: Data) -> Metric:
        learns, mend = self._learns(), "choose another metric"
        why = f"with metric={learns!r}"
        if learns != "relevances":
            settings.refuse(self, ["relevances_init"], why, mend)
        if learns != "matrix":
            settings.refuse(self, ["omega_init", "omega_mask"], why, mend)
            settings.caution(self, ["n_components"], why, mend)
        if learns is None:
            settings.refuse(self, ["regularization", "sparsity"], why, mend)
            return Metric()
        start = self._start_relevances() if learns == "relevances" else self._start_matrix(data)
        sizes = self._group_sizes()
        return start if sizes is None else Local.copies_of(start, sizes)

    def _start_relevances(self) -> LearnedMetric:
        raise NotImplementedError

    def _start_matrix(self, data: Data) -> LearnedMetric:
        raise NotImplementedError

    def _penalties(self, total_weight: float) -> tuple[Penalty, ...]:
        start, learns, used = self._anchor, self._learns(), self._scaling.used
        if learns is None or not isinstance(start, LearnedMetric):
            return ()
        is_default = is_auto(self.regularization)
        weight = self._auto_regularization[learns] if is_default else self.regularization
        weight = check_positive("regularization, unless it is 'auto',", weight, zero=True)
        sparsity = check_positive("sparsity", self.sparsity, zero=True)
        rescaling, mixing = weight, 0 * used
        if learns == "matrix":
            rescaling, mixing = weight / 10, weight * spike_guard(self._moments.kurtosis)
        if sparsity and is_default:
            rescaling = 0.0  # it is toward equal relevances, and would undo the sparsity
        penalties: list[Penalty] = []
        if weight:
            penalties.append(Pull(start, rescaling / total_weight, mixing / total_weight))
        if sparsity:
            features = read(array_namespace(used).sum(used)) * self._metric_count()
            penalties.append(Sparsity(sparsity, features))
        return tuple(penalties)

    def _given_start(self, theta: Array, name: str) -> Array:
        """Without the constant columns, and with a mean square of 1 over its non-zero rows."""
        xp = array_namespace(theta)
        theta = detached(theta) * self._scaling.used
        if not xp.any(theta != 0):
            raise ValueError(f"{name} is 0 in every column that varies. Give one of them weight.")
        theta = theta / xp.max(xp.abs(theta))
        squares = theta**2 if theta.ndim == 1 else xp.sum(theta**2, axis=1)
        return theta * math.sqrt(read(xp.count_nonzero(squares)) / read(xp.sum(squares)))


@dataclass(kw_only=True, eq=False, repr=False)
class RelevanceLearner(MetricLearner):
    """One that can learn relevances. `GRLVQ` documents the argument."""

    relevances_init: Any = None

    def _start_relevances(self) -> Relevances:
        used = self._scaling.used
        if self.relevances_init is None:
            return Relevances(used)
        given = as_relevances(self.relevances_init, "relevances_init", used, self._columns)
        return Relevances(self._given_start(given**0.5, "relevances_init"))
