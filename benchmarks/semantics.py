"""What classes add to matching, and what wrong classes cannot take away."""

from collections.abc import Iterator

import cv2
import numpy as np

from mars_terrain_perception import RockDetector, StereoMatcher
from mars_terrain_perception.results import Array
from mars_terrain_perception.settings import StereoSettings
from mars_terrain_perception.simulation import Shot, navcam
from mars_terrain_perception.simulation.mesh import FAR, ROCK, SAND
from mars_terrain_perception.terrain import TerrainSegmenter

from . import data
from .peers import table

SCENES = 30


def wrong_labels(shot: Shot) -> dict[str, tuple[Array, Array]]:
    left, right = shot.labels
    random = np.random.default_rng(0)

    def noise(cell_px: int) -> Array:
        cells = random.integers(
            0, 5, (left.shape[0] // cell_px, left.shape[1] // cell_px), np.uint8
        )
        return cv2.resize(cells, left.shape[::-1], interpolation=cv2.INTER_NEAREST)

    return {
        "all sand": (np.full_like(left, SAND),) * 2,
        "all far": (np.full_like(left, FAR),) * 2,
        "the eyes disagree everywhere": ((left + 1) % 5, (right + 2) % 5),
        "random blocks": (noise(24), noise(24)),
        "random pixels": (noise(1), noise(1)),
    }


def tall_rocks(shot: Shot, min_height_m: float = 0.15, max_range_m: float = 8) -> Iterator[Array]:
    """For each such rock, the flat indices of the upper half of what both eyes see of it."""
    rig = navcam(*shot.disparity.shape[::-1])
    pixels = np.flatnonzero((shot.instances > 0) & shot.seen_by_both)
    rows, columns = np.unravel_index(pixels, shot.disparity.shape)
    points = (
        rig.ray_from_pixel
        @ [columns, rows, np.ones(len(rows))]
        * rig.depth_m(shot.disparity.flat[pixels])
    )
    x, y, z = shot.world_from_camera[:3, :3] @ points
    owners = shot.instances.flat[pixels]
    for instance in np.unique(owners):
        own = owners == instance
        if np.ptp(z[own]) >= min_height_m and np.hypot(x[own], y[own]).min() <= max_range_m:
            yield pixels[own][z[own] > (z[own].min() + z[own].max()) / 2]


def rocks_in_depth(shot: Shot, disparity: Array) -> list[bool]:
    """A rock is in the depth when most of its upper half is right to 1 px."""
    right = np.abs(disparity - shot.disparity) <= 1
    return [bool(right.flat[pixels].mean() > 0.5) for pixels in tall_rocks(shot)]


def paper_claim() -> None:
    segmenter, detector = TerrainSegmenter(), RockDetector()
    plain, edges, semantic = (
        StereoMatcher(256, settings=StereoSettings(steering), classes=segmenter.classes)
        for steering in ("plain", "edges", "semantic")
    )
    counts: dict[str, Array] = {}
    kept: dict[str, list[bool]] = {}
    for index in range(SCENES):
        shot = data.mars_shot(index)
        images = shot.frame.left, shot.frame.right
        scored, square = shot.seen_by_both & (shot.labels[0] != FAR), np.ones((7, 7))
        rims = cv2.dilate(shot.instances, square) != cv2.erode(shot.instances, square)
        masks = scored, scored & (shot.labels[0] == SAND), scored & rims
        labels, on_rock = segmenter.segment(images[0]), detector.detect(images[0]).image_ids() > 0
        right_labels = segmenter.segment(images[1])
        sharpened = np.where(on_rock, np.uint8(ROCK), labels)
        for name, match in {
            "Plain": plain.match(*images),
            "Edge-steered": edges.match(*images),
            "Semantic, the model's masks": semantic.match(*images, labels, right_labels),
            "The left's alone": semantic.match(*images, labels),
            "Both, with the detector's rocks": semantic.match(*images, sharpened, right_labels),
            "Semantic, true masks": semantic.match(*images, *shot.labels),
        }.items():
            error = np.abs(match.disparity - shot.disparity)
            found = [
                [(~(error[m] <= 1)).sum(), np.isfinite(error[m]).sum(), m.sum()] for m in masks
            ]
            counts[name] = counts.get(name, 0) + np.array(found)
        for name, labels in ({"none": ()} | wrong_labels(shot)).items():
            disparity = semantic.match(*images, *labels).disparity
            kept.setdefault(name, []).extend(rocks_in_depth(shot, disparity))
    table(
        f"Steering, on {SCENES} simulated scenes, %",
        [
            "Matcher",
            *(
                f"{place}: {what}"
                for place in ("All", "Sand", "Edges")
                for what in ("bad-1", "density")
            ),
        ],
        [[name, *(100 * c[:, :2] / c[:, 2:]).ravel().tolist()] for name, c in counts.items()],
    )
    rows = [[name, f"{sum(found)} of {len(found)}"] for name, found in kept.items()]
    table("Wrong labels", ["Labels", "Rocks of 15 cm within 8 m that are in the depth"], rows)
