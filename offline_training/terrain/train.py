"""Train a terrain network on one or more data sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import lightning

from mars_terrain_perception.errors import InputError

from ..common.runs import begin
from ..common.trainer import fit
from ..datasets import load_for_training
from . import runs
from .network import make_network
from .recipe import Recipe
from .task import TerrainTask


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    data: Sequence[Path]
    out: Path
    teachers: Sequence[Path] = ()  # runs
    start: Path | None = None  # a bundle
    devices: int = 1  # on each machine
    nodes: int = 1


def train(job: Job) -> bool:
    """Returns whether this is the first process, which should go on to export."""
    recipe = job.recipe
    lightning.seed_everything(recipe.seed)
    training, validation = load_for_training(job.data, recipe.size_px, recipe.validation_share)

    teachers = [runs.load_run(run) for run in job.teachers]
    lists = [classes for *_, classes in teachers] + [frames.classes for frames in training]
    classes = list(dict.fromkeys(name for names in lists for name in names))
    for run, (_, theirs, known) in zip(job.teachers, teachers, strict=True):
        if known != classes or theirs.size_px != recipe.size_px:
            raise InputError(f"{run}: a teacher needs the student's size_px and all its classes")

    fresh = not (job.start or (job.out / "last.ckpt").exists())
    network = make_network(recipe, len(classes), recipe.pretrained and fresh)
    if job.start:
        runs.start_from(job.start, network, classes)
    begin(job.out, recipe, classes)
    task = TerrainTask(recipe, classes, training, validation, [t for t, *_ in teachers])
    return fit(network, task, recipe, job.out, job.devices, job.nodes)
