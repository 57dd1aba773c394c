"""The colours that every picture of a result shares. Arrays are OpenCV's: 8-bit BGR."""

import cv2
import numpy as np

from .results import LETHAL, MAX_GRADED_COST, NO_LABEL, UNKNOWN, Array

# Okabe and Ito's colours, which colour-blind readers can tell apart.
CLASS_COLOURS = ("#009e73", "#0072b2", "#f0e442", "#d55e00", "#cc79a7", "#e69f00", "#56b4e9")
LETHAL_COLOUR, UNKNOWN_COLOUR, LOW_ROCK_COLOUR = "#c1121f", "#dddddd", "#56d4ff"


def rgb(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:]))


def bgr(colour: str) -> tuple[int, ...]:
    return rgb(colour)[::-1]


def rock_colour(height_m: float, max_step_m: float) -> str:
    return LETHAL_COLOUR if height_m >= max_step_m else LOW_ROCK_COLOUR


def _ramp(colour_map: int, levels: Array) -> Array:
    return cv2.applyColorMap(levels.clip(0, 255).astype(np.uint8)[:, None], colour_map)[:, 0]


# Each has a colour for every value of a byte.
BY_CLASS = np.resize(np.array(list(map(bgr, CLASS_COLOURS)), np.uint8), (256, 3))
BY_DEPTH = _ramp(cv2.COLORMAP_TURBO, np.arange(256)[::-1])
BY_COST = _ramp(cv2.COLORMAP_VIRIDIS, np.arange(256) * 255 / MAX_GRADED_COST)
BY_COST[LETHAL], BY_COST[UNKNOWN] = bgr(LETHAL_COLOUR), bgr(UNKNOWN_COLOUR)


def coloured(values: Array, table: Array) -> Array:
    return cv2.applyColorMap(values, table[:, None])


def backdrop(grey: Array, size: tuple[int, int]) -> Array:
    """A view at this width and height, and brighter, since Mars frames are often dim."""
    while grey.shape[1] >= 2 * size[0] and min(grey.shape) > 1:
        grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    grey = cv2.resize(grey, size)
    brightest = max(float(np.percentile(grey[::4, ::4], 99.8)), 1)
    return cv2.cvtColor(cv2.convertScaleAbs(grey, alpha=255 / brightest), cv2.COLOR_GRAY2BGR)


def sampled(image: Array, like: Array) -> Array:
    return cv2.resize(image, like.shape[1::-1], interpolation=cv2.INTER_NEAREST)


def tinted(plain: Array, labels: Array, strength: float) -> Array:
    """By class. `labels` may have another size."""
    labels = sampled(labels, plain)
    picture = cv2.addWeighted(plain, 1 - strength, coloured(labels, BY_CLASS), strength, 0)
    return cv2.copyTo(plain, (labels == NO_LABEL).view(np.uint8), picture)


def shaded_by_depth(plain: Array, depth_m: Array) -> tuple[Array, float, float]:
    """And the depths at the two ends of its scale, which is logarithmic. Grey has no depth."""
    known = np.isfinite(depth_m)
    some = depth_m[known][:: max(depth_m.size // 20_000, 1)]
    near_m, far_m = np.percentile(some, (0.5, 97)).tolist() if some.size else (1, 10)
    far_m = min(max(far_m, 2 * near_m), 25 * near_m)
    shade = np.log(np.fmax(depth_m, near_m) / np.float32(near_m))
    colours = coloured(cv2.convertScaleAbs(shade, alpha=255 / np.log(far_m / near_m)), BY_DEPTH)
    picture = cv2.multiply(colours, cv2.convertScaleAbs(plain, alpha=0.4, beta=153), scale=1 / 255)
    return cv2.copyTo(picture, known.view(np.uint8), plain // 2), near_m, far_m
