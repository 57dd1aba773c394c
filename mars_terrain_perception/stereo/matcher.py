"""Coarse-to-fine semi-global matching, on any kernels."""

import threading
from collections.abc import Callable, Sequence

import numpy as np

from ..errors import InputError
from ..images import to_grey8
from ..kernels.cpu import CpuKernels
from ..kernels.layout import MAX_CANDIDATES, SUBPIXELS, Level
from ..results import NO_LABEL, Array, Match
from ..settings import StereoSettings
from . import penalties, pyramid

DISPARITY_LIMITS = (-1000, 2000)  # in 1/16 px they fit 16 bits
AI4MARS_CLASSES = ("soil", "bedrock", "sand", "rock")
Run = Callable[[tuple[Array, ...]], tuple[Array, Array, Array]]


class StereoMatcher:
    """Matches rectified pairs from `min_disparity` to `max_disparity`, both included.

    `classes` names the ids in the label images. The range may be changed between pairs.
    """

    def __init__(
        self,
        max_disparity: int = 256,
        min_disparity: int = 0,
        settings: StereoSettings = StereoSettings(),
        classes: Sequence[str] = AI4MARS_CLASSES,
        threads: int = 0,
    ) -> None:
        self.min_disparity, self.max_disparity = min_disparity, max_disparity
        self._settings = settings
        self._check_range()
        self._classes = classes
        self._kernels = CpuKernels(threads)
        self._buffers: list[Level] = []
        self._prepared: tuple[object, Run] | None = None
        self._lock = threading.Lock()

    def match(
        self,
        left: Array,
        right: Array,
        left_labels: Array | None = None,
        right_labels: Array | None = None,
    ) -> Match:
        """Images are grey or BGR, of any depth. Runs of zeros are taken as outside the view."""
        sources: tuple[Array, ...] = to_grey8(left), to_grey8(right)
        shape = sources[0].shape
        if sources[1].shape != shape:
            raise InputError(f"the left image is {_size(left)} and the right {_size(right)}")
        labelled = self._settings.steering == "semantic" and left_labels is not None
        if labelled:
            sources += _checked_labels(left_labels, shape), _checked_labels(right_labels, shape)
        with self._lock:
            setup = shape, int(self.min_disparity), int(self.max_disparity), labelled
            if self._prepared is None or self._prepared[0] != setup:
                self._prepared = setup, self._prepare(*setup)
            outputs = self._prepared[1](sources)
            return Match(*outputs, float(self._buffers[0].row_offset[0]) / SUBPIXELS)

    def _prepare(self, shape: tuple[int, ...], low: int, high: int, labelled: bool) -> Run:
        self._check_range()
        height, width = shape
        ranges = pyramid.plan_ranges(height, width, low, high, self._settings.full_search)
        held, depth = self._buffers, len(ranges)
        if len(held) != depth or (held[0].height, held[0].width) != shape:
            self._buffers = pyramid.allocate(self._kernels, height, width, depth)
        levels = [
            level._replace(lowest=lowest, highest=highest)
            for level, (lowest, highest) in zip(self._buffers, ranges, strict=True)
        ]
        tunings = [
            penalties.tuning(self._settings, level, depth, labelled) for level in range(depth)
        ]
        classes = penalties.class_table(self._settings, self._classes if labelled else ())
        return self._kernels.prepare_match(pyramid.plan_steps(tunings), levels, tunings, classes)

    def _check_range(self) -> None:
        low, high = self.min_disparity, self.max_disparity
        if not DISPARITY_LIMITS[0] <= low < high <= DISPARITY_LIMITS[1]:
            raise InputError(
                f"cannot search disparities from {low} to {high}: the range must rise, "
                f"and lie within {DISPARITY_LIMITS[0]} to {DISPARITY_LIMITS[1]}"
            )
        if self._settings.full_search and high - low + 3 > MAX_CANDIDATES:
            raise InputError(f"stereo.full_search is limited to {MAX_CANDIDATES - 2} disparities")


def _size(image: Array) -> str:
    return " x ".join(map(str, np.shape(image)[1::-1]))


def _checked_labels(labels: Array | None, shape: tuple[int, ...]) -> Array:
    if labels is None:
        return np.full(shape, NO_LABEL, np.uint8)
    if labels.shape != shape:
        raise InputError(f"labels of shape {labels.shape} do not fit an image of shape {shape}")
    if labels.dtype != np.uint8 and not (
        labels.dtype.kind in "iu" and labels.min() >= 0 and labels.max() <= NO_LABEL
    ):
        raise InputError(f"labels must be whole numbers from 0 to {NO_LABEL}")
    return np.require(labels, np.uint8, ["C", "W"])
