"""Square patches at three scales, and the warp between two that show the same ground."""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np

from mars_terrain_perception.results import Array
from mars_terrain_perception.simulation import Camera

from ..datasets.frames import WARP_CELLS
from .pictures import Picture, pixel_grid

SCALES = 3
Box = tuple[int, int, int, int]  # left, top, width, height


def boxes(camera: Camera, scale_step: float) -> Iterator[tuple[str, Box]]:
    """Names and places. The widest scale spans the shorter side, and each scale tiles the view."""
    shorter = min(camera.width, camera.height)
    sides = dict.fromkeys(max(round(shorter / scale_step**n), 1) for n in range(SCALES))
    for scale, side in enumerate(sides):
        places = itertools.product(_starts(camera.height, side), _starts(camera.width, side))
        for n, (top, left) in enumerate(places):
            yield f"s{scale}_{n:02}", (left, top, side, side)


def _starts(length: int, side: int) -> list[int]:
    count = round(length / side)
    if count == 1:
        return [(length - side) // 2]
    return np.linspace(0, length - side, count).round().astype(int).tolist()


def cut(picture: Picture, box: Box, size_px: int) -> tuple[Array, Array]:
    """The image and labels of a real picture's patch. A virtual one is rendered at its own size."""
    left, top, side, _ = box
    part, size = np.s_[top : top + side, left : left + side], (size_px, size_px)
    smooth = cv2.INTER_AREA if side > size_px else cv2.INTER_LINEAR
    return (
        cv2.resize(picture.image[part], size, interpolation=smooth),
        cv2.resize(picture.labels[part], size, interpolation=cv2.INTER_NEAREST_EXACT),
    )


def warp_between(first: Picture, second: Picture) -> Array:
    """For each cell of a grid over the first, the place in the second, whose edges are -1 and 1."""
    pixels = second.locate(first.points(pixel_grid(first.camera, WARP_CELLS)))
    size = np.array([second.camera.width, second.camera.height], np.float32)
    return (2 * pixels + 1) / size - 1
