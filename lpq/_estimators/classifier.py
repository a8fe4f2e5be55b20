"""`Classifier`: a prototype model that settles itself."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array
from lpq._dissimilarities.declarations import allowed
from lpq._estimators.arguments import Arguments
from lpq._estimators.attributes import CONTRIBUTION_SIZES
from lpq._estimators.base import Fitted, fitted_of
from lpq._estimators.docstrings import estimator
from lpq._estimators.front_door import FrontDoor, search_plan, under_constraints
from lpq._estimators.glvq import GLVQ, GMLVQ, GRLVQ
from lpq._estimators.lgmlvq import LGMLVQ
from lpq._estimators.plans import is_given_by_p
from lpq._estimators.prototype_classifier import PrototypeClassifier
from lpq._estimators.summary import Summary, classifier_summary
from lpq._model.mixture import Mixture
from lpq._search.classes import search
from lpq._table.classes import Encoder, encode
from lpq._table.labels import as_groups, as_labels
from lpq._table.weights import cost_prices
from lpq._training.additive.term import term_of
from lpq._training.plan import Plan, SpacePlan

_ITERATIONS = 50  # of the GLVQ cost; later ones change few predictions


@estimator
class Classifier(PrototypeClassifier, FrontDoor):
    """A readable classifier for a table as it comes. It needs no argument and no preprocessing.

    Its model has a curve for each column, and a few prototypes that each compare a handful of
    columns. Held-out training rows settle how much of that pays, or whether a model of the GLVQ
    family is better, and calibrate the probabilities. Print it to read it. At prediction it finds
    its columns by name, and ignores any others.

    Parameters
    ----------
    p : float or "auto"
        The exponent of l_p. "auto" is 1.
    dissimilarity : str or object
        As for `GLVQ`. One that is no sum over the columns is trained under the GLVQ cost only.
    max_prototypes : int
        The most rows of `prototypes_`, where each class has at least its typical case. By default
        30, or more for over ten classes.
    class_weight : dict or "balanced"
        A factor on the rows of each class. The probabilities are those of the weighted table.
    cost_matrix : array or data frame of shape (n_classes, n_classes)
        The price of predicting class j for a row of class i, in the order of `classes_` or by
        label, and 0 on the diagonal. `predict` then gives the class with the least expected price.
        The probabilities stay as they are.
    monotonic_cst : dict
        1 for each column with which the probability of ``classes_[1]`` must never fall, and −1
        never rise, as in ``{"age": 1}``. It holds for every row, and needs two classes.
    n_jobs : int
        How many folds are fitted at once: by default as many as BLAS may use threads, and for -1 as
        many as there are cores. It changes no result.
    random_state : int or RandomState
        Seeds the folds and the starts.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    prototypes_ : array of shape (n_prototypes, n_features)
        In the units of X: each class's typical case, and for each learned prototype the medians of
        the rows that it acts on. If a model of the GLVQ family won, they are its prototypes.
    prototype_shares_ : array of shape (n_prototypes,)
        The share of its class's training rows that each prototype stands for.
    relevances_ : array of shape (n_features,)
        The mean size of each column's contribution to the log-odds. The sum is 1, unless no column
        tells the classes apart.
    feature_importances_ : array of shape (n_features,)
        `relevances_` by the name that `SelectFromModel` reads.
    choice_ : dict
        The "cost", "dissimilarity" and "metric" that won, whether it "warps" the columns, and its
        "prototypes" in all and at most "per_class". Under the likelihood also whether the curves
        are "sparse", and the factors on the "penalty" of the prototypes and the "ridge" penalty of
        the curves. Under the GLVQ cost also the "pull": the share of the way to their rows' medians
        that the prototypes were moved.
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
    monotonic_cst: Any = None
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = 0
    verbose: bool | int = False

    # Under scikit-learn's metadata routing, it takes groups unasked, as a group splitter does.
    __metadata_request__fit: ClassVar[dict[str, Any]] = {"groups": True}

    @property
    def prototype_shares_(self) -> Array:
        return self._mixture().class_shares

    relevances_ = feature_importances_ = CONTRIBUTION_SIZES

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose a model and train it. If this fails, the estimator stays as it was.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_features)
            A frame may have text, categorical and date columns. Any cell may be missing. A large
            table is sampled for the choice. It may be a Dask array or a Dask data frame.
        y : array of shape (n_rows,)
            Class labels of any one type.
        sample_weight : array of shape (n_rows,), optional
            How much each row counts beside the others.
        groups : array of shape (n_rows,), optional
            Rows of one group, such as the repeats of a specimen, are held out together.
        """
        plan = search_plan(Arguments(self))
        margins = _margin_plans(Arguments(self))
        space = _first_space(next(iter(margins.values())).space)
        encoder = partial(encode, class_weight=self.class_weight)

        def fit(draft: Self, like: Array, X: Any, y: Any, weights: Any, groups: Any) -> None:
            data = draft._read(replace(space, like=like), X, y, weights, encoder, groups)
            if (prices := self.cost_matrix) is not None:
                prices = cost_prices(prices, data.classes)
            by_class = None if groups is None else _by_class(groups, X, y, weights, encoder)
            own_plan, data = under_constraints(self.monotonic_cst, plan, data)
            model, draft.choice_, draft.trials_ = search(own_plan, margins, data, by_class)
            draft._keep(Fitted(replace(model, prices=prices)))

        return self._fit_where_it_pays(fit, X, y, sample_weight, groups)

    def predict(self, X: Any) -> Array:
        """Each row's most probable class, or with `cost_matrix` its cheapest."""
        return super().predict(X)

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, calibrated on held-out rows. Columns follow `classes_`.

        A gap tells what it told in training. Where that had none, it draws them toward the shares
        of the classes. A value beyond the training range counts as the end of that range.
        """
        return super().predict_proba(X)

    def decision_function(self, X: Any) -> Array:
        """The log odds of each class against its best rival; for two classes, of the second alone.

        With `cost_matrix` it is the logarithm of the rival's expected price over the class's own.
        """
        return super().decision_function(X)

    def distances(self, X: Any) -> Array:
        """The dissimilarity of each row to each prototype, plus that prototype's handicap.

        A less probable class has a larger one, so the nearest gives the label, unless `cost_matrix`
        decides, or under the GLVQ cost much of the row is missing.
        """
        return super().distances(X)

    def transform(self, X: Any) -> Array:
        """Each column's contribution to the log-odds, or for more than two classes to each class.

        Where the GLVQ cost has won, it is the rows under the learned metric, as in `GMLVQ`.
        """
        return super().transform(X)

    def _summary(self) -> Summary:
        return classifier_summary(self._mixture(), self.choice_)

    def _mixture(self) -> Mixture:
        model = fitted_of(self).model
        assert isinstance(model, Mixture)
        return model


def _first_space(plan: SpacePlan) -> SpacePlan:
    """How to read the table. Without a term it is as the GLVQ family needs it."""
    if term_of(plan.dissimilarity) is None:
        return plan
    return replace(plan, learns=None, prefers_z_scores=True, looks_up=True)


def _margin_plans(arguments: Arguments) -> dict[str, Plan]:
    """Those of the named learners that go with the dissimilarity, by their metric."""
    dissimilarity = arguments["dissimilarity"]
    space = {"dissimilarity": dissimilarity}
    if is_given_by_p(dissimilarity):
        space = {"p": arguments.positive_or_auto("p", infinity=True) or 1}
    else:
        mend = "give it to the dissimilarity"
        arguments.refuse(["p"], f"beside dissimilarity={dissimilarity!r}", mend)

    def plan_of(kind: Any, **more: Any) -> Plan:
        learner = kind(**space, **more, max_iter=_ITERATIONS)
        plan = learner._plan(Arguments(learner))
        return replace(plan, space=replace(plan.space, learner="Classifier"))

    plain = plan_of(GLVQ)
    tolerated = allowed(plain.space.dissimilarity)
    plans = {}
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
    groups = as_groups(groups, X, rows)[labels.kept]
    codes = labels.codes[labels.kept]
    return [groups[codes == code] for code in range(len(labels.classes))]
