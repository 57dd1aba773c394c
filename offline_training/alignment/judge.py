"""QualityNet: scores each candidate from its shape, the other two, and SAM's finest features."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .prompts import Prompts

SIDE_PX = 32
WIDTHS = (32, 48, 64)
APPEARANCE = 8  # channels. Few, or it learns the training rocks by heart


@torch.no_grad()
def evidence(prompts: Prompts, logits: Tensor) -> Tensor:
    """[box, 3 + channel, row, column]: the candidates' probabilities, then the image's features."""
    finest = prompts.embeddings[0]
    features = torch.cat([part.crop(finest[part.views], SIDE_PX) for part in prompts.chunks(32)])
    masks = functional.adaptive_avg_pool2d(logits.sigmoid(), SIDE_PX)
    return torch.cat([masks, functional.instance_norm(features)], 1)


class QualityNet(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.appearance = nn.Sequential(nn.Dropout2d(0.3), nn.Conv2d(channels, APPEARANCE, 1))
        layers: list[nn.Module] = []
        for before, after in zip((APPEARANCE + 2, *WIDTHS), WIDTHS, strict=False):
            layers += [nn.Conv2d(before, after, 3, 2, 1), nn.GroupNorm(4, after), nn.GELU()]
        pool = nn.AdaptiveAvgPool2d(1), nn.Flatten()
        self.score = nn.Sequential(*layers, *pool, nn.Linear(WIDTHS[-1], 1))

    def forward(self, seen: Tensor) -> Tensor:
        """[box, 3], from `evidence`. It is not told which of SAM's heads made a candidate."""
        masks = 2 * seen[:, :3, None] - 1
        appearance = self.appearance(seen[:, 3:])[:, None].expand(-1, 3, -1, -1, -1)
        departure = 2 * (masks - masks.mean(1, keepdim=True))
        return self.score(torch.cat([masks, departure, appearance], 2).flatten(0, 1)).view(-1, 3)
