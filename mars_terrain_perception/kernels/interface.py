"""What a stage may ask of a device. `Held` arrays stay on it, and `Array`s are the host's."""

from collections.abc import Callable, Sequence
from typing import Protocol

from ..results import Array, Grid, Held, Surface
from .layout import Extent, Step, Tuning

# Images, then labels if any, to new disparity, confidence and reason, and the row offset.
Matching = Callable[[tuple[Held, ...]], tuple[Held, Held, Held, int]]


class Kernels(Protocol):
    """It holds working memory between frames, so one object serves one caller at a time."""

    def upload(self, array: Array | Held) -> Held: ...

    def holds(self, array: Array | Held) -> bool:
        """Whether it is an 8-bit image in the device's own memory, which needs no conversion."""

    def wait(self) -> None:
        """Until the work asked for so far is done."""

    def resize_by_area(self, grey: Held, width: int, height: int) -> Held: ...

    def resize_labels(self, labels: Held, width: int, height: int) -> Held: ...

    def blur(self, grey: Held, sigma_px: float) -> Held: ...

    def remap(self, grey: Held, warp: Held) -> Held:
        """Bilinear. What lies outside becomes 0."""

    def prepare_match(
        self,
        plan: Sequence[tuple[Step, int]],
        extents: Sequence[Extent],
        tunings: Sequence[Tuning],
        classes: Array,
    ) -> Matching: ...

    def reproject(self, disparity: Held, stride: int, matrix: Array, range_m: float) -> Held:
        """Every stride-th pixel's point. `matrix`, 4 x 4, acts on (column, row, disparity, 1).

        NaN for points at or behind infinity, and for those beyond `range_m` in x and y.
        """

    def drop_untrusted(self, xyz: Held, sure: Held, weak_range_m: float, body: Array) -> None:
        """To NaN: far points that are not sure, and those that `body`, 2 x 4, takes within 1."""

    def mean_elevations(self, xyz: Held, grid: Grid) -> Array:
        """For each cell, the number of points in it and their mean z."""

    def height_above(self, xyz: Held, ground_m: Array, grid: Grid) -> Held: ...

    def bin_frame(
        self, surface: Surface, labels: Held, classes: int, step_m: float, grade: float
    ) -> Array:
        """[row, column, Bin].

        Going up each column of pixels, a stretch of ground that no rock hides is HIDDEN. Its near
        edge is a DROP if the sight line falls too steeply, and its far side if that is sunken.
        """
