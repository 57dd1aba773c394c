"""What one frame says of each cell. Each measure is a share of a limit; the greatest counts."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..errors import InputError
from ..geometry import DISPARITY_NOISE_PX
from ..kernels.interface import Kernels
from ..kernels.layout import DOUBTFUL, Bin, Layer
from ..results import NO_LABEL, Array, Grid, Held, Rig, Surface
from ..settings import MapSettings, RoverSettings

STEP_WINDOW_M = 0.3
ROUGHNESS_WINDOW_M = 0.5
ROUGHNESS_CAP = 1.5  # times the limit, for one cell: a lone rock is a step, not rough ground
UNDERSTATED_PX = 4.0  # matching rounds a rock's top off by up to this much
SLOPE_MARGIN_DEG = 2.0
WEAK_NOISE_PX = 1.2  # added where no match is sure
HEIGHT_NOISE_M = 0.005  # at the least
AROUND = np.ones((3, 3), np.uint8)


def class_costs(classes: Sequence[str], settings: MapSettings) -> Array:
    """By class id, and last for no label, which adds nothing to the cost of the geometry."""
    table = np.zeros(len(classes) + 1, np.float32)
    for label, name in enumerate(classes):
        if name not in settings.classes:
            raise InputError(f"the model's class '{name}' has no cost: set map.classes.{name}.cost")
        table[label] = settings.classes[name].cost
    return table


def measure_cells(
    kernels: Kernels,
    surface: Surface,
    rig: Rig,
    labels: Held,
    costs: Array,
    rover: RoverSettings,
    masks: Sequence[Held],
) -> tuple[Array, tuple[slice, slice]]:
    """The frame's layers, then each mask's share of a cell, within the window that it sees.

    A hazard that noise could explain is DOUBTFUL: neither lethal nor drivable.
    """
    grid, grade = surface.grid, float(np.tan(np.radians(rover.max_slope_deg)))
    sampled = labels[:: surface.stride, :: surface.stride]
    bins = kernels.bin_frame(surface, sampled, len(costs) - 1, rover.max_step_m, grade)
    left, top, width, height = cv2.boundingRect((bins[..., Bin.COUNT] > 0).view(np.uint8))
    window = slice(max(top - 2, 0), top + height + 2), slice(max(left - 2, 0), left + width + 2)
    bins = np.ascontiguousarray(np.moveaxis(bins[window], -1, 0))
    seen, count = bins[Bin.COUNT] > 0, bins[Bin.COUNT].clip(1)
    axis_m = (np.arange(grid.cells, dtype=np.float32) + 0.5) * grid.cell_m + grid.corner_m[0]
    elevation_m = bins[Bin.ELEVATION] / count
    below_m = np.abs(surface.camera_height_m - elevation_m)
    range_m = np.sqrt(axis_m[window[1]] ** 2 + axis_m[window[0], None] ** 2 + below_m**2)
    weak = 1 - _mean(bins[Bin.SURE_COUNT] / count, seen, _box(STEP_WINDOW_M, grid))
    metres_per_px = range_m * np.maximum(below_m, 0.2) / (rig.focal_px * rig.baseline_m)
    sight = _Sight(
        weak=weak,
        noise_m=metres_per_px * (DISPARITY_NOISE_PX + WEAK_NOISE_PX * weak),
        understated_m=UNDERSTATED_PX * range_m / rig.focal_px,
        level_count=(grid.cell_m * rig.focal_px / surface.stride) ** 2 * below_m / range_m**3,
    )
    severity, certain = _severity(bins, surface.slope_rad[window], sight, grid, rover)

    view = np.zeros((Layer.COUNT + len(masks), *seen.shape), np.float32)
    view[Layer.SEVERITY], view[Layer.VARIANCE] = severity, sight.noise_m**2 + HEIGHT_NOISE_M**2
    votes = bins[Bin.VOTES :]
    forbidden, commonest = votes[costs >= 1].any(axis=0), votes.argmax(axis=0)
    view[Layer.CLASS_COST] = np.maximum(np.einsum("c,cij->ij", costs, votes) / count, forbidden)
    view[Layer.LABEL] = np.where(commonest < len(votes) - 1, commonest, NO_LABEL)
    view[Layer.HEIGHT] = elevation_m
    for layer, mask in enumerate(masks, Layer.COUNT):
        sampled = mask[:: surface.stride, :: surface.stride]
        voted = kernels.bin_frame(surface, sampled, 1, rover.max_step_m, grade)
        view[layer] = voted[window][..., Bin.VOTES + 1] / count
    _bridge_gaps(view, seen)
    view[Layer.SEVERITY][(view[Layer.SEVERITY] >= 1) & ~(seen & certain)] = DOUBTFUL
    # From farther off, matching may have laid ground across what is now seen to be a hollow.
    hidden = (bins[Bin.HIDDEN] > 0) & np.isnan(view[Layer.SEVERITY])
    view[Layer.SEVERITY][hidden] = DOUBTFUL
    view[Layer.VARIANCE][hidden] = (metres_per_px[hidden] * DISPARITY_NOISE_PX) ** 2
    return view, window


@dataclass(frozen=True)
class _Sight:
    """How well each cell is seen."""

    weak: Array  # the share of the matches around it that are not sure
    noise_m: Array  # of a height
    understated_m: Array
    level_count: Array  # the points that level ground would give it


def _severity(
    bins: Array, slope_rad: Array, sight: _Sight, grid: Grid, rover: RoverSettings
) -> tuple[Array, Array]:
    """The greatest measure, and whether any is over its limit beyond doubt."""
    count, noise_m = bins[Bin.COUNT].clip(1), sight.noise_m
    limit_m = rover.max_step_m - np.minimum(sight.understated_m, rover.max_step_m / 2)
    unsettled_m = (0.95 * rover.max_step_m - limit_m).clip(0)  # until a nearer look

    def step(top: Array, low: Array) -> Array:
        below = cv2.erode(low, np.ones(_box(STEP_WINDOW_M, grid), np.uint8)) + 2 * noise_m
        return np.maximum(top - np.minimum(below, 0), -low) / limit_m

    any_step, sure_step = (
        step(bins[Bin.TOP], bins[Bin.LOW]),
        step(bins[Bin.SURE_TOP], bins[Bin.SURE_LOW]),
    )
    limit_rad = math.radians(max(rover.max_slope_deg - SLOPE_MARGIN_DEG, 0.5))
    slope = slope_rad / limit_rad
    relief = np.minimum((bins[Bin.HEIGHT] / count / rover.max_roughness_m) ** 2, ROUGHNESS_CAP**2)
    roughness = np.sqrt(_mean(relief, bins[Bin.COUNT] > 0, _box(ROUGHNESS_WINDOW_M, grid)).clip(0))
    measures = (  # each with the share of it that noise could explain
        (any_step, (4 * noise_m + unsettled_m) / limit_m),
        (sure_step, ((1 + 5 * sight.weak) * noise_m + unsettled_m) / limit_m),
        (-bins[Bin.SURE_LOW] / limit_m, 2 * noise_m / limit_m),
        (slope, noise_m / (rover.radius_m * limit_rad)),
        (roughness, noise_m / rover.max_roughness_m),
        (1.5 * bins[Bin.DROP], 0),
    )
    # Matching smears a rock's top over the ground hidden behind it, but thinly: a real face gets
    # more points than level ground would.
    smeared = (count < 0.5 * sight.level_count) & (bins[Bin.TOP] > -bins[Bin.LOW])
    smeared &= (slope < 1) & (bins[Bin.DROP] == 0)
    certain = functools.reduce(np.maximum, (value - doubt for value, doubt in measures)) >= 1
    return functools.reduce(np.maximum, (value for value, _ in measures)), certain & ~smeared


def _box(side_m: float, grid: Grid) -> tuple[int, int]:
    side = max(round(side_m / grid.cell_m) | 1, 3)
    return side, side


def _mean(values: Array, seen: Array, box: tuple[int, int]) -> Array:
    return cv2.blur(values, box) / cv2.blur(seen.astype(np.float32), box).clip(1e-3)


def _bridge_gaps(view: Array, seen: Array) -> None:
    """Far rows of pixels fall more than a cell apart, and each pebble hides a little ground.

    A gap of up to two cells takes the worst of its neighbours. All other unseen cells get NaN.
    """
    closed = cv2.erode(cv2.dilate(seen.view(np.uint8), AROUND), AROUND, borderValue=(0,)) > 0
    shares = range(Layer.COUNT, len(view))
    for layer in (Layer.HEIGHT, Layer.VARIANCE, Layer.SEVERITY, Layer.CLASS_COST, *shares):
        worst = cv2.dilate(np.where(seen, view[layer], -np.inf), AROUND)
        view[layer] = np.where(seen, view[layer], worst)
    view[Layer.LABEL][~seen] = NO_LABEL
    view[:, ~(closed | seen)] = np.nan
