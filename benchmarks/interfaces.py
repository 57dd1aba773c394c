"""Each feature through each interface at three sizes, beside SGBM's disparity of the same pair."""

import importlib.util
import itertools
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import yaml

from mars_terrain_perception import Pipeline, RockDetector, StereoMatcher, TerrainQuery, read_pair
from mars_terrain_perception.replay import recording
from mars_terrain_perception.replay.writing import write_bag
from mars_terrain_perception.simulation import Mount, Shot, make_scene, navcam, photograph
from mars_terrain_perception.terrain import TerrainSegmenter

from . import topics
from .data import FIRST_UNTUNED_SEED
from .peers import median_ms, sgbm, table
from .plot import draw_speeds

# The frames of a long job: enough to outweigh the spread in the time that a command takes to start.
SIZES = {(320, 240): 150, (1280, 960): 45, (5120, 3840): 5}
VIEWS = 3
PLOT = Path("out/speed.png")
COMMAND = "import sys; from mars_terrain_perception.cli.main import main; sys.exit(main())"


def _once_ms(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return 1000 * (time.perf_counter() - start)


def _command_ms(*arguments: object) -> float:
    """The quicker of two, each into a new folder."""

    def once() -> float:
        with tempfile.TemporaryDirectory() as out:
            words = [sys.executable, "-c", COMMAND, *map(str, arguments), "--out", out]
            return _once_ms(partial(subprocess.run, words, check=True, capture_output=True))

    return min(once(), once())


def _write_inputs(shots: Sequence[Shot], count: int, folder: Path) -> None:
    """`images/left`, `images/right`, their `calibration` and a `bag`."""
    (folder / "calibration").mkdir(parents=True)
    for side, eye in enumerate(("left", "right")):
        (images := folder / "images" / eye).mkdir(parents=True)
        for index in range(count):
            if index < len(shots):
                cv2.imwrite(str(images / f"{index}.png"), getattr(shots[index].frame, eye))
            else:
                shutil.copy(images / f"{index % len(shots)}.png", images / f"{index}.png")
        camera = shots[0].frame.cameras[side]
        matrices = {"camera": camera.k, "rectification": camera.r, "projection": camera.p}
        content = {f"{name}_matrix": {"data": list(map(float, m))} for name, m in matrices.items()}
        content |= {"image_width": camera.width, "image_height": camera.height}
        content |= {"distortion_model": "plumb_bob", "distortion_coefficients": {"data": [0.0] * 5}}
        (folder / "calibration" / f"{eye}.yaml").write_text(yaml.safe_dump(content))
    rig = navcam(camera.width, camera.height)
    with write_bag(folder / "bag", "benchmark") as bag:
        for index in range(count):
            recording.write_shot(
                bag, index, shots[index % len(shots)], rig, _mount(index % len(shots))
            )


def _mount(index: int) -> Mount:
    return Mount(x_m=0.5 * index, yaw_deg=10 * index, pitch_deg=25)


def _python(shots: Sequence[Shot], rounds: int) -> dict[str, float]:
    """The frames take turns."""
    disparities = shots[0].frame.left.shape[1] // 5
    matcher, peer = StereoMatcher(disparities), sgbm(disparities)
    segmenter, detector, query = TerrainSegmenter(), RockDetector(), TerrainQuery()
    features = {
        "SGBM": lambda frame: peer.compute(frame.left, frame.right),
        "Python: stereo": lambda frame: matcher.match(frame.left, frame.right),
        "Python: classes": lambda frame: segmenter.segment(frame.left),
        "Python: rocks": lambda frame: detector.detect(frame.left).image_ids(),
        "Python: query": lambda frame: query.answer(query.encode(frame.left), "sand"),
        "Python: pipeline": Pipeline().process,
    }
    frames = itertools.cycle(shot.frame for shot in shots)
    jobs = [lambda feature=feature: feature(next(frames)) for feature in features.values()]
    return dict(zip(features, median_ms(jobs, rounds), strict=True))


def _commands(one: Path, many: Path, count: int) -> tuple[dict[str, float], dict[str, float]]:
    """Each further frame of a long job, and a whole job of one frame."""
    calibration = "--calibration", *sorted((one / "calibration").iterdir())
    commands = {
        "segment": ("images/left",),
        "rocks": ("images/left",),
        "query": ("images/left", "--text", "sand"),
        "run": ("images", *calibration),
        "replay": ("bag",),
    }
    further, single = {}, {}
    for name, (source, *options) in commands.items():
        short_ms, long_ms = (_command_ms(name, f / source, *options) for f in (one, many))
        further[f"Command: {name}"] = (long_ms - short_ms) / (count - 1)
        single[f"`{name}` of one frame, from start to exit"] = short_ms
    return further, single


def everything() -> None:
    scene, speeds, others = make_scene(FIRST_UNTUNED_SEED), [], []
    photograph(scene, navcam(64, 48))  # compiles
    for (width, height), count in SIZES.items():
        shots, rig = [], navcam(width, height)
        render_ms = [
            _once_ms(lambda: shots.append(photograph(scene, rig, _mount(len(shots)))))  # noqa: B023
            for _ in range(VIEWS)
        ]
        taken = _python(shots, count // 3)
        with tempfile.TemporaryDirectory() as name:
            one, many = Path(name, "one"), Path(name, "many")
            _write_inputs(shots, 1, one)
            _write_inputs(shots, count, many)
            further, single = _commands(one, many, count)
            pair = (one / f"images/{eye}/0.png" for eye in ("left", "right"))
            (read_ms,) = median_ms([partial(read_pair, *pair, sorted(one.glob("cal*/*")))], 3)
        taken |= further
        if importlib.util.find_spec("rclpy"):
            taken["Topics: map and rocks"] = topics.latency_ms(
                shots[0], 3 * taken["Python: pipeline"]
            )
        speeds.append(taken)
        others.append({"`read_pair`": read_ms, "Rendering a pair": min(render_ms)} | single)

    sizes = [f"{width} x {height}" for width, height in SIZES]
    ratios = {name: [ms["SGBM"] / ms[name] for ms in speeds] for name in speeds[0]}
    rows = [
        [
            name,
            *(
                f"{ms[name]:.1f} ({float(f'{r:.2g}'):g})"
                for ms, r in zip(speeds, ratios[name], strict=True)
            ),
        ]
        for name in ratios
    ]
    table("A frame's ms (and times SGBM's speed)", ["", *sizes], rows)
    rows = [[name, *(round(ms[name]) for ms in others)] for name in others[0]]
    helping = [sys.executable, "-c", COMMAND, "--help"]
    (help_ms,) = median_ms([partial(subprocess.run, helping, stdout=subprocess.DEVNULL)], 3)
    table(
        "Starting, reading and rendering, ms",
        ["", *sizes],
        [*rows, ["`--help`", round(help_ms), "", ""]],
    )
    del ratios["SGBM"]
    draw_speeds(ratios, sizes, PLOT)
    print(f"\nWrote {PLOT}")
