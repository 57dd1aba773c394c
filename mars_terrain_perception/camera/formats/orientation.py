"""This package's own file of interior and exterior orientation. docs/cameras.md defines it."""

import functools
from typing import Any

import cv2
import numpy as np

from ...errors import InputError, naming
from ...results import Array
from ...schema import check_keys, check_version
from ..posed import PosedCamera, check_rotation, lens_matrix
from .choice import choose_eyes
from .common import Calibration, Images, numbers, size

FORMAT_VERSION = 1
FRAMES = ("rover", "other")
FILE_KEYS = ("format_version", "frame", "up", "cameras")
CAMERA_KEYS = (
    *("size_px", "focal_px", "principal_point_px", "distortion_model", "distortion"),
    *("position_m", "yaw_pitch_roll_deg", "rotation"),
)
# With all angles zero, the image's right is the frame's y, its down z, and the optical axis x.
UNTURNED = np.array([[0, 0, 1], [1, 0, 0], [0, 1, 0]])


def from_orientation(content: dict[str, Any], images: Images) -> list[Calibration]:
    check_version(content["format_version"], FORMAT_VERSION)
    check_keys(content, FILE_KEYS, "key")
    if content["frame"] not in FRAMES:
        raise InputError(f"frame must be {' or '.join(FRAMES)}, not {content['frame']!r}")
    up = None
    if "up" in content:
        vector = numbers(content["up"], "up", 3)
        if not vector.any():
            raise InputError("up has no direction")
        up = tuple((vector / np.linalg.norm(vector)).tolist())
    readers = {
        str(name): functools.partial(_camera, name, entry, content["frame"] == "rover")
        for name, entry in content["cameras"].items()
    }
    return [Calibration(each, name, up) for name, each in choose_eyes(readers, images).items()]


def _camera(name: str, entry: dict[str, Any], on_rover: bool) -> PosedCamera:
    with naming(name):
        check_keys(entry, CAMERA_KEYS, "key")
        position = numbers(entry["position_m"], "position_m", 3)
        if on_rover and position[2] >= 0:
            raise InputError("it is not above the ground: in the rover's frame, z points down")
        return PosedCamera.from_orientation(
            size(entry["size_px"], "size_px"),
            lens_matrix(
                numbers(entry["focal_px"], "focal_px", 1, 2),
                numbers(entry["principal_point_px"], "principal_point_px", 2),
            ),
            str(entry.get("distortion_model", "plumb_bob")),
            numbers(entry.get("distortion", ()), "distortion"),
            _rotation(entry),
            position,
            on_rover,
        )


def _rotation(entry: dict[str, Any]) -> Array:
    if ("rotation" in entry) == ("yaw_pitch_roll_deg" in entry):
        raise InputError("give one of yaw_pitch_roll_deg and rotation")
    if "rotation" in entry:
        rotation = numbers(entry["rotation"], "rotation", 9).reshape(3, 3)
        check_rotation(rotation, "rotation")
        return rotation
    angles = np.radians(numbers(entry["yaw_pitch_roll_deg"], "yaw_pitch_roll_deg", 3))
    roll, pitch, yaw = (cv2.Rodrigues(turn)[0] for turn in np.diag(angles[::-1]))
    return yaw @ pitch @ roll @ UNTURNED
