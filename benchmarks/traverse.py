"""A simulated rover drives on its rendered images alone, and is judged on the true mesh."""

import math
import multiprocessing
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np

from mars_terrain_perception import Pipeline, Planner, load_settings
from mars_terrain_perception.jit import available_cores
from mars_terrain_perception.replay.scores import count_cells, near
from mars_terrain_perception.results import LETHAL, Array, Match, Result
from mars_terrain_perception.simulation import Mount, Shot, navcam, photograph
from mars_terrain_perception.simulation.course import GRID, Course, make_course, seen_points

from . import data
from .peers import SGBM_CHECKS, sgbm_disparity, table

RIGS = {  # each with its camera's height and pitch
    "Navcam": (navcam(640, 480), 1.9, 33.0),
    "12 cm at 0.5 m": (navcam(320, 240, 0.12), 0.5, 25.0),
}
VARIANTS = ("default", "semantics off", "wrong labels", "SGBM")
STEP_M, MAX_FRAMES = 0.5, 100
SLIP, YAW_RAD, CLIMB_M, TILT_RAD = 0.03, math.radians(0.5), 0.01, math.radians(0.3)  # at each step


def make_pipeline(variant: str, seed: int) -> Pipeline:
    pipeline = Pipeline(
        load_settings(changes={"threads": 1, "terrain.enabled": variant != "semantics off"})
    )
    random = np.random.default_rng(seed)

    def wrong(image: Array) -> Array:
        return cv2.resize(
            random.integers(0, 5, (6, 8), np.uint8), image.shape[::-1], interpolation=0
        )

    def sgbm(left: Array, right: Array, *_: object) -> Match:
        count = -(-pipeline.matcher.max_disparity // 16) * 16
        disparity = sgbm_disparity(
            data.Truth(left, right, left, left, count), **SGBM_CHECKS
        ).astype(np.float32)
        disparity[np.arange(left.shape[1]) < disparity] = np.nan  # matched in the padding
        found = np.isfinite(disparity).view(np.uint8)
        return Match(disparity, 255 * found, 3 - 3 * found, 0)

    if variant == "wrong labels":
        pipeline.segmenter = SimpleNamespace(segment=wrong)
    if variant == "SGBM":
        pipeline.matcher = SimpleNamespace(match=sgbm)
    return pipeline


def planar(x: float, y: float, heading: float) -> Array:
    pose = np.eye(4)
    pose[:3, :3], pose[:2, 3] = cv2.Rodrigues((0.0, 0.0, heading))[0], (x, y)
    return pose


def score_map(course: Course, shot: Shot, result: Result, odom_from_world: Array) -> Counter[str]:
    """Count the map's cells under what both eyes see within the trusted range."""
    cost, grid = result.cost_map.cost, result.cost_map.grid
    points = seen_points(shot, result.rig, result.trusted_range_m)
    column, row = (
        (
            (points[:, :2] @ odom_from_world[:2, :2].T + odom_from_world[:2, 3] - grid.corner_m)
            // grid.cell_m
        )
        .astype(int)
        .T
    )
    cells = row * grid.cells + column
    sunk_m = course.at(course.ground_m, points) - points[:, 2]
    hazards, safe, walls = (
        np.unique(cells[chosen])
        for chosen in (
            course.at(course.hazard, points),
            course.at(course.safe, points),
            (sunk_m > 0.1) & (sunk_m < 0.45),
        )
    )
    return count_cells(cost, hazards, safe) + Counter(
        walls=len(walls), lethal_walls=int(near(cost == LETHAL).flat[walls].sum())
    )


def drive(
    seed: int, rig_name: str, variant: str = "default", log: list | None = None
) -> Counter[str]:
    """The rover follows each path for half a metre, as its drifting odometry measures it."""
    rig, height_m, pitch_deg = RIGS[rig_name]
    pipeline, random = make_pipeline(variant, seed), np.random.default_rng(seed)
    rover, planner = pipeline.settings.rover, Planner(pipeline.settings)
    course = make_course(seed, rover)
    counts = Counter(scenes=1, passable=int(course.passable))
    believed, world_from_odom, lift_m, failures = (0.0, 0.0, 0.0), np.eye(4), 0.0, 0
    for frame in range(MAX_FRAMES):
        true = world_from_odom @ planar(*believed)
        if np.abs(true[:2, 3] - GRID.centre_m).max() > GRID.cells * GRID.cell_m / 2 - 1:
            break  # it has left the course, and failed
        mount = Mount(
            *true[:2, 3], math.degrees(math.atan2(true[1, 0], true[0, 0])), height_m, pitch_deg
        )
        shot = photograph(course.scene, rig, mount, 1000 * seed + frame)
        pose = np.linalg.inv(world_from_odom) @ shot.world_from_camera
        pose[:3, :3] = cv2.Rodrigues(random.normal(0, TILT_RAD, 3) * (1, 1, 0))[0] @ pose[:3, :3]
        pose[2, 3] += lift_m
        result = pipeline.process(
            replace(shot.frame, up=None, odom_from_camera=pose, time_s=frame), ["cost_map"]
        )
        counts.update(score_map(course, shot, result, np.linalg.inv(world_from_odom)), frames=1)
        path = planner.plan(result.cost_map.cost, result.cost_map.grid, believed, course.goal)
        if log is not None:
            log.append((course, result, path, believed, true[:2, 3]))
        if path.status == "complete" and path.length_m < 0.1:
            counts["reached"] = int(course.passable and math.dist(true[:2, 3], course.goal) < 1.5)
            break
        if path.status == "none":  # as a recovery would, turn on the spot and look again
            failures += 1
            if failures > 8:
                break
            believed = (*believed[:2], believed[2] + math.pi / 4)
            continue
        lengths = np.cumsum(
            np.hypot(*np.diff(path.poses[:, :2], axis=0, prepend=path.poses[:1, :2]).T)
        )
        along = np.linspace(0, min(STEP_M, lengths[-1]), 21)
        track = np.column_stack([np.interp(along, lengths, path.poses[:, axis]) for axis in (0, 1)])
        share = along[-1] / STEP_M
        error = planar(
            *random.normal(0, SLIP * along[-1], 2), random.normal(0, YAW_RAD) * math.sqrt(share)
        )
        before, here = world_from_odom, planar(*believed)
        world_from_odom, lift_m = (
            world_from_odom @ here @ error @ np.linalg.inv(here),
            lift_m + random.normal(0, CLIMB_M),
        )
        for drift in (before, world_from_odom):
            if (
                course.at(course.clearance_m, track @ drift[:2, :2].T + drift[:2, 3]).min()
                < rover.radius_m
            ):
                counts["touched"] = 1
        believed = (*track[-1], path.poses[np.searchsorted(lengths, along[-1] - 1e-6), 2])
    counts["range_cm"] = round(100 * result.trusted_range_m)
    return counts


def run_all(jobs: list[tuple[int, str, str]]) -> list[Counter[str]]:
    with ProcessPoolExecutor(available_cores(), multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(drive, *zip(*jobs, strict=True)))


def summary(runs: list[Counter[str]]) -> list[object]:
    total = sum(runs, Counter())
    shares = (
        ("barred_near", "hazards"),
        ("barred", "hazards"),
        ("drivable", "safe"),
        ("lethal_walls", "walls"),
    )
    return [
        total["scenes"],
        total["touched"],
        f"{total['reached']} of {total['passable']}",
        *(100 * total[part] / max(total[whole], 1) for part, whole in shares),
    ]


COLUMNS = [
    "Scenes",
    "Touched",
    "Reached",
    "Hazards barred, %",
    "In the very cell, %",
    "Safe cells drivable, %",
    "Pit walls lethal, %",
]


def closed_loop() -> None:
    """The rigs take turns, scene by scene."""
    names = list(RIGS)
    jobs = [
        (data.FIRST_UNTUNED_SEED + index, names[index % 2], variant)
        for variant in VARIANTS
        for index in range(50 if variant == "default" else 15)
    ]
    runs = run_all(jobs)
    table(
        "Closed loop",
        ["Rig", "Trusted range, m", *COLUMNS],
        [[name, runs[i]["range_cm"] / 100, *summary(runs[i:50:2])] for i, name in enumerate(names)],
    )
    groups = [runs[:15], *(runs[first : first + 15] for first in range(50, len(runs), 15))]
    table(
        "The first 15 scenes",
        ["Variant", *COLUMNS],
        [[v, *summary(g)] for v, g in zip(VARIANTS, groups, strict=True)],
    )
