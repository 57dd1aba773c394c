"""One encoder under a feature pyramid, with heads for boxes, a rock map and votes."""

from typing import Any, NamedTuple

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from mars_terrain_perception.errors import InputError
from mars_terrain_perception.rocks.decoding import BINS

from ..terrain.network import conv_block, standardise
from .recipe import Recipe

PATCH_PX = 14  # a teacher's transformer sees the image at 14/16, so that its stride is 16
RARE = -4.0  # the logit that a score starts from


class Outputs(NamedTuple):
    """Lengths are codes, as `rocks.decoding` has them. Heads: one-to-one, then one-to-many."""

    scores: Tensor  # logits [head, frame, row, column], for cells of 8 px
    edges: Tensor  # logits [head, frame, 4, BINS, row, column]
    rock: Tensor  # logits [frame, 1, row, column], at half the input's size
    votes: Tensor  # [frame, 2, row, column], at a quarter


def _separable(inputs: int, outputs: int, kernel: int) -> nn.Module:
    return nn.Sequential(conv_block(inputs, inputs, kernel, inputs), conv_block(inputs, outputs))


def _enlarged(coarse: Tensor, like: Tensor) -> Tensor:
    """The pyramid's next layer smooths it, and ONNX Runtime is far faster at nearest."""
    return functional.interpolate(coarse, like.shape[2:], mode="nearest")


class RockNetwork(nn.Module):
    def __init__(self, recipe: Recipe, pretrained: bool) -> None:
        super().__init__()
        for key, name in (("encoder", recipe.encoder), ("backbone", recipe.backbone)):
            if (name or key == "encoder") and not timm.is_model(name):
                raise InputError(f"setting '{key}': timm has no model '{name}'")
        if recipe.width_px % (step := 32 * recipe.window) or recipe.height_px % step:
            raise InputError(f"settings 'width_px' and 'height_px' must be multiples of {step}")
        if recipe.backbone and recipe.window > 1:
            raise InputError("setting 'window' must be 1 where there is a 'backbone'")
        self.encoder: Any = timm.create_model(
            recipe.encoder, pretrained, in_chans=1, features_only=True, out_indices=(-4, -3, -2, -1)
        )
        fine, *channels = self.encoder.feature_info.channels()
        width = recipe.neck_width
        widths = width, 2 * width, 2 * width  # at strides of 8, 16 and 32
        self.lateral = nn.ModuleList(map(conv_block, channels, widths))
        self.whole = nn.Conv2d(2 * width, 2 * width, 1)
        self.coarse = _separable(2 * width, 2 * width, 7)
        self.middle = _separable(2 * width, width, 5)
        self.near = _separable(width, width, 5)
        self.score_tower, self.box_tower = (_separable(width, width, 3) for _ in range(2))
        self.scores = nn.ModuleList(nn.Conv2d(width, 1, 1) for _ in range(2))
        self.edges = nn.ModuleList(nn.Conv2d(width, 4 * BINS, 1) for _ in range(2))
        self.narrow = conv_block(width, fine)
        self.detail = conv_block(fine, fine)
        self.mask_tower = nn.Sequential(_separable(fine, fine, 5), _separable(fine, fine, 3))
        self.pixels = nn.Conv2d(fine, 4 + 2, 1)
        for score, edge in zip(self.scores, self.edges, strict=True):
            score.state_dict()["bias"].fill_(RARE)
            edge.state_dict()["bias"].copy_(-0.5 * (torch.arange(BINS) - 4.0).abs().repeat(4))
        self.backbone: Any = None
        if recipe.backbone:
            size = [PATCH_PX * side // 16 for side in (recipe.height_px, recipe.width_px)]
            self.backbone = timm.create_model(
                recipe.backbone, pretrained, in_chans=1, img_size=size, patch_size=PATCH_PX
            )
            self.guide = conv_block(2 * self.backbone.num_features, 2 * width)

    def _guidance(self, grey: Tensor) -> Tensor:
        size = self.backbone.patch_embed.img_size
        layers = self.backbone.forward_intermediates(
            functional.interpolate(grey, size, mode="bilinear"),
            [len(self.backbone.blocks) // 2, -1],
            norm=True,
            intermediates_only=True,
        )
        return self.guide(torch.cat(layers, 1))

    def forward(self, image: Tensor, heads: int = 2) -> Outputs:
        """`image` is uint8 [frame, 1, row, column]."""
        grey = standardise(image)
        fine, *levels = self.encoder(grey)
        near, middle, coarse = (f(level) for f, level in zip(self.lateral, levels, strict=True))
        if self.backbone:
            middle = middle + (guidance := self._guidance(grey))
            coarse = coarse + functional.avg_pool2d(guidance, 2)
        coarse = coarse + self.coarse(coarse + self.whole(coarse.mean((2, 3), True)))
        near = self.near(near + _enlarged(self.middle(middle + _enlarged(coarse, middle)), near))
        scored, boxed = self.score_tower(near), self.box_tower(near)
        fine = self.detail(fine) + _enlarged(self.narrow(near), fine)
        pixels = self.pixels(self.mask_tower(fine)).float()
        return Outputs(
            torch.stack([head(scored)[:, 0] for head in self.scores[:heads]]).float(),
            torch.stack(
                [head(boxed).unflatten(1, (4, BINS)) for head in self.edges[:heads]]
            ).float(),
            functional.pixel_shuffle(pixels[:, :4], 2),
            pixels[:, 4:],
        )


class Onboard(nn.Module):
    """The exported graph, which has only the one-to-one head."""

    OUTPUTS = ("rock", "votes", "scores", "edges")

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        scores, edges, rock, votes = self.network(image, 1)
        return rock[:, 0], votes, scores[0], edges[0]
