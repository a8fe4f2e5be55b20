"""From the X, y and weights of `fit` or `partial_fit` to `Data`, for a new or a fitted model."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from array_api_compat import is_dask_array
from sklearn.utils import check_random_state

from lpq._arguments import warn
from lpq._arrays import Array, as_dtype_of, to_host
from lpq._blocks import SAMPLE
from lpq._dissimilarities.lp import Lp
from lpq._estimators import settings
from lpq._estimators.data import Data
from lpq._estimators.labels import Labels
from lpq._estimators.lazy import stand_in
from lpq._estimators.prototype_model import PrototypeModel
from lpq._inputs import column_label
from lpq._training.solvers.stochastic import HEAVIEST
from lpq._training.table import Rows, Table


class ReadingModel(PrototypeModel, ABC):
    """A `PrototypeModel` that can start on a table in memory or in chunks, or go on with one."""

    random_state: int | np.random.RandomState | None
    _is_streamed = False  # whether `partial_fit` started the model

    @abstractmethod
    def _labels(self, X: Any, y: Any, rows: int, sample_weight: Any, classes: Any) -> Labels:
        """Check labels and weights. `classes` are those of `partial_fit`, if it has any."""

    @abstractmethod
    def _settle_counts(self, data: Data, labels: Labels, y: Any) -> None:
        """Set `_counts`, and whatever follows from them."""

    def _read(
        self, X: Any, y: Any, weights: Any, classes: Any, resumes: bool, *, is_batch: bool = False
    ) -> Data:
        """Check the table, and set the attributes that training does not change."""
        is_chunked = is_dask_array(X)
        given = stand_in(X) if is_chunked else X
        if resumes:
            settings.check_same_structure(self, self._structure)
            if isinstance(d := settings.dissimilarity_of(self), Lp):
                self._dissimilarity = d  # p may change between fits
            matrix, has_gaps = self._checked("partial_fit" if is_batch else "fit", given)
            matrix = as_dtype_of(matrix, self.prototypes_)
        else:
            self._forget()
            self._is_streamed = is_batch
            matrix, has_gaps = self._recorded(given)
            self._structure: dict[str, str] = settings.structure_of(self)
        table: Rows
        if is_chunked:
            table, labels, unit = self._read_chunks(X, y, weights, classes, matrix)
        else:
            labels = self._labels(X, y, matrix.shape[0], weights, classes)
            unit = float(labels.weights.sum() / len(labels.kept))
            if resumes and is_batch:  # batches share a scale, as far as their steps can bear it
                unit = max(self._weight_unit, unit / HEAVIEST)
            table = self._table(matrix, has_gaps, labels, unit)
        if not (resumes and is_batch):
            self._weight_unit: float = unit
        if not resumes:
            self._fit_scaling(table)
        table = table.scaled(self._scaling)
        if len(table) <= SAMPLE and not (is_batch or is_chunked):  # so a seed draws the same rows
            table = Table(table.sample(SAMPLE).in_order(), has_gaps=table.has_gaps)
        data = Data(
            table,
            max(unit, 1.0),  # weights that sum to 1 are not one row
            check_random_state(self.random_state),
            *((X, None) if is_chunked else (matrix, labels.weights)),
        )
        if resumes:
            self._check_sequel(data, is_batch)
        else:
            self._settle_counts(data, labels, y._meta if is_dask_array(y) else y)
        return data

    def _read_chunks(
        self, X: Any, y: Any, weights: Any, classes: Any, like: Array
    ) -> tuple[Rows, Labels, float]:
        from lpq._estimators.chunks import check_settings, read_chunks

        def encode(labels: Any, totals: Any) -> Labels:
            return self._labels(None, None if y is None else labels, len(labels), totals, classes)

        check_settings(self)
        return read_chunks(X, y, weights, self._demands, like, encode)

    def _check_sequel(self, data: Data, is_batch: bool) -> None:
        """Hold the rows that a fitted model goes on with against its first ones."""
        is_empty = to_host(self._moments.weight) == 0
        if is_empty.any() and (is_new := is_empty & data.observed(len(self._counts)).any(0)).any():
            column = column_label(self._columns, int(is_new.argmax()))
            warn(
                f"Column {column} was empty in the model's first rows, "
                "so it has no scale and stays ignored. To use it, start anew."
            )
