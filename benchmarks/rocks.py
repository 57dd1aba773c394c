"""The pipeline's rocks against the simulator's, with the detector and by geometry alone."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from mars_terrain_perception import Pipeline, load_settings
from mars_terrain_perception.results import Array, Result
from mars_terrain_perception.simulation import Mount, Shot, Terrain, make_scene, navcam, photograph
from mars_terrain_perception.simulation.truth import rock_tops

from .data import FIRST_UNTUNED_SEED
from .peers import table

TALL_M, NEAR_M = 0.2, 8.0
LEAST_PX = 100  # of a visible rock, seen by both eyes


@dataclass(frozen=True)
class View:
    shot: Shot
    heights_m: Array  # by instance
    scored: Array  # the instances that are tall and near, with their top in both eyes' view


def views(seed: int, count: int = 3) -> list[View]:
    random, rig, made = np.random.default_rng(seed), navcam(), []
    scene = make_scene(seed, Terrain(rock_cover=random.uniform(0.05, 0.2)))
    tops, heights_m = rock_tops(scene)
    for turn in range(count):
        mount = Mount(yaw_deg=60 * (turn - 1), pitch_deg=random.uniform(20, 33))
        shot = photograph(scene, rig, mount, seed)
        offsets = tops - shot.world_from_camera[:3, 3]
        rays = offsets @ shot.world_from_camera[:3, :3]
        near = (heights_m >= TALL_M) & (np.hypot(*offsets[:, :2].T) <= NEAR_M) & (rays[:, 2] > 0)
        ids = np.flatnonzero(near)
        pixels = rays[ids] / rays[ids, 2:] @ np.linalg.inv(rig.ray_from_pixel).T
        columns, rows = np.rint(pixels[:, :2] + (0, 2)).astype(int).T  # just under the top
        inside = (columns >= 0) & (columns < rig.width) & (rows >= 2) & (rows < rig.height)
        seen = np.where(shot.seen_by_both, shot.instances, 0)
        ids = ids[inside][seen[rows[inside], columns[inside]] == ids[inside]]
        made.append(View(shot, heights_m, ids[np.bincount(seen.ravel())[ids] >= LEAST_PX]))
    return made


def score(view: View, result: Result) -> tuple[Counter[str], list[float]]:
    """Counts, and each reported rock's error in height."""
    true, found = view.shot.instances[view.shot.seen_by_both], result.rock_mask
    shared = np.zeros((len(view.heights_m), len(result.rocks) + 1), int)
    np.add.at(shared, (true, found[view.shot.seen_by_both]), 1)
    counts, errors_m = Counter(rocks=len(view.scored), listed=len(result.rocks)), []
    owners = shared.argmax(axis=0)
    counts["false"] = int((shared[1:, 1:].sum(axis=0) < 0.2 * shared[:, 1:].sum(axis=0)).sum())
    for rock in view.scored:
        best = shared[rock, 1:].argmax() + 1 if result.rocks else 0
        if not best or shared[rock, 1:].sum() < 0.3 * shared[rock].sum():
            continue
        union = shared[rock].sum() + shared[:, best].sum() - shared[rock, best]
        counts.update(
            reported=1,
            alone=int(shared[1:, best].argmax() + 1 == rock),
            twice=int((owners[1:] == rock).sum() > 1),
            iou=shared[rock, best] / union,
        )
        errors_m.append(result.rocks[best - 1].height_m - view.heights_m[rock])
    return counts, errors_m


def summary(scores: list[tuple[Counter[str], list[float]]]) -> list[object]:
    total = sum((counts for counts, _ in scores), Counter())
    errors_cm = 100 * np.abs(np.concatenate([errors for _, errors in scores]))
    return [
        total["rocks"],
        *(100 * total[part] / total["rocks"] for part in ("reported", "alone", "twice")),
        100 * total["iou"] / total["reported"],
        *map(float, np.percentile(errors_cm, (50, 90))),
        f"{total['false']} of {total['listed']}",
    ]


COLUMNS = [
    *("Rocks", "Reported, %", "Not joined to a larger, %", "Listed twice, %", "Mask IoU"),
    *("Height error, median cm", "90th percentile", "Listed but no rock"),
]


def in_simulation() -> None:
    variants = {"Detector and geometry": True, "Geometry alone": False}
    pipelines = [Pipeline(load_settings(changes={"rocks.detector": v})) for v in variants.values()]
    scores = [
        [score(view, pipeline.process(view.shot.frame)) for pipeline in pipelines]
        for index in range(20)
        for view in views(FIRST_UNTUNED_SEED + index)
    ]
    rows = [[name, *summary([s[i] for s in scores])] for i, name in enumerate(variants)]
    table("Rocks 20 cm tall within 8 m", ["", *COLUMNS], rows)
