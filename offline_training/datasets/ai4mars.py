"""AI4Mars's Curiosity Navcam frames, in the layouts of releases 0.1 and 0.6."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mars_terrain_perception.errors import InputError
from mars_terrain_perception.results import NO_LABEL, Array

CLASSES = ["soil", "bedrock", "sand", "rock"]
EXPERT_TEST = "test/masked-gold-min3-100agree"


@dataclass(frozen=True)
class Frames:
    names: list[str]
    images: Array  # uint8, frames x size x size
    labels: Array


def load(root: Path, split: str, size_px: int, validation_share: float) -> Frames:
    """One of `train`, `validation` (whole drives held out of training) and `test`."""
    camera = root / "msl/ncam" if (root / "msl/ncam").is_dir() else root / "msl"
    folder = camera / "labels" / (EXPERT_TEST if split == "test" else "train")
    image_paths = {path.stem: path for path in (camera / "images/edr").glob("*")}
    names, images, labels = [], [], []
    for path in sorted(folder.glob("*.png")):
        name = path.stem.removesuffix("_merged")
        if split != "test" and held_out(name, validation_share) != (split == "validation"):
            continue
        if name not in image_paths:
            raise InputError(f"{path}: no image of that name in {camera / 'images/edr'}")
        label = _read(path, size_px, cv2.INTER_NEAREST_EXACT)
        if ((label >= len(CLASSES)) & (label != NO_LABEL)).any():
            raise InputError(f"{path}: holds values other than 0 to 3 and {NO_LABEL}")
        names.append(name)
        labels.append(label)
        images.append(_read(image_paths[name], size_px, cv2.INTER_AREA))
    if not names:
        raise InputError(f"{folder}: no labels for the {split} split")
    return Frames(names, np.stack(images), np.stack(labels))


def held_out(name: str, share: float) -> bool:
    """Frames of one site and drive overlap, so they fall on one side of the split."""
    return zlib.crc32(name[18:25].encode()) % 1000 < share * 1000


def _read(path: Path, size_px: int, interpolation: int) -> Array:
    image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    if image is None:
        raise InputError(f"{path}: not a readable image")
    return cv2.resize(image, (size_px, size_px), interpolation=interpolation)
