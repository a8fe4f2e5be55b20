"""The prototype layer, and its way to and from an estimator."""

import itertools
from typing import Any, Self
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor, nn

from lpq._arguments import check_count, check_option
from lpq._arrays import to_host
from lpq._dissimilarities.contract import Dissimilarity
from lpq._dissimilarities.declarations import Requirements, columns_where
from lpq._estimators.adoption import Parts, estimator_of, parts_of
from lpq._metrics.metrics import LearnedMetric, Matrix, Metric, Relevances
from lpq._metrics.routes import ArrayRoute
from lpq._registry.names import resolve
from lpq._table.scaling import Scaling
from lpq._training.classification import one_count_a_class
from lpq._training.objective import norm
from lpq.torch._losses import has_values

_METRICS = {"relevances": Relevances, "matrix": Matrix}
_SCALING = "mean", "scale", "used", "kept", "spread"
_TENSORS = *_SCALING, "theta", "length", "prototypes", "prototype_labels", "is_positive"
_DISSIMILARITIES = WeakValueDictionary[int, Dissimilarity]()
_KEYS = itertools.count()
_SPREAD = 0.1  # of the prototypes at the start


class PrototypeLayer(nn.Module):
    """From rows of shape (n_rows, n_features) to their dissimilarities to each prototype.

    Parameters
    ----------
    n_features, n_classes : int
    prototypes_per_class : int or sequence, default=1
    dissimilarity : str or object, default="lp"
        As for `lpq.GLVQ`, such as ``lpq.Lp(p=1)``. Its own arguments are not trained, and are not
        in `state_dict`.
    metric : {"relevances", "matrix"}, optional
        What to learn about the features.
    n_components : int, optional
        The rows of Ω. By default it is square.

    Attributes
    ----------
    prototypes : Parameter of shape (n_prototypes, n_features)
        Among scaled rows. They start at random. Where the dissimilarity needs positive numbers,
        their signs are ignored.
    theta : Parameter or None
        √λ, or Ω. Only its direction counts: it is brought back to its first length before use.
    prototype_labels : tensor of shape (n_prototypes,)
        The class of each prototype, numbered from 0.
    """

    prototype_labels: Tensor
    length: Tensor
    is_positive: Tensor

    def __init__(
        self,
        n_features: int,
        n_classes: int,
        prototypes_per_class: Any = 1,
        *,
        dissimilarity: Any = "lp",
        metric: str | None = None,
        n_components: int | None = None,
    ) -> None:
        super().__init__()
        classes = list(range(check_count("n_classes", n_classes, least=2)))
        labels = torch.tensor(np.repeat(classes, one_count_a_class(prototypes_per_class, classes)))
        ones = torch.ones(check_count("n_features", n_features))
        self.dissimilarity = d = resolve(dissimilarity)
        self.metric = metric and check_option("metric, unless None,", metric, _METRICS)
        theta = _first_theta(d, metric, n_components, ones)
        self.prototypes = nn.Parameter(_SPREAD * torch.randn(len(labels), n_features))
        self.theta = None if theta is None else nn.Parameter(theta)
        self.register_buffer("prototype_labels", labels)
        self.register_buffer("length", norm(ones if theta is None else theta))
        self.register_buffer("is_positive", columns_where(d, lambda d: d.domain != "real", ones))
        for name in _SCALING:
            self.register_buffer(name, ones * (name != "mean"))

    def forward(self, X: Tensor) -> Tensor:
        """The dissimilarities, of shape (n_rows, n_prototypes). The least gives the label."""
        if X.ndim != 2 or X.shape[1] != self.prototypes.shape[1]:
            raise ValueError(
                f"X must have shape (n_rows, {self.prototypes.shape[1]}), got {tuple(X.shape)}. "
                "Flatten it, or change n_features."
            )
        if X.device.type != "meta" and torch.is_autocast_enabled(
            X.device.type
        ):  # margins need all the layer's digits
            with torch.autocast(X.device.type, enabled=False):
                return self.forward(X.to(self.prototypes.dtype))
        return _dissimilarities(X, self._tensors(), self.metric, self._key)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "dissimilarity":
            self._key = _registered(value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._key = _registered(self.dissimilarity)

    @classmethod
    def from_estimator(cls, model: Any) -> Self:
        """A layer that gives the `distances` of a fitted classifier, in its dtype, on the CPU.

        It takes numeric columns and one metric for all prototypes. Classes are numbered as in
        `classes_`. Further training ignores `omega_mask` and `blind_to`.
        """
        d, scaling, metric, W, codes = parts_of(model)
        kind = next((name for name, kind in _METRICS.items() if isinstance(metric, kind)), None)
        state = scaling.vectors() | {"prototypes": W, "prototype_labels": codes}
        if isinstance(metric, LearnedMetric):
            state |= {"theta": metric.theta, "length": norm(metric.theta)}
        rows = metric.components if isinstance(metric, Matrix) else None
        counts = np.bincount(codes)
        with torch.random.fork_rng([]):
            layer = cls(
                W.shape[1], len(counts), counts, dissimilarity=d, metric=kind, n_components=rows
            )
        tensors = {name: torch.tensor(np.asarray(array)) for name, array in state.items()}
        layer.to(tensors["prototypes"].dtype).load_state_dict(tensors, strict=False)
        return layer

    def to_estimator(self, X: Any, y: Any) -> Any:
        """A fitted `GLVQ`, `GRLVQ` or `GMLVQ` in NumPy, with the same distances.

        X holds rows such as the layer gets, and y their labels, whose sorted values stand for the
        classes 0, 1, 2, ... They calibrate the probabilities, and move no prototype.
        """
        X, y = (_in_numpy(each) if torch.is_tensor(each) else each for each in (X, y))
        return estimator_of(_parts(self._tensors(), self.metric, self._key, _in_numpy), X, y)

    def extra_repr(self) -> str:
        count, width = self.prototypes.shape
        return f"{count} × {width}, dissimilarity={self.dissimilarity!r}, metric={self.metric!r}"

    def _tensors(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _TENSORS}


def _registered(d: Dissimilarity) -> int:
    """A number for it, since a call within a compiled graph takes only tensors and constants."""
    _DISSIMILARITIES[key := next(_KEYS)] = d
    return key


def _parts(tensors: dict[str, Any], kind: str | None, key: int, moved: Any) -> Parts:
    scaling = Scaling(*(moved(tensors[name]) for name in _SCALING))
    metric = Metric()
    theta = tensors["theta"]
    W = tensors["prototypes"]
    if kind is not None:
        metric = _METRICS[kind](moved(theta * (tensors["length"] / norm(theta))))
    W = torch.where(tensors["is_positive"] > 0, W.abs().clamp(min=torch.finfo(W.dtype).tiny), W)
    labels = tensors["prototype_labels"].long()
    return Parts(_DISSIMILARITIES[key], scaling, metric, moved(W), moved(labels))


@torch.compiler.allow_in_graph  # Dynamo cannot read array API code, but PyTorch can trace it
def _dissimilarities(X: Tensor, tensors: dict[str, Any], kind: str | None, key: int) -> Tensor:
    d, scaling, metric, W, _ = _parts(tensors, kind, key, lambda tensor: tensor)
    X = metric.project(scaling(X))
    W = metric.project(W)
    relevances = metric.relevances()
    if torch.compiler.is_exporting() or X.shape[0] == 0:
        return _all_at_once(X, W, relevances, d)
    return _Distances.apply(X, W, relevances, d)


def _in_numpy(tensor: Tensor) -> Any:
    """A copy. Floats of 16 bits become float32."""
    is_short = tensor.dtype in (torch.bfloat16, torch.float16)
    return np.array(to_host((tensor.float() if is_short else tensor).detach()))


def _first_theta(d: Dissimilarity, metric: str | None, rows: Any, ones: Tensor) -> "Tensor | None":
    if rows is not None and metric != "matrix":
        raise ValueError(f"n_components={rows} has no effect. Set metric='matrix'.")
    if metric is None:
        return None
    Requirements(d, None).require(metric, f"metric={metric!r}", "Leave metric out")
    if metric == "relevances":
        return ones.clone()
    if rows is None:
        return torch.diag(ones)
    return nn.init.orthogonal_(torch.empty(check_count("n_components", rows), len(ones)))


def _all_at_once(X: Tensor, W: Tensor, relevances: Any, d: Dissimilarity) -> Tensor:
    """Blocks would tie a program to one number of rows, and shortcuts branch on the values."""
    x = X[:, None, :]
    w = W[None, :, :]
    return d(x, w) if relevances is None else d.weighted(x, w, relevances)


class _Distances(torch.autograd.Function):
    """With the dissimilarity's own gradients, which are finite where autograd's may not be."""

    generate_vmap_rule = True

    @staticmethod
    def forward(X: Tensor, W: Tensor, relevances: Any, d: Dissimilarity) -> Tensor:
        if has_values(X) and has_values(W):
            return ArrayRoute(d).pairwise(X, W, relevances)
        return _all_at_once(X, W, relevances, d)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        *tensors, ctx.dissimilarity = inputs
        ctx.save_for_backward(*tensors)

    @staticmethod
    def backward(ctx: Any, by_distances: Tensor) -> tuple[Any, ...]:
        X, W, relevances = ctx.saved_tensors
        route = ArrayRoute(ctx.dissimilarity)
        return *route.backward(X, W, relevances, None, by_distances)[:3], None
