"""Training a run, loading it, and exporting it as a bundle."""

from collections.abc import Sequence
from pathlib import Path

import lightning
import torch

from mars_terrain_perception.errors import InputError
from mars_terrain_perception.networks.manifest import Manifest, Model, read_manifest

from ..common.export import export_graph, exported_weights
from ..common.runs import RECORD, begin, load_best, read_record
from ..common.trainer import fit
from ..datasets.rocks import load_rocks
from ..terrain.network import PREPROCESSING
from .network import Onboard, RockNetwork
from .recipe import Recipe
from .task import RockTask

CLASSES = ["rock"]


def train(
    recipe: Recipe,
    data: Path,
    extra: Sequence[Path],
    out: Path,
    start: Path | None,
    devices: int,
    nodes: int,
) -> bool:
    """Returns whether this is the first process, which should go on to export."""
    lightning.seed_everything(recipe.seed)
    own, validation = (load_rocks(data, split) for split in ("train", "validation"))
    for frames, split in ((own, "train"), (validation, "validation")):
        if not any(frame.mask.any() for frame in frames):
            raise InputError(f"{data}: no rocks in the {split} split; add scenes")
    task = RockTask(recipe, [own, *map(load_rocks, extra)], validation)
    network = RockNetwork(recipe, recipe.pretrained and not (start or (out / "last.ckpt").exists()))
    if start:
        _start_from(start, network)
    begin(out, recipe, CLASSES)
    return fit(network, task, recipe, out, devices, nodes)


def load_run(run: Path) -> tuple[RockNetwork, Recipe]:
    """Its best network, ready to predict."""
    recipe, _ = read_record(run, Recipe())
    network = RockNetwork(recipe, False)
    load_best(run, network)
    return network.eval(), recipe


def _start_from(start: Path, network: RockNetwork) -> None:
    """A run or a bundle. A bundle lacks the one-to-many head, which starts as the other."""
    if (start / RECORD).exists():
        stored = load_run(start)[0].state_dict()
    else:
        model = Model.read(start, read_manifest(start, "rocks").graphs["detect"])
        stored = {k.removeprefix("network."): v for k, v in exported_weights(model).items()}
    learnt = dict(network.named_parameters())
    for name, own in network.state_dict().items():
        given = stored.get(name, stored.get(name.replace("s.1.", "s.0.", 1)))
        if given is not None and given.shape == own.shape:
            own.copy_(given)
        elif name in learnt:
            raise InputError(f"{start}: it has no weights '{name}' of this recipe's shape")


def export(run: Path, bundle: Path, size_px: Sequence[int] | None = None) -> Manifest:
    """Its graphs, into an empty folder. The manifest is not yet written."""
    network, recipe = load_run(run)
    width, height = size_px or (recipe.width_px, recipe.height_px)
    if size_px and (recipe.backbone or any(s % 32 or not 64 <= s <= 2048 for s in size_px)):
        raise InputError("--size-px takes multiples of 32 from 64 to 2048, and no teacher")
    example = torch.zeros(1, 1, height, width, dtype=torch.uint8)
    graph = export_graph(
        Onboard(network), {"image": example}, Onboard.OUTPUTS, bundle / "rocks.onnx"
    )
    return Manifest("rocks", recipe.version, CLASSES, PREPROCESSING, {"detect": graph}, {})
