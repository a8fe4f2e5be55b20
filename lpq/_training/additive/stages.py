"""From rows to a trained model, in stages of steps.

Twice as many prototypes start as may stay, at random rows. Early on, those that have died start
anew at badly fitted rows. Then twins merge, the weakest prototypes go, and the weakest columns of
each.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from lpq._arrays import to_host
from lpq._kernels.cuda.lookup import CudaLookup
from lpq._kernels.lookup_route import lookup_kernels
from lpq._model.additive import Additive, gate, lookup
from lpq._model.likelihoods import Likelihood
from lpq._rows.source import RowSource
from lpq._table.knots import Knots
from lpq._training.additive.layout import Layout, Placed, centre_bounds, layout_of, line_shares
from lpq._training.additive.objective import Dropout, Parameters, outputs_of, table_of
from lpq._training.additive.on_card import CardSteps, checked_steps
from lpq._training.additive.polish import polished
from lpq._training.additive.steps import Rules, Stage, State, array_steps
from lpq._training.additive.term import Term

MOST_COLUMNS = 8
"""Of a prototype."""

_STAGES = 12
_LAST_RESTART = 3  # the stages after which prototypes start anew
_LAST_CUT = 6  # are cut down

_LAST_MERGE = 8  # the last stage after which twins are merged
_TWINS = 0.95  # prototypes are twins if their gates have this correlation

_BATCH = 256
_RATE = 0.08
_WARM_UP = 0.12  # of the steps: full ones at the start would kill most prototypes
_FIRST_RELEVANCE = 3.0
_STEPS = 1500
_LEAST_STEPS = 240
_SHORT = 500  # rows: below, steps are in proportion to them
_LONG = 4000  # above to their root
_ROWS_A_START = 6
_PROBED = 1000  # rows, on which the prototypes are judged between the stages
_FAINT_COLUMN = 0.1  # of the spread of a prototype's strongest part
_DEAD = 0.002  # of the noise: a prototype that moves the outputs less
_ORDERS = 31  # of the rows, which the passes take in turn
_MASKS = 509  # a prime, so that a row meets other masks in each pass


class _Weights(NamedTuple):
    """Of a penalty on each kind of parameter, beside the loss summed over the rows."""

    relevances: float = 0.0
    level_parts: float = 0.0
    effects: float = 0.0
    stretches: float = 0.0
    steps: float = 0.0
    slopes: float = 0.0
    levels: float = 0.0


_SIZE = _Weights(relevances=1.2, level_parts=1.0, steps=5.0, slopes=5.0, levels=1.0)
_SQUARE = _Weights(level_parts=1.0, effects=1.5, stretches=10, steps=150, slopes=5.0, levels=15)


class Recipe(NamedTuple):
    """What to train."""

    likelihood: Likelihood
    term: Term
    prototypes: int  # the most
    penalty: float = 1.0  # a factor on the penalties of the prototypes
    stiffness: float = 1.0  # and on those of the curves
    seed: int = 0
    ways: Mapping[int, int] = {}  # 1 for each column whose effect must rise, and −1 must fall


def trained(knots: Knots, rows: Placed, recipe: Recipe, every: RowSource | None = None) -> Additive:
    """In NumPy. The steps are taken where the rows lie. They may be a sample of `every` row."""
    likelihood = recipe.likelihood
    term = recipe.term
    most = recipe.prototypes
    on_host = Placed(*map(to_host, rows))
    size = len(on_host.weights)
    shares = line_shares(knots, on_host, on_host.weights)
    layout = layout_of(knots, shares, size, term)
    random = np.random.default_rng(recipe.seed)
    count = min(2 * most + 2 * (most > 0), size // _ROWS_A_START)
    count *= not set(knots.columns.tolist()) <= recipe.ways.keys()
    steps = max(round(_STEPS * max((size / _LONG) ** 0.5, min(size / _SHORT, 1))), _LEAST_STEPS)
    steps = steps if count else steps // 3
    trainer = _Trainer(
        knots=knots,
        layout=layout,
        likelihood=likelihood,
        penalties=(recipe.penalty, recipe.stiffness),
        ways=np.array([recipe.ways.get(j, 0) for j in knots.columns.tolist()]),
        shares=shares,
        probe=on_host.taken(random.permutation(size)[:_PROBED]),
        random=random,
    )
    trainer.start(count)
    take_steps = _route(layout, knots, rows)
    batch = min(_BATCH, size)
    visits = batch * line_shares(knots, on_host, np.ones(size)).clip(min=1 / size)
    done = (np.arange(steps) + 0.5) / steps
    schedule = _RATE * np.minimum(done / _WARM_UP, 1) * (1 + np.cos(np.pi * done)) / 2
    batches = _batches(size, steps, batch, random)
    for number, own in enumerate(np.array_split(np.arange(steps), _STAGES)):
        stage = Stage(
            layout=layout,
            likelihood=trainer.likelihood,
            rules=trainer.rules(number),
            schedule=schedule[own],
            batches=batches[own],
            weight=float(size / batch / trainer.dispersion),
            visits=visits,
            dropout=trainer.dropout(),
        )
        trainer.state = take_steps(trainer.state, stage)
        trainer.review(number, most)
    if every is not None:
        rules = trainer.rules(_STAGES)
        dropout = Dropout(trainer.mean_gates, 1.0)
        stage = replace(stage, likelihood=trainer.likelihood, rules=rules, dropout=dropout)
        x, trainer.shares = polished(trainer.state, stage, knots, every, trainer.dispersion)
        trainer.state = trainer.state._replace(x=x)
    return trainer.model()


def _route(layout: Layout, knots: Knots, rows: Placed) -> Callable[[State, Stage], State]:
    in_array_code = partial(array_steps, rows=rows)
    if (kernels := lookup_kernels(rows.fractions, rows.lines, work=np.inf)) is None:
        return in_array_code
    if isinstance(kernels, CudaLookup):
        return checked_steps(CardSteps(kernels, layout, rows), in_array_code)
    from lpq._training.additive.compiled import CompiledSteps

    return CompiledSteps(layout, knots.sizes, rows)


def _batches(rows: int, steps: int, size: int, random: np.random.Generator) -> NDArray[Any]:
    count = min(-(-steps * size // rows), _ORDERS)
    passes = np.tile(np.arange(rows, dtype=np.int32), (count, 1))
    return np.resize(random.permuted(passes, axis=1), (steps, size))


@dataclass(kw_only=True)
class _Trainer:
    """What happens between the stages, in NumPy."""

    knots: Knots
    layout: Layout
    likelihood: Likelihood
    penalties: tuple[float, float]  # the factors of the `Recipe`
    ways: NDArray[Any]  # for each of the knots' columns; no prototype reads one that has a way
    shares: NDArray[Any]  # of the lines
    probe: Placed
    random: np.random.Generator
    dispersion: float = 1.0

    def start(self, count: int) -> None:
        numbers, knots = self.layout.shares.shape
        outputs = self.likelihood.outputs
        free = len(self.shares) - self.knots.first_free
        x = Parameters(
            stretches=np.zeros((numbers, knots)),
            relevances=np.zeros((numbers, count)),
            centres=np.zeros((numbers, count)),
            steps=np.zeros((numbers, knots, outputs)),
            slopes=np.zeros((numbers, outputs)),
            bias=self.likelihood.constant(self.probe.targets, self.probe.weights),
            reaches=np.zeros(count),
            effects=np.zeros((count, outputs)),
            free=np.zeros((free, count + outputs)),
        )
        self.state = State(x, *(Parameters(*(0 * each for each in x)) for _ in range(2)))
        self.is_open = np.tile(self.ways[:, None] == 0, count)  # may a prototype use a column
        effects = 0.1 * self.random.normal(size=x.effects.shape)
        self._place(
            np.arange(count), self.random.integers(len(self.probe.lines), size=count), effects
        )
        self.mean_gates = self._gates(self._sums()).mean(axis=0)

    def rules(self, stage: int) -> Rules:
        """The penalty on sizes is phased in, or most prototypes would die before they move."""
        strength, stiffness = self.penalties
        x = self.state.x
        sparsity = strength * min(3 * (stage + 0.5) / _STAGES, 1)
        numbers = len(self.knots.numbers)
        outputs = len(x.bias)
        layout = self.layout
        low, high = centre_bounds(layout)
        takes_warps = layout.term.takes_warps
        ways = self.ways[:numbers, None]
        least = np.where(ways > 0, 0, -np.inf)
        most = np.where(ways < 0, 0, np.inf)

        def by_lane(of_parts: float, of_curves: float) -> NDArray[Any]:
            return np.r_[np.full(len(x.reaches), of_parts), np.full(outputs, of_curves)]

        ones, zeros, endless = (Parameters(*[value] * len(x)) for value in (1.0, 0.0, np.inf))
        return Rules(
            rates=ones._replace(
                stretches=1.0 * takes_warps * (layout.rises > 0),
                relevances=1.0 * self.is_open[:numbers],
                centres=self.is_open[:numbers] * (1.0 if takes_warps else (high - low) / 4),
                steps=0.3 * (layout.rises > 0)[:, :, None],
                free=np.c_[self.is_open, np.ones((len(self.is_open), outputs))],
            ),
            l1=zeros._replace(
                relevances=_SIZE.relevances * sparsity,
                steps=_SIZE.steps * stiffness,
                slopes=_SIZE.slopes * stiffness,
                free=by_lane(_SIZE.level_parts * sparsity, _SIZE.levels * stiffness),
            ),
            l2=zeros._replace(
                stretches=_SQUARE.stretches * stiffness,
                steps=_SQUARE.steps * stiffness,
                slopes=_SQUARE.slopes * stiffness,
                effects=_SQUARE.effects * strength,
                free=by_lane(_SQUARE.level_parts * strength, _SQUARE.levels * stiffness),
            ),
            low=Parameters(*[-np.inf] * len(x))._replace(
                stretches=-3.0,
                relevances=0.0,
                centres=low - takes_warps,
                steps=least[:, None],
                slopes=least,
            ),
            high=endless._replace(
                stretches=3.0, centres=high + takes_warps, steps=most[:, None], slopes=most
            ),
        )

    def dropout(self) -> Dropout:
        share = self.likelihood.dropout
        is_kept = self.random.random((_MASKS, len(self.mean_gates))) >= share
        return Dropout(self.mean_gates, is_kept / (1 - share))

    def review(self, stage: int, most: int) -> None:
        """After that stage."""
        sums = self._sums()
        x = self.state.x
        raw = outputs_of(x, sums, Dropout(self.mean_gates, 1.0))[0]
        self.likelihood, shift = self.likelihood.refitted(raw, *self.probe[2:])
        x.bias[...] += shift
        self.dispersion = self.likelihood.dispersion(raw := raw + shift, *self.probe[2:])
        gates = self._gates(sums)
        x.bias[...] += (gates.mean(axis=0) - self.mean_gates) @ x.effects
        self.mean_gates = gates.mean(axis=0)
        strengths = gates.std(axis=0) * np.linalg.norm(x.effects, axis=1)
        is_dead = strengths < _DEAD * self.dispersion**0.5
        if stage <= _LAST_RESTART:
            self._restart(np.flatnonzero(is_dead), raw)
            is_dead[:] = False
        if stage >= _LAST_RESTART:
            stages_left = max(_LAST_CUT - stage, 0)
            count = most + (len(strengths) - most) * stages_left // (stages_left + 1)
            living = np.argsort(-strengths, stable=True)[: np.sum(~is_dead)]
            if stage <= _LAST_MERGE:
                living = self._without_twins(living, gates)
            self._keep(living[:count])
        if _LAST_RESTART < stage < _STAGES - 1:
            self._close_columns(MOST_COLUMNS * 1.4 ** max(_LAST_CUT - stage, 0))

    def model(self) -> Additive:
        x = self.state.x
        table = self._table()
        means = self._column_means(table)
        is_seen = (self.shares > 0) | (np.arange(len(table)) < self.knots.first_free)
        table = np.where(is_seen[:, None], table - means[self.knots.owners], 0.0)
        shifts = means.sum(axis=0)
        count = len(x.reaches)
        return Additive(
            knots=self.knots,
            table=table,
            reaches=x.reaches - shifts[:count],
            effects=x.effects.astype(float),
            bias=x.bias + shifts[count:] - self.mean_gates @ x.effects,
            shares=self.shares,
        )

    def _table(self) -> NDArray[Any]:
        return table_of(self.state.x, self.layout)[0]

    def _sums(self) -> NDArray[Any]:
        return lookup(self._table(), self.probe.places)

    def _gates(self, sums: NDArray[Any]) -> NDArray[Any]:
        reaches = self.state.x.reaches
        return gate(reaches - sums[:, : len(reaches)])

    def _column_means(self, table: NDArray[Any]) -> NDArray[Any]:
        weights = csr_array((self.shares, (self.knots.owners, np.arange(len(table)))))
        return weights @ table

    def _place(self, prototypes: NDArray[Any], rows: NDArray[Any], effects: NDArray[Any]) -> None:
        """Those prototypes start at these rows of the probe, each with a few strong columns."""
        x = self.state.x
        knots = self.knots
        numbers = len(self.knots.numbers)
        lines = self.probe.lines[rows]
        columns = len(knots.columns)
        relevances = _FIRST_RELEVANCE * min(1, 6 / columns) * self.random.random(lines.shape) ** 4
        relevances *= self.ways == 0
        positions = np.r_[self.layout.positions.ravel(), self.layout.origins[:, 0]]
        centres = positions[lines[:, :numbers]].T.clip(*centre_bounds(self.layout))
        x.relevances[:, prototypes] = relevances[:, :numbers].T
        x.centres[:, prototypes] = centres
        x.reaches[prototypes] = 0
        x.effects[prototypes] = effects
        x.free[:, prototypes] = 0
        x.free[lines[:, numbers:] - knots.first_free, prototypes[:, None]] = -relevances[
            :, numbers:
        ]

    def _restart(self, dead: NDArray[Any], raw: NDArray[Any]) -> None:
        slopes = self.likelihood.slopes(raw, self.probe.targets)
        misfits = self.probe.weights * np.sum(slopes**2, axis=1)
        if len(dead) and misfits.sum() > 0:
            rows = self.random.choice(len(raw), len(dead), p=misfits / misfits.sum())
            self._place(dead, rows, -0.3 * np.sign(slopes[rows]))
            self.mean_gates[dead] = self._gates(self._sums()).mean(axis=0)[dead]

    def _without_twins(self, living: NDArray[Any], gates: NDArray[Any]) -> NDArray[Any]:
        """One that acts on the same rows as a stronger one hands its effect to that."""
        centred = gates - self.mean_gates
        effects = self.state.x.effects
        products = centred.T @ centred
        sizes = np.sqrt(np.diag(products))
        kept: list[int] = []
        for k in living.tolist():
            likeness = np.abs(products[k, kept]) / (sizes[k] * sizes[kept])
            if likeness.max(initial=0) < _TWINS:
                kept.append(k)
            else:
                twin = kept[likeness.argmax()]
                effects[twin] += products[k, twin] / products[twin, twin] * effects[k]
        return np.array(kept, int)

    def _keep(self, kept: NDArray[Any]) -> None:
        """Only those prototypes. The bias holds the mean effect of the others already."""
        lanes = np.r_[kept, len(self.mean_gates) : self.state.x.free.shape[1]].astype(int)

        def of(x: Parameters) -> Parameters:
            return x._replace(
                relevances=x.relevances[:, kept],
                centres=x.centres[:, kept],
                reaches=x.reaches[kept],
                effects=x.effects[kept],
                free=x.free[:, lanes],
            )

        self.state = State(*map(of, self.state))
        self.is_open, self.mean_gates = self.is_open[:, kept], self.mean_gates[kept]

    def _close_columns(self, most: float) -> None:
        """Each prototype keeps so many columns at most, and no faint one."""
        x = self.state.x
        count = len(self.mean_gates)
        parts = self._table()[:, :count]
        means = self._column_means(parts)
        spreads = np.sqrt(np.maximum(self._column_means(parts**2) - means**2, 0))
        ranks = np.argsort(np.argsort(-spreads, axis=0, stable=True), axis=0)
        self.is_open = (ranks < most) & (spreads > _FAINT_COLUMN * spreads.max(axis=0))
        x.reaches[...] -= np.sum(means * ~self.is_open, axis=0)
        x.relevances[...] *= self.is_open[: len(self.knots.numbers)]
        x.free[:, :count] *= self.is_open[self.knots.owners[self.knots.first_free :]]
