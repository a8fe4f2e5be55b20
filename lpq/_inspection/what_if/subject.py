"""The model and the rows in question, in NumPy, with the cells that may change."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lpq._arguments import listed
from lpq._arrays import on_its_device, to_host
from lpq._inspection.explanation.cases import values_and_gaps
from lpq._inspection.pipelines import FittedPipeline
from lpq._model.prototypes import Prototypes
from lpq._table.frames import column_names, row_ids


@dataclass(frozen=True)
class ModelInQuestion:
    """Columns are those of X that reach the model, in the model's order."""

    pipeline: FittedPipeline
    model: Prototypes
    names: list[Any]
    places: list[int]  # their positions in X, or −1 for an ID that X need not have
    rows: NDArray[Any]  # encoded, and in the model's dtype
    cells: NDArray[Any]  # as the user gave them
    is_free: NDArray[Any]  # for each of those: neither missing nor in a fixed column
    ids: NDArray[Any]

    @classmethod
    def of(cls, model: Any, X: Any, fixed: Any, caller: str, offer: str = "labels") -> Self:
        pipeline = FittedPipeline.offering(offer, model, caller)
        names = pipeline.columns(X).kept_names
        if (step := pipeline.prototypes()[1]) is not None:
            raise ValueError(
                f"{caller} cannot go back through the step {step!r} to the columns of X. Pass the "
                "last step alone, and X as that gets it: model[-1] and model[:-1].transform(X)."
            )
        with on_its_device(pipeline.model.space.like):
            pipeline.model.space.check(table := pipeline.table(X))
            cells, has_gap = map(to_host, values_and_gaps(pipeline, X, table))
        on_host = pipeline.converted(to_host(pipeline.model.space.like))
        rows = to_host(table.values).astype(on_host.space.like.dtype)
        places = _places(names, X, pipeline)
        is_free = ~(has_gap | np.isin(places, _positions(fixed, column_names(X), pipeline)))
        return cls(pipeline, on_host, names, places, rows, cells, is_free, row_ids(X, len(rows)))


def _places(names: list[Any], X: Any, pipeline: FittedPipeline) -> list[int]:
    table, positions = pipeline.origin(X)
    if table is X:
        return positions
    places = {name: place for place, name in enumerate(column_names(X) or [])}
    return [places.get(name, -1) for name in names]


def _positions(fixed: Any, names: list[Any] | None, pipeline: FittedPipeline) -> list[int]:
    """A frame's columns are given by name, and an array's by position."""
    asked = [fixed] if np.isscalar(fixed) else [] if fixed is None else list(fixed)
    known = names or list(range(len(pipeline.input_names())))
    if unknown := [each for each in asked if each not in known or type(each) in (bool, np.bool_)]:
        if alike := [name for name in names or [] if str(name).startswith(f"{unknown[0]!s}_")]:
            raise ValueError(f"X has no column {unknown[0]!r}. Give its dummies: {listed(alike)}.")
        raise ValueError(
            f"fixed has {listed(unknown)}, but the columns of X are {listed(known)}. Give them by "
            f"{'name' if names else 'position'}."
        )
    return [known.index(column) for column in asked]
