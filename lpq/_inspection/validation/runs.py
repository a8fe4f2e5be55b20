"""One run of a validation: a fit on a fold, and all that is kept of it."""

from typing import Any, NamedTuple

from numpy.typing import NDArray
from sklearn.base import clone

from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.validation.folds import Fold, LabelledTable, last_step
from lpq._inspection.validation.held_out import HeldOut
from lpq._inspection.validation.learning_curves import CurveRecorder, calls_back
from lpq._inspection.validation.uses import RunFindings, run_findings


class Run(NamedTuple):
    held_out: HeldOut
    score: float | None  # by the scorer that it was given
    best_params: dict[str, Any] | None
    curves: NDArray[Any] | None = None  # a row an iteration: cost, training error and test error
    findings: RunFindings | None = None


def run(model: Any, data: LabelledTable, fold: Fold, in_depth: bool, scorer: Any = None) -> Run:
    """Without `in_depth`, there are neither curves nor findings."""
    train, test = fold
    model = clone(model)
    rows = data.given_to(model, train, train)
    recorder = CurveRecorder(data, fold, lambda: FittedPipeline.of(model)) if in_depth else None
    if recorder is not None:
        recorder.attach(last_step(model))
    pipeline = FittedPipeline.of(data.fitted(model, rows, train))
    curves = findings = None
    if recorder is not None and pipeline.has_prototypes:
        seen = pipeline.transform(rows)
        findings = run_findings(pipeline, seen, data, train)
        if calls_back(recorded := pipeline.final):
            if not recorder.is_attached:  # a search fitted it, so the fit is repeated
                recorded = data.fitted(recorder.attach(clone(recorded)), seen, train)
            curves = recorder.curves(recorded)
    found = run_of_fitted(model, data, data.given_to(model, test, train), test, scorer)
    return found._replace(curves=curves, findings=findings)


def run_of_fitted(
    model: Any, data: LabelledTable, rows: Any, positions: NDArray[Any], scorer: Any = None
) -> Run:
    """The run of a fitted model on the `rows` at these positions."""
    searches = (each for each in (model, last_step(model)) if hasattr(each, "best_params_"))
    return Run(
        held_out=data.held_out(model, rows, positions),
        score=None if scorer is None else data.scored(scorer, model, rows, positions),
        best_params=next((search.best_params_ for search in searches), None),
    )
