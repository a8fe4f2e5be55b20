"""Fitted attributes that several estimators have, as properties to put in their class bodies."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from lpq._arrays import Array, floats_like, on_its_device
from lpq._estimators.base import Estimator, fitted_of, prototypes_of
from lpq._model.space import FeatureSpace
from lpq._training.spectrum import reported_importances, reported_relevances


def field_of(part: str, field: str) -> Any:
    """A fitted attribute that is a field of the "model" or the "state"."""
    return property(lambda estimator: getattr(getattr(fitted_of(estimator), part), field))


def read_only_prototypes(estimator: Estimator) -> Array:
    model = prototypes_of(estimator)
    with on_its_device(model.space.like):
        return model.space.encoding.decode(model.prototypes)


def _set_prototypes(estimator: Estimator, value: Any) -> None:
    model = prototypes_of(estimator)
    if not model.compares_whole_rows:
        raise AttributeError(
            "prototypes_ cannot be assigned here: this model predicts by curves and rules, which "
            "they only sum up. For prototypes of your own, use GLVQ or GRLVQ."
        )
    if model.space.encoding.special:
        value = model.space.encoding.with_changed_cells(model.prototypes, value, "prototypes_")
    estimator._fitted = replace(fitted_of(estimator), model=replace(model, prototypes=value))


def _of_metric(
    name: str, read: Callable[[FeatureSpace], Array | None], by_column: bool = False
) -> Any:
    def get(estimator: Estimator) -> Array:
        space = fitted_of(estimator).model.space
        with on_its_device(space.like):
            value = read(space)
        if value is None:
            raise AttributeError(f"This model has no {name}. See its argument metric.")
        return space.relevances_by_column(value) if by_column else value

    return property(get)


def _history(field: str) -> Any:
    def get(estimator: Estimator) -> Array:
        fitted = fitted_of(estimator)
        if (costs := getattr(fitted.state, field)) is None:
            raise AttributeError("validation_history_ comes from fit with early_stopping=True.")
        with on_its_device(like := fitted.model.space.like):
            return floats_like(costs, like)

    return property(get)


def _column_importances(estimator: Estimator) -> Array:
    model = prototypes_of(estimator)
    with on_its_device(model.space.like):
        return model.column_importances()


CONTRIBUTION_SIZES = property(_column_importances)
PROTOTYPES = property(read_only_prototypes, _set_prototypes)
RELEVANCES = _of_metric("relevances_", reported_relevances, by_column=True)
IMPORTANCES = _of_metric("relevances_", reported_importances, by_column=True)
OMEGA = _of_metric("omega_", FeatureSpace.omega)
LAMBDA = _of_metric("lambda_", FeatureSpace.relevance_matrix)
COSTS = _history("costs")
HELD_OUT_COSTS = _history("held_out_costs")
