"""Arguments and errors. A command's module is imported only once the arguments are good."""

import argparse
import atexit
import gc
import importlib
import sys
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__
from ..errors import InputError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see --help\n")


def _replay(commands: Any) -> argparse.ArgumentParser:
    replay = commands.add_parser("replay", help="run a bag, score it and write a report")
    replay.add_argument("bag", type=Path, metavar="BAG", help="MCAP, SQLite or ROS 1")
    topics = replay.add_argument_group("topics, where they are not found by their names")
    for name in ("left", "right", "left-info", "right-info", "imu"):
        topics.add_argument(f"--{name}", default="", metavar="TOPIC")
    replay.add_argument(
        "--outputs",
        nargs="+",
        metavar="TOPIC",
        help="those to write, or all; by default all but depth and points2",
    )
    for side, beyond in (("min", "less"), ("max", "more")):
        replay.add_argument(
            f"--{side}",
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help=f"exit with 3 if a score or count is {beyond}, or was not computed",
        )
    return replay


def _simulate(commands: Any) -> argparse.ArgumentParser:
    simulate = commands.add_parser("simulate", help="write a drive as a rosbag2, with its truth")
    simulate.add_argument("--seed", type=int, default=3, help="chooses the scene")
    simulate.add_argument("--frames", type=int, default=30, help="two a second; by default 30")
    simulate.add_argument(
        "--size",
        nargs=2,
        type=int,
        default=(640, 480),
        metavar=("WIDTH", "HEIGHT"),
        help="of the images; by default 640 480",
    )
    simulate.add_argument("--out", type=Path, metavar="BAG", required=True)
    return simulate


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="mars-perception",
        description="Terrain classes, rocks, depth and traverse cost from a rover's images.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands: Any = parser.add_subparsers(dest="command", required=True)

    demo = commands.add_parser("demo", help="process a simulated scene")
    demo.add_argument("--seed", type=int, default=3, help="chooses the scene")
    run = commands.add_parser("run", help="process a stereo pair, or a folder of pairs")
    run.add_argument("left", type=Path, metavar="LEFT|DIR", help="the left image, or a folder")
    run.add_argument("right", type=Path, nargs="?", metavar="RIGHT", help="the right image")
    run.add_argument("--rectified", action="store_true", help="the images are already rectified")
    segment = commands.add_parser("segment", help="write each image's terrain classes")
    rocks = commands.add_parser("rocks", help="write each image's rocks, with their masks")
    query = commands.add_parser("query", help="write where a text applies in each image")
    query.add_argument("--text", required=True, help="such as 'sandy ripples'")
    for command in (segment, rocks, query):
        command.add_argument(
            "images", nargs="+", type=Path, metavar="IMAGE", help="images, PDS files or folders"
        )
    segment.add_argument(
        "--tile", type=int, metavar="PX", help="label squares of this side, not the whole at once"
    )
    replay, simulate = _replay(commands), _simulate(commands)
    doctor = commands.add_parser("doctor", help="check the installation and the device")
    engines = commands.add_parser("build-engines", help="build the models' TensorRT engines")
    engines.add_argument(
        "bundles", nargs="*", type=Path, metavar="BUNDLE", help="models' folders, if not ours"
    )
    engines.add_argument("--fp32", action="store_true", help="build in full precision")

    for command, found in ((run, "if not beside the images"), (replay, "in place of camera_info")):
        command.add_argument(
            "--calibration",
            nargs="+",
            type=Path,
            metavar="FILE",
            help=f"one file for both eyes, or the left's and the right's, {found}",
        )
        command.add_argument(
            "--cameras",
            nargs=2,
            metavar=("LEFT", "RIGHT"),
            help="the eyes' names in a Kalibr chain",
        )
    for command in (demo, run, replay, simulate):
        command.add_argument("--rover", default="", metavar="NAME", help="such as perseverance")
    for command in (demo, run):
        command.add_argument(
            "--goal", nargs=2, type=float, metavar=("X", "Y"), help="metres ahead and left"
        )
    for command in (demo, run, segment, rocks, query, replay):
        command.add_argument(
            "--out",
            type=Path,
            metavar="DIR",
            required=command is not demo,
            default=Path("out/demo"),
        )
    for command in (demo, run, segment, rocks, query, replay, doctor):
        command.add_argument("--device", choices=("auto", "cpu", "cuda"), help="what computes")
    for command in (demo, run, segment, rocks, query, replay, simulate, doctor, engines):
        command.add_argument(
            "--settings", type=Path, action="append", default=[], metavar="FILE", help="YAML"
        )
        command.add_argument(
            "--set", action="append", default=[], metavar="NAME=VALUE", help="one setting"
        )
    return parser


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    atexit.register(gc.freeze)  # or collecting numba's objects would add 0.1 s to the exit
    try:
        command = importlib.import_module(f".{options.command.replace('-', '_')}", __package__)
        return command.main(options) or 0
    except (InputError, OSError) as error:
        print("mars-perception:", *str(error).split(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
