"""`report`, which needs its extra only when it is called."""

import io
import os
import warnings
from importlib.resources import files
from pathlib import Path
from typing import Any

from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from lpq._arguments import check_installed, check_share, warn
from lpq._inspection.folds import LabelledTable, is_regression
from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.validation import validate
from lpq._persistence.archive import deliver


def report(
    model: Any,
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    threshold: float | None = None,
    **options: Any,
) -> Any:
    """Validate a model, and write one HTML file on it for a reader who has no Python.

    It covers the data, the validation, the prototypes, the findings, the worst mistakes, what the
    model does not tell, and the versions. It holds no script and loads nothing. It names the rows
    of the worst mistakes, with some of their cells. It needs the extra `report`.

    Parameters
    ----------
    model : estimator
        An lpq classifier or regressor, or a Pipeline or a search that ends in one. Its prototypes
        are shown; if it is not fitted, those of a clone that is fitted on all rows.
    X, y
        The rows to validate on, which are as a rule those of training.
    path : str or path
    title : str, optional
    threshold : float, optional
        The probability from which on a row is taken for a class, as in ``Validation.rates``.
    **options
        For `validate`, such as `cv`, `groups`, `sample_weight` or `permutations`.

    Returns
    -------
    Validation or RegressionValidation
        The one that the report shows.

    Examples
    --------
    >>> import lpq, tempfile
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     lpq.report(lpq.GRLVQ(), X, y, f"{folder}/iris.html", cv=3, verbose=False).accuracy > 0.9
    True
    """
    check_installed("report", "report", "jinja2", "matplotlib")
    from jinja2 import Environment, StrictUndefined

    from lpq._report.sections import sections_of
    from lpq._report.study import Study

    is_quantity = is_regression(model, "model")
    if not isinstance(path, str | os.PathLike) or Path(path).is_dir():
        raise TypeError(f"path must name a file, such as 'report.html', got {path!r}.")
    if not Path(path).resolve().parent.is_dir():
        raise FileNotFoundError(f"There is no folder {Path(path).parent}. Create it first.")
    if threshold is not None:
        if is_quantity:
            raise ValueError("threshold is for classifiers. Leave it out.")
        check_share("threshold", threshold)
    data = LabelledTable.of(X, y, options.get("groups"), options.get("sample_weight"), is_quantity)
    data = data.with_cases(options.get("cv"))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        pipeline = FittedPipeline.with_prototypes(fitted := _fitted(model, data), "report")
        pipeline.table(data.X)  # so that other columns than those of training show at once
        result = validate(model, X, y, **options)
    notes = {str(each.message): each.category for each in caught}
    for message, category in notes.items():
        warn(message, category)
    study = Study(fitted, data, result, threshold, list(notes))
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    page = template.render(title=title or study.title(y), sections=sections_of(study))
    deliver(io.BytesIO(page.encode("utf-8", "replace")), path)
    return result


def _fitted(model: Any, data: LabelledTable) -> Any:
    try:
        check_is_fitted(model)
    except NotFittedError:
        return data.fitted(clone(model), data.X, data.every_row)
    return model
