"""ConeQuest's orbital patches (Purohit, Adler and Kerner 2024), split as its first benchmark is."""

import csv
from pathlib import Path

import numpy as np

from mars_terrain_perception.camera.files import read_image
from mars_terrain_perception.errors import InputError, naming
from mars_terrain_perception.images import to_grey8
from mars_terrain_perception.results import Array
from mars_terrain_perception.schema import read_bytes

from .frames import Frames, in_parallel, resized
from .masks import Legend, read_mask

INDEX = "ConeQuest_data.csv"
MAX_INDEX_BYTES = 64 << 20
PATCH, REGION, SET = COLUMNS = "Patch Id", "Region", "BM-1 Set"
SETS = {"train": "train", "validation": "val", "test": "test"}
LEGEND = Legend(["background", "cone"], {0: 0, 1: 1, 255: 1})


def _rows(root: Path) -> list[dict[str, str]]:
    text = read_bytes(root / INDEX, MAX_INDEX_BYTES).decode("utf-8-sig", "replace")
    with naming(root / INDEX):
        try:
            table = csv.DictReader(text.splitlines(), restval="")
            if missing := [name for name in COLUMNS if name not in (table.fieldnames or ())]:
                raise InputError(f"it has no column '{missing[0]}'")
            return list(table)
        except csv.Error as error:
            raise InputError(f"not a table ({error})") from error


def _tile(root: Path, patch: str) -> Path:
    """A patch's name starts with its tile's, such as E084_N12."""
    return root / "_".join(patch.split("_")[:2])


def regions(root: Path) -> dict[str, str]:
    """Each patch's."""
    return {row[PATCH]: row[REGION] for row in _rows(root)}


def load(root: Path, split: str, size_px: int) -> Frames | None:
    """Each tile is its own download, so those that are not there are left out."""
    listed = [row[PATCH] for row in _rows(root) if row[SET] == SETS[split]]
    if not (names := [name for name in listed if _tile(root, name).is_dir()]):
        return None

    def read(name: str) -> tuple[Array, Array]:
        image, mask = (_tile(root, name) / part / name for part in ("input_dir", "output_dir"))
        return resized(to_grey8(read_image(image)), read_mask(mask, LEGEND), size_px, mask)

    pixels, labels = map(np.stack, zip(*in_parallel(read, names, f"Reading {split}"), strict=True))
    return Frames(LEGEND.classes, names, names, pixels, labels)
