"""What the jobs that train and export a network share on the command line."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from mars_terrain_perception.errors import InputError, naming
from mars_terrain_perception.networks.manifest import SHIPPED_MODELS, Manifest


def add_recipe(job: ArgumentParser, default: str) -> None:
    job.add_argument("--recipe", default=default, help="a file, or a shipped recipe's name")
    job.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")


def add_training(job: ArgumentParser, recipe: str, start: str) -> None:
    """`start` says what may be fine-tuned."""
    add_recipe(job, recipe)
    job.add_argument("--out", type=Path, required=True, help="a run found here is resumed")
    job.add_argument("--start", help=f"{start}, or 'shipped'")
    job.add_argument("--devices", type=int, default=1, help="processes on each machine")
    job.add_argument("--nodes", type=int, default=1, help="machines")
    job.add_argument("--no-export", action="store_true", help="leave only the checkpoints")


def read_training(options: Namespace, shipped: str) -> tuple[Path | None, int, int]:
    """What to start from, and the numbers of devices and nodes."""
    if min(options.devices, options.nodes) < 1:
        raise InputError("--devices and --nodes must be at least 1")
    start = SHIPPED_MODELS / shipped if options.start == "shipped" else options.start
    return start and Path(start), options.devices, options.nodes


def add_export(job: ArgumentParser) -> None:
    job.add_argument("folder", type=Path, metavar="RUN")
    job.add_argument("--out", type=Path, metavar="BUNDLE", help="by default RUN/model")
    job.add_argument("--data", type=Path, help="to put its scores in the manifest")


def write_bundle(
    bundle: Path,
    export: Callable[[Path], Manifest],
    data: Path | None,
    score: Callable[[Path, Path], dict[str, Any]],
) -> None:
    """`score` takes the exported folder and the data."""
    from mars_terrain_perception.export.staging import staged

    with staged(bundle) as folder:
        manifest = export(folder)
        manifest.write(folder)
        if data:
            replace(manifest, scores=score(folder, data)).write(folder)
    print(f"Wrote {bundle}")


def check_empty(out: Path) -> None:
    """Files of an earlier run would mix with new ones, and could put a station in two splits."""
    with naming(out):
        if out.exists() and any(not path.name.startswith(".") for path in out.iterdir()):
            raise InputError("it is not empty; choose another --out")
