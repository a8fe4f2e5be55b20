"""`Classifier`: a prototype model that settles itself."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from lpq._arguments import check_count
from lpq._arrays import Array, on_its_device
from lpq._dissimilarities.declarations import allowed
from lpq._estimators.arguments import Arguments
from lpq._estimators.base import Fitted, fitted_of
from lpq._estimators.classifier import PrototypeClassifier
from lpq._estimators.docstrings import estimator
from lpq._estimators.front_door import FrontDoor
from lpq._estimators.glvq import GLVQ, GMLVQ, GRLVQ
from lpq._estimators.lgmlvq import LGMLVQ
from lpq._estimators.plans import is_given_by_p
from lpq._estimators.summary import Summary, summary_of
from lpq._model.mixture import Mixture
from lpq._table.classes import Encoder, encode
from lpq._table.labels import as_groups, as_labels
from lpq._table.reading import without_empty_rows
from lpq._table.weights import cost_prices
from lpq._training.classification import warn_of_unseen_cells
from lpq._training.plan import Plan
from lpq._training.selection.search import SearchPlan, search

_ITERATIONS = 50  # of the GLVQ cost; later ones change few predictions


@estimator
class Classifier(PrototypeClassifier, FrontDoor):
    """A readable classifier for a table as it comes. It needs no argument and no preprocessing.

    It tries prototype models of several kinds and sizes on held-out training rows, trains the best
    on all rows, and calibrates its probabilities. Print it to see its prototypes and what it chose.
    At prediction it finds its columns by name, and ignores any others.

    Parameters
    ----------
    p : float or "auto"
        The exponent of l_p. "auto" tries 2 under a likelihood and 1 under the GLVQ cost. Only p = 2
        has the likelihood, which suits noisy tables best.
    dissimilarity : str or object
        As for `GLVQ`. Any but "lp" is trained under the GLVQ cost, with the metrics that it allows.
    max_prototypes : int
        The most for all classes together, in equal shares. By default a class has up to 8.
    class_weight : dict or "balanced"
        A factor on the rows of each class. The probabilities are those of the weighted table.
    cost_matrix : array or data frame of shape (n_classes, n_classes)
        The price of predicting class j for a row of class i, in the order of `classes_` or by
        label, and 0 on the diagonal. `predict` then gives the class with the least expected price.
        The probabilities stay as they are.
    n_jobs : int
        How many folds are fitted at once; -1 for all cores. It changes no result.
    random_state : int or RandomState
        Seeds the folds and the starts.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    prototype_shares_ : array of shape (n_prototypes,)
        The share of its class's training rows that each prototype stands for.
    relevances_ : array of shape (n_features,)
        How far each column moves a training row between its class and the nearest other, on
        average. The sum is 1, unless no column tells the classes apart.
    feature_importances_ : array of shape (n_features,)
        `relevances_` by the name that `SelectFromModel` reads.
    choice_ : dict
        The "cost", "dissimilarity" and "metric" that won, whether it "warps" the columns, the
        strength of the likelihood's "penalty", the most prototypes "per_class", and under the GLVQ
        cost the "pull": the share of the way to their rows' medians that the prototypes were moved.
    trials_ : dict of arrays
        The same for each model that was tried, with its held-out "brier" score and "accuracy" on so
        many "folds". Those of the winner are optimistic: use `validate`. It prints as a table.

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = lpq.Classifier().fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    p: float | str = "auto"
    dissimilarity: Any = "lp"
    max_prototypes: int | None = None
    class_weight: dict[Any, float] | str | None = None
    cost_matrix: Any = None
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = 0
    verbose: bool | int = False

    # Under scikit-learn's metadata routing, it takes groups unasked, as a group splitter does.
    __metadata_request__fit: ClassVar[dict[str, Any]] = {"groups": True}

    @property
    def prototype_shares_(self) -> Array:
        return self._mixture().class_shares

    @property
    def relevances_(self) -> Array:
        with on_its_device((model := self._mixture()).effects):
            return model.relevances()

    feature_importances_ = relevances_

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose a model and train it. If this fails, the estimator stays as it was.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_features)
            A frame may have text, categorical and date columns. Any cell may be missing. A large
            table, or a Dask array, is sampled for the choice.
        y : array of shape (n_rows,)
            Class labels of any one type.
        sample_weight : array of shape (n_rows,), optional
            How much each row counts beside the others.
        groups : array of shape (n_rows,), optional
            Rows of one group, such as the repeats of a specimen, are held out together.
        """
        plan = _search_plan(Arguments(self))
        encoder = partial(encode, class_weight=self.class_weight)
        X, y, sample_weight, groups = without_empty_rows(X, y, sample_weight, groups)
        with self._draft(X) as draft:
            data = draft._read(plan.space, X, y, sample_weight, encoder, groups)
            warn_of_unseen_cells(data)
            if (prices := self.cost_matrix) is not None:
                prices = cost_prices(prices, data.classes)
            by_class = None if groups is None else _by_class(groups, X, y, sample_weight, encoder)
            model, draft.choice_, draft.trials_ = search(plan, data, by_class)
            draft._keep(Fitted(replace(model, prices=prices)))
        return self

    def predict(self, X: Any) -> Array:
        """Each row's most probable class, or with `cost_matrix` its cheapest."""
        return super().predict(X)

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, calibrated on held-out rows. Columns follow `classes_`.

        The less of a row is known, the nearer they are to the shares of the classes. A value beyond
        the training range counts as the end of that range.
        """
        return super().predict_proba(X)

    def decision_function(self, X: Any) -> Array:
        """The log odds of each class against its best rival; for two classes, of the second alone.

        With `cost_matrix` it is the logarithm of the rival's expected price over the class's own.
        """
        return super().decision_function(X)

    def distances(self, X: Any) -> Array:
        """The dissimilarity of each row to each prototype, plus that prototype's handicap.

        A rare class or subtype has a larger one. So the nearest gives the label, unless subtypes
        together outweigh it, much of the row is missing, or `cost_matrix` decides.
        """
        return super().distances(X)

    def _summary(self) -> Summary:
        return summary_of(self._mixture(), self.choice_)

    def _mixture(self) -> Mixture:
        model = fitted_of(self).model
        assert isinstance(model, Mixture)
        return model


def _search_plan(arguments: Arguments) -> SearchPlan:
    p, dissimilarity = arguments["p"], arguments["dissimilarity"]
    is_lp = is_given_by_p(dissimilarity)
    if (n_jobs := arguments["n_jobs"]) is not None and (type(n_jobs) is not int or n_jobs == 0):
        raise ValueError(
            f"n_jobs must be a number of workers, or -1 for all cores, got {n_jobs!r}."
        )
    if not is_lp:
        mend = "give it to the dissimilarity"
        arguments.refuse(["p"], f"beside dissimilarity={dissimilarity!r}", mend)
    p = arguments.positive_or_auto("p", infinity=True)
    if (most := arguments["max_prototypes"]) is not None:
        check_count("max_prototypes", most)
    space = {"p": p or 1} if is_lp else {"dissimilarity": dissimilarity}
    return SearchPlan(
        tries_likelihood=is_lp and p in (None, 2),
        margins=_margin_plans(space),
        max_prototypes=most,
        seed=check_random_state(arguments["random_state"]).randint(2**31),
        n_jobs=n_jobs,
        verbose=bool(arguments["verbose"]),
    )


def _margin_plans(space: dict[str, Any]) -> dict[str, Plan]:
    """Those of the named learners that go with the dissimilarity."""

    def plan_of(kind: Any, **more: Any) -> Plan:
        learner = kind(**space, **more, max_iter=_ITERATIONS)
        plan = learner._plan(Arguments(learner))
        return replace(plan, space=replace(plan.space, learner="Classifier"))

    plain = plan_of(GLVQ)
    tolerated, plans = allowed(plain.space.dissimilarity), {}
    if "relevances" in tolerated:
        plans["relevances"] = plan_of(GRLVQ)
    if "matrix" in tolerated:
        plans |= {"matrix": plan_of(GMLVQ), "matrix by class": plan_of(LGMLVQ, per="class")}
    return plans or {"none": plain}


def _by_class(
    groups: Any, X: Any, y: Any, sample_weight: Any, encoder: Encoder
) -> list[NDArray[Any]]:
    """For each class, the groups of its rows that have weight."""
    labels = encoder(y, rows := len(as_labels(y)), sample_weight)
    groups, codes = as_groups(groups, X, rows)[labels.kept], labels.codes[labels.kept]
    return [groups[codes == code] for code in range(len(labels.classes))]
