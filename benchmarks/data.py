"""Real pairs and simulated scenes, with what is known to be true of them. The tests share these."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mars_terrain_perception import Pipeline, read_pair
from mars_terrain_perception.results import Array, Result, Rig
from mars_terrain_perception.simulation import Mount, Shot, Terrain, make_scene, navcam, photograph
from mars_terrain_perception.simulation.mesh import BEDROCK, ROVER, box

DATA = Path(os.environ.get("MARS_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
FIRST_UNTUNED_SEED = 1000  # settings are tuned on lower seeds only

# Model-labelled outlines, in the rectified left image, inside hardware nearer than the range.
HARDWARE = {
    "1280": [(0, 959), (120, 760), (200, 830), (620, 815), (700, 840), (300, 880)],
    "1700": [(720, 950), (760, 820), (1130, 750), (1287, 860), (1287, 950)],
    "0709": [(0, 959), (120, 700), (190, 790), (640, 800), (700, 850), (300, 880)],
}


def navcam_paths() -> dict[str, tuple[Path, Path]]:
    """By sol, with a letter for a sol's second pair."""
    pairs: dict[str, tuple[Path, Path]] = {}
    for left in sorted(DATA.glob("perseverance_navcam*/NL*")):
        if left.suffix != ".json":
            sol = left.name[4:8]
            pairs[sol + "b" * (sol in pairs)] = left, left.with_name("NR" + left.name[2:])
    return pairs


@functools.cache
def navcam_result(name: str) -> Result:
    return Pipeline().process(read_pair(*navcam_paths()[name]))


def tie_points(left: Array, right: Array) -> Array:
    """SIFT matches that pass Lowe's ratio test: rows of the left's x, y and the right's."""
    (mine, a), (theirs, b) = (
        cv2.SIFT_create(4000).detectAndCompute(i, None) for i in (left, right)
    )
    pairs = cv2.BFMatcher().knnMatch(a, b, 2)
    return np.array(
        [
            mine[m.queryIdx].pt + theirs[m.trainIdx].pt
            for m, n in pairs
            if m.distance < 0.7 * n.distance
        ]
    )


def agreement(disparity: Array, ties: Array) -> float:
    """The share of tie points on one row that agree within 1 px. No disparity is a miss."""
    x, y, other_x, _ = ties[np.abs(ties[:, 1] - ties[:, 3]) < 1].T
    found = disparity[np.rint(y).astype(int), np.rint(x).astype(int)]
    return float(np.mean(np.abs(found - (x - other_x)) <= 1))


def sky_mask(name: str, left: Array) -> Array:
    """Each column down to where it first darkens sharply, away from the view's sides."""
    seen = (left > 0).astype(np.uint8)
    grey = cv2.GaussianBlur(left.astype(np.float32), (0, 0), 2.5)
    darkens = np.roll(grey, 3, axis=0) - np.roll(grey, -3, axis=0) > 0.022 * grey + 0.3
    darkens &= cv2.erode(seen, np.ones((15, 15))) > 0
    sky = ~np.logical_or.accumulate(darkens) & (cv2.erode(seen, np.ones((1, 61))) > 0)
    sky[int(0.8 * len(sky)) :] = False
    if name == "0709":  # its skyline leaves the view at both sides
        sky[:, :260] = sky[:, 1020:] = False
    return sky & (name != "0755")  # which shows no sky


def hardware_mask(name: str, left: Array) -> Array:
    outline = cv2.fillPoly(np.zeros_like(left), [np.array(HARDWARE[name])], (1,))
    return (outline > 0) & (left > 0)


@dataclass(frozen=True)
class Truth:
    left: Array
    right: Array
    disparity: Array
    scored: Array  # seen by both eyes
    disparities: int  # a multiple of 16, for OpenCV


def middlebury() -> dict[str, Truth]:
    scenes = {}
    for folder in sorted((DATA / "middlebury").iterdir()):
        left, right, mask = (
            cv2.imread(str(folder / f"{n}.png"), 0) for n in ("im0", "im1", "mask0nocc")
        )
        floats = (folder / "disp0GT.pfm").read_bytes()[-4 * left.size :]
        disparity = np.frombuffer(floats, "<f4").reshape(left.shape)[::-1]
        count = int((folder / "calib.txt").read_text().split("ndisp=")[1].split()[0])
        scenes[folder.name] = Truth(left, right, disparity, mask == 255, -(-count // 16) * 16)
    return scenes


def mars_shot(index: int, width: int = 1280, height: int = 960) -> Shot:
    seed = FIRST_UNTUNED_SEED + index
    terrain = Terrain(rock_cover=float(np.random.default_rng(seed).uniform(0.05, 0.15)))
    return photograph(make_scene(seed, terrain), navcam(width, height), seed=seed)


def street_shot(index: int) -> Shot:
    """A car's rig among walls, parked boxes and poles."""
    seed = FIRST_UNTUNED_SEED + index
    random = np.random.default_rng(seed)
    road = Terrain(rock_cover=0, sand=0.15, bedrock=0.1, relief_m=0.05, craters=0, tracks=False)
    things = []
    for ahead_m in range(8, 60, 7):
        for side in (-1, 1):
            for across_m, size, label in (
                (random.uniform(9, 12), (6, 4, random.uniform(3, 9)), BEDROCK),
                (random.uniform(2.5, 5), (4, 1.7, random.uniform(1.2, 1.9)), ROVER),
                (random.uniform(5, 7), (0.12, 0.12, 4), ROVER),
            ):
                if random.random() < 0.7:
                    centre = (ahead_m + random.uniform(0, 3), side * across_m, size[2] / 2)
                    things.append(box(centre, size, label))
    rig = Rig(1242, 375, 721, 721, 620, 173, 0.54)
    scene = make_scene(seed, road).with_objects(*things)
    return photograph(scene, rig, Mount(height_m=1.65, pitch_deg=0), seed)


def truth_of(shot: Shot, disparities: int) -> Truth:
    near = shot.disparity > 4  # as a lidar's truth would be
    return Truth(
        shot.frame.left, shot.frame.right, shot.disparity, shot.seen_by_both & near, disparities
    )
