"""The checks that look beyond a tile: view, texture, evidence, and left against right."""

import numpy as np

from ...jit import helper, inline, kernel
from ...results import Array
from ..layout import (
    BLANK,
    COARSER,
    LANES,
    NO_DISPARITY,
    PAD_X,
    PAD_Y,
    SUBPIXELS,
    SUPPORT,
    TAG,
    UNSEEN,
    Level,
    Reason,
    Tuning,
)
from .candidates import right_row
from .census import ROWS_PER_TASK
from .simd import Lanes, average, claim, doubled, lesser, load, spread, store, where

MAX_MISMATCH = 24  # between the two views, in 1/16 px
SURE_EVIDENCE = 9  # no coarser match, and so no label, overrules one this good
UNCLAIMED = 1 << 30


@inline
def _along(evidence: Array, row: int, column: int) -> Lanes:
    return average(
        average(load(evidence, (row, column - 6)), load(evidence, (row, column - 2))),
        average(load(evidence, (row, column + 2)), load(evidence, (row, column + 6))),
    )


@helper
def _compare_views(level: Level, y: int, claims: Array) -> None:
    """Each right pixel goes to the left pixel that fits it best. Others lose it."""
    row, width = PAD_Y + y, level.width
    disparity, cost = level.disparity[row, PAD_X:], level.cost[row, PAD_X:]
    reason, tags = level.reason[row, PAD_X:], level.features[1, right_row(level, y), TAG, PAD_X:]
    targets, best = claims[0], claims[1]
    for x in range(width):
        target = np.uint32(x - ((disparity[x] + SUBPIXELS // 2) >> 4))
        targets[x] = min(target, np.uint32(width))
        best[x] = np.int32(tags[x] != UNSEEN) * (UNCLAIMED + 1) - 1
    best[width] = -1
    for x in range(width):
        target = np.uint32(targets[x])
        best[target] = min(best[target], (cost[x] << 16) + disparity[x] - NO_DISPARITY)
    for x in range(width):
        targets[x] = best[np.uint32(targets[x])]
    for x in range(width):
        mismatch = abs(np.int32((targets[x] & 0xFFFF) + NO_DISPARITY - disparity[x]))
        lost = reason[x] == 0 and mismatch > MAX_MISMATCH
        verdict = np.uint8(Reason.OCCLUDED.value) if lost else reason[x]
        outside = targets[x] < 0 and disparity[x] != NO_DISPARITY
        reason[x] = np.uint8(Reason.OUT_OF_VIEW.value) if outside else verdict


@inline
def _evidence_around(level: Level, y: int, column: int) -> Lanes:
    """The mean over about 13 x 11 px, held near the poorer half so that ground lends none to sky."""
    evidence, row, last = level.evidence, PAD_Y + y, PAD_Y + level.height - 1
    above = average(
        _along(evidence, max(row - 5, PAD_Y), column), _along(evidence, max(row - 2, PAD_Y), column)
    )
    below = average(
        _along(evidence, min(row + 5, last), column), _along(evidence, min(row + 2, last), column)
    )
    return lesser(average(above, below), lesser(above, below) + 3)


@kernel
def validate(
    queue: Array, thread: int, level: Level, coarser: Level, tuning: Tuning, claims: Array
) -> None:
    """Give each pixel its reason. Where a wide support is wanted, take the coarser level's match."""
    while True:
        first = claim(queue) * ROWS_PER_TASK
        if first >= level.height:
            return
        for y in range(first, min(first + ROWS_PER_TASK, level.height)):
            _compare_views(level, y, claims[thread])
            row = PAD_Y + y
            for x in range(0, level.width, LANES):
                at, column = (row, PAD_X + x), PAD_X + x
                disparity, reason = load(level.disparity, at), load(level.reason, at)
                evidence = _evidence_around(level, y, column)
                support = load(level.features, (0, row, SUPPORT, column))
                tag = load(level.features, (0, row, TAG, column))
                unseen = (tag == UNSEEN) | (reason == Reason.OUT_OF_VIEW.value)
                reason = where(evidence < tuning.min_evidence, Reason.NO_MATCH.value, reason)
                reason = where(support == BLANK, Reason.NO_TEXTURE.value, reason)
                if tuning.inherits:
                    there = (PAD_Y + y // 2, PAD_X + x // 2)
                    heritage = doubled(load(coarser.heritage, there))
                    unsure = (reason != 0) | (evidence < SURE_EVIDENCE)
                    grown = unsure & (support >= COARSER) & (heritage != NO_DISPARITY)
                    disparity, reason = where(grown, heritage, disparity), where(grown, 0, reason)
                    evidence = where(grown, doubled(load(coarser.confidence, there)) >> 1, evidence)
                reason = where(unseen, Reason.OUT_OF_VIEW.value, reason)
                store(level.reason, at, reason)
                store(level.confidence, at, evidence)
                store(level.disparity, at, where(reason == 0, disparity, NO_DISPARITY))
            store(level.disparity, (row, PAD_X + level.width), spread(NO_DISPARITY, np.int16))
