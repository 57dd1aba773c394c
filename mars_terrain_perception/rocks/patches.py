"""Patches of the depth image, from the detector's masks or from what stands above the ground.

Images here are samples of the view. A patch's id counts from 1, and the detections come first.
"""

import math

import numpy as np

from ..jit import inline, kernel
from ..results import Array

COLUMN, ROW, BEARING, RANGE, HEIGHT, GROUND, EXTENTS = range(7)
MIN_POINTS = 6
LEVEL_SHARE = 0.25  # of a foot's height: what is lower is ground, whatever a mask says
SADDLE_SHARE = 0.95  # of the lower rock's height
FARTHEST_M = 1024.0  # beyond any map


@inline
def _range_m(points: Array, row: int, column: int) -> float:
    return math.sqrt(points[row, column, 0] ** 2 + points[row, column, 1] ** 2)


@inline
def _include(extents: Array, patch: int, extent: int, value: float) -> None:
    extents[patch, 0, extent] = min(extents[patch, 0, extent], value)
    extents[patch, 1, extent] = max(extents[patch, 1, extent], value)


@inline
def _include_point(
    extents: Array, patch: int, points: Array, heights: Array, row: int, column: int
) -> None:
    x, y, z = points[row, column, 0], points[row, column, 1], points[row, column, 2]
    _include(extents, patch, BEARING, math.atan2(y, x))
    _include(extents, patch, RANGE, _range_m(points, row, column))
    _include(extents, patch, GROUND, z - heights[row, column])


@kernel
def _tagged_ranges(masks: Array, points: Array, tagged: Array) -> int:
    count = 0
    for row in range(masks.shape[0]):
        for column in range(row % 2, masks.shape[1], 2):
            if masks[row, column] and not np.isnan(points[row, column, 0]):
                tagged[count] = masks[row, column] * FARTHEST_M + _range_m(points, row, column)
                count += 1
    return count


def median_ranges_m(masks: Array, count: int, points: Array) -> Array:
    """By id, and NaN for a mask with no point."""
    tagged = np.empty(masks.size)
    tagged = np.sort(tagged[: _tagged_ranges(masks, points, tagged)])
    starts = tagged.searchsorted(FARTHEST_M * np.arange(count + 2))
    middles = np.where(np.diff(starts) > 0, (starts[1:] + starts[:-1]) // 2, -1)
    return np.append(tagged, np.nan)[middles] % FARTHEST_M


@kernel
def claim(
    masks: Array, owners: Array, limits_m: Array, rims_m: Array, foot_m: float,
    surface: tuple[Array, ...], extents: Array,
) -> None:  # fmt: skip
    """Measure the detections, each on its points whose range is within its limits.

    `owners` are the masks with a rim, which adds to the size but not to the box. Those
    that are not claimed become 0, as do the masks where they show ground or what lies behind.
    `surface` is the points, their heights, and which are sure.
    """
    points, heights, sure = surface
    for row in range(masks.shape[0]):
        for column in range(masks.shape[1]):
            inside = masks[row, column]
            patch = inside if inside else owners[row, column]
            if not patch:
                continue
            near = limits_m[patch, 0] <= _range_m(points, row, column) <= limits_m[patch, 1]
            owners[row, column] = patch if near else 0
            level = abs(heights[row, column]) < LEVEL_SHARE * foot_m
            if level or not (near or np.isnan(heights[row, column])):
                masks[row, column] = 0
            elif inside:
                _include(extents, patch, COLUMN, column)
                _include(extents, patch, ROW, row)
            if near and sure[row, column]:
                _include(
                    extents, patch, HEIGHT, heights[row, column] - (0 if inside else rims_m[patch])
                )
            if near and (inside or sure[row, column]) and abs(heights[row, column]) > foot_m:
                _include_point(extents, patch, points, heights, row, column)


@kernel
def keep(kept: Array, masks: Array, owners: Array, raised: Array) -> Array:
    """The ids of the `kept` detections. Only they remain `owners`, and only of raised points."""
    ids = np.zeros(masks.shape, np.int32)
    for row in range(masks.shape[0]):
        for column in range(masks.shape[1]):
            if kept[masks[row, column]]:
                ids[row, column] = masks[row, column]
            if not (raised[row, column] and kept[owners[row, column]]):
                owners[row, column] = 0
    return ids


@kernel
def paint(ids: Array, owners: Array, places: Array, rimmed: Array) -> Array:
    """Each patch's place. One that is `rimmed` also gets the points that it only owns."""
    samples = np.empty(ids.shape, np.uint16)
    for row in range(ids.shape[0]):
        for column in range(ids.shape[1]):
            patch, owner = np.uint32(ids[row, column]), np.uint32(owners[row, column])
            samples[row, column] = places[owner if not patch and rimmed[owner] else patch]
    return samples


@kernel
def measure(
    humps: Array, owners: Array, patches: Array, surface: tuple[Array, ...], extents: Array,
    ids: Array,
) -> None:  # fmt: skip
    """What no detection owns of a hump becomes the patch that `patches` gives it, if any."""
    points, heights, _ = surface
    for row in range(humps.shape[0]):
        for column in range(humps.shape[1]):
            patch = patches[humps[row, column]]
            if patch and not owners[row, column]:
                ids[row, column] = patch
                _include(extents, patch, COLUMN, column)
                _include(extents, patch, ROW, row)
                _include(extents, patch, HEIGHT, heights[row, column])
                _include_point(extents, patch, points, heights, row, column)


@kernel
def find_shoulders(
    owners: Array,
    heights: Array,
    disparity: Array,
    tolerance_px: float,
    tops_m: Array,
    touched: Array,
) -> None:
    """A detection that rises into a taller one, with no dip or step between, touches it."""
    for row in range(owners.shape[0] - 1):
        for column in range(owners.shape[1] - 1):
            if not owners[row, column]:
                continue
            for y, x in ((row + 1, column), (row, column + 1)):
                low, high = owners[row, column], owners[y, x]
                if not high or low == high:
                    continue
                if (tops_m[low], low) > (tops_m[high], high):
                    low, high = high, low
                joined = abs(disparity[y, x] - disparity[row, column]) <= tolerance_px
                if joined and heights[y, x] > SADDLE_SHARE * tops_m[low]:
                    touched[low] = high


def unmeasured(count: int) -> Array:
    """Extents: [patch, least or greatest, extent]."""
    extents = np.empty((count, 2, EXTENTS))
    extents[:, 0], extents[:, 1] = np.inf, -np.inf
    return extents
