"""What a model is for. That decides its labels, its prototypes, and what follows training."""

from abc import ABC, abstractmethod
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace
from lpq._model.prototypes import Distances, Prototypes
from lpq._model.space import FeatureSpace
from lpq._table.classes import EncodedLabels
from lpq._training.data import TrainingData
from lpq._training.state import Fit

Stage: TypeAlias = Literal["untrained", "interim", "batch", "trained"]
"""After `max_iter=0`, for a callback, after `partial_fit`, and after any other `fit`."""

SCALE_IT = "Pass standardize=True, scale the data, or declare what the dissimilarity tolerates."


class Task(ABC):
    """`Classification` or `Clustering`."""

    @property
    def grows(self) -> bool:
        """Whether the numbers of prototypes are found by trial fits, and not by `counts`."""
        return False

    @abstractmethod
    def encode(
        self, y: Any, rows: int, sample_weight: Any, classes: NDArray[Any] | None
    ) -> EncodedLabels:
        """Check labels and weights. `classes` are those that the model has, or is to have."""

    @abstractmethod
    def check(self, data: TrainingData, *, is_first: bool, is_batch: bool) -> None:
        """Refuse rows that do not suffice."""

    @abstractmethod
    def counts(self, data: TrainingData) -> list[int]:
        """How many prototypes each class gets."""

    @abstractmethod
    def model(
        self, space: FeatureSpace, prototypes: Array, counts: list[int], data: TrainingData
    ) -> Prototypes:
        """The model with these starting prototypes."""

    @abstractmethod
    def finish(self, fit: Fit, data: TrainingData, stage: Stage, refit: Any = None) -> Fit:
        """Add what follows from a trained model and its rows, and warn of a poor one.

        `refit` would make such a model from other `TrainingData`.
        """


def check_finite(space: FeatureSpace, D: Distances) -> None:
    """Refuse a model that cannot even measure its own training rows."""
    xp = array_namespace(D.values)
    if not xp.all(xp.isfinite(D.values)):
        raise ValueError(f"{space.requirements} is not finite for some training rows. {SCALE_IT}")
