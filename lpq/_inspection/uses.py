"""The direction in which a model uses each column, which need not be that of the data."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, nonzero_or_one, take_rows, to_host
from lpq._model.supervised import Supervised
from lpq._rows.blocks import sample_positions
from lpq._table.matrices import InputTable

_ROWS, _LEAST_ROWS, _CELLS = 512, 64, 2**17


def uses_of(model: Supervised, X: Array, shares: NDArray[Any]) -> NDArray[Any]:
    """For each class and one-hot feature: how its column's contribution rises with the feature.

    Both are in standard deviations: the contribution in those of all contributions together. It is
    to the class's lead over the average class, by these shares. A regression has one class.
    """
    count = int(np.clip(_CELLS // (len(shares) * X.shape[1]), _LEAST_ROWS, _ROWS))
    X = model.space.as_trained_on(take_rows(X, sample_positions(X.shape[0], count)))
    (found,) = model.map_rows(InputTable(X, None), lambda *rows: (model.contributions(*rows[:2]),))
    found = to_host(found).astype(float)
    if len(shares) > 1:
        found = np.concatenate([0 * found[:, :, : len(shares) - found.shape[2]], found], axis=2)
        found -= np.average(found, axis=2, weights=shares, keepdims=True)
    found -= found.mean(axis=0)
    encoding = model.space.encoding.with_one_hot()
    features = np.ma.masked_invalid(encoding.features_from(model.space.encoding, to_host(X)))
    features = features / nonzero_or_one(np.abs(features.filled(0)).max(axis=0))
    features = (features - features.mean(axis=0)).filled(0)
    products = np.einsum("cif,if->cf", encoding.by_feature(found.transpose(2, 0, 1)), features)
    sizes = np.outer(np.linalg.norm(found.sum(axis=1), axis=0), np.linalg.norm(features, axis=0))
    return products / nonzero_or_one(sizes)
