"""`to_sql`, which needs its extra only when it is called."""

from typing import Any

import numpy as np

from lpq._arguments import check_installed, listed, warn
from lpq._estimators.base import prototypes_of
from lpq._estimators.conversion import convert
from lpq._io.sql import nodes
from lpq._io.sql.arrays import TooLong, as_cells
from lpq._io.sql.pieces import STAND_INS
from lpq._io.tracing import exportable, refusal, traced
from lpq._printing import as_text


def to_sql(model: Any, table: str, dialect: str = "sqlite", *, keep: Any = ()) -> str:
    """The model as one SELECT, which gives its answers for each row of a table.

    It holds the encoding, the rules for missing and wild cells, and the calibration. NULL and a
    level that the model does not know are missing cells. It needs the extra `sql`.

    Parameters
    ----------
    model : fitted estimator
        An lpq model with prototypes, such as `Classifier` or `Regressor`, or a search around one.
    table : str or tuple of str
        The name of a table or a view, or those of its schema and itself. It has the columns of
        training. Those of an array are x0, x1 and so on.
    dialect : str, default="sqlite"
        As SQLGlot names it. "sqlite", "duckdb" and "postgres" are tested.
    keep : str or list of str, optional
        Columns of the table to pass on, such as an ID. A database may give the rows in any order.

    Returns
    -------
    str
        A classifier's columns are "label" and "probability <class>", and a regressor's is
        "prediction". A clusterer has "label", and a detector "label" and "score". A row that lpq
        would refuse gets NULL. The "prediction" of a `Survival` is its risk.

    Examples
    --------
    >>> import lpq, sqlite3
    >>> import pandas as pd
    >>> X = pd.DataFrame({"dose": range(0, 60, 3)})
    >>> model = lpq.Regressor().fit(X, 2 * X["dose"])
    >>> database = sqlite3.connect(":memory:")
    >>> _ = pd.DataFrame({"id": ["P1"], "dose": [30]}).to_sql("patients", database)
    >>> pd.read_sql(lpq.to_sql(model, "patients", keep="id"), database).round()
       id  prediction
    0  P1        60.0
    >>> database.close()
    """
    final = exportable(model, "to_sql")
    check_installed("to_sql", "sql", "sqlglot")
    from sqlglot import Dialect, exp

    from lpq._io.sql.columns import cells_of
    from lpq._io.sql.statement import statement

    path = _names("table", table)
    kept = _names("keep", keep)
    if not 0 < len(path) <= 3:
        raise ValueError(f"table must be a name, or a tuple of up to three, got {table!r}.")
    Dialect.get_or_raise(dialect)
    parts: Any = dict(zip(("table", "db", "catalog"), path[::-1], strict=False))
    source = exp.table_(**parts, quoted=True)
    estimator = convert(final, like=np.zeros(1))
    space = prototypes_of(estimator).space
    _check_apart(
        [name for j, name in enumerate(space.names or []) if space.encoding.is_read[j]], dialect
    )

    def printed(takes_gaps: bool) -> str:
        with np.errstate(all="ignore"):
            outputs = _outputs(estimator, cells_of(space, dialect), takes_gaps)
        if taken := sorted(outputs.keys() & kept):
            raise TypeError(f"keep has {listed(taken)}, as the answers do. Rename it in a view")
        return statement(outputs, source, kept, dialect).sql(dialect, copy=False, pretty=True)

    try:
        try:
            return printed(takes_gaps=True)
        except TooLong:
            pass
        text = printed(takes_gaps=False)
    except Exception as error:  # a dissimilarity's own code may fail in any way
        raise refusal(error, space) from error
    warn("This model's rule for gaps is too long for SQL, so a row with a missing cell gets NULL.")
    return text


def _names(argument: str, given: Any) -> list[str]:
    names = [given] if isinstance(given, str) else given
    if not isinstance(names, list | tuple) or not all(isinstance(n, str) and n for n in names):
        raise TypeError(f"{argument} must be a name, or a list of names, got {given!r}.")
    return list(names)


def _check_apart(names: list[Any], dialect: str) -> None:
    """Only PostgreSQL tells names apart by their case."""
    keys = [str(name) if dialect == "postgres" else str(name).lower() for name in names]
    if twins := [name for name, key in zip(names, keys, strict=True) if keys.count(key) > 1]:
        raise ValueError(f"A database cannot tell the columns {listed(twins)} apart. Rename them.")


def _outputs(estimator: Any, cells: list[Any], takes_gaps: bool) -> dict[str, Any]:
    model, block, D, is_valid = traced(estimator, as_cells(cells), STAND_INS, takes_gaps)
    answers = model.main_answers(block, D)
    valid = nodes.apply("equal", nodes.case(is_valid.data.astype(object)[0], 1.0, 0.0), 1.0)
    rows = {name: values.data.astype(object)[0] for name, values in answers.items()}
    found = {
        "label" if name == "verdict" else name: row
        for name, row in rows.items()
        if not np.ndim(row)
    }
    labels = prototypes_of(estimator).host_labels()
    if "probabilities" in rows:
        titles = (f"probability {as_text(label)}" for label in np.unique(labels).tolist())
        found |= zip(titles, rows["probabilities"], strict=True)
    found = {name: nodes.case(valid, value, np.nan) for name, value in found.items()}
    if "label" in rows:
        plain = (
            (1 * labels).tolist()
            if labels.dtype.kind in "biuf"
            else list(map(as_text, labels.tolist()))
        )
        found["label"] = nodes.switch(found["label"], [*plain, np.nan])
    return found
