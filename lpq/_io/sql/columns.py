"""From the columns of a table in a database to `Encoding.cells`."""

import math
import string
from functools import reduce
from typing import Any

from sqlglot import exp

from lpq._io.sql import nodes
from lpq._io.sql.statement import SOURCE, literal
from lpq._io.tracing import SECOND, takes_text, usual_spellings
from lpq._model.space import FeatureSpace
from lpq._model.tables import column_titles
from lpq._table.column import Column
from lpq._table.spelling import text_of

_BLANKS = " \t\n\r\xa0"
_FINITE = 1e300  # PostgreSQL and DuckDB have a NaN, which is above all numbers
_DAY = 86400
_JULIAN_1970 = 2440587.5
_JULIAN_2000 = 2451544.5
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)  # SQLite's LOWER


def cells_of(space: FeatureSpace, dialect: str) -> list[Any]:
    """A node for each column that the model reads, and NaN for the others."""
    encoding = space.encoding
    found = list[Any]()
    low, high = (encoding.by_column(end) for end in (space.moments.low, space.moments.high))
    for j, name in enumerate(column_titles(space)):
        column = encoding.column(j)
        cell = exp.column(str(name), SOURCE, quoted=True)
        if column.kind == "empty" and column.unseen:
            found.append(nodes.column(exp.case().when(_is_filled(cell), literal(0.0))))
        elif column.kind in ("left out", "empty"):
            found.append(math.nan)
        elif column.levels:
            ranks = [
                *map(float, range(len(column.levels))),
                *filter(None, [column.unseen]),
                math.nan,
            ]
            found.append(nodes.switch(nodes.column(_rank(column, cell)), ranks))
        elif column.tick:
            found.append(
                nodes.apply("multiply", nodes.column(_seconds(column, cell, dialect)), SECOND)
            )
        else:
            found.append(
                nodes.column(_number(cell, may_be_truth=low[j] in (0, 1) and high[j] in (0, 1)))
            )
    return found


def _number(cell: exp.Expression, may_be_truth: bool) -> exp.Expression:
    """NULL unless it is finite. SQLite would cast any text, such as an empty one, to 0."""
    if may_be_truth:  # PostgreSQL casts no boolean to a float
        spellings = {"0": 0.0, "0.0": 0.0, "false": 0.0, "1": 1.0, "1.0": 1.0, "true": 1.0}
        ifs = [exp.If(this=literal(text), true=literal(value)) for text, value in spellings.items()]
        text = exp.Lower(this=exp.cast(cell, "text"))
        first = exp.Substring(
            this=text.copy(), start=exp.Literal.number(1), length=exp.Literal.number(1)
        )
        is_numeral = first.isin(*map(literal, "-0123456789"))
        otherwise = exp.case().when(is_numeral, exp.cast(text.copy(), "double"))
        return exp.Case(this=text, ifs=ifs, default=otherwise)
    number = exp.cast(cell, "double")
    is_finite = exp.LT(this=exp.Abs(this=number.copy()), expression=literal(_FINITE))
    return exp.case().when(exp.and_(number.eq(cell), is_finite), number)


def _rank(column: Column, cell: exp.Expression) -> exp.Expression:
    if not takes_text(column):
        is_truth = set(column.levels) <= {0, 1}
        ranks = {float(level): float(rank) for rank, level in enumerate(column.levels)}
        subject = _number(cell, is_truth)
    else:
        each_blank: Any = (exp.Chr(expressions=[literal(ord(each))]) for each in _BLANKS)
        blanks = reduce(lambda a, b: exp.DPipe(this=a, expression=b), each_blank)
        as_text = exp.Coalesce(this=exp.cast(cell, "text"), expressions=[literal("")])
        subject = exp.Trim(this=as_text, expression=blanks)
        texts = {each.strip(_BLANKS) for each in usual_spellings(column)}
        if all(
            column.rank(text.swapcase(), None) == column.rank(text, None)
            for text in map(text_of, column.levels)
        ):
            subject = exp.Lower(this=subject)
            texts = {
                each for text in texts for each in (text.lower(), text.translate(_ASCII_LOWER))
            }
        ranks = {text: float(column.rank(text, None)) for text in sorted(texts)}  # type: ignore[misc]
    ifs = [
        exp.If(this=literal(key), true=literal(rank)) for key, rank in ranks.items() if rank == rank
    ]
    unseen = exp.case().when(_is_filled(cell), literal(float(len(column.levels))))
    return exp.Case(this=subject, ifs=ifs, default=unseen if column.unseen else None)


def _is_filled(cell: exp.Expression) -> exp.Expression:
    return exp.Trim(this=exp.cast(cell, "text")).neq(literal(""))


def _seconds(column: Column, cell: exp.Expression, dialect: str) -> exp.Expression:
    if dialect != "sqlite":
        kind = {"duration": "interval", "time of day": "time"}.get(column.kind, "timestamp")
        typed = exp.cast(cell, "timestamptz" if column.has_zone else kind)
        return exp.Extract(this=exp.var("EPOCH"), expression=typed)
    if column.kind == "duration":
        raise TypeError(f"SQLite has no type for the durations of {cell.name!r}. Train on numbers")
    origin = _JULIAN_2000 if column.kind == "time of day" else _JULIAN_1970
    days = exp.Sub(
        this=exp.Anonymous(this="JULIANDAY", expressions=[cell]), expression=literal(origin)
    )
    return exp.Round(
        this=exp.Mul(this=exp.paren(days), expression=literal(_DAY)), decimals=exp.Literal.number(3)
    )
