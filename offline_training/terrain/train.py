"""Train the terrain network on AI4Mars, export it, and score the exported bundle."""

from dataclasses import replace
from pathlib import Path

import lightning
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset, WeightedRandomSampler

from mars_terrain_perception.networks.manifest import Manifest
from mars_terrain_perception.results import NO_LABEL
from mars_terrain_perception.terrain import TerrainSegmenter

from ..common.evaluation import MeanIou, iou_percent
from ..common.export import export_graph
from ..common.trainer import fit
from ..datasets import ai4mars
from ..recipe import Recipe
from .network import PREPROCESSING, Labeller, TerrainNetwork
from .samples import CLASSES, AugmentedFrames

ROCK = CLASSES.index("rock")
ROCK_WEIGHT = 2.0  # rock is under 1% of the labelled pixels


def segmentation_loss(scores: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy per labelled pixel: zero, not NaN, where nothing is labelled."""
    weights = scores.new_ones(scores.shape[1])
    weights[ROCK] = ROCK_WEIGHT
    total = functional.cross_entropy(
        scores, labels, weights, ignore_index=NO_LABEL, reduction="sum"
    )
    return total / (labels != NO_LABEL).sum().clamp(min=1)


def train(recipe: Recipe, data: Path, out: Path) -> Path:
    """Returns the bundle, `out/model`."""
    lightning.seed_everything(recipe.seed)
    training, validation = (
        ai4mars.load(data, split, recipe.size_px, recipe.validation_share)
        for split in ("train", "validation")
    )
    odds = np.where((training.labels == ROCK).any(axis=(1, 2)), recipe.rock_oversampling, 1.0)
    sampler = WeightedRandomSampler(odds.tolist(), len(odds))
    held_out = TensorDataset(
        torch.from_numpy(validation.images[:, None]), torch.from_numpy(validation.labels).long()
    )
    loaders = (
        DataLoader(AugmentedFrames(training, recipe.seed), recipe.batch_size, sampler=sampler),
        DataLoader(held_out, recipe.batch_size),
    )
    network = TerrainNetwork(recipe.backbone, recipe.pretrained, recipe.decoder_width, len(CLASSES))
    score = MeanIou(len(CLASSES), len(ai4mars.CLASSES))
    fit(network, segmentation_loss, score, loaders, recipe, out)

    bundle = out / "model"
    bundle.mkdir(exist_ok=True)
    example = torch.from_numpy(validation.images[:1, None])
    graph = export_graph(Labeller(network), example, ("image", "labels"), bundle / "terrain.onnx")
    manifest = Manifest("terrain", recipe.version, CLASSES, PREPROCESSING, {"segment": graph}, {})
    manifest.write(bundle)
    replace(manifest, scores=evaluate(bundle, recipe, data)).write(bundle)
    return bundle


def evaluate(bundle: Path, recipe: Recipe, data: Path) -> dict[str, dict[str, float]]:
    """IoU in percent, through the same code that runs the bundle on a rover."""
    segmenter = TerrainSegmenter(bundle)
    splits = {"held_out_drives": "validation"}
    if any(data.glob(f"msl/**/{ai4mars.EXPERT_TEST}")):
        splits["expert_test"] = "test"
    scores = {}
    for name, split in splits.items():
        frames = ai4mars.load(data, split, recipe.size_px, recipe.validation_share)
        pairs = zip(map(segmenter.segment, frames.images), frames.labels, strict=True)
        scores[name] = iou_percent(pairs, len(segmenter.classes), ai4mars.CLASSES)
    return scores
