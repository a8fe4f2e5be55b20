"""The candidates that give an `Additive` function, under any likelihood."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, array_namespace, on_device
from lpq._forks import cached_property
from lpq._model.additive import Additive
from lpq._model.likelihoods import Likelihood
from lpq._model.space import FeatureSpace
from lpq._rows.blocks import block_cells, row_slices, stack_blocks
from lpq._rows.source import ArrayRows, Block, RowSource, in_memory
from lpq._search.moves import ANY_GAIN, CLEARLY, TO_WIN, Family, Move
from lpq._table.knots import Knots
from lpq._training.additive.columns import KnotColumns, first_slopes, on_host, placed
from lpq._training.additive.layout import Placed
from lpq._training.additive.ridge import RidgeForm, ridge_function, ridge_knots
from lpq._training.additive.stages import Recipe, trained
from lpq._training.sample import Sample, sides_of

MOST_PROTOTYPES = 30

_CELLS_IN_MEMORY = 2**23  # for the knots, for a ridge regression, and for the steps on Dask
_RIDGE_WORK = 1e10  # products, to solve one
_PARABOLA_COLUMNS = 20, 2500  # with fewer, the curves can bend by themselves
_MOST_REPEATS = 5  # beyond that a group is a site, within which the rows still tell much
_REPEATED = 1.5
_AFTER_TUNING = 1.5  # the lead that prototypes need once they are the best of several noisy tries
_ROWS_A_FEATURE = 10  # with more, a sparse ridge regression has little to gain


class Bench:
    """What those candidates share: the sample in NumPy, and each fold's rows at their places."""

    def __init__(self, sample: Sample, recipe: Recipe, every: RowSource) -> None:
        self.sample = sample
        self.recipe = recipe
        self.every = every
        self.rows = on_host(sample.rows)
        self.columns = KnotColumns.of(sample.data.space)
        self.repeats = _repeats(self.rows, sample.groups, recipe.likelihood)
        self._folds: dict[int, tuple[Knots, Placed]] = {}

    def sides(self, fold: int) -> tuple[Block, Block]:
        return sides_of(self.rows, self.sample.held_out[fold])

    def placed(self, fold: int) -> tuple[Knots, Placed]:
        """A fold picks its own columns, or its held-out rows would have a say in those."""
        if fold not in self._folds:
            kept = self.sides(fold)[0]
            knots = self.columns.knots(kept, self.recipe.likelihood)
            self._folds[fold] = knots, _placed(knots, ArrayRows(kept))
        return self._folds[fold]

    @cached_property
    def as_many_as_fit(self) -> Block:
        """Of `every` row of the table, in NumPy."""
        count = _CELLS_IN_MEMORY // self.rows.X.shape[1]
        is_all = self.sample.share == 1 or count <= len(self.rows.X)
        return self.rows if is_all else on_host(self.every.sample(count))


@dataclass(frozen=True)
class SparseCandidate:
    """Curves and prototypes. The fields are those of the `Recipe`."""

    bench: Bench = field(compare=False)
    prototypes: int
    penalty: float = 1.0
    stiffness: float = 1.0

    def __post_init__(self) -> None:
        if not self.prototypes:  # so that it equals any other without prototypes
            object.__setattr__(self, "penalty", 1.0)

    def settings(self) -> dict[str, Any]:
        penalty = self.penalty if self.prototypes else None
        own = {"prototypes": self.prototypes, "penalty": penalty, "ridge": self.stiffness}
        return {"warps": True, "sparse": True} | own

    def held_out(self, fold: int) -> NDArray[Any]:
        return outputs_for(
            trained(*self.bench.placed(fold), self._recipe), self.bench.sides(fold)[1].X
        )

    def function(self) -> Additive:
        """Trained on all rows of the table."""
        bench = self.bench
        rows = self.bench.every
        some = self.bench.as_many_as_fit
        knots = bench.columns.knots(some, bench.recipe.likelihood)
        if bench.sample.share < 1 and not rows.is_chunked:
            return trained(knots, _placed(knots, in_memory(rows)), self._recipe)
        every = rows if bench.sample.share < 1 and len(some.X) < len(rows) else None
        return trained(knots, _placed(knots, ArrayRows(some)), self._recipe, every)

    @property
    def _recipe(self) -> Recipe:
        repeats = self.bench.repeats
        return self.bench.recipe._replace(
            prototypes=self.prototypes,
            penalty=repeats * self.penalty,
            stiffness=repeats * self.stiffness,
        )


@dataclass(frozen=True)
class RidgeCandidate:
    """Lines or parabolas, for columns that are almost alike."""

    bench: Bench = field(compare=False)
    is_quadratic: bool = False
    is_sparse: bool = False
    factor: float = 1.0  # on the penalty that leaving out single rows suggests

    def settings(self) -> dict[str, Any]:
        own = {"prototypes": 0, "penalty": None, "ridge": self.factor}
        return {"warps": self.is_quadratic, "sparse": self.is_sparse} | own

    def held_out(self, fold: int) -> NDArray[Any]:
        kept, held = self.bench.sides(fold)
        return outputs_for(self._fitted(kept, self.bench.rows.X), held.X)

    def function(self) -> Additive:
        some = self.bench.as_many_as_fit
        return self._fitted(some, some.X)

    def _fitted(self, rows: Block, spanned: NDArray[Any]) -> Additive:
        """The lines run across the range of those cells."""
        knots = ridge_knots(self.bench.columns, spanned, self.is_quadratic)
        form = RidgeForm(self.is_quadratic, self.is_sparse, self.factor)
        return ridge_function(knots, rows, self.bench.recipe.likelihood, form)


def families(bench: Bench, has_groups: bool, ridge_lead: float = CLEARLY) -> list[Family]:
    """With at most the prototypes of the bench's recipe."""

    def has_prototypes(candidate: SparseCandidate) -> bool:
        return candidate.prototypes > 0

    stiffness = [
        Move("stiffness", (0.2, 0.04), TO_WIN),
        Move("stiffness", (5.0, 25.0), TO_WIN),
    ]
    if bench.repeats > _REPEATED:  # repeats of a case make its noise look like a pattern
        stiffness.reverse()
    penalty = Move("penalty", (0.4, 0.16, 0.064, 0.025), TO_WIN, applies=has_prototypes)
    # Curves alone are easier to read, so prototypes stay only if they are clearly better. The
    # curves get a turn of their own, since prototypes may merely have made up for stiff ones.
    sparse = [Move("prototypes", (0,), -CLEARLY), *stiffness, penalty]
    found = [
        Family(SparseCandidate(bench, bench.recipe.prototypes), sparse),
        Family(SparseCandidate(bench, 0), stiffness, to_win=-_AFTER_TUNING),
    ]
    rows = len(bench.rows.X)
    features = int(np.maximum(bench.columns.counts, 1).sum())
    work = bench.recipe.likelihood.newton_steps * rows * features * min(rows, features)
    if 0 < work <= _RIDGE_WORK and not bench.recipe.ways:
        # With repeats of a specimen, leaving out single rows suggests too weak a penalty.
        low, high = _PARABOLA_COLUMNS
        ridge = [
            Move("factor", (10.0, 100.0, 1000.0) * has_groups, ANY_GAIN),
            Move("is_sparse", (True,) * (rows < _ROWS_A_FEATURE * features), TO_WIN),
            Move("is_quadratic", (True,) * (low <= features <= high), TO_WIN),
        ]
        found.append(Family(RidgeCandidate(bench), ridge, to_win=ridge_lead))
    return found


def outputs_for(function: Additive, X: NDArray[Any]) -> NDArray[Any]:
    """For rows in NumPy, block by block."""
    return np.concatenate([function(X[part]) for part in row_slices(len(X), function.width)])


def dissimilarity_name(space: FeatureSpace) -> str:
    """As `choice_` has it."""
    d = space.requirements.dissimilarity._as_given()
    name = space.requirements.name
    return f"p={d.p:g}" if name == "lp" else name or type(d).__name__


def _repeats(rows: Block, groups: NDArray[Any], likelihood: Likelihood) -> float:
    """How many rows tell as much as one case: the design effect of the groups on the targets."""
    slopes = rows.weights[:, None] * first_slopes(rows, likelihood)[1]
    by_group = sum(np.sum(np.bincount(groups, each) ** 2) for each in slopes.T)
    return round(float(np.clip(by_group / (np.sum(slopes**2) or 1), 1, _MOST_REPEATS)), 6)


def _placed(knots: Knots, rows: ArrayRows) -> Placed:
    """With weights of mean 1, in the half of the bytes that training needs."""
    xp = array_namespace(rows.like)

    def of_rows(own: slice) -> tuple[Array, ...]:
        lines, fractions, *others = placed(knots, rows.block(own))
        if not on_device(lines):
            lines = lines.astype(np.int32)
            fractions = fractions.astype(np.float32)
        return lines, fractions, *others

    blocks = row_slices(len(rows), max(knots.width(), rows.like.shape[1]), block_cells(rows.like))
    found = Placed(*stack_blocks(of_rows, blocks, rows.like))
    return found._replace(weights=found.weights / xp.mean(found.weights))
