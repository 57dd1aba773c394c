"""One stereo frame in, one result out. The command line and the node both call this."""

import contextlib
import math
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict

import cv2
import numpy as np

from . import geometry
from .camera.frame import StereoFrame
from .camera.rectification import make_rectifier
from .camera.views import Views
from .devices import Device, choose_device
from .errors import InputError
from .images import to_grey8
from .jit import available_cores, starter
from .results import NO_LABEL, Held, Match, Prompt, Result, Rig, to_host
from .rocks import Detections, RockDetector
from .schema import update
from .settings import Settings
from .stereo import StereoMatcher
from .stereo.matcher import DISPARITY_LIMITS
from .stereo.order import eye_order
from .survey import Sight, Survey, Surveyor
from .terrain import TerrainQuery, TerrainSegmenter
from .terrain.prompts import read_prompts

SURVEYED = frozenset({"rocks", "cost_map"})
MATCHED = SURVEYED | {"disparity"}
OUTPUTS = MATCHED | {"labels", "masks"}
NEAREST_IN_BASELINES = 4
SUSPECT_DENSITY = 0.3  # below it the eyes' order is checked
LOW_DENSITY = 0.05
DRIFT_PX = 0.5


class Pipeline:
    """Keeps its buffers and, for frames with a pose, its map. Call it from one thread at a time."""

    def __init__(self, settings: Settings = Settings(), device: Device | str = "") -> None:
        """`device` stands in for the one that the settings choose."""
        self.settings, device = settings, choose_device(device or settings.device)
        threads = self._threads = settings.threads or available_cores()
        self._kernels = device.kernels(threads)
        cv2.setNumThreads(threads)
        # glibc keeps up to twice the largest block that it has freed. With less, each frame's
        # arrays would be handed back to the system, and faulted in again.
        np.empty(31 << 20, np.uint8)
        terrain, self.segmenter = settings.terrain, None
        self.backend = device.describe_kernels()
        if terrain.enabled:
            own = (threads + 1) // 2 if settings.rocks.detector else threads  # they run together
            self.segmenter = TerrainSegmenter(terrain.model, own, device)
            self.backend += f"; networks on {self.segmenter.backend}"
        self.detector = None
        if terrain.enabled and settings.rocks.detector:
            self.detector = RockDetector(settings.rocks.model, max(threads // 2, 1), device)
        self.classes = self.segmenter.classes if self.segmenter else []
        self.matcher = StereoMatcher(1, 0, settings.stereo, self.classes, threads, device)
        # One stage alone leaves a CPU's cores half idle.
        self._start = starter(threads > 1 and not (device.triton or device.tensorrt))
        self._surveyor = Surveyor(self._kernels, settings, self.classes, self._start)
        self._views: tuple[object, Views] | None = None
        self._order_confirmed = False
        self._device = device
        self._query: TerrainQuery | None = None
        self.prompts = self.understand(settings.query.prompts)

    def understand(self, written: Sequence[str]) -> tuple[Prompt, ...]:
        """Prompts as `set_prompts` would take them. The first one loads the text model."""
        if not (prompts := read_prompts(written)):
            return ()
        own = self.settings.query
        self._query = self._query or TerrainQuery(
            own.model, self._threads, self._device, own.encoder
        )
        return tuple(
            Prompt(name, text, cost, **asdict(self._query.understand(text)))
            for name, (text, cost) in prompts.items()
        )

    def set_prompts(self, written: Sequence[str]) -> None:
        """From the next frame on. The map is kept, and if one is refused nothing changes."""
        settings = update(self.settings, {"query.prompts": written})
        self.prompts, self.settings = self.understand(settings.query.prompts), settings

    def process(self, frame: StereoFrame, outputs: Collection[str] = OUTPUTS) -> Result:
        """Compute `outputs`, and what they depend on."""
        wanted = set(outputs)
        if unknown := wanted - OUTPUTS:
            raise InputError(f"unknown output {sorted(unknown)}; known: {sorted(OUTPUTS)}")
        timings: dict[str, float] = {}
        match, survey, warnings = None, Survey(), []
        with self._timed(timings, "total"):
            with self._timed(timings, "rectify"):
                views = self._views_for(frame)
                other = self._start(lambda: views(1, to_grey8(frame.right)))
                left, right = views(0, to_grey8(frame.left)), other()
            rig, mount = views.rectifier.rig, views.rectifier.rover_from_camera
            searched = disparity_range(rig, self.settings.camera.nearest_range_m)
            labels, detections, steering = self._recognise(left, right, wanted, timings)
            prompts = self.prompts
            masks = self._answer(left, prompts, wanted, timings)
            if wanted & MATCHED:
                with self._timed(timings, "stereo"):
                    self.matcher.min_disparity, self.matcher.max_disparity = searched
                    match = self.matcher.match(left, right, *steering)
                    warnings = self._check_match(match, left, right, rig)
                if wanted & SURVEYED:
                    with self._timed(timings, "map"):
                        costly = {prompt: mask for prompt, mask in masks.items() if prompt.cost}
                        sight = Sight(rig, match, labels, costly, detections)
                        survey = self._surveyor.survey(sight, frame, mount)
        return Result(
            rig=rig,
            disparity_range=searched,
            trusted_range_m=geometry.trusted_range_m(rig, self.settings),
            classes=self.classes,
            timings_ms=timings,
            left=left,
            right=right,
            labels=labels,
            match=match,
            ground=survey.ground,
            rocks=survey.rocks,
            rock_samples=survey.rock_samples,
            cost_map=survey.cost_map,
            warnings=(*warnings, *survey.warnings),
            backend=self.backend,
            prompts=prompts,
            masks={p.name: to_host(masks[p]).view(bool) for p in prompts if "masks" in wanted},
        )

    def _answer(
        self, left: Held, prompts: Sequence[Prompt], wanted: set[str], timings: dict[str, float]
    ) -> dict[Prompt, Held]:
        """The masks that were asked for, and those that the map needs."""
        asked = [p for p in prompts if "masks" in wanted or (p.cost and wanted & SURVEYED)]
        if not (asked and self._query):
            return {}
        with self._timed(timings, "query"):
            encoded = self._query.encode(left)
            return {prompt: self._query.mask(encoded, prompt.term) for prompt in asked}

    def _recognise(
        self, left: Held, right: Held, wanted: set[str], timings: dict[str, float]
    ) -> tuple[Held | None, Detections | None, list[Held]]:
        """The left eye's labels and rocks if anything needs them, and what steers the matcher."""
        stereo, kernels = self.settings.stereo, self._kernels
        steered = bool(wanted & MATCHED) and stereo.steering == "semantic"
        if self.segmenter is None:
            return kernels.upload(np.full(left.shape, NO_LABEL, np.uint8)), None, []
        if not (steered or wanted - {"disparity", "masks"}):
            return None, None, []
        with self._timed(timings, "terrain"):
            detected = None
            if self.detector and (steered or "rocks" in wanted):
                detected = self._start(self.detector.detect, left, self.settings.rocks.min_score)
            eyes = (left, right) if steered and stereo.label_cost else (left,)
            steering = [self.segmenter.segment(view) for view in eyes]
            labels, detections = steering[0], detected() if detected else None
            if detections and steered and "rock" in self.classes:
                on_rock = kernels.upload((detections.ids > 0).view(np.uint8))
                on_rock = kernels.resize_labels(on_rock, *detections.size_px)
                steering[0] = labels + on_rock * (self.classes.index("rock") - labels)
        return labels, detections, steering if steered else []

    def _views_for(self, frame: StereoFrame) -> Views:
        key = frame.cameras, frame.rectified
        if self._views is None or self._views[0] != key:
            rectifier = make_rectifier(*key, self.settings.camera)
            self._views = key, Views(self._kernels, rectifier)
            self._order_confirmed = rectifier.order_known
        return self._views[1]

    @contextlib.contextmanager
    def _timed(self, timings_ms: dict[str, float], stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._kernels.wait()
        timings_ms[stage] = 1000 * (time.perf_counter() - start)

    def _check_match(self, match: Match, left: Held, right: Held, rig: Rig) -> list[str]:
        density = match.density
        if density < SUSPECT_DENSITY or not self._order_confirmed:
            order = eye_order(to_host(left), to_host(right), rig, self._threads)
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
    """From infinity to the nearest range. By default at least half the view overlaps there."""
    if nearest_range_m:
        span = min(rig.focal_px * rig.baseline_m / nearest_range_m, rig.width)
    else:
        span = min(rig.focal_px / NEAREST_IN_BASELINES, rig.width / 2, DISPARITY_LIMITS[1] - 500)
    return math.floor(rig.offset_px), math.ceil(rig.offset_px + span)
