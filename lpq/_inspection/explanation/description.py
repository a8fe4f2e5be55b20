"""`describe`: all that a model has learned, as far as the data can speak for it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lpq._arguments import check_positive
from lpq._arrays import (
    Array,
    as_dtype_of,
    floats_like,
    indices_like,
    on_its_device,
    take_rows,
    to_host,
)
from lpq._inspection.explanation.cards import PrototypeCard, ShownRows, as_table, cards_of
from lpq._inspection.explanation.effects import Curves
from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.spectra import is_spectrum
from lpq._model.deferred import Deferred
from lpq._model.prototypes import Prototypes
from lpq._model.space import FeatureSpace, as_one_row
from lpq._model.supervised import importances_of
from lpq._printing import Table, as_frames, as_objects, side_by_side, stacked
from lpq._rows.blocks import sample_positions
from lpq._rows.memory import check_memory
from lpq._rows.source import ArrayRows, Block
from lpq._table.frames import row_ids
from lpq._table.matrices import InputTable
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

_CELLS = 2**23  # of X, among which the cards look for rows
_CONTRIBUTIONS = 2**17  # that an importance is taken from
_ROWS = (64, 512)  # their rows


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
    importances : array of shape (n_features,) or None
        The mean size of each column's contributions, at sum 1. Those of `Classifier` and
        `Regressor` are their relevances. A named learner needs X for them.
    cards : dict of arrays
        For each "prototype" that acts: its "label", its "effect" on the log-odds or the prediction,
        its "share" of the rows, the "ranges" in which it acts, and the IDs of the three "nearest"
        rows of X. One that compares all columns has the ranges of the middle 80 % of its rows, in
        the four columns that set it apart.
    """

    feature_names: list[Any]
    prototypes: NDArray[Any]
    units_after: str | None
    prototype_labels: NDArray[Any]
    prototype_z_scores: NDArray[Any]
    relevances: NDArray[Any] | None
    eigenvalues: NDArray[Any] | None
    eigenvectors: NDArray[Any] | None
    _details: "Details"

    @property
    def importances(self) -> NDArray[Any] | None:
        return self._details.importances.fit

    @property
    def cards(self) -> Table:
        table = as_table(self._details.cards.fit, self.feature_names, self._details.row_ids)
        return Table(
            {"prototype": table["prototype"], "label": self.prototype_labels[table["prototype"]]}
            | table
        )

    def to_frames(self) -> dict[str, Any]:
        """All of it as pandas frames, by name.

        "features", "prototypes", "cards" and "effects" are for reading. The others hold every
        number that the answers follow from, for rows as the last step of any Pipeline gets them.
        The manual lists them under "The model as numbers".
        """
        names = as_objects(self.feature_names)
        details = self._details
        known = {"importance": self.importances, "relevance": self.relevances}
        features = Table(feature=names, usual=details.usual)
        features |= {title: values for title, values in known.items() if values is not None}
        tables = {"features": features, "prototypes": self._prototypes(), "cards": self.cards}
        if (curves := details.curves.fit) is not None:
            each = {j: curves[j].table(curves.verdicts.outputs) for j in range(len(curves))}
            tables["effects"] = effects = stacked("feature", each)
            effects["feature"] = names[effects["feature"].astype(int)]
        with on_its_device(details.model.space.like):
            return as_frames(tables | details.model.tables())

    def _prototypes(self) -> Table:
        labels = enumerate(self.prototype_labels.tolist())
        each = {f"{k}: {label}": self.prototypes[k] for k, label in labels}
        return Table(feature=as_objects(self.feature_names), **each)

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


class Details(NamedTuple):
    """What is found only if it is asked for, since a named learner must first be calibrated."""

    model: Any
    usual: NDArray[Any]
    is_spectrum: bool
    importances: Deferred[NDArray[Any] | None]
    curves: Deferred[Curves | None]
    cards: Deferred[list[PrototypeCard]]
    row_ids: NDArray[Any]


def details_of(description: Description) -> Details:
    """For the pictures and the report."""
    return description._details


def describe(model: Any, X: Any = None, *, tolerance: float = TOLERANCE) -> Description:
    """A model's prototypes, effects and relevances, in the names and units of its table.

    In directions in which the rows do not vary, training leaves Ω as it started, and its
    relevances there mean nothing. That part of Ω is left out here. The model keeps it.

    Parameters
    ----------
    model : fitted estimator
        An lpq model with prototypes, or a Pipeline or a search that ends in one.
    X : array or data frame of shape (n_rows, n_features), optional
        The training rows. Without them, the eigenvectors leave the null space out only for a square
        Ω on a table with more columns than rows, and the cards name no rows.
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
        ids = row_ids(X, table.values.shape[0])
        return described(pipeline, names, table.values, tolerance, ids)


def described(
    pipeline: FittedPipeline,
    names: list[Any],
    rows: Array | None,
    tolerance: float,
    ids: Any = None,
) -> Description:
    """`describe`, for a matrix of rows as the last step gets them."""
    model = pipeline.model
    space = pipeline.model.space
    moments = space.moments
    if rows is not None and getattr(pipeline.final, "class_weight", None) is not None:
        moments = column_moments(unweighted(rows), space.fences)
    relevances = eigenvalues = eigenvectors = None
    weights = None
    if not space.has_matrix:
        weights = reported_importances(space)
    elif model.learned_matrix:
        basis = own_span(space)
        weights = reported_importances(space)
        if rows is not None:
            basis = span_of_rows(space, rows, tolerance)
            weights = as_one_row(relevances_within(space, basis))
        eigenvalues, eigenvectors = spectrum(space, space.metric.parts, basis)
    if (kept := model.column_importances()) is not None:
        relevances = to_host(kept).astype(float)
    elif weights is not None:
        relevances = to_host(space.relevances_by_column(weights)).astype(float)
    if eigenvalues is not None and eigenvectors is not None:
        eigenvectors = space.encoding.leading_contrasts(eigenvectors, eigenvalues)
    prototypes, units_after = pipeline.prototypes()
    z_scores = model.z_scores(moments)
    sample = None
    if rows is not None and ids is not None:
        positions = sample_positions(len(ids), max(_CELLS // rows.shape[1], 1))
        sample = ShownRows(InputTable(take_rows(rows, positions), None), positions)
    apart = np.abs(z_scores) * (1 if relevances is None else relevances)
    return Description(
        feature_names=names,
        prototypes=prototypes,
        units_after=units_after,
        prototype_labels=model.host_labels(),
        prototype_z_scores=z_scores,
        relevances=relevances,
        eigenvalues=eigenvalues,
        eigenvectors=eigenvectors,
        _details=_details(pipeline.frozen(), names, prototypes, apart, sample, ids),
    )


def _details(
    pipeline: FittedPipeline,
    names: list[Any],
    prototypes: NDArray[Any],
    apart: NDArray[Any],
    sample: ShownRows | None,
    ids: Any,
) -> Details:
    model = pipeline.model
    space = pipeline.model.space
    has_effects = "effects" in model.offers
    rows = None if sample is None else sample.table.values

    def importances() -> NDArray[Any] | None:
        if (kept := model.column_importances()) is not None:
            return to_host(kept).astype(float)
        if rows is None or not has_effects:
            return None
        found = sampled_contributions(model, rows)[1]
        return importances_of(found, np.ones(len(found)))

    def curves() -> Curves | None:
        return Curves(pipeline, contexts(space, rows)) if has_effects else None

    def later(function: Callable[[], Any]) -> Deferred[Any]:
        def on_the_device() -> Any:
            with on_its_device(space.like), np.errstate(all="ignore"):
                return function()

        return Deferred(on_the_device)

    return Details(
        model=model,
        usual=pipeline.in_users_terms(space.census.typical(space.encoding)[None, :])[0],
        is_spectrum=is_spectrum(names, prototypes, space.census.is_smooth),
        importances=later(importances),
        curves=later(curves),
        cards=later(lambda: cards_of(pipeline, apart, sample)),
        row_ids=np.empty(0) if ids is None else ids,
    )


def sampled_contributions(model: Prototypes, X: Array) -> tuple[NDArray[Any], NDArray[Any]]:
    """Some of these rows as training saw them, and their contributions, in NumPy."""
    count = int(np.clip(_CONTRIBUTIONS // (len(model.class_counts) * X.shape[1]), *_ROWS))
    X = model.space.as_trained_on(take_rows(X, sample_positions(X.shape[0], count)))
    (found,) = model.map_rows(InputTable(X, None), lambda *rows: (model.contributions(*rows[:2]),))
    return to_host(X), to_host(found).astype(float)


def contexts(space: FeatureSpace, X: Array | None) -> Array | None:
    """Some of these rows, scaled, to average effects over."""
    if X is None:
        return None
    X = space.as_trained_on(take_rows(X, sample_positions(X.shape[0], _ROWS[0])))
    return as_dtype_of(space.scaling(X), space.like)


def span_of_rows(space: FeatureSpace, X: Array, tolerance: float) -> Array:
    """`span_of` for rows as the last step gets them."""
    scaled = replace(unweighted(X), scale=lambda X: space.scaling(space.as_trained_on(X)))
    return span_of(space, scaled, tolerance)


def unweighted(X: Array, codes: NDArray[Any] | None = None) -> ArrayRows:
    """The rows with equal weights, as a table's own statistics take them."""
    labels = indices_like(np.zeros(X.shape[0], int) if codes is None else codes, X)
    return ArrayRows(Block(X, labels, floats_like(np.ones(X.shape[0]), X)), has_gaps=True)
