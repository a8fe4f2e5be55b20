"""`certify`: a radius within which a row's label provably stays."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from lpq._arrays import to_host
from lpq._inspection.what_if.subject import ModelInQuestion
from lpq._model.bounds.distances import Moving
from lpq._model.prototypes import Prototypes
from lpq._printing import Table
from lpq._rows.blocks import row_slices
from lpq._table.extrapolation import room_before_wild

_SPAN = 1e12  # radii are sought within this factor of a column's scale
_BISECTIONS = 26

_LINEAR = MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler


@dataclass(frozen=True, repr=False, eq=False)
class Certificates:
    """What `certify` returns: NumPy arrays of shape (n_rows,). It prints as a table.

    Attributes
    ----------
    radius
        No change of at most that size alters the row's label. It is 0 where nothing could be
        proved, and infinite where no cell that the model reads may change.
    label
        The prediction.
    row_ids
        The index of a pandas frame, or else the positions.
    """

    radius: NDArray[Any]
    label: NDArray[Any]
    row_ids: NDArray[Any]

    def __repr__(self) -> str:
        return repr(Table(row=self.row_ids, label=self.label, radius=self.radius))


def certify(model: Any, X: Any, norm: float = 2, *, fixed: Any = None) -> Certificates:
    """For each row, a radius in the units of X within which its label provably stays.

    It covers the columns of numbers. Levels, dates and missing cells are held as they are. The
    radius is a lower bound, and `counterfactual` gives an upper one. With one metric at p = 2 and
    one prototype a class it is exact.

    Parameters
    ----------
    model : fitted estimator
        An lpq model with prototypes under any l_p, smooth or not, and any metric, or a `Classifier`
        with curves. Linear scalers, a `SimpleImputer` and selectors may come before it.
    X : array or data frame of shape (n_rows, n_features)
    norm : {1, 2, math.inf}, default=2
        The size of a change is the sum over its cells, its Euclidean length, or its largest cell.
    fixed : list of columns, optional
        Further ones to hold. Where units differ, hold all but those that share one.

    Returns
    -------
    Certificates

    Examples
    --------
    >>> import lpq
    >>> model = lpq.NearestPrototypeClassifier().fit([[0, 0], [4, 4]], ["low", "high"])
    >>> [round(float(lpq.certify(model, [[1, 0]], q).radius[0]), 2) for q in (1, 2, float("inf"))]
    [3.0, 2.12, 1.5]
    """
    if isinstance(norm, bool) or not np.isscalar(norm) or norm not in (1, 2, math.inf):
        raise ValueError(f"norm must be 1, 2 or math.inf, got {norm!r}.")
    subject = ModelInQuestion.of(model, X, fixed, "certify")
    factors = _factors(subject)
    labels = to_host(model.predict(X))
    classes, codes = np.unique(subject.model.host_labels(), return_inverse=True)
    radius = np.zeros(len(labels))
    with np.errstate(all="ignore"):
        for code, label in enumerate(classes):
            rows = np.flatnonzero(labels == label)
            width = max(subject.model.prototypes.size, subject.model.width(True)) * int(
                np.sum(codes == code)
            )
            for part in (rows[block] for block in row_slices(len(rows), width, least=1)):
                radius[part] = _radii(
                    subject.model, Moving(subject.rows[part], factors[part], norm), code
                )
    return Certificates(radius, labels, subject.ids)


def _factors(subject: ModelInQuestion) -> NDArray[Any]:
    """For each encoded cell, how far it moves after scaling when the user's moves by 1."""
    from sklearn.impute import SimpleImputer  # a sixth of the time of `import lpq`

    space = subject.model.space
    pipeline = subject.pipeline
    for name, step in pipeline.steps:
        fills_gaps = type(step) is SimpleImputer and step.missing_values != step.missing_values
        if not (type(step) in _LINEAR or hasattr(step, "get_support") or fills_gaps):
            raise ValueError(
                f"certify has no proof through the step {name!r}. Pass the last step alone, and X "
                "as that gets it: model[-1] and model[:-1].transform(X)."
            )
    factors = space.scaling.kept / space.scaling.scale.astype(float)
    is_tick = [space.encoding.column(j).blank is not None for j in range(space.encoding.width)]
    factors *= space.encoding.has_kind("number") & ~space.encoding.by_feature(np.array(is_tick))
    if pipeline.steps and space.encoding.is_numeric:
        # Over a long way, so that the scalers' offsets cost no digits.
        ends = pipeline.undone(np.outer([0, _SPAN], np.ones(space.n_features)))[0]
        factors *= np.nan_to_num(_SPAN / np.abs(ends[1] - ends[0]))
    return factors * space.encoding.by_feature(subject.is_free)


def _radii(model: Prototypes, rows: Moving, code: int) -> NDArray[Any]:
    """By bisection, for rows of one class."""
    holds = model.keeps_label(rows, code)
    scaling = model.space.scaling
    X, factors, _ = rows
    low = 1 / _SPAN / factors.max(axis=1)
    high = _SPAN / np.where(factors > 0, factors, np.inf).min(axis=1)
    proved = np.zeros(len(X))
    for _ in range(_BISECTIONS):
        is_safe = holds(middle := np.sqrt(low) * np.sqrt(high))
        proved = np.where(is_safe, middle, proved)
        low = np.where(is_safe, middle, low)
        high = np.where(is_safe, high, middle)
    proved = np.where(factors.any(axis=1), proved, np.inf)
    # A cell that becomes wild or a code counts as missing, which the bounds do not cover.
    room = model.space.encoding.room_before_codes(X)
    if "probabilities" in model.offers:  # a clusterer takes every cell as it is
        room = np.minimum(room, room_before_wild(model.space.seen, X))
    room = np.where(factors > 0, room * scaling.kept / scaling.scale / factors, np.inf)
    return np.minimum(proved, (1 - 1e-6) * room.min(axis=1))
