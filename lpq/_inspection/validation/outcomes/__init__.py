"""The kinds of outcome. No other code of a validation or a report knows which one it has."""

from typing import Any

from sklearn.utils import get_tags

from lpq._inspection.validation.outcomes.classes import ClassOutcome
from lpq._inspection.validation.outcomes.outcome import Outcome
from lpq._inspection.validation.outcomes.quantity import QuantityOutcome
from lpq._inspection.validation.outcomes.survival import SurvivalOutcome

OUTCOMES: dict[str | None, type[Outcome]] = {
    "classifier": ClassOutcome,
    "regressor": QuantityOutcome,
    "survival": SurvivalOutcome,
}
"""By scikit-learn's tag for the type of an estimator."""


def estimator_type(model: Any) -> str | None:
    """scikit-learn's tag, or None for what is no estimator."""
    is_estimator = not isinstance(model, type) and hasattr(model, "__sklearn_tags__")
    return get_tags(model).estimator_type if is_estimator else None


def outcome_for(model: Any, name: str) -> type[Outcome]:
    """The kind that this argument predicts."""
    if (tag := estimator_type(model)) not in OUTCOMES:
        raise TypeError(
            f"{name} must be a classifier such as lpq.GMLVQ(p=1), a regressor, or a Pipeline or a "
            f"search that ends in one, got {model!r}."
        )
    return OUTCOMES[tag]


def check_given(y: Any) -> None:
    if y is None:
        raise ValueError("This model predicts an outcome, so it needs y to be tested against.")
