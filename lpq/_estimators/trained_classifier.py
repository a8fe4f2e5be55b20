"""What the LVQ classifiers add to training: labels, prices of mistakes, and held-out rows."""

import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from lpq._arguments import check_count, check_flag, check_positive, is_auto, warn
from lpq._arrays import Array, floats_like, indices_like
from lpq._blocks import SAMPLE
from lpq._estimators import labels as labelling
from lpq._estimators import settings
from lpq._estimators.data import Data
from lpq._estimators.growth import grown_counts
from lpq._estimators.prototype_classifier import PrototypeClassifier
from lpq._estimators.trained_model import Run, TrainedModel
from lpq._estimators.weights import mistakes
from lpq._training.calibration import Calibration, Sample
from lpq._training.descent import Patience
from lpq._training.objective import Objective, Parameters
from lpq._training.table import in_memory


@dataclass(kw_only=True, eq=False, repr=False)
class TrainedClassifier(PrototypeClassifier, TrainedModel):
    """The arguments that all LVQ classifiers share. `GLVQ` documents them."""

    prototypes_per_class: Any = 1
    class_weight: dict[Any, float] | str | None = None
    cost_matrix: Any = None
    early_stopping: bool = False
    validation_fraction: float = 0.2
    n_iter_no_change: int = 10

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
        resumes = self.warm_start and hasattr(self, "prototypes_")
        return self._fit(X, y, sample_weight, self.classes_ if resumes else None)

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
            classes = np.unique(labelling.as_labels(classes))
        if hasattr(self, "prototypes_"):
            if classes is not None and classes.tolist() != self.classes_.tolist():
                raise ValueError(
                    f"classes={classes.tolist()} differs from those of the model, "
                    f"{self.classes_.tolist()}. Use fit to start anew."
                )
            classes = self.classes_
        elif is_auto(self.prototypes_per_class):
            settings.refuse(self, ["prototypes_per_class"], "in partial_fit", "use fit")
        return self._partial_fit(X, y, sample_weight, classes)

    @property
    def validation_history_(self) -> Array:
        """Like `cost_history_`, for the rows that `early_stopping` holds out."""
        check_is_fitted(self)
        if self._held_out_costs is None:
            raise AttributeError("validation_history_ comes from fit with early_stopping=True.")
        return floats_like(self._held_out_costs, self.prototypes_)

    def _labels(
        self, X: Any, y: Any, rows: int, sample_weight: Any, classes: Any
    ) -> labelling.Labels:
        labelling.warn_if_misaligned(X, y=y, sample_weight=sample_weight)
        return labelling.encode(y, rows, sample_weight, self.class_weight, classes)

    def _settle_counts(self, data: Data, labels: labelling.Labels, y: Any) -> None:
        self.classes_ = labels.classes
        why = "prototypes start among the rows of their class. Shuffle the data."
        rows = self._rows_by_class(data, "The first batch", why)
        self._warn_of_unseen_cells(data)
        if is_auto(self.prototypes_per_class):
            if not isinstance(self.init, str):
                why = "with prototypes_per_class='auto'"
                raise ValueError(f"An array for init does not go {why}. Give the counts.")
            self._counts = grown_counts(data, self._trial, self._mistakes())
        else:
            self._counts = labelling.prototype_counts(self.prototypes_per_class, self.classes_)
            if isinstance(self.init, str):
                self._counts = labelling.limit_to_rows(self._counts, rows.tolist(), self.classes_)
        self.prototype_labels_ = labelling.like(y, self.classes_[self._codes()], self._scaling.mean)

    def _check_sequel(self, data: Data, is_batch: bool) -> None:
        if not is_batch:
            why = "a warm start would drive their prototypes off. Add some, or use partial_fit."
            self._rows_by_class(data, "X", why)
        super()._check_sequel(data, is_batch)

    def _rows_by_class(self, data: Data, table: str, why: str) -> NDArray[Any]:
        """How many rows each class has, if each has some."""
        rows = data.table.class_sizes(len(self.classes_))
        if absent := self.classes_[rows == 0].tolist():
            raise ValueError(f"{table} has no row of the classes {absent}, and {why}")
        return rows

    def _trial(self, counts: list[int], data: Data, held: Data, iterations: int) -> Array:
        """The class scores of the held-out rows, after quiet training with these counts."""
        trial = copy.copy(self)
        trial._counts, trial._total_weight = counts, data.mean_weight * len(data.table)
        trial.callback, trial.verbose, trial._is_trial = None, False, True
        trial.max_iter = min(self.max_iter, iterations)
        objective, start = trial._started(data)
        trial._keep(objective, trial._descend(objective, start, data, None))
        return trial._scores(*trial._measure_sample(held.table))

    def _labelled(self) -> tuple[Array, Array | None]:
        """What a `Labelled` cost takes: each prototype's class, and the prices of mistakes."""
        like, prices = self._scaling.mean, self._mistakes()
        codes = indices_like(self._codes(), like)
        return codes, None if prices is None else floats_like(prices, like)

    def _mistakes(self) -> NDArray[Any] | None:
        given = self.cost_matrix
        return None if given is None else mistakes(given, self.classes_)

    def _hold_out(self, data: Data) -> tuple[Data, Data | None]:
        if not check_flag("early_stopping", self.early_stopping):
            names = ["validation_fraction", "n_iter_no_change"]
            settings.caution(self, names, "without early stopping", "set early_stopping=True")
            return data, None
        check_count("n_iter_no_change", self.n_iter_no_change)
        share, held = check_positive("validation_fraction", self.validation_fraction), []
        if share >= 1:
            raise ValueError(f"validation_fraction must be below 1, got {share}.")
        by_class = in_memory(data.table).shuffled_classes(len(self._counts), data.random)
        # Each class keeps a row for every prototype.
        for rows, count in zip(by_class, self._counts, strict=True):
            held.append(rows[: min(round(share * len(rows)), max(len(rows) - count, 0))])
        positions = np.sort(np.concatenate(held))
        if not len(positions):
            raise ValueError(
                f"validation_fraction={share} of {len(data.table)} rows leaves none to stop by. "
                "Raise it, or set early_stopping=False."
            )
        return data.split(positions)

    def _patience(self, objective: Objective, start: Parameters, held: Data) -> Patience:
        held_out = replace(objective, table=held.table, penalties=())
        not_before = objective.cost.steady_from * self.max_iter
        return Patience(held_out, start, self.n_iter_no_change, not_before)

    def _keep(self, objective: Objective, run: Run) -> Self:
        self._held_out_costs = None if run.patience is None else list(run.patience.costs)
        return super()._keep(objective, run)

    def _finish(self, data: Data, *, is_batch: bool, is_last: bool) -> Self:
        D, R = self._measure_sample(data.table)
        sample = self._sample(data, D, R)
        if is_batch and self.n_iter_ > 1:  # one batch may be a single row
            pairs = zip(self._recent or [each[:0] for each in sample], sample, strict=True)
            sample = Sample(*(np.concatenate(pair)[-SAMPLE:] for pair in pairs))
        elif is_last:
            self._check_usable(D, R)
            if not is_batch and self.max_iter:
                self._warn_of_collapse(sample.scores)
        self._recent: Sample | None = sample if is_batch else None
        # After `fit`, a few new rows should not overrule what all the others said.
        if not is_batch or self._is_streamed or len(sample.labels) >= 256:
            self._calibration = Calibration(sample)
        return self

    def _warn_of_collapse(self, scores: NDArray[Any]) -> None:
        if (wins_all := (scores > 0).all(axis=0)).any():
            warn(
                f"The model gives every training row the class {self.classes_[wins_all].item()!r}. "
                "Try a learned metric, or even out the classes' sizes, weights and prices.",
                ConvergenceWarning,
            )
