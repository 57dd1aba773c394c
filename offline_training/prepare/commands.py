"""The job `prepare`, with a subcommand for each source."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mars_terrain_perception.errors import InputError
from mars_terrain_perception.results import Array
from mars_terrain_perception.settings import load_settings

from ..common.commands import check_empty
from ..terrain.recipe import Recipe

if TYPE_CHECKING:
    from ..datasets.frames import Frames

Splits = Iterator[tuple[str, "Frames"]]
RockFrames = Iterator[tuple[str, Array, Array]]


def add_jobs(jobs: Any) -> None:
    prepare = jobs.add_parser("prepare", help="write a data set with more labels and pairs")
    sources = prepare.add_subparsers(dest="source", required=True)
    ai4mars = sources.add_parser("ai4mars", help="add far, rover and the overlapping pairs")
    ai4mars.add_argument("--validation-share", type=float, default=Recipe().validation_share)
    ai4mars.add_argument(
        "--probe-px", type=int, default=448, help="what DINOv2 sees; a multiple of 14"
    )
    stereo = sources.add_parser("stereo", help="from a folder of unlabelled stereo pairs")
    stereo.add_argument("--rover", default="", metavar="NAME", help="such as perseverance")
    simulation = sources.add_parser("simulation", help="render labelled frames")
    simulation.add_argument("--scenes", type=int, default=48)
    for job in (ai4mars, stereo):
        job.add_argument("folder", type=Path, metavar="DIR")
    for job, make in ((ai4mars, _ai4mars), (stereo, _stereo), (simulation, _simulation)):
        job.add_argument("--out", type=Path, required=True, help="a new or empty folder")
        job.add_argument("--size-px", type=int, default=Recipe().size_px)
        job.set_defaults(run=_prepare, make=make)
    simulated_rocks = sources.add_parser("simulated-rocks", help="render frames with rock masks")
    simulated_rocks.add_argument("--scenes", type=int, default=48)
    terrain_rocks = sources.add_parser("terrain-rocks", help="what terrain labels say of rocks")
    terrain_rocks.add_argument("folder", type=Path, metavar="DIR", help="a terrain data set")
    terrain_rocks.add_argument(
        "--segment", action="store_true", help="take far and rover from the terrain model too"
    )
    for job, make_rocks in ((simulated_rocks, _simulated_rocks), (terrain_rocks, _terrain_rocks)):
        job.add_argument("--out", type=Path, required=True, help="a new or empty folder")
        job.add_argument("--size-px", type=int, default=512, help="the frames' width")
        job.set_defaults(run=_prepare_rocks, make=make_rocks)


def _check(options: Namespace) -> None:
    Recipe(size_px=options.size_px)
    if not 0 < getattr(options, "scenes", 1) < 1000:
        raise InputError("--scenes must be from 1 to 999")
    check_empty(options.out)


def _prepare_rocks(options: Namespace) -> None:
    from mars_terrain_perception.export.staging import staged

    from ..datasets.rocks import boxes_of, write_rocks

    _check(options)
    counts = []
    with staged(options.out) as folder:
        for name, image, ids in options.make(options):
            write_rocks(folder, name, image, ids)
            counts.append(len(boxes_of(ids)))
    print(f"{len(counts)} frames, {sum(counts)} rocks")


def _prepare(options: Namespace) -> None:
    from mars_terrain_perception.export.staging import staged

    from ..datasets.folder import write
    from ..datasets.masks import write_legend

    _check(options)
    with staged(options.out) as folder:
        for split, frames in options.make(options):
            write(frames, folder / split)
            if split == "train":
                write_legend(folder, frames.classes)
            print(f"{split}: {len(frames.names)} frames, {len(frames.pairs)} pairs", flush=True)


def _ai4mars(options: Namespace) -> Splits:
    from ..datasets.ai4mars import load
    from .overlaps import find_pairs
    from .unlabelled import complete

    if not 28 <= options.probe_px <= 1036 or options.probe_px % 14:
        raise InputError("--probe-px must be a multiple of 14, from 28 to 1036")
    for split in ("train", "validation", "test"):
        frames = load(options.folder, split, options.size_px, options.validation_share)
        if split == "train":
            if not frames:
                raise InputError(f"{options.folder}: no AI4Mars labels under msl/")
            frames = frames if "rover" in frames.classes else complete(frames, options.probe_px)
        if frames:
            yield split, replace(frames, pairs=find_pairs(frames))


def _stereo(options: Namespace) -> Splits:
    from .stereo import from_pairs

    settings = load_settings(rover=options.rover, changes={"terrain.enabled": False})
    yield "train", from_pairs(options.folder, options.out, settings, options.size_px)


def _simulation(options: Namespace) -> Splits:
    from .simulated import simulate

    yield "train", simulate(options.scenes, options.size_px)


def _simulated_rocks(options: Namespace) -> RockFrames:
    from .simulated import simulate_rocks

    return simulate_rocks(options.scenes, options.size_px)


def _terrain_rocks(options: Namespace) -> RockFrames:
    from ..datasets import load
    from .terrain_rocks import from_terrain

    if not (frames := load(options.folder, "train", options.size_px, Recipe().validation_share)):
        raise InputError(f"{options.folder}: no training frames")
    return from_terrain(frames, options.segment)
