"""Dropping patches of disparity that chance could have made."""

from ...jit import helper
from ...results import Array
from ..layout import COARSER, NO_DISPARITY, PAD_X, Reason, Tuning
from ..rules import BEYOND_DOUBT, PROBE_PX, SAME_PATCH, SHARP_CHANCE, TYPICAL_WEIGHT
from .levels import SUPPORT, Level
from .regions import AREA, LEFT, LOST, PROBES, REGION, RIGHT, ROW, START, STOP, WEIGHT, find_regions


@helper
def _erase(level: Level, runs: Array, run: int) -> None:
    for column in range(runs[run, START], runs[run, STOP]):
        level.disparity[runs[run, ROW], column] = NO_DISPARITY
        by_luck = level.confidence[runs[run, ROW], column] <= SHARP_CHANCE
        level.reason[runs[run, ROW], column] = (
            Reason.NO_MATCH if by_luck else Reason.SPECKLE
        ).value


@helper
def _erase_light(level: Level, tuning: Tuning, runs: Array, count: int) -> bool:
    """Those patches that weigh too little for what lies beside them. Returns whether any did."""
    doubt, erased = BEYOND_DOUBT * tuning.speckle_px, False
    for run in range(count):
        region = runs[run, REGION]
        if run == region:
            runs[run, PROBES] = runs[run, LOST] = 0
        if tuning.speckle_px <= runs[region, AREA] < doubt:
            for column in (runs[region, LEFT] - PROBE_PX, runs[region, RIGHT] - 1 + PROBE_PX):
                if PAD_X <= column < PAD_X + level.width:
                    runs[region, PROBES] += 1
                    runs[region, LOST] += level.disparity[runs[run, ROW], column] == NO_DISPARITY
    least = tuning.speckle_px * TYPICAL_WEIGHT
    for run in range(count):
        region = runs[run, REGION]
        if tuning.speckle_px <= runs[region, AREA] < doubt:
            lost = 16 * runs[region, LOST] // max(runs[region, PROBES], 1)
            if runs[region, WEIGHT] * 16**4 < least * (16**4 // 2 + tuning.island_factor * lost**4):
                _erase(level, runs, run)
                erased = True
    return erased


@helper
def remove_speckles(level: Level, tuning: Tuning, runs: Array, starts: Array) -> None:
    """A patch weighs its area times its evidence.

    A real object stands before ground that matched too. A chance fit on something out of
    range is an island, and must weigh more to stay. Other chance fits may lie beside it, so it
    is judged again once they have gone.
    """
    count = find_regions(level.disparity, level.height, level.width, SAME_PATCH, runs, starts)
    for run in range(count):
        region, row = runs[run, REGION], runs[run, ROW]
        if run == region:
            runs[run, WEIGHT] = 0
            runs[run, LEFT], runs[run, RIGHT] = runs[run, START], runs[run, STOP]
        runs[region, LEFT] = min(runs[region, LEFT], runs[run, START])
        runs[region, RIGHT] = max(runs[region, RIGHT], runs[run, STOP])
        if runs[region, AREA] < tuning.speckle_px:
            _erase(level, runs, run)
        elif runs[region, AREA] < BEYOND_DOUBT * tuning.speckle_px:
            for column in range(runs[run, START], runs[run, STOP]):
                sharp = level.features[0, row, SUPPORT, column] < COARSER
                runs[region, WEIGHT] += level.confidence[row, column] - sharp * SHARP_CHANCE
    if _erase_light(level, tuning, runs, count):
        _erase_light(level, tuning, runs, count)
