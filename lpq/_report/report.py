"""`report`, which needs its extra only when it is called."""

import io
import os
import warnings
from importlib.resources import files
from pathlib import Path
from typing import Any

from sklearn.base import clone, is_classifier

from lpq._arguments import check_installed, check_share, warn
from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.validation.cohort import Protocol
from lpq._inspection.validation.folds import LabelledTable
from lpq._inspection.validation.outcomes import check_given, estimator_type, outcome_for
from lpq._inspection.validation.unlabelled import validator_for
from lpq._inspection.validation.validate import validate
from lpq._io.files.archive import deliver


def report(
    model: Any,
    X: Any,
    y: Any = None,
    path: str | os.PathLike[str] | None = None,
    *,
    title: str | None = None,
    threshold: float | None = None,
    **options: Any,
) -> Any:
    """Validate a model, and write one HTML file on it for a reader who has no Python.

    It opens with how good the model is beside a baseline, its effects and its prototypes. Then come
    the validation, the findings, the data, the worst mistakes and what the model does not tell. It
    holds no script and loads nothing. It names some rows, with some of their cells. It needs the
    extra `report`.

    Parameters
    ----------
    model : estimator
        An lpq model with prototypes, or a Pipeline or a search that ends in one.
        If it is not fitted, a clone is fitted on all rows and shown.
    X, y
        The rows to validate on. A fitted model that never saw them is tested as it is, as in
        `validate`, and the report tells how they differ from its training rows. A clusterer or a
        detector needs no y: ``report(model, X, "page.html")``.
    path : str or path
    title : str, optional
    threshold : float, optional
        The probability from which on a row is taken for a class, as in ``Validation.rates``.
    **options
        For `validate`, such as `cv`, `groups`, `sample_weight` or `permutations`.

    Returns
    -------
    object
        The result of `validate` that the report shows.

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

    from lpq._report import unlabelled
    from lpq._report.sections import sections_of
    from lpq._report.study import Study

    has_outcome = validator_for(model) is None
    if path is None and isinstance(y, str | os.PathLike):
        y, path = None, y
    if not isinstance(path, str | os.PathLike) or Path(path).is_dir():
        raise TypeError(f"path must name a file, such as 'report.html', got {path!r}.")
    if not Path(path).resolve().parent.is_dir():
        raise FileNotFoundError(f"There is no folder {Path(path).parent}. Create it first.")
    if threshold is not None:
        if not is_classifier(model):
            raise ValueError("threshold is for classifiers. Leave it out.")
        check_share("threshold", threshold)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        shown, data = (_shown if has_outcome else unlabelled.shown)(model, X, y, options)
        # So that other columns than those of training show at once.
        FittedPipeline.with_prototypes(shown, "report").table(data.X)
        result = validate(shown if estimator_type(model) == "clusterer" else model, X, y, **options)
    notes = {str(each.message): each.category for each in caught}
    for message, category in notes.items():
        warn(message, category)
    study = Study(shown, shown is not model, data, result, threshold, list(notes))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # those have been given
        own_title, sections = (
            (study.title(y), sections_of(study)) if has_outcome else unlabelled.page_of(study)
        )
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    page = template.render(title=title or own_title, sections=sections)
    deliver(io.BytesIO(page.encode("utf-8", "replace")), path)
    return result


def _shown(model: Any, X: Any, y: Any, options: dict[str, Any]) -> tuple[Any, LabelledTable]:
    """The fitted model of an outcome that the report is to show, and its rows."""
    kind = outcome_for(model, "model")
    cv = options.get("cv")
    check_given(y)
    protocol = Protocol.of(model, X, cv, options.get("permutations", 0))
    known = None if protocol.refits else model
    data = LabelledTable.of(X, y, options.get("groups"), options.get("sample_weight"), kind, known)
    data = data.asked_of(model, options.get("time")).with_cases(cv)
    if protocol.refits and protocol.origin in ("unfitted", "new"):
        return data.fitted(clone(model), data.X, data.every_row), data
    return model, data
