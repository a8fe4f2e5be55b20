"""`describe`: a model's prototypes and relevances, as far as the data can speak for them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arguments import check_positive
from lpq._arrays import (
    Array,
    floats_like,
    indices_like,
    on_its_device,
    to_host,
)
from lpq._inspection.pipelines import FittedPipeline
from lpq._model.novelty import Novelty
from lpq._model.prototypes import Prototypes
from lpq._model.space import FeatureSpace, as_one_row
from lpq._printing import Table, as_objects, side_by_side
from lpq._rows.memory import check_memory
from lpq._rows.source import ArrayRows, Block
from lpq._table.moments import column_moments
from lpq._table.reading import without_empty_rows
from lpq._training.spectrum import (
    TOLERANCE,
    own_span,
    relevances_within,
    reported_importances,
    span_of,
    spectrum,
)


@dataclass(frozen=True, repr=False, eq=False)
class Description:
    """What `describe` returns. All arrays are NumPy's. It prints as a table of the features.

    Attributes
    ----------
    feature_names : list of n_features names
    prototypes : array of shape (n_prototypes, n_features)
        In the units of X, unless `units_after` names a step. If X has levels or dates, so do these,
        as objects.
    units_after : str or None
        The last step of the Pipeline that cannot be undone, such as a derivative. The prototypes
        are then in the units of its output.
    prototype_labels : array of shape (n_prototypes,)
        Without classes, the numbers of the prototypes.
    prototype_z_scores : array of shape (n_prototypes, n_features)
        The prototypes in standard deviations from the mean of the training rows. Without X, those
        rows count by their class weights. For unordered levels it says how far the prototype's own
        level is above its usual share; for two levels, the one that sorts last.
    relevances : array of shape (n_features,) or None
        They sum to 1. Of local metrics it is their mean, and without a metric None. Of a matrix
        it is the diagonal of `matrix`. Of a square one on a table with more columns than rows, it
        is that of the part above the median eigenvalue, which is what training added. A
        `Classifier` gives its `relevances_`.
    eigenvalues : array of shape (rank,) or None
        Those of Λ, the largest first. They sum to 1. None without a matrix.
    eigenvectors : array of shape (rank, n_features) or None
        One a row, for the scaled features. Unordered levels count by the contrast between them
        that Λ weighs most.
    """

    feature_names: list[Any]
    prototypes: NDArray[Any]
    units_after: str | None
    prototype_labels: NDArray[Any]
    prototype_z_scores: NDArray[Any]
    relevances: NDArray[Any] | None
    eigenvalues: NDArray[Any] | None
    eigenvectors: NDArray[Any] | None

    @property
    def matrix(self) -> NDArray[Any] | None:
        """Λ, of shape (n_features, n_features), without the null space and at trace 1."""
        if self.eigenvectors is None:
            return None
        size = 8 * self.eigenvectors.shape[1] ** 2
        check_memory(
            size, self.eigenvectors, "The matrix", "Read the relevances or the eigenvectors."
        )
        return self.eigenvectors.T * self.eigenvalues @ self.eigenvectors

    def __repr__(self) -> str:
        table = Table(feature=as_objects(self.feature_names))
        if self.relevances is not None:
            table["relevance"] = self.relevances
        texts = side_by_side(self.prototypes[:8])
        for j, label in enumerate(self.prototype_labels[:8].tolist()):
            table[f"{j}: {label}"] = texts[j]
        if self.relevances is not None:
            table = table.rows(np.argsort(-self.relevances, stable=True))
        return repr(table)


def describe(model: Any, X: Any = None, *, tolerance: float = TOLERANCE) -> Description:
    """A model's prototypes, relevances and eigen-spectrum, in the names and units of its table.

    In directions in which the rows do not vary, training leaves Ω as it started, and its
    relevances there mean nothing. That part of Ω is left out here. The model keeps it.

    Parameters
    ----------
    model : fitted estimator
        An lpq model with prototypes, or a Pipeline or a search that ends in one.
    X : array or data frame of shape (n_rows, n_features), optional
        The training rows. Without them, the eigenvectors leave the null space out only for a square
        Ω on a table with more columns than rows.
    tolerance : float, default=1e-8
        A direction counts as null if the scaled rows' variance along it is below this share of
        the largest.

    Returns
    -------
    Description

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> found = lpq.describe(lpq.GMLVQ().fit(X, y), X)
    >>> found.feature_names[found.relevances.argmax()], bool(found.eigenvalues[0] > 0.5)
    ('petal length (cm)', True)
    """
    if check_positive("tolerance", tolerance) >= 1:
        raise ValueError(f"tolerance must be below 1, got {tolerance}.")
    pipeline = FittedPipeline.with_prototypes(model, "describe")
    X = without_empty_rows(X, None)[0]
    names = pipeline.columns(X).kept_names
    with on_its_device(pipeline.model.space.like):
        if X is None:
            return described(pipeline, names, None, tolerance)
        pipeline.model.space.check(table := pipeline.table(X))
        return described(pipeline, names, table.values, tolerance)


def described(
    pipeline: FittedPipeline, names: list[Any], rows: Array | None, tolerance: float
) -> Description:
    """`describe`, for a matrix of rows as the last step gets them."""
    model, space = pipeline.model, pipeline.model.space
    moments = space.moments
    if rows is not None and getattr(pipeline.final, "class_weight", None) is not None:
        moments = column_moments(unweighted(rows), space.fences)
    relevances = eigenvalues = eigenvectors = None
    importances = reported_importances(space)
    if space.has_matrix and not isinstance(model, Novelty):  # a whitening says nothing of use
        basis = own_span(space)
        if rows is not None:
            basis = span_of_rows(space, rows, tolerance)
            importances = as_one_row(relevances_within(space, basis))
        eigenvalues, eigenvectors = spectrum(space, space.metric.parts, basis)
    if type(model).relevances is not Prototypes.relevances:
        importances = model.relevances()
    elif importances is not None:
        importances = space.relevances_by_column(importances)
    if importances is not None:
        relevances = to_host(importances).astype(float)
    if eigenvalues is not None and eigenvectors is not None:
        eigenvectors = space.encoding.leading_contrasts(eigenvectors, eigenvalues)
    prototypes, units_after = pipeline.prototypes()
    return Description(
        feature_names=names,
        prototypes=prototypes,
        units_after=units_after,
        prototype_labels=model.host_labels(),
        prototype_z_scores=model.z_scores(moments),
        relevances=relevances,
        eigenvalues=eigenvalues,
        eigenvectors=eigenvectors,
    )


def span_of_rows(space: FeatureSpace, X: Array, tolerance: float) -> Array:
    """`span_of` for rows as the last step gets them."""
    scaled = replace(unweighted(X), scale=lambda X: space.scaling(space.as_trained_on(X)))
    return span_of(space, scaled, tolerance)


def unweighted(X: Array, codes: NDArray[Any] | None = None) -> ArrayRows:
    """The rows with equal weights, as a table's own statistics take them."""
    labels = indices_like(np.zeros(X.shape[0], int) if codes is None else codes, X)
    return ArrayRows(Block(X, labels, floats_like(np.ones(X.shape[0]), X)), has_gaps=True)
