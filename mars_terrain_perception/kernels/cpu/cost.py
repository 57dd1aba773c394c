"""A tile's matching costs, and their pooling over each pixel's support.

A volume is flat: row y, candidate k is the vector at `y * pitch + k * LANES`.
"""

import numpy as np

from ...jit import helper, inline
from ...results import Array
from ..layout import LANES, PAD_X, UNSEEN, Tuning
from ..rules import MAX_CENSUS_COST, MAX_GRADIENT_COST, UNSEEN_COST
from .candidates import left_row, right_column, right_row
from .census import distance
from .levels import CENSUS_PLANES, GRADIENT, TAG, Level
from .penalties import JOINED
from .simd import (
    Lanes,
    average,
    count_bits,
    lesser,
    load,
    negative,
    neighbours,
    prefetch,
    spread,
    store,
    where,
)


@helper
def match_costs(
    level: Level, top: int, left: int, candidates: Array, tuning: Tuning, volume: Array, pitch: int
) -> None:
    features, column, zero = level.features, PAD_X + left, spread(0, np.uint8)
    nearest = right_column(level, left - candidates[len(candidates) // 2]) + LANES // 2
    for y in range(LANES):
        mine, theirs = left_row(level, top + y), right_row(level, top + y)
        # A tile's rows are too far apart in memory for the CPU to foresee them.
        ahead = left_row(level, top + y + 2)
        for plane in range(TAG + 1):
            prefetch(features, (0, ahead, plane, column + LANES - 1))
            prefetch(features, (1, ahead, plane, nearest))
            prefetch(features, (1, ahead, plane, nearest + LANES))
        tag = load(features, (0, mine, TAG, column))
        gradient = load(features, (0, mine, GRADIENT, column))
        census = (
            load(features, (0, mine, 0, column)),
            load(features, (0, mine, 1, column)),
            load(features, (0, mine, 2, column)),
            load(features, (0, mine, 3, column)),
        )
        label_cost = where(tag < UNSEEN, tuning.label_cost, zero)
        for k in range(len(candidates)):
            other, bits = right_column(level, left - candidates[k]), zero
            for plane in range(CENSUS_PLANES):
                bits = bits + count_bits(census[plane] ^ load(features, (1, theirs, plane, other)))
            slope = distance(gradient, load(features, (1, theirs, GRADIENT, other)))
            cost = lesser(bits + bits, MAX_CENSUS_COST) + lesser(slope, MAX_GRADIENT_COST)
            other_tag = load(features, (1, theirs, TAG, other))
            if tuning.labelled:
                cost = where((other_tag != tag) & (other_tag < UNSEEN), cost + label_cost, cost)
            cost = where((other_tag == UNSEEN) | (tag == UNSEEN), UNSEEN_COST, cost)
            store(volume, (y * pitch + k * LANES,), cost)


@inline
def _blend(centre: Lanes, a: Lanes, b: Lanes, guide: Array, square: int, y: int) -> Lanes:
    """It loads its masks each time, because AVX2 and NEON are slow to carry one round a loop."""
    a = where(negative(load(guide, (square, y, 0))), a, centre)
    b = where(negative(load(guide, (square + 1, y, 0))), b, centre)
    return average(centre, average(a, b))


@helper
def pool(source: Array, target: Array, count: int, pitch: int, guide: Array) -> None:
    """Blend each cost with those of the neighbours that it is joined to."""
    for y in range(LANES):
        above, below = max(y - 1, 0) * pitch, min(y + 1, LANES - 1) * pitch
        for k in range(0, count * LANES, LANES):
            up, down = load(source, (above + k,)), load(source, (below + k,))
            cost = _blend(load(source, (y * pitch + k,)), up, down, guide, JOINED, y)
            a, b = neighbours(cost, 1)
            store(target, (y * pitch + k,), _blend(cost, a, b, guide, JOINED + 2, y))
