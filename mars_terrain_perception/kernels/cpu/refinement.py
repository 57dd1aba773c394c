"""A level's last step: average out sub-pixel noise, for the finer level or for the result."""

import numpy as np

from ...jit import helper, inline
from ...results import Array
from ..layout import COARSER, LANES, LEAST_SUPPORT, NO_DISPARITY, PAD_X, PAD_Y, SUBPIXELS
from ..rules import HALF_WINDOW, SAME_SURFACE, STRONG_EDGE
from .census import by_class, distance
from .levels import GREY, TAG, Level
from .simd import Lanes, convert, divide, greater, lesser, load, spread, store, where

SUM_BITS = (4 * SAME_SURFACE * len(HALF_WINDOW)).bit_length()  # a tally counts pairs above these


@inline
def _smoothed(level: Level, row: int, column: int) -> Lanes:
    """Neighbours count in opposite pairs, so that the edge of a slope is not pulled inward."""
    disparity = level.disparity
    here = load(disparity, (row, column))
    least, tally = here - SAME_SURFACE, spread(0, np.uint16)
    for dy, dx in HALF_WINDOW:  # unsigned, so that what is below `least` is far above it
        a = convert(load(disparity, (row - dy, column - dx)) - least, np.uint16)
        b = convert(load(disparity, (row + dy, column + dx)) - least, np.uint16)
        tally = tally + where(greater(a, b) <= 2 * SAME_SURFACE, a + b + (1 << SUM_BITS), 0)
    total = convert(tally & ((1 << SUM_BITS) - 1), np.int16)
    pairs = convert(tally >> SUM_BITS, np.int16)
    mean = divide(total + SAME_SURFACE + pairs, 2 * pairs + 1) - SAME_SURFACE
    low, high = (level.lowest + 1) * SUBPIXELS, (level.highest - 1) * SUBPIXELS
    return where(here == NO_DISPARITY, here, greater(lesser(here + mean, high), low))


@helper
def bequeath(level: Level, rows: tuple[int, int], classes: Array) -> None:
    """Offer the finer level those matches whose window holds one class and no strong edge.

    An edge's disparity spreads over its whole window, and would put a halo around each rock
    and above the horizon.
    """
    detail, features = level.images[0, GREY], level.features
    for row in range(PAD_Y + rows[0], PAD_Y + rows[1]):
        for column in range(PAD_X, PAD_X + level.width, LANES):
            tag, contrast = load(features, (0, row, TAG, column)), spread(0, np.uint8)
            for dy in range(-2, 3):
                for dx in range(-2, 3):
                    around = load(detail, (row + dy * 2, column + dx * 2))
                    contrast = greater(contrast, distance(around, spread(128, np.uint8)))
            foreign, least = spread(0, np.uint8), by_class(tag, classes, LEAST_SUPPORT)
            for dy, dx in ((-2, 0), (2, 0), (0, -2), (0, 2)):
                foreign = foreign | (load(features, (0, row + dy, TAG, column + dx)) ^ tag)
            smooth = _smoothed(level, row, column)
            calm = (least >= COARSER) | (contrast <= STRONG_EDGE)
            usable = calm & (foreign == 0) & (smooth != NO_DISPARITY)
            store(level.heritage, (row, column), where(usable, smooth * 2, NO_DISPARITY))


@helper
def finish(
    level: Level, rows: tuple[int, int], outputs: tuple[Array, Array, Array], smooth: Array
) -> None:
    disparity_px, confidence, reason = outputs
    for y in range(rows[0], rows[1]):
        row = PAD_Y + y
        for x in range(0, level.width, LANES):
            at = row, PAD_X + x
            store(smooth, (x,), _smoothed(level, *at))
            scaled = greater(lesser(convert(load(level.confidence, at), np.int16) * 8, 255), 1)
            valid = load(level.reason, at) == 0
            store(level.confidence, at, where(valid, convert(scaled, np.uint8), 0))
        output = disparity_px[y]
        for x in range(level.width):
            value = np.float32(smooth[x]) * np.float32(1 / SUBPIXELS)
            output[x] = np.float32(np.nan) if smooth[x] == NO_DISPARITY else value
        for padded, plain in ((level.reason, reason), (level.confidence, confidence)):
            source, target = padded[row, PAD_X:], plain[y]
            for x in range(level.width):
                target[x] = source[x]
