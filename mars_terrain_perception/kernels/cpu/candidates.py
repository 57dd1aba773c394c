"""The disparities that one tile tries: those of the coarser level, and those a scout finds."""

import numpy as np

from ...jit import helper, inline
from ...results import Array
from ..layout import (
    APRON,
    LANES,
    MAX_CANDIDATES,
    NO_DISPARITY,
    PAD_X,
    PAD_Y,
    SUBPIXELS,
    TILE,
    Level,
)
from .simd import (
    Lanes,
    average,
    convert,
    count_bits,
    count_set,
    divide,
    lesser,
    load,
    mask_bits,
    neighbours,
    spread,
    store,
    sub_clamped,
)

REACH = 3  # px around each proposed disparity; a best match at the very end is refused
SCOUT_ROWS = TILE // 8  # every second row of a quarter of a tile
POST_MARGIN, STONE_MARGIN = 20, 23  # better than chance, in bits out of 112
INSIDE = ((1 << TILE) - 1) << APRON


@inline
def left_row(level: Level, y: int) -> int:
    return PAD_Y + min(y, level.height)


@inline
def right_row(level: Level, y: int) -> int:
    shift = (level.row_offset[0] + SUBPIXELS // 2) // SUBPIXELS
    return PAD_Y + max(min(y + shift, level.height), -1)


@inline
def right_column(level: Level, x: int) -> int:
    return PAD_X + max(min(x, level.width), -PAD_X)


@helper
def vote_from_coarser(level: Level, coarser: Level, top: int, left: int, votes: Array) -> None:
    for y in range(max(top // 2, 0), min((top + LANES) // 2, coarser.height)):
        row = coarser.disparity[PAD_Y + y, PAD_X + left // 2 :]
        for x in range(y % 2, LANES // 2, 2):
            index = (2 * row[x] + SUBPIXELS // 2) // SUBPIXELS - level.lowest
            if row[x] != NO_DISPARITY:
                votes[np.uint64(min(max(index, 0), level.highest - level.lowest))] += 1


@inline
def _column_costs(level: Level, mine: Array, theirs: int, column: int) -> Lanes:
    cost = spread(0, np.uint8)
    for i in range(SCOUT_ROWS):
        cost = cost + count_bits(
            load(mine, (i, 0)) ^ load(level.features, (1, theirs + 2 * i, 0, column))
        )
    return cost


@inline
def _blur(cost: Lanes) -> Lanes:
    before, after = neighbours(cost, 1)
    return average(cost, average(before, after))


@inline
def _widen(cost: Lanes) -> Lanes:
    before, after = neighbours(cost, 2)
    return average(before, after)


@inline
def _propose(scores: Array, best: Lanes, votes: Array, count: int, margin: int) -> None:
    """Vote for each column's best disparity, if it beats chance and all that has a vote."""
    known, total = spread(255, np.uint8), spread(0, np.int16)
    for index in range(0, count, 8):
        total = total + convert(load(scores, (index, 0)), np.int16)
    chance = convert(divide(total, (count + 7) // 8), np.uint8)
    lanes = mask_bits(best < sub_clamped(chance, margin)) & INSIDE
    for index in range(count if lanes else 0):
        if votes[index]:
            known = lesser(known, load(scores, (index, 0)))
    lanes &= mask_bits(best < sub_clamped(known, 2))
    if lanes:
        for index in range(count):
            votes[index] += count_set(mask_bits(load(scores, (index, 0)) == best) & lanes)


@helper
def scout(level: Level, top: int, left: int, votes: Array, scratch: Array) -> None:
    """Search the whole range for what is too thin or small to show at the coarser level.

    One census byte is enough to propose: summed over 28 x 3 px for a post, 14 x 7 px for a stone.
    """
    count = level.highest - level.lowest + 1
    mine, post = scratch[: 2 * SCOUT_ROWS], scratch[2 * SCOUT_ROWS :]
    high, low = post[count:], post[2 * count :]
    for first in (top + APRON, top + APRON + TILE // 2):
        if first >= level.height:
            break
        first = max(min(first, level.height - TILE // 2), 0)
        row, theirs = left_row(level, first), right_row(level, first)
        for i in range(2 * SCOUT_ROWS):
            store(mine, (i, 0), load(level.features, (0, row + 2 * i, 0, PAD_X + left)))
        best_post = best_high = best_low = spread(255, np.uint8)
        for index in range(count):
            column = right_column(level, left - level.lowest - index)
            upper = _column_costs(level, mine, theirs, column)
            lower = _column_costs(level, mine[SCOUT_ROWS:], theirs + 2 * SCOUT_ROWS, column)
            upper, lower = _blur(upper + upper), _blur(lower + lower)
            tall, upper, lower = average(upper, lower), _widen(upper), _widen(lower)
            store(post, (index, 0), tall)
            store(high, (index, 0), upper)
            store(low, (index, 0), lower)
            best_post = lesser(best_post, tall)
            best_high, best_low = lesser(best_high, upper), lesser(best_low, lower)
        _propose(post, best_post, votes, count, POST_MARGIN)
        _propose(high, best_high, votes, count, STONE_MARGIN)
        _propose(low, best_low, votes, count, STONE_MARGIN)


@helper
def list_candidates(level: Level, votes: Array, candidates: Array) -> int:
    """Fill `candidates` in rising order, dropping the least voted for if there are too many."""
    count, needed = level.highest - level.lowest + 1, 1
    while True:
        listed, unlisted = 0, 0
        for index in range(count):
            if votes[index] >= needed:
                for near in range(max(index - REACH, unlisted), min(index + REACH + 1, count)):
                    candidates[listed] = level.lowest + near
                    listed += 1
                unlisted = index + REACH + 1
        if listed <= MAX_CANDIDATES:
            return listed
        needed *= 2
