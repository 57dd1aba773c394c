"""A bundle's or a run's scores on real images, and the comparison of two groups of runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from mars_terrain_perception.errors import InputError
from mars_terrain_perception.networks.manifest import read_manifest
from mars_terrain_perception.results import NO_LABEL, Array
from mars_terrain_perception.terrain import TerrainSegmenter

from .. import datasets
from ..common.evaluation import confusions, interval, mean_iou, resampled, summarise
from ..common.runs import RECORD
from ..datasets.frames import WARP_CELLS, Frames
from . import runs
from .task import predict

AI4MARS_SPLITS = {"validation": "held_out_drives", "test": "expert_test"}
CHANGES = {"shift": (0, 1, 0.06), "rotation": (10, 1, 0), "scale": (0, 1.25, 0)}  # degrees, zoom, x
CHANGED_FRAMES = 100


@dataclass(frozen=True)
class Labeller:
    label: Callable[[Array], Array]
    classes: list[str]
    size_px: int


def open_model(folder: Path) -> Labeller:
    """A bundle goes through the code that runs it on a rover, and a run through torch."""
    if (folder / RECORD).exists():
        network, recipe, classes = runs.load_run(folder)
        network.to("cuda" if torch.cuda.is_available() else "cpu")
        return Labeller(lambda images: predict(network, images), classes, recipe.size_px)
    segmenter = TerrainSegmenter(folder, device="cpu")
    size_px = read_manifest(folder).graphs["segment"].inputs[0].shape[-1]
    return Labeller(
        lambda images: np.stack([segmenter.segment(i) for i in images]), segmenter.classes, size_px
    )


def held_out_splits(data: Path, size_px: int, validation_share: float) -> dict[str, Frames]:
    names = AI4MARS_SPLITS if (data / "msl").is_dir() else {s: s for s in AI4MARS_SPLITS}
    found = {name: datasets.load(data, s, size_px, validation_share) for s, name in names.items()}
    return {name: frames for name, frames in found.items() if frames}


def _under_changes(model: Labeller, images: Array, predicted: Array) -> dict[str, float]:
    """The share of pixels whose class survives each change of the image."""
    size, shares = model.size_px, {}
    for name, (degrees, zoom, shift) in CHANGES.items():
        matrix = cv2.getRotationMatrix2D(((size - 1) / 2,) * 2, degrees, zoom)
        matrix[:, 2] += round(shift * size)
        found = model.label(np.stack([cv2.warpAffine(i, matrix, (size, size)) for i in images]))
        expected = np.stack(
            [
                cv2.warpAffine(p, matrix, (size, size), None, cv2.INTER_NEAREST, 0, (NO_LABEL,))
                for p in predicted
            ]
        )
        shares[name] = 100 * np.mean((found == expected)[expected != NO_LABEL])
    return shares


def _between_views(frames: Frames, predicted: Array) -> float:
    size, index = predicted.shape[1], {name: i for i, name in enumerate(frames.names)}
    middles, same = ((np.arange(WARP_CELLS) + 0.5) * size / WARP_CELLS).astype(int), []
    for pair in frames.pairs:
        first, second = (predicted[index[name]] for name in pair.names)
        seen = np.isfinite(pair.warp).all(-1)
        x, y = ((pair.warp[seen].astype(float).T + 1) / 2 * size).astype(int).clip(0, size - 1)
        same.append(first[middles][:, middles][seen] == second[y, x])
    return 100 * float(np.concatenate(same).mean())


def evaluate(folder: Path, data: Path, validation_share: float) -> dict[str, dict[str, Any]]:
    """For each split that is held out, in percent."""
    model, scores = open_model(folder), {}
    for name, frames in held_out_splits(data, model.size_px, validation_share).items():
        predicted, labels = model.label(frames.images), frames.labels_as(model.classes)
        few = slice(0, None, max(len(labels) // CHANGED_FRAMES, 1))
        agreement = _under_changes(model, frames.images[few], predicted[few])
        if frames.pairs:
            agreement["views"] = _between_views(frames, predicted)
        counts = confusions(predicted, labels, len(model.classes))
        scores[name] = summarise(counts, frames.stations, model.classes) if counts.any() else {}
        scores[name]["agreement"] = {key: round(float(v), 2) for key, v in agreement.items()}
    return scores


def compare(
    ours: Sequence[Path], baselines: Sequence[Path], data: Path, validation_share: float
) -> dict[str, dict[str, Any]]:
    """Mean IoU of two groups, such as seeds. The gain's interval resamples stations and runs."""
    models, results = [open_model(folder) for folder in (*ours, *baselines)], {}
    first, random = models[0], np.random.default_rng(0)
    if any((m.classes, m.size_px) != (first.classes, first.size_px) for m in models):
        raise InputError("models that are compared must have the same classes and size_px")
    for name, frames in held_out_splits(data, first.size_px, validation_share).items():
        labels, classes = frames.labels_as(first.classes), len(first.classes)
        counts = np.array([confusions(m.label(frames.images), labels, classes) for m in models])
        means, drawn = mean_iou(counts.sum(1)), mean_iou(resampled(counts, frames.stations))
        groups = [
            np.take_along_axis(group, random.integers(0, len(group), group.shape), 0).mean(0)
            for group in np.split(drawn, [len(ours)])
        ]
        own, theirs = np.split(means, [len(ours)])
        results[name] = {
            "mean_iou": own.round(2).tolist(),
            "baseline_mean_iou": theirs.round(2).tolist(),
            "gain": round(float(own.mean() - theirs.mean()), 2),
            "gain_interval": interval(groups[0] - groups[1]),
        }
    return results
