"""A timm backbone under a small feature pyramid."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

PREPROCESSING = (
    "8-bit grey, resized by area to the input's shape, with 0 for pixels outside the view. "
    "The graph scales the other pixels to zero mean and unit variance."
)


def _block(inputs: int, outputs: int, kernel: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def standardise(image: Tensor) -> Tensor:
    grey = image.float() / 255
    seen = (grey > 0).float()
    share = seen.mean((2, 3), keepdim=True).clamp(min=1e-3)
    centred = (grey - grey.mean((2, 3), keepdim=True) / share) * seen
    spread = (centred.square().mean((2, 3), keepdim=True) / share).sqrt()
    return centred / (spread + 0.004)


class TerrainNetwork(nn.Module):
    """uint8 images in, class scores at the same size out."""

    def __init__(self, backbone: str, pretrained: bool, width: int, classes: int) -> None:
        super().__init__()
        self.backbone: Any = timm.create_model(
            backbone, pretrained, in_chans=1, features_only=True, out_indices=(2, 3, 4)
        )
        channels = self.backbone.feature_info.channels()
        self.lateral = nn.ModuleList(_block(count, width, 1) for count in channels)
        self.smooth = nn.ModuleList(_block(width, width, 3) for _ in channels[1:])
        self.head = nn.Conv2d(width, classes, 1)

    def forward(self, image: Tensor) -> Tensor:
        features = self.backbone(standardise(image))
        levels = [lateral(level) for lateral, level in zip(self.lateral, features, strict=True)]
        merged = levels.pop()
        for smooth in self.smooth:
            finer = levels.pop()
            merged = smooth(
                finer + functional.interpolate(merged, finer.shape[2:], mode="bilinear")
            )
        return functional.interpolate(self.head(merged).float(), image.shape[2:], mode="bilinear")


class Labeller(nn.Module):
    """The exported graph: uint8 image in, uint8 class ids out."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> Tensor:
        return self.network(image).argmax(1).to(torch.uint8)
