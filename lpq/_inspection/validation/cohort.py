"""Whether a table is new to a fitted model, and how it differs from the training rows."""

import warnings
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from lpq._arguments import warn
from lpq._arrays import nonzero_or_one, on_its_device, take_rows, to_host
from lpq._estimators.base import table_for
from lpq._inspection.pipelines import FittedPipeline
from lpq._printing import Table, as_objects, side_by_side
from lpq._rows.blocks import sample_positions
from lpq._table.census import Census
from lpq._table.extrapolation import tame_cells
from lpq._table.matrices import refuse_any_dask
from lpq._table.reading import without_empty_rows

PREFIT = "prefit"

_SAMPLES = 1, 32  # that are looked at, in times the size of a census
_ALL = 0.98  # of the rows: rounding may move a few
_ROUNDING = 1e-6  # of a column's range

Origin = Literal["unfitted", "unknown", "unreadable", "training", "seen", "new"]

_NOT_REFITTED = {
    "training": "The given model was tested on its training rows, without refitting. So the scores "
    "are too good.",
    "new": "The given model was tested on rows that it never saw, without refitting. That is "
    "judged by their cells.",
    "unknown": "The given model was tested without refitting. It does not record its training "
    "rows, so the scores hold only if it never saw these.",
    "seen": "The given model was tested without refitting. These rows look like its training "
    "rows, and if some are, the scores are too good.",
}
_REFITTED = {
    "unfitted": "",
    "training": "These are the given model's training rows, so it was cross-validated.",
    "new": "The given model was not tested: it was cross-validated on these rows, as was asked.",
    "unknown": "It is not known whether the given model was trained on these rows, so it was "
    "cross-validated.",
    "unreadable": "The given model cannot read these rows, so it was not tested: a new one was "
    "cross-validated on them. To test it, give it the columns of its training.",
    "seen": "The given model seems to have been trained on some of these rows, so it was "
    "cross-validated.",
}


class Protocol(NamedTuple):
    """How a model is to be validated."""

    origin: Origin  # of the rows
    refits: bool

    @classmethod
    def of(cls, model: Any, X: Any, cv: Any, permutations: int) -> Self:
        refuse_any_dask(X, "A validation")
        if not (isinstance(model, FrozenEstimator) or (isinstance(cv, str) and cv == PREFIT)):
            if (origin := _origin(model, X)) == "unreadable" and cv is None:
                warn(_REFITTED[origin])
            return cls(origin, origin != "new" or cv is not None or permutations > 0)
        check_is_fitted(model)
        if permutations:
            raise ValueError(
                "permutations needs refitting. Leave it out, or pass the unfitted model."
            )
        if (origin := _origin(model, X)) in ("training", "seen"):
            warn(_NOT_REFITTED[origin])
        return cls(origin, False)

    @property
    def statement(self) -> str:
        return (_REFITTED if self.refits else _NOT_REFITTED)[self.origin]


def _origin(model: Any, X: Any) -> Origin:
    try:
        check_is_fitted(model)
    except NotFittedError:
        return "unfitted"
    pipeline = FittedPipeline.of(model)
    if not (pipeline.has_prototypes and (census := pipeline.model.space.census).marks.is_known):
        return "unknown"
    try:
        with warnings.catch_warnings(action="ignore"):  # the validation itself will warn
            X = without_empty_rows(X, None)[0]
            samples = [_cells(pipeline, X, times) for times in _SAMPLES]
    except (TypeError, ValueError, KeyError):  # a table of other columns
        return "unreadable"
    is_as_long = samples[0].rows == census.rows
    if any(census.marks.are_among(sample.cells) for sample in samples):
        return (
            "training"
            if is_as_long and census.marks.hits(samples[0].cells).mean() > _ALL
            else "seen"
        )
    # A step may give its training rows other values at `fit` than later, as a TargetEncoder does.
    return "seen" if is_as_long and pipeline.steps else "new"


class _Sample(NamedTuple):
    cells: NDArray[Any]
    positions: NDArray[Any]
    rows: int  # of the whole table


def _cells(pipeline: FittedPipeline, X: Any, times: int) -> _Sample:
    space = pipeline.model.space
    with on_its_device(space.like):
        rows = table_for(pipeline.final, pipeline.transform(X)).values
        positions = sample_positions(rows.shape[0], times * Census.size(rows.shape[1]))
        cells = to_host(tame_cells(space.encoding, space.seen, take_rows(rows, positions)))
    return _Sample(cells, positions, rows.shape[0])


def shift_of(pipeline: FittedPipeline, X: Any, weights: NDArray[Any] | None) -> Table:
    """A line for each column that the model reads, the one that differs most first."""
    space = pipeline.model.space
    cells, positions, rows = _cells(pipeline, X, 1)
    weights = np.ones(len(cells)) if weights is None else weights[positions]
    encoding = space.encoding
    old = space.census
    new = Census.of(cells, weights, encoding, rows)
    typical = np.array([old.typical(encoding), new.typical(encoding)])
    differences = (new.means - old.means) / _pooled(old.deviations, new.deviations)
    with on_its_device(space.like):
        low, high = (encoding.by_column(to_host(end)) for end in space.moments[-2:])
    slack = _ROUNDING * (high - low)
    is_outside = (cells < low - slack) | (cells > high + slack)
    shares = np.full((2, encoding.width), np.nan)
    for j in (j for j in old.level_shares if encoding.column(j).kind == "unordered"):
        both = np.array([old.level_shares[j], new.level_shares[j]])
        gaps = (both[1] - both[0]) / _pooled(*np.sqrt(both * (1 - both)))
        level = len(gaps) - 1 if len(gaps) == 2 else np.abs(gaps).argmax()
        differences[j] = gaps[level]
        typical[:, j] = level
        shares[:, j] = both[:, level]
        is_outside[:, j] = False
    ends = np.array([low, high])
    has_two = ((cells == low) | (cells == high) | np.isnan(cells)).all(axis=0) & (low < high)
    has_two &= (old.quantiles[:, None] == ends).any(axis=1).all(axis=0) & np.isnan(shares[0])
    typical[:, has_two] = high[has_two]
    shares[:, has_two] = ((np.array([old.means, new.means]) - low) / nonzero_or_one(high - low))[
        :, has_two
    ]
    training, here = pipeline.in_users_terms(typical)
    table = Table(feature=as_objects(pipeline.columns(X).kept_names), training=training, here=here)
    table |= {"share_in_training": shares[0], "share_here": shares[1], "difference": differences}
    table |= {"missing_in_training": old.missing, "missing_here": new.missing}
    table["outside"] = np.average(is_outside, axis=0, weights=weights)
    order = np.argsort(-shift_sizes(table), stable=True)
    return table.rows(order[encoding.is_read[order]])


def shift_sizes(shift: Table) -> NDArray[Any]:
    """In standard deviations: the shift of a column's cells or of its gaps, whichever is larger."""
    gaps = np.abs(shift["missing_here"] - shift["missing_in_training"])
    return np.fmax(np.abs(shift["difference"]), gaps / 0.5)  # no share has a larger deviation


def _pooled(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    return nonzero_or_one(np.hypot(first, second) / 2**0.5)


def shift_in_words(shift: Table) -> Table:
    """For printing."""
    table = Table(column=shift["feature"])
    texts = side_by_side(np.array([shift["training"], shift["here"]], object))
    for title, cells, shares in zip(
        ("in training", "here"),
        texts,
        (shift["share_in_training"], shift["share_here"]),
        strict=True,
    ):
        pairs = zip(cells, shares, strict=True)
        table[title] = as_objects(
            cell if share != share else f"{cell} in {share:.0%}" for cell, share in pairs
        )
    table["difference"] = as_objects("" if d != d else f"{d:+.2f}" for d in shift["difference"])
    pairs = zip(shift["missing_in_training"], shift["missing_here"], strict=True)
    table["missing or unseen"] = as_objects(
        f"{old:.0%}, now {new:.0%}" * bool(max(old, new) >= 0.005) for old, new in pairs
    )
    table["beyond the range"] = as_objects(
        f"{share:.1%}" * bool(share) for share in shift["outside"]
    )
    return Table({title: cells for title, cells in table.items() if any(map(str, cells))})
