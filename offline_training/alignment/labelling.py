"""The job `label`: SAM draws a mask in each box, and the result is a folder of rocks."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from mars_terrain_perception.camera.files import read_image
from mars_terrain_perception.camera.folders import name_outputs
from mars_terrain_perception.export.staging import staged
from mars_terrain_perception.results import Array
from mars_terrain_perception.rocks.detector import RockDetector

from ..datasets.rocks import renumbered, write_rocks
from .sam import Sam


def detect(images: Iterable[Path], bundle: Path | None) -> Iterator[tuple[Array, Array]]:
    """Each image, with the detector's boxes."""
    detector = RockDetector(bundle or "")
    for image in map(read_image, images):
        corners, sizes = np.hsplit(detector.detect(image).boxes_px, 2)
        yield image, np.hstack([corners, corners + sizes])


def label(sam: Sam, inputs: list[Path], bundle: Path | None, out: Path) -> int:
    """Returns the number of images."""
    sources = name_outputs(inputs, out, ".png")
    found = tqdm(detect(sources.values(), bundle), "Labelling", len(sources), False, disable=None)
    with staged(out, sources.values()) as folder:
        for name, (image, boxes) in zip(sources, found, strict=True):
            ids = renumbered(sam.instances(image, boxes))
            write_rocks(folder, str(name.with_suffix("")), image, ids)
    return len(sources)
