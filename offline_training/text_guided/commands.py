"""The jobs `text`, `evaluate-text` and `export-text`."""

import json
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from mars_terrain_perception.cli.options import read_changes
from mars_terrain_perception.errors import InputError
from mars_terrain_perception.schema import update

from ..common.commands import add_export, add_training, read_training, write_bundle
from ..common.recipes import read_recipe
from .recipe import Recipe


def add_jobs(jobs: Any) -> None:
    train = jobs.add_parser("text", help="train MTSNet, or the onboard text model")
    train.add_argument("--data", type=Path, nargs="+", required=True, help="the first is scored")
    train.add_argument("--teacher", type=Path, metavar="RUN", help="a text run to distil")
    add_training(train, "mtsnet", "a terrain bundle")
    train.set_defaults(run=_train)

    evaluate = jobs.add_parser("evaluate-text", help="score a text bundle or run, or a terrain one")
    evaluate.add_argument("bundle", type=Path)
    evaluate.add_argument("--data", type=Path, required=True)
    evaluate.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    evaluate.set_defaults(run=_evaluate)

    export = jobs.add_parser("export-text", help="write an onboard text run as a bundle")
    add_export(export)
    export.set_defaults(run=lambda o: _export(o.folder, o.out or o.folder / "model", o.data))


def _train(options: Namespace) -> None:
    recipe = read_recipe(Recipe(), "text", options.recipe, read_changes(options))
    how = read_training(options, "terrain")
    if options.start and recipe.network != "onboard":
        raise InputError("--start is for the onboard network: MTSNet starts from SAM")
    from .train import Job, train

    job = Job(recipe, options.data, options.out, options.teacher, *how)
    if train(job) and recipe.network == "onboard" and not options.no_export:
        _export(options.out, options.out / "model", options.data[0])


def _export(run: Path, bundle: Path, data: Path | None) -> None:
    from ..common.runs import read_record
    from .runs import export
    from .scoring import evaluate

    recipe = read_record(run, Recipe())[0]
    write_bundle(bundle, partial(export, run), data, partial(evaluate, recipe=recipe))


def _evaluate(options: Namespace) -> None:
    """A text run, and a bundle inside it, keep its phrasings and its held-out share."""
    from mars_terrain_perception.networks.manifest import read_manifest

    from ..common.runs import RECORD, read_record
    from .scoring import evaluate

    model, recipe = options.bundle, Recipe()
    run = model if (model / RECORD).exists() else model.parent
    if (run / RECORD).exists() and (run == model or read_manifest(model).task == "text"):
        recipe = read_record(run, recipe)[0]
    scores = evaluate(model, options.data, update(recipe, read_changes(options)))
    if not scores:
        raise InputError(f"{options.data}: no frames are held out")
    print(json.dumps(scores, indent=2))
