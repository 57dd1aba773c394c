"""Where the ground is: the map frame, and the smooth surface that rocks and steps stand out of."""

import cv2
import numpy as np

from .kernels.cpu import CpuKernels
from .kernels.layout import COUNT, SUM
from .results import SURE, Array, Grid, Ground, Match, Rig, Surface
from .settings import MapSettings, RoverSettings

DISPARITY_NOISE_PX = 0.25
MAX_RANGE_ERROR_M = 0.15
MAX_GROUND_TILT_DEG = 65  # from the image's up; a plane that faces the camera more may be a wall
FIT_CELL_M = 0.2
FIT_WINDOWS_M = (3.0, 1.0)  # of a box filter that is applied twice
OUTLIER_HEIGHTS_M = (0.25, 0.1, 0.05, 0.04)  # for each round of the fit


def trusted_range_m(rig: Rig) -> float:
    """How far out a point still falls in about the right cell."""
    return float(np.sqrt(MAX_RANGE_ERROR_M * rig.focal_px * rig.baseline_m / DISPARITY_NOISE_PX))


def point_from_disparity(rig: Rig) -> Array:
    """4 x 4: (column, row, disparity, 1) to a homogeneous point in the camera's frame."""
    matrix = np.zeros((4, 4))
    matrix[:3, [0, 1, 3]] = rig.ray_from_pixel * rig.focal_px * rig.baseline_m
    matrix[3, 2:] = 1, -rig.offset_px
    return matrix


def find_ground(
    kernels: CpuKernels,
    disparity: Array,
    rig: Rig,
    rover_from_camera: Array | None,
    up: tuple[float, ...] | None,
) -> Ground | None:
    """`up` is as in StereoFrame. None where nothing says where the ground is."""
    gravity = None if up is None else np.array(up)
    if rover_from_camera is not None:
        plane: Array | None = -rover_from_camera[2]
        gravity = None if gravity is None else gravity @ rover_from_camera[:3, :3]
    else:
        stride = max(1, round(np.sqrt(disparity.size / 3000)))
        points = kernels.reproject(disparity, stride, point_from_disparity(rig), np.inf)
        points = points[points[..., 2] < trusted_range_m(rig)]
        plane = _nearest_plane(points, np.array([0, -1, 0]) if gravity is None else gravity)
    if plane is None:
        return None
    z = plane[:3] if gravity is None else gravity / np.linalg.norm(gravity)
    ahead = np.array([0, 0, 1]) if abs(z[2]) < 0.98 else np.array([0, -1, 0])
    y = np.cross(z, ahead) / np.linalg.norm(np.cross(z, ahead))
    pose = np.eye(4)
    pose[:3, :3], pose[2, 3] = [np.cross(y, z), y, z], plane[3] / (plane[:3] @ z)
    source = "ground_fit" if rover_from_camera is None else "rover_frame"
    return Ground(pose, source if gravity is None else "attitude")


def _nearest_plane(points: Array, about_up: Array) -> Array | None:
    """The unit normal and the camera's height, by RANSAC with more weight on near points."""
    if len(points) < 50:
        return None
    points = points.astype(float)
    range_m = np.linalg.norm(points, axis=1)
    weights = np.minimum(np.quantile(range_m, 0.3) / range_m, 1) ** 3
    picks = np.random.default_rng(0).choice(len(points), (3, 128), p=weights / weights.sum())
    a, b, c = points[picks]
    normals = np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
    normals *= -np.sign((normals * a).sum(axis=1, keepdims=True))
    heights = -(normals * a).sum(axis=1)
    inliers = np.abs(normals @ points.T + heights[:, None]) < 0.015 * range_m
    level = normals @ about_up > np.cos(np.radians(MAX_GROUND_TILT_DEG))
    support = (inliers @ weights) * level
    best = int(support.argmax())
    if support[best] < 0.25 * weights.sum():
        return None
    chosen = weights * inliers[best]
    normal = np.linalg.eigh(np.cov(points.T, aweights=chosen))[1][:, 0]
    normal *= np.sign(normal @ normals[best])
    if normal @ about_up < np.cos(np.radians(MAX_GROUND_TILT_DEG)):
        return None
    return np.append(normal, -normal @ np.average(points, axis=0, weights=chosen))


def map_grid(settings: MapSettings) -> Grid:
    return Grid(settings.cell_m, 2 * round(settings.range_m / settings.cell_m))


def fit_surface(
    kernels: CpuKernels,
    match: Match,
    rig: Rig,
    ground: Ground,
    settings: MapSettings,
    body: tuple[Array, RoverSettings] | None,
) -> Surface:
    """`body` is rover_from_camera and the rover's size, where both are known."""
    stride = max(
        1, round(rig.focal_px / 600)
    )  # finer sampling adds nothing to cells of centimetres
    range_m = min(trusted_range_m(rig), settings.range_m)
    matrix = ground.map_from_camera @ point_from_disparity(rig)
    points = kernels.reproject(match.disparity, stride, matrix, range_m)
    # A weak match has about four times the error, and so half the range.
    sure = match.confidence[::stride, ::stride] >= SURE
    points[~sure & (points[..., 0] ** 2 + points[..., 1] ** 2 > trusted_range_m(rig) ** 2 / 4)] = (
        np.nan
    )
    if body:
        _remove_body(points, body[0] @ np.linalg.inv(ground.map_from_camera), body[1])

    grid, coarse = (
        map_grid(settings),
        Grid(FIT_CELL_M, 2 * int(np.ceil(settings.range_m / FIT_CELL_M))),
    )
    bins = kernels.bin_into_cells(points, points[..., 2], coarse)
    ground_m, slope_rad = _fit_planes(
        bins[..., SUM] / bins[..., COUNT].clip(1), (bins[..., COUNT] > 0).astype(np.float32)
    )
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
        stride, points, kernels.height_above(points, ground_m, coarse), sure, grid, slope_rad
    )


def _remove_body(points: Array, rover_from_map: Array, rover: RoverSettings) -> None:
    x, y, _ = cv2.split(cv2.transform(points, rover_from_map[:3]))
    inside = (
        (x < rover.body_front_m) & (x > -rover.body_back_m) & (np.abs(y) < rover.body_width_m / 2)
    )
    points[inside] = np.nan


def _fit_planes(z: Array, seen: Array) -> tuple[Array, Array]:
    """A plane around each cell, refitted without the cells that stand out of it.

    Returns its height and slope there. Under a boulder the narrow window has no cells left,
    and a trace of the wide one takes over.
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
        box = (round(window_m / FIT_CELL_M) | 1,) * 2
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
    fitted, gradient = planes(wide)
    for outlier_m in OUTLIER_HEIGHTS_M[1:]:
        fitted, gradient = planes(moments(weigh(fitted, outlier_m), FIT_WINDOWS_M[1]) + 0.02 * wide)
    ground_m[part], slope_rad[part] = fitted, np.arctan(gradient)
    return ground_m, slope_rad
