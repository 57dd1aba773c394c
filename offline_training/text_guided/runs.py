"""A text run's folder, and the bundle that is exported from it."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from mars_terrain_perception.errors import InputError
from mars_terrain_perception.networks.manifest import Manifest
from mars_terrain_perception.terrain.vocabulary import Vocabulary

from ..common.export import export_graph
from ..common.runs import load_best, read_record
from ..terrain import network as terrain
from ..terrain.recipe import Recipe as TerrainRecipe
from .embedding import Embedder
from .mtsnet import MtsNet
from .onboard import OnboardNetwork
from .phrasings import Phrasings, read_phrasings
from .recipe import Recipe

CONE_PHRASINGS = Path(__file__).with_name("cones.yaml")


@dataclass(frozen=True)
class Run:
    network: nn.Module
    recipe: Recipe
    classes: list[str]
    embed: Embedder


def phrasings_of(recipe: Recipe) -> dict[str, Phrasings]:
    return read_phrasings(CONE_PHRASINGS if recipe.phrasings == "cones" else recipe.phrasings)


def make_trunk(recipe: Recipe, classes: int, pretrained: bool = False) -> terrain.TerrainNetwork:
    shape = TerrainRecipe(
        backbone=recipe.backbone, decoder_width=recipe.decoder_width, size_px=recipe.size_px
    )
    trunk = terrain.make_network(shape, classes, pretrained)
    assert isinstance(trunk, terrain.TerrainNetwork)
    return trunk


def load_run(run: Path) -> Run:
    """With its best network, ready to predict."""
    recipe, classes = read_record(run, Recipe())
    embed = Embedder(recipe.text_encoder)
    network = (
        MtsNet(recipe, embed.width)
        if recipe.network == "mtsnet"
        else OnboardNetwork(make_trunk(recipe, len(classes)), embed.width, True)
    )
    load_best(run, network)
    return Run(network.eval(), recipe, classes, embed)


def export(folder: Path, bundle: Path) -> Manifest:
    """Its graphs, into an empty folder. The manifest is not yet written."""
    if read_record(folder, Recipe())[0].network != "onboard":
        raise InputError(f"{folder}: MTSNet is not exported; make it the --teacher of 'onboard'")
    run = load_run(folder)
    network, recipe, taught = run.network, run.recipe, phrasings_of(run.recipe)["train"]
    assert isinstance(network, OnboardNetwork)
    if list(taught.classes) != run.classes:
        raise InputError(f"{folder}: its phrasings no longer list {', '.join(run.classes)}")
    image = torch.zeros(1, 1, recipe.size_px, recipe.size_px, dtype=torch.uint8)
    asked = {"features": network(image).detach().contiguous(), "text": run.embed(run.classes[:1])}
    graphs = {
        "encode": export_graph(network, {"image": image}, ["features"], bundle / "encode.onnx"),
        "answer": export_graph(network.answer, asked, ["scores"], bundle / "answer.onnx"),
    }
    Vocabulary.build(
        taught.classes,
        taught.foreign_texts,
        lambda texts: run.embed(texts).numpy(),
        recipe.onnx_text_encoder,
    ).write(bundle)
    return Manifest("text", recipe.version, run.classes, terrain.PREPROCESSING, graphs, {})
