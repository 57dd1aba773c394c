"""A stereo pair to a photo with depth: the rectified left eye, with the labels of both."""

import cv2
import numpy as np

from mars_terrain_perception import Pipeline, geometry
from mars_terrain_perception.camera.frame import StereoFrame
from mars_terrain_perception.camera.rectification import Rectifier, make_rectifier
from mars_terrain_perception.errors import InputError
from mars_terrain_perception.kernels.cpu import CpuKernels
from mars_terrain_perception.results import NO_LABEL, Array
from mars_terrain_perception.settings import Settings, TerrainSettings
from mars_terrain_perception.simulation import Camera
from mars_terrain_perception.survey import NO_GROUND

from .pictures import Photo, look_up, nearest, pixel_grid, to_8_bit
from .settings import ViewSettings

SMOOTH_PX = 9  # the window over which disparity is smoothed, and its pinholes filled
SMOOTH_DISPARITY_PX = 1.5  # a greater difference from the window's mean is an edge
POSED = "posed"  # the frame of a poses file


class Stations:
    """Makes the photos. Pairs that a rover took without moving share its frame."""

    def __init__(self, settings: ViewSettings) -> None:
        self._settings = settings
        geometric = TerrainSettings(enabled=False)
        self._pipeline = Pipeline(
            Settings(camera=settings.camera, stereo=settings.stereo, terrain=geometric)
        )
        self._rovers: list[tuple[str, Array, str, Array]] = []

    def photo(
        self,
        frame: StereoFrame,
        name: str,
        masks: tuple[Array | None, Array | None] = (None, None),
        world_from_camera: Array | None = None,
    ) -> Photo:
        """`masks` hold class ids on the raw images."""
        result = self._pipeline.process(frame, ["disparity"])
        assert result.disparity is not None
        rig, station = result.rig, self._settings.station(name)
        rectifier = make_rectifier(frame.cameras, frame.rectified, self._settings.camera)
        if world_from_camera is None:
            shared, world_from_camera = self._place(frame, rectifier, result.disparity, name)
        else:
            shared = POSED
        camera = Camera(rig.width, rig.height, np.linalg.inv(rig.ray_from_pixel), world_from_camera)

        outside, disparity = result.left == 0, _smooth(result.disparity)
        depth_m = rig.depth_m(disparity)
        depth_m[outside | (depth_m > self._settings.mesh.range_m)] = np.nan
        if np.isnan(depth_m).all():
            raise InputError("nothing matched within mesh.range_m")
        image = _rectify(to_8_bit(frame.left), rectifier).clip(1)
        image[outside] = 0
        left, right = (_rectify_mask(mask, rectifier, eye) for eye, mask in enumerate(masks))
        in_right = pixel_grid(camera) - disparity[..., None] * np.array([1, 0], np.float32)
        labels = np.where(left == NO_LABEL, nearest(right, in_right, NO_LABEL), left)
        labels[outside] = NO_LABEL
        return Photo(image, labels, depth_m, camera, name, station, shared)

    def _place(
        self, frame: StereoFrame, rectifier: Rectifier, disparity: Array, name: str
    ) -> tuple[str, Array]:
        """A frame's origin is on the ground under its first camera, as in the runtime's map."""
        mount, station = rectifier.rover_from_camera, self._settings.station(name)
        up = np.array(frame.up or (0, 0, 0))
        for its_station, its_up, shared, world_from_rover in self._rovers:
            if mount is not None and its_station == station and np.allclose(its_up, up, atol=0.005):
                return shared, world_from_rover @ mount
        ground = geometry.find_ground(CpuKernels(), disparity, rectifier.rig, mount, frame.up)
        if ground is None:
            raise InputError(f"{NO_GROUND}; or give its pose")
        if mount is not None:
            self._rovers.append((station, up, name, ground.map_from_camera @ np.linalg.inv(mount)))
        return name, ground.map_from_camera


def _smooth(disparity: Array) -> Array:
    """Noise of a tenth of a pixel would turn distant faces edge-on."""
    known, window = np.isfinite(disparity), (SMOOTH_PX, SMOOTH_PX)
    values = np.nan_to_num(disparity)
    share = cv2.blur(known.astype(np.float32), window)
    mean = cv2.blur(values, window) / share.clip(1e-6)
    kernel = np.ones(window, np.uint8)
    highest = cv2.dilate(np.where(known, values, np.float32(-1e6)), kernel)
    lowest = cv2.erode(np.where(known, values, np.float32(1e6)), kernel)
    even = (share > 0.5) & (np.maximum(highest - mean, mean - lowest) < SMOOTH_DISPARITY_PX)
    return np.where(even, mean, disparity)


def _rectify(image: Array, rectifier: Rectifier) -> Array:
    """The left eye in colour, which the pipeline does not keep."""
    rig = rectifier.rig
    if not rectifier.lenses:
        return cv2.resize(image, (rig.width, rig.height), interpolation=cv2.INTER_AREA)
    if (shrink := image.shape[1] / rig.width) > 1.2:
        image = cv2.GaussianBlur(image, (0, 0), 0.4 * shrink)
    return look_up(image, rectifier.warp(0))


def _rectify_mask(mask: Array | None, rectifier: Rectifier, eye: int) -> Array:
    size = rectifier.rig.width, rectifier.rig.height
    if mask is None:
        return np.full(size[::-1], NO_LABEL, np.uint8)
    if not rectifier.lenses:
        return cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
    return nearest(mask, rectifier.warp(eye), NO_LABEL)
