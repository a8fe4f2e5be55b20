"""Arrays of `SqlNode`s and constants, with as much of the array API as a prediction takes."""

import math
from collections.abc import Callable
from functools import partial, reduce
from types import SimpleNamespace
from typing import Any

import numpy as np

from lpq._io.sql import nodes
from lpq._io.sql.nodes import SqlNode

_MOST_NODES = 400_000


class TooLong(Exception):
    """The statement would be larger than a database takes."""


class Cells:
    """`data` has the dtype object if it holds any node."""

    device = "sql"
    __array_ufunc__ = None  # so that NumPy leaves `array * cells` to this class

    def __init__(self, data: Any, dtype: Any = None) -> None:
        self.data = np.asarray(data)
        self.dtype = np.dtype(dtype or self.data.dtype)
        if self.data.dtype != object or not any(
            isinstance(cell, SqlNode) for cell in self.data.flat
        ):
            self.data = self.data.astype(self.dtype, copy=False)
        self.shape, self.ndim, self.size = self.data.shape, self.data.ndim, self.data.size

    @property
    def is_constant(self) -> bool:
        return bool(self.data.dtype != object)

    @property
    def T(self) -> "Cells":
        return Cells(self.data.T, self.dtype)

    @property
    def mT(self) -> "Cells":
        return Cells(self.data.mT, self.dtype)

    def __array_namespace__(self, api_version: str | None = None) -> Any:
        return xp

    def __getitem__(self, key: Any) -> "Cells":
        return Cells(self.data[key], self.dtype)

    def __bool__(self) -> bool:
        if not self.is_constant:
            raise TypeError("it has an `if` on the values of a row")
        return bool(self.data)


class _SqlNamespace:
    def __init__(self, **members: Any) -> None:
        vars(self).update(members)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"SQL has no {name}")


def asarray(values: Any, dtype: Any = None, device: Any = None, copy: Any = None) -> Cells:
    if isinstance(values, Cells):
        return values if dtype is None else astype(values, dtype)
    return Cells(values, dtype)


def astype(x: Cells, dtype: Any, copy: bool = True) -> Cells:
    if x.dtype == bool and not x.is_constant and np.dtype(dtype) != bool:
        x = where(x, 1.0, 0.0)
    return Cells(x.data, dtype)


def _elementwise(of_numpy: Any, of_nodes: Callable[..., Any], *parts: Any) -> Cells:
    arrays = [asarray(part) for part in parts]
    if all(array.is_constant for array in arrays):
        return Cells(of_numpy(*(array.data for array in arrays)))
    dtype = of_numpy(*(np.ones(1, array.dtype) for array in arrays)).dtype
    objects = (array.data.astype(object) for array in arrays)
    found = Cells(np.frompyfunc(of_nodes, len(arrays), 1)(*objects), dtype)
    if nodes.count() > _MOST_NODES:
        raise TooLong(f"it takes over {_MOST_NODES:,} operations")
    return found


def _primitive(name: str) -> Callable[..., Cells]:
    return partial(_elementwise, getattr(np, name), partial(nodes.apply, name))


def where(condition: Any, a: Any, b: Any) -> Cells:
    return _elementwise(np.where, nodes.case, condition, a, b)


def _reduction(of_numpy: Any, of_nodes: Callable[[list[Any]], Any]) -> Callable[..., Cells]:
    def reduced(x: Cells, axis: Any = None, keepdims: bool = False, dtype: Any = None) -> Cells:
        if x.is_constant:
            return Cells(of_numpy(x.data, axis=axis, keepdims=keepdims))
        like = of_numpy(np.ones(x.shape, x.dtype), axis=axis, keepdims=keepdims)
        axes = np.arange(x.ndim) if axis is None else np.atleast_1d(axis)
        lines = np.moveaxis(x.data, axes, range(-len(axes), 0)).reshape(like.size, -1)
        found = np.fromiter(map(of_nodes, lines.tolist()), object)
        return Cells(found.reshape(like.shape), like.dtype)

    return reduced


def _extreme(name: str, values: list[Any]) -> Any:
    """By halves, since a database limits how deep expressions may lie."""
    if len(values) == 1:
        return values[0]
    middle = len(values) // 2
    return nodes.apply(name, _extreme(name, values[:middle]), _extreme(name, values[middle:]))


def _place_of(name: str, values: list[Any]) -> Any:
    best = _extreme(name, values)
    parts = [(nodes.apply("equal", value, best), i) for i, value in enumerate(values[:-1])]
    return nodes.case(*(each for pair in parts for each in pair), len(values) - 1)


def _rearranging(function: Any) -> Callable[..., Cells]:
    return lambda x, *more, **options: Cells(function(x.data, *more, **options), x.dtype)


def _joining(function: Any) -> Callable[..., Cells]:
    def joined(arrays: list[Cells], axis: int = 0) -> Cells:
        dtype = np.result_type(*(array.dtype for array in arrays))
        return Cells(function([array.data for array in arrays], axis=axis), dtype)

    return joined


def _creating(function: Any) -> Callable[..., Cells]:
    def created(*given: Any, device: Any = None, **options: Any) -> Cells:
        given = tuple(np.ones(x.shape, x.dtype) if isinstance(x, Cells) else x for x in given)
        return Cells(function(*given, **options))

    return created


def _take(x: Cells, indices: Cells, axis: int = 0) -> Cells:
    if indices.is_constant:
        return Cells(np.take(x.data, indices.data, axis=axis), x.dtype)
    if axis or not x.is_constant:
        raise TypeError("it looks up computed values")
    columns = [[*column, math.nan] for column in x.data.reshape(len(x.data), -1).T.tolist()]
    found = np.fromiter(
        (nodes.switch(i, own) for i in indices.data.flat for own in columns), object
    )
    return Cells(found.reshape(*indices.shape, *x.shape[1:]), x.dtype)


def _matmul(a: Any, b: Any) -> Cells:
    a = asarray(a)
    b = asarray(b)
    if a.is_constant and b.is_constant:
        return Cells(a.data @ b.data)
    return xp.sum(a * b, axis=-1) if b.ndim == 1 else xp.sum(a[..., None] * b, axis=-2)


def _sort(x: Cells, axis: int = -1, stable: bool = True) -> Cells:
    lines = list(xp.unstack(x, axis=axis))
    for end in range(len(lines) - 1, 0, -1):
        for i in range(end):
            lines[i : i + 2] = xp.minimum(*lines[i : i + 2]), xp.maximum(*lines[i : i + 2])
    return xp.stack(lines, axis=axis)


def _cumulative_sum(x: Cells, axis: int = 0, include_initial: bool = False) -> Cells:
    lines = xp.unstack(x, axis=axis)
    sums = [
        reduce(xp.add, lines[:i], 0 * lines[0]) for i in range(not include_initial, len(lines) + 1)
    ]
    return xp.stack(sums, axis=axis)


def _diff(x: Cells, axis: int = -1) -> Cells:
    later, earlier = (_take(x, Cells(np.arange(x.shape[axis] - 1) + i), axis) for i in (1, 0))
    return xp.subtract(later, earlier)


_DTYPES = {"real floating": np.float64, "integral": np.int64, "indexing": np.int64}
_INFO = SimpleNamespace(default_dtypes=lambda **_: _DTYPES, default_device=lambda: Cells.device)
_PRIMITIVES = "subtract multiply divide minimum maximum less less_equal equal isnan logical_not"

xp: Any = _SqlNamespace(
    __name__=__name__,
    __array_namespace_info__=lambda: _INFO,
    **{name: getattr(np, name) for name in ("float32", "float64", "bool", "finfo", "isdtype")},
    **{name: _primitive(name) for name in (*_PRIMITIVES.split(), "abs", "exp", "log", "sqrt")},
    **{name: _creating(getattr(np, name)) for name in ("arange", "eye", "ones", "zeros", "full")},
    **{name: _creating(getattr(np, name)) for name in ("ones_like", "zeros_like", "full_like")},
    **{name: _rearranging(getattr(np, name)) for name in ("reshape", "squeeze", "expand_dims")},
    **{name: _rearranging(getattr(np, name)) for name in ("broadcast_to", "flip", "permute_dims")},
    asarray=asarray,
    astype=astype,
    where=where,
    take=_take,
    matmul=_matmul,
    sort=_sort,
    cumulative_sum=_cumulative_sum,
    diff=_diff,
    concat=_joining(np.concat),
    stack=_joining(np.stack),
    unstack=lambda x, axis=0: [Cells(line, x.dtype) for line in np.moveaxis(x.data, axis, 0)],
    broadcast_arrays=lambda *each: [
        xp.broadcast_to(x, np.broadcast_shapes(*(y.shape for y in each))) for x in each
    ],
    pow=_primitive("power"),
    add=partial(_elementwise, np.add, lambda *pair: nodes.total(pair)),
    logical_and=partial(_elementwise, np.logical_and, lambda *pair: nodes.junction("all", pair)),
    logical_or=partial(_elementwise, np.logical_or, lambda *pair: nodes.junction("any", pair)),
    sum=_reduction(np.sum, nodes.total),
    all=_reduction(np.all, partial(nodes.junction, "all")),
    any=_reduction(np.any, partial(nodes.junction, "any")),
    min=_reduction(np.min, partial(_extreme, "minimum")),
    max=_reduction(np.max, partial(_extreme, "maximum")),
    argmin=_reduction(np.argmin, partial(_place_of, "minimum")),
    argmax=_reduction(np.argmax, partial(_place_of, "maximum")),
    # The rest follows from those.
    greater=lambda a, b: xp.less(b, a),
    greater_equal=lambda a, b: xp.less_equal(b, a),
    not_equal=lambda a, b: ~xp.equal(a, b),
    negative=lambda x: -1 * x,
    square=lambda x: x * x,
    isfinite=lambda x: Cells(np.isfinite(x.data)) if x.is_constant else ~xp.isnan(x),
    sign=lambda x: where(x > 0, 1.0, where(x < 0, -1.0, 0.0)),
    clip=lambda x, min=-math.inf, max=math.inf: xp.minimum(xp.maximum(x, min), max),
    expm1=lambda x: xp.exp(x) - 1,
    log1p=lambda x: xp.log(1 + x),
    cosh=lambda x: (xp.exp(x) + xp.exp(-x)) / 2,
    tanh=lambda x: xp.sign(x) * (2 / (1 + xp.exp(-2 * abs(x))) - 1),
    mean=lambda x, **options: (sums := xp.sum(x, **options)) / (x.size / sums.size),
    vecdot=lambda a, b, axis=-1: xp.sum(a * b, axis=axis),
    tensordot=lambda a, b, axes: _matmul(a, b),
)

_OPERATORS = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "pow": "pow"}
_OPERATORS |= {"matmul": "matmul", "and": "logical_and", "or": "logical_or", "lt": "less"}
_OPERATORS |= {"le": "less_equal", "gt": "greater", "ge": "greater_equal", "eq": "equal"}
_OPERATORS |= {"ne": "not_equal", "neg": "negative", "abs": "abs", "invert": "logical_not"}
for _operator, _name in _OPERATORS.items():
    _function = getattr(xp, _name)
    setattr(Cells, f"__{_operator}__", lambda *parts, f=_function: f(*parts))
    setattr(Cells, f"__r{_operator}__", lambda a, b, f=_function: f(b, a))


def as_cells(values: list[Any]) -> Cells:
    """One row."""
    return Cells(np.fromiter(values, object)[None, :], float)
