"""The piecewise linear parts of a model, as one CASE for each piece of each column.

Their own code would give the same numbers in a far longer statement.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lpq._io.sql import nodes
from lpq._io.sql.arrays import Cells, as_cells
from lpq._model.additive import Additive, cell_values
from lpq._table.warp import Warp


class _PrintedAdditive(Additive):
    def sums(self, X: Cells) -> Cells:
        own = self.with_arrays(lambda cells: cells.data)
        by_column = []
        for place, j in enumerate(own.knots.columns.tolist()):
            cell = X.data[0, j]
            function = own.of_column(place)
            points = _points_of(cell, function.knots.points.ravel())
            values = cell_values(function.table, function.knots.places(points[:, None]))[:, 0]
            by_column.append([_through(cell, points, each) for each in values.T])
        return as_cells([nodes.total(terms) for terms in zip(*by_column, strict=True)])


class _PrintedWarp(Warp):
    def __call__(self, X: Cells) -> Cells:
        knots = self.knots.data
        values = self.values.data
        if X.is_constant:
            return Cells(Warp(knots, values)(X.data))
        found = []
        for j, cell in enumerate(X.data[0]):
            points = _points_of(cell, knots[:, j])
            found.append(
                _through(cell, points, Warp(knots[:, [j]], values[:, [j]])(points[:, None])[:, 0])
            )
        return as_cells(found)


STAND_INS: dict[type, type] = {Additive: _PrintedAdditive, Warp: _PrintedWarp}


def _points_of(cell: Any, knots: NDArray[Any]) -> NDArray[Any]:
    """The values at which a function of that cell must be known. The last is for a gap."""
    if not isinstance(cell, nodes.SqlNode):
        return np.array([cell], float)
    if cell.operation == "switch":
        return np.array(cell.arguments[1], float)
    return np.r_[np.unique(knots), math.nan]


def _through(cell: Any, points: NDArray[Any], values: NDArray[Any]) -> Any:
    """The function of the cell that has these values at its `_points_of`, and is flat beyond."""
    if not isinstance(cell, nodes.SqlNode):
        return values.item()
    if cell.operation == "switch":
        return nodes.switch(cell.arguments[0], values.tolist())
    *x, _ = points.tolist()
    *y, missing = values.tolist()
    parts = [nodes.apply("isnan", cell), missing, nodes.apply("less", cell, x[0]), y[0]]
    for i in range(len(x) - 1):
        slope = (y[i + 1] - y[i]) / (x[i + 1] - x[i])
        line = nodes.total([nodes.apply("multiply", slope, cell), y[i] - slope * x[i]])
        if not slope and i and y[i - 1] == y[i]:
            del parts[-2:]
        parts += [nodes.apply("less", cell, x[i + 1]), line]
    return nodes.case(*parts, y[-1])
