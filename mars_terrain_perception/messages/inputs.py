"""Image, CompressedImage and CameraInfo messages to arrays and cameras."""

import re
from typing import Any

import cv2
import numpy as np

from ..camera.pinhole import PinholeCamera
from ..errors import InputError
from ..images import check_size, decode
from ..results import LETHAL, UNKNOWN, Array, Grid

# OpenCV names a Bayer pattern by its second row, and ROS by its first.
_BAYER = {"rggb": "BG", "bggr": "RG", "gbrg": "GR", "grbg": "GB"}
_LUMA_BYTE = {"yuv422": 1, "uyvy": 1, "yuv422_yuy2": 0, "yuyv": 0}
_PLANAR = ("nv12", "nv21", "nv24")
_COLOUR = re.compile(r"(mono|rgba?|bgra?|bayer_(?:rggb|bggr|gbrg|grbg))(8|16)")
_UNTYPED = {"8UC1": "mono8", "16UC1": "mono16", "8UC3": "bgr8", "8UC4": "bgra8"}


def stamp_ns(message: Any) -> int:
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def read_image(message: Any) -> Array:
    """Grey or BGR, at the message's depth."""
    if not hasattr(message, "encoding"):
        return decode(bytes(message.data))
    encoding = _UNTYPED.get(message.encoding, message.encoding)
    if encoding in _PLANAR:
        return _pixels(message, 1, 1)[..., 0]
    if encoding in _LUMA_BYTE:
        return _pixels(message, 2, 1)[..., _LUMA_BYTE[encoding]]
    if not (parts := _COLOUR.fullmatch(encoding)):
        raise InputError(f"cannot read the image encoding '{encoding}'")
    kind = parts[1]
    grey = kind == "mono" or kind.startswith("bayer")
    image = _pixels(message, 1 if grey else len(kind), int(parts[2]) // 8)
    if kind.startswith("bayer"):
        return cv2.cvtColor(image, getattr(cv2, f"COLOR_Bayer{_BAYER[kind[-4:]]}2GRAY"))
    if kind.startswith("rgb"):
        return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return image[..., 0] if grey else image


def _pixels(message: Any, channels: int, depth: int) -> Array:
    height, width, step = message.height, message.width, message.step
    check_size(width, height)
    if step < width * channels * depth or len(message.data) < height * step:
        raise InputError(
            f"truncated: {len(message.data)} bytes in rows of {step} cannot hold "
            f"{width} x {height} {message.encoding}"
        )
    stored = np.dtype(f"{'>' if message.is_bigendian else '<'}u{depth}")
    strides = (step, channels * depth, depth)
    image: Array = np.ndarray((height, width, channels), stored, message.data, strides=strides)
    return np.require(image, stored.newbyteorder("="), ["C", "A"])


def read_grid(message: Any) -> tuple[Array, Grid]:
    info = message.info
    if info.width != info.height or len(message.data) != info.width**2 or not info.resolution > 0:
        raise InputError("the cost map is not a whole, square grid")
    cell_m = round(info.resolution, 6)  # the message holds it as a float32
    corner, half_m = info.origin.position, info.width * cell_m / 2
    cost = np.frombuffer(message.data, np.uint8).reshape(info.height, info.width)
    cost = np.where(cost == UNKNOWN, cost, np.minimum(cost, LETHAL))
    return cost, Grid(cell_m, info.width, (corner.x + half_m, corner.y + half_m))


def read_camera(info: Any) -> PinholeCamera:
    """The camera that took the delivered pixels: after the region of interest and the binning."""
    k, r, p, d = (tuple(map(float, values)) for values in (info.k, info.r, info.p, info.d))
    camera = PinholeCamera(info.width, info.height, k, r, p, info.distortion_model, d)
    roi = info.roi
    if roi.width and roi.height:
        camera = camera.cropped(roi.x_offset, roi.y_offset, roi.width, roi.height)
    return camera.binned(info.binning_x or 1, info.binning_y or 1)
