"""`lpq.torch`."""

import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine

import lpq
from lpq._registry.names import resolve
from tests.surface import signature

torch = pytest.importorskip("torch")

X, y = load_wine(return_X_y=True)
X = np.c_[X[:, :4], np.ones(len(X))]
ROWS = torch.tensor(X[::20, :4] / X[:, :4].mean(axis=0))
NAMES = sorted(lpq.available_dissimilarities())


class Rough(lpq.Dissimilarity):
    """Autograd gives NaN for it at x = w."""

    def __call__(self, x, w):
        return ((x - w) ** 2).sum(-1) ** 0.5

    def gradient(self, x, w):
        by_x = (x - w) / self(x, w).clamp(min=1e-30)[..., None]
        return by_x, -by_x


def layer_of(d, metric=None, **more):
    torch.manual_seed(0)
    d = resolve(d).adapt(ROWS.numpy())
    return lpq.torch.PrototypeLayer(4, 3, dissimilarity=d, metric=metric, **more).double()


def test_the_public_signatures_of_lpq_torch_are_the_pinned_ones():
    assert {name: signature(getattr(lpq.torch, name)) for name in lpq.torch.__all__} == {
        "PrototypeLayer": "(n_features, n_classes, prototypes_per_class=1, *, dissimilarity='lp', "
        "metric=None, n_components=None)",
        "glvq_loss": "(distances, labels, prototype_labels, activation='sigmoid', beta=12.0)",
        "likelihood_loss": "(distances, labels, prototype_labels, sigma=1.0)",
    }


def test_distances_are_those_of_scipy():
    layer = layer_of("manhattan", "matrix", n_components=2, prototypes_per_class=[1, 2, 1])
    W, omega = layer.prototypes.detach(), layer.theta.detach()
    assert_allclose(layer(ROWS).detach(), cdist(ROWS @ omega.T, W @ omega.T, "cityblock"), 1e-6)
    assert layer.prototype_labels.tolist() == [0, 1, 1, 2]


@pytest.mark.parametrize("loss", ["glvq_loss", "likelihood_loss"])
@pytest.mark.parametrize(
    ("d", "metric"), [("lp", None), (lpq.Lp(1), "matrix"), ("kl", "relevances"), ("gaussian", None)]
)
def test_gradients_are_those_of_finite_differences(d, metric, loss):
    layer, labels = layer_of(d, metric), torch.tensor(y[::20])
    names, values = zip(*layer.named_parameters(), strict=True)

    def function(rows, *values):
        D = torch.func.functional_call(layer, dict(zip(names, values, strict=True)), rows)
        return getattr(lpq.torch, loss)(D, labels, layer.prototype_labels)

    assert torch.autograd.gradcheck(function, (ROWS.clone().requires_grad_(), *values))


@pytest.mark.parametrize("d", [*NAMES, lpq.Lp(0.5, "exact"), lpq.Lp(np.inf), Rough()], ids=str)
def test_gradients_are_finite_where_a_row_meets_a_prototype(d):
    layer, rows = layer_of(d), ROWS[:3].clone().requires_grad_()
    layer.prototypes.data[:] = rows
    D, labels = layer(rows), torch.tensor([0, 0, 2])
    (D.sum() + lpq.torch.glvq_loss(D, labels, layer.prototype_labels)).backward()
    for gradient in rows.grad, layer.prototypes.grad:
        assert gradient.isfinite().all()
        assert gradient.any()


@pytest.mark.parametrize("d", NAMES)
def test_an_exported_program_takes_any_number_of_rows(d):
    layer = layer_of(d, None if d == "mahalanobis" else "relevances")
    program = torch.export.export(layer, (ROWS[:3],), dynamic_shapes=[{0: torch.export.Dim("n")}])
    assert_allclose(program.module()(ROWS).detach(), layer(ROWS).detach(), 1e-7, 1e-12)


@pytest.mark.parametrize(
    "model",
    [
        lpq.GLVQ(p=1, prototypes_per_class=[2, 1, 3]),
        lpq.GRLVQ(dissimilarity="kl"),
        lpq.GMLVQ(p=1, n_components=2),
        lpq.GMLVQ(dissimilarity="gaussian", blind_to=[[1, 1, 0, 0, 0]]),
        lpq.RSLVQ(metric="relevances"),
        lpq.NearestPrototypeClassifier(),
    ],
    ids=repr,
)
def test_an_estimator_becomes_a_layer_and_comes_back(model, tmp_path):
    labels = np.array(["c", "a", "b"])[y]
    layer = lpq.torch.PrototypeLayer.from_estimator(model.fit(X, labels))
    assert_allclose(layer(torch.tensor(X)).detach(), model.distances(X), 1e-7, 1e-10)
    assert_array_equal(model.classes_[layer.prototype_labels], model.prototype_labels_)
    lpq.save(layer.to_estimator(X[::2], labels[::2]), tmp_path / "back.lpq")
    back = lpq.load(tmp_path / "back.lpq")
    assert_allclose(back.distances(X), model.distances(X), 1e-7, 1e-10)
    assert_array_equal(back.classes_[back.predict_proba(X).argmax(axis=1)], model.predict(X))


def test_a_layer_becomes_an_estimator_though_a_unit_before_it_is_dead():
    layer, rows = layer_of(lpq.Lp(1), "matrix").float(), ROWS.float() * torch.tensor([1, 0, 1, 1])
    model = layer.to_estimator(rows, torch.tensor(y[::20]))
    assert_allclose(model.distances(rows.numpy()), layer(rows).detach(), 1e-5)
    assert model.omega_.dtype == np.float32


def test_the_losses_are_the_costs_of_the_estimators():
    labels = torch.tensor(y)
    for model, loss in (lpq.GLVQ(), "glvq_loss"), (lpq.RSLVQ(sigma=1), "likelihood_loss"):
        D = torch.tensor(model.fit(X, y).distances(X))
        found = getattr(lpq.torch, loss)(D, labels, torch.arange(3))
        assert_allclose(found, model.cost_history_[-1], 1e-6)


def test_under_autocast_the_layer_keeps_its_digits():
    layer, rows = layer_of("lp", "matrix").float(), ROWS.bfloat16()
    with torch.autocast("cpu"):
        D = layer(rows)
        loss = lpq.torch.glvq_loss(D, y[::20], layer.prototype_labels)
    loss.backward()
    assert torch.equal(D, layer(rows.float()))
    assert layer.theta.grad.any()


def test_the_state_holds_the_scaling_and_follows_to():
    layer = lpq.torch.PrototypeLayer.from_estimator(lpq.GMLVQ(n_components=2).fit(X[:, :4], y))
    other = layer_of("lp", "matrix", n_components=2)
    other.load_state_dict(layer.state_dict())
    assert torch.equal(other(ROWS), layer(ROWS))
    assert other.to(torch.float32)(ROWS.float()).dtype == torch.float32
    assert {tensor.device.type for tensor in other.to("meta").state_dict().values()} == {"meta"}
    program = torch.export.export(layer, (ROWS,))
    assert_allclose(program.module()(ROWS).detach(), layer(ROWS).detach())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: layer_of("kl", "matrix"), "does not go with"),
        (lambda: layer_of("lp", n_components=2), "Set metric='matrix'"),
        (lambda: layer_of("lp")(ROWS[:, :3]), r"shape \(n_rows, 4\)"),
        (lambda: layer_of("lp").to_estimator(ROWS, y[::20] > 0), "y has 2 classes"),
        (lambda: layer_of("lp").from_estimator(lpq.LGMLVQ().fit(X, y)), "one metric for all"),
        (lambda: lpq.torch.glvq_loss(ROWS, torch.arange(9), torch.arange(4)), "the label 4"),
        (lambda: lpq.torch.glvq_loss(ROWS, torch.arange(9), torch.arange(3)), "a label for each"),
    ],
)
def test_a_slip_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_the_example_reaches_97_per_cent_on_digits():
    found = runpy.run_path(str(Path(__file__).parents[1] / "docs/examples/digits_network.py"))
    assert found["accuracy"] >= 0.97


LABELS = torch.arange(len(ROWS)) % 3
every_loss = pytest.mark.parametrize("loss", ["glvq_loss", "likelihood_loss"])
some_layers = pytest.mark.parametrize(
    ("d", "metric"), [("lp", "matrix"), (lpq.Lp(1), "relevances"), ("kl", None)]
)


def cost_of(layer, loss):
    def cost(parameters, rows, labels):
        distances = torch.func.functional_call(layer, parameters, (rows,))
        return getattr(lpq.torch, loss)(distances, labels, layer.prototype_labels)

    return cost


@every_loss
@some_layers
def test_functional_gradients_are_those_of_backward_row_by_row_too(d, metric, loss):
    layer = layer_of(d, metric)
    cost, parameters = cost_of(layer, loss), dict(layer.named_parameters())
    cost(parameters, ROWS, LABELS).backward()
    gradient = torch.func.grad(cost)
    by_row = torch.func.vmap(gradient, (None, 0, 0))(parameters, ROWS[:, None], LABELS[:, None])
    for name, found in gradient(parameters, ROWS, LABELS).items():
        torch.testing.assert_close(found, parameters[name].grad)
        torch.testing.assert_close(by_row[name].mean(dim=0), parameters[name].grad)


@every_loss
@some_layers
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Dynamo detected a call")
def test_it_compiles_to_one_graph(d, metric, loss):
    layer = layer_of(d, metric)

    def cost(rows):
        return getattr(lpq.torch, loss)(layer(rows), LABELS, layer.prototype_labels)

    torch.compiler.reset()
    compiled = torch.compile(cost, fullgraph=True, backend="aot_eager")
    found, expected = (torch.autograd.grad(f(ROWS), layer.prototypes) for f in (compiled, cost))
    torch.testing.assert_close(found, expected)
    program = torch.export.export(layer, (ROWS,), strict=True)
    torch.testing.assert_close(program.module()(ROWS), layer(ROWS))


@every_loss
@some_layers
def test_it_takes_an_empty_batch_another_type_and_the_meta_device(d, metric, loss):
    layer = layer_of(d, metric)
    cost = cost_of(layer, loss)
    expected = cost({}, ROWS, LABELS)
    cost({}, ROWS[:0], LABELS[:0]).backward()
    assert not layer.prototypes.grad.any()
    layer.type(torch.float64)
    torch.testing.assert_close(cost({}, ROWS, LABELS), expected)
    layer.to("meta")
    assert cost({}, ROWS.to("meta"), LABELS.to("meta")).is_meta


def test_a_layer_of_16_bits_becomes_an_estimator():
    layer = layer_of("lp", "matrix").to(torch.bfloat16)
    model = layer.to_estimator(rows := ROWS.to(torch.bfloat16), LABELS)
    assert_allclose(model.distances(rows.float().numpy()), layer(rows).float().detach(), 0.03)


def test_a_copy_outlives_its_layer():
    layer = layer_of(lpq.Lp(1.5))
    expected, twin = layer(ROWS).detach(), pickle.loads(pickle.dumps(layer))
    del layer
    torch.testing.assert_close(twin(ROWS), expected)
