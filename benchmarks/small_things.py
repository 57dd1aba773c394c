"""Posts and stones far in front of the ground: does the pyramid find what full search finds?"""

import cv2
import numpy as np

from mars_terrain_perception import StereoMatcher
from mars_terrain_perception.results import Array
from mars_terrain_perception.settings import StereoSettings

from . import data
from .peers import table

SHAPES = (
    (2, 90),
    (3, 90),
    (4, 90),
    (6, 90),
    (8, 90),
    (12, 12),
    (16, 16),
    (24, 24),
)  # width, height


def found_by_both(left: Array, right: Array, seed: int) -> Array:
    """[pyramid or full search, shape]: whether a third of each pasted object has its disparity."""
    left, right, random, placed = left.copy(), right.copy(), np.random.default_rng(seed), []
    for slot, (width, height) in enumerate(SHAPES):
        x, y, disparity = (
            330 + 110 * slot + random.integers(30),
            random.integers(250, 550),
            random.integers(170, 240),
        )
        grain = cv2.GaussianBlur(
            random.normal(0, random.choice([6, 40]), (height, width)), (0, 0), 0.8
        )
        surface = grain + random.choice([70, 130, 190])
        for image, column in ((left, x), (right, x - disparity)):
            image[y : y + height, column : column + width] = random.normal(surface, 1).clip(1, 255)
        placed.append((np.s_[y : y + height, x : x + width], disparity))
    found = []
    for full in (False, True):
        result = StereoMatcher(248, settings=StereoSettings(full_search=full)).match(left, right)
        found.append([np.mean(np.abs(result.disparity[at] - d) <= 1) > 1 / 3 for at, d in placed])
    return np.array(found)


def against_full_search() -> None:
    pairs = [data.mars_shot(index).frame for index in range(3)]
    pairs += [data.navcam_result(name) for name in ("0395", "0718", "0755")]
    trials = np.array(
        [found_by_both(p.left, p.right, 10 * i + n) for i, p in enumerate(pairs) for n in range(8)]
    )
    pyramid, full = trials[:, 0], trials[:, 1]
    table(
        f"Small things, of {len(trials)} each",
        ["Size, px", *(f"{width} x {height}" for width, height in SHAPES)],
        [
            ["Full search finds", *full.sum(axis=0)],
            ["The pyramid finds", *pyramid.sum(axis=0)],
            ["Only full search finds", *(full & ~pyramid).sum(axis=0)],
        ],
    )
