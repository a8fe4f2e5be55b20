"""What `Regressor` and `Survival` share: their models give one number a row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from lpq._arrays import Array, on_its_device
from lpq._estimators.arguments import Arguments
from lpq._estimators.attributes import CONTRIBUTION_SIZES, read_only_prototypes
from lpq._estimators.base import Fitted, fitted_of
from lpq._estimators.front_door import FrontDoor, search_plan, under_constraints
from lpq._estimators.plans import front_door_space
from lpq._model.quantities import Quantities
from lpq._search.plan import Choice
from lpq._table.classes import without_labels
from lpq._table.labels import as_groups, warn_if_misaligned
from lpq._training.reading import unlearned_space


@dataclass(kw_only=True, eq=False, repr=False)
class QuantityDoor(FrontDoor):
    """A front door for an outcome without classes.

    Parameters
    ----------
    p : float
        The exponent of the l_p that says which rows are near a prototype.
    dissimilarity : str or object
        As for `GLVQ`. It is applied to each column by itself.
    max_prototypes : int
        By default 30. The first is the typical case, so with 1 the model is a sum of curves.
    monotonic_cst : dict
        1 for each column with which the prediction must never fall, and −1 never rise, as in
        ``{"age": 1}``. It holds for every row. No prototype reads such a column.
    n_jobs : int
        As for `Classifier`.
    random_state : int or RandomState
        Seeds the folds and the starts.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    prototypes_ : array of shape (n_prototypes, n_features)
        The medians of all rows, and of those that each learned prototype acts on, in the order of
        their values.
    prototype_values_ : array of shape (n_prototypes,)
        The prediction for each of those.
    prototype_shares_ : array of shape (n_prototypes,)
        Each one's mean weight in the predictions for the training rows.
    slopes_ : array of shape (n_prototypes, n_features)
        What a step of one standard deviation around the prototype adds to its value. For three or
        more unordered levels, it is the difference between the highest and the lowest.
    relevances_ : array of shape (n_features,)
        The mean size of each column's contribution. The sum is 1, unless no column has any.
    feature_importances_ : array of shape (n_features,)
        `relevances_` by the name that `SelectFromModel` reads.
    choice_ : dict
        Whether the winner "warps" the columns or is straight, whether its curves are "sparse", its
        "prototypes", and the factors on their "penalty" and on the "ridge" penalty of the curves.
    trials_ : dict of arrays
        The same for each model that was tried, with its held-out "r2" on so many "folds". That of
        the winner is optimistic: use `validate`. Under another loss it is "d2", the share of that
        loss that is explained. It prints as a table.
    """

    p: float = 1
    dissimilarity: Any = "lp"
    max_prototypes: int | None = None
    monotonic_cst: Any = None
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = 0
    verbose: bool | int = False

    __metadata_request__fit: ClassVar[dict[str, Any]] = {"groups": True}

    prototypes_ = property(read_only_prototypes)

    @property
    def prototype_values_(self) -> Array:
        return self._quantities().values

    @property
    def prototype_shares_(self) -> Array:
        return self._quantities().shares

    @property
    def slopes_(self) -> Array:
        with on_its_device((model := self._quantities()).values):
            return model.slopes_by_column()

    relevances_ = feature_importances_ = CONTRIBUTION_SIZES

    def distances(self, X: Any) -> Array:
        """From 0 to 1: below ½ where a prototype acts on a row. The typical case is at ½."""
        return self._apply("distances", X, self._quantities().distances)

    def _fit(self, read_y: Callable[..., Any], search: Callable[..., Choice], *given: Any) -> Self:
        """`read_y` is like `with_targets`, and `given` are the arguments of `fit`."""
        plan = search_plan(Arguments(self))
        space = replace(front_door_space(Arguments(self), clips_wild_cells=True), looks_up=True)

        def fit(draft: Self, like: Array, X: Any, y: Any, weights: Any, groups: Any) -> None:
            warn_if_misaligned(X, y=y)
            data = draft._read(replace(space, like=like), X, None, weights, without_labels, groups)
            data, targets, kept = read_y(data, y, weights)
            groups = None if groups is None else as_groups(groups, X, len(kept))[kept]
            data = replace(data, space=unlearned_space(space, data))
            constrained = under_constraints(self.monotonic_cst, plan, data)
            model, draft.choice_, draft.trials_ = search(*constrained, groups, targets)
            draft._keep(Fitted(model))

        return self._fit_where_it_pays(fit, *given)

    def _quantities(self) -> Quantities:
        model = fitted_of(self).model
        assert isinstance(model, Quantities)
        return model
