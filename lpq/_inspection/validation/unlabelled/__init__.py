"""Validating a model that learns without an outcome: a clusterer or a detector."""

from collections.abc import Callable
from typing import Any, TypeAlias

from lpq._inspection.validation.outcomes import estimator_type
from lpq._inspection.validation.unlabelled.alarms import AlarmValidation, validate_detector
from lpq._inspection.validation.unlabelled.clusters import ClusterValidation, validate_clusterer

UnlabelledValidation: TypeAlias = AlarmValidation | ClusterValidation

_BY_TYPE: dict[str | None, Callable[..., UnlabelledValidation]] = {
    "clusterer": validate_clusterer,
    "outlier_detector": validate_detector,
}


def validator_for(model: Any) -> Callable[..., UnlabelledValidation] | None:
    """From the model and its `Rows`. A model of an outcome has none."""
    return _BY_TYPE.get(estimator_type(model))
