"""Connected regions of similar disparity, as runs along the rows joined by union-find."""

from ...jit import helper, inline
from ...results import Array
from ..layout import LANES, NO_DISPARITY, PAD_X, PAD_Y
from .simd import Lanes, count_set, load, lowest_bit, mask_bits, sub_clamped

# Columns of a table of runs. Those after AREA are for the caller, about a whole region.
ROW, START, STOP, REGION, AREA, WEIGHT, LEFT, RIGHT, PROBES, LOST, RUN_COLUMNS = range(11)


@inline
def _similar(a: Lanes, b: Lanes, tolerance: int) -> int:
    difference = sub_clamped(a, b)
    return mask_bits((difference <= tolerance) & (difference >= -tolerance))


@inline
def _root(runs: Array, run: int) -> int:
    while runs[run, REGION] != run:
        runs[run, REGION] = runs[runs[run, REGION], REGION]
        run = runs[run, REGION]
    return run


@helper
def find_regions(
    disparity: Array, height: int, width: int, tolerance: int, runs: Array, starts: Array
) -> int:
    """Fill `runs` from a padded disparity image, and return their number.

    REGION becomes the index of a region's first run, whose AREA is the region's.
    `starts` is int64 scratch: [2 rows, a bit mask and a run count, vectors in a row].
    """
    count = closed = 0
    for row in range(PAD_Y, PAD_Y + height):
        mine, above = starts[row % 2], starts[1 - row % 2]
        for chunk in range((width + LANES - 1) // LANES):
            column = PAD_X + chunk * LANES
            here = load(disparity, (row, column))
            valid = mask_bits(here != NO_DISPARITY)
            opening = valid & ~_similar(here, load(disparity, (row, column - 1)), tolerance)
            closing = valid & ~_similar(here, load(disparity, (row, column + 1)), tolerance)
            joined = valid & _similar(here, load(disparity, (row - 1, column)), tolerance)
            mine[0, chunk], mine[1, chunk] = opening, count - 1
            joined &= opening | above[0, chunk] | ~(joined << 1)  # once for each pair of runs
            while opening:
                runs[count, ROW], runs[count, START] = row, column + lowest_bit(opening)
                runs[count, REGION], runs[count, AREA] = count, 0
                count += 1
                opening &= opening - 1
            while closing:
                runs[closed, STOP] = column + lowest_bit(closing) + 1
                closed += 1
                closing &= closing - 1
            while joined:
                so_far = joined ^ (joined - 1)
                a = _root(runs, mine[1, chunk] + count_set(mine[0, chunk] & so_far))
                b = _root(runs, above[1, chunk] + count_set(above[0, chunk] & so_far))
                runs[max(a, b), REGION] = min(a, b)
                joined &= joined - 1
    for run in range(count):
        region = runs[run, REGION] = runs[runs[run, REGION], REGION]
        runs[region, AREA] += runs[run, STOP] - runs[run, START]
    return count
