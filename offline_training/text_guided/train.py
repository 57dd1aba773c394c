"""Train MTSNet, or the onboard network."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import lightning
import numpy as np
from torch import nn

from mars_terrain_perception.errors import InputError
from mars_terrain_perception.networks.manifest import read_manifest
from mars_terrain_perception.terrain.text_encoder import TextEncoder

from ..common.runs import begin
from ..common.trainer import fit
from ..datasets import load_for_training
from ..terrain.runs import start_from
from .embedding import Embedder
from .mtsnet import MtsNet
from .onboard import OnboardNetwork
from .recipe import Recipe
from .runs import load_run, make_trunk, phrasings_of
from .task import Teachers, TextTask


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    data: Sequence[Path]
    out: Path
    teacher: Path | None = None  # a text run
    start: Path | None = None  # a terrain bundle
    devices: int = 1  # on each machine
    nodes: int = 1


def _onboard(job: Job, asked: list[str], embed: Embedder) -> nn.Module:
    recipe = job.recipe
    ours, theirs = embed(asked).numpy(), TextEncoder(recipe.onnx_text_encoder)(asked)
    if ours.shape != theirs.shape or not np.allclose(ours, theirs, atol=0.01):
        raise InputError("settings 'text_encoder' and 'onnx_text_encoder' must be the same model")
    trunk = make_trunk(recipe, len(asked), recipe.pretrained and not job.start)
    if job.start:
        start_from(job.start, trunk, asked)
    trunk.requires_grad_(recipe.backbone_rate > 0)
    return OnboardNetwork(trunk, embed.width, bool(job.start))


def _teachers(job: Job, asked: list[str]) -> Teachers:
    """The terrain model that is started from teaches too, if it knows every class."""
    terrain = None
    known = read_manifest(job.start, "terrain").classes if job.start else []
    if job.start and set(asked) <= set(known):
        classes = list(dict.fromkeys([*asked, *known]))
        terrain = make_trunk(job.recipe, len(classes))
        start_from(job.start, terrain, classes)
    if job.teacher:
        run = load_run(job.teacher)
        if run.classes != asked or run.recipe.text_encoder != job.recipe.text_encoder:
            raise InputError(f"{job.teacher}: a teacher needs the same classes and text_encoder")
        return Teachers(terrain, run.network, run.recipe.size_px)
    return Teachers(terrain)


def train(job: Job) -> bool:
    """Returns whether this is the first process, which should go on to export."""
    recipe, phrasings = job.recipe, phrasings_of(job.recipe)["train"].classes
    if recipe.size_px % 32:
        raise InputError(f"setting 'size_px' must be a multiple of 32, not {recipe.size_px}")
    training, validation = load_for_training(job.data, recipe.size_px, recipe.validation_share)
    asked, labelled = list(phrasings), [name for frames in training for name in frames.classes]
    if unknown := [name for name in asked if name not in labelled]:
        raise InputError(f"{job.data[0]}: it has no class '{unknown[0]}'; set other 'phrasings'")

    embed, teachers = Embedder(recipe.text_encoder), _teachers(job, asked)
    lightning.seed_everything(recipe.seed)
    full = recipe.network == "mtsnet"
    network = MtsNet(recipe, embed.width) if full else _onboard(job, asked, embed)
    begin(job.out, recipe, asked)
    classes, texts = list(dict.fromkeys(asked + labelled)), list(map(embed, phrasings.values()))
    task = TextTask(recipe, classes, texts, training, validation, teachers)
    return fit(network, task, recipe, job.out, job.devices, job.nodes)
