"""Counters that threads share inside a kernel."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def increment(_: Any, counter: Any) -> Any:
    """Add one to `counter[0]` and return what it was. Earlier writes become visible with it."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", address, ir.IntType(64)(1), "acq_rel")

    return types.int64(counter), lower


@intrinsic
def wait_for(_: Any, counter: Any, least: Any) -> Any:
    """Until `counter[0]` reaches `least`. It yields, in case the thread awaited needs this core."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = context.make_array(counter)(context, builder, values[0]).data
        kind = ir.FunctionType(ir.IntType(32), [])
        check, pause, onward = (builder.append_basic_block() for _ in range(3))
        builder.branch(check)
        builder.position_at_end(check)
        reached = builder.icmp_signed(">=", builder.load_atomic(address, "acquire", 8), values[1])
        builder.cbranch(reached, onward, pause)
        builder.position_at_end(pause)
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "sched_yield"), [])
        builder.branch(check)
        builder.position_at_end(onward)

    return types.none(counter, types.int64), lower
