"""One function for each subcommand."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from ..camera.files import read_image, read_pair
from ..camera.frame import StereoFrame
from ..errors import InputError, naming
from ..export.staging import staged, write_image
from ..schema import parse_yaml
from ..settings import Settings, load_settings


def _settings(options: Namespace) -> Settings:
    changes = {}
    for assignment in options.set:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not '{assignment}'")
        with naming(f"--set {name}"):
            changes[name.strip()] = parse_yaml(value.encode())
    return load_settings(*options.settings, rover=getattr(options, "rover", ""), changes=changes)


def _process(
    frame: StereoFrame, settings: Settings, title: str, out: Path, inputs: Iterable[Path] = ()
) -> None:
    from ..export.files import write_result
    from ..pipeline import Pipeline

    result = Pipeline(settings).process(frame)
    with staged(out, inputs) as folder:
        write_result(result, settings, title, folder)
    for warning in result.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    print(f"Wrote {out / 'overview.png'} and the files beside it")


def demo(options: Namespace) -> None:
    from ..simulation import make_scene, navcam, photograph

    settings = _settings(options)
    if options.seed < 0:
        raise InputError("--seed must not be negative")
    frame = photograph(make_scene(options.seed), navcam()).frame
    _process(frame, settings, f"Simulated scene {options.seed}", options.out, options.settings)


def run(options: Namespace) -> None:
    settings = _settings(options)
    frame = read_pair(options.left, options.right, options.calibration, options.rectified)
    inputs = [options.left, options.right, *(options.calibration or ()), *options.settings]
    _process(frame, settings, options.left.name, options.out, inputs)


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
