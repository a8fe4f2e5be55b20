"""`Clusterer`: subtypes in a table as it comes."""

from dataclasses import field, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClusterMixin

from lpq._arguments import check_count, is_auto
from lpq._arrays import Array, indices_like, to_host
from lpq._estimators.arguments import Arguments
from lpq._estimators.attributes import field_of, read_only_prototypes
from lpq._estimators.base import Fitted, fitted_of
from lpq._estimators.docstrings import estimator
from lpq._estimators.front_door import FrontDoor, rows_in_memory, search_plan
from lpq._estimators.plans import front_door_space
from lpq._estimators.summary import Summary, cluster_summary
from lpq._model.clusters import Clusters
from lpq._search.clusters import search
from lpq._table.classes import without_labels
from lpq._table.labels import as_groups
from lpq._table.reading import filled_rows, without_empty_rows


@estimator
class Clusterer(ClusterMixin, FrontDoor):
    """Finds the subtypes in a table as it comes, or says that there are none.

    It needs no scaling and no number of clusters. A likelihood learns which columns tell the
    clusters apart. Skew, correlation, noise and gaps make no cluster by themselves. Print it to
    read it. At prediction it finds its columns by name, and ignores any others.

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" settles it on held-out rows, from 1 to 15.
    p : float
        The exponent of l_p, by which a cluster's density falls off in a column: 2 is a bell, and 1
        has heavier tails.
    dissimilarity : str or object
        As for `GLVQ`. It must be a sum over the columns.
    n_jobs : int
        How many folds are fitted at once, as in `Classifier`. It changes no result.
    random_state : int or RandomState
        Seeds the folds and the starts.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    n_clusters_ : int
        How many there are. The largest is cluster 0.
    labels_ : array of shape (n_rows,)
        The most probable cluster of each training row, or -1 for an empty row of a frame.
    stability_ : NumPy array of shape (n_clusters,)
        How well models of half the rows find each cluster again: the mean Jaccard index. From 0.85
        on a cluster is stable, and below 0.6 it is no finding.
    prototypes_ : array of shape (n_clusters, n_features)
        Each cluster's medians and commonest levels. `cluster_centers_` is the same.
    relevances_ : array of shape (n_features,)
        The mean size of each column's contribution to the log-odds. The sum is 1, or 0 for one
        cluster.
    trials_ : dict of arrays
        For each number of "clusters" that was tried: its held-out "gain" in log-likelihood over one
        cluster, the "agreement" of the folds, and the "separation" of the nearest two clusters.

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_wine
    >>> model = lpq.Clusterer().fit(load_wine(as_frame=True).data)
    >>> model.n_clusters_
    3
    """

    n_clusters: int | str = field(default="auto", kw_only=False)
    p: float = 2
    dissimilarity: Any = "lp"
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = 0
    verbose: bool | int = False

    __metadata_request__fit: ClassVar[dict[str, Any]] = {"groups": True}

    prototypes_ = cluster_centers_ = property(read_only_prototypes)
    stability_ = field_of("model", "stability")
    relevances_ = field_of("model", "importances")
    labels_ = field_of("model", "assignments")

    @property
    def n_clusters_(self) -> int:
        return len(self._clusters().classes)

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Find the clusters. If this fails, the estimator stays as it was.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_features)
            As for `Classifier.fit`. The clusters of a long table are found in 5000 of its rows.
        y : None
            It is there for pipelines, and is not used.
        groups : array of shape (n_rows,), optional
            Rows of one group, such as the visits of a patient, are held out together.
        """
        arguments = Arguments(self)
        plan = search_plan(arguments)
        space = replace(front_door_space(arguments), looks_up=True)
        count = None
        if not is_auto(self.n_clusters):
            count = check_count("n_clusters, unless it is 'auto',", self.n_clusters)
        kept = filled_rows(X, None)
        filled, _, groups = without_empty_rows(X, None, groups)
        rows, groups = rows_in_memory(filled, groups)
        with self._draft(rows) as draft:
            data = draft._read(space, rows, None, None, without_labels, groups)
            groups = None if groups is None else as_groups(groups, rows, len(data.rows))
            model, draft.trials_ = search(plan, data, groups, count)
            draft._keep(Fitted(model))
            if rows is filled:
                table = data.table.mapped(model.space.without_wild_cells)
                found = to_host(model.predict(table))
            else:
                found = to_host(draft.predict(filled).compute())
            labels = np.full(len(found) if kept is None else X.shape[0], -1)
            labels[slice(None) if kept is None else kept] = found
            sizes = np.bincount(found, minlength=len(model.classes))
            assignments = indices_like(labels, model.space.like)
            draft._keep(Fitted(replace(model, assignments=assignments, sizes=sizes)))
        return self

    def predict(self, X: Any) -> Array:
        """Each row's most probable cluster."""
        return self._apply("predict", X, self._clusters().predict)

    def predict_proba(self, X: Any) -> Array:
        """Each row's probability of belonging to each cluster. A missing cell drops out."""
        return self._apply("predict_proba", X, self._clusters().predict_proba)

    def distances(self, X: Any) -> Array:
        """By how much each cluster is behind a row's most probable one, in log-odds."""
        return self._apply("distances", X, self._clusters().distances)

    def _summary(self) -> Summary:
        return cluster_summary(self._clusters(), is_chosen=bool(self.trials_))

    def _clusters(self) -> Clusters:
        model = fitted_of(self).model
        assert isinstance(model, Clusters)
        return model
