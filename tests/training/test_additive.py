"""The additive model's likelihoods, gradient, steps and kernels, against independent truth."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import softmax
from sklearn.linear_model import Ridge, RidgeCV

import lpq
from lpq._arrays import to_host
from lpq._kernels import first_use, lookup_route
from lpq._kernels import lookup as kernels
from lpq._kernels.cuda.lookup import CudaLookup
from lpq._model.additive import lookup
from lpq._model.likelihoods import Classes, Gaussian, Hazard, Quantile, Tweedie
from lpq._registry.names import resolve
from lpq._rows.source import ArrayRows, Block
from lpq._training.additive import ridge, stages
from lpq._training.additive.columns import KnotColumns, placed
from lpq._training.additive.compiled import CompiledSteps
from lpq._training.additive.layout import Placed, layout_of, line_shares
from lpq._training.additive.objective import (
    Dropout,
    Parameters,
    added_into_lines,
    as_vector,
    gradient,
    totals,
)
from lpq._training.additive.on_card import CardSteps, checked_steps
from lpq._training.additive.stages import Recipe, trained
from lpq._training.additive.steps import array_steps
from lpq._training.additive.term import term_of
from tests.backends import why_not
from tests.kernels.host import HostLookup

LIKELIHOODS = [Classes(2), Classes(3), Gaussian(), Tweedie(1), Tweedie(1.5), Tweedie(2)]
LIKELIHOODS += [Quantile(0.8), Hazard(0.7)]
NAMED = {name: resolve(name) for name in lpq.available_dissimilarities()}
NAMED |= {f"p={p}": lpq.Lp(p) for p in (0.7, 1, 1.5, 3, math.inf)}
TERMS = {name: term for name, d in NAMED.items() if (term := term_of(d)) is not None}
COLUMNS = KnotColumns(np.array([0, 0, 0, 4]), np.outer([0.0, 1.0], np.ones(4)))


def table(likelihood, rows=40, seed=0):
    """Positive numbers with gaps, a column of two values, and one of four levels."""
    random = np.random.default_rng(seed)
    X = np.c_[
        random.uniform(0.2, 3, (rows, 2)), 1 + np.arange(rows) % 2, random.integers(4, size=rows)
    ]
    signal = (X[:, 0] - 1.6) * (X[:, 1] - 1.6) + (X[:, 3] == 2) + 0.2 * random.normal(size=rows)
    X[::7, 1] = X[::9, 3] = np.nan
    targets = np.exp(signal) if isinstance(likelihood, Tweedie) else signal
    if isinstance(likelihood, Classes):
        targets = np.argsort(np.argsort(signal)) * likelihood.count // rows
    return Block(X, targets, random.uniform(0.5, 1.5, rows))


def first_stage(likelihood, term, monkeypatch, number=1, prototypes=2):
    """The state and the stage that training hands to its steps at that turn, and its rows."""
    rows, seen = table(likelihood, max(40, 15 * prototypes)), []
    knots = COLUMNS.knots(rows, likelihood)

    def route(layout, knots, rows):
        def take(state, stage):
            seen.append((type(state)(*(Parameters(*map(np.copy, each)) for each in state)), stage))
            return CompiledSteps(layout, knots.sizes, rows)(state, stage)

        return take

    with monkeypatch.context() as patch:
        patch.setattr(stages, "_route", route)
        trained(knots, placed(knots, rows), Recipe(likelihood, term, prototypes, penalty=0.1))
    state, stage = seen[number]
    return (
        state,
        replace(stage, schedule=stage.schedule[:3], batches=stage.batches[:3]),
        knots,
        rows,
    )


def test_every_separable_dissimilarity_has_a_term():
    assert {name for name, d in NAMED.items() if d.separable} | {"gaussian", "p=inf"} <= set(TERMS)
    assert "cosine" not in TERMS


@pytest.mark.parametrize(
    ("likelihood", "density"),
    [
        (Gaussian(), lambda raw, y: stats.norm.logpdf(y, raw[:, 0])),
        (Tweedie(1), lambda raw, y: stats.poisson.logpmf(y, np.exp(raw[:, 0]))),
        (Tweedie(2), lambda raw, y: stats.expon.logpdf(y, scale=np.exp(raw[:, 0]))),
        (Classes(2), lambda raw, y: stats.bernoulli.logpmf(y, stats.logistic.cdf(raw[:, 0]))),
        (Classes(3), lambda raw, y: np.log(softmax(raw, axis=1)[range(len(y)), y])),
    ],
)
def test_a_loss_is_scipys_negative_log_density_up_to_a_constant(likelihood, density):
    random, y = np.random.default_rng(0), np.arange(6) % 2
    a, b = random.normal(size=(2, 6, likelihood.outputs))
    assert_allclose(
        likelihood.losses(a, y) - likelihood.losses(b, y), density(b, y) - density(a, y)
    )


@pytest.mark.parametrize("name", TERMS)
@pytest.mark.parametrize("likelihood", LIKELIHOODS, ids=str)
@given(seed=st.integers(0, 10**6))
def test_the_gradient_is_that_of_finite_differences(name, likelihood, seed):
    rows, random = table(likelihood, 20, seed), np.random.default_rng(seed)
    knots = COLUMNS.knots(rows, likelihood)
    at = placed(knots, rows)
    layout = layout_of(knots, line_shares(knots, at, rows.weights), 20, TERMS[name])
    (numbers, most), outputs, count = knots.points.shape, likelihood.outputs, 2
    shapes = [(numbers, most), (numbers, count), (numbers, count), (numbers, most, outputs)]
    shapes += [(numbers, outputs), (outputs,), (count,), (count, outputs)]
    shapes += [(len(knots.owners) - knots.first_free, count + outputs)]
    x = Parameters(*(0.3 * random.normal(size=shape) for shape in shapes))
    x = x._replace(centres=random.uniform(0.5, 2, (numbers, count)), stretches=x.stretches / 20)
    dropout = Dropout(random.random(count), random.integers(2, size=(20, count)) * 1.2)

    def at_point(x):
        return gradient(
            x, layout, lambda lines: totals(x, lines, knots.owners, likelihood, at, dropout)
        )

    for field, slopes in at_point(x)[0]._asdict().items():
        step = 1e-6 * random.normal(size=slopes.shape)
        up, down = (
            at_point(x._replace(**{field: getattr(x, field) + s}))[1].loss for s in (step, -step)
        )
        assert_allclose(np.sum(slopes * step), (up - down) / 2, 2e-3, 1e-10, err_msg=field)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [1, 8, 21])
def test_the_lookup_kernels_are_the_array_code(dtype, width, monkeypatch):
    rows, random = table(Gaussian()), np.random.default_rng(0)
    knots = COLUMNS.knots(rows, Gaussian())
    places = knots.places(rows.X)
    places = places._replace(fractions=places.fractions.astype(dtype))
    lines, by_sums = (random.normal(size=(n, width)).astype(dtype) for n in (len(knots.owners), 40))
    for module in "lpq._model.additive", "lpq._training.additive.objective":
        monkeypatch.setattr(f"{module}.lookup_kernels", lambda *_: None)
    assert_allclose(kernels.lookup(lines, *places), lookup(lines, places), atol=1e-5)
    expected = added_into_lines(by_sums, places, knots.owners)
    assert_allclose(kernels.added_into_lines(by_sums, *places, len(lines)), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["p=1", "p=3", "huber", "kl"])
@pytest.mark.parametrize("likelihood", LIKELIHOODS, ids=str)
def test_the_compiled_steps_are_those_of_the_array_code(arrays, name, likelihood, monkeypatch):
    state, stage, knots, rows = first_stage(likelihood, TERMS[name], monkeypatch)
    at = placed(knots, rows)
    fast = CompiledSteps(stage.layout, knots.sizes, at)(state, stage).x
    lines = arrays.exactly(at.lines.astype(np.int32 if arrays.dtype == "float32" else int))
    slow = array_steps(state, stage, Placed(lines, *map(arrays, at[1:]))).x
    for before, own, expected in zip(state.x, fast, slow, strict=True):
        # The kernel reads the term's slope from a table, which can flip a step that is near 0.
        assert (
            np.quantile(np.abs(own - expected), 0.9)
            <= 0.05 * np.abs(expected - before).max() + 1e-6
        )


def assert_same_gradient(steps, state, stage, at):
    """Adam's mean after one step from rest is a tenth of the gradient."""
    state = state._replace(mean=Parameters(*(0 * each for each in state.mean)))
    one = replace(stage, schedule=stage.schedule[:1], batches=stage.batches[:1])
    found, expected = steps(state, one).mean, array_steps(state, one, at).mean
    for name, own, truth, rates in zip(
        Parameters._fields, found, expected, stage.rules_by_line().rates, strict=True
    ):
        errors = (own - truth) * (np.asarray(rates) > 0)
        assert np.linalg.norm(errors) <= 0.05 * np.linalg.norm(truth) + 1e-4, name


@pytest.mark.parametrize(("prototypes", "number"), [(0, 1), (15, 1), (15, 4), (15, 8)])
@pytest.mark.parametrize("likelihood", [Classes(2), Classes(3), Tweedie(1.5)], ids=str)
def test_the_compiled_gradient_holds_across_several_vectors(
    likelihood, prototypes, number, monkeypatch
):
    state, stage, knots, rows = first_stage(
        likelihood, TERMS["p=1"], monkeypatch, number, prototypes
    )
    at = placed(knots, rows)
    assert_same_gradient(CompiledSteps(stage.layout, knots.sizes, at), state, stage, at)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_kernel_places_cells_as_the_array_code_does(dtype):
    rows = table(Gaussian(), 400)
    knots = COLUMNS.knots(rows, Gaussian()).with_arrays(lambda array: array.astype(dtype))
    X = np.r_[rows.X, 3 * rows.X - 4].astype(dtype)
    (lines, fractions), expected = kernels.places(knots, X), knots.places(X)
    assert (lines == expected.lines).all()
    assert_allclose(fractions, expected.fractions, atol=1e-6)


@pytest.fixture(params=["cuda_on_host", "cuda"])
def card(request):
    """The CUDA kernels, and what moves an array to them."""
    if reason := why_not(request.param):
        pytest.skip(reason)
    if request.param == "cuda":
        return CudaLookup(), pytest.importorskip("cupy").asarray
    return HostLookup(), np.asarray


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_cuda_lookup_is_a_product_with_each_rows_weights_on_the_lines(card, dtype):
    (cuda, moved), rows, random = card, table(Gaussian(), 150), np.random.default_rng(0)
    knots = COLUMNS.knots(rows, Gaussian())
    places, count = knots.places(rows.X), len(knots.owners)
    weights, every = np.zeros((150, count + 1)), np.arange(150)[:, None]
    np.add.at(weights, (every, places.lines), 1 - places.fractions)
    np.add.at(weights, (every, places.lines + 1), places.fractions)
    lines, by_sums = (random.normal(size=(n, 5)).astype(dtype) for n in (count, 150))
    sums = cuda.lookup(moved(lines), *map(moved, places))
    assert_allclose(to_host(sums), weights[:, :-1] @ lines, atol=1e-5)
    by_table = cuda.added_into_lines(moved(by_sums), *map(moved, places), count)
    assert_allclose(to_host(by_table), weights[:, :-1].T @ by_sums, atol=1e-4)
    assert lookup_route.checked(cuda, moved(lines)) is cuda


@pytest.mark.parametrize(("name", "prototypes"), [("p=1", 0), ("p=1", 6), ("kl", 2)])
@pytest.mark.parametrize("likelihood", LIKELIHOODS, ids=str)
def test_the_cuda_steps_are_those_of_the_array_code(
    card, likelihood, name, prototypes, monkeypatch
):
    state, stage, knots, rows = first_stage(likelihood, TERMS[name], monkeypatch, 1, prototypes)
    (cuda, moved), at = card, placed(knots, rows)
    on_card = Placed(*map(moved, at._replace(fractions=at.fractions.astype(np.float32))))
    steps = CardSteps(cuda, stage.layout, on_card)
    assert_same_gradient(steps, state, stage, at)
    found = (
        as_vector(each.x, state.x)
        for each in (state, steps(state, stage), array_steps(state, stage, at))
    )
    before, own, expected = found
    assert np.quantile(np.abs(own - expected), 0.95) <= 0.02 * np.abs(expected - before).max()


def test_cuda_steps_that_go_wrong_give_way_to_the_array_code(card, monkeypatch):
    state, stage, knots, rows = first_stage(Gaussian(), TERMS["p=1"], monkeypatch)
    (cuda, moved), at = card, placed(knots, rows)
    steps, in_array_code = (
        CardSteps(cuda, stage.layout, Placed(*map(moved, at))),
        partial(array_steps, rows=at),
    )
    monkeypatch.setattr(first_use, "_has_passed", {})
    assert_allclose(
        checked_steps(steps, in_array_code)(state, stage).x.bias, steps(state, stage).x.bias
    )
    monkeypatch.setattr(first_use, "_has_passed", {})
    monkeypatch.setattr(cuda, "take_steps", lambda *_: None)
    with pytest.warns(RuntimeWarning, match="training steps in float64 give wrong results"):
        found = checked_steps(steps, in_array_code)(state, stage)
    assert_allclose(found.x.bias, in_array_code(state, stage).x.bias)


@pytest.mark.parametrize("likelihood", [Classes(3), Gaussian()], ids=str)
def test_prototypes_fit_an_interaction_within_their_limits(likelihood):
    rows, new = table(likelihood, 600), table(likelihood, 600, seed=1)
    knots = COLUMNS.knots(rows, likelihood)
    few, none = (
        trained(knots, placed(knots, rows), Recipe(likelihood, TERMS["p=1"], n)) for n in (5, 0)
    )
    assert 0 < few.count <= 5
    losses = [likelihood.losses(model(new.X), new.labels).mean() for model in (few, none)]
    assert losses[0] < 0.7 * losses[1]
    assert_allclose(few.contributions(new.X).sum(axis=1) + few.baseline, few(new.X), atol=1e-7)


def test_the_polish_on_all_rows_learns_what_a_sample_lacks():
    rows, new = table(Gaussian(), 3000), table(Gaussian(), 1000, seed=1)
    some = rows.taken(np.flatnonzero(rows.X[:, 3] != 2)[:300])
    knots = COLUMNS.knots(some, Gaussian())
    recipe, losses = Recipe(Gaussian(), TERMS["p=1"], 5), []
    for every in None, ArrayRows(rows):
        model = trained(knots, placed(knots, some), recipe, every)
        losses.append(Gaussian().losses(model(new.X), new.labels).mean())
    assert losses[1] < 0.6 * losses[0]


def test_straight_curves_are_the_ridge_regression_of_scikit_learn(monkeypatch):
    random = np.random.default_rng(0)
    X = random.normal(size=(30, 4)) + random.normal(size=(30, 1))
    y = X @ [1, -1, 0.5, 0] + random.normal(size=30)
    y, Z = (y - y.mean()) / y.std(), (X - X.mean(axis=0)) / X.std(axis=0)
    monkeypatch.setattr(ridge, "_PENALTIES", np.array([2.0, 2.0]))
    columns = COLUMNS._replace(counts=np.zeros(4, int))
    knots, form = ridge.ridge_knots(columns, X, False), ridge.RidgeForm(factor=3.0)
    found = ridge.ridge_function(knots, Block(X, y, np.ones(30)), Gaussian(), form)
    assert_allclose(found(X)[:, 0], Ridge(6.0).fit(Z, y).predict(Z))


@pytest.mark.parametrize("shape", [(60, 8), (30, 29), (25, 200)])
def test_the_ridge_regression_is_that_of_scikit_learn(shape):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=shape).cumsum(axis=1), random.uniform(0.2, 2, shape[0])
    Y = X[:, :2] - X[:, 2:4] + random.normal(size=(shape[0], 2))
    expected = RidgeCV(ridge._PENALTIES).fit(X, Y, weights)
    coefficients, intercepts = ridge._ridge(X, Y, weights, 1.0)
    assert_allclose(coefficients, expected.coef_.T, atol=1e-7)
    assert_allclose(intercepts, expected.intercept_, atol=1e-7)
