"""The jobs `terrain`, `evaluate`, `compare` and `export`."""

import json
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from mars_terrain_perception.cli.options import read_changes
from mars_terrain_perception.errors import InputError

from ..common.recipes import read_recipe
from .recipe import Recipe


def add_jobs(jobs: Any) -> None:
    train = jobs.add_parser("terrain", help="train, export and score a terrain model")
    train.add_argument("--data", type=Path, nargs="+", required=True, help="the first is scored")
    train.add_argument("--out", type=Path, required=True, help="a run found here is resumed")
    train.add_argument("--teachers", type=Path, nargs="+", default=[], metavar="RUN")
    train.add_argument("--start", metavar="BUNDLE", help="fine-tune this, or 'shipped'")
    train.add_argument("--devices", type=int, default=1, help="processes on each machine")
    train.add_argument("--nodes", type=int, default=1, help="machines")
    train.add_argument("--no-export", action="store_true", help="leave only the checkpoints")
    evaluate = jobs.add_parser("evaluate", help="score a terrain bundle or run")
    evaluate.add_argument("bundle", type=Path)
    compare = jobs.add_parser(
        "compare", help="the gain of some runs over others, with its interval"
    )
    compare.add_argument("runs", type=Path, nargs="+", metavar="RUN")
    compare.add_argument("--against", type=Path, nargs="+", required=True, metavar="RUN")
    for job in (evaluate, compare):
        job.add_argument("--data", type=Path, required=True)
    for job, run in ((train, _train), (evaluate, _evaluate), (compare, _compare)):
        job.add_argument("--recipe", default="terrain", help="a file, or a shipped recipe's name")
        job.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
        job.set_defaults(run=run)
    export = jobs.add_parser("export", help="write a run's best network as a bundle")
    export.add_argument("folder", type=Path, metavar="RUN")
    export.add_argument("--out", type=Path, metavar="BUNDLE", help="by default RUN/model")
    export.add_argument("--data", type=Path, help="to put its scores in the manifest")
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
    recipe = _recipe(options)
    if min(options.devices, options.nodes) < 1:
        raise InputError("--devices and --nodes must be at least 1")
    from mars_terrain_perception.networks.manifest import SHIPPED_MODELS

    from .train import Job, train

    start = SHIPPED_MODELS / "terrain" if options.start == "shipped" else options.start
    where = options.devices, options.nodes
    job = Job(recipe, options.data, options.out, options.teachers, start and Path(start), *where)
    if train(job) and not options.no_export:
        _export(options.out, options.out / "model", options.data[0])


def _export(run: Path, bundle: Path, data: Path | None) -> None:
    from mars_terrain_perception.export.staging import staged

    from ..common.runs import read_record
    from .runs import export
    from .scoring import evaluate

    share = read_record(run, Recipe())[0].validation_share
    with staged(bundle) as folder:
        manifest = export(run, folder)
        if data:
            replace(manifest, scores=evaluate(folder, data, share)).write(folder)
    print(f"Wrote {bundle}")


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
