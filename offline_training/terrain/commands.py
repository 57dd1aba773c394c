"""The jobs `terrain`, `evaluate`, `compare` and `export`."""

import json
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from mars_terrain_perception.cli.options import read_changes
from mars_terrain_perception.errors import InputError

from ..common.commands import add_export, add_recipe, add_training, read_training, write_bundle
from ..common.recipes import read_recipe
from .recipe import Recipe


def add_jobs(jobs: Any) -> None:
    train = jobs.add_parser("terrain", help="train, export and score a terrain model")
    train.add_argument("--data", type=Path, nargs="+", required=True, help="the first is scored")
    train.add_argument("--teachers", type=Path, nargs="+", default=[], metavar="RUN")
    add_training(train, "terrain", "a bundle to fine-tune")

    evaluate = jobs.add_parser("evaluate", help="score a terrain bundle or run")
    evaluate.add_argument("bundle", type=Path)
    compare = jobs.add_parser(
        "compare", help="the gain of some runs over others, with its interval"
    )
    compare.add_argument("runs", type=Path, nargs="+", metavar="RUN")
    compare.add_argument("--against", type=Path, nargs="+", required=True, metavar="RUN")
    for job in (evaluate, compare):
        job.add_argument("--data", type=Path, required=True)
        add_recipe(job, "terrain")
    for job, run in ((train, _train), (evaluate, _evaluate), (compare, _compare)):
        job.set_defaults(run=run)
    export = jobs.add_parser("export", help="write a run's best network as a bundle")
    add_export(export)
    export.set_defaults(run=lambda o: _export(o.folder, o.out or o.folder / "model", o.data))


def _recipe(options: Namespace) -> Recipe:
    return read_recipe(Recipe(), "terrain", options.recipe, read_changes(options))


def _validation_share(options: Namespace, model: Path) -> float:
    """A run's own, unless one is asked for: any other would score it on what it learnt from."""
    from ..common.runs import RECORD, read_record

    asked = "validation_share" in read_changes(options) or options.recipe != "terrain"
    for run in (model, model.parent):
        if not asked and (run / RECORD).exists():
            return read_record(run, Recipe())[0].validation_share
    return _recipe(options).validation_share


def _train(options: Namespace) -> None:
    recipe, how = _recipe(options), read_training(options, "terrain")
    from .train import Job, train

    job = Job(recipe, options.data, options.out, options.teachers, *how)
    if train(job) and not options.no_export:
        _export(options.out, options.out / "model", options.data[0])


def _export(run: Path, bundle: Path, data: Path | None) -> None:
    from ..common.runs import read_record
    from .runs import export
    from .scoring import evaluate

    share = read_record(run, Recipe())[0].validation_share
    write_bundle(bundle, partial(export, run), data, partial(evaluate, validation_share=share))


def _evaluate(options: Namespace) -> None:
    from .scoring import evaluate

    scores = evaluate(options.bundle, options.data, _validation_share(options, options.bundle))
    if not scores:
        raise InputError(f"{options.data}: no frames are held out")
    print(json.dumps(scores, indent=2))


def _compare(options: Namespace) -> None:
    from .scoring import compare

    share = _validation_share(options, options.runs[0])
    print(json.dumps(compare(options.runs, options.against, options.data, share), indent=2))
