"""The kernels object for the CPU: memory, threads, and one method for each step."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ...jit import available_cores, in_background
from ...results import Array, Grid, Held, Surface, to_host
from ..interface import Matching
from ..layout import (
    LANES,
    MAX_CANDIDATES,
    Extent,
    Step,
    Tuning,
)
from . import cells, drift, points
from .levels import MAX_LEVELS, Level, allocate, zeros
from .penalties import GUIDE_SQUARES
from .regions import RUN_COLUMNS
from .schedule import Job, Scratch, make_schedule, run_schedule
from .tiles import TileScratch

PIXELS_PER_THREAD = 20_000  # fewer are done before another thread has woken


class CpuKernels:
    """See `Kernels` for what each method does."""

    def __init__(self, threads: int = 0) -> None:
        self.threads = threads or available_cores()
        self._levels: list[Level] = []

    def upload(self, array: Held) -> Array:
        return to_host(array)

    def holds(self, array: Array) -> bool:
        return False

    def wait(self) -> None:
        pass

    def resize_by_area(self, grey: Array, width: int, height: int) -> Array:
        return cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)

    def resize_labels(self, labels: Array, width: int, height: int) -> Array:
        return cv2.resize(labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)

    def blur(self, grey: Array, sigma_px: float) -> Array:
        return cv2.GaussianBlur(grey, (0, 0), sigma_px)

    def remap(self, grey: Array, warp: Array) -> Array:
        return cv2.remap(grey, warp, None, cv2.INTER_LINEAR)

    def prepare_match(
        self,
        plan: Sequence[tuple[Step, int]],
        extents: Sequence[Extent],
        tunings: Sequence[Tuning],
        classes: Array,
    ) -> Matching:
        if [level[:2] for level in self._levels] != [extent[:2] for extent in extents]:
            self._levels = [allocate(extent, not index) for index, extent in enumerate(extents)]
        levels = [
            level._replace(lowest=extent.lowest, highest=extent.highest)
            for level, extent in zip(self._levels, extents, strict=True)
        ]
        shape, depth = (levels[0].height, levels[0].width), len(levels)
        schedule = make_schedule(plan, levels, 4 if tunings[0].labelled else 2)
        spare = MAX_LEVELS - depth
        all_levels, all_tunings = (
            (*levels, *[levels[-1]] * spare),
            (*tunings, *[tunings[-1]] * spare),
        )
        runs = np.empty((math.prod(shape), RUN_COLUMNS), np.int32)  # few of its pages are touched
        threads = min(self.threads, 1 + math.prod(shape) // PIXELS_PER_THREAD)
        mine, *others = (self._scratch(levels[0]) for _ in range(threads))

        def match(sources: tuple[Array, ...]) -> tuple[Array, Array, Array, int]:
            outputs = (
                np.empty(shape, np.float32),
                np.empty(shape, np.uint8),
                np.empty(shape, np.uint8),
            )
            brightness, claimed, done = np.zeros((3, 8), np.int64)
            four = (sources * 2)[:4]
            job = Job(
                four,
                all_levels,
                all_tunings,
                depth,
                classes,
                brightness,
                runs,
                outputs,
                claimed,
                done,
            )
            # A thread that wakes late finds no task left, so none needs to be waited for.
            for scratch in others:
                in_background(run_schedule, schedule, job, scratch)
            run_schedule(schedule, job, mine)
            return *outputs, int(levels[0].row_offset[0])

        return match

    def _scratch(self, level: Level) -> Scratch:
        span, vectors = level.highest - level.lowest + 1, level.width // LANES + 2
        tile = TileScratch(
            volumes=zeros((3, (MAX_CANDIDATES * LANES + 5) * LANES), np.uint8),
            guide=zeros((GUIDE_SQUARES, LANES, LANES), np.uint8),
            vectors=zeros((MAX_CANDIDATES + 1, LANES), np.uint8),
            votes=zeros((span,), np.int32),
            candidates=zeros((span,), np.int32),
            masks=zeros((3, LANES), np.int64),
        )
        return Scratch(
            tile,
            claims=zeros((3, vectors * LANES), np.int32),
            row=zeros((vectors * LANES,), np.int16),
            starts=zeros((2, 2, vectors), np.int64),
            counts=zeros((drift.COUNTS,), np.int64),
        )

    def reproject(self, disparity: Array, stride: int, matrix: Array, range_m: float) -> Array:
        return points.reproject(disparity, stride, matrix.astype(np.float32), range_m)

    def drop_untrusted(self, xyz: Array, sure: Array, weak_range_m: float, body: Array) -> None:
        points.drop_untrusted(xyz, sure, np.float32(weak_range_m), body.astype(np.float32))

    def mean_elevations(self, xyz: Array, grid: Grid) -> Array:
        return points.mean_elevations(xyz, grid.cells, grid.cell_m)

    def bin_frame(
        self, surface: Surface, labels: Array, classes: int, step_m: float, grade: float
    ) -> Array:
        grid, inputs = surface.grid, (surface.points, surface.height_m, surface.sure)
        bins = cells.bin_frame(
            *inputs, np.ascontiguousarray(labels), classes, grid.cells, grid.cell_m
        )
        cells.mark_drops(*inputs, bins, grid.cell_m, step_m, grade)
        return bins

    def height_above(self, xyz: Array, ground_m: Array, grid: Grid) -> Array:
        return points.height_above(xyz, ground_m, grid.cell_m)
