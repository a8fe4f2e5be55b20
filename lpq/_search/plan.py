"""The arguments of a front door that searches, checked, and what its search gives."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sklearn.exceptions import ConvergenceWarning
from tqdm import tqdm

from lpq._arrays import on_device
from lpq._printing import Table
from lpq._search.contest import Contest, Judge
from lpq._training.sample import Sample


@dataclass(frozen=True, kw_only=True)
class SearchPlan:
    """The fields are the arguments of those names."""

    max_prototypes: int | None
    seed: int
    n_jobs: int | None
    verbose: bool
    ways: Mapping[int, int] = field(default_factory=dict)  # from `monotonic_cst`, by position

    @contextmanager
    def contest(self, sample: Sample, judge: Judge) -> Iterator[Contest]:
        """With its progress bar. A descent that fails merely loses, and gives no warning."""
        with (
            tqdm(desc="Trying models", unit=" fits", leave=False, disable=not self.verbose) as bar,
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ):
            n_jobs = self.n_jobs or (1 if on_device(sample.rows.X) else None)
            yield Contest(sample, judge, n_jobs, bar)


class Choice(NamedTuple):
    """The winner, trained on all rows."""

    model: Any
    settings: dict[str, Any]
    trials: Table
