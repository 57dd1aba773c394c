"""The kernels object for the CPU: memory, threads, and one method for each step."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...jit import available_cores, run_shared
from ...results import Array, Grid
from ..layout import LANES, MAX_CANDIDATES, MAX_LEVELS, NO_DISPARITY, PAD_X, PAD_Y, Level, Tuning
from . import census, drift, points, pyramid, refinement, regions, speckles, tiles, validation
from .penalties import GUIDE_SQUARES

# Waking a thread costs about as much as this many pixels of a step.
PIXELS_PER_THREAD = 100_000
TILE_PIXELS_PER_THREAD = 8_000


class CpuKernels:
    """Holds working memory between frames, so one object serves one caller at a time."""

    def __init__(self, threads: int = 0) -> None:
        self.threads = threads or available_cores()
        self._scratch: dict[str, Array] = {}

    def zeros(self, shape: tuple[int, ...], dtype: Any) -> Array:
        """Aligned to a whole vector. Pages that are never touched take no memory."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        memory = np.zeros(size + LANES, np.uint8)
        start = -memory.ctypes.data % LANES
        return memory[start : start + size].view(dtype).reshape(shape)

    def _reused(self, name: str, shape: tuple[int, ...], dtype: Any) -> Array:
        held = self._scratch.get(name)
        if held is None or any(have < need for have, need in zip(held.shape, shape, strict=True)):
            held = self._scratch[name] = self.zeros(shape, dtype)
        return held

    def _run(self, function: Any, level: Level, *arguments: Any) -> None:
        worth = 1 + level.height * level.width // PIXELS_PER_THREAD
        run_shared(function, min(self.threads, worth), level, *arguments)

    def _runs(self, pixels: int) -> Array:
        return self._reused("runs", (pixels, regions.RUN_COLUMNS), np.int32)

    def fill_pyramid(self, levels: Sequence[Level], sources: tuple[Array, ...]) -> Array:
        """Returns each source's brightness."""
        brightness = np.zeros(4, np.int64)
        padded = [*levels, *[levels[-1]] * (MAX_LEVELS - len(levels))]
        run_shared(
            pyramid.fill_pyramid,
            min(self.threads, len(sources), 1 + sources[0].size // PIXELS_PER_THREAD),
            (sources * 2)[:4],
            len(sources),
            tuple(level.images for level in padded),
            tuple(level.means for level in padded),
            len(levels),
            brightness,
        )
        return brightness

    def describe(self, level: Level, brightness: Array, classes: Array, tuning: Tuning) -> None:
        self._run(census.describe, level, brightness, classes, tuning)

    def measure_row_offset(self, level: Level, coarser: Level) -> None:
        drift.measure_row_offset(level, coarser)

    def match(self, level: Level, coarser: Level, classes: Array, tuning: Tuning) -> None:
        threads, span = self.threads, level.highest - level.lowest + 1
        scratch = tiles.Scratch(
            self._reused("volumes", (threads, 3, (MAX_CANDIDATES * LANES + 5) * LANES), np.uint8),
            self._reused("guide", (threads, GUIDE_SQUARES, LANES, LANES), np.uint8),
            self._reused("vectors", (threads, MAX_CANDIDATES + 1, LANES), np.uint8),
            self._reused("lists", (threads, 2, span + LANES), np.int32),
            self._reused("masks", (threads, 3, LANES), np.int64),
        )
        worth = 1 + level.height * level.width // TILE_PIXELS_PER_THREAD
        run_shared(tiles.match_tiles, min(threads, worth), level, coarser, classes, tuning, scratch)

    def validate(self, level: Level, coarser: Level, tuning: Tuning) -> None:
        claims = self._reused(
            "claims", (self.threads, 3, (level.width // LANES + 2) * LANES), np.int32
        )
        self._run(validation.validate, level, coarser, tuning, claims)
        speckles.remove_speckles(level, tuning, self._runs(level.height * level.width))

    def bequeath(self, level: Level, classes: Array) -> None:
        self._run(refinement.bequeath, level, classes)

    def finish(self, level: Level) -> tuple[Array, Array, Array]:
        """Disparity in px, confidence and reason: new arrays, which the caller may keep."""
        shape = (level.height, level.width)
        outputs = np.empty(shape, np.float32), np.empty(shape, np.uint8), np.empty(shape, np.uint8)
        self._run(refinement.finish, level, *outputs)
        return outputs

    def reproject(self, disparity: Array, stride: int, matrix: Array, range_m: float) -> Array:
        """Every stride-th pixel's point. `matrix`, 4 x 4, acts on (column, row, disparity, 1)."""
        return points.reproject(disparity, stride, matrix.astype(np.float32), range_m)

    def bin_into_cells(self, xyz: Array, values: Array, grid: Grid) -> Array:
        """For each cell the count, sum, least and greatest of the values of the points in it."""
        return points.bin_into_cells(xyz, values, grid.cells, grid.cell_m)

    def height_above(self, xyz: Array, ground_m: Array, grid: Grid) -> Array:
        return points.height_above(xyz, ground_m, grid.cell_m)

    def measure_regions(self, key: Array, tolerance: int, xyz: Array, height_m: Array) -> Array:
        """Rows of extents, one for each connected region of similar int16 `key`."""
        margins = ((PAD_Y, PAD_Y), (PAD_X, 2 * LANES))
        padded = np.pad(key, margins, constant_values=NO_DISPARITY)
        return points.measure_regions(padded, tolerance, xyz, height_m, self._runs(key.size))
