"""The matcher and the pipeline against OpenCV, on the same cores in the same run."""

import itertools
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from mars_terrain_perception import Pipeline, Planner, StereoMatcher, load_settings, read_pair
from mars_terrain_perception.terrain import TerrainSegmenter

from . import data
from .peers import median_ms, sgbm, table

SIZES = ((1280, 960, 256), (640, 480, 128), (333, 251, 64))
PEAK_KIB = 'print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])'
MEASURE_MEMORY = f"""
import pathlib, sys, numpy
from mars_terrain_perception import StereoMatcher
left, right = numpy.load(sys.argv[1])
matcher = StereoMatcher(int(sys.argv[2]))
for _ in range(3):
    matcher.match(left, right)
{PEAK_KIB}
"""
MEASURE_PIPELINE = f"""
import pathlib, sys
from mars_terrain_perception import Pipeline, read_pair
pipeline = Pipeline()
for pair in zip(sys.argv[1::2], sys.argv[2::2]):
    pipeline.process(read_pair(*pair))
{PEAK_KIB}
"""


def matcher() -> None:
    pairs = {"simulated": data.mars_shot(0).frame}
    if data.DATA.is_dir():
        pairs["sol 718"] = data.navcam_result("0718")
        pairs["Motorcycle"] = data.middlebury()["Motorcycle"]
    segmenter, rows = TerrainSegmenter(), []
    for (width, height, count), (name, pair) in itertools.product(SIZES, pairs.items()):
        images = [
            cv2.resize(i, (width, height), interpolation=cv2.INTER_AREA)
            for i in (pair.left, pair.right)
        ]
        labels = [segmenter.segment(image) for image in images]
        ours = StereoMatcher(count)
        plain_ms, labelled_ms, sgbm_ms, bm_ms = median_ms(
            [
                partial(ours.match, *images),
                partial(ours.match, *images, *labels),
                partial(sgbm(count).compute, *images),
                partial(cv2.StereoBM_create(count, 15).compute, *images),
            ],
            rounds=21,
        )
        added = f"{labelled_ms / plain_ms - 1:+.0%}"
        rows.append(
            [
                f"{width} x {height} x {count}",
                name,
                plain_ms,
                sgbm_ms / plain_ms,
                bm_ms / plain_ms,
                added,
            ]
        )
    table(
        "Matcher speed",
        ["Size", "Pair", "ms", "Times SGBM's", "Times StereoBM's", "With labels"],
        rows,
    )


def growth() -> None:
    rows = []
    for width, count in ((1280, 256), (2560, 256), (5120, 256), (2560, 512), (5120, 1024)):
        # The same scene and, in px, the same disparities where the range is the same.
        rig = data.navcam(width, width * 3 // 4, 0.424 * count * 5 / width)
        frame = data.photograph(data.make_scene(data.FIRST_UNTUNED_SEED), rig).frame
        (taken_ms,) = median_ms([partial(StereoMatcher(count).match, frame.left, frame.right)], 5)
        with tempfile.NamedTemporaryFile(suffix=".npy") as file:
            np.save(file.name, [frame.left, frame.right])
            peak_kib = subprocess.check_output(
                [sys.executable, "-c", MEASURE_MEMORY, file.name, str(count)]
            )
        size = f"{rig.width} x {rig.height} x {count}"
        rows.append(
            [size, taken_ms, taken_ms * 1e6 / frame.left.size, round(int(peak_kib) * 1024e-6)]
        )
    table("Growth", ["Size", "ms", "ms a megapixel", "The process's peak, MB"], rows)


def pipeline() -> None:
    paths = [pair for pair in data.navcam_paths().values() if "NCAM00301" not in pair[0].name][:7]
    frames = [read_pair(*pair) for pair in paths]
    ours, peer, stages = Pipeline(), sgbm(256), []
    views = [(result.left, result.right) for result in map(ours.process, frames)]
    command = [sys.executable, "-c", "from mars_terrain_perception.cli.main import main; main()"]
    with tempfile.TemporaryDirectory() as out:
        all_ms, sgbm_ms, command_ms = median_ms(
            [
                lambda: stages.extend(ours.process(frame).timings_ms for frame in frames),
                lambda: [peer.compute(*view) for view in views],
                lambda: subprocess.check_output([*command, "run", *paths[3], "--out", out]),
            ],
            rounds=7,
        )
    rows: list[list[object]] = [
        [stage, float(np.median([timings[stage] for timings in stages])), ""]
        for stage in stages[0]
        if stage != "total"
    ]
    rows.append(["`Pipeline.process`", all_ms / len(frames), sgbm_ms / all_ms])
    rows.append(["`mars-perception run`", command_ms, sgbm_ms / len(frames) / command_ms])
    table("Pipeline speed", ["Step", "ms", "Times SGBM's"], rows)
    script = [sys.executable, "-c", MEASURE_PIPELINE, *itertools.chain(*paths)]
    peak_mib = int(subprocess.check_output(script)) >> 10
    print(f"\nA process that runs these pairs peaks at {peak_mib} MiB")


def map_and_plan() -> None:
    """A posed frame into a 20 m map of 10 cm cells, and plans across that map."""
    settings, scene = (
        load_settings(changes={"map.range_m": 10}),
        data.make_scene(data.FIRST_UNTUNED_SEED),
    )
    shots = [
        data.photograph(scene, data.navcam(), data.Mount(0.5 * i, 0, 5 * i, pitch_deg=30))
        for i in range(6)
    ]
    frames = [replace(s.frame, odom_from_camera=s.world_from_camera) for s in shots]
    ours, peer = Pipeline(settings), sgbm(256)
    updates_ms = [ours.process(frame).timings_ms["map"] for frame in frames * 4]
    cost_map = ours.process(frames[-1]).cost_map
    (sgbm_ms,) = median_ms([partial(peer.compute, frames[0].left, frames[0].right)], 3)
    cost, grid = cost_map.cost, cost_map.grid
    walled = cost.copy()
    walled[:, -15] = 100
    plans = (
        partial(Planner(settings).plan, cells, grid, (2.5, 0, 0), (12, 3))
        for cells in (cost, walled)
    )
    taken_ms = [
        float(np.median(updates_ms)),
        *median_ms(list(plans), 11),
    ]
    steps = ("Map update, with rocks", "Plan", "Plan with no way through")
    table(
        "Map and plan",
        ["Step", "ms", "Times SGBM's"],
        [[s, ms, sgbm_ms / ms] for s, ms in zip(steps, taken_ms, strict=True)],
    )
