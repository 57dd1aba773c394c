"""From a frame's disparity to rocks and a cost map, fused over the frames that have a pose."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from . import geometry
from .camera.files import read_image
from .camera.frame import StereoFrame
from .errors import InputError
from .images import to_grey8
from .jit import Start
from .kernels.interface import Kernels
from .kernels.layout import Layer
from .mapping import ElevationMap, class_costs, measure_cells
from .results import Array, CostMap, Grid, Ground, Held, Match, Prompt, Rig, Rock
from .rocks import Detections, RockTracker, find_rocks
from .settings import Settings
from .surface import fit_surface

NO_GROUND = (
    "no ground found: it must fill much of the near view, with the camera "
    f"at most {geometry.MAX_GROUND_TILT_DEG} degrees from level"
)
HEIGHT_TOLERANCE = 0.3  # in metres, and as a share; a base frame may be at the axles


@dataclass(frozen=True)
class Sight:
    """What the stages before have made of a frame."""

    rig: Rig
    match: Match
    labels: Held
    masks: dict[Prompt, Held]  # of the prompts that have a cost
    detections: Detections | None


@dataclass(frozen=True)
class Survey:
    """Its fields are those of a Result."""

    ground: Ground | None = None
    rocks: list[Rock] | None = None
    cost_map: CostMap | None = None
    warnings: tuple[str, ...] = ()
    rock_samples: Array | None = None


class Surveyor:
    """Holds the map and the rocks' tracks."""

    def __init__(
        self, kernels: Kernels, settings: Settings, classes: list[str], start: Start
    ) -> None:
        self._kernels, self._settings, self._start = kernels, settings, start
        self._classes, self._class_costs = classes, class_costs(classes, settings.map)
        self._grid = Grid(
            settings.map.cell_m, 2 * round(settings.map.range_m / settings.map.cell_m)
        )
        mask = settings.rover.mask
        self._mask = to_grey8(read_image(Path(mask))) > 127 if mask else None
        self._held_mask = None if self._mask is None else kernels.upload(self._mask)
        self._height_confirmed = False
        self._height_m: float | None = None
        self._forget()

    def _forget(self) -> None:
        self._map, self._tracker = ElevationMap(self._grid), RockTracker()
        self._time_s = -np.inf

    def survey(self, sight: Sight, frame: StereoFrame, mount: Array | None) -> Survey:
        """`mount` is rover_from_camera, where a CAHV calibration gives it."""
        rig, pose = sight.rig, frame.odom_from_camera
        if self._mask is not None and self._mask.shape != (rig.height, rig.width):
            raise InputError(
                f"rover.mask is {self._mask.shape[1]} x {self._mask.shape[0]}, "
                f"but the rectified view is {rig.width} x {rig.height}"
            )
        up = frame.up if pose is None or mount is not None else tuple(pose[2, :3])
        ground = geometry.find_ground(self._kernels, sight.match.held[0], rig, mount, up)
        if doubt := self._doubt_height(ground, frame.base_from_camera):
            return Survey(warnings=(doubt,))
        body = frame.base_from_camera if mount is None else mount
        if pose is None:
            fresh = ElevationMap(self._grid)
            if ground is None:
                return Survey(None, [], fresh.cost_map(), (NO_GROUND,))
            rocks, samples = self._measure(sight, ground.map_from_camera, np.zeros(3), body, fresh)
            return Survey(ground, rocks, fresh.cost_map(), (), samples)
        if ground:
            self._height_m = ground.map_from_camera[2, 3]
        return self._fuse(sight, pose, frame.time_s, body)

    def _doubt_height(self, ground: Ground | None, base_from_camera: Array | None) -> str:
        """A wrong baseline scales the world. Checked until the height has once been right."""
        if self._height_confirmed or ground is None or base_from_camera is None:
            return ""
        stated_m = base_from_camera[2, 3]
        measured_m = ground.map_from_camera[2, 3] * (
            ground.map_from_camera[2, :3] @ base_from_camera[2, :3]
        )
        if abs(measured_m - stated_m) <= HEIGHT_TOLERANCE * max(1, stated_m):
            self._height_confirmed = True
            return ""
        return (
            f"no cost map: stereo puts the camera's height at {measured_m:.2f} m, but TF at "
            f"{stated_m:.2f} m. Check the baseline, and that the base frame is near the ground"
        )

    def _fuse(self, sight: Sight, pose: Array, time_s: float, body: Array | None) -> Survey:
        if time_s < self._time_s:  # a bag has looped
            self._forget()
        x, y = (np.rint(pose[:2, 3] / self._grid.cell_m) * self._grid.cell_m).tolist()
        grid = replace(self._grid, centre_m=(x, y))
        self._map.advance(grid, min(time_s - self._time_s, 1e9))
        self._time_s = time_s
        rocks, samples = list[Rock](), None
        if self._height_m is not None:
            origin = np.array([x, y, pose[2, 3] - self._height_m])
            rocks, samples = self._measure(sight, pose, origin, body, self._map)
            range_m = geometry.trusted_range_m(sight.rig, self._settings)
            self._map.forget_blocked(sight.match, sight.rig, pose, range_m, self._mask)
        return Survey(
            Ground(pose, "pose"),
            self._tracker.update(rocks, pose[:3, 3], grid),
            self._map.cost_map(),
            (NO_GROUND,) if self._height_m is None else (),
            samples,
        )

    def _measure(
        self,
        sight: Sight,
        map_from_camera: Array,
        origin: Array,
        body: Array | None,
        into: ElevationMap,
    ) -> tuple[list[Rock], Array]:
        """Add the frame to a map, and return its rocks. `origin` is under the camera."""
        kernels, settings, match = self._kernels, self._settings, sight.match
        local = map_from_camera.copy()
        local[:3, 3] -= origin
        surface = fit_surface(
            kernels, match, sight.rig, local, self._grid, settings, body, self._held_mask
        )
        found = self._start(
            find_rocks, sight.detections, match.held[0], surface, sight.rig, settings.rocks
        )
        masks = list(sight.masks.values())
        view, window = measure_cells(
            kernels, surface, sight.rig, sight.labels, self._class_costs, settings.rover, masks
        )
        view[Layer.HEIGHT] += origin[2]
        into.follow(list(sight.masks), self._classes)
        into.fuse(view, window)
        rocks, samples = found()
        return [
            replace(rock, position_m=tuple((rock.position_m + origin).tolist()), id=i)
            for i, rock in enumerate(rocks, 1)
        ], samples
