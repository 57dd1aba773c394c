"""The jobs `text`, `evaluate-text` and `export-text`."""

import json
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from mars_terrain_perception.cli.options import read_changes
from mars_terrain_perception.errors import InputError
from mars_terrain_perception.schema import update

from ..common.recipes import read_recipe
from .recipe import Recipe


def add_jobs(jobs: Any) -> None:
    train = jobs.add_parser("text", help="train MTSNet, or the onboard text model")
    train.add_argument("--recipe", default="mtsnet", help="a file, or a shipped recipe's name")
    train.add_argument("--data", type=Path, nargs="+", required=True, help="the first is scored")
    train.add_argument("--out", type=Path, required=True, help="a run found here is resumed")
    train.add_argument("--teacher", type=Path, metavar="RUN", help="a text run to distil")
    train.add_argument("--start", metavar="BUNDLE", help="a terrain model, or 'shipped'")
    train.add_argument("--devices", type=int, default=1, help="processes on each machine")
    train.add_argument("--nodes", type=int, default=1, help="machines")
    train.add_argument("--no-export", action="store_true", help="leave only the checkpoints")
    evaluate = jobs.add_parser("evaluate-text", help="score a text bundle or run, or a terrain one")
    evaluate.add_argument("bundle", type=Path)
    evaluate.add_argument("--data", type=Path, required=True)
    for job, run in ((train, _train), (evaluate, _evaluate)):
        job.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
        job.set_defaults(run=run)
    export = jobs.add_parser("export-text", help="write an onboard text run as a bundle")
    export.add_argument("folder", type=Path, metavar="RUN")
    export.add_argument("--out", type=Path, metavar="BUNDLE", help="by default RUN/model")
    export.add_argument("--data", type=Path, help="to put its scores in the manifest")
    export.set_defaults(run=lambda o: _export(o.folder, o.out or o.folder / "model", o.data))


def _train(options: Namespace) -> None:
    recipe = read_recipe(Recipe(), "text", options.recipe, read_changes(options))
    if min(options.devices, options.nodes) < 1:
        raise InputError("--devices and --nodes must be at least 1")
    if options.start and recipe.network != "onboard":
        raise InputError("--start is for the onboard network: MTSNet starts from SAM")
    from mars_terrain_perception.networks.manifest import SHIPPED_MODELS

    from .train import Job, train

    start = SHIPPED_MODELS / "terrain" if options.start == "shipped" else options.start
    where = options.devices, options.nodes
    job = Job(recipe, options.data, options.out, options.teacher, start and Path(start), *where)
    if train(job) and recipe.network == "onboard" and not options.no_export:
        _export(options.out, options.out / "model", options.data[0])


def _export(run: Path, bundle: Path, data: Path | None) -> None:
    from mars_terrain_perception.export.staging import staged

    from ..common.runs import read_record
    from .runs import export
    from .scoring import evaluate

    recipe = read_record(run, Recipe())[0]
    with staged(bundle) as folder:
        manifest = export(run, folder)
        if data:
            replace(manifest, scores=evaluate(folder, data, recipe)).write(folder)
    print(f"Wrote {bundle}")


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
