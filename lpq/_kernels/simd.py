"""A SIMD register as a Numba type.

Numba's own vectoriser stops at every call of exp or log, leaves half of an AVX-512 register unused
and cannot tile registers. With this type the kernels say what they mean, in ordinary operators.
A scalar beside a vector is cast to the vector's dtype, so constants never promote float32. LLVM
maps the vectors to whatever registers the processor has.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Lanes: TypeAlias = Any
"""A vector of floats, or of the truth values that comparing two gives."""

PROCESSOR = cpu_target.target_context.codegen().magic_tuple()
"""The architecture, the name and the features of the processor that Numba compiles for."""

_FEATURES = PROCESSOR[2].split(",")
_HAS_MASKS = "+avx" in _FEATURES  # elsewhere, as on NEON, a masked access is a branch a lane
BYTES = 64 if "+avx512f" in _FEATURES else 32
_INT32 = ir.IntType(32)


class _Vector(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype = dtype
        self.width = width
        super().__init__(f"Vector({dtype}, {width})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        is_mask = vector.dtype == types.boolean
        element = ir.IntType(1) if is_mask else manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _vector_of(array: Any) -> _Vector:
    if isinstance(array, _Vector):
        return array
    return _Vector(array.dtype, 8 * BYTES // array.dtype.bitwidth)


def _broadcast(builder: Any, scalar: Any, width: int) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, width)(None), scalar, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, width)(None))


def _suffix(vector: Any) -> str:
    return f"v{vector.count}{vector.element.intrinsic_name}"


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _llvm(name: str) -> Callable[..., Any]:
    """An emitter for one of LLVM's lane-wise intrinsics."""
    return lambda b, x, *rest: _call(b, f"llvm.{name}.{_suffix(x.type)}", x.type, x, *rest)


def _lower_lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        width = signature.return_type.width
        dtype = _float_vector(*signature.args).dtype
        vectors = [
            value
            if isinstance(kind, _Vector)
            else _broadcast(builder, context.cast(builder, value, kind, dtype), width)
            for value, kind in zip(values, signature.args, strict=True)
        ]
        return emit(builder, *vectors)

    return lower


def _float_vector(*kinds: Any) -> Any:
    return next((k for k in kinds if isinstance(k, _Vector) and k.dtype != types.boolean), None)


def _overload(function: Any, emit: Callable[..., Any], *, compares: bool = False) -> None:
    """Let a Python operator or builtin take one vector, two, or a vector and a number."""

    def typer(a: Any, b: Any = None) -> Any:
        vector = _float_vector(a, b)
        return _Vector(types.boolean, vector.width) if vector is not None and compares else vector

    type_callable(function)(lambda context: typer)
    for kinds in (_Vector,), (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
        lower_builtin(function, *kinds)(_lower_lanewise(emit))


_overload(abs, _llvm("fabs"))
_overload(operator.neg, ir.IRBuilder.fneg)
_overload(operator.add, ir.IRBuilder.fadd)
_overload(operator.iadd, ir.IRBuilder.fadd)
_overload(operator.sub, ir.IRBuilder.fsub)
_overload(operator.mul, ir.IRBuilder.fmul)
_overload(operator.imul, ir.IRBuilder.fmul)
_overload(operator.truediv, ir.IRBuilder.fdiv)
_overload(operator.lt, lambda b, x, y: b.fcmp_ordered("<", x, y), compares=True)
_overload(operator.le, lambda b, x, y: b.fcmp_ordered("<=", x, y), compares=True)
_overload(operator.gt, lambda b, x, y: b.fcmp_ordered(">", x, y), compares=True)
_overload(operator.eq, lambda b, x, y: b.fcmp_ordered("==", x, y), compares=True)


def _overload_for_masks(function: Any, emit: Callable[..., Any], operands: int) -> None:
    def typer(a: Any, b: Any = None) -> Any:
        return a if isinstance(a, _Vector) and a.dtype == types.boolean else None

    type_callable(function)(lambda context: typer)
    lower_builtin(function, *[_Vector] * operands)(lambda _, b, __, masks: emit(b, *masks))


_overload_for_masks(operator.and_, ir.IRBuilder.and_, 2)
_overload_for_masks(operator.or_, ir.IRBuilder.or_, 2)
_overload_for_masks(operator.invert, ir.IRBuilder.not_, 1)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    emit = _lower_lanewise(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
    return _float_vector(a, b)(a, b), emit


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    emit = _lower_lanewise(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
    return _float_vector(a, b)(a, b), emit


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    return _float_vector(a, b)(mask, a, b), _lower_lanewise(ir.IRBuilder.select)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, in one instruction where the processor has it."""
    return _float_vector(a, b, c)(a, b, c), _lower_lanewise(_llvm("fmuladd"))


@intrinsic
def copysign(_: Any, size: Any, sign: Any) -> Any:
    return sign(size, sign), _lower_lanewise(_llvm("copysign"))


@intrinsic
def rint(_: Any, x: Any) -> Any:
    return x(x), _lower_lanewise(_llvm("rint"))


@intrinsic
def floor(_: Any, x: Any) -> Any:
    return x(x), _lower_lanewise(_llvm("floor"))


@intrinsic
def sqrt(_: Any, x: Any) -> Any:
    return x(x), _lower_lanewise(_llvm("sqrt"))


@intrinsic
def any_lane(_: Any, mask: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(mask.width))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(mask), lower


@intrinsic
def is_single(_: Any, x: Any) -> Any:
    """Whether x holds float32: a constant, so the other branch is compiled away."""
    return types.boolean(x), lambda *_: ir.IntType(1)(x.dtype == types.float32)


def _bit_layout(x: _Vector) -> tuple[Any, Any, Any]:
    """The integer vector type of x's size, its mantissa's length and its exponent's bias."""
    integers = ir.VectorType(ir.IntType(x.dtype.bitwidth), x.width)
    info = np.finfo(x.dtype.name)
    return integers, integers([info.nmant] * x.width), integers([info.maxexp - 1] * x.width)


@intrinsic
def two_to(_: Any, k: Any) -> Any:
    """2^k, for whole numbers k whose power is a normal float."""
    integers, length, bias = _bit_layout(k)

    def emit(b: Any, x: Any) -> Any:
        whole = b.sext(b.fptosi(x, ir.VectorType(_INT32, k.width)), integers)
        return b.bitcast(b.shl(b.add(whole, bias), length), x.type)

    return k(k), _lower_lanewise(emit)


@intrinsic
def times_two_to(_: Any, x: Any, k: Any) -> Any:
    """x·2^k without a product, for whole numbers k that leave it a normal float."""
    integers, length, _bias = _bit_layout(k)

    def emit(b: Any, factor: Any, power: Any) -> Any:
        whole = b.sext(b.fptosi(power, ir.VectorType(_INT32, k.width)), integers)
        return b.bitcast(b.add(b.bitcast(factor, integers), b.shl(whole, length)), factor.type)

    return x(x, k), _lower_lanewise(emit)


@intrinsic
def exponent(_: Any, x: Any) -> Any:
    """⌊log2 x⌋, for positive normal x."""
    integers, length, bias = _bit_layout(x)

    def emit(b: Any, v: Any) -> Any:
        whole = b.sub(b.lshr(b.bitcast(v, integers), length), bias)
        return b.sitofp(b.trunc(whole, ir.VectorType(_INT32, x.width)), v.type)

    return x(x), _lower_lanewise(emit)


@intrinsic
def mantissa(_: Any, x: Any) -> Any:
    """x over 2^⌊log2 x⌋, for positive normal x."""
    integers, length, bias = _bit_layout(x)

    def emit(b: Any, v: Any) -> Any:
        fraction = b.and_(b.bitcast(v, integers), b.not_(b.shl(b.not_(integers(None)), length)))
        return b.bitcast(b.or_(fraction, b.shl(bias, length)), v.type)

    return x(x), _lower_lanewise(emit)


@intrinsic
def reduced(_: Any, x: Any) -> Any:
    """The whole k and the m between 1/√2 and √2 with x = 2^k·m, for positive normal x."""
    integers, length, _bias = _bit_layout(x)
    lowest = int(np.array(0.5**0.5, x.dtype.name).view(f"i{x.dtype.bitwidth // 8}"))

    def lower(context: Any, b: Any, signature: Any, values: Any) -> Any:
        bits = b.bitcast(values[0], integers)
        k = b.ashr(b.sub(bits, integers([lowest] * x.width)), length)
        m = b.bitcast(b.sub(bits, b.shl(k, length)), values[0].type)
        whole = b.sitofp(b.trunc(k, ir.VectorType(_INT32, x.width)), values[0].type)
        return context.make_tuple(b, signature.return_type, [whole, m])

    return types.UniTuple(x, 2)(x), lower


@intrinsic
def all_normal(_: Any, x: Any) -> Any:
    """Whether every lane is positive and finite, and not subnormal."""
    integers, length, bias = _bit_layout(x)

    def lower(context: Any, b: Any, signature: Any, values: Any) -> Any:
        least = b.shl(integers([1] * x.width), length)
        above = b.sub(b.bitcast(values[0], integers), least)
        is_outside = b.icmp_unsigned(">=", above, b.shl(b.add(bias, bias), length))
        bits = b.bitcast(is_outside, ir.IntType(x.width))
        return b.icmp_unsigned("==", bits, bits.type(0))

    return types.boolean(x), lower


@intrinsic
def joined(_: Any, a: Any, b: Any) -> Any:
    """One vector of twice the width. Its halves take turns, which hides a long chain's latency."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = list(range(2 * a.width))
        return builder.shuffle_vector(*values, ir.VectorType(_INT32, len(lanes))(lanes))

    return _Vector(a.dtype, 2 * a.width)(a, b), lower


@intrinsic
def halves(_: Any, x: Any) -> Any:
    """The two vectors that were `joined`."""
    width = x.width // 2

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = (ir.VectorType(_INT32, width)(list(range(i, i + width))) for i in (0, width))
        parts = [builder.shuffle_vector(values[0], values[0], own) for own in lanes]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(_Vector(x.dtype, width), 2)(x), lower


@intrinsic
def tally(_: Any, so_far: Any, x: Any) -> Any:
    """Add x's `exponent` in two instructions. A tally starts at 0, and only `tallied` reads it."""
    integers, length, _bias = _bit_layout(x)

    def emit(b: Any, bits: Any, v: Any) -> Any:
        biased = b.lshr(b.bitcast(v, integers), length)
        return b.bitcast(b.add(b.bitcast(bits, integers), biased), v.type)

    return x(x, x), _lower_lanewise(emit)


@intrinsic
def tallied(_: Any, bits: Any, count: Any) -> Any:
    """The sum of the `count` exponents in a `tally`."""
    integers, _length, bias = _bit_layout(bits)

    def lower(context: Any, b: Any, signature: Any, values: Any) -> Any:
        counts = _broadcast(b, b.trunc(values[1], integers.element), bits.width)
        whole = b.sub(b.bitcast(values[0], integers), b.mul(counts, bias))
        return b.sitofp(b.trunc(whole, ir.VectorType(_INT32, bits.width)), values[0].type)

    return bits(bits, types.intp), lower


def _lower_reduction(combine: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (x,) = values
        width = signature.args[0].width
        for step in (width >> level for level in range(1, width.bit_length())):
            partners = ir.VectorType(_INT32, width)([lane ^ step for lane in range(width)])
            x = combine(builder, x, builder.shuffle_vector(x, x, partners))
        first = builder.extract_element(x, _INT32(0))
        return context.cast(builder, first, signature.args[0].dtype, types.float64)

    return lower


@intrinsic
def total(_: Any, x: Any) -> Any:
    """The sum of the lanes, as a float64."""
    return types.float64(x), _lower_reduction(ir.IRBuilder.fadd)


@intrinsic
def largest(_: Any, x: Any) -> Any:
    """The largest lane, as a float64."""
    return types.float64(x), _lower_reduction(_llvm("maxnum"))


@intrinsic
def lane_count(_: Any, array: Any) -> Any:
    """How many of the array's items a vector holds."""
    return types.intp(array), lambda context, *_: context.get_constant(
        types.intp, _vector_of(array).width
    )


@intrinsic
def splat(_: Any, array: Any, value: Any) -> Any:
    """A vector of the array's dtype, or like another vector, with `value` in every lane."""
    vector = _vector_of(array)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        scalar = context.cast(builder, values[1], value, vector.dtype)
        return _broadcast(builder, scalar, vector.width)

    return vector(array, value), lower


def _locate(context: Any, builder: Any, kind: Any, array: Any, row: Any, column: Any) -> Any:
    """A pointer to the vector at [row, column] of a C-ordered matrix, and its lanes in that row."""
    width = _vector_of(kind).width
    matrix = context.make_array(kind)(context, builder, array)
    item = cgutils.get_item_pointer(context, builder, kind, matrix, [row, column])
    left = builder.sub(builder.extract_value(matrix.shape, 1), column)
    left = _broadcast(builder, builder.trunc(left, _INT32), width)
    pointer = builder.bitcast(item, context.get_value_type(_vector_of(kind)).as_pointer())
    return pointer, builder.icmp_signed("<", left.type(list(range(width))), left)


def _if_whole(builder: Any, mask: Any) -> Any:
    """The two branches on whether a vector's last lane lies within the row."""
    last = builder.extract_element(mask, _INT32(mask.type.count - 1))
    return builder.if_else(last, likely=True)


@intrinsic
def inside(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Which lanes of the vector at array[row, column] lie within the row."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _locate(context, builder, array, *values)[1]

    return _Vector(types.boolean, _vector_of(array).width)(array, types.intp, types.intp), lower


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """The vector at array[row, column]. Lanes past the row's end are 0, and are not read."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, mask = _locate(context, builder, array, *values)
        vector = context.get_value_type(signature.return_type)
        name = f"llvm.masked.load.{_suffix(vector)}.p0"

        def masked() -> Any:
            return _call(builder, name, vector, pointer, _INT32(1), mask, vector(None))

        if _HAS_MASKS:
            return masked()
        result = cgutils.alloca_once(builder, vector)
        with _if_whole(builder, mask) as (whole, tail):
            with whole:
                builder.store(builder.load(pointer, align=1), result)
            with tail:
                builder.store(masked(), result)
        return builder.load(result)

    return _vector_of(array)(array, types.intp, types.intp), lower


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, x: Any) -> Any:
    """Write x at array[row, column], up to the row's end."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer, mask = _locate(context, builder, array, *values[:3])
        name = f"llvm.masked.store.{_suffix(values[3].type)}.p0"
        masked = partial(_call, builder, name, ir.VoidType(), values[3], pointer, _INT32(1), mask)
        if _HAS_MASKS:
            masked()
            return
        with _if_whole(builder, mask) as (whole, tail):
            with whole:
                builder.store(values[3], pointer, align=1)
            with tail:
                masked()

    return types.void(array, types.intp, types.intp, x), lower


@intrinsic
def get(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`load`, where a whole vector lies within the row."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_locate(context, builder, matrix, *values)[0], align=1)

    return _vector_of(matrix)(matrix, types.intp, types.intp), lower


@intrinsic
def put(_: Any, matrix: Any, row: Any, column: Any, x: Any) -> Any:
    """`store`, where a whole vector lies within the row."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _locate(context, builder, matrix, *values[:3])[0], align=1)

    return types.void(matrix, types.intp, types.intp, x), lower


@intrinsic
def pairs_at(_: Any, matrix: Any, row: Any, places: Any) -> Any:
    """Of a row of float32 pairs: the first and the second numbers of those at whole `places`."""
    width = places.width

    def lower(context: Any, b: Any, signature: Any, values: Any) -> Any:
        first = _locate(context, b, matrix, values[0], values[1], values[1].type(0))[0]
        wide = ir.VectorType(ir.IntType(64), width)
        offsets = b.shl(
            b.sext(b.fptosi(values[2], ir.VectorType(_INT32, width)), wide), wide([3] * width)
        )
        addresses = b.add(_broadcast(b, b.ptrtoint(first, wide.element), width), offsets)
        pointers = b.inttoptr(addresses, ir.VectorType(wide.element.as_pointer(), width))
        every = ir.VectorType(ir.IntType(1), width)([1] * width)
        name = f"llvm.masked.gather.v{width}i64.v{width}p0"
        found = _call(b, name, wide, pointers, _INT32(4), every, wide(None))
        both = b.bitcast(found, ir.VectorType(ir.FloatType(), 2 * width))
        lanes = (ir.VectorType(_INT32, width)(list(range(i, 2 * width, 2))) for i in (0, 1))
        parts = [b.shuffle_vector(both, both, own) for own in lanes]
        return context.make_tuple(b, signature.return_type, parts)

    return types.UniTuple(places, 2)(matrix, types.intp, places), lower


@intrinsic
def transpose(_: Any, tile: Any, row: Any) -> Any:
    """Transpose, in place, the square that begins at `row` of a matrix one vector wide."""
    width = _vector_of(tile).width
    half = width // 2

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = _locate(context, builder, tile, values[0], values[1], values[1].type(0))[0]
        pointers = [builder.gep(first, [_INT32(i)]) for i in range(width)]
        rows = [builder.load(pointer, align=1) for pointer in pointers]
        zips = [
            ir.VectorType(_INT32, width)([start + i // 2 + i % 2 * width for i in range(width)])
            for start in (0, half)
        ]
        # Zipping the upper rows with the lower ones, log2(width) times, is a transposition.
        for _ in range(half.bit_length()):
            rows = [
                builder.shuffle_vector(rows[i], rows[i + half], lanes)
                for i in range(half)
                for lanes in zips
            ]
        for pointer, vector in zip(pointers, rows, strict=True):
            builder.store(vector, pointer, align=1)

    return types.void(tile, types.intp), lower
