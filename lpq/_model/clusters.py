"""The model of `Clusterer`: a classifier of curves, whose classes are the clusters."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from lpq._arrays import ON_HOST, Array
from lpq._model.profiles import Profiles
from lpq._model.sparse import SparseClassifier
from lpq._model.verdicts import LabelVerdicts, Verdicts


@dataclass(frozen=True, kw_only=True, eq=False)
class Clusters(SparseClassifier):
    """A missing cell drops out of the likelihood, so it speaks for no cluster."""

    profiles: Profiles = field(metadata=ON_HOST)
    sizes: NDArray[Any] = field(metadata=ON_HOST)  # in training rows
    stability: NDArray[Any] = field(metadata=ON_HOST)
    assignments: Array = None  # of the training rows

    @property
    def verdicts(self) -> Verdicts:
        names = tuple(f"cluster {k}" for k in range(len(self.classes)))
        own: dict[str, Any] = {"of_prototypes": self.host_labels(), "noun": "cluster "}
        if len(names) == 2:
            return LabelVerdicts(f"the log-odds of {names[1]}", **own)
        return LabelVerdicts("a cluster's log-odds", names, **own)
