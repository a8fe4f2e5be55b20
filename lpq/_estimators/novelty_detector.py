"""`NoveltyDetector`: prototypes of genuine rows, and a limit."""

from dataclasses import field, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils import check_random_state

from lpq._arguments import check_share, warn
from lpq._arrays import Array
from lpq._estimators.arguments import Arguments
from lpq._estimators.attributes import read_only_prototypes
from lpq._estimators.base import Fitted, prototypes_of
from lpq._estimators.docstrings import estimator
from lpq._estimators.front_door import FrontDoor, most_prototypes, rows_in_memory
from lpq._estimators.plans import front_door_space
from lpq._estimators.summary import Summary, novelty_summary
from lpq._model.novelty import Novelty
from lpq._table.classes import without_labels
from lpq._table.labels import as_groups
from lpq._table.reading import without_empty_rows
from lpq._training.novelty import MOST_PROTOTYPES, detector


@estimator
class NoveltyDetector(OutlierMixin, FrontDoor):
    """Tells whether a row is like the genuine ones that it was trained on. It needs no others.

    A row's score is its distance to the nearest prototype, under a metric that weighs most what
    lies outside the directions in which genuine rows vary. The limit comes from held-out training
    rows. A few faulty rows among those are left out. A level that training never saw is odd,
    and a missing cell is not. At
    prediction it finds its columns by name, and ignores any others.

    Parameters
    ----------
    false_alarm_rate : float
        The share of new genuine rows that are to be called odd. It may be changed after `fit`.
    p : float
        The exponent of l_p. Below 2, one odd cell counts for less.
    dissimilarity : str or object
        As for `GLVQ`. One that allows no matrix, such as a divergence, gets the rows unwhitened.
    max_prototypes : int
        By default 32. There is at most one for two rows.
    random_state : int or RandomState
        Seeds the folds and the prototypes.

    Attributes
    ----------
    prototypes_ : array of shape (n_prototypes, n_features)
        In the columns, levels and units of X.
    offset_ : float
        `score_samples` of a row on the limit.

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> lpq.NoveltyDetector().fit(X[:40]).predict(X[[40, 50, 100]]).tolist()
    [1, -1, -1]
    """

    false_alarm_rate: float = field(default=0.05, kw_only=False)
    p: float = 2
    dissimilarity: Any = "lp"
    max_prototypes: int | None = None
    random_state: int | np.random.RandomState | None = 0

    __metadata_request__fit: ClassVar[dict[str, Any]] = {"groups": True}

    _expects_far_rows: ClassVar[bool] = True
    _drops_wild_cells: ClassVar[bool] = False

    prototypes_ = property(read_only_prototypes)

    @property
    def offset_(self) -> float:
        return -novelty_of(self).limit

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Learn from genuine rows. If this fails, the estimator stays as it was.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_features)
            As for `Classifier.fit`. A long table is sampled.
        y : None
            It is there for pipelines, and is not used.
        groups : array of shape (n_rows,), optional
            Rows of one group, such as the repeats of a specimen, are held out together. Without
            it, repeats make the limit too tight.
        """
        plan = replace(front_door_space(Arguments(self)), seeks_novelty=True)
        rate = _rate(self)
        most = most_prototypes(self.max_prototypes) or MOST_PROTOTYPES
        seed = check_random_state(self.random_state).randint(2**31)
        X, _, groups = without_empty_rows(X, None, groups)
        X, groups = rows_in_memory(X, groups)
        with self._draft(X) as draft:
            data = draft._read(plan, X, None, None, without_labels, groups)
            groups = None if groups is None else as_groups(groups, X, len(data.rows))
            model = replace(detector(plan, data, groups, most, seed), rate=rate)
            if caution := model.caution():
                warn(caution)
            draft._keep(Fitted(model))
        return self

    def predict(self, X: Any) -> Array:
        """1 for a row within the limit, and −1 for an odd one.

        Fewer of the training rows are odd than of new ones, since the model has seen them.
        """
        return self._apply("predict", X, novelty_of(self).predict)

    def score_samples(self, X: Any) -> Array:
        """Minus each row's least distance to a prototype, over its reach. Lower is odder."""
        return self._scores("score_samples", X, 0.0)

    def decision_function(self, X: Any) -> Array:
        """`score_samples` less `offset_`, so it is negative for an odd row."""
        return self._scores("decision_function", X, novelty_of(self).limit)

    def distances(self, X: Any) -> Array:
        """The dissimilarity of each row to each prototype, under the metric."""
        return self._apply("distances", X, novelty_of(self).distances)

    def _scores(self, method: str, X: Any, origin: float) -> Array:
        """Downward from that origin."""
        model = novelty_of(self)
        of_table = partial(model.from_distances, function=lambda D: origin - model.scores(D))
        return self._apply(method, X, of_table)

    def _as_it_answers(self, model: Any) -> Any:
        return replace(model, rate=_rate(self))

    def _summary(self) -> Summary:
        return novelty_summary(novelty_of(self))


def novelty_of(estimator: NoveltyDetector) -> Novelty:
    model = prototypes_of(estimator)
    assert isinstance(model, Novelty)
    return model


def _rate(estimator: NoveltyDetector) -> float:
    if (rate := check_share("false_alarm_rate", estimator.false_alarm_rate)) in (0, 1):
        raise ValueError(f"false_alarm_rate must lie between 0 and 1, such as 0.05, got {rate}.")
    return rate
