"""What the trainer needs of a terrain recipe: batches, their loss, and a validation score."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from mars_terrain_perception.export.staging import write_image
from mars_terrain_perception.palette import BY_CLASS
from mars_terrain_perception.results import NO_LABEL, Array

from ..common.evaluation import confusions, mean_iou
from ..datasets.frames import WARP_CELLS, Frames, stacked
from .augmentation import augment, places
from .losses import consistency_loss, distillation_loss, label_loss, sample, tie_points
from .recipe import Recipe

PICTURED = 8


@torch.no_grad()
def predict(network: nn.Module, images: Array) -> Array:
    device = next(network.parameters()).device
    batches = torch.split(torch.from_numpy(images)[:, None], max(2**22 // images[0].size, 1))
    return np.concatenate([network(b.to(device)).argmax(1).byte().cpu().numpy() for b in batches])


def frame_odds(sets: Sequence[Frames], rock_oversampling: float, least_share: float) -> Array:
    """Each frame's chance of being drawn."""
    total, odds = sum(len(frames.names) for frames in sets), []
    for frames in sets:
        weights = np.ones(len(frames.names))
        if "rock" in frames.classes:
            rocky = (frames.labels == frames.classes.index("rock")).any(axis=(1, 2))
            weights[rocky] = rock_oversampling
        odds.append(weights / weights.sum() * max(len(weights) / total, least_share))
    return np.concatenate(odds)


def _partners(sets: Sequence[Frames]) -> dict[str, Array]:
    """Rows of pairs, sorted by their first frame. Every frame is also paired with itself."""
    warps, rows, first = [places(WARP_CELLS, torch.device("cpu")).numpy()], [], 0
    for frames in sets:
        index = {name: first + i for i, name in enumerate(frames.names)}
        rows += [(i, i, 0) for i in index.values()]
        for pair in frames.pairs:
            rows.append((index[pair.names[0]], index[pair.names[1]], len(warps)))
            warps.append(pair.warp)
        first += len(index)
    table = np.array(sorted(rows))
    starts = table[:, 0].searchsorted(np.arange(first + 1))
    return {"pairs": table, "starts": starts, "warps": np.array(warps, np.float16)}


class TerrainTask:
    def __init__(
        self,
        recipe: Recipe,
        classes: list[str],
        training: Sequence[Frames],
        validation: Sequence[Frames],
        teachers: Sequence[nn.Module],
    ) -> None:
        self._recipe, self._classes, self._teachers = recipe, classes, teachers
        self._images, self._labels = stacked(training, classes)
        self._validation = stacked(validation, classes)
        weights = [recipe.rock_weight if name == "rock" else 1 for name in classes]
        odds = frame_odds(training, recipe.rock_oversampling, recipe.least_share)
        tables = {"odds": odds, "weights": np.array(weights, np.float32)}
        self._tables = {n: torch.from_numpy(a) for n, a in (tables | _partners(training)).items()}
        self._device = torch.device("cpu")
        self.steps_per_epoch = max(len(self._images) // recipe.batch_size, 1)

    def to(self, device: torch.device) -> None:
        self._device = device
        for teacher in self._teachers:
            teacher.to(device).eval()

    def _draw(self) -> tuple[list[Tensor], Tensor]:
        """Images and labels, with the partners after the frames, and the warps between them."""
        tables = self._tables
        chosen = torch.multinomial(tables["odds"], self._recipe.batch_size, True)
        first, end = tables["starts"][chosen], tables["starts"][chosen + 1]
        _, partners, warps = tables["pairs"][
            first + (torch.rand(len(chosen)) * (end - first)).long()
        ].T
        chosen = torch.cat([chosen, partners]) if self._recipe.siamese else chosen
        arrays = (torch.from_numpy(array[chosen.numpy()]) for array in (self._images, self._labels))
        *frames, warps = (
            a.to(self._device, non_blocking=True) for a in (*arrays, tables["warps"][warps])
        )
        return frames, warps

    def losses(self, network: nn.Module, progress: float) -> dict[str, Tensor]:
        recipe, ((images, labels), warps) = self._recipe, self._draw()
        weights = self._tables["weights"].to(self._device, non_blocking=True)
        with torch.autocast(self._device.type, enabled=False):
            views = augment(images[:, None], labels, self._classes)
        scores = network(views.images)
        late = max(progress - recipe.warm_up, 0) / max(1 - recipe.warm_up, 1e-6)
        label_weight = 1 + late * (recipe.final_label_weight - 1)
        terms = {"labels": label_weight * label_loss(scores, views.labels, weights)}
        if self._teachers:
            with torch.no_grad():
                taught = torch.stack([t(views.images).softmax(1) for t in self._teachers]).mean(0)
            terms["teachers"] = recipe.distillation * distillation_loss(
                scores, taught, views.images > 0
            )
        if recipe.siamese and recipe.consistency and progress >= recipe.warm_up:
            here, there, valid = tie_points(views, warps)
            first, second = scores.chunk(2)
            labels = sample(views.labels[: len(first), None], here, "nearest")[:, 0]
            disagreement = consistency_loss(
                sample(first, here), sample(second, there), labels, valid
            )
            terms["consistency"] = recipe.consistency * disagreement
        return terms

    def validate(self, network: nn.Module, picture: Path | None) -> float:
        images, labels = self._validation
        predicted = predict(network, images)
        if picture:
            shown = np.linspace(0, len(images) - 1, min(PICTURED, len(images))).astype(int)
            picture.parent.mkdir(exist_ok=True)
            write_image(picture, contact_sheet(images[shown], labels[shown], predicted[shown]))
        return float(mean_iou(confusions(predicted, labels, len(self._classes)).sum(0)))


def contact_sheet(images: Array, *labellings: Array) -> Array:
    """BGR: a row of the images, and under it a row for each labelling."""
    palette = BY_CLASS.copy()
    palette[NO_LABEL] = 0
    grey = (images / images.max((1, 2), keepdims=True).clip(1) * 255)[..., None].repeat(3, -1)
    rows = [grey, *(0.6 * grey + 0.4 * palette[labels] for labels in labellings)]
    return np.vstack([np.hstack(row) for row in rows]).astype(np.uint8)
