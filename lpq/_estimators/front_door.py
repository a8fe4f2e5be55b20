"""What the estimators for raw tables share: `Classifier`, `Clusterer` and the like."""

import copy
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from array_api_compat import is_dask_array
from sklearn.utils import check_random_state

from lpq._arguments import check_count, warn
from lpq._arrays import Array, array_namespace, is_on_accelerator, on_device, to_host, truths_like
from lpq._estimators.arguments import Arguments
from lpq._estimators.base import Estimator, Fitted, fitted_of, is_fitted
from lpq._estimators.conversion import FrameOnDevice, convert
from lpq._estimators.summary import Summary
from lpq._model.labelled import LabelledPrototypes
from lpq._search.plan import SearchPlan
from lpq._table.frames import column_names, select_by_name
from lpq._table.matrices import InputTable
from lpq._table.monotonic import ways_of
from lpq._table.partitions import Partitions, in_partitions, sampled
from lpq._table.reading import without_empty_rows
from lpq._table.scaling import Fences
from lpq._training.data import TrainingData
from lpq._training.sample import is_its_own_sample

_CELLS_IN_MEMORY = 2**25


class FrontDoor(Estimator):
    """An estimator that prints as a summary of its model, and finds its columns by name."""

    def __str__(self) -> str:
        return self._summary().text() if is_fitted(self) else repr(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """What a notebook shows."""
        if not is_fitted(self):
            return super()._repr_mimebundle_(**options)
        return {"text/plain": str(self), "text/html": self._summary().html()}

    def _html_repr(self) -> str:
        """What scikit-learn's `_repr_html_` gives."""
        return self._summary().html() if is_fitted(self) else super()._html_repr()

    def _summary(self) -> Summary:
        raise NotImplementedError

    def _own_columns(self, X: Any) -> Any:
        space = fitted_of(self).model.space
        given = column_names(X)
        if not (space.names and given) or given == space.names:
            return X
        select = partial(select_by_name, names=space.names, optional=space.encoding.unread)
        return X.mapped(select) if isinstance(X, Partitions) else select(X)

    def _apply(self, method: str, X: Any, function: Callable[[InputTable], Array]) -> Array:
        return super()._apply(method, in_partitions(X), function)

    def _fit_where_it_pays(self, fit: Callable[..., None], X: Any, y: Any, *vectors: Any) -> Self:
        """`fit` takes a draft, an array of the place to train in or None, X and the vectors.

        The search brings its sample to the host. So a table on a card that is no larger is trained
        there altogether, and its model goes to the card.
        """
        X, like = (X.frame, X.like) if isinstance(X, FrameOnDevice) else (in_partitions(X), None)
        place = X if like is None else like
        if not (is_on_accelerator(place) and len(X.shape) == 2 and is_its_own_sample(*X.shape)):
            X, y, *others = without_empty_rows(X, y, *vectors)
            with self._draft(place) as draft:
                fit(draft, like, X, y, *others)
            return self
        X, *others = (to_host(each) if on_device(each) else each for each in (X, y, *vectors))
        on_host = copy.copy(self)._fit_where_it_pays(fit, X, *others)
        model = fitted_of(converted := convert(on_host, place)).model
        if isinstance(model, LabelledPrototypes) and not on_device(y):
            converted._keep(Fitted(replace(model, labels=model.host_labels())))
        self.__dict__ = vars(converted) | self.get_params(deep=False)
        return self


def most_prototypes(given: Any) -> int | None:
    """The argument `max_prototypes`."""
    return None if given is None else check_count("max_prototypes", given)


def search_plan(arguments: Arguments) -> SearchPlan:
    """That of a front door that searches."""
    if (n_jobs := arguments["n_jobs"]) is not None and (type(n_jobs) is not int or n_jobs == 0):
        raise ValueError(
            f"n_jobs must be a number of workers, or -1 for all cores, got {n_jobs!r}."
        )
    return SearchPlan(
        max_prototypes=most_prototypes(arguments.get("max_prototypes")),
        seed=check_random_state(arguments["random_state"]).randint(2**31),
        n_jobs=n_jobs,
        verbose=bool(arguments["verbose"]),
    )


def under_constraints(
    given: Any, plan: SearchPlan, data: TrainingData
) -> tuple[SearchPlan, TrainingData]:
    """With `monotonic_cst`. No new cell of those columns is wild, since a gap has no order."""
    space = data.space
    if not (ways := ways_of(given, space.encoding)):
        return plan, data
    xp = array_namespace(space.like)
    has_way = np.isin(range(space.encoding.width), list(ways))
    is_endless = truths_like(space.encoding.by_feature(has_way), space.like)
    ends = zip((-math.inf, math.inf), space.seen, strict=True)
    seen = Fences(*(xp.where(is_endless, end, own) for end, own in ends))
    return replace(plan, ways=ways), replace(data, space=replace(space, seen=seen))


def rows_in_memory(X: Any, *vectors: Any) -> tuple[Any, ...]:
    """Of a table that Dask holds, the rows that fit in memory, and theirs of the vectors."""
    if not (is_dask_array(X := in_partitions(X)) or isinstance(X, Partitions)):
        return X, *vectors
    rows, found = sampled(max(_CELLS_IN_MEMORY // X.shape[-1], 1000), X, *vectors)
    if found[0].shape[0] < rows:
        warn(f"X has {rows:,} rows, and a random {found[0].shape[0]:,} of them are trained on.")
    return found
