"""What the trainer needs of a rock recipe: batches, their loss, and a validation score."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from mars_terrain_perception.export.staging import write_image
from mars_terrain_perception.images import to_grey8
from mars_terrain_perception.results import Array
from mars_terrain_perception.rocks.decoding import Detections, decode

from ..datasets.frames import in_parallel
from ..datasets.rocks import RockFrame
from .augmentation import OUTSIDE, SLOTS, UNKNOWN, mosaics, paste, photograph
from .losses import losses
from .network import Onboard
from .recipe import Recipe
from .scoring import contact_sheet, score


def _input(frame: RockFrame, recipe: Recipe) -> Array:
    size = recipe.width_px, recipe.height_px
    return cv2.resize(to_grey8(frame.image), size, interpolation=cv2.INTER_AREA)


def predict(
    network: nn.Module, recipe: Recipe, frames: Sequence[RockFrame]
) -> Iterator[tuple[Detections, Array]]:
    """Every candidate, whatever its score, and the rock map's logits."""
    device = next(network.parameters()).device
    for first in range(0, len(frames), recipe.batch_size):
        batch = frames[first : first + recipe.batch_size]
        images = np.stack([_input(frame, recipe) for frame in batch])
        with torch.no_grad(), torch.autocast(device.type, enabled=device.type == "cuda"):
            outputs = Onboard(network)(torch.from_numpy(images)[:, None].to(device))
        arrays = [output.contiguous().cpu().numpy() for output in outputs]
        for frame, image, *own in zip(batch, images, *arrays, strict=True):
            yield decode(own, image, (frame.ids.shape[1], frame.ids.shape[0]), 0), own[0]


def odds(counts: Sequence[int], own_share: float) -> Array:
    """Each frame's chance. The sets after the first share the rest by the root of their size."""
    roots = np.sqrt(counts[1:])
    shares = np.array([own_share, *((1 - own_share) * roots / roots.sum())])
    return np.repeat(shares / shares.sum() / counts, counts)


class RockTask:
    """All frames stay on the device, at three bytes for each of the network's pixels."""

    def __init__(
        self,
        recipe: Recipe,
        training: Sequence[Sequence[RockFrame]],
        validation: Sequence[RockFrame],
    ) -> None:
        self._recipe, self._validation = recipe, validation
        frames = [frame for part in training for frame in part]
        shape = len(frames), recipe.height_px, recipe.width_px
        images, ids = np.empty(shape, np.uint8), np.empty(shape, np.int16)

        def store(index: int) -> None:
            images[index], own = _input(frames[index], recipe), frames[index].ids
            own = np.where(own < SLOTS, own.astype(np.int16), np.int16(UNKNOWN))
            ids[index] = cv2.resize(own, shape[:0:-1], interpolation=cv2.INTER_NEAREST_EXACT)
            ids[index][images[index] == 0] = OUTSIDE

        in_parallel(store, range(len(frames)), "Resizing")
        chances = odds([len(part) for part in training], recipe.own_share)
        self._held = [torch.from_numpy(array) for array in (images, ids, chances.cumsum())]
        self.steps_per_epoch = max(len(frames) // recipe.batch_size, 1)

    def to(self, device: torch.device) -> None:
        self._held = [tensor.to(device) for tensor in self._held]

    def draw(self, calm: bool) -> tuple[Tensor, Tensor, int]:
        """Images, their slots, and a number above every slot."""
        recipe, (images, ids, ladder) = self._recipe, self._held
        tiled = 0 if calm else round(recipe.mosaic_share * recipe.batch_size)
        counts = {1: recipe.batch_size - tiled, 2: tiled - tiled // 4, 4: tiled // 4}
        parts, views = [], 1
        for side, count in counts.items():
            if count:
                draws = torch.rand(count * side**2, dtype=ladder.dtype, device=ladder.device)
                chosen = torch.searchsorted(ladder, draws).clamp(max=len(ladder) - 1)
                parts.append(mosaics(images[chosen], ids[chosen], side, recipe.window, views))
                views += len(chosen)
        grey, slots = (torch.cat(part) for part in zip(*parts, strict=True))
        if not calm:
            grey, slots = paste(grey, slots, recipe.paste_share, views * SLOTS)
        return *photograph(grey, slots), 2 * views * SLOTS

    def losses(self, network: nn.Module, progress: float) -> dict[str, Tensor]:
        exact = torch.autocast(self._held[0].device.type, enabled=False)
        with exact:
            images, slots, count = self.draw(progress > 1 - self._recipe.calm_share)
        outputs = network(images)
        with exact:
            terms = losses(outputs, slots, count)
        return {name: getattr(self._recipe, f"{name}_weight") * terms[name] for name in terms}

    def validate(self, network: nn.Module, picture: Path | None) -> float:
        """The mean of rock IoU and of AP."""
        found = [own for own, _ in predict(network, self._recipe, self._validation)]
        if picture:
            write_image(picture, contact_sheet(self._validation, found))
        scores = score(self._validation, found)
        return float(scores["iou"] + scores["ap"]) / 2
