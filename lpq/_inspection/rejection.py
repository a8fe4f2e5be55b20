"""The reject option: leaving a row unlabelled rather than guessing."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from lpq._arguments import check_share
from lpq._arrays import Array, array_namespace, on_its_device, to_host
from lpq._estimators.base import labelled_of, table_for
from lpq._inspection.pipelines import FittedPipeline
from lpq._model.calibration import LEVELS
from lpq._model.labelled import LabelledPrototypes
from lpq._model.novelty import Novelty
from lpq._printing import Table
from lpq._rows.blocks import blocks_of
from lpq._table.extrapolation import are_wild, far_out, well_beyond_range
from lpq._table.frames import row_ids
from lpq._table.labels import comparable_labels, warn_if_misaligned
from lpq._table.matrices import InputTable


@dataclass(frozen=True, repr=False, eq=False)
class Rejection:
    """What `reject` returns: NumPy arrays of shape (n_rows,).

    Attributes
    ----------
    label
        The prediction, for rejected rows too.
    probability
        Of that label.
    remoteness
        The row's score under the detector, over the limit that `coverage` sets.
    row_ids
        The index of a pandas frame, or else the positions.
    ambiguous, far, accepted : boolean
        A row is accepted if it is neither ambiguous nor far.
    """

    label: NDArray[Any]
    probability: NDArray[Any]
    remoteness: NDArray[Any]
    ambiguous: NDArray[Any]
    far: NDArray[Any]
    row_ids: NDArray[Any]

    @property
    def accepted(self) -> NDArray[Any]:
        return ~(self.ambiguous | self.far)

    def __repr__(self) -> str:
        verdict = np.select([self.far, self.ambiguous], ["far", "ambiguous"], "accepted")
        table = Table(row=self.row_ids, label=self.label, probability=self.probability)
        return repr(Table(table, remoteness=self.remoteness, verdict=verdict))


def reject(
    model: Any,
    X: Any,
    *,
    min_probability: float = 0.8,
    coverage: float | None = 0.99,
    detector: Any = None,
) -> Rejection:
    """Predict, and say which rows are ambiguous and which are unlike all training rows.

    Parameters
    ----------
    model : fitted classifier
        One of lpq's with prototypes, or a Pipeline or a search that ends in one.
    X : array or data frame of shape (n_rows, n_features)
    min_probability : float, default=0.8
        A row is ambiguous if its label is less probable than this. 0 rejects none.
    coverage : float or None, default=0.99
        A row is far if it is odder than this share of held-out training rows, in any column,
        whatever the learned metric ignores. It is far too if a cell lies far outside the training
        range. None rejects none.
    detector : fitted NoveltyDetector, optional
        Judges what is far, at the rate that `coverage` sets. By default a small one does, which the
        classifier got in training. Yours can know of groups, and of levels that are new.

    Returns
    -------
    Rejection

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_iris
    >>> model = lpq.GMLVQ().fit(*load_iris(return_X_y=True))
    >>> rows = [[5.0, 3.4, 1.5, 0.2], [50, 34, 15, 2]]  # the second is in millimetres
    >>> lpq.reject(model, rows).far.tolist()
    [False, True]
    """
    check_share("min_probability", min_probability)
    share = 1.0 if coverage is None else check_share("coverage", coverage)
    pipeline = FittedPipeline.offering("probabilities", model, "reject")
    model = labelled_of(pipeline.final)
    with on_its_device(model.space.like):
        P = to_host(model.predict_proba(table := pipeline.table(X)))
        codes = model.codes()[to_host(model.from_distances(table, model.winners))]
        as_given = table_for(pipeline.final, pipeline.transform(X))
        measured, limit = _scores_and_limit(model, as_given, share)
        if detector is not None:
            judge = FittedPipeline.offering("a limit", detector, "detector")
            measured, limit = _judged(cast(Novelty, judge.model), judge.table(X), share)
        is_extreme = _is_extreme(model, as_given.values)
    with np.errstate(divide="ignore", invalid="ignore"):
        remoteness = np.where(measured > 0, measured / limit, 0.0)
    far = ((remoteness > 1 + 1e-6) | is_extreme) & (coverage is not None)
    own = P[np.arange(len(P)), codes]
    is_ambiguous = own < min_probability
    ids = row_ids(X, len(P))
    return Rejection(model.classes[codes], own, remoteness, is_ambiguous, far, ids)


def _scores_and_limit(
    model: LabelledPrototypes, table: InputTable, share: float
) -> tuple[NDArray[Any], float]:
    """As `NoveltyDetector` would have them, or else by the model's own distances."""
    if (novelty := model.novelty) is not None:
        encoding = novelty.space.encoding
        table = InputTable(encoding.features_from(model.space.encoding, table.values), None)
        return _judged(novelty, table, share)
    assert model.calibration is not None
    limit = np.interp(share, LEVELS, model.calibration.fit.quantiles)
    return to_host(model.from_distances(table, model.remoteness)), float(limit)


def _judged(novelty: Novelty, table: InputTable, share: float) -> tuple[NDArray[Any], float]:
    """The rows' scores, and the limit that covers that share of genuine rows."""
    scores = novelty.from_distances(table, novelty.scores)
    return to_host(scores), replace(novelty, rate=1 - share).limit


def _is_extreme(model: LabelledPrototypes, X: Array) -> NDArray[Any]:
    """Whether a row has a cell far outside the training range."""
    xp = array_namespace(X)
    space = model.space
    found = []
    for part in blocks_of(X):
        is_far = far_out(space.moments, X[part, :]) | are_wild(space.seen, X[part, :])
        if model.ends_at_range:  # then no distance shows how far beyond the range a cell lies
            is_far = is_far | well_beyond_range(space.moments, X[part, :])
        found.append(to_host(xp.any(is_far, axis=1)))
    return np.concatenate(found)


def rejection_curve(model: Any, X: Any, y: Any) -> Table:
    """The accuracy on the rows that are left, as more and more of the least sure are rejected.

    Parameters
    ----------
    model : fitted classifier with `predict_proba`
    X, y
        Rows that it was not trained on. `validate` gives this curve from its folds.

    Returns
    -------
    dict of arrays
        For each "min_probability" that `reject` could be given, the share that is "rejected" and
        the "accuracy" on the rest.
    """
    warn_if_misaligned(X, y=y)
    P = to_host(model.predict_proba(X))
    classes = to_host(model.classes_)
    predicted = to_host(model.predict(X))
    certainty = P[predicted[:, None] == classes]  # under prices it may not be the largest
    is_right = predicted == comparable_labels(y, classes, len(P))
    return curve_of(certainty, is_right, np.ones(len(P)))


def curve_of(certainty: NDArray[Any], is_right: NDArray[Any], weights: NDArray[Any]) -> Table:
    thresholds, places = np.unique(certainty, return_inverse=True)
    by_threshold = (np.bincount(places, each) for each in (weights, weights * is_right))
    left, right = (np.cumsum(each[::-1])[::-1] for each in by_threshold)
    rejected = (left[0] - left) / left[0]
    return Table(min_probability=thresholds, rejected=rejected, accuracy=right / left)
