"""`explain`: why each row got its label."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, indices_like, on_its_device, to_host
from lpq._inputs import InputTable
from lpq._inspection.pipelines import FittedPipeline
from lpq._kernels.route import Classes, two_winners
from lpq._model.prototypes import Distances, Prototypes
from lpq._tables import Table, as_objects, as_text


@dataclass(frozen=True, repr=False, eq=False)
class Explanation:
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
    """

    feature_names: list[Any]
    winner: Array
    rival: Array
    label: NDArray[Any]
    rival_label: NDArray[Any]
    winner_distance: Array
    rival_distance: Array
    margin: Array
    shares: Array

    def row(self, position: int) -> Table:
        """That row's features and their shares, the largest in size first."""
        shares = shares_of(self, position)
        table = Table(feature=as_objects(self.feature_names), share=shares)
        return table.rows(np.argsort(-np.abs(shares), stable=True))

    def __repr__(self) -> str:
        shares, names = to_host(self.shares), self.feature_names
        largest = np.argsort(-np.abs(shares), axis=1, stable=True)[:, :2]
        texts = (
            ", ".join(f"{as_text(names[j])} {row[j]:+.2f}" for j in best)
            for row, best in zip(shares, largest, strict=True)
        )
        table = Table(row=np.arange(len(shares)), label=self.label, rival=self.rival_label)
        table.update({"margin": to_host(self.margin), "largest shares": as_objects(texts)})
        return repr(table)


def shares_of(explanation: Explanation, position: int) -> NDArray[Any]:
    """Those of one row, in NumPy."""
    with on_its_device(explanation.shares):
        return to_host(explanation.shares[position, :])


def explain(model: Any, X: Any) -> Explanation:
    """For each row: the winning prototype, its nearest rival, the margin and each feature's share.

    A feature's share is its part of the distance to the rival, less its part of the distance to the
    winner, over the sum of both distances. Where the dissimilarity is a sum over the features, the
    parts are its terms. Otherwise they are integrated gradients, along the straight way from the
    prototype to the row, so an effect of two features together is split between them.

    Parameters
    ----------
    model : fitted estimator
        An lpq model with prototypes, or a Pipeline or a search that ends in one. For a clusterer
        the rival is the second nearest centre.
    X : array or data frame of shape (n_rows, n_features)
        As for ``model.predict``. The shares are those of the features that reach the last step.

    Returns
    -------
    Explanation

    Examples
    --------
    >>> import lpq
    >>> X, y = [[0, 0], [0, 2], [4, 0], [4, 2]], ["left", "left", "right", "right"]
    >>> lpq.explain(lpq.NearestPrototypeClassifier().fit(X, y), [[1, 1]])
    row  label  rival  margin  largest shares
      0  left   right   0.800  x0 +0.80, x1 +0.00
    """
    pipeline = FittedPipeline.with_prototypes(model, "explain")
    names, labels = pipeline.columns(X).kept_names, pipeline.model.host_labels()
    if len(labels) < 2:
        raise ValueError("A model with one prototype decides nothing. Raise n_clusters.")
    with on_its_device(pipeline.model.space.like):
        index, D, margin, shares = margins(pipeline.model, pipeline.table(X))
        winner_index, rival = index[:, 0], index[:, 1]
        winner_distance, rival_distance = D[:, 0], D[:, 1]
    label, rival_label = labels[to_host(index)].T
    return Explanation(
        feature_names=names,
        winner=winner_index,
        rival=rival,
        label=label,
        rival_label=rival_label,
        winner_distance=winner_distance,
        rival_distance=rival_distance,
        margin=margin,
        shares=shares,
    )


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
        return index, D, margin, model.space.summed_by_column(shares)

    return model.map_rows(table, of_block)
