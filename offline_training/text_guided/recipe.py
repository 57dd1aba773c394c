"""A text recipe's keys, and their defaults, which are MTSNet's."""

from dataclasses import dataclass

from mars_terrain_perception.settings import setting
from mars_terrain_perception.terrain.vocabulary import DEFAULT_ENCODER

from ..common.recipes import Schedule
from ..terrain.recipe import Recipe as Terrain


@dataclass(frozen=True)
class Recipe(Schedule):
    version: str = setting("0", "Written to the manifest")
    network: str = setting("mtsnet", "Only the second is exported", "mtsnet", "onboard")
    size_px: int = setting(256, "The network's square input, a multiple of 32", 32, 1024)

    sam: str = setting("facebook/sam-vit-base", "MTSNet's SAM: a Hugging Face name, or a folder")
    adapter_width: int = setting(64, "Of each adapter's bottleneck. 0 leaves them out", 0, 4096)
    local_cnn: bool = setting(True, "Whether MTSNet has its local CNN")

    backbone: str = setting(Terrain.backbone, "The onboard network's timm model")
    pretrained: bool = setting(True, "Whether that starts from its published weights")
    decoder_width: int = setting(Terrain.decoder_width, "The channels of its pyramid", 1, 4096)

    phrasings: str = setting("", "A file of them, or 'cones'. By default those for AI4Mars")
    text_encoder: str = setting(
        "sentence-transformers/all-MiniLM-L6-v2", "A Hugging Face name, or a folder"
    )
    onnx_text_encoder: str = setting(DEFAULT_ENCODER, "The same model as ONNX, for the bundle")
    text_noise: float = setting(0.5, "The longest noise added to a unit embedding", 0, 2)

    blank_pairs: bool = setting(True, "Whether a class that is absent is asked for too")
    focal_alpha: float = setting(0.5, "The weight of a pixel inside the mask", 0.01, 0.99)
    focal_gamma: float = setting(1.0, "How little an easy pixel counts", 0, 10)
    distillation: float = setting(1.0, "The weight of the teachers' loss, if there are any", 0, 1e3)

    validation_share: float = setting(
        Terrain.validation_share, "Of the stations, where the data has no split", 0, 1
    )
    rock_oversampling: float = setting(
        Terrain.rock_oversampling, "How much more often a frame with rock is drawn", 0, 1e3
    )
    least_share: float = setting(Terrain.least_share, "Of the draws, for each data set", 0, 1)
