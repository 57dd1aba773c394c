"""The pyramid's plan: how many levels, what each searches, the steps, and the buffers."""

from collections.abc import Sequence

import numpy as np

from ..kernels.cpu import CpuKernels
from ..kernels.layout import (
    FEATURES,
    LANES,
    NO_DISPARITY,
    PAD_Y,
    TAG,
    TILE,
    UNSEEN,
    Level,
    Step,
    Tuning,
)

FULL_SEARCH_SPAN = 48  # the coarsest level tries at most this many disparities
SUPPORT_LEVELS = 3  # weak texture is matched at down to a quarter size, and no further
SMALLEST_SIDE_PX = 48


def plan_ranges(height: int, width: int, low: int, high: int, full: bool) -> list[tuple[int, int]]:
    """Each level's range, finest first, with one more at each end to bracket a minimum."""
    ranges = [(low - 1, high + 1)]
    while not full:
        lowest, highest = ranges[-1]
        roomy = min(height, width) >> len(ranges) >= SMALLEST_SIDE_PX
        if highest - lowest <= FULL_SEARCH_SPAN and not (len(ranges) < SUPPORT_LEVELS and roomy):
            break
        ranges.append(((lowest + 1) // 2 - 1, highest // 2 + 1))
    return ranges


def plan_steps(tunings: Sequence[Tuning]) -> list[tuple[Step, int]]:
    """Each step with its level, coarse to fine."""
    plan = [(Step.PYRAMID, 0)]
    for level, tuning in reversed(list(enumerate(tunings))):
        plan.append((Step.DESCRIBE, level))
        if not tuning.coarsest:
            plan.append((Step.ROW_OFFSET, level))
        if tuning.inherits:
            plan.append((Step.BEQUEATH, level + 1))
        plan += [(Step.MATCH, level), (Step.VALIDATE, level), (Step.SPECKLES, level)]
    return [*plan, (Step.FINISH, 0)]


def allocate(kernels: CpuKernels, height: int, width: int, depth: int) -> list[Level]:
    """Buffers for each level. Their padding is outside the view, and stays so."""
    levels: list[Level] = []
    for _ in range(depth):
        rows = max(height, TILE // 2) + 2 * PAD_Y
        columns = ((width + LANES - 1) // LANES + 3 | 1) * LANES  # odd, to spread over cache sets
        features = kernels.zeros((2, rows, FEATURES, columns), np.uint8)
        features[:, :, TAG] = UNSEEN
        disparity, heritage = kernels.zeros((2, rows, columns), np.int16)
        disparity[:] = heritage[:] = NO_DISPARITY
        cost, evidence, confidence, reason = kernels.zeros((4, rows, columns), np.uint8)
        levels.append(
            Level(
                height=height,
                width=width,
                lowest=0,
                highest=0,
                images=kernels.zeros((2, 2, rows, columns), np.uint8),
                means=kernels.zeros((2, rows if levels else 0, columns), np.int16),
                features=features,
                disparity=disparity,
                heritage=heritage,
                cost=cost,
                evidence=evidence,
                confidence=confidence,
                reason=reason,
                row_offset=kernels.zeros((1,), np.int64),
            )
        )
        height, width = (height + 1) // 2, (width + 1) // 2
    return levels
