"""What the trainer needs of a text recipe: each frame with a prompt for every class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mars_terrain_perception.export.staging import write_image
from mars_terrain_perception.results import NO_LABEL, Array

from ..datasets.frames import Frames, stacked
from ..terrain.augmentation import augment
from ..terrain.task import PICTURED, contact_sheet, frame_odds
from .counts import count, iou
from .recipe import Recipe

PREDICTED_PIXELS = 2**23  # in one batch of masks


@dataclass(frozen=True)
class Teachers:
    terrain: nn.Module | None = None  # it scores the task's classes, in their order
    text: nn.Module | None = None
    text_px: int = 0  # the size that it learnt at

    def __call__(self, images: Tensor, texts: Tensor) -> Tensor | None:
        """Their mean probabilities. Only a terrain model knows sky and rover, so it overrules."""
        said = None
        if self.text:
            own = functional.interpolate(images.float(), self.text_px, mode="area").round().byte()
            said = self.text(own, texts).sigmoid()
            said = functional.interpolate(said, images.shape[2:], mode="bilinear")
        if not self.terrain:
            return said
        known = self.terrain(images).softmax(1)[:, : texts.shape[1]]
        return known if said is None else (known + said * known.sum(1, keepdim=True)) / 2


def focal_loss(scores: Tensor, wanted: Tensor, counted: Tensor, recipe: Recipe) -> Tensor:
    """Per counted pixel. `wanted` may lie between 0 and 1."""
    alpha, gamma = recipe.focal_alpha, recipe.focal_gamma
    log_inside = functional.logsigmoid(scores)
    log_outside = log_inside - scores
    missed = alpha * wanted * (gamma * log_outside).exp() * log_inside
    invented = (1 - alpha) * (1 - wanted) * (gamma * log_inside).exp() * log_outside
    counted = counted.expand_as(scores)
    return -((missed + invented) * counted).sum() / counted.sum().clamp(min=1)


@torch.no_grad()
def predict(network: nn.Module, images: Array, texts: Tensor) -> Iterator[Array]:
    """Each frame's masks: bool [text, row, column]."""
    texts = texts.to(next(network.parameters()).device)
    frames = max(PREDICTED_PIXELS // images[0].size // max(len(texts), 4), 1)
    for batch in torch.split(torch.from_numpy(images)[:, None], frames):
        scores = network(batch.to(texts.device), texts.expand(len(batch), -1, -1))
        yield from (scores > 0).cpu().numpy()


class TextTask:
    """`classes` starts with those that have `phrasings`. The others are outside every mask."""

    def __init__(
        self,
        recipe: Recipe,
        classes: list[str],
        phrasings: Sequence[Tensor],
        training: Sequence[Frames],
        validation: Sequence[Frames],
        teachers: Teachers,
    ) -> None:
        self._recipe, self._classes, self._teachers = recipe, classes, teachers
        images, labels = stacked(training, classes)
        self._validation = stacked(validation, classes)
        self._names = torch.stack([rows[0] for rows in phrasings])
        sizes = torch.tensor([len(rows) for rows in phrasings])
        odds = frame_odds(training, recipe.rock_oversampling, recipe.least_share)
        self._tables = {
            "images": torch.from_numpy(images),
            "labels": torch.from_numpy(labels),
            "odds": torch.from_numpy(odds.cumsum() / odds.sum()),
            "texts": torch.cat(list(phrasings)),
            "sizes": sizes,
            "starts": sizes.cumsum(0) - sizes,
        }
        self.steps_per_epoch = max(len(images) // recipe.batch_size, 1)

    def to(self, device: torch.device) -> None:
        self._tables = {name: table.to(device) for name, table in self._tables.items()}
        teachers: list[Any] = [self._teachers.terrain, self._teachers.text]
        for teacher in filter(None, teachers):
            teacher.to(device, memory_format=torch.channels_last).eval()

    def _prompts(self) -> tuple[Tensor, Tensor]:
        """For each frame and class a phrasing, and the same with noise.

        Some of the noise is another phrasing of any class, as "rock" is in "rock layers".
        """
        texts, sizes, starts = (self._tables[name] for name in ("texts", "sizes", "starts"))
        draws = torch.rand(4, self._recipe.batch_size, len(sizes), device=texts.device)
        plain = texts[starts + (draws[0] * sizes).long()]
        other = texts[(draws[1] * len(texts)).long()]
        noise = draws[2, ..., None] * functional.normalize(torch.randn_like(plain), dim=2)
        noise += draws[3, ..., None] * other / 2
        return plain, functional.normalize(plain + self._recipe.text_noise * noise, dim=2)

    def losses(self, network: nn.Module, progress: float) -> dict[str, Tensor]:
        recipe, tables = self._recipe, self._tables
        device = tables["odds"].device
        with torch.autocast(device.type, enabled=False):
            draws = torch.rand(recipe.batch_size, dtype=torch.float64, device=device)
            chosen = torch.searchsorted(tables["odds"][:-1], draws)
            images, labels = tables["images"][chosen], tables["labels"][chosen]
            views = augment(images[:, None], labels, self._classes)
            plain, varied = self._prompts()
        scores, labels = network(views.images, varied), views.labels[:, None]
        inside = labels == torch.arange(scores.shape[1], device=device)[:, None, None]
        counted = labels != NO_LABEL
        if not recipe.blank_pairs:
            counted = counted & inside.flatten(2).any(2)[..., None, None]
        terms = {"labels": focal_loss(scores, inside.float(), counted, recipe)}
        with torch.no_grad():
            taught = self._teachers(views.images, plain)
        if taught is not None:
            disagreement = focal_loss(scores, taught, views.images > 0, recipe)
            terms["teachers"] = recipe.distillation * disagreement
        return terms

    def validate(self, network: nn.Module, picture: Path | None) -> float:
        images, labels = self._validation
        if picture:
            shown = np.linspace(0, len(images) - 1, min(PICTURED, len(images))).astype(int)
            masks = np.stack(list(predict(network, images[shown], self._names)), 1)
            rows = [np.where(mask, label, NO_LABEL) for label, mask in enumerate(masks)]
            write_image(picture, contact_sheet(images[shown], labels[shown], *rows))
        counts = count(predict(network, images, self._names), labels, range(len(self._names)))
        return float(np.nanmean(iou(counts.sum(0))))
