"""What a counterfactual is to reach: another label, or a value of a quantity."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arguments import listed
from lpq._arrays import to_host
from lpq._model.prototypes import Distances


@dataclass(frozen=True)
class Labels:
    """A row succeeds where the least of its standings is a wanted one."""

    model: Any
    wanted: NDArray[Any]  # for each row and standing

    def standings(self, row: int, D: Distances) -> NDArray[Any]:
        return self.model.standings(D)

    def reached(self, answers: NDArray[Any]) -> NDArray[Any]:
        """For what `predict` gives for each row."""
        return (self.wanted & (self.model.host_labels() == answers[:, None])).any(axis=1)


@dataclass(frozen=True)
class Values(Labels):
    """Its two standings are the value and the output. The first is less once that is passed."""

    values: NDArray[Any]
    ways: NDArray[Any]  # 1 where the prediction must rise, and −1 where it must fall

    def standings(self, row: int, D: Distances) -> NDArray[Any]:
        goal = self.model.as_raw(self.values[row : row + 1])
        raw = self.model.raw(D)
        return self.ways[row] * np.c_[np.broadcast_to(goal, raw.shape), raw]

    def reached(self, answers: NDArray[Any]) -> NDArray[Any]:
        return self.ways * (answers - self.values) >= 0


def goals_of(model: Any, label: Any, answers: NDArray[Any]) -> Labels:
    """From the argument `label`, and what `predict` gives for the rows as they are."""
    asked = [label] * len(answers) if np.ndim(label) == 0 else to_host(label).tolist()
    if len(asked) != len(answers):
        raise ValueError(
            f"X has {len(answers)} rows and label has {len(asked)}. Give one, or one a row."
        )
    if "labels" not in model.offers:
        if not all(
            isinstance(each, int | float | np.number) and np.isfinite(each) for each in asked
        ):
            raise ValueError(
                "A regressor needs the value to reach, as in counterfactual(model, X, 100), got "
                f"{label!r}."
            )
        values = np.array(asked, float)
        wanted = np.tile([True, False], (len(asked), 1))
        return Values(model, wanted, values, np.where(values >= answers, 1, -1))
    labels = model.host_labels()
    if label is None:
        return Labels(model, labels != answers[:, None])
    wanted = np.array([[each == own for own in labels] for each in asked], bool)
    if not (is_known := wanted.any(axis=1)).all():
        raise ValueError(
            f"label={asked[is_known.argmin()]!r} is none of the model's labels. Choose among "
            f"{listed(np.unique(labels).tolist())}."
        )
    return Labels(model, wanted)
