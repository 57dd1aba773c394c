"""Simulated frames, for the sky, the rover and rocks, whose labels are exact there."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import trange

from mars_terrain_perception.results import NO_LABEL, Array
from mars_terrain_perception.simulation import (
    CLASSES,
    Mount,
    Terrain,
    make_scene,
    navcam,
    photograph,
)
from mars_terrain_perception.simulation.mesh import ROCK

from ..datasets.frames import Frames, resized
from ..datasets.rocks import renumbered

VIEWS = 8  # of a scene
PEBBLE_PX = 12  # of a 256 px frame: AI4Mars would call a smaller rock part of its ground
SPECK_PX = 12  # a rock that shows fewer pixels is neither taught nor scored
ROCK_VIEWS = {  # how many of a scene, and the ranges of height, pitch and magnification
    "wide": (4, (1.7, 2.1), (5, 40), (0.8, 1.3)),
    "low": (2, (0.4, 1.3), (5, 35), (0.8, 1.3)),
    "close": (3, (1.7, 2.1), (20, 50), (2, 4)),
}


def simulate(scenes: int, size_px: int) -> Frames:
    """The scenes are those of the seeds from 0, which no benchmark uses."""
    names, samples = [], []
    for seed in trange(scenes, unit="scene", disable=None, leave=False):
        random = np.random.default_rng([seed, 2])
        cover, sand, bedrock = random.uniform((0.02, 0.1, 0.1), (0.16, 0.4, 0.35))
        scene = make_scene(seed, Terrain(cover, sand, bedrock, rover=seed % 3 == 0))
        for view in range(VIEWS):
            x, y = random.uniform((0, -4), (9, 4)) * (view > 1)
            height_m = 1.9 if view < 5 else random.uniform(0.5, 1.6)
            mount = Mount(x, y, random.uniform(-40, 40), height_m, random.uniform(8, 38))
            shot = photograph(scene, navcam(2 * size_px, 3 * size_px // 2), mount, view)
            area = (
                np.bincount(shot.instances.ravel())[shot.instances] * 256**2 / shot.instances.size
            )
            labels = np.where(
                (shot.labels[0] == ROCK) & (area < PEBBLE_PX), NO_LABEL, shot.labels[0]
            )
            names.append(f"{seed:04d}__{view}")
            samples.append(resized(shot.frame.left, labels.astype(np.uint8), size_px, Path()))
    images, masks = map(np.stack, zip(*samples, strict=True))
    return Frames(CLASSES, names, [name[:4] for name in names], images, masks)


def simulate_rocks(scenes: int, width_px: int) -> Iterator[tuple[str, Array, Array]]:
    """Names, images and instance ids, of the same seeds."""
    rig = navcam(width_px, 3 * width_px // 4)
    for seed in trange(scenes, unit="scene", disable=None, leave=False):
        random = np.random.default_rng([seed, 3])
        cover, sand, bedrock = random.uniform((0.03, 0.05, 0.05), (0.2, 0.4, 0.35))
        scene = make_scene(seed, Terrain(cover, sand, bedrock, rover=seed % 3 == 0))
        for kind, (count, *ranges) in ROCK_VIEWS.items():
            for view in range(count):
                x, y = random.uniform((0, -4), (9, 4)) * (view > 0 or kind != "wide")
                height_m, pitch_deg, zoom = random.uniform(*np.transpose(ranges))
                mount = Mount(x, y, random.uniform(-50, 50), height_m, pitch_deg)
                focal_px = zoom * rig.focal_px
                lens = replace(rig, focal_px=focal_px, focal_y_px=focal_px)
                shot = photograph(scene, lens, mount, view)
                ids = renumbered(shot.instances, SPECK_PX)
                yield f"{seed:04d}__{kind}{view}", shot.frame.left, ids
