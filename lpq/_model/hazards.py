"""The model of `Survival`: a row's hazard is a baseline, times e to the power of its risk."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import ON_HOST, Array, array_namespace, floats_like
from lpq._model.prototypes import Distances
from lpq._model.quantities import SparseQuantity
from lpq._model.tables import titled
from lpq._model.verdicts import HazardVerdicts, Verdicts
from lpq._printing import Table
from lpq._table.events import step_at
from lpq._table.matrices import InputTable


@dataclass(frozen=True, kw_only=True, eq=False)
class SparseHazards(SparseQuantity):
    """The risk of the average row is 0."""

    times: NDArray[Any] = field(metadata=ON_HOST)  # of events, and last the longest follow-up
    hazards: NDArray[Any] = field(
        metadata=ON_HOST
    )  # the cumulative baseline, from each of those on
    # For each prototype, the Kaplan–Meier curve of its rows. It is NaN once none is followed.
    curves: NDArray[Any] = field(metadata=ON_HOST)

    @property
    def offers(self) -> frozenset[str]:
        return frozenset({"effects", "survival curves"})

    @property
    def verdicts(self) -> Verdicts:
        return HazardVerdicts()

    @property
    def ends_at_range(self) -> bool:
        return True

    def survival(self, table: InputTable, times: NDArray[Any]) -> Array:
        """For each row and time, the probability that it has had no event until then."""
        hazards = step_at(self.times, self.hazards, times, 0.0)
        return self.from_distances(table, lambda D: self._survival(D, hazards))

    def answers(self, block: Array, D: Distances) -> dict[str, Array]:
        return self.main_answers(block, D) | {"survival": self._survival(D, self.hazards)}

    def tables(self) -> dict[str, Table]:
        table = Table({"time": self.times, "cumulative hazard": self.hazards})
        table |= titled("Kaplan–Meier", range(len(self.curves)), self.curves.T)
        return super().tables() | {"survival": table}

    def _survival(self, D: Distances, hazards: NDArray[Any]) -> Array:
        xp = array_namespace(D.raw)
        return xp.exp(-xp.exp(D.raw) * floats_like(np.array(hazards), D.raw))
