"""All that a report is about."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import on_its_device, to_host
from lpq._forks import cached_property
from lpq._inspection.explanation.cases import values_and_gaps
from lpq._inspection.explanation.description import Description, describe, details_of
from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.validation.findings import FoldEffects, held_out_of
from lpq._inspection.validation.folds import LabelledTable
from lpq._inspection.validation.held_out import HeldOut
from lpq._inspection.validation.results import Validation
from lpq._printing import Table, as_objects, as_text, side_by_side

_SHOWN = 20  # columns


@dataclass(frozen=True)
class Study:
    """A fitted model, its rows, and their validation."""

    model: Any
    is_fresh: bool  # whether it was fitted for the report
    data: LabelledTable
    result: Any  # of `validate`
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
        if isinstance(self.result, Validation):
            return FoldEffects(self.result).is_spectrum
        return details_of(self.description).is_spectrum

    @cached_property
    def cells(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """In the columns and units of `description`, and which are missing."""
        pipeline = FittedPipeline.of(self.model)
        with on_its_device(pipeline.model.space.like):
            values, gaps = values_and_gaps(pipeline, self.data.X, pipeline.table(self.data.X))
        return to_host(values), to_host(gaps)

    @cached_property
    def shown(self) -> NDArray[Any]:
        """The positions there of the most important columns, in that order."""
        if (importances := self.description.importances) is None:
            return np.arange(len(self.description.feature_names))[:_SHOWN]
        return np.argsort(-importances, stable=True)[:_SHOWN]

    @property
    def held_out(self) -> HeldOut:
        return held_out_of(self.result)

    @property
    def compares_whole_rows(self) -> bool:
        return FittedPipeline.of(self.model).model.compares_whole_rows

    def names(self, positions: Any) -> NDArray[Any]:
        return as_objects(self.description.feature_names)[positions]

    def leading_cells(self, rows: NDArray[Any], columns: Any = None) -> Table:
        """Of the rows at these positions, by default in the three columns that count most."""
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
            for j in (self.shown[:3] if columns is None else columns)
            if not self.is_spectrum
        )
