"""The smooth surface of the ground, which rocks and steps stand out of."""

import math

import cv2
import numpy as np

from .geometry import point_from_disparity, trusted_range_m
from .kernels.interface import Kernels
from .mapping import planes
from .results import SURE, Array, Grid, Held, Match, Rig, Surface
from .settings import RoverSettings, Settings

FINEST_FOCAL_PX = 600  # finer sampling adds nothing to cells of centimetres
SLOPE_WINDOW_RADII = 1.7
WEAK_WINDOW_PX, WEAK_SPAN_M = 16, 0.8
NO_BODY = np.array([[0, 0, 0, 2.0]] * 2)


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

    coarse = Grid(planes.CELL_M, 2 * int(np.ceil(range_m / planes.CELL_M)) + 2)
    count, z = kernels.mean_elevations(points, coarse)
    window_m = SLOPE_WINDOW_RADII * rover.radius_m
    ground_m, slope_rad = planes.fit_planes(z, np.minimum(count, 1), window_m)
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
