"""What the seven LVQ classifiers share: their fields, `fit` and `partial_fit`."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lpq._arguments import is_auto
from lpq._estimators import attributes
from lpq._estimators.arguments import Arguments
from lpq._estimators.base import is_fitted
from lpq._estimators.plans import space_plan, start_plan, whole_plan
from lpq._estimators.prototype_classifier import PrototypeClassifier
from lpq._estimators.solver_plans import GRADIENT_SOLVERS
from lpq._estimators.space_arguments import SpaceArguments
from lpq._estimators.training_arguments import TrainingArguments
from lpq._table.labels import as_labels
from lpq._training.classification import Classification
from lpq._training.costs.plans import CostPlan
from lpq._training.metric_plans import MetricPlan
from lpq._training.plan import Plan
from lpq._training.starts.prototypes import cluster_centres, random_rows


@dataclass(kw_only=True, eq=False, repr=False)
class LVQClassifier(TrainingArguments, SpaceArguments, PrototypeClassifier):
    """A classifier whose prototypes are trained.

    Parameters
    ----------
    init : {"k-means", "random"} or array of shape (n_prototypes, n_features)
        Where the prototypes start: at the centres of classes or of clusters within them, at random
        rows, or as given, in the units of X and class by class in the order of `classes_`.
    solver : {"lbfgs", "waypoint", "adam", "sgd"}
        Quasi-Newton or plain steps on all rows, Adam on batches, or steps on single rows.
    learning_rate : float, pair of floats or "auto"
        For the solvers other than "lbfgs". A pair is for the prototypes and the learned metric.
    prototypes_per_class : int, sequence, dict or "auto"
        One count for all classes, counts in the order of `classes_`, or counts by label. "auto"
        adds prototypes to the classes that still have errors, for as long as validation gains.
    class_weight : dict or "balanced"
        A factor on the rows of each class.
    cost_matrix : array or data frame of shape (n_classes, n_classes)
        The price of predicting class j for a row of class i, in the order of `classes_` or by
        label, and 0 on the diagonal. Training then lowers the mean price.
    early_stopping : bool
        Whether to hold out some rows, and keep the iteration where their cost was least.
    validation_fraction : float
        The share of each class that is held out.
    n_iter_no_change : int
        Training stops once the held-out cost has not fallen for that many iterations.

    Attributes
    ----------
    cost_history_ : array of shape (n_iter_ + 1,)
        The mean cost plus any penalties, at the start and after each iteration.
    validation_history_ : array of shape (n_iter_ + 1,)
        The mean cost of the held-out rows, with `early_stopping`.
    """

    prototypes_per_class: Any = 1
    class_weight: dict[Any, float] | str | None = None
    cost_matrix: Any = None
    early_stopping: bool = False
    validation_fraction: float = 0.2
    n_iter_no_change: int = 10

    cost_history_ = attributes.COSTS
    validation_history_ = attributes.HELD_OUT_COSTS

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on a table. If this fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array or data frame of shape (n_rows, n_features)
            The model lives in its namespace, on its device and in its float dtype. NaN marks a
            missing cell. A Dask array is trained on where its chunks lie.
        y : array of shape (n_rows,)
            Class labels of any one type.
        sample_weight : array of shape (n_rows,), optional
            A row of weight 2 counts as two rows, and one of weight 0 as absent.
        """
        goes_on = self.warm_start and is_fitted(self)
        return self._train(X, y, sample_weight, self.classes_ if goes_on else None)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Make one stochastic pass over a batch of rows, as one of `max_iter` planned ones.

        The first batch sets the scaling and the start, so it must hold every class. Rates follow
        `schedule` from call to call, and stay at a tenth after `max_iter` calls or after `fit`.
        The default solver "lbfgs" gives way to "adam".

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.
        classes : array of shape (n_classes,), optional
            All labels that will occur. If given, the first batch is checked to hold them.
        """
        if isinstance(self.class_weight, str):
            raise ValueError(
                f"class_weight={self.class_weight!r} cannot be used in partial_fit, which never "
                "sees how large the classes are. Give a dict by label."
            )
        if classes is not None:
            classes = np.unique(as_labels(classes))
        if is_fitted(self):
            if classes is not None and classes.tolist() != self.classes_.tolist():
                raise ValueError(
                    f"classes={classes.tolist()} differs from those of the model, "
                    f"{self.classes_.tolist()}. Use fit to start anew."
                )
            classes = self.classes_
        elif is_auto(self.prototypes_per_class):
            Arguments(self).refuse(["prototypes_per_class"], "in partial_fit", "use fit")
        return self._train(X, y, sample_weight, classes, is_batch=True)


def lvq_plan(
    arguments: Arguments,
    cost: CostPlan,
    metric: MetricPlan,
    *,
    solvers: tuple[str, ...] = GRADIENT_SOLVERS,
    update_rule: str | None = None,
    cannot_learn: str | None = None,
) -> Plan:
    """The plan of an LVQ classifier with this cost and this metric."""
    start = start_plan(arguments, {"k-means": cluster_centres, "random": random_rows})
    task = Classification(
        prototypes_per_class=arguments["prototypes_per_class"],
        class_weight=arguments["class_weight"],
        cost_matrix=arguments["cost_matrix"],
        starts_at_rows=start.method is not None,
    )
    if task.grows and start.method is None:
        why = "with prototypes_per_class='auto'"
        raise ValueError(f"An array for init does not go {why}. Give the counts.")
    return whole_plan(
        arguments,
        space=space_plan(
            arguments, learns=metric.learns, clips_wild_cells=True, cannot_learn=cannot_learn
        ),
        task=task,
        metric=metric,
        cost=cost,
        start=start,
        solvers=solvers,
        update_rule=update_rule,
    )
