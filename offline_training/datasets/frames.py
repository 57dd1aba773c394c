"""A split of a data set in memory, at the network's size: two bytes for each pixel."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from tqdm import tqdm

from mars_terrain_perception.errors import InputError
from mars_terrain_perception.jit import available_cores
from mars_terrain_perception.results import NO_LABEL, Array

WARP_CELLS = 64
Item = TypeVar("Item")
Made = TypeVar("Made")


@dataclass(frozen=True)
class Pair:
    """Two frames that overlap.

    For the middle of each cell of a grid over the first, `warp` holds the x and y of the same
    ground in the second: -1 and 1 at its outer edges, and NaN where it is not seen.
    """

    names: tuple[str, str]
    warp: Array  # [WARP_CELLS, WARP_CELLS, 2]


@dataclass(frozen=True)
class Frames:
    classes: list[str]
    names: list[str]
    stations: list[str]  # frames of one station overlap, so they are not independent
    images: Array  # uint8 [frame, size, size]
    labels: Array
    pairs: list[Pair] = field(default_factory=list)

    def labels_as(self, classes: Sequence[str]) -> Array:
        """With the ids of another list of classes, which must hold all that occur."""
        table = np.full(256, NO_LABEL, np.uint8)
        for label, name in enumerate(self.classes):
            if name in classes:
                table[label] = classes.index(name)
            elif (self.labels == label).any():
                raise InputError(f"the data has the class '{name}', which the model lacks")
        return table[self.labels]


def stacked(sets: Sequence[Frames], classes: Sequence[str]) -> tuple[Array, Array]:
    """All their images, and their labels with the ids of `classes`."""
    labels = [frames.labels_as(classes) for frames in sets]
    return np.concatenate([frames.images for frames in sets]), np.concatenate(labels)


def held_out(station: str, share: float) -> bool:
    return zlib.crc32(station.encode()) % 1000 < share * 1000


def resized(image: Array, labels: Array, size_px: int, source: Path) -> tuple[Array, Array]:
    if image.shape != labels.shape:
        sizes = (" x ".join(map(str, array.shape[::-1])) for array in (labels, image))
        raise InputError(f"{source}: it is {', but its image is '.join(sizes)}")
    return (
        cv2.resize(image, (size_px, size_px), interpolation=cv2.INTER_AREA),
        cv2.resize(labels, (size_px, size_px), interpolation=cv2.INTER_NEAREST_EXACT),
    )


def in_parallel(work: Callable[[Item], Made], items: Iterable[Item], title: str) -> list[Made]:
    jobs, pool = list(items), ThreadPoolExecutor(available_cores())
    try:
        return list(tqdm(pool.map(work, jobs), title, len(jobs), leave=False, disable=None))
    finally:
        pool.shutdown(cancel_futures=True)
