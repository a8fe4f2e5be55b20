"""Checks of settings and data against what a dissimilarity declares. All such errors are here."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from array_api_compat import device

from lpq._arguments import check_count, check_option, check_positive, warn
from lpq._arrays import Array, array_namespace, floats_like, read
from lpq._dissimilarities.contract import Dissimilarity
from lpq._rows.blocks import blocks_of
from lpq._table.matrices import all_finite, column_label, first_cell, refuse_cells

DOMAINS = ("real", "non-negative", "positive")
INVARIANCES = ("translation", "permutation", "scaling", "offset")

# Each thing that lpq can do to the data, and why a dissimilarity may not tolerate it.
_TREATMENTS = {
    "shift": "centring would change what it compares",
    "scale": "it depends on the unit",
    "column_scale": "a scale for each column would change what it compares",
    "relevances": "it has no place for a weight on each feature",
    "matrix": "mixing the features would change what it compares",
}
_MAKES_NEGATIVES = frozenset({"shift", "matrix"})
_PROBED = 8  # rows


def check_declarations(d: Dissimilarity) -> None:
    """Refuse a misspelt or contradictory declaration."""
    owner = type(d._as_given()).__name__
    check_option(f"{owner}.domain", d.domain, DOMAINS)
    check_positive(f"{owner}.growth", d.growth)
    if d.centroid is not None:
        check_option(f"{owner}.centroid", d.centroid, ("mean", "median"))
    if d.n_features is not None:
        check_count(f"{owner}.n_features", d.n_features)
    for name, bounds in d.learned.items():
        if (
            not all(map(_is_scalar, [*bounds, getattr(d._as_given(), name, None)]))
            or len(bounds) != 2
        ):
            raise TypeError(
                f"{owner}.learned takes arguments that are single numbers, each with two numbers "
                f"for its bounds, and {name!r} is not. For a weight on each feature, use GRLVQ."
            )
    _check_words(f"{owner}.invariances", d.invariances, INVARIANCES)
    _check_words(f"{owner}.tolerates", d.tolerates or (), _TREATMENTS)
    if d.domain != "real" and (leaving := sorted(_MAKES_NEGATIVES & set(d.tolerates or ()))):
        raise ValueError(
            f"{owner} cannot tolerate a {leaving[0]}, which makes {d.domain} data negative. "
            "Take it out of tolerates."
        )


def _is_scalar(value: Any) -> bool:
    return not isinstance(value, list | tuple) and not getattr(value, "ndim", 0)


def _check_words(name: str, words: Any, options: Collection[str]) -> None:
    if isinstance(words, str) or not isinstance(words, Collection):
        example = next(iter(options))
        raise TypeError(f"{name} must be a set of words, such as {{{example!r}}}, got {words!r}.")
    for word in words:
        check_option(f"Each of {name}", word, options)


def allowed(d: Dissimilarity) -> frozenset[str]:
    """What may be done to the data on request."""
    if d.tolerates is not None:
        return frozenset(d.tolerates)
    return frozenset(_TREATMENTS) - (frozenset() if d.domain == "real" else _MAKES_NEGATIVES)


def skips_gaps(d: Dissimilarity) -> bool:
    """Whether a missing cell can take the prototype's value, and so drop out."""
    return "translation" in d.invariances and d.domain == "real"


def columns_where(d: Dissimilarity, test: Callable[[Dissimilarity], bool], like: Array) -> Array:
    """For each column of `like`, whether the part of d that gets that column passes the test."""
    passes = np.zeros(like.shape[-1], bool)
    for part, columns in d._groups(like.shape[-1]):
        passes[columns] = test(part)
    return array_namespace(like).asarray(passes, device=device(like))


@dataclass(frozen=True)
class Requirements:
    """What a dissimilarity asks of its use, with the name that the user knows it by."""

    dissimilarity: Dissimilarity
    name: str | None

    @classmethod
    def of(cls, dissimilarity: Dissimilarity, given: Any) -> "Requirements":
        return cls(dissimilarity, given if isinstance(given, str) else None)

    def __str__(self) -> str:
        return repr(self.name) if self.name else type(self.dissimilarity._as_given()).__name__

    def require(self, treatment: str, request: str, mend: str) -> None:
        """Raise unless the dissimilarity tolerates the treatment that this request needs."""
        d = self.dissimilarity
        if treatment not in allowed(d):
            reason = _TREATMENTS[treatment]
            if d.domain != "real" and treatment in _MAKES_NEGATIVES:
                reason = f"it needs {d.domain} data, which a {treatment} would make negative"
            raise ValueError(f"{request} does not go with {self}: {reason}. {mend}")

    def check_rows(
        self, block: Array, name: str, columns: list[Any] | None, first_row: int = 0
    ) -> None:
        """Refuse finite rows of another width, or outside the domain."""
        d = self.dissimilarity
        xp = array_namespace(block)
        if d.n_features not in (None, block.shape[1]):
            raise ValueError(
                f"{self} is made for {d.n_features} features, but {name} has {block.shape[1]}. "
                "Build it for the same columns."
            )
        if d.domain == "real":
            return
        outside = (block < 0) & columns_where(d, lambda part: part.domain != "real", block)
        no_zeros = columns_where(d, lambda part: part.domain == "positive", block)
        if xp.any(outside := outside | ((block == 0) & no_zeros)):
            row, column = first_cell(outside)
            domain = "positive" if no_zeros[column] else "non-negative"
            value = read(block[row, column])
            mend = "Add a small constant" if value == 0 else "Clip or shift it"
            raise ValueError(
                f"{self} needs {domain} data, but column {column_label(columns, column)}"
                f" of {name} has {value:.4g} in row {first_row + row}. {mend}, or use 'lp'."
            )

    def check_table(self, X: Array, columns: list[Any] | None, first_row: int = 0) -> bool:
        """`check_rows` for a learner's X, which may have missing cells. Return whether it has."""
        xp = array_namespace(X)
        has_gaps = False
        for rows in blocks_of(X):
            start = first_row + rows.start
            self.check_rows(block := X[rows, :], "X", columns, start)
            if all_finite(block):
                continue
            has_gaps = True
            missing = xp.isnan(block)
            where = ("X", columns, start)
            mend = "Clip such values, or drop their rows."
            refuse_cells(xp.isinf(block), "infinity", *where, mend)
            mend = (
                f"{self} cannot skip a missing cell in that column, where it is not declared to "
                "depend on x - w alone. Impute such values, drop their rows, or use 'lp'."
            )
            can_skip = columns_where(self.dissimilarity, skips_gaps, block)
            refuse_cells(missing & ~can_skip, "NaN", *where, mend)
        return has_gaps


def warn_if_relevances_cancel(d: Dissimilarity, requirements: Requirements, rows: Array) -> None:
    """Relevances are factors on both vectors by default, and those drop out of a ratio x/w."""
    xp = array_namespace(rows)
    count = min(rows.shape[0], _PROBED)
    if count < 2:
        return
    x = rows[1:count, :]
    w = rows[: count - 1, :]
    uneven = floats_like(np.linspace(0.5, 2, rows.shape[1]), rows)
    with np.errstate(all="ignore"):
        plain = d.weighted(x, w, xp.ones_like(uneven))
        weighted = d.weighted(x, w, uneven)
        is_telling = xp.isfinite(plain) & (plain > 0) & (xp.count_nonzero(x != w, axis=1) > 1)
        is_same = xp.abs(weighted - plain) <= float(xp.finfo(rows.dtype).eps) ** 0.5 * plain
    if xp.any(is_telling) and xp.all(is_same | ~is_telling):
        warn(
            f"Relevances have no effect on {requirements}: a factor on a feature of both vectors "
            "cancels in it. So they mean nothing. Declare it separable, or write its weighted and "
            "weighted_gradient."
        )
