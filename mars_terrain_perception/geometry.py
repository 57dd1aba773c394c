"""How far a rig can be trusted, where its pixels lie, and the map frame under it."""

import numpy as np

from .kernels.interface import Kernels
from .results import Array, Ground, Held, Rig, to_host
from .settings import Settings

DISPARITY_NOISE_PX = 0.25
MAX_RANGE_ERROR_M = 0.15
MIN_STEP_PX = 8
MAX_GROUND_TILT_DEG = 65  # from the image's up; a plane that faces the camera more may be a wall


def trusted_range_m(rig: Rig, settings: Settings) -> float:
    """How far out a point falls in about the right cell, and a step at the limit shows."""
    resolved_m = rig.focal_px * settings.rover.max_step_m / MIN_STEP_PX
    return min(_placed_range_m(rig), resolved_m, settings.map.range_m)


def _placed_range_m(rig: Rig) -> float:
    return float(np.sqrt(MAX_RANGE_ERROR_M * rig.focal_px * rig.baseline_m / DISPARITY_NOISE_PX))


def point_from_disparity(rig: Rig) -> Array:
    """4 x 4: (column, row, disparity, 1) to a homogeneous point in the camera's frame."""
    matrix = np.zeros((4, 4))
    matrix[:3, [0, 1, 3]] = rig.ray_from_pixel * rig.focal_px * rig.baseline_m
    matrix[3, 2:] = 1, -rig.offset_px
    return matrix


def find_ground(
    kernels: Kernels,
    disparity: Held,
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
        stride = max(1, round(np.sqrt(rig.width * rig.height / 1500)))
        points = to_host(kernels.reproject(disparity, stride, point_from_disparity(rig), np.inf))
        points = points[points[..., 2] < _placed_range_m(rig)]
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
    picks = np.random.default_rng(0).choice(len(points), (3, 96), p=weights / weights.sum())
    a, b, c = points[picks]
    normals = np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
    normals *= -np.sign((normals * a).sum(axis=1, keepdims=True))
    heights = -(normals * a).sum(axis=1)
    inliers = (
        np.abs(np.einsum("ik,kj->ij", normals, points.T.copy()) + heights[:, None])
        < 0.015 * range_m
    )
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
