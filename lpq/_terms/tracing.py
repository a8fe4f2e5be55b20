"""Running a function on stand-ins for cells, which record what is done to them."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from lpq._terms import expression
from lpq._terms.expression import Node, apply, as_number, constant, is_finite, node
from lpq._terms.formula import Formula, formula_of


class Untraceable(Exception):
    """Its text says why, as the end of a sentence."""


def traced(
    function: Callable[..., Any], inputs: int, itemsize: int, parameters: Sequence[float] = ()
) -> tuple[Formula, ...]:
    """One formula for each result of a function that takes the inputs and then the parameters."""
    try:
        own = tuple(node("parameter", position=i, value=float(v)) for i, v in enumerate(parameters))
        leaves = *(node("input", position=i) for i in range(inputs)), *own
        results = as_tuple(function(*(Cell(leaf, np.dtype(f"f{itemsize}")) for leaf in leaves)))
        return tuple(formula_of(as_number(_node_of(each)), inputs, own) for each in results)
    except Untraceable:
        raise
    except Exception as error:  # on real arrays it may work, or raise what the user needs to see
        raise Untraceable(f"on single cells it raises {type(error).__name__}: {error}") from error


def as_tuple(results: Any) -> tuple[Any, ...]:
    return tuple(results) if isinstance(results, tuple | list) else (results,)


def _node_of(value: Any) -> Node:
    if isinstance(value, Cell):
        return value.node
    if isinstance(value, bool | np.bool_):
        return constant(bool(value))
    if isinstance(value, Real) or getattr(value, "ndim", None) == 0:
        return constant(float(value))
    raise Untraceable(f"it uses a {type(value).__name__}, where only single numbers can be traced")


def _clip(a: Node, *ends: Node | None, **named: Node) -> Node:
    """NumPy has two names for each end."""
    low, high = (*ends, None, None)[:2]
    low = named.get("min", named.get("a_min", low))
    high = named.get("max", named.get("a_max", high))
    a = a if low is None else apply("maximum", a, low)
    return a if high is None else apply("minimum", a, high)


def _add(a: Node, b: Node) -> Node:
    return apply("logical_or" if a.is_truth and b.is_truth else "add", a, b)  # as in NumPy


def _equal(a: Node, b: Node) -> Node:
    found = apply("equal", a, b)
    if found.value and found.operation != "constant":
        raise Untraceable("it treats this value of a learned argument apart, which hides its slope")
    return found


def _xlogy(a: Node, b: Node) -> Node:
    return apply("where", apply("equal", a, 0), 0, apply("multiply", a, apply("log", b)))


def _where(condition: Node, a: Node, b: Node) -> Node:
    found = apply("where", condition, a, b)
    return apply("less", 0, found) if a.is_truth and b.is_truth else found


def _sinh(a: Node) -> Node:
    return apply(
        "divide", apply("subtract", apply("expm1", a), apply("expm1", apply("negative", a))), 2
    )


def _cosh(a: Node) -> Node:
    return apply("divide", apply("add", apply("exp", a), apply("exp", apply("negative", a))), 2)


def _logaddexp(a: Node, b: Node) -> Node:
    decay = apply("exp", apply("negative", apply("abs", apply("subtract", a, b))))
    return apply("add", apply("maximum", a, b), apply("log1p", decay))


FUNCTIONS: dict[str, Callable[..., Node]] = {
    **{
        name: partial(apply, name)
        for name in expression.ARITHMETIC | expression.COMPARISONS | expression.LOGICAL
    },
    "where": _where,
    "add": _add,
    "equal": _equal,
    "greater": lambda a, b: apply("less", b, a),
    "greater_equal": lambda a, b: apply("less_equal", b, a),
    "not_equal": lambda a, b: apply("logical_not", _equal(a, b)),
    "isnan": lambda a: apply("logical_not", apply("equal", a, a)),
    "isinf": lambda a: apply("equal", apply("abs", a), math.inf),
    "isfinite": is_finite,
    "positive": as_number,
    "sign": expression.sign,
    "clip": _clip,
    "square": lambda a: apply("multiply", a, a),
    "reciprocal": lambda a: apply("divide", 1, a),
    "log2": lambda a: apply("divide", apply("log", a), math.log(2)),
    "log10": lambda a: apply("divide", apply("log", a), math.log(10)),
    "exp2": lambda a: apply("pow", 2, a),
    "xlogy": _xlogy,  # of SciPy
    "logaddexp": _logaddexp,
    "sinh": _sinh,
    "cosh": _cosh,
    "zeros_like": lambda _: constant(0),
    "ones_like": lambda _: constant(1),
    "full_like": lambda _, fill_value: fill_value,
    "asarray": lambda a: a,
}
"""What can be traced, by its name in the array API standard."""

_FROM_NUMPY = {"absolute": "abs", "fabs": "abs", "power": "pow", "invert": "logical_not"}
_FROM_NUMPY |= {"bitwise_and": "logical_and", "bitwise_or": "logical_or"}
_FROM_NUMPY |= {"arctan": "atan", "arccos": "acos", "arcsinh": "asinh"}


def _called(name: str, *arguments: Any, dtype: Any = None, device: Any = None, **named: Any) -> Any:
    if name not in FUNCTIONS:
        raise Untraceable(f"it calls {name}, which is no function of single cells that lpq knows")
    if "out" in named:
        raise Untraceable(f"it calls {name} with out=. Use xp.where")
    cells = [each for each in (*arguments, *named.values()) if isinstance(each, Cell)]
    nodes = (None if each is None else _node_of(each) for each in arguments)
    result = FUNCTIONS[name](*nodes, **{k: _node_of(v) for k, v in named.items() if v is not None})
    if dtype is not None:
        if np.dtype(dtype).kind != "f":
            raise Untraceable(f"it makes numbers of the type {np.dtype(dtype)}")
        result = as_number(result)
    return Cell(result, cells[0].dtype) if cells else result.value


class _Namespace:
    """What `array_namespace` gives for cells."""

    __name__ = "lpq's cells"
    float32 = np.float32
    float64 = np.float64
    finfo = np.finfo
    e = math.e
    inf = math.inf
    nan = math.nan
    pi = math.pi

    def astype(self, x: Any, dtype: Any, copy: bool = True) -> Any:
        return _called("asarray", x, dtype=dtype)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return partial(_called, name)


_NAMESPACE = _Namespace()


def _operator(name: str, *, is_reflected: bool = False) -> Any:
    return lambda *operands: _called(name, *(operands[::-1] if is_reflected else operands))


def _in_place(name: str) -> Any:
    def method(cell: "Cell", other: Any) -> "Cell":
        result = _called(name, cell, other)
        if cell.node.value is not None:  # it stands for a Python number
            return result
        cell.node = result.node  # as with an array, every name for it sees the change
        return cell

    return method


def _both_ways(name: str) -> tuple[Any, Any]:
    return _operator(name), _operator(name, is_reflected=True)


class Cell:
    """It takes Python's operators, the functions of its namespace, and those of NumPy."""

    device = "cpu"

    def __init__(self, node: Node, dtype: np.dtype[Any]) -> None:
        self.node = node
        self.dtype = dtype

    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("subtract")
    __mul__, __rmul__ = _both_ways("multiply")
    __truediv__, __rtruediv__ = _both_ways("divide")
    __pow__, __rpow__ = _both_ways("pow")
    __and__, __rand__ = _both_ways("logical_and")
    __or__, __ror__ = _both_ways("logical_or")
    __lt__, __gt__ = _both_ways("less")
    __le__, __ge__ = _both_ways("less_equal")
    __iadd__, __isub__, __imul__ = map(_in_place, ["add", "subtract", "multiply"])
    __itruediv__, __ipow__ = map(_in_place, ["divide", "pow"])
    __iand__, __ior__ = map(_in_place, ["logical_and", "logical_or"])
    __eq__ = _operator("equal")
    __ne__ = _operator("not_equal")
    __neg__ = _operator("negative")
    __pos__ = _operator("positive")
    __abs__ = _operator("abs")
    __invert__ = _operator("logical_not")

    def clip(self, *ends: Any, **named: Any) -> "Cell":
        return _called("clip", self, *ends, **named)

    def astype(self, dtype: Any) -> "Cell":
        return _NAMESPACE.astype(self, dtype)

    def __array_namespace__(self, *, api_version: str | None = None) -> _Namespace:
        return _NAMESPACE

    def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **named: Any) -> Any:
        name = _FROM_NUMPY.get(ufunc.__name__, ufunc.__name__)
        return _called(name if method == "__call__" else f"{name}.{method}", *arguments, **named)

    def __array_function__(self, function: Any, _: Any, arguments: Any, named: Any) -> Any:
        return _called(function.__name__, *arguments, **named)

    def __bool__(self) -> bool:
        if self.node.value is None:
            raise Untraceable("it branches on a cell, as if, min and max do. xp.where does not")
        return bool(self.node.value)  # of parameters, whose every value is traced anew

    def __float__(self) -> NoReturn:
        raise Untraceable(
            "it turns a cell or a learned argument into a Python number, as float and math.log do"
        )

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise Untraceable("it turns a cell into a NumPy array")
