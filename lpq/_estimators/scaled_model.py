"""What every estimator does with its input: check it against the dissimilarity, and scale it."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from lpq._arrays import Array, array_namespace, detached, floats_like, indices_like, take_rows
from lpq._blocks import blocks_of, borrowed_threads, stack_blocks
from lpq._dissimilarities.contract import Dissimilarity, overrides
from lpq._dissimilarities.declarations import Demands, skips_gaps
from lpq._dissimilarities.plain import adapted
from lpq._estimators import settings
from lpq._estimators.dissimilarity_argument import TakesDissimilarity
from lpq._estimators.labels import Labels
from lpq._inputs import (
    as_matrix,
    check_columns,
    check_same_place,
    column_names,
    first_mismatch,
    refuse_dask,
)
from lpq._metrics.metrics import Metric
from lpq._registry.names import resolve
from lpq._training.initialisation import unweighted_sample
from lpq._training.scaling import Moments, Scaling, column_moments
from lpq._training.table import Block, Rows, Table


class ScaledModel(TakesDissimilarity):
    """A dissimilarity, a metric and a scaling, for one set of columns."""

    _dissimilarity: Dissimilarity
    _demands: Demands
    _metric: Metric
    _moments: Moments
    _scaling: Scaling
    _columns: list[Any] | None

    _keeps_units: ClassVar[bool] = False  # whether an exact l_p gets the data as it is
    _cannot_learn: ClassVar[str | None] = None  # why a dissimilarity's parameters stay fixed

    @property
    def mean_(self) -> Array:
        """What is subtracted from each column."""
        check_is_fitted(self)
        return self._scaling.mean

    @property
    def scale_(self) -> Array:
        """What each column is then divided by."""
        check_is_fitted(self)
        return self._scaling.scale

    def _learns(self) -> str | None:
        """The metric that the arguments ask for: "relevances" or "matrix"."""
        return None

    @contextmanager
    def _draft(self) -> Iterator[Self]:
        """A copy to fit. The model becomes that copy only if nothing fails."""
        draft = copy.copy(self)
        # A NumPy scalar would overflow in a product, or lend its type to the arrays that it meets.
        arguments = self.get_params(deep=False).items()
        scalars = {name: given for name, given in arguments if isinstance(given, np.number)}
        draft.__dict__.update({name: given.item() for name, given in scalars.items()})
        # Overflow shows as a cost or a distance that is not finite, which has a better message.
        with borrowed_threads(), np.errstate(all="ignore"):
            yield draft
        self.__dict__ = draft.__dict__ | scalars

    def _recorded(self, X: Any) -> tuple[Array, bool]:
        """The training data as a matrix, and whether it has gaps. Its width and names are kept."""
        refuse_dask(X, f"{type(self).__name__}.fit")
        d = settings.dissimilarity_of(self)
        matrix, self._columns = detached(as_matrix(X, "X")), column_names(X)
        d = d._for_table(self._columns, matrix.shape[1])
        self._dissimilarity = d if self._cannot_learn is None else d._unlearning()
        self._demands = Demands.of(self._dissimilarity, self.dissimilarity)
        if (learns := self._learns()) is not None:
            self._demands.permit(learns, type(self).__name__, settings.without(learns, d))
        has_gaps = self._demands.check_table(matrix, self._columns)
        validate_data(self, X if self._columns else matrix, skip_check_array=True)
        return matrix, has_gaps

    def _checked(self, method: str, X: Any) -> tuple[Array, bool]:
        """New rows as a matrix, held against the training data, and whether they have gaps."""
        check_is_fitted(self)
        refuse_dask(X, "This function")
        # scikit-learn reports on names before values, and on values before the width.
        if column_names(X):
            self._check_names(X)
        matrix = detached(as_matrix(X, "X"))
        if not column_names(X):
            validate_data(self, matrix, reset=False, skip_check_array=True)
        has_gaps = self._demands.check_table(matrix, column_names(X))
        name = f"The X given to {type(self).__name__}.{method}()"
        mend = "move X, or take the model to it with lpq.convert(model, like=X)"
        check_same_place(matrix, name, self._scaling.mean, "the model", mend)
        return matrix, has_gaps

    def _check_names(self, X: Any) -> None:
        """scikit-learn's message names no column that has moved, and it skips numeric names."""
        try:
            validate_data(self, X, reset=False, skip_check_array=True)
        except ValueError as refusal:
            if not self._columns:
                raise
            mismatch = first_mismatch(list(X.columns), "X", self._columns, "the training data")
            raise ValueError(f"{refusal} {mismatch}") from None
        check_columns(X, "X", self._columns, "the training data")

    def _table(self, X: Array, has_gaps: bool, labels: Labels, mean_weight: float) -> Table:
        """The rows that have weight. Weights near 1 suit every float type."""
        rows = Block(X, indices_like(labels.codes, X), floats_like(labels.weights / mean_weight, X))
        return Table(rows, None if len(labels.kept) == X.shape[0] else labels.kept, None, has_gaps)

    def _fit_scaling(self, table: Rows) -> None:
        """Scale each group of columns as far as its dissimilarity tolerates."""
        self._moments, scalings = column_moments(table), []
        groups, learns = self._dissimilarity._groups(self.n_features_in_), bool(self._learns())
        for d, columns in groups:
            moments = Moments(*(take_rows(each, np.array(columns)) for each in self._moments))
            demands = self._demands if len(groups) == 1 else Demands(d, None)
            wanted = learns or self._dissimilarity._wants_z_scores
            steps = settings.scaling_steps(self, demands, wanted, self._keeps_units and not wanted)
            scalings.append(Scaling.of(moments, steps, learns, d.domain))
        self._scaling = Scaling.joined(scalings, [i for _, columns in groups for i in columns])

    def _adapted(self, table: Rows, mean_weight: float, metric: Metric) -> Dissimilarity:
        """The dissimilarity with its defaults set from the scaled rows, under a metric."""
        d = self._demands.dissimilarity
        if overrides(d, "adapt"):
            d = adapted(d, metric.project(unweighted_sample(table, mean_weight)))
        if d.learned and self._cannot_learn is not None:
            raise ValueError(
                f"{type(self).__name__} cannot learn {next(iter(d.learned))!r} of {self._demands}: "
                f"{self._cannot_learn}. Keep it fixed."
            )
        return d

    def _by_blocks(self, X: Array, width: int, function: Callable[[Array, int], Any]) -> Any:
        """Map scaled blocks in the model's dtype to a tuple. Floats come back in that of X."""
        xp, dtype = array_namespace(X), self._scaling.mean.dtype

        def of_rows(rows: slice) -> tuple[Array, ...]:
            block = xp.astype(self._scaling(X[rows, :]), dtype, copy=False)
            return tuple(
                xp.astype(result, X.dtype, copy=False) if result.dtype == dtype else result
                for result in function(block, rows.start)
            )

        with np.errstate(all="ignore"):
            return stack_blocks(of_rows, blocks_of(X, width), X)

    def _forget(self) -> None:
        """Drop the attributes of an earlier fit."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.array_api_support = True
        with suppress(ValueError, TypeError):  # `fit` reports a bad argument
            is_lp = settings.is_shorthand(self)  # which needs no plugin loaded
            tags.input_tags.allow_nan = is_lp or skips_gaps(resolve(self.dissimilarity))
        if tags.transformer_tags is not None:
            tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
