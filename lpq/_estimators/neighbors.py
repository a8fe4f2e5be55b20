"""The k-nearest-neighbour classifier."""

import copy
from dataclasses import field, replace
from functools import partial
from typing import Any, Self

from sklearn.base import ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator

from lpq._arguments import check_count, check_option
from lpq._arrays import Array, as_dtype_of, in_row_order, indices_like
from lpq._estimators.arguments import Arguments
from lpq._estimators.attributes import field_of
from lpq._estimators.base import PRECOMPUTED, Estimator, Fitted, fitted_of, is_fitted, table_for
from lpq._estimators.classifier import Classifier
from lpq._estimators.docstrings import estimator
from lpq._estimators.lgmlvq import LGMLVQ
from lpq._estimators.plans import is_given_by_p, space_plan
from lpq._estimators.prototype_classifier import PrototypeClassifier, accuracy
from lpq._estimators.space_arguments import SpaceArguments
from lpq._model.neighbors import Neighbors, Voters
from lpq._model.space import FeatureSpace
from lpq._rows.source import in_memory
from lpq._table.classes import encode
from lpq._table.labels import warn_if_misaligned
from lpq._table.matrices import refuse_dask
from lpq._table.reading import without_empty_rows
from lpq._training.data import TrainingData
from lpq._training.items import read_square
from lpq._training.reading import read_more, unlearned_space

_SPACE = ["dissimilarity", "p", "smoothing", "alpha", "standardize"]


@estimator
class KNeighborsClassifier(SpaceArguments, ClassifierMixin, Estimator):
    """The commonest label among the k nearest training rows, under any dissimilarity.

    Distances under `p`, or under the l_p of a model in `metric`, are rooted.

    Parameters
    ----------
    n_neighbors : int
        How many rows vote.
    weights : {"uniform", "distance"}
        Whether each neighbour has one vote, or the inverse of its distance. Ties between classes
        go to the first in `classes_`, and ties between rows to the earlier one.
    metric : lpq classifier or "precomputed"
        A model, such as a `GMLVQ`, whose scaling, dissimilarity and learned metric to measure
        with. A fitted one is used as it is. An unfitted one is cloned and fitted on the same rows,
        which is what happens in each fold of a cross-validation. With "precomputed", here or as
        `dissimilarity`, X holds the dissimilarities to the training items, as for `RelationalLVQ`.

    Attributes
    ----------
    metric_ : lpq classifier or None
        The fitted model behind `metric`.
    n_samples_fit_ : int
        The number of training rows.

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> learned = lpq.GMLVQ(p=1).fit(X[::2], y[::2])
    >>> model = lpq.KNeighborsClassifier(metric=learned).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    n_neighbors: int = field(default=5, kw_only=False)
    smoothing: str = "exact"
    weights: str = "uniform"
    metric: Any = None

    classes_ = field_of("model", "classes")

    score = accuracy

    @property
    def n_samples_fit_(self) -> int:
        return self._neighbors().codes.shape[0]

    def fit(self, X: Any, y: Any) -> Self:
        """Keep a scaled copy of the rows. See `GLVQ.fit`."""
        arguments = Arguments(self)
        check_count("n_neighbors", self.n_neighbors)
        check_option("weights", self.weights, ("uniform", "distance"))
        refuse_dask(X, f"{arguments.learner}.fit")
        if self._is_precomputed():
            return self._fit_precomputed(arguments, X, y)
        X, y = without_empty_rows(X, y)
        with self._draft(X) as draft:
            if self.metric is None:
                why = "it trains nothing. Learn it with GLVQ, and pass that model as metric"
                plan = space_plan(arguments, keeps_units=True, cannot_learn=why)
                data = draft._read(plan, X, y, None, encode)
                source = None
                space = unlearned_space(plan, data)
            else:
                warn_if_misaligned(X, y=y)
                source = _metric_source(arguments, X, y)
                space = fitted_of(source).model.space
                data = read_more(space, table_for(source, X, "fit"), y, None, encode)
                draft._forget()
                draft.__dict__ |= {k: v for k, v in vars(source).items() if k.endswith("_in_")}
            if is_given_by_p(self.dissimilarity):  # so it is beside a metric
                space = replace(space, dissimilarity=space.dissimilarity._rooted())
            draft.metric_ = source
            draft._keep(Fitted(_stored_rows(space, data)))
        return self

    def kneighbors(
        self, X: Any, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances to the nearest training rows and their positions, the nearest first."""
        k = check_count("n_neighbors", self.n_neighbors if n_neighbors is None else n_neighbors)
        refuse_dask(X, "kneighbors")
        distances, indices = self._apply("kneighbors", X, partial(self._neighbors().nearest, k=k))
        return (distances, indices) if return_distance else indices

    def predict_proba(self, X: Any) -> Array:
        """Each class's share of the votes. Columns follow `classes_`.

        The less of a row is known, the nearer they are to the shares of the classes.
        """
        vote = partial(self._neighbors().predict_proba, **self._voting())
        return self._apply("predict_proba", X, vote)

    def predict(self, X: Any) -> Array:
        """The class with the most votes, in the kind of array that `y` was."""
        vote = partial(self._neighbors().predict, **self._voting())
        return self._apply("predict", X, vote)

    def _is_precomputed(self) -> bool:
        return PRECOMPUTED in (self.metric, self.dissimilarity)

    def _fit_precomputed(self, arguments: Arguments, X: Any, y: Any) -> Self:
        names = [name for name in ("metric", *_SPACE) if arguments[name] != PRECOMPUTED]
        arguments.refuse(names, f"beside {PRECOMPUTED!r}", "apply it when you compute X")
        with self._draft(X) as draft:
            draft._keep_items(read_square(X, y).items, X)
            draft.metric_ = None
        return self

    def _neighbors(self) -> Voters:
        model = fitted_of(self).model
        assert isinstance(model, Voters)
        return model

    def _voting(self) -> dict[str, Any]:
        """These arguments may change after `fit`."""
        k = check_count("n_neighbors", self.n_neighbors)
        return {"k": k, "by_distance": self.weights != "uniform"}


def _metric_source(arguments: Arguments, X: Any, y: Any) -> PrototypeClassifier:
    """The fitted model behind `metric`."""
    given = arguments["metric"]
    source = given.estimator if isinstance(given, FrozenEstimator) else given
    if not isinstance(source, PrototypeClassifier):
        raise TypeError(
            f"metric must be an lpq classifier such as lpq.GMLVQ(), got {source!r}. "
            "A name such as 'manhattan' goes to dissimilarity."
        )
    if isinstance(source, LGMLVQ | Classifier):
        raise ValueError(
            "metric does not take an LGMLVQ or a Classifier: their metrics belong to prototypes, "
            "and there is none between two rows. Use GMLVQ."
        )
    arguments.refuse(_SPACE, "beside metric", "give it to that model")
    return copy.copy(source) if is_fitted(source) else clone(source).fit(X, y)


def _stored_rows(space: FeatureSpace, data: TrainingData) -> Neighbors:
    rows = in_row_order(as_dtype_of(space.scaling(data.table.values), space.like))
    return Neighbors(
        space=space,
        rows=rows,
        projected=space.metric.project(rows),
        has_gaps=data.rows.has_gaps,
        codes=indices_like(in_memory(data.rows).codes, rows),
        classes=data.classes,
        labels=data.like_y(data.classes),
    )
