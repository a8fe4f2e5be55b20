"""From the argument `blind_to` to the directions, among scaled rows, that Ω must map to 0."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import orth

from lpq._arguments import listed
from lpq._arrays import Array, floats_like, to_host
from lpq._model.space import FeatureSpace
from lpq._table.matrices import as_parameter
from lpq._training.data import TrainingData

_MOST_LEVELS = 10  # a confounder with no more distinct numbers has a shift for each
_FAINTEST = 1e-6  # of the strongest direction: below it is rounding, even that of float32


def blind_directions(given: Any, data: TrainingData) -> Array:
    """Orthonormal rows."""
    space = data.space
    used = to_host(space.scaling.used) > 0
    columns = _columns(given, space)
    is_confounder = np.isin(range(space.n_features), space.encoding.features_of(columns))
    if columns:
        shifts = _shifts(data, is_confounder)
    else:
        shape = None, space.n_features
        moves = as_parameter(given, "blind_to, unless columns,", shape, space.like, space.columns)
        shifts = to_host(moves).astype(float) / to_host(space.scaling.scale)
    others = used & ~is_confounder
    lengths = np.linalg.norm(shifts[:, others], axis=1, keepdims=True)
    basis = orth((shifts[:, others] / np.where(lengths > 0, lengths, 1)).T, _FAINTEST).T
    if len(basis) >= others.sum():
        raise ValueError(
            f"blind_to covers all {others.sum()} directions of X, so nothing is left to learn "
            "from. Give fewer directions, or a confounder with fewer levels."
        )
    blind = np.zeros((len(basis) + is_confounder.sum(), space.n_features))
    blind[: len(basis), others] = basis
    blind[len(basis) :, is_confounder] = np.eye(is_confounder.sum())
    return floats_like(blind, space.like)


def _columns(given: Any, space: FeatureSpace) -> list[int]:
    """The positions of those that it names. There are none if it holds directions."""
    if np.ndim(given) > 1:
        return []
    names = space.names or []
    width = space.encoding.width
    wanted = np.atleast_1d(np.asarray(given, dtype=object)).tolist()
    places = {i: i for i in range(width)} | {name: i for i, name in enumerate(names)}
    are_names = all(isinstance(each, str | Integral) and each in places for each in wanted)
    if not are_names or not 0 < len(set(wanted)) == len(wanted):
        raise ValueError(
            f"blind_to must name columns of X, each once, got {listed(wanted)}. Make a confounder "
            "a column of X, so that folds cut it too. Give directions as the rows of a matrix."
        )
    return [places[each] for each in wanted]


def _shifts(data: TrainingData, is_confounder: NDArray[Any]) -> NDArray[Any]:
    """How each level, or each numeric confounder, moves the columns among rows of one class."""
    X, labels, weights = map(to_host, data.sample.whole())
    known = ~np.isnan(X[:, is_confounder]).any(axis=1)
    X = X[known].astype(float)
    labels = labels[known]
    roots = np.sqrt(weights[known])[:, None]
    causes = np.column_stack([_as_causes(column) for column in X[:, is_confounder].T])
    members = labels[:, None] == np.unique(labels)
    # Independent combinations, since the levels of a column sum to 1.
    causes = orth(causes - causes.mean(axis=0), _FAINTEST) if len(X) else causes
    design = np.c_[causes, members] * roots
    if not causes.size or np.linalg.matrix_rank(design, rtol=_FAINTEST) < design.shape[1]:
        raise ValueError(
            "The column in blind_to does not vary within the classes, so its effect cannot be "
            "told from theirs. The training rows must hold one class from several sites."
        )
    shifts = np.zeros((causes.shape[1], X.shape[1]))
    patterns, pattern_of = np.unique(~np.isnan(X), axis=1, return_inverse=True)
    weighted = X * roots
    for index, rows in enumerate(patterns.T):
        cells = weighted[np.ix_(rows, pattern_of.ravel() == index)]
        shifts[:, pattern_of.ravel() == index] = np.linalg.lstsq(design[rows], cells)[0][
            : len(shifts)
        ]
    return shifts


def _as_causes(column: NDArray[Any]) -> NDArray[Any]:
    values = np.unique(column)
    return column[:, None] == values if len(values) <= _MOST_LEVELS else column[:, None]
