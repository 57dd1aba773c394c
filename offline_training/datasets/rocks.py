"""Images with rock masks: a folder of `images/` and `masks/`, matched by name.

An 8-bit mask is rock where it is over 127, as MarsData's are. A 16-bit mask holds instance ids,
as `mars-perception rocks` writes them, with UNSURE where nothing is known.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mars_terrain_perception.camera.files import read_image
from mars_terrain_perception.errors import InputError, naming
from mars_terrain_perception.export.staging import write_image
from mars_terrain_perception.images import to_grey8
from mars_terrain_perception.results import Array

from .folder import name_images, station
from .frames import held_out, in_parallel

UNSURE = 65535
MIN_AREA_PX = 64
MERGE_IOU = 0.7
SPLITS = ("train", "validation", "test")
TEST_SHARE, VALIDATION_SHARE = 0.25, 0.15


@dataclass(frozen=True)
class RockFrame:
    name: str
    scene: str  # frames of one scene overlap, so they are not independent
    image: Array  # as it was decoded: grey or BGR
    ids: Array  # uint16: 0 is no rock, i + 1 is rock i, and UNSURE is neither
    mask: Array  # bool: all that is labelled rock, with the specks that `ids` leaves UNSURE

    @property
    def boxes(self) -> Array:
        return boxes_of(self.ids)


def scene(name: str) -> str:
    """The sol of a MarsData name, and otherwise the station."""
    sol = re.match(r"(?:cr_)?(\d+)_\d+M[LR]", name)
    return str(int(sol[1])) if sol else station(name)


def split_of(scene_name: str) -> str:
    if held_out(scene_name, TEST_SHARE):
        return "test"
    return "validation" if held_out(scene_name, TEST_SHARE + VALIDATION_SHARE) else "train"


def boxes_of(ids: Array) -> Array:
    """float32 [rock, 4]: the left, top, right and bottom edges. Ids must have no gaps."""
    rows, columns = np.nonzero((ids > 0) & (ids != UNSURE))
    rocks = ids[rows, columns] - 1
    edges = np.full((4, int(rocks.max()) + 1 if len(rocks) else 0), max(ids.shape))
    for edge, places in zip(edges, (columns, rows, -1 - columns, -1 - rows), strict=True):
        np.minimum.at(edge, rocks, places)
    return np.abs(edges.T).astype(np.float32)


def instances(mask: Array, min_area_px: int = MIN_AREA_PX) -> Array:
    """A binary mask's components. One whose box nearly is a larger one's joins that rock."""
    count, parts, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    table = np.full(count, UNSURE, np.uint16)
    table[0] = 0
    large = 1 + np.flatnonzero(stats[1:, 4] >= min_area_px)
    if len(large) >= UNSURE:
        raise InputError(f"more than {UNSURE - 1} rocks")
    kept = np.empty((0, 4))
    for part in large[np.argsort(-stats[large, 4], kind="stable")]:
        corner, size = stats[part, :2], stats[part, 2:4]
        sides = np.minimum(kept[:, :2] + kept[:, 2:], corner + size) - kept[:, :2].clip(corner)
        shared = sides.clip(0).prod(1)
        same = np.flatnonzero(shared > MERGE_IOU * (kept[:, 2:].prod(1) + size.prod() - shared))
        if not len(same):
            kept = np.vstack([kept, stats[part, :4]])
        table[part] = same[0] + 1 if len(same) else len(kept)
    return table[parts.astype(np.intp)]


def renumbered(ids: Array, min_area_px: int = 1) -> Array:
    """Ids from 1 with no gaps. Smaller rocks become UNSURE."""
    large = np.bincount(ids.ravel(), minlength=UNSURE + 1) >= min_area_px
    large[[0, UNSURE]] = False
    table = np.where(large, large.cumsum(), UNSURE).astype(np.uint16)
    table[0] = 0
    return table[ids]


def load_rocks(root: Path, split: str | None = None) -> list[RockFrame]:
    """One of SPLITS, which a hash of the scene decides, or else every frame."""
    images, masks = (name_images(root / part, root) for part in ("images", "masks"))
    if odd := sorted(images.keys() ^ masks.keys()):
        lacking = "masks" if odd[0] in images else "images"
        raise InputError(f"{(images | masks)[odd[0]]}: nothing of that name in {root / lacking}")

    def read(name: str) -> RockFrame:
        image, stored = read_image(images[name]), read_image(masks[name])
        with naming(masks[name]):
            if stored.shape[:2] != image.shape[:2]:
                sizes = (f"{array.shape[1]} x {array.shape[0]}" for array in (stored, image))
                raise InputError(f"it is {', but its image is '.join(sizes)}")
            if stored.dtype == np.uint16 and stored.ndim == 2:
                ids = renumbered(stored)
                return RockFrame(name, scene(name), image, ids, (ids > 0) & (ids != UNSURE))
            if stored.dtype != np.uint8:
                raise InputError("a mask is 8-bit, or 16-bit grey")
            if 0 < (grey := to_grey8(stored)).max() <= 127:
                raise InputError("no value in it is over 127; save instance ids in 16 bits")
            return RockFrame(name, scene(name), image, instances(grey > 127), grey > 127)

    names = [name for name in images if split in (None, split_of(scene(name)))]
    return in_parallel(read, names, f"Reading {root.name}")


def write_rocks(root: Path, name: str, image: Array, ids: Array) -> None:
    write_image(root / "images" / f"{name}.png", image)
    write_image(root / "masks" / f"{name}.png", ids)
