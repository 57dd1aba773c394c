"""From disparity to points, and from points to heights."""

import numpy as np

from ...jit import kernel
from ...results import Array


@kernel
def reproject(disparity: Array, stride: int, matrix: Array, range_m: float) -> Array:
    sampled = disparity[::stride, ::stride]
    points = np.empty((sampled.shape[0], sampled.shape[1], 3), np.float32)
    (xx, xy, xd, x1), (yx, yy, yd, y1), (zx, zy, zd, z1) = matrix[0], matrix[1], matrix[2]
    wd, w1, limit = matrix[3, 2], matrix[3, 3], np.float32(range_m) ** 2
    flat = points.reshape(len(points), -1)
    line = np.empty(sampled.shape[1], np.float32)
    for i in range(sampled.shape[0]):
        row = np.float32(i * stride)
        for j in range(len(line)):
            line[j] = sampled[i, j]
        for j in range(len(line)):  # apart from the strided reads, so that it becomes vector code
            column, d = np.float32(np.int32(j * stride)), line[j]
            scale = np.float32(1) / (wd * d + w1)
            x = (xx * column + xy * row + xd * d + x1) * scale
            y = (yx * column + yy * row + yd * d + y1) * scale
            z = (zx * column + zy * row + zd * d + z1) * scale
            kept = (scale > 0) & (scale < np.float32(np.inf)) & (x * x + y * y <= limit)
            blank = np.float32(0) if kept else np.float32(np.nan)
            flat[i, 3 * j], flat[i, 3 * j + 1], flat[i, 3 * j + 2] = x + blank, y + blank, z + blank
    return points


@kernel
def pack_cloud(xyz_bits: Array, grey: Array, labels: Array) -> Array:
    """Five words for each pixel, in one pass where NumPy would make five."""
    words = np.empty((grey.shape[0], grey.shape[1], 5), np.uint32)
    for i in range(grey.shape[0]):
        for j in range(grey.shape[1]):
            for axis in range(3):
                words[i, j, axis] = xyz_bits[i, j, axis]
            words[i, j, 3], words[i, j, 4] = grey[i, j] * 0x010101, labels[i, j]
    return words


@kernel
def drop_untrusted(points: Array, sure: Array, weak_range_m: float, body: Array) -> None:
    (ux, uy, uz, u1), (vx, vy, vz, v1) = body[0], body[1]
    flat = points.reshape(len(points), -1)
    for i in range(sure.shape[0]):
        for j in range(sure.shape[1]):  # with no branch, so that it becomes vector code
            x, y, z = flat[i, 3 * j], flat[i, 3 * j + 1], flat[i, 3 * j + 2]
            u, v = ux * x + uy * y + uz * z + u1, vx * x + vy * y + vz * z + v1
            weak = (not sure[i, j]) & (x * x + y * y > weak_range_m * weak_range_m)
            on_body = (abs(u) < np.float32(1)) & (abs(v) < np.float32(1))
            blank = np.float32(np.nan) if weak | on_body else np.float32(0)
            flat[i, 3 * j], flat[i, 3 * j + 1], flat[i, 3 * j + 2] = x + blank, y + blank, z + blank


@kernel
def mean_elevations(points: Array, cells: int, cell_m: float) -> Array:
    bins = np.zeros((2, cells, cells), np.float32)
    per_m, middle = np.float32(1 / cell_m), np.float32(cells / 2)
    for i in range(points.shape[0]):
        for j in range(points.shape[1]):
            x, y = points[i, j, 0] * per_m + middle, points[i, j, 1] * per_m + middle
            if 0 <= x < cells and 0 <= y < cells:
                bins[0, np.uint32(y), np.uint32(x)] += np.float32(1)
                bins[1, np.uint32(y), np.uint32(x)] += points[i, j, 2]
    bins[1] /= np.maximum(bins[0], np.float32(1))
    return bins


@kernel
def height_above(points: Array, ground_m: Array, cell_m: float) -> Array:
    heights, cells = np.empty((len(points), len(points[0])), np.float32), len(ground_m)
    per_m, middle, last = np.float32(1 / cell_m), np.float32((cells - 1) / 2), np.float32(cells - 2)
    flat, corners, zero = points.reshape(len(points), -1), ground_m.ravel(), np.float32(0)
    firsts = np.empty(heights.shape[1], np.uint32)
    shares = np.empty((2, len(firsts)), np.float32)
    for i in range(heights.shape[0]):
        for j in range(heights.shape[1]):  # apart from the lookups, so that it becomes vector code
            x, y = flat[i, 3 * j] * per_m + middle, flat[i, 3 * j + 1] * per_m + middle
            column = np.floor(min(x, last) if x > zero else zero)  # 0 for NaN too
            row = np.floor(min(y, last) if y > zero else zero)
            firsts[j] = np.int32(row) * cells + np.int32(column)
            shares[0, j], shares[1, j] = x - column, y - row
        for j in range(heights.shape[1]):
            first, u, v = firsts[j], shares[0, j], shares[1, j]
            second = np.uint32(first + cells)
            near = corners[first] + (corners[np.uint32(first + 1)] - corners[first]) * u
            far = corners[second] + (corners[np.uint32(second + 1)] - corners[second]) * u
            heights[i, j] = flat[i, 3 * j + 2] - near - (far - near) * v
    return heights
