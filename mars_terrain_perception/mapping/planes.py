"""A plane around each cell of a coarse grid, refitted without the cells that stand out of it."""

import math

import cv2
import numpy as np

from ..jit import kernel
from ..results import Array

CELL_M = 0.2
WINDOWS_M = (3.0, 1.0)  # of a box filter that is applied twice
OUTLIER_HEIGHTS_M = (0.25, 0.1, 0.05, 0.04)  # for each round of the fit
SLOPE_OUTLIER_M = 0.2  # loose, so that a crater's rim counts and a boulder does not
TRACE = 0.02  # of an earlier round's sums


def fit_planes(z: Array, seen: Array, slope_window_m: float) -> tuple[Array, Array]:
    """Each plane's height, and the slope at the rover's scale.

    Under a boulder the narrow window has no cells left, and a trace of the wide one takes over.
    """
    ground_m, slope_rad = np.zeros_like(z), np.zeros_like(z)
    # The rover stands on the ground. Without that, a table top seen alone would pass for it.
    underfoot = (slice(len(z) // 2 - 1, len(z) // 2 + 1),) * 2
    z[underfoot], seen[underfoot] = 0, 10
    left, top, width, height = cv2.boundingRect(cv2.dilate(seen.astype(np.uint8), np.ones((3, 3))))
    part = slice(top, top + height), slice(left, left + width)
    z, seen = z[part].astype(float), seen[part].astype(float)

    def moments(fitted: Array, outlier_m: float, window_m: float) -> Array:
        box = (max(round(window_m / CELL_M) | 1, 3),) * 2
        once = cv2.blur(_terms(z, seen, fitted, outlier_m), box, borderType=cv2.BORDER_CONSTANT)
        return cv2.blur(once, box, borderType=cv2.BORDER_CONSTANT)

    fitted, _ = _planes(moments(z, 1.0, WINDOWS_M[0]))
    wide = moments(fitted, OUTLIER_HEIGHTS_M[0], WINDOWS_M[0])
    fitted, _ = _planes(wide)
    for outlier_m in OUTLIER_HEIGHTS_M[1:]:
        narrow = cv2.scaleAdd(wide, TRACE, moments(fitted, outlier_m, WINDOWS_M[1]))
        fitted, _ = _planes(narrow)
    _, grade = _planes(
        cv2.scaleAdd(narrow, TRACE, moments(fitted, SLOPE_OUTLIER_M, slope_window_m))
    )
    ground_m[part], slope_rad[part] = fitted, np.arctan(grade)
    return ground_m, slope_rad


@kernel
def _terms(heights: Array, seen: Array, fitted: Array, outlier_m: float) -> Array:
    """Of weighted least squares. Hollows are rarer than rocks, so planes follow them further."""
    terms = np.empty((heights.shape[0], heights.shape[1], 9))
    for row in range(heights.shape[0]):
        for column in range(heights.shape[1]):
            x, y, z = column * CELL_M, row * CELL_M, heights[row, column]
            off = z - fitted[row, column]
            off = max(off, -off / 2) / outlier_m
            weight = seen[row, column] / (1 + (off * off) ** 2)
            for index, term in enumerate((1.0, x, y, z, x * x, x * y, y * y, x * z, y * z)):
                terms[row, column, index] = term * weight
    return terms


@kernel
def _planes(sums: Array) -> tuple[Array, Array]:
    """The height and the grade that each cell's sums of terms give."""
    heights, grades = np.empty(sums.shape[:2]), np.empty(sums.shape[:2])
    for row in range(sums.shape[0]):
        for column in range(sums.shape[1]):
            each = 1 / max(sums[row, column, 0], 1e-12)
            x, y, z = (
                each * sums[row, column, 1],
                each * sums[row, column, 2],
                each * sums[row, column, 3],
            )
            xx = each * sums[row, column, 4] - x * x + 1e-4
            xy = each * sums[row, column, 5] - x * y
            yy = each * sums[row, column, 6] - y * y + 1e-4
            xz, yz = each * sums[row, column, 7] - x * z, each * sums[row, column, 8] - y * z
            scale = 1 / max(xx * yy - xy * xy, 1e-12)
            along_x, along_y = (xz * yy - yz * xy) * scale, (yz * xx - xz * xy) * scale
            rise = along_x * (column * CELL_M - x) + along_y * (row * CELL_M - y)
            heights[row, column] = z + rise
            grades[row, column] = math.sqrt(along_x**2 + along_y**2)
    return heights, grades
