"""The arguments and attributes of a learned metric, for every classifier that has one."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from array_api_compat import is_cupy_array
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from lpq._arguments import check_count, check_positive, is_auto, warn
from lpq._arrays import (
    Array,
    array_namespace,
    detached,
    floats_like,
    memory_of,
    nonzero_or_one,
    read,
    to_host,
)
from lpq._blocks import SAMPLE
from lpq._dissimilarities.plain import ranking
from lpq._estimators import settings
from lpq._estimators.prototype_model import Data
from lpq._estimators.trained_classifier import TrainedClassifier
from lpq._inputs import as_parameter, as_relevances
from lpq._metrics.local import Local
from lpq._metrics.metrics import (
    LearnedMetric,
    MaskedMatrix,
    Matrix,
    Metric,
    Relevances,
    SpanMatrix,
)
from lpq._training.initialisation import identity_matrix, leading_directions, masked_directions
from lpq._training.penalties import Penalty, Pull, Sparsity, spike_guard
from lpq._training.solvers.lbfgs import MEMORY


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
        return profile / nonzero_or_one(
            array_namespace(profile).sum(profile, axis=-1, keepdims=True)
        )

    @property
    def feature_importances_(self) -> Array:
        """`relevances_` by the name that `SelectFromModel` reads; of local metrics, their mean."""
        relevances = self.relevances_
        return (
            relevances
            if relevances.ndim == 1
            else array_namespace(relevances).mean(relevances, axis=0)
        )

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """The names of the columns of `transform`; gmlvq0, gmlvq1 and so on for a matrix."""
        names, parts = super().get_feature_names_out(input_features), self._parts()
        if isinstance(parts[0], Matrix):
            names = range(parts[0].components)
        elif len(parts) == 1:
            return names
        prefix, count = type(self).__name__.lower(), len(names) * len(parts)
        return np.array([f"{prefix}{i}" for i in range(count)], dtype=object)

    def _learned(self, kind: type, attribute: str) -> Any:
        check_is_fitted(self)
        if not isinstance(self._parts()[0], kind):
            raise AttributeError(f"This model has no {attribute}. See its argument metric.")
        return self._metric

    def _parts(self) -> list[Any]:
        return list(self._metric.parts) if isinstance(self._metric, Local) else [self._metric]

    def _embed(self, scaled: Array) -> Array:
        stretch = ranking(self._dissimilarity)[0]._stretch
        views = [
            scaled * stretch(part.profile())
            if isinstance(part, Relevances)
            else part.project(scaled)
            for part in self._parts()
        ]
        return views[0] if len(views) == 1 else array_namespace(scaled).concat(views, axis=1)

    def _group_sizes(self) -> tuple[int, ...] | None:
        """How many consecutive prototypes share each metric, if they do not all share one."""
        return None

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
            features = read(array_namespace(used).sum(used)) * len(self._group_sizes() or [0])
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


@dataclass(kw_only=True, eq=False, repr=False)
class MatrixLearner(MetricLearner):
    """One that can learn a matrix. `GMLVQ` documents the arguments."""

    n_components: int | None = None
    omega_init: Any = None
    omega_mask: Any = None

    @property
    def omega_(self) -> Array:
        """The matrix that is applied to the scaled features. A wide one is built on demand."""
        metric, parts = self._learned(Matrix, "omega_"), self._parts()
        cells = len(parts) * parts[0].components * self.n_features_in_
        self._check_memory(cells, 3, "omega_", "Use transform.")
        omegas = [part.omega() for part in parts]
        return array_namespace(*omegas).stack(omegas) if isinstance(metric, Local) else omegas[0]

    @property
    def lambda_(self) -> Array:
        """ΩᵀΩ, scaled to trace 1. It is built on demand."""
        self._learned(Matrix, "lambda_")
        cells = len(self._parts()) * self.n_features_in_**2
        self._check_memory(cells, 3, "lambda_", "Its diagonal is relevances_.")
        omega = self.omega_
        trace = array_namespace(omega).sum(omega**2, axis=(-2, -1), keepdims=True)
        return omega.mT @ omega / nonzero_or_one(trace)

    def _start_matrix(self, data: Data) -> Matrix:
        used, n, rows = self._scaling.used, self.n_features_in_, self.n_components
        if rows is not None and check_count("n_components", rows) > n:
            raise ValueError(f"n_components={rows} is more than X has: n_features={n}. Lower it.")
        given = mask = None
        if self.omega_init is not None:
            given = as_parameter(self.omega_init, "omega_init", (rows, n), used, self._columns)
            rows = given.shape[0]
        if self.omega_mask is not None:
            mask = to_host(
                as_parameter(self.omega_mask, "omega_mask", (rows, n), used, self._columns)
            )
            rows = len(mask)
        is_identity = given is None and mask is None and rows in (None, n)
        may_span = data.table.fits_memory and not self._is_streamed
        cells = n * (min(n, len(data.table)) if may_span else n) if is_identity else n * rows
        copies = (10 + (2 * MEMORY if self.solver == "lbfgs" else 0)) * len(
            self._group_sizes() or [0]
        )
        self._check_memory(cells, copies, "Training this Ω", "Set n_components, to 20 say.")
        if mask is not None:
            return self._masked_start(data, mask, given)
        if given is not None:
            return Matrix(self._given_start(given, "omega_init"))
        if rows is not None and not is_identity:
            sample = data.table.sample(SAMPLE).filled()
            return Matrix(leading_directions(sample, len(self.classes_), used, rows, data.random))
        start = identity_matrix(data.table, used, may_span=may_span)
        if isinstance(start, SpanMatrix) and self.sparsity:
            warn(
                "With more columns than rows, sparsity can hardly act on a square Ω. "
                "Set n_components, or use GRLVQ."
            )
        return start

    def _masked_start(self, data: Data, mask: NDArray[Any], given: Array | None) -> MaskedMatrix:
        """The given Ω or the identity within the mask; else each row's leading direction."""
        if not np.isin(mask, (0, 1)).all():
            raise ValueError(
                "omega_mask must hold True or False. For starting values, use omega_init."
            )
        allowed = (mask * to_host(self._scaling.used)).astype(bool)
        name, within = "omega_mask", floats_like(allowed.astype(float), self._scaling.used)
        if given is not None:
            name = "omega_init, within omega_mask,"
        elif mask.shape[0] == mask.shape[1] and np.diag(mask).all():
            given = floats_like(np.eye(len(mask)), within)
        else:
            sample = data.table.sample(SAMPLE).filled()
            given = masked_directions(sample, len(self.classes_), allowed, data.random)
        return MaskedMatrix(self._given_start(given * within, name), within)

    def _check_memory(self, cells: int, copies: int, what: str, mend: str) -> None:
        mean = self._scaling.mean
        needed = cells * copies * array_namespace(mean).finfo(mean.dtype).bits / 8
        if needed > (present := memory_of(mean)):
            raise ValueError(
                f"{what} needs {needed / 1e9:.1f} GB for {self.n_features_in_} columns, and the "
                f"{'GPU' if is_cupy_array(mean) else 'machine'} has {present / 1e9:.1f} GB. {mend}"
            )
