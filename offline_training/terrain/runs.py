"""A run's folder, which holds a network, and the bundle that is exported from it."""

from pathlib import Path

import torch
from torch import nn

from mars_terrain_perception.errors import InputError
from mars_terrain_perception.networks.manifest import Manifest, Model, read_manifest

from ..common.export import export_graph, exported_weights
from ..common.runs import load_best, read_record
from .network import PREPROCESSING, Labeller, make_network
from .recipe import Recipe


def load_run(run: Path) -> tuple[nn.Module, Recipe, list[str]]:
    """Its best network, ready to predict."""
    recipe, classes = read_record(run, Recipe())
    network = make_network(recipe, len(classes), False)
    load_best(run, network)
    return network.eval(), recipe, classes


def export(run: Path, bundle: Path) -> Manifest:
    """Its graphs, into an empty folder. The manifest is not yet written."""
    network, recipe, classes = load_run(run)
    example = torch.zeros(1, 1, recipe.size_px, recipe.size_px, dtype=torch.uint8)
    graph = export_graph(Labeller(network), {"image": example}, ["labels"], bundle / "terrain.onnx")
    return Manifest("terrain", recipe.version, classes, PREPROCESSING, {"segment": graph}, {})


def start_from(bundle: Path, network: nn.Module, classes: list[str]) -> None:
    """Load a bundle's weights. A class keeps its own if the bundle has one of its name."""
    manifest = read_manifest(bundle, "terrain")
    stored = exported_weights(Model.read(bundle, manifest.graphs["segment"]))
    known = [(classes.index(name), i) for i, name in enumerate(manifest.classes) if name in classes]
    learnt = dict(network.named_parameters())
    for name, own in network.state_dict().items():
        given = stored.get(f"network.{name}")
        if given is not None and "head." in name and given.shape[1:] == own.shape[1:]:
            for row, theirs in known:
                own[row] = given[theirs]
        elif given is not None and given.shape == own.shape:
            own.copy_(given)
        elif name in learnt and ".fc." not in name:
            raise InputError(
                f"{bundle}: it has no weights '{name}' of this recipe's shape: use the recipe "
                "that trained it, and export it with this release"
            )
