"""The jobs `rocks`, `teach-rocks`, `evaluate-rocks` and `export-rocks`."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from mars_terrain_perception.cli.options import read_changes
from mars_terrain_perception.errors import InputError

from ..common.commands import add_export, add_training, check_empty, read_training, write_bundle
from ..common.recipes import read_recipe
from .recipe import Recipe


def add_jobs(jobs: Any) -> None:
    train = jobs.add_parser("rocks", help="train and export a rock detector")
    train.add_argument(
        "--extra", type=Path, nargs="+", default=[], metavar="DIR", help="learn from all of these"
    )
    add_training(train, "onboard", "a bundle or run to fine-tune")

    teach = jobs.add_parser("teach-rocks", help="fill in a data set's rocks with a run's")
    teach.add_argument("folder", type=Path, metavar="RUN")
    teach.add_argument("--out", type=Path, required=True, help="a new or empty folder")
    teach.add_argument("--sam", type=Path, metavar="RUN", help="an aligned SAM, to redraw each")
    evaluate = jobs.add_parser("evaluate-rocks", help="score a rock bundle")
    evaluate.add_argument("bundle", nargs="?", default="", help="by default the shipped one")
    evaluate.add_argument("--split", choices=("validation", "test", "all"), default="test")
    evaluate.add_argument("--min-score", type=float, help="by default the runtime's")
    for job in (train, teach, evaluate):
        job.add_argument("--data", type=Path, required=True, help="holds images/ and masks/")
    export = jobs.add_parser("export-rocks", help="write a run's best network as a bundle")
    add_export(export)
    export.add_argument(
        "--size-px", type=int, nargs=2, metavar=("WIDTH", "HEIGHT"), help="by default the run's"
    )
    export.set_defaults(
        run=lambda o: _export(o.folder, o.out or o.folder / "model", o.data, o.size_px)
    )
    for job, run in ((train, _train), (teach, _teach), (evaluate, _evaluate)):
        job.set_defaults(run=run)


def _train(options: Namespace) -> None:
    recipe = read_recipe(Recipe(), "rocks", options.recipe, read_changes(options))
    how = read_training(options, "rocks")
    from .runs import train

    out, data = options.out, options.data
    first = train(recipe, data, options.extra, out, *how)
    if first and not options.no_export:
        _export(out, out / "model", data)


def _teach(options: Namespace) -> None:
    check_empty(options.out)
    from mars_terrain_perception.export.staging import staged

    from .teaching import teach

    outline = None
    if options.sam:
        from ..alignment.runs import load_sam

        outline = load_sam(options.sam).instances
    with staged(options.out) as folder:
        frames, rocks = teach(options.folder, options.data, folder, outline)
    print(f"{frames} frames, {rocks} rocks")


def _scores(bundle: Path, data: Path, split: str, min_score: float | None = None) -> dict[str, Any]:
    """Empty if the split holds no rock."""
    from mars_terrain_perception.rocks.detector import MIN_SCORE

    from ..datasets.rocks import load_rocks
    from .scoring import evaluate

    frames = load_rocks(data, None if split == "all" else split)
    if not any(frame.mask.any() for frame in frames):
        return {}
    return evaluate(bundle, frames, MIN_SCORE if min_score is None else min_score)


def _evaluate(options: Namespace) -> None:
    if not 0 <= (options.min_score or 0) <= 1:
        raise InputError("--min-score must be from 0 to 1")
    if not (scores := _scores(options.bundle, options.data, options.split, options.min_score)):
        raise InputError(f"{options.data}: no rocks to score in the split '{options.split}'")
    print(json.dumps(scores, indent=2))


def _export(run: Path, bundle: Path, data: Path | None, size_px: list[int] | None = None) -> None:
    from .runs import export

    def score(folder: Path, data: Path) -> dict[str, Any]:
        return {split: _scores(folder, data, split) for split in ("validation", "test")}

    write_bundle(bundle, lambda folder: export(run, folder, size_px), data, score)
