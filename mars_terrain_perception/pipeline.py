"""One stereo frame in, one result out. The command line and the node both call this."""

import contextlib
import math
import time
from collections.abc import Collection, Iterator

import cv2

from . import geometry, mapping
from .camera.frame import StereoFrame
from .camera.rectification import Rectifier, make_rectifier
from .errors import InputError
from .images import to_grey8
from .kernels.cpu import CpuKernels
from .results import Array, Match, Result, Rig
from .rocks import find_rocks
from .settings import Settings
from .stereo import StereoMatcher
from .stereo.matcher import DISPARITY_LIMITS
from .stereo.order import eye_order
from .terrain import TerrainSegmenter

OUTPUTS = frozenset({"labels", "disparity", "rocks", "cost_map"})
NEAREST_IN_BASELINES = 4
SUSPECT_DENSITY = 0.3  # below it the eyes' order is checked
LOW_DENSITY = 0.05
DRIFT_PX = 0.5


class Pipeline:
    """Keeps its warps and buffers between frames. Call one pipeline from one thread at a time."""

    def __init__(self, settings: Settings = Settings()) -> None:
        self.settings = settings
        self._kernels = CpuKernels(settings.threads)
        threads = self._kernels.threads
        cv2.setNumThreads(threads)
        self._segmenter = TerrainSegmenter(settings.terrain.model, threads)
        self.classes = self._segmenter.classes
        self._class_costs = mapping.class_costs(self.classes, settings.map)
        self._matcher = StereoMatcher(1, 0, settings.stereo, self.classes, threads)
        self._rectifier: tuple[object, Rectifier] | None = None
        self._order_confirmed = False

    def process(self, frame: StereoFrame, outputs: Collection[str] = OUTPUTS) -> Result:
        """Compute `outputs`, and what they depend on."""
        if unknown := set(outputs) - OUTPUTS:
            raise InputError(f"unknown output {sorted(unknown)}; known: {sorted(OUTPUTS)}")
        settings, kernels = self.settings, self._kernels
        timings: dict[str, float] = {}
        warnings: list[str] = []
        labels = right_labels = match = ground = surface = rocks = cost_map = None
        wants_depth = bool(set(outputs) - {"labels"})
        semantic = wants_depth and settings.stereo.steering == "semantic"

        with _timed(timings, "total"):
            with _timed(timings, "rectify"):
                rectifier = self._rectifier_for(frame)
                rig = rectifier.rig
                left = rectifier.view(0, to_grey8(frame.left))
                right = rectifier.view(1, to_grey8(frame.right))
                low, high = disparity_range(rig, settings.camera.nearest_range_m)
            if semantic or "labels" in outputs or "cost_map" in outputs:
                with _timed(timings, "terrain"):
                    labels = self._segmenter.segment(left)
                    if semantic and settings.stereo.label_cost:
                        right_labels = self._segmenter.segment(right)
            if wants_depth:
                with _timed(timings, "stereo"):
                    self._matcher.min_disparity, self._matcher.max_disparity = low, high
                    match = self._matcher.match(left, right, labels, right_labels)
                    warnings += self._check_match(match, left, right, rig)
            if match and ("rocks" in outputs or "cost_map" in outputs):
                with _timed(timings, "ground"):
                    mount = rectifier.rover_from_camera
                    ground = geometry.find_ground(kernels, match.disparity, rig, mount, frame.up)
                    body = (
                        (mount, settings.rover)
                        if mount is not None and settings.rover.body_width_m
                        else None
                    )
                    if ground:
                        surface = geometry.fit_surface(
                            kernels, match.disparity, rig, ground, settings.map, body
                        )
                    else:
                        warnings.append(
                            "no ground found: it must fill much of the near view, with the camera "
                            f"at most {geometry.MAX_GROUND_TILT_DEG} degrees from level"
                        )
            if match and "rocks" in outputs:
                with _timed(timings, "rocks"):
                    rocks = (
                        find_rocks(kernels, match.disparity, surface, settings.rocks)
                        if surface
                        else []
                    )
            if labels is not None and "cost_map" in outputs:
                with _timed(timings, "map"):
                    cost_map = (
                        mapping.traverse_cost(
                            kernels, surface, labels, self._class_costs, settings.rover
                        )
                        if surface
                        else mapping.unknown_map(geometry.map_grid(settings.map))
                    )
        return Result(
            rig=rig,
            left=left,
            right=right,
            disparity_range=(low, high),
            classes=self.classes,
            labels=labels,
            match=match,
            ground=ground,
            rocks=rocks,
            cost_map=cost_map,
            trusted_range_m=min(geometry.trusted_range_m(rig), settings.map.range_m),
            warnings=warnings,
            timings_ms=timings,
        )

    def _rectifier_for(self, frame: StereoFrame) -> Rectifier:
        key = frame.cameras, frame.rectified
        if self._rectifier is None or self._rectifier[0] != key:
            self._rectifier = key, make_rectifier(*key, self.settings.camera)
            self._order_confirmed = self._rectifier[1].order_known
        return self._rectifier[1]

    def _check_match(self, match: Match, left: Array, right: Array, rig: Rig) -> list[str]:
        density = match.density
        if density < SUSPECT_DENSITY or not self._order_confirmed:
            order = eye_order(left, right, rig, self._kernels.threads)
            if order < 0:
                raise InputError("the eyes are swapped: the images match the other way round")
            if order == 0 and not self._order_confirmed:
                raise InputError(
                    "the baseline is in the left camera's P, and these images do not show "
                    "which eye is on the left"
                )
            self._order_confirmed = True
        warnings = []
        if density < LOW_DENSITY:
            warnings.append(
                f"only {density:.1%} of the pixels matched: check the exposure, the calibration "
                "and camera.nearest_range_m"
            )
        if abs(match.row_offset_px) >= DRIFT_PX:
            warnings.append(f"the eyes' rows are {match.row_offset_px:+.1f} px apart: recalibrate")
        return warnings


def disparity_range(rig: Rig, nearest_range_m: float) -> tuple[int, int]:
    """From infinity to the nearest range. Unless that is given, half the view must overlap there."""
    if nearest_range_m:
        span = min(rig.focal_px * rig.baseline_m / nearest_range_m, rig.width)
    else:
        span = min(rig.focal_px / NEAREST_IN_BASELINES, rig.width / 2, DISPARITY_LIMITS[1] - 500)
    return math.floor(rig.offset_px), math.ceil(rig.offset_px + span)


@contextlib.contextmanager
def _timed(timings_ms: dict[str, float], stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    timings_ms[stage] = 1000 * (time.perf_counter() - start)
