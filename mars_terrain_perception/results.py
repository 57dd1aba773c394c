"""What the stages hand to each other, and to the user."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]

NO_LABEL = 255
SURE = 96
MAX_GRADED_COST, LETHAL, UNKNOWN = 98, 100, 255  # Nav2 reads 99 as "inscribed"


@dataclass(frozen=True)
class Rig:
    """A rectified stereo camera. Its frame is the left eye's: x right, y down, z ahead."""

    width: int
    height: int
    focal_px: float
    focal_y_px: float
    cx: float
    cy: float
    baseline_m: float
    offset_px: float = 0.0  # cx of the left eye minus the right's: the disparity at infinity

    @property
    def ray_from_pixel(self) -> Array:
        """Takes (column, row, 1) to the point at a depth of 1 m."""
        matrix = [[self.focal_px, 0, self.cx], [0, self.focal_y_px, self.cy], [0, 0, 1]]
        return np.linalg.inv(np.array(matrix))

    def depth_m(self, disparity: Array) -> Array:
        """NaN where there is no match, or the match is at infinity."""
        parallax = disparity - np.float32(self.offset_px)
        parallax[parallax <= 0] = np.nan
        return np.float32(self.focal_px * self.baseline_m) / parallax


@dataclass(frozen=True)
class Match:
    disparity: Array  # float32, x_left - x_right, NaN = no match
    confidence: Array  # uint8: 0 without a match; under SURE, matched weakly or at a coarser level
    reason: Array  # uint8: a Reason, 0 where there is a match
    row_offset_px: float  # right row minus left row: calibration drift, which matching allows for

    @property
    def density(self) -> float:
        return 1 - int(np.count_nonzero(self.reason)) / self.reason.size


@dataclass(frozen=True)
class Ground:
    """The map frame: odom, or with no pose the ground under the left camera, x ahead and z up."""

    map_from_camera: Array  # 4 x 4
    up_source: (
        str  # "pose" and "attitude" are gravity's; "rover_frame" and "ground_fit" are the ground's
    )


@dataclass(frozen=True)
class Grid:
    """A square of square cells. Arrays on it are indexed [y, x]."""

    cell_m: float
    cells: int  # along each side
    centre_m: tuple[float, float] = (0.0, 0.0)

    @property
    def corner_m(self) -> tuple[float, float]:
        """The outer corner of cell [0, 0]."""
        half_m = self.cells * self.cell_m / 2
        return self.centre_m[0] - half_m, self.centre_m[1] - half_m

    def cell_at(self, x_m: float, y_m: float) -> tuple[int, int]:
        column, row = np.subtract((x_m, y_m), self.corner_m) // self.cell_m
        return int(row), int(column)

    def centres_m(self, cells: Array) -> Array:
        """x and y for rows of (row, column)."""
        return (cells[..., ::-1] + 0.5) * self.cell_m + self.corner_m


@dataclass(frozen=True)
class Surface:
    """One frame's points, level and from the ground under the camera, and the smooth ground."""

    stride: int  # the points are those of every stride-th row and column
    points: Array  # float32 [row, column, xyz], NaN where unmatched, too far or on the rover
    height_m: Array  # float32 [row, column], above the local ground
    sure: Array  # bool [row, column], where the confidence is at least SURE
    camera_height_m: float
    grid: Grid
    slope_rad: Array  # of the local ground, on the grid


@dataclass(frozen=True)
class Rock:
    position_m: tuple[float, float, float]  # map frame: the middle of its footprint, on the ground
    width_m: float  # across the line of sight
    height_m: float  # above the local ground
    box_px: tuple[int, int, int, int]  # left, top, width, height in the rectified left image
    id: int = 0  # stable over frames that have a pose


@dataclass(frozen=True)
class CostMap:
    cost: Array  # uint8 on the grid: 0 to MAX_GRADED_COST, LETHAL or UNKNOWN
    grid: Grid
    height_m: Array  # in the map frame; this and the layers below are NaN or NO_LABEL where unknown
    variance_m2: Array
    labels: Array
    age_s: Array


@dataclass(frozen=True)
class Path:
    poses: Array  # rows of x, y and heading in the map frame, from the rover on
    status: str  # "complete", "partial" where the seen ground ends first, or "none"
    message: str

    @property
    def length_m(self) -> float:
        return float(np.hypot(*np.diff(self.poses[:, :2], axis=0).T).sum())


@dataclass(frozen=True)
class Result:
    """One frame's outputs. Those that were not asked for are None."""

    rig: Rig
    left: Array  # rectified, 8-bit grey; 0 outside the view
    right: Array
    disparity_range: tuple[int, int]  # searched, both ends included
    trusted_range_m: float  # rocks and the map go no farther
    classes: list[str]
    timings_ms: dict[str, float]
    labels: Array | None = None  # uint8 indices into `classes`, or NO_LABEL
    match: Match | None = None
    ground: Ground | None = None  # None too where none was found; the map is then all unknown
    rocks: list[Rock] | None = None  # nearest first
    cost_map: CostMap | None = None
    warnings: tuple[str, ...] = ()

    @property
    def disparity(self) -> Array | None:
        return self.match.disparity if self.match else None
