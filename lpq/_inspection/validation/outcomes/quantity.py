"""The outcome of a regressor. `HeldOut.scores` are the ends of its intervals, if it has any."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

from lpq._arrays import to_host
from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.validation.held_out import HeldOut
from lpq._inspection.validation.outcomes.outcome import Outcome, Score
from lpq._inspection.validation.recalibration import of_quantity
from lpq._model.likelihoods import Quantile, Tweedie
from lpq._printing import Table, table_of
from lpq._table.labels import as_targets
from lpq._training.targets import check_domain


@dataclass(frozen=True, eq=False)
class QuantityOutcome(Outcome):
    """A model with scikit-learn's argument `loss` is judged by that too."""

    power: float | None = None  # of the deviance
    quantile: float | None = None

    SCORES: ClassVar = {
        "deviance": Score("deviance", "the mean deviance of the model's loss", has_unit=True),
        "pinball": Score("pinball loss", "the mean loss of a quantile", has_unit=True),
        "d2": Score("D²", "the share of that loss that is explained"),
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

    def asked_of(self, model: Any, time: float | None) -> Self:
        final = FittedPipeline.of(model).final
        while not hasattr(final, "loss") and hasattr(final, "estimator"):  # a search
            final = FittedPipeline.of(final.estimator).final
        loss = str(getattr(final, "loss", None))
        power = {"poisson": 1, "gamma": 2, "tweedie": getattr(final, "power", None)}.get(loss)
        level = {"absolute_error": 0.5, "quantile": getattr(final, "quantile", None)}.get(loss)
        if power is not None:
            check_domain(self.truth, np.ones(len(self.truth)), power)
        return replace(super().asked_of(model, time), power=power, quantile=level)

    @property
    def takes_counts(self) -> bool:
        return self.power is None  # or else a weight is an exposure

    def answers(self, model: Any, rows: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        predicted = to_host(model.predict(rows)).astype(float).ravel()
        pipeline = FittedPipeline.of(model)
        if not (pipeline.has_prototypes and "intervals" in pipeline.model.offers):
            return predicted, np.empty((len(predicted), 0))
        return predicted, to_host(pipeline.final.predict_interval(pipeline.transform(rows)))

    def constant(self, held: HeldOut) -> HeldOut:
        weights = held.cases.weights
        best = np.average(held.truth, weights=weights)
        if self.quantile is not None:
            best = Quantile(self.quantile).constant(held.truth, weights)[0]
        return replace(held, predicted=np.full(len(held.truth), best), scores=held.scores[:, :0])

    def losses(self, held: HeldOut) -> NDArray[Any]:
        predicted = held.predicted[:, None]
        truth = held.truth
        if self.power is not None:
            unit = truth.mean() or 1  # the likelihood takes targets of about 1
            logs = np.log(np.maximum(predicted / unit, np.finfo(float).tiny))
            return Tweedie(self.power).deviances(logs, truth / unit) * unit ** (2 - self.power)
        if self.quantile is not None:
            return Quantile(self.quantile).losses(predicted, truth)
        return (truth - held.predicted) ** 2

    def scores(self, held: HeldOut) -> dict[str, float]:
        pair = (held.truth, held.predicted)
        weighted = {"sample_weight": held.cases.weights}
        scores = {}
        if name := self._own_score:
            both = (self.losses(each) for each in (held, self.constant(held)))
            scores[name], whole = (np.average(each, weights=held.cases.weights) for each in both)
            scores["d2"] = 1 - scores[name] / whole if whole else np.nan
        scores |= {
            "r2": metrics.r2_score(*pair, **weighted) if np.ptp(held.truth) else np.nan,
            "rmse": metrics.root_mean_squared_error(*pair, **weighted),
            "mae": metrics.mean_absolute_error(*pair, **weighted),
        }
        if held.scores.size:
            is_held = (held.scores[:, 0] <= held.truth) & (held.truth <= held.scores[:, 1])
            scores["coverage"] = np.average(is_held, weights=held.cases.weights)
        return {name: float(score) for name, score in scores.items()}

    @property
    def _own_score(self) -> str:
        return "deviance" if self.power is not None else "pinball" * (self.quantile is not None)

    def recalibration(self, held: HeldOut) -> Table | None:
        if self.quantile is not None:  # it is not meant to meet the mean
            return None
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
        ours = self.scores(held)
        theirs = self.scores(self.constant(held))
        if name := self._own_score:
            score = self.SCORES[name]
            constant = "mean" if name == "deviance" else "quantile"
            return (
                f"the model's {score.title} was {score.text(ours[name])}. Always answering with "
                f"the {constant} of those rows would give {score.text(theirs[name])}."
            )
        error, of_the_mean = (self.SCORES["rmse"].text(each["rmse"]) for each in (ours, theirs))
        text = (
            f"the model's typical error (RMSE) was {error}. Always answering with the mean of "
            f"those rows would err by {of_the_mean}."
        )
        if ours["r2"] > 0:
            text += f" So it explains {ours['r2']:.1%} of the variance (R²)."
        return f"{text} Its 90% intervals held {ours['coverage']:.1%} of the rows."
