"""`irma`: all the directions that separate the classes."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import recall_score

from lpq._arguments import check_count, warn
from lpq._arrays import on_its_device, to_host
from lpq._estimators.base import fitted_of, is_own, table_for
from lpq._estimators.glvq import GMLVQ
from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.validation.folds import Fold, LabelledTable
from lpq._metrics.metrics import BlindMatrix
from lpq._printing import Table, as_objects
from lpq._rows.blocks import SAMPLE, sample_positions
from lpq._rows.centroids import group_means
from lpq._training.directions import principal_directions, with_fixed_signs

_FOLDS = 5
_STANDARD_ERRORS = 2  # by which a held-out score must beat chance
_REMNANT = 0.1  # of the first model's lead over chance: less is not worth a direction
_NEARLY = 1.3  # the most times that Fisher's ratio of variances may be that of another direction


@dataclass(frozen=True, repr=False)
class Subspace:
    """The result of `irma`.

    Attributes
    ----------
    directions : array of shape (n_directions, n_features)
        In the units of X, as `blind_to` takes them. Among scaled rows they are orthonormal.
    scores : array of shape (n_directions + 1,)
        The held-out balanced accuracy of a model that is blind to the first 0, 1, 2, ... of them.
    relevances : Table
        Each "feature" with its "relevance", the largest first: its share in the directions.
        Each of those counts by the lead over chance of the model that found it.
    """

    directions: NDArray[Any]
    scores: NDArray[Any]
    relevances: Table

    def __repr__(self) -> str:
        return (
            f"{len(self.directions)} directions separate the classes. Balanced accuracy as they "
            f"are hidden: {', '.join(f'{score:.2f}' for score in self.scores)}\n{self.relevances}"
        )


def irma(
    model: Any,
    X: Any,
    y: Any,
    *,
    max_directions: int = 20,
    cv: Any = _FOLDS,
    groups: Any = None,
) -> Subspace:
    """Iterated relevance matrix analysis (Lövdal and Biehl 2024).

    One matrix shows one way to tell the classes apart, and hides the features that would do as
    well. So the model is fitted again and again, each time blind to the leading eigenvectors of the
    earlier ones, until on held-out rows it is no better than chance, or has lost nine tenths of
    its lead. Each fold finds its own directions.

    Parameters
    ----------
    model : GMLVQ
        It is cloned. What it is `blind_to` stays hidden throughout.
    X : array or data frame of shape (n_rows, n_features)
    y : array of shape (n_rows,)
    max_directions : int, default=20
    cv : int, splitter or list of (train, test), default=5
    groups : array of shape (n_rows,), optional
        As in `validate`.

    Returns
    -------
    Subspace

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_wine
    >>> found = lpq.irma(lpq.GMLVQ(), *load_wine(return_X_y=True))
    >>> bool(found.scores[0] > 0.9), bool(found.scores[-1] < 0.5)
    (True, True)
    """
    has_one_matrix = getattr(model, "metric", "matrix") == "matrix" and not hasattr(model, "per")
    if not (is_own(model) and hasattr(model, "blind_to") and has_one_matrix):
        raise TypeError(f"irma takes a GMLVQ such as lpq.GMLVQ(), got {model!r}.")
    check_count("max_directions", max_directions)
    data = LabelledTable.of(X, y, groups)
    with on_its_device(X):
        return _iterated(model, X, data, data.folds(cv, 0), max_directions)


def _iterated(
    model: Any, X: Any, data: LabelledTable, folds: list[Fold], max_directions: int
) -> Subspace:
    parts = [data.every_row, *(train for train, _ in folds)]
    tested = np.concatenate([test for _, test in folds])
    sizes = np.bincount(data.codes[np.unique(tested)])
    chance = 1 / len(data.classes)
    error = chance * np.sqrt(chance * (1 - chance) * np.sum(1 / sizes[sizes > 0]))

    hidden = [model.blind_to] * len(parts)
    found = list[NDArray[Any]]()
    scores = []
    while True:
        with warnings.catch_warnings():  # once all is hidden, there is nothing to converge to
            warnings.simplefilter("ignore", ConvergenceWarning)
            whole, *others = fitted = [
                data.fitted(clone(model).set_params(blind_to=blind), data.rows(rows), rows)
                for blind, rows in zip(hidden, parts, strict=True)
            ]
        pairs = zip(others, folds, strict=True)
        labels = np.concatenate([to_host(m.predict(data.rows(test))) for m, (_, test) in pairs])
        predicted = np.searchsorted(data.classes, labels)
        scores.append(recall_score(data.codes[tested], predicted, average="macro"))
        if scores[-1] - chance <= max(_STANDARD_ERRORS * error, _REMNANT * (scores[0] - chance)):
            break
        if len(found) == max_directions:
            warn(f"{max_directions} directions do not hold all that tells the classes apart.")
            break
        scaled = [
            _with_next_direction(m, data, rows) for m, rows in zip(fitted, parts, strict=True)
        ]
        found.append(scaled[0][-1])
        if any(len(rows) >= _dimensions(m) for rows, m in zip(scaled, fitted, strict=True)):
            scores.append(chance)  # a model that sees nothing can only guess
            break
        hidden = [rows * to_host(m.scale_) for rows, m in zip(scaled, fitted, strict=True)]
    directions = np.reshape(found, (len(found), fitted_of(whole).model.space.n_features))
    relevances = _relevances(whole, X, (np.array(scores[:-1]) - chance) @ directions**2)
    return Subspace(directions * to_host(whole.scale_), np.array(scores), relevances)


def _with_next_direction(
    model: GMLVQ, data: LabelledTable, positions: NDArray[Any]
) -> NDArray[Any]:
    """Among scaled rows: the directions that the model is blind to, and last the one to add."""
    space = fitted_of(model).model.space
    blind = np.empty((0, space.n_features))
    if isinstance(space.metric, BlindMatrix):
        blind = to_host(space.metric.blind)
    positions = positions[sample_positions(len(positions), SAMPLE)]
    rows = to_host(space.scaling(table_for(model, data.rows(positions)).values))
    rows = np.nan_to_num(rows.astype(float))
    leading = principal_directions(to_host(model.omega_))[0]
    direction = _toward_class_means(leading, rows - rows @ blind.T @ blind, data.codes[positions])
    return np.r_[blind, with_fixed_signs(direction[None, :])]


def _toward_class_means(
    direction: NDArray[Any], rows: NDArray[Any], codes: NDArray[Any]
) -> NDArray[Any]:
    """A unit vector's part in the span of the class means, unless features correct each other.

    If they do not, that part separates nearly as well as Fisher's discriminant, and the rest is an
    error of the estimate. Hiding a direction that is slightly off would leave a remnant of the true
    one, and each remnant would count as one more direction.
    """
    members = 1.0 * (codes[:, None] == np.unique(codes))
    rows = rows - rows.mean(axis=0)
    means = group_means(rows, members)
    span = principal_directions(means)
    part = direction @ span.T @ span
    if len(rows) <= rows.shape[1] or not part.any():
        return direction
    part /= np.linalg.norm(part)
    within = np.cov(rows - members @ means, rowvar=False).reshape(len(part), -1)
    loss = (part @ within @ part) * (part @ np.linalg.pinv(within, hermitian=True) @ part)
    return part if loss < _NEARLY else direction


def _dimensions(model: GMLVQ) -> int:
    return int(to_host(fitted_of(model).model.space.scaling.used).sum())


def _relevances(model: GMLVQ, X: Any, sums: NDArray[Any]) -> Table:
    shares = fitted_of(model).model.space.relevances_by_column(sums / (sums.sum() or 1))
    names = as_objects(FittedPipeline.of(model).input_names(X))
    return Table(feature=names, relevance=shares).rows(np.argsort(-shares, kind="stable"))
