"""A rock recipe's keys, and their defaults."""

from dataclasses import dataclass

from mars_terrain_perception.settings import setting

from ..common.recipes import Schedule


@dataclass(frozen=True)
class Recipe(Schedule):
    version: str = setting("0", "Written to the manifest")
    encoder: str = setting("mobilenetv4_conv_small.e2400_r224_in1k", "A convolutional timm model")
    backbone: str = setting("", "A timm ViT beside the encoder, which makes a teacher")
    pretrained: bool = setting(True, "Whether both start from their published weights")
    neck_width: int = setting(48, "The channels of the pyramid and the heads", 4, 1024)
    width_px: int = setting(512, "Of the network's input; a multiple of 32", 64, 2048)
    height_px: int = setting(384, "Likewise", 64, 2048)

    window: int = setting(1, "2 trains on windows of half the width and height, for a CPU", 1, 2)
    own_share: float = setting(0.4, "Of the draws, for --data when there is --extra", 0.01, 1)
    mosaic_share: float = setting(0.35, "Of a batch, made of 4 or 16 small views", 0, 1)
    paste_share: float = setting(0.35, "Of a batch, given another view's rocks", 0, 1)
    calm_share: float = setting(0.07, "The end of training that has neither", 0, 1)

    box_weight: float = setting(2.0, "Of the CIoU loss", 0, 1e3)
    score_weight: float = setting(4.0, "Of the focal loss", 0, 1e3)
    edge_weight: float = setting(0.4, "Of the distribution focal loss", 0, 1e3)
    mask_weight: float = setting(6.0, "Of the rock map's cross-entropy and soft IoU", 0, 1e3)
    vote_weight: float = setting(1.0, "Of the votes for the rocks' middles", 0, 1e3)
