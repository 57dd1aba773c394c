"""The per-cell work on the fused layers, which stay on the host."""

import math

import numpy as np

from ..jit import inline, kernel
from ..kernels.layout import DOUBTFUL, Layer
from ..results import NO_LABEL, Array

VARIANCE_GROWTH = 1.7  # at each new view, so that old views give way
MAX_GAIN = 0.5  # so that one view cannot clear a plain hazard
PLAIN_SEVERITY, MAX_SEVERITY = 1.8, 2.2
NOISY_M = 0.015
BEARINGS = 180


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
            for layer in range(Layer.COUNT, len(view)):  # a prompt's share of the cell
                share, before = view[layer, row, column], layers[layer, row, column]
                layers[layer, row, column] = 1 if share >= 1 else before + gain * (share - before)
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
