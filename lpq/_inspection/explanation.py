"""`explain`: why each row got its label."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, indices_like, on_its_device, to_host
from lpq._inspection.cases import (
    Case,
    Cases,
    cases_of,
    largest_of,
    row_of,
)
from lpq._inspection.novelty_cases import explain_novelty
from lpq._inspection.pipelines import FittedPipeline
from lpq._inspection.regression_cases import explain_regression
from lpq._kernels.route import Classes, two_winners
from lpq._model.labelled import LabelledPrototypes
from lpq._model.novelty import Novelty
from lpq._model.prototypes import Distances, Prototypes
from lpq._model.quantities import Quantities
from lpq._printing import Table, as_text
from lpq._table.matrices import InputTable


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Cases):
    """What `explain` returns. It prints as a table, with the two features that count most.

    Attributes
    ----------
    feature_names : list of n_features names
    winner, rival : arrays of shape (n_rows,)
        Positions in `prototypes_`: of the nearest of the predicted class, and of any other class.
    label, rival_label : NumPy arrays of shape (n_rows,)
        Their labels. `label` is the prediction.
    winner_distance, rival_distance : arrays of shape (n_rows,)
    margin : array of shape (n_rows,)
        (d_rival − d_winner)/(d_rival + d_winner): 0 on a boundary, and 1 on the winner. It is
        negative where so much of a row is missing that the shares of the classes have decided.
        For a `Classifier` it is (P − P_rival)/(P + P_rival), of the two classes' probabilities.
    shares : array of shape (n_rows, n_features)
        Each row adds up to its margin. A positive share speaks for the winner, and a negative one
        for the rival.
    row_ids : NumPy array of shape (n_rows,)
        The index of a pandas frame, or else the positions.
    probability, rival_probability : arrays of shape (n_rows,), or None for a clusterer
        Those of the two labels.
    values, missing : arrays of shape (n_rows, n_features)
        The rows' cells, and which of them are missing or have a level that the model does not know.
    prototypes, prototype_labels, units_after
        As in `describe`. `values` has the same units.
    """

    winner: Array
    rival: Array
    label: NDArray[Any]
    rival_label: NDArray[Any]
    winner_distance: Array
    rival_distance: Array
    margin: Array
    shares: Array
    probability: Array | None
    rival_probability: Array | None
    prototype_labels: NDArray[Any]

    def row(self, position: Any) -> Table:
        """One row's case, with the largest share first. An ID that is no integer will do too.

        Beside each "feature" and its "share" stand the row's "value", that of the "winner" and of
        the "rival", and whether the cell is "missing".
        """
        i = self._position(position)
        winner, rival = pair = [int(row_of(index, i)) for index in (self.winner, self.rival)]
        sides = [f"prototype {k}, {as_text(self.prototype_labels[k])}" for k in pair]
        for side, P in enumerate((self.probability, self.rival_probability)):
            sides[side] += "" if P is None else f", P = {row_of(P, i):.3f}"
        heading = f"row {self.row_ids[i]}; winner: {sides[0]}; rival: {sides[1]}"
        return Case(self._columns(i, "share", self.shares, winner=winner, rival=rival), heading)

    def __repr__(self) -> str:
        table = Table(row=self.row_ids, label=self.label, rival=self.rival_label)
        if self.probability is not None:
            table["probability"] = to_host(self.probability)
        table["margin"] = to_host(self.margin)
        if (gaps := to_host(self.missing).sum(axis=1)).any():
            table["missing"] = gaps
        table["largest shares"] = largest_of(self.shares, self.feature_names)
        return repr(table)


def explain(model: Any, X: Any) -> Any:
    """For each row: the winning prototype, its nearest rival, the margin and each feature's share.

    A feature's share is its part of the distance to the rival, less its part of the distance to the
    winner, over the sum of both distances. Where the dissimilarity is a sum over the features, the
    parts are its terms. Otherwise they are integrated gradients, along the straight way from the
    prototype to the row, so an effect of two features together is split between them.

    For a `Regressor` it tells which prototypes a prediction rests on and what each column adds. For
    a `NoveltyDetector` it names the columns or bands that make a row odd.

    Parameters
    ----------
    model : fitted estimator
        An lpq model with prototypes, or a Pipeline or a search that ends in one. For a clusterer
        the rival is the second nearest centre.
    X : array or data frame of shape (n_rows, n_features)
        As for ``model.predict``. The shares are those of the features that reach the last step.

    Returns
    -------
    Explanation, RegressionExplanation or NoveltyExplanation

    Examples
    --------
    >>> import lpq
    >>> X, y = [[0, 0], [0, 2], [4, 0], [4, 2]], ["left", "left", "right", "right"]
    >>> lpq.explain(lpq.NearestPrototypeClassifier().fit(X, y), [[1, 1]])
    row  label  rival  probability  margin  largest shares
      0  left   right        0.721   0.800  x0 +0.80, x1 +0.00
    """
    pipeline = FittedPipeline.with_prototypes(model, "explain")
    pipeline.columns(X)  # so that columns in another order are named before any step gets them
    with on_its_device((fitted := pipeline.model).space.like):
        if isinstance(fitted, Quantities):
            return explain_regression(pipeline, fitted, X)
        if isinstance(fitted, Novelty):
            return explain_novelty(pipeline, fitted, X)
        return _explain_labels(pipeline, X)


def _explain_labels(pipeline: FittedPipeline, X: Any) -> Explanation:
    if len(labels := pipeline.model.host_labels()) < 2:
        raise ValueError("A model with one prototype decides nothing. Raise n_clusters.")
    index, D, margin, shares = margins(pipeline.model, table := pipeline.table(X))
    probability, rival_probability = _probabilities(pipeline, table, index)
    label, rival_label = labels[to_host(index)].T
    return Explanation(
        winner=index[:, 0],
        rival=index[:, 1],
        label=label,
        rival_label=rival_label,
        winner_distance=D[:, 0],
        rival_distance=D[:, 1],
        margin=margin,
        shares=shares,
        probability=probability,
        rival_probability=rival_probability,
        prototype_labels=labels,
        **cases_of(pipeline, X, table),
    )


def _probabilities(pipeline: FittedPipeline, table: InputTable, index: Array) -> tuple[Any, Any]:
    """Those of the classes of the two prototypes at `index`."""
    if not isinstance(model := pipeline.model, LabelledPrototypes):
        return None, None
    xp, P = array_namespace(index), model.predict_proba(table)
    by_prototype = xp.take(P, indices_like(model.codes(), P), axis=1)
    return xp.unstack(xp.take_along_axis(by_prototype, index, axis=1), axis=1)


def margins(
    model: Prototypes, table: InputTable, codes: NDArray[Any] | None = None
) -> tuple[Array, ...]:
    """The index and the distances of two prototypes for each row, the margin, and its shares.

    The first is the nearest of the class in `codes`, or else of all. The second is its rival.
    """
    xp, W = array_namespace(table.values), model.scaled
    of_prototypes = indices_like(np.unique(model.host_labels(), return_inverse=True)[1], W)

    def of_block(block: Array, distances: Distances, first_row: int) -> tuple[Array, ...]:
        if codes is None:
            of_rows = xp.take(of_prototypes, model.winners(distances))
        else:
            of_rows = indices_like(codes[first_row : first_row + block.shape[0]], W)
        index = two_winners(model.ranking(distances), Classes(of_rows, of_prototypes))[1]
        margin, shares = model.margins(block, distances, index)
        D = xp.take_along_axis(model.reported(distances), index, axis=1)
        return index, D, margin, shares

    return model.map_rows(table, of_block)
