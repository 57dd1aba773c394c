"""Semi-global aggregation of a tile along four paths, 64 parallel paths to a vector."""

import numpy as np

from ...jit import helper, inline
from ...results import Array
from ..layout import LANES
from .penalties import JUMP_ACROSS, JUMP_DOWN, JUMP_TURNED, SMALL_ACROSS, SMALL_DOWN, SMALL_TURNED
from .simd import add_clamped, average, lesser, load, spread, store
from .transposition import transpose


@inline
def _sweep(
    costs: Array,
    total: Array,
    count: int,
    pitch: int,
    penalties: tuple[Array, Array],
    path: Array,
    back: bool,
) -> None:
    """One path down every column, into `total`; or `back` up, averaged with what is there."""
    for k in range(count):
        store(path, (k, 0), spread(0, np.uint8))
    store(path, (count, 0), spread(255, np.uint8))
    floor = spread(0, np.uint8)
    for i in range(LANES):
        y = LANES - 1 - i if back else i
        small = load(penalties[0], (y, 0))
        large = load(penalties[1], (min(y + 1, LANES - 1) if back else y, 0))
        ceiling = add_clamped(floor, large)
        lower, same, lowest = spread(255, np.uint8), load(path, (0, 0)), spread(255, np.uint8)
        for k in range(count):
            higher, at = load(path, (k + 1, 0)), (y * pitch + k * LANES,)
            carried = lesser(lesser(same, ceiling), add_clamped(lesser(lower, higher), small))
            cost = add_clamped(load(costs, at), carried - floor)
            store(path, (k, 0), cost)
            store(total, at, average(load(total, at), cost) if back else cost)
            lower, same, lowest = same, higher, lesser(lowest, cost)
        floor = lowest


@helper
def _both_ways(
    costs: Array, total: Array, count: int, pitch: int, penalties: tuple[Array, Array], path: Array
) -> None:
    _sweep(costs, total, count, pitch, penalties, path, False)
    _sweep(costs, total, count, pitch, penalties, path, True)


@helper
def _turn(source: Array, target: Array, count: int, pitch: int) -> None:
    for k in range(0, count * LANES, LANES):
        transpose(source, target, k, pitch)


@helper
def aggregate(
    costs: Array, down: Array, across: Array, count: int, pitch: int, guide: Array, path: Array
) -> None:
    """Leave the mean of the two vertical paths in `down`, and of the horizontal in `across`."""
    _turn(guide[SMALL_ACROSS], guide[SMALL_TURNED], 1, LANES)
    _turn(guide[JUMP_ACROSS], guide[JUMP_TURNED], 1, LANES)
    _turn(costs, across, count, pitch)
    _both_ways(across, down, count, pitch, (guide[SMALL_TURNED], guide[JUMP_TURNED]), path)
    _turn(down, across, count, pitch)
    _both_ways(costs, down, count, pitch, (guide[SMALL_DOWN], guide[JUMP_DOWN]), path)
