"""A 64-lane vector type for numba, in portable LLVM: one AVX-512 register, two AVX2, four NEON.

Operators work lane by lane, wrap on overflow, and spread a scalar operand over the lanes.
Loads and stores take the index of the first lane and check no bounds. Comparisons give masks:
use each at once, because without AVX-512 a mask kept past a loop or branch is split into scalars.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ..layout import LANES

Lanes = Any  # a vector, in annotations
Emit = Callable[..., Any]
LANE_NUMBERS = np.arange(LANES, dtype=np.uint8)
_I32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, lane: Any) -> None:
        self.lane = lane
        super().__init__(f"Vector({lane})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.lane).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, LANES))


_MASK = Vector(types.boolean)


def shuffle(builder: Any, a: Any, b: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_I32, len(order)), list(order)))


def _spread(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    empty = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, given, wanted.lane), _I32(0))
    return shuffle(builder, first, empty, [0] * LANES)


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = values[0].type
    signature = ir.FunctionType(kind, [kind] * len(values))
    full_name = f"llvm.{name}.v{LANES}{kind.element.intrinsic_name}"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, full_name), values
    )


def _common(a: Any, b: Any) -> Vector | None:
    vectors = {kind for kind in (a, b) if isinstance(kind, Vector)}
    return vectors.pop() if len(vectors) == 1 else None


def _define(function: Any, emit: Emit, result: Vector | None = None) -> None:
    """Give a two-argument function a meaning on vectors: `emit(builder, lane type, a, b)`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = _common(*signature.args)
        assert kind is not None
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, kind.lane, *(_spread(context, builder, *pair, kind) for pair in pairs))

    type_callable(function)(lambda _: lambda a, b: _common(a, b) and (result or _common(a, b)))
    for operands in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(function, *operands)(lower)


def _instruction(name: str) -> Emit:
    return lambda builder, _, a, b: getattr(builder, name)(a, b)


def _by_sign(name: str) -> Emit:
    return lambda builder, lane, a, b: _call(builder, "us"[lane.signed] + name, a, b)


def _comparison(symbol: str) -> Emit:
    return lambda builder, lane, a, b: (
        builder.icmp_signed if lane.signed else builder.icmp_unsigned
    )(symbol, a, b)


def _shift_right(builder: Any, lane: Any, a: Any, b: Any) -> Any:
    return builder.ashr(a, b) if lane.signed else builder.lshr(a, b)


def _average(builder: Any, _: Any, a: Any, b: Any) -> Any:
    wide = ir.VectorType(ir.IntType(2 * a.type.element.width), LANES)
    one = ir.Constant(wide, [1] * LANES)
    total = builder.add(builder.add(builder.zext(a, wide), builder.zext(b, wide)), one)
    return builder.trunc(builder.lshr(total, one), a.type)


def _divide(builder: Any, _: Any, a: Any, b: Any) -> Any:
    """Truncating. No CPU divides integer vectors; float32 is exact for 16-bit operands."""
    real = ir.VectorType(ir.FloatType(), LANES)
    quotient = builder.fdiv(builder.sitofp(a, real), builder.sitofp(b, real))
    return builder.trunc(builder.fptosi(quotient, ir.VectorType(_I32, LANES)), a.type)


def _named(emit: Emit) -> Any:
    def function(a: Lanes, b: Lanes) -> Lanes:
        raise TypeError("vector functions exist only in compiled code")

    _define(function, emit)
    return function


for _name in ("add", "sub", "mul", "and_", "or_", "xor"):
    _define(getattr(operator, _name), _instruction(_name))
for _name, _symbol in zip(
    ("eq", "ne", "lt", "le", "gt", "ge"), ("==", "!=", "<", "<=", ">", ">="), strict=True
):
    _define(getattr(operator, _name), _comparison(_symbol), _MASK)
_define(operator.lshift, _instruction("shl"))
_define(operator.rshift, _shift_right)
lesser = _named(_by_sign("min"))
greater = _named(_by_sign("max"))
add_clamped = _named(_by_sign("add.sat"))
sub_clamped = _named(_by_sign("sub.sat"))
average = _named(_average)  # of unsigned lanes, rounding up
divide = _named(_divide)  # of signed lanes


def _address(context: Any, builder: Any, signature: Any, values: Any, lanes: int = LANES) -> Any:
    """A vector pointer from the first two arguments: an array and a tuple of indices."""
    kind, index_kinds = signature.args[:2]
    indices = [
        context.cast(builder, index, index_kind, types.intp)
        for index, index_kind in zip(
            cgutils.unpack_tuple(builder, values[1]), index_kinds, strict=True
        )
    ]
    array = context.make_array(kind)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, kind, array, indices, wraparound=False)
    lane = context.get_data_type(kind.dtype)
    return builder.bitcast(pointer, ir.VectorType(lane, lanes).as_pointer())


def _intrinsic(definition: Callable[..., Any]) -> Any:
    return intrinsic(prefer_literal=True)(definition)


@_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=1)

    return Vector(array.dtype)(array, index), lower


@_intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring a cache line in."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _I32(0), _I32(3), _I32(1)])

    return types.none(array, index), lower


def _storing(first: int, count: int) -> Emit:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        part = shuffle(builder, values[2], values[2], range(first, first + count))
        builder.store(part, _address(context, builder, signature, values, count), align=1)

    return lower


@_intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    return value.lane == array.dtype and (types.none(array, index, value), _storing(0, LANES))


@_intrinsic
def store_inner(_: Any, array: Any, index: Any, value: Any, trim: Any) -> Any:
    """Store all but `trim` lanes at each end; `index` is where the first kept lane goes."""
    lower = _storing(trim.literal_value, LANES - 2 * trim.literal_value)
    return value.lane == array.dtype and (types.none(array, index, value, trim), lower)


@_intrinsic
def spread(_: Any, value: Any, dtype: Any) -> Any:
    kind = Vector(dtype.dtype)
    return kind(value, dtype), lambda context, builder, _, values: _spread(
        context, builder, values[0], value, kind
    )


@_intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """To wider or narrower integer lanes."""
    kind = Vector(dtype.dtype)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        widen = builder.sext if vector.lane.signed else builder.zext
        cast = builder.trunc if kind.lane.bitwidth < vector.lane.bitwidth else widen
        return cast(values[0], context.get_value_type(kind))

    return kind(vector, dtype), lower


@_intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    kind = _common(chosen, other)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        assert kind is not None
        return builder.select(
            values[0],
            _spread(context, builder, values[1], chosen, kind),
            _spread(context, builder, values[2], other, kind),
        )

    return kind and (kind(mask, chosen, other), lower)


@_intrinsic
def negative(_: Any, vector: Any) -> Any:
    """The mask of the lanes whose top bit is set, which AVX2 blends by with no comparison."""
    return _MASK(vector), lambda _, builder, __, values: builder.icmp_signed(
        "<", values[0], ir.Constant(values[0].type, None)
    )


@_intrinsic
def count_bits(_: Any, vector: Any) -> Any:
    return vector(vector), lambda _, builder, __, values: _call(builder, "ctpop", values[0])


@_intrinsic
def mask_bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, lane 0 in the lowest bit."""
    return types.int64(mask), lambda _, builder, __, values: builder.bitcast(
        values[0], ir.IntType(LANES)
    )


@_intrinsic
def lowest_lane(_: Any, vector: Any) -> Any:
    """The least of a vector of bytes."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(8), [values[0].type])
        function = cgutils.get_or_insert_function(
            builder.module, kind, f"llvm.vector.reduce.umin.v{LANES}i8"
        )
        return builder.zext(builder.call(function, values), ir.IntType(64))

    return types.int64(vector), lower


def _reordering(order: Sequence[int]) -> Emit:
    return lambda _, builder, __, values: shuffle(builder, values[0], values[0], order)


@_intrinsic
def neighbours(_: Any, vector: Any, step: Any) -> Any:
    """The lanes `step` to the left and to the right. Zeros come in at the ends."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zero, by = ir.Constant(values[0].type, None), step.literal_value
        left = shuffle(builder, zero, values[0], range(LANES - by, 2 * LANES - by))
        right = shuffle(builder, values[0], zero, range(by, LANES + by))
        return context.make_tuple(builder, signature.return_type, [left, right])

    return types.UniTuple(vector, 2)(vector, step), lower


@_intrinsic
def doubled(_: Any, vector: Any) -> Any:
    """The lower half of the lanes, each twice."""
    return vector(vector), _reordering([lane // 2 for lane in range(LANES)])


@_intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    return types.int64(bits), lambda _, builder, __, values: builder.cttz(
        values[0], cgutils.false_bit
    )


@_intrinsic
def count_set(_: Any, bits: Any) -> Any:
    return types.int64(bits), lambda _, builder, __, values: builder.ctpop(values[0])
