"""One function for each subcommand."""

import math
import sys
from argparse import Namespace
from pathlib import Path

from ..camera.files import read_image, read_pair
from ..camera.frame import StereoFrame
from ..errors import InputError, naming
from ..export.staging import staged, write_image
from ..schema import parse_yaml
from ..settings import Settings, limits_in_use, load_settings


def _settings(options: Namespace) -> Settings:
    if not all(map(math.isfinite, getattr(options, "goal", None) or ())):
        raise InputError("--goal must be two finite numbers")
    changes = {}
    for assignment in options.set:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not '{assignment}'")
        with naming(f"--set {name}"):
            changes[name.strip()] = parse_yaml(value.encode())
    return load_settings(*options.settings, rover=getattr(options, "rover", ""), changes=changes)


def _process(
    frame: StereoFrame, settings: Settings, title: str, options: Namespace, inputs: list[Path]
) -> None:
    from ..export.files import write_result
    from ..pipeline import Pipeline

    result, route = Pipeline(settings).process(frame), None
    if options.goal and result.cost_map:
        from ..planning import Planner

        goal = options.goal[0], options.goal[1]
        route = (
            goal,
            Planner(settings).plan(result.cost_map.cost, result.cost_map.grid, (0, 0, 0), goal),
        )
    with staged(
        options.out, [*inputs, *options.settings, *map(Path, filter(None, [settings.rover.mask]))]
    ) as folder:
        write_result(result, route, settings, title, folder)
    if route is None and (options.out / "path.json").exists():
        print(f"warning: {options.out / 'path.json'} is from an earlier run", file=sys.stderr)
    for warning in result.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    print(limits_in_use(settings.rover, result.trusted_range_m))
    if route:
        print(route[1].message)
    print(f"Wrote {options.out / 'overview.png'} and the files beside it")


def demo(options: Namespace) -> None:
    from ..simulation import make_scene, navcam, photograph

    settings = _settings(options)
    if options.seed < 0:
        raise InputError("--seed must not be negative")
    frame = photograph(make_scene(options.seed), navcam()).frame
    _process(frame, settings, f"Simulated scene {options.seed}", options, [])


def run(options: Namespace) -> None:
    settings = _settings(options)
    frame = read_pair(options.left, options.right, options.calibration, options.rectified)
    inputs = [options.left, options.right, *(options.calibration or ())]
    _process(frame, settings, options.left.name, options, inputs)


def segment(options: Namespace) -> None:
    from ..terrain import TerrainSegmenter

    settings = _settings(options)
    sources: dict[str, Path] = {}
    for path in options.images:
        if (other := sources.setdefault(f"{path.stem}.png", path)) != path:
            raise InputError(f"{other} and {path} would both be written to {path.stem}.png")
    segmenter = TerrainSegmenter(settings.terrain.model, settings.threads)
    with staged(options.out, options.images) as folder:
        for name, path in sources.items():
            with naming(path):
                labels = segmenter.segment(read_image(path))
            write_image(folder / name, labels)
    legend = ", ".join(f"{label} {name}" for label, name in enumerate(segmenter.classes))
    print(f"Wrote {len(sources)} to {options.out}: {legend}, 255 no label")
