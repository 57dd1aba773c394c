"""What stands above the ground, parted at steps in disparity and at dips in height."""

import numpy as np

from ..jit import inline, kernel
from ..results import Array

SADDLE_SHARE = 0.7  # of the lower hump's height: a saddle above it joins the two
LEAST_DIP_M = 0.05  # and so does one this near its top
ONE_ROCK_SHARE = 0.8  # of a detection's raised points, on a single hump
HELD_SHARE = 0.3  # of a hump, from which the rest of it is more of the detections on it


def find_humps(
    raised: Array, heights: Array, disparity: Array, tolerance_px: float, least_m: float
) -> Array:
    """int32 ids from 1, tallest first. One lower than `least_m` joins any that it touches."""
    places = np.flatnonzero(raised)
    # Positive floats sort as their bits do, and one sort of integers is the fastest stable one.
    bits = heights.take(places).view(np.int32).astype(np.int64)
    places = np.sort(-bits << 32 | places) & 0xFFFFFFFF
    return _descend(places, heights, disparity, tolerance_px, least_m)


class Overlaps:
    """How many points each hump shares with each of `count` owners, of which 0 is none."""

    def __init__(self, humps: Array, owners: Array, count: int) -> None:
        raised, self._count = humps > 0, count
        pairs = humps[raised].astype(np.int64) * count + owners[raised]
        pairs, self._sizes = np.unique(pairs, return_counts=True)
        self._humps, self._owners = np.divmod(pairs, count)

    def groups(self) -> Array:
        """By owner, whether it spans several humps."""
        largest = np.zeros(self._count, int)
        np.maximum.at(largest, self._owners, self._sizes)
        return largest < ONE_ROCK_SHARE * np.bincount(self._owners, self._sizes, self._count)

    def remains(self, kept: Array) -> tuple[Array, Array]:
        """By hump: the points that no `kept` owner has, and the owner that they belong to or 0."""
        held = self._sizes * kept[self._owners]
        whole, taken = (np.bincount(self._humps, sizes, 1) for sizes in (self._sizes, held))
        best = np.zeros(len(whole), int)
        np.maximum.at(best, self._humps, held * self._count + self._owners)
        return whole - taken, best % self._count * (taken > HELD_SHARE * whole)


@inline
def _root(parents: Array, hump: int) -> int:
    while parents[hump] != hump:
        parents[hump] = parents[parents[hump]]
        hump = parents[hump]
    return hump


@kernel
def _descend(
    places: Array, heights: Array, disparity: Array, tolerance_px: float, least_m: float
) -> Array:
    """From the highest point down, each joins the hump of a neighbour or starts one."""
    humps, count = np.zeros(heights.shape, np.int32), 0
    parents, tops_m = np.arange(len(places) + 1), np.empty(len(places) + 1)
    for place in places:
        row, column = divmod(place, heights.shape[1])
        height_m, own = heights[row, column], 0
        for y, x in ((row + 1, column), (row, column - 1), (row, column + 1), (row - 1, column)):
            if not (0 <= y < heights.shape[0] and 0 <= x < heights.shape[1] and humps[y, x]):
                continue
            if abs(disparity[y, x] - disparity[row, column]) > tolerance_px:
                continue
            other = _root(parents, humps[y, x])
            own = own or other
            top_m = tops_m[max(own, other)]
            if top_m < least_m or height_m > min(SADDLE_SHARE * top_m, top_m - LEAST_DIP_M):
                parents[max(own, other)] = min(own, other)
                own = min(own, other)
        if not own:
            own = count = count + 1
            tops_m[own] = height_m
        humps[row, column] = own
    numbers, found = np.zeros(count + 1, np.int32), 0
    for hump in range(1, count + 1):
        found += parents[hump] == hump
        numbers[hump] = found if parents[hump] == hump else numbers[parents[hump]]
    flat = humps.ravel()
    for place in places:
        flat[place] = numbers[flat[place]]
    return humps
