"""`prototypes_per_class="auto"`: more prototypes where errors remain, while held-out rows gain."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from lpq._arrays import to_host
from lpq._model.labelled import LabelledPrototypes
from lpq._rows.source import in_memory
from lpq._search.contest import Contest, Result
from lpq._search.moves import Move, climbed
from lpq._training.data import TrainingData, distances_of
from lpq._training.fit import quiet_model
from lpq._training.plan import Plan
from lpq._training.sample import Sample, drawn_sample

_ITERATIONS = 30  # enough to tell counts apart
_ROWS_A_PROTOTYPE = 2
_COUNTS = 3, 6, 12, 24, 48, 96
_LEAD = 0.3  # the result is a model of the same kind, so a small one will do


@dataclass(frozen=True)
class CountsCandidate:
    """The plan with so many prototypes for each class, from a new start."""

    counts: tuple[int, ...]
    plan: Plan = field(compare=False)
    sample: Sample = field(compare=False)
    seed: int = field(compare=False)

    def held_out(self, fold: int) -> NDArray[Any]:
        kept, held = self.sample.data.split(self.sample.held_out[fold])
        counts = np.minimum(self.counts, kept.rows.class_sizes(len(self.counts))).tolist()
        model = quiet_model(self.plan, kept, counts, np.random.RandomState(self.seed))
        assert isinstance(model, LabelledPrototypes)
        return to_host(model.scores(distances_of(in_memory(held.rows), model)))


def searched_counts(plan: Plan, data: TrainingData) -> list[int]:
    """Those with the fewest held-out errors, at their prices. Only confused classes grow."""
    seed = check_random_state(plan.random_state).randint(2**31)
    classes = len(data.classes)
    sample = drawn_sample(data, None, seed)
    prices = plan.cost.prices(data.classes)
    if not sample.held_out:
        return [1] * classes
    prices = 1 - np.eye(classes) if prices is None else prices

    def errors(outcome: Result) -> NDArray[Any]:
        return prices[outcome.targets, outcome.outputs.argmax(axis=1)]

    stopping = replace(plan.stopping, max_iter=min(plan.stopping.max_iter, _ITERATIONS))
    first = CountsCandidate((1,) * classes, replace(plan, stopping=stopping), sample, seed)
    contest = Contest(sample, errors)
    outcome = contest.outcome(first)
    confused = np.c_[outcome.targets, outcome.outputs.argmax(axis=1)][outcome.losses > 0]
    sizes = data.rows.class_sizes(classes) * np.isin(range(classes), confused)
    limits = np.maximum(sizes // _ROWS_A_PROTOTYPE, 1)
    values = dict.fromkeys(tuple(np.minimum(count, limits).tolist()) for count in _COUNTS)
    return list(climbed(contest, first, [Move("counts", list(values), _LEAD, patience=1)]).counts)
