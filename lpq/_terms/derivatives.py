"""The derivative of an expression, as an expression.

It goes forward from the input, so a branch that `where` does not take cannot spoil it. A kink has
the mean of its two slopes, and 0 stands in for a slope that is infinite or undefined.
"""

from collections.abc import Callable
from functools import partial, reduce

from lpq._terms.expression import Node, apply, constant, in_order, is_finite, sign

_ZERO = constant(0)
_add, _subtract, _times, _over, _negative, _where = (
    partial(apply, name) for name in ("add", "subtract", "multiply", "divide", "negative", "where")
)


def derivative(expression: Node, by: Node) -> Node:
    """By an input or a parameter."""
    slopes = {by: constant(1)}
    for each in in_order([expression]):
        if not each.is_truth and any(operand in slopes for operand in each.operands):
            slopes[each] = _chained(each, *(slopes.get(o, _ZERO) for o in each.operands))
    return finite_or_zero(slopes.get(expression, _ZERO))


def finite_or_zero(slope: Node) -> Node:
    return _where(is_finite(slope), slope, 0)


def _chained(result: Node, *inner: Node) -> Node:
    """The slope of an operation, from those of its operands."""
    if result.operation == "where":
        return _where(result.operands[0], *inner[1:])
    if result.operation in ("minimum", "maximum"):
        a, b = result.operands if result.operation == "minimum" else result.operands[::-1]
        at_a_tie = _times(_add(*inner), 0.5)
        return _where(
            apply("less", a, b), inner[0], _where(apply("less", b, a), inner[1], at_a_tie)
        )
    rules = zip(_RULES[result.operation], inner, strict=True)
    parts = (rule(slope, result, *result.operands) for rule, slope in rules if slope is not _ZERO)
    return reduce(_add, parts, _ZERO)


def _unless_flat(inner: Node, slope: Node) -> Node:
    """Where the operand stands still, so does a root, although its own slope is infinite."""
    return _where(apply("equal", inner, 0), 0, slope)


def _by_base(d: Node, _: Node, base: Node, power: Node) -> Node:
    return _unless_flat(d, _times(_times(power, apply("pow", base, _subtract(power, 1))), d))


def _by_power(d: Node, result: Node, base: Node, _: Node) -> Node:
    return _unless_flat(result, _times(_times(result, apply("log", base)), d))


def _one_plus_square(a: Node, factor: float = 1) -> Node:
    return _add(1, _times(factor, _times(a, a)))


# For each operand, its part of the slope, from its own slope d, the result r and the operands.
_RULES: dict[str, tuple[Callable[..., Node], ...]] = {
    "add": (lambda d, r, a, b: d, lambda d, r, a, b: d),
    "subtract": (lambda d, r, a, b: d, lambda d, r, a, b: _negative(d)),
    "multiply": (lambda d, r, a, b: _times(d, b), lambda d, r, a, b: _times(d, a)),
    "divide": (
        lambda d, r, a, b: _over(d, b),
        lambda d, r, a, b: _negative(_times(r, _over(d, b))),
    ),
    "pow": (_by_base, _by_power),
    "negative": (lambda d, r, a: _negative(d),),
    "abs": (lambda d, r, a: _times(sign(a), d),),
    "sqrt": (lambda d, r, a: _unless_flat(d, _over(d, _add(r, r))),),
    "exp": (lambda d, r, a: _times(r, d),),
    "expm1": (lambda d, r, a: _times(apply("exp", a), d),),
    "log": (lambda d, r, a: _over(d, a),),
    "log1p": (lambda d, r, a: _over(d, _add(a, 1)),),
    "tanh": (lambda d, r, a: _times(_one_plus_square(r, -1), d),),
    "sin": (lambda d, r, a: _times(apply("cos", a), d),),
    "cos": (lambda d, r, a: _negative(_times(apply("sin", a), d)),),
    "atan": (lambda d, r, a: _over(d, _one_plus_square(a)),),
    "acos": (lambda d, r, a: _negative(_over(d, apply("sqrt", _one_plus_square(a, -1)))),),
    "asinh": (lambda d, r, a: _over(d, apply("sqrt", _one_plus_square(a))),),
}
