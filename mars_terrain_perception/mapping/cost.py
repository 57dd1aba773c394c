"""One frame's cost map. Geometry sets a cell's cost, and a class can only raise it."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..errors import InputError
from ..kernels.cpu import CpuKernels
from ..kernels.layout import COUNT, GREATEST, LEAST, SUM
from ..results import LETHAL, MAX_GRADED_COST, UNKNOWN, Array, CostMap, Grid, Surface
from ..settings import MapSettings, RoverSettings

STEP_WINDOW_M = 0.3
ROUGHNESS_WINDOW_M = 0.5


def class_costs(classes: Sequence[str], settings: MapSettings) -> Array:
    """By class id. A pixel with no label adds nothing to the cost of its geometry."""
    table = np.zeros(256, np.float32)
    for label, name in enumerate(classes):
        if name not in settings.classes:
            raise InputError(f"the model's class '{name}' has no cost: set map.classes.{name}.cost")
        table[label] = settings.classes[name].cost
    return table


def unknown_map(grid: Grid) -> CostMap:
    return CostMap(np.full((grid.cells, grid.cells), UNKNOWN, np.uint8), grid)


def traverse_cost(
    kernels: CpuKernels, surface: Surface, labels: Array, costs: Array, rover: RoverSettings
) -> CostMap:
    """Each measure is a share of the rover's limit, and the greatest counts."""
    grid = surface.grid

    def window(side_m: float) -> tuple[int, int]:
        side = max(round(side_m / grid.cell_m) | 1, 3)
        return side, side

    bins = kernels.bin_into_cells(surface.points, surface.height_m, grid)
    count, total, least, greatest = (bins[..., i] for i in (COUNT, SUM, LEAST, GREATEST))
    seen = count > 0
    lowest_near = cv2.erode(least, np.ones(window(STEP_WINDOW_M), np.uint8))
    step_m = np.maximum(greatest - np.minimum(lowest_near, 0), -least)

    relief = (total / count.clip(1)) ** 2
    share = cv2.blur(seen.astype(np.float32), window(ROUGHNESS_WINDOW_M))
    roughness_m = np.sqrt(cv2.blur(relief, window(ROUGHNESS_WINDOW_M)).clip(0) / share.clip(1e-3))

    of_points = cv2.LUT(np.ascontiguousarray(labels[:: surface.stride, :: surface.stride]), costs)
    classes = kernels.bin_into_cells(surface.points, of_points, grid)
    severity = np.maximum.reduce(
        [
            step_m / rover.max_step_m,
            surface.slope_rad / np.radians(rover.max_slope_deg),
            roughness_m / rover.max_roughness_m,
            np.where(classes[..., GREATEST] >= 1, 1, classes[..., SUM] / count.clip(1)),
        ]
    )
    graded = np.where(severity < 1, np.rint(severity * MAX_GRADED_COST), LETHAL)
    return CostMap(np.where(seen, graded, UNKNOWN).astype(np.uint8), grid)
