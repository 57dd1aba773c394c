"""The kernels object for the CPU: memory, threads, and one method for each step."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...jit import available_cores, in_background
from ...results import Array, Grid, Surface
from ..layout import (
    LANES,
    MAX_CANDIDATES,
    MAX_LEVELS,
    NO_DISPARITY,
    PAD_X,
    PAD_Y,
    Level,
    Step,
    Tuning,
)
from . import cells, drift, points
from .penalties import GUIDE_SQUARES
from .regions import RUN_COLUMNS
from .schedule import Job, Scratch, make_schedule, run_schedule
from .tiles import TileScratch

PIXELS_PER_THREAD = 20_000  # fewer are done before another thread has woken


class CpuKernels:
    """Holds working memory between frames, so one object serves one caller at a time."""

    def __init__(self, threads: int = 0) -> None:
        self.threads = threads or available_cores()
        self._runs = np.empty((0, RUN_COLUMNS), np.int32)

    def zeros(self, shape: tuple[int, ...], dtype: Any) -> Array:
        """Aligned to a whole vector. Pages that are never touched take no memory."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        memory = np.zeros(size + LANES, np.uint8)
        start = -memory.ctypes.data % LANES
        return memory[start : start + size].view(dtype).reshape(shape)

    def prepare_match(
        self,
        plan: Sequence[tuple[Step, int]],
        levels: Sequence[Level],
        tunings: Sequence[Tuning],
        classes: Array,
    ) -> Callable[[tuple[Array, ...]], tuple[Array, Array, Array]]:
        """A function from images, and labels if any, to new disparity, confidence and reason."""
        shape, depth = (levels[0].height, levels[0].width), len(levels)
        schedule = make_schedule(plan, levels, 4 if tunings[0].labelled else 2)
        spare = MAX_LEVELS - depth
        all_levels, all_tunings = (
            (*levels, *[levels[-1]] * spare),
            (*tunings, *[tunings[-1]] * spare),
        )
        runs = self._runs_for(math.prod(shape))
        threads = min(self.threads, 1 + math.prod(shape) // PIXELS_PER_THREAD)
        mine, *others = (self._scratch(levels[0]) for _ in range(threads))

        def match(sources: tuple[Array, ...]) -> tuple[Array, Array, Array]:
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
            return outputs

        return match

    def _scratch(self, level: Level) -> Scratch:
        span, vectors = level.highest - level.lowest + 1, level.width // LANES + 2
        tile = TileScratch(
            volumes=self.zeros((3, (MAX_CANDIDATES * LANES + 5) * LANES), np.uint8),
            guide=self.zeros((GUIDE_SQUARES, LANES, LANES), np.uint8),
            vectors=self.zeros((MAX_CANDIDATES + 1, LANES), np.uint8),
            votes=self.zeros((span,), np.int32),
            candidates=self.zeros((span,), np.int32),
            masks=self.zeros((3, LANES), np.int64),
        )
        return Scratch(
            tile,
            claims=self.zeros((3, vectors * LANES), np.int32),
            row=self.zeros((vectors * LANES,), np.int16),
            starts=self.zeros((2, 2, vectors), np.int64),
            counts=self.zeros((drift.COUNTS,), np.int64),
        )

    def _runs_for(self, pixels: int) -> Array:
        if len(self._runs) < pixels:
            self._runs = np.empty((pixels, RUN_COLUMNS), np.int32)
        return self._runs

    def reproject(self, disparity: Array, stride: int, matrix: Array, range_m: float) -> Array:
        """Every stride-th pixel's point. `matrix`, 4 x 4, acts on (column, row, disparity, 1)."""
        return points.reproject(disparity, stride, matrix.astype(np.float32), range_m)

    def drop_weak_beyond(self, xyz: Array, sure: Array, range_m: float) -> None:
        points.drop_weak_beyond(xyz, sure, range_m)

    def mean_elevations(self, xyz: Array, grid: Grid) -> Array:
        return points.mean_elevations(xyz, grid.cells, grid.cell_m)

    def bin_frame(
        self, surface: Surface, labels: Array, costs: Array, step_m: float, grade: float
    ) -> Array:
        grid, inputs = surface.grid, (surface.points, surface.height_m, surface.sure)
        bins = cells.bin_frame(*inputs, labels, costs, grid.cells, grid.cell_m)
        cells.mark_drops(*inputs, bins, grid.cell_m, step_m, grade)
        return bins

    def fuse(self, layers: Array, view: Array, surrounded: Array) -> None:
        part = np.ascontiguousarray(layers)
        cells.fuse(part, view, surrounded)
        layers[:] = part

    def forget_blocked(
        self, layers: Array, cell_m: float, projection: Array, blocked: Array, range_m: float
    ) -> None:
        cells.forget_blocked(layers, cell_m, projection, blocked, range_m)

    def height_above(self, xyz: Array, ground_m: Array, grid: Grid) -> Array:
        return points.height_above(xyz, ground_m, grid.cell_m)

    def measure_regions(self, key: Array, tolerance: int, xyz: Array, height_m: Array) -> Array:
        """Rows of extents, one for each connected region of similar int16 `key`."""
        margins = ((PAD_Y, PAD_Y), (PAD_X, 2 * LANES))
        padded = np.pad(key, margins, constant_values=NO_DISPARITY)
        return points.measure_regions(padded, tolerance, xyz, height_m, self._runs_for(key.size))
