"""The kernels object for a GPU: torch holds the memory, and Triton does the work."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...results import Array, Grid, Surface, to_host
from ..interface import Matching
from ..layout import Bin, Extent, Step, Tuning
from . import cells, points, resampling
from .pixels import over_pixels
from .schedule import Schedule


class GpuKernels:
    """See `Kernels` for what each method does. In Triton's interpreter, `device` is the CPU."""

    def __init__(self, device: str) -> None:
        self._device = torch.device(device)

    def upload(self, array: Array | Tensor) -> Tensor:
        if isinstance(array, Tensor):
            return array
        return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(self._device)

    def holds(self, array: Array | Tensor) -> bool:
        if not isinstance(array, Tensor):
            return False
        return (array.device.type, array.dtype, array.ndim) == (self._device.type, torch.uint8, 2)

    def wait(self) -> None:
        if self._device.type == "cuda":
            torch.cuda.current_stream().synchronize()

    def _new(self, dtype: torch.dtype, *shape: int) -> Tensor:
        return torch.empty(shape, dtype=dtype, device=self._device)

    def _floats(self, array: Array) -> Tensor:
        return self.upload(array.astype(np.float32))

    def _run(self, kernel: Any, shape: Sequence[int], **fields: Any) -> None:
        over_pixels(kernel, {"height": shape[0], "width": shape[1], **fields})()

    def _resample(self, kernel: Any, grey: Tensor, shape: Sequence[int], **fields: Any) -> Tensor:
        grey = grey if grey.stride(1) == 1 else grey.contiguous()
        target = self._new(torch.uint8, shape[0], shape[1])
        sizes = {"source_height": len(grey), "source_width": grey.shape[1]}
        self._run(
            kernel,
            shape,
            source=grey,
            source_pitch=grey.stride(0),
            target=target,
            **sizes,
            **fields,
        )
        return target

    def resize_by_area(self, grey: Tensor, width: int, height: int) -> Tensor:
        return self._resample(resampling.resize_by_area, grey, (height, width))

    def remap(self, grey: Tensor, warp: Tensor) -> Tensor:
        return self._resample(resampling.remap, grey, warp.shape, warp=warp)

    def resize_labels(self, labels: Tensor, width: int, height: int) -> Tensor:
        return functional.interpolate(labels[None, None], (height, width), mode="nearest-exact")[
            0, 0
        ]

    def blur(self, grey: Tensor, sigma_px: float) -> Tensor:
        reach = min((round(6 * sigma_px + 1) | 1) // 2, min(grey.shape) - 1)
        weights = self._floats(cv2.getGaussianKernel(2 * reach + 1, sigma_px))[None, None]
        wide = functional.pad(grey[None].float(), (reach,) * 4, "reflect")
        return functional.conv2d(functional.conv2d(wide, weights), weights.mT)[0].round().byte()

    def prepare_match(
        self,
        plan: Sequence[tuple[Step, int]],
        extents: Sequence[Extent],
        tunings: Sequence[Tuning],
        classes: Array,
    ) -> Matching:
        return Schedule(plan, extents, tunings, classes, self._device)

    def reproject(self, disparity: Tensor, stride: int, matrix: Array, range_m: float) -> Tensor:
        disparity = self.upload(disparity)
        xyz = self._new(torch.float32, *disparity[::stride, ::stride].shape, 3)
        source = {"disparity": disparity, "pitch": disparity.stride(0), "stride": stride}
        numbers = {"matrix": self._floats(matrix), "range_m": min(float(range_m), 1e18)}
        self._run(points.reproject, xyz.shape, points=xyz, **source, **numbers)
        return xyz

    def drop_untrusted(self, xyz: Tensor, sure: Tensor, weak_range_m: float, body: Array) -> None:
        limits = {"weak_range_m": weak_range_m, "body": self._floats(body)}
        self._run(points.drop_untrusted, xyz.shape, points=xyz, sure=sure, **limits)

    def mean_elevations(self, xyz: Tensor, grid: Grid) -> Array:
        sums = self._new(torch.int64, 2, grid.cells, grid.cells).zero_()
        self._run(cells.sum_elevations, xyz.shape, points=xyz, sums=sums, **vars(grid))
        count, total = to_host(sums)
        return np.array([count, total / count.clip(1) / cells.PER_M], np.float32)

    def height_above(self, xyz: Tensor, ground_m: Array, grid: Grid) -> Tensor:
        heights = self._new(torch.float32, *xyz.shape[:2])
        ground = {"ground_m": self._floats(ground_m), **vars(grid)}
        self._run(points.height_above, xyz.shape, points=xyz, heights=heights, **ground)
        return heights

    def bin_frame(
        self, surface: Surface, labels: Tensor, classes: int, step_m: float, grade: float
    ) -> Array:
        grid = surface.grid
        bins = self._new(torch.int64, grid.cells, grid.cells, Bin.VOTES + classes + 1).zero_()
        fields = {"points": surface.points, "heights": surface.height_m, "sure": surface.sure}
        fields |= {"bins": bins, "classes": classes, **vars(grid)}
        self._run(cells.bin_frame, labels.shape, labels=labels.contiguous(), **fields)
        self._run(cells.mark_drops, labels.shape, step_m=step_m, grade=grade, **fields)
        floats = bins.float()
        floats[..., Bin.ELEVATION : Bin.VOTES] /= cells.PER_M
        return to_host(floats)
