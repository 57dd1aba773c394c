"""The smooth surface of the ground, which rocks and steps stand out of."""

import math

import cv2
import numpy as np

from .geometry import point_from_disparity, trusted_range_m
from .kernels.interface import Kernels
from .results import SURE, Array, Grid, Held, Match, Rig, Surface
from .settings import RoverSettings, Settings

FINEST_FOCAL_PX = 600  # finer sampling adds nothing to cells of centimetres
SLOPE_WINDOW_RADII = 1.7
SLOPE_OUTLIER_M = 0.2  # loose, so that a crater's rim counts and a boulder does not
WEAK_WINDOW_PX, WEAK_SPAN_M = 16, 0.8
NO_BODY = np.array([[0, 0, 0, 2.0]] * 2)
FIT_CELL_M = 0.2
FIT_WINDOWS_M = (3.0, 1.0)  # of a box filter that is applied twice
OUTLIER_HEIGHTS_M = (0.25, 0.1, 0.05, 0.04)  # for each round of the fit


def fit_surface(
    kernels: Kernels,
    match: Match,
    rig: Rig,
    local_from_camera: Array,
    grid: Grid,
    settings: Settings,
    rover_from_camera: Array | None,
    body_mask: Held | None,
) -> Surface:
    """The local frame is level, with its origin on the ground under the camera."""
    stride = max(1, round(rig.focal_px / FINEST_FOCAL_PX))
    range_m, rover = trusted_range_m(rig, settings), settings.rover
    disparity, confidence, _ = match.held
    points = kernels.reproject(
        disparity, stride, local_from_camera @ point_from_disparity(rig), range_m
    )
    sure = confidence[::stride, ::stride] >= SURE
    body = NO_BODY
    if rover_from_camera is not None and rover.body_width_m:
        body = _body_outline(rover_from_camera @ np.linalg.inv(local_from_camera), rover)
    kernels.drop_untrusted(points, sure, weak_range_m(rig, local_from_camera), body)
    if body_mask is not None:
        points[body_mask[::stride, ::stride]] = np.nan

    coarse = Grid(FIT_CELL_M, 2 * int(np.ceil(range_m / FIT_CELL_M)) + 2)
    count, z = kernels.mean_elevations(points, coarse)
    ground_m, slope_rad = _fit_planes(z, np.minimum(count, 1), SLOPE_WINDOW_RADII * rover.radius_m)
    ratio = grid.cell_m / coarse.cell_m
    shift = (coarse.cells - 1) / 2 - ratio * (grid.cells - 1) / 2
    slope_rad = cv2.warpAffine(
        slope_rad,
        np.array([[ratio, 0, shift], [0, ratio, shift]]),
        (grid.cells, grid.cells),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return Surface(
        stride,
        points,
        kernels.height_above(points, ground_m, coarse),
        sure,
        float(local_from_camera[2, 3]),
        grid,
        slope_rad,
    )


def weak_range_m(rig: Rig, local_from_camera: Array) -> float:
    """A weak match averages over a wide window, which farther off could span a whole pit.

    A row spans the square of its depth, over the focal length and the camera's height.
    """
    height_m, down = max(float(local_from_camera[2, 3]), 0), -float(local_from_camera[2, 2])
    depth_m = math.sqrt(WEAK_SPAN_M / WEAK_WINDOW_PX * rig.focal_y_px * height_m)
    return max(depth_m - height_m * down, 0) / math.sqrt(max(1 - down**2, 1e-6))


def _body_outline(rover_from_local: Array, rover: RoverSettings) -> Array:
    """2 x 4: takes the points above and below the body into the square from -1 to 1."""
    half_m = np.array([rover.body_front_m + rover.body_back_m, rover.body_width_m]).clip(1e-6) / 2
    centred = rover_from_local[:2].copy()
    centred[0, 3] -= (rover.body_front_m - rover.body_back_m) / 2
    return centred / half_m[:, None]


def _fit_planes(z: Array, seen: Array, slope_window_m: float) -> tuple[Array, Array]:
    """A plane around each cell, refitted without the cells that stand out of it.

    Returns its height, and the slope at the rover's scale. Under a boulder the narrow window has
    no cells left, and a trace of the wide one takes over.
    """
    ground_m, slope_rad = np.zeros_like(z), np.zeros_like(z)
    # The rover stands on the ground. Without that, a table top seen alone would pass for it.
    underfoot = (slice(len(z) // 2 - 1, len(z) // 2 + 1),) * 2
    z[underfoot], seen[underfoot] = 0, 10
    left, top, width, height = cv2.boundingRect(cv2.dilate(seen.astype(np.uint8), np.ones((3, 3))))
    part = slice(top, top + height), slice(left, left + width)
    z, seen = z[part], seen[part]
    y, x = (np.indices(z.shape) * FIT_CELL_M).astype(float)
    terms = np.stack([np.ones_like(x), x, y, z, x * x, x * y, y * y, x * z, y * z], axis=-1)

    def moments(weights: Array, window_m: float) -> Array:
        box = (max(round(window_m / FIT_CELL_M) | 1, 3),) * 2
        once = cv2.blur(terms * weights[..., None], box, borderType=cv2.BORDER_CONSTANT)
        return cv2.blur(once, box, borderType=cv2.BORDER_CONSTANT)

    def planes(sums: Array) -> tuple[Array, Array]:
        mx, my, mz, xx, xy, yy, xz, yz = np.moveaxis(
            sums[..., 1:] / sums[..., :1].clip(1e-12), -1, 0
        )
        xx, xy, yy = xx - mx * mx + 1e-4, xy - mx * my, yy - my * my + 1e-4
        xz, yz, determinant = xz - mx * mz, yz - my * mz, (xx * yy - xy * xy).clip(1e-12)
        along_x, along_y = (xz * yy - yz * xy) / determinant, (yz * xx - xz * xy) / determinant
        return mz + along_x * (x - mx) + along_y * (y - my), np.hypot(along_x, along_y)

    def weigh(fitted: Array, outlier_m: float) -> Array:
        """Hollows are rarer than rocks, so the ground follows them further."""
        off = np.where(z > fitted, z - fitted, (fitted - z) / 2) / outlier_m
        return seen / (1 + (off * off) ** 2)

    fitted, _ = planes(moments(seen, FIT_WINDOWS_M[0]))
    wide = moments(weigh(fitted, OUTLIER_HEIGHTS_M[0]), FIT_WINDOWS_M[0])
    fitted, _ = planes(wide)
    for outlier_m in OUTLIER_HEIGHTS_M[1:]:
        narrow = moments(weigh(fitted, outlier_m), FIT_WINDOWS_M[1]) + 0.02 * wide
        fitted, _ = planes(narrow)
    _, gradient = planes(moments(weigh(fitted, SLOPE_OUTLIER_M), slope_window_m) + 0.02 * narrow)
    ground_m[part], slope_rad[part] = fitted, np.arctan(gradient)
    return ground_m, slope_rad
