"""What `Classifier`, `Regressor` and `NoveltyDetector` share."""

from typing import Any

from array_api_compat import is_dask_array
from sklearn.utils import check_random_state

from lpq._arguments import check_count, warn
from lpq._estimators.arguments import Arguments
from lpq._estimators.base import Estimator, fitted_of, is_fitted
from lpq._estimators.summary import Summary
from lpq._search.plan import SearchPlan
from lpq._table.frames import column_names, select_by_name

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
        space, given = fitted_of(self).model.space, column_names(X)
        if not (space.names and given) or given == space.names:
            return X
        return select_by_name(X, space.names, space.encoding.unread)


def most_prototypes(given: Any) -> int | None:
    """The argument `max_prototypes`."""
    return None if given is None else check_count("max_prototypes", given)


def search_plan(arguments: Arguments) -> SearchPlan:
    """That of `Classifier` or `Regressor`."""
    if (n_jobs := arguments["n_jobs"]) is not None and (type(n_jobs) is not int or n_jobs == 0):
        raise ValueError(
            f"n_jobs must be a number of workers, or -1 for all cores, got {n_jobs!r}."
        )
    return SearchPlan(
        max_prototypes=most_prototypes(arguments["max_prototypes"]),
        seed=check_random_state(arguments["random_state"]).randint(2**31),
        n_jobs=n_jobs,
        verbose=bool(arguments["verbose"]),
    )


def rows_in_memory(X: Any, *vectors: Any) -> tuple[Any, ...]:
    """Of a Dask array, the rows that fit in memory, and theirs of the vectors."""
    if not is_dask_array(X):
        return X, *vectors
    from lpq._rows.workers import sampled_rows

    rows, found = sampled_rows(max(_CELLS_IN_MEMORY // X.shape[-1], 1000), X, *vectors)
    if found[0].shape[0] < rows:
        warn(f"X has {rows:,} rows, and a random {found[0].shape[0]:,} of them are trained on.")
    return found
