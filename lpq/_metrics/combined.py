"""A weighted sum of dissimilarities, each over its own group of columns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from lpq._arguments import check_flag, check_positive, is_auto
from lpq._arrays import Array, array_namespace, as_float, read
from lpq._dissimilarities.adapter import adapted
from lpq._dissimilarities.contract import Dissimilarity
from lpq._dissimilarities.declarations import DOMAINS, allowed
from lpq._metrics.column_groups import positions, take_columns
from lpq._metrics.routes import ArrayRoute
from lpq._registry.names import resolve

_REACH = 1e3  # a learned weight stays within this factor of 1


class Combined(Dissimilarity):
    """Σ share_k · d_k(x_k, w_k)/scale_k over groups of columns, for tables of mixed kinds.

    A learner scales each group as far as its own dissimilarity tolerates, holds it to that one's
    domain, and learns the shares. Read them from ``model.dissimilarity_.shares``.

    Parameters
    ----------
    parts : sequence of (dissimilarity, columns)
        A name or an object, and its columns: a slice, a list of positions or of a data frame's
        names, or None for all that are left. Integers are positions. Each column is in one group.
    weights : sequence of float, optional
        Non-negative, one for each part; only their proportions count. By default they are equal.
        Learning starts from them, and a 0 stays 0.
    scales : sequence of float, optional
        What each part is divided by. By default it is the part's mean value from the data's rows to
        their mean, so that equal weights give equal influence.
    learn_weights : bool or "auto", default="auto"
        "auto" learns them wherever the learner can.

    Attributes
    ----------
    shares : list of float
        The weights, scaled to sum 1.

    Examples
    --------
    >>> import lpq
    >>> from sklearn.datasets import load_iris
    >>> both = lpq.Combined([("manhattan", [0, 1]), ("sqeuclidean", [2, 3])])
    >>> model = lpq.GLVQ(dissimilarity=both).fit(*load_iris(return_X_y=True))
    >>> sepals, petals = model.dissimilarity_.shares
    >>> petals > sepals
    True
    """

    _prefers_z_scores = True

    def __init__(
        self,
        parts: Sequence[tuple[Any, Any]],
        weights: Sequence[float] | None = None,
        scales: Sequence[float] | None = None,
        learn_weights: bool | str = "auto",
    ) -> None:
        is_list = isinstance(parts, list | tuple) and len(parts) > 0
        if not is_list or any(not isinstance(p, list | tuple) or len(p) != 2 for p in parts):
            raise TypeError(
                "parts must be a list of pairs (dissimilarity, columns), such as "
                f"[('cosine', slice(0, 100)), ('lp', None)], got {parts!r}."
            )
        self.parts = parts
        self.weights = weights
        self.scales = scales
        self.learn_weights = learn_weights
        self._each = each = [resolve(dissimilarity) for dissimilarity, _ in parts]
        if any(isinstance(d, Combined) for d in each):
            raise ValueError("A Combined cannot be a part of another. List its parts there.")
        self._weights = _one_a_part("weights", weights, len(each), zero=True)
        self._scales = _one_a_part("scales", scales, len(each), zero=False)
        if not any(self._weights):
            raise ValueError("weights is 0 for every part. Give one a positive weight.")
        self.shares = [weight / sum(self._weights) for weight in self._weights]

        self.domain = max((d.domain for d in each), key=DOMAINS.index)
        self.tolerates = frozenset.intersection(*map(allowed, each)) - {"matrix"}
        self.invariances = {"translation"}.intersection(*(d.invariances for d in each))
        self.symmetric = all(d.symmetric for d in each)
        self.zero_diagonal = all(d.zero_diagonal for d in each)
        self.growth = min(d.growth for d in each)
        learns = is_auto(learn_weights) or check_flag(
            "learn_weights, unless 'auto',", learn_weights
        )
        self.learned = {
            f"weights__{k}": (min(weight, 1) / _REACH, max(weight, 1) * _REACH)
            for k, weight in enumerate(self._weights)
            if learns and weight and len(each) > 1
        } | {f"parts__{k}__{name}": b for k, d in enumerate(each) for name, b in d.learned.items()}

    def with_params(self, **params: Any) -> Self:
        """Also takes ``weights__0`` for a weight, and ``parts__0__sigma`` for a part's argument."""
        inner = {key: params.pop(key) for key in sorted(params) if "__" in key}
        whole = super().with_params(**params) if params or not inner else self
        if not inner:
            return whole
        parts = list(whole.parts)
        weights = list(whole._weights)
        for key, value in inner.items():
            match key.split("__", 2):
                case ["weights", k] if k in map(str, range(len(parts))):
                    weights[int(k)] = value
                case ["parts", k, name] if k in map(str, range(len(parts))):
                    given, columns = parts[int(k)]
                    parts[int(k)] = resolve(given).with_params(**{name: value})._as_given(), columns
                case _:
                    raise ValueError(
                        f"Combined has no parameter {key!r}. Its {len(parts)} parts are reached as "
                        "weights__0 and parts__0__name, counting from 0."
                    )
        return type(self)(parts, weights, whole.scales, whole.learn_weights)

    def adapt(self, sample: Array) -> Self:
        """With each part adapted to its columns, and with scales unless they were given."""
        xp = array_namespace(sample)
        parts = []
        scales = []
        for (_, columns), (d, _, rows) in zip(self.parts, self._split(sample), strict=True):
            parts.append(((d := adapted(d, rows))._as_given(), columns))
            # Against the mean row, since a divergence is infinite between some rows with zeros.
            mean = xp.mean(rows, axis=0, keepdims=True)
            if d.domain != "real":
                mean = xp.where(mean > 0, mean, 1e-3 * xp.mean(mean))
            typical = read(xp.mean(d(rows, mean)))
            scales.append(typical if 0 < typical < np.inf else 1.0)
        return self.with_params(parts=parts, scales=scales if self.scales is None else self.scales)

    def __call__(self, x: Array, w: Array) -> Array:
        return sum(factor * d(*args) for d, factor, *args in self._split(x, w) if factor)

    def gradient(self, x: Array, w: Array) -> tuple[Array, Array]:
        by_x, by_w = self._joined([d.gradient(*args) for d, _, *args in self._split(x, w)])
        return by_x, by_w

    def pairwise(self, X: Array, W: Array) -> Array:
        parts = self._split(X, W)
        return sum(
            factor * ArrayRoute(d).pairwise(x, w, None) for d, factor, x, w in parts if factor
        )

    def parameter_gradient(self, x: Array, w: Array) -> Mapping[str, Array]:
        parts = self._split(x, w)
        return self._parameter_gradient_of_sum(
            [(d(*args), d.parameter_gradient(*args)) for d, _, *args in parts]
        )

    def weighted(self, x: Array, w: Array, relevances: Array) -> Array:
        parts = self._split(x, w, relevances)
        return sum(factor * d.weighted(*args) for d, factor, *args in parts if factor)

    def weighted_gradient(self, x: Array, w: Array, relevances: Array) -> tuple[Array, ...]:
        parts = self._split(x, w, relevances)
        return self._joined([d.weighted_gradient(*args) for d, _, *args in parts])

    def weighted_pairwise(self, X: Array, W: Array, relevances: Array) -> Array:
        parts = self._split(X, W, relevances)
        return sum(factor * ArrayRoute(d).pairwise(*args) for d, factor, *args in parts if factor)

    def weighted_parameter_gradient(
        self, x: Array, w: Array, relevances: Array
    ) -> Mapping[str, Array]:
        parts = self._split(x, w, relevances)
        return self._parameter_gradient_of_sum(
            [(d.weighted(*args), d.weighted_parameter_gradient(*args)) for d, _, *args in parts]
        )

    @property
    def _factors_of_parts(self) -> list[float]:
        return [share / scale for share, scale in zip(self.shares, self._scales, strict=True)]

    def _split(self, *arrays: Array) -> Iterator[tuple[Any, ...]]:
        """Each part's dissimilarity, its factor in the sum, and its columns of each array."""
        arrays = tuple(map(as_float, arrays))
        groups = positions(self.parts, None, arrays[0].shape[-1])
        for d, factor, columns in zip(self._each, self._factors_of_parts, groups, strict=True):
            yield d, factor, *(take_columns(array, columns) for array in arrays)

    def _joined(self, gradients: list[tuple[Array, ...]]) -> tuple[Array, ...]:
        """The parts' gradients as those of the sum, with the columns back in their order."""
        xp = array_namespace(gradients[0][0])
        factors = self._factors_of_parts
        width = sum(by[0].shape[-1] for by in gradients)
        order = np.argsort(np.concatenate(positions(self.parts, None, width))).tolist()
        return tuple(
            take_columns(
                xp.concat([f * g for f, g in zip(factors, by, strict=True)], axis=-1), order
            )
            for by in zip(*gradients, strict=True)
        )

    def _parameter_gradient_of_sum(
        self, parts: Sequence[tuple[Array, Mapping[str, Array]]]
    ) -> dict[str, Array]:
        """From each part's value and `parameter_gradient` to that of the sum."""
        factors = self._factors_of_parts
        found = {}
        whole = sum(factor * value for factor, (value, _) in zip(factors, parts, strict=True))
        for k, (value, by_parameters) in enumerate(parts):
            found[f"weights__{k}"] = (value / self._scales[k] - whole) / sum(self._weights)
            found |= {f"parts__{k}__{name}": factors[k] * by for name, by in by_parameters.items()}
        return {name: found[name] for name in self.learned}

    def _for_table(
        self,
        names: list[Any] | None,
        width: int,
        features_of: Callable[[list[int]], list[int]] = list,
    ) -> Self:
        groups = [features_of(group) for group in positions(self.parts, names, width)]
        for k, (d, columns) in enumerate(zip(self._each, groups, strict=True)):
            if d.n_features not in (None, len(columns)):
                raise ValueError(
                    f"Part {k} of Combined is made for {d.n_features} features, but has "
                    f"{len(columns)} columns. Build it for the same columns."
                )
        return self.with_params(
            parts=[(d, c) for (d, _), c in zip(self.parts, groups, strict=True)]
        )

    def _groups(self, width: int) -> list[tuple[Dissimilarity, list[int]]]:
        return list(zip(self._each, positions(self.parts, None, width), strict=True))

    def _learned_value(self, name: str) -> float:
        kind, k, *inner = name.split("__", 2)
        if kind == "weights":
            return self._weights[int(k)]
        return self._each[int(k)]._learned_value(*inner)

    def _without_optional_learning(self) -> Self:
        return self.with_params(learn_weights=False) if is_auto(self.learn_weights) else self


def _one_a_part(name: str, values: Any, parts: int, *, zero: bool) -> list[float]:
    if values is None:
        return [1.0] * parts
    if np.ndim(values) != 1 or len(values) != parts:
        raise ValueError(f"{name} must have one number for each of {parts} parts, got {values!r}.")
    return [check_positive(f"Each of {name}", value, zero=zero) for value in values]
