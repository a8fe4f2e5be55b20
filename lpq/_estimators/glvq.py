"""GLVQ, GRLVQ and GMLVQ: the GLVQ cost with no metric, with relevances and with a matrix."""

from dataclasses import dataclass

from lpq._arrays import Array
from lpq._estimators import settings
from lpq._estimators.data import Data
from lpq._estimators.matrix_learner import MatrixLearner
from lpq._estimators.metric_learner import RelevanceLearner
from lpq._estimators.trained_classifier import TrainedClassifier
from lpq._kernels.route import Route
from lpq._training.costs.glvq import GLVQCost


@dataclass(kw_only=True, eq=False, repr=False)
class MarginLearner(TrainedClassifier):
    """A classifier with the GLVQ cost."""

    activation: str = "sigmoid"
    beta: float | str = "auto"

    def _cost(self, data: Data, W: Array, route: Route, resumes: bool) -> GLVQCost:
        beta = settings.steepness(self, self._dissimilarity)
        return GLVQCost(*self._labelled(), self.activation, beta)


class GLVQ(MarginLearner):
    """Generalized learning vector quantization (Sato and Yamada 1995), with any l_p.

    Each class has one or more prototypes, and a row gets the label of the nearest. Training
    minimises the mean of f(μ), μ = (d⁺ − d⁻)/(d⁺ + d⁻), where d⁺ is a row's dissimilarity to the
    nearest prototype of its class and d⁻ to the nearest of any other.

    An argument that the others leave without effect is an error, and smoothing at 2 ≤ p < ∞ is a
    warning.

    Parameters
    ----------
    dissimilarity : str or object, default="lp"
        A name from `available_dissimilarities`, or an object with ``__call__`` and ``gradient``.
        Its parameters apply to the scaled data, and are searchable as ``dissimilarity__sigma``.
    p : float, default=2
    smoothing : {"quasi", "soft", "exact"}, default="quasi"
    alpha : float, default=20.0
        Short for ``dissimilarity=Lp(p, smoothing, alpha)``. `alpha` applies to the scaled data.
    prototypes_per_class : int, sequence, dict or "auto", default=1
        One count for all classes, counts in the order of `classes_`, or counts by label. "auto"
        adds prototypes to the classes that still have errors, for as long as validation gains.
    init : {"k-means", "random"} or array of shape (n_prototypes, n_features), default="k-means"
        Where the prototypes start: at the centres of classes or of clusters within them, at random
        rows, or as given, in the units of X and class by class in the order of `classes_`.
    n_init : int, default=1
        How many starts to try. The one with the lowest final cost is kept.
    warm_start : bool, default=False
        Whether `fit` goes on from the fitted prototypes and metric, under the fitted scaling.
    activation : {"sigmoid", "swish", "identity"}, default="sigmoid"
        f(μ) = 1/(1 + e^{−βμ}), μ times that, or μ.
    beta : float or "auto", default="auto"
        β. The larger it is, the more the rows near a boundary decide. "auto" is 24/p, kept
        between 12 and 24, and 24 for p = ∞ and rooted forms. Swish takes a sixth of that.
    standardize : bool or "auto", default="auto"
        Whether to train on z-scores. "auto" does where a metric is learned and the dissimilarity
        tolerates them. Otherwise the data is centred and put under one common scale, as far as
        that is tolerated, so that `alpha` means the same in any unit.
    class_weight : dict or "balanced", optional
        A factor on the rows of each class.
    cost_matrix : array or data frame of shape (n_classes, n_classes), optional
        The price of predicting class j for a row of class i, in the order of `classes_` or by
        label, and 0 on the diagonal. Training then lowers the mean price.
    early_stopping : bool, default=False
    validation_fraction : float, default=0.2
    n_iter_no_change : int, default=10
        Hold out that share of each class, stop once its cost has not fallen for that many
        iterations, and keep the iteration where it was least.
    solver : {"lbfgs", "waypoint", "adam", "sgd"}, default="lbfgs"
    max_iter : int, default=100
        The most iterations; for "adam" and "sgd", epochs. 0 gives the untrained model.
    tol : float or "auto", default="auto"
        Training stops once five iterations have moved the cost by less than this. "auto" is 1e-5,
        but with one prototype a class, l_p on columns of like spread, "lbfgs" and the sigmoid, it
        is half a row's error or 1 % of the cost, whichever is less.
    learning_rate : float, pair of floats or "auto", default="auto"
        For the solvers other than "lbfgs". A pair is for the prototypes and the learned metric.
    schedule : {"cosine", "linear", "exponential", "inverse", "constant"} or callable
        How the rate of "adam" and "sgd" falls, by default "cosine". A callable maps the share of
        training that is done, from 0 to 1, to a factor on the rate.
    batch_size : int or "auto", default="auto"
        The most rows in a step: by default 128 for "adam" and 1 for "sgd".
    random_state : int or RandomState, optional
        Seeds the starts, the held-out rows, and the order of rows in "adam" and "sgd".
    verbose : bool, default=False
        Show a progress bar.
    callback : callable, optional
        Called after each iteration with a fitted copy of the model. If it returns True, training
        ends there.

    Attributes
    ----------
    prototypes_ : array of shape (n_prototypes, n_features)
        In the units of X.
    prototype_labels_ : array of shape (n_prototypes,)
    classes_ : NumPy array of shape (n_classes,)
    dissimilarity_ : object
        The one that the model predicts with, holding what it adapted or learned.
    mean_, scale_ : arrays of shape (n_features,)
        The model sees (X − mean_)/scale_, less the columns that were constant in training.
    n_iter_ : int
    cost_history_ : array of shape (n_iter_ + 1,)
        The mean cost plus any penalties, at the start and after each iteration.
    validation_history_ : array of shape (n_iter_ + 1,)
        The mean cost of the held-out rows, with `early_stopping`.
    n_features_in_ : int
    feature_names_in_ : NumPy array of shape (n_features,)
        Only if X had text for column names.

    Examples
    --------
    >>> import lpq
    >>> model = lpq.GLVQ(p=1).fit([[0, 0], [1, 0], [5, 5], [6, 5]], ["low", "low", "high", "high"])
    >>> model.predict([[1, 1], [5, 4]]).tolist()
    ['low', 'high']
    """


@dataclass(kw_only=True, eq=False, repr=False)
class GRLVQ(MarginLearner, RelevanceLearner):
    """GLVQ that learns a relevance for each feature (Hammer and Villmann 2002).

    The dissimilarity is Σ λ_i |x_i − w_i|^p, or max λ_i |x_i − w_i|, on z-scores.

    Parameters
    ----------
    regularization : float or "auto", default="auto"
        Pulls the relevances toward their start, with this weight over the number of rows. "auto"
        is 0.5, or 0 beside `sparsity`, which it would undo.
    sparsity : float, default=0.0
        The weight of the penalty mean(√λ), which drives small relevances to 0. Try 0.03 to 0.3.
    relevances_init : array of shape (n_features,), optional
        Where the relevances start, in any scale. By default they are equal. A 0 stays 0.
    **others
        As in `GLVQ`.

    Attributes
    ----------
    relevances_, feature_importances_ : array of shape (n_features,)
        λ, scaled to sum 1. The other attributes are those of `GLVQ`.

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_iris
    >>> iris = load_iris()
    >>> model = lpq.GRLVQ(p=1).fit(iris.data, iris.target)
    >>> iris.feature_names[model.relevances_.argmax()]
    'petal length (cm)'
    """

    def _learns(self) -> str:
        return "relevances"


@dataclass(kw_only=True, eq=False, repr=False)
class GMLVQ(MarginLearner, MatrixLearner):
    """GLVQ that learns a matrix Ω (Schneider, Biehl and Hammer 2009; Lange et al. 2014).

    The dissimilarity is Σ |(Ω(x − w))_i|^p, or the maximum of those, on z-scores.

    Parameters
    ----------
    n_components : int, optional
        The rows of Ω. By default it is square and starts as the identity; with more columns than
        rows it is then learned on the span of the data only, in far less memory. With fewer rows it
        starts along the directions in which the classes differ most.
    regularization : float or "auto", default="auto"
        Pulls Ω toward its start, which keeps it from collapsing, with this weight over the number
        of rows. It holds firmly against mixing features, most of all those with heavy tails, and
        lightly against rescaling them. "auto" is 2, without the light part beside `sparsity`.
    sparsity : float, default=0.0
        The weight of a penalty on the mean norm of Ω's columns, which drives small relevances to
        0. Try 0.03 to 0.3. With more columns than rows, set `n_components` too.
    omega_init : array of shape (n_components, n_features), optional
        Where Ω starts, in any scale. Like `omega_`, it applies to the scaled features.
    omega_mask : boolean array of shape (n_components, n_features), optional
        The entries of Ω that may differ from 0, such as a band or blocks. A square mask with a full
        diagonal starts at the identity, and any other along the leading directions within it.
    **others
        As in `GLVQ`.

    Attributes
    ----------
    omega_ : array of shape (n_components, n_features)
        Ω. Its non-zero rows have a mean squared length of 1.
    lambda_ : array of shape (n_features, n_features)
        Λ = ΩᵀΩ, scaled to trace 1. It defines the dissimilarity for p = 2 only.
    relevances_, feature_importances_ : array of shape (n_features,)
        The diagonal of Λ. `describe` gives it without the part that no data supports. The other
        attributes are those of `GLVQ`.

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = lpq.GMLVQ(p=1, n_components=2).fit(X, y)
    >>> model.transform(X).shape
    (178, 2)
    """

    def _learns(self) -> str:
        return "matrix"
