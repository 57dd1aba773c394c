"""OpenCV's matchers as the peers, and the ways of scoring and timing that all share."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np

from mars_terrain_perception.results import Array

from .data import Truth

SGBM_CHECKS = {
    "uniquenessRatio": 10,
    "speckleWindowSize": 100,
    "speckleRange": 2,
    "disp12MaxDiff": 1,
}


def sgbm(disparities: int, **checks: int) -> Any:
    return cv2.StereoSGBM_create(
        0, disparities, 5, 200, 800, mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY, **checks
    )


def sgbm_disparity(truth: Truth, **checks: int) -> Array:
    """Padded, so that it sees its left margin."""
    count = truth.disparities
    padded = (np.pad(image, ((0, 0), (count, 0)), "edge") for image in (truth.left, truth.right))
    fixed = sgbm(count, **checks).compute(*padded)[:, count:]
    return np.where(fixed < 0, np.nan, fixed / 16)


def fill_holes(disparity: Array) -> Array:
    """With the farther of the nearest matches to the left and right, as KITTI does."""
    found, columns = np.isfinite(disparity), np.arange(disparity.shape[1])
    before = np.maximum.accumulate(np.where(found, columns, 0), axis=1)
    after = np.minimum.accumulate(np.where(found, columns, columns[-1])[:, ::-1], axis=1)[:, ::-1]
    return np.nan_to_num(
        np.fmin(*(np.take_along_axis(disparity, i, axis=1) for i in (before, after)))
    )


def bad_2(disparity: Array, truth: Truth) -> float:
    return 100 * float(np.mean(np.abs(fill_holes(disparity) - truth.disparity)[truth.scored] > 2))


def median_ms(jobs: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """The jobs take turns, so that a slow spell of the machine hits them all.

    Each turn starts with an untimed call, which fills the caches and outlasts the spinning of
    the previous library's threads.
    """
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds):
        for job, taken in zip(jobs, times, strict=True):
            job()
            start = time.perf_counter()
            job()
            taken.append(1000 * (time.perf_counter() - start))
    return [float(np.median(taken)) for taken in times]


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("|", " | ".join(cells), "|", flush=True)
