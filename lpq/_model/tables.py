"""A model's numbers as tables. `docs/sharing.md` says how its answers follow from them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._arrays import Array, to_host
from lpq._model.additive import Additive, cell_values
from lpq._model.space import FeatureSpace
from lpq._printing import Table, as_objects, stacked

_SECOND = 1e9  # nanoseconds


def column_titles(space: FeatureSpace) -> NDArray[Any]:
    return as_objects(space.names or (f"x{j}" for j in range(space.encoding.width)))


def titled(prefix: str, names: Sequence[Any], matrix: Array) -> dict[str, NDArray[Any]]:
    """Each column of a matrix, under the prefix and its name."""
    titles = (f"{prefix} {name}".strip() for name in names)
    return dict(zip(titles, to_host(matrix).T, strict=True))


def tables_of_space(space: FeatureSpace, W: Array) -> dict[str, Table]:
    """How rows are scaled, and compared with these scaled prototypes."""
    features = space.encoding.feature_names(column_titles(space))
    scaling = space.scaling
    scale = np.where(to_host(scaling.kept) > 0, to_host(scaling.scale), np.inf)
    found = {"scaling": Table(feature=features, mean=to_host(scaling.mean), scale=scale)}
    if (warp := scaling.warp) is not None:
        knots, values = (to_host(each).T for each in (warp.knots, warp.values))
        owners = np.repeat(features, knots.shape[1])
        found["warp"] = Table(feature=owners, knot=knots.ravel(), value=values.ravel())
    count = W.shape[0]
    found["centres"] = Table(feature=features, **titled("prototype", range(count), W.T))
    parts = space.metric.parts
    sizes = space.metric_sizes(W)
    found["metrics"] = Table(prototype=np.arange(count), metric=np.repeat(range(len(sizes)), sizes))
    if space.has_matrix:
        omegas = to_host(space.omega()).reshape(len(parts), -1, len(features))
        rows = range(omegas.shape[1])
        each = (Table(feature=features, **titled("row", rows, omega.T)) for omega in omegas)
        found["omega"] = stacked("metric", dict(enumerate(each)))
    elif parts[0].relevances() is not None:
        weights = np.column_stack([to_host(part.relevances()) for part in parts])
        found["weights"] = Table(feature=features, **titled("metric", range(len(parts)), weights))
    return found


def tables_of_function(
    space: FeatureSpace, function: Additive, learned: list[int], outputs: Sequence[str]
) -> dict[str, Table]:
    """`learned` has the number of each of its prototypes."""
    function = function.on_host()
    names = column_titles(space)
    by_column = {}
    knots = function.knots
    count = function.count
    mean, scale = (to_host(v).astype(float) for v in (space.scaling.mean, space.scaling.scale))
    for place, j in sorted(enumerate(knots.columns.tolist()), key=lambda pair: pair[1]):
        column = space.encoding.column(j)
        own = function.of_column(place)
        if column.levels:
            points = (np.arange(len(column.levels)) - mean[j]) / scale[j]
        else:
            points = np.unique(knots.points[place])
        points = np.r_[points, np.nan]
        values = cell_values(own.table, own.knots.places(points[:, None]))[:, 0]
        numbers = (points * scale[j] + mean[j]) / (_SECOND if column.tick else 1)
        by_column[j] = Table(
            level=as_objects([*column.levels, None] if column.levels else [None] * len(points)),
            number=numbers * (np.nan if column.levels else 1),
            **titled("curve", outputs, values[:, count:]),
            **titled("part", learned, values[:, :count]),
        )
    lookup = stacked("feature", by_column)
    lookup["feature"] = names[lookup["feature"].astype(int)]
    gates = Table(prototype=np.array(learned, int), reach=function.reaches)
    return {
        "lookup": lookup,
        "gates": Table(gates, **titled("effect", outputs, function.effects)),
        "outputs": Table(output=as_objects(outputs), bias=function.bias),
    }
