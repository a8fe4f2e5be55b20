"""How often a detector calls rows odd that it has not seen."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from lpq._arguments import listed
from lpq._arrays import to_host
from lpq._inspection.validation.cohort import Protocol
from lpq._inspection.validation.folds import Fold, LabelledTable, last_step
from lpq._inspection.validation.intervals import Cases, share_interval
from lpq._inspection.validation.unlabelled.rows import UnlabelledTable
from lpq._printing import Table, as_frames

Run = tuple[NDArray[Any], NDArray[Any]]
"""The positions of the rows that were tested, and their `decision_function`."""


class AlarmValidation:
    """What `validate` returns for a detector. It prints as a short report. All arrays are NumPy's.

    Attributes
    ----------
    is_refitted, protocol
        As in `Validation`.
    false_alarm_rate, false_alarm_interval : float and pair of floats
        The share of the genuine test rows that were called odd, and its 95 % interval. Without y,
        all rows count as genuine.
    detection_rate, detection_interval, auc : float, pair of floats and float, or None
        If y marks some rows as odd: the share of those that were found, its interval, and the
        chance that one of them scores odder than a genuine row.
    predictions : dict of arrays
        For each "row" that was tested: whether it is "genuine", the share of its runs in which it
        was called "odd", and its mean "decision", which is negative beyond the limit.
    """

    def __init__(
        self, model: Any, data: LabelledTable, is_genuine: Any, runs: list[Run], protocol: Protocol
    ) -> None:
        self.is_refitted = protocol.refits
        self.protocol = protocol.statement
        self._asked = getattr(last_step(model), "false_alarm_rate", None)
        rows, decisions = map(np.concatenate, zip(*runs, strict=True))
        cases = Cases(np.ones(len(rows)), rows if data.groups is None else data.groups[rows])

        def alarms(is_counted: NDArray[Any]) -> tuple[Any, Any]:
            if not is_counted.any():
                return None, None
            share, *ends = share_interval(decisions[is_counted] < 0, cases.among(is_counted))
            return share, tuple(ends)

        self.false_alarm_rate, self.false_alarm_interval = alarms(is_genuine[rows])
        self.detection_rate, self.detection_interval = alarms(~is_genuine[rows])
        with config_context(array_api_dispatch=False):
            areas = [
                roc_auc_score(is_genuine[own], values)
                for own, values in runs
                if 0 < is_genuine[own].sum() < len(own)
            ]
        self.auc = float(np.mean(areas)) if areas else None
        tested, places, counts = np.unique(rows, return_inverse=True, return_counts=True)
        self._tested = tested
        self.predictions = Table(
            row=data.ids[tested],
            genuine=is_genuine[tested],
            odd=np.bincount(places, decisions < 0) / counts,
            decision=np.bincount(places, decisions) / counts,
        )

    def to_frames(self) -> dict[str, Any]:
        """The "predictions", as a pandas frame."""
        return as_frames({"predictions": self.predictions})

    def __repr__(self) -> str:
        return "\n".join(sentences_of(self))


def sentences_of(result: AlarmValidation) -> list[str]:
    """The result in words."""

    def text(share: float, ends: tuple[float, float]) -> str:
        return f"{share:.1%} (95% interval {ends[0]:.1%} to {ends[1]:.1%})"

    found = [result.protocol] * bool(result.protocol)
    if result.false_alarm_rate is not None:
        rows = "genuine rows" if result.detection_rate is not None else "rows"
        held = "held-out " * result.is_refitted
        share = text(result.false_alarm_rate, result.false_alarm_interval)
        found.append(f"Of the {held}{rows}, {share} were called odd.")
        if result._asked is not None and result.false_alarm_interval[0] > result._asked:
            found.append(
                f"That is more than the {100 * result._asked:g}% of false alarms that it was set "
                "to. Some of these rows are faulty, or the process has moved."
            )
        elif result._asked is not None:
            found.append(f"It was set to {100 * result._asked:g}% of false alarms.")
    if result.detection_rate is None:
        return [*found, "To learn how many faults it finds, add some, and mark them with -1 in y."]
    found.append(
        f"Of the odd rows, {text(result.detection_rate, result.detection_interval)} were found."
    )
    return found + ([] if result.auc is None else [f"The AUC is {result.auc:.3f}."])


def oddest(result: AlarmValidation, count: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The positions in X and in `predictions` of the rows that lay furthest beyond the limit."""
    decisions = result.predictions["decision"]
    order = np.argsort(decisions, stable=True)[: min(count, np.sum(decisions < 0))]
    return result._tested[order], order


def genuine_rows(rows: UnlabelledTable) -> NDArray[Any]:
    """For each row, whether y does not mark it as odd."""
    if rows.known is None:
        return np.ones(len(rows.data.ids), bool)
    if rows.known.dtype.kind not in "iuf" or not np.isin(rows.known, [1, -1]).all():
        raise ValueError(
            "For a detector, y must be 1 for a genuine row and -1 for an odd one, as predict is. "
            f"It has {listed(dict.fromkeys(rows.known.tolist()))}."
        )
    return rows.known == 1


def validate_detector(model: Any, rows: UnlabelledTable) -> AlarmValidation:
    """No run is trained on a row that y marks as odd."""
    data = rows.data
    is_genuine = genuine_rows(rows)
    protocol = Protocol.of(model, data.X, rows.cv, 0)
    if protocol.refits:
        folds = [
            (train[is_genuine[train]], test) for train, test in data.folds(rows.cv, rows.random)
        ]
        runs = rows.each(_run, model, folds)
    else:
        runs = [(data.every_row, to_host(model.decision_function(data.X)))]
    return AlarmValidation(model, data, is_genuine, runs, protocol)


def _run(model: Any, data: LabelledTable, fold: Fold) -> Run:
    train, test = fold
    fitted = data.fitted(clone(model), data.rows(train), train)
    return test, to_host(fitted.decision_function(data.rows(test)))
