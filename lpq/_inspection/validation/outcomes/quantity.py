"""The outcome of a regressor. `HeldOut.scores` are the ends of its intervals, if it has any."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

from lpq._arrays import to_host
from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.validation.held_out import HeldOut
from lpq._inspection.validation.outcomes.outcome import Outcome, Score
from lpq._inspection.validation.recalibration import of_quantity
from lpq._printing import Table, table_of
from lpq._table.labels import as_targets


class QuantityOutcome(Outcome):
    SCORES: ClassVar = {
        "r2": Score("R²", "the share of the variance that is explained"),
        "rmse": Score("RMSE", "the root of the mean squared error", has_unit=True),
        "mae": Score("MAE", "the mean size of an error", has_unit=True),
        "coverage": Score("in 90 % intervals", "the share of the rows within their interval"),
    }
    RANKINGS = ("r2",)
    CONSTANT = "the mean"
    PICTURES: ClassVar = {
        "predictions": "Predicted against observed. On the line, a prediction is exact.",
        "residuals": "The errors. A bend is something that the model misses, and a funnel means "
        "that it errs more at one end.",
    }
    CAUTIONS = (
        "An interval is made to hold for nine in ten rows like those of training. Some kinds of "
        "row may be missed more often: look for a funnel in the residuals.",
    )

    @classmethod
    def read(cls, y: Any, rows: int, model: Any = None) -> Self:
        return cls(as_targets(y, rows), np.zeros(1), np.zeros(rows, int))

    def answers(self, model: Any, rows: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        predicted = to_host(model.predict(rows)).astype(float).ravel()
        pipeline = FittedPipeline.of(model)
        if not (pipeline.has_prototypes and "intervals" in pipeline.model.offers):
            return predicted, np.empty((len(predicted), 0))
        return predicted, to_host(pipeline.final.predict_interval(pipeline.transform(rows)))

    def constant(self, held: HeldOut) -> HeldOut:
        mean = np.average(held.truth, weights=held.cases.weights)
        return replace(held, predicted=np.full(len(held.truth), mean), scores=held.scores[:, :0])

    def losses(self, held: HeldOut) -> NDArray[Any]:
        return (held.truth - held.predicted) ** 2

    def scores(self, held: HeldOut) -> dict[str, float]:
        pair, weighted = (held.truth, held.predicted), {"sample_weight": held.cases.weights}
        scores = {
            "r2": metrics.r2_score(*pair, **weighted) if np.ptp(held.truth) else np.nan,
            "rmse": metrics.root_mean_squared_error(*pair, **weighted),
            "mae": metrics.mean_absolute_error(*pair, **weighted),
        }
        if held.scores.size:
            is_held = (held.scores[:, 0] <= held.truth) & (held.truth <= held.scores[:, 1])
            scores["coverage"] = np.average(is_held, weights=held.cases.weights)
        return {name: float(score) for name, score in scores.items()}

    def recalibration(self, held: HeldOut) -> Table:
        return table_of([of_quantity(held.truth, held.predicted, held.cases)])

    def figures(self, held: HeldOut) -> dict[str, Any]:
        pooled = self.scores(held)
        return {"pooled_r2": pooled["r2"], "coverage": pooled.get("coverage")}

    def predictions(self, held: HeldOut) -> Table:
        table = super().predictions(held)
        table["residual"] = table["true"] - table["predicted"]
        if held.scores.size:
            table["low"], table["high"] = held.by_row(held.scores).T
        return table

    def headline(self, held: HeldOut) -> str:
        ours, theirs = self.scores(held), self.scores(self.constant(held))
        error, of_the_mean = (self.SCORES["rmse"].text(each["rmse"]) for each in (ours, theirs))
        text = (
            f"the model's typical error (RMSE) was {error}. Always answering with the mean of "
            f"those rows would err by {of_the_mean}."
        )
        if ours["r2"] > 0:
            text += f" So it explains {ours['r2']:.1%} of the variance (R²)."
        return f"{text} Its 90% intervals held {ours['coverage']:.1%} of the rows."
