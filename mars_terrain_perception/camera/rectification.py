"""From two calibrated cameras to one rectified rig, and the warps that give its views."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..errors import InputError
from ..results import Array, Rig
from ..settings import CameraSettings
from .frame import Camera
from .pinhole import PinholeCamera, scaling
from .posed import Placed, shared_view, side_by_side

PLAUSIBLE_BASELINE_M = (0.005, 3.0)
MAX_TANGENT = 1.8  # 61 degrees off the axis; a wider view would starve the middle of pixels
MAX_ASKEW = 0.02  # of the baseline: how far P may put one eye above or ahead of the other
KNOT_PX = 8  # the warp is computed this far apart and interpolated, to about 0.01 px
SWAPPED = "the eyes are swapped: the right camera is to the left of the left one"


@dataclass(frozen=True)
class Rectifier:
    rig: Rig
    lenses: tuple[tuple[Camera, Array], ...]  # with each view's ray_from_pixel; none if no warp
    rover_from_camera: Array | None = None  # 4 x 4, where the calibration places the camera
    order_known: bool = True  # whether the calibration says which eye is on the left
    raw: bool = True  # whether a 0 in the images is only a dark pixel, and not a border

    def warp(self, eye: int) -> Array:
        """For each rectified pixel, the raw one. It is worked out anew at each call."""
        return _warp(*self.lenses[eye], (self.rig.width, self.rig.height))


def make_rectifier(
    cameras: tuple[Camera, Camera], rectified: bool, settings: CameraSettings
) -> Rectifier:
    left, right = cameras
    size = (max(round(left.width * settings.scale), 1), max(round(left.height * settings.scale), 1))
    if isinstance(left, PinholeCamera) and isinstance(right, PinholeCamera):
        return _from_pinholes(left, right, rectified, size, settings)
    if isinstance(left, PinholeCamera) or isinstance(right, PinholeCamera):
        raise InputError("one eye's calibration is a camera_info and the other's is not")
    if rectified:
        raise InputError("the calibration has no P, so the images cannot be taken as rectified")
    if left.on_rover != right.on_rover:
        raise InputError("one eye is placed in the rover's frame and the other is not")
    return _from_placed(left, right, size, settings)


def _baseline_m(stated_m: float, settings: CameraSettings) -> float:
    if settings.baseline_m:
        return settings.baseline_m
    if stated_m < 1e-6:
        raise InputError("the baseline is zero: the calibration puts both eyes in one place")
    if not PLAUSIBLE_BASELINE_M[0] <= stated_m <= PLAUSIBLE_BASELINE_M[1]:
        raise InputError(
            f"a baseline of {stated_m:.4g} m is implausible: the calibration may not be in "
            "metres. Correct it, or set camera.baseline_m"
        )
    return stated_m


def _from_pinholes(
    left: PinholeCamera,
    right: PinholeCamera,
    rectified: bool,
    size: tuple[int, int],
    settings: CameraSettings,
) -> Rectifier:
    """The views are those that P describes, so that they agree with other nodes' images.

    A right eye of another size, focal length or row is resampled to the left one's P.
    """
    shrink = scaling(size[0] / left.width, size[1] / left.height)
    mine, theirs = shrink @ left.pixel_from_ray, shrink @ right.pixel_from_ray
    alike = (left.width, left.height) == (right.width, right.height) and np.allclose(
        [mine[0, 0], *mine[1]], [theirs[0, 0], *theirs[1]], atol=0.1
    )
    signed_m, *askew_m = (right.centre_m - left.centre_m).tolist()
    if np.abs(askew_m).max() > max(MAX_ASKEW * abs(signed_m), 1e-6):
        raise InputError(
            "the two P matrices are not those of a side-by-side stereo pair: "
            "they put one eye above or ahead of the other"
        )
    if not alike and abs(signed_m) < 1e-6:
        raise InputError(
            "the baseline is zero and the two P matrices differ: the eyes were calibrated "
            "one at a time, and nothing says how they are placed. Calibrate them as a pair"
        )
    in_left_p = left.p[3] != 0 and right.p[3] == 0
    if signed_m < 0 and not in_left_p:
        raise InputError(SWAPPED)
    theirs = theirs if alike else mine
    (fx, _, cx), (_, fy, cy) = mine[:2].tolist()
    rig = Rig(*size, fx, fy, cx, cy, _baseline_m(abs(signed_m), settings), float(cx - theirs[0, 2]))
    if rectified and alike:
        return Rectifier(rig, (), order_known=not in_left_p)
    if rectified:
        left, right = left.rectified(), right.rectified()
    left.check_lens()
    right.check_lens()
    lenses = (left, np.linalg.inv(mine)), (right, np.linalg.inv(theirs))
    return Rectifier(rig, lenses, order_known=not in_left_p, raw=not rectified)


def _from_placed(
    left: Placed, right: Placed, size: tuple[int, int], settings: CameraSettings
) -> Rectifier:
    """The views have the longest focal length that covers what both eyes see."""
    baseline_m = _baseline_m(float(np.linalg.norm(np.subtract(right.c, left.c))), settings)
    if side_by_side(right, left):
        raise InputError(SWAPPED)
    if not side_by_side(left, right):
        raise InputError(
            "the cameras are not side by side, looking the same way: not a stereo pair"
        )
    rotation, turned = shared_view(left, right)
    tangents = (turned[..., :2] / turned[..., 2:].clip(0.01)).clip(-MAX_TANGENT, MAX_TANGENT)
    low, high = tangents.min(axis=1).max(axis=0), tangents.max(axis=1).min(axis=0)
    if (high - low <= 0.25 * np.ptp(tangents, axis=1).min(axis=0)).any():
        raise InputError("the two images barely overlap: they are different tiles, or no pair")
    focal_px = float((np.subtract(size, 1).clip(1) / (high - low)).min())
    cx, cy = (np.subtract(size, 1) / 2 - focal_px * (low + high) / 2).tolist()
    rig = Rig(*size, focal_px, focal_px, cx, cy, baseline_m)

    rover_from_camera = np.eye(4)
    rover_from_camera[:3] = np.column_stack([rotation, left.c])
    ray_from_pixel = rotation @ rig.ray_from_pixel
    lenses = (left, ray_from_pixel), (right, ray_from_pixel)
    return Rectifier(rig, lenses, rover_from_camera if left.on_rover else None)


def _warp(camera: Camera, ray_from_pixel: Array, size: tuple[int, int]) -> Array:
    columns, rows = ((np.arange(-1, side // KNOT_PX + 2) + 0.5) * KNOT_PX - 0.5 for side in size)
    pixels = np.stack([*np.meshgrid(columns, rows), np.ones((len(rows), len(columns)))], axis=-1)
    knots = camera.project(pixels @ ray_from_pixel.T)
    # Far outside the view a distortion polynomial folds back, and would show the image again.
    folded = (np.gradient(knots[..., 0], axis=1) <= 0) | (np.gradient(knots[..., 1], axis=0) <= 0)
    knots[folded] = -1e6
    dense = cv2.resize(knots.astype(np.float32), None, fx=KNOT_PX, fy=KNOT_PX)
    return dense[KNOT_PX : KNOT_PX + size[1], KNOT_PX : KNOT_PX + size[0]]
