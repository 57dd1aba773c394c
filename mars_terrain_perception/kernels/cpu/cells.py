"""From a frame's points to the map's cells, and from those into the fused layers."""

import math

import numpy as np

from ...jit import inline, kernel
from ...results import NO_LABEL, Array
from ..layout import DOUBTFUL, Bin, Layer

HIDDEN_M = 0.35  # a longer stretch of ground that no pixel falls on may be a pit
MAX_SKIPPED = 4  # rows; more have failed to match, and hide nothing
SUNK_M = 0.04
VARIANCE_GROWTH = 1.7  # at each new view, so that old views give way
MAX_GAIN = 0.5  # so that one view cannot clear a plain hazard
PLAIN_SEVERITY, MAX_SEVERITY = 1.8, 2.2
NOISY_M = 0.015
BEARINGS = 180


@kernel
def bin_frame(
    points: Array,
    heights: Array,
    sure: Array,
    labels: Array,
    costs: Array,
    cells: int,
    cell_m: float,
) -> Array:
    """[row, column, Bin]."""
    bins = np.zeros((cells, cells, Bin.FIELDS), np.float32)
    per_m, middle = np.float32(1 / cell_m), np.float32(cells / 2)
    for i in range(heights.shape[0]):
        for j in range(heights.shape[1]):
            x, y = points[i, j, 0] * per_m + middle, points[i, j, 1] * per_m + middle
            if not (0 <= x < cells and 0 <= y < cells):
                continue
            row, column, height, label = np.uint32(y), np.uint32(x), heights[i, j], labels[i, j]
            bins[row, column, Bin.COUNT] += np.float32(1)
            bins[row, column, Bin.ELEVATION] += points[i, j, 2]
            bins[row, column, Bin.HEIGHT] += height
            bins[row, column, Bin.LOW] = min(bins[row, column, Bin.LOW], height)
            bins[row, column, Bin.TOP] = max(bins[row, column, Bin.TOP], height)
            if sure[i, j]:
                bins[row, column, Bin.SURE_COUNT] += np.float32(1)
                bins[row, column, Bin.SURE_LOW] = min(bins[row, column, Bin.SURE_LOW], height)
                bins[row, column, Bin.SURE_TOP] = max(bins[row, column, Bin.SURE_TOP], height)
            bins[row, column, Bin.COST] += costs[label]
            if costs[label] >= 1:
                bins[row, column, Bin.FORBIDDEN] = 1
            if bins[row, column, Bin.LEAD] == 0:  # a running vote for the majority
                bins[row, column, Bin.LABEL] = label
            bins[row, column, Bin.LEAD] += np.float32(
                1 if bins[row, column, Bin.LABEL] == label else -1
            )
    return bins


@kernel
def mark_drops(
    points: Array,
    heights: Array,
    sure: Array,
    bins: Array,
    cell_m: float,
    step_m: float,
    grade: float,
) -> None:
    """Going up each column, look at each stretch of hidden ground that no rock explains.

    Its near edge is a drop if the sight line itself falls too steeply. Its far side is a pit's
    wall if it lies below the ground.
    """
    before = np.full((heights.shape[1], 5), np.nan, np.float32)
    for i in range(heights.shape[0] - 1, -1, -1):
        for j in range(heights.shape[1]):
            x, y, z, height = points[i, j, 0], points[i, j, 1], points[i, j, 2], heights[i, j]
            if np.isnan(x):
                continue
            near_x, near_y, near_z, near_height = (
                before[j, 0],
                before[j, 1],
                before[j, 2],
                before[j, 3],
            )
            before[j, 0], before[j, 1], before[j, 2], before[j, 3] = x, y, z, height
            skipped, before[j, 4] = before[j, 4] - i, i
            gap2 = (x - near_x) ** 2 + (y - near_y) ** 2
            if not (
                gap2 > HIDDEN_M**2
                and near_height < SUNK_M
                and sure[i, j]
                and skipped <= MAX_SKIPPED
            ):
                continue
            steep = near_z - z > max(step_m, grade * math.sqrt(gap2))
            steps = int(math.sqrt(gap2) / cell_m) + 1
            for step in range(steps + 1):
                row = int((near_y + (y - near_y) * step / steps) / cell_m + len(bins) / 2)
                column = int((near_x + (x - near_x) * step / steps) / cell_m + len(bins) / 2)
                if 0 <= row < len(bins) and 0 <= column < len(bins):
                    bins[row, column, Bin.HIDDEN] = 1
                    if (step == 0 and steep) or (step == steps and height < -SUNK_M):
                        bins[row, column, Bin.DROP] = 1


@kernel
def fuse(layers: Array, view: Array, surrounded: Array) -> None:
    """Blend one frame's `view`, laid out as the `layers` are, into them.

    A hazard counts at once, unless it is slight, noisy and on ground seen to be free: that makes
    the cell unknown, for the next view to settle. A hazard fades only where the cells around it
    are seen too, since a view's edge may cut it off and leave the ground beside it.
    """
    for row in range(view.shape[1]):
        for column in range(view.shape[2]):
            severity = min(view[Layer.SEVERITY, row, column], np.float32(MAX_SEVERITY))
            if np.isnan(view[Layer.SEVERITY, row, column]):
                continue
            old, noise = layers[Layer.SEVERITY, row, column], view[Layer.VARIANCE, row, column]
            no_worse = noise < layers[Layer.VARIANCE, row, column] * VARIANCE_GROWTH
            slight = 1 <= severity < PLAIN_SEVERITY and old < 1 and noise > NOISY_M**2
            if severity == DOUBTFUL or slight:
                if old < 1 and (no_worse or slight):
                    layers[:, row, column] = np.nan
                continue
            layers[Layer.AGE, row, column] = 0
            if np.isnan(old):
                layers[:, row, column] = view[:, row, column]
                layers[Layer.SEVERITY, row, column] = severity
                continue
            variance = layers[Layer.VARIANCE, row, column] * VARIANCE_GROWTH
            gain = variance / (variance + noise)
            layers[Layer.VARIANCE, row, column] = gain * noise
            for layer in (Layer.HEIGHT, Layer.CLASS_COST):
                layers[layer, row, column] += gain * (
                    view[layer, row, column] - layers[layer, row, column]
                )
            if view[Layer.CLASS_COST, row, column] >= 1:
                layers[Layer.CLASS_COST, row, column] = 1
            if gain > 0.3 and view[Layer.LABEL, row, column] != NO_LABEL:
                layers[Layer.LABEL, row, column] = view[Layer.LABEL, row, column]
            if severity >= max(old, 1):
                layers[Layer.SEVERITY, row, column] = severity
            elif severity > old or surrounded[row, column]:
                layers[Layer.SEVERITY, row, column] = old + min(gain, MAX_GAIN) * (severity - old)


@inline
def _applied(row: Array, x: float, y: float, z: float) -> float:
    return row[0] * x + row[1] * y + row[2] * z + row[3]


@kernel
def forget_blocked(
    layers: Array, cell_m: float, projection: Array, blocked: Array, range_m: float
) -> None:
    """Free cells that lie behind `blocked` pixels become unknown, and so do those on the way there.

    `projection` takes (x, y, height, 1), from the map's middle, to those pixels.
    """
    middle, farthest = (layers.shape[1] - 1) / 2, np.zeros(BEARINGS + 1)
    for erasing in (False, True):
        for row, column in np.ndindex(layers.shape[1:]):
            x, y, z = (
                (column - middle) * cell_m,
                (row - middle) * cell_m,
                layers[Layer.HEIGHT, row, column],
            )
            if not (layers[Layer.SEVERITY, row, column] < 1 and x * x + y * y < range_m**2):
                continue
            bearing, distance = (
                int((math.atan2(y, x) / math.tau + 0.5) * BEARINGS),
                math.hypot(x, y),
            )
            if erasing:
                if distance <= farthest[bearing] and layers[Layer.AGE, row, column] != 0:
                    layers[:, row, column] = np.nan
                continue
            depth = _applied(projection[2], x, y, z)
            u = _applied(projection[0], x, y, z) / depth
            v = _applied(projection[1], x, y, z) / depth
            inside = depth > 0 and 0 <= u < blocked.shape[1] and 0 <= v < blocked.shape[0]
            if inside and blocked[int(v), int(u)]:
                farthest[bearing] = max(farthest[bearing], distance)
