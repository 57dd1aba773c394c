"""The point cloud that `points2` and `points.ply` share."""

import numpy as np

from .geometry import point_from_disparity
from .kernels.cpu import CpuKernels
from .kernels.cpu.points import pack_cloud
from .results import Array, Result

POINT = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("rgb", "<u4"), ("label", "<u4")])


def point_cloud(
    result: Result, frame_from_camera: Array | None = None, rows: slice = slice(0, None)
) -> Array:
    """A point for every pixel, NaN where there is no depth. The colour is the image's grey."""
    assert result.disparity is not None
    assert result.labels is not None
    matrix = point_from_disparity(result.rig)
    matrix[:, 3] += rows.start * matrix[:, 1]
    if frame_from_camera is not None:
        matrix = frame_from_camera @ matrix
    xyz = CpuKernels().reproject(result.disparity[rows], 1, matrix, np.inf)
    grey = np.ascontiguousarray(result.left[rows])
    return pack_cloud(xyz.view(np.uint32), grey, result.labels[rows]).view(POINT)[..., 0]
