"""A table without an outcome, and how it is to be resampled."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from lpq._inspection.validation.folds import Fold, LabelledTable, in_parallel
from lpq._inspection.validation.outcomes.quantity import QuantityOutcome
from lpq._table.labels import as_labels, warn_if_misaligned
from lpq._table.reading import without_empty_rows


@dataclass(frozen=True)
class UnlabelledTable:
    """The fields after `known` are the arguments of `validate`."""

    data: LabelledTable
    known: NDArray[Any] | None  # labels that no fit gets
    cv: Any
    n_jobs: int | None
    random: np.random.RandomState
    verbose: bool

    @classmethod
    def of(
        cls, X: Any, y: Any, groups: Any, cv: Any, n_jobs: Any, random_state: Any, verbose: bool
    ) -> Self:
        X, y, groups = without_empty_rows(X, y, groups)
        warn_if_misaligned(X, y=y)
        count = X.shape[0] if hasattr(X, "shape") else len(X)
        known = None if y is None else as_labels(y)
        if known is not None and len(known) != count:
            raise ValueError(f"y has {len(known)} labels, and X {count} rows. Leave y out.")
        # Such a model ignores y. A quantity stands in, since its folds have no strata.
        data = LabelledTable.of(X, np.arange(count, dtype=float), groups, None, QuantityOutcome)
        return cls(data, known, cv, n_jobs, check_random_state(random_state), verbose)

    def each(self, function: Callable[..., Any], model: Any, folds: list[Fold]) -> list[Any]:
        """What the function gives for the model, `data` and each fold."""
        jobs = [(model, self.data, fold) for fold in folds]
        return list(in_parallel(function, jobs, "Validating", self.n_jobs, self.verbose))
