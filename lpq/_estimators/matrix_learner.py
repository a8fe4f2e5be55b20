"""The arguments and attributes of a learned matrix Ω, and where it starts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from array_api_compat import is_cupy_array
from numpy.typing import NDArray

from lpq._arguments import check_count, warn
from lpq._arrays import (
    Array,
    array_namespace,
    floats_like,
    memory_of,
    nonzero_or_one,
    to_host,
)
from lpq._blocks import SAMPLE
from lpq._estimators.data import Data
from lpq._estimators.metric_learner import MetricLearner
from lpq._inputs import as_parameter
from lpq._metrics.local import Local
from lpq._metrics.metrics import (
    MaskedMatrix,
    Matrix,
    SpanMatrix,
)
from lpq._training.directions import identity_matrix, leading_directions, masked_directions
from lpq._training.solvers.lbfgs import MEMORY


@dataclass(kw_only=True, eq=False, repr=False)
class MatrixLearner(MetricLearner):
    """One that can learn a matrix. `GMLVQ` documents the arguments."""

    n_components: int | None = None
    omega_init: Any = None
    omega_mask: Any = None

    @property
    def omega_(self) -> Array:
        """The matrix that is applied to the scaled features. A wide one is built on demand."""
        metric, parts = self._learned(Matrix, "omega_"), self._metric.parts
        cells = len(parts) * parts[0].components * self.n_features_in_
        self._check_memory(cells, 3, "omega_", "Use transform.")
        omegas = [part.omega() for part in parts]
        return array_namespace(*omegas).stack(omegas) if isinstance(metric, Local) else omegas[0]

    @property
    def lambda_(self) -> Array:
        """ΩᵀΩ, scaled to trace 1. It is built on demand."""
        self._learned(Matrix, "lambda_")
        cells = len(self._metric.parts) * self.n_features_in_**2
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
        copies = (10 + (2 * MEMORY if self.solver == "lbfgs" else 0)) * self._metric_count()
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
