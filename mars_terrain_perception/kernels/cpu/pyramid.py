"""The image pyramid. The finest level is the image; each coarser one holds only its own detail.

Detail is the image less its local mean, amplified. Smooth shading, which looks the same at
every disparity, drops out, and texture fainter than one grey level is not rounded away.
"""

import numpy as np

from ...jit import helper, kernel
from ...results import Array
from ..layout import LABEL, LANES, PAD_X, PAD_Y
from .simd import claim, convert, greater, lesser, load, spread, store, where

FRACTION_BITS = 4  # of the 16-bit means
AROUND = ((-2, -1), (-1, 2), (2, 1), (1, -2), (-1, -1), (-1, 1), (1, 1), (1, -1))


@helper
def _repeat_edges(plane: Array, height: int, width: int) -> None:
    for row in range(PAD_Y, PAD_Y + height):
        store(plane, (row, 0), spread(plane[row, PAD_X], plane.dtype))
        store(plane, (row, PAD_X + width), spread(plane[row, PAD_X + width - 1], plane.dtype))
    for column in range(0, plane.shape[1], LANES):
        for row in range(PAD_Y):
            store(plane, (row, column), load(plane, (PAD_Y, column)))
            store(plane, (PAD_Y + height + row, column), load(plane, (PAD_Y + height - 1, column)))


@helper
def _halve(finer: Array, means: Array, height: int, width: int, shift: int) -> None:
    for y in range(height):
        top, bottom = finer[PAD_Y + 2 * y, PAD_X:], finer[PAD_Y + 2 * y + 1, PAD_X:]
        row = means[PAD_Y + y, PAD_X:]
        for x in range(width):
            total = np.int16(top[2 * x] + top[2 * x + 1] + bottom[2 * x] + bottom[2 * x + 1])
            row[x] = np.int16(total << (shift & 7)) >> 2
    _repeat_edges(means, height, width)


@helper
def _keep_detail(means: Array, detail: Array, height: int, width: int, level: int) -> None:
    for row in range(PAD_Y, PAD_Y + height):
        for column in range(PAD_X, PAD_X + width, LANES):
            here, total = load(means, (row, column)), spread(0, np.int16)
            for dy, dx in AROUND:
                total = total + load(means, (row + dy, column + dx))
            change = (here - (total >> 3)) >> max(FRACTION_BITS - level, 1)
            grey = where(here == 0, here, greater(lesser(change + 128, 255), 1))
            store(detail, (row, column), convert(grey, np.uint8))


@helper
def _copy(source: Array, target: Array) -> int:
    """Returns the mean of the pixels in view, in 1/16 grey levels."""
    total = seen = 0
    for y in range(source.shape[0]):
        given, row = source[y], target[PAD_Y + y, PAD_X:]
        for x in range(len(given)):
            row[x] = given[x]
        if y % 8 == 0:
            for x in range(len(given)):
                total += given[x]
                seen += given[x] != 0
    _repeat_edges(target, source.shape[0], source.shape[1])
    return 16 * total // max(seen, 1)


@kernel
def fill_pyramid(
    queue: Array,
    _: int,
    sources: tuple[Array, Array, Array, Array],
    count: int,
    images: tuple[Array, ...],
    means: tuple[Array, ...],
    depth: int,
    brightness: Array,
) -> None:
    """The first `count` of `sources`: the left and right images, then their labels.

    `images` and `means` are always MAX_LEVELS long, so that one compilation serves any `depth`.
    """
    while True:
        task = claim(queue)
        if task >= count:
            return
        eye, plane = task % 2, task // 2
        height, width = sources[task].shape
        brightness[task] = _copy(sources[task], images[0][eye, plane])
        for level in range(1, depth):
            finer, target = images[level - 1][eye, plane], images[level][eye, plane]
            height, width = (height + 1) // 2, (width + 1) // 2
            if plane == LABEL:
                for y in range(height):
                    given, row = finer[PAD_Y + 2 * y, PAD_X:], target[PAD_Y + y, PAD_X:]
                    for x in range(width):
                        row[x] = given[2 * x]
            else:
                if level == 1:
                    _halve(finer, means[level][eye], height, width, FRACTION_BITS)
                else:
                    _halve(means[level - 1][eye], means[level][eye], height, width, 0)
                _keep_detail(means[level][eye], target, height, width, level)
            _repeat_edges(target, height, width)
