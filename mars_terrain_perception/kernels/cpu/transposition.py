"""Transposing squares of bytes, in pieces that fit the CPU's registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..layout import LANES
from .simd import shuffle

GROUP = 16  # bytes, within which every instruction set interleaves in one step


def _interleaved(builder: Any, a: Any, b: Any) -> list[Any]:
    width = a.type.count
    low = [g + i // 2 + width * (i % 2) for g in range(0, width, GROUP) for i in range(GROUP)]
    return [shuffle(builder, a, b, [lane + half for lane in low]) for half in (0, GROUP // 2)]


def _mixed(builder: Any, rows: list[Any]) -> list[Any]:
    """Within each group, the bytes of all rows in turn. Even and odd rows go apart until last."""
    if len(rows) == 1:
        return rows
    halves = zip(_mixed(builder, rows[::2]), _mixed(builder, rows[1::2]), strict=True)
    return [row for even, odd in halves for row in _interleaved(builder, even, odd)]


def _joined(builder: Any, parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    a, b = _joined(builder, parts[: len(parts) // 2]), _joined(builder, parts[len(parts) // 2 :])
    return shuffle(builder, a, b, range(2 * a.type.count))


@intrinsic
def transpose(_: Any, source: Any, target: Any, start: Any, pitch: Any) -> Any:
    """The square at `start` of one flat array into that of another. Rows are `pitch` apart."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        _triple, _cpu, features = context.codegen().magic_tuple()
        width = LANES if "+avx512bw" in features else LANES // 2
        size, across = context.get_value_type(types.intp), LANES // GROUP

        def address(array: int, corner: tuple[Any, Any], row: int, lanes: int) -> Any:
            data = context.make_array(signature.args[array])(context, builder, values[array]).data
            first = builder.add(builder.mul(corner[0], values[3]), corner[1])
            data = builder.gep(data, [builder.add(values[2], first)])
            data = builder.gep(data, [builder.mul(values[3], size(row))])
            return builder.bitcast(data, ir.VectorType(ir.IntType(8), lanes).as_pointer())

        # One loop for both axes: with two, LLVM steps a pointer for every row, on the stack.
        with cgutils.for_range(builder, size(across * LANES // width)) as loop:
            top = builder.mul(builder.udiv(loop.index, size(across)), size(width))
            left = builder.mul(builder.urem(loop.index, size(across)), size(GROUP))
            parts = [
                builder.load(address(0, (top, left), row, GROUP), align=1) for row in range(width)
            ]
            rows = [_joined(builder, parts[row::GROUP]) for row in range(GROUP)]
            for row, value in enumerate(_mixed(builder, rows)):
                builder.store(value, address(1, (left, top), row, width), align=1)

    return types.none(source, target, types.intp, types.intp), lower
