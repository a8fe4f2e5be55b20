"""`explain` for a `Regressor`: the prototypes behind a prediction, and what each column adds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, to_host
from lpq._inspection.cases import Case, Cases, cases_of, largest_of, row_of
from lpq._inspection.pipelines import FittedPipeline
from lpq._model.prototypes import Distances
from lpq._model.quantities import Quantities
from lpq._printing import Table, as_objects, short_text

_NAMED, _NOTABLE = 3, 0.05  # prototypes in a line, and the least weight of one


@dataclass(frozen=True, repr=False, eq=False)
class RegressionExplanation(Cases):
    """What `explain` returns for a `Regressor`. It prints as a table.

    Attributes
    ----------
    prediction : array of shape (n_rows,)
        `base` plus the row's `additions`.
    weights : array of shape (n_rows, n_prototypes)
        How far the prediction rests on each prototype. Each row adds up to 1.
    base : array of shape (n_rows,)
        The prototypes' values under those weights.
    additions : array of shape (n_rows, n_features)
        In the unit of y: each cell's differences from the prototypes, times their slopes. A missing
        cell counts as the model estimates it. A column can also act by moving the weights.
    feature_names, row_ids, values, missing, prototypes, units_after
        As for a classifier.
    """

    prediction: Array
    weights: Array
    base: Array
    additions: Array

    def row(self, position: Any) -> Table:
        """One row's case: what each "feature" "adds", its "value", and the "main" prototype's."""
        i = self._position(position)
        weights, numbers = row_of(self.weights, i), (self.prediction, self.base)
        prediction, base = (short_text(row_of(each, i)) for each in numbers)
        heading = (
            f"row {self.row_ids[i]}: {prediction}, from {base} at the prototypes {_text(weights)}"
        )
        columns = self._columns(i, "adds", self.additions, main=int(weights.argmax()))
        return Case(columns, heading)

    def __repr__(self) -> str:
        table = Table(
            row=self.row_ids, prediction=to_host(self.prediction), base=to_host(self.base)
        )
        table["prototypes"] = as_objects(map(_text, to_host(self.weights)))
        table["largest additions"] = largest_of(self.additions, self.feature_names)
        return repr(table)


def explain_regression(
    pipeline: FittedPipeline, model: Quantities, X: Any
) -> RegressionExplanation:
    def of_block(block: Array, D: Distances, _: int) -> tuple[Array, ...]:
        prediction, additions = model.predictions(block, D), model.contributions(block, D)
        return prediction, model.weights(D), 0 * prediction + model.baseline(), additions[:, :, 0]

    table = pipeline.table(X)
    return RegressionExplanation(*model.map_rows(table, of_block), **cases_of(pipeline, X, table))


def _text(weights: NDArray[Any]) -> str:
    first = np.argsort(-weights, stable=True)[:_NAMED]
    return ", ".join(f"{k} ({weights[k]:.0%})" for k in first if weights[k] >= _NOTABLE)
