"""A teacher's rocks for frames whose labels say little, for a smaller network to learn from."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch

from mars_terrain_perception.images import to_grey8
from mars_terrain_perception.results import Array
from mars_terrain_perception.rocks.decoding import Detections
from mars_terrain_perception.rocks.detector import MIN_SCORE

from ..datasets.frames import in_parallel
from ..datasets.rocks import UNSURE, boxes_of, load_rocks, renumbered, write_rocks
from .runs import load_run
from .task import predict

MIN_OPEN = 0.3  # the share of a found rock that the labels must leave open to rock
NO_ROCK = -1.7  # the logit of a chance of 15%
Outliner = Callable[[Array, Array], Array]  # an image and boxes to instance ids


def _share(ids: Array, where: Array) -> Array:
    """Of each id's pixels."""
    return np.bincount(ids.ravel(), where.ravel()) / np.bincount(ids.ravel()).clip(1)


def complete(given: Array, found: Detections, logits: Array) -> Array:
    """The found rocks that the labels allow, and the labelled ones that were missed.

    What the labels leave open stays UNSURE, unless the teacher is sure either way.
    """
    ids, count = found.image_ids(), len(found.scores)
    ids = ids * (_share(ids, given > 0) >= MIN_OPEN)[ids]
    doubtful = ids > np.sum(found.scores >= MIN_SCORE)
    sure, labelled = (ids > 0) & ~doubtful, given * (given != UNSURE)
    missed = (labelled > 0) & (_share(labelled, sure) < 0.5)[labelled]
    possible = (cv2.resize(logits, found.size_px) > NO_ROCK) & (given > 0)
    possible &= cv2.dilate(sure.view(np.uint8), np.ones((5, 5))) == 0
    others = np.where(doubtful | possible | (labelled > 0), UNSURE, 0)
    return renumbered(np.select([sure, missed], [ids, labelled + count], others).astype(np.uint16))


def redrawn(ids: Array, outlines: Array) -> Array:
    """Each rock takes its new outline, if the two overlap by an IoU of a half."""
    own = ids * (ids != UNSURE)
    shared, old, new = (
        np.bincount(part.ravel(), minlength=int(own.max()) + 1)
        for part in (own * (own == outlines), own, outlines)
    )
    agreed = 3 * shared >= old + new
    agreed[0] = False
    return renumbered(np.where(agreed[outlines], outlines, ids * ~agreed[own]))


def teach(run: Path, data: Path, out: Path, outline: Outliner | None) -> tuple[int, int]:
    """Returns the counts of frames and rocks."""
    frames, (network, recipe) = load_rocks(data), load_run(run)
    network.to("cuda" if torch.cuda.is_available() else "cpu")
    given = zip((frame.ids for frame in frames), predict(network, recipe, frames), strict=True)
    taught = in_parallel(lambda both: complete(both[0], *both[1]), given, "Completing")
    for frame, ids in zip(frames, taught, strict=True):
        if outline and len(boxes := boxes_of(ids)):
            image = cv2.cvtColor(to_grey8(frame.image), cv2.COLOR_GRAY2BGR)
            ids[:] = redrawn(ids, outline(image, boxes))

    def write(index: int) -> int:
        write_rocks(out, frames[index].name, frames[index].image, taught[index])
        return len(boxes_of(taught[index]))

    return len(frames), sum(in_parallel(write, range(len(frames)), "Writing"))
