"""MTSNet's parts that add local detail to SAM: adapters, a small CNN, and the gate that fuses."""

import itertools

import torch
from torch import Tensor, nn

from ..terrain.network import conv_block

CNN_WIDTHS = (1, 16, 32, 64, 128, 256)
DILATIONS = (1, 2, 4)


class Adapter(nn.Module):
    """What to add to a block's tokens [frame, row, column, channel]. At first it is zero."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.narrow, self.widen = nn.Linear(channels, width), nn.Linear(width, channels)
        squeezed = max(width // 4, 1)
        self.channel_gate = nn.Sequential(
            nn.Linear(width, squeezed), nn.ReLU(), nn.Linear(squeezed, width)
        )
        self.spatial_gate = nn.Conv2d(2, 1, 7, padding=3)
        self.down_and_up = nn.Sequential(
            nn.Conv2d(width, width, 3, 2, 1), nn.GELU(), nn.ConvTranspose2d(width, width, 4, 2, 1)
        )
        for parameter in self.widen.parameters():
            nn.init.zeros_(parameter)

    def forward(self, tokens: Tensor) -> Tensor:
        narrow = self.narrow(tokens).permute(0, 3, 1, 2)
        pooled = torch.stack([narrow.mean((2, 3)), narrow.amax((2, 3))])
        gated = narrow * self.channel_gate(pooled).sum(0).sigmoid()[..., None, None]
        gated = gated * self.spatial_gate(torch.stack([gated.mean(1), gated.amax(1)], 1)).sigmoid()
        mixed = narrow + self.down_and_up(gated)
        return self.widen(nn.functional.gelu(mixed).permute(0, 2, 3, 1))


class MultiScaleAttention(nn.Module):
    """Gates each feature by what surrounds it at three distances."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        width = max(channels // 4, 8)
        self.narrow, self.widen = nn.Conv2d(channels, width, 1), nn.Conv2d(width, channels, 1)
        self.scales = nn.ModuleList(nn.Conv2d(width, width, 3, 1, step, step) for step in DILATIONS)

    def forward(self, features: Tensor) -> Tensor:
        narrow = self.narrow(features)
        context = sum((scale(narrow) for scale in self.scales), narrow)
        return features * self.widen(context.relu()).sigmoid()


class LocalCnn(nn.Module):
    """Five blocks down to SAM's stride of 16, mixed into SAM's features by a gate."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before, width in itertools.pairwise(CNN_WIDTHS):
            layers += [conv_block(before, width, 3), conv_block(width, width, 3)]
            layers += [MultiScaleAttention(width), nn.MaxPool2d(2)]
        self.blocks = nn.Sequential(*layers[:-1], nn.Conv2d(CNN_WIDTHS[-1], channels, 1))
        self.gate = nn.Conv2d(2 * channels, channels, 1)

    def forward(self, grey: Tensor, from_sam: Tensor) -> Tensor:
        local = self.blocks(grey)
        gate = self.gate(torch.cat([from_sam, local], 1)).sigmoid()
        return gate * from_sam + (1 - gate) * local
