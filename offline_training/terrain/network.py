"""A timm backbone under a small feature pyramid, or a library's baseline."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from mars_terrain_perception.errors import InputError

from .recipe import Recipe

PREPROCESSING = (
    "8-bit grey, resized by area to the input's shape, with 0 for pixels outside the view. "
    "The graph scales the other pixels to zero mean and unit variance."
)


def conv_block(inputs: int, outputs: int, kernel: int = 1, groups: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, 1, kernel // 2, groups=groups, bias=False)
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

    def __init__(self, recipe: Recipe, classes: int, pretrained: bool) -> None:
        super().__init__()
        self.side_px, width = recipe.backbone_px or recipe.size_px, recipe.decoder_width
        options: dict[str, Any] = {"out_indices": (-3, -2, -1)}  # the coarsest three
        if recipe.backbone.startswith(("swin", "vit")):
            options |= {"img_size": self.side_px, "drop_path_rate": 0.1}
        if recipe.backbone.startswith("swin") and self.side_px % 256 == 0:
            options["window_size"] = 8  # which divides every stage, so that none is padded
        self.backbone: Any = timm.create_model(
            recipe.backbone, pretrained, in_chans=1, features_only=True, **options
        )
        self.channels_last = str(getattr(self.backbone, "output_fmt", "")).endswith("NHWC")
        channels = self.backbone.feature_info.channels()
        self.lateral = nn.ModuleList(conv_block(count, width, 1) for count in channels)
        self.smooth = nn.ModuleList(conv_block(width, width, 3) for _ in channels[1:])
        self.head = nn.Conv2d(width, classes, 1)

    def features(self, image: Tensor) -> Tensor:
        """`decoder_width` channels, at the finest of the pyramid's levels."""
        grey = standardise(image)
        if self.side_px != image.shape[-1]:
            grey = functional.interpolate(grey, (self.side_px, self.side_px), mode="bilinear")
        features = [f.permute(0, 3, 1, 2) if self.channels_last else f for f in self.backbone(grey)]
        levels = [lateral(level) for lateral, level in zip(self.lateral, features, strict=True)]
        merged = levels.pop()
        for smooth in self.smooth:
            finer = levels.pop()
            merged = smooth(
                finer + functional.interpolate(merged, finer.shape[2:], mode="bilinear")
            )
        return merged

    def forward(self, image: Tensor) -> Tensor:
        scores = self.head(self.features(image)).float().contiguous()
        return functional.interpolate(scores, image.shape[2:], mode="bilinear")


class Baseline(nn.Module):
    def __init__(self, recipe: Recipe, classes: int, pretrained: bool) -> None:
        import segmentation_models_pytorch

        super().__init__()
        self.model = segmentation_models_pytorch.create_model(
            recipe.decoder, f"tu-{recipe.backbone}", "imagenet" if pretrained else None, 1, classes
        )

    def forward(self, image: Tensor) -> Tensor:
        return self.model(standardise(image)).float()


def make_network(recipe: Recipe, classes: int, pretrained: bool) -> nn.Module:
    if not timm.is_model(recipe.backbone):
        raise InputError(f"setting 'backbone': timm has no model '{recipe.backbone}'")
    return (TerrainNetwork if recipe.decoder == "ours" else Baseline)(recipe, classes, pretrained)


class Labeller(nn.Module):
    """The exported graph: uint8 image in, uint8 class ids out."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> Tensor:
        return self.network(image).argmax(1).to(torch.uint8)
