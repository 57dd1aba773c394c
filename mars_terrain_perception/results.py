"""What the stages hand to each other, and to the user."""

import functools
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Held = Any  # an array where the kernels keep theirs: NumPy's on the CPU, a torch tensor on a GPU
Value = TypeVar("Value")

NO_LABEL = 255
SURE = 96
MAX_GRADED_COST, LETHAL, UNKNOWN = 98, 100, 255  # Nav2 reads 99 as "inscribed"


def to_host(array: Held) -> Array:
    return array.cpu().numpy() if hasattr(array, "cpu") else array


class _FetchedOnUse(Generic[Value]):
    """A dataclass's field that takes a Held array, and copies it to the host when first read."""

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __set__(self, instance: object, value: Held) -> None:
        vars(instance)[self._name] = value

    def __get__(self, instance: object, _: type) -> Value:
        if instance is None:
            raise AttributeError("the field has no default")
        fields = vars(instance)
        fields[self._name] = to_host(fields[self._name])
        return fields[self._name]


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
        np.copyto(parallax, np.nan, where=parallax <= 0)
        return np.divide(np.float32(self.focal_px * self.baseline_m), parallax, out=parallax)


@dataclass(frozen=True)
class Match:
    """Confidence is 0 without a match, and under SURE for a weak one or a coarser level's."""

    disparity: _FetchedOnUse[Array] = _FetchedOnUse()  # float32, x_left - x_right, NaN = no match
    confidence: _FetchedOnUse[Array] = _FetchedOnUse()  # uint8
    reason: _FetchedOnUse[Array] = _FetchedOnUse()  # uint8: a Reason, 0 where there is a match
    row_offset_px: float = 0.0  # right row minus left: calibration drift, which matching allows for

    @property
    def held(self) -> tuple[Held, Held, Held]:
        """The three arrays where they lie, for the stages that follow."""
        return vars(self)["disparity"], vars(self)["confidence"], vars(self)["reason"]

    @functools.cached_property
    def density(self) -> float:
        reason = self.held[2]
        failed = np.count_nonzero(reason) if isinstance(reason, np.ndarray) else reason.bool().sum()
        return 1 - int(failed) / (reason.shape[0] * reason.shape[1])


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

    def cells_at(self, points_m: Array) -> tuple[Array, Array]:
        """The rows and columns under those points that are on the grid."""
        cells = ((points_m[:, :2] - self.corner_m) // self.cell_m).astype(int)
        columns, rows = cells[((cells >= 0) & (cells < self.cells)).all(axis=1)].T
        return rows, columns

    def centres_m(self, cells: Array) -> Array:
        """x and y for rows of (row, column)."""
        return (cells[..., ::-1] + 0.5) * self.cell_m + self.corner_m


@dataclass(frozen=True)
class Surface:
    """One frame's points, level and from the ground under the camera, and the smooth ground."""

    stride: int  # the points are those of every stride-th row and column
    points: Held  # float32 [row, column, xyz], NaN where unmatched, too far or on the rover
    height_m: Held  # float32 [row, column], above the local ground
    sure: Held  # bool [row, column], where the confidence is at least SURE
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
    score: float = 0.0  # the detector's confidence; 0 where geometry alone found it


@dataclass(frozen=True)
class Prompt:
    """A text that the model has understood."""

    name: str  # of its mask, its file and its topic
    text: str
    cost: float  # the least cost of a cell that it covers: 0 adds none, 1 is lethal
    term: str  # of the vocabulary, which answers for it
    terrain: str  # that term's class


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
    disparity_range: tuple[int, int]  # searched, both ends included
    trusted_range_m: float  # rocks and the map go no farther
    classes: list[str]
    timings_ms: dict[str, float]
    left: _FetchedOnUse[Array] = _FetchedOnUse()  # rectified, 8-bit grey; 0 outside the view
    right: _FetchedOnUse[Array] = _FetchedOnUse()
    labels: _FetchedOnUse[Array | None] = _FetchedOnUse()  # uint8: of `classes`, or NO_LABEL
    match: Match | None = None
    ground: Ground | None = None  # None too where none was found; the map is then all unknown
    rocks: list[Rock] | None = None  # nearest first
    cost_map: CostMap | None = None
    warnings: tuple[str, ...] = ()
    backend: str = ""  # what computed it, and why not a GPU
    prompts: tuple[Prompt, ...] = ()
    masks: dict[str, Array] = field(default_factory=dict)  # bool, by each prompt's name
    rock_samples: Array | None = None  # `rock_mask` at a reduced size

    @functools.cached_property
    def rock_mask(self) -> Array | None:
        """uint16 on the left view: 0, or a rock's place in `rocks`, counted from 1."""
        import cv2

        size = self.rig.width, self.rig.height
        if self.rock_samples is None:
            return None if self.rocks is None else np.zeros(size[::-1], np.uint16)
        return cv2.resize(self.rock_samples, size, interpolation=cv2.INTER_NEAREST)

    @property
    def disparity(self) -> Array | None:
        return self.match.disparity if self.match else None
