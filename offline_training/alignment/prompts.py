"""Boxes on embedded images, and the window around each in which its mask is learnt and judged."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

CROP_PX = 64
MARGIN = 0.2  # of a box's size, on each side
LEAST_MARGIN = 1 / 256  # of the image: a cell of SAM's masks


@dataclass(frozen=True)
class Prompts:
    embeddings: list[Tensor]  # SAM's three levels, finest first: [view, channel, row, column]
    views: Tensor  # [box]: which view each is on. Mirror images follow all the plain ones
    boxes: Tensor  # [box, 4]: left, top, right and bottom, from 0 to 1

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, index: Any) -> "Prompts":
        return Prompts(self.embeddings, self.views[index], self.boxes[index])

    def chunks(self, size: int) -> list["Prompts"]:
        return [self[start : start + size] for start in range(0, len(self), size)]

    @property
    def sizes(self) -> Tensor:
        """[box, 4]: the width and height, twice."""
        return (self.boxes[:, 2:] - self.boxes[:, :2]).repeat(1, 2)

    def jittered(self, deviation: float) -> "Prompts":
        moves = deviation * torch.randn_like(self.boxes).clamp(-2, 2) * self.sizes
        return replace(self, boxes=(self.boxes + moves).clamp(0, 1))

    def windows(self) -> tuple[Tensor, Tensor]:
        """The top left and bottom right corners, [box, 2] each."""
        margin = MARGIN * self.sizes[:, :2] + LEAST_MARGIN
        return (self.boxes[:, :2] - margin).clamp(0, 1), (self.boxes[:, 2:] + margin).clamp(0, 1)

    def grid(self, side: int = CROP_PX) -> Tensor:
        """[box, row, column, 2]: the x and y of each cell's centre in a window, from 0 to 1."""
        low, high = (corner[:, None, None] for corner in self.windows())
        steps = (torch.arange(side, device=low.device) + 0.5) / side
        return low + (high - low) * torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1)

    def crop(self, maps: Tensor, side: int = CROP_PX) -> Tensor:
        """`maps` is [box, channel, row, column], over the whole image."""
        grid = 2 * self.grid(side) - 1
        return functional.grid_sample(maps.float(), grid, "bilinear", "border", False)


@dataclass(frozen=True)
class Rocks:
    """Prompts, with the mask that each should give."""

    prompts: Prompts
    ids: Tensor  # [view, row, column]: 0 is no rock, and -1 is not known
    numbers: Tensor  # [box]: its id

    def __getitem__(self, index: Any) -> "Rocks":
        return Rocks(self.prompts[index], self.ids, self.numbers[index])

    def draw(self, count: int, jitter: float) -> "Rocks":
        """In proportion to a box's side, since large rocks are few and hold most of the pixels."""
        drawn = self[torch.multinomial(self.prompts.sizes[:, :2].prod(1).sqrt(), count, True)]
        return replace(drawn, prompts=drawn.prompts.jittered(jitter))

    def truth(self) -> tuple[Tensor, Tensor]:
        """Where each window holds its rock, and where that is known: [box, 1, row, column]."""
        side = self.ids.shape[-1]
        columns, rows = (self.prompts.grid() * side).long().clamp(max=side - 1).unbind(-1)
        found = self.ids[self.prompts.views[:, None, None], rows, columns][:, None]
        return found == self.numbers[:, None, None, None], found >= 0
