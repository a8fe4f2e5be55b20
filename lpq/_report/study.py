"""All that a report is about."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import on_its_device, to_host
from lpq._forks import cached_property
from lpq._inspection.cases import values_and_gaps
from lpq._inspection.description import Description, describe
from lpq._inspection.findings import held_out_of
from lpq._inspection.folds import LabelledTable
from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.spectra import is_spectrum
from lpq._printing import Table, as_objects, as_text, side_by_side

_SHOWN, WORST = 20, 10  # the most columns, and the most mistakes


@dataclass(frozen=True)
class Study:
    """A fitted model, its rows, and their validation."""

    model: Any
    data: LabelledTable
    result: Any
    threshold: float | None
    warnings: list[str]

    def title(self, y: Any) -> str:
        name = getattr(y, "name", None)
        return f"A prototype model of {as_text(name)}" if name else "A prototype model"

    @cached_property
    def description(self) -> Description:
        return describe(self.model, self.data.X)

    @cached_property
    def is_spectrum(self) -> bool:
        return is_spectrum(self.result.feature_names, self.result.prototypes)

    @cached_property
    def cells(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """In the columns and units of `description`, and which are missing."""
        pipeline = FittedPipeline.of(self.model)
        with on_its_device(pipeline.model.space.like):
            values, gaps = values_and_gaps(pipeline, self.data.X, pipeline.table(self.data.X))
        return to_host(values), to_host(gaps)

    @cached_property
    def shown(self) -> NDArray[Any]:
        """The positions there of the columns that count most in the validation, in that order."""
        ranks = {name: rank for rank, name in enumerate(self.result.findings()["feature"])}
        order = [ranks.get(name, len(ranks)) for name in self.description.feature_names]
        return np.argsort(order, stable=True)[:_SHOWN]

    @property
    def held_out_rows(self) -> NDArray[Any]:
        """The positions in X of those in the validation's `predictions`."""
        return np.unique(held_out_of(self.result).rows)

    def names(self, positions: Any) -> NDArray[Any]:
        return as_objects(self.description.feature_names)[positions]

    def leading_cells(self, rows: NDArray[Any]) -> Table:
        """Of the rows at these positions, in the three columns that count most."""
        values, gaps = self.cells
        return Table(
            (
                f"{as_text(self.names(j))} ",  # the space keeps it apart from lpq's own titles
                np.where(
                    gaps[rows, j],
                    "missing",
                    as_objects(side_by_side(values[rows, j : j + 1])[:, 0]),
                ),
            )
            for j in self.shown[: 0 if self.is_spectrum else 3]
        )
