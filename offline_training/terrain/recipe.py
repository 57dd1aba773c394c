"""A terrain recipe's keys, and their defaults."""

from dataclasses import dataclass

from mars_terrain_perception.settings import setting

from ..common.recipes import Schedule


@dataclass(frozen=True)
class Recipe(Schedule):
    version: str = setting("0", "Written to the manifest")
    decoder: str = setting(
        "ours", "Ours, or one of segmentation_models_pytorch", *("ours", "Unet", "DeepLabV3", "FPN")
    )
    backbone: str = setting("mobilenetv3_large_100.ra_in1k", "A timm model")
    pretrained: bool = setting(True, "Whether the backbone starts from its published weights")
    decoder_width: int = setting(48, "The channels of our decoder", 1, 4096)
    size_px: int = setting(256, "The network's square input", 16, 4096)
    backbone_px: int = setting(0, "Enlarges the input for a backbone with big patches", 0, 4096)

    validation_share: float = setting(0.12, "Of the stations, where the data has no split", 0, 1)
    rock_oversampling: float = setting(
        3.0, "How much more often a frame with rock is drawn", 0, 1e3
    )
    rock_weight: float = setting(2.0, "Of a rock pixel in the label loss", 0, 1e3)
    least_share: float = setting(0.05, "Of the draws, for each data set however small", 0, 1)

    siamese: bool = setting(False, "Whether each frame goes with an overlapping view")
    consistency: float = setting(1.0, "The weight of their disagreement at tie points", 0, 1e3)
    warm_up: float = setting(0.25, "The share of training before that counts", 0, 1)
    final_label_weight: float = setting(1.0, "The label loss's weight falls to this after it", 0, 1)
    distillation: float = setting(1.0, "The weight of the teachers' loss, if there are any", 0, 1e3)
