"""Rock masks from terrain labels, which mark a few big rocks and pass over the rest."""

from collections.abc import Iterator

import cv2
import numpy as np

from mars_terrain_perception.results import NO_LABEL, Array
from mars_terrain_perception.terrain import TerrainSegmenter

from ..datasets.folder import STATION_END, station
from ..datasets.frames import Frames
from ..datasets.rocks import UNSURE, boxes_of, instances, renumbered

ROCKLESS, LOOSE = ("far", "rover"), ("soil", "sand")
BLOB_CONTRAST = 3.5  # times the loose ground's median: what stands out may be an unmarked rock
MIN_FILL, MAX_SHARE = 0.45, 0.15  # of its box, and of the frame: others are outcrops or groups


def rock_ids(image: Array, labels: Array, classes: list[str]) -> Array:
    """Compact rocks are instances. Far, rover and plain loose ground are none. The rest: UNSURE."""

    def among(names: tuple[str, ...]) -> Array:
        return np.isin(labels, [classes.index(name) for name in names if name in classes])

    ids, loose = instances(among(("rock",)), 16), among(LOOSE)
    for rock, (left, top, right, bottom) in enumerate(boxes_of(ids), 1):
        area = (ids == rock).sum()
        if not MIN_FILL * (right - left) * (bottom - top) <= area <= MAX_SHARE * ids.size:
            ids[ids == rock] = UNSURE
    if loose.any():
        fine, broad = (cv2.GaussianBlur(image.astype(np.float32), (0, 0), s) for s in (1, 5))
        contrast = np.abs(fine - broad)
        blobs = contrast > BLOB_CONTRAST * np.median(contrast[loose]) + 0.5
        loose &= cv2.dilate(blobs.view(np.uint8), np.ones((5, 5))) == 0
    ids[(ids == 0) & ~loose & ~among(ROCKLESS)] = UNSURE
    return renumbered(ids)


def from_terrain(frames: Frames, segment: bool) -> Iterator[tuple[str, Array, Array]]:
    """With `segment`, the shipped terrain model says which unlabelled pixels are rockless."""
    segmenter = TerrainSegmenter() if segment else None
    for name, own, image, labels in zip(
        frames.names, frames.stations, frames.images, frames.labels, strict=True
    ):
        ids = rock_ids(image, labels, frames.classes)
        if segmenter:
            rockless = [segmenter.classes.index(kind) for kind in ROCKLESS]
            ids[(labels == NO_LABEL) & np.isin(segmenter.segment(image), rockless)] = 0
        yield name if station(name) == own else f"{own}{STATION_END}{name}", image, ids
