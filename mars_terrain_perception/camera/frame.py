"""A stereo pair as it arrives: decoded, with its calibration, and not yet rectified."""

from dataclasses import dataclass

from ..errors import InputError
from ..results import Array
from .cahvore import CahvoreCamera
from .pinhole import PinholeCamera

Camera = PinholeCamera | CahvoreCamera


@dataclass(frozen=True)
class StereoFrame:
    left: Array  # grey, BGR or BGRA; 8-bit, 16-bit or float
    right: Array
    cameras: tuple[Camera, Camera]
    rectified: bool = False  # for pinhole cameras: the images are those that P describes
    up: tuple[float, ...] | None = None  # against gravity: in the rover frame for CAHV cameras,
    # and in the rectified left camera's frame for pinhole ones

    def __post_init__(self) -> None:
        for eye, image, camera in zip(
            ("left", "right"), (self.left, self.right), self.cameras, strict=True
        ):
            if image.shape[:2] != (camera.height, camera.width):
                raise InputError(
                    f"the {eye} image is {' x '.join(map(str, image.shape[1::-1]))}, "
                    f"but its calibration is for {camera.width} x {camera.height}"
                )
